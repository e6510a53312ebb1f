"""Starts under vague priors, and which chains count as trapped."""

import numpy as np
import pytest

import jigo as jg
from jigo.engine.discrete.starts import untrapped
from jigo.model import bind


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_a_vague_prior_still_gives_starts(method, assert_mean):
    @jg.model
    def m(seen):
        n = jg.prior("n", jg.Poisson(jg.prior("rate", jg.Gamma(0.001, rate=0.001))), per=jg.rows)
        jg.observe(seen, jg.Binomial(n, 0.8))

    post = jg.fit(m, {"seen": [410, 395, 380]}, method=method, seed=1)
    assert_mean(post["rate"].draws, 1185.001 / 2.401)


@pytest.mark.parametrize(("mean", "is_moved"), [(0, False), (5, False), (40, True)])
def test_only_a_chain_with_next_to_no_mass_is_moved(mean, is_moved):
    joint = bind(jg.model(lambda: jg.prior("x", jg.Normal(0, 1))), {}).joint
    x, draws = joint.unknowns[0].value, np.random.default_rng(0).normal([[0], [0], [mean]], size=(3, 100))
    starts = untrapped(joint, {x: draws.ravel()}, 3)
    assert (starts is not None) == is_moved
    assert not is_moved or np.isin(starts[x], draws[:2]).all()


def test_counts_with_a_fixed_sum_are_refused():
    @jg.model
    def m(y):
        jg.observe(y, jg.Normal(jg.prior("counts", jg.Multinomial(9, [0.5, 0.5]), per=jg.plate("k", 2))[0], 1))

    with pytest.raises(jg.JigoError, match="counts"):
        jg.fit(m, {"y": [2]}, method="gibbs")


@pytest.mark.parametrize("method", ["nuts", "gibbs"])
def test_a_flag_is_not_left_off_because_its_effect_is_never_proposed(method):
    @jg.model
    def m(x, y):
        used, b = jg.prior("used", jg.Bernoulli(0.1)), jg.prior("b", jg.Laplace(0, 1))
        jg.observe(y, jg.Logistic(used * b * x, 1))

    x = 1e8 * np.linspace(-1, 1, 60)  # the odds that it is used are about e²⁰⁰
    post = jg.fit(m, {"x": x, "y": x / 1e7}, method=method, seed=1)
    assert post["used"].mean() == 1
