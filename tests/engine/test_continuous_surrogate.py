"""Modes, label switching and improper posteriors, in models that have discrete unknowns."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import jigo as jg
from jigo.diagnostics import mcse_mean

X = np.linspace(-1, 1, 30)
SQUARES = {"x": X, "y": 4 + X + 0.05 * np.cos(np.arange(30) * 2.0), "caught": 14}


@jg.model
def squares(x, y, caught):
    a, b = jg.prior("a", jg.Normal(2, 1.5)), jg.prior("b", jg.StudentT(4, 0, 1))
    jg.observe(y, jg.StudentT(5, a * a + b * x, 0.1))
    jg.observe(caught, jg.Binomial(jg.prior("fish", jg.Poisson(20)), logit=b))


@pytest.mark.parametrize("chains", [1, 4])
def test_a_minor_mode_gets_its_weight_beside_a_count(chains):
    post = jg.fit(squares, SQUARES, seed=1, chains=chains)
    is_negative = (post["a"].draws < 0).astype(float)
    # The likelihood is even in a, so the odds of a = −2 against 2 are the prior's.
    assert abs(is_negative.mean() - expit(-16 / 4.5)) < 4.5 * mcse_mean(is_negative)
    assert "tempering" in post.explain().codes


@pytest.mark.parametrize("options", [{"method": "gibbs"}, {"method": "nuts", "chains": 1}])
def test_chains_that_cannot_reach_a_mode_are_refused(options):
    with pytest.raises(jg.ConvergenceError, match="mode") as refusal:
        jg.fit(squares, SQUARES, seed=1, **options)
    assert refusal.value.code == ("missed_mode" if "chains" in options else "high_rhat")


@jg.model
def sizes(y):
    kind = jg.plate("kind", 2)
    mu = jg.prior("mu", jg.Normal(0, 10), per=kind)
    z = jg.prior("z", jg.Categorical(jg.prior("w", jg.Dirichlet(1), per=kind)), per=jg.rows)
    jg.observe(y, jg.Normal(mu[z], 1))


@pytest.mark.parametrize("options", [{"method": "gibbs"}, {"method": "gibbs", "chains": 1}, {}])
def test_components_with_row_labels_are_relabelled(options):
    post = jg.fit(sizes, {"y": np.r_[X + 5, X[:10] - 5]}, seed=1, **options)
    assert "relabelled" in post.explain().codes
    assert post["mu"].mean() == pytest.approx([X[:10].mean() - 5, 5], abs=0.05)
    assert post["w"].mean() == pytest.approx([11 / 42, 31 / 42], abs=0.015)
    assert post["z"].mean() == pytest.approx([1] * 30 + [0] * 10, abs=1e-3)


@pytest.mark.parametrize("method", ["auto", "gibbs"])
def test_separation_is_named_beside_a_count(method):
    @jg.model
    def passes(x, passed, caught):
        a, b, c = jg.prior("a", jg.Flat()), jg.prior("b", jg.Flat()), jg.prior("c", jg.Normal(0, 1))
        jg.observe(passed, jg.Bernoulli(logit=a + b * x + c))
        jg.observe(caught, jg.Binomial(jg.prior("fish", jg.Poisson(20)), logit=c))

    with pytest.raises(jg.JigoError, match="improper in a and b"):
        jg.fit(passes, {"x": X + 3, "passed": (X > 0) * 1, "caught": 10}, seed=1, method=method)


def test_a_prior_that_went_into_a_sum_is_searched():
    @jg.model
    def spike(x, y):
        slab = jg.prior("slab", jg.Bernoulli(0.5))
        a, b = jg.prior("a", jg.StudentT(3, 0, 5)), jg.prior("b", jg.Normal(0, jg.where(slab, 3, 0.1)))
        jg.observe(y, jg.StudentT(5, a + b * x, jg.prior("s", jg.HalfNormal(1))))

    data = {"x": X, "y": 0.3 * X + 0.3 * np.cos(np.arange(30) * 2.0)}
    summed, swept = (jg.fit(spike, data, seed=1, method=method)["slab"].draws * 1.0 for method in ("auto", "gibbs"))
    assert abs(summed.mean() - swept.mean()) < 4.5 * np.hypot(mcse_mean(summed), mcse_mean(swept))


def test_a_minor_mode_in_a_count_is_not_dropped():
    @jg.model
    def offset(y):
        n = jg.prior("n", jg.Poisson(500))  # 495 or, with a chance of 5%, 555
        jg.observe(y, jg.Normal((n - 525) * (n - 525), 1 + jg.prior("s", jg.HalfNormal(1))))

    is_high = 1.0 * (jg.fit(offset, {"y": 900 + X}, seed=1)["n"].draws > 525)
    assert abs(is_high.mean() - expit(np.diff(stats.poisson.logpmf([495, 555], 500))[0])) < 4.5 * mcse_mean(is_high)
    with pytest.raises(jg.ConvergenceError):
        jg.fit(offset, {"y": 900 + X}, seed=1, method="gibbs")
