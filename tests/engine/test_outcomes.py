"""Effects that a discrete unknown switches on and off, where two predictors can stand in for each other."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.diagnostics import mcse_mean

SPIKE, SLAB, CHANCE = 0.02, 3.0, 0.2
RNG = np.random.default_rng(0)
SHARED = RNG.normal(size=60)
X = np.column_stack([SHARED + 0.03 * RNG.normal(size=60), SHARED + 0.03 * RNG.normal(size=60), RNG.normal(size=60)])
Y = 2 * SHARED + RNG.normal(size=60)
DATA = {f"x{j}": X[:, j] for j in range(3)} | {"y": Y}
FLAGS = np.array(list(itertools.product([0, 1], repeat=3)))


def flags():
    k = jg.plate("k", 3)
    return jg.prior("on", jg.Bernoulli(CHANCE), per=k) * jg.prior("b", jg.Normal(0, SLAB), per=k)


def single_flags():
    return [jg.prior(f"on{j}", jg.Bernoulli(CHANCE)) * jg.prior(f"b{j}", jg.Normal(0, SLAB)) for j in range(3)]


def choice():
    which = jg.prior("which", jg.DiscreteUniform(0, 2))
    return [jg.where(which == j, jg.prior(f"b{j}", jg.Normal(0, SLAB)), 0) for j in range(3)]


def flagged_widths():
    k = jg.plate("k", 3)
    return jg.prior("b", jg.Normal(0, jg.where(jg.prior("on", jg.Bernoulli(CHANCE), per=k), SLAB, SPIKE)), per=k)


def mixture_prior():
    prior = jg.Mixture([1 - CHANCE, CHANCE], [jg.Normal(0, SPIKE), jg.Normal(0, SLAB)])
    return jg.prior("b", prior, per=jg.plate("k", 3))


# Each form's outcomes, and the sd of an effect that is off.
FORMS = {
    flags: (FLAGS, 0),
    single_flags: (FLAGS, 0),
    choice: (np.eye(3), 0),
    flagged_widths: (FLAGS, SPIKE),
    mixture_prior: (FLAGS, SPIKE),
}


def regression(form):
    @jg.model
    def m(x0, x1, x2, y):
        b = form()
        jg.derived("first", b[0])
        jg.observe(y, jg.StudentT(1e6, b[0] * x0 + b[1] * x1 + b[2] * x2, 1))  # Normal, but not to the planner

    return m


def exact_mean(outcomes, off):
    """Of the first effect: a Normal linear model under each outcome, weighted by its evidence."""
    logs, means = [], []
    for on in outcomes:
        variances = np.where(on, SLAB, off) ** 2
        covariance = np.eye(len(Y)) + X * variances @ X.T
        logs.append(stats.multivariate_normal.logpdf(Y, cov=covariance) + stats.bernoulli.logpmf(on, CHANCE).sum())
        means.append(variances[0] * X[:, 0] @ np.linalg.solve(covariance, Y))
    return special.softmax(logs) @ means


def assert_is_right(post, form):
    draws = post["first"].draws
    assert abs(draws.mean() - exact_mean(*FORMS[form])) < 4.5 * mcse_mean(draws)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", FORMS)
def test_each_outcome_gets_its_weight(form, seed):
    post = jg.fit(regression(form), DATA, seed=seed)
    assert_is_right(post, form)
    assert "under each outcome" in str(post.explain())


@pytest.mark.parametrize("method", ["nuts", "gibbs", "metropolis"])
@pytest.mark.parametrize("form", [flags, mixture_prior])
def test_a_forced_method_that_keeps_to_one_outcome_is_refused(form, method):
    # One chain has no other to disagree with.
    for seed in range(3):
        try:
            post = jg.fit(regression(form), DATA, method=method, chains=1, draws=3000, seed=seed)
        except jg.ConvergenceError as error:
            assert "label switching" not in str(error)
        else:
            assert_is_right(post, form)


def test_outcomes_of_one_shape_are_sampled_as_one_mode():
    @jg.model
    def shifted(x0, x2, y):
        a, b, c = (jg.prior(name, jg.Normal(0, 3)) for name in "abc")
        jg.observe(y, jg.StudentT(4, a + b * x0 + c * x2, jg.where(jg.prior("noisy", jg.Bernoulli(0.5)), 1, 0.8)))

    assert "under each outcome" not in str(jg.fit(shifted, DATA, seed=1).explain())


def test_many_flagged_effects_are_not_taken_for_switched_labels():
    @jg.model
    def wide(y):
        k = jg.plate("k", 20)
        b = jg.prior("b", jg.Normal(0, jg.where(jg.prior("on", jg.Bernoulli(0.02), per=k), SLAB, SPIKE)), per=k)
        jg.observe(y, jg.StudentT(1e6, b[0] * jg.column("x0") + b[1] * jg.column("x1"), 1))

    assert "label switching" not in jg.fit(wide, DATA, seed=1, check=False)._solution.sampled.verdict.complaint
