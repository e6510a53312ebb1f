"""A model's symbols, given their values on a table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError, MissingColumn
from jigo.expr import Axes, Axis, Op
from jigo.model.bases import basis_of, points_of
from jigo.model.bound import Variable
from jigo.model.choices import as_number, by_outcome, position_by, same_label
from jigo.model.comparing import compares_labels, holds_by_label, may_match_labels, wants_dates
from jigo.model.frame import Frame
from jigo.model.gaps import filled
from jigo.model.grouping import filled_in, grouped, refuse_changed_priors
from jigo.model.history import with_history
from jigo.model.labelled import (
    Grouped,
    Labelled,
    MixedPlates,
    combine,
    crossed,
    is_rows,
    locate,
    per,
    rows_first,
    widest_of,
)
from jigo.model.matching import levels_of, plates_for, require_fit
from jigo.model.steps import lagged, scanned, summed
from jigo.model.symbols import Plate, Symbol, plates_of, walk
from jigo.model.timelines import Timeline
from jigo.tables import Labels


class Formulas:
    """`named` gives the value of a prior's name, and of a response in the rows that lack it.

    `variables` grows to hold every unknown that has been named.
    """

    def __init__(self, frame: Frame, named: Callable[[str], Labelled], variables: Sequence[Variable]) -> None:
        self.frame, self.named, self.variables = frame, named, variables
        self._values: dict[Symbol, Labelled] = {}
        self._being_drawn: set[str] = set()
        self._scans: dict[Symbol, list[Labelled]] = {}
        # Where responses are drawn forward, gives one's value on the rows, from its name and each row's step.
        self.feed: Callable[[str, ex.Expr], ex.Expr] | None = None
        self.is_afresh = False  # whether they are drawn even where they were seen
        self._matrices = {plate.matrix: plate for plate in frame.model.plates.values() if plate.matrix}

    def value(self, root: Symbol, *around: Axes) -> Labelled:
        """`around` holds the groups of plates with which a list or dict may be matched, the nearest first."""
        return as_number(self.value_or_label(root, *around))

    def value_or_label(self, root: Symbol, *around: Axes) -> Labelled:
        if root.is_loose:
            return self._loose(root, around, combine)
        for x in walk([root], lambda x: () if x in self._values else operands(x)):
            if x not in self._values:
                self._values[x] = self._compute(x)
        return self._values[root]

    def parameter(self, root: Symbol, batch: Axes, event: Axes) -> Labelled:
        """As `value`, but different plates may meet where the variable itself is per all of them."""
        try:
            return self.value(root, event, batch)
        except MixedPlates:
            value = self._crossed(root, (event, batch))
            if not set(value.axes) <= {*batch, *event}:
                raise
            return value

    def within(self, given: dict[Symbol, Labelled], roots: Sequence[Symbol], *more: Variable) -> Formulas:
        """For some formulas in which these symbols have these values, which may be `more` unknowns."""
        return StepFormulas(self, given, roots, more)

    def like(self, x: Symbol, other: Labelled) -> Labelled:
        """A value that stands in for the other: a number, or one of its labels."""
        if other.outcomes is None:
            return self.value(x, other.axes)
        return self._position(Symbol("label", detail=x.detail) if x.op == "number" else x, other.outcomes, x)

    def _crossed(self, x: Symbol, around: Sequence[Axes]) -> Labelled:
        return self._loose(x, around, crossed) if operands(x) else self.value(x, *around)

    def _compute(self, x: Symbol) -> Labelled:
        if compares_labels(x):
            return self._compared(x)
        if may_match_labels(x):
            column, other = sorted(x.args, key=lambda arg: arg.op != "column")
            if axis := (value := self.value_or_label(other)).outcomes:
                return combine(ex.equal, [value, self._position(column, axis, x)])
        if isinstance(x.op, Op):
            args = [self._values.get(arg) or self.value_or_label(arg) for arg in x.args]
            if x.op is ex.equal and all(arg.outcomes for arg in args):
                return same_label(*args)
            return combine(x.op, list(map(as_number, args)))
        return getattr(self, f"_{x.op}")(x)

    def _number(self, x: Symbol) -> Labelled:
        return Labelled(ex.constant(x.detail))

    def _label(self, x: Symbol) -> Labelled:
        raise JigoError(f"{x} is a label, which can index an unknown or be compared with a column, but is no number.")

    def _prior(self, x: Symbol) -> Labelled:
        value, frame = self.named(x.detail), self.frame
        outcomes = (frame.earlier.outcomes if frame.earlier else {}) | frame.layout.outcomes
        return replace(value, outcomes=outcomes.get(x.detail))

    def _column(self, x: Symbol) -> Labelled:
        name, frame = x.detail, self.frame
        if self._is_unseen(name):
            value = self._unseen(name)
            return by_outcome(value, _as_numbers(name, value.outcomes.labels)) if value.outcomes else value
        if name in self._matrices:
            return frame.matrix(name, frame.axis(self._matrices[name]))
        return frame.numbers(name)

    def _compared(self, x: Symbol) -> Labelled:
        labelled = [arg for arg in x.args if arg in self._values and self._values[arg].outcomes]
        column, frame = next((arg for arg in x.args if arg.op == "column" and not labelled), None), self.frame
        if column is None:
            value = self.value_or_label(next((arg for arg in x.args if arg.op != "label"), x.args[0]))
            if value.outcomes is None:
                raise JigoError(
                    f"In {x}, a label can be compared only with a key column, or an unknown that has labels."
                )
            if x.op is ex.equal and isinstance(label := next(a for a in x.args if a.op == "label").detail, str):
                return combine(
                    ex.equal, [value, Labelled(ex.constant(value.outcomes.labels.locate(label, value.name)))]
                )
            return by_outcome(value, holds_by_label(x, value.outcomes.labels, expects_label=True))
        name = column.detail
        if self._is_unseen(name) and (value := self._unseen(name)).outcomes:
            return by_outcome(value, holds_by_label(x, value.outcomes.labels, expects_label=not frame.earlier))
        keys = frame.keys(name)
        if not frame.earlier and wants_dates(x, keys.labels):
            frame.table.kind(name)  # raises, with what keeps the text from being dates
        holds = holds_by_label(
            x, keys.labels, not frame.earlier, frame.earlier.labels.get(name) if frame.earlier else None
        )
        return Labelled(ex.known(holds[keys.codes], [frame.rows]), (frame.rows,), name)

    def _is_unseen(self, name: str) -> bool:
        """Whether this is a response that the rows leave out, or some of them do, so that unknowns stand in for it."""
        frame = self.frame
        if name not in frame.model.responses or name in self._being_drawn:
            return False
        return name not in frame.table or frame.gaps(name) is not None

    def _unseen(self, name: str) -> Labelled:
        """Such a response: as it was recorded where it was, and else unknown. It may be valued in labels."""
        self._being_drawn.add(name)
        try:
            value = self.named(name)
        finally:
            self._being_drawn.remove(name)
        frame = self.frame
        axis = value.outcomes or (frame.earlier.outcomes.get(name) if frame.earlier else None)
        if name not in frame.table:
            return replace(value, outcomes=axis)
        recorded = frame.codes(name, axis, missing=True) if axis else frame.numbers(name, missing=True)
        return replace(value, expr=filled(recorded.expr, value.expr), outcomes=axis)

    def _ufunc(self, x: Symbol) -> Labelled:
        args = [self.value(arg) for arg in x.args]
        if any(arg.expr.unknowns for arg in args):
            raise JigoError(
                f"{x} applies np.{x.detail} to an unknown, but it works only on data. "
                "Unknowns take arithmetic, comparisons, jg.exp, jg.log, jg.sqrt, jg.logistic and jg.where."
            )
        widest = widest_of(args)
        axes = ex.in_order(axis for arg in args for axis in (*arg.axes, *arg.expr.axes))  # a step hides its timeline
        with np.errstate(all="ignore"):
            values = getattr(np, x.detail)(*(ex.array(arg.expr, axes) for arg in args))
        return Labelled(ex.known(values, axes), widest.axes, widest.name)

    def _points(self, x: Symbol) -> Labelled:
        return points_of(self.frame, x.args[0]) if x.args[0].op in ("column", "plate") else self.value(x.args[0])

    def _basis(self, x: Symbol) -> Labelled:
        return basis_of(self.frame, x, *map(self.value, x.args[:-1]))

    def _index(self, x: Symbol) -> Labelled:
        array, keys = self._table(x.args[0]) if levels_of(x.args[0]) else self.value_or_label(x.args[0]), x.args[1:]
        plates = [axis for axis in array.axes if not is_rows(axis)]
        if len(keys) == len(array.axes) > len(plates) and keys[0].op == "plate" and not keys[0].detail:
            keys = keys[1:]  # X[:, label]
        if len(keys) > len(plates):
            raise JigoError(
                f"{x} has more indices than plates: {x.args[0]} is {per(array.axes)}. "
                "Give its prior a per= for each index, or drop the index."
            )
        # A key's own plates may be ones that are yet to be indexed, so labels go first.
        places = {}
        for axis, key in sorted(zip(plates, keys, strict=False), key=lambda pair: pair[1].op != "label"):
            if key.op != "plate":
                places[axis] = self._position(key, axis, x)
            elif key.detail and key.detail.name != axis.name:
                raise JigoError(f"In {x}, {key} stands where {axis.name} belongs.")
        return replace(array.at_all(places), name=repr(x))

    def _table(self, x: Symbol) -> Labelled:
        """A list or dict along plates of its own, which are named for their labels."""
        levels = [each if isinstance(each, Labels) else Labels(range(each)) for each in levels_of(x)]
        names = [f"a table's index {depth + 1} {list(labels)}" for depth, labels in enumerate(levels)]
        return self._listed(x, tuple(map(self.frame.own_axis, names, levels)))

    def _position(self, key: Symbol, axis: Axis, within: Symbol) -> Labelled:
        if key.op == "label":
            return Labelled(ex.constant(locate(axis, key.detail)))
        if key.op == "per":
            found = self._grouped(key, axis.name, lambda on: (on._position(key.args[0], axis, within), None))
            return self._filled(key, found, Labelled(ex.ZERO, outcomes=axis))
        if any(each.op in ("prior", "before", "now", "lag", "cumsum", "scan") for each in walk([key])):
            return position_by(replace(self.value_or_label(key), name=repr(key)), axis, self.variables)
        if key.op != "column":
            raise JigoError(
                f"In {within}, {key} is no key column, label or discrete unknown. Add it to the data as a column."
            )
        plate = self.frame.model.plates.get(axis.name)
        if plate and plate.columns and key.detail not in plate.columns:
            raise JigoError(
                f"In {within}, {key} stands where {axis.name} belongs. Index in the order of per=, or, if both "
                f"columns name the same things, declare the prior per "
                f"jg.plate({axis.name!r}, {', '.join(plate.columns)}, {key})."
            )
        if self._is_unseen(key.detail):
            return position_by(self._unseen(key.detail), axis, self.variables)
        return self.frame.codes(key.detail, axis)

    def _per(self, x: Symbol) -> Labelled:
        found = self._grouped(x, "", lambda on: with_history(on, x) or (on.value(x.args[0]), None))
        refuse_changed_priors(self.frame, x, found, value := self._filled(x, found, found.value))
        return value

    def _grouped(
        self, x: Symbol, into: str, per_row: Callable[[Formulas], tuple[Labelled, np.ndarray | None]]
    ) -> Grouped:
        """`into` names the plate in which a nested key gives positions. `per_row` also says which rows count."""
        frame, plates = self.frame, plates_of(x)
        before = frame.earlier.grouped.get((x, into)) if frame.earlier else None
        keys = [name for plate in plates for name in plate.columns]
        columns = [each.detail for each in walk(x.args[:1]) if each.op == "column"]
        is_same = before and tuple(map(frame.axis, plates)) == before.value.axes[: len(plates)]
        if before and is_same and not all(name in frame.table for name in keys + columns):
            return before
        value, counts = per_row(self)
        found = grouped(frame, value, plates, before, counts)
        is_beside = len(keys) == 1 and all(name in frame.groups.get(keys[0], ()) for name in keys + columns)
        if is_beside and not ex.decided(found.filled):
            second = self._beside(keys[0], x)
            found = grouped(second.frame, per_row(second)[0], plates, found)
        frame.layout.grouped[x, into] = found
        return found

    def _beside(self, key: str, x: Symbol) -> Formulas:
        """For x on a second table. Its summaries are still those of the rows."""
        second = Formulas(self.frame.beside(key), self.named, self.variables)
        second._values = {y: self.value(y) for y in walk(x.args[:1]) if y.op in ("summary", "per")}
        return second

    def _filled(self, x: Symbol, found: Grouped, like: Labelled) -> Labelled:
        fills = [arg for arg in x.args[1:] if arg.op != "plate"]
        return filled_in(self.frame, x, found, self.like(fills[0], like) if fills else None)

    def _lag(self, x: Symbol) -> Labelled:
        return lagged(self, x)

    def _cumsum(self, x: Symbol) -> Labelled:
        return summed(self, x)

    def _scan(self, x: Symbol) -> Labelled:
        if x.args[0] not in self._scans:
            self._scans[x.args[0]] = scanned(self, x)
        return self._scans[x.args[0]][int(x.args[-1].detail)]

    def _before(self, x: Symbol) -> Labelled:
        raise JigoError(f"{x} belongs to a step, and has no value outside it. Return what you need from the step.")

    _now = _before

    def _matmul(self, x: Symbol) -> Labelled:
        left, right = x.args
        if right.is_loose and not left.is_loose:
            a = self.value(left)
            last = tuple(self.frame.plain(axis) for axis in a.axes[-1:])
            b = self.value(right, last, _square(last))
        else:
            b = self.value(right)
            first = tuple(axis for axis in b.axes if not is_rows(axis))[:1]
            if first and left.op == "column" and left.detail not in self._matrices:
                a = self.frame.matrix(left.detail, first[0])
            else:
                a = self.value(left, first, _square(first))
        shared = [axis for axis in a.axes if axis in b.axes and not is_rows(axis)]
        if not shared:
            raise JigoError(
                f"In {x}, {left} is {per(a.axes)} and {right} is {per(b.axes)}, so they have no plate in common. "
                + (f"Declare the coefficients with per={left}.columns." if left.op == "column" else "Did you mean *?")
            )
        axis = self.frame.plain(shared[-1])
        both = tuple(dict.fromkeys(a.axes + b.axes))
        if axis.twin not in both:
            return Labelled(ex.dot(a.expr, b.expr, axis), rows_first([e for e in both if e is not axis]), repr(x))
        if axis.twin in a.axes and axis.twin in b.axes:
            return Labelled(ex.matmul(a.expr, b.expr, axis), rows_first(both), repr(x))
        matrix, vector = (a.expr, b.expr) if axis.twin in a.axes else (ex.transpose(b.expr, axis), a.expr)
        return Labelled(ex.matvec(matrix, vector, axis), rows_first([e for e in both if e is not axis.twin]), repr(x))

    def _summary(self, x: Symbol) -> Labelled:
        if self.frame.earlier and x in self.frame.earlier.frozen:
            return self.frame.earlier.frozen[x]
        [arg], (name, plate) = x.args, x.detail
        is_response = arg.op == "column" and arg.detail in self.frame.model.responses
        if is_response and not plate and arg.detail not in self._matrices:
            value = self.frame.present(arg.detail)
        else:
            value = self.value(arg)
        over = (self.frame.axis(plate),) if plate else tuple(filter(is_rows, value.axes)) or value.axes
        if not value.axes or any(axis not in value.axes for axis in over):
            raise JigoError(f"{x} has nothing to run over: {x.args[0]} is {per(value.axes)}.")
        result = Labelled(_summarised(x, name, value, over), tuple(a for a in value.axes if a not in over), repr(x))
        is_by_row = any(is_rows(axis) or isinstance(axis.labels, Timeline) for axis in result.axes)
        if not is_by_row and any(map(self._grows, over)):
            self.frame.layout.frozen[x] = result
        return result

    def _grows(self, axis: Axis) -> bool:
        return is_rows(axis) or bool(self.frame.model.plates.get(axis.name, Plate("")).columns)

    def _loose(self, x: Symbol, around: Sequence[Axes], join: Callable[[Op, list[Labelled]], Labelled]) -> Labelled:
        """A formula whose value depends on its surroundings. A list looks first to what it is combined with."""
        if not isinstance(x.op, Op):
            return self._listed(x, plates_for(x, around, self.frame.layout.ordered))

        def value(arg: Symbol, *groups: Axes) -> Labelled:
            return self.value(arg, *groups) if join is combine else self._crossed(arg, groups)

        fixed = {arg: value(arg) for arg in x.args if not arg.is_loose}
        beside = tuple(axis for each in fixed.values() for axis in each.axes)
        return join(x.op, [fixed.get(arg) or value(arg, beside, *around) for arg in x.args])

    def _listed(self, x: Symbol, axes: Axes) -> Labelled:
        """A list or dict along plates that it fits."""
        name = "the dict" if x.op == "listed" and x.detail is not None else "the list"
        if x.op == "array":
            axes = axes[: x.detail.ndim]
            return Labelled(ex.known(x.detail, axes), axes, name)
        axis, inner = axes[0], axes[1:]
        items = x.args if x.detail is None else [x.args[x.detail.position(label)] for label in axis.labels]
        if all(item.op == "number" for item in items):
            return Labelled(ex.known([item.detail for item in items], [axis]), (axis,), name)
        for item in items:
            require_fit(item, inner, self.frame.layout.ordered)
        values = [self._listed(item, inner) if levels_of(item) else self.value(item, inner) for item in items]
        stacked = ex.stack([each.expr for each in values], axis)
        if axis in (others := widest_of(values).axes):
            raise JigoError(f"Each value in {name} is for one {axis.name}, so it cannot itself be {per(others)}.")
        return Labelled(stacked, (*(each for each in others if each not in inner), *axes), name)


def operands(x: Symbol) -> Sequence[Symbol]:
    """The arguments of an elementwise op on numbers."""
    return x.args if isinstance(x.op, Op) and not (compares_labels(x) or may_match_labels(x)) else ()


def _square(axes: Axes) -> Axes:
    return tuple(each for axis in axes for each in (axis, axis.twin))


def _as_numbers(name: str, labels: Labels) -> np.ndarray:
    if not all(isinstance(label, int | float) for label in labels):
        raise MissingColumn(f"Every row needs a value of {name!r}, since its labels are not numbers. Add them.")
    return np.array(list(labels), dtype=float)


def _summarised(x: Symbol, name: str, value: Labelled, over: Axes) -> ex.Expr:
    count = np.prod(ex.shape_of(over))
    if name == "sum":
        return ex.total(value.expr, *over)
    if count == 0:
        raise JigoError(f"{x} is undefined, because there is no {over[0].name}. Use a number in its place.")
    if name in ("min", "max"):
        if value.expr.unknowns:
            raise JigoError(f"{x} works only on data. For two unknowns, use np.{name}imum(a, b).")
        result = value.expr * (sign := 1 if name == "max" else -1)
        for axis in over:
            result = ex.largest(result, axis)
        return sign * result
    mean = ex.total(value.expr, *over) / ex.known(count)
    return mean if name == "mean" else ex.sqrt(ex.total((value.expr - mean) ** 2, *over) / ex.known(count))


class StepFormulas(Formulas):
    """The formulas `roots`, in which some symbols have `given` values. What uses none of those is left to `outer`.

    Different plates may meet, since what a step carries is per all of them.
    """

    def __init__(
        self, outer: Formulas, given: dict[Symbol, Labelled], roots: Sequence[Symbol], more: Sequence[Variable] = ()
    ) -> None:
        super().__init__(outer.frame, outer.named, [*outer.variables, *more])
        self._outer, self._within = outer, set(given)
        self._values.update(given)
        for x in walk(roots):
            if not self._within.isdisjoint(x.args):
                self._within.add(x)

    def value_or_label(self, root: Symbol, *around: Axes) -> Labelled:
        try:
            return super().value_or_label(root, *around)
        except MixedPlates:
            if not operands(root):
                raise
            return self._loose(root, around, crossed)

    def _compute(self, x: Symbol) -> Labelled:
        if x in self._within or operands(x):
            return super()._compute(x)
        found = self._outer.value_or_label(x)
        self.variables = list(dict.fromkeys([*self._outer.variables, *self.variables]))  # it may have named more
        return found

    def _grows(self, axis: Axis) -> bool:
        return False  # a summary within a step is taken afresh each time
