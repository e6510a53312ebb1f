"""How sure a group's total is, judged from the spread between its rows."""

from __future__ import annotations

import numpy as np
from scipy import special

from jigo.statistics.tally import Tally

# A group's own spread is blended with that of all groups, which counts as this many degrees of freedom.
BORROWED = 10
# More groups than this say enough of their variance together.
FEW_GROUPS = 30
# A smaller design effect would widen an interval by under 2.5%, which is not worth the loss of a closed form.
LEAST_EFFECT = 1.05
# A sample from a long tail understates its variance. So that grows by this share of the mean's skewness, less a part
# that is too small to matter. Both were set by simulation, for 95% coverage.
SKEW_ALLOWANCE, SLIGHT_SKEW = 0.42, 0.05


def design_effects(tally: Tally, unit: np.ndarray, level: float) -> np.ndarray:
    """Each label's variance, over what it would be if all trials or events were independent (Kish, 1965).

    A row of weight w has the variance unit·(w + ρw²). ρ is found from the rows' squared residuals, so that for one
    label the result is the delta method's for a ratio of totals. It is 1 unless the rows differ with p < `level`.
    """
    rows, w1, w2, w3 = (tally.sum(0, b) for b in range(4))
    squares, none = tally.squares, np.ones(len(tally))
    # The expected squares are by_chance + ρ·by_rho.
    by_chance, by_rho = unit * (w1 - w2 / w1), unit * (w2 - 2 * w3 / w1 + (w2 / w1) ** 2)
    if not (shows := (rows > 1) & (by_chance > 0) & (by_rho > 0)).any():
        return none
    squares, by_chance, by_rho, spread = (x[shows] for x in (squares, by_chance, by_rho, unit * by_rho))
    # Satterthwaite's degrees of freedom, were there no overdispersion.
    degrees = by_chance.sum() ** 2 / spread.sum()
    if special.chdtrc(degrees, degrees * squares.sum() / by_chance.sum()) >= level:
        return none

    # A few large residuals say less about their variance than as many even ones.
    uneven, own = tally.sum(4)[shows] - squares**2 / rows[shows], np.zeros(len(tally))
    own[shows] = np.minimum(by_chance**2 / spread, 2 * squares**2 / np.maximum(uneven, 1e-9 * squares**2 + 1e-300))
    excess = np.zeros(len(tally))
    excess[shows] = (squares - by_chance) / by_rho
    common = (squares - by_chance).sum() / by_rho.sum()
    rho = np.maximum((own * excess + BORROWED * common) / (own + BORROWED), 1e-300)
    # Only the part above 1 is estimated, so the whole has more degrees of freedom than that part.
    above = np.maximum(rho * w2 / w1, 1e-9)
    effects = (1 + above) * widening(np.maximum(own.sum(), 1) * (1 + 1 / above) ** 2)
    return effects if effects.max() > LEAST_EFFECT else none


def order_variances(tally: Tally) -> np.ndarray:
    """For each label, the variance of one order over the square of their mean, widened for all that is unsure in it."""
    degrees, mean = np.maximum(tally.weight - 1, 0), np.where(tally.weight > 0, tally.mean, 1)
    second, third, fourth = (tally.sum(a) / mean**a for a in (2, 3, 4))
    # That of all labels, with four more orders at 2. Those also keep the skew and kurtosis of equal orders finite.
    count, squares = degrees.sum() + 4, second.sum() + 4 * 2
    common = squares / count
    skew, kurtosis = max(third.sum(), 0) / count / common**1.5, max(fourth.sum() / count / common**2, 3)
    # A variance from n orders has 2n / (kurtosis − 1) degrees of freedom.
    borrowed = BORROWED * (kurtosis - 1) / 2
    variance = (second + borrowed * common) / (degrees + borrowed)
    # From n Gamma orders, variance / mean² has a relative variance of 2(1 + variance)/n. A χ² has 2/degrees.
    freedom = np.maximum((degrees + 4) / (1 + variance), 2)
    return (
        variance * widening(freedom) * (1 + SKEW_ALLOWANCE * np.maximum(skew / np.sqrt(degrees + 1) - SLIGHT_SKEW, 0))
    )


def widening(degrees: np.ndarray) -> np.ndarray:
    """The factor on an estimated variance that gives a Normal the 95% interval of a Student's t."""
    return (special.stdtrit(degrees, 0.975) / special.ndtri(0.975)) ** 2
