"""What the families over the outcomes 0, 1, …, K − 1 share: summaries by enumeration."""

from collections.abc import Sequence

import numpy as np

from jigo.distributions.parameters import Domain, Parameter
from jigo.distributions.univariate import Univariate, tie_slack
from jigo.distributions.vector.along_axis import AlongAxis
from jigo.expr import Value

LEVELS = Parameter("levels", Domain("a whole number, 1 or more", 1, closed_below=True, whole=True))


class Categories(AlongAxis, Univariate):
    """With `levels`, only that many of the outcomes are possible: the first ones. It may differ by row."""

    discrete = True

    @property
    def count(self) -> int:
        """K, the number of outcomes."""
        raise NotImplementedError

    def support(self) -> tuple[Value, Value]:
        return 0.0, self.last

    @property
    def last(self) -> Value:
        """The greatest outcome that is possible."""
        return self.given.get("levels", self.count) - 1.0

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [(self.last < self.count, f"levels must be at most {self.count}")] if "levels" in self.given else []

    def outcome_values(self) -> np.ndarray:
        """The number for which each outcome stands."""
        return np.arange(self.count, dtype=float)

    def _probabilities(self) -> np.ndarray:
        """Each outcome's probability, along the last dimension."""
        outcomes = np.arange(self.count, dtype=float).reshape(-1, *(1 for _ in self.batch_shape))
        return np.moveaxis(np.where(outcomes <= self.last, np.exp(self.log_density(outcomes)), 0), 0, -1)

    def mean_formula(self) -> Value:
        return self._probabilities() @ self.outcome_values()

    def variance_formula(self) -> Value:
        return (self._probabilities() * (self.outcome_values() - self.mean_formula()[..., None]) ** 2).sum(-1)

    def mode_formula(self) -> Value:
        return self.count - 1 - self._probabilities()[..., ::-1].argmax(-1)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        # Bisection, one bit of the outcome at a time.
        log_tail = np.log(np.minimum(p, q))
        slack = tie_slack(log_tail)
        found = np.zeros(np.broadcast_shapes(self.batch_shape, np.shape(p)))
        for bit in reversed(range((self.count - 1).bit_length())):
            last = np.minimum(found + 2**bit, self.count - 1) - 1
            is_short = np.where(p <= q, self.log_cdf(last) < log_tail - slack, self.log_sf(last) > log_tail + slack)
            found = np.where(is_short, last + 1, found)
        return found
