"""Fits of files and lazy queries, against fits of the same table in memory."""

from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from pytest import approx

import jigo as jg
from jigo.storage.updating import adding
from jigo.tables import files, scans


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(adding, "MOST_ROWS", 100)
    monkeypatch.setattr(scans, "BATCH", 400)
    monkeypatch.setattr(files, "BIG", 0)
    monkeypatch.setattr(files, "END", 600)


@jg.model
def rates(store, bought):
    jg.observe(bought, jg.Bernoulli(jg.prior("p", jg.Beta(1, 1), per=store)[store]))


@jg.model
def regression(store, x, y):
    a, b = jg.prior("a", jg.Normal(y.mean(), y.max()), per=store), jg.prior("b", jg.Normal(0, 1))
    jg.derived("last", a["zz"])
    jg.observe(y, jg.Normal(a[store] + b * (x - x.min()) / (x - x.mean()).sd(), 1))


@jg.model
def logistic(x, bought):
    jg.observe(bought, jg.Bernoulli(logit=jg.prior("b", jg.Normal(0, 1)) * x))


def visits(rows=300):
    rng = np.random.default_rng(0)
    store, x = [*rng.choice(["007", "7", "NA"], rows - 1), "zz"], rng.normal(size=rows)
    y = np.where(np.arange(rows) % 9, x + rng.normal(size=rows), np.nan)
    return pd.DataFrame({"store": store, "bought": rng.integers(0, 2, rows), "x": x, "y": y, 'un"used; --': 1})


def source(kind, table, folder):
    folder = folder / "it's [1]"
    folder.mkdir()
    if kind == "parquet":
        table.to_parquet(path := folder / "a.parquet")
        return path
    if kind == "csv":
        table[:120].to_csv(folder / "a.csv", index=False)
        table[120:][table.columns[::-1]].to_csv(folder / "b.csv.gz", index=False)
        return str(folder.parent / "*" / "*.csv*")
    if kind == "dask":
        import dask.dataframe

        return dask.dataframe.from_pandas(table, npartitions=3)
    return pl.from_pandas(table).lazy() if kind == "polars" else duckdb.from_df(table)


def assert_same(post, whole):
    for name in whole:
        assert post[name].labels == whole[name].labels
        assert post[name].mean() == approx(whole[name].mean(), rel=1e-9)
    assert post.missing == whole.missing
    assert jg.bayes_factor(post, whole).log == approx(0, abs=1e-8)


@pytest.mark.parametrize("kind", ["parquet", "csv", "polars", "duckdb", pytest.param("dask", marks=pytest.mark.long)])
def test_every_source_gives_the_fit_of_its_rows(kind, tmp_path):
    table = visits()
    data = source(kind, table, tmp_path)
    for model, cells in ((rates, 4), (regression, 7), (logistic, None)):
        post = jg.fit(model, data)
        assert_same(post, jg.fit(model, table))
        assert (post.fit.record.counts is None) if cells is None else len(post.fit.record.counts) == cells
    first = jg.fit(regression, table[::-1][:50])
    assert_same(first.update(data), first.update(table))
    assert jg.fit(rates, data).check(np.sum, rows=data).observed == table.bought.sum()


@pytest.mark.parametrize("kind", ["parquet", "csv", "polars"])
@pytest.mark.parametrize(
    ("column", "bad", "message"), [("bought", 3, "bought is 3"), ("store", None, "'store' has a missing")]
)
def test_a_bad_row_is_shown(kind, column, bad, message, tmp_path):
    table = visits()
    table.loc[250, column] = bad
    with pytest.raises(jg.JigoError, match=rf"{message}.* in the row \(store="):
        jg.fit(rates, source(kind, table, tmp_path))


def test_dask_counts_its_rows(tmp_path):
    assert_same(jg.fit(rates, source("dask", visits(), tmp_path)), jg.fit(rates, visits()))


def test_rows_that_cannot_fit_are_refused_first(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10_000))
    path = source("parquet", visits(), tmp_path)
    with pytest.raises(jg.JigoError, match="needs 300 rows in memory, since its rows differ in x"):
        jg.fit(logistic, path)
    assert jg.fit(rates, path).history[0].rows == 300


def test_a_matrix_and_partitions_of_parquet(tmp_path):
    @jg.model
    def wide(store, X, y):
        a, b = jg.prior("a", jg.Normal(0, 1), per=store), jg.prior("b", jg.Normal(0, 1), per=X.columns)
        jg.observe(y, jg.Normal(a[store] + X @ b, 1))

    table = pl.from_pandas(visits()).filter(pl.col("store").is_in(["007", "7"]))
    table = table.select("store", "y", X=pl.struct("x", "bought"))
    for (store,), part in table.group_by("store"):
        (tmp_path / f"store={store}").mkdir()
        part.drop("store").write_parquet(tmp_path / f"store={store}" / "part.parquet")
    assert_same(jg.fit(wide, tmp_path / "**" / "*.parquet"), jg.fit(wide, table))


def written(folder, text, name="a.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def test_csv_labels_keep_their_spelling_and_the_fits_type(tmp_path):
    def fit(text):
        return jg.fit(rates, written(tmp_path, text))

    assert fit("store,bought\n10,1\n 9 , NA\n")["p"].labels == [9, 10]
    assert fit("store,bought\n1.10,1\n1.1,TRUE\n")["p"].labels == ["1.1", "1.10"]
    post = fit('\ufeffstore,bought\r\n007,1\r\n"12",0\r\n').update(written(tmp_path, "bought,store\n1,12\n"))
    assert post["p"].labels == ["007", "12"]
    assert post["p"].mean() == approx([2 / 3, 1 / 2])


def test_bad_paths_are_refused(tmp_path):
    with pytest.raises(jg.JigoError, match="No file matches"):
        jg.fit(rates, tmp_path / "*.csv")
    with pytest.raises(jg.JigoError, match="cannot be read"):
        jg.fit(rates, written(tmp_path, "store,bought", "not.parquet"))
    visits().to_parquet(tmp_path / "1.pq")
    visits().drop(columns="bought").to_parquet(tmp_path / "2.pq")
    with pytest.raises(jg.JigoError, match=r"2\.pq has no column 'bought'"):
        jg.fit(rates, tmp_path / "*.pq")
