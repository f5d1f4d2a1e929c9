"""What can go wrong, by whose fault it is. Each error says what happened; its hint gives the next step."""

from __future__ import annotations


class MemdirError(Exception):
    """The base of every error that memctl raises on purpose."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class UsageError(MemdirError):
    """The request makes no sense as it was made."""

    exit_code = 2


class BadInput(MemdirError):
    """A file cannot be used. The message names it and the cause."""


class Busy(MemdirError):
    """Another process, or the user's own merge or rebase, holds the memory."""

    exit_code = 4


class ModelUnavailable(MemdirError):
    """A model cannot be loaded or reached, or refuses further work."""


class OverBudget(MemdirError):
    """A limit on calls, tokens, cost or time was reached."""
