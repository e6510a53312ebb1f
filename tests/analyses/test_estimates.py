import json
import pickle

import numpy as np
import pytest
from scipy import stats

import jigo as jg

BUYERS = {"successes": "k", "trials": "n"}


def test_rows_are_summed_and_gaps_counted():
    rows = {"g": ["a", "b", "a", None, "b", "b"], "k": [3, 1, 4, 2, None, 0], "n": [10, 20, 30, 5, 5, 0]}
    found = jg.rates(rows, **BUYERS, by="g", pool=False, threshold=0.1, forecast=50, prob=0.9)
    first = found.to_dict()["table"][0]
    assert found["rate"]["a"].distribution == jg.Beta(8, 34)
    assert found.priors == {"rate": jg.Beta(1, 1)}
    assert (first["label"], first["rank"], first["raw"]) == ("a", 1, pytest.approx(7 / 40))
    assert first["chance_above"] == pytest.approx(stats.beta(8, 34).sf(0.1))
    assert (first["forecast_lower"], first["forecast_upper"]) == stats.betabinom(50, 8, 34).interval(0.9)
    assert found.notes == [f"1 row with {why} was left out." for why in ("no k", "no g", "0 n")]


def test_one_mean_has_students_interval():
    values = np.random.default_rng(0).normal(5e9, 2e3, 30)
    found = jg.means({"y": values}, value="y").columns
    lower, upper = stats.t(29, values.mean(), stats.sem(values)).interval(0.95)
    assert [found["lower"][0], found["upper"][0]] == pytest.approx([lower, upper], abs=0.005 * (upper - lower))


def test_a_wild_group_does_not_widen_the_others():
    values = np.random.default_rng(0).normal(0, [1, 1, 30], (50, 3))
    found = jg.means({"g": list("abc") * 50, "y": values.ravel()}, value="y", by="g", pool=False, seed=0)
    assert found.estimate.sd() == pytest.approx(stats.sem(values), rel=0.2)


def _spending(random, means, chance):
    return means * random.lognormal(-1.125, 1.5, means.shape) * (random.random(means.shape) < chance) / chance


@pytest.mark.parametrize(("rows", "chance", "pool"), [(30, 1, False), (200, 0.1, False), (5, 1, True), (20, 0.2, True)])
def test_means_of_a_long_tail_keep_their_coverage_and_their_average(rows, chance, pool):
    random, g = np.random.default_rng(0), np.arange(400 * rows) % 400
    truth = random.lognormal(0, 0.4, 400)
    values = _spending(random, truth[g], chance)
    found = jg.means({"g": g, "y": values}, value="y", by="g", pool=pool, seed=0)
    lower, upper = found.estimate.interval()
    assert np.mean((lower < truth) & (truth < upper)) > 0.88
    assert not pool or found["average"].mean() == pytest.approx(values.mean(), rel=0.02)


@pytest.mark.parametrize("by", [None, "g"])
def test_a_forecast_of_spending_is_not_negative(by):
    values = _spending(np.random.default_rng(0), np.ones(300), 0.5)
    found = jg.means({"g": np.arange(300) % 3, "y": values}, value="y", by=by, forecast=5, seed=0).columns
    assert 0 <= found["forecast_lower"][0] < 5 * found["raw"][0] < found["forecast_upper"][0]


def test_counts_allow_for_overdispersion():
    orders = np.random.default_rng(0).negative_binomial(3, 0.1, 200)
    found = jg.counts({"orders": orders}, events="orders").columns
    assert found["estimate"][0] == pytest.approx(orders.mean(), rel=0.02)
    assert found["upper"][0] - found["lower"][0] == pytest.approx(2 * 1.96 * stats.sem(orders), rel=0.15)


@pytest.mark.parametrize(
    ("analysis", "options", "rows"),
    [
        (jg.rates, BUYERS, {"g": ["a", "b"], "k": 0, "n": [50, 900]}),
        (jg.rates, BUYERS, {"g": "a", "k": 7, "n": 7}),
        (jg.rates, BUYERS, {"g": ["a", "b", "c"], "k": [1, 3, 2], "n": 1e6}),
        (jg.counts, {"events": "k", "exposure": "n"}, {"g": ["a", "b"], "k": 0, "n": 7}),
        (jg.counts, {"events": "k", "exposure": "n"}, {"g": ["a", "b"], "k": [3e9, 5e9], "n": 7}),
        (jg.means, {"value": "y"}, {"g": ["a", "a", "a", "b"], "y": [3e9, 4e9, 2e9, 5e9]}),
        (jg.means, {"value": "y"}, {"g": ["a", "a", "b"], "y": 4}),
    ],
)
def test_edges(analysis, options, rows):
    for row in json.loads(json.dumps(analysis(rows, **options, by="g").to_dict(), allow_nan=False))["table"]:
        assert row["lower"] < row["estimate"] < row["upper"]
        if row["raw"]:
            assert row["lower"] <= row["raw"] <= row["upper"] + 1e-3
            assert 0.4 < row["estimate"] / row["raw"] < 2.5
        else:  # the rule of three
            assert row["upper"] < 3 / row["size"]


def test_saved_updated_and_printed_as_code(tmp_path):
    key, first = 'the "shop"', {'the "shop"': ["007", "x')"], "rate": [1.0, 3.0], "s e": 0.5}
    found = jg.means(first, value="rate", se="s e", by=key, pool=False, prior="Normal(0, 1)")
    found.update({key: "007", "rate": 2, "s e": 0.5}, batch="monday").save(tmp_path / "a.jigo")
    loaded = pickle.loads(pickle.dumps(jg.load(tmp_path / "a.jigo")))
    assert loaded["mean"]["007"].mean() == pytest.approx(4 * (1 + 2) / 9)
    assert loaded.predict({key: "007", "s e": 1})["rate_"][0].variance() == pytest.approx(1 + 1 / 9)
    with pytest.raises(jg.JigoError, match="count them twice"):
        loaded.update(first, batch="monday")
    exec(loaded.code(), names := {})
    assert jg.fit(names["means"], loaded.data)["mean"].mean() == pytest.approx([12 / 9, 12 / 5])
    assert jg.means(first, **found.options).to_dict() == found.to_dict()


def test_a_default_prior_leaves_a_small_busy_group_alone():
    rows = {"g": ["kiosk", "mall"], "k": [400, 1000], "days": [1, 100_000]}
    found = jg.counts(rows, events="k", exposure="days", by="g", pool=False)
    assert found["rate"].mean() == pytest.approx([400, 0.01], rel=0.01)


def test_a_prior_that_overrules_the_data_is_named():
    rows = {"g": ["a", "b"], "k": [50, 300], "n": 1000}
    assert "conflicts with the data: it holds the estimate for b" in (
        jg.rates(rows, **BUYERS, by="g", pool=False, prior="Beta(100, 1900)").reading
    )
    assert "conflict" not in jg.rates(rows, **BUYERS, by="g", pool=False, prior="Beta(1, 9)").reading


@pytest.mark.parametrize("pool", [False, True])
def test_rates_allow_for_the_spread_between_rows(pool):
    random, g = np.random.default_rng(0), np.arange(1800) % 3
    n = random.integers(1, 80, len(g))
    k = random.binomial(n, random.beta(1 + g, 9))
    rates = np.bincount(g, k) / np.bincount(g, n)
    delta_method = np.sqrt(np.bincount(g, (k - rates[g] * n) ** 2)) / np.bincount(g, n)
    found = jg.rates({"g": g, "k": k, "n": n}, **BUYERS, by="g", pool=pool, forecast=20_000, seed=0)
    assert found.estimate.sd() == pytest.approx(delta_method, rel=0.06)
    top = found.to_dict()["table"][0]  # 20,000 more trials are about as many as were seen, and vary as much again
    expected = 2 * 1.96 * 20_000 * delta_method[2] * np.sqrt(1 + n[g == 2].sum() / 20_000)
    assert top["forecast_upper"] - top["forecast_lower"] == pytest.approx(expected, rel=0.1)
    assert not pool or 0 < top["shrinkage"] < 0.05
    summed = jg.rates({"g": g, "k": k, "n": n}, **BUYERS, by="g", pool=False, independent=True)
    assert summed["rate"][0].distribution == jg.Beta(1 + k[g == 0].sum(), 1 + (n - k)[g == 0].sum())


@pytest.mark.parametrize("views", [5, 30, 300])
def test_many_groups_of_few_users_keep_their_average_and_their_coverage(views):
    random, g = np.random.default_rng(0), np.arange(16_000) % 2000
    truth = random.beta(6, 194, 2000)
    rows = {"g": g, "k": random.binomial(views, truth[g] * random.gamma(2, 0.5, len(g))), "n": views}
    found = jg.rates(rows, **BUYERS, by="g")
    lower, upper = found.estimate.interval(0.9)
    assert found["average"].mean() == pytest.approx(rows["k"].mean() / views, rel=0.03)
    # With one event to a group, the spread between rows passes for spread between groups, which errs on the wide side.
    assert 0.87 < np.mean((lower < truth) & (truth < upper)) < (0.96 if views == 5 else 0.93)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"k": [1, 5], "n": 4}, {}, "In row 1, k is 5"),
        ({"k": 0.5, "n": 4}, {}, "whole number"),
        ({"k": [], "n": []}, {}, "none with a result"),
        ({"k": 1, "n": 4}, {"threshold": 5}, "write 0.05 for 5%"),
        ({"k": 1, "n": 4}, {"prior": "Normal(0, 1)"}, "from 0 to 1"),
        ({"k": 1, "n": 4}, {"prior": "print(1)"}, "must be a distribution"),
    ],
)
def test_mistakes(rows, options, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.rates(rows, **BUYERS, **options)


@pytest.mark.parametrize(
    ("analysis", "options", "words"),
    [
        (jg.rates, {"successes": "clk", "trials": "imp"}, ["The clk rate is", "next 7 trials"]),
        (jg.rates, {"successes": "buyers", "trials": "visitors"}, ["rate of buyers per visitor", "next 7 visitors"]),
        (jg.rates, {"successes": "clk", "trials": "imp", "name": "CTR", "unit_name": "search"}, ["CTR", "7 searches"]),
        (jg.counts, {"events": "buyers", "unit_name": "days"}, ["number of buyers per day", "next 7 days"]),
        (jg.counts, {"events": "buyers", "exposure": "air_time"}, ["per unit of air time", "7 units of air time"]),
        (jg.means, {"value": "air_time", "by": "imp", "unit_name": "city"}, ["for imp 40", "next 7 cities"]),
    ],
)
def test_a_reading_names_things_in_english(analysis, options, words):
    rows = {"clk": 3, "imp": 40, "buyers": 3, "visitors": 40, "air_time": 2.5}
    assert [each for each in words if each not in analysis(rows, **options, forecast=7).reading] == []
