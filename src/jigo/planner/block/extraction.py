"""Which unknowns form the Gaussian block, and the joint density split into what reads them and what does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial

from jigo import expr as ex
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.processes.field import GaussianField
from jigo.distributions.stepwise import MarkovProcess
from jigo.expr import Axes, Axis, Expr
from jigo.model import Factor, Joint, Variable, parameters_of, scattered_points
from jigo.planner.block.rows import BlockRows, rows_of
from jigo.planner.split import links
from jigo.records import record

WIDE = 400  # coefficients, past which a sampler cannot learn their covariance from its draws


@record
class GaussianBlock:
    """The unknowns x are `members`, and the others θ are those of `rest`, which has all the terms that do not read x.

    The `terms` that do are either the squares of `residuals`, or `rows`, or guards.
    """

    members: Sequence[Variable]
    rest: Joint
    terms: Sequence[Factor]
    residuals: Sequence[tuple[Residual, Axes]]
    rows: Sequence[BlockRows]

    @property
    def unknowns(self) -> list[Expr]:
        return [each.value for each in self.members]

    @property
    def size(self) -> int:
        return sum(x.size for x in self.unknowns)


def block_of(joint: Joint) -> GaussianBlock | None:
    """As many unknowns as can be: those with a prior that is Gaussian, or a location and a scale, but no spreads.

    None if they are only a few coefficients, which make neither a funnel nor a long ridge.
    """
    form_of = cache(lambda variable: variable.distribution.gaussian_form(variable.value, variable.batch))
    parts_of = cache(_parts)
    members = [
        each
        for each in joint.unknowns
        if each.value.size
        and not each.ordered
        and all(isinstance(x.distribution, Symmetric) or form_of(x) for x in parts_of(each))
    ]
    while True:
        block = frozenset(each.value for each in members)
        found = [_spreads(x, form_of(x), block) for each in members for x in parts_of(each)]
        found += [each.parents for each in joint.unknowns if each not in members]
        spreads = block & frozenset().union(*found) or next(_factors(joint, block), frozenset())
        if not spreads:
            break
        members = [each for each in members if each.value not in spreads]
    if sum(x.size for x in block) <= WIDE and not any(is_an_effect(each, joint, block) for each in members):
        return None

    others = partial(scattered_points, [each for each in joint.unknowns if each not in members], 1)
    readers = [each for each in joint if not block.isdisjoint(links(each))]
    terms, residuals, rows = list[Factor](), list[tuple[Residual, Axes]](), list[BlockRows]()
    for each in (x for reader in readers for x in (parts_of(reader) if reader in members else [reader])):
        form = form_of(each) if isinstance(each, Variable) else None
        if isinstance(each, Variable) and form and not _spreads(each, form, block):
            terms.append(Factor(each.name, form.log_normaliser, each.batch))
            for r in form.residuals:
                terms.append(Factor(each.name, -0.5 * (r.precision * (r.value * r.value)), (*each.batch, *r.axes)))
            residuals += [(r, each.batch) for r in form.residuals if not block.isdisjoint(r.value.unknowns)]
        else:
            term = each.term()
            terms += [Factor(each.name, x, term.axes, term.is_guard) for x in ex.summands(term.log_density)]
            rows += [] if term.is_guard else [rows_of(each, block, others)]
    rest = joint.without(readers).adding(*(each for each in terms if block.isdisjoint(each.parents)))
    return GaussianBlock(members, rest, [each for each in terms if not block.isdisjoint(each.parents)], residuals, rows)


def _parts(variable: Variable) -> list[Variable]:
    """A `jg.Process` is its first value, and each later one given the one before. Anything else is one part."""
    process, x = variable.distribution, variable.value
    if not isinstance(process, MarkovProcess) or process.time.size < 2:
        return [variable]
    time, later = process.time, Axis(process.time.name, process.time.size - 1)
    start, step = process.conditionals(process.earlier(x))
    parts = (start, ex.ZERO, variable.batch), (step, later.positions + 1, (*variable.batch, later))
    return [
        Variable(variable.name, ex.take(x, time, at), axes, family).map(partial(ex.take, axis=time, index=at))
        for family, at, axes in parts
    ]


def is_an_effect(member: Variable, joint: Joint, block: frozenset[Expr]) -> bool:
    """Whether it is a process, or has labels and an unknown spread: in its prior, or as the τ of τ·z."""
    if member.value.size < 2:
        return False
    if member.parents - block or isinstance(member.distribution, GaussianField | MarkovProcess):
        return True
    return any(
        member.value in a.unknowns and b.unknowns and not b.axes
        for x in _products(joint)
        for a, b in (x.args, x.args[::-1])
    )


def _products(joint: Joint) -> list[Expr]:
    parameters = [x for each in joint.observations for x in parameters_of(each.distribution)]
    return [x for x in ex.walk(parameters) if x.op is ex.multiply]


def _spreads(variable: Variable, form: GaussianForm | None, block: frozenset[Expr]) -> frozenset[Expr]:
    """What must leave the block for the variable's residuals to be affine in it, with precisions that are not of it."""
    family = variable.distribution
    if form:
        values, others = (
            [r.value for r in form.residuals],
            [form.log_normaliser, *(r.precision for r in form.residuals)],
        )
    else:
        assert isinstance(family, Symmetric)
        values, others = [family.loc], [x for x in parameters_of(family) if x is not family.loc]
    if found := block & frozenset().union(*(x.unknowns for x in others)):
        return found
    # A step that is not affine in the value before takes its own process out.
    own = variable.value.unknowns
    bent = (x.unknowns & block - own or own for x in values if ex.linear_form(x, block) is None)
    return frozenset(min(each, key=lambda x: (x.size, x.serial)) for each in bent)


def _factors(joint: Joint, block: frozenset[Expr]) -> Iterator[frozenset[Expr]]:
    """The smaller side of each product within the block, such as the τ of τ·z. Without it, the other is affine."""
    for x in _products(joint):
        sides = [block & arg.unknowns for arg in x.args]
        if all(sides) and not all(any(y.op is ex.exp for y in (arg, *arg.args[:1])) for arg in x.args):
            yield min(sides, key=lambda side: sum(y.size for y in side))
