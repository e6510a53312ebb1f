"""A conditional family at the nodes of a quadrature, without a pass over a long plate for each of its members."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from jigo import expr as ex
from jigo.distributions import Univariate
from jigo.engine import WeightedNodes, concrete, values_of
from jigo.expr import Axes, Axis, Expr
from jigo.model import parameters_of

# Terms in a sum that is worth keeping, and nodes times operations past which sums repay their compilation.
LONG, MOST_WORK_IN_NUMPY = 32, 3e7

# Every member of a hierarchy depends on the same few sums over its labels. A quadrature keeps the latest, by rule.
_SUMS: WeakKeyDictionary[WeightedNodes, dict[tuple[bytes, Expr], np.ndarray]] = WeakKeyDictionary()
_MOST_KEPT, _LARGEST_KEPT = 1 << 23, 1 << 16  # numbers in all, and in one sum


def at_nodes(family: Univariate, axes: Axes, nodes: WeightedNodes, points: np.ndarray) -> Univariate:
    """A plain family, with a batch shaped (node, *axes)."""

    def is_kept(x: Expr) -> bool:
        if isinstance(x.op, ex.Foreign):
            return x.size * len(points) <= _MOST_KEPT
        is_long = x.op is ex.TOTAL and x.args[0].size > LONG * x.size
        return is_long and x.size * len(points) <= _LARGEST_KEPT

    roots, values = [*map(ex.as_expr, parameters_of(family))], nodes.values(points)
    sums = [x for x in ex.walk(roots, lambda x: () if is_kept(x) else x.args) if is_kept(x)]
    kept, rule = _SUMS.setdefault(nodes, {}), points.tobytes() if sums else b""
    found = {x: kept.get((rule, x)) for x in sums}
    if new := [x for x in sums if found[x] is None]:
        is_heavy = len(points) * ex.work(new) > MOST_WORK_IN_NUMPY
        found |= zip(new, values_of(new, values, len(points), is_heavy), strict=True)
        if sum(each.size for each in kept.values()) > _MOST_KEPT:
            kept.clear()
        kept |= {(rule, x): cast(np.ndarray, found[x]) for x in new}
    names = {x: ex.unknown("sum", x.axes) for x in sums}
    done = dict(zip(roots, ex.substitute(roots, names), strict=True))
    values |= {names[x]: cast(np.ndarray, found[x]) for x in sums}
    return cast(Univariate, concrete(family.map(lambda _, __, x: narrowed(done[ex.as_expr(x)])), values, axes))


def narrowed(root: Expr) -> Expr:
    """With a few labels of a formula computed for those labels alone."""
    takes = [x for x in ex.walk([root], lambda x: () if _takes_few(x) else x.args) if _takes_few(x)]
    return ex.substitute([root], {x: _few_labels(x.args[0], x.detail, x.args[1]) for x in takes})[0]


def _takes_few(x: Expr) -> bool:
    return x.op is ex.TAKE and len(x.args[0].axes) == 1 and x.args[0].size > max(2 * x.size, LONG)


def _few_labels(root: Expr, axis: Axis, index: Expr) -> Expr:
    """As `ex.restrict`, which would stop at a sum by key and then move the whole formula back under the take."""

    def inputs(x: Expr) -> Sequence[Expr]:
        return ex.along(x, axis) if isinstance(x.op, ex.Op) else ()

    done: dict[Expr, Expr] = {}
    for x in ex.walk([root], inputs):
        if inputs(x):
            done[x] = ex.rebuild(x, [done.get(arg, arg) for arg in x.args])
        else:
            few = _few_groups(x, index) if x.op is ex.SCATTER else None
            done[x] = ex.take(x, axis, index) if few is None else few
    return done[root]


def _few_groups(sums: Expr, index: Expr) -> Expr | None:
    """Some sums by key, from their own rows."""
    terms, keys = sums.args
    if len(keys.axes) != 1 or terms.axes != keys.axes:
        return None
    wanted, places = np.unique(index.detail, return_inverse=True)
    if not len(rows := np.flatnonzero(np.isin(keys.detail, wanted))):
        return None
    some, groups = Axis("rows", len(rows)), Axis("groups", len(wanted))
    [terms] = ex.restrict([terms], keys.axes[0], ex.known(rows, [some]))
    found = ex.scatter(terms, groups, ex.known(wanted.searchsorted(keys.detail[rows]), [some]), [groups])
    return ex.take(found, groups, ex.known(places, index.axes))
