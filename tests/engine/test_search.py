"""What the search for modes rests on: proofs of concavity, and the way back to free coordinates."""

import numpy as np
import pytest

import jigo as jg
from jigo import expr as ex
from jigo.engine.compiled import Compiled
from jigo.model import bind
from jigo.planner import Density, group_effects
from jigo.planner.checks.concavity import is_log_concave

DATA = {"x": [-1.0, 0.5, 2.0], "y": [1, 0, 1]}


def regression(prior, likelihood, data=DATA):
    @jg.model
    def m(x, y):
        jg.observe(y, likelihood(jg.prior("a", jg.Normal(0, 1)) + jg.prior("b", prior) * x))

    return Density(bind(m, data).joint)


@pytest.mark.parametrize(
    "prior",
    [
        jg.Flat(),
        jg.Normal(1, 2),
        jg.Laplace(0, 1),
        jg.Logistic(0, 1),
        jg.HalfNormal(1),
        jg.Gamma(2, rate=1),
        jg.Uniform(0, 1),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    "likelihood",
    [
        lambda eta: jg.Normal(eta, 2),
        lambda eta: jg.Bernoulli(logit=eta),
        lambda eta: jg.Bernoulli(jg.logistic(eta)),
        lambda eta: jg.Binomial(10**7, logit=eta),
        lambda eta: jg.Poisson(jg.exp(eta)),
        lambda eta: jg.Poisson(log_rate=eta),
    ],
)
def test_regressions_are_proved_log_concave(prior, likelihood):
    assert is_log_concave(regression(prior, likelihood))


@pytest.mark.parametrize(
    ("prior", "likelihood"),
    [
        (jg.Cauchy(0, 1), lambda eta: jg.Normal(eta, 1)),
        (jg.Beta(0.5, 0.5), lambda eta: jg.Normal(eta, 1)),
        (jg.Mixture([0.5, 0.5], [jg.Normal(-3, 1), jg.Normal(3, 1)]), lambda eta: jg.Normal(eta, 1)),
        (jg.Normal(0, 1), lambda eta: jg.StudentT(3, eta, 1)),
        (jg.Normal(0, 1), lambda eta: jg.Normal(eta * eta, 1)),
        (jg.Normal(0, 1), lambda eta: jg.Normal(abs(eta), 1)),
        (jg.Normal(0, 1), lambda eta: jg.Normal(jg.exp(eta), 1)),
        (jg.Normal(0, 1), lambda eta: jg.Bernoulli(logit=eta * eta)),
        (jg.Normal(0, 1), lambda eta: jg.Poisson(eta * eta + 1)),
        (jg.Normal(0, 1), lambda eta: jg.Normal(jg.where(eta > 0, eta, -eta), 1)),
    ],
)
def test_near_misses_are_not(prior, likelihood):
    assert not is_log_concave(regression(prior, likelihood))


@pytest.mark.parametrize("weight", [None, 0.0, 0.3, 1.0])
def test_positions_invert_the_constraints_and_the_centring(weight):
    @jg.model
    def m(shop, y):
        term = jg.plate("term", 3)
        sd, top = jg.prior("sd", jg.HalfNormal(1), per=term), jg.prior("top", jg.Exponential(rate=1))
        jg.prior("u", jg.MultivariateNormal(1, sd=sd, corr=jg.prior("corr", jg.LKJ(2), per=term)), per=(shop, term))
        jg.prior("shares", jg.Dirichlet(1), per=(shop, term))
        jg.prior("cuts", jg.Beta(1, 1), per=(shop, term), ordered=True)
        jg.prior("below", jg.Truncated(jg.Normal(0, 1), upper=top))
        jg.prior("gain", jg.LogNormal(jg.prior("within", jg.Uniform(-1, top)), top), per=shop)
        jg.observe(y, jg.Uniform(0, top))

    joint = bind(m, {"shop": ["p", "q"], "y": [0.5, 2]}).joint
    effects = [] if weight is None else [each.value for each in group_effects(joint)]
    compiled = Compiled(joint, {x: ex.known(np.full(ex.shape_of(x.axes), weight), x.axes) for x in effects})
    positions = np.random.default_rng(0).uniform(-1, 1, (5, compiled.density.dimension))
    assert compiled.positions(compiled.unknowns(positions)) == pytest.approx(positions, abs=1e-8)
