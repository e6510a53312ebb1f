"""Poisson(rate): rateˣ exp(−rate) / x!."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.draws import poisson_draws
from jigo.distributions.formulas import LARGE, log_poisson, usually
from jigo.distributions.parameters import NON_NEGATIVE, Domain, Parameter, unwrapped
from jigo.distributions.univariate import Univariate
from jigo.expr import Value

_LOG_RATE = Domain("a finite number, or −inf for a rate of 0", closed_below=True)


class Poisson(Univariate):
    """A count of independent events. Give its mean as `rate`, or the log of that as `log_rate=`."""

    UNIMODAL = True
    HAS_EXACT_ZERO = True
    PARAMETERS = (Parameter("rate", NON_NEGATIVE), Parameter("log_rate", _LOG_RATE))
    KEYWORDS = ("log_rate",)
    CANONICAL = ("rate",)
    discrete = True

    def __init__(self, rate: Value = None, *extra: Value, log_rate: Value = None) -> None:
        self._require("Poisson(rate) or Poisson(log_rate=...)", [rate, log_rate], extra=extra)
        super().__init__(rate=rate, log_rate=log_rate)

    @property
    def rate(self) -> Value:
        return unwrapped(self.given["rate"]) if "rate" in self.given else ex.exp(self.given["log_rate"])

    @property
    def log_rate(self) -> Value:
        return ex.log(self.given["rate"]) if "rate" in self.given else unwrapped(self.given["log_rate"])

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        return usually(
            x < LARGE,
            lambda: ex.weigh(x, self.log_rate) - self.rate - ex.lgamma(x + 1),
            lambda: log_poisson(x, self.rate, self.log_rate),
        )

    def log_cdf(self, x: Value) -> Value:
        return ex.log_gamma_upper(x + 1, self.rate)

    def log_sf(self, x: Value) -> Value:
        # Where the rate underflows, the tail is all at its nearest count.
        return usually(
            self.rate > 1e-300, lambda: ex.log_gamma_lower(x + 1, self.rate), lambda: self.log_density(x + 1)
        )

    def mean_formula(self) -> Value:
        return self.rate

    def variance_formula(self) -> Value:
        return self.rate

    def mode_formula(self) -> Value:
        return np.floor(self.rate)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return poisson_draws(rng, self.rate, shape)
