"""Plots and summaries along a timeline, read back from the figure."""

import datetime as dt

import numpy as np
import pytest
from matplotlib.dates import date2num
from pytest import approx

import jigo as jg

DAYS = [dt.date(2026, 1, 1) + dt.timedelta(k) for k in range(90)]
ORDERS = 50 + np.random.default_rng(0).normal(size=(2, 80)).cumsum(1) + np.array([[0], [30]])
DATA = {"store": np.repeat(["Nara", "Uji"], 80), "date": DAYS[:80] * 2, "orders": ORDERS.ravel()}


@jg.model
def demand(store, date, orders):
    shift = jg.prior("shift", jg.Normal(0, 0.1))
    walk = jg.GaussianRandomWalk(jg.prior("sd", jg.HalfNormal(2)), start=jg.Normal(60, 30))
    level = jg.prior("level", walk, per=(store, jg.timeline(date)))
    jg.observe(orders, jg.Normal(level[store, date] + shift + jg.prior("last", jg.Normal(0, 0.1)), 1))


@pytest.fixture(scope="module")
def post():
    return jg.fit(demand, DATA, seed=1)


def lines(axes):
    return {line.get_label(): line.get_xydata().T for line in axes.lines}


def test_a_quantity_is_a_line_over_its_dates_with_its_own_rows(post):
    figure = post["level"].plot()
    assert len(figure.axes) == 2 and figure.png(50)
    for axes, store, orders in zip(figure.axes, ["Nara", "Uji"], ORDERS, strict=True):
        assert lines(axes)["median"] == approx(np.array([date2num(DAYS[:80]), post["level"][store].median()]))
        assert lines(axes)["data"][1] == approx(orders)
        band = axes.collections[1].get_paths()[0].vertices[:, 1]
        lower, upper = post["level"][store].interval(0.95)
        assert (band.min(), band.max()) == approx((lower.min(), upper.max()))
    assert lines((post["level"]["Uji"] + 0.1).plot().axes[0])["data"][1] == approx(ORDERS[1])
    assert lines(post["level"]["Uji", DAYS[10:20]].plot().axes[0])["data"][1] == approx(ORDERS[1, 10:20])


def test_data_on_another_scale_go_in_a_strip(post):
    [axes] = jg.log(post["level"]["Nara"]).plot().axes
    assert "data" not in lines(axes) and lines(axes.child_axes[0])["data"][1] == approx(ORDERS[0])


def test_a_prediction_continues_each_series(post):
    future = post.predict({"store": ["Uji"] * 10 + ["Gion"] * 10, "date": DAYS[:79:-1] * 2}, seed=1)
    for figure in (future.plot(), future["orders"].plot()):
        [old] = [lines(axes) for axes in figure.axes if "data" in lines(axes)]
        assert len(figure.axes) == 2 and figure.png(50)
        assert old["data"][1] == approx(ORDERS[1, 20:]) and old["median"][1] == approx(ORDERS[1, 20:], abs=2)
        assert old["forecast"][0] == approx(date2num(DAYS[79:]))
        assert old["forecast"][1, 1:] == approx(future["orders"].median()[9::-1], abs=0.3)
    level = lines(future["level"]["Nara"].plot().axes[0])
    assert level["median"][0, -1] == level["forecast"][0, 0] == date2num(DAYS[79])


def test_a_response_and_the_other_kinds(post):
    assert lines(post.plot("orders").axes[1])["data"][1] == approx(ORDERS[1])
    assert len(post.plot(kind="timeline").axes) == 2 and post["level"].plot("intervals").axes
    one = post.predict({"store": "Uji", "date": DAYS[85]})
    assert "plug-in" in lines(one.plot().axes[0])


def test_numbered_steps_with_missing_responses():
    @jg.model
    def walk(t, y):
        jg.observe(
            y, jg.Normal(jg.prior("x", jg.GaussianRandomWalk(1, start=jg.Normal(0, 5)), per=jg.timeline(t))[t], 1)
        )

    post = jg.fit(walk, {"t": [3000, 1, 2, 4, 1500], "y": [9, 1, None, 4, None]})
    drawn = lines(post["x"].plot().axes[0])
    assert drawn["median"].shape == (2, 1200) and drawn["data"].tolist() == [[3000, 1, 4], [9, 1, 4]]
    assert lines(post.plot("y").axes[0])["median"][0].tolist() == [1, 4, 3000]


def test_a_report_shows_no_rows(post, tmp_path, monkeypatch):
    from jigo.display.plots import curves

    monkeypatch.setattr(curves, "_dots", lambda *_: pytest.fail("a row was drawn"))
    post.report(tmp_path / "page.html")
    assert "level of store Uji" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_long_summary_leads_with_its_spreads(post):
    def names(summary):
        return list(dict.fromkeys(line.split()[0].split("[")[0] for line in str(summary).splitlines()[3:-1]))

    assert names(post.summary())[:5] == ["sd", "shift", "last", "level", "…"]
    assert names(post.summary("level", "sd"))[:3] == ["level", "…", "sd"]
    assert post.summary().to_dict()["variable"] == ["shift", "sd", *["level"] * 160, "last"]
