"""Columns out of pandas, Polars and Arrow. Imported only when one of their objects is given."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies as libraries

from jigo.errors import JigoError
from jigo.tables.columns import Coded, Column, from_array, from_cells
from jigo.tables.keys import coded


def open_frame(data: Any) -> tuple[list[Any], Callable[[Any], Any]] | None:
    """A data frame's column names and a way to get a column by name, or None for anything else."""
    # Narwhals refuses a repeated name even in columns that no one reads.
    if libraries.is_pandas_dataframe(data):
        # Under a header of two levels, each name of the first level is a matrix.
        return list(data.columns.unique(0) if data.columns.nlevels > 1 else data.columns), data.__getitem__
    if libraries.is_pyarrow_table(data):
        return data.column_names, data.column
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise JigoError("The data is a lazy query, not a table. Run it first, as with .collect().")
    if isinstance(frame, nw.DataFrame):
        return frame.columns, lambda name: frame.get_column(name).to_native()
    return None


def pandas_index(value: Any) -> Any:
    """The row index of a pandas Series or DataFrame, and None for anything else."""
    return value.index if libraries.is_pandas_series(value) or libraries.is_pandas_dataframe(value) else None


def from_series(value: Any, name: str) -> Column | None:
    """The column that a series holds, or None where the value is no series."""
    pandas, arrow = libraries.get_pandas(), libraries.get_pyarrow()
    if pandas and isinstance(value, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        return _from_pandas(value if isinstance(value, pandas.Series) else pandas.Series(value), name)
    if arrow and isinstance(value, arrow.Array):
        value = arrow.chunked_array([value])
    series = nw.from_native(value, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return None
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        return _in_order(series.to_list(), list(dtype.categories))
    # The order of a Polars Categorical, or of an unordered Arrow dictionary, is an accident of storage.
    if libraries.is_pyarrow_chunked_array(value) and getattr(value.type, "ordered", False):
        return _in_order(series.to_list(), value.combine_chunks().dictionary.to_pylist())
    if dtype == nw.Categorical:
        return replace(coded(series.to_list()), is_categorical=True)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return series.dt.convert_time_zone("UTC").to_list()
    whole = (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)) or dtype == nw.Boolean
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime) or (whole and not series.null_count()):
        return series.to_numpy()
    return from_cells(series.to_list(), name)


def _from_pandas(series: Any, name: str) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy(), name)
    if dtype.name == "category":
        return Coded(series.array.codes, dtype.categories.tolist(), ordered=True, is_raw=True, is_categorical=True)
    if dtype.kind == "f" or (dtype.kind in "biu" and not series.hasnans):
        return series.to_numpy(na_value=np.nan) if dtype.kind == "f" else series.to_numpy()
    if dtype.type is str or dtype.kind == "M" or dtype.name.startswith("period"):
        codes, categories = series.array.factorize()
        if getattr(dtype, "tz", None) and not categories.nanosecond.any():  # Timestamps are slow to make and to read
            return Coded(codes, categories.tz_convert(dt.UTC).to_pydatetime().tolist(), ordered=False)
        return Coded(codes, categories.tolist(), ordered=False, is_raw=True)
    return from_cells(series.tolist(), name)


def _in_order(cells: list[Any], categories: list[Any]) -> Coded:
    positions = {category: position for position, category in enumerate(categories)}
    codes = np.array([positions.get(cell, -1) for cell in cells], np.intp)
    return Coded(codes, categories, ordered=True, is_raw=True, is_categorical=True)
