"""Weighted least squares, in which some columns belong to groups and the rest are shared by all rows.

A group's columns are swept out by modified Gram-Schmidt, for all groups at once. No raw sum of
squares is formed, so a huge offset in a column costs no accuracy.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.expr import Axes, Axis, Expr, Linear, Term
from jigo.records import record

# A key's labels become groups only if no row has more columns than this within its group.
MOST_LOCAL_COLUMNS = 8


@record
class Equations:
    """Residuals Σⱼ local[j]·uⱼ[key] + shared·β + offset, along `axes`, with their weights."""

    axes: Axes
    weight: Expr
    key: Expr | None
    local: tuple[Expr, ...]
    shared: Expr
    offset: Expr

    @property
    def count(self) -> int:
        return int(np.prod(ex.shape_of(self.axes)))

    def unshared(self, across: Axis) -> Equations:
        """With each shared column as a column of its own, after the local ones."""
        columns = (_unless_zero(ex.take(self.shared, across, j)) for j in range(across.size))
        return replace(self, local=(*self.local, *columns), shared=ex.ZERO)

    def with_only(self, column: int) -> Equations:
        """With one local column, and nothing else."""
        return replace(self, local=(self.local[column],), shared=ex.ZERO, offset=ex.ZERO)


@record
class Pivot:
    """One row of the triangular system for each group: √size·(uⱼ + Σₖ later[k]·uⱼ₊₁₊ₖ + shared·β + offset)."""

    size: Expr
    later: tuple[Expr, ...]
    shared: Expr
    offset: Expr

    def rest(self, later: Sequence[Expr], shared: Expr, across: Axis) -> Expr:
        """All that is added to uⱼ, given the later u and β."""
        local = sum((c * u for c, u in zip(self.later, later, strict=True) if c is not ex.ZERO), ex.ZERO)
        return self.offset + local + ex.dot(self.shared, shared, across)


class LinearColumns:
    """The elements of some atoms as columns: local ones for each label of `groups`, and shared ones."""

    def __init__(self, forms: Sequence[Linear]) -> None:
        terms = [term for form in forms for term in form.terms]
        # Constant columns come first, so that the others are centred before anything else is done.
        atoms = list(dict.fromkeys(term.atom for term in sorted(terms, key=lambda term: bool(term.coefficient.axes))))
        self.groups, local = _grouping(atoms, forms)
        self.local = _numbered(local, self.groups)
        self.shared = _numbered([atom for atom in atoms if atom not in local], None)
        self.within = Axis("term", sum(_width(atom, self.groups) for atom in self.local))
        self.across = Axis("coefficient", sum(atom.size for atom in self.shared))

    def equations(self, form: Linear, axes: Axes, weight: Expr) -> Equations:
        key, local, shared = None, [ex.ZERO] * self.within.size, ex.ZERO
        for term in (each.apart_from(axes) for each in form.terms):
            if term.atom in self.shared:
                shared = shared + term.spread(self.across, self.shared[term.atom] + term.flat_place())
                continue
            key, place = _key(term, self.groups), self.local[term.atom] + term.flat_place(skipping=self.groups)
            if place.op is ex.CONSTANT:
                local[int(place.detail)] += ex.total(term.coefficient, *term.summed)
            else:
                row = term.spread(self.within, place)
                local = [column + _unless_zero(ex.take(row, self.within, j)) for j, column in enumerate(local)]
        return Equations(axes, weight, key, tuple(local), shared, form.offset)

    def local_values(self) -> list[Expr]:
        """The atoms' elements that the local columns multiply, each along `groups`."""
        return [
            _element(atom, [axis for axis in atom.axes if axis is not self.groups], np.array(j), ())
            for atom in self.local
            for j in range(_width(atom, self.groups))
        ]

    def shared_values(self) -> Expr:
        """The atoms' elements that the shared columns multiply, along `across`."""
        values, numbers = ex.ZERO, np.arange(self.across.size)
        for atom, start in self.shared.items():
            element = _element(atom, atom.axes, (numbers - start).clip(0, atom.size - 1), (self.across,))
            values += ex.where(ex.known((start <= numbers) & (numbers < start + atom.size), [self.across]), element, 0)
        return values

    def atoms(self, local: Sequence[Expr], shared: Expr) -> dict[Expr, Expr]:
        """The atoms, from values for the columns."""
        values = {}
        for atom, start in self.shared.items():
            values[atom] = ex.take(shared, self.across, start + ex.numbered(atom.axes))
        for atom, start in self.local.items():
            numbers = ex.numbered([axis for axis in atom.axes if axis is not self.groups])
            columns = local[start : start + _width(atom, self.groups)]
            values[atom] = sum((ex.where(ex.equal(numbers, j), each, 0) for j, each in enumerate(columns)), ex.ZERO)
        return values


def sweep(
    system: Sequence[Equations], groups: Axis | None, passes: int = 1, common: int = 0
) -> tuple[list[Pivot], list[Equations]]:
    """The triangular rows of the local columns, and what remains of the equations once those are fitted.

    A second pass removes what rounding left of the first, which matters in sums over many rows.
    The last `common` of the columns are the same unknowns for all groups.
    """
    pivots, system = [], list(system)
    while system[0].local:
        groups = groups if len(system[0].local) > common else None
        leads = [each.local[0] for each in system]
        size = _by_group(system, leads, leads, groups)
        # For each later column, its values in each set of equations.
        rest = [list(each) for each in zip(*((*eq.local[1:], eq.shared, eq.offset) for eq in system), strict=True)]
        multiples = [ex.ZERO] * len(rest)
        for k, column in [*enumerate(rest)] * passes:
            if (product := _by_group(system, leads, column, groups)) is ex.ZERO:
                continue
            multiple = product / size if size.unknowns else ex.weigh(product, 1 / size)
            multiples[k] += multiple
            for i, (each, lead) in enumerate(zip(system, leads, strict=True)):
                if lead is not ex.ZERO:
                    column[i] = column[i] - lead * (ex.take(multiple, groups, each.key) if groups else multiple)
        pivots.append(Pivot(size, tuple(multiples[:-2]), *multiples[-2:]))
        system = [
            replace(each, local=columns[:-2], shared=columns[-2], offset=columns[-1])
            for each, columns in zip(system, zip(*rest, strict=True), strict=True)
        ]
    return pivots, system


def stacked(system: Sequence[Equations], across: Axis, point: dict[Expr, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The shared columns with the offset beside them, and the weights, at one value of the unknowns."""
    matrix, weights = np.empty((across.size + 1, sum(each.count for each in system))), []
    for each, end in zip(system, np.cumsum([each.count for each in system]), strict=True):
        shared, offset, weight = ex.evaluate_all(
            [each.shared, each.offset, each.weight], point, [(across, *each.axes), each.axes, each.axes]
        )
        matrix[:-1, end - each.count : end] = shared.reshape(across.size, each.count)
        matrix[-1, end - each.count : end] = offset.ravel()
        weights.append(weight.ravel())
    return matrix.T, np.concatenate(weights)


def triangular(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The square upper triangular R with RᵀR = matrixᵀ·diag(weights)·matrix.

    The first column is swept out of the others before LAPACK sees them, which centres them if it is constant.
    """
    lead, rest = matrix[:, 0], np.array(matrix[:, 1:], order="F")
    size = (weights * lead) @ lead
    r = np.zeros((matrix.shape[1],) * 2)
    r[0, 0] = 1
    for _ in range(2 if size else 0):
        multiples = (weights * lead) @ rest / size
        rest -= np.multiply.outer(multiples, lead).T
        r[0, 1:] += multiples
    r[0] *= np.sqrt(size)
    if rest.size:
        rest *= np.sqrt(weights)[:, None]
        lower_rows = np.linalg.qr(rest, mode="r")
        r[1 : 1 + len(lower_rows), 1:] = lower_rows
    return r


def _by_group(system: Sequence[Equations], a: Sequence[Expr], b: Sequence[Expr], groups: Axis | None) -> Expr:
    """Σ weight·a·b over each group's equations or, with no groups, over all."""
    result = ex.ZERO
    for each, left, right in zip(system, a, b, strict=True):
        if left is ex.ZERO or right is ex.ZERO:
            continue
        if groups is None or each.key is None:
            result += ex.total(each.weight * left * right, *each.axes[::-1])
        else:
            product = ex.total(each.weight * left * right, *(axis for axis in each.axes if axis not in each.key.axes))
            kept = [axis for axis in product.axes if axis not in each.axes]
            result += (
                product if each.key is groups.positions else ex.scatter(product, groups, each.key, [groups, *kept])
            )
    return result


def _grouping(atoms: Sequence[Expr], forms: Sequence[Linear]) -> tuple[Axis | None, list[Expr]]:
    """The largest plate of which each equation touches one label, and the atoms along it."""
    best: tuple[Axis | None, list[Expr]] = (None, [])
    for axis in ex.in_order(axis for atom in atoms for axis in atom.axes):
        local = [atom for atom in atoms if axis in atom.axes]
        keys = [[(_key(term, axis), term) for term in form.terms if term.atom in local] for form in forms]
        if (
            axis.size > 1
            and sum(_width(atom, axis) for atom in local) <= MOST_LOCAL_COLUMNS
            and all(len({key for key, _ in each}) <= 1 for each in keys)
            and all(key.axes and not set(key.axes) & set(term.summed) for each in keys for key, term in each)
            and sum(atom.size for atom in local) > sum(atom.size for atom in best[1])
        ):
            best = (axis, local)
    return best


def _key(term: Term, axis: Axis | None) -> Expr:
    return term.places[term.atom.axes.index(axis)]


def _width(atom: Expr, groups: Axis | None) -> int:
    return int(np.prod([axis.size for axis in atom.axes if axis is not groups]))


def _numbered(atoms: Sequence[Expr], groups: Axis | None) -> dict[Expr, int]:
    """Each atom's first column."""
    return dict(zip(atoms, np.cumsum([0, *(_width(atom, groups) for atom in atoms)]).tolist(), strict=False))


def _element(atom: Expr, axes: Sequence[Axis], numbers: np.ndarray, along: Axes) -> Expr:
    """The elements of the atom that have these row-major numbers along `axes`."""
    for axis, place in zip(axes, np.unravel_index(numbers, ex.shape_of(axes)) if axes else (), strict=True):
        atom = ex.take(atom, axis, ex.known(place, along) if along else float(place))
    return atom


def _unless_zero(x: Expr) -> Expr:
    return ex.ZERO if ex.decided(x) is False else x
