"""A second table, with one row for each group, beside the main one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.tables.cells import shown
from jigo.tables.columns import Coded
from jigo.tables.in_memory import columns_of, without_totals
from jigo.tables.labels import Labels, suggestion
from jigo.tables.rules import Joined, Ruled, Rules
from jigo.tables.sources import is_lazy
from jigo.tables.table import Table, open_table, require_columns


def join(rows: Any, groups: Any, on: str) -> Mapping[str, Any]:
    """The rows with the columns of a second table, which has one row for each label of the key column `on`.

    The key's plate then has that table's labels, in its order, those too that no row has.
    """
    if is_lazy(rows) or is_lazy(groups):
        raise JigoError("jg.join takes tables that are in memory. Read a file first, as with polars.read_csv(path).")
    (names, fetch), (others, _) = open_table(rows), open_table(groups)
    require_columns(names, [on], "The main table")
    require_columns(others, [on], "The second table")
    added = [name for name in others if name != on]
    if shared := [name for name in added if name in names]:
        raise JigoError(f"Both tables have a column {shared[0]!r}. Rename it in one, or drop it from one.")

    groups = without_totals(groups, others, [on])
    second = Table(groups, others)
    listed = second.keys(on)
    if (repeated := np.bincount(listed.codes) > 1).any():
        code = int(repeated.argmax())
        first, again = np.flatnonzero(listed.codes == code)[:2]
        raise JigoError(
            f"The second table has {on} {shown(listed.labels[code])} in rows {first} and {again}. Give each one row."
        )
    labels = Labels([listed.labels[code] for code in listed.codes], listed.labels.spelling, listed.labels.is_kept)
    main = Table(rows, names)
    keys = main.keys(on, like=labels)
    places = labels.positions(keys.labels)[keys.codes]
    if (places < 0).any():
        label = keys.labels[keys.codes[row := int(places.argmin())]]
        raise JigoError(
            f"Row {row} has {on} {shown(label)}, which the second table lacks. {suggestion(label, labels, 'labels')}"
        )

    rules = rows.rules if isinstance(rows, Ruled) else second.rules
    if second.rules._replace(totals=None) not in (Rules(), rules._replace(totals=None)):
        raise JigoError("The two tables have different options of jg.read. Give both the same.")
    columns = {name: fetch(name) for name in names} | columns_of(second, groups, added, places)
    columns[on] = Coded(places, labels, ordered=True)
    beside = columns_of(second, groups, added, every := np.arange(second.rows)) | {on: Coded(every, labels, True)}
    return Joined(columns, rules, (rows.groups if isinstance(rows, Joined) else {}) | {on: Ruled(beside, rules)})
