"""The rows of a table that an analysis of one result can use, and a count of those that it cannot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo.analyses.measures import Measure
from jigo.distributions.parameters import written
from jigo.errors import JigoError
from jigo.records import record
from jigo.tables import Labels, Table, is_lazy


@record
class UsableRows:
    """Each usable row's label, result and size. `named` has the label of each row that has one, usable or not."""

    code: np.ndarray
    result: np.ndarray
    size: np.ndarray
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
) -> UsableRows:
    """`names` are the columns of the result and of any size, and `source` is what the table was read from."""
    columns = [table.numbers(name, missing=True) for name in names]

    def at(row: np.intp) -> str:
        """A file's rows count from 1, and its label finds a row that comes after skipped lines."""
        if not is_lazy(source):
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
    kept, left_out = np.ones(table.rows, bool), {}
    for why, applies in reasons.items():
        left_out[why] = int((kept & applies).sum())
        kept &= ~applies
    return UsableRows(codes[kept], result[kept], size[kept], codes[codes >= 0], left_out)
