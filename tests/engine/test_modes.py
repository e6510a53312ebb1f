"""Posteriors with several modes: weighted rightly by "auto", and right or refused by a forced method."""

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.engine import sampled_in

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


@pytest.mark.parametrize(("size", "code"), [(3, "tempering"), (21, "warp_u")])
@pytest.mark.parametrize("chains", [1, 4])
def test_modes_of_unequal_mass_and_width_are_weighted(chains, size, code):
    post = jg.fit(
        blobs([0.15, 0.6, 0.25], [-10, 0, 12], [1, 0.5, 2] if size == 3 else [1, 0.5, 1], size),
        {},
        seed=1,
        chains=chains,
    )
    x = post["x0"].draws
    assert_share(x < -4, 0.15)
    assert_share(x > 4, 0.25)
    assert x[np.abs(x) < 4].std() == pytest.approx(0.5, rel=0.15)
    assert {"several_modes", code} <= set(post.explain().codes)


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


def test_modes_that_were_not_searched_for_are_found_all_the_same(monkeypatch):
    monkeypatch.setattr("jigo.engine.modes.search.has_valley", lambda *given: np.zeros(len(given[-1]), bool))
    post = jg.fit(blobs([0.3, 0.7], [-5, 5], [0.5, 0.5]), {}, seed=1, chains=16)
    assert {"one_mode", "tempering"} <= set(post.explain().codes)
    assert_share(post["x0"].draws < 0, 0.3)


def test_a_thousand_modes_are_tempered_or_else_refused():
    @jg.model
    def m(y):
        b = jg.prior("b", jg.Normal(0, jg.prior("s", jg.HalfNormal(2))), per=jg.rows)
        jg.observe(y, jg.Normal(b * b, 0.1))

    with pytest.raises(jg.ConvergenceError) as refusal:
        jg.fit(m, {"y": np.full(10, 4.0)}, seed=1, method="nuts")
    assert refusal.value.code == "too_many_modes"
    b = jg.fit(m, {"y": np.full(10, 4.0)}, seed=1)["b"].draws
    assert_share((b[..., :3] > 0).all(-1), 1 / 8)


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
def test_exchangeable_components_are_put_in_order(method, known_rest):
    post, declared = (
        jg.fit(mixture(each, known_rest), two_clusters(), method=method, seed=1) for each in (False, True)
    )
    assert "relabelled" in post.explain().codes and "relabelled" not in declared.explain().codes
    assert post["mu"].mean() == pytest.approx([-2, 3], abs=0.5)
    assert post["mu"].mean() == pytest.approx(declared["mu"].mean(), abs=0.04)


def test_exchangeable_scalars_are_put_in_order_and_keep_their_evidence():
    @jg.model
    def m(y):
        jg.observe(y, jg.Mixture([0.5, 0.5], [jg.Normal(jg.prior(name, jg.Normal(0, 5)), 1) for name in "ab"]))

    y, line = two_clusters()["y"], np.linspace(-4, 5, 181)
    near = stats.norm.pdf(y, line[:, None])
    logs = np.log((near[:, None] + near) / 2).sum(2) + np.add.outer(*[stats.norm.logpdf(line, 0, 5)] * 2)
    post = jg.fit(m, {"y": y}, seed=1)
    assert "relabelled" in post.explain().codes and (post["a"].draws < post["b"].draws).all()
    assert float(post.log_evidence()) == pytest.approx(special.logsumexp(logs) + 2 * np.log(0.05), abs=0.02)


def test_components_that_differ_in_their_prior_keep_both_orders():
    @jg.model
    def m(y):
        mu = jg.prior("mu", jg.Normal(0, 5), per=jg.plate("component", 2))
        w, sd = jg.prior("w", jg.Beta(3, 2)), jg.prior("sd", jg.HalfNormal(2))
        jg.observe(y, jg.Mixture([w, 1 - w], [jg.Normal(mu[0], sd), jg.Normal(mu[1], sd)]))

    y = np.r_[np.linspace(-6, -5, 10), np.linspace(5, 6, 30)]
    post = jg.fit(m, {"y": y}, seed=1)
    assert "relabelled" not in post.explain().codes
    assert_share(post["mu"].draws[..., 0] < 0, special.expit(special.betaln(13, 32) - special.betaln(33, 12)))


def test_components_that_are_vectors_are_put_in_order():
    @jg.model
    def topics(counts):
        topic = jg.plate("topic", 2)
        words = jg.prior("words", jg.Dirichlet(1), per=(topic, counts.columns))
        z = jg.prior("z", jg.Categorical(jg.prior("w", jg.Dirichlet(1), per=topic)), per=jg.rows)
        jg.observe(counts, jg.Multinomial(30, words[z]))

    counts = np.array([[8, 20, 2]] * 10 + [[8, 2, 20]] * 10) + np.array([[1, 0, -1], [-1, 0, 1]] * 10)
    post = jg.fit(topics, {"counts": counts}, seed=1)
    assert "relabelled" in post.explain().codes
    words = post["words"].mean()
    assert words[words[:, 1].argsort()] == pytest.approx(np.array([[81, 21, 201], [81, 201, 21]]) / 303, abs=0.005)
