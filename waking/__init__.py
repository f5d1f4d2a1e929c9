"""During a session: working state, reminders, and folding a long history."""

from memdir.lazy import exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from waking.folding import Window, fold
    from waking.reminders import Reminders

__all__ = ["Reminders", "Window", "fold"]
__getattr__ = exports(__name__, {"Reminders": "reminders", "Window": "folding", "fold": "folding"})
