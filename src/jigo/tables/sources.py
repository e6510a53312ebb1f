"""A path, with the answers to whatever its files leave open, and the columns that are wanted of it."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jigo.errors import JigoError
from jigo.records import record


@dataclass(frozen=True)
class Source(os.PathLike):
    path: str
    decimal: str | None = None
    totals: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __fspath__(self) -> str:
        return self.path

    __str__ = __fspath__


@record
class Wanted:
    """The `names` are numbers, but for `keys`, and for those of `either` that are mostly text. `counts` are whole."""

    names: Sequence[str]
    keys: Collection[str] = ()
    counts: Collection[str] = ()
    either: Collection[str] = ()
    optional: Collection[str] = ()


def read(
    path: str | os.PathLike,
    *,
    decimal: str | None = None,
    totals: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Source:
    """A file and how to read it, to pass wherever a path goes. It is opened once its columns are known.

    `decimal` is "." or ",". `totals` is "drop" or "keep", for a first or last row that looks like a total.
    `sheet` names a workbook's sheet, and `encoding` a text file's encoding.
    """
    for name, value, choices in (("decimal", decimal, (".", ",")), ("totals", totals, ("drop", "keep"))):
        if value not in (None, *choices):
            raise JigoError(f"{name} is {value!r}, but must be {choices[0]!r} or {choices[1]!r}.")
    if not isinstance(path, str | os.PathLike):
        raise JigoError(
            f"jg.read takes a path, not a {type(path).__name__}. A table needs no reading: pass it as it is."
        )
    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise JigoError(f"There is no encoding {encoding!r}. Try 'utf-8', 'utf-16', 'cp932' or 'cp1252'.") from None
    return Source(os.fsdecode(path), decimal, totals, sheet, encoding)


def read_columns(
    data: Any,
    numbers: Collection[str] = (),
    keys: Collection[str] = (),
    counts: Collection[str] = (),
    either: Collection[str] = (),
    optional: Collection[str] = (),
) -> Any:
    """These columns of a path, whole, as a Table takes them. Other data is returned as it is.

    `keys` may map each name to the labels of an earlier fit, whose type the file's then keep.
    """
    if not isinstance(data, str | os.PathLike):
        return data
    from jigo.tables.scans import Scan

    names = list(dict.fromkeys([*keys, *numbers, *counts, *either]))
    return Scan(
        data, names, keys if isinstance(keys, Mapping) else dict.fromkeys(keys), counts, either, optional
    ).table()


def option(name: str, value: str) -> str:
    """How to give one of `read`'s options, in Python and to the command."""
    return f"jg.read(path, {name}={value!r}) or --{name} {value if value.isalnum() else repr(value)}"
