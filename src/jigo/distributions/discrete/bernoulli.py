"""Bernoulli(p): 1 with probability p, and otherwise 0."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.discrete.trials import LOGIT, Trials
from jigo.distributions.parameters import PROBABILITY, Parameter
from jigo.expr import Value


class Bernoulli(Trials):
    """One trial. Give `p`, or `logit=`, which is log(p / (1 − p))."""

    UNIMODAL = True
    PARAMETERS = (Parameter("p", PROBABILITY), LOGIT)
    n = 1.0

    def __init__(self, p: Value = None, *extra: Value, logit: Value = None) -> None:
        self._require("Bernoulli(p) or Bernoulli(logit=...)", [p, logit], extra=extra)
        super().__init__(p=p, logit=logit)

    def log_density(self, x: Value) -> Value:
        return ex.weigh(x, self.log_p) + ex.weigh(1 - x, self.log_q)

    def log_cdf(self, x: Value) -> Value:
        return ex.where(x < 1, self.log_q, 0.0)

    def log_sf(self, x: Value) -> Value:
        return ex.where(x < 1, self.log_p, -np.inf)
