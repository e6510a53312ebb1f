"""The models on which every method is tested, and the biases that the tests must catch."""

from dataclasses import replace

import numpy as np
import pytest

import jigo as jg
from jigo.model import constraints
from jigo.planner import conditionals
from jigo.samplers.metropolis import walkers


@jg.model
def conjugate(y):
    jg.observe(y, jg.Poisson(jg.prior("rate", jg.Gamma(1.3, rate=5))))


@jg.model
def quadrature(x, y):
    a, b = jg.prior("a", jg.Normal(0, 1)), jg.prior("b", jg.HalfNormal(1))
    jg.observe(y, jg.Bernoulli(logit=a + b * x))


@jg.model
def normal_hierarchy(group, y):
    mu, tau = jg.prior("mu", jg.Normal(0, 1)), jg.prior("tau", jg.LogNormal(0, 0.3))
    jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(mu, tau), per=group)[group], 1))


@jg.model
def poisson_hierarchy(group, y):
    tau = jg.prior("tau", jg.LogNormal(-0.7, 0.3))
    jg.observe(y, jg.Poisson(log_rate=jg.prior("a", jg.Normal(0.5, tau), per=group)[group]))


@jg.model
def ordered(x, y):
    cuts = jg.prior("cuts", jg.Normal(0, 1.5), per=jg.plate("cut", 2), ordered=True)
    jg.observe(y, jg.OrderedLogistic(jg.prior("b", jg.Normal(0, 1)) * x, cuts))


@jg.model
def simplex(group, y):
    shares = jg.prior("shares", jg.Dirichlet({"a": 1.3, "b": 3, "c": 5}), per=group)
    jg.observe(y, jg.Normal(4 * shares[group], 1))


@jg.model
def correlation(pair):
    corr = jg.prior("corr", jg.LKJ(3), per=pair.columns)
    jg.observe(pair, jg.MultivariateNormal(0, sd=1, corr=corr))


@jg.model
def unknown_bounds(y):
    top = jg.prior("top", jg.Gamma(4, rate=2))
    jg.observe(y, jg.Uniform(0, top))
    jg.prior("inner", jg.Uniform(0, top))


@jg.model
def change_point(x, y):
    change = jg.prior("change", jg.DiscreteUniform(-2, 2))
    jg.observe(y, jg.Poisson(jg.where(x < change, jg.prior("early", jg.Gamma(4, rate=2)), 3)))


@jg.model
def population(y):
    size, logit = jg.prior("size", jg.Poisson(6)), jg.prior("logit", jg.Normal(0, 0.5))
    jg.observe(y, jg.Binomial(size, logit=logit))


@jg.model
def censoring(y):
    mu, sigma = jg.prior("mu", jg.Normal(0, 1)), jg.prior("sigma", jg.LogNormal(0, 0.3))
    jg.observe(y, jg.Censored(jg.Normal(mu, sigma), upper=0.5))


@jg.model
def near_normal(x, y):
    a, b, c = (jg.prior(name, jg.Normal(0.5, 0.3)) for name in "abc")
    jg.observe(y, jg.Poisson(log_rate=a + b * x + c * x * x / 2))


# Few rows, and some shapes near 1, so that a fault in a prior or a Jacobian is not drowned by the data.
DESIGN = {"x": [-1.5, -0.5, 0.5, 1.5], "group": list("abcc"), "pair": np.zeros((4, 3))}
MODELS = (conjugate, quadrature, normal_hierarchy, poisson_hierarchy, ordered, simplex, correlation)
MODELS += (unknown_bounds, change_point, population, censoring, near_normal)


def _with_design(model):
    return model, {**DESIGN, "y": [0.0] * 4}


@pytest.fixture(params=MODELS, ids=lambda model: model.name)
def case(request):
    return _with_design(request.param)


@pytest.fixture(params=["auto", "nuts", "metropolis", "gibbs"])
def method(request):
    return request.param


def _drop_jacobian(monkeypatch):
    freed = constraints._freed
    monkeypatch.setattr(
        constraints, "_freed", lambda *a: replace(each := freed(*a), log_jacobian=0 * each.log_jacobian)
    )


def _count_prior_shape_twice(monkeypatch):
    conditional = conditionals.conditional

    def wrong(variable, children):
        prior = variable.distribution.map(lambda _, parameter, x: 2 * x if parameter.name == "shape" else x)
        return conditional(replace(variable, distribution=prior), children)

    monkeypatch.setattr(conditionals, "conditional", wrong)


@pytest.fixture(
    params=[
        (_drop_jacobian, conjugate, "nuts"),
        (_drop_jacobian, conjugate, "metropolis"),
        (_drop_jacobian, simplex, "auto"),
        (_count_prior_shape_twice, conjugate, "gibbs"),
    ],
    ids=lambda each: f"{each[0].__name__[1:]}-{each[1].name}-{each[2]}",
)
def planted(request, monkeypatch):
    """A model, its design and a method that has been made wrong for it."""
    plant, model, method = request.param
    plant(monkeypatch)
    return *_with_design(model), method


@pytest.fixture(params=[True, False], ids=["with Hastings term", "without"])
def hastings(request, monkeypatch):
    """An asymmetric proposal, y = x·exp(z), and whether the sampler corrects for it."""
    if not request.param:
        monkeypatch.setattr(walkers, "log_acceptance", lambda proposed, current, *_: min(proposed - current, 0))
    return request.param, jg.Proposal(
        lambda x, rng: x * np.exp(rng.normal()), lambda y, x: -np.log(y) - np.log(y / x) ** 2 / 2
    )
