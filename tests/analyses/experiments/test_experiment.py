"""`experiment`, and `abtest` with covariates, ratios, units, caps and segments."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import jigo as jg

ARMS = {"arm": "arm", "control": "A", "seed": 0}
# gbstats 0.8.0, with flat priors, on users(200_000, lifts=(0, 0.02)): the lift, its 95% interval, the chance to win,
# and the risk of B.
GBSTATS = [
    ({"successes": "bought"}, [0.035172, 0.013666, 0.056677, 0.99933, 1.9914e-06]),
    ({"value": "spend"}, [0.024736, -0.0045135, 0.053986, 0.95129, 0.00030246]),
    ({"value": "spend", "denominator": "orders"}, [-0.0072222, -0.023503, 0.0090586, 0.1923, 0.0081042]),
    ({"value": "minutes", "covariates": ["before"]}, [0.0030473, 0.0015879, 0.0045066, 0.99998, 3.5174e-09]),
]


@pytest.fixture(scope="module")
def many(users):
    return users(200_000, lifts=(0, 0.02))


@pytest.mark.parametrize("by", [None, "country"])
@pytest.mark.parametrize(("options", "expected"), GBSTATS)
def test_it_agrees_with_gbstats(many, options, expected, by):
    test, error = jg.abtest(many, **ARMS, **options, by=by), (expected[2] - expected[1]) / 3.92
    found = test.to_dict()
    row = found["overall" if by else "table"][1]
    assert [row["lift"], row["lift_lower"], row["lift_upper"]] == approx(expected[:3], abs=0.06 * error)
    assert row["chance_beats_control"] == approx(expected[3], abs=0.006)
    assert row["expected_loss"] == approx(expected[4], abs=0.015 * error)
    assert found["split"]["p"] == approx(0.42861257)


def test_each_arm_has_its_own_slopes_and_a_gap_is_a_level():
    random, arm = np.random.default_rng(0), np.arange(6000) % 2
    x, w = random.normal(1e6, 1, (2, 6000))
    y = 50 + (x - 1e6) * np.where(arm, -4, 3) + w - 1e6 + random.normal(0, 1, 6000)
    x[is_gap := random.random(6000) < 0.2] = np.nan
    rows = {"arm": np.array(["A", "B"])[arm], "y": y, "x": x, "w": w, "again": 2 * w, "same": 0.1}
    found = jg.abtest(rows, **ARMS, value="y", covariates=["x", "w", "again", "same"])
    design = np.column_stack([np.where(is_gap, 0, x - 1e6), is_gap, w])
    design = np.column_stack([np.ones(6000), design - design.mean(0)])
    fits = [np.linalg.lstsq(design[arm == at], y[arm == at]) for at in (0, 1)]
    assert found.estimate.mean() == approx([each[0][0] for each in fits], abs=1e-3)
    # Lin's variance for a population: the residuals', and that of the covariates' mean times the gap in the slopes.
    variance = sum(each[1][0] for each in fits) / 3000**2 + (design @ (fits[1][0] - fits[0][0])).var() / 6000
    assert found.differences["B"].sd() == approx(variance**0.5, rel=0.02)
    assert f"{is_gap.sum():,} visitors with no x" in found.notes[0]


def test_the_lifts_have_the_correlation_of_their_metrics(users):
    rows = users()
    found = jg.experiment(rows.assign(left=1 - rows.bought), **ARMS, goals=["bought", "spend"], guardrails="left")
    draws = [found.lifts[name]["B"].draws.ravel() for name in ("bought", "spend", "left")]
    assert np.corrcoef(draws)[0, 1:] == approx([rows.bought.corr(rows.spend), -1], abs=0.03)


def test_a_gap_in_one_metric_costs_the_others_nothing(users):
    rows = users()
    found = jg.experiment(rows.assign(order=rows.spend.where(rows.bought > 0)), **ARMS, goals=["bought", "order"])
    buyers = rows[rows.bought > 0].groupby("arm").spend
    assert found["mean"][:, "bought"].mean() == approx(rows.groupby("arm").bought.mean().to_numpy())
    assert found["mean"][:, "order"].mean() == approx(buyers.mean().to_numpy())
    assert found["mean"][:, "order"].sd() == approx(buyers.sem().to_numpy(), rel=0.04)


def codes(found):
    advice = found.recommendation
    return advice["action"], advice["arm"], [(each["code"], each["arms"]) for each in advice["obstacles"]]


def exactly(means, size=4000, **others):
    """Arms with just these means of y, and of any other columns, and an sd of 0.3."""
    noise = np.random.default_rng(0).normal(size=(1 + len(others), size))
    noise = 0.3 * stats.zscore(noise, 1)
    columns = {name: np.add.outer(x, e).ravel() for (name, x), e in zip(({"y": means} | others).items(), noise)}  # noqa: B905
    return columns | {"arm": np.repeat(list("ABCD"[: len(means)]), size)}


@pytest.mark.parametrize(
    ("rows", "guardrail", "expected"),
    [
        (exactly([1, 1.1], g=[1, 1]), {}, ("ship", "B", [])),
        (exactly([1, 1.1], g=[1, 0.9]), {}, ("ship", "A", [("guardrail harmed", ["B"])])),
        (exactly([1, 1.1], g=[1, 0.9]), {"tolerance": 0.2}, ("ship", "B", [])),
        (exactly([1, 1.1], g=[1, 0.9]), {"best": "lowest"}, ("ship", "B", [])),
        (exactly([1, 1.1], g=[-1, -1.1]), {}, ("ship", "A", [("guardrail harmed", ["B"])])),
        (exactly([1, 1.1], g=[1, 0.98]), {}, ("keep testing", "B", [("guardrail open", ["B"])])),
        (exactly([1, 1.1, 1.3], g=[1, 1, 0.9]), {}, ("ship", "B", [("guardrail harmed", ["C"])])),
        (exactly([1, 1.1, 1.1001], 2000, g=[1, 1, 1]), {}, ("keep testing", "C", [("which", ["B", "C"])])),
        (exactly([1, 1.005], g=[1, 1]), {}, ("keep testing", "B", [("evidence", ["B"])])),
        (exactly([1, 1.0001], 40_000, g=[1, 1]), {}, ("equivalent", "B", [])),
        (exactly([1, 1.0001], 40_000, g=[1, 0.98]), {}, ("ship", "A", [])),
        (exactly([1, 1.1], g=[1, np.nan]), {}, ("keep testing", None, [("no data", [])])),
    ],
)
def test_one_recommendation(rows, guardrail, expected):
    found = jg.experiment(rows, **ARMS, goals="y", guardrails=jg.Metric("g", **guardrail))
    action, arm, obstacles = codes(found)
    assert (action, obstacles) == expected[::2] and expected[1] in (None, arm)
    assert all(each["text"] in found.reading for each in found.obstacles)
    json.dumps(found.to_dict(), allow_nan=False)


def test_goals_are_weighed():
    rows = exactly([1, 1.1], other=[1, 1.05])
    goals = ["y", {"column": "other", "best": "lowest"}]
    assert codes(found := jg.experiment(rows, **ARMS, goals=goals))[:2] == ("ship", "B")
    assert "worse in other" in found.reading
    assert codes(jg.experiment(rows, **ARMS, goals=["y", goals[1] | {"weight": 4}]))[:2] == ("ship", "A")


def test_a_prior_on_the_lift_is_on_the_goals_alone():
    found = jg.experiment(
        exactly([1, 1.02], g=[1, 1.02]), **ARMS, goals="y", guardrails="g", lift_prior="Normal(0, 0.005)"
    )
    weight = 1 / (1 + 2 * 0.3**2 / 4000 / 0.005**2)
    assert [found.lifts[name]["B"].mean() for name in "yg"] == approx([0.02 * weight, 0.02], abs=7e-4)


def test_the_checks(users):
    rows = users()
    lost = rows[~((rows.country == "c1") & (rows.arm == "B") & (rows.index % 4 == 0))]
    assert codes(jg.experiment(lost, **ARMS, goals="bought"))[0] != "withheld"
    assert codes(jg.experiment(lost, **ARMS, goals="bought", by="country")) == (
        "withheld",
        None,
        [("segment split", [])],
    )
    planned = jg.experiment(rows, **ARMS, goals="bought", shares=dict.fromkeys("ABC", 1))
    assert codes(planned) == ("withheld", None, [("split", [])])
    after = rows.before + 2 * (rows.arm == "B")
    for x in (after, rows.before.mask((rows.arm == "B") & (rows.index % 30 == 0))):
        assert codes(jg.experiment(rows.assign(x=x), **ARMS, goals="spend", covariates="x"))[2] == [("imbalance", [])]
    [balance] = jg.experiment(rows, **ARMS, goals="spend", covariates="before").to_dict()["balance"]
    assert balance["p"] == approx(min(2 * stats.f_oneway(*(x for _, x in rows.groupby("arm").before)).pvalue, 1))


def test_segments_are_pooled_as_eight_schools_are():
    random, sizes = np.random.default_rng(0), np.array([300, 900, 2000, 500, 4000, 150])
    segment, arm = np.repeat(np.arange(6), 2 * sizes), np.arange(2 * sizes.sum()) % 2
    y = random.normal(arm * np.array([0.3, 0, 0.1, 0.2, 0.05, -0.1])[segment], 1)
    rows = pd.DataFrame({"arm": np.array(["A", "B"])[arm], "s": segment, "y": y - y[arm == 0].mean()})
    found, cells = jg.abtest(rows, **ARMS, value="y", by="s"), rows.groupby(["s", "arm"]).y
    seen, variance = (
        cells.mean().unstack().diff(axis=1).B.to_numpy(),
        (cells.sem().unstack() ** 2).sum(axis=1).to_numpy(),
    )
    # Gelman and others, Bayesian Data Analysis, section 5.4, on a grid of the spread.
    spread = np.linspace(1e-4, 2, 4000)[:, None]
    precision = 1 / (variance + spread**2)
    centre = (precision * seen).sum(1, keepdims=True) / precision.sum(1, keepdims=True)
    weights = np.sqrt((precision * np.exp(-precision * (seen - centre) ** 2)).prod(1) / precision.sum(1))
    weights *= stats.halfcauchy.pdf(spread[:, 0], scale=found.data["scale"][0])
    expected = np.average(seen + variance * precision * (centre - seen), 0, weights)
    assert found.segment_lifts["B"].mean() == approx(expected, abs=0.005)
    assert found.heterogeneity[0]["p"] == approx(
        stats.chi2.sf(((seen - np.average(seen, weights=1 / variance)) ** 2 / variance).sum(), 5), rel=0.2
    )
    assert found.to_frame().set_index(["segment", "label"]).difference[:, "B"].tolist() == approx(expected, abs=0.012)


def test_a_segment_that_stands_apart_keeps_its_own_lift():
    """One of 25 has four times the rate in B. A Normal population would put it near the overall lift."""
    buyers = np.append(np.full(49, 40), 160)
    rows = {"arm": np.tile(["A", "B"], 25), "country": np.arange(50) // 2, "k": buyers, "n": 400}
    test = jg.abtest(rows, **ARMS, successes="k", trials="n", by="country")
    assert [(x["differ"], x["apart"]) for x in test.heterogeneity] == [(True, [24])]
    lifts, error = test.segment_lifts["B"], 4 * np.sqrt(0.9 / 40 + 0.6 / 160)
    assert lifts.median()[:24] == approx(0, abs=0.03)
    assert lifts[24].median() == approx(3, abs=error / 3) and lifts[24].sd() == approx(error, rel=0.2)


def test_a_guardrail_with_no_events_needs_a_margin(users):
    rows = users(lifts=(0, 0.3)).assign(crashed=0)

    def guarded(**options):
        return jg.experiment(rows, **ARMS, goals="bought", guardrails=jg.Metric("crashed", best="lowest", **options))

    assert [x["code"] for x in guarded().obstacles] == ["guardrail open"] and "margin" in guarded().reading
    # No event in 6,000 leaves room for about one.
    assert 0.5 < 6000 * guarded().differences["crashed"]["B"].interval()[1] < 3
    actions = [guarded(margin=x / 6000).recommendation["action"] for x in (0.3, 6)]
    assert actions == ["keep testing", "ship"]


def test_only_a_segment_that_differs_is_said_to(users):
    rows = users(60_000, countries=25)
    alike = jg.abtest(rows, **ARMS, successes="bought", by="country")
    table = alike.to_frame()
    assert len(table) == 50 and not alike.heterogeneity[0]["differ"] and "no more than chance" in alike.reading
    assert table.lift.std() < table.raw_lift.std() / 4
    doubled = rows.assign(minutes=rows.minutes * np.where((rows.country == "c7") & (rows.arm == "B"), 2, 1))
    found = jg.abtest(doubled, **ARMS, value="minutes", by="country")
    assert found.heterogeneity[0]["differ"] and "really differs by country" in found.reading
    own = doubled[doubled.country == "c7"].groupby("arm").minutes
    ratio = own.mean().B / own.mean().A
    error = ratio * np.hypot(*own.sem() / own.mean())
    expected = ratio - 1 + np.array([-1.96, 1.96]) * error
    assert found.segment_lifts["B"]["c7"].interval() == approx(expected, abs=error / 4)


@pytest.mark.parametrize("names", [{"successes": "sum", "trials": "size"}, {"events": "sum", "exposure": "size"}])
def test_segments_from_totals(users, names):
    rows = users(40_000)
    totals = rows.groupby(["arm", "country"]).bought.agg(["sum", "size"]).reset_index()
    found = jg.abtest(totals, **ARMS, **names, by="country", shares={"A": 1, "B": 1})
    rates, sizes = rows.groupby("arm").bought.mean().to_numpy(), rows.arm.value_counts().sort_index().to_numpy()
    assert found.split["observed"] == sizes.tolist() and found.estimate.mean() == approx(rates)
    assert found.estimate.sd() == approx(np.sqrt(rates * (1 - rates * ("trials" in names)) / sizes), rel=0.01)


def visits(users, size=1500):
    """A few rows for each user. One user is in two arms, one in two countries, and one row has no user."""
    random = np.random.default_rng(1)
    rows = users(size).rename_axis("user").reset_index()
    rows = rows.loc[rows.index.repeat(1 + random.poisson(2, size))].reset_index(drop=True)
    rows["spend"] *= random.gamma(2, 0.5, len(rows)) * np.where(random.random(len(rows)) < 0.05, np.nan, 1)
    rows["bought"] *= random.random(len(rows)) < 0.6
    rows["before"] = rows.before.mask(rows.user % 9 == 0)
    odd = rows.drop_duplicates("user")[:3].assign(arm=lambda x: [*x.arm[:1].map({"A": "B", "B": "A"}), *x.arm[1:]])
    odd = odd.assign(country=[odd.country.iloc[0], "elsewhere", "c0"], user=[0, 1, None])
    return pd.concat([rows, odd]).sample(frac=1, random_state=0, ignore_index=True)


GOALS = [
    jg.Metric("spend", cap=150),
    jg.Metric("bought", combine="max"),
    jg.Metric("spend", combine="mean", name="visit"),
    jg.Metric("spend", denominator="orders"),
]
WHOLE = {"goals": GOALS, "guardrails": "stayed", "covariates": "before", "by": "country", **ARMS}


def assert_same(found, expected):
    assert found.notes == expected.notes and found.split == expected.split
    assert found.posterior.model.columns == expected.posterior.model.columns
    pd.testing.assert_frame_equal(*(x.to_frame()[["segment", "size", "raw"]] for x in (found, expected)))
    for name, figure in (("mean", "mean"), ("mean", "sd"), ("spread", "median")):
        assert getattr(found[name], figure)() == approx(getattr(expected[name], figure)(), rel=1e-6)


def test_a_unit_is_its_rows_combined(users):
    rows = visits(users)
    found, by = jg.experiment(rows, **WHOLE, unit="user"), rows[rows.user > 0].groupby("user")
    units = by.agg(
        arm=("arm", "first"), country=("country", "first"), before=("before", "mean"), visit=("spend", "mean")
    )
    units = units.assign(total=by.spend.sum(min_count=1), bought=by.bought.max(), stayed=by.stayed.sum())
    units = units.assign(spend=units.total.clip(upper=150), country=units.country.mask(units.index == 1))
    units["orders"] = rows.orders.mask(rows.spend.isna()).groupby(rows.user).sum()
    goals = ["spend", "bought", "visit", jg.Metric("total", denominator="orders")]
    expected = jg.experiment(units, **WHOLE | {"goals": goals})
    for figure in ("mean", "sd"):
        assert getattr(found["mean"], figure)() == approx(getattr(expected["mean"], figure)())
    assert found.notes[0].startswith(f"{(rows.user.fillna(0) == 0).sum()} rows with no user")
    assert any(f"of {(units.total > 150).sum()} visitors was cut" in each for each in found.notes)


def test_rows_of_a_unit_are_its_trials(users):
    rows = visits(users).query("user > 1")
    totals = rows.groupby(["user", "arm"]).bought.agg(["sum", "size"]).reset_index()
    found = jg.abtest(rows, **ARMS, successes="bought", unit="user")
    expected = jg.abtest(totals, **ARMS, successes="sum", trials="size")
    assert found.estimate.sd() == approx(expected.estimate.sd(), rel=0.05)


@pytest.mark.parametrize("unit", [None, "user"])
def test_any_split_gives_one_fits_answer(users, unit, tmp_path):
    rows = visits(users).sort_values("country", ascending=False)
    jg.experiment(rows[:200], **WHOLE, unit=unit).save(tmp_path / "a.jigo")
    found = jg.load(tmp_path / "a.jigo").update(rows[:0], batch="x").update(rows[200:2000], batch="x")
    found = pickle.loads(pickle.dumps(found)).update(rows[2000:])
    assert [(x.id, x.rows) for x in found.history] == [(None, 200), (None, 0), ("x", 1800), (None, len(rows) - 2000)]
    assert_same(found, jg.experiment(rows, **found.options))


@pytest.mark.parametrize("unit", [None, "user"])
@pytest.mark.parametrize("source", ["parquet", "polars", "duckdb"])
def test_an_engine_gives_the_same_totals(users, unit, source, tmp_path, monkeypatch):
    import duckdb
    import polars

    for name in ("rows.LONG", "experiments.batches.LONG", "experiments.batches.MOST_KEPT"):
        monkeypatch.setattr(f"jigo.analyses.{name}", 100)
    rows = visits(users).assign(stayed=lambda x: x.stayed > 0, spend=lambda x: x.spend + 1e5 * (unit is None))
    rows.loc[len(rows) - 1, ["orders", "arm"]] = None  # a gap that the first rows do not show
    rows.loc[len(rows) - 2, "orders"] = None
    rows.to_parquet(path := tmp_path / "a.parquet")
    data = {"parquet": path, "polars": polars.scan_parquet(path), "duckdb": duckdb.read_parquet(str(path))}[source]
    options = WHOLE | {"unit": unit, "goals": [jg.Metric("spend", cap=150 + 1e5 * (unit is None)), *GOALS[1:]]}
    found = jg.experiment(data, **options)
    assert_same(found, jg.experiment(rows, **options))
    assert found.history[0].rows == len(rows)
    if unit:
        with pytest.raises(jg.JigoError, match="would count as two"):
            found.update(rows)
    else:
        assert_same(found.update(data), jg.experiment(pd.concat([rows, rows]), **options))


@pytest.mark.parametrize(("value", "message"), [(np.inf, "infinite"), (9, "outnumber"), (-1, "negative")])
def test_an_engine_finds_a_bad_row(value, message, tmp_path, monkeypatch):
    for name in ("rows.LONG", "experiments.batches.LONG"):
        monkeypatch.setattr(f"jigo.analyses.{name}", 100)
    rows = pd.DataFrame({"arm": list("AB") * 200, "k": [1.0, 2, 0] * 133 + [value], "n": 5, "x": np.arange(400) % 7})
    rows.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(jg.JigoError, match=message):
        jg.abtest(jg.read(tmp_path / "a.parquet", totals="keep"), **ARMS, successes="k", trials="n", covariates="x")


def test_its_code_gives_its_posterior(users, tmp_path):
    found = jg.abtest(users(), **ARMS, value="spend", covariates="before", by="country", name="<b>takings")
    exec(found.code(), names := {})
    assert jg.fit(names["abtest"], found.data)["mean"].mean() == approx(found["mean"].mean())
    found.save(tmp_path / "a.jigo")
    assert jg.load(tmp_path / "a.jigo").to_dict() == found.to_dict()
    found.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<b>" not in page and page.count("<img") == 2 and "The arms are alike in before" in page


@pytest.mark.parametrize("y", [0, 3.3, [0] * 39 + [1], [0, 1] * 20])
def test_values_that_hardly_vary(y):
    rows = {"arm": list("AB") * 20, "y": y, "s": list("ppqqr") * 8, "x": np.arange(40) // 2, "none": 0}
    found = jg.experiment(rows, **ARMS, goals=["y", jg.Metric("y", denominator="none")], by="s", covariates="x")
    assert found.recommendation["action"] == "keep testing" and str(found)
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goals": []}, "at least one goal"),
        ({"goals": "spnd"}, "no column 'spnd'"),
        ({"covariates": "country"}, "a boolean column for each label"),
        ({"guardrails": {"column": "stayed", "margin": 0.1, "tolerance": 0.1}}, "Drop either"),
        ({"goals": [3]}, "names of columns"),
        ({"goals": {"column": "spend", "denominatr": "orders"}}, "denominator"),
        ({"guardrails": "spend"}, "Two metrics"),
        ({"goals": jg.Metric("spend", tolerance=0.1)}, "other role"),
        ({"tolerance": 2}, "0.02 for 2%"),
        ({"covariates": "spend"}, "two jobs"),
        ({"by": "before"}, "up to 300 segments"),
        ({"control": "Z"}, "'Z'"),
        ({"covariates": "country"}, "country"),
    ],
)
def test_mistakes(users, options, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.experiment(users(400), **ARMS | {"goals": "spend"} | options)


def test_totals_are_not_taken_for_units():
    with pytest.raises(jg.JigoError, match="one unit"):
        jg.abtest({"arm": ["A", "B"], "y": [900, 950], "n": [30, 31]}, **ARMS, value="y", denominator="n")
