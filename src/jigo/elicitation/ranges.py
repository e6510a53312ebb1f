"""The member of a family that gives a range a stated probability."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from jigo import distributions as d
from jigo.distributions.arguments import LEVEL, checked_number
from jigo.distributions.parameters import POSITIVE, REAL, written
from jigo.errors import JigoError

_SYMMETRIC = (d.Normal, d.StudentT, d.Cauchy, d.Laplace, d.Logistic)
_POSITIVE = (d.Gamma, d.InverseGamma, d.LogNormal)
_FROM_ZERO = (d.HalfNormal, d.HalfStudentT, d.HalfCauchy, d.Exponential)
_FAMILIES = (d.Beta, *_POSITIVE, *_SYMMETRIC, *_FROM_ZERO)

# The relative error allowed in each tail's probability.
_TOLERANCE = 1e-4


def prior_from_range(family: type, lower: float, upper: float, prob: float = 0.9, *, df: float | None = None) -> Any:
    """The member of `family` that lies between `lower` and `upper` with probability `prob`.

    The rest is split equally between the two tails. The half families and the Exponential have
    only a scale: their `lower` is 0, and the rest lies above. The Student-t families need `df`.
    """
    if not any(family is each for each in _FAMILIES):
        names = ", ".join(f"jg.{each.__name__}" for each in _FAMILIES)
        raise JigoError(f"The family is {getattr(family, '__name__', repr(family))}, but must be one of {names}.")
    lower, upper = checked_number(lower, "lower", REAL), checked_number(upper, "upper", REAL)
    prob = checked_number(prob, "prob", LEVEL)
    _require_within_reach(family, lower, upper)
    member = _constructor(family, df)
    tails = (0, 1 - prob) if family in _FROM_ZERO else ((1 - prob) / 2,) * 2
    try:
        with np.errstate(all="ignore"):
            found = _solve(family, member, lower, upper, tails[1])
        is_met = np.allclose((found.cdf(lower), found.sf(upper)), tails, rtol=_TOLERANCE, atol=0)
    except (ArithmeticError, JigoError):  # a parameter beyond the floats
        is_met = False
    if not is_met:
        raise JigoError(
            f"No {family.__name__} that floating point can hold puts {written(prob)} between {written(lower)} and "
            f"{written(upper)}. Move the ends to a less extreme range, bring prob nearer to 0.9, or use another family."
        )
    return found


def _require_within_reach(family: type, lower: float, upper: float) -> None:
    name, asked = family.__name__, f"{written(lower)} to {written(upper)}"
    if lower >= upper:
        raise JigoError(f"The range {asked} is empty. Give the lower end first, and a greater upper end.")
    if family is d.Beta and not 0 < lower < upper < 1:
        raise JigoError(
            f"A Beta lies between 0 and 1, so it cannot leave a tail on each side of {asked}. "
            "Give ends strictly between 0 and 1, and write 0.05 for 5%."
        )
    if family in _POSITIVE and lower <= 0:
        raise JigoError(
            f"{name} is positive, so it cannot leave a tail on each side of {asked}. Give a lower end above 0, "
            f"or use {'jg.Normal' if lower else 'jg.HalfNormal, whose range starts at 0'}."
        )
    if family in _FROM_ZERO and lower != 0:
        raise JigoError(
            f"{name} has only a scale, so its range starts at 0 and cannot be {asked}. Give 0 as the lower end, "
            f"or use {'jg.Normal' if lower < 0 else 'jg.Gamma or jg.LogNormal'}."
        )


def _constructor(family: type, df: float | None) -> Callable[..., Any]:
    """From a location, if the family has one, and a scale."""
    if family in (d.StudentT, d.HalfStudentT):
        if df is None:
            raise JigoError(f"A range does not say how heavy a {family.__name__}'s tails are. Give df=, such as df=4.")
        return partial(family, checked_number(df, "df", POSITIVE))
    if df is not None:
        raise JigoError(f"{family.__name__} has no degrees of freedom. Leave out df=.")
    return (lambda scale: d.Exponential(rate=1 / scale)) if family is d.Exponential else family


def _solve(family: type, member: Callable[..., Any], lower: float, upper: float, tail: float) -> d.Univariate:
    if family in _FROM_ZERO:
        return member(upper / member(1).isf(tail))
    if family in _SYMMETRIC:
        return member(lower / 2 + upper / 2, (upper / 2 - lower / 2) / member(0, 1).isf(tail))
    if family is d.Beta:
        return _beta(lower, upper, tail)
    log_ratio = math.log(upper) - math.log(lower)
    sigma = log_ratio / 2 / d.Normal(0, 1).isf(tail)
    if family is d.LogNormal:
        return d.LogNormal(math.log(lower) + log_ratio / 2, sigma)
    # The ratio of the ends fixes the shape. It is the same for a Gamma and for its reciprocal.
    shape = _root(lambda a: tail - special.gammainc(a, special.gammainccinv(a, tail) * (lower / upper)), sigma**-2)
    top = special.gammainccinv(shape, tail)
    return d.Gamma(shape, rate=top / upper) if family is d.Gamma else d.InverseGamma(shape, top * lower)


def _beta(lower: float, upper: float, tail: float) -> d.Beta:
    """For each a, one b leaves `tail` below the range. Along that curve, the tail above falls as a grows."""

    def b_for(a: float) -> float:
        return _root(lambda b: special.betainc(a, b, lower) - tail, a * (1 - lower) / lower)

    # The logit's variance is about 1/a + 1/b.
    sigma = (special.logit(upper) - special.logit(lower)) / 2 / d.Normal(0, 1).isf(tail)
    a = _root(lambda a: tail - special.betaincc(a, b_for(a), upper), sigma**-2 / (1 - lower))
    return d.Beta(a, b_for(a))


def _root(rising: Callable[[float], float], guess: float) -> float:
    """Where a function of a positive number rises through 0."""
    from scipy.optimize import brentq

    lower = upper = float(guess)
    while lower > 1e-300 and rising(lower) > 0:
        lower, upper = lower / 4, lower
    while upper < 1e300 and rising(upper) < 0:
        lower, upper = upper, upper * 4
    if not rising(lower) <= 0 <= rising(upper):
        raise FloatingPointError
    return brentq(rising, lower, upper, xtol=1e-300, disp=False)
