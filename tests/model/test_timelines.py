"""Which steps a timeline has: at the fit, in a prediction, and after saving and updating."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest

import jigo as jg


def model(every=None):
    @jg.model
    def m(t, y):
        jg.observe(y, jg.Normal(jg.prior("x", jg.Normal(0, 1), per=jg.timeline(t, every))[t], 1))

    return m


def fitted(t, every=None):
    return jg.fit(model(every), {"t": t, "y": 1.0}, seed=1)


def days(*texts):
    return [dt.date.fromisoformat(text) for text in texts]


def zoned(start, count, step, zone):
    return pd.Series(pd.date_range(start, periods=count, freq=step).tz_localize(zone))


@pytest.mark.parametrize(
    ("t", "every", "expected"),
    [
        ([7, 1, 3, 3], None, [1, 3, 5, 7]),
        ([1, 3], 1, [1, 2, 3]),
        ([5], None, [5]),
        ([0.1, 0.4], 0.1, [0.1, 0.2, 0.3, 0.4]),
        (
            ["2024-02-28", "2024-03-01", "2024-03-02"],
            None,
            days("2024-02-28", "2024-02-29", "2024-03-01", "2024-03-02"),
        ),
        (days("2026-01-05", "2026-01-19"), "week", days("2026-01-05", "2026-01-12", "2026-01-19")),
        (days("2026-01-05", "2026-01-09"), dt.timedelta(2), days("2026-01-05", "2026-01-07", "2026-01-09")),
        (["2025-12", "2026-01", "2026-03"], None, days("2025-12-01", "2026-01-01", "2026-02-01", "2026-03-01")),
        (days("2026-02-28", "2026-04-30"), "month", days("2026-02-28", "2026-03-31", "2026-04-30")),
        (days("2026-02-28", "2026-04-28"), "month", days("2026-02-28", "2026-03-28", "2026-04-28")),
        (days("2026-01-30", "2026-03-30"), "month", days("2026-01-30", "2026-02-28", "2026-03-30")),
        (["2026Q1", "2026Q2", "2026Q4"], None, days("2026-01-01", "2026-04-01", "2026-07-01", "2026-10-01")),
        (days("2023-01-01", "2025-01-01"), "year", days("2023-01-01", "2024-01-01", "2025-01-01")),
        (
            ["2026-01-01 23:00", "2026-01-02 01:00"],
            "hour",
            list(pd.date_range("2026-01-01 23:00", periods=3, freq="h")),
        ),
    ],
)
def test_it_has_every_step(t, every, expected):
    assert list(fitted(t, every)["x"].labels) == expected


@pytest.mark.parametrize("zone", ["Europe/London", "America/New_York", "Asia/Tokyo", "Australia/Lord_Howe"])
@pytest.mark.parametrize(("step", "count"), [("D", 400), ("W", 60), ("MS", 20), ("ME", 20), ("6h", 1200)])
def test_local_steps_pass_through_daylight_saving(zone, step, count):
    t = zoned("2026-01-01", count, step, zone)
    post = fitted(t.drop([3, 4, 5]))
    assert post["x"].shape == (count,)
    assert post["x"][t[4]].mean() == 0
    winter = fitted(t[:2] if step[0] == "M" else t[:8])
    assert winter.predict({"t": t[-9:]})["x"].shape == (count,)


def test_hours_count_in_real_time_and_two_a_day_are_not_a_clock_change():
    assert fitted(pd.Series(pd.date_range("2026-03-28", periods=60, freq="h", tz="Europe/Paris")))["x"].shape == (60,)
    nine = zoned("2026-01-01 09:00", 3, "D", "Asia/Tokyo")
    assert fitted(pd.concat([nine, nine + pd.Timedelta("1h")], ignore_index=True))["x"].shape == (50,)


def test_later_values_extend_it():
    ahead = fitted(days("2026-01-31", "2026-02-28")).predict({"t": ["2026-04-30"]})
    assert ahead.new_labels == {"t": days("2026-03-31", "2026-04-30")}
    assert fitted([4]).predict({"t": [6]}).new_labels == {"t": [5, 6]}


@pytest.mark.parametrize("every", [None, dt.timedelta(7), "week", 7])
def test_the_step_is_frozen_by_the_first_fit(tmp_path, every):
    fitted(days("2026-01-05", "2026-01-12"), every).save(tmp_path / "a.jigo")
    post = pickle.loads(pickle.dumps(jg.load(tmp_path / "a.jigo")))
    assert post.update({"t": ["2026-02-02", "2025-12-29"], "y": 0})["x"].shape == (6,)
    for call in (post.update, post.predict):
        with pytest.raises(jg.JigoError, match="row 1: 2026-01-20 lies between two steps"):
            call({"t": ["2026-01-19", "2026-01-20"], "y": 0})


def test_a_column_stands_for_its_timeline():
    @jg.model
    def m(t, y):
        noise = jg.prior("noise", jg.Normal(0, 1), per=t)
        jg.observe(y, jg.Normal((noise + jg.prior("x", jg.Normal(0, 1), per=jg.timeline(t)))[t], 1))

    assert jg.fit(m, {"t": [0, 1, 3], "y": 3.0})["noise"].mean() == pytest.approx([1, 1, 0, 1])


@pytest.mark.parametrize(
    ("t", "every", "message"),
    [
        ([*pd.date_range("2026-01-01", periods=40).date, dt.date(2206, 1, 9)], None, "row 40: 2206-01-09 is 65,712"),
        ([dt.date(1970, 1, 1), *pd.date_range("2026-01-01", periods=40).date], "day", "row 0: 1970-01-01"),
        (np.cumsum(np.arange(1, 50) * 1000 + 1), None, "Round them"),
        (["a", "b"], None, "holds text"),
        ([0.5, 1.25], None, "not a whole number"),
        ([202611, 202612, 202701], None, "looks like a date"),
        ([1, 2], "day", "must be a number"),
        ([1, 2, 4], 2, "row 1: 2 lies between"),
        (days("2026-01-01", "2026-02-15"), "month", "row 1: 2026-02-15 lies between"),
        ([1, None], None, "missing value in row 1"),
        ([1, 2], "fortnight", "every is 'fortnight'"),
        ([1, 2], 0, "every is 0"),
    ],
)
def test_bad_columns_are_refused(t, every, message):
    with pytest.raises(jg.JigoError, match=message):
        fitted(t, every)


@pytest.mark.parametrize(("t", "message"), [("2025-12-31", "before the timeline"), ("2206-01-03", "steps from the")])
def test_bad_new_rows_are_refused(t, message):
    with pytest.raises(jg.JigoError, match=message):
        fitted(days("2026-01-01", "2026-01-02")).predict({"t": t})
