"""A conjugate prior from a best guess, and the number of observations that the guess is worth."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from jigo.distributions import Beta, Dirichlet, Gamma, Normal
from jigo.distributions.arguments import checked, checked_number
from jigo.distributions.parameters import POSITIVE, REAL, Domain
from jigo.errors import JigoError

_SHARE = Domain("strictly between 0 and 1: write 0.1 for 10%", 0, 1)


def prior_from_mean(family: type, mean: Any, weight: float, *, sd: float | None = None) -> Any:
    """The Beta, Gamma, Normal or Dirichlet with this mean that counts for as much as `weight` observations.

    The weight is in trials for a Beta or a Dirichlet, and in units of exposure for a Gamma. A Normal
    needs the `sd` of one observation. A Dirichlet's mean is a list of shares, or a dict by label.
    """
    if not any(family is each for each in (Beta, Gamma, Normal, Dirichlet)):
        raise JigoError(
            f"The family is {getattr(family, '__name__', repr(family))}, but a weight in observations needs "
            "jg.Beta, jg.Gamma, jg.Normal or jg.Dirichlet. For others, use jg.prior_from_range."
        )
    count = _as_typed(checked_number(weight, "weight", POSITIVE))
    if family is Normal:
        if sd is None:
            raise JigoError("A Normal's weight means nothing without the spread of one observation. Give that as sd=.")
        return Normal(checked_number(mean, "mean", REAL), checked_number(sd, "sd", POSITIVE) / math.sqrt(count))
    if sd is not None:
        raise JigoError(f"The mean and the weight already fix a {family.__name__}'s spread. Leave out sd=.")
    if family is Beta:
        share = _as_typed(checked_number(mean, "mean", _SHARE))
        return Beta(float(share * count), float((1 - share) * count))
    if family is Gamma:
        return Gamma(float(_as_typed(checked_number(mean, "mean", POSITIVE)) * count), rate=float(count))
    return _dirichlet(mean, count)


def _dirichlet(mean: Any, count: Fraction) -> Dirichlet:
    mean = dict(mean.items()) if hasattr(mean, "items") else mean  # a Series keeps its labels too
    shares = checked(list(mean.values()) if isinstance(mean, Mapping) else mean, "mean", _SHARE)
    if shares.ndim != 1 or not np.isclose(shares.sum(), 1, rtol=0, atol=1e-6):
        raise JigoError(f"A Dirichlet's mean must be a list or dict of shares that add up to 1, not {shares.sum():g}.")
    alpha = [float(_as_typed(share) * count) for share in shares.tolist()]
    return Dirichlet(dict(zip(mean, alpha, strict=True)) if isinstance(mean, Mapping) else alpha)


def _as_typed(x: float) -> Fraction:
    """The decimal that was meant, so that 0.07 of 100 is 7 and not 7.000000000000001."""
    return Fraction(repr(x))
