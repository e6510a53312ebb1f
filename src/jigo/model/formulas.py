"""A model's symbols, given their values on a table."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Op
from jigo.model.frame import Frame
from jigo.model.labelled import Labelled, combine, is_rows, locate, per, rows_first, widest_of
from jigo.model.symbols import Plate, Symbol
from jigo.tables import Labels

_COMPARISONS = {ex.equal: operator.eq, ex.less: operator.lt, ex.less_equal: operator.le}


class Formulas:
    """`named` gives the value of a prior's name, and of a response that new rows leave out."""

    def __init__(self, frame: Frame, named: Callable[[str], Labelled]) -> None:
        self.frame, self.named = frame, named
        self._values: dict[Symbol, Labelled] = {}
        self._matrices = {plate.matrix: plate for plate in frame.model.plates.values() if plate.matrix}

    def value(self, root: Symbol, around: Axes = ()) -> Labelled:
        """`around` holds the plates with which a list or dict may be matched."""
        if root.is_loose:
            return self._loose(root, around)

        def inputs(x: Symbol) -> Sequence[Symbol]:
            return () if x in self._values or not isinstance(x.op, Op) or _compares_labels(x) else x.args

        for x in ex.walk([root], inputs):
            if x not in self._values:
                self._values[x] = self._compute(x)
        return self._values[root]

    def _compute(self, x: Symbol) -> Labelled:
        if _compares_labels(x):
            return self._compared(x)
        if isinstance(x.op, Op):
            return combine(x.op, [self._values[arg] for arg in x.args])
        return getattr(self, f"_{x.op}")(x)

    def _number(self, x: Symbol) -> Labelled:
        return Labelled(ex.constant(x.detail))

    def _label(self, x: Symbol) -> Labelled:
        raise JigoError(f"{x} is a label, which can index an unknown or be compared with a column, but is no number.")

    def _prior(self, x: Symbol) -> Labelled:
        return self.named(x.detail)

    def _column(self, x: Symbol) -> Labelled:
        name, frame = x.detail, self.frame
        if name not in frame.table and name in frame.model.responses:
            return self.named(name)
        if name in self._matrices:
            return frame.matrix(name, frame.axis(self._matrices[name]))
        return frame.numbers(name)

    def _compared(self, x: Symbol) -> Labelled:
        column, label = x.args if x.args[1].op == "label" else x.args[::-1]
        if column.op != "column":
            raise JigoError(f"In {x}, a label can be compared only with a key column.")
        keys = self.frame.keys(column.detail)
        at = keys.labels.position(label.detail)
        if at is None and x.op is ex.equal:
            keys.labels.check_new(Labels([label.detail]), column.detail)
        wanted = Labels([label.detail])[0] if at is None else keys.labels[at]
        pairs = [(each, wanted) if column is x.args[0] else (wanted, each) for each in keys.labels]
        try:
            holds = np.array([_COMPARISONS[x.op](*pair) for pair in pairs], dtype=float)
        except TypeError:
            raise JigoError(
                f"In {x}, the column holds labels like {keys.labels[0]!r}. Compare like with like."
            ) from None
        return Labelled(ex.known(holds[keys.codes], [self.frame.rows]), (self.frame.rows,), column.detail)

    def _ufunc(self, x: Symbol) -> Labelled:
        args = [self.value(arg) for arg in x.args]
        if any(arg.expr.unknowns for arg in args):
            raise JigoError(
                f"{x} applies np.{x.detail} to an unknown, but it works only on data. "
                "Unknowns take arithmetic, comparisons, jg.exp, jg.log, jg.sqrt, jg.logistic and jg.where."
            )
        widest = widest_of(args)
        with np.errstate(all="ignore"):
            values = getattr(np, x.detail)(*(ex.array(arg.expr, widest.axes) for arg in args))
        return Labelled(ex.known(values, widest.axes), widest.axes, widest.name)

    def _index(self, x: Symbol) -> Labelled:
        array, keys = self.value(x.args[0]), x.args[1:]
        plates = [axis for axis in array.axes if not is_rows(axis)]
        if len(keys) > len(plates):
            raise JigoError(
                f"{x} has more indices than plates: {x.args[0]} is {per(array.axes)}. "
                "Give its prior a per= for each index, or drop the index."
            )
        # A key's own plates may be ones that are yet to be indexed, so labels go first.
        for axis, key in sorted(zip(plates, keys, strict=False), key=lambda pair: pair[1].op != "label"):
            if key.op != "plate":
                array = array.at(array.axes.index(axis), self._position(key, axis, x))
            elif key.detail and key.detail.name != axis.name:
                raise JigoError(f"In {x}, {key} stands where {axis.name} belongs.")
        return Labelled(array.expr, array.axes, repr(x))

    def _position(self, key: Symbol, axis: Axis, within: Symbol) -> Labelled:
        if key.op == "label":
            return Labelled(ex.constant(locate(axis, key.detail)))
        if key.op == "per":
            return self._grouped(key, lambda: self._position(key.args[0], axis, within))
        if key.op != "column":
            raise JigoError(f"In {within}, {key} is not a key column or a label. Add it to the data as a column.")
        plate = self.frame.model.plates.get(axis.name)
        if plate and plate.columns and key.detail not in plate.columns:
            raise JigoError(
                f"In {within}, {key} stands where {axis.name} belongs. If both columns name the same things, "
                f"declare the prior per jg.plate({axis.name!r}, {', '.join(plate.columns)}, {key})."
            )
        return self.frame.codes(key.detail, axis)

    def _per(self, x: Symbol) -> Labelled:
        return self._grouped(x, lambda: self.value(x.args[0]))

    def _grouped(self, x: Symbol, per_row: Callable[[], Labelled]) -> Labelled:
        frame, plate = self.frame, x.detail
        before = frame.earlier.frozen.get(x) if frame.earlier else None
        columns = [*plate.columns, *(each.detail for each in ex.walk([x]) if each.op == "column")]
        if before and frame.axis(plate) is before.axes[0] and not all(name in frame.table for name in columns):
            return before
        frame.layout.frozen[x] = frame.grouped(per_row(), plate, before)
        return frame.layout.frozen[x]

    def _matmul(self, x: Symbol) -> Labelled:
        left, right = x.args
        if right.is_loose:
            a = self.value(left)
            b = self.value(right, a.axes)
        else:
            b = self.value(right)
            plates = [axis for axis in b.axes if not is_rows(axis)]
            if plates and left.op == "column" and left.detail not in self._matrices:
                a = self.frame.matrix(left.detail, plates[0] if len(plates) == len(b.axes) else plates[-1])
            else:
                a = self.value(left, b.axes[:1])
        shared = [axis for axis in a.axes if axis in b.axes and not is_rows(axis)]
        if not shared:
            raise JigoError(
                f"In {x}, {left} is {per(a.axes)} and {right} is {per(b.axes)}, so they have no plate in common. "
                f"Declare the coefficients with per={left}.columns."
            )
        axes = [axis for axis in dict.fromkeys(a.axes + b.axes) if axis is not shared[-1]]
        return Labelled(ex.dot(a.expr, b.expr, shared[-1]), rows_first(axes), repr(x))

    def _summary(self, x: Symbol) -> Labelled:
        if self.frame.earlier and x in self.frame.earlier.frozen:
            return self.frame.earlier.frozen[x]
        value, (name, plate) = self.value(x.args[0]), x.detail
        over = (self.frame.axis(plate),) if plate else tuple(filter(is_rows, value.axes)) or value.axes
        if not value.axes or any(axis not in value.axes for axis in over):
            raise JigoError(f"{x} has nothing to run over: {x.args[0]} is {per(value.axes)}.")
        result = Labelled(_summarised(x, name, value, over), tuple(a for a in value.axes if a not in over), repr(x))
        if not any(map(is_rows, result.axes)) and any(map(self._grows, over)):
            self.frame.layout.frozen[x] = result
        return result

    def _grows(self, axis: Axis) -> bool:
        return is_rows(axis) or bool(self.frame.model.plates.get(axis.name, Plate("")).columns)

    def _loose(self, x: Symbol, around: Axes) -> Labelled:
        if not isinstance(x.op, Op):
            return self.listed(x, self._plates_for(x, around))
        around += tuple(axis for arg in x.args if not arg.is_loose for axis in self.value(arg).axes)
        return combine(x.op, [self.value(arg, around) for arg in x.args])

    def _plates_for(self, x: Symbol, around: Axes) -> Axes:
        """The plates along which a list or dict runs: the last of `around` that it fits."""
        plates = [axis for axis in dict.fromkeys(around) if not is_rows(axis)]
        if isinstance(x.detail, Labels):
            fitting = [axis for axis in plates if not axis.size or any(label in axis.labels for label in x.detail)]
            if fitting or plates:
                return ((fitting or plates)[-1],)
        shape = x.detail.shape if x.op == "array" else (len(x.args),)
        for end in range(len(plates), len(shape) - 1, -1):
            last = tuple(plates[end - len(shape) : end])
            if ex.shape_of(last) == shape and self.frame.layout.ordered.issuperset(last[:1]):
                return last
        if not plates:
            raise JigoError(
                "A list or dict of values needs a plate to run along, and there is none here. "
                "Values that differ by row belong in the data, as a column."
            )
        if plates[-1] in self.frame.layout.ordered:
            raise JigoError(
                f"A list of shape {shape} does not fit {plates[-1].name}, which has {plates[-1].size} labels. "
                "Give one value for each."
            )
        raise JigoError(
            f"{plates[-1].name} has no order of its own, so a list cannot be matched with it. Give a dict by label."
        )

    def listed(self, x: Symbol, axes: Axes) -> Labelled:
        """A list or dict along given axes."""
        if x.op == "array":
            return Labelled(ex.known(x.detail, axes), axes, "the list")
        [axis], items = axes, x.args
        if x.detail is not None:
            order = [x.detail.position(label) for label in axis.labels]
            if None in order:
                raise JigoError(f"The dict has no value for {axis.name} {axis.labels[order.index(None)]!r}. Add one.")
            items = tuple(items[at] for at in order)
        if all(item.op == "number" for item in items):
            return Labelled(ex.known([item.detail for item in items], axes), axes, "the dict")
        values = [self.value(item) for item in items]
        stacked = sum((ex.where(ex.equal(axis.positions, k), each.expr, 0) for k, each in enumerate(values)), ex.ZERO)
        return Labelled(stacked, (*widest_of(values).axes, axis), "the list")


def _compares_labels(x: Symbol) -> bool:
    return x.op in _COMPARISONS and any(arg.op == "label" for arg in x.args)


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
            result = ex.peak(result, axis)
        return sign * result
    mean = ex.total(value.expr, *over) / ex.known(count)
    return mean if name == "mean" else ex.sqrt(ex.total((value.expr - mean) ** 2, *over) / ex.known(count))
