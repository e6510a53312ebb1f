"""Every closed form, against its textbook formula."""

import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg

G = np.array(["b", "a", "b", "b", "a", "b"])
N = np.array([5, 3, 8, 2, 6, 4])
K = np.array([1, 0, 4, 2, 3, 1])
W = np.array([0.5, 2, 1, 4, 0.25, 1])
T = np.array([1.5, 0.25, 3, 0.5, 2, 1])
ROWS = {"g": G, "n": N, "k": K, "hit": (K > 1) * 1, "w": W, "t": T}


def fitted(function, data):
    return jg.fit(jg.model(function), data, seed=1)


def assert_same(found, expected):
    assert type(found) is type(expected)
    for a, b in zip(found.canonical(), expected.canonical(), strict=True):
        assert a == (b if b is None else approx(b, rel=1e-11))
    for a, b in zip(found.components(), expected.components(), strict=True):
        assert_same(a, b)


def assert_centred(draws, expected):
    """Independent draws average to `expected`, within five standard errors."""
    draws = draws.reshape(-1, *np.shape(expected))
    assert (np.abs(draws.mean(0) - expected) < 5 * draws.std(0) / np.sqrt(len(draws))).all()


def normal(precision, weighted):
    return jg.Normal(weighted / precision, precision=precision)


# The prior, the response, its distribution, and the posterior in terms of s, the sum over the rows.
# fmt: off
PAIRS = {
    "beta binomial": (jg.Beta(2, 18), "k", lambda v, n, w: jg.Binomial(n, v),
                      lambda s: jg.Beta(2 + s(K), 18 + s(N - K))),
    "beta failures": (jg.Beta(2, 18), "k", lambda v, n, w: jg.Binomial(n, 1 - v),
                      lambda s: jg.Beta(2 + s(N - K), 18 + s(K))),
    "uniform bernoulli": (jg.Uniform(0, 1), "hit", lambda v, n, w: jg.Bernoulli(v),
                          lambda s: jg.Beta(1 + s(K > 1), 1 + s(K <= 1))),
    "narrow uniform": (jg.Uniform(0.25, 0.5), "k", lambda v, n, w: jg.Binomial(n, v),
                       lambda s: jg.Truncated(jg.Beta(1 + s(K), 1 + s(N - K)), lower=0.25, upper=0.5)),
    "gamma poisson": (jg.Gamma(4, rate=2), "k", lambda v, n, w: jg.Poisson(v * w / 2),
                      lambda s: jg.Gamma(4 + s(K), rate=2 + s(W) / 2)),
    "exponential poisson": (jg.Exponential(rate=2), "k", lambda v, n, w: jg.Poisson(v),
                            lambda s: jg.Gamma(1 + s(K), rate=2 + s(1))),
    "gamma exponential": (jg.Gamma(4, scale=2), "t", lambda v, n, w: jg.Exponential(rate=v),
                          lambda s: jg.Gamma(4 + s(1), rate=0.5 + s(T))),
    "gamma gamma": (jg.Gamma(4, rate=2), "t", lambda v, n, w: jg.Gamma(n, rate=w * v),
                    lambda s: jg.Gamma(4 + s(N), rate=2 + s(W * T))),
    "gamma precision": (jg.Gamma(4, rate=2), "t", lambda v, n, w: jg.Normal(1, precision=w * v),
                        lambda s: jg.Gamma(4 + s(1) / 2, rate=2 + s(W * (T - 1) ** 2) / 2)),
    "inverse gamma variance": (jg.InverseGamma(4, 2), "t", lambda v, n, w: jg.Normal(w, variance=v),
                               lambda s: jg.InverseGamma(4 + s(1) / 2, 2 + s((T - W) ** 2) / 2)),
    "inverse gamma sd": (jg.InverseGamma(4, 2), "t", lambda v, n, w: jg.Normal(0, w * jg.sqrt(v)),
                         lambda s: jg.InverseGamma(4 + s(1) / 2, 2 + s((T / W) ** 2) / 2)),
    "inverse gamma scale": (jg.InverseGamma(4, 2), "t", lambda v, n, w: jg.Gamma(n, scale=v),
                            lambda s: jg.InverseGamma(4 + s(N), 2 + s(T))),
    "normal mean": (jg.Normal(1, 0.5), "t", lambda v, n, w: jg.Normal(n - 2 * v, w),
                    lambda s: normal(4 + s(4 / W**2), 4 + s(2 * (N - T) / W**2))),
    "flat mean": (jg.Flat(), "t", lambda v, n, w: jg.Normal(n * v, variance=w),
                  lambda s: normal(s(N**2 / W), s(N * T / W))),
    "half normal mean": (jg.HalfNormal(0.5), "t", lambda v, n, w: jg.Normal(v, 1),
                         lambda s: jg.Truncated(normal(4 + s(1), s(T)), lower=0)),
    "uniform mean": (jg.Uniform(-1, 1), "t", lambda v, n, w: jg.Normal(v, 1),
                     lambda s: jg.Truncated(normal(s(1), s(T)), lower=-1, upper=1)),
}
# fmt: on
PLAIN = [name for name, pair in PAIRS.items() if pair[0].family not in ("Uniform", "HalfNormal")]


def fit_pair(name, prior, is_plate):
    _, response, likelihood, _ = PAIRS[name]

    def model(g, n, w, y):
        jg.observe(y, likelihood(jg.prior("v", prior, per=g)[g] if is_plate else jg.prior("v", prior), n, w))

    v = fitted(model, ROWS | {"y": ROWS[response]})["v"]
    assert v.method == "exact"
    return [(v[label], label == G) for label in "ab"] if is_plate else [(v, G != "")]


def sum_over(rows):
    return lambda x: np.sum(x * rows)


@pytest.mark.parametrize("is_plate", [False, True])
@pytest.mark.parametrize("name", PAIRS)
def test_a_pair(name, is_plate):
    for v, rows in fit_pair(name, PAIRS[name][0], is_plate):
        expected = PAIRS[name][3](sum_over(rows))
        assert_same(v.distribution, expected)
        assert_centred(v.draws < expected.quantile(0.3), 0.3)


@pytest.mark.parametrize("is_plate", [False, True])
@pytest.mark.parametrize("name", PLAIN)
def test_a_truncated_prior_gives_the_same_truncation_of_the_posterior(name, is_plate):
    for v, rows in fit_pair(name, jg.Truncated(PAIRS[name][0], lower=0.25, upper=0.75), is_plate):
        assert_same(v.distribution, jg.Truncated(PAIRS[name][3](sum_over(rows)), lower=0.25, upper=0.75))
        assert 0.25 <= v.draws.min() < v.draws.max() <= 0.75


OTHER = {
    "beta binomial": jg.Beta(6, 3),
    "gamma poisson": jg.Exponential(rate=1),
    "inverse gamma variance": jg.InverseGamma(3, 9),
    "normal mean": jg.Normal(2, 1),
}


@pytest.mark.parametrize("is_plate", [False, True])
@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize("name", OTHER)
def test_a_mixture_prior_gives_prior_times_likelihood(name, is_cut, is_plate):
    first, response, likelihood, _ = PAIRS[name]
    prior = jg.Mixture([0.7, 0.3], [first, OTHER[name]])
    prior = jg.Truncated(prior, lower=0.15) if is_cut else prior
    for v, rows in fit_pair(name, prior, is_plate):
        points = np.array([0.2, 0.3, 0.5, 0.8, 0.95])
        joint = prior.logpdf(points) + likelihood(points[:, None], N, W).logpdf(ROWS[response]) @ rows
        assert type(v.distribution) is type(prior)
        assert np.ptp(v.distribution.logpdf(points) - joint) < 1e-11
        assert_centred(v.draws < v.quantile(0.3), 0.3)


def test_a_mixtures_weights_follow_each_components_evidence():
    def model(n, k):
        jg.observe(k, jg.Binomial(n, jg.prior("p", jg.Mixture([0.7, 0.3], [jg.Beta(2, 18), jg.Beta(1, 1)]))))

    post = fitted(model, {"n": 20, "k": 6})
    weights = np.array([0.7, 0.3]) * stats.betabinom.pmf(6, 20, [2, 1], [18, 1])
    weights /= weights.sum()
    assert_same(post["p"].distribution, jg.Mixture(weights, [jg.Beta(8, 32), jg.Beta(7, 15)]))
    future = jg.Mixture(weights, [jg.BetaBinomial(9, 8, 32), jg.BetaBinomial(9, 7, 15)])
    assert_same(post.predict({"n": 9})["k"][0].distribution, future)


def test_far_tails():
    def chance(n, k):
        jg.observe(k, jg.Binomial(n, jg.prior("p", jg.Beta(2, 18))))

    def rate(days, orders):
        jg.observe(orders, jg.Poisson(jg.prior("rate", jg.Gamma(4, rate=2)) * days))

    def positive(y):
        jg.observe(y, jg.Normal(jg.prior("mu", jg.HalfNormal(1)), 1))

    tail = jg.prob(fitted(chance, {"n": 20, "k": 3})["p"] > 0.999)
    assert tail == approx(float(mpmath.betainc(35, 5, 0, 1 - 0.999, regularized=True)), rel=1e-12, abs=0)
    tail = fitted(rate, {"days": 5, "orders": 15})["rate"].sf(80)
    assert tail == approx(float(mpmath.gammainc(19, 560, regularized=True)), rel=1e-12, abs=0)
    with mpmath.workdps(40):  # the data lie 70 posterior sds outside the prior's support
        sd = mpmath.sqrt(0.5)
        expected = float(-50 + sd * mpmath.npdf(50 / sd) / mpmath.ncdf(-50 / sd))
    assert fitted(positive, {"y": -100})["mu"].mean() == approx(expected, rel=1e-8)


def test_dirichlet_with_categorical():
    def model(plan):
        jg.observe(plan, jg.Categorical(jg.prior("share", jg.Dirichlet({"free": 3, "pro": 2, "team": 1}))))

    post = fitted(model, {"plan": ["pro", "free", "pro", "pro"]})
    assert post["share"].distribution == jg.Dirichlet({"free": 4, "pro": 5, "team": 1})
    assert (post["share"]["pro"].method, post["share"]["pro"].distribution) == ("exact", jg.Beta(5, 5))
    assert post["share"].draws.sum(-1) == approx(1)
    assert jg.prob(post.predict()["plan"][0] == "team") == approx(0.1, rel=1e-13)


def test_dirichlet_by_label():
    def categorical(g, plan):
        share = jg.prior("share", jg.Dirichlet(2), per=(g, jg.plate("plans", ["x", "y", "z"])))
        jg.observe(plan, jg.Categorical(share[g]))

    def multinomial(g, n, M):
        jg.observe(M, jg.Multinomial(n, jg.prior("share", jg.Dirichlet(2), per=(g, M.columns))[g]))

    share = fitted(categorical, {"g": list("aabbb"), "plan": list("xyzzx")})["share"]
    assert share.distribution == jg.Dirichlet({"x": np.array([3, 3]), "y": np.array([3, 2]), "z": np.array([2, 4])})
    assert share["b", "z"].distribution == jg.Beta(4, 5)
    post = fitted(multinomial, {"g": list("aba"), "n": [3, 4, 1], "M": [[1, 2, 0], [0, 0, 4], [1, 0, 0]]})
    assert post["share"].distribution == jg.Dirichlet([[4, 4, 2], [2, 2, 6]])
    assert_centred(post["share"].draws, np.array([[4, 4, 2], [2, 2, 6]]) / 10)
    assert post.predict({"g": "b", "n": 7})["M"][0, 2].distribution == jg.BetaBinomial(7, 6, 4)


def test_predictions_for_old_and_new_labels():
    def model(g, w, k):
        jg.observe(k, jg.Poisson(jg.prior("rate", jg.Gamma(4, rate=2), per=g)[g] * w))

    future = fitted(model, ROWS).predict({"g": ["a", "new"], "w": 3})["k"]
    assert_same(future[0].distribution, jg.NegativeBinomial(mean=3 * 7 / 4.25, dispersion=7))
    assert_same(future[1].distribution, jg.NegativeBinomial(mean=6, dispersion=4))


def regression_data(rows):
    rng = np.random.default_rng(rows)
    X = np.column_stack([np.ones(rows), rng.normal(2, 1, (rows, 2))])
    return X, X @ [1, 0.5, -1] + rng.normal(size=rows)


MEAN, COV = np.array([0.5, 0, -0.5]), np.array([[4, 1, 0], [1, 2, -0.5], [0, -0.5, 1]])


@pytest.mark.parametrize("rows", [2, 60])
@pytest.mark.parametrize("noise", ["variance", "precision"])
@pytest.mark.parametrize("prior", ["independent", "correlated"])
def test_normal_inverse_gamma_regression(prior, noise, rows):
    X, y = regression_data(rows)
    cov = COV if prior == "correlated" else np.diag(np.diag(COV))

    def model(X, y):
        s2 = jg.prior("s", jg.InverseGamma(3, 2)) if noise == "variance" else 1 / jg.prior("s", jg.Gamma(3, rate=2))
        independent = jg.Normal(MEAN, variance=s2 * np.diag(COV))
        b = jg.prior("b", jg.MultivariateNormal(MEAN, cov=s2 * COV) if cov is COV else independent, per=X.columns)
        jg.observe(y, jg.Normal(X @ b, variance=s2))

    post, before = fitted(model, {"X": X, "y": y}), np.linalg.inv(cov)
    V = np.linalg.inv(before + X.T @ X)
    m = V @ (before @ MEAN + X.T @ y)
    shape, scale = 3 + rows / 2, 2 + (np.sum((y - X @ m) ** 2) + (m - MEAN) @ before @ (m - MEAN)) / 2

    def student(row, more=0):
        return jg.StudentT(2 * shape, row @ m, np.sqrt(scale / shape * (row @ V @ row + more)))

    b, new = post["b"], np.array([1, 3, -2])
    expected = jg.InverseGamma(shape, scale) if noise == "variance" else jg.Gamma(shape, rate=scale)
    assert_same(post["s"].distribution, expected)
    assert b.method == "exact"
    assert_same(b[1].distribution, student(np.array([0, 1, 0])))
    assert_same((b[0] - 2 * b[2]).distribution, student(np.array([1, 0, -2])))
    assert_same(b.sum().distribution, student(np.ones(3)))
    assert_same(post.predict({"X": [new]})["y"][0].distribution, student(new, more=1))
    z = (b.draws - m) * post["s"].draws[..., None] ** (-0.5 if noise == "variance" else 0.5)
    assert_centred(z[..., None] * z[..., None, :], V)


def test_flat_regression_with_an_unknown_variance():
    X, y = regression_data(30)

    def model(X, y):
        b = jg.prior("b", jg.Flat(), per=X.columns)
        jg.observe(y, jg.Normal(X @ b, variance=jg.prior("s2", jg.InverseGamma(3, 2))))

    m, [squares], *_ = np.linalg.lstsq(X, y)
    shape, scale = 3 + 27 / 2, 2 + squares / 2
    expected = jg.StudentT(np.full(3, 2 * shape), m, np.sqrt(scale / shape * np.diag(np.linalg.inv(X.T @ X))))
    assert_same(fitted(model, {"X": X, "y": y})["b"].distribution, expected)


@pytest.mark.parametrize("copies", [1, 5])
@pytest.mark.parametrize("is_plate", [False, True])
def test_an_unknown_mean_and_variance(is_plate, copies):
    def model(g, t):
        per = g if is_plate else None
        s2 = jg.prior("s2", jg.InverseGamma(3, 2), per=per)
        mu = jg.prior("mu", jg.Normal(1, variance=s2 / 4), per=per)
        jg.observe(t, jg.Normal(mu[g], variance=s2[g]) if is_plate else jg.Normal(mu, variance=s2))

    post = fitted(model, {"g": np.tile(G, copies), "t": np.tile(T, copies)})
    y = np.tile(T[G == "b"] if is_plate else T, copies)
    n = len(y)
    shape, scale = 3 + n / 2, 2 + (n * y.var() + 4 * n / (4 + n) * (y.mean() - 1) ** 2) / 2
    s2, mu, loc = *(post[name]["b"] if is_plate else post[name] for name in ("s2", "mu")), (4 + y.sum()) / (4 + n)
    assert_same(s2.distribution, jg.InverseGamma(shape, scale))
    assert_same(mu.distribution, jg.StudentT(2 * shape, loc, np.sqrt(scale / shape / (4 + n))))
    future = jg.StudentT(2 * shape, loc, np.sqrt(scale / shape * (1 + 1 / (4 + n))))
    assert_same(post.predict({"g": "b"})["t"][0].distribution, future)


def test_several_levels_of_known_variance():
    def model(g, w, t):
        top = jg.prior("top", jg.Normal(1, 2))
        middle = jg.prior("middle", jg.Normal(top, 1), per=g)
        jg.observe(t, jg.Normal(jg.prior("own", jg.Normal(middle[g], 0.5), per=jg.rows), w))

    # The unknowns are 1 + L·z. Condition their joint Normal with the data on the data.
    L = np.zeros((9, 9))
    L[:, 0], L[1:3, 1:3], L[3:, 1:3], L[3:, 3:] = 2, np.eye(2), G[:, None] == ["a", "b"], 0.5 * np.eye(6)
    C = L @ L.T
    gain = C[:, 3:] @ np.linalg.inv(C[3:, 3:] + np.diag(W**2))
    m, V = 1 + gain @ (T - 1), C - gain @ C[3:]

    post = fitted(model, ROWS)
    top, middle, own = post["top"], post["middle"], post["own"]
    unit = np.eye(9)
    for quantity, row in [
        (top, unit[0]),
        (own[4], unit[7]),
        (middle["a"] - middle["b"], unit[1] - unit[2]),
        (own.sum() / 6 - top, unit[3:].mean(0) - unit[0]),
        (own[0] + own[0] - own[2] + 3 * middle["a"], 2 * unit[3] - unit[5] + 3 * unit[1]),
    ]:
        assert_same(quantity.distribution, jg.Normal(row @ m, variance=row @ V @ row))
    future = post.predict({"g": ["a", "new"], "w": 1})["t"]
    assert_same(future.distribution, jg.Normal(m[[1, 0]], variance=np.array([V[1, 1], V[0, 0] + 1]) + 1.25))
    z = np.concatenate([top.draws[..., None], middle.draws, own.draws], axis=-1) - m
    assert_centred(z[..., None] * z[..., None, :], V)


@pytest.mark.parametrize("noise", ["known", "conjugate", "integrated"])
def test_a_contrast_with_itself_is_zero(noise):
    def model(g, t):
        prior = jg.InverseGamma(3, 2) if noise == "conjugate" else jg.LogNormal(0, 1)
        s2 = 1 if noise == "known" else jg.prior("s2", prior)
        jg.observe(t, jg.Normal(jg.prior("mu", jg.Flat(), per=g)[g], variance=s2))

    mu = fitted(model, ROWS)["mu"]
    gaps = mu - mu["a"]
    assert (jg.prob(gaps > 0)[0], gaps.cdf(0)[0], gaps.sd()[0]) == (0, 1, 0)


def exact_line(x, y):
    """Least squares in rational arithmetic: the means, the slope, Σ(x − x̄)² and the residual sum of squares."""
    x, y = (np.array([Fraction(each) for each in column]) for column in (x, y))
    dx, dy = x - x.sum() / len(x), y - y.sum() / len(y)
    slope = (dx * dy).sum() / (dx * dx).sum()
    return map(float, (x.sum() / len(x), y.sum() / len(y), slope, (dx * dx).sum(), ((dy - slope * dx) ** 2).sum()))


@pytest.mark.parametrize("rows", [7, 3000])
@pytest.mark.parametrize("as_matrix", [False, True])
@pytest.mark.parametrize(("x_offset", "y_offset"), [(0, 1.7e9), (1.7e9, 0), (1.7e9, 1.7e9)])
def test_timestamps_lose_no_accuracy(x_offset, y_offset, as_matrix, rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    x, y = x_offset + x, y_offset + 0.5 * x + rng.normal(size=rows)

    def model(x, X, y):
        b = jg.prior("b", jg.Flat(), per=X.columns)
        mean = X @ b if as_matrix else jg.prior("a", jg.Flat()) + X @ b
        jg.observe(y, jg.Normal(mean, variance=jg.prior("s2", jg.InverseGamma(3, 2))))

    X = np.column_stack([x, np.ones(rows)][: 1 + as_matrix])
    post = fitted(model, {"X": X, "y": y})
    x_mean, y_mean, slope, spread, squares = exact_line(x, y)
    shape, scale = 3 + (rows - 2) / 2, 2 + squares / 2
    # A timestamp is itself rounded to 2.4e-7, where raw sums of squares would have no digit right.
    assert post["s2"].distribution.canonical() == approx((shape, scale), rel=1e-6)
    sd = (scale / shape / spread) ** 0.5
    assert post["b"][0].distribution.canonical() == approx((2 * shape, slope, sd), rel=0, abs=np.spacing(1.7e9))
    future = post.predict({"X": X[:1]})["y"][0].distribution
    assert future.loc == approx(y_mean + slope * (x[0] - x_mean), rel=0, abs=2e-6)
    assert future.scale**2 == approx(scale / shape * (1 + 1 / rows + (x[0] - x_mean) ** 2 / spread), rel=1e-6)


@pytest.mark.parametrize("rows", [6, 100_000])
def test_the_mean_of_timestamps_by_label(rows):
    y, g = 1.7e9 + np.random.default_rng(0).normal(size=rows), np.arange(rows) % 2

    def model(g, y):
        jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(1.7e9, 1), per=g)[g], 1))

    mu = fitted(model, {"g": g, "y": y})["mu"][1]
    assert mu.mean() == approx(1.7e9 + (y[1::2] - 1.7e9).sum() / (rows / 2 + 1), rel=0, abs=1e-6)
    assert mu.variance() == approx(1 / (rows / 2 + 1), rel=1e-12)


def test_closed_forms_import_neither_llvm_nor_numba():
    script = """
import sys
import jigo as jg

@jg.model
def both(g, x, y, n, k):
    s2 = jg.prior("s2", jg.InverseGamma(3, 2))
    a = jg.prior("a", jg.Normal(0, variance=s2), per=g)
    jg.observe(y, jg.Normal(a[g] + jg.prior("b", jg.Flat()) * x, variance=s2))
    jg.observe(k, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1), per=g)[g]))

rows = {"g": [0, 1, 1], "x": [1, 2, 4], "y": [1, 3, 2], "n": 5, "k": [1, 2, 3]}
post = jg.fit(both, rows)
str(post.summary()), str(post.explain()), post["a"].draws, post["p"].draws, post.predict(rows)["y"].interval()
print([name for name in ("llvmlite", "numba", "scipy.stats", "pandas") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
