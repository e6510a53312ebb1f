"""The errors and warnings that users see."""

from typing import Any


class JigoError(Exception):
    """A mistake in a model, its data or a call. The message names the cause and a remedy."""


class ConvergenceError(JigoError):
    """A fit that failed its checks. `code` names the check, and `posterior` holds the draws, for diagnosis only."""

    def __init__(self, message: str, posterior: Any = None, code: str | None = None) -> None:
        super().__init__(message)
        self.posterior, self.code = posterior, code


class JigoWarning(UserWarning):
    """An answer that stands, with something that its reader should know."""


class MissingValue(JigoError):
    """A cell that is needed is empty."""


class MissingColumn(JigoError):
    """The data lacks a column that the model reads."""
