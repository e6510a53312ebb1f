"""Dirichlet(alpha): Γ(Σαₖ) Π xₖ^(αₖ − 1) / Γ(αₖ), for shares x that sum to 1."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.continuous.beta import Beta
from jigo.distributions.continuous.gamma import Gamma
from jigo.distributions.draws import log_gamma_draws
from jigo.distributions.formulas import LARGE, usually
from jigo.distributions.parameters import POSITIVE, PROBABILITY, Parameter
from jigo.distributions.vector.along_axis import GivenVector, on_axes
from jigo.distributions.vector.multivariate import Multivariate, sum_of_others
from jigo.expr import Value


class Dirichlet(Multivariate):
    """Shares with mean alpha / Σ alpha. One number serves for every element of a plate."""

    PARAMETERS = (Parameter("alpha", POSITIVE, rank=1),)
    alpha = GivenVector()

    def __init__(self, alpha: Value = None, *extra: Value) -> None:
        self._require("Dirichlet(alpha), with a list or a dict by label", [alpha], extra=extra)
        super().__init__(alpha=alpha)

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [(float(min(self._sizes(), default=2) > 1), "it needs at least two shares")]

    def support(self) -> tuple[Value, Value]:
        return 0.0, 1.0

    @on_axes()
    def contains(self, x: Value) -> Value:
        return self.throughout(PROBABILITY.contains(x)) & self.sums_to_one(x)

    @on_axes()
    def log_density(self, x: Value) -> Value:
        alpha, total = self.alpha, self.total(self.alpha)

        def plain() -> Value:
            return self.total(ex.weigh(alpha - 1, ex.log(x))) + (ex.lgamma(total) - self.total(ex.lgamma(alpha)))

        def careful() -> Value:
            # Independent Gammas, given that their sum is 1.
            each, whole = Gamma.unchecked(shape=alpha, rate=total), Gamma.unchecked(shape=total, rate=total)
            return self.total(each.log_density(x)) - whole.log_density(1.0)

        return usually(total < LARGE, plain, careful)

    def _marginal(self) -> Beta:
        alpha = self._spread(self.alpha)
        return Beta.unchecked(a=alpha, b=sum_of_others(alpha))

    def mode_formula(self) -> Value:
        excess = self._spread(self.alpha) - 1
        return np.where(excess < 0, np.nan, excess / excess.sum(-1, keepdims=True))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        # In logs, since with a small alpha every Gamma underflows at once.
        return special.softmax(log_gamma_draws(rng, self.alpha, (*shape, self.size)), -1)
