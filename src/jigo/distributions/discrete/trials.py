"""What Bernoulli and Binomial share: n trials, each with a chance given as p or as its logit."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.draws import binomial_draws
from jigo.distributions.parameters import BOUND, Parameter, unwrapped
from jigo.distributions.univariate import Univariate
from jigo.expr import Value

LOGIT = Parameter("logit", BOUND)


class Trials(Univariate):
    """The count of successes. `q` is 1 − p, with digits of its own."""

    KEYWORDS = ("logit",)
    CANONICAL = ("n", "p", "q")
    discrete = True
    n: Value

    @property
    def p(self) -> Value:
        return unwrapped(self.given["p"]) if "p" in self.given else ex.logistic(self.given["logit"])

    @property
    def q(self) -> Value:
        return 1 - self.given["p"] if "p" in self.given else ex.logistic(-self.given["logit"])

    @property
    def log_p(self) -> Value:
        return ex.log(self.given["p"]) if "p" in self.given else -ex.softplus(-self.given["logit"])

    @property
    def log_q(self) -> Value:
        return ex.log1p(-self.given["p"]) if "p" in self.given else -ex.softplus(self.given["logit"])

    def support(self) -> tuple[Value, Value]:
        return 0.0, self.n

    def mean_formula(self) -> Value:
        return self.n * self.p

    def variance_formula(self) -> Value:
        return self.n * self.p * self.q

    def mode_formula(self) -> Value:
        return np.minimum(np.floor((self.n + 1) * self.p), self.n)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return binomial_draws(rng, self.n, self.p, self.q, shape)
