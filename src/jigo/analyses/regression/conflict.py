"""Whether the data lie where a prior said that they hardly could."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from jigo.distributions import Distribution, Univariate
from jigo.model import Symbol
from jigo.posterior.quantity import Quantity

# Passed by chance for about 3 in 1,000 priors that are right.
CONFLICT = 3
# A posterior no narrower than its prior is within Monte Carlo error of this share of the prior's variance.
LEAST_GAIN = 0.05
SHARE = 0.9
# A Normal that a prior's edge cuts off three sds from its centre has a mean this many of its own sds from that edge.
AT_EDGE = 1.07


def conflict(prior: Distribution, posterior: Quantity, is_spread: bool) -> int:
    """1 if the data lie above the prior, -1 if below it, and 0 if the two agree.

    In the prior's normal scores, a posterior of mean m and sd s has m ~ Normal(0, √(1 − s²)) if the prior is right.
    That is exact for Normal estimates, where it compares the data's own estimate with its prior predictive.
    """
    if not isinstance(prior, Univariate) or not prior.proper or prior.discrete or posterior.shape:
        return 0
    prior, middle = prior.map(lambda _, __, x: _numbers(x)), posterior.mean()
    if abs((share := prior.cdf(middle)) - 0.5) < 0.15:  # as nearly always, and no interval is then worth its cost
        return 0
    # A spread far below its prior's scale has a low score, yet a prior that is dense there has nothing against it.
    if is_spread and share < 0.5 and prior.logpdf(middle / 2) > prior.logpdf(prior.median()) - 1:
        return 0
    reach = AT_EDGE * posterior.sd()
    if not (prior.sf(middle + reach) if share > 0.5 else prior.cdf(middle - reach)):
        return 1 if share > 0.5 else -1
    lower, upper = ndtri(np.clip(prior.cdf(np.array(posterior.interval(SHARE))), 1e-15, 1 - 1e-15))
    mean, sd = (lower + upper) / 2, (upper - lower) / (2 * ndtri((1 + SHARE) / 2))
    return int(np.sign(mean)) if abs(mean) > CONFLICT * math.sqrt(max(1 - sd**2, 0) + LEAST_GAIN) else 0


def _numbers(x: Any) -> Any:
    """A model holds a list of numbers, such as a Mixture's weights, as a symbol."""
    if not isinstance(x, Symbol):
        return x
    return np.array([*map(_numbers, x.args)]) if x.op == "listed" else np.asarray(x.detail)
