"""lag, cumsum, scan and .per(time) in a model, against loops in NumPy."""

import datetime as dt
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special

import jigo as jg

RNG = np.random.default_rng(0)
STORES, WEEKS = np.repeat(["a", "b", "c"], 40), np.tile(np.arange(40), 3)
X, ORDER = RNG.exponential(size=(120, 2)), RNG.permutation(120)
PANEL = {"store": STORES[ORDER], "week": WEEKS[ORDER], "x": X[ORDER, 0], "X": {"tv": X[ORDER, 0], "web": X[ORDER, 1]}}


def derived(function, data=PANEL, **values):
    def model(store, week, x, X):
        jg.derived("found", function(store=store, time=jg.timeline(week), week=week, x=x, X=X))

    return jg.simulate(pickle.loads(pickle.dumps(jg.model(model))), data, values, draws=1)["found"]


def carried(x, decay, start=0.0):
    found = []
    for each in x:
        found.append(start := decay * start + each)
    return np.array(found)


def test_lags_and_running_sums_of_each_series():
    grid = X[:, 0].reshape(3, 40)
    lagged = derived(lambda store, time, x, **_: jg.lag(x.per(store, time), along=time, steps=2, fill=-1))
    assert_allclose(lagged.mean(), np.column_stack([np.full((3, 2), -1), grid[:, :-2]]))
    sums = derived(lambda store, time, week, x, **_: jg.cumsum(x.per(store, time), along=time)[store, week])
    assert_allclose(sums.mean(), grid.cumsum(1).ravel()[ORDER])


def test_a_running_sum_along_any_ordered_plate():
    def steps(**_):
        dose = jg.plate("dose", ["low", "mid", "high"])
        return jg.cumsum(jg.prior("step", jg.HalfNormal(1), per=dose), along=dose)

    assert_allclose(derived(steps, step=[1, 2, 4]).mean(), [1, 3, 7])


def test_a_scan_by_store_and_channel():
    def stock(store, time, X, **_):
        decay = jg.prior("decay", jg.Beta(2, 2), per=X.columns)
        return jg.scan(lambda before, spend: decay * before + spend, 0, X.per(store, time), along=time)

    found = derived(stock, decay={"tv": 0.8, "web": 0.3})
    assert found.plates == ("store", "week", "X.columns")
    assert_allclose(found.mean(), [carried(each, np.array([0.8, 0.3])) for each in X.reshape(3, 40, 2)])


def test_a_step_may_cross_plates_and_carry_a_tuple():
    def both(store, time, x, X, **_):
        rate = jg.prior("rate", jg.Beta(2, 2), per=X.columns)

        def step(before, now):
            total, each = before
            return total + each["tv"] - each.mean(X.columns), rate * each + now // 1

        start = (1, jg.prior("start", jg.Normal(0, 1), per=X.columns))
        return jg.scan(step, start, x.per(store, time), along=time)[0]

    each = np.array([carried(row // 1, np.array([0.5, 0.1]), np.array([2.0, 3])) for row in X[:, 0].reshape(3, 40)])
    gaps = np.column_stack([np.full(3, -0.5), (each[..., 0] - each.mean(-1))[:, :-1]])
    found = derived(both, rate=[0.5, 0.1], start=[2, 3])
    assert found.plates == ("store", "week")
    assert_allclose(found.mean(), 1 + gaps.cumsum(1))


def carry_over(day, spend, y):
    time, decay = jg.timeline(day), jg.prior("decay", jg.Uniform(0, 1))
    stock = jg.scan(lambda before, x: decay * before + x, 0, spend.per(time, fill=0), along=time)
    jg.observe(y, jg.Normal(stock[day], 1))


DAYS = [dt.date(2026, 1, 1) + dt.timedelta(k) for k in range(40)]
OPEN, DECAYS = np.flatnonzero(np.arange(34) % 7 != 3), np.arange(0.00025, 1, 0.0005)
SPEND = np.where(np.arange(40) % 7 != 3, X[:40, 0], 0)
Y = carried(SPEND, 0.6) + RNG.normal(size=40)


def rows(places, **more):
    return {"day": [DAYS[k] for k in places], "spend": SPEND[places], "y": Y[places]} | more


def test_a_closed_day_is_a_step_and_the_stock_carries_into_predictions():
    post = jg.fit(jg.model(carry_over), rows(OPEN[::-1]), seed=1)
    stocks = carried(SPEND, DECAYS, 0 * DECAYS)
    weights = special.softmax(-((Y[OPEN, None] - stocks[OPEN]) ** 2).sum(0) / 2)
    assert post["decay"].mean() == approx(weights @ DECAYS, abs=1e-6)
    ahead = [36, 34, 35]
    assert post.predict(rows(ahead))["y"].mean() == approx(stocks[ahead] @ weights, abs=1e-5)
    # A new row at a fitted step asks what another spend would have done.
    without = carried(np.where(np.arange(40) == 5, 0, SPEND), DECAYS, 0 * DECAYS)[[5, 6]] @ weights
    assert post.predict(rows([5, 6], spend=[0, SPEND[6]]))["y"].mean() == approx(without, abs=1e-5)


def test_a_saved_fit_updates_to_one_fit_whatever_the_order_of_the_batches(tmp_path):
    model = jg.model(carry_over)
    jg.fit(model, rows(OPEN[12:]), seed=1).save(tmp_path / "a.jigo")
    updated, whole = jg.load(tmp_path / "a.jigo").update(rows(OPEN[:12])), jg.fit(model, rows(OPEN), seed=1)
    assert updated["decay"].mean() == approx(whole["decay"].mean(), abs=1e-9)
    assert float(updated.loo()) == approx(float(whole.loo()), abs=0.2)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda time, x, **_: x.per(time), r"name their key too: x.per\(key, week\)"),
        (lambda time, x, **_: jg.lag(x, along=time, fill=0), r"x.per\(week\)"),
        (lambda time, x, **_: jg.scan(lambda before: before + x, 0, along=time), r"x.per\(week\)"),
        (lambda store, time, x, **_: jg.lag(x.per(store, time), along=time), "needs fill="),
        (lambda store, time, x, **_: jg.lag(x.per(store, time), along=time, steps=0, fill=0), "1 or more"),
        (lambda x, **_: jg.cumsum(x), "name a timeline"),
        (lambda store, time, x, **_: jg.cumsum(x.per(store, time), along=store), "no order"),
        (lambda time, **_: jg.cumsum(jg.prior("a", jg.Normal(0, 1)), along=time), "does not run along week"),
        (lambda time, **_: jg.scan(lambda before, x: before, 0, along=time), "must take the value before"),
        (lambda time, **_: jg.scan(lambda before: before[0], (0, 0), along=time), "a tuple of 2"),
        (lambda store, time, x, **_: jg.scan(abs, x.per(store, time), along=time), "cannot be per week"),
    ],
)
def test_mistakes_are_named(function, words):
    with pytest.raises(jg.JigoError, match=words):
        derived(function)


def test_a_step_with_no_row_needs_a_fill():
    with pytest.raises(jg.JigoError, match=r"no value for store 'b' for week 1, .* fill="):
        data = {"store": ["a", "a", "b"], "week": [0, 1, 0], "x": 1, "X": np.ones((3, 1))}
        derived(lambda store, time, x, **_: x.per(store, time), data)
