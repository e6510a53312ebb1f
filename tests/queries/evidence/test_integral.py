"""The log evidence against formulas, through each step of the planner and each solver."""

import math

import mpmath as mp
import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import jigo as jg


def binomial(prior, n, x, **options):
    @jg.model
    def page(n, x):
        jg.observe(x, jg.Binomial(n, prior if isinstance(prior, float) else jg.prior("p", prior)))

    return jg.fit(page, {"n": n, "x": x}, seed=1, **options)


@jg.model
def log_odds(n, x):
    jg.observe(x, jg.Binomial(n, logit=jg.prior("theta", jg.Normal(-2, 1))))


def agrees(evidence, truth, most_error=0.1):
    assert evidence.method == "bridge sampling"
    assert 0 < evidence.error < most_error
    assert abs(float(evidence) - truth) < 4 * evidence.error


def test_closed_form_and_no_unknowns():
    evidence = binomial(jg.Beta(1, 1), 20, 3).log_evidence()
    assert (float(evidence), evidence.error, evidence.method) == (approx(-math.log(21), rel=1e-13), 0, "exact")
    assert str(evidence) == "Log evidence of page: -3.0445 (exact)"
    assert float(binomial(0.1, 20, 3).log_evidence()) == approx(stats.binom.logpmf(3, 20, 0.1), rel=1e-13)


@pytest.mark.parametrize(("n", "x"), [(6 * 10**9, 2400000123), (10**13, 3 * 10**12), (10**12, 0), (10**12, 10**12)])
def test_trials_keep_their_digits_at_billions(n, x):
    assert float(binomial(jg.Beta(1, 1), n, x).log_evidence()) == approx(-math.log(n + 1), rel=1e-11)


def test_counts_and_shares_keep_their_digits_at_billions():
    @jg.model
    def demand(days, y):
        jg.observe(y, jg.Poisson(days * jg.prior("rate", jg.Gamma(2, rate=1e-9))))

    days, y = [1, 2], [4000003000, 8000010000]
    with mp.workdps(50):
        b, total = mp.mpf(1e-9), sum(y)
        truth = 2 * mp.log(b) + mp.loggamma(2 + total) - (2 + total) * mp.log(b + 3)
        truth += sum(k * mp.log(d) - mp.loggamma(k + 1) for d, k in zip(days, y, strict=True))
    assert float(jg.fit(demand, {"days": days, "y": y}).log_evidence()) == approx(float(truth), rel=1e-10)

    @jg.model
    def shares(n, y):
        jg.observe(y, jg.Multinomial(n, jg.prior("p", jg.Dirichlet([1, 1, 1]))))

    post = jg.fit(shares, {"n": [6 * 10**9], "y": np.array([[10**9, 2 * 10**9, 3 * 10**9]])})
    assert float(post.log_evidence()) == approx(-math.log(math.comb(6 * 10**9 + 2, 2)), rel=1e-10)


@pytest.mark.parametrize("method", ["auto", "nuts", "gibbs", "metropolis"])
def test_regression_through_compression_and_elimination(method):
    @jg.model
    def line(X, y):
        variance = jg.prior("variance", jg.InverseGamma(3, 2))
        b = jg.prior("b", jg.Normal(0.5, variance=4 * variance), per=X.columns)
        jg.prior("unused", jg.Gamma(3, rate=2))
        jg.observe(y, jg.LogNormal(X @ b, jg.sqrt(variance)))

    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3))
    logs = X.sum(1) + rng.normal(size=30)
    truth = stats.multivariate_t(X.sum(1) / 2, 2 / 3 * (np.eye(30) + 4 * X @ X.T), df=6).logpdf(logs) - logs.sum()
    evidence = jg.fit(line, {"X": X, "y": np.exp(logs)}, seed=1, method=method).log_evidence()
    if method == "auto":
        assert (float(evidence), evidence.method) == (approx(truth, rel=1e-11), "exact")
    else:
        agrees(evidence, truth)


def test_quadrature_and_its_sampled_twin():
    evidence = jg.fit(log_odds, {"n": 20, "x": 3}).log_evidence()
    assert (float(evidence), evidence.method) == (approx(-2.04662471), "quadrature")
    agrees(jg.fit(log_odds, {"n": 20, "x": 3}, method="nuts", seed=1).log_evidence(), -2.04662471, 0.005)


@pytest.mark.parametrize(
    ("prior", "law"), [(jg.Uniform(-2, 3), stats.uniform(-2, 5)), (jg.Cauchy(0, 2), stats.cauchy(0, 2))]
)
def test_a_plate_of_independent_labels(prior, law):
    @jg.model
    def each(g, x):
        jg.observe(x, jg.Binomial(10, logit=jg.prior("theta", prior, per=g)[g]))

    def height(t, k):
        return stats.binom.pmf(k, 10, special.expit(t)) * law.pdf(t)

    x = [1, 4, 4, 9]
    truth = sum(math.log(integrate.quad(height, *law.support(), args=k)[0]) for k in x)
    evidence = jg.fit(each, {"g": list("abcd"), "x": x}, seed=1).log_evidence()
    assert float(evidence) == approx(truth, abs=4 * evidence.error + 1e-7)


@pytest.mark.parametrize("method", ["auto", "nuts", "gibbs"])
def test_a_hierarchy(method):
    @jg.model
    def schools(y, se):
        mu, tau = jg.prior("mu", jg.Normal(0, 5)), jg.prior("tau", jg.LogNormal(2.5, 0.3))
        jg.observe(y, jg.Normal(jg.prior("theta", jg.Normal(mu, tau), per=jg.rows), se))

    y, se = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])

    def height(tau):
        return stats.multivariate_normal(cov=25 + np.diag(se**2 + tau**2)).pdf(y) * stats.lognorm.pdf(
            tau, 0.3, 0, math.exp(2.5)
        )

    truth = math.log(integrate.quad(height, 1, 100, epsabs=0)[0])
    evidence = jg.fit(schools, {"y": y, "se": se}, seed=1, method=method).log_evidence()
    assert float(evidence) == approx(truth, abs=4 * evidence.error + 1e-8)


def test_several_modes_of_unequal_weight():
    @jg.model
    def square(y):
        v = jg.prior("v", jg.Normal(0.2, 1), per=jg.plate("k", 3))
        jg.observe(y, jg.Normal(v[0] ** 2 + v[1] + v[2] ** 3 / 1e9, 0.2))
        jg.factor("pin", -0.5 * (v[1] / 0.1) ** 2)

    # The factor leaves v[1] Normal with precision 101, and v[2] has no effect to speak of.
    def height(v):
        return stats.norm.pdf(v, 0.2) * stats.norm.pdf(4, v * v + 0.2 / 101, math.sqrt(0.04 + 1 / 101))

    truth = math.log(integrate.quad(height, -4, 4, points=[-2, 2])[0]) - 0.5 * math.log(101) - 0.02 / 1.01
    agrees(jg.fit(square, {"y": 4.0}, seed=1).log_evidence(), truth, 0.02)


@pytest.mark.parametrize("method", ["auto", "nuts", "gibbs", "metropolis"])
def test_an_unknown_count(method):
    @jg.model
    def thinned(y):
        jg.observe(y, jg.Binomial(jg.prior("n", jg.Poisson(30)), jg.prior("p", jg.Beta(4, 6))))

    truth = math.log(sum(stats.poisson.pmf(n, 30) * stats.betabinom.pmf(9, n, 4, 6) for n in range(9, 150)))
    evidence = jg.fit(thinned, {"y": 9}, seed=1, method=method).log_evidence()
    assert float(evidence) == approx(truth, abs=4 * evidence.error + 1e-8)


@pytest.mark.parametrize("method", ["auto", "gibbs"])
def test_a_label_for_each_row(method):
    @jg.model
    def mixture(y):
        z = jg.prior("z", jg.Bernoulli(jg.prior("w", jg.Beta(2, 2))), per=jg.rows)
        jg.observe(y, jg.Normal(3 * z, 1))

    y = np.random.default_rng(0).normal(np.arange(40) % 2 * 3)

    def height(w):
        return stats.beta.pdf(w, 2, 2) * np.prod(w * stats.norm.pdf(y, 3) + (1 - w) * stats.norm.pdf(y))

    evidence = jg.fit(mixture, {"y": y}, seed=1, method=method).log_evidence()
    assert float(evidence) == approx(math.log(integrate.quad(height, 0, 1, epsabs=0)[0]), abs=4 * evidence.error + 1e-7)


def test_an_unknown_end_of_the_support_is_likelihood():
    @jg.model
    def tanks(y):
        jg.observe(y, jg.Uniform(0, jg.prior("theta", jg.Pareto(2, 1))))

    assert float(jg.fit(tanks, {"y": [1.0, 3.0, 2.0]}).log_evidence()) == approx(math.log(2 / 5 / 3**5))


def test_it_is_repeatable_and_leaves_the_draws_alone():
    asked, spared = (jg.fit(log_odds, {"n": 20, "x": 3}, method="nuts", seed=3) for _ in range(2))
    evidence = float(asked.log_evidence())
    asked.bayes_factor(asked["theta"] > 0), asked.sensitivity()
    assert np.array_equal(asked["theta"].draws, spared["theta"].draws)
    assert np.array_equal(asked.predict({"n": 5})["x"].draws, spared.predict({"n": 5})["x"].draws)
    assert float(spared.log_evidence()) == evidence


@pytest.mark.parametrize("prior", [jg.Flat(), jg.Truncated(jg.Flat(), lower=0)])
def test_an_improper_prior_is_refused(prior):
    @jg.model
    def mean(y):
        jg.observe(y, jg.Normal(jg.prior("mu", prior), 1))

    with pytest.raises(jg.JigoError, match="prior of mu is improper"):
        jg.fit(mean, {"y": [0.4, 1.1]}).log_evidence()


def test_a_failed_fit_is_refused():
    post = jg.fit(log_odds, {"n": 20, "x": 3}, method="nuts", seed=1, draws=20, check=False)
    for question in (post.log_evidence, post.sensitivity):
        with pytest.raises(jg.JigoError, match="failed its checks"):
            question()


@pytest.mark.filterwarnings("ignore::jigo.JigoWarning")
def test_a_prior_that_is_cut_off_is_refused():
    @jg.model
    def window(y):
        low, high = jg.prior("low", jg.Normal(0, 1)), jg.prior("high", jg.Normal(1, 1))
        jg.observe(
            y, jg.Normal(0, jg.prior("s", jg.Truncated(jg.LogNormal(0, 1), lower=jg.exp(low), upper=jg.exp(high))))
        )

    post = jg.fit(window, {"y": [0.5, -2.0, 1.0]}, seed=1)
    with pytest.raises(jg.JigoError, match=r"about 2\d% of the prior of low and high"):
        post.log_evidence()


@pytest.mark.parametrize("width", [5, 100])
def test_a_choice_between_models_that_share_no_unknown(width):
    @jg.model
    def choice(x, y):
        is_line = jg.prior("is_line", jg.Bernoulli(0.9))
        a, b, c, d = (jg.prior(name, jg.Normal(0, width)) for name in "abcd")
        s, t = (jg.prior(name, jg.HalfNormal(2)) for name in "st")
        jg.observe(y, jg.Normal(jg.where(is_line, a + b * x, c + d * np.sqrt(x)), jg.where(is_line, s, t)))

    x, noises = np.linspace(0, 5, 20), np.arange(0.05, 1.5, 0.01)
    y = np.random.default_rng(0).normal(1 + np.log1p(x), 0.3)

    def evidence(z):
        logs = [
            stats.multivariate_normal.logpdf(y, cov=width**2 * (1 + np.outer(z, z)) + s * s * np.eye(20))
            for s in noises
        ]
        return special.logsumexp(logs + stats.halfnorm.logpdf(noises, 0, 2), b=0.01)

    found = jg.fit(choice, {"x": x, "y": y}, seed=1).log_evidence()
    assert (
        abs(float(found) - special.logsumexp([evidence(x), evidence(np.sqrt(x))], b=[0.9, 0.1]))
        < 4 * found.error
        < 0.05
    )
