"""A take along two axes at once holds nothing as large as one take after another would, and hides nothing."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import jigo as jg
from jigo import expr as ex
from jigo.compiler import compile_kernel

STORE, DAY, ROW = ex.Axis("store", 30), ex.Axis("day", 140), ex.Axis("row", 900)
RNG = np.random.default_rng(0)
STORES, DAYS, POINT = RNG.integers(30, size=900), RNG.integers(140, size=900), RNG.normal(size=(30, 140))
U = ex.unknown("u", [STORE, DAY])
TAKEN = ex.take_all(U, {STORE: ex.known(STORES, [ROW]), DAY: ex.known(DAYS, [ROW])})


def test_its_value_and_gradient():
    value = ex.total(ex.exp(TAKEN), ROW)
    assert max(x.size for x in ex.walk([value, *ex.gradient(value, [U])])) == U.size
    assert_allclose(ex.evaluate(TAKEN, {U: POINT[None]})[0], POINT[STORES, DAYS])
    expected = np.zeros_like(POINT)
    np.add.at(expected, (STORES, DAYS), np.exp(POINT[STORES, DAYS]))
    assert_allclose(compile_kernel(value, [U])(POINT)[1], expected.ravel())


def test_the_analyses_see_through_it():
    for places in (ex.place_read(TAKEN, U), ex.element_of(TAKEN).places):
        assert_array_equal([ex.array(each) for each in places], [STORES, DAYS])
    numbers = np.arange(900.0)
    readers = ex.readers_of(TAKEN, ex.Readers((ROW,), numbers, numbers))[U]
    assert readers.first[STORES[0], DAYS[0]] == 0 and np.isfinite(readers.first).sum() == len(set(STORES * 140 + DAYS))
    assert ex.value_range(TAKEN, {U: ex.Range(np.array(1.0), np.array(2.0), True)}).lower.tolist() == [1] * 900


def test_rates_by_two_keys_stay_exact():
    @jg.model
    def m(store, day, y):
        jg.observe(y, jg.Poisson(jg.prior("rate", jg.Gamma(2, rate=1), per=(store, day))[store, day]))

    y = RNG.poisson(3, 900)
    post, own = jg.fit(m, {"store": STORES, "day": DAYS, "y": y}), (STORES[0] == STORES) & (DAYS[0] == DAYS)
    new = post.predict({"store": STORES, "day": DAYS})["y"]
    assert post["rate"].method == new.method == "exact"
    assert new.mean()[0] == approx((2 + y[own].sum()) / (1 + own.sum()))
