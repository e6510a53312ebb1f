"""Random graphs with random tables, and a brute-force judge of formulas on them."""

import numpy as np
import pytest

import jigo as jg
from jigo.reasoning.formulas import Marginalised, P, Ratio


class World:
    """The full joint table of a random graph, with one axis for each variable."""

    def __init__(self, seed, functions=False):
        self.rng = rng = np.random.default_rng(seed)
        self.names = [f"v{at}" for at in range(rng.integers(3, 8))]
        order, density = rng.permutation(self.names).tolist(), rng.uniform(0.25, 0.7)
        self.parents = {
            name: [each for each in order[: order.index(name)] if rng.random() < density] for name in self.names
        }
        self.functions = [name for name in self.names if functions and self.parents[name] and rng.random() < 0.35]
        states = {name: rng.integers(2, 4) for name in self.names}
        self.joint = np.ones(list(states.values()))
        for name, parents in self.parents.items():
            shape = [states[each] for each in parents]
            table = rng.dirichlet(np.ones(states[name]), shape)
            if name in self.functions:
                table = np.eye(states[name])[rng.integers(states[name], size=shape)]
            every = list(range(len(self.names)))
            self.joint = np.einsum(self.joint, every, table, list(self.axes([*parents, name])), every)
        discrete = [name for name in self.names if rng.random() < 0.3]
        self.graph = jg.Graph(self.parents, deterministic=self.functions, discrete=discrete)

    def axes(self, names):
        return tuple(map(self.names.index, names))

    def groups(self, *least):
        """Disjoint random sets of variables, of at least these sizes."""
        names = self.rng.permutation(self.names).tolist()
        groups = [[names.pop() for _ in range(size)] for size in least]
        for name in names:
            if (choice := self.rng.random()) < 0.55:
                groups[-1 if choice < 0.4 else self.rng.integers(len(groups))].append(name)
        return groups

    def marginal(self, names):
        return self.joint.sum(self.axes(set(self.names) - set(names)), keepdims=True)

    def value(self, formula):
        """Zero wherever it conditions on the impossible."""
        if isinstance(formula, P):
            return divided(self.marginal(formula.of + formula.given), self.marginal(formula.given))
        parts = [self.value(part) for part in formula.parts]
        if isinstance(formula, Ratio):
            return divided(*parts)
        if isinstance(formula, Marginalised):
            return parts[0].sum(self.axes(formula.over), keepdims=True)
        return np.prod(np.broadcast_arrays(*parts), axis=0)

    def holds(self, equation):
        left, right = self.value(equation.left), self.value(equation.right)
        if equation.proportional:
            right = divided(right, right.sum(self.axes(equation.left.of), keepdims=True))
        possible = self.marginal(equation.left.given) > 0
        return np.allclose(left * possible, right * possible, rtol=1e-10, atol=1e-13)

    def is_independent(self, left, right, given):
        whole = self.marginal([*left, *right, *given]) * self.marginal(given)
        return np.allclose(whole, self.marginal([*left, *given]) * self.marginal([*right, *given]), rtol=1e-11, atol=0)


def divided(top, bottom):
    return top / np.where(bottom == 0, np.inf, bottom)


@pytest.fixture(params=[range(150), pytest.param(range(150, 1000), marks=pytest.mark.long)], ids=["some", "many"])
def worlds(request):
    return lambda functions=False: (World(seed, functions) for seed in request.param)


@pytest.fixture
def textbook():
    return jg.Graph({"theta": [], "D": ["theta"], "x": [], "y": ["x", "theta"]})


@pytest.fixture
def informative_x():
    return jg.Graph({"theta": [], "D": ["theta"], "x": ["theta"], "y": ["x", "theta"]})


@pytest.fixture
def stores():
    @jg.model
    def stores(store, y):
        mu, tau = jg.prior("mu", jg.Normal(0, 10)), jg.prior("tau", jg.HalfNormal(1))
        rate = jg.prior("rate", jg.Normal(mu, tau), per=store)
        jg.observe(y, jg.Poisson(log_rate=rate[store]))

    return stores
