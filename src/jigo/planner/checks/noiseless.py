"""Refuses rows that their mean fits exactly, since they send an unknown scale to 0.

With k more such rows than they have coefficients, the likelihood of the scale grows as scale⁻ᵏ. The posterior is
proper only if something else, such as an InverseGamma prior, falls faster than that.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import LogNormal, Normal
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import Joint, Variable, free_all, scattered_points, supports_of
from jigo.model.labelled import first_place
from jigo.planner.least_squares import Equations, LinearColumns, stacked, sweep, triangular
from jigo.records import record
from jigo.statistics.factors import Squares

# As shares of the numbers that were subtracted: a residual that is only rounding, and one that is surely more.
ROUNDING, NOISE = 1e-14, 1e-6
# The log scales, relative to the response, at which the scale's density is looked at.
DEPTHS = np.log([1e-11, 1e-12, 1e-13])
# The check is skipped if its least-squares fit would take more operations than this, which is about a second.
MOST_FIT_WORK = 10**9
# Where rows have several scales, each is screened if there are at most 16 shared columns, and 4 are checked in full.
MOST_SCREENED, MOST_SUSPECTS = 16, 4


def refuse_noiseless(joint: Joint, left: Joint) -> None:
    """`left` is what the planner made of `joint`. Its sums of squares clear most fits at no cost."""
    unsolved = {each.value for each in left.unknowns}
    for observation in joint.observations:
        family, y = observation.distribution, observation.value
        if isinstance(family, LogNormal):
            family, y = Normal.unchecked(mean=family.mu, sd=family.sigma), ex.log(y)
        if not isinstance(family, Symmetric) or not observation.axes[0].size:
            continue
        scale = ex.as_expr(family.scale)
        if unsolved.isdisjoint(scale.unknowns):
            continue
        unit = ex.positive_powers_of(scale).coefficient
        if not _has_scatter(left, observation.name, float(np.ravel(y.detail)[0] / np.ravel(unit.detail)[0])):
            _Response(joint, observation, y / unit, ex.as_expr(family.loc) / unit, scale / unit).check()


def _squares_in(joint: Joint, name: str) -> list[Squares]:
    return [x for x in joint.factors if isinstance(x, Squares) and x.name == name and not x.squares.unknowns]


def _has_scatter(joint: Joint, name: str, typical: float) -> bool:
    for each in _squares_in(joint, name):
        is_noisy = each.squares.detail > ((NOISE * typical) ** 2 or ROUNDING**2) * np.maximum(each.count.detail, 1)
        if np.all(is_noisy) if each.precision.axes else np.any(is_noisy):
            return True
    return False


@record
class _Response:
    """An observation as y = mean + scale × noise, with any known part of its scale divided out."""

    joint: Joint
    observation: Variable
    y: Expr
    mean: Expr
    scale: Expr

    def check(self) -> None:
        residual, rows = self.mean - self.y, self.observation.axes[0]
        if self._is_plainly_noisy(residual):
            return
        form, point = ex.linear_form(residual, residual.unknowns), scattered_points(self.joint.unknowns, 1)
        if form is None:  # as in spread × effect, where any one spread will do
            supports = supports_of(self.joint.unknowns)
            form = ex.linear_form(residual, [x for x in residual.unknowns if np.all(supports[x].lower < 0)])
            held = residual.unknowns - {term.atom for term in form.terms} if form else ()
            [residual] = ex.substitute([residual], {x: ex.known(point[x][0], x.axes) for x in held})
            form = form and ex.linear_form(residual, residual.unknowns)
        if form is None or rows.size * (columns := LinearColumns([form])).across.size ** 2 > MOST_FIT_WORK:
            return
        equations = columns.equations(form, (rows,), ex.ONE)
        # Rows share a scale if it is the same at a scattered point.
        scales = np.log(ex.evaluate(self.scale, point, [rows])[0])
        for chosen in _suspects(equations, columns, np.unique(scales.round(10), return_inverse=True)[1]):
            self._check_some(replace(equations, weight=ex.known(chosen, [rows])), columns, residual, point)

    def _is_plainly_noisy(self, residual: Expr) -> bool:
        """Whether there is one scale, and a few rows with the same labels leave a residual under any coefficients."""
        rows = self.observation.axes[0]
        form = ex.linear_form(residual, residual.unknowns, lambda x: not x.args or rows not in x.axes)
        if form is None or not ex.powers_of(self.scale).is_scalar:
            return False
        keys = [x for term in form.terms for x in term.places if rows in x.axes]
        if any(x.axes != (rows,) for x in keys):
            return False
        count = 8 + sum(math.prod(ex.shape_of(term.summed)) for term in form.terms)
        some = np.flatnonzero(np.all([x.detail == x.detail[0] for x in keys], 0))[:count] if keys else slice(count)
        columns = [ex.array(term.coefficient, (rows, *term.summed))[some] for term in form.terms]
        columns.append(ex.array(form.offset, [rows])[some])
        matrix = np.hstack([each.reshape(len(each), -1) for each in columns])
        if len(matrix) < matrix.shape[1] or not np.isfinite(matrix).all():
            return False
        return bool(abs(np.ravel(np.linalg.qr(matrix, mode="r"))[-1]) > NOISE * abs(matrix[:, -1]).max())

    def _check_some(
        self, equations: Equations, columns: LinearColumns, residual: Expr, point: dict[Expr, np.ndarray]
    ) -> None:
        """The rows whose weight is 1, which share a scale."""
        [rows], chosen = equations.axes, ex.array(equations.weight) > 0
        first = int(chosen.argmax())
        scale = ex.restrict([self.scale], rows, ex.constant(first))[0]
        count, squares, others = int(chosen.sum()), 0.0, []
        # Rows that were summed before the fit.
        for each in _squares_in(self.joint, self.observation.name):
            is_own = np.isclose(ex.evaluate(each.precision * scale * scale, point, each.axes)[0], 1, 1e-9, 0)
            count += int((ex.array(each.count, each.axes) * is_own).sum())
            squares += (ex.array(each.squares, each.axes) * is_own).sum()
            others.append(ex.total(ex.where(ex.known(is_own, each.axes), 0, each.log_density), *each.axes))

        solution, rank, magnitude = _fitted(equations, columns)
        supports = supports_of(self.joint.unknowns)
        point = point | {x: np.clip(each, *supports[x][:2])[None] for x, each in solution.items()}
        error = np.sqrt(np.sum(ex.evaluate(residual, point, [rows])[0][chosen] ** 2) + squares)
        size = np.linalg.norm(ex.array(self.y, [rows])[chosen])
        if count <= rank or not error <= min(ROUNDING * (magnitude + size), NOISE * size):
            return
        others.append(ex.total(ex.where(equations.weight, 0, self.observation.term().log_density), rows))
        rest = self.joint.without([self.observation, *_squares_in(self.joint, self.observation.name)])
        for variable in (each for each in self.joint.unknowns if each.value in scale.unknowns):
            moved = ex.evaluate(ex.gradient(scale, [variable.value])[0], point, variable.value.axes)[0] != 0
            log_scales = DEPTHS + np.log(size / np.sqrt(count) or 1)
            log_densities = (
                _log_densities(rest, others, variable, moved, scale, log_scales, point) - (count - rank) * log_scales
            )
            with np.errstate(invalid="ignore"):
                if ((rises := np.diff(log_densities)) > -0.01).all():
                    subject = variable.name + (first_place(moved, variable.value.axes)[1] if moved.sum() == 1 else "")
                    values = ex.array(self.observation.value, [rows])[chosen]
                    raise _no_noise(subject, self.observation.name, count, rank, values, np.ptp(rises) < 1e-3)


def _suspects(equations: Equations, columns: LinearColumns, kinds: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each scale that might fit exactly: they do if every scale has coefficients of its own."""
    sizes, [rows] = np.bincount(kinds), equations.axes
    if len(sizes) > 1 and columns.across.size <= MOST_SCREENED:
        keys = 0 if equations.key is None else ex.array(equations.key, [rows])
        found, codes = np.unique(keys * len(sizes) + kinds, return_inverse=True)
        cells = Axis("cell", len(found))
        [rest] = sweep([replace(equations.unshared(columns.across), key=ex.known(codes, [rows]))], cells)[1]
        after, before = (np.bincount(kinds, ex.array(each.offset, [rows]) ** 2) for each in (rest, equations))
        sizes = np.where(after <= NOISE**2 * before, sizes, 0)
    return (kinds == kind for kind in np.argsort(-sizes, kind="stable")[:MOST_SUSPECTS] if sizes[kind])


def _fitted(equations: Equations, columns: LinearColumns) -> tuple[dict[Expr, np.ndarray], int, float]:
    """A least-squares solution, the rank, and the size of the terms that add up to the fit."""
    groups, across = columns.groups, columns.across
    pivots, rest = sweep([equations], groups, passes=2)
    shared, rank, magnitude = ex.ZERO, 0, 0.0
    if across.size:
        matrix, weights = stacked([equations], across, {})
        lengths = np.sqrt(weights @ matrix[:, :-1] ** 2)
        lengths[lengths == 0] = 1
        r = triangular(*stacked(rest, across, {}))[:-1]
        u, singular, vt = np.linalg.svd(np.nan_to_num(r[:, :-1] / lengths))
        rank = int((singular > 10 * ROUNDING).sum())
        terms = -vt[:rank].T @ (u.T[:rank] @ r[:, -1] / singular[:rank])
        shared, magnitude = ex.known(terms / lengths, [across]), abs(terms).sum()
    local: list[Expr] = []
    for j, pivot in reversed(list(enumerate(pivots))):
        whole = sweep([equations.with_only(j)], groups)[0][0].size
        is_identified = pivot.size > (10 * ROUNDING) ** 2 * whole
        local.insert(0, ex.where(is_identified, -pivot.rest(local, shared, across), 0))
        rank += int(ex.array(is_identified, [groups] if groups else []).sum())
        magnitude += np.linalg.norm(ex.array(local[0] * ex.sqrt(whole)))
    return {x: ex.array(value, x.axes) for x, value in columns.atoms(local, shared).items()}, rank, magnitude


def _log_densities(
    joint: Joint,
    terms: Sequence[Expr],
    variable: Variable,
    moved: np.ndarray,
    scale: Expr,
    log_scales: np.ndarray,
    point: Mapping[Expr, np.ndarray],
) -> np.ndarray:
    """The log density in an unknown's free coordinate, where it makes the scale so small. NaN if it cannot."""
    x, nowhere = variable.value, np.full(len(log_scales), np.nan)
    freed = free_all([variable])[x]
    if variable.distribution.discrete or variable.distribution.rank or variable.ordered:
        return nowhere
    z, mask = ex.unknown("z"), ex.known(moved, x.axes)
    value, log_jacobian = ex.substitute([freed.value, freed.log_jacobian], {freed.free: z})
    bearing = [ex.total(t.log_density, *t.axes) for t in (each.term() for each in joint) if x in t.parents]
    log_scale, density = ex.substitute(
        [ex.log(scale), sum([*terms, *bearing], ex.total(ex.where(mask, log_jacobian, 0), *x.axes))],
        {x: ex.where(mask, value, ex.known(point[x][0], x.axes))},
    )
    grid = np.linspace(-300, 300, 121)
    found = ex.evaluate(log_scale, {**point, z: grid})
    order = np.argsort(found)[: np.count_nonzero(~np.isnan(found))]
    places = np.interp(log_scales, found[order], grid[order], np.nan, np.nan) if len(order) else nowhere
    reached, log_densities = ex.evaluate_all([log_scale, density], {**point, z: places})
    return np.where(abs(reached - log_scales) < 1e-4, log_densities, np.nan)


def _no_noise(subject: str, name: str, count: int, rank: int, values: np.ndarray, is_improper: bool) -> JigoError:
    is_constant = len(values) == count > 1 and np.ptp(values) == 0
    cause = (
        f"all {count:,} values of {name} are {values[0]:.15g}"
        if is_constant
        else f"the mean fits {count:,} row{'s' * (count != 1)} of {name} exactly, with {rank:,} free "
        f"number{'s' * (rank != 1)}"
    )
    return JigoError(
        f"The posterior is {'improper' if is_improper else 'lost in rounding error'} in {subject}: {cause}, so the "
        f"less noise there is the better it fits, and the prior does not stop that. Check that {name} was not filled "
        "in, or computed from a predictor. If it was rounded, give the noise a floor, as in sd + 0.01, or use a prior "
        "that rules out 0, such as jg.InverseGamma on the variance."
    )
