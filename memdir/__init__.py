"""A git-versioned folder of Markdown notes, with the transcripts that they rest on."""

from memdir.lazy import exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memdir.errors import MemdirError
    from memdir.memory import Memory
    from memdir.types import Change, Claim, Evidence, Ref, Turn

__all__ = ["Change", "Claim", "Evidence", "MemdirError", "Memory", "Ref", "Turn"]
__getattr__ = exports(__name__, dict.fromkeys(__all__, "types") | {"MemdirError": "errors", "Memory": "memory"})
