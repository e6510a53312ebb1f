"""Totals are found by one rule, in every format and size, and ordinary rows are left alone."""

import warnings

import dask.dataframe
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
import xlsxwriter
from pyarrow import csv, parquet

import jigo as jg
from jigo.tables import files, parquet as reading, plain, read_table, totals as rule

EAST, WEST = ["E,A,100,11", "E,B,250,20"], ["W,C,90,7", "W,D,60,9", "W,F,45,3"]
# A star marks each total.
REPORTS = {
    "last": [*EAST, *WEST, "*,All,545,50"],
    "first and blank": ["*,,545,50", *EAST, *WEST],
    "any label": [*EAST, *WEST, "*Acme,Acme Ltd,545,50"],
    "named, of averages": [*EAST, *WEST, "*,Total,109,10"],
    "one in the middle": [*EAST, "*E,Subtotal,350,31", *WEST],
    "repeated": [*EAST, "*E,Subtotal,350,31", *WEST, "*W,Subtotal,195,19", "*,Grand Total,545,50"],
    "repeated Total": [*EAST, "*E,Total,350,31", *WEST, "*W,Total,195,19"],
    "East Total": [*EAST, "*East Total,,350,31", *WEST, "*West Total,,195,19"],
    "Total East, above": ["*E,Total East,350,31", *EAST, "*W,Total West,195,19", *WEST],
    "Japanese": [*EAST, "*E,小計,350,31", *WEST, "*W,西日本計,195,19", "*,合　計,545,50"],
    "blank": [*EAST, "*E,,350,31", *WEST, "*W,,195,19", "*,,545,50"],
    "a gap": [*EAST, "*E,,350,", *WEST],
    "of one row": [*EAST, "*E,E Total,350,31", "N,G,8,1", "*N,N Total,8,1", *WEST, "*W,W Total,195,19"],
    "gathered below": [*EAST, *WEST, "*E,All,350,31", "*W,All,195,19"],
    "a rollup in no order": [EAST[0], "*W,,195,19", *WEST, "*,,545,50", EAST[1], "*E,,350,31"],
    "nested": [
        *(*EAST, "*E,E Total,350,31", *WEST, "*W,W Total,195,19", "*,Japan Total,545,50"),
        *("N,G,8,1", "N,H,70,2", "*N,N Total,78,3", "S,I,5,1", "S,J,31,4", "*S,S Total,36,5", "*,Korea Total,114,8"),
    ],
    "beside a shop": [EAST[0], "E,Total Wine,30,2", EAST[1], "*E,East Total,380,33", *WEST, "*W,West Total,195,19"],
    "a shop": [*EAST, "E,Total Wine,351,31", *WEST],
    "a brand": ["E,Total,95,9", *EAST, "W,Total,70,8", *WEST],
    "small counts": ["E,A,1,0", "E,B,2,1", "E,C,3,1"],
    "one other row": ["E,A,0,0", "E,B,500,50", "E,C,500,50"],
    "a usual label": [*EAST, *WEST, "W,C,545,50"],
}


def save(columns, path):
    table = pyarrow.table(columns)
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for at, (name, cells) in enumerate(table.to_pydict().items()):
                sheet.write_column(0, at, [name, *cells])
    else:
        (parquet.write_table if path.suffix == ".parquet" else csv.write_csv)(table, path)
    return path


def read(path, keys, counts=("n", "k"), **how):
    table = read_table(jg.read(path, **how), keys=keys, counts=counts)
    return table.numbers(counts[0], missing=True).tolist()


@pytest.mark.parametrize("keys", [["store"], ["region"], []], ids=str)
@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("name", REPORTS)
def test_a_report(name, ending, keys, tmp_path):
    rows = [[cell or None for cell in row.removeprefix("*").split(",")] for row in REPORTS[name]]
    region, store, n, k = zip(*rows, strict=True)
    n, k = ([cell and int(cell) for cell in column] for column in (n, k))
    path = save({"region": region, "store": store, "n": n, "k": k}, tmp_path / f"a.{ending}")
    totals = [at for at, row in enumerate(REPORTS[name]) if row[0] == "*"]
    assert read(path, keys, totals="keep") == n
    if not totals:
        assert read(path, keys) == n
        return
    with pytest.raises(jg.JigoError, match=rf"(row {totals[0] + 1}|line {totals[0] + 2}), .* row of totals"):
        read(path, keys)
    with pytest.warns(jg.JigoWarning, match=f"{len(totals)} rows? of totals"):
        assert read(path, keys, totals="drop") == [x for at, x in enumerate(n) if at not in totals]


@pytest.mark.parametrize("keys", [["store"], []], ids=str)
@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("at", "label", "summed"),
    [
        (0, "Acme", slice(None)),
        (30_000, "Acme", slice(None)),
        (30_000, None, slice(None)),
        (20_000, "East Total", slice(20_000)),
        (20_000, "Subtotal", slice(19_995, 20_000)),
        (20_000, "Total Wine", None),
    ],
)
def test_a_long_table(at, label, summed, ending, keys, tmp_path, monkeypatch):
    for module, name, size in ((files, "BIG", 0), (plain, "LONG", 0), (plain, "FIRST", 4), (reading, "LONG", 0)):
        monkeypatch.setattr(module, name, size)
    random = np.random.default_rng(1)
    n, stores = random.poisson(3, 30_000), [f"store {x}" for x in random.integers(20, size=30_000)]
    stores.insert(at, label)
    longer = np.insert(n, at, n[summed].sum() if summed else 4)
    path = save({"store": stores, "n": longer}, tmp_path / f"a.{ending}")
    if not summed:
        monkeypatch.delattr(files, "decoded")  # so it must stay on disk
        assert read(path, keys, ["n"]) == longer.tolist()
        return
    with pytest.raises(jg.JigoError, match=rf"(row {at + 1}|line {at + 2}), .* row of totals"):
        read(path, keys, ["n"])
    with pytest.warns(jg.JigoWarning, match="1 row of totals"):
        assert read(path, keys, ["n"], totals="drop") == n.tolist()


def test_an_ordinary_long_table_is_not_held_to_be_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(rule, "BYTES_PER_CELL", 10**12)
    monkeypatch.setattr(reading, "LONG", 0)
    random = np.random.default_rng(2)
    columns = {
        "id": [f"u{x}" for x in range(30_000)],
        "store": random.choice(["Total Wine", "Dallas", "All Saints"], 30_000),
        "note": random.choice(["", "late"], 30_000),
        "n": random.poisson(3, 30_000),
    }
    assert read(save(columns, tmp_path / "a.parquet"), ["store"], ["n"]) == columns["n"].tolist()
    columns["id"][-1], columns["n"][-1] = "All users", columns["n"][:-1].sum()
    with pytest.raises(jg.JigoError, match=r"too large to check.*--totals keep"):
        read(save(columns, tmp_path / "a.parquet"), ["store"], ["n"])


def test_a_total_in_a_column_of_years(tmp_path):
    (path := tmp_path / "a.csv").write_text("year,n\n2021,30\n2022,41\n2023,17\nTotal,88\n")
    with pytest.raises(jg.JigoError, match=r"line 5.* row of totals"):
        read(path, [], ["year", "n"])
    with pytest.raises(jg.JigoError, match="'Total' is not a number"):
        read(path, [], ["year", "n"], totals="keep")
    with pytest.warns(jg.JigoWarning):
        assert read(path, [], ["year", "n"], totals="drop") == [2021, 2022, 2023]


def test_amounts_of_both_signs(tmp_path):
    (path := tmp_path / "a.csv").write_text("item,x\na,10.1\nb,-3.3\n,6.8\nc,0.7\nd,0.1\n,0.8\n")
    with pytest.warns(jg.JigoWarning, match=r"lines 4, 7"):
        assert read_table(jg.read(path, totals="drop"), ["x"]).numbers("x").tolist() == [10.1, -3.3, 0.7, 0.1]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_each_of_many_files_is_checked_but_a_small_sum_among_them_is_chance(ending, tmp_path):
    for day, n in enumerate([[30, 50, 70, 150], [4, 2, 3, 1]]):
        save({"store": [*"abcd"], "n": n}, tmp_path / f"{day}.{ending}")
    assert len(read(tmp_path / f"*.{ending}", ["store"], ["n"])) == 8
    save({"store": ["a", "b", "All"], "n": [1, 2, 3]}, tmp_path / f"2.{ending}")
    with pytest.warns(jg.JigoWarning, match=f"2.{ending}"):
        assert read(tmp_path / f"*.{ending}", ["store"], ["n"], totals="drop") == [30, 50, 70, 150, 4, 2, 3, 1, 1, 2]


def test_false_alarms_are_rare(tmp_path):
    random, alarms = np.random.default_rng(3), 0
    for _ in range(600):
        rows = random.choice([4, 8, 30, 200])
        stores = random.choice(["Total Wine", "All Saints", "Sum Yee", "a", "b", "c", "d", "e"], rows)
        notes = np.where(random.random(rows) < random.random(), "", "late")
        n = random.poisson(random.choice([0.3, 3, 40]) * random.gamma(2, 0.5, rows))
        with warnings.catch_warnings(record=True, action="always") as caught:
            read(save({"store": stores, "note": notes, "n": n}, tmp_path / "a.csv"), ["store"], ["n"], totals="drop")
        alarms += len(caught)
    assert alarms <= 3


CONTAINERS = {
    "dict": dict,
    "arrays": lambda columns: {name: np.array(x) for name, x in columns.items()},
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pyarrow.table,
    "lazy polars": pl.LazyFrame,
    "dask": lambda columns: dask.dataframe.from_pandas(pd.DataFrame(columns), npartitions=1),
    "duckdb": lambda columns: duckdb.from_arrow(pyarrow.table(columns)),
}


@pytest.mark.parametrize("keys", [["store"], []], ids=str)
@pytest.mark.parametrize("container", ["dict", "pandas", "lazy polars"])
@pytest.mark.parametrize("name", REPORTS)
def test_a_report_made_in_python(name, container, keys):
    rows = [[cell or None for cell in row.removeprefix("*").split(",")] for row in REPORTS[name]]
    region, store, n, k = map(list, zip(*rows, strict=True))
    n, k = ([cell and int(cell) for cell in column] for column in (n, k))
    data = CONTAINERS[container]({"region": region, "store": store, "n": n, "k": k})
    totals = [at for at, row in enumerate(REPORTS[name]) if row[0] == "*" and name != "any label"]
    assert read(data, keys, totals="keep") == n
    if not totals:
        assert read(data, keys) == n
        return
    with pytest.raises(jg.JigoError, match=rf"row {totals[0]}, .* row of totals"):
        read(data, keys)
    with pytest.warns(jg.JigoWarning, match=f"{len(totals)} rows? of totals"):
        assert read(data, keys, totals="drop") == [x for at, x in enumerate(n) if at not in totals]


@jg.model
def pooled(n):
    jg.observe(n, jg.Poisson(jg.prior("rate", jg.Gamma(1, rate=1))))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("at", "label"), [(0, "All"), (7000, "East Total"), (9000, None)])
def test_a_long_table_made_in_python(container, at, label):
    n = np.random.default_rng(1).poisson(3, 9000)
    stores = [f"store {x % 20}" for x in range(9000)]
    stores.insert(at, label)
    data = CONTAINERS[container]({"store": stores, "n": np.insert(n, at, n[: at or None].sum()).tolist()})
    with pytest.raises(jg.JigoError, match=rf"row {at}, .* row of totals"):
        jg.fit(pooled, data)
    with pytest.warns(jg.JigoWarning, match="1 row of totals"):
        assert jg.fit(pooled, jg.read(data, totals="drop"))["rate"].distribution == jg.Gamma(1 + n.sum(), rate=9001)


def test_every_way_in_for_a_frame_with_its_total_in_the_index():
    frame = pd.DataFrame({"n": [11, 20, 7, 9]}, list("abcd"))
    post = jg.fit(pooled, frame)
    frame.loc["Total"] = frame.sum()
    ways = (
        lambda data: jg.fit(pooled, data),
        post.update,
        lambda data: jg.regress("n ~ 1", data),
        lambda data: jg.fit_each(pooled, data, by="half"),
    )
    frame["half"] = [0, 0, 1, 1, 1]
    for way in ways:
        with pytest.raises(jg.JigoError, match="'Total' looks like a row of totals"):
            way(frame)
        with pytest.warns(jg.JigoWarning, match="1 row of totals"):
            way(jg.read(frame, totals="drop"))


def test_a_label_that_was_kept_is_not_refused_by_jigos_own_fits():
    rows = {"brand": ["Shell", "Total", "Esso"] * 2, "n": [11, 200, 7, 9, 190, 8]}
    fit = jg.regress("n ~ brand", jg.read(rows, totals="keep"))
    assert fit.predict({"brand": ["Shell", "Total", "Esso"]})["n"].mean()[1] == pytest.approx(195, abs=3)
    assert fit.update({"brand": "Esso", "n": 8})["brandTotal"].mean() == pytest.approx(187, abs=3)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("role", ["numbers", "either"])
def test_a_total_of_money(ending, role, tmp_path):
    spend = ["$1,200.50", "($12.25)", "$300.00", "$1,488.25"]
    path = save({"store": ["A", "B", "C", "All"], "spend": spend}, tmp_path / f"a.{ending}")
    with pytest.warns(jg.JigoWarning, match="1 row of totals"):
        table = read_table(jg.read(path, totals="drop"), **{role: ["spend"]})
    assert table.numbers("spend").tolist() == [1200.5, -12.25, 300]


def test_the_rounded_margin_of_a_pivot_table():
    index = pd.MultiIndex.from_tuples([("E", "a"), ("E", "b"), ("W", "a"), ("All", "")])
    with pytest.raises(jg.JigoError, match="'All' looks like a row of totals"):
        read_table(pd.DataFrame({"x": [100.33, 200.33, 50.33, 351.0]}, index), ["x"])
