"""Each arm's figures and their covariance, from the moments of its units.

Covariates are regressed out with a slope for each arm (Lin, 2013). A figure is then a ratio of two adjusted means, and
its variance is the delta method's (Deng, Knoblich and Lu, 2018).
"""

from __future__ import annotations

import numpy as np
from scipy import special

from jigo.analyses.variances import BORROWED, widening
from jigo.errors import JigoError
from jigo.records import record
from jigo.statistics.comoments import Comoments

# A direction of the covariates with less of their variance than this repeats the others.
COLLINEAR = 1e-10
# A figure with no data has this many times the variance of one unit.
UNKNOWN = 1e6
# A segment's variance is expected to follow its level, within this factor.
MOST_LEVEL = 20


@record
class Adjusted:
    """Arrays by segment, arm and metric. `raw` has no adjustment, and is NaN with no data. `weight` is the denominator.

    The `covariance` holds the covariates at their average in the sample. That average errs too, by a standard Normal
    for each of its directions, which moves the figures by `shifts`. `level` is each segment's figure over that of all.
    """

    values: np.ndarray
    raw: np.ndarray
    weight: np.ndarray
    covariance: np.ndarray
    shifts: np.ndarray
    level: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        return np.diagonal(self.covariance, 0, -2, -1)


def adjusted(moments: Comoments, arms: int) -> Adjusted:
    """`moments` has a cell for each arm of each segment in turn."""
    names = "count", "origin", "products", "fourths"
    n, mean, products, fourths = ((x := moments.arrays[name]).reshape(-1, arms, *x.shape[1:]) for name in names)
    count = fourths.shape[-1]
    fitted, residual, slopes, degrees, leverage = _regressed(n, mean, products, 2 * count)
    if degrees.sum() < 2:
        raise JigoError(
            f"There are {n.sum():,.0f} rows in {np.sum(n > 0):,} groups, too few to show how units vary. Each row must "
            "be one unit, such as a user. For totals, give abtest successes= and trials=, or value= and se=."
        )
    n, degrees, y, d = n[..., None], degrees[..., None], mean[..., :count], mean[..., count : 2 * count]
    has_data, size = (n > 0) & (d != 0), abs(d) * (n > 0)
    overall, divisor = _ratio((n * y).sum((0, 1)), (n * d).sum((0, 1))), d * _ratio(fitted[..., count:], d).clip(0.5, 2)
    values = np.where(has_data, _ratio(fitted[..., :count], divisor), overall)
    # To first order, a unit moves its arm's figure by y − value·d, over the total of d.
    jacobian = np.concatenate(np.broadcast_arrays(np.eye(count), -values[..., None] * np.eye(count)), -1)
    scatter = jacobian @ residual @ jacobian.swapaxes(-1, -2)
    squares = np.diagonal(scatter, 0, -2, -1).clip(0) * has_data

    # Variances are for one of the denominator. Values that never vary get that of half a unit that differs wholly.
    typical = np.where(size.any((0, 1)), (n * size).sum((0, 1)) / n.sum(), 1)
    common = _ratio(squares.sum((0, 1)), (degrees * size).sum((0, 1)))
    least = 0.5 * typical * np.where(overall == 0, 1, overall**2) / n.sum()
    is_constant = common <= 1e-12 * least
    common = np.where(is_constant, least, common)
    # A variance from n units has 2n / (kurtosis − 1) degrees of freedom, so a long tail borrows more from the others.
    spread = np.diagonal(products, 0, -2, -1)[..., :count].sum((0, 1))
    kurtosis = n.sum() * np.where(is_constant, 2, _ratio(fourths.sum((0, 1)), spread**2))
    borrowed = BORROWED * np.maximum(kurtosis - 1, 2) / 2
    weight, prior = n * size, borrowed * typical
    share = _ratio(seen := weight.sum(1, keepdims=True) * overall**2, seen + BORROWED * common)
    level = 1 + share * (_ratio((weight * values).sum(1, keepdims=True), weight.sum(1, keepdims=True) * overall) - 1)
    expected = common * level.clip(1 / MOST_LEVEL, MOST_LEVEL)
    expected = (squares.sum(1, keepdims=True) + prior * expected) / ((degrees * size).sum(1, keepdims=True) + prior)
    variance = (squares + prior * expected) / (degrees * size + prior)
    variance *= _ratio(size, divisor**2) * leverage[..., None] * widening(np.minimum(degrees + borrowed, degrees.sum()))
    sd = np.sqrt(np.where(has_data, variance, UNKNOWN * (common / typical + overall**2)))

    correlation = _correlation(scatter + BORROWED * scatter.sum((0, 1)) / degrees.sum(), has_data)
    shifts = _ratio(
        jacobian @ slopes.swapaxes(-1, -2), divisor[..., None] * np.sqrt(n.sum(1, keepdims=True))[..., None]
    )
    raw = np.where(has_data, _ratio(y, d), np.nan)
    return Adjusted(values, raw, weight, correlation * sd[..., None] * sd[..., None, :], shifts, level)


def _regressed(n: np.ndarray, mean: np.ndarray, products: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """The first `width` columns on the others: their means at the segment's average covariates, their residual
    products, the slopes, the degrees of freedom, and the variance of such a mean over that of one residual.

    A cell's slopes start from those of all cells, which count as a few units, so that even a tiny cell has some.
    """
    degrees = np.maximum(n - 1, 0)
    within = products.sum((0, 1)) / max(degrees.sum(), 1)
    basis = _whitening(within[width:, width:], abs(mean[..., width:]).max((0, 1), initial=0))
    xx, xy = basis.T @ products[..., width:, width:] @ basis, basis.T @ products[..., width:, :width]
    inverse = np.linalg.inv(xx + BORROWED * np.eye(basis.shape[1]))
    slopes = inverse @ (xy + BORROWED * basis.T @ within[width:, :width])
    x, shares = mean[..., width:], _ratio(n, n.sum(1, keepdims=True))[..., None]
    gaps = (((x - (shares * x).sum(1, keepdims=True)) * (shares > 0)) @ basis)[..., None, :]
    explained = slopes.swapaxes(-1, -2) @ (xy - xx @ slopes / 2)
    return (
        mean[..., :width] - (gaps @ slopes)[..., 0, :],
        products[..., :width, :width] - explained - explained.swapaxes(-1, -2),
        slopes,
        np.maximum(degrees - np.trace(inverse @ xx, 0, -2, -1), 0),
        _ratio(1.0, n) + (gaps @ inverse * gaps).sum((-2, -1)),
    )


def _whitening(covariance: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Directions with a variance of 1. A covariate that varies only by rounding, or repeats others, adds none."""
    sd = np.sqrt(np.diag(covariance).clip(0))
    scale = _ratio(1.0, sd * (sd > COLLINEAR * sizes))
    variances, directions = np.linalg.eigh(covariance * scale * scale[:, None])
    return scale[:, None] * directions[:, variances > COLLINEAR] / np.sqrt(variances[variances > COLLINEAR])


def _correlation(scatter: np.ndarray, has_data: np.ndarray) -> np.ndarray:
    """Positive definite, even where one metric repeats another."""
    scale = _ratio(1.0 * has_data, np.sqrt(np.diagonal(scatter, 0, -2, -1).clip(0)))
    values, vectors = np.linalg.eigh(scatter * scale[..., None] * scale[..., None, :])
    found = (vectors * values.clip(1e-6)[..., None, :]) @ vectors.swapaxes(-1, -2)
    sd = np.sqrt(np.diagonal(found, 0, -2, -1))
    return found / sd[..., None] / sd[..., None, :]


def imbalance(moments: Comoments, metrics: int) -> np.ndarray:
    """The p-value of equal means in all arms, by the F test, for each covariate and then for its being given."""
    n, mean = moments.arrays["count"][:, None], moments.arrays["origin"][:, 2 * metrics :]
    products, count = moments.arrays["products"][:, 2 * metrics :, 2 * metrics :], mean.shape[1] // 2
    # With a gap at the covariate's average, the two tests are apart.
    average = _ratio(*np.split((n * mean).sum(0), 2))
    centring = np.block([[np.eye(count), -np.diag(average)], [np.zeros((count, count)), np.eye(count)]])
    mean, within = mean @ centring.T, np.diag(centring @ products.sum(0) @ centring.T)
    between, arms = (n * (mean - (n * mean).sum(0) / n.sum()) ** 2).sum(0), len(n)
    rounding = n.sum() * (COLLINEAR * np.append(average, np.ones(count))) ** 2
    ratio = _ratio(between / (arms - 1), (within.clip(0) + rounding) / (n.sum() - arms))
    return special.fdtrc(arms - 1, n.sum() - arms, ratio)


def are_shares(moments: Comoments) -> np.ndarray:
    """Whether each metric's values are all 0 or 1, which is when the mean of y²(1 − y)² is 0."""
    whole = moments.renumbered(0 * moments.arrays["cell"]).merged().arrays
    cubes, fourths = whole["cubes"][0] / whole["count"], whole["fourths"][0] / whole["count"]
    p, squares = whole["origin"][0, : len(cubes)], np.diag(whole["products"][0])[: len(cubes)] / whole["count"]
    moment = fourths + (4 * p - 2) * cubes + (1 - 6 * p * (1 - p)) * squares + (p * (1 - p)) ** 2
    return moment < 1e-9 * np.minimum(p, 1) + (p == 0) * (squares == 0)


def of_independent_trials(moments: Comoments, is_share: bool) -> Comoments:
    """Of one metric whose rows only add up trials or events: each trial, or each sliver of exposure, is a unit."""
    events, size = (moments.arrays["count"] * moments.arrays["origin"].T)[:2]
    slivers = 1 if is_share else 1000 * (events.sum() + 1) / size.sum()
    n = size * slivers
    p = _ratio(events, n)
    squares, found = n * p * (1 - p), {name: 0 * x for name, x in moments.arrays.items()}
    found["products"][:, 0, 0], found["origin"] = squares, np.column_stack([p, (n > 0) / slivers])
    found["cubes"][:, 0], found["fourths"][:, 0] = squares * (1 - 2 * p), squares * (1 - 3 * p * (1 - p))
    return Comoments(found | {"cell": moments.arrays["cell"], "count": n}, 0)


def _ratio(a: np.ndarray | float, b: np.ndarray) -> np.ndarray:
    """0 where b is."""
    return np.divide(a, b, out=np.zeros(np.broadcast(a, b).shape), where=b != 0)
