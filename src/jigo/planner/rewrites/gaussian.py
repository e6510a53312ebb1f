"""A block of Normal unknowns that enter linearly, integrated out together.

Their priors and likelihoods are weighted equations. The integral is then a least-squares fit: its
residual sum of squares and its determinant. What is left is an affine map of standard Normals.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.display import Maths
from jigo.distributions import Flat, GaussianField, MultivariateNormal, Normal
from jigo.distributions.gaussian_form import GaussianForm
from jigo.expr import Axes, Axis, Expr
from jigo.limits import MOST_ELEMENTS
from jigo.model import Factor, Joint, Variable, scattered_points
from jigo.planner.least_squares import Equations, LinearColumns, stacked, sweep, triangular
from jigo.planner.rewrite import Declined, Note, Rewrite, has_unsolved_child, kind_of, listed
from jigo.planner.split import connected, links
from jigo.records import record
from jigo.statistics.factors import Squares

# Operations that the integral may take: once, if it folds to numbers; else in every evaluation, where
# it may also take a few for each unknown that it removes.
MOST_WORK_ONCE, MOST_WORK_EACH_TIME, WORK_PER_UNKNOWN = 10**11, 20_000, 60
# A scale for each element, as in a horseshoe, makes funnels that no centring opens. Sampling those takes
# some fifty times the gradients, and still diverges.
MOST_WORK_FOR_FUNNELS = 50 * MOST_WORK_EACH_TIME
# Up to this many shared columns are swept out one by one, which is cheaper than factorising their matrix.
MOST_SWEPT = 4

STEP = "Integrate out"
_STANDARD = Normal.unchecked(mean=ex.ZERO, sd=ex.ONE)


@record
class _Residual:
    """A Normal variable as `value` ~ N(0, 1/precision) in each element, with the log Jacobian that this took."""

    value: Expr
    precision: Expr
    log_jacobian: Expr = ex.ZERO


def eliminate_gaussians(joint: Joint) -> Rewrite:
    chosen, notes = [each for each in joint.unknowns if _form(each)], list[Note]()
    while obstacle := _obstacle(joint, chosen):
        chosen.remove(obstacle[0])
        notes.append(obstacle[1].note(STEP, obstacle[0].value))
    result = Rewrite(joint, notes)
    for unknowns in connected(chosen, map(links, joint)):
        try:
            result = result.then(_eliminated(result.joint, unknowns))
        except Declined as reason:  # all or none, since a half-integrated block would hide its structure
            result = result.then(Rewrite(result.joint, [reason.note(STEP, each.value) for each in unknowns]))
    return result


def _eliminated(joint: Joint, unknowns: Sequence[Variable]) -> Rewrite:
    """In closed form where the block is small or falls into groups, and otherwise by a sparse factorisation."""
    values = {each.value for each in unknowns}
    sources = [each for each in joint if isinstance(each, Variable) and links(each) & values]
    given = [each for each in joint.unknowns if each not in unknowns and any(each.value in x.parents for x in sources)]
    for each in given:
        if _form(each) and (isinstance(each.distribution, GaussianField) or (each.batch and each.parents)):
            raise Declined("sampled_together", f"it shares its rows with {each.name}, and the two are sampled together")
    is_plain = all(isinstance(each.distribution, Normal | MultivariateNormal | Flat) for each in sources)
    block = _Block(joint, unknowns) if is_plain else None
    if block and block.is_one_pair():
        return Rewrite(joint)
    if block and block.is_cheap():
        rewrite = block.eliminated(joint)
    else:
        from jigo.planner.rewrites.sparse_gaussian import integrated_out

        rewrite = integrated_out(joint, unknowns, sources)
    observed = listed(each.name for each in sources if each not in unknowns)
    return replace(rewrite, notes=[_note(unknowns, observed, [each.name for each in given])])


def _form(x: Variable) -> GaussianForm | None:
    return None if x.ordered else x.distribution.gaussian_form(x.value, x.batch)


def _is_normal(x: Variable | Factor) -> bool:
    return isinstance(x, Variable) and isinstance(x.distribution, Normal | MultivariateNormal) and not x.ordered


def _residual(variable: Variable) -> _Residual:
    family = variable.distribution
    if isinstance(family, Normal):
        return _Residual(family.loc - variable.value, family.precision)
    assert isinstance(family, MultivariateNormal)
    axis, powers = family.along, ex.powers_of(family.covariance)
    matrix, scale = (powers.coefficient, powers.product()) if powers.is_scalar else (family.covariance, ex.ONE)
    w = ex.whiten(matrix, axis)
    log_jacobian = ex.total(ex.log(ex.diagonal(w, axis)), *variable.axes[::-1])
    return _Residual(ex.matvec(w, family.location - variable.value, axis), 1 / scale, log_jacobian)


def _obstacle(joint: Joint, chosen: Sequence[Variable]) -> tuple[Variable, Declined] | None:
    """One of the chosen that cannot be integrated out with the others, and why."""
    by_value = {each.value: each for each in sorted(chosen, key=lambda each: each.value.size)}
    for child in joint:
        parents = [each for x, each in by_value.items() if x in child.parents]
        if not parents:
            continue
        if isinstance(child, Squares) and parents[0].value in child.precision.unknowns:
            return parents[0], Declined("in_spread", f"the spread of {child.name} depends on it")
        if isinstance(child, Factor) or (form := _form(child)) is None:
            return parents[0], Declined("not_normal", f"{kind_of(child)}, not Normal")
        if child in joint.unknowns and child not in chosen:
            return parents[0], has_unsolved_child(child)
        if involved := [each for each in parents if each.value in form.log_normaliser.unknowns]:
            return involved[0], Declined("in_spread", f"the spread of {child.name} depends on it")
        for value in (each.value for each in form.residuals):
            if ex.linear_form(value, by_value) is None:
                involved = [each for each in parents if each.value in value.unknowns]
                alone = [each for each in involved if ex.linear_form(value, [each.value]) is None]
                return (alone or involved)[0], Declined("not_linear", f"the mean of {child.name} is not linear in it")
    return None


class _Block:
    """Unknowns that share equations."""

    def __init__(self, joint: Joint, unknowns: Sequence[Variable]) -> None:
        self.unknowns, values = unknowns, {each.value for each in unknowns}
        self.others = [each for each in joint.unknowns if each not in unknowns]
        self.sources = [
            each for each in joint if isinstance(each, Variable) and _is_normal(each) and links(each) & values
        ]
        self.residuals = [_residual(each) for each in self.sources]
        self.forms = [form for each in self.residuals if (form := ex.linear_form(each.value, values))]
        assert len(self.forms) == len(self.residuals)
        self.columns = LinearColumns(self.forms)
        self.precisions = [ex.positive_powers_of(each.precision) for each in self.residuals]
        # The equations' numbers, by the unknown scalar that multiplies their weights.
        self.classes: dict[frozenset, list[int]] = {}
        for number, powers in enumerate(self.precisions):
            self.classes.setdefault(frozenset(powers.exponents.items()), []).append(number)
        is_scalar = all(powers.is_scalar for powers in self.precisions)
        self.has_one_scale = is_scalar and len(self.classes) == 1
        # With fixed columns and at most two scales, one basis makes the system diagonal for all scales.
        is_fixed = is_scalar and not any(term.coefficient.unknowns for form in self.forms for term in form.terms)
        self.is_diagonal = is_fixed and len(self.classes) <= (1 if self.columns.groups else 2)
        self.has_fixed_offsets = not any(form.offset.unknowns for form in self.forms)

    def is_one_pair(self) -> bool:
        """Whether it is a plain conjugate update, which the table of pairs explains better."""
        terms = [term for form in self.forms for term in form.terms]
        return (
            len(self.unknowns) == 1
            and all(each.distribution.rank == 0 and links(each) == {self.unknowns[0].value} for each in self.sources)
            and len(terms) == len(self.forms)
            and not any(term.summed for term in terms)
        )

    def is_cheap(self) -> bool:
        columns, size = self.columns, sum(each.value.size for each in self.unknowns)
        rows = sum(math.prod(ex.shape_of(each.axes)) for each in self.sources)
        width = columns.across.size + columns.within.size
        work = rows * width**2 + 3 * columns.across.size**3
        if rows * width <= MOST_ELEMENTS and work <= MOST_WORK_ONCE and self.is_diagonal:
            work = width if self.has_fixed_offsets else rows * width
        has_funnels = any(
            each in self.unknowns and each.batch and any(x.axes == each.value.axes for x in residual.precision.unknowns)
            for each, residual in zip(self.sources, self.residuals, strict=True)
        )
        return work <= max(MOST_WORK_FOR_FUNNELS if has_funnels else MOST_WORK_EACH_TIME, WORK_PER_UNKNOWN * size)

    def eliminated(self, joint: Joint) -> Rewrite:
        columns, name = self.columns, listed(each.name for each in self.sources if each not in self.unknowns)
        factored = self.precisions[0].product() if self.has_one_scale else self._scale_by_group()
        scale = ex.ONE if factored is None else factored
        system = [
            columns.equations(form, source.axes, residual.precision if factored is None else powers.coefficient)
            for source, residual, form, powers in zip(
                self.sources, self.residuals, self.forms, self.precisions, strict=True
            )
        ]
        rest = sum((each.log_jacobian for each in self.residuals), ex.ZERO)
        rest += 0.5 * sum(ex.total(ex.log(each.weight), *each.axes[::-1]) for each in system)
        across = columns.across
        common = across.size if across.size <= (1 if self.is_diagonal else MOST_SWEPT) else 0
        if common:
            system = [each.unshared(across) for each in system]
        pivots, system = sweep(system, columns.groups, common=common)

        noises: list[Variable] = []

        def noise(*axes: Axis) -> Expr:
            noises.append(Variable("noise", ex.unknown("noise", axes), axes, _STANDARD))
            return noises[-1].value / ex.sqrt(scale)

        shared, residuals, squares = ex.ZERO, [each.offset for each in system], ex.ZERO
        if across.size > common:
            shared, residuals, squares, log_volume = self._solved(system, noise(across))
            rest += log_volume
        local: list[Expr] = []
        for pivot in reversed(pivots):
            axes = (columns.groups,) if columns.groups and len(local) >= common else ()
            fitted = pivot.rest(local, shared, across)
            local.insert(0, noise(*axes) / ex.sqrt(pivot.size) - fitted)
            rest -= 0.5 * ex.total(ex.log(pivot.size), *axes)
        if common:
            shared = ex.stack(local[-common:], across)

        def summed(values: Sequence[Expr]) -> Expr:
            """Over all the equations or, if each group has its own scale, over each group's."""
            result = ex.ZERO
            for x, each in zip(values, system, strict=True):
                result += ex.placed(x, each.axes, scale.axes, [each.key] if scale.axes and each.key is not None else [])
            return result

        squares += summed([each.weight * r * r for each, r in zip(system, residuals, strict=True)])
        count = summed([ex.ONE] * len(system)) - sum(each.value.size for each in self.unknowns) // scale.size
        smaller = joint.without([*self.unknowns, *self.sources])
        smaller = smaller.adding(Squares.of(name, count, squares, scale, scale.axes), Factor(name, rest))
        return Rewrite(smaller, (), noises, columns.atoms(local, shared))

    def _scale_by_group(self) -> Expr | None:
        """The unknown along the groups that multiplies every weight, as a variance for each label does."""
        groups, found = self.columns.groups, set()
        if groups is None or self.columns.across.size:
            return None
        for form, powers in zip(self.forms, self.precisions, strict=True):
            if len(powers.exponents) != 1 or not form.terms:
                return None
            [(base, power)], term = powers.exponents.items(), form.terms[0]
            element = ex.element_of(base)
            if not element or element.atom.axes != (groups,):
                return None
            found.add((element.atom, power) if element.places[0] is term.places[term.atom.axes.index(groups)] else None)
        common = found.pop()
        return None if found or common is None else common[0] ** common[1]

    def _solved(self, system: Sequence[Equations], noise: Expr) -> tuple[Expr, list[Expr], Expr, Expr]:
        """The shared unknowns, the residuals at their mean or else their squares, and −½ log det of their precision.

        They are β₀ + T·h, where β₀ is the fit at one value of the other unknowns, and T makes the
        normal equations in h the identity there. So those are well conditioned, whatever the columns are.
        """
        across, basis = self.columns.across, Axis("direction", self.columns.across.size)
        needed = frozenset().union(*(x.unknowns for each in system for x in (each.weight, each.shared, each.offset)))
        matrix, weights = stacked(system, across, scattered_points(self.others, 1) if needed else {})
        r = triangular(matrix, weights)
        t = np.linalg.inv(r[:-1, :-1])
        start = ex.known(-t @ r[:-1, -1], [across])
        if self.is_diagonal and len(self.classes) == 2:
            owner = np.repeat(np.arange(len(system)), [each.count for each in system])
            parts = [
                (np.sqrt(weights)[:, None] * matrix[:, :-1])[np.isin(owner, each)] @ t for each in self.classes.values()
            ]
            t = t @ np.linalg.svd(np.linalg.qr(min(parts, key=np.linalg.norm), mode="r"))[2].T
        transform = ex.known(t, [across, basis])
        designs = [ex.ZERO if each.shared is ex.ZERO else ex.dot(each.shared, transform, across) for each in system]
        offsets = [each.offset + ex.dot(each.shared, start, across) for each in system]

        def inner(others: Sequence[Expr]) -> Expr:
            """Σ weight·design·other, with an unknown scale kept outside the sum."""
            result = ex.ZERO
            for each, design, other in zip(system, designs, others, strict=True):
                if design is not ex.ZERO:
                    powers = ex.positive_powers_of(each.weight)
                    outer, weight = (
                        (powers.product(), powers.coefficient) if powers.is_scalar else (ex.ONE, each.weight)
                    )
                    first, *later = each.axes or (Axis("one", 1),)
                    result += outer * ex.total(ex.dot(weight * design, other, first), *later)
            return result

        noise = ex.rename(noise, across, basis)
        if self.is_diagonal:
            size = inner(designs)
            mean, deviation = -inner(offsets) / size, noise / ex.sqrt(size)
            log_volume = -0.5 * ex.total(ex.log(size), basis)
        else:
            precision = inner([ex.rename(each, basis, basis.twin) for each in designs])
            w = ex.whiten(precision, basis)
            mean, deviation = (
                ex.rename(ex.dot(w, each, basis), basis.twin, basis)
                for each in (-ex.matvec(w, inner(offsets), basis), noise)
            )
            log_volume = -0.5 * ex.log_det(precision, basis)
        best = mean if self.is_diagonal else ex.held(mean)  # the sum of squares is least there: its gradient in it is 0
        residuals = [o if d is ex.ZERO else o + ex.dot(d, best, basis) for d, o in zip(designs, offsets, strict=True)]
        squares = ex.ZERO
        if self.is_diagonal and self.has_fixed_offsets and best.unknowns and matrix.size > MOST_WORK_EACH_TIME:
            for numbers in self.classes.values():
                own = [(self.precisions[i].coefficient, designs[i], offsets[i], system[i].axes) for i in numbers]
                squares += self.precisions[numbers[0]].product() * _diagonal_squares(own, best, basis)
            residuals = [ex.ZERO] * len(system)
        log_volume -= ex.known(np.log(np.abs(np.diag(r)[:-1])).sum())
        return start + ex.dot(transform, mean + deviation, basis), residuals, squares, log_volume


def _diagonal_squares(equations: Sequence[tuple[Expr, Expr, Expr, Axes]], h: Expr, basis: Axis) -> Expr:
    """Σ weight·(design·h + offset)² for orthogonal columns, with no pass over the rows at each h.

    It is expanded about the least squares, so that nothing cancels. A column that is only rounding is not fitted.
    """

    def summed(term: Callable[[Expr, Expr], Expr]) -> Expr:
        return sum((ex.total(w * term(d, o), *axes[::-1]) for w, d, o, axes in equations), ex.ZERO)

    size = summed(lambda d, _: d * d)
    least = ex.where(size > 1e-8 * ex.largest(size, basis), -summed(lambda d, o: d * o) / size, 0)
    equations = [(w, d, o + ex.dot(d, least, basis), axes) for w, d, o, axes in equations]
    gap = h - least
    return summed(lambda _, o: o * o) + ex.total(gap * (size * gap + 2 * summed(lambda d, o: d * o)), basis)


def _note(unknowns: Sequence[Variable], observed: str, given: Sequence[str]) -> Note:
    names, count = listed(each.name for each in unknowns), sum(each.value.size for each in unknowns)
    return Note(
        STEP,
        f"{names} ({count:,} in all) {'have' if len(unknowns) > 1 else 'has'} a Normal or flat prior, and "
        f"{observed} is Normal with a mean that is linear in {'them' if count > 1 else 'it'}. So "
        f"{f'given {listed(given)} ' if given else ''}the posterior is exactly Normal, and precisions add:",
        detail=lambda: [Maths("posterior precision = prior precision + Xᵀ · noise precision · X")],
        code="integrate_gaussian",
    )
