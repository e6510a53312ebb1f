"""A distribution of a vector or a matrix: the questions that a plain value answers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jigo.distributions.parameters import numbers
from jigo.distributions.univariate import Answer, Univariate
from jigo.distributions.vector.along_axis import AlongAxis
from jigo.errors import JigoError
from jigo.expr import Value


class Multivariate(AlongAxis):
    """Summaries go element by element, in the order of `labels`, along the last dimension."""

    rank = 1

    def contains(self, x: Value) -> Value:
        """Whether the whole of x is in the support."""
        raise NotImplementedError

    def _marginal(self) -> Univariate:
        raise NotImplementedError

    def mode_formula(self) -> Value:
        """NaN where there is no single mode."""
        raise NotImplementedError

    def _spread(self, values: Value) -> np.ndarray:
        """`values`, with one for each element of each member."""
        return np.broadcast_to(values, self.batch_shape + (self.size,) * self.rank)

    def marginal(self) -> Univariate:
        """Each element's own distribution, as a batch whose last dimension runs along the elements."""
        self.require_plain("marginal")
        return self._marginal()

    def logpdf(self, x: Any) -> Answer:
        """The joint log density of x, which may be a dict by label; −inf outside the support."""
        self.require_plain("logpdf")
        subject = f"The argument of {self.family}.logpdf"
        x = numbers(self.in_order(x, subject), subject)
        if np.isnan(x).any():
            raise JigoError(f"{subject} holds NaN. Drop missing values first.")
        own = (max(self._sizes() or x.shape[-1:] or {1}),) * self.rank
        try:
            np.broadcast_shapes(x.shape[: -self.rank], self.batch_shape)
            fits = x.shape[-self.rank :] == own
        except ValueError:
            fits = False
        if not fits:
            raise JigoError(f"{subject} has shape {x.shape}, but a draw has shape {self.batch_shape + own}.")
        answer = np.where(self.contains(x), self.log_density(x), -np.inf)
        return answer if answer.ndim else float(answer)

    def pdf(self, x: Any) -> Answer:
        """The joint density of x, or the probability of counts x."""
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def mode(self) -> np.ndarray:
        """The most probable draw, as a whole."""
        self.require_plain("mode")
        with np.errstate(all="ignore"):
            mode = self._spread(self.mode_formula()).copy()
        if np.isnan(mode).any():
            raise JigoError(f"{self} has no single mode. Use mean().")
        return mode

    def mean(self) -> np.ndarray:
        return self.marginal().mean()

    def variance(self) -> np.ndarray:
        return self.marginal().variance()

    def sd(self) -> np.ndarray:
        return np.sqrt(self.variance())

    def median(self) -> np.ndarray:
        return self.marginal().median()

    def cdf(self, x: Any) -> np.ndarray:
        """P(Xₖ ≤ xₖ) for each element, not their joint probability."""
        return self.marginal().cdf(self.in_order(x, f"The argument of {self.family}.cdf"))

    def sf(self, x: Any) -> np.ndarray:
        """P(Xₖ > xₖ) for each element."""
        return self.marginal().sf(self.in_order(x, f"The argument of {self.family}.sf"))

    def quantile(self, q: Any) -> np.ndarray:
        """Each element's quantile at each q, shaped (*q's shape, *batch_shape, elements)."""
        return self._for_each(q, self.marginal().quantile)

    def interval(self, prob: Any = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The lower ends and the upper ends of the elements' equal-tailed intervals."""
        return self._for_each(prob, self.marginal().interval)

    def _for_each(self, probabilities: Any, question: Callable[[np.ndarray], Any]) -> Any:
        levels = numbers(probabilities, "A probability")
        return question(levels.reshape(levels.shape + (1,) * (len(self.batch_shape) + self.rank)))


def sum_of_others(values: np.ndarray) -> np.ndarray:
    """For each element, the sum of the rest: total − element would cancel where one dominates."""
    sums = np.zeros(values.shape)
    sums[..., 1:] += values[..., :-1].cumsum(-1)
    sums[..., :-1] += values[..., :0:-1].cumsum(-1)[..., ::-1]
    return sums
