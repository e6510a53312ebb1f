"""Parallel tempering, the last rung. It takes modes, switches, steps and hard edges, and gives the evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo.compiler import Kernel, with_products
from jigo.engine.checked import checked
from jigo.engine.compiled import target_of
from jigo.engine.evaluations import LITTLE_WORK
from jigo.engine.faults import Fault
from jigo.engine.part import Budget, Part
from jigo.engine.parts import SampledPart
from jigo.engine.problem import Problem
from jigo.engine.verdict import Verdict
from jigo.expr import Axes, Expr
from jigo.limits import CHECK_WORK
from jigo.numerics.estimate import Estimate
from jigo.planner import Density, Note, sampling_notes
from jigo.samplers import Ending, Transitions
from jigo.samplers.tempering.sampler import Tempering


def suits(problem: Problem) -> bool:
    return problem.is_planned and problem.dimension > 0 and problem.tempering_work < 3 * CHECK_WORK


def solve(problem: Problem, budget: Budget) -> Part | Fault:
    if problem.whole.centring:  # its moves cannot make up for poor coordinates, as NUTS's can
        problem = replace(problem, point=problem.whole.unknowns(problem.anchors[:1]))
    found = checked(problem, TemperedChains(problem, budget.chains), budget)
    return TemperedPart(found.sampled) if isinstance(found, SampledPart) else found


class TemperedPart(SampledPart):
    def log_integral(self, seed: np.random.SeedSequence) -> Estimate:
        assert isinstance(self.sampled.chains, TemperedChains)
        return Estimate.within(*self.sampled.chains.sampler.log_integral(), "bridge sampling")


class TemperedChains:
    name = "Tempering"

    def __init__(self, problem: Problem, count: int) -> None:
        self.joint, self._whole, density = problem.joint, problem.whole, problem.whole.density
        is_cheap = density.work < LITTLE_WORK
        self._kernel = self._whole.kernel if is_cheap else Kernel(with_products(density.log_density), [], density.free)
        target, seed = target_of(self._kernel), problem.new_seed()
        self.sampler = Tempering(target, density.work, _mates(density), count, seed, problem.progress)
        self.sampler.warm_up(np.concatenate([problem.wide, problem.anchors[:1]]), problem.components.hints)

    @property
    def work(self) -> float:
        return self.sampler.work

    def sample(self, draws: int) -> Transitions:
        run = self.sampler.sample(draws)
        if any(each.guards_a_parameter for each in self.joint.factors):
            return run
        return replace(run, ending=np.full_like(run.ending, Ending.TURNED))  # far proposals overflow, harmlessly

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        return self._whole.unknowns(transitions.position)

    def repair(self, verdict: Verdict) -> None:
        return None

    def notes(self) -> Sequence[Note]:
        how = (
            f"parallel tempering, in {len(self.sampler.betas)} levels from a mixture of the priors and "
            f"{len(self.sampler.reference.means)} Normals. Every move obeys the Metropolis-Hastings rule, so nothing "
            "is approximated"
        )
        *others, last = sampling_notes(self._whole.density, how, self._whole.centring)
        return [*others, replace(last, code="tempering")]


def _mates(density: Density) -> np.ndarray:
    """For each coordinate, the next that has the same label, in a ring: a flag's effect, say, and that one's flag."""
    places: dict[Axes, list[np.ndarray]] = {}
    mates = np.arange(density.dimension)
    for x, [own] in density.split(mates[None].copy()).items():
        if x.axes:
            places.setdefault(x.axes, []).append(own.ravel())
    for ring in map(np.array, places.values()):
        mates[ring] = np.roll(ring, 1, axis=0)
    return mates
