"""Mixture(weights, components): the density Σ wₖ fₖ(x)."""

import functools
from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.composite.composite import Composite
from jigo.distributions.composite.truncated import Truncated
from jigo.distributions.parameters import PROBABILITY, Given, Parameter, written
from jigo.distributions.parts import SliceOrAtom, is_always, log_atom, log_sum, scaled
from jigo.distributions.univariate import Univariate
from jigo.distributions.vector.along_axis import AlongAxis
from jigo.distributions.vector.categorical import Categorical
from jigo.errors import JigoError
from jigo.expr import Value


class Mixture(Composite, AlongAxis):
    """A draw from one of `components`, which is chosen with the probabilities `weights`."""

    PARAMETERS = (Parameter("weights", PROBABILITY, rank=1),)
    weights = Given()

    def __init__(self, weights: Value, components: Sequence[Univariate]) -> None:
        if weights is None or isinstance(weights, dict) or not isinstance(components, list | tuple) or not components:
            raise JigoError(
                "Mixture takes a list of weights and a list of distributions, "
                "as in jg.Mixture([0.3, 0.7], [jg.Normal(0, 1), jg.Normal(5, 1)])."
            )
        if len({each.discrete for each in components if isinstance(each, Univariate)}) > 1:
            raise JigoError(
                "Mixture's components must be all discrete or all continuous, since a probability and a density "
                "cannot be added. For extra zeros, use jg.ZeroInflated or jg.Hurdle."
            )
        super().__init__(components, weights=weights)

    @property
    def size(self) -> int:
        count = len(self._components)
        if other := self._sizes() - {count}:
            raise JigoError(f"Mixture has {other.pop()} weights and {count} components. Give one weight for each.")
        return count

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [(self.sums_to_one(self.weights), "the weights must sum to 1")]

    def weighted(self) -> list[tuple[Value, Univariate]]:
        """Each component, after the log of its weight."""
        return [(ex.log(self.pick(self.weights, k)), self._components[k]) for k in range(self.size)]

    def support(self) -> tuple[Value, Value]:
        lowers, uppers = zip(*(each.support() for each in self._components), strict=True)
        return _extreme(ex.minimum, lowers, -np.inf), _extreme(ex.maximum, uppers, np.inf)

    def contains(self, x: Value) -> Value:
        return functools.reduce(ex.logical_or, (each.contains(x) for each in self._components))

    def log_density(self, x: Value) -> Value:
        density = log_sum(log_weight + each.guarded_log_density(x) for log_weight, each in self.weighted())
        if self.discrete or not self.has_atoms:
            return density
        # At one component's atom, the others' densities count for nothing.
        atom = log_atom(self.parts(), x)
        return ex.where(atom > -np.inf, atom, density)

    def truncated(self, family: Univariate, lower: Value, upper: Value) -> Univariate:
        return Truncated(family, lower, upper)

    def parts(self) -> list[SliceOrAtom]:
        return [part for log_weight, each in self.weighted() for part in scaled(each.parts(), log_weight)]

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        draws = np.empty(shape or 1)
        weights = np.broadcast_to(self.weights, (*np.shape(self.weights)[:-1], self.size))
        chosen = Categorical.unchecked(p=weights).draw(rng, draws.shape)
        for k, each in enumerate(self._components):
            if count := int(np.count_nonzero(mine := chosen == k)):
                draws[mine] = (each.members(draws.shape, mine) if each.batch_shape else each).draw(rng, (count,))
        return draws.reshape(shape)

    def __repr__(self) -> str:
        return f"Mixture({written(self.given['weights'])}, {list(self._components)})"


def _extreme(choose: ex.Op, ends: Sequence[Value], limit: float) -> Value:
    """The outermost of the ends, which is a plain number if any of them is `limit`."""
    return limit if any(is_always(end, limit) for end in ends) else functools.reduce(choose, ends)
