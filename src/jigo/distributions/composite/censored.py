"""Censored(d, …): a draw of d, of which some records give only a range.

With `lower=` and `upper=`, a draw is recorded as the bound wherever it reaches or passes one. That is a distribution.
With `right=`, `left=` or `up_to=`, the data mark the censored rows. That is only a likelihood, since it does not say
how they came to be censored, and it is right if they were censored for reasons that say nothing of the true value.
"""

from collections.abc import Callable, Sequence
from typing import TypeGuard

import numpy as np

from jigo import expr as ex
from jigo.distributions.composite.composite import Bounded, Composite
from jigo.distributions.composite.truncated import Truncated
from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import BOUND, FLAG, Parameter, checks_are_deferred
from jigo.distributions.parts import Atom, SliceOrAtom, Window, greater, is_always, lesser, log_mass, within
from jigo.distributions.univariate import Univariate
from jigo.errors import JigoError
from jigo.expr import Value

MARKS = ("right", "left", "up_to")


class Censored(Bounded):
    """At a bound, `logpdf` is the log probability of being at or beyond it.

    In `jg.observe`, the true value is at least the recorded one where `right` is true, at most it where `left` is,
    and otherwise between it and `up_to`, if that is given. Predictions are of the true value.
    """

    PARAMETERS = (*Bounded.PARAMETERS, Parameter("right", FLAG), Parameter("left", FLAG), Parameter("up_to", BOUND))  # type: ignore[assignment]
    KEYWORDS = ("lower", "upper", *MARKS)  # type: ignore[assignment]

    def __init__(
        self,
        base: Univariate,
        lower: Value = None,
        upper: Value = None,
        *,
        right: Value = None,
        left: Value = None,
        up_to: Value = None,
    ) -> None:
        if any(mark is not None for mark in (right, left, up_to)):
            if lower is not None or upper is not None:
                raise JigoError("Censored takes either lower= and upper=, or right=, left= and up_to=, but not both.")
            if not checks_are_deferred.get():
                raise marks_out_of_place()
        Composite.__init__(self, [base], lower=lower, upper=upper, right=right, left=left, up_to=up_to)

    @property
    def is_marked(self) -> bool:
        """Whether the data mark the censored rows, in place of bounds."""
        return any(name in self.given for name in MARKS)

    def window(self, x: Value) -> Window:
        """Where the true value lies, given the record x."""
        if self.is_marked:
            is_low, is_high = (self.given.get(name, 0.0) > 0 for name in ("left", "right"))
        else:
            is_low, is_high = x <= self.lower, x >= self.upper
        return Window(ex.where(is_low, -np.inf, x), ex.where(is_high, np.inf, self.given.get("up_to", x)))

    @property
    def has_atoms(self) -> bool:
        return True

    def conditions(self) -> Sequence[tuple[Value, str]]:
        if self.is_marked:
            marks = self.given.get("left", 0.0) + self.given.get("right", 0.0)
            return [(marks < 2, "a row cannot be censored on both the left and the right")]
        conditions = [(self.lower < self.upper, "lower must be less than upper")]
        if self.discrete:
            are_whole = ex.equal(ex.floor(self.lower), self.lower) & ex.equal(ex.floor(self.upper), self.upper)
            conditions.append((are_whole, "the bounds of a count must be whole numbers"))
        return conditions

    def _recorded(self, x: Value) -> Value:
        return lesser(greater(x, self.lower), self.upper)

    def support(self) -> tuple[Value, Value]:
        least, most = self.base.support()
        if self.is_marked:  # a record may lie outside, so long as its range reaches in
            is_open = "up_to" in self.given or self.given.get("right", 0.0) > 0
            return ex.where(is_open, -np.inf, least), ex.where(self.given.get("left", 0.0) > 0, np.inf, most)
        return (
            self.lower if is_always(least, -np.inf) else self._recorded(least),
            self.upper if is_always(most, np.inf) else self._recorded(most),
        )

    def contains(self, x: Value) -> Value:
        if self.is_marked:
            window, (least, most) = self.window(x), self.base.support()
            is_range = (window.lower < window.upper) & (ex.equal(ex.floor(x), x) if self.discrete else True)
            return (least <= window.upper) & (window.lower <= most) & (is_range | self.base.contains(x))
        return super().contains(x) & (ex.equal(x, self.lower) | ex.equal(x, self.upper) | self.base.contains(x))

    def _log_below(self) -> Value:
        return log_mass(within(self.base.parts(), Window(upper=self.lower)))

    def _log_above(self) -> Value:
        return log_mass(within(self.base.parts(), Window(lower=self.upper)))

    def log_density(self, x: Value) -> Value:
        if self.is_marked:
            return self._log_likelihood(self.window(x), x)

        def past_lower() -> Value:
            return ex.branch(x >= self.upper, self._log_above, lambda: self.base.log_density(x))

        return ex.branch(x <= self.lower, self._log_below, past_lower)

    def _log_likelihood(self, window: Window, x: Value) -> Value:
        def mass(part: Window) -> Callable[[], Value]:
            return lambda: log_mass(within(self.base.parts(), part))

        def finite() -> Value:
            return ex.branch(window.lower < window.upper, mass(window), lambda: self.base.log_density(x))

        def bounded_above() -> Value:
            return ex.branch(window.lower > -np.inf, finite, mass(Window(upper=window.upper)))

        return ex.branch(window.upper < np.inf, bounded_above, mass(Window(lower=window.lower)))

    def truncated(self, family: Univariate, lower: Value, upper: Value) -> Univariate:
        return Truncated(family, lower, upper)

    def parts(self) -> list[SliceOrAtom]:
        assert not self.is_marked
        parts = within(self.base.parts(), Window(self.lower, self.upper, strict=True))
        if "lower" in self.given:
            parts.append(Atom(self._log_below(), self.lower))
        if "upper" in self.given:
            parts.append(Atom(self._log_above(), self.upper))
        return parts

    # Between the bounds, the tails are the base's own.

    def log_cdf(self, x: Value) -> Value:
        return ex.where(x < self.upper, self.base.guarded_log_cdf(x), 0.0)

    def log_sf(self, x: Value) -> Value:
        return ex.where(x < self.upper, self.base.guarded_log_sf(x), -np.inf)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self._recorded(self.base.inverse_cdf(p, q))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return np.clip(self.base.draw(rng, shape), self.lower, self.upper)


def is_marked(family: Distribution | None) -> TypeGuard[Censored]:
    return isinstance(family, Censored) and family.is_marked


def marks_out_of_place() -> JigoError:
    return JigoError(
        "Censored with right=, left= or up_to= describes the rows of a column, so it stands only directly in "
        "jg.observe, around the whole distribution. Elsewhere use lower= and upper=, or jg.Truncated."
    )
