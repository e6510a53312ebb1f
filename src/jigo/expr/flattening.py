"""Taking along several axes at once, as in level[store, date].

One take after another would hold every date of its store for each row. So the axes are first made into one, by a
scatter that only moves each element to its number. The analyses see through such a scatter.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from jigo.expr.axis_ops import SCATTER, scatter, take
from jigo.expr.graph import Axes, Axis, Expr, in_order, known, numbered, shape_of

# One take after another is plainer, so it stays until it would hold this many times the elements that are needed.
MOST_WASTE = 4
FEWEST_ELEMENTS = 4096


class FlatAxis(Axis):
    """Every combination of the `parts`, in row-major order."""

    def __init__(self, parts: Axes) -> None:
        super().__init__(" × ".join(axis.name for axis in parts), math.prod(shape_of(parts)))
        self.parts, self.numbering = parts, numbered(parts)
        self.coordinates = [known(each.ravel(), [self]) for each in np.indices(shape_of(parts))]

    @staticmethod
    def of(axes: Axes) -> FlatAxis:
        """The longest comes last, where its neighbours stay neighbours."""
        made = vars(in_order(axes)[-1]).setdefault("flat", {})
        if (parts := tuple(sorted(in_order(axes), key=lambda axis: axis.size))) not in made:
            made[parts] = FlatAxis(parts)
        return made[parts]


def is_flattening(x: Expr) -> bool:
    return x.op is SCATTER and isinstance(x.detail, FlatAxis) and x.args[1] is x.detail.numbering


def flattened(x: Expr, flat: FlatAxis) -> Expr:
    """x along `flat`, in place of its parts."""
    if sum(axis in x.axes for axis in flat.parts) > 1:
        return scatter(x, flat, flat.numbering, (flat, *(axis for axis in x.axes if axis not in flat.parts)))
    for axis, coordinate in zip(flat.parts, flat.coordinates, strict=True):
        x = take(x, axis, coordinate)
    return x


def is_worth_flattening(x: Expr, places: Mapping[Axis, Expr]) -> bool:
    """Whether `take_all` does better than one take after another."""
    keys = [index for axis, index in places.items() if axis in x.axes]
    if len(keys) < 2 or any(index.unknowns or not places.keys().isdisjoint(index.axes) for index in keys):
        return False
    axes = [axis for axis in places if axis in x.axes]
    rest = x.size // max(math.prod(shape_of(axes)), 1)
    taken = rest * math.prod(shape_of(in_order(axis for index in keys for axis in index.axes)))
    return rest * keys[0].size * math.prod(shape_of(axes[1:])) > max(MOST_WASTE * (x.size + taken), FEWEST_ELEMENTS)


def take_all(x: Expr, places: Mapping[Axis, Expr]) -> Expr:
    """x with its place along each of some axes chosen by an index, which runs along none of those."""
    if not is_worth_flattening(x, places):
        for axis, index in places.items():
            x = take(x, axis, index)
        return x
    flat = FlatAxis.of(tuple(axis for axis in places if axis in x.axes))
    number = places[flat.parts[0]]
    for axis in flat.parts[1:]:
        number = number * axis.size + places[axis]
    return take(flattened(x, flat), flat, number)
