"""The HTML view: a folder of static pages that a browser opens from disk."""

from .building import Site, build

__all__ = ["Site", "build"]
