"""Quadrature in two dimensions, against densities built as a marginal times a conditional."""

import numpy as np
import pytest
from scipy import special, stats

from jigo.distributions.numerical.tabulated import Tabulated
from jigo.numerics.quadrature import Unreliable, integrate


def normal(z, mean=0.0, sd=1.0):
    return -0.5 * ((z - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def log_gamma(z, shape):
    return shape * z - np.exp(z) - special.gammaln(shape)


def solve(f):
    return integrate(lambda points: f(*points.T), np.zeros(2))


# The marginal of a, and the mean and sd of a Normal b given a.
CASES = {
    "normal": (stats.norm(1, 0.3), lambda a: a, lambda a: 0.2),
    "far and narrow": (stats.norm(1e9, 1e-3), lambda a: 0, lambda a: 1e-12),
    "correlated at 1 - 1e-10": (stats.norm(3), lambda a: a, lambda a: np.sqrt(2e-10)),
    "funnel": (stats.norm(0, 3), lambda a: 0, lambda a: np.exp(a / 2)),
    "banana": (stats.norm(), lambda a: a * a, lambda a: 0.05),
    "heavy-tailed spread": (stats.logistic(), lambda a: 4, lambda a: np.sqrt(10 + np.exp(2 * a) / 8)),
    "gamma of shape 0.05": (stats.loggamma(0.05), lambda a: 0, lambda a: 1),
    "student": (stats.t(3), lambda a: a / 2, lambda a: 1),
}


def solved(name, axis):
    """With a as coordinate `axis`."""
    marginal, mean, sd = CASES[name]

    def f(points):
        a, b = points[:, axis], points[:, 1 - axis]
        return marginal.logpdf(a) + normal(b, mean(a), sd(a))

    return integrate(f, np.zeros(2))


def levels(name, axis, draws):
    """Two independent uniforms, if the draws are right."""
    marginal, mean, sd = CASES[name]
    a, b = draws[:, axis], draws[:, 1 - axis]
    return marginal.cdf(a), special.ndtr((b - mean(a)) / sd(a))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("name", CASES)
def test_normaliser_rules_and_draws(name, axis):
    found = solved(name, axis)
    assert abs(found.log_normaliser) <= found.error < 2e-5
    u, v = levels(name, axis, found.nodes)
    assert found.weights @ (u * v) == pytest.approx(1 / 4, abs=1e-5)
    nodes, weights = found.coarse()
    u, v = levels(name, axis, nodes)
    assert len(weights) < len(found.weights) / 2
    assert weights @ (u * v) == pytest.approx(1 / 4, abs=2e-4)
    counts = np.histogram2d(*levels(name, axis, found.draw(np.random.default_rng(1), 50_000)), 12, [(0, 1)] * 2)[0]
    assert stats.chisquare(counts.ravel()).pvalue > 1e-4


@pytest.mark.long
@pytest.mark.parametrize("name", ["normal", "funnel", "banana", "heavy-tailed spread"])
def test_ten_million_draws_show_no_grid(name):
    u, v = levels(name, 1, solved(name, 1).draw(np.random.default_rng(2), 10**7))
    for bins in (6, 100):
        assert stats.chisquare(np.histogram2d(u, v, bins, [(0, 1)] * 2)[0].ravel()).pvalue > 1e-4


@pytest.mark.parametrize("name", ["normal", "funnel", "banana", "heavy-tailed spread", "student"])
def test_a_marginal_is_right_in_its_tails(name):
    exact, table = CASES[name][0], Tabulated(solved(name, 1).marginal(1))
    tails = np.array([0.4, 1e-3, 1e-8, 1e-12])
    np.testing.assert_allclose(table.cdf(exact.ppf(tails)), tails, rtol=1e-5)
    np.testing.assert_allclose(table.sf(exact.isf(tails)), tails, rtol=1e-5)


def test_a_normal_with_a_gamma_precision_has_a_student_marginal():
    found = solve(lambda mean, z: log_gamma(z, 1.5) + normal(mean, 5, np.exp(-z / 2)))
    table, exact = Tabulated(found.marginal(0)), stats.t(3, 5, 1.5**-0.5)
    tails = np.array([0.4, 1e-3, 1e-8, 1e-12])
    np.testing.assert_allclose(table.sf(exact.isf(tails)), tails, rtol=1e-5)
    assert table.variance() == pytest.approx(exact.var(), rel=1e-5)


def test_a_marginal_across_both_arms_of_a_banana():
    table = Tabulated(solve(lambda a, b: normal(a) + normal(b, a * a, 0.3)).marginal(1))
    assert (table.mean(), table.variance()) == pytest.approx((1, 2.09), rel=1e-5)


def test_a_broad_low_slab_under_a_spike_is_counted():
    found = solve(lambda a, b: np.logaddexp(normal(a) + normal(b), normal(a, 0, 1e6) + normal(b, 0, 1e6) - 5))
    assert abs(found.log_normaliser - np.log1p(np.exp(-5))) <= found.error


def test_a_smooth_density_takes_few_calls():
    sizes = []
    found = solve(lambda a, b: sizes.append(len(a)) or log_gamma(a, 5) + normal(b, a))
    assert len(sizes) <= 8
    assert found.evaluations == sum(sizes) < 4000


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda a, b: normal(a), "improper"),
        (lambda a, b: normal(a + b), "improper"),
        (lambda a, b: normal(a) + np.logaddexp(normal(b), -100), "improper"),
        (lambda a, b: a * np.nan, "no point"),
        (lambda a, b: np.logaddexp(normal(a) + normal(b), normal(a, 400) + normal(b, 700)), "second mode"),
    ],
)
def test_refusals(f, words):
    with pytest.raises(Unreliable, match=words):
        solve(f)


def test_the_stated_error_holds_for_random_densities():
    rng = np.random.default_rng(3)
    answered = 0
    for _ in range(120):
        scale = 10 ** rng.uniform(-5, 5, 2)
        place = scale * rng.normal(size=2) * 10 ** rng.uniform(0, 3)
        shear = rng.normal() * 10 ** rng.uniform(-1, 3)
        skew, bend, flare = rng.normal(size=3) * [3, 0.3, 0.3] * rng.integers(2, size=3)
        share, gap = rng.choice([0, 0, 0.3]), rng.normal(size=2) * 10 ** rng.uniform(0, 2.5)
        order = rng.permutation(2)

        def f(points, numbers=(place, scale, shear, skew, bend, flare, share, gap, order)):
            place, scale, shear, skew, bend, flare, share, gap, order = numbers

            def part(a, b):
                return normal(a) + np.log(2) + special.log_ndtr(skew * a) + normal(b, bend * a * a, np.exp(flare * a))

            a, b = ((points - place) / scale).T[order]
            b = b - shear * a
            parts = part(a, b) + np.log1p(-share), part(a - gap[0], b - gap[1]) + np.log(share)
            return np.logaddexp(*np.fmax(parts, -np.inf)) - np.log(scale).sum()

        try:
            found = integrate(f, np.zeros(2))
        except Unreliable:
            continue
        answered += 1
        assert abs(found.log_normaliser) <= found.error, f.__defaults__
    assert answered > 80
