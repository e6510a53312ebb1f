"""Reading an expression as an affine function of some of its parts, its *atoms*."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from jigo.expr import ops
from jigo.expr.algebra import dot, rename
from jigo.expr.axis_ops import TAKE, TOTAL, scatter, take, total
from jigo.expr.evaluation import is_contraction, operands
from jigo.expr.flattening import flattened, is_flattening
from jigo.expr.graph import ONE, ZERO, Axes, Axis, Expr, numbered, shape_of, walk
from jigo.expr.primitive import UNKNOWN
from jigo.expr.simplify import rebuild
from jigo.records import record


@record
class Term:
    """coefficient × atom[places], summed over the axes `summed`. There is a place for each of the atom's axes."""

    atom: Expr
    places: tuple[Expr, ...]
    coefficient: Expr = ONE
    summed: Axes = ()

    def map(self, change: Callable[[Expr], Expr]) -> Term:
        return replace(self, places=tuple(map(change, self.places)), coefficient=change(self.coefficient))

    def apart_from(self, axes: Collection[Axis]) -> Term:
        """The same term, summed over none of `axes`."""
        term = self
        for old in (axis for axis in self.summed if axis in axes):
            new = Axis(old.name, old.size)
            term = term.map(partial(rename, old=old, new=new))
            term = replace(term, summed=tuple(new if axis is old else axis for axis in term.summed))
        return term

    def flat_place(self, skipping: Axis | None = None) -> Expr:
        """The element's number among the atom's, row by row."""
        number = ZERO
        for axis, place in zip(self.atom.axes, self.places, strict=True):
            if axis is not skipping:
                number = place if number is ZERO else number * axis.size + place
        return number

    def spread(self, columns: Axis, place: Expr) -> Expr:
        """The coefficients as a row of a design matrix, in which the element has the column `place`."""
        if place is columns.positions and self.summed == (columns,):
            return self.coefficient
        coefficient = total(self.coefficient, *(axis for axis in self.summed if axis not in place.axes))
        kept = [axis for axis in (*coefficient.axes, *place.axes) if axis not in self.summed]
        return scatter(coefficient, columns, place, [*kept, columns])


@record
class Linear:
    offset: Expr
    terms: tuple[Term, ...] = ()


def linear_form(
    root: Expr, unknowns: Collection[Expr], is_atom: Callable[[Expr], bool] = lambda x: not x.args
) -> Linear | None:
    """`root` as an offset and terms, with `unknowns` found only inside atoms. None if it is not affine."""
    wanted = frozenset(unknowns)
    forms: dict[Expr, Linear] = {}
    for x in walk([root], lambda x: () if wanted.isdisjoint(x.unknowns) or is_atom(x) else operands(x)):
        if wanted.isdisjoint(x.unknowns):
            forms[x] = Linear(x)
        elif is_atom(x):
            forms[x] = Linear(ZERO, (Term(x, tuple(axis.positions for axis in x.axes)),))
        else:
            in_use = {axis for arg in operands(x) for axis in arg.axes} | {*x.axes, x.detail}
            args = [
                Linear(forms[arg].offset, tuple(term.apart_from(in_use) for term in forms[arg].terms))
                for arg in operands(x)
            ]
            if (form := _through(x, args)) is None:
                return None
            forms[x] = form
    return forms[root]


def element_of(x: Expr) -> Term | None:
    """The term that x is, if x only picks elements of one unknown."""
    source = x
    while source.op is TAKE or is_flattening(source):
        source = source.args[0]
    form = linear_form(x, [source]) if source.op is UNKNOWN else None
    return form.terms[0] if form else None


def placed(x: Expr, over: Axes, axes: Axes, places: Sequence[Expr]) -> Expr:
    """The sums of x over `over`, one for each element along `axes`, to which `places` assigns it."""
    if all(place is axis.positions for axis, place in zip(axes, places, strict=True)):
        return total(x, *(axis for axis in over if axis not in axes))
    flat = axes[0] if len(axes) == 1 else Axis("element", int(np.prod(shape_of(axes))))
    place = Term(Expr(UNKNOWN, (), axes), tuple(places)).flat_place()
    sums = scatter(total(x, *(axis for axis in over if axis not in place.axes)), flat, place, [flat])
    return sums if len(axes) == 1 else take(sums, flat, numbered(axes))


def summands(x: Expr) -> Iterator[Expr]:
    """Parts that add up to x."""
    stack = [(x, False)]
    while stack:
        x, is_negated = stack.pop()
        if x.op in (ops.add, ops.subtract):
            stack += [(x.args[1], is_negated != (x.op is ops.subtract)), (x.args[0], is_negated)]
        elif x.op is ops.negative:
            stack.append((x.args[0], not is_negated))
        elif x is not ZERO:
            yield -x if is_negated else x


def _through(x: Expr, args: Sequence[Linear]) -> Linear | None:
    first, last = args[0], args[-1]
    if x.op is ops.add or x.op is ops.subtract:
        return _sum(first, last if x.op is ops.add else _scaled(last, ops.negative))
    if x.op is ops.negative:
        return _scaled(first, ops.negative)
    if x.op is ops.where and not first.terms and not first.offset.unknowns:
        return _sum(
            _scaled(args[1], lambda y: ops.where(first.offset, y, 0)),
            _scaled(args[2], lambda y: ops.where(first.offset, 0, y)),
        )
    if x.op is ops.divide and not last.terms:
        return _scaled(first, lambda y: y / last.offset)
    if x.op is ops.multiply or x.op is ops.weigh or is_contraction(x):
        if first.terms and last.terms:
            return None
        factor, form = (last.offset, first) if first.terms else (first.offset, last)
        return _total(form, factor, x.detail) if x.op is TOTAL else _scaled(form, lambda y: factor * y)
    if x.op is TOTAL:
        return _total(first, ONE, x.detail)
    if x.op is TAKE:
        offset = rebuild(x, [first.offset, x.args[1]])
        return Linear(offset, tuple(term.map(lambda y: take(y, x.detail, x.args[1])) for term in first.terms))
    if is_flattening(x):
        moved = partial(flattened, flat=x.detail)
        return Linear(moved(first.offset), tuple(term.map(moved) for term in first.terms))
    return None


def _scaled(form: Linear, change: Callable[[Expr], Expr]) -> Linear:
    terms = (replace(term, coefficient=change(term.coefficient)) for term in form.terms)
    return Linear(ZERO if form.offset is ZERO else change(form.offset), _merged(terms))


def _sum(a: Linear, b: Linear) -> Linear:
    return Linear(a.offset + b.offset, _merged(a.terms + b.terms))


def _merged(terms: Iterable[Term]) -> tuple[Term, ...]:
    sums: dict[tuple, Expr] = {}
    for term in terms:
        key = (term.atom, term.places, term.summed)
        sums[key] = sums.get(key, ZERO) + term.coefficient
    return tuple(Term(atom, places, each, summed) for (atom, places, summed), each in sums.items() if each is not ZERO)


def _total(form: Linear, factor: Expr, axis: Axis) -> Linear:
    terms = (
        replace(term, coefficient=factor * term.coefficient, summed=(*term.summed, axis))
        if any(axis in place.axes for place in term.places)
        else replace(term, coefficient=dot(factor, term.coefficient, axis))
        for term in form.terms
    )
    return Linear(ZERO if form.offset is ZERO else dot(factor, form.offset, axis), tuple(terms))
