"""Group effects whose prior is a Mixture with an unknown spread, in coordinates of each component's own.

As written, the component with the unknown spread makes a funnel, and no one centring suits it and the others too. So
each effect gets a flag for its component, and the coordinates of a `StandIn` under that component. The flags are
summed out for NUTS or, where the effects share rows, sampled by tempering.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Mixture, Normal
from jigo.distributions.anywhere import AnyWhole
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.engine.batches import Values, values_of
from jigo.engine.checked import checked
from jigo.engine.faults import Fault, FaultCode, Repair
from jigo.engine.part import Budget, Part
from jigo.engine.problem import Problem
from jigo.engine.recovery import draws_of
from jigo.engine.retry import Chains
from jigo.engine.solvers import tempering
from jigo.engine.solvers.nuts import KernelChains
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.model import Factor, Joint, Variable
from jigo.planner import Note, Rewrite, listed
from jigo.planner.coordinates.centring import StandIn, affine_map, likelihood_at
from jigo.planner.rewrites.enumeration import sum_out
from jigo.samplers import Transitions


def suits(problem: Problem) -> bool:
    return problem.is_planned and not problem.has_discrete and bool(_effects(problem.joint))


def solve(problem: Problem, budget: Budget) -> Part | Fault:
    rewrite, point = Rewrite(problem.joint), problem.whole.unknowns(problem.anchors[:1])
    for effect in _effects(problem.joint):
        rewrite = rewrite.then(_flagged(rewrite.joint, effect, _stand_in(problem.joint, effect, point)))
    sums = sum_out(rewrite.joint)
    is_tied = bool(sums.definitions) or any(each.distribution.discrete for each in sums.joint.unknowns)
    rewrite = rewrite if is_tied else rewrite.then(sums)
    inner = replace(problem, joint=rewrite.joint, earlier=None)
    if is_tied and not tempering.suits(inner):
        return Fault(FaultCode.UNSUITED, "the effects share rows, and are too many to sample with their flags")
    chains = tempering.TemperedChains(inner, budget.chains) if is_tied else KernelChains(inner, budget.chains, None)
    # The rungs below would meet the funnel, so it does not hand over at the first doubt.
    return checked(problem, MixedChains(problem, chains, rewrite), replace(budget, is_last=True))


def _effects(joint: Joint) -> list[Variable]:
    """Those that no other unknown's prior reads."""
    return [
        each
        for each in joint.unknowns
        if isinstance(family := each.distribution, Mixture)
        and not (each.ordered or any(each.value in other.parents for other in joint.unknowns))
        and all(isinstance(part, Symmetric) for part in family.components())
        and any(ex.as_expr(part.scale).unknowns for part in family.components() if isinstance(part, Symmetric))
    ]


def _stand_in(joint: Joint, effect: Variable, point: Values) -> StandIn:
    at, axes = point[effect.value], effect.value.axes
    mean, gradient, precision = likelihood_at(joint, effect, point, 1e-5 * (np.abs(at).max() + 1e-9))
    return StandIn(ex.known(np.where(precision > 0, gradient + precision * mean, 0), axes), ex.known(precision, axes))


def _flagged(joint: Joint, effect: Variable, stand_in: StandIn) -> Rewrite:
    family, name, axes = effect.distribution, effect.name, effect.axes
    assert isinstance(family, Mixture)
    flag, z, standard = ex.unknown(name, axes), ex.unknown(name, axes), Normal.unchecked(mean=ex.ZERO, sd=ex.ONE)
    value, prior = ex.ZERO, ex.ZERO
    for k, (log_weight, part) in enumerate(family.weighted()):
        assert isinstance(part, Symmetric)
        start, slope, log_slope = affine_map(part.loc, part.scale, stand_in)
        offset = start + slope * z
        value = ex.where(ex.equal(flag, k), part.loc + part.scale * offset, value)
        prior = ex.where(ex.equal(flag, k), log_weight + part.standard_log_density(offset) + log_slope, prior)
    flags = AnyWhole.unchecked(lower=ex.ZERO, upper=ex.constant(family.size - 1))
    rest = joint.without([effect]).substitute({effect.value: value})
    rest = replace(
        rest, unknowns=(*rest.unknowns, Variable(name, flag, axes, flags), Variable(name, z, axes, standard))
    )
    return Rewrite(rest.adding(Factor(name, prior - standard.log_density(z), axes)), definitions={effect.value: value})


class MixedChains:
    """The `inner` chains, seen through the unknowns that the user declared."""

    def __init__(self, problem: Problem, inner: Chains, rewrite: Rewrite) -> None:
        self.name = inner.name
        self.joint, self._inner, self._rewrite, self._seed = problem.joint, inner, rewrite, problem.new_seed()

    @property
    def work(self) -> float:
        return self._inner.work

    def sample(self, draws: int) -> Transitions:
        return self._inner.sample(draws)

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        values, count, definitions = (
            self._inner.unknowns(transitions),
            transitions.ending.size,
            self._rewrite.definitions,
        )
        for flag in self._rewrite.recovered:
            values[flag.value] = draws_of(flag, values, count, self._seed.spawn(1)[0])
        values |= zip(definitions, values_of(list(definitions.values()), values, count), strict=True)
        return {each.value: values[each.value] for each in self.joint.unknowns}

    def repair(self, verdict: Verdict) -> Repair | None:
        return self._inner.repair(verdict)

    def notes(self) -> Sequence[Note]:
        text = (
            f"The Mixture prior of {listed(x.detail for x in self._rewrite.definitions)} has an unknown spread, which "
            "makes a funnel. So each element is measured from its conditional mean under each component, in "
            "conditional sds. That changes only the coordinates."
        )
        return [Note("Centring", text, code="centring_by_component"), *self._inner.notes()]
