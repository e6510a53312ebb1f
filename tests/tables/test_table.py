import datetime as dt
import subprocess
import sys
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from jigo.errors import JigoError
from jigo.tables import Table

DAYS = [dt.date(2024, 3, 1), dt.date(2024, 1, 5)]
CONTAINERS = {
    "dict": dict,
    "objects": lambda data: {name: np.array(cells, object) for name, cells in data.items()},
    "pandas": pd.DataFrame,
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas on arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas series": lambda data: {name: pd.Series(cells) for name, cells in data.items()},
    "polars": pl.DataFrame,
    "polars series": lambda data: {name: pl.Series(cells) for name, cells in data.items()},
    "arrow": pa.table,
    "arrow arrays": lambda data: {name: pa.array(cells) for name, cells in data.items()},
}


@pytest.fixture(params=CONTAINERS)
def held(request):
    return lambda cells: Table(CONTAINERS[request.param]({"x": cells}), ["x"])


def table(x):
    return Table({"x": x}, ["x"])


@pytest.mark.parametrize("cells", [[1, 0], [1.0, 0.0], [True, False], [Decimal(1), Decimal(0)]])
def test_numbers(held, cells):
    values = held(cells).numbers("x")
    assert values.dtype == np.float64
    assert_array_equal(values, [1, 0])
    gappy = held([*cells, None])
    assert_array_equal(gappy.numbers("x", missing=True), [1, 0, np.nan])
    with pytest.raises(JigoError, match="'x' has a missing value in row 2"):
        gappy.numbers("x")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([None, "three"], "row 1: 'three' is not a number"),
        (DAYS, "row 0 has the date.*days since"),
        ([dt.datetime(2024, 1, 1, 5)], "row 0 has the date"),
        ([dt.timedelta(1)], "row 0 has the duration"),
        ([1.0, np.inf], "infinite value in row 1"),
    ],
)
def test_what_is_not_a_number(held, cells, message):
    with pytest.raises(JigoError, match=message):
        held(cells).numbers("x", missing=True)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, "3 kg"], "row 1: '3 kg' is not a number"),
        ([1, 10**400], "row 1"),
        (np.array([1j]), "complex"),
        (np.ones((3, 2)), r"shape \(3, 2\)"),
        (np.ones((3, 1, 1)), r"shape \(3, 1, 1\)"),
        ({1, 2}, "is a set"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing value in row 1"),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), "missing value in row 1"),
        ([1, np.ma.masked], "missing value in row 1"),
        (pd.NA, "missing value in row 0"),
    ],
)
def test_bad_numbers_in_a_dict(x, message):
    with pytest.raises(JigoError, match=message):
        table(x).numbers("x")


@pytest.mark.parametrize(
    "x",
    [
        np.array([[1], [2]]),
        [[1], [2]],
        range(1, 3),
        pd.DataFrame({"a": [1, 2]}),
        pd.Index([1, 2]),
        pd.Categorical([1, 2], categories=[2, 1]),
    ],
)
def test_other_forms_of_a_column(x):
    assert_array_equal(table(x).numbers("x"), [1, 2])


def test_bounds_may_be_infinite():
    assert_array_equal(table([1, -np.inf]).numbers("x", infinite=True), [1, -np.inf])
    with pytest.raises(JigoError, match="missing"):
        table([np.nan, np.inf]).numbers("x", infinite=True)


def test_results_share_no_memory_with_the_data():
    x, matrix, key = np.ones(3), np.ones((3, 2)), np.arange(3)
    read = Table({"x": x, "s": pd.Series(x, copy=False), "m": matrix, "k": key}, ["x", "s", "m", "k"])
    assert not np.shares_memory(read.numbers("x"), x)
    assert not np.shares_memory(read.numbers("s"), x)
    assert not np.shares_memory(read.matrix("m")[0], matrix)
    assert not np.shares_memory(read.keys("k").codes, key)


def test_rows():
    assert Table({}, []).rows == 0
    assert Table({"a": 1, "b": "z", "unread": [1, 2]}, ["a", "b"]).rows == 1
    assert Table({"a": 1, "b": []}, ["a", "b"]).numbers("a").shape == (0,)
    assert Table({"a": "z", "b": []}, ["a", "b"]).keys("a").labels == []
    assert_array_equal(Table({"a": np.array(7), "b": [1, 2]}, ["a", "b"]).numbers("a"), [7, 7])
    with pytest.raises(JigoError, match="'a' has 1, 'b' has 2"):
        Table({"a": [1], "b": [1, 2]}, ["a", "b"])


def test_an_empty_column_is_no_rows(held):
    empty = held([])
    assert (empty.rows, len(empty.numbers("x")), len(empty.keys("x").labels)) == (0, 0, 0)


@pytest.mark.parametrize("container", CONTAINERS.values())
def test_names(container):
    data = container({"county": [1], "floor": [0]})
    read = Table(data, ["floor"], optional=["county", "y"])
    assert ("county" in read, "y" in read) == (True, False)
    with pytest.raises(JigoError, match=r"no column 'County'\. Did you mean 'county'"):
        Table(data, ["County"])


def test_ambiguous_data_is_refused():
    with pytest.raises(JigoError, match="different pandas indexes"):
        Table({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], index=[1, 0])}, ["a", "b"])
    names = ["a", "a", "b"]
    for data in pd.DataFrame([[1, 2, 3]], columns=names), pa.table([[1], [2], [3]], names=names):
        assert Table(data, ["b"]).numbers("b") == [3]
        with pytest.raises(JigoError, match="2 columns named 'a'"):
            Table(data, ["a"])
        with pytest.raises(JigoError, match="'a' is repeated"):
            table(data)


@pytest.mark.parametrize(("data", "message"), [([1], "dict of col"), (pl.LazyFrame({"x": [1]}), "collect")])
def test_what_is_not_a_table(data, message):
    with pytest.raises(JigoError, match=message):
        Table(data, ["x"])


def test_a_matrix_of_lists_or_structs(held):
    values, labels = held([{"b": 1, "a": 2}, None, {"b": 3, "a": None}]).matrix("x", missing=True)
    assert_array_equal(values, [[1, 2], [np.nan, np.nan], [3, np.nan]])
    assert labels == ["b", "a"]
    values, labels = held([[1, 2], [3, 4], [5, 6]]).matrix("x")
    assert_array_equal(values, [[1, 2], [3, 4], [5, 6]])
    assert labels is None
    with pytest.raises(JigoError, match="in row 1"):
        held([[1, 2], [3]])


@pytest.mark.parametrize("container", CONTAINERS.values())
def test_a_nested_table_is_a_labelled_matrix(container):
    values, labels = table(container({"z": [1, 2], "a": [0.5, 4.0]})).matrix("x")
    assert_array_equal(values, [[1, 0.5], [2, 4]])
    assert labels == ["z", "a"]


def test_a_dict_of_scalars_repeats():
    assert table({"high": 3, "low": 40}).rows == 1
    values, _ = Table({"x": {"high": 3, "low": 40}, "y": [0, 0]}, ["x", "y"]).matrix("x")
    assert_array_equal(values, [[3, 40], [3, 40]])


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2], "reshape"),
        (np.array([[1, 2], [3, np.nan], [np.nan, 1]]), r"'x\[1\]' has a missing value in row 1"),
        ({"a": [1, 2], "b": [1, "two"]}, r"'x\[b\]', row 1"),
        (np.array([["1", "two"]]), "not a number"),
        (np.array([DAYS], "datetime64[D]"), "date"),
    ],
)
def test_bad_matrices(x, message):
    with pytest.raises(JigoError, match=message):
        table(x).matrix("x")


@pytest.mark.parametrize(
    "pair",
    [
        ["東京", "Zürich"],
        [10, 2],
        [1, 0],
        [10, -2],
        [2.5, 0.1],
        [True, False],
        DAYS,
        [dt.datetime(2024, 1, 1, 5), dt.datetime(2024, 1, 1)],
        [dt.datetime(2024, 1, 2, tzinfo=dt.UTC), dt.datetime(2024, 1, 1, tzinfo=dt.UTC)],
    ],
)
@pytest.mark.parametrize("gap", [[], [None]])
def test_labels_are_the_same_from_every_library(held, pair, gap):
    keys = held([*pair, pair[0], *gap]).keys("x", missing=True)
    assert [(type(label), label) for label in keys.labels] == [(type(v), v) for v in reversed(pair)]
    assert keys.codes.dtype == np.intp
    assert keys.codes.tolist() == [1, 0, 1] + [-1] * len(gap)
    assert not keys.ordered


def test_labels_are_plain():
    assert list(table(pd.to_datetime(DAYS)).keys("x").labels) == sorted(DAYS)
    assert list(table(np.float32([0.1])).keys("x").labels) == [0.1]
    assert list(table(pl.Series([2**60 + 1, None])).keys("x", missing=True).labels) == [2**60 + 1]
    assert table(pd.cut([1, 7], [0, 5, 10])).keys("x").labels == ["(0, 5]", "(5, 10]"]


def test_both_hours_of_a_clock_change_are_labels(held):
    instants = [dt.datetime(2024, 11, 3, hour, 30, tzinfo=dt.UTC) for hour in (5, 6)]
    local = [instant.astimezone(ZoneInfo("America/New_York")) for instant in instants]
    assert held(local).keys("x").labels == instants


@pytest.mark.parametrize(
    "x",
    [
        pd.Categorical(["high", "low", None], categories=["low", "mid", "high"]),
        pl.Series(["high", "low", None], dtype=pl.Enum(["low", "mid", "high"])),
        pa.DictionaryArray.from_arrays([2, 0, None], ["low", "mid", "high"], ordered=True),
    ],
)
def test_a_categorical_gives_the_order(x):
    keys = table(x).keys("x", missing=True)
    assert (keys.labels, keys.codes.tolist(), keys.ordered) == (["low", "mid", "high"], [2, 0, -1], True)


@pytest.mark.parametrize(
    "x", [pl.Series(["z", "a", "q"], dtype=pl.Categorical)[:2], pa.array(["z", "a"]).dictionary_encode()]
)
def test_an_order_of_storage_is_not_kept(x):
    keys = table(x).keys("x")
    assert (keys.labels, keys.codes.tolist(), keys.ordered) == (["a", "z"], [1, 0], False)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (["a", 1], r"mixes text \('a' in row 0\) and numbers \(1 in row 1\)"),
        ([1, True], "mixes numbers"),
        (["a", "b", float("nan")], "missing value in row 2"),
        (["a", pd.NA], "missing value in row 1"),
        (np.ma.array(DAYS, mask=[0, 1], dtype="datetime64[ns]"), "missing value in row 1"),
        (["a", ["b"]], "row 1.*cannot be a label"),
        (np.array([1, 2], "datetime64[ns]"), "microseconds"),
    ],
)
def test_bad_keys(x, message):
    with pytest.raises(JigoError, match=message):
        table(x).keys("x")


def test_a_dict_imports_no_frame_library():
    script = (
        "import sys; from jigo.tables import Table; Table({'x': ['a'], 'y': 1}, ['x', 'y']).keys('x');"
        "assert not {'narwhals', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
