"""What a family's parameters may be."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Operand, Value
from jigo.records import record


@record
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
FLAG = Domain("true or false, or 1 or 0", 0, 1, closed_below=True, closed_above=True, whole=True)
INTEGER = Domain("a whole number", whole=True)
BOUND = Domain("a number, which may be infinite", closed_below=True, closed_above=True)


@record
class Parameter:
    """`rank` counts its dimensions along the family's own axis: 1 for a vector, 2 for a matrix."""

    name: str
    domain: Domain
    rank: int = 0


class Given:
    """An attribute that reads the parameter of the same name, as it was given."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, distribution: Any, owner: type) -> Value:
        return self if distribution is None else unwrapped(distribution.given[self.name])


def unwrapped(value: Value) -> Value:
    """A number in place of an array with no dimensions."""
    return value[()] if isinstance(value, np.ndarray) else value


def numbers(value: Any, subject: str) -> np.ndarray:
    """`value` as a new array of floats. `subject` names it in the error."""
    try:
        array = np.asarray(value)
        # NumPy would read text, dates and None as floats.
        is_numeric = array.dtype.kind in "biuf" or (
            array.dtype.kind == "O" and not any(each is None or isinstance(each, str | Operand) for each in array.flat)
        )
        if is_numeric:
            return array.astype(float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise JigoError(f"{subject} must be a number or an array of numbers, not {reprlib.repr(value)}.")


def written(value: Value) -> str:
    """A parameter as one would type it: 4 for 4.0, and a long array cut short."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{label!r}: {written(each)}" for label, each in value.items()) + "}"
    if not isinstance(value, np.ndarray | float):
        return repr(value)
    if np.ndim(value) == 0:
        return repr(float(value)).removesuffix(".0")
    text = np.array2string(np.asarray(value), separator=", ", threshold=12, formatter={"float": written})
    return " ".join(text.split())


checks_are_deferred: ContextVar[bool] = ContextVar("checks_are_deferred", default=False)


@contextmanager
def deferring_checks() -> Iterator[None]:
    """Inside a model, parameters are checked later, when the error can name the variable."""
    token = checks_are_deferred.set(True)
    try:
        yield
    finally:
        checks_are_deferred.reset(token)
