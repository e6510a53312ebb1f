"""Which of some independent quantities is the least: each one's probability of being it, and its expected shortfall.

Both are integrals over one variable, taken on panels that follow every quantity's quantiles. They keep their digits
however clear the winner is, since no probability is subtracted from 1.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import special

from jigo.distributions import Univariate
from jigo.distributions.summaries.shortcuts import rough_inverse, tail

MOST_RIVALS = 32

_SCORES = np.concatenate([np.arange(0, 6, 0.125), np.arange(6, 37, 0.25)])
_CHANCES = special.ndtr(np.concatenate([-_SCORES[:0:-1], _SCORES]))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


class Competition:
    """Among continuous distributions and at most one constant. If `reverse`, it is the greatest that wins."""

    def __init__(self, marginals: Sequence[Univariate], reverse: bool = False) -> None:
        self.marginals, self.reverse = marginals, reverse
        with np.errstate(all="ignore"):
            ladders = np.clip(
                [rough_inverse(marginal, _CHANCES, _CHANCES[::-1]) for marginal in marginals], -1e150, 1e150
            )
        self.medians, self.cuts = ladders[:, len(_CHANCES) // 2], _cuts([np.unique(each) for each in ladders])
        half = np.diff(self.cuts)[:, None] / 2
        self.points, self.weights = self.cuts[:-1, None] + half * (1 + _NODES), half * _WEIGHTS
        self.log_behind = self._log_behind(self.points)

    def _log_behind(self, t: np.ndarray) -> np.ndarray:
        """For each distribution, log P(it is worse than t)."""
        found = []
        for marginal, median in zip(self.marginals, self.medians, strict=True):
            small = _smaller_tail(marginal, t, is_low := t < median)
            with np.errstate(all="ignore"):
                found.append(np.where(is_low == self.reverse, np.log(small), np.log1p(-small)))
        return np.stack(found)

    def chances(self) -> np.ndarray | None:
        """E Πⱼ P(Xⱼ is worse than Xᵢ). A panel's mass comes from the cdf, so a density may be infinite at an end.

        None if they miss a total of 1, as where several rivals crowd an end more closely than floats can tell.
        """
        found = []
        for at, (marginal, others) in enumerate(zip(self.marginals, _without_each(self.log_behind), strict=True)):
            if marginal.has_atoms:
                found.append(np.exp(_without_each(self._log_behind(self.medians[[at]]))[at, 0]))
                continue
            small = _smaller_tail(marginal, self.cuts, is_low := self.cuts < self.medians[at])
            below, above = np.where(is_low, [small, 1 - small], [1 - small, small])
            below[0] = above[-1] = 0
            masses = np.where(below[1:] < above[:-1], np.diff(below), -np.diff(above))
            shares = special.softmax(
                np.nan_to_num(marginal.logpdf(self.points)).clip(-1e300, 1e300) + np.log(_WEIGHTS), 1
            )
            found.append(masses @ (shares * np.exp(others)).sum(1))
        return np.clip(found, 0, 1) if abs(sum(found) - 1) < 1e-6 else None

    def regrets(self) -> np.ndarray:
        """E|Xᵢ − the best| = ∫ P(Xᵢ is worse than t) · P(some other is not) dt, for distributions that have means."""
        others = -np.expm1(_without_each(self.log_behind))
        return (np.exp(self.log_behind) * others * self.weights).sum((1, 2))


def _smaller_tail(marginal: Univariate, t: np.ndarray, is_low: np.ndarray) -> np.ndarray:
    """The one that holds the digits."""
    small = np.empty(t.shape)
    with np.errstate(all="ignore"):
        small[is_low], small[~is_low] = tail(marginal, t[is_low]), tail(marginal, t[~is_low], is_upper=True)
    return small.clip(max=1)


def _without_each(rows: np.ndarray) -> np.ndarray:
    """For each row, the sum of the others. Nothing is subtracted, as a row may dwarf them or be infinite."""
    sums = np.zeros(rows.shape)
    sums[1:] += rows[:-1].cumsum(0)
    sums[:-1] += rows[:0:-1].cumsum(0)[::-1]
    return sums


def _cuts(ladders: Sequence[np.ndarray]) -> np.ndarray:
    """The ends of panels, none of which spans more than two steps of any distribution's ladder of quantiles."""
    cuts, last = [min(each[0] for each in ladders)], max(each[-1] for each in ladders)
    while cuts[-1] < last:
        steps = ((each, each.searchsorted(cuts[-1], "right")) for each in ladders)
        cuts.append(min(each[min(at + (at > 0), len(each) - 1)] for each, at in steps if at < len(each)))
    return np.array(cuts)
