"""An update equals one fit, and files that de8b6b2 saved still open, predict and update."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import jigo as jg


def shop(seed):
    """In order of time, so that early batches lack levels and groups, and have other means and spreads."""
    rng, at = np.random.default_rng(seed), np.arange(150)
    x, g = rng.lognormal(at / 75, 0.5), rng.integers(2 + at // 20)
    kind = np.array(["mid", "top", "base"])[rng.integers(1 + at // 50)]
    eta = 0.3 * np.log(x) + 2 * (at > 75) + 0.5 * (kind == "top") + rng.normal(0, 0.5, 10)[g]
    rows = {"x": x, "g": g, "kind": kind, "on": at > 75, "n": rng.integers(5, 20, 150)}
    rows |= {"day": (pd.Timestamp("2025-01-13") + pd.to_timedelta(at, "D")).strftime("%d/%m/%Y")}
    rows |= {"y": rng.normal(30 * eta), "k": rng.poisson(np.exp(eta)), "s": rng.binomial(rows["n"], expit(eta - 2))}
    rows |= {"won": np.where(rng.uniform(size=150) < expit(eta - 1), "yes", "no")}
    table = pd.DataFrame(rows)
    table.loc[rng.choice(150, 8), ["y", "k", "s", "won", "x"]] = None
    return table


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ scale(x) * kind + on", {}),
        ("y ~ center(x) + day + (1 | g)", {"priors": {"day": jg.Normal(0.123456789, 1)}}),
        ("y ~ on + x", {"family": "student_t", "draws": 500}),
        ("won ~ log(x) + C(kind, ref='mid')", {"family": "bernoulli"}),
        ("cbind(s, n - s) ~ on + (1 | kind:g)", {}),
        ("k ~ on + kind + offset(log(n))", {"family": "poisson", "priors": {"Intercept": "Normal(0, 3)"}}),
        ("k ~ x + I(day >= '2025-03-15')", {"family": "negative_binomial"}),
    ],
)
def test_any_split_gives_one_fit(formula, options, seed, tmp_path):
    table, rng = shop(seed), np.random.default_rng([seed, len(formula)])
    cuts = [0, rng.integers(10, 45), *np.sort(rng.integers(45, 150, 3)), 150]
    first, *later = (table[a:b] for a, b in pairwise(cuts))
    fit, whole = jg.regress(formula, first, **options, seed=0), jg.regress(formula, table, **options, seed=3)
    for batch in later:
        fit.save(tmp_path / "fit.jigo")
        batch.to_csv(tmp_path / "batch.csv", index=False)
        fit = jg.load(tmp_path / "fit.jigo").update(tmp_path / "batch.csv" if rng.integers(2) else batch, seed=3)
    assert (fit.priors.keys(), fit.notes, fit.predictors) == (whole.priors.keys(), whole.notes, whole.predictors)
    assert fit.to_dict()["priors"] == whole.to_dict()["priors"]
    for key in ("estimate", "sd"):  # the same seed, so the same draws
        np.testing.assert_allclose(fit.columns[key], whole.columns[key], rtol=1e-6)
    assert sum(batch.rows for batch in fit.history) == 150


def test_a_quiet_pilot_does_not_cap_an_effect():
    rng = np.random.default_rng(3)
    before, after = rng.normal(5, 0.01, 20), rng.normal(900, 0.01, 20)
    fit = jg.regress("y ~ arm", {"arm": "old", "y": before}).update({"arm": "new", "y": after})
    assert fit["armold"].mean() == pytest.approx(before.mean() - after.mean(), abs=1e-3)


def test_batches_and_their_ids(tmp_path):
    table = shop(1)
    fit = jg.regress("y ~ x + day + kind + (1 | g)", table[:100])
    table[:0].to_csv(tmp_path / "empty.csv")
    for empty in (table[:0], tmp_path / "empty.csv", dict.fromkeys(table, ())):
        waiting = fit.update(empty, batch="tuesday")
        assert waiting.posterior is fit.posterior and waiting.history[-1].id is None
    later = fit.update(table[100:], batch="tuesday").update(table[:2].assign(y=None), batch="wednesday")
    assert [(x.id, x.rows) for x in later.history] == [(None, 100), ("tuesday", 50), (None, 2)]
    assert later.to_dict()["rows"] == table.y.count()
    with pytest.raises(jg.JigoError, match="already"):
        later.update(table[100:], batch="tuesday")


def test_a_categorical_keeps_its_order_for_a_level_that_comes_later():
    dose = pd.Categorical(["mid", "high"] * 3, ["low", "mid", "high"])
    fit = jg.regress("y ~ dose", pd.DataFrame({"dose": dose, "y": [1, 3, 2, 5, 1, 4]}))
    assert fit.update({"dose": "low", "y": [0, 1]}).columns["term"][1:3] == ["dosemid", "dosehigh"]


@pytest.mark.parametrize(("column", "cell"), [("x", -1.0), ("x", None), ("k", -2.0), ("k", 0.5), ("kind", None)])
def test_errors_count_rows_as_the_users_table_does(column, cell):
    good = pd.DataFrame({"x": [1.0, 2, 3, 4, 5], "kind": list("ababa"), "k": [None, 2, None, 1, 7]})
    bad = good.copy()
    bad.loc[3, column] = cell
    fit = jg.regress("k ~ log(x) + kind", good, "poisson", seed=1)
    for call in (fit.update, lambda rows: jg.regress("k ~ log(x) + kind", rows, "poisson")):
        with pytest.raises(jg.JigoError, match=r"row 3\b"):
            call(bad)


def released_table():
    """de8b6b2 made format-1/ from its rows 0 to 47, and then 48 to 59 as the batch "second"."""
    r, at = np.random.RandomState(5), np.arange(120)
    site, room, x, on = np.resize(["east", "w:1"], 120), at // 2 % 3 + 1, r.normal(size=120), 1 * (at >= 60)
    rows = {"day": pd.date_range("2025-01-01", periods=120), "site": site, "room": room, "x": x, "on": on}
    rows |= {"week": r.choice(["2025/01/06", "2025/01/13", "2025/01/20"], 120), "k": r.poisson(np.exp(2 + 0.3 * x))}
    y = 0.1 * at + room + 2 * (rows["week"] == "2025/01/13") + r.normal(0, 0.3, 120)
    return pd.DataFrame(rows | {"y": np.where(at == 3, np.nan, y), "sold": r.poisson(np.where(on, 2e5, 2))})


def released(name):
    return jg.load(Path(__file__).parent / "format-1" / f"{name}.jigo")


@pytest.mark.parametrize(
    ("name", "expected"), [("statistics", [15.0617, 13.1623]), ("rows", [7.4255, 6.8148]), ("launch", [49.031] * 2)]
)
def test_released_files_predict_as_they_did(name, expected):
    fit = released(name)
    assert fit.predict(released_table()[100:102])[fit.response].expected().mean() == pytest.approx(expected, rel=1e-3)
    assert [(x.id, x.rows) for x in fit.history] == [(None, 48), ("second", 12)]


def test_released_rows_update_as_one_fit_with_the_users_priors():
    table = released_table()
    fit = released("rows").update(table[60:], seed=1)
    data = jg.read(table, dates="text")  # week was a label, and stays one
    options = {"priors": {"x": "Normal(0, 0.7)"}, "seed": 1, "draws": 100}
    whole = jg.regress("k ~ day + week + x + (1 | site:room)", data, "poisson", **options)
    assert fit.to_dict()["priors"] == whole.to_dict()["priors"]
    np.testing.assert_allclose(fit.columns["estimate"], whole.columns["estimate"], rtol=1e-6)
    assert fit["1|site:room"].labels == whole["1|site:room"].labels


def test_released_rows_outgrow_their_priors():
    table = released_table()
    fit, means = released("launch").update(table[60:]), table.groupby("on").sold.mean()
    assert fit["on"].mean() == pytest.approx(np.log(means[1] / means[0]), abs=0.01)


def test_released_statistics_update_under_their_priors_and_say_so(tmp_path):
    table, old = released_table(), released("statistics")
    old.update(table[60:90]).save(tmp_path / "a.jigo")
    fit, table = jg.load(tmp_path / "a.jigo").update(table[90:]), table.dropna()
    assert fit.to_dict()["priors"] == old.to_dict()["priors"]
    assert sum("first batch" in note for note in fit.notes) == 1
    assert fit.to_dict()["rows"] == 119
    X = np.column_stack([table.index, pd.get_dummies(table.week), pd.get_dummies(table.site + table.room.astype(str))])
    assert fit["day"].mean() == pytest.approx(np.linalg.lstsq(X.astype(float), table.y)[0][0], abs=1e-4)
    with pytest.raises(jg.JigoError, match="room"):
        fit.predict(table.assign(room="two"))


def test_a_released_model_that_misread_its_formula_goes_on_as_it_was():
    fit = released("brackets").update(released_table()[60:])
    assert fit.columns["term"] == ["(Intercept)", "on"]
    assert any("whole table" in note for note in fit.notes)


def test_a_saved_formula_that_is_now_refused_still_opens():
    """Saved as y ~ x * (z - z) - offset(z), which fitted y ~ x, on x = 1, …, 5 and the first five of these."""
    fit = jg.load(Path(__file__).parent / "format-1" / "refused.jigo").update({"x": 6, "z": 9, "y": 12.0})
    slope = np.polyfit(np.arange(1, 7), [2.1, 3.9, 6.2, 7.8, 10.1, 12.0], 1)[0]
    assert fit["x"].mean() == pytest.approx(slope, abs=0.01)
