"""Dates, durations, categoricals and keys in formulas, and rows with no response. Least squares gives the figures."""

import numpy as np
import pandas as pd
import pytest

import jigo as jg

AT = np.arange(60)
DAYS = pd.Series(pd.date_range("2024-05-20", periods=60))
Y = 0.2 * AT + 3 * (AT >= 21) + np.random.default_rng(1).normal(0, 0.5, 60)


def assert_slopes(fit, *columns, y=Y):
    b = np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y)[0][1:]
    assert (abs(fit.columns["estimate"][1 : 1 + len(b)] - b) < 0.05 * np.array(fit.columns["sd"][1 : 1 + len(b)])).all()


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%b %d, %Y", "%Y年%m月%d日", "%Y-%m-%dT%H:%M"])
def test_written_dates_are_a_trend_in_fits_and_new_rows(spelling):
    written = DAYS.dt.strftime(spelling)
    fit = jg.regress("y ~ day", {"day": written, "y": Y})
    assert_slopes(fit, AT)
    for day in (written[15], DAYS[15], "2024-06-04"):  # 04/06/2024 alone could be April
        assert fit.predict({"day": [day]})["y"].mean() == pytest.approx(np.polyval(np.polyfit(AT, Y, 1), 15), abs=0.01)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ('I(day >= "2024-06-10")', AT >= 21),
        ('I("10 June 2024" <= day)', AT >= 21),
        ('I(day - 7 >= "2024-06-03")', AT >= 21),
        ('I(day - "2024-06-01" > 8)', AT >= 21),
        ('I(day == "2024-06-10")', AT == 21),
        ('I("2024-06-10" != day)', AT != 21),
        ('I((day > "2024-06-10") * (day - "2024-06-10"))', np.maximum(AT - 21, 0)),
        ("I(day >= launch)", AT >= 21 + AT % 2 * 10),
        ("I(day - launch)", AT - AT % 2 * 10),
        ("I(day >= 19884)", AT >= 21),
    ],
)
def test_dates_compare_with_dates(term, expected):
    rows = pd.DataFrame({"day": DAYS, "launch": np.resize(["2024/06/10", "2024/06/20"], 60), "y": Y})
    fit = jg.regress(f"y ~ day + {term}", rows[:40]).update(rows[40:])
    assert_slopes(fit, AT, expected)
    X = np.column_stack([AT**0, AT, expected])
    np.testing.assert_allclose(fit.predict(rows[20:23])["y"].mean(), (X @ np.linalg.lstsq(X, Y)[0])[20:23], atol=0.02)


@pytest.mark.parametrize(
    ("term", "problem"),
    [
        ("I(day >= 2024-6-10)", "Quote"),
        ("I(day >= 20240610)", "Quote"),
        ("I(x < day)", "only with dates"),
        ('I(day >= "soon")', "dates"),
        ('I(zoned >= "2024-06-10")', "zone"),
        ('I(day >= "2024-06-10T00:00Z")', "zone"),
        ("I(zoned - day)", "zone"),
        ("I(day < zoned)", "zone"),
        ("weight", "kg"),
        ("weight + (1 | weight)", "kg"),
        ("unclear", "dmy"),
    ],
)
def test_what_could_be_misread_is_refused(term, problem):
    rows = {"day": DAYS, "zoned": DAYS.dt.tz_localize("Asia/Tokyo"), "x": AT, "y": Y}
    rows |= {"weight": [f"{x % 7} kg" for x in AT], "unclear": [f"0{1 + x % 3}/0{1 + x % 4}/2024" for x in AT]}
    with pytest.raises(jg.JigoError, match=problem):
        jg.regress(f"y ~ {term}", rows)


def test_zoned_and_unzoned_times_do_not_mix_in_later_rows():
    plain, zoned = {"at": DAYS, "y": Y}, {"at": DAYS.dt.tz_localize("America/Lima"), "y": Y}
    for first, later in ((plain, zoned), (zoned, plain)):
        fit = jg.regress("y ~ at", first)
        for call in (fit.predict, fit.update):
            with pytest.raises(jg.JigoError, match="zone"):
                call(later)
    assert_slopes(jg.regress('y ~ I(at >= "2024-06-10 05:00Z")', zoned), AT >= 21)


def test_durations_count_days_and_money_is_a_number():
    fit = jg.regress("y ~ wait", {"wait": pd.to_timedelta(AT, "h"), "y": Y})
    assert_slopes(fit, AT / 24)
    assert "wait counts days." in fit.notes
    assert_slopes(jg.regress("y ~ cost", {"cost": [f"${100 * x:,}.50" for x in AT], "y": Y}), 100 * AT)
    assert_slopes(jg.regress("I(end - start) ~ y", {"end": DAYS, "start": DAYS[0], "y": Y}), Y, y=AT)


@pytest.mark.parametrize("values", [2000 + AT // 6, DAYS[AT // 6].to_numpy()])
def test_a_column_that_groups_too_is_still_a_slope(values):
    fit = jg.regress("y ~ t + (1 | t)", {"t": values, "y": Y}, priors={"sd(1|t)": "HalfNormal(1e-4)"})
    assert_slopes(fit, AT // 6)
    assert fit.predict({"t": values[-1:] + (values[-1] - values[0])}).new_labels.keys() == {"t"}


def test_a_categorical_is_never_a_slope():
    with pytest.raises(jg.JigoError, match="more than 500"):
        jg.regress("y ~ code", pd.DataFrame({"code": pd.Categorical(np.arange(900) / 2), "y": np.resize(Y, 900)}))
    fit = jg.regress("y ~ day", pd.DataFrame({"day": pd.Categorical(DAYS[AT % 3]), "y": Y}))
    assert_slopes(fit, AT % 3 == 1, AT % 3 == 2)


@pytest.mark.parametrize("group", ["city:shop", "city/shop", "factor(city):shop"])
@pytest.mark.parametrize(("change", "problem"), [({"shop": "1"}, "type"), ({"city": "OSLO "}, "case or spaces")])
def test_keys_are_checked_inside_combinations(group, change, problem):
    fit = jg.regress(f"y ~ (1 | {group})", {"city": np.resize(["Oslo", "Rome"], 60), "shop": AT % 3, "y": Y}, seed=1)
    for call in (fit.predict, fit.update):
        with pytest.raises(jg.JigoError, match=problem):
            call({"city": "Oslo", "shop": 1, "y": 0.0} | change)


@pytest.mark.parametrize("as_file", [False, True])
def test_rows_with_no_response_are_not_looked_at(as_file, tmp_path):
    junk = {"x": [None, 0, -1], "arm": ["0 void", "A", None], "g": [7, None, 8], "day": ["tbc", None, "?"], "y": None}
    good = {"x": 1 + AT**2, "arm": np.resize(["a", "b"], 60), "g": AT % 3, "day": DAYS.dt.strftime("%d.%m.%Y"), "y": Y}
    rows = pd.concat([pd.DataFrame(junk, dtype=object), pd.DataFrame(good)], ignore_index=True)
    rows.to_csv(tmp_path / "a.csv", index=False)
    data = tmp_path / "a.csv" if as_file else rows
    fit = jg.regress("y ~ scale(log(x)) + arm + day", data)
    assert_slopes(fit, (np.log(1 + AT**2) - np.log(1 + AT**2).mean()) / np.log(1 + AT**2).std(ddof=1), AT % 2, AT)
    assert fit.notes[0] == "3 rows with no y were left out."
    assert jg.regress("y ~ (1 | g)", data)["1|g"].labels == [0, 1, 2]
