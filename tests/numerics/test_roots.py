import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from jigo.numerics.roots import find_roots, first_whole

ROOTS = np.array([-1e300, -7.5, -1e-300, 0, 3e-200, 1, 12345.678, 1e308])


def everywhere(size):
    return np.full(size, -np.inf), np.full(size, np.inf), np.ones(size)


def test_a_jump_is_found_to_the_last_bit_with_no_slope():
    calls = []

    def jump(x, which):
        calls.append(which)
        return np.where(x >= ROOTS[which], 1.0, -1.0), np.zeros(len(x))

    assert_array_equal(find_roots(jump, *everywhere(len(ROOTS))), ROOTS)
    assert len(calls) < 100


def test_a_smooth_root_takes_a_few_steps():
    targets, calls = np.linspace(0.5, 3, 50), []

    def cube(x, which):
        calls.append(which)
        return x**3 - targets[which], 3 * x**2

    assert_allclose(find_roots(cube, np.zeros(50), np.full(50, np.inf), np.full(50, 1.2)), np.cbrt(targets), rtol=1e-15)
    assert len(calls) < 10
    assert len(calls[-1]) < 50


def test_newton_is_rescued_where_it_would_diverge():
    roots = np.array([-40.0, 9, 1e6])
    found = find_roots(lambda x, i: (np.arctan(x - roots[i]), 1 / (1 + (x - roots[i]) ** 2)), *everywhere(3))
    assert_allclose(found, roots, rtol=1e-15)


def test_nan_counts_as_beyond_the_root():
    def function(x, _):
        return np.where(abs(x) > 1e3, np.nan, np.sign(x - 50)), np.zeros(len(x))

    assert find_roots(function, *everywhere(1)) == 50


def test_no_crossing_gives_a_bound():
    roots = np.array([-5.0, 5])
    found = find_roots(lambda x, i: (x - roots[i], np.ones(len(x))), np.full(2, -1.0), np.full(2, 2.0), np.zeros(2))
    assert_array_equal(found, [-1, 2])


def test_first_whole_from_any_start():
    firsts = np.array([-1e18, -3, 0, 1, 77, 4e12 + 1, 1e200])
    lower, upper, _ = everywhere(len(firsts))
    for start in (0, -50.5, 1e15, np.nan, np.inf):
        found = first_whole(lambda x, i: x >= firsts[i], lower, upper, np.full(len(firsts), start))
        assert_array_equal(found, firsts)


def test_first_whole_keeps_to_its_bounds():
    firsts = np.array([-9, 4, 99])

    def holds(x, which):
        assert np.all((x >= 2) & (x <= 10))
        return x >= firsts[which]

    assert_array_equal(first_whole(holds, np.full(3, 2.0), np.full(3, 10.0), np.array([50.0, 0, 3])), [2, 4, 10])
