"""Sums over rows, rearranged so that each term is computed once for each distinct input.

A density is a sum of terms weight(data) × f(unknowns, some columns). Rows that agree in those
columns share f, and their weights add: that gives a Bernoulli's counts of successes, and one
lgamma for each distinct count. The value of the sum is unchanged.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr
from jigo.expr.sizes import is_any_size
from jigo.model import Factor, Variable
from jigo.records import record
from jigo.statistics.cells import Cells, cells_of, leaves_along

# Shorter axes cost less to run through than to search.
FEWEST_ROWS = 48
# Terms that may share work with those of a longer loop leave it only for one this much shorter.
WORTH_A_LOOP = 3
# On an axis this long, a side of a `where` that holds under this share of the rows is summed apart from the other.
VERY_LONG, RARE = 2000, 0.02
# On an axis this long, both sides are, if no other term could share their work.
LONG = 500

_totals: WeakKeyDictionary[Variable | Factor, Expr] = WeakKeyDictionary()


@record
class _Term:
    """outer × weight × core, where `outer` is the same in all rows and `weight` is data."""

    outer: Expr
    weight: Expr
    core: Expr


@dataclass
class _Loop:
    cells: Cells | None
    terms: list[_Term] = field(default_factory=list)


@record
class Merged:
    """A sum and, for each axis that got shorter, the length of its longest loop."""

    total: Expr
    lengths: dict[Axis, int]


def merged_sum(factors: Iterable[Factor]) -> Merged:
    """The sum of the factors over their axes."""
    parts, lengths, wholes = [], dict[Axis, int](), dict[Axis, Axis]()
    pending: dict[Axis, list[_Term]] = defaultdict(list)
    for factor in factors:
        if factor.axes and factor.axes[0].size >= FEWEST_ROWS and not is_any_size(factor.axes[0]):
            axis, *inner = factor.axes
            pending[axis] += _terms(ex.total(factor.log_density, *inner[::-1]), axis)
        else:
            parts.append(ex.total(factor.log_density, *factor.axes[::-1]))
    while pending:
        axis = max(pending, key=lambda each: (each.size, -each.serial))
        rest, longest = [], 0
        terms = _collected(pending.pop(axis))
        is_alone = sum(bool(term.core.unknowns) and axis in term.core.axes for term in terms) == 1
        for term in terms:
            core = term.core
            if axis not in core.axes:
                parts.append(term.outer * ex.weigh(ex.total(term.weight, axis), core))
            elif not core.unknowns:
                parts.append(term.outer * ex.total(ex.weigh(term.weight, core), axis))
            elif core.op is ex.TAKE and core.args[0].axes == (core.detail,) != (axis,) and core.args[1].axes == (axis,):
                # A term that sees the row only through its key becomes one term for each label.
                weight = ex.scatter(term.weight, core.detail, core.args[1], [core.detail])
                pending[core.detail] += _terms(core.args[0], core.detail, term.outer, weight)
                longest = max(longest, core.detail.size)
            elif sides := _sides(core, axis, is_alone):
                for side, rows in sides:
                    some = Axis(axis.name, len(rows))
                    side, weight = ex.restrict([side, term.weight], axis, ex.known(rows, [some]))
                    pending[some] += _terms(side, some, term.outer, weight)
                    wholes[some] = wholes.get(axis, axis)
            else:
                rest.append(term)
        for loop in _loops(rest, axis):
            parts += _sums(loop, axis)
            longest = max(longest, loop.cells.count if loop.cells else axis.size)
        whole = wholes.get(axis, axis)
        lengths[whole] = max(lengths.get(whole, 1), longest)
    return Merged(sum(parts, ex.ZERO), {axis: length for axis, length in lengths.items() if length < axis.size})


def log_likelihood(children: Iterable[Variable | Factor]) -> Expr:
    """Each child is merged once, however many of its parents ask."""
    total = ex.ZERO
    for child in children:
        if child not in _totals:
            _totals[child] = merged_sum([child.term()]).total
        total += _totals[child]
    return total


def _sides(x: Expr, axis: Axis, is_alone: bool) -> list[tuple[Expr, np.ndarray]]:
    """Each side of a choice that the data make, with its rows, so that no row computes both formulas."""
    fewest, share = (LONG, 1.0) if is_alone else (VERY_LONG, RARE)
    if x.op is not ex.where or axis.size < fewest or x.args[0].unknowns or x.args[0].axes != (axis,):
        return []
    holds = x.args[0].detail != 0
    if not 0 < min(holds.mean(), 1 - holds.mean()) < share or any(y.unknowns for y in leaves_along([x], axis)):
        return []
    return [(x.args[1], np.flatnonzero(holds)), (x.args[2], np.flatnonzero(~holds))]


def _terms(x: Expr, axis: Axis, outer: Expr = ex.ONE, weight: Expr = ex.ONE) -> Iterator[_Term]:
    stack = [_Term(outer, weight, x)]
    while stack:
        term = stack.pop()
        parts = _split(term.outer, term.weight, term.core, axis) if axis in term.core.axes else []
        if parts:
            stack += parts[::-1]
        else:
            yield term


def _split(outer: Expr, weight: Expr, x: Expr, axis: Axis) -> list[_Term]:
    if x.op is ex.negative:
        return [_Term(outer, -weight, x.args[0])]
    if x.op is ex.add or x.op is ex.subtract:
        return [_Term(outer, weight, x.args[0]), _Term(outer, weight if x.op is ex.add else -weight, x.args[1])]
    if x.op is ex.multiply or x.op is ex.weigh:
        for a, b in (x.args, x.args[::-1]):
            if not a.unknowns and np.isfinite(a.detail).all():
                return [_Term(outer, weight * a, b)]
            if a.unknowns and axis not in a.axes:
                return [_Term(outer * a, weight, b)] if b.unknowns or np.isfinite(b.detail).all() else []
    return []


def _collected(terms: Iterable[_Term]) -> list[_Term]:
    """With the weights of like terms added."""
    weights: dict[tuple[Expr, Expr], Expr] = {}
    for term in terms:
        weights[term.outer, term.core] = weights.get((term.outer, term.core), ex.ZERO) + term.weight
    return [_Term(outer, weight, core) for (outer, core), weight in weights.items()]


def _main_key(roots: Sequence[Expr], axis: Axis) -> Expr | None:
    """The index by which rows are best sorted: the one that is used most."""
    nodes = ex.walk(roots, lambda x: ex.along(x, axis))
    uses = Counter(x.args[1] for x in nodes if x.op is ex.TAKE and x.args[1].axes == (axis,))
    return max(uses, key=lambda key: (uses[key], key.detail.max()), default=None)


def _loops(terms: Sequence[_Term], axis: Axis) -> list[_Loop]:
    """The terms, shared out among as few and as short loops as pays."""
    key = _main_key([term.core for term in terms], axis)
    wanted: dict[frozenset[Expr], _Loop] = {}
    for term in terms:
        leaves = sorted(leaves_along([term.core], axis), key=lambda x: x is not key)
        columns = frozenset(leaves)
        if columns not in wanted:
            cells = cells_of(leaves, axis, most=0.8 * axis.size) if axis.size >= FEWEST_ROWS else None
            wanted[columns] = _Loop(cells)
        wanted[columns].terms.append(term)

    def length(loop: _Loop) -> int:
        return loop.cells.count if loop.cells else axis.size

    def serves(host: _Loop, loop: _Loop) -> bool:
        if length(loop) * WORTH_A_LOOP < length(host):
            return False
        if host.cells is None or loop.cells is None:
            return host.cells is None
        return np.array_equal(loop.cells.of[host.cells.first][host.cells.of], loop.cells.of)

    loops: list[_Loop] = []
    for loop in sorted(wanted.values(), key=length, reverse=True):
        if host := next((each for each in reversed(loops) if serves(each, loop)), None):
            host.terms += loop.terms
        else:
            loops.append(loop)
    return loops


def _sums(loop: _Loop, axis: Axis) -> list[Expr]:
    cores, weights = [term.core for term in loop.terms], [term.weight for term in loop.terms]
    over = axis
    if loop.cells:
        over = Axis(axis.name, loop.cells.count)
        cores = ex.restrict(cores, axis, ex.known(loop.cells.first, [over]))
        cell = ex.known(loop.cells.of, [axis])
        weights = [ex.scatter(weight, over, cell, [over]) for weight in weights]
    elif (
        (key := _main_key(cores, axis)) is not None
        and (np.diff(key.detail) < 0).any()
        and not any(x.unknowns for x in leaves_along(cores, axis))
    ):
        # Sorted rows make the gradient of a[key] a sum over runs.
        over = Axis(axis.name, axis.size)
        order = ex.known(np.argsort(key.detail, kind="stable"), [over])
        cores, weights = ex.restrict(cores, axis, order), ex.restrict(weights, axis, order)
    sums: dict[Expr, Expr] = {}
    for term, weight, core in zip(loop.terms, weights, cores, strict=True):
        sums[term.outer] = sums.get(term.outer, ex.ZERO) + ex.weigh(weight, core)
    return [outer * ex.total(each, over) for outer, each in sums.items()]
