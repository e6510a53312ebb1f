"""The steps of a Gibbs sweep: each unknown's full conditional, and the order in which they are drawn.

An unknown with no closed form moves by its density alone. If it is small, the closed forms beside it
are integrated out of that density and drawn straight after. That makes one block of them all, so a
group's spread is not held in place by its own effects (van Dyk and Park, 2008).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from jigo import expr as ex
from jigo.distributions import Beta, Categorical, Dirichlet, Gamma, InverseGamma, Multinomial, Normal
from jigo.expr import Expr
from jigo.model import Factor, Joint, Variable
from jigo.planner.rewrite import Declined
from jigo.planner.rewrites.conjugacy import ConjugateConditional, conditional
from jigo.planner.rewrites.gaussian import eliminate_gaussians
from jigo.planner.split import MOST_TIED, links
from jigo.records import record

# The families that a sweep can draw from.
DRAWN = (Normal, Gamma, InverseGamma, Beta, Dirichlet)


@record
class ConjugateStep:
    """One unknown, all its labels at once, from a conjugate update."""

    unknowns: Sequence[Variable]
    found: ConjugateConditional


@record
class GaussianStep:
    """Normal unknowns together, as their `values` in terms of standard Normal `noises`."""

    unknowns: Sequence[Variable]
    values: Mapping[Expr, Expr]
    noises: Sequence[Expr]


@record
class DensityStep:
    """Unknowns that are known only by their `terms` of the density, which have `without` integrated out."""

    unknowns: Sequence[Variable]
    terms: Sequence[Factor]
    without: Sequence[Variable] = ()


GibbsStep = ConjugateStep | GaussianStep | DensityStep


def sweep_of(joint: Joint) -> list[GibbsStep]:
    """Steps that, taken in this order, keep the joint density."""
    rewrite = eliminate_gaussians(joint)
    smaller, last = rewrite.joint, list[GibbsStep]()
    if normals := [each for each in joint.unknowns if each.value in rewrite.definitions]:
        last.append(GaussianStep(normals, rewrite.definitions, [each.value for each in rewrite.recovered]))
    pairs = {each: found for each in smaller.unknowns if (found := _conjugate(joint, each))}
    rest = [each for each in smaller.unknowns if each not in pairs]
    small = [each for each in rest if each.dimension <= MOST_TIED]

    first: list[GibbsStep] = [*density_steps(joint, [each for each in rest if each not in small])]
    for variable, found in reversed(pairs.items()):
        children = joint.children(variable)
        beside = frozenset().union(*map(links, [variable, *children]))
        is_leaf = children == smaller.children(variable) and not any(each in joint.unknowns for each in children)
        if is_leaf and any(each.value in beside for each in small):
            smaller = smaller.without([variable, *children]).adding(*found.marginal)
            last.insert(0, ConjugateStep([variable], found))
        else:
            first.append(ConjugateStep([variable], found))

    def noting_what_is_gone(step: DensityStep) -> DensityStep:
        own = {each.value for each in step.unknowns}
        beside = frozenset().union(*(links(each) for each in joint if links(each) & own))
        gone = [step.unknowns for step in last if any(each.value in beside for each in step.unknowns)]
        return replace(step, without=[each for unknowns in gone for each in unknowns])

    return [*first, *map(noting_what_is_gone, density_steps(smaller, small)), *last]


def density_steps(joint: Joint, unknowns: Sequence[Variable]) -> list[DensityStep]:
    """A step for each unknown. Single real numbers that have the same children share one, and so its code."""
    groups: dict[object, list[Variable]] = {}
    for each in unknowns:
        is_number = not each.axes and not each.distribution.discrete
        groups.setdefault(frozenset(joint.children(each)) if is_number else each, []).append(each)
    return [
        DensityStep(group, [term.term() for term in joint if any(each.value in links(term) for each in group)])
        for group in groups.values()
    ]


def children_of(joint: Joint, variable: Variable) -> list[Variable | Factor]:
    """As the table of pairs reads them: an unknown label is one count of its own outcome."""

    def counted(child: Variable | Factor) -> Variable | Factor:
        if not (child in joint.unknowns and isinstance(child, Variable) and type(child.distribution) is Categorical):
            return child
        family, axis = Multinomial.unchecked(n=ex.ONE, **child.distribution.given), child.distribution.along
        family.axis = axis
        return Variable(child.name, ex.equal(axis.positions, child.value), (*child.axes, axis), family)

    return list(map(counted, joint.children(variable)))


def _conjugate(joint: Joint, variable: Variable) -> ConjugateConditional | None:
    if not (children := children_of(joint, variable)):
        is_drawn = type(variable.distribution) in DRAWN and not variable.ordered
        return ConjugateConditional(variable, (), "", None) if is_drawn else None
    try:
        found = conditional(variable, children)
    except Declined:
        return None
    return found if type(found.variable.distribution) in DRAWN else None
