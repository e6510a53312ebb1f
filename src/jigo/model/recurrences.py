"""The model language of recurrences: lags, running sums, scans, and processes that are written as a step."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

from jigo.distributions import Distribution, Parameter, Univariate
from jigo.distributions.parameters import BOUND
from jigo.errors import JigoError
from jigo.expr import Value
from jigo.model.symbols import ROWS, Plate, Symbol, as_plate, as_symbol


def lag(x: Value, *, along: Any = None, steps: int = 1, fill: Value = None) -> Symbol:
    """x of `steps` before along a timeline, or `fill` where there is none."""
    plate = _along(along, "jg.lag(x, along=time, fill=0)")
    if not isinstance(steps, Integral) or isinstance(steps, bool) or steps < 1:
        raise JigoError(f"jg.lag's steps is {steps!r}, but must be a whole number, 1 or more.")
    if fill is None:
        raise JigoError("jg.lag needs fill=, the value before the first step. It may be a number or an unknown.")
    return Symbol("lag", [as_symbol(x), as_symbol(fill), as_symbol(steps)], plate)


def cumsum(x: Value, *, along: Any = None) -> Symbol:
    """The running sum of x along a timeline, or along any plate whose labels have an order."""
    return Symbol("cumsum", [as_symbol(x)], _along(along, "jg.cumsum(x, along=time)"))


def scan(step: Callable[..., Any], start: Any, *inputs: Value, along: Any = None) -> Any:
    """y₁ = step(start, inputs₁), and yₜ = step(yₜ₋₁, inputsₜ), along a timeline.

    `step` runs once, now, and sees one step's values. If `start` is a tuple, so are its first argument and the result.
    """
    plate = _along(along, "jg.scan(step, start, *inputs, along=time)")
    is_tuple = isinstance(start, tuple)
    starts = start if is_tuple else (start,)
    before = tuple(Symbol("before", detail=f"before[{k}]" if is_tuple else "before") for k in range(len(starts)))
    now = [Symbol("now", [as_symbol(each)], plate) for each in inputs]
    usage = f"the value before{f' and {len(now)} input' * bool(now)}{'s' * (len(now) > 1)}"
    results = _called(step, [before if is_tuple else before[0], *now], f"jg.scan's step must take {usage}")
    if not starts or isinstance(results, tuple) != is_tuple or (is_tuple and len(results) != len(starts)):
        wanted = f"a tuple of {len(starts)}" if is_tuple else "one value"
        raise JigoError(f"jg.scan starts from {wanted}, so its step must return {wanted}, not {results!r}.")
    parts = (before, starts, results if is_tuple else (results,), now)
    tuples = [Symbol("tuple", [as_symbol(each) for each in part]) for part in parts]
    found = tuple(Symbol("scan", [*tuples, as_symbol(k)], plate) for k in range(len(starts)))
    return found if is_tuple else found[0]


class Process(Distribution):
    """x₁ ~ start, and xₜ ~ step(xₜ₋₁), along the last plate of `per`. `step` runs once, now."""

    PARAMETERS = (Parameter("before", BOUND),)
    rank = 1

    def __init__(self, start: Any = None, step: Any = None) -> None:
        self.given = {"before": Symbol("before", detail="before")}
        following = _called(step, [self.given["before"]], "Process's step must take the value before")
        for each, rule in ((start, "start must be"), (following, "step must return")):
            if not isinstance(each, Univariate) or (each.has_atoms and not each.discrete):
                raise JigoError(
                    f"Process's {rule} a distribution of one number, such as jg.Normal(0, 1), not {each!r}. "
                    "For a step with no randomness, use jg.scan."
                )
        if start.discrete != following.discrete or not following.proper:
            raise JigoError(
                f"Process starts from {start.family} and steps by {following.family}. The step must be proper, and "
                "the two must both be discrete or both be continuous."
            )
        self._components: Sequence[Distribution] = (start, following)

    @property
    def discrete(self) -> bool:  # type: ignore[override]
        return self._components[0].discrete

    @property
    def proper(self) -> bool:  # type: ignore[override]
        return self._components[0].proper

    def components(self) -> Sequence[Distribution]:
        return self._components

    def with_components(self, components: Sequence[Distribution]) -> Self:
        changed = copy.copy(self)
        changed._components = tuple(components)
        return changed

    def map(self, change: Callable[[Distribution, Parameter, Value], Value]) -> Self:
        return super().map(change).with_components([each.map(change) for each in self._components])

    def __repr__(self) -> str:
        return "Process({}, lambda before: {})".format(*self._components)


def _along(along: Any, usage: str) -> Plate:
    if along is None or along is ROWS:
        raise JigoError(f"Rows have no order, so name a timeline: time = jg.timeline(date), and then {usage}.")
    return as_plate(along)


def _called(step: Any, arguments: Sequence[Any], usage: str) -> Any:
    try:
        inspect.signature(step).bind(*arguments)
    except TypeError:
        names = ", ".join(["before", *(f"input{k}" for k in range(1, len(arguments)))])
        raise JigoError(f"{usage}, as a function such as `lambda {names}: …` does.") from None
    except ValueError:  # a built-in function that does not say what it takes
        pass
    return step(*arguments)
