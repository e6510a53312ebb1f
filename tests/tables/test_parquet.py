"""A Parquet file reads as the frame that was saved in it."""

import datetime as dt
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
from pyarrow import parquet

import jigo as jg
from jigo.tables import read_table

SIZES = ["small", "large", None, "small"]
FRAMES = {
    "ordered": pd.DataFrame({"a": pd.Categorical(SIZES, ["unused", "small", "large"], ordered=True)}),
    "unordered": pd.DataFrame({"a": pd.Categorical(SIZES, ["small", "large"])}),
    "integer categorical": pd.DataFrame({"a": pd.Categorical([30, 4, None, 30])}),
    "categorical of dates as text": pd.DataFrame({"a": pd.Categorical(["2026-01-02", "2026-01-01"])}),
    "two spellings": pd.DataFrame({"a": pd.Categorical(["Nara", "NARA"])}),
    "months": pd.DataFrame({"a": pd.PeriodIndex(["2025-11", None, "2026-01"], freq="M")}),
    "fiscal quarters": pd.DataFrame({"a": pd.period_range("2025Q3", periods=3, freq="Q-MAR")}),
    "zoned": pd.DataFrame({"a": pd.date_range("2025-10-26", periods=4, freq="h", tz="Europe/Lisbon")}),
    "zoned midnights": pd.DataFrame({"a": pd.date_range("2025-10-26", periods=4, tz="Asia/Tokyo")}),
    "unzoned": pd.DataFrame({"a": pd.date_range("2025-10-26", periods=4, freq="h", unit="ns")}),
    "durations": pd.DataFrame({"a": pd.to_timedelta([1, 2, None], "D")}),
    "money": pd.DataFrame({"a": ["$1,204.50", "$3"]}),
    "gaps": pd.DataFrame({"a": pd.array([1, None, 3], "Int64")}),
    "Polars enum": pl.DataFrame({"a": pl.Series(SIZES, dtype=pl.Enum(["unused", "small", "large"]))}),
    "Polars categorical": pl.DataFrame({"a": pl.Series(SIZES, dtype=pl.Categorical)}),
    "Polars durations": pl.DataFrame({"a": [dt.timedelta(days=1)]}),
}


def readings(data):
    """All that can be asked of the column, or the end of the remedy."""
    found = []
    for ask in (
        lambda table: table.kind("a"),
        lambda table: (list((keys := table.keys("a", missing=True)).labels), keys.codes),
        lambda table: table.numbers("a", missing=True),
        lambda table: table.days("a", missing=True) if table.kind("a").is_time else None,
    ):
        try:
            found.append(ask(read_table(data, either=["a"])))
        except jg.JigoError as error:
            found.append(str(error)[-25:])
    return found


@pytest.mark.parametrize("name", FRAMES)
def test_a_column_keeps_its_type(name, tmp_path):
    frame, path = FRAMES[name], tmp_path / "a.parquet"
    (frame.to_parquet if isinstance(frame, pd.DataFrame) else frame.write_parquet)(path, row_group_size=2)
    np.testing.assert_equal(readings(path), readings(frame))


def test_periods_in_a_process_that_has_not_imported_pandas(tmp_path):
    FRAMES["months"].to_parquet(path := tmp_path / "a.parquet")
    code = f"from jigo.tables import read_table; print(*read_table({str(path)!r}, keys=['a']).keys('a', True).labels)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [str(x) for x in read_table(FRAMES["months"], keys=["a"]).keys("a", True).labels]


def test_files_whose_units_differ_are_refused(tmp_path):
    for unit in ("s", "ms"):
        pd.DataFrame({"a": pd.to_timedelta([1], "D").as_unit(unit)}).to_parquet(tmp_path / f"{unit}.parquet")
    with pytest.raises(jg.JigoError, match="one type"):
        read_table(tmp_path / "*.parquet", either=["a"])


def test_columns_that_differ_in_case_in_files_of_several_layouts(tmp_path):
    for at, columns in enumerate([{"x": [1], "X": [2]}, {"x": [3.5], "X": [4]}, {"X": [6], "x_1": [0], "x": [5]}]):
        parquet.write_table(pyarrow.table(columns), tmp_path / f"{at}.parquet")
    table = read_table(tmp_path / "*.parquet", ["X", "x"])
    assert (table.numbers("x").tolist(), table.numbers("X").tolist()) == ([1, 3.5, 5], [2, 4, 6])


def test_only_folders_that_the_pattern_matches_are_columns(tmp_path):
    frame = pd.DataFrame({"day": ["2026-01-01", "2026-01-02"], "size": [10, 9], "shop": ["a b/c", None], "y": [1, 2]})
    frame.assign(run=[5, 6]).to_parquet(top := tmp_path / "y=0" / "owner=me", partition_cols=["day", "size", "shop"])
    for path in (top, top / "**" / "*.parquet", top / "day=*" / "*" / "*" / "*.parquet"):
        table = read_table(path, ["y"], ["day", "size", "shop"], optional=["owner"])
        assert "owner" not in table
        assert table.numbers("y").tolist() == [1, 2]
        found = [list(table.keys(name, missing=True).labels) for name in ("day", "size", "shop")]
        assert found == [[dt.date(2026, 1, 1), dt.date(2026, 1, 2)], [9, 10], ["a b/c"]]
    assert read_table(tmp_path / "**" / "*.parquet", ["y"], ["owner"]).numbers("y").tolist() == [1, 2]
    with pytest.raises(jg.JigoError, match="no column 'day'"):
        read_table(next(top.rglob("*.parquet")), keys=["day"])


def test_columns_of_other_types_are_passed_over(tmp_path):
    columns = "uuid() id, '{}'::json notes, date '12000-01-01' + i::int due, [i] tags, 3 visits"
    duckdb.sql(f"select {columns} from range(5000) t(i)").write_parquet(str(path := tmp_path / "a.parquet"))
    assert read_table(path, ["visits"]).numbers("visits").tolist() == [3] * 5000


def test_a_column_that_hides_the_row_numbers_stops_a_drop(tmp_path):
    table = pyarrow.table({"store": [*"abc", "All"], "visits": [10, 20, 30, 60], "file_row_number": [3, 2, 1, 0]})
    parquet.write_table(table, path := tmp_path / "a.parquet")
    with pytest.raises(jg.JigoError, match="Rename that column"), pytest.warns(jg.JigoWarning):
        read_table(jg.read(path, totals="drop"), keys=["store"], counts=["visits"])


@pytest.mark.parametrize("rows", [0, 5000])
def test_a_file_with_no_values(rows, tmp_path):
    columns = {"store": pyarrow.nulls(rows, pyarrow.string()), "x": pyarrow.nulls(rows, pyarrow.float64())}
    parquet.write_table(pyarrow.table(columns), path := tmp_path / "a.parquet")
    assert np.isnan(read_table(path, ["x"], ["store"]).numbers("x", missing=True)).sum() == rows
    pd.DataFrame({"a": pd.Categorical([None] * rows, ["z", "b"])}).to_parquet(path)
    assert read_table(path, keys=["a"]).keys("a", missing=True).codes.tolist() == [-1] * rows


def test_the_least_of_a_narrow_integer(tmp_path):
    x = np.resize(np.arange(-128, 128), 5000).astype(np.int8)
    parquet.write_table(pyarrow.table({"store": ["a"] * 5000, "x": x}), path := tmp_path / "a.parquet")
    assert read_table(path, ["x"]).numbers("x").tolist() == x.tolist()
