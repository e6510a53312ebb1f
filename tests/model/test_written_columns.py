"""Written dates, money and spellings of labels, through fits, updates, predictions and the command."""

import datetime as dt
import json

import pandas as pd
import polars as pl
import pytest
from pytest import approx

import jigo as jg
from jigo.cli import main
from jigo.storage.updating import adding
from jigo.tables import files, scans


@jg.model
def rates(key, k):
    jg.observe(k, jg.Bernoulli(jg.prior("p", jg.Beta(1, 1), per=key)[key]))


@jg.model
def level(y):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 1)), 1))


@jg.model
def league(home, away, margin):
    skill = jg.prior("skill", jg.Normal(0, 1), per=jg.plate("team", home, away))
    jg.observe(margin, jg.Normal(skill[home] - skill[away], 1))


def step_at(literal):
    @jg.model
    def step(day, y):
        jg.observe(y, jg.Normal(jg.prior("b", jg.Normal(0, 1)) * (day >= literal), 1))

    return step


def laws(post):
    return {label: post["p"][label].distribution for label in post["p"].labels}


@pytest.fixture(params=["dict", "pandas", "csv", "big csv", "big lazy"])
def held(request, tmp_path, monkeypatch):
    if "big" in request.param:
        monkeypatch.setattr(adding, "MOST_ROWS", 20)
        monkeypatch.setattr(scans, "BATCH", 90)
        monkeypatch.setattr(files, "BIG", 0)
        monkeypatch.setattr(files, "END", 100)

    def hold(data):
        kind, frame = request.param.split()[-1], pl.DataFrame(data)
        if kind in ("csv", "parquet"):
            getattr(frame, f"write_{kind}")(path := tmp_path / f"a.{kind}")
            return path
        return {"dict": data, "pandas": pd.DataFrame(data), "lazy": frame.lazy()}[kind]

    return hold


@jg.model
def means(key, y):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 1), per=key)[key], 1))


def test_two_spellings_far_apart(held):
    data = held({"key": ["OSLO"] * 100 + ["Oslo"] * 100, "y": [x + 0.5 for x in range(200)]})
    with pytest.raises(jg.JigoError, match="'Oslo' and 'OSLO'"):
        jg.fit(means, data)
    merged = jg.fit(means, jg.read(data, labels="merge"))["mu"]
    assert (list(merged.labels), merged["Oslo"].mean()) == (["Oslo"], approx(20000 / 201))
    assert jg.fit(means, jg.read(data, labels="keep"))["mu"].mean() == approx([5000 / 101, 15000 / 101])
    first = jg.fit(means, {"key": ["Rome"], "y": [0]})
    with pytest.raises(jg.JigoError, match="only in case"):
        first.update(data)
    assert first.update(jg.read(data, labels="merge"))["mu"]["Oslo"].mean() == approx(20000 / 201)


def test_the_last_row_settles_the_order_of_all(held):
    data = held({"key": ["01/02/2031"] * 199 + ["25/02/2031"], "y": [x + 0.5 for x in range(200)]})
    first = jg.fit(means, {"key": [dt.date(2031, 3, 1)], "y": [0]})
    for post in (jg.fit(means, data), first.update(data)):
        assert post["mu"].labels[:2] == [dt.date(2031, 2, 1), dt.date(2031, 2, 25)]
        assert post["mu"]["01/02/2031"].mean() == approx(199**2 / 2 / 200)


def test_the_last_row_settles_the_decimal_mark_of_all(monkeypatch):
    monkeypatch.setattr(adding, "MOST_ROWS", 20)
    monkeypatch.setattr(scans, "BATCH", 90)
    rows = pl.LazyFrame({"y": [f"1.{x}" for x in range(100, 300)] + ["0,5"]})
    assert jg.fit(level, rows)["mu"].mean() == approx((sum(range(1100, 1300)) + 0.5) / 202)
    with pytest.raises(jg.JigoError, match="one currency"):
        jg.fit(level, pl.LazyFrame({"y": [f"${x}" for x in range(200)] + ["£5"]}))


def test_money_is_a_number_in_a_model(held):
    data = held({"y": [f"${x},000.50" for x in range(1, 101)]})
    assert jg.fit(level, data)["mu"].mean() == approx((5050 * 1000 + 50) / 101)


def test_a_thousand_in_a_column_of_counts():
    @jg.model
    def share(n, k):
        jg.observe(k, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1))))

    post = jg.fit(share, {"n": ["2,000"], "k": ["40"]}).update({"n": ["1,000"], "k": ["9"]})
    assert post["p"].distribution == jg.Beta(50, 2952)


def test_kept_spellings_are_never_checked_again(tmp_path):
    jg.fit(rates, jg.read({"key": ["Aa", "aa"], "k": [1, 0]}, labels="keep")).save(path := tmp_path / "a.jigo")
    post = jg.load(path).update({"key": ["aa", "Aa", "b"], "k": 1})
    assert laws(post) == {"Aa": jg.Beta(3, 1), "aa": jg.Beta(2, 2), "b": jg.Beta(2, 1)}
    assert post.predict({"key": ["Aa", "aa"]})["k"].mean() == approx([0.75, 0.5], abs=0.04)
    for call in (post.update, post.predict):
        with pytest.raises(jg.JigoError, match="new label 'AA'"):
            call({"key": ["AA"], "k": 1})
    assert laws(post.update(jg.read({"key": ["AA"], "k": 1}, labels="keep")))["AA"] == jg.Beta(2, 1)
    assert post.predict(jg.read({"key": "AA"}, labels="keep"))["k"].mean() == approx([0.5], abs=0.04)
    assert post.predict(jg.read({"key": "B"}, labels="merge"))["k"].mean() == approx([2 / 3], abs=0.04)


def test_the_columns_of_a_plate_share_their_spellings():
    games = {"home": ["Ajax", "Roma"], "away": ["ROMA", "Lyon"], "margin": [1, 2]}
    with pytest.raises(jg.JigoError, match="'ROMA'"):
        jg.fit(league, games)
    post = jg.fit(league, jg.read(games, labels="merge"))
    later = {"home": ["LYON"], "away": ["Roma"], "margin": [0]}
    with pytest.raises(jg.JigoError, match="'LYON'"):
        post.update(later)
    assert post.update(jg.read(later, labels="merge"))["skill"].labels == ["Ajax", "Lyon", "Roma"]


def test_a_saved_fit_remembers_how_its_dates_were_written(tmp_path):
    rows = {"day": ["20.01.2031", "03.02.2031", "02.03.2031"], "y": [9, 2, 4]}
    jg.fit(step_at("03.02.2031"), rows).save(path := tmp_path / "a.jigo")
    post = jg.load(path)
    assert post["b"].mean() == approx(6 / 3)
    assert post.update({"day": "01.04.2031", "y": 6})["b"].mean() == approx(12 / 4)
    assert post.predict({"day": ["04.01.2031", "01.04.2031"]})["y"].mean() == approx([0, 2], abs=0.1)
    # The model's own date keeps its meaning beside rows in another order.
    assert post.update(jg.read({"day": "02.10.2031", "y": 6}, dates="mdy"))["b"].mean() == approx(12 / 4)


def test_a_comparison_says_why_text_is_not_dates():
    for days, message in ((["01/02/2031", "01/03/2031"], "--dates dmy"), (["2031/2/1", "2031/2/2", "?"], "'\\?'")):
        with pytest.raises(jg.JigoError, match=message):
            jg.fit(step_at("2031-02-02"), {"day": days, "y": 1})
    with pytest.raises(jg.JigoError, match="which zone"):
        jg.fit(step_at("2031-02-02"), {"day": ["2031-02-02T01:00+09:00"], "y": 1})


def test_text_in_a_fit_stays_text():
    post = jg.fit(rates, jg.read({"key": ["2031-01", "2031-02"], "k": 1}, dates="text"))
    assert post.update({"key": ["2031-02", "2031-03"], "k": 0})["p"].labels == ["2031-01", "2031-02", "2031-03"]


def test_a_model_names_dates_by_their_text():
    months = ["Jan 2031", "Feb 2031"]

    @jg.model
    def named(month, k):
        p = jg.prior("p", jg.Beta({"Jan 2031": 5, "Feb 2031": 1}, 1), per=month)
        q = jg.prior("q", jg.Beta(1, 1), per=jg.plate("listed", [*months, "other"]))
        jg.derived("first", p["Jan 2031"])
        jg.derived("each", q[month])
        jg.observe(k, jg.Bernoulli(p[month]))

    post = jg.fit(named, {"month": months, "k": [1, 0]}, seed=1)
    assert [post["p"][month].distribution for month in months] == [jg.Beta(6, 1), jg.Beta(1, 2)]


def test_text_is_not_both_labels_and_numbers():
    @jg.model
    def both(dose, y):
        jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 1), per=dose)[dose] * dose, 1))

    with pytest.raises(jg.JigoError, match="both as labels and as numbers"):
        jg.fit(both, {"dose": ["1.5", "2.5"], "y": 1})


def test_the_command_has_the_options(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("shop,day,k\nBern,01/02/2031,1\nBERN,01/03/2031,0\nBern,01/03/2031,0\n")

    def labels(*flags):
        assert main(["rates", str(path), "--successes", "k", "--no-pool", "--json", *flags]) == 0
        return sorted(str(row["label"]) for row in json.loads(capsys.readouterr().out)["table"])

    assert main(["rates", str(path), "--successes", "k", "--by", "shop"]) == 2
    assert "--labels merge" in capsys.readouterr().err
    assert labels("--by", "shop", "--labels", "merge") == ["Bern"]
    assert labels("--by", "shop", "--labels", "keep") == ["BERN", "Bern"]
    assert labels("--by", "day", "--dates", "dmy") == ["2031-02-01", "2031-03-01"]


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.LazyFrame])
def test_each_group_is_read_by_the_options(container):
    rows = {"group": [x for x in range(40) for _ in "ab"], "key": ["Oslo", "OSLO"] * 40, "y": ["1.500"] * 80}
    fits = jg.fit_each(means, jg.read(container(rows), labels="merge", decimal=","), by="group")
    assert fits[7]["mu"]["Oslo"].mean() == approx(1000)
    assert list(fits.to_frame()["mean"]) == approx([1000] * 40)
