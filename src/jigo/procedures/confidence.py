"""Confidence intervals for a proportion, a Poisson rate and a Normal mean."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo.distributions import Beta, Gamma, Normal, StudentT
from jigo.distributions.arguments import LEVEL, checked
from jigo.distributions.parameters import COUNT, POSITIVE, REAL, Domain, written
from jigo.errors import JigoError, JigoWarning
from jigo.posterior.arguments import require_choice

Interval = tuple[Any, Any]  # floats for one set of data, and otherwise arrays

_TRIALS = Domain("a whole number, 1 or more", 1, closed_below=True, whole=True)


def proportion_interval(successes: Any, trials: Any, method: str = "wilson", prob: Any = 0.95) -> Interval:
    """A confidence interval for a chance of success, by "wilson", "clopper-pearson" or "wald".

    Wilson's covers about `prob` of the time, and Clopper-Pearson's at least that. Wald's is
    given as its formula has it, with a JigoWarning where it leaves [0, 1] or has no width.
    """
    require_choice("method", method, ["wilson", "clopper-pearson", "wald"])
    x, n, prob = _together(successes=(successes, COUNT), trials=(trials, _TRIALS), prob=(prob, LEVEL))
    if (over := x > n).any():
        raise JigoError(
            f"There are {written(x[over][0])} successes in {written(n[over][0])} trials. "
            "Give the successes first, and then the trials, which include them."
        )
    tail = (1 - prob) / 2
    if method == "clopper-pearson":
        lower = Beta(np.maximum(x, 1), n - x + 1).quantile(tail)
        upper = Beta(x + 1, np.maximum(n - x, 1)).isf(tail)
        return _ends(np.where(x > 0, lower, 0), np.where(x < n, upper, 1))
    z, share = Normal(0, 1).isf(tail), x / n
    if method == "wilson":
        upper = (x + z**2 / 2 + z * np.sqrt(share * (n - x) + z**2 / 4)) / (n + z**2)
        # The ends are the roots of a quadratic. Their product gives the lower one without a subtraction.
        lower = share * x / ((n + z**2) * np.where(x > 0, upper, 1))
        return _ends(lower, np.where(x < n, np.minimum(upper, 1), 1))
    margin = z * np.sqrt(share * (n - x)) / n
    return _wald(share, margin, 1, "leaves [0, 1]", '"wilson" or "clopper-pearson"')


def rate_interval(events: Any, exposure: Any = 1, method: str = "exact", prob: Any = 0.95) -> Interval:
    """A confidence interval for a Poisson rate, in events per unit of exposure, by "exact" or "wald".

    The exact one (Garwood's) covers at least `prob` of the time. Wald's is given as its formula
    has it, with a JigoWarning where it goes below 0 or has no width.
    """
    require_choice("method", method, ["exact", "wald"])
    x, exposure, prob = _together(events=(events, COUNT), exposure=(exposure, POSITIVE), prob=(prob, LEVEL))
    tail = (1 - prob) / 2
    if method == "exact":
        lower, upper = Gamma(np.maximum(x, 1), rate=exposure).quantile(tail), Gamma(x + 1, rate=exposure).isf(tail)
        return _ends(np.where(x > 0, lower, 0), upper)
    return _wald(x / exposure, Normal(0, 1).isf(tail) * np.sqrt(x) / exposure, np.inf, "goes below 0", '"exact"')


def mean_interval(values: Any, *, sd: Any = None, prob: Any = 0.95) -> Interval:
    """A confidence interval for the mean of Normal values: Student's t, or z if their `sd` is known.

    Each row of a 2-D array is a sample of its own.
    """
    x = np.atleast_1d(checked(values, "values", REAL))
    n = x.shape[-1]
    if n < 1 + (sd is None):
        raise JigoError(f"There {'is 1 value' if n else 'are no values'}. Give at least two, or one and a known sd=.")
    if sd is not None:
        mean, sd, prob = _together(values=(x.mean(-1), REAL), sd=(sd, POSITIVE), prob=(prob, LEVEL))
        return Normal(mean, sd / np.sqrt(n)).interval(prob)
    mean, prob = _together(values=(x.mean(-1), REAL), prob=(prob, LEVEL))
    if (np.ptp(x, axis=-1) == 0).any():
        message = "The values are all equal, so the t interval has no width. If their spread is known, give sd=."
        warnings.warn(message, JigoWarning, stacklevel=2)
    margin = StudentT(n - 1, 0, 1).isf((1 - prob) / 2) * x.std(-1, ddof=1) / np.sqrt(n)
    return _ends(mean - margin, mean + margin)


def _wald(estimate: np.ndarray, margin: np.ndarray, most: float, leaves: str, others: str) -> Interval:
    lower, upper = estimate - margin, estimate + margin
    for is_bad, fault in ((margin == 0, "has no width"), ((lower < 0) | (upper > most), leaves)):
        if is_bad.any():
            where = f" in {is_bad.sum():,} of {is_bad.size:,} cases" if is_bad.ndim else ""
            warnings.warn(
                f"Wald's interval {fault}{where}: its Normal approximation fails for counts so near their limit. "
                f"Use method={others}.",
                JigoWarning,
                stacklevel=3,
            )
    return _ends(lower, upper)


def _together(**given: tuple[Any, Domain]) -> Sequence[np.ndarray]:
    arrays = {name: checked(value, name, domain) for name, (value, domain) in given.items()}
    try:
        return np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {each.shape}" for name, each in arrays.items() if each.ndim)
        raise JigoError(f"The shapes do not match: {shapes}. Give one number, or one for each case.") from None


def _ends(lower: Any, upper: Any) -> Interval:
    return (lower, upper) if np.ndim(lower) else (float(lower), float(upper))
