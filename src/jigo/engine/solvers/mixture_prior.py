"""Group effects whose prior is a Mixture with an unknown spread, in coordinates of each component's own.

As written, the component with the unknown spread makes a funnel, and no one centring suits it and the others too. So
each effect gets a flag for its component, and is x = m + s·z, where m and s are its mean and sd under that component
and a Normal stand-in for its rows. That only changes variables, so it is exact for any stand-in, and z is then close
to a standard Normal whatever the flag and the spread are. The flags are summed out for NUTS or, where the effects
share rows, sampled by tempering.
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
from jigo.planner.merging import log_likelihood
from jigo.planner.rewrites.enumeration import sum_out
from jigo.samplers import Transitions

MOST_MOVES = 64


def suits(problem: Problem) -> bool:
    return problem.is_planned and not problem.has_discrete and bool(_effects(problem.joint))


def solve(problem: Problem, budget: Budget) -> Part | Fault:
    rewrite, point = Rewrite(problem.joint), problem.whole.unknowns(problem.anchors[:1])
    for effect in _effects(problem.joint):
        rewrite = rewrite.then(_flagged(rewrite.joint, effect, *_stand_in(problem.joint, effect, point)))
    sums = sum_out(rewrite.joint)
    is_tied = bool(sums.definitions) or any(each.distribution.discrete for each in sums.joint.unknowns)
    rewrite = rewrite if is_tied else rewrite.then(sums)
    inner = replace(problem, joint=rewrite.joint, earlier=None)
    if is_tied and not tempering.suits(inner):
        return Fault(FaultCode.UNSUITED, "the effects share rows, and are too many to sample with their flags")
    chains = tempering.TemperedChains(inner, budget.chains) if is_tied else KernelChains(inner, budget.chains, None)
    return checked(problem, MixedChains(problem, chains, rewrite), budget)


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


def _stand_in(joint: Joint, effect: Variable, point: Values) -> tuple[Expr, Expr]:
    """b and W, in the log likelihood b·x − W·x²/2 that has its rows' gradient and curvature at a point."""
    x, at = effect.value, point[effect.value]
    # Elements may share rows, so they move one at a time, or as nearly so as a batch allows.
    count, step = min(x.size, MOST_MOVES), 1e-5 * (np.abs(at) + at.std() + 1e-9)
    masks = (np.arange(x.size) % count == np.arange(count)[:, None]).reshape(count, *at.shape[1:])
    gradient = ex.broadcast(ex.gradient(log_likelihood(joint.children(effect)), [x])[0], x.axes)
    still = {y: each.repeat(count, axis=0) for y, each in point.items()}
    before, after = (
        (masks * values_of([gradient], still | {x: at + sign * masks * step}, count)[0]).sum(0, keepdims=True)
        for sign in (-1, 1)
    )
    precision = np.nan_to_num((before - after) / (2 * step), posinf=0).clip(0)
    pull = np.where(precision > 0, (before + after) / 2 + precision * at, 0)
    return ex.known(pull[0], x.axes), ex.known(precision[0], x.axes)


def _flagged(joint: Joint, effect: Variable, pull: Expr, precision: Expr) -> Rewrite:
    family, name, axes = effect.distribution, effect.name, effect.axes
    assert isinstance(family, Mixture)
    flag, z, standard = ex.unknown(name, axes), ex.unknown(name, axes), Normal.unchecked(mean=ex.ZERO, sd=ex.ONE)
    value, prior = ex.ZERO, ex.ZERO
    for k, (log_weight, part) in enumerate(family.weighted()):
        assert isinstance(part, Symmetric)
        shrinkage = 1 / ex.sqrt(1 + precision * part.scale**2)
        offset = shrinkage * (shrinkage * part.scale * (pull - precision * part.loc) + z)  # in the component's scales
        value = ex.where(ex.equal(flag, k), part.loc + part.scale * offset, value)
        prior = ex.where(ex.equal(flag, k), log_weight + part.standard_log_density(offset) + ex.log(shrinkage), prior)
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
