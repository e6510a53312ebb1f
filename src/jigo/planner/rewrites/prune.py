"""Unknowns on which no data depends keep their priors."""

from dataclasses import replace

from jigo.distributions import GaussianField
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint, Variable
from jigo.planner.rewrite import Note, Rewrite, listed


def prune(joint: Joint) -> Rewrite:
    joint = replace(
        joint,
        observations=tuple(each for each in joint.observations if each.axes[0].size),
        factors=tuple(each for each in joint.factors if all(axis.size for axis in each.axes)),
    )
    needed = {x for each in replace(joint, unknowns=()) for x in each.parents}
    unused: list[Variable] = []
    for variable in reversed(joint.unknowns):
        if variable.value in needed and variable.value.size:
            needed |= variable.parents
        elif variable.distribution.proper or not variable.value.size:
            unused.insert(0, variable)
        else:
            raise JigoError(
                f"The posterior of {variable.name} is improper: its prior is flat, and no data depends on it. "
                "Give it a proper prior, such as a wide Normal."
            )
    if not unused:
        return Rewrite(joint)
    names = listed(each.name for each in unused)
    text = f"No data depends on {names}, so the prior stands as it is, and is drawn from directly."
    recovered, definitions = list(unused), dict[Expr, Expr]()
    for at, each in enumerate(unused):
        if isinstance(each.distribution, GaussianField):  # which is drawn through its sparse precision
            from jigo.planner.block.conditional import as_parts_of, conditional, densities_of

            recovered[at] = conditional(each.name, densities_of([each]), [each.value])
            definitions |= as_parts_of(recovered[at].value, [each.value])
    return Rewrite(joint.without(unused), [Note("Prune", text, code="prune")], recovered, definitions)
