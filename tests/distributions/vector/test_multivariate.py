"""Dirichlet, Multinomial, MultivariateNormal and LKJ."""

import itertools
import pickle

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from jigo import distributions as jd, expr as ex
from jigo.compiler import compile_kernel
from jigo.errors import JigoError

MEAN, SD = np.array([1, -2, 0.5]), np.array([0.5, 2, 1.25])
CORR = np.array([[1, 0.6, -0.3], [0.6, 1, 0.1], [-0.3, 0.1, 1]])
COV = np.outer(SD, SD) * CORR
EXAMPLES = [
    jd.Dirichlet([0.7, 2, 5.5]),
    jd.Multinomial(12, [0.2, 0.5, 0.3]),
    jd.MultivariateNormal(MEAN, cov=COV),
    jd.MultivariateNormal(MEAN, sd=SD, corr=CORR),
    jd.LKJ(2.5, size=3),
]
PEERS = [
    lambda x: stats.dirichlet([0.7, 2, 5.5]).logpdf(x.T),
    stats.multinomial(12, [0.2, 0.5, 0.3]).logpmf,
    stats.multivariate_normal(MEAN, COV).logpdf,
    stats.multivariate_normal(MEAN, COV).logpdf,
]
each_example = pytest.mark.parametrize("family", EXAMPLES, ids=lambda each: each.family)


def assert_mean(draws, expected):
    error = draws.std(axis=0) / np.sqrt(len(draws))
    assert np.all(np.abs(draws.mean(axis=0) - expected) <= 5 * error + 1e-12)


@pytest.mark.parametrize(("family", "peer"), list(zip(EXAMPLES, PEERS, strict=False)))
def test_density_matches_scipy(family, peer):
    x = family.sample(20, seed=1)
    assert_allclose(family.logpdf(x), peer(x), rtol=1e-12)
    assert type(family.logpdf(x[0])) is float


def test_huge_counts_keep_their_digits():
    with mp.workdps(50):
        counts, p = [10**12 + 10**6, 10**12, 2 * 10**12 - 10**6], [0.25, 0.25, 0.5]
        terms = [k * mp.log(share) - mp.loggamma(k + 1) for k, share in zip(counts, p, strict=True)]
        assert jd.Multinomial(4e12, p).logpdf(counts) == pytest.approx(mp.loggamma(4 * 10**12 + 1) + sum(terms), 1e-10)
        terms = [(a - 1) * mp.log(share) - mp.loggamma(a) for a, share in zip(counts, p, strict=True)]
        assert jd.Dirichlet(counts).logpdf(p) == pytest.approx(mp.loggamma(4 * 10**12) + sum(terms), 1e-10)


def test_edges_of_the_support():
    assert jd.Dirichlet([1, 2, 1]).logpdf([0, 0.5, 0.5]) == pytest.approx(np.log(3))
    assert_array_equal(jd.Dirichlet([1, 2]).logpdf([[0.5, 0.6], [-0.5, 1.5], [1, 0]]), -np.inf)
    assert jd.Multinomial(2, [0, 0.5, 0.5]).pdf([0, 1, 1]) == pytest.approx(0.5)
    assert jd.Multinomial(0, [0.5, 0.5]).logpdf([0, 0]) == 0
    assert_array_equal(jd.Multinomial(2, [0, 0.5, 0.5]).logpdf([[1, 1, 0], [0, 1, 2], [0, 0.5, 1.5]]), -np.inf)
    assert EXAMPLES[2].logpdf([0, np.inf, 0]) == -np.inf
    assert_array_equal(jd.LKJ(1).logpdf([[[1, 2], [2, 1]], [[2, 0], [0, 1]], [[1, 0.1], [0.2, 1]]]), -np.inf)


@pytest.mark.parametrize("eta", [1, 2, 3.5])
def test_lkj_is_normalised(eta):
    # With r = cos θ for each partial correlation, the integrand is smooth over a cube.
    nodes, weights = np.polynomial.legendre.leggauss(24)
    r, dr = np.cos((nodes + 1) * np.pi / 2), np.sin((nodes + 1) * np.pi / 2) * weights * np.pi / 2
    assert jd.LKJ(eta).pdf(np.eye(2) + r[:, None, None] * (1 - np.eye(2))) @ dr == pytest.approx(1, rel=1e-9)
    a, b, partial = np.meshgrid(r, r, r, indexing="ij")
    stretch = np.sqrt((1 - a * a) * (1 - b * b))
    c, one = a * b + partial * stretch, np.ones_like(a)
    matrices = np.moveaxis([[one, a, b], [a, one, c], [b, c, one]], (0, 1), (-2, -1))
    assert (jd.LKJ(eta).pdf(matrices) * stretch) @ dr @ dr @ dr == pytest.approx(1, rel=1e-9)


@each_example
def test_draws_have_the_stated_moments(family):
    draws = family.sample(20_000, seed=1)
    assert family.contains(draws).all()
    assert_mean(draws, family.mean())
    assert_mean((draws - family.mean()) ** 2, family.sd() ** 2)


def test_draws_vary_together():
    centred = EXAMPLES[3].sample(20_000, seed=1) - MEAN
    assert_mean(centred[:, :, None] * centred[:, None], COV)
    assert_allclose(EXAMPLES[3].covariance, COV)
    centred = EXAMPLES[1].sample(20_000, seed=1) - EXAMPLES[1].mean()
    assert_mean(centred[:, 0] * centred[:, 1], -12 * 0.2 * 0.5)
    correlations = jd.LKJ(0.8, size=5).sample(5000, seed=1)
    for i, j in itertools.combinations(range(5), 2):
        assert stats.kstest(correlations[:, i, j], stats.beta(2.3, 2.3, -1, 2).cdf).pvalue > 1e-6


def test_tiny_alpha_gives_finite_shares():
    draws = jd.Dirichlet([0.0004, 0.0006, 0.001]).sample(100_000, seed=1)
    assert_allclose(draws.sum(axis=1), 1, rtol=1e-14)
    assert_mean(draws, [0.2, 0.3, 0.5])


def test_marginals_and_modes():
    assert jd.Dirichlet([1e20, 1, 2]).marginal()[0] == jd.Beta(1e20, 3)
    assert EXAMPLES[1].marginal() == jd.Binomial(12, [0.2, 0.5, 0.3])
    assert_allclose(EXAMPLES[2].interval(0.9), stats.norm(MEAN, SD).interval(0.9))
    assert_allclose(EXAMPLES[2].quantile([0.1, 0.2, 0.7]), stats.norm(MEAN, SD).ppf([[0.1], [0.2], [0.7]]))
    assert_allclose(jd.Dirichlet([2, 3, 1]).mode(), [1 / 3, 2 / 3, 0])
    counts = np.array([each for each in itertools.product(range(8), repeat=3) if sum(each) == 7])
    p = [0.13, 0.62, 0.25]
    assert_array_equal(jd.Multinomial(7, p).mode(), counts[stats.multinomial(7, p).pmf(counts).argmax()])


def test_labels():
    shares = jd.Dirichlet({"low": 1, "medium": 2, "high": 5})
    assert shares.labels == ["low", "medium", "high"]
    assert_allclose(shares.mean(), [1 / 8, 2 / 8, 5 / 8])
    assert shares.logpdf({"high": 0.5, "low": 0.2, "medium": 0.3}) == jd.Dirichlet([1, 2, 5]).logpdf([0.2, 0.3, 0.5])
    assert {shares} == {jd.Dirichlet({"high": 5, "low": 1, "medium": 2})}
    assert shares != jd.Dirichlet([1, 2, 5])
    assert jd.Multinomial(3, {"a": 0.9, "b": 0.1}).pdf({"b": 0, "a": 3}) == pytest.approx(0.9**3)
    assert jd.Dirichlet({"a": [1, 2], "b": [3, 4]})[1] == jd.Dirichlet({"a": 2, "b": 4})
    normal = jd.MultivariateNormal({"a": 0, "b": 1}, sd={"b": 5, "a": 2}, corr=np.eye(2))
    assert_allclose(normal.sd(), [2, 5])
    assert normal != jd.MultivariateNormal([0, 1], sd=[2, 5], corr=np.eye(2))
    assert {jd.MultivariateNormal(0, cov=4 * CORR)} == {jd.MultivariateNormal([0, 0, 0], sd=2, corr=CORR)}


@each_example
def test_a_batch_answers_as_its_members(family):
    batch = family.map(lambda _, each, value: np.stack([value, value * (1 if each.name in ("p", "corr") else 2)]))
    x = batch.sample(4, seed=1)
    assert x.shape == (4, 2, *family.mean().shape)
    for i in range(2):
        assert_allclose(batch.logpdf(x)[:, i], batch[i].logpdf(x[:, i]))
        assert_allclose(batch.variance()[i], batch[i].variance())
    assert pickle.loads(pickle.dumps(family)) == batch[0] == eval(repr(family), vars(jd))


@each_example
def test_gradients_and_machine_code(family):
    rows, axis = ex.Axis("row", 5), ex.Axis("element", 3)
    own, values = (axis, axis.twin), {}

    def lift(name, value, axes):
        unknown = ex.unknown(name, axes)
        values[unknown] = np.asarray(value)[None]
        return (unknown + ex.transpose(unknown, axis)) / 2 if axis.twin in axes else unknown

    bound = family.map(lambda _, p, value: ex.known(value) if p.domain.whole else lift(p.name, value, own[: p.rank]))
    bound.axis = axis
    draws, axes = family.sample(5, seed=1), (rows, *own[: family.rank])
    x = ex.known(draws, axes) if family.discrete else lift("x", draws, axes)
    value = ex.total(bound.log_density(x), rows)
    assert ex.evaluate(value, values)[0] == pytest.approx(family.logpdf(draws).sum(), rel=1e-12)
    for holds in (bound.contains(x), *(holds for holds, _ in bound.conditions())):
        assert ex.evaluate(ex.as_expr(holds), values).all()

    differences = []
    for unknown, at in values.items():
        steps = 1e-7 * np.eye(at.size).reshape(-1, *at.shape[1:])
        above, below = (ex.evaluate(value, values | {unknown: at + sign * steps}) for sign in (1, -1))
        differences += list((above - below) / 2e-7)
    slopes = [
        ex.evaluate(g, values, u.axes).ravel() for g, u in zip(ex.gradient(value, [*values]), values, strict=True)
    ]
    assert_allclose(np.concatenate(slopes), differences, rtol=1e-5, atol=1e-6)
    compiled, gradient = compile_kernel(value, [*values])(np.concatenate([at.ravel() for at in values.values()]))
    assert compiled == pytest.approx(family.logpdf(draws).sum(), rel=1e-12)
    assert_allclose(gradient, np.concatenate(slopes), rtol=1e-10, atol=1e-12)


def test_one_number_serves_for_every_element():
    assert jd.Dirichlet(1).pdf([0.1, 0.2, 0.3, 0.4]) == pytest.approx(6)
    assert jd.MultivariateNormal(0, sd=2, corr=CORR).logpdf(MEAN) == pytest.approx(
        stats.multivariate_normal(np.zeros(3), 4 * CORR).logpdf(MEAN)
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jd.Dirichlet({"a": 1, "b": 0}), "positive"),
        (lambda: jd.Dirichlet([2]), "at least two"),
        (lambda: jd.Dirichlet(1).mean(), "how many elements"),
        (lambda: jd.Dirichlet([0.5, 2]).mode(), "no single mode"),
        (lambda: jd.Dirichlet([1, 2]).logpdf([0.2, 0.3, 0.5]), "shape"),
        (lambda: jd.Dirichlet({"a": 1, "b": 2}).logpdf({"a": 0.5, "c": 0.5}), "one value for each"),
        (lambda: jd.Multinomial(3, [0.5, 0.4]), "sum to 1"),
        (lambda: jd.MultivariateNormal(MEAN, COV), "cov="),
        (lambda: jd.MultivariateNormal(MEAN, sd=SD), "corr="),
        (lambda: jd.MultivariateNormal(MEAN, cov=SD), "square matrix"),
        (lambda: jd.MultivariateNormal([0, 0], cov=COV), "one length"),
        (lambda: jd.MultivariateNormal(0, cov=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: jd.MultivariateNormal(0, cov=[[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: jd.MultivariateNormal(0, sd=1, corr=COV), "ones on its diagonal"),
        (lambda: jd.LKJ(2).sample(), "size="),
        (lambda: jd.LKJ(2, size=2.5), "whole number"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(JigoError, match=words):
        call()
