import numpy as np
from numpy.testing import assert_allclose

from jigo.numerics.power_moments import power_integrals, power_sums


def test_integrals_on_any_scale():
    scales = np.array([1e-100, 1, 1e100])
    found = power_integrals(lambda x, which: -x / scales[which], np.zeros(3), np.full(3, np.inf), (1, 2))
    assert_allclose(found, [scales**2, 2 * scales**3], rtol=1e-11)


def test_finite_empty_and_barely_convergent_integrals():
    found = power_integrals(lambda x, _: -2.0001 * np.log(x), np.ones(3), np.array([np.inf, 5, 1]), (1,))
    assert_allclose(found[0], [1e4, 1e4 * (1 - 5**-0.0001), 0], rtol=1e-9)


def test_sums_of_any_length():
    n = np.array([0, 1, 128, 129, 256, 257, 1000, 1e9])
    found = power_sums(lambda x, _: 0 * x, n, (1, 2), terms=128)
    assert_allclose(found, [n * (n + 1) / 2, n * (n + 1) * (2 * n + 1) / 6], rtol=1e-11)
    assert_allclose(power_sums(lambda x, _: -3 * np.log(x), np.array([np.inf]), (1,), 128), [[np.pi**2 / 6]], 1e-11)
