"""One table gives one result, whatever holds it and however large it is taken to be."""

import datetime as dt
import json
import warnings

import dask.dataframe
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest

import jigo as jg
from jigo.storage.updating import adding
from jigo.tables import files, scans

ROWS = 240


def drawn(seed):
    """Dates, labels, a categorical, numbers and gaps, as a dict of plain lists."""
    random = np.random.default_rng(seed)
    x, days, n = random.normal(size=ROWS).round(2), random.integers(40, size=ROWS), random.integers(20, 90, ROWS)
    plan = random.choice(["basic", "plus", "team"], ROWS)
    y = (1200 + 30 * x + 2 * days + 25 * (plan == "plus") + 20 * random.normal(size=ROWS)).round(2)
    return {
        "day": [dt.date(2026, 1, 1) + dt.timedelta(int(each)) for each in days],
        "store": random.choice(["007", "NA", "Köln", "東京", 'a, "b"'], ROWS).tolist(),
        "plan": plan.tolist(),
        "x": x.tolist(),
        "n": n.tolist(),
        "k": random.binomial(n, 0.2).tolist(),
        "y": [None if random.random() < 0.1 else each for each in y.tolist()],
    }


def held(kind, table, folder):
    frame = pd.DataFrame(table).astype({"plan": "category", "day": "datetime64[ns]"})
    polars = pl.DataFrame(table).cast({"plan": pl.Enum(["basic", "plus", "team"])})
    in_memory = {
        "pandas": lambda: frame,
        "Polars": lambda: polars,
        "Arrow": lambda: pyarrow.table(table),
        "lazy Polars": polars.lazy,
        "DuckDB": lambda: duckdb.from_arrow(pyarrow.table(table)),
        "Dask": lambda: dask.dataframe.from_pandas(frame, npartitions=2),
    }
    if kind in in_memory:
        return in_memory[kind]()
    path = folder / kind
    if kind == "german.csv":
        frame.to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    elif kind == "money.csv":
        frame.assign(y=frame.y.map("${:,.2f}".format, "ignore")).to_csv(path, index=False, date_format="%d %b %Y")
    elif kind == "utf16.tsv":
        frame.to_csv(path, index=False, sep="\t", encoding="utf-16")
    elif kind == "a.jsonl":
        path.write_text("\n".join(json.dumps(row, default=str) for row in polars.to_dicts()))
    elif kind == "a.xlsx":
        frame.to_excel(path, index=False)
    elif kind == "polars.parquet":
        polars.write_parquet(path)
    else:
        for at, part in enumerate([frame[:100], frame[100:]] if "*" in kind else [frame]):
            (part.to_parquet if "parquet" in kind else part.to_csv)(str(path).replace("*", str(at)), index=False)
    return path


@jg.model
def counts(day, n, k):
    jg.observe(k, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1), per=day)[day]))


@jg.model
def line(store, plan, x, y):
    a, c = jg.prior("a", jg.Normal(1200, 100), per=store), jg.prior("c", jg.Normal(0, 50), per=plan)
    jg.observe(y, jg.Normal(a[store] + c[plan] + jg.prior("b", jg.Normal(0, 50)) * x, 30))


def results(data):
    """The labels and the numbers of each answer."""
    by_day, fitted = jg.fit(counts, data)["p"], jg.fit(line, data)
    found = [(by_day.labels, by_day.mean()), *((fitted[name].labels, fitted[name].mean()) for name in "ac")]
    for analysis in (
        jg.rates(data, successes="k", trials="n", by="store", pool=False),
        jg.means(data, value="y", by="day", pool=False, seed=1),
        jg.abtest(data, arm="plan", control="basic", successes="k", trials="n", seed=1),
    ):
        table = analysis.to_dict()["table"]
        found.append(([row["label"] for row in table], [row["estimate"] for row in table]))
    regression = jg.regress("y ~ day + x + plan + store", data, seed=1).columns
    return [*found, (regression["term"], regression["estimate"])]


@pytest.fixture(scope="module")
def expected():
    return {seed: results(drawn(seed)) for seed in (0, 1)}


FRAMES, QUERIES = ["pandas", "Polars", "Arrow"], ["lazy Polars", "DuckDB", "Dask"]
FILES = ["a.csv", "a.csv.gz", "*.csv", "german.csv", "money.csv", "utf16.tsv", "a.jsonl", "a.xlsx"]
FILES += ["a.parquet", "*.parquet", "polars.parquet"]


@pytest.mark.parametrize(
    ("kind", "size"), [*((x, "small") for x in FRAMES + QUERIES + FILES), *((x, "large") for x in QUERIES + FILES)]
)
def test_the_result_is_that_of_a_dict(kind, size, expected, tmp_path, monkeypatch):
    limits = ((files, "BIG", 0), (files, "END", 500), (adding, "MOST_ROWS", 50), (scans, "BATCH", 500))
    for module, name, value in limits if size == "large" else ():
        monkeypatch.setattr(module, name, value)
    seed = int(size == "large")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Read .* as UTF-16")
        found = results(held(kind, drawn(seed), tmp_path))
    for (labels, numbers), (right_labels, right_numbers) in zip(found, expected[seed], strict=True):
        assert list(labels) == list(right_labels)
        assert numbers == pytest.approx(right_numbers, rel=1e-8)
