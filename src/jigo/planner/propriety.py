"""Flat priors along a direction that nothing else in the model can see, which leave no posterior."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions import Flat
from jigo.errors import JigoError
from jigo.expr import Expr, Linear
from jigo.model import Joint, Variable, parameters_of, scattered_points
from jigo.model.labelled import element_name, first_place
from jigo.planner.least_squares import Columns, Equations, stacked, sweep, triangular
from jigo.planner.rewrite import Rewrite, listed

# A column is collinear with others if less than this share of its length is its own. A timestamp
# that varies by seconds keeps 1e-9 of it beside an intercept.
COLLINEAR = 1e-13
MOST_ELEMENTS = 5 * 10**7


def refuse_improper(joint: Joint) -> Rewrite:
    flat = frozenset(v.value for v in joint.unknowns if isinstance(v.distribution, Flat) and not v.ordered)
    roots = [
        x
        for each in joint
        for x in (parameters_of(each.distribution) if isinstance(each, Variable) else [each.log_density])
    ]
    found = _linear_parts(roots, flat) if flat else {}
    columns = Columns(list(found.values()))
    if found and sum(x.size for x in found) * columns.across.size <= MOST_ELEMENTS:
        system = [columns.equations(Linear(ex.ZERO, form.terms), x.axes, ex.ONE) for x, form in found.items()]
        needs_point = any(term.coefficient.unknowns for form in found.values() for term in form.terms)
        _check_rank(system, columns, scattered_points(joint.unknowns, 1) if needs_point else {})
    return Rewrite(joint)


def _linear_parts(roots: Sequence[Expr], flat: frozenset[Expr]) -> dict[Expr, Linear]:
    """The largest expressions that are affine in the flat unknowns: the density sees those through these alone."""
    found: dict[Expr, Linear] = {}

    def inputs(x: Expr) -> Sequence[Expr]:
        if flat.isdisjoint(x.unknowns):
            return ()
        if (form := ex.linear_form(x, flat)) is None:
            return x.args
        found[x] = form
        return ()

    ex.walk(roots, inputs)
    return found


def _check_rank(system: Sequence[Equations], columns: Columns, point: dict[Expr, np.ndarray]) -> None:
    pivots, rest = sweep(system, columns.groups, passes=2)
    owners = [atom for atom in columns.local for _ in range(atom.size // columns.groups.size)] if columns.groups else []
    for j, (pivot, atom) in enumerate(zip(pivots, owners, strict=True)):
        assert columns.groups
        alone = sweep([each.with_only(j) for each in system], columns.groups)[0][0].size
        own, whole = (ex.evaluate(x, point, [columns.groups])[0] for x in (pivot.size, alone))
        if (bad := own <= COLLINEAR**2 * whole).any():
            index, place = first_place(bad, [columns.groups])
            if whole[index] == 0:
                raise _improper(f"{atom.detail}{place}", "no row says anything of it", "drop that label")
            names = listed(each.detail for each in owners[: j + 1])
            raise _improper(f"{names}{place}", "the rows there cannot tell these apart", "add rows that can")
    if not columns.across.size:
        return
    lengths = np.linalg.norm(stacked(system, columns.across, point)[0][:, :-1], axis=0)
    r = triangular(*stacked(rest, columns.across, point))[:-1, :-1] / np.where(lengths > 0, lengths, 1)
    if (bad := np.abs(np.diag(r)) <= COLLINEAR).any():
        k = int(bad.argmax())
        involved = [*np.flatnonzero(np.abs(np.linalg.solve(r[:k, :k], r[:k, k])) > 1e-6), k]
        names = [_column_name(columns, number) for number in involved]
        if lengths[k] == 0:
            raise _improper(names[0], "no row says anything of it", "drop it")
        names += [atom.detail for atom in columns.local] if len(names) == 1 else []
        raise _improper(listed(names), "their predictors are collinear, so no data can tell them apart", "drop one")


def _column_name(columns: Columns, number: int) -> str:
    atom, start = next((atom, start) for atom, start in columns.shared.items() if start <= number < start + atom.size)
    return element_name(
        atom.detail, atom.axes, np.unravel_index(number - start, ex.shape_of(atom.axes)) if atom.axes else ()
    )


def _improper(subject: str, cause: str, remedy: str) -> JigoError:
    return JigoError(
        f"The posterior is improper in {subject}: the prior is flat, and {cause}. "
        f"Use a proper prior, such as a wide Normal, or {remedy}."
    )
