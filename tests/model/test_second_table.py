"""A table with one row for each group, beside the main one."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import jigo as jg

STORES = {"store": ["west", "east", "new"], "area": [2.0, 1.0, 4.0], "region": ["a", "a", "b"], "note": ["x", 1, None]}
ROWS = {"store": ["east", "west", "east"], "y": [1.0, 3.0, 0.0]}


@jg.model
def sales(store, region, area, y):
    slope, by_region = jg.prior("slope", jg.Normal(0, 1)), jg.prior("by_region", jg.Normal(0, 1), per=region)
    mean = by_region[region.per(store)] + slope * (area - 1).per(store)
    jg.observe(y, jg.Normal(jg.prior("level", jg.Normal(mean, 1), per=store)[store], 1))


def levels(stores, rows):
    """Their posterior means, by conditioning one Normal."""
    x, region = np.array(stores["area"]) - 1, np.array(stores["region"])
    cov = np.outer(x, x) + (region == region[:, None]) + np.eye(len(x))
    at = [stores["store"].index(each) for each in rows["store"]]
    means = cov[:, at] @ np.linalg.solve(cov[np.ix_(at, at)] + np.eye(len(at)), rows["y"])
    return dict(zip(stores["store"], means, strict=True))


def means_of(post):
    return dict(zip(post["level"].labels, post["level"].mean(), strict=True))


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, lambda x: pl.DataFrame(x, strict=False)])
def test_groups_without_rows_are_estimated_from_their_columns(kind):
    post = jg.fit(sales, jg.join(kind(ROWS), kind(STORES), on="store"))
    assert list(post["level"].labels) == STORES["store"]
    assert means_of(post) == approx(levels(STORES, ROWS))
    assert post.predict({"store": "new"})["y"].mean() == approx(levels(STORES, ROWS)["new"])


def test_an_update_of_a_saved_fit_takes_more_groups(tmp_path):
    jg.fit(sales, jg.join(ROWS, STORES, on="store")).save(tmp_path / "sales.jigo")
    post = jg.load(tmp_path / "sales.jigo")
    assert means_of(post) == approx(levels(STORES, ROWS))
    more = {"store": ["west", "north"], "area": [2.0, 7.0], "region": ["a", "c"]}
    post = post.update(jg.join({"store": ["west"], "y": [2.0]}, more, on="store"))
    post = post.update({"store": ["east"], "y": [4.0], "area": 1, "region": "a"})
    stores = {name: STORES[name] + more[name][1:] for name in more}
    assert means_of(post) == approx(levels(stores, {"store": [*ROWS["store"], "west", "east"], "y": [1, 3, 0, 2, 4]}))


def test_a_summary_is_of_the_rows_and_a_matrix_may_be_joined():
    @jg.model
    def m(store, area, W):
        jg.derived("centred", (area - area.mean()).per(store))
        jg.derived("total", W.per(store).sum(W.columns))

    post = jg.fit(m, jg.join(ROWS, STORES | {"W": np.arange(6).reshape(3, 2)}, on="store"))
    assert post["centred"].mean() == approx(np.array(STORES["area"]) - 4 / 3)
    assert post["total"].mean() == approx([1, 5, 9])


@pytest.mark.parametrize(
    ("rows", "stores", "words"),
    [
        (ROWS | {"store": ["east", "wset", "east"]}, STORES, "Row 1 has store 'wset'.*'west'"),
        (ROWS, STORES | {"store": ["west", "east", "west"]}, "'west' in rows 0 and 2"),
        (ROWS | {"area": 1}, STORES, "Both tables have a column 'area'"),
        (ROWS, {"shop": ["east"]}, "second table has no column 'store'"),
        ({"store": ROWS["store"]}, STORES | {"y": [1, 2, 3]}, "would count once for every row"),
        ("rows.csv", STORES, "in memory"),
    ],
)
def test_bad_tables(rows, stores, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.fit(sales, jg.join(rows, stores, on="store"))
