"""The least of some independent quantities, by quadrature: how often it is each, and by how much each misses it.

Both keep their digits however clear the winner is, since no probability is subtracted from 1.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import special

from jigo.distributions import Univariate

MOST_RIVALS = 32

_TAILS = special.ndtr(-np.concatenate([np.arange(0, 6, 0.125), np.arange(6, 37, 0.25)]))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


class Contest:
    """Among densities and at most one sure number. If `reverse`, it is the greatest that wins."""

    def __init__(self, laws: Sequence[Univariate], reverse: bool = False) -> None:
        self.laws, self.reverse, self.cuts = laws, reverse, _cuts(laws)
        half = np.diff(self.cuts)[:, None] / 2
        self.points, self.weights = self.cuts[:-1, None] + half * (1 + _NODES), half * _WEIGHTS
        self.log_behind = self._log_behind(self.points)

    def _log_behind(self, t: np.ndarray) -> np.ndarray:
        """For each law, log P(it is worse than t), from whichever tail holds the digits."""
        found = []
        with np.errstate(all="ignore"):
            for law in self.laws:
                is_low = t < law.median()
                small = np.empty(t.shape)
                small[is_low], small[~is_low] = law.cdf(t[is_low]), law.sf(t[~is_low])
                found.append(np.where(is_low == self.reverse, np.log(small), np.log1p(-small)))
        return np.stack(found)

    def chances(self) -> np.ndarray | None:
        """E Πⱼ P(Xⱼ is worse than Xᵢ). A panel's mass comes from the cdf, so a density may be infinite at an end.

        None if they miss a total of 1, as where several rivals crowd an end more closely than floats can tell.
        """
        found = []
        for at, law in enumerate(self.laws):
            if law.has_atoms:
                found.append(np.exp(np.delete(self._log_behind(np.array([law.median()])), at, 0).sum()))
                continue
            below, above = law.cdf(self.cuts), law.sf(self.cuts)
            below[0] = above[-1] = 0
            masses = np.where(below[1:] < above[:-1], np.diff(below), -np.diff(above))
            shares = special.softmax(np.nan_to_num(law.logpdf(self.points)).clip(-1e300, 1e300) + np.log(_WEIGHTS), 1)
            found.append(masses @ (shares * np.exp(np.delete(self.log_behind, at, 0).sum(0))).sum(1))
        return np.clip(found, 0, 1) if abs(sum(found) - 1) < 1e-6 else None

    def regrets(self) -> np.ndarray:
        """E|Xᵢ − the best| = ∫ P(Xᵢ is worse than t) · P(some other is not) dt, for laws that have means."""
        others = np.stack([-np.expm1(np.delete(self.log_behind, at, 0).sum(0)) for at in range(len(self.laws))])
        return (np.exp(self.log_behind) * others * self.weights).sum((1, 2))


def _cuts(laws: Sequence[Univariate]) -> np.ndarray:
    """The ends of panels, none of which spans more than two steps of any law's ladder of quantiles."""
    ladders = [np.unique(np.clip([law.quantile(_TAILS), law.isf(_TAILS)], -1e150, 1e150)) for law in laws]
    cuts, last = [min(each[0] for each in ladders)], max(each[-1] for each in ladders)
    while cuts[-1] < last:
        steps = ((each, each.searchsorted(cuts[-1], "right")) for each in ladders)
        cuts.append(min(each[min(at + (at > 0), len(each) - 1)] for each, at in steps if at < len(each)))
    return np.array(cuts)
