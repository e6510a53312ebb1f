import datetime as dt
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import jigo as jg

NAMES = {"value": "orders", "time": "date", "by": "store", "seed": 1}


def one(times, values, more=(), **options):
    return jg.forecast({"t": times, "y": values, **dict(more)}, value="y", time="t", seed=1, **options)


def rows(table, kept):
    return {name: np.asarray(each)[kept] for name, each in table.items()}


@pytest.fixture(scope="module")
def table(stores):
    return stores(0)[0]


@pytest.fixture(scope="module")
def found(table):
    return jg.forecast(table, horizon=14, **NAMES)


def test_it_finds_each_stores_mean_and_poissons_spread(found, stores, days):
    frame, means = found.to_frame(), stores(0)[1][:, :14].ravel()
    assert list(frame) == ["label", "time", "estimate", "lower", "upper"]
    assert list(frame.time) == days(14, 140) * 6 and list(frame.label[::14]) == [f"s{k}" for k in range(6)]
    assert frame.estimate.to_numpy() == approx(means, rel=0.1)
    assert np.mean((frame.upper - frame.lower) / (3.92 * means**0.5)) == approx(1.05, abs=0.15)
    assert (found.choices["likelihoods"], found.choices["seasons"]) == (["positive"], ["weekly"])
    assert found.choices["seasons_too_long"] == ["yearly"] and found.prediction.method == "laplace"


def test_totals_and_stock_levels_come_from_the_joint_draws(found):
    totals = found.prediction.draws.reshape(-1, 6, 14).sum(2)
    by_store = found.prediction.sum(by="store")
    assert by_store.mean() == approx(totals.mean(0))
    assert by_store.estimate(jg.LinearLoss(under=3, over=1)) == approx(np.quantile(totals, 0.75, axis=0), abs=1.5)
    assert len(found.prediction.sum(by="date")) == 14


def test_shared_shocks_widen_a_total_over_stores(stores):
    table, _ = stores(1, shock=0.2)
    day = jg.forecast(table, horizon=1, **NAMES).prediction.sum()
    assert day.sd() / day.mean() == approx(np.hypot(0.2, 375**-0.5), rel=0.25)


@pytest.mark.long
def test_a_short_series_and_a_new_one_borrow_the_week(table, days):
    is_kept = (table["store"] != "s0") | np.isin(table["date"], days(3, 133))
    future = {"store": ["s0", "s0", "new", "new"], "date": [*days(2, 144), *days(2, 144)]}
    draws = jg.forecast(rows(table, is_kept), future=future, **NAMES).prediction.draws.reshape(-1, 4)
    assert np.log(draws[:, 1::2] / draws[:, ::2]).mean(0) == approx(0.3, abs=0.08)
    assert np.log(draws[:, 2]).std() > 2 * np.log(draws[:, 0]).std()


@pytest.mark.parametrize(
    ("truth", "zero", "likelihood", "family"),
    [
        (stats.nbinom(4, 0.6), 0, "counts", "negative binomial"),
        (stats.lognorm(0.2, scale=50), 0, "positive", "log-logistic"),
        (stats.lognorm(1, scale=50), 0, "positive", "log-Normal"),
        (stats.gamma(1.5, scale=40), 0.4, "zeros", "Gamma"),
        (stats.norm(-2, 5), 0, "any", "logistic"),
    ],
)
def test_each_kind_of_value_gets_its_own_distribution_back(truth, zero, likelihood, family, days):
    rng = np.random.default_rng(2)
    found = one(days(600), truth.rvs(600, random_state=rng) * (rng.random(600) >= zero), horizon=7, seasons=[])
    draws = found.prediction.draws.ravel()
    assert (found.choices["likelihoods"], found.choices["families"]) == ([likelihood], [family])
    # The level is learnt from about the last 100 values, which leaves an error of 0.05 in a probability.
    for x in truth.ppf([0.1, 0.5, 0.9]):
        assert np.mean(draws <= x) == approx(zero + (1 - zero) * truth.cdf(x), abs=0.1)
    assert likelihood == "any" or draws.min() >= 0


def test_a_trend_goes_on_and_a_yearly_season_returns():
    months, rng = pd.date_range("2015-01-31", periods=108, freq="ME"), np.random.default_rng(3)
    truth = 100 * np.exp(0.01 * np.arange(108) + 0.3 * (months.month == 12))
    frame = one(months[:96], (truth * rng.lognormal(0, 0.02, 108))[:96], horizon=12).to_frame()
    assert list(frame.time) == list(months.date[96:]) and frame.estimate.to_numpy() == approx(truth[96:], rel=0.06)


def test_hours_follow_the_local_clock_across_a_change():
    hours = pd.date_range("2026-02-10", "2026-03-10", freq="h", tz="America/New_York", inclusive="left")
    orders = np.random.default_rng(4).poisson(np.where(hours.hour == 12, 30, 3))
    found = one(hours[:-72], orders[:-72], horizon=72, zone="America/New_York")
    frame = found.to_frame()
    assert found.backtest(1).options["period"] == 168
    assert [each.hour for each in frame.time[frame.estimate > 15]] == [12] * 3
    for times in (hours, pd.date_range("2026-01-01", periods=len(hours), tz="Asia/Tokyo")):
        with pytest.raises(jg.JigoError, match="zone="):
            one(times, orders, horizon=1)


def test_holidays_events_and_prices_have_their_effects(days):
    rng, dates = np.random.default_rng(5), days(350)
    japans = [(1, 12), (2, 11), (2, 23), (3, 20), (4, 29), (5, 3), (5, 4), (5, 5), (5, 6), (7, 20), (8, 11), (9, 21)]
    japans += [(9, 22), (9, 23), (10, 12), (11, 3), (11, 23)]
    is_holiday, price = np.array([(x.month, x.day) in japans for x in dates]), rng.uniform(4, 6, 350)
    truth = 200 * np.exp(-0.5 * is_holiday + 0.4 * (np.arange(350) % 40 == 4) - 0.2 * (price - 5))
    found = one(
        dates[:320],
        rng.poisson(truth)[:320],
        {"price": price[:320]},
        future={"t": dates[320:], "price": price[320:]},
        predictors="price",
        holidays="JP",
        events={"sale": dates[4::40]},
    )
    assert is_holiday[320:].any() and found.prediction.mean() == approx(truth[320:], rel=0.1)
    ratio = found.predict({"t": dates[320:], "price": price[320:] + 1}).prediction.sum() / found.prediction.sum()
    # The slope's error is the noise, 1/√200, over the prices' sd and √320.
    assert ratio.sd() == approx(np.exp(-0.2) * 0.0068, rel=0.3) and ratio.mean() == approx(np.exp(-0.2), abs=0.02)
    for kind in ("forecast", "components"):
        assert found.plot(kind=kind).png()


def test_outliers_are_listed_and_change_nothing(days):
    values = np.random.default_rng(6).lognormal(5, 0.05, 120)
    wild = values * np.where(np.isin(np.arange(120), [30, 119]), 100, 1)
    found, clean = one(days(120), wild, horizon=7), one(days(120), values, horizon=7)
    assert [time for _, time in found.choices["outliers"]] == [days(120)[30], days(120)[119]]
    assert found.prediction.mean() == approx(clean.prediction.mean(), rel=0.02) and not clean.choices["outliers"]


def test_a_step_with_no_row_is_unknown_unless_it_is_said_to_be_zero(days):
    dates = [each for each in days(140) if each.weekday() < 6]
    values = np.random.default_rng(7).poisson(100, len(dates))
    unknown, zero = (one(dates, values, horizon=8, missing=each) for each in ("unknown", "zero"))
    assert unknown.columns["time"] == days(6, 140) and "19 days" in unknown.notes[0]
    assert unknown.prediction.mean() == approx(100, rel=0.1)
    assert zero.prediction.mean() == approx([0, *[100] * 6, 0], rel=0.1) and min(zero.columns["lower"][1:7]) > 70
    assert one(dates, values, future={"t": days(2, 139)}).choices["phases_unseen"] == days(1, 139)


@pytest.mark.parametrize(("before", "after", "steps"), [(500, 1000, 4), (500, 300, 9), (4, 30, 6)])
@pytest.mark.parametrize("horizon", [1, 28])
def test_a_late_jump_may_last_or_pass(before, after, steps, horizon, days):
    found = one(
        days(200), np.random.default_rng(0).poisson([before] * (200 - steps) + [after] * steps), horizon=horizon
    )
    assert found.choices["jumps"] == [("y", days(200)[-steps], (steps - 1) / (steps + 1))]
    lower, upper = found.prediction.interval()
    assert (lower < min(before, after)).all() and (upper > max(before, after)).all()


def test_the_end_of_a_dip_is_no_jump_and_an_older_jump_is_followed(days):
    noise = np.random.default_rng(6).lognormal(0, 0.05, 200)
    for levels in ([500] * 186 + [100] * 6 + [500] * 8, [250] * 180 + [500] * 20):
        found = one(days(200), levels * noise, horizon=7)
        assert not found.choices["jumps"] and found.prediction.median() == approx(500, rel=0.25)


@pytest.mark.parametrize("wander", [0, 0.05])
def test_ordinary_series_seldom_have_a_jump(wander, stores):
    table, _ = stores(3, 1, 400, 1000, wander=wander)
    assert not jg.forecast(table, horizon=1, **NAMES).choices["jumps"]


@pytest.mark.parametrize(("size", "odd", "likelihood"), [(100, 0, "positive"), (3, -1, "counts")])
def test_one_closed_day_or_one_return_is_an_outlier(size, odd, likelihood, days):
    values = np.random.default_rng(1).poisson(size, 112)
    found = one(days(112), np.append(values[:-1], odd), horizon=7)
    assert (found.choices["likelihoods"], found.choices["outliers"]) == ([likelihood], [("y", days(112)[-1])])
    assert found.prediction.mean().mean() == approx(size, abs=0.5 * size**0.5)


def test_peaks_and_closures_that_recur_are_forecast(days):
    dates = days(1100, -750)
    is_first, is_shut = np.array([[x.day == 1, (x.month, x.day) == (12, 25)] for x in dates]).T
    truth = 100 * (1 + 4 * is_first) * ~is_shut
    found = one(dates, np.random.default_rng(2).poisson(truth), horizon=12, seasons=[])  # from 21 December
    assert (found.choices["peaks"], found.choices["closed"]) == (["day 1 of a month"], [dt.date(2026, 12, 25)])
    assert found.prediction.mean() == approx([*[100] * 4, 0, *[100] * 6, 500], rel=0.1)


def test_one_december_is_a_season_and_no_outlier():
    months = pd.date_range("2025-01-01", periods=23, freq="MS")
    found = one(months, np.random.default_rng(3).normal(1000, 20, 23) * (1 + 2 * (months.month == 12)), horizon=1)
    assert found.prediction.interval()[1] > 3000 and found.prediction.median() > 2000


@pytest.mark.parametrize(("step", "stamp"), [("W", "end"), ("W-MON", None), ("ME", None), ("MS", None)])
def test_an_event_falls_in_its_own_week_or_month(step, stamp):
    dates = pd.date_range("2024-01-01", "2026-12-31")
    sales = dates[45:-40:131]
    daily = pd.Series(np.random.default_rng(4).normal(100, 3, len(dates)) + 1500 * dates.isin(sales), dates)
    sums = daily.resample(step, **{"label": "left", "closed": "left"} if step == "W-MON" else {}).sum()
    last = np.flatnonzero(sums > sums.median() + 1000)[-1]
    options = {"events": {"sale": list(sales.date)}, "horizon": 1, "seasons": []}
    found = one(sums.index[:last], sums.to_numpy()[:last], stamp=stamp, **options)
    assert found.prediction.mean() == approx([sums.iloc[last]], rel=0.1)
    if stamp:
        with pytest.raises(jg.JigoError, match="stamp="):
            one(sums.index, sums.to_numpy(), **options)


def test_a_series_that_ended_is_left_out_unless_it_is_asked_for(table, days):
    some = rows(table, (table["store"] != "s0") | (table["date"] < days(1, 100)[0]))
    assert set(jg.forecast(some, horizon=14, **NAMES).columns["label"]) == {f"s{k}" for k in range(1, 6)}


def test_years_as_numbers_are_years():
    values = 1000 * np.random.default_rng(5).lognormal(0.02 * np.arange(24), 0.03)
    plain, dated = (
        one(range(2000, 2024), values, horizon=2),
        one([dt.date(2000 + k, 1, 1) for k in range(24)], values, horizon=2),
    )
    assert plain.columns["upper"] == approx(dated.columns["upper"])


def test_capped_sales_give_the_demand(days):
    demand = np.random.default_rng(8).lognormal(4.6, 0.2, 300)
    found = one(days(300), demand.clip(0, 105), {"out": demand > 105}, censored="out", horizon=7, seasons=[])
    assert np.quantile(found.prediction.draws, [0.5, 0.9]) == approx(np.exp(4.6 + 0.2 * np.array([0, 1.28])), rel=0.08)


@pytest.mark.parametrize("value", [0, 500, 2.5, -3.5])
def test_a_constant_series_stays_so(value, days):
    assert one(days(40), np.full(40, value), horizon=7).prediction.median() == approx(value, abs=0.01)


def test_an_update_is_one_call_on_all_the_rows(found, table, tmp_path):
    is_late = table["date"] > dt.date(2026, 5, 20)
    jg.forecast(rows(table, ~is_late), horizon=14, **NAMES).save(tmp_path / "f.jigo")
    updated = jg.load(tmp_path / "f.jigo").update(rows(table, is_late), seed=1, batch="late")
    assert updated.columns == found.columns and updated.code() == found.code()
    with pytest.raises(jg.JigoError, match="late"):
        updated.update(rows(table, is_late), batch="late")


def test_an_update_keeps_the_future_that_is_still_to_come(days):
    values = np.random.default_rng(9).poisson(5, 64)
    found = one(days(60), values[:60], future={"t": days(4, 60)}).update({"t": days(2, 60), "y": values[60:62]})
    assert found.columns["time"] == days(2, 62)
    with pytest.raises(jg.JigoError, match="future="):
        found.update(last := {"t": days(2, 62), "y": values[62:]})
    assert found.update(last, future={"t": days(1, 70)}).columns["time"] == days(1, 70)


def test_it_is_saved_pickled_and_reported_whole(found, tmp_path):
    found.save(tmp_path / "f.jigo")
    for again in (jg.load(tmp_path / "f.jigo"), pickle.loads(pickle.dumps(found))):
        assert json.dumps(again.to_dict()) == json.dumps(found.to_dict())
        assert (again.prediction.draws == found.prediction.draws).all()
    assert again["own_noise_sd"].mean() == approx(found["own_noise_sd"].mean())
    assert "nested_laplace" in found.explain().codes


def test_labels_stay_text_in_a_report(table, tmp_path):
    hostile = table | {"store": np.char.add("<script>$", table["store"])}
    jg.forecast(hostile, horizon=14, **NAMES).report(tmp_path / "f.html")
    page = (tmp_path / "f.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and page.count("<img") == 6


def test_its_code_is_the_model_that_was_fitted(days):
    values = np.random.default_rng(10).gamma(2, size=110) * (np.arange(110) % 5 > 0)
    found = one(days(110), values, horizon=3, seasons=["week", 52.5], holidays="US")
    exec(found.code(), names := {})
    again = jg.fit(names["forecast"], found.data, seed=1, draws=250, method="nested_laplace")
    assert str(again.model) == str(found.posterior.model)
    assert again["noise_sd"].mean() == approx(found["noise_sd"].mean(), rel=0.03)


def test_series_that_are_not_pooled_are_each_fitted_alone(table, days):
    future = {"store": ["s2", "s0", "s2"], "date": [*days(2, 140), *days(1, 145)]}
    here = jg.forecast(table, future=future, pool=False, **NAMES)
    with ThreadPoolExecutor(1) as executor:
        assert jg.forecast(table, future=future, pool=False, executor=executor, **NAMES).columns == here.columns
    assert here.columns["label"] == future["store"]
    assert here.prediction.mean() == approx(60 * np.exp([-0.08, -0.4, 0.22]), rel=0.12)
    with pytest.raises(jg.JigoError, match="pool=False"):
        here["noise_sd"]


def test_a_backtest_scores_as_the_formula_does(days):
    values = np.random.default_rng(11).lognormal(3 + 0.5 * (np.arange(84) % 7 == 0), 0.1)
    tested = one(days(84), values, horizon=14).backtest(origins=2)
    levels, scores = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])[:, None], tested.to_frame()
    changes, truth = values[7:70] - values[:63], values[70:]
    naive = stats.norm.ppf(levels, np.tile(values[63:70], 2), np.sqrt(np.mean(changes**2) * np.repeat([1, 2], 7)))
    ours = one(days(70), values[:70], horizon=14).prediction.quantile(levels.ravel())
    for name, quantiles, error in (("naive_loss", naive, 1e-9), ("loss", ours, 0.03)):
        loss = np.maximum(levels * (truth - quantiles), (levels - 1) * (truth - quantiles)).mean() / abs(changes).mean()
        assert scores[name][1] == approx(loss, rel=error)
    assert list(scores.origin) == [days(84)[56], days(84)[70]] and tested.plot().png()
    assert tested.scores["loss"] < tested.scores["naive_loss"]
    with pytest.raises(jg.JigoError, match="room for 5 origins"):
        one(days(84), values, horizon=14).backtest(origins=6)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"t": [1, 2, 3, 3, 4, 5]}, {}, "Rows 2 and 3 both"),
        ({"y": [1, 2, *[None] * 4]}, {}, "at least 3"),
        ({"y": [None] * 6}, {}, "no history"),
        ({}, {"predictors": ["x"]}, "future="),
        ({}, {"predictors": ["x"], "horizon": None, "future": {"t": [7]}}, "'x'"),
        ({}, {"predictors": ["x"], "horizon": None, "future": {"t": [7], "x": [2]}}, "never changed"),
        ({"x": [4, 5, 6, 4, 5, 6]}, {"predictors": "x", "horizon": None, "future": {"t": [7], "x": [500]}}, "units"),
        ({}, {"horizon": None, "future": {"t": [7, 8, 7]}}, "Rows 0 and 2 of the future"),
        ({"t": [0, 7, 14, 22, 28, 35]}, {}, "every="),
        ({}, {"horizon": None}, "either horizon="),
        ({"t": list(range(46_272, 46_278))}, {}, "spreadsheet"),
        ({}, {"horizon": 0}, "horizon is 0"),
        ({}, {"horizon": 10**8}, "limit"),
        ({}, {"horizon": None, "future": {"t": [7.5]}}, "7.5"),
        ({}, {"seasons": [12]}, "at least 12 steps"),
        ({}, {"seasons": ["month"]}, "seasons has"),
        ({}, {"holidays": "Atlantis"}, "ISO code"),
        ({}, {"holidays": "US-XX"}, "subdivision"),
        ({}, {"holidays": "US"}, "needs dates"),
        ({}, {"events": {"sale": ["soon"]}}, "not a date"),
        ({}, {"predictors": ["y"]}, "both name"),
        ({}, {"censored": "z"}, "row 1"),
        ({}, {"executor": object()}, "pool=False"),
        ({"y": [1, 2, 3, -4, 5, 6]}, {"likelihood": "counts"}, "-4"),
    ],
)
def test_bad_input_names_its_cause(change, options, message):
    table = {"t": [1, 2, 3, 4, 5, 6], "y": [3, 1, 4, 1, 5, 9], "x": [1] * 6, "z": [0, 2, 0, 0, 0, 0]} | change
    with pytest.raises(jg.JigoError, match=message):
        jg.forecast(table, value="y", time="t", **{"horizon": 2} | options)


@pytest.mark.long
@pytest.mark.parametrize("size", [0.5, 8, 200])
@pytest.mark.parametrize("count", [1, 5])
def test_the_approximation_gives_the_samplers_forecast(size, count, stores):
    table, _ = stores(12, count, 120, size, 0.05, 0.02)
    quick, exact = (jg.forecast(table, horizon=28, draws=4000, method=x, **NAMES) for x in ("nested_laplace", "auto"))
    assert exact.prediction.method == "monte carlo"
    quick, exact = (each.prediction.sum(by="store") for each in (quick, exact))
    assert abs(quick.median() - exact.median()).max() < 0.3 * exact.sd().min() + 1
    assert np.ptp(quick.interval(0.9), axis=0) == approx(np.ptp(exact.interval(0.9), axis=0), rel=0.2, abs=1)


@pytest.mark.long
@pytest.mark.parametrize("size", [2, 100])
def test_four_week_totals_are_covered(size, stores):
    held = []
    for seed in range(400):
        table, _ = stores(seed, 1, 228, size, 0.05, 0.015)
        lower, upper = jg.forecast(rows(table, slice(200)), horizon=28, **NAMES).prediction.sum().interval(0.9)
        held.append(lower <= table["orders"][200:].sum() <= upper)
    assert np.mean(held) == approx(0.9, abs=0.05)
