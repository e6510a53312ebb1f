"""Whether two fits met the same responses beside the same predictors, where one or both kept only statistics.

Statistics are totals, such as Σ y and Σ x·y for each combination of labels. Wherever the other fit has the same total,
or can work it out from its rows, the two must agree.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import Model, Symbol
from jigo.model.symbols import walk
from jigo.posterior.record import Record
from jigo.statistics.splitting import ONE, ZERO, is_design, row_columns, summaries_of
from jigo.statistics.statements import reductions_of
from jigo.storage.updating.adding import cell_columns
from jigo.storage.updating.rebuilding import binder_on
from jigo.tables import Keys
from jigo.tables.stored import Matrix, Stored, as_data, taken, values_in


@dataclass(frozen=True)
class _Total:
    """Σ |weight|^power · factor · (y − offset), perhaps of log y. `parts` add up to it in the `cells` that they name.

    With a `matrix`, there is one total for each of its columns, which multiplies the factor.
    """

    cells: np.ndarray
    parts: np.ndarray
    is_logged: bool = False
    factor: Symbol = ONE
    weight: Symbol = ONE
    power: float = 1.0
    offset: Symbol = ZERO
    matrix: Symbol | None = None

    @property
    def formulas(self) -> list[Symbol]:
        return [self.factor, self.weight, self.offset, *([] if self.matrix is None else [self.matrix])]


@dataclass(frozen=True)
class _Kept:
    """What one fit knows of a response. `codes` numbers the text labels, alike for both fits."""

    model: Model
    record: Record
    name: str
    codes: dict[Any, int] = field(repr=False)

    @property
    def cell_columns(self) -> list[str]:
        return list(self.record.columns) if self.record.counts is None else cell_columns(self.model)

    def numbers(self, column: Stored) -> np.ndarray:
        if not isinstance(column, Keys):
            return values_in(column)
        own = [x if isinstance(x, int | float) else self.codes.setdefault(x, len(self.codes)) for x in column.labels]
        return np.array([*own, np.nan], float)[column.codes]

    def totals(self) -> Iterator[_Total]:
        record, y = self.record, self.numbers(self.record.columns[self.name])
        if record.counts is None or self.name in self.cell_columns:
            cells = np.flatnonzero(~np.isnan(_wide(y)[:, 0]))
            counts = self.counts[cells, None]
            yield _Total(cells, counts * _wide(y)[cells])
            if (y[cells] > 0).all():
                yield _Total(cells, counts * np.log(_wide(y)[cells]), is_logged=True)
            return
        arrays = record.statistics[self.name].arrays
        cells, how = arrays["cell"], reductions_of(self.model)[list(self.model.responses).index(self.name)]
        yield from (_Total(cells, _wide(arrays[each])) for each in ("successes", "events") if each in arrays)
        if "wait" in arrays:
            power = 1.0 if vars(how)["parameter"] == "rate" else -1.0
            yield _Total(cells, _wide(arrays["wait"]), weight=vars(how)["coefficient"], power=power)
        if "origin" in arrays:
            yield from self._of_squares(how, arrays)

    def _of_squares(self, how: Any, arrays: dict[str, np.ndarray]) -> Iterator[_Total]:
        z, weights, at = arrays["origin"] + arrays["deviation"], arrays["weight"][:, None], 0
        common = {"is_logged": how.is_logged, "weight": how.coefficient, "power": how.power, "offset": how.offset}
        yield _Total(arrays["cell"], weights * z[:, -1:], **common)
        products = np.where(weights > 0, weights, 1) * z[:, :-1] * z[:, -1:]  # a row of the root has no weight
        for factor, atom in how.linear:
            matrix = atom.args[0] if is_design(atom) else None
            names = [] if matrix is None else row_columns([matrix])
            width = max((_wide(values_in(self.record.columns[x])).shape[1] for x in names), default=1)
            yield _Total(arrays["cell"], products[:, at : (at := at + width)], factor=factor, matrix=matrix, **common)

    @property
    def counts(self) -> np.ndarray:
        return np.ones(self.record.rows) if self.record.counts is None else self.record.counts

    def meaning(self, total: _Total) -> tuple:
        """Equal in two fits if their totals are of the same thing. A summary such as x.mean() goes by its value."""
        places = {x: place for place, x in enumerate(summaries_of(self.model))}
        frozen = [np.asarray(self.record.frozen.get(places[x])).tolist() for x in walk(total.formulas) if x in places]
        return total.is_logged, bool(row_columns([total.weight])) and total.power, [*map(str, total.formulas)], frozen

    def counterpart(self, wanted: _Total, other: _Kept) -> _Total | None:
        """The other fit's total, as this one kept it or can work it out."""
        own = list(self.totals())
        if found := next((each for each in own if self.meaning(each) == other.meaning(wanted)), None):
            return found
        plain = _Total(wanted.cells, wanted.parts, wanted.is_logged)
        sums = next((each for each in own if self.meaning(each) == other.meaning(plain)), None)
        if sums is None or not set(row_columns(wanted.formulas)) <= set(self.cell_columns):
            return None
        if any(x.op in ("per", "index", "matmul") for x in walk(wanted.formulas)):
            return None
        if wanted.matrix is not None and wanted.matrix.op != "column":
            return None
        # A frame wants all of its model's columns, though these formulas read only some.
        unread = taken(other.record.columns, np.zeros(len(self.counts), np.intp))
        try:
            binder = binder_on(
                other.model, as_data(unread | self.record.columns, other.record.groups), other.record.frozen
            )
            factor, weight, offset = (
                _wide(ex.array(binder.formulas.value(x).expr, [binder.frame.rows])[sums.cells])
                for x in wanted.formulas[:3]
            )
        except JigoError:  # a column that the two models read in different ways
            return None
        if wanted.matrix is not None:
            factor = factor * _wide(self.numbers(self.record.columns[wanted.matrix.detail]))[sums.cells]
        counts = _wide(self.counts[sums.cells] / np.bincount(sums.cells)[sums.cells])
        return _Total(sums.cells, abs(weight) ** wanted.power * factor * (sums.parts - counts * offset))


def are_paired_alike(models: tuple[Model, Model], records: tuple[Record, Record], name: str) -> bool:
    """False if some total of the response `name` shows that the two fits met it beside different predictors."""
    codes: dict[Any, int] = {}
    a, b = (_Kept(model, record, name, codes) for model, record in zip(models, records, strict=True))
    for mine, theirs in ((a, b), (b, a)):
        shared = [x for x in mine.cell_columns if x in theirs.cell_columns and x != name and _is_alike(x, a, b)]
        for total in mine.totals() if mine.record.counts is not None else ():
            if (other := theirs.counterpart(total, mine)) and not _agree([(mine, total), (theirs, other)], shared):
                return False
    return True


def _is_alike(name: str, a: _Kept, b: _Kept) -> bool:
    """A matrix may have its columns in another order, and a file's text may be a label to one model only."""
    columns = [each.record.columns[name] for each in (a, b)]
    return not any(isinstance(x, Matrix) for x in columns) and isinstance(columns[0], Keys) == isinstance(
        columns[1], Keys
    )


def _agree(both: list[tuple[_Kept, _Total]], shared: list[str]) -> bool:
    """Within each combination of the shared columns. A matrix's totals are sorted, since its columns may not be."""
    (_, first), (_, second) = both
    if first.parts.shape[1] != second.parts.shape[1]:
        return True
    cell = np.zeros(len(first.cells) + len(second.cells), np.intp)
    for name in shared:
        values = np.concatenate([kept.numbers(kept.record.columns[name])[total.cells] for kept, total in both])
        cell = np.unique(cell * len(cell) + np.unique(values, return_inverse=True)[1], return_inverse=True)[1]
    sums, sizes = np.zeros((2, cell.max(initial=0) + 1, first.parts.shape[1])), np.zeros(cell.max(initial=0) + 1)
    for each, places, total in zip(sums, np.split(cell, [len(first.cells)]), (first, second), strict=True):
        np.add.at(each, places, total.parts)
        np.add.at(sizes, places, abs(total.parts).sum(1))
    sums.sort()
    # Rounding is that of the terms, which may have cancelled within a part.
    return not (abs(sums[0] - sums[1]) > 1e-9 * (sizes + sizes.mean())[:, None]).any()


def _wide(x: np.ndarray) -> np.ndarray:
    return x if x.ndim == 2 else x[:, None]
