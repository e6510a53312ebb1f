"""The least of some independent quantities, by quadrature: how often it is each, and by how much each misses it.

Both keep their digits however clear the winner is, since no probability is subtracted from 1.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import special

from jigo.distributions import Univariate
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.expectation import average_of

# The work grows as the square of their number.
MOST_RIVALS = 32

_TAILS = special.ndtr(-np.arange(0, 37.1, 0.4))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


def chances_least(laws: Sequence[Univariate], reverse: bool = False) -> np.ndarray:
    """E Πⱼ P(Xⱼ > Xᵢ) for each i; if `reverse`, the chance of being the greatest. No two may tie."""
    marks = np.array([each.quantile([1e-6, 0.02, 0.5, 0.98, 1 - 1e-6]) for each in laws])

    def chance(number: int) -> float:
        others = [each for at, each in enumerate(laws) if at != number]

        def wins(x: np.ndarray, _: np.ndarray) -> np.ndarray:
            tails = (each.guarded_log_cdf(x) if reverse else each.guarded_log_sf(x) for each in others)
            return np.exp(sum(tails, np.zeros(x.shape)))

        breaks = np.unique(np.delete(marks, number, 0))[:, None] if others else None
        return float(average_of(laws[number].flattened())(Task(wins, np.zeros(1, np.intp), breaks, smooth=True))[0])

    with np.errstate(all="ignore"):
        return np.clip([chance(number) for number in range(len(laws))], 0, 1)


def regrets(laws: Sequence[Univariate]) -> np.ndarray:
    """E[Xᵢ − min X] = ∫ P(Xᵢ > t) · P(some other ≤ t) dt, for laws that have means."""
    cuts = np.unique([inverse(_TAILS) for each in laws for inverse in (each.quantile, each.isf)])
    cuts = cuts[np.abs(cuts) < 1e150]
    half = np.diff(cuts)[:, None] / 2
    t, weights = (cuts[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()
    with np.errstate(all="ignore"):
        # A log of P(X > t) near 0 has lost the digits of P(X ≤ t).
        pairs = ((each.cdf(t), each.guarded_log_sf(t)) for each in laws)
        above = np.stack([np.where(below < 0.5, np.log1p(-below), log_sf) for below, log_sf in pairs])
        others = [-np.expm1(np.delete(above, at, 0).sum(0)) for at in range(len(laws))]
    return np.exp(above) * others @ weights
