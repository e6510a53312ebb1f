"""One table gives one result, as Parquet or as CSV."""

import warnings

import duckdb
import numpy as np
import pyarrow
import pytest
from pyarrow import csv, parquet

import jigo as jg
from jigo.tables import parquet_totals, read_columns

STORES, VISITS = ["a", "b", "c"], [10, 20, 30]


def outcome(path, keys, **how):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            found = read_columns(jg.read(path, **how), keys=keys, counts=["visits"])
        except jg.JigoError as error:
            return str(error).partition("column ")[2]
    return np.asarray(found["visits"]).tolist(), len(caught)


@pytest.mark.parametrize("keys", [["store"], []])
@pytest.mark.parametrize(
    ("stores", "visits", "kept"),
    [
        ([*STORES, "All"], [*VISITS, 60], VISITS),
        ([None, *STORES], [60, *VISITS], VISITS),
        ([*STORES, "Total"], [*VISITS, 7], VISITS),
        (pyarrow.array([*STORES, "All"]).dictionary_encode(), [*VISITS, 60], VISITS),
        ([*STORES, "d"], [*VISITS, 61], None),
        ([*STORES, "b"], [*VISITS, 60], None),
        ([*STORES, "d"], [0, 5, 0, 5], None),
    ],
)
def test_the_rule_is_that_of_text(tmp_path, keys, stores, visits, kept):
    table = pyarrow.table({"store": stores, "visits": visits})
    parquet.write_table(table, path := tmp_path / "a.parquet", row_group_size=3)
    csv.write_csv(table, tmp_path / "a.csv")
    assert outcome(path, keys) == outcome(tmp_path / "a.csv", keys)
    assert "row of totals" in outcome(path, keys) if kept else outcome(path, keys) == (visits, 0)
    assert outcome(path, keys, totals="drop") == ((kept, 1) if kept else (visits, 0))
    assert outcome(path, keys, totals="keep") == (visits, 0)


def test_long_files_are_each_checked_at_their_own_ends(tmp_path, monkeypatch):
    for name, size in (("BATCH", 7), ("END", 5), ("SHORT", 10)):
        monkeypatch.setattr(parquet_totals, name, size)
    rare = [0] * 20 + [1, 2] + [0] * 20
    for day, last in enumerate([4, 3]):
        (tmp_path / f"day={day}").mkdir()
        table = pyarrow.table({"store": ["a", "b"] * 21 + ["All"], "visits": [*rare, last]})
        parquet.write_table(table, tmp_path / f"day={day}" / "a.parquet", row_group_size=16)
    assert outcome(tmp_path / "*/*.parquet", ["day", "store"], totals="drop") == ([*rare, 4, *rare], 1)
    with pytest.raises(jg.JigoError, match=r"day=1.a\.parquet, row 43, column 'store': 'All' .* sum"):
        read_columns(tmp_path / "*/*.parquet", keys=["store"], counts=["visits"])


def test_columns_of_other_types_are_passed_over(tmp_path):
    columns = "uuid() id, '{}'::json notes, date '12000-01-01' + i::int due, 3 visits"
    duckdb.sql(f"select {columns} from range(9) t(i)").write_parquet(str(path := tmp_path / "a.parquet"))
    assert outcome(path, []) == outcome(path, ["id"]) == ([3] * 9, 0)


def test_a_small_sum_among_many_files_is_chance(tmp_path):
    for day, visits in enumerate([[1, 2, 3, 6], [4, 2, 3, 1]]):
        parquet.write_table(pyarrow.table({"store": [*"abcd"], "visits": visits}), tmp_path / f"{day}.parquet")
    assert outcome(tmp_path / "*.parquet", ["store"]) == ([1, 2, 3, 6, 4, 2, 3, 1], 0)


def test_a_column_that_hides_the_row_numbers_stops_a_drop(tmp_path):
    table = pyarrow.table({"store": [*STORES, "All"], "visits": [*VISITS, 60], "file_row_number": [3, 2, 1, 0]})
    parquet.write_table(table, path := tmp_path / "a.parquet")
    with pytest.raises(jg.JigoError, match="Rename that column"), pytest.warns(jg.JigoWarning):
        read_columns(jg.read(path, totals="drop"), keys=["store"], counts=["visits"])
