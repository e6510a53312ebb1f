"""The rows of a table that an analysis of one result can use, and a count of those that it cannot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.measures import Measure
from jigo.distributions.parameters import written
from jigo.errors import JigoError
from jigo.records import record
from jigo.tables import Labels, Table, is_lazy

if TYPE_CHECKING:
    from jigo.tables.scans import TableScan

# A file or a query of more rows than this is never held whole.
LONG = 100_000


def scan_of(data: Any, numbers: Sequence[str], keys: Mapping[str, Any], counts: Sequence[str]) -> TableScan | None:
    """None for a table that is in memory. Each of `keys` has the way in which it was read before, if it was."""
    if not is_lazy(data):
        return None
    from jigo.tables.scans import TableScan

    return TableScan(data, list(dict.fromkeys([*keys, *numbers])), keys, counts)


def is_long(scan: TableScan, most: int | None = None) -> bool:
    return not scan.held and scan.glance([], (most or LONG) + 1)[0] > (most or LONG)


@record
class UsableRows:
    """Each usable row's label, result, size and copies. `named` has the labels of all rows, usable or not."""

    code: np.ndarray
    result: np.ndarray
    size: np.ndarray
    copies: np.ndarray
    named: np.ndarray
    left_out: dict[str, int]


def usable_rows(
    table: Table,
    names: Sequence[str],
    measure: type[Measure],
    key: str | None,
    labels: Labels,
    codes: np.ndarray,
    source: Any,
    copies: Any = 1.0,
) -> UsableRows:
    """`names` are the columns of the result and of any size, and `source` is what the table was read from."""
    columns = [table.numbers(name, missing=True) for name in names]

    def at(row: np.intp) -> str:
        """A file's rows count from 1, and its label finds a row that comes after skipped lines."""
        if not is_lazy(source) or np.ndim(copies):
            return f"row {row}"
        return f"data row {row + 1}" + (f" ({key} {labels[codes[row]]!r})" if key and codes[row] >= 0 else "")

    for name, values, domain in zip(names, columns, measure.domains, strict=False):
        if (bad := ~np.isnan(values) & ~domain.contains(values)).any():
            row = bad.argmax()
            raise JigoError(f"Column {name!r} is {written(values[row])} in {at(row)}, but must be {domain.words}.")
    result, size = [*columns, np.ones(table.rows)][:2]
    if (bad := measure.breaks_rule(result, size)).any():
        row = bad.argmax()
        raise JigoError(f"In {at(row)}, {names[0]} is {written(result[row])} in {written(size[row])}. {measure.rule}")
    reasons = {f"with no {name}": np.isnan(values) for name, values in zip(names, columns, strict=True)}
    reasons |= {f"with no {key}": codes < 0, f"with 0 {names[-1]}": size == 0}
    counts = np.broadcast_to(copies, table.rows)
    kept, left_out = counts > 0, {}
    for why, applies in reasons.items():
        left_out[why] = int(counts[kept & applies].sum())
        kept &= ~applies
    return UsableRows(codes[kept], result[kept], size[kept], counts[kept], codes[codes >= 0], left_out)
