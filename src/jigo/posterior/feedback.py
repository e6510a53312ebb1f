"""New responses that feed their own future, and all that lies between, as one variable that is drawn step by step."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from jigo import expr as ex
from jigo.distributions import GaussianField
from jigo.distributions.stepwise import Feedback, MarkovProcess, Site
from jigo.distributions.stepwise.in_turn import Turns
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import Variable
from jigo.model.labelled import is_rows
from jigo.model.timelines import Timeline


def untangled(drawn: Sequence[Variable], fed: Collection[Expr], steps: Expr) -> tuple[list[Variable], dict[Expr, Expr]]:
    """Variables of which none is its own ancestor, and formulas for the unknowns that are no longer among them.

    Every circle passes through one of the `fed` unknowns. `steps` gives each row's place on the timeline.
    """
    variables = {each.value: each for each in drawn}

    def ancestors(x: Expr) -> set[Expr]:
        return set(ex.walk(variables[x].parents, lambda y: list(variables[y].parents) if y in variables else []))

    above = {x: ancestors(x) for x in variables}
    looped = [x for x in fed if x in above[x]]
    members = [each for x, each in variables.items() if above[x] & {*looped} and any(x in above[y] for y in looped)]
    if not members:
        return list(drawn), {}
    sites = [site for each in members for site in _sites(each, steps)]
    if not Turns(sites).is_circular:  # one step ahead, all that is read has been seen
        unread = {each.value: ex.ONE for each in members}
        return [each.map(lambda x: ex.substitute([x], unread)[0]) if each in members else each for each in drawn], {}

    family, flat = Feedback(sites), Axis("element", sum(each.value.size for each in members))
    whole, definitions, start = ex.unknown(members[-1].name, [flat]), {}, 0
    for x in family.values:
        definitions[x], start = ex.take(whole, flat, start + ex.numbered(x.axes)), start + x.size
    others = [each for each in drawn if each not in members]
    return [*others, Variable(members[-1].name, whole, (flat,), family)], definitions


def _sites(variable: Variable, steps: Expr) -> list[Site]:
    family = variable.distribution
    if isinstance(family, MarkovProcess):
        return family.sites(variable.value, variable.axes)
    along = [axis for axis in variable.batch if is_rows(axis) or isinstance(axis.labels, Timeline)]
    if not along or variable.ordered or isinstance(family, GaussianField):
        raise JigoError(
            f"{variable.name} depends on a response's past and feeds its future, but cannot be drawn one step at a "
            "time. Write it as a jg.Process."
        )
    return [Site(variable.value, variable.axes, family, steps if is_rows(along[0]) else along[0].positions)]
