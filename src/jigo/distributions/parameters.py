"""What a family's parameters may be."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from jigo import expr as ex
from jigo.expr import Value


@dataclass(frozen=True)
class Domain:
    """An interval of numbers, and the words for it. An infinite end is allowed only if closed."""

    words: str
    lower: float = -math.inf
    upper: float = math.inf
    closed_below: bool = False
    closed_above: bool = False
    whole: bool = False

    def contains(self, x: Value) -> Value:
        inside = (self.lower <= x if self.closed_below else self.lower < x) & (
            x <= self.upper if self.closed_above else x < self.upper
        )
        return inside & ex.equal(ex.floor(x), x) if self.whole else inside


REAL = Domain("a finite number")
POSITIVE = Domain("positive and finite", 0)
NON_NEGATIVE = Domain("zero or more, and finite", 0, closed_below=True)
PROBABILITY = Domain("between 0 and 1", 0, 1, closed_below=True, closed_above=True)
COUNT = Domain("a whole number, zero or more", 0, closed_below=True, whole=True)
INTEGER = Domain("a whole number", whole=True)
BOUND = Domain("a number, which may be infinite", closed_below=True, closed_above=True)


@dataclass(frozen=True)
class Parameter:
    """`rank` counts its dimensions along the family's own axis: 1 for a vector, 2 for a matrix."""

    name: str
    domain: Domain
    rank: int = 0


checks_are_deferred: ContextVar[bool] = ContextVar("checks_are_deferred", default=False)


@contextmanager
def deferring_checks() -> Iterator[None]:
    """Inside a model, parameters are checked later, when the error can name the variable."""
    token = checks_are_deferred.set(True)
    try:
        yield
    finally:
        checks_are_deferred.reset(token)
