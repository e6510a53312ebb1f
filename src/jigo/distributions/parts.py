"""Every composite is a weighted sum of parts: slices of simple families, and single points.

A window's probability is summed over the parts, so it keeps its digits even in the valley between
two components, where a difference of the whole cdf has none.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jigo import expr as ex
from jigo.distributions.formulas import LOG_2, usually
from jigo.expr import Value
from jigo.records import record

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate


@record
class Window:
    """An interval that includes its ends, unless `strict`."""

    lower: Value = -np.inf
    upper: Value = np.inf
    strict: bool = False

    def holds(self, x: Value) -> Value:
        before = ex.less if self.strict else ex.less_equal
        return before(self.lower, x) & before(x, self.upper)

    def cut(self, lower: Value, upper: Value, whole: bool) -> tuple[Value, Value]:
        """The ends of what the window keeps of [lower, upper], or of the whole numbers in it."""
        first, last = self.lower, self.upper
        if whole and self.strict:
            first, last = ex.floor(first) + 1, -ex.floor(-last) - 1
        elif whole:
            first, last = -ex.floor(-first), ex.floor(last)
        return greater(lower, first), lesser(upper, last)


@record
class Atom:
    """The single value `at`, with probability exp(log_weight)."""

    log_weight: Value
    at: Value

    def within(self, window: Window) -> Atom:
        return replace(self, log_weight=ex.where(window.holds(self.at), self.log_weight, -np.inf))

    def log_mass(self) -> Value:
        return self.log_weight


@record
class Slice:
    """The density of `family` on [lower, upper], times exp(log_weight)."""

    log_weight: Value
    family: Univariate
    lower: Value = -np.inf
    upper: Value = np.inf

    def within(self, window: Window) -> Slice:
        return Slice(self.log_weight, self.family, *window.cut(self.lower, self.upper, self.family.discrete))

    def ends(self) -> tuple[Value, Value]:
        """The least and greatest values that it holds."""
        least, most = self.family.support()
        return greater(least, self.lower), lesser(most, self.upper)

    def log_mass(self) -> Value:
        return self.log_weight + log_probability(self.family, self.lower, self.upper)


SliceOrAtom = Atom | Slice


def scaled(parts: Iterable[SliceOrAtom], log_factor: Value) -> list[SliceOrAtom]:
    return [replace(part, log_weight=part.log_weight + log_factor) for part in parts]


def within(parts: Iterable[SliceOrAtom], window: Window) -> list[SliceOrAtom]:
    return [part.within(window) for part in parts]


def log_mass(parts: Iterable[SliceOrAtom]) -> Value:
    return log_sum(part.log_mass() for part in parts)


def log_atom(parts: Iterable[SliceOrAtom], x: Value) -> Value:
    """The log of the probability that the atoms put on x."""
    return log_mass(within((part for part in parts if isinstance(part, Atom)), Window(x, x)))


def log_sum(terms: Iterable[Value]) -> Value:
    """log Σ exp(term), with no work for a term that the data make impossible."""
    possible = [term for term in terms if not is_always(term, -np.inf)]
    return functools.reduce(ex.logaddexp, possible) if possible else -np.inf


def is_always(value: Value, number: float) -> bool:
    """Whether the data show that `value` is `number` throughout. With no rows, they show nothing."""
    return bool(getattr(value, "size", 1) and ex.decided(ex.equal(value, number)))


def greater(a: Value, b: Value) -> Value:
    return b if is_always(a, -np.inf) else a if is_always(b, -np.inf) else ex.maximum(a, b)


def lesser(a: Value, b: Value) -> Value:
    return b if is_always(a, np.inf) else a if is_always(b, np.inf) else ex.minimum(a, b)


def log_probability(family: Univariate, lower: Value, upper: Value) -> Value:
    """log P(lower ≤ X ≤ upper) for a simple family. The ends are whole numbers if it is discrete."""
    least, most = family.support()
    before = lower - 1 if family.discrete else lower
    from_start = is_always(lower, -np.inf) or ex.decided(lower <= least)
    to_end = is_always(upper, np.inf) or ex.decided(most <= upper)
    if from_start:
        return 0.0 if to_end else family.guarded_log_cdf(upper)
    if to_end and family.HAS_EXACT_ZERO and is_always(lower, 1):
        # A kernel finds 1 − P(0) far sooner than a general tail.
        log_zero = family.log_density(0.0)
        return usually(
            log_zero < -1e-300, lambda: ex.log1mexp(ex.minimum(log_zero, -1e-300)), lambda: family.guarded_log_sf(0.0)
        )
    if to_end:
        return family.guarded_log_sf(before)

    # A difference of two tails, on the side where they are small and so have all their digits.
    log_before = family.guarded_log_cdf(before)
    is_high = log_before > -LOG_2
    outer = ex.branch(is_high, lambda: family.guarded_log_sf(before), lambda: family.guarded_log_cdf(upper))
    inner = ex.branch(is_high, lambda: family.guarded_log_sf(upper), lambda: log_before)
    difference = ex.where((inner < outer) & (before < upper), outer + ex.log1mexp(inner - outer), -np.inf)
    if family.discrete:
        return ex.branch(ex.equal(lower, upper), lambda: family.guarded_log_density(lower), lambda: difference)

    # Where the two tails nearly cancel the density is nearly flat, and a two-point Gauss rule is exact.
    width = upper - lower
    is_clear = (width > 0) & (100 * width < lesser(lower - least, most - upper))
    is_narrow = is_clear & ((outer - inner) ** 2 < 1e-10 * (1 - outer))

    def by_gauss() -> Value:
        nodes = (lower + (0.5 + side * 12**-0.5) * width for side in (-1, 1))
        return ex.log(width / 2) + ex.logaddexp(*map(family.log_density, nodes))

    return ex.branch(is_narrow, by_gauss, lambda: difference)
