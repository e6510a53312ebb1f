"""Any data, with the answers to whatever it leaves open, and the columns that are wanted of it."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jigo.errors import JigoError
from jigo.records import record
from jigo.tables.rules import Ruled, Rules
from jigo.tables.table import open_table

_CHOICES = {
    "decimal": (".", ","),
    "totals": ("drop", "keep"),
    "dates": ("dmy", "mdy", "ymd", "text"),
    "labels": ("merge", "keep"),
}


@dataclass(frozen=True)
class Source(os.PathLike):
    path: str
    decimal: str | None = None
    totals: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    dates: str | None = None
    labels: str | None = None

    def __fspath__(self) -> str:
        return self.path

    __str__ = __fspath__


@record
class Query:
    """A lazy frame, and the rules for its cells."""

    frame: Any
    rules: Rules


@record
class Wanted:
    """The `names` are numbers, but for `keys`, and for those of `either` that are mostly text. `counts` are whole."""

    names: Sequence[str]
    keys: Collection[str] = ()
    counts: Collection[str] = ()
    either: Collection[str] = ()
    optional: Collection[str] = ()


def read(
    path: Any,
    *,
    decimal: str | None = None,
    totals: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    dates: str | None = None,
    labels: str | None = None,
) -> Any:
    """A file, a table or a lazy query, and how to read it, to pass wherever data goes.

    `dates` is the order of day, month and year, "dmy", "mdy" or "ymd", or "text" to leave dates as labels.
    `labels` is "merge" or "keep", for labels that differ only in case, spaces or width. `decimal` is "." or ",".

    `totals` is "drop" or "keep", for a row that looks like a total.
    `sheet` names a workbook's sheet, and `encoding` a text file's encoding.
    """
    for name, value in {"decimal": decimal, "totals": totals, "dates": dates, "labels": labels}.items():
        if value not in (None, *_CHOICES[name]):
            raise JigoError(f"{name} is {value!r}, but must be {' or '.join(map(repr, _CHOICES[name]))}.")
    if isinstance(path, Source | Query | Ruled):
        raise JigoError("This data is from jg.read already. Give all the options in one call.")
    if not isinstance(path, str | os.PathLike):
        if sheet or encoding:
            raise JigoError("sheet and encoding are for a path. A table takes dates, labels, decimal and totals.")
        rules = Rules(dates, labels, decimal, totals)
        if is_lazy(path):
            return Query(path, rules)
        names, fetch = open_table(path)
        return Ruled({x: fetch(x) for x, n in Counter(names).items() if n == 1}, rules, names)
    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise JigoError(f"There is no encoding {encoding!r}. Try 'utf-8', 'utf-16', 'cp932' or 'cp1252'.") from None
    return Source(os.fsdecode(path), decimal, totals, sheet, encoding, dates, labels)


def is_lazy(data: Any) -> bool:
    """Whether it is a path or a query, and so is yet to be read."""
    if isinstance(data, Mapping | str | os.PathLike | Query):
        return not isinstance(data, Mapping)
    from narwhals import dependencies as libraries

    return (
        libraries.is_polars_lazyframe(data) or libraries.is_duckdb_relation(data) or libraries.is_dask_dataframe(data)
    )
