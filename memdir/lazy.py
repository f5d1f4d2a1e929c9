"""Package exports that are imported on first use, so that a hook pays only for what it touches."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # importing `typing` costs a hook a few milliseconds
if TYPE_CHECKING:
    from collections.abc import Callable


def exports(package: str, modules: dict[str, str]) -> Callable[[str], object]:
    """Return a module `__getattr__` that finds each name in the submodule that `modules` gives for it."""

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(__import__(f"{package}.{modules[name]}", fromlist=[name]), name)
        setattr(sys.modules[package], name, value)
        return value

    return find
