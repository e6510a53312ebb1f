"""Normal rows reduced to a few that say the same, under any prior."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import LogNormal, Normal
from jigo.expr import Axis, Expr
from jigo.model import Factor, Joint, Variable
from jigo.planner.least_squares import LinearColumns, stacked, sweep, triangular
from jigo.planner.rewrite import Note, Rewrite
from jigo.statistics.cells import cells_of
from jigo.statistics.factors import Squares
from jigo.statistics.normal import Scatter

# A design matrix is written out in full only up to this many elements, or a few times the data's own. That is less
# than the usual limit, since its factorisation holds several copies.
MOST_DESIGN_ELEMENTS = 2 * 10**7

Reduced = tuple[list[Variable], list[Factor], Note]


def compress(joint: Joint) -> Rewrite:
    observations, factors, notes = [], list(joint.factors), []
    for observation in joint.observations:
        if isinstance(family := observation.distribution, LogNormal) and ex.decided(observation.value > 0):
            logs = ex.log(observation.value)
            factors.append(Factor(observation.name, -ex.total(logs, *observation.axes)))
            observation = replace(
                observation, value=logs, distribution=Normal.unchecked(mean=family.mu, sd=family.sigma)
            )
        reduced = None
        if isinstance(family := observation.distribution, Normal) and observation.parents:
            reduced = _by_least_squares(observation, family) or _by_cells(observation, family)
        if reduced:
            observations += reduced[0]
            factors += reduced[1]
            notes.append(reduced[2])
        else:
            observations.append(observation)
    return Rewrite(Joint(joint.unknowns, tuple(observations), tuple(factors)), notes)


def _by_least_squares(observation: Variable, family: Normal) -> Reduced | None:
    """‖y − Xβ‖² = ‖R·(β − β̂)‖² + ‖y − Xβ̂‖², where each element of β is any function of the unknowns."""
    [rows], name = observation.axes, observation.name
    noise = ex.positive_powers_of(family.precision)
    if rows.size <= 8 or not noise.is_scalar or any(rows in x.axes for x in observation.parents):
        return None
    form = ex.linear_form(family.loc - observation.value, family.loc.unknowns, lambda x: rows not in x.axes)
    if form is None:
        return None
    columns = LinearColumns([form])
    groups, across = columns.groups, columns.across
    kept = across.size + (groups.size * columns.within.size if groups else 0)
    read = sum(term.coefficient.size for term in form.terms)
    if kept > 0.8 * rows.size or rows.size * across.size > max(MOST_DESIGN_ELEMENTS, 4 * read):
        return None

    pivots, rest = sweep([columns.equations(form, (rows,), noise.coefficient)], groups, passes=2)
    r = triangular(*stacked(rest, across, {}))
    local, shared, precision = columns.local_values(), columns.shared_values(), noise.product()

    def says_zero(residual: Expr, axis: Axis) -> Variable:
        return Variable(name, ex.ZERO, (axis,), Normal.unchecked(mean=residual, precision=precision))

    observations = []
    for j, pivot in enumerate(pivots):
        residual = local[j] + pivot.rest(local[j + 1 :], shared, across)
        observations.append(says_zero(ex.sqrt(pivot.size) * residual, columns.groups or rows))
    if across.size:
        fewer = Axis(rows.name, across.size)
        fitted = ex.dot(ex.known(r[:-1, :-1], [fewer, across]), shared, across)
        observations.append(says_zero(fitted + ex.known(r[:-1, -1], [fewer]), fewer))
    factors = [
        Squares.of(name, ex.known(rows.size - kept), ex.known(r[-1, -1] ** 2), precision),
        Factor(name, 0.5 * ex.total(ex.log(noise.coefficient), rows)),
    ]
    text = (
        f"{name} is Normal about a linear predictor, so its {rows.size:,} rows reduce exactly, by QR, to "
        f"{kept:,} and a residual sum of squares."
    )
    return observations, factors, Note("Compress", text, code="compress_by_qr")


def _by_cells(observation: Variable, family: Normal) -> Reduced | None:
    """Rows with the same mean and spread say only what their count, average and scatter do."""
    [rows], name = observation.axes, observation.name
    cells = cells_of([family.loc, family.precision], rows, most=0.5 * rows.size) if rows.size > 8 else None
    if cells is None:
        return None
    # An error names a cell by one of its rows.
    fewer = Axis(rows.name, cells.count, cells.first if rows.labels is None else rows.labels[cells.first])
    moments = Scatter.of(cells.of, np.ones(rows.size), ex.array(observation.value, [rows])[:, None]).moments(
        cells.count
    )
    loc, precision = ex.restrict([family.loc, family.precision], rows, ex.known(cells.first, [fewer]))
    count, _, average, scatter = (ex.known(each, [fewer]) for each in moments)
    return (
        [Variable(name, average, (fewer,), Normal.unchecked(mean=loc, precision=count * precision))],
        [
            Squares.of(name, count - 1, scatter, precision, (fewer,)),
            Factor(name, -0.5 * ex.total(ex.log(count), fewer)),
        ],
        Note(
            "Compress",
            f"The {rows.size:,} rows of {name} reduce to a count, mean and scatter in {cells.count:,} cells.",
            code="compress_by_cells",
        ),
    )
