"""Binomial(n, p): C(n, x) pˣ (1 − p)ⁿ⁻ˣ."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.discrete.trials import LOGIT, Trials
from jigo.distributions.formulas import LARGE, log_binomial, log_choose, usually
from jigo.distributions.parameters import COUNT, PROBABILITY, Given, Parameter
from jigo.expr import Value


class Binomial(Trials):
    """Successes in n trials. Give `p`, or `logit=`, which is log(p / (1 − p))."""

    UNIMODAL = True
    PARAMETERS = (Parameter("n", COUNT), Parameter("p", PROBABILITY), LOGIT)
    n = Given()

    def __init__(self, n: Value = None, p: Value = None, *extra: Value, logit: Value = None) -> None:
        self._require("Binomial(n, p) or Binomial(n, logit=...)", [n], [p, logit], extra=extra)
        super().__init__(n=n, p=p, logit=logit)

    def log_density(self, x: Value) -> Value:
        failures = self.n - x
        return usually(
            ex.minimum(x, failures) < LARGE,
            lambda: ex.weigh(x, self.log_p) + ex.weigh(failures, self.log_q) + log_choose(self.n, x),
            lambda: log_binomial(x, failures, self.p, self.q, self.log_p, self.log_q),
        )

    def log_cdf(self, x: Value) -> Value:
        return ex.branch(x < self.n, lambda: self._log_tail(self.n - x, x + 1, self.q, self.p, x), lambda: 0.0)

    def log_sf(self, x: Value) -> Value:
        return ex.branch(x < self.n, lambda: self._log_tail(x + 1, self.n - x, self.p, self.q, x + 1), lambda: -np.inf)

    def _log_tail(self, a: Value, b: Value, chance: Value, rest: Value, nearest: Value) -> Value:
        # Where a logit makes the chance underflow, the tail is all at its nearest count.
        return usually(
            chance > 1e-300,
            lambda: ex.log_beta_lower(ex.maximum(a, 1), ex.maximum(b, 1), chance, rest),
            lambda: self.log_density(nearest),
        )
