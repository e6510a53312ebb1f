"""Whether an axis counts as long, where that changes the code that runs along it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from jigo.expr.graph import Axis

SMALL_TABLE = 1024
_any_size = ContextVar("any_size", default=False)


@contextmanager
def any_small_table() -> Iterator[None]:
    """Within it, code is not fitted to the length of a small table, so that one kernel serves them all."""
    token = _any_size.set(True)
    try:
        yield
    finally:
        _any_size.reset(token)


def is_any_size(axis: Axis) -> bool:
    return _any_size.get() and axis.name == "row" and axis.size < SMALL_TABLE
