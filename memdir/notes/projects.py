"""Whether two names mean one project. Tool hooks import this."""


def same_project(one: str, other: str) -> bool:
    """A project known only by its folder is the same as a remote that ends in that name."""
    return _comparable(one, other) == _comparable(other, one)


def _comparable(name: str, other: str) -> str:
    return (name if "/" in other else name.rpartition("/")[2]).lower()
