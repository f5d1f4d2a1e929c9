"""Between sessions: replay the transcripts to check, merge, mend and learn."""

from memdir.lazy import exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dreaming.loop import dream
    from dreaming.oversight.checking import check
    from dreaming.oversight.explaining import why
    from dreaming.oversight.status import status
    from dreaming.oversight.undoing import undo

__all__ = ["check", "dream", "status", "undo", "why"]
__getattr__ = exports(
    __name__,
    {
        "check": "oversight.checking",
        "dream": "loop",
        "status": "oversight.status",
        "undo": "oversight.undoing",
        "why": "oversight.explaining",
    },
)
