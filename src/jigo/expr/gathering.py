"""Some elements of a formula, computed from those elements of its arguments alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from jigo.expr.axis_ops import SCATTER, TAKE, TOTAL, scatter
from jigo.expr.evaluation import array
from jigo.expr.flattening import is_flattening, take_all
from jigo.expr.graph import Axis, Expr, as_expr, known, shape_of, walk
from jigo.expr.operand import Op
from jigo.expr.simplify import rebuild, substitute

# A take is worth moving inwards if its source is this many times as large.
NARROWER = 4


def gathered(root: Expr, places: Mapping[Axis, np.ndarray], along: Axis) -> Expr:
    """The root at some elements, which `places` gives for each of its axes. They run `along` a new axis."""
    done: dict[Expr, Expr] = {}
    for x in walk([root], lambda x: x.args if isinstance(x.op, Op) and x.axes else ()):
        if not x.axes:
            done[x] = x
        elif isinstance(x.op, Op):
            done[x] = rebuild(x, [done[arg] for arg in x.args])
        elif not x.unknowns:
            done[x] = known(_at(x, places), [along])
        elif x.op is TAKE:
            done[x] = gathered(x.args[0], {**places, x.detail: _at(x.args[1], places, along).astype(np.intp)}, along)
        elif is_flattening(x):
            parts = np.unravel_index(places[x.detail], shape_of(x.detail.parts))
            done[x] = gathered(x.args[0], {**places, **dict(zip(x.detail.parts, parts, strict=True))}, along)
        elif x.op is TOTAL and NARROWER * along.size < x.size:
            element, term = np.divmod(np.arange(along.size * x.detail.size), x.detail.size)
            terms = Axis("term", len(term))
            found = gathered(x.args[0], {**{axis: places[axis][element] for axis in x.axes}, x.detail: term}, terms)
            done[x] = scatter(found, along, known(element, [terms]), [along])
        else:
            done[x] = take_all(x, {axis: known(places[axis], [along]) for axis in x.axes})
    return done[root]


def _at(x: Expr, places: Mapping[Axis, np.ndarray], along: Axis | None = None) -> np.ndarray:
    values = array(x)[tuple(places[axis] for axis in x.axes)]
    return np.broadcast_to(values, along.size) if along else values


def with_takes_inside(roots: Sequence[Expr]) -> list[Expr]:
    """The roots, with a few elements of a large formula computed for those elements alone."""

    def is_narrow(x: Expr) -> bool:
        if x.op is not TAKE or not x.unknowns or len(x.axes) > 1:
            return False
        return (
            max(y.size for y in walk([x], lambda y: y.args[:1] if y.op in (TAKE, SCATTER) else ())) > NARROWER * x.size
        )

    replacements = {}
    for x in filter(is_narrow, walk(roots, lambda x: () if is_narrow(x) else x.args)):
        along = Axis("element", x.size)
        found = gathered(x, {axis: np.arange(x.size) for axis in x.axes}, along)
        replacements[x] = take_all(found, {along: x.axes[0].positions if x.axes else as_expr(0)})
    return substitute(roots, replacements)


def concatenated(parts: Sequence[Expr], numbers: np.ndarray, along: Axis) -> Expr:
    """Of the elements of each part in turn, those with these increasing numbers."""
    ends, result = np.cumsum([x.size for x in parts]), as_expr(0)
    for x, end in zip(parts, ends, strict=True):
        first, last = np.searchsorted(numbers, [end - x.size, end])
        if last - first == x.size > 0:
            place = known(first + np.arange(x.size).reshape(shape_of(x.axes)), x.axes) if x.axes else as_expr(first)
            result = result + scatter(x, along, place, [along])
        elif last > first:
            some, places = (
                Axis("element", last - first),
                np.unravel_index(numbers[first:last] - end + x.size, shape_of(x.axes)),
            )
            found = gathered(x, dict(zip(x.axes, places, strict=True)), some)
            result = result + scatter(found, along, some.positions + first, [along])
    return result
