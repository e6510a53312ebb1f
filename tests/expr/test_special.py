"""The special functions on NumPy arrays, and their derivatives, against mpmath."""

import itertools
from functools import cache

import mpmath as mp
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

from jigo import expr as ex
from jigo.expr.incomplete import beta_tail, gamma_tails
from jigo.expr.series import Dual, array_loop, continued_fraction


def with_partials(op, *args):
    value = op(*args)
    return np.array([value, *op.partials(value, *args)])


def stirling(a):
    return mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2


def log_ndtr(a):
    return mp.log(mp.ncdf(a)) if a < 0 else mp.log1p(-mp.ncdf(-a))


@pytest.mark.parametrize(
    ("op", "function", "points", "rtol", "atol"),
    [
        (ex.stirling, stirling, np.geomspace(8, 1e18, 30), 1e-15, 0),
        (ex.stirling, stirling, np.geomspace(1e-9, 8, 60), 2e-15, 5e-15),
        (ex.log1pmx, lambda a: mp.log1p(a) - a, np.geomspace(1e-18, 1e6, 60), 1e-15, 0),
        (ex.log1pmx, lambda a: mp.log1p(a) - a, -np.geomspace(1e-18, 0.999, 60), 1e-15, 0),
        (ex.log_ndtr, log_ndtr, -np.geomspace(1e-3, 1e12, 30), 2e-15, 0),
        # SciPy rounds a², which costs a² units in the last place.
        (ex.log_ndtr, log_ndtr, np.linspace(0, 37, 30), 37**2 * 4e-16, 0),
    ],
)
def test_values_and_derivatives(op, function, points, rtol, atol):
    with mp.workdps(80):
        expected = [(float(function(a)), float(mp.diff(function, a))) for a in map(mp.mpf, points)]
    assert_allclose(with_partials(op, points).T, expected, rtol=rtol, atol=atol)


def test_edges():
    assert_array_equal(ex.stirling([0, inf, nan]), [inf, 0, nan])
    assert_array_equal(ex.stirling_derivative([0, inf, nan]), [-inf, 0, nan])
    assert_array_equal(ex.log1pmx([-2, -1, 0, inf, nan]), [nan, -inf, 0, -inf, nan])


@cache
def legendre_rule():
    return mp.calculus.quadrature.GaussLegendre(mp.mp).calc_nodes(4, 170)


def both_tails(density, start, below, scale):
    """The logs of the lower and upper tails, each with its derivatives in the shapes and in `start`.

    mpmath's own incomplete functions give up on large shapes, so this integrates outwards from `start`.
    `density(v)` gives a log density, then its derivatives in the shapes.
    """
    height, *slopes = density(start)
    sums, near, far = np.zeros(1 + len(slopes), object), mp.mpf(0), min(scale, 1)
    outwards = -1 if below else 1
    while density(start + outwards * near)[0] > height - 50:
        for node, weight in legendre_rule():
            log, *slopes = density(start + outwards * (near + (far - near) * (node + 1) / 2))
            sums += np.array([1, *slopes]) * (weight * (far - near) / 2 * mp.exp(log))
        near, far = far, 3 * far
    tail, *slopes = *sums, -outwards * mp.exp(height)
    this = [mp.log(tail), *(slope / tail for slope in slopes)]
    other = [mp.log1p(-tail), *(slope / (tail - 1) for slope in slopes)]
    return np.array([this, other] if below else [other, this])


@mp.workdps(50)
def gamma_reference(a, x):
    a, x = mp.mpf(a), mp.mpf(x)
    normaliser, psi = mp.loggamma(a), mp.digamma(a)

    def density(v):  # of log x
        return a * v - mp.exp(v) - normaliser, v - psi

    tails = both_tails(density, mp.log(x), x < a + 1, 1 / (abs(a - x) + mp.sqrt(x)))
    return (tails / [1, 1, x]).astype(float)


@mp.workdps(50)
def beta_reference(a, b, x, y):
    a, b, x, y = map(mp.mpf, (a, b, x, y))
    x, y = (x, 1 - x) if x < y else (1 - y, y)
    normaliser = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    psi_a, psi_b = (mp.digamma(shape) - mp.digamma(a + b) for shape in (a, b))

    def density(v):  # of log(x/y)
        log_y = -mp.log(1 + mp.exp(v))
        return a * v + (a + b) * log_y - normaliser, v + log_y - psi_a, log_y - psi_b

    scale = 1 / (abs(a * y - b * x) + mp.sqrt((a + b) * x * y))
    tails = both_tails(density, mp.log(x / y), (a + 1) * y > (b + 1) * x, scale)
    return (tails / [1, 1, 1, x * y]).astype(float)


@mp.workdps(30)
def test_the_references_agree_with_mpmath_where_it_converges():
    def gamma(a, x):
        return mp.log(mp.gammainc(a, x, regularized=True))

    def beta(a, b, x):
        return mp.log(mp.betainc(a, b, 0, x, regularized=True))

    for function, point, actual in [
        (gamma, (0.01, 0.5), gamma_reference(0.01, 0.5)[1]),
        (beta, (30.5, 0.25, 0.75), beta_reference(30.5, 0.25, 0.75, 0.25)[0]),
    ]:
        slopes = [mp.diff(function, point, order) for order in np.eye(len(point), dtype=int).tolist()]
        assert_allclose(actual, np.array([function(*point), *slopes], float), rtol=1e-15)


def assert_close(actual, expected, tolerance):
    """Relatively. A log near 0 is an exponential, which magnifies the error of its exponent."""
    expected = np.where(expected[0] == 0, 0, expected)  # derivatives underflow with the other tail
    exponent = -np.log(np.clip(np.abs(expected[0]), 1e-300, 0.1))
    assert np.max(np.abs(actual - expected) / (np.abs(expected) + 1e-290) / (tolerance * exponent)) <= 1


DEVIATIONS = np.array([-30, -3.1, -2.9, -0.3, 0, 1, 3.1, 8])


@pytest.mark.parametrize("a", [1e-3, 0.5, 3, 47.3, 999, 1001, 1e6, 1e12])
def test_incomplete_gamma(a):
    x = np.r_[a + DEVIATIONS * np.sqrt(a), 1e-250, a / 3, a + 0.99, a + 1, 3 * a + 800, 1e20]
    x = x[x > 0]
    expected = np.array([gamma_reference(a, each) for each in x]).transpose(1, 2, 0)
    with np.errstate(all="ignore"):
        without_scipy = np.reshape(gamma_tails(array_loop, np.array(a), x), (2, 3, -1))
    tolerance = 1e-13 + 1e-14 / a
    for op, own, tail in zip([ex.log_gamma_lower, ex.log_gamma_upper], without_scipy, expected, strict=True):
        assert_close(own, tail, tolerance)
        assert_close(with_partials(op, a, x), tail, 1e-11)


@pytest.mark.parametrize(
    ("a", "b"),
    [(1e-3, 1e-3), (1e-3, 20), (2, 5), (40.5, 0.5), (900, 3e3), (1001, 1e9), (1e12, 0.5), (1e12, 3e11)],
)
def test_incomplete_beta(a, b):
    spread = min(np.sqrt(1 / a + 1 / b), 1)
    switch = np.log((a + 1) / (b + 1))
    logit = np.r_[np.log(a / b) + DEVIATIONS * spread, -600, switch - 0.01, switch + 0.01, 100]
    x, y = ex.logistic(logit), ex.logistic(-logit)
    lower, upper = np.array([beta_reference(a, b, *point) for point in zip(x, y, strict=True)]).transpose(1, 2, 0)
    # Rounding x alone moves it by √shape units in the last place of a standard deviation.
    tolerance = 1e-13 + 1e-14 / min(a, b) + 1e-15 * np.sqrt(min(a, b))
    upper = upper[[0, 2, 1, 3]] * np.c_[[1, 1, 1, -1]]
    for args, expected in [((a, b, x, y), lower), ((b, a, y, x), upper)]:
        with np.errstate(all="ignore"):
            assert_close(np.array(beta_tail(array_loop, *map(np.asarray, args))), expected, tolerance)
        *rest, by_x, by_y = with_partials(ex.log_beta_lower, *args)
        assert_close(np.array([*rest, by_x - by_y]), expected, max(tolerance, 1e-11))


def test_tails_that_are_exactly_0_or_1_have_no_slope():
    a, x = np.array([(2, 0), (2, inf), (0, 3), (0, 0), (inf, 3)]).T
    flat = np.zeros(5)
    assert_array_equal(with_partials(ex.log_gamma_lower, a, x), [[-inf, 0, 0, 0, -inf], flat, flat])
    assert_array_equal(with_partials(ex.log_gamma_upper, a, x), [[0, -inf, -inf, -inf, 0], flat, flat])
    a, b, x = np.array([(2, 3, 0), (2, 3, 1), (0, 3, 0), (2, 0, 1), (inf, 3, 0.5)]).T
    assert_array_equal(with_partials(ex.log_beta_lower, a, b, x, 1 - x), [[-inf, 0, 0, -inf, -inf], *[flat] * 4])


@pytest.mark.parametrize(("bad", "place"), list(itertools.product([-1.0, nan], range(3))))
def test_arguments_out_of_range_give_nan(bad, place):
    a, b, x = np.where(np.arange(3) == place, bad, 0.5)
    assert np.isnan(ex.log_beta_lower(a, b, x, 1 - x))
    assert np.isnan(ex.log_gamma_upper(np.minimum(a, b), x))


def test_a_fraction_that_does_not_converge_is_nan():
    # 1 + c/(1 + c/(1 + …)) is ½ + √(¼ + c), and has no limit below c = −¼.
    c, one = Dual(np.array([2.0, -0.7]), (1,)), Dual(1.0, (0,))
    fraction = continued_fraction(array_loop, np.True_, one, lambda m: (c, one))
    assert_allclose(fraction.value, [2, nan], rtol=1e-15)
    assert_allclose(fraction.derivatives[0][0], 1 / 3, rtol=1e-15)
