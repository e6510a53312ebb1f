import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import jigo as jg

START = dt.date(2026, 4, 27)  # step 112
NAMES = {"value": "orders", "time": "date", "by": "store", "start": START, "seed": 1}


def lifted(table, labels, lift):
    is_treated = np.isin(table["store"], labels) & (table["date"] >= START)
    return table | {"orders": table["orders"] * (1 + lift * is_treated)}, lift * table["orders"][is_treated].sum()


def rows(table, kept):
    return {name: each[kept] for name, each in table.items()}


@pytest.fixture(scope="module")
def campaign(stores):
    return lifted(stores(0, size=200, wander=0.03)[0], ["s1", "s3"], 0.25)


@pytest.fixture(scope="module")
def found(campaign):
    return jg.impact(campaign[0], treated=["s1", "s3"], placebos=2, **NAMES)


def test_it_finds_the_gain_of_two_stores(found, campaign, days):
    for quantity, truth in ((found.effect, campaign[1]), (found.lift, 0.25)):
        lower, upper = quantity.interval(0.99)
        assert 0 < lower < truth < upper
    frame = found.to_frame()
    assert list(frame.time) == days(28, 112)
    assert frame.actual.sum() == approx(5 * campaign[1])
    assert [each["kind"] for each in found.placebos] == ["control"] * 2 + ["date"] * 2
    assert found.choices["controls"] == ["s0", "s2", "s4", "s5"]


def test_without_controls_it_is_far_less_sure(found, campaign):
    alone = jg.impact(campaign[0], treated=["s1", "s3"], controls=[], placebos=2, **NAMES)
    assert alone.lift.sd() > 2 * found.lift.sd() and not alone.choices["controls"]


def test_placebos_that_err_widen_the_interval(stores):
    """From the start on, each store goes its own way, as none did before."""
    table, _ = stores(1, size=400)
    for k, lift in enumerate([0.1, -0.12, 0.15, -0.1, 0.12, -0.15]):
        table, _ = lifted(table, [f"s{k}"], lift)
    trusting, tested = (jg.impact(table, treated="s0", placebos=count, **NAMES) for count in (0, 5))
    assert trusting.effect.interval()[0] > 0 > tested.effect.interval()[0]
    assert tested.effect.median() == approx(trusting.effect.median(), rel=0.1)


def test_gaps_and_an_end_are_left_out_of_the_total(campaign, days):
    table = campaign[0]
    is_gap = ((table["store"] == "s1") & (table["date"] == START)) | (
        (table["store"] == "s0") & (table["date"] > START)
    )
    found = jg.impact(rows(table, ~is_gap), treated=["s1", "s3"], end="2026-05-03", placebos=0, **NAMES)
    assert found.columns["time"] == days(6, 113) and found.choices["controls_left_out"] == ["s0"]


@pytest.mark.parametrize(("times", "days_after", "wild"), [(10, 1, []), (0, 28, ["s5"])], ids=["a spike", "it shuts"])
def test_one_bad_control_does_not_spoil_it(times, days_after, wild, campaign, found):
    table = campaign[0]
    is_hit = (table["store"] == "s5") & (table["date"] >= START) & (table["date"] < START + dt.timedelta(days_after))
    spoilt = table | {"orders": np.where(is_hit, times, 1) * table["orders"]}
    again = jg.impact(spoilt, treated=["s1", "s3"], placebos=2, **NAMES)
    assert again.choices["controls_wild"] == wild and again.lift.interval() == approx(found.lift.interval(), abs=0.08)


@pytest.mark.parametrize("freq", ["MS", "ME"])
def test_a_month_that_it_partly_covers_counts(freq):
    months = pd.date_range("2022-01-01", periods=48, freq=freq)
    table = {"t": months, "y": np.random.default_rng(3).normal(100, 2, 48)}
    found = jg.impact(table, value="y", time="t", start="2025-09-02", end="2025-11-15", placebos=0, seed=1)
    assert [each.month for each in found.columns["time"]] == [9, 10, 11]


def test_a_lone_series_of_either_sign_along_plain_numbers():
    values = np.random.default_rng(2).normal(-1, 1, 100) + 3 * (np.arange(100) >= 90)
    found = jg.impact({"t": np.arange(100), "y": values}, value="y", time="t", start=90, placebos=2, seed=1)
    assert found.effect.median() == approx(30, abs=3 * 10**0.5) and found.lift.median() > 0


def test_it_updates_saves_and_reports(found, campaign, tmp_path):
    is_late = campaign[0]["date"] > dt.date(2026, 5, 20)
    jg.impact(rows(campaign[0], ~is_late), treated=["s1", "s3"], placebos=2, **NAMES).save(tmp_path / "i.jigo")
    updated = jg.load(tmp_path / "i.jigo").update(rows(campaign[0], is_late), seed=1)
    assert json.dumps(updated.to_dict()) == json.dumps(found.to_dict())
    updated.report(tmp_path / "i.html")
    assert (tmp_path / "i.html").read_text(encoding="utf-8").count("<img") == 3
    exec(found.code(), names := {})
    assert str(names["forecast"]) == str(found.posterior.model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treated": "s9"}, "no label 's9'"),
        ({"treated": None}, "treated="),
        ({"controls": ["s1", "s2"]}, "both treated and a control"),
        ({"start": "2027-01-01"}, "no later than the last"),
        ({"start": "2026-01-08"}, "at least 8"),
        ({"start": 112}, "holds dates"),
        ({"start": "spring"}, "must be a date"),
        ({"end": "2026-04-01"}, "no later than the end"),
    ],
)
def test_bad_input_names_its_cause(options, message, campaign):
    with pytest.raises(jg.JigoError, match=message):
        jg.impact(campaign[0], **NAMES | {"treated": "s1"} | options)


@pytest.mark.long
@pytest.mark.parametrize("count", [1, 4])
def test_no_campaign_is_seldom_an_impact(count, stores):
    ends = [
        jg.impact(stores(seed, count, wander=0.02)[0], treated="s0", placebos=3, **NAMES).effect.interval()
        for seed in range(60)
    ]
    assert np.mean([lower > 0 or upper < 0 for lower, upper in ends]) <= 0.05 + 2 * (0.0475 / 60) ** 0.5
