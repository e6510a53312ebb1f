"""Counts of equal rows, against a Counter."""

from collections import Counter

import pyarrow
import pytest
from pyarrow import parquet

from jigo.tables.scans import TableScan


@pytest.mark.parametrize("late", [1, 2, -1, None])
def test_a_column_that_starts_as_0_and_1_is_counted_rightly_whatever_follows(tmp_path, late):
    rows = [("a", 0), ("b", 1), ("a", 1), (None, 0)] * 3 + [("b", late), ("a", 0)]
    parquet.write_table(pyarrow.table(list(zip(*rows, strict=True)), ["store", "y"]), tmp_path / "a.parquet")
    [piece] = TableScan(tmp_path / "a.parquet", ["y", "store"], {"store": None}).pieces(grouped=True, labelled=True)()
    found = zip(piece.data["store"].to_pylist(), piece.data["y"].to_pylist(), strict=True)
    assert dict(zip(found, piece.counts, strict=True)) == Counter(rows)
