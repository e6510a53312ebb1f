"""An update gives what one call on all the rows gives, however they were split."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import jigo as jg

ARMS = {"arm": "g", "control": "b"}
CASES = {
    "rates": (jg.rates, {"successes": "even", "trials": "n", "by": "g"}),
    "overdispersed rates": (jg.rates, {"successes": "k", "trials": "n", "by": "g", "pool": False}),
    "counts": (jg.counts, {"events": "k", "exposure": "n"}),
    "pooled counts": (jg.counts, {"events": "k", "by": "g"}),
    "means": (jg.means, {"value": "profit", "by": "g", "pool": False}),
    "spending": (jg.means, {"value": "spend", "by": "g"}),
    "errors": (jg.means, {"value": "profit", "se": "se", "by": "g"}),
    "conversions": (jg.abtest, {"successes": "bought", **ARMS}),
    "clicks": (jg.abtest, {"successes": "k", "trials": "n", **ARMS}),
    "events": (jg.abtest, {"events": "k", **ARMS}),
    "revenue": (jg.abtest, {"value": "spend", **ARMS}),
    "orders": (jg.abtest, {"value": "order", **ARMS}),
    "profit": (jg.abtest, {"value": "profit", **ARMS}),
    "lifts": (jg.abtest, {"lift": "lift", "se": "se", "arm": "g"}),
}


def table(random, size=150):
    n, order = random.integers(0, 60, size), random.lognormal(8, 1.2, size)
    bought = random.random(size) < 0.4
    spend = np.where(bought, order, 0)
    rows = {"g": random.choice(list("bca"), size), "n": n, "k": random.binomial(n, random.beta(1, 5, size))}
    rows |= {"even": n // 7, "bought": bought * 1.0, "order": order, "spend": spend, "profit": spend - 1500}
    found = pd.DataFrame(rows | {"se": random.uniform(1, 9, size), "lift": random.normal(0, 2, size)})
    found.loc[random.integers(size, size=3), ["k", "bought", "spend", "profit"]] = np.nan
    found.loc[found.spend.idxmax(), "spend"] = -900  # a refund
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", CASES)
def test_any_split_gives_one_fits_answer(case, seed, tmp_path):
    (analysis, options), random = CASES[case], np.random.default_rng(seed)
    rows = table(random)
    # Sorted, the first batch may have no orders, or only some of the groups.
    rows = rows.sort_values(["order", "bought", "n"][seed], ascending=seed != 2)
    rows = pd.concat([rows[rows.g != "a"][:12], rows.drop(rows[rows.g != "a"][:12].index)])
    ends = [0, 12, *np.sort(random.integers(12, len(rows), 2)), len(rows)]
    first, *later = (rows[start:end] for start, end in pairwise(ends))
    analysis(first, **options, seed=0).save(tmp_path / "a.jigo")
    found, whole = jg.load(tmp_path / "a.jigo"), analysis(rows, **options, seed=0)
    for batch in later:
        found = found.update(batch, seed=0)
    assert found.code() == whole.code()
    assert found.notes == whole.notes
    assert found.columns.keys() == whole.columns.keys() and found.columns["label"] == whole.columns["label"]
    for name in found.columns.keys() - {"label"}:
        assert found.columns[name] == pytest.approx(whole.columns[name], rel=1e-5, nan_ok=True), name


@jg.model
def model(k):
    jg.observe(k, jg.Poisson(jg.prior("rate", jg.Gamma(1, rate=1))))


@pytest.mark.parametrize("empty", [[], [None, None]])
@pytest.mark.parametrize("make", [lambda rows: jg.fit(model, rows), lambda rows: jg.rates(rows, successes="k")])
def test_a_batch_with_no_result_uses_up_no_id(make, empty):
    first = make({"k": [1, 0]})
    waiting = first.update({"k": empty}, batch="tuesday")
    assert waiting["rate"].distribution == first["rate"].distribution
    assert [(each.id, each.rows) for each in waiting.history] == [(None, 2), (None, len(empty))]
    done = waiting.update({"k": 1}, batch="tuesday")
    assert done["rate"].distribution == make({"k": [1, 0, 1]})["rate"].distribution
    with pytest.raises(jg.JigoError, match="twice"):
        done.update({"k": 1}, batch="tuesday")


def test_nor_does_a_first_one():
    assert jg.fit(model, {"k": []}, batch="monday").update({"k": 2}, batch="monday")["rate"].mean() == 1.5


@pytest.mark.parametrize("case", ["conversions", "clicks", "revenue", "overdispersed rates", "means"])
def test_a_long_file_is_added_up_in_pieces(case, tmp_path, monkeypatch):
    monkeypatch.setattr("jigo.analyses.rows.LONG", 100)
    monkeypatch.setattr("jigo.tables.scans.BATCH", 900)
    (analysis, options), rows = CASES[case], table(np.random.default_rng(0), 1500)
    rows.to_parquet(tmp_path / "a.parquet")
    found, whole = (analysis(each, **options, seed=0) for each in (tmp_path / "a.parquet", rows))
    assert (found.notes, found.history, found.code()) == (whole.notes, whole.history, whole.code())
    assert found.columns["upper"] == pytest.approx(whole.columns["upper"], rel=1e-6)
