"""An observation whose parameter a discrete unknown chooses, as one case for each choice.

y ~ Poisson(where(c, a, b)) has the log density c·log Poisson(y | a) + (1 − c)·log Poisson(y | b),
in which a and b are each conjugate, given c.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from jigo import expr as ex
from jigo.distributions import Normal
from jigo.expr import Expr, Op
from jigo.model import Joint, Variable, parameters_of
from jigo.statistics.factors import Case, Squares

# Choices nested deeper than this stay as they are, since each doubles the cases.
MOST_CHOICES = 4


def observations_in(joint: Joint) -> list[Variable]:
    """All of them, including those inside a Case."""
    return [*joint.observations, *(x.observation for x in joint.factors if isinstance(x, Case) and x.observation)]


def split_branches(joint: Joint) -> Joint:
    """The same density. A Normal stays Normal where it can, so that its mean can be integrated out in a block."""
    discrete = {each.value for each in joint.unknowns if each.distribution.discrete}
    observations, factors = [], list(joint.factors)
    for each in joint.observations:
        family = each.distribution
        if family.rank or family.axis or _choice(parameters_of(family), discrete) is None:
            observations.append(each)
            continue
        cases = _cases(each, ex.ONE, discrete, MOST_CHOICES)
        if isinstance(family, Normal) and len(reduced := list(filter(None, map(_as_one_row, cases)))) == len(cases):
            observations += [mean for mean, _ in reduced]
            factors += [squares for _, squares in reduced]
        elif isinstance(family, Normal) and _choice([ex.as_expr(family.scale)], discrete) is None:
            observations.append(each.map(lambda x: _as_sums(x, discrete)))
        else:
            factors += cases
    return Joint(joint.unknowns, tuple(observations), tuple(factors))


def _as_one_row(case: Case) -> tuple[Variable, Squares] | None:
    """Normal rows that share their parameters, as their mean and the squares about it: Σ(y − μ)² = n(ȳ − μ)² + S."""
    assert case.observation is not None
    family = case.observation.distribution
    assert isinstance(family, Normal)
    y, (rows, *others) = case.observation.value, case.axes
    if any(rows in x.axes for x in parameters_of(family)) or len(others) > 1:
        return None
    count = ex.total(case.holds, rows)
    mean = ex.total(case.holds * y, rows) / ex.maximum(count, 1)
    axes, precision = tuple(others) or (ex.Axis(rows.name, 1),), ex.as_expr(family.precision)
    gap = Normal.unchecked(mean=ex.sqrt(count) * (family.loc - mean), precision=precision)
    squares = ex.total(case.holds * (y - mean) ** 2, rows)
    return Variable(case.name, ex.ZERO, axes, gap), Squares.of(case.name, count - 1, squares, precision, axes)


def _cases(observation: Variable, holds: Expr, discrete: Collection[Expr], depth: int) -> list[Case]:
    choice = _choice(parameters_of(observation.distribution), discrete) if depth else None
    if choice is None:
        return [Case.of(observation, holds)]
    axes = observation.axes
    if picked := ex.as_pick(choice):
        every = ex.Axis(choice.detail.name, choice.detail.size)
        sides = [(ex.rename(picked[0], choice.detail, every), ex.equal(every.positions, picked[1]))]
        axes = (*axes, every)
    else:
        sides = [(choice.args[1], ~ex.equal(choice.args[0], 0)), (choice.args[2], ex.equal(choice.args[0], 0))]
    found = []
    for side, condition in sides:
        given = observation.map(lambda x, side=side: _changed(x, lambda y: side if y is choice else None))  # type: ignore[misc]
        found += _cases(replace(given, axes=axes), holds * condition, discrete, depth - 1)
    return found


def _is_choice(x: Expr, discrete: Collection[Expr]) -> bool:
    """Whether discrete unknowns alone choose here, among things that have continuous ones."""
    chooser = picked[1] if (picked := ex.as_pick(x)) else x.args[0] if x.op is ex.where else ex.ZERO
    return bool(chooser.unknowns) and chooser.unknowns.issubset(discrete) and not x.unknowns.issubset(discrete)


def _elementwise(x: Expr) -> tuple[Expr, ...]:
    return x.args if isinstance(x.op, Op) else ()


def _choice(roots: list[Expr], discrete: Collection[Expr]) -> Expr | None:
    return next((x for x in reversed(ex.walk(roots, _elementwise)) if _is_choice(x, discrete)), None)


def _as_sums(root: Expr, discrete: Collection[Expr]) -> Expr:
    def as_sum(x: Expr) -> Expr | None:
        if x.op is not ex.where or not _is_choice(x, discrete):
            return None
        is_off, (a, b) = ex.equal(x.args[0], 0), (_as_sums(each, discrete) for each in x.args[1:])
        return ex.weigh(~is_off, a) + ex.weigh(is_off, b)

    return _changed(root, as_sum)


def _changed(root: Expr, change: Callable[[Expr], Expr | None]) -> Expr:
    """With each outermost elementwise part replaced, for which `change` gives something."""
    done: dict[Expr, Expr] = {}

    def inputs(x: Expr) -> tuple[Expr, ...]:
        if (found := change(x)) is not None:
            done[x] = found
        return () if x in done else _elementwise(x)

    for x in ex.walk([root], inputs):
        if x not in done:
            done[x] = ex.rebuild(x, [done[arg] for arg in x.args]) if _elementwise(x) else x
    return done[root]
