"""Any data as a Table of the wanted columns, whole."""

from collections.abc import Collection, Mapping
from typing import Any

from jigo.tables.in_memory import without_totals
from jigo.tables.kinds import Kind, Like, Reading
from jigo.tables.sources import is_lazy
from jigo.tables.table import Table


def read_table(
    data: Any,
    numbers: Collection[str] = (),
    keys: Collection[str] = (),
    counts: Collection[str] = (),
    either: Collection[str] = (),
    optional: Collection[str] = (),
    like: Mapping[str, Like] | None = None,
    is_new: bool = False,
) -> Table:
    """Those in `like` are read as they were in an earlier table. New rows, to predict, may have any label."""
    like, names = like or {}, list(dict.fromkeys([*keys, *numbers, *counts, *either, *optional]))
    if not is_lazy(data):
        data = data if is_new else without_totals(data, names, keys, either)
    elif names:
        from jigo.tables.scans import TableScan

        earlier = {name: Reading.of(each).kind for name, each in like.items() if each is not None}
        labelled = [x for x in names if x in keys or (x in either and earlier.get(x, Kind.NUMBERS) != Kind.NUMBERS)]
        unsettled = [name for name in either if name not in earlier]
        data = TableScan(data, names, {x: like.get(x) for x in labelled}, counts, unsettled, optional).table()
    return Table(data if names else {}, [name for name in names if name not in optional], list(optional), like, counts)
