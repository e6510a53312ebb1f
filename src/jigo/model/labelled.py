"""An expression with the plates that it is for, and the rule that nothing broadcasts by position."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr, Op
from jigo.records import record
from jigo.tables import Labels
from jigo.tables.cells import shown


class MixedPlates(JigoError):
    """A formula that joins values of different plates."""


@record
class Labelled:
    """`axes` are in the user's order, and may be more than `expr` varies along. `name` is for messages.

    With `outcomes` it is valued in that axis's labels, and `expr` is a position among them.
    """

    expr: Expr
    axes: Axes = ()
    name: str = ""
    outcomes: Axis | None = None

    def at(self, position: int, index: Labelled) -> Labelled:
        """With `index` choosing the place along its plate number `position`."""
        before, after = self.axes[:position], self.axes[position + 1 :]
        axes = tuple(dict.fromkeys(before + index.axes + after))
        return replace(self, expr=ex.pick(self.expr, self.axes[position], index.expr), axes=rows_first(axes))

    def at_all(self, places: Mapping[Axis, Labelled]) -> Labelled:
        """`at` for each of some plates in turn."""
        indices = {axis: index.expr for axis, index in places.items()}
        is_one_take = ex.is_worth_flattening(self.expr, indices)
        found = replace(self, expr=ex.take_all(self.expr, indices)) if is_one_take else self
        for axis, index in places.items():  # after one take, this only finds the plates
            found = found.at(found.axes.index(axis), index)
        return found


@record
class Grouped:
    """A value for each cell of some plates, which means nothing where the cell is not `filled`."""

    value: Labelled
    filled: Expr

    def on(self, axes: Axes) -> Grouped:
        """On the same plates, now that they have more labels at their ends."""
        value, filled = self.value.expr, self.filled
        for old, new in zip(self.value.axes, axes, strict=False):
            if old is not new:
                value, filled = (ex.take(x, old, ex.minimum(new.positions, old.size - 1)) for x in (value, filled))
                filled = filled & (new.positions < old.size)
        return Grouped(replace(self.value, expr=value, axes=(*axes, *self.value.axes[len(axes) :])), filled)


def combine(op: Op, args: Sequence[Labelled]) -> Labelled:
    widest = widest_of(args)
    return Labelled(op(*(arg.expr for arg in args)), widest.axes, widest.name)


def crossed(op: Op, args: Sequence[Labelled]) -> Labelled:
    """As `combine`, but for every pairing of the labels of different plates."""
    axes = rows_first(tuple(dict.fromkeys(axis for arg in args for axis in arg.axes)))
    return Labelled(op(*(arg.expr for arg in args)), axes, max(args, key=lambda arg: len(arg.axes)).name)


def widest_of(args: Sequence[Labelled]) -> Labelled:
    """The one whose plates include those of all the others."""
    widest = max(args, key=lambda arg: (len(arg.axes), bool(arg.name)))
    for arg in args:
        if any(axis not in widest.axes for axis in arg.axes):
            raise mixed_plates(arg, widest) if args[0] is arg else mixed_plates(widest, arg)
    return widest


def mixed_plates(a: Labelled, b: Labelled) -> MixedPlates:
    problem = f"{a.name} is {per(a.axes)} and {b.name} is {per(b.axes)}"
    for grouped, other in ((a, b), (b, a)):
        strays = [axis for axis in grouped.axes if axis not in other.axes and not is_rows(axis)]
        if strays and any(map(is_rows, other.axes)):
            plate = strays[0].name
            if plate.endswith(".columns"):
                return MixedPlates(f"{problem}: did you mean {plate.removesuffix('.columns')} @ …?")
            return MixedPlates(f"{problem}: did you mean {grouped.name}[{plate}]?")
    return MixedPlates(
        f"{problem}, and plates are never matched by position. Index each by a key column or a label, "
        "or declare both per one plate."
    )


def per(axes: Sequence[Axis]) -> str:
    return f"per {' × '.join(map(plate_name, axes))}" if axes else "a single number"


def plate_name(axis: Axis) -> str:
    """The same for both axes of a square matrix."""
    return axis.name.rstrip("′")


def is_rows(axis: Axis) -> bool:
    """Rows have no labels, or only their numbers in the table if some were dropped."""
    return not isinstance(axis.labels, Labels)


def rows_first(axes: Sequence[Axis]) -> Axes:
    return tuple(sorted(axes, key=lambda axis: not is_rows(axis)))


def labels_of(axis: Axis) -> Labels:
    if is_rows(axis):
        return Labels(range(axis.size) if axis.labels is None else axis.labels.tolist())
    return axis.labels


def locate(axis: Axis, label: Any) -> int:
    if axis.labels is not None:
        return labels_of(axis).locate(label, plate_name(axis))
    if isinstance(label, int | np.integer) and 0 <= label < axis.size:
        return int(label)
    raise JigoError(f"There is no row {label!r}: the {axis.size} rows are numbered from 0.")


def element_name(name: str, axes: Sequence[Axis], index: Sequence[int]) -> str:
    labels = ", ".join(shown(labels_of(axis)[at]) for axis, at in zip(axes, index, strict=True))
    return f"{name}[{labels}]" if labels else name


def first_place(bad: np.ndarray, axes: Sequence[Axis]) -> tuple[tuple[int, ...], str]:
    """The first element for which `bad` holds, and words for where it is, such as " in row 3"."""
    shape = ex.shape_of(axes)
    index = tuple(map(int, np.unravel_index(np.argmax(np.broadcast_to(bad, shape)), shape)))
    words = [
        f" in row {labels_of(axis)[at]}" if is_rows(axis) else f" for {plate_name(axis)} {shown(axis.labels[at])}"
        for axis, at in zip(axes, index, strict=True)
    ]
    return index, "".join(words)
