"""A table, split into the rows of each label."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.model import Model
from jigo.statistics.splitting import key_columns
from jigo.tables import Table, is_lazy
from jigo.tables.columns import some_rows
from jigo.tables.in_memory import columns_of, without_totals
from jigo.tables.rules import Ruled


def names_of(by: Any) -> list[str]:
    names = list(by) if isinstance(by, list | tuple) else [by]
    if not names or not all(isinstance(name, str) for name in names):
        raise JigoError(f'by is {by!r}, but must name a column or list several, as in by="store".')
    return names


class Groups:
    """The groups that have rows, numbered in the order of their labels. No cell but those of `by` is judged here."""

    def __init__(self, model: Model, data: Any, by: str | Sequence[str]) -> None:
        self.by: list[Any] = names_of(by)
        if is_lazy(data):
            from jigo.storage.updating.scanning import all_rows, scan_of

            data = all_rows(model, scan_of(model, data, by=self.by), "each group is fitted to its own")
        data = without_totals(data, list(dict.fromkeys([*self.by, *model.columns])), [*self.by, *key_columns(model)])
        table = Table(data, [*self.by, *model.columns])
        self._rules = table.rules._replace(totals="keep")
        self._keys = keys = [table.keys(name) for name in self.by]
        order = np.lexsort([each.codes for each in reversed(keys)])
        # Copies, since posteriors are made later, by when the table may have changed.
        self._columns = columns_of(table, data, model.columns, order)
        codes = np.array([each.codes[order] for each in keys])
        starts = np.flatnonzero(np.diff(codes, prepend=-1).any(0))
        self._ends, self._codes = np.append(starts, table.rows), codes[:, starts]
        parts = [[each.labels[code] for code in own] for each, own in zip(keys, self._codes.tolist(), strict=True)]
        self.labels: list[Any] = list(zip(*parts, strict=True)) if isinstance(by, list | tuple) else parts[0]
        self._numbers = {key: number for number, key in enumerate(zip(*self._codes.tolist(), strict=True))}

    def number(self, label: Any) -> int | None:
        parts = label if isinstance(label, tuple) else (label,)
        if len(parts) != len(self._keys):
            return None
        return self._numbers.get(
            tuple(each.labels.position(part) for each, part in zip(self._keys, parts, strict=True))
        )

    def rows(self, first: int, end: int | None = None) -> dict[str, Any]:
        """The data of one group, or of a run of them."""
        rows = np.arange(self._ends[first], self._ends[first + 1 if end is None else end])
        return Ruled({name: some_rows(column, rows) for name, column in self._columns.items()}, self._rules)

    def owners(self, first: int, end: int) -> np.ndarray:
        """For each of the rows of a run of groups, its group's place in the run."""
        return np.repeat(np.arange(end - first), np.diff(self._ends[first : end + 1]))
