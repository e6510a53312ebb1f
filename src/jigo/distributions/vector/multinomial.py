"""Multinomial(n, p): n! Π pₖ^xₖ / xₖ!, for counts x that sum to n."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.discrete.binomial import Binomial
from jigo.distributions.draws import binomial_draws
from jigo.distributions.formulas import LARGE, log_poisson, usually
from jigo.distributions.parameters import COUNT, PROBABILITY, Given, Parameter
from jigo.distributions.vector.along_axis import GivenVector, on_axes
from jigo.distributions.vector.multivariate import Multivariate
from jigo.expr import Value


class Multinomial(Multivariate):
    """How many of n independent trials fall in each category."""

    PARAMETERS = (Parameter("n", COUNT), Parameter("p", PROBABILITY, rank=1))
    discrete = True
    n = Given()
    p = GivenVector()

    def __init__(self, n: Value = None, p: Value = None, *extra: Value) -> None:
        self._require("Multinomial(n, p), with p a list or a dict by label", [n], [p], extra=extra)
        super().__init__(n=n, p=p)

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [(self.sums_to_one(self.p), "p must sum to 1")]

    def support(self) -> tuple[Value, Value]:
        return 0.0, self.n

    @on_axes()
    def contains(self, x: Value) -> Value:
        return self.throughout(COUNT.contains(x)) & ex.equal(self.total(x), self.n)

    @on_axes()
    def log_density(self, x: Value) -> Value:
        n, p = self.n, self.p

        def plain() -> Value:
            return self.total(ex.weigh(x, ex.log(p))) + (ex.lgamma(n + 1) - self.total(ex.lgamma(x + 1)))

        def careful() -> Value:
            # Independent Poissons, given that their sum is n.
            return self.total(log_poisson(x, n * p, ex.log(n) + ex.log(p))) - log_poisson(n, n, ex.log(n))

        return usually(n < LARGE, plain, careful)

    def _marginal(self) -> Binomial:
        return Binomial.unchecked(n=np.expand_dims(self.n, -1), p=self._spread(self.p))

    def mode_formula(self) -> Value:
        # No count of a mode is below ⌊n·p⌋. Each trial that is left goes where it multiplies the chance most.
        n, p = np.expand_dims(self.n, -1), self._spread(self.p)
        counts = np.floor(n * (p / p.sum(-1, keepdims=True)))
        for _ in range(self.size):
            is_best = np.arange(self.size) == (p / (counts + 1)).argmax(-1, keepdims=True)
            counts += is_best & (counts.sum(-1, keepdims=True) < n)
        return counts

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        # Each count is a Binomial of the trials that are left.
        p = self._spread(self.p)
        onward = p[..., ::-1].cumsum(-1)[..., ::-1]
        onward_or_one = np.where(onward > 0, onward, 1)
        counts, left = np.empty((*shape, self.size)), np.broadcast_to(self.n, shape)
        for k in range(self.size - 1):
            here, later = p[..., k] / onward_or_one[..., k], onward[..., k + 1] / onward_or_one[..., k]
            counts[..., k] = binomial_draws(rng, left, here, later, shape)
            left = left - counts[..., k]
        counts[..., -1] = left
        return counts
