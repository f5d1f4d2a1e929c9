"""Between sessions: replay the transcripts to check, merge, mend and learn."""

from memdir.lazy import exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dreaming.checking import check
    from dreaming.explaining import why
    from dreaming.loop import dream
    from dreaming.undoing import undo

__all__ = ["check", "dream", "undo", "why"]
__getattr__ = exports(__name__, {"check": "checking", "dream": "loop", "undo": "undoing", "why": "explaining"})
