"""NegativeBinomial(mean=, dispersion=): a Poisson whose rate is Gamma(dispersion, rate=dispersion / mean)."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.draws import poisson_draws
from jigo.distributions.formulas import LARGE, log_beta_tail, log_binomial, log_rising_ratio, usually
from jigo.distributions.parameters import NON_NEGATIVE, POSITIVE, Given, Parameter, unwrapped
from jigo.distributions.univariate import Univariate, by_smaller_tail
from jigo.expr import Value


class NegativeBinomial(Univariate):
    """A count with variance mean + mean² / dispersion, which tends to a Poisson as dispersion grows."""

    UNIMODAL = True
    HAS_EXACT_ZERO = True
    PARAMETERS = (Parameter("mean", NON_NEGATIVE), Parameter("dispersion", POSITIVE))
    KEYWORDS = ("mean", "dispersion")
    discrete = True
    dispersion = Given()

    def __init__(self, *extra: Value, mean: Value = None, dispersion: Value = None) -> None:
        usage = "NegativeBinomial(mean=..., dispersion=...), whose variance is mean + mean² / dispersion"
        self._require(usage, [mean], [dispersion], extra=extra)
        super().__init__(mean=mean, dispersion=dispersion)

    @property
    def mu(self) -> Value:
        """The parameter `mean`."""
        return unwrapped(self.given["mean"])

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        mu, phi = self.mu, self.dispersion
        log_odds = ex.log(mu) - ex.log(phi)

        def plain() -> Value:
            counted = log_rising_ratio(phi, x) - ex.lgamma(x + 1)
            # With x as a factor of its own, rows that share a mean need only the sum of their counts.
            softplus = ex.softplus(log_odds)
            return ex.weigh(x, ex.log(mu)) - ex.weigh(x, softplus) - phi * softplus + counted

        def careful() -> Value:
            p, q = mu / (mu + phi), phi / (mu + phi)
            return log_binomial(x, phi, p, q, -ex.softplus(-log_odds), -ex.softplus(log_odds)) - ex.log1p(x / phi)

        return usually(x < LARGE, plain, careful)

    def log_cdf(self, x: Value) -> Value:
        # A mean of 0, as from no exposure, would make the gradient NaN.
        mu, phi = self.mu, self.dispersion
        return ex.branch(mu > 0, lambda: log_beta_tail(phi, x + 1, phi / mu), lambda: 0.0)

    def log_sf(self, x: Value) -> Value:
        mu, phi = self.mu, self.dispersion
        return ex.branch(mu > 0, lambda: log_beta_tail(x + 1, phi, mu / phi), lambda: -np.inf)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        # The Gamma with the same mean and variance.
        scale = 1 + self.mu / self.dispersion
        return scale * by_smaller_tail(p, q, special.gammaincinv, special.gammainccinv, self.mu / scale)

    def mean_formula(self) -> Value:
        return self.mu

    def variance_formula(self) -> Value:
        return self.mu + self.mu**2 / self.dispersion

    def mode_formula(self) -> Value:
        return np.floor(self.mu * np.maximum(self.dispersion - 1, 0) / self.dispersion)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return poisson_draws(rng, rng.standard_gamma(self.dispersion, shape) / self.dispersion * self.mu, shape)
