"""A distribution of one number: its formulas, and the questions that a plain value answers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import numbers, written
from jigo.distributions.parts import Slice, SliceOrAtom
from jigo.errors import JigoError
from jigo.expr import Value
from jigo.numerics.roots import find_roots, first_whole

Answer = Any  # a float for one distribution at one point, and otherwise an array
Loss = str | Callable[[Any, Any], Any]


class Univariate(Distribution):
    """A family writes the three formulas, the three summaries and, if it can do better, the inverse and draws."""

    UNIMODAL = False  # whether, for any parameters, the density never falls and then rises
    HAS_EXACT_ZERO = False  # whether it is a count whose log P(0) keeps its digits when P(0) is near 1

    # Formulas, on arrays and on expressions.

    def log_cdf(self, x: Value) -> Value:
        """log P(X ≤ x), for finite x in the support."""
        raise NotImplementedError

    def log_sf(self, x: Value) -> Value:
        """log P(X > x), for finite x in the support."""
        raise NotImplementedError

    @property
    def has_atoms(self) -> bool:
        """Whether any single value has a probability above 0."""
        return self.discrete

    def parts(self) -> list[SliceOrAtom]:
        """Slices and atoms whose probabilities add up to this distribution."""
        return [Slice(0.0, self)]

    def truncated(self, family: Univariate, lower: Value, upper: Value) -> Univariate:
        """The distribution of one of its slices that has been cut. Only a composite has such."""
        raise NotImplementedError

    def outcome_values(self) -> np.ndarray | None:
        """For a distribution over a list of categories, the number that each position stands for."""
        return None

    def contains(self, x: Value) -> Value:
        """Whether x is finite and in the closed support."""
        lower, upper = self.support()
        inside = _at_most(lower, x) & _at_most(x, upper) & (abs(x) < np.inf)
        return inside & ex.equal(ex.floor(x), x) if self.discrete else inside

    def guarded_log_density(self, x: Value) -> Value:
        """`log_density` for any x."""
        return self._guarded(self.log_density, x, self.contains(x), -np.inf)

    def guarded_log_cdf(self, x: Value) -> Value:
        """`log_cdf` for any x."""
        return self._guarded_tail(self.log_cdf, x, below=-np.inf, above=0.0)

    def guarded_log_sf(self, x: Value) -> Value:
        """`log_sf` for any x."""
        return self._guarded_tail(self.log_sf, x, below=0.0, above=-np.inf)

    def _guarded_tail(self, formula: Callable[[Value], Value], x: Value, below: float, above: float) -> Value:
        lower, upper = self.support()
        x = ex.floor(x) if self.discrete else x
        begun = (lower <= x) & (x > -np.inf) if self.has_atoms else lower < x
        return self._guarded(formula, x, begun & (x < upper), ex.where(x < upper, below, above))

    def _guarded(self, formula: Callable[[Value], Value], x: Value, inside: Value, otherwise: Value) -> Value:
        # The formula never sees a point outside, where it might loop for long or give NaN.
        def value() -> Value:
            return formula(ex.branch(inside, lambda: x, self.some_point))

        return ex.branch(inside, value, lambda: otherwise)

    def some_point(self) -> Value:
        lower, upper = self.support()
        from_lower = lower if self.discrete else ex.minimum(lower + 1, lower / 2 + upper / 2)
        return ex.where(lower > -np.inf, from_lower, ex.minimum(upper - 1, 0))

    # What a family knows of a plain value, on arrays. NaN marks a summary that is not defined.

    def mean_formula(self) -> Value:
        raise NotImplementedError

    def variance_formula(self) -> Value:
        raise NotImplementedError

    def sd_formula(self) -> Value:
        return np.sqrt(self.variance_formula())

    def mode_formula(self) -> Value:
        raise NotImplementedError

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        """The least x with P(X ≤ x) ≥ p, where q = 1 − p. The smaller of the two holds the digits."""
        start = self.quantile_guess(p, q)
        shape = np.broadcast_shapes(self.batch_shape, np.shape(p), np.shape(start))
        found = np.empty(shape or 1)
        p, q, start = (np.broadcast_to(each, found.shape) for each in (p, q, start))
        for side, tail, is_upper in ((p <= q, p, False), (p > q, q, True)):
            if side.any():
                found[side] = self.members(found.shape, side)._search(np.log(tail[side]), is_upper, start[side])
        return found.reshape(shape)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        """Where the search starts. Any guess gives the right answer, and a good one gives it sooner."""
        return self.mean_formula() + self.sd_formula() * normal_quantile(p, q) if self.discrete else self.some_point()

    def _search(self, log_tail: np.ndarray, is_upper: bool, start: np.ndarray) -> np.ndarray:
        """For a flat batch, where the log of one tail's probability reaches `log_tail`."""
        lower, upper = (np.broadcast_to(np.asarray(end, dtype=float), start.shape) for end in self.support())
        slack = tie_slack(log_tail)

        def excess(members: Univariate, x: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            reached = members.guarded_log_sf(x) if is_upper else members.guarded_log_cdf(x)
            return (log_tail[which] - reached if is_upper else reached - log_tail[which]), reached

        def is_reached(x: np.ndarray, which: np.ndarray) -> np.ndarray:
            return excess(self.members(start.shape, which), x, which)[0] >= -slack[which]

        def excess_and_derivative(x: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            members = self.members(start.shape, which)
            value, reached = excess(members, x, which)
            return value, np.exp(members.guarded_log_density(x) - reached)

        if self.discrete:
            return first_whole(is_reached, lower, upper, start)
        return find_roots(excess_and_derivative, lower, upper, start)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Independent draws, as floats, in a `shape` to which the batch broadcasts."""
        p = (rng.integers(2**52, size=shape) + 0.5) / 2**52
        return np.asarray(self.inverse_cdf(p, 1 - p))

    def flattened(self, shape: tuple[int, ...] | None = None) -> Self:
        """The members in one row, once the batch is broadcast to `shape`."""
        shape = (self.batch_shape if shape is None else shape) or (1,)
        return self.members(shape, np.ones(shape, dtype=bool))

    @property
    def has_labels(self) -> bool:
        """Whether the formulas work on positions, which `labels_at` turns into the values that users see."""
        return bool(getattr(self, "is_labelled", False))

    def labels_at(self, positions: Answer) -> Answer:
        return positions

    # The public questions.

    def logpdf(self, x: Any) -> Answer:
        """The log density at x, or the log probability of a discrete x; −inf outside the support."""
        return self.at_points("logpdf", self.guarded_log_density, x)

    def pdf(self, x: Any) -> Answer:
        """The density at x, or the probability of a discrete x."""
        return self.at_points("pdf", lambda x: np.exp(self.guarded_log_density(x)), x)

    def cdf(self, x: Any) -> Answer:
        """P(X ≤ x)."""
        return self.at_points("cdf", lambda x: np.exp(np.minimum(self.guarded_log_cdf(x), 0)), x)

    def sf(self, x: Any) -> Answer:
        """P(X > x), with its own digits however small it is."""
        return self.at_points("sf", lambda x: np.exp(np.minimum(self.guarded_log_sf(x), 0)), x)

    def quantile(self, q: Any) -> Answer:
        """The least x with P(X ≤ x) ≥ q."""
        # A q that is the cdf at an atom, rounded up, still means that atom.
        rounding = 2.0**-54 * self.has_atoms
        return self.at_probabilities("quantile", lambda q: self.inverse_cdf(q, 1 - q + rounding), q)

    def isf(self, q: Any) -> Answer:
        """The least x with P(X > x) ≤ q: `quantile(1 - q)`, for a q too small to subtract from 1."""
        rounding = 2.0**-54 * self.has_atoms
        return self.at_probabilities("isf", lambda q: self.inverse_cdf(1 - q - rounding, q), q)

    def interval(self, prob: Any = 0.95) -> tuple[Answer, Answer]:
        """The equal-tailed interval that holds at least `prob`."""
        return (
            self.at_probabilities("interval", lambda prob: self.inverse_cdf((1 - prob) / 2, (1 + prob) / 2), prob),
            self.at_probabilities("interval", lambda prob: self.inverse_cdf((1 + prob) / 2, (1 - prob) / 2), prob),
        )

    def median(self) -> Answer:
        return self.at_probabilities("median", lambda half: self.inverse_cdf(half, half), 0.5)

    def mean(self) -> Answer:
        return self.checked_summary("mean", self.mean_formula, "has no mean: its tails are too heavy. Use median().")

    def variance(self) -> Answer:
        return self.checked_summary(
            "variance", self.variance_formula, "has no variance: its tails are too heavy. Use interval()."
        )

    def sd(self) -> Answer:
        return self.checked_summary("sd", self.sd_formula, "has no sd: its tails are too heavy. Use interval().")

    def mode(self) -> Answer:
        """The most probable value. Of two neighbouring whole numbers that tie, it is the greater."""
        return self.checked_summary("mode", self.mode_formula, "has no single mode. Use mean() or median().")

    # These need much code that most programs never run, so it is imported when they are asked for.

    def hpd(self, prob: Any = 0.95) -> list[Any]:
        """The smallest region that holds `prob`, as a list of (lower, upper). A batch gives a list of those."""
        from jigo.distributions.summaries import questions

        return questions.hpd(self, prob)

    def expectation(self, function: Callable[[Any], Any]) -> Answer:
        """E function(X). The function takes a float, or an array shaped (n, *batch_shape)."""
        from jigo.distributions.summaries import questions

        return questions.expectation(self, function)

    def expected_loss(self, action: Any, loss: Loss) -> Answer:
        """E loss(X, action), for a loss as `estimate` takes it."""
        from jigo.distributions.summaries import questions

        return questions.expected_loss(self, action, loss)

    def estimate(self, loss: Loss) -> Answer:
        """The action of least expected loss: "squared", "absolute", a `LinearLoss` or any loss(truth, action)."""
        from jigo.distributions.summaries import questions

        return questions.estimate(self, loss)

    def require_answerable(self, method: str) -> None:
        self.require_plain(method)
        if not self.proper and method not in ("logpdf", "pdf"):
            raise self._improper(method)

    def _improper(self, what: str) -> JigoError:
        return JigoError(f"{self} is improper, so it has no {what}. Use a proper one, such as a wide Normal.")

    def at_points(self, method: str, formula: Callable[[np.ndarray], Value], points: Any) -> Answer:
        self.require_answerable(method)
        x = numbers(points, f"The argument of {self.family}.{method}")
        if np.isnan(x).any():
            raise JigoError(f"The argument of {self.family}.{method} holds NaN. Drop missing values first.")
        try:
            shape = np.broadcast_shapes(x.shape, self.batch_shape)
        except ValueError:
            raise JigoError(
                f"The argument of {self.family}.{method} has shape {x.shape} and the parameters have shape "
                f"{self.batch_shape}. Give one value, or one for each member."
            ) from None
        with np.errstate(all="ignore"):
            return _answer(formula(x), shape)

    def at_probabilities(self, method: str, formula: Callable[[np.ndarray], Value], probabilities: Any) -> Answer:
        """`of_probabilities`, for a formula that gives outcomes, which a family may turn into its labels."""
        return self.of_probabilities(method, formula, probabilities)

    def of_probabilities(self, method: str, formula: Callable[[np.ndarray], Value], probabilities: Any) -> Answer:
        def checked(p: np.ndarray) -> Value:
            if (outside := (p <= 0) | (p >= 1)).any():
                raise JigoError(
                    f"{self.family}.{method} needs a probability strictly between 0 and 1, "
                    f"not {written(p[outside][0])}. Write 0.95 for 95%."
                )
            return formula(p)

        return self.at_points(method, checked, probabilities)

    def checked_summary(self, method: str, formula: Callable[[], Value], complaint: str) -> Answer:
        self.require_answerable(method)
        with np.errstate(all="ignore"):
            answer = _answer(formula(), self.batch_shape)
        if (undefined := np.isnan(answer)).any():
            raise JigoError(f"{self[tuple(np.argwhere(undefined)[0])] if self.batch_shape else self} {complaint}")
        return answer


def normal_quantile(p: Value, q: Value) -> Value:
    """The standard Normal's quantile, with probability p below it and q above."""
    return np.copysign(special.ndtri(np.minimum(p, q)), p - q)


def by_smaller_tail(p: Value, q: Value, below: np.ufunc, above: np.ufunc, *parameters: Value) -> np.ndarray:
    """below(*parameters, p) where p ≤ q, and above(*parameters, q) elsewhere."""
    p, q, *arrays = np.broadcast_arrays(p, q, *parameters)
    result = np.empty(p.shape)
    for side, tail, inverse in ((p <= q, p, below), (p > q, q, above)):
        result[side] = inverse(*(each[side] for each in arrays), tail[side])
    return result


def tie_slack(log_tail: np.ndarray) -> np.ndarray:
    """The rounding allowed in a log cdf, lest it push a tie such as cdf(k) = ½ on to the next value."""
    return 2e-14 * (1 - log_tail)


def _at_most(a: Value, b: Value) -> Value:
    """a ≤ b, with no work for an end of the real line."""
    is_trivial = (isinstance(a, float) and a == -np.inf) or (isinstance(b, float) and b == np.inf)
    return True if is_trivial else a <= b


def _answer(values: Value, shape: tuple[int, ...]) -> Answer:
    return np.broadcast_to(values, shape) + 0.0 if shape else float(values) + 0.0
