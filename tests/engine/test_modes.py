"""Posteriors with several modes: weighted rightly by "auto", and right or refused by a forced method."""

import numpy as np
import pytest
from scipy import stats

import jigo as jg
from jigo.engine import sampled_in
from jigo.engine.modes.weighing import mode_of

FORCED = ["nuts", "metropolis"]


def assert_share(event, expected):
    """Within five Monte Carlo errors, allowing for as few as 800 effective draws."""
    assert abs(np.mean(event) - expected) < 5 * np.sqrt(expected * (1 - expected) / 800)


def blobs(weights, centres, sds, size=3):
    """A mixture of round blobs on the diagonal, as a factor under a wide uniform prior."""

    @jg.model
    def m():
        xs = [jg.prior(f"x{i}", jg.Uniform(-30, 30)) for i in range(size)]
        terms = [
            np.log(weight / sd**size) - sum((x - centre) ** 2 for x in xs) / (2 * sd**2)
            for weight, centre, sd in zip(weights, centres, sds, strict=True)
        ]
        total = terms[0]
        for term in terms[1:]:
            total = np.logaddexp(total, term)
        jg.factor("blobs", total)

    return m


@jg.model
def islands():
    k = jg.plate("k", 3)
    x = jg.prior("x", jg.Mixture([0.3, 0.7], [jg.Uniform(-3, -2), jg.Uniform(1, 3)]), per=k)
    jg.factor("tie", 1e-6 * x[0] * x[1] * x[2])  # too weak to matter, but it rules out an exact answer


@pytest.mark.parametrize("chains", [1, 4])
def test_modes_of_unequal_mass_and_width_are_weighted(chains):
    post = jg.fit(blobs([0.15, 0.6, 0.25], [-10, 0, 12], [1, 0.5, 2]), {}, seed=1, chains=chains)
    x = post["x0"].draws
    assert_share(x < -4, 0.15)
    assert_share(x > 4, 0.25)
    assert x[np.abs(x) < 4].std() == pytest.approx(0.5, rel=0.15)
    assert {"several_modes", "warp_u"} <= set(post.explain().codes)

    sampled = sampled_in(post.fit.parts)
    assert len(sampled.survey.modes) == 3
    assert_share(mode_of(sampled.survey.modes, sampled.survey.compiled.positions(sampled.values)) == 0, 0.6)


def test_more_modes_than_chains():
    @jg.model
    def m(x, y):
        a, b, c = (jg.prior(name, jg.Normal(0, 2)) for name in "abc")
        jg.observe(y, jg.Logistic(a * a + b * b * x + c * c * x * x, 0.1))

    x = np.linspace(-2, 2, 30)
    post = jg.fit(m, {"x": x, "y": 1 + 4 * x + 2 * x * x}, seed=1)
    assert_share((post["a"].draws > 0) & (post["b"].draws > 0) & (post["c"].draws < 0), 1 / 8)


def test_hard_edged_islands_in_three_dimensions():
    post = jg.fit(islands, {}, seed=1)
    x = post["x"].draws
    assert sampled_in(post.fit.parts)
    assert_share(x[..., 0] < 0, 0.3)
    assert_share((x > 0).all(-1), 0.7**3)
    assert_share(x[..., 1] > 2.5, 0.7 / 4)
    assert not ((x > -2) & (x < 1)).any()


def test_a_mode_far_out_on_the_priors_own_scale_is_found():
    @jg.model
    def m(y):
        a, b, c = (jg.prior(name, jg.Normal(0, 1000)) for name in "abc")
        jg.observe(y, jg.Logistic(a * (a - 1500) / 1500 + 0.1 * (b + c) * (b + c) / 1e6, 1))

    assert_share(jg.fit(m, {"y": [0.0] * 5}, seed=1)["a"].draws > 750, 1 / (1 + np.exp(1.5**2 / 2)))


@pytest.mark.parametrize("chains", [1, 4])
@pytest.mark.parametrize("method", FORCED)
def test_a_forced_method_refuses_modes_that_it_cannot_cross(method, chains):
    with pytest.raises(jg.ConvergenceError, match=r'x\d.*method="auto"') as refusal:
        jg.fit(blobs([0.5, 0.5], [-10, 10], [1, 1]), {}, method=method, seed=1, chains=chains)
    assert refusal.value.code == ("missed_mode" if chains == 1 else "high_rhat")
    assert refusal.value.posterior["x0"].draws.shape[1] <= 16_000  # of a budget of 128,000


@pytest.mark.parametrize("method", ["auto", *FORCED])
@pytest.mark.parametrize("weight", [1e-6, 1e-30])
def test_a_peak_of_negligible_mass_traps_no_chain(method, weight):
    x = jg.fit(blobs([weight, 1], [0, 15], [2, 1]), {}, method=method, seed=1)["x0"].draws
    assert_share(x > 16, stats.norm.sf(1))


def test_chains_that_find_modes_by_themselves_are_regrouped(monkeypatch):
    monkeypatch.setattr("jigo.engine.survey.is_log_concave", lambda density: True)
    monkeypatch.setattr("jigo.engine.planned_chains.matched", lambda *_: None)  # its proposal would trust that proof
    post = jg.fit(blobs([0.3, 0.7], [-5, 5], [0.5, 0.5]), {}, seed=1, chains=16)
    assert "new_modes" in post.explain().codes
    assert_share(post["x0"].draws < 0, 0.3)


def test_too_many_modes_are_refused():
    @jg.model
    def m(y):
        b = jg.prior("b", jg.Normal(0, jg.prior("s", jg.HalfNormal(2))), per=jg.rows)
        jg.observe(y, jg.Normal(b * b, 0.1))

    with pytest.raises(jg.ConvergenceError) as refusal:
        jg.fit(m, {"y": np.full(10, 4.0)}, seed=1)
    assert refusal.value.code == "too_many_modes"


def two_clusters():
    rng = np.random.default_rng(0)
    return {"y": np.concatenate([rng.normal(-2, 1, 40), rng.normal(3, 1, 60)])}


def mixture(ordered, known_rest):
    @jg.model
    def m(y):
        component = jg.plate("component", 2)
        mu = jg.prior("mu", jg.Normal(0, 5), per=component, ordered=ordered)
        w, sd = (0.5, 1) if known_rest else (jg.prior("w", jg.Beta(2, 2)), jg.prior("sd", jg.HalfNormal(2)))
        jg.observe(y, jg.Mixture([w, 1 - w], [jg.Normal(mu[0], sd), jg.Normal(mu[1], sd)]))

    return m


@pytest.mark.parametrize("known_rest", [False, True])  # True leaves two dimensions, for quadrature to try first
@pytest.mark.parametrize("method", ["auto", *FORCED])
def test_label_switching_is_named(method, known_rest):
    with pytest.raises(jg.ConvergenceError, match=r"in mu\b.*ordered=True") as refusal:
        jg.fit(mixture(False, known_rest), two_clusters(), method=method, seed=1)
    assert refusal.value.code == "label_switching"
    mu = jg.fit(mixture(True, known_rest), two_clusters(), method=method, seed=1)["mu"]
    assert mu.mean() == pytest.approx([-2, 3], abs=0.5)


def test_label_switching_between_scalars_is_named():
    @jg.model
    def m(y):
        sd = jg.prior("sd", jg.HalfNormal(2))
        jg.observe(y, jg.Mixture([0.5, 0.5], [jg.Normal(jg.prior(name, jg.Normal(0, 5)), sd) for name in "ab"]))

    with pytest.raises(jg.ConvergenceError, match="in a and b") as refusal:
        jg.fit(m, two_clusters(), seed=1, chains=1)
    assert refusal.value.code == "label_switching"
