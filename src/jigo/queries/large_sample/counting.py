"""Whether a model has a fixed number k of smooth parameters, and a number n of observations."""

from __future__ import annotations

from jigo import expr as ex
from jigo.distributions import Binomial, Mixture, Multinomial, Poisson
from jigo.errors import JigoError
from jigo.model import BoundModel, Joint, Variable, family_tree
from jigo.model.labelled import is_rows
from jigo.planner import listed
from jigo.planner.rewrites.branch_splitting import observations_in


def irregularity(joint: Joint) -> str | None:
    """A clause that says why large-sample theory does not cover the model, if its form shows that."""
    in_likelihood = {x for each in joint.observations for x in each.parents}
    in_likelihood |= {x for each in joint.factors if not each.is_guard for x in each.parents}
    for variable in joint.unknowns:
        members = [each.name for each in joint.unknowns if variable.value in each.parents]
        if members and variable.value not in in_likelihood:
            return (
                f"the model is a hierarchy: {variable.name} pools {listed(members)}, which then counts as "
                "neither free nor fixed"
            )
        if variable.distribution.discrete:
            return f"{variable.name} is discrete, so the likelihood has no curvature in it"
        if any(map(is_rows, variable.axes)):
            return f"{variable.name} is per row, so the number of unknowns grows with the data"
    for each in observations_in(joint):
        if each.parents and any(isinstance(family, Mixture) for family in family_tree(each.distribution)):
            return f"{each.name} is a mixture, whose components can merge, vanish or collapse on to one point"
    return None


def sample_size(bound: BoundModel) -> tuple[int, str]:
    """n, and what it counts."""
    responses = bound.model.responses
    if free := [each.name for each in bound.model.statements if each.kind == "factor"]:
        raise JigoError(
            f"The sample size has no clear meaning: nothing says how many observations the factor {listed(free)} "
            "stands for. Write the likelihood with jg.observe."
        )
    sizes = [_size(bound, name) for name in responses]
    if len(dict(sizes)) > 1:
        counts = listed(f"{n:,} of {name}" for name, (n, _) in zip(responses, sizes, strict=True))
        raise JigoError(f"The sample size has no clear meaning: there are {counts}. Fit each response on its own.")
    return sizes[0] if sizes else (0, "rows")


def counts_trials(observation: Variable) -> bool:
    family = observation.distribution
    return isinstance(family, Binomial | Multinomial) and not family.given["n"].unknowns


def _size(bound: BoundModel, response: str) -> tuple[int, str]:
    own = [each for each in bound.joint.observations if each.name == response]
    if own and all(map(counts_trials, own)):
        trials = sum(ex.array(each.distribution.given["n"], each.batch).sum() for each in own)
        return int(trials), "trials, however they are totalled into rows"
    is_count = any(isinstance(each.distribution, Poisson) for each in own)
    rows = bound.layout.axes["row"].size - bound.missing[response]
    return rows, "rows" + ", each one count: totalling them would change n" * is_count
