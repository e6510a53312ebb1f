"""Quadrature in one dimension and over plates, against closed forms."""

import numpy as np
import pytest
from scipy import special, stats

from jigo.numerics.quadrature import Unreliable, integrate, integrate_each


def normal(z, mean=0.0, sd=1.0):
    return -0.5 * ((z - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def log_gamma(z, shape):
    return shape * z - np.exp(z) - special.gammaln(shape)


def student(z, df):
    return -(df + 1) / 2 * np.log1p(z * z / df) - special.betaln(df / 2, 0.5) - np.log(df) / 2


def box(z, low, high):
    return np.where((low < z) & (z < high), -np.log(high - low), np.nan)


def halves(a, b):
    return np.logaddexp(np.fmax(a, -np.inf), np.fmax(b, -np.inf)) - np.log(2)


def solve(f):
    return integrate(lambda points: f(points[:, 0]), np.zeros(1))


# Each is a normalised log density, with its cdf.
CASES = {
    "normal": (lambda z: normal(z, 0.3, 0.7), stats.norm(0.3, 0.7).cdf),
    "far and narrow": (lambda z: normal(z, 1e9, 1e-3), stats.norm(1e9, 1e-3).cdf),
    "tiny": (lambda z: normal(z, 0, 1e-12), stats.norm(0, 1e-12).cdf),
    "wide": (lambda z: normal(z, -1e7, 1e9), stats.norm(-1e7, 1e9).cdf),
    "gamma of shape 0.01": (lambda z: log_gamma(z, 0.01), stats.loggamma(0.01).cdf),
    "cauchy": (lambda z: student(z - 40, 1), stats.cauchy(40).cdf),
    "half-cauchy": (lambda z: np.log(2 / np.pi) + z - np.log1p(np.exp(2 * z)), stats.hypsecant.cdf),
    "kink": (lambda z: -np.abs(z - 0.3) - np.log(2), stats.laplace(0.3).cdf),
    "edge": (lambda z: np.where(z > 1, 1 - z, -np.inf), stats.expon(1).cdf),
    "two bumps": (
        lambda z: halves(normal(z, -3, 0.01), normal(z, 40, 0.02)),
        lambda z: (stats.norm.cdf(z, -3, 0.01) + stats.norm.cdf(z, 40, 0.02)) / 2,
    ),
    "two islands": (
        lambda z: halves(box(z, 1, 2), box(z, 7, 7.5)),
        lambda z: (stats.uniform.cdf(z, 1, 1) + stats.uniform.cdf(z, 7, 0.5)) / 2,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_normaliser_and_draws(name):
    f, cdf = CASES[name]
    found = solve(f)
    assert abs(found.log_normaliser) <= found.error < 2e-9
    assert found.nodes.shape == (len(found.weights), 1)
    assert found.weights.sum() == pytest.approx(1)
    draws = found.draw(np.random.default_rng(1), 100_000)
    assert draws.shape == (100_000, 1)
    assert stats.kstest(draws[:, 0], cdf).pvalue > 1e-4


@pytest.mark.long
@pytest.mark.parametrize("name", ["normal", "gamma of shape 0.01", "cauchy", "kink", "two islands"])
def test_ten_million_draws_show_no_grid(name):
    f, cdf = CASES[name]
    levels = cdf(solve(f).draw(np.random.default_rng(2), 10**7)[:, 0])
    for bins in (20, 2000):
        assert stats.chisquare(np.histogram(levels, bins, (0, 1))[0]).pvalue > 1e-4


def test_mass_lost_to_underflow_is_in_the_error():
    found = solve(lambda z: -0.98 * np.log(np.exp(z)) - np.exp(z) + z - special.gammaln(0.02))
    assert 1e-7 < -found.log_normaliser <= found.error


def test_an_island_is_found_beside_one_that_falls_to_nothing():
    found = solve(lambda z: halves(stats.beta.logpdf(z, 3, 3, -1, 2), stats.beta.logpdf(z, 3, 3, 30, 1)))
    assert abs(found.log_normaliser) <= found.error


def test_a_smooth_density_takes_few_calls():
    sizes = []
    found = solve(lambda z: sizes.append(len(z)) or log_gamma(z, 30))
    assert len(sizes) <= 5
    assert found.evaluations == sum(sizes) < 500


def test_two_modes_of_one_polynomial():
    # ∫ exp(−(z² − a)²/2s²) dz tends to √(2π)·s/√a, with a relative correction of 3s²/8a².
    for a in np.linspace(1, 9, 30):
        found = solve(lambda z, a=a: normal(z * z, a, 1e-3))
        assert found.log_normaliser == pytest.approx(-np.log(a) / 2 + 3e-6 / 8 / a**2, abs=1e-9)


@pytest.mark.parametrize("noise", [1e-7, 1e-5])
def test_noise_is_reported(noise):
    rng = np.random.default_rng(3)
    found = solve(lambda z: normal(z) + noise * rng.normal(size=z.shape))
    assert abs(found.log_normaliser) <= found.error
    assert noise / 10 < found.error < 10 * noise


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda z: 0 * z, "improper"),
        (lambda z: -0.5 * np.log1p(z * z), "improper"),
        (lambda z: np.logaddexp(normal(z), -100), "improper"),
        (lambda z: -np.exp(-z) + 0 * np.exp(z), "overflow"),
        (lambda z: z * np.nan, "no point"),
        (lambda z: normal(z) + np.sin(1e6 * z), "too rough"),
    ],
)
def test_refusals(f, words):
    with pytest.raises(Unreliable, match=words):
        solve(f)


def test_the_stated_error_holds_for_random_mixtures():
    rng = np.random.default_rng(4)
    shapes = [
        lambda z, _: normal(z),
        lambda z, u: log_gamma(z, 10 ** (3 * u - 1.5)),
        lambda z, u: student(z, 0.8 + 10 * u),
        lambda z, u: normal(z) + np.log(2) + special.log_ndtr(30 * u * z),
        lambda z, _: -np.abs(z) - np.log(2),
    ]
    answered = 0
    for _ in range(300):
        scale = 10 ** rng.uniform(-8, 6)
        place = scale * rng.normal() * 10 ** rng.uniform(0, 5)
        first, second = rng.choice(shapes, 2)
        u, share = rng.random(), rng.choice([0, 0.5, 1e-3])
        gap, ratio = rng.normal() * 10 ** rng.uniform(0, 3), 2 ** rng.uniform(-1, 1)
        # A bump under another's heavier tail can hide from any search, so distant bumps share a shape.
        second = second if abs(gap) < 5 else first

        def f(z, first=first, second=second, numbers=(place, scale, u, share, gap, ratio)):
            place, scale, u, share, gap, ratio = numbers
            z = (z - place) / scale
            parts = first(z, u) + np.log1p(-share), second((z - gap) / ratio, u) + np.log(share / ratio)
            return np.logaddexp(*parts) - np.log(scale)

        try:
            found = solve(f)
        except Unreliable:
            continue
        answered += 1
        assert abs(found.log_normaliser) <= found.error, f.__defaults__
    assert answered > 290


@pytest.fixture(scope="module")
def plate():
    """Betas on the logit scale, each moved and stretched."""
    rng = np.random.default_rng(5)
    a, b = 10 ** rng.uniform(-0.7, 3, (2, 300))
    place, scale = 100 * rng.normal(size=300), 10 ** rng.uniform(-3, 3, 300)

    def f(points):
        z = (points - place) / scale
        return a * special.log_expit(z) + b * special.log_expit(-z)

    return integrate_each(f, np.zeros(300)), a, b, place, scale


def test_a_plate_has_a_normaliser_and_a_rule_for_each_member(plate):
    found, a, b, place, scale = plate
    assert np.abs(found.log_normaliser - special.betaln(a, b) - np.log(scale)).max() <= found.error < 1e-8
    coarse = found.coarse()
    assert len(coarse[0]) <= 64
    for (nodes, weights), tolerance in (((found.nodes, found.weights), 1e-8), (coarse, 1e-4)):
        means = (weights * special.expit((nodes - place) / scale)).sum(0)
        np.testing.assert_allclose(means, a / (a + b), rtol=0, atol=tolerance)


def test_a_plate_draws_each_member_independently(plate):
    found, a, b, place, scale = plate
    z = (found.draw(np.random.default_rng(6), 500) - place) / scale
    levels = np.where(z < 0, special.betainc(a, b, special.expit(z)), special.betaincc(b, a, special.expit(-z)))
    assert stats.kstest(levels.ravel(), "uniform").pvalue > 1e-4
    assert abs(np.corrcoef(levels[:, 1:].ravel(), levels[:, :-1].ravel())[0, 1]) < 4 / np.sqrt(levels.size)


def test_one_improper_member_refuses_the_plate():
    with pytest.raises(Unreliable, match="for 1 of the 3 labels"):
        integrate_each(lambda z: -z * z * [1, 0, 2], np.zeros(3))
