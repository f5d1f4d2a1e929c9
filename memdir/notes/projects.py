"""Whether two names mean one project. Tool hooks import this."""


def same_project(one: str, other: str) -> bool:
    """A project known only by its folder is the same as a remote that ends in that name."""
    return _comparable(one, other) == _comparable(other, one)


def _comparable(name: str, other: str) -> str:
    return (name if "/" in other else name.rpartition("/")[2]).lower()


def covers(owner: str, project: str) -> bool:
    """Whether sessions of `project` may change a note of `owner`. "" is no project, and "*" is all.

    It is one-sided, unlike `same_project`: a folder that is only named like a remote may hold other work.
    """
    return owner in ("", "*") or project in ("", "*") or f"/{project.casefold()}".endswith(f"/{owner.casefold()}")
