"""A table as a model sees it: an axis for each plate, and columns as expressions along them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Categorical, OrderedLogistic
from jigo.errors import JigoError, MissingValue
from jigo.expr import Axis
from jigo.model.gaps import filled
from jigo.model.labelled import Grouped, Labelled, labels_of, locate, plate_name
from jigo.model.symbols import ROWS, Plate, Symbol
from jigo.model.timelines import Timeline, TimeStep, extended, timeline_of
from jigo.model.tracing import Model, family_tree
from jigo.tables import Keys, Labels, Reading, Table
from jigo.tables.columns import missing_value
from jigo.tables.rules import Joined
from jigo.tables.stored import Columns, Matrix, groups_after


class Layout:
    """What a fit fixes for good: its plates' labels, and the summaries taken of its data."""

    def __init__(self) -> None:
        self.axes: dict[str, Axis] = {}
        # Those whose order is the user's own, so that a list can be matched with them.
        self.ordered: set[Axis] = set()
        self.frozen: dict[Symbol, Labelled] = {}
        # What each `per` held, by its symbol and, for a nested key, the plate into which it points.
        self.grouped: dict[tuple[Symbol, str], Grouped] = {}
        # For each response or unknown that is valued in labels, their axis.
        self.outcomes: dict[str, Axis] = {}
        # The labels of each key column, by which new rows are read.
        self.labels: dict[str, Labels] = {}


def known_labels(model: Model, name: str, *read: Mapping[str, Labels]) -> Labels | None:
    """Those that a key column, and the others of its plate, had where they were `read` before."""
    plates = [plate for plate in model.plates.values() if name in plate.columns]
    columns = dict.fromkeys([name, *(column for plate in plates for column in plate.columns)])
    found = [each[column] for each in read for column in columns if each.get(column)]
    if len(found) < 2:
        return next(iter(found), None)
    return Labels.union(*found, plate=plates[-1].name if plates else name)


def _refuse_text_as_both(name: str, *read: Any) -> None:
    """Only its labels are stored, and those have lost the rules by which they were numbers."""
    labels = next((each.labels for each in read if isinstance(each, Keys)), None)
    if labels and isinstance(labels[0], str) and any(isinstance(each, np.ndarray) for each in read):
        raise JigoError(
            f"Column {name!r} holds text such as {labels[0]!r}, and is used both as labels and as numbers. "
            "Convert it to numbers."
        )


def table_after(model: Model, columns: Columns, data: Any) -> Table:
    """More rows for a model, to be read as its `columns` were."""
    labels = {name: column.labels for name, column in columns.items() if isinstance(column, Keys)}
    like = {name: known_labels(model, name, labels) for name in labels}
    return Table(data, model.columns, like=like, counts=model.counts)


class Frame:
    """With `earlier`, the layout of a fit, these are new rows: each column is needed only if it is used."""

    def __init__(self, model: Model, data: Any, earlier: Layout | None = None) -> None:
        self.model, self.earlier, self.layout = model, earlier, Layout()
        self._data = data
        self.table = Table(data, () if earlier else model.columns, model.columns, counts=model.counts)
        self._read: dict[tuple, Any] = {}
        self.columns: Columns = {}
        # For each matrix or lagged response that has gaps, the unknown that holds those cells.
        self.cells: dict[str, ex.Expr] = {}
        # The steps that a first fit gave its timelines, where these are its rows and more.
        self.steps: dict[str, TimeStep] = {}
        is_bare = earlier and not any(name in self.table for name in model.columns)
        self.rows = self.layout.axes[ROWS.name] = Axis(ROWS.name, 1 if is_bare else self.table.rows)
        if earlier:
            self.layout.ordered |= earlier.ordered
        # Each second table, by its key. New rows have all that they need of one.
        self.groups: dict[str, Any] = data.groups if isinstance(data, Joined) and not earlier else {}
        for key, name in (
            (key, name) for key, table in self.groups.items() for name in model.responses if name in table
        ):
            raise JigoError(
                f"{name} is in the table that has one row for each {key}, and is observed, so it would count once for "
                f"every row. Put it in the main table, in one row of each {key}, and leave it missing in the others."
            )

    def kept_groups(self) -> dict[str, Columns]:
        """What a fit keeps of the second tables."""
        return groups_after({}, self.columns, self._data) if self.groups else {}

    def beside(self, key: str) -> Frame:
        """The second table that has a row for each label of a key column, on the same plates."""
        second = copy.copy(self)
        second._data, second._read, second.columns, second.groups = self.groups[key], {}, {}, {}
        second.table = Table(second._data, (), self.model.columns, counts=self.model.counts)
        second.rows, second.layout = Axis(ROWS.name, second.table.rows), copy.copy(self.layout)
        second.layout.labels = dict(self.layout.labels)
        return second

    def axis(self, plate: Plate) -> Axis:
        if plate.name not in self.layout.axes:
            plate = self.model.plates.get(plate.name, plate) if plate.columns else plate
            before = self.earlier.axes.get(plate.name) if self.earlier else None
            self.layout.axes[plate.name] = self._extended(plate, before) if before else self._first(plate)
        return self.layout.axes[plate.name]

    def own_axis(self, name: str, labels: Labels) -> Axis:
        """The axis of a list or dict that belongs to no plate."""
        return self.axis(Plate(name, labels))

    def plain(self, axis: Axis) -> Axis:
        """The first axis of a square matrix, given either."""
        if (name := plate_name(axis)) == axis.name:
            return axis
        return self.axis(Plate(name))

    def _first(self, plate: Plate) -> Axis:
        labels, is_ordered = plate.labels, True
        if plate.matrix:
            values, labels = self._matrix(plate.matrix)
            labels = labels or Labels(range(values.shape[1]))
        elif plate.every is not None:
            [column] = plate.columns
            if (times := self.keys(column)).labels and isinstance(times.labels[0], str):
                self.table.kind(column)  # may raise, with what keeps the text from being dates
            labels = timeline_of(times, column, plate.every, self.steps.get(plate.name))
        elif labels is None:
            keys = [self.keys(column, missing=column in self.model.responses) for column in plate.columns]
            is_ordered = all(each.ordered and each.labels == keys[0].labels for each in keys)
            labels = keys[0].labels
            if len(keys) > 1 and not is_ordered:
                labels = Labels.union(*(each.labels for each in keys), plate=plate.name)
            for key, table in self.groups.items() if not is_ordered else ():
                also = [self.beside(key).keys(column).labels for column in plate.columns if column in table]
                labels = Labels.union(labels, *also, plate=plate.name) if also else labels
            named = self._named_outcomes.get(plate.name)
            has_evidence = labels or any(column in self.model.responses for column in plate.columns)
            if named and has_evidence and all(label in named for label in labels):
                labels, is_ordered = named, True
        axis = Axis(plate.name, len(labels), labels)
        if is_ordered:
            self.layout.ordered.add(axis)
        return axis

    @cached_property
    def _named_outcomes(self) -> dict[str, Labels]:
        """A vector prior's dict names all of its outcomes, those too that no row shows."""
        return {
            statement.per[-1].name: value.detail
            for statement in self.model.statements
            if statement.distribution and statement.distribution.rank and statement.per
            for value in statement.distribution.given.values()
            if value.op == "listed" and value.detail
        }

    def _extended(self, plate: Plate, before: Axis) -> Axis:
        labels = before.labels
        for column in plate.columns:
            if column in self.table and isinstance(labels, Timeline):
                labels = extended(labels, self.keys(column), column)
            elif column in self.table and column not in self.model.responses:
                keys = self.keys(column)
                # A categorical also lists labels that no row has.
                found = keys.labels
                if keys.ordered:
                    found = Labels((found[at] for at in np.unique(keys.codes)), is_kept=found.is_kept)
                before.labels.check_new(found, column)
                if new := [label for label, at in zip(found, labels.positions(found), strict=True) if at < 0]:
                    labels = Labels([*labels, *new], labels.spelling or found.spelling)
        axis = before if labels is before.labels else Axis(plate.name, len(labels), labels)
        if isinstance(labels, Timeline):
            self.layout.ordered.add(axis)
        return axis

    def keys(self, name: str, missing: bool = False) -> Keys:
        return self._once(self._keys, name, missing)

    def _keys(self, name: str, missing: bool) -> Keys:
        """Read like the fit's column, or like the other columns of its plate."""
        earlier, beside = self.earlier.labels if self.earlier else {}, self.layout.labels
        beside = {column: labels for column, labels in beside.items() if column != name}
        keys = self.table.keys(name, missing, known_labels(self.model, name, earlier, beside))
        self.layout.labels[name] = keys.labels
        return keys

    def holds_times(self, name: str) -> bool:
        known = self.earlier.labels.get(name) if self.earlier else None
        return Reading.of(known).holds_times if known else self.table.kind(name).is_time

    def is_ranked(self, name: str) -> bool:
        """Whether a categorical's order is a ranking. pandas sorts text by itself unless told that it is."""
        from jigo.tables.frames import open_frame

        frame = None if isinstance(self._data, Mapping) else open_frame(self._data)
        column = frame[1](name) if frame else self._data[name]
        return self.keys(name, missing=True).ordered and getattr(getattr(column, "dtype", None), "ordered", True)

    def codes(self, name: str, axis: Axis, missing: bool = False) -> Labelled:
        """Each row's position along `axis`, or NaN where it is missing."""
        key = ("codes", name, axis, missing)
        if key not in self._read:
            keys = self.keys(name, missing)
            positions = np.arange(axis.size) if keys.labels is axis.labels else labels_of(axis).positions(keys.labels)
            codes = np.append(positions, np.nan)[keys.codes]
            for code in dict.fromkeys(keys.codes[codes < 0].tolist()):  # only a date that is given as text passes
                rows = keys.codes == code
                try:
                    codes[rows] = locate(axis, keys.labels[code])
                except JigoError as error:
                    raise JigoError(f"Column {name!r}, row {rows.argmax()}: {error}") from None
            self._read[key] = self._column(name, codes)
        return self._read[key]

    def numbers(self, name: str, missing: bool = False, infinite: bool = False) -> Labelled:
        key = ("known", name, missing, infinite)
        if key not in self._read:
            self._read[key] = self._column(name, self._once(self.table.numbers, name, missing, infinite))
        return self._read[key]

    def gaps(self, name: str) -> np.ndarray | None:
        """The rows that lack an observed predictor that is no matrix, if any do."""
        family = self.model.observed_predictors.get(name)
        if family is None or family.rank or name not in self.table:
            return None
        if isinstance(family, Categorical | OrderedLogistic):
            gaps = self.keys(name, missing=True).codes < 0
        else:
            gaps = np.isnan(self.numbers(name, missing=True).expr.detail)
        return gaps if gaps.any() else None

    def matrix_gaps(self, name: str) -> np.ndarray:
        """The row-major numbers of a matrix's missing cells."""
        return np.flatnonzero(np.isnan(self._matrix(name)[0]))

    def present(self, name: str) -> Labelled:
        """A column of numbers, on the rows where it is not missing."""
        values = self.numbers(name, missing=True).expr.detail
        kept = np.flatnonzero(~np.isnan(values))
        fewer = Axis(ROWS.name, len(kept), kept)
        return Labelled(ex.known(values[kept], (fewer,)), (fewer,), name)

    def matrix(self, name: str, axis: Axis, missing: bool = False) -> Labelled:
        """A matrix whose columns run along `axis`: matched by label where it has labels."""
        key = ("known", name, axis, missing)
        if key not in self._read:
            values, labels = self._matrix(name, missing)
            order: Any = slice(None)
            if labels is not None and labels != axis.labels:
                order = labels.positions(axis.labels)
                if len(labels) != axis.size or (order < 0).any():
                    raise JigoError(
                        f"The columns of {name!r} are {list(labels)}, but the labels of {axis.name} are "
                        f"{list(axis.labels)}. Give it exactly those columns."
                    )
            elif labels is None and (values.shape[1] != axis.size or axis not in self.layout.ordered):
                raise JigoError(
                    f"The {values.shape[1]} unnamed columns of {name!r} cannot be matched with the {axis.size} "
                    f"labels of {axis.name}. Give it one column for each, as a dict or data frame by label."
                )
            value = ex.known(values[:, order], axes := (self.rows, axis))
            if not missing and name in self.model.responses and (gaps := np.isnan(values)).any():
                if name not in self.cells:
                    raise missing_value(name, int(gaps.any(1).argmax()))
                cells, numbers = self.cells[name], (gaps.cumsum().reshape(gaps.shape) - 1).clip(0)
                value = filled(value, ex.take(cells, cells.axes[0], ex.known(numbers[:, order], axes)))
            self._read[key] = Labelled(value, axes, name)
        return self._read[key]

    def _matrix(self, name: str, missing: bool = False) -> tuple[np.ndarray, Labels | None]:
        return self._once(self.table.matrix, name, missing or name in self.model.responses)

    def _column(self, name: str, values: np.ndarray) -> Labelled:
        return Labelled(ex.known(values, (self.rows,)), (self.rows,), name)

    def _other_remedy(self, name: str) -> str:
        """For a missing value."""
        families = [each for statement in self.model.statements for each in family_tree(statement.distribution)]
        ends = [x for each in families for parameter, x in each.parameters() if parameter.domain.contains(np.inf)]
        if any(x.op == "column" and x.detail == name for x in ends):
            return " Where there is no such bound, make it infinite."
        is_time = any(plate.is_timeline and name in plate.columns for plate in self.model.plates.values())
        is_predictor = any(name in each.unseen.predictors for each in self.model.statements)
        if self.earlier or is_time or not is_predictor or name in self.model.responses:
            return ""
        return f" Or give the column a distribution, with jg.observe({name}, …): its missing cells are then unknowns."

    def _once(self, read: Callable[..., Any], name: str, *options: bool) -> Any:
        key = (read.__name__, name, *options)
        if key not in self._read:
            if name not in self.table:
                Table(self._data, [name])  # raises, with the nearest name
            try:
                found = self._read[key] = read(name, *options)
            except MissingValue as error:
                raise MissingValue(f"{error}{self._other_remedy(name)}") from None
            before = self.columns.get(name)
            if before is not None:
                _refuse_text_as_both(name, found, before)
            if not isinstance(before, Keys):  # keys can be read as numbers too
                self.columns[name] = Matrix(*found) if isinstance(found, tuple) else found
        return self._read[key]
