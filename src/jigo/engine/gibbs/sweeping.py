"""Gibbs sweeps over every unknown of a joint density."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.discrete.colouring import by_element
from jigo.engine.discrete.coordinates import finite_starts, flattened
from jigo.engine.discrete.starts import FREED, untrapped, warm_up
from jigo.engine.faults import Repair
from jigo.engine.gibbs.assembly import Assembly
from jigo.engine.gibbs.notes import sweep_notes
from jigo.engine.problem import Problem
from jigo.engine.starts import start_values
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.model import Joint, supports_of
from jigo.planner import Density, Note
from jigo.planner.conditionals import DensityStep, GibbsStep, density_steps, sweep_of
from jigo.planner.coordinates.discrete import given_the_discrete, support_guards
from jigo.planner.rewrites.branch_splitting import split_branches
from jigo.planner.rewrites.compress import compress
from jigo.samplers import Transitions
from jigo.samplers.gibbs import Sweeps


class GibbsChains:
    """A compiled step for each unknown. Positions hold them in the order of the sweep, some in free coordinates.

    Under method="metropolis" no closed form is used: each number takes a Metropolis step, unless it has few outcomes.
    """

    def __init__(self, problem: Problem, chains: int) -> None:
        joint, metropolis = problem.joint, problem.method == "metropolis"
        self.name, self._count = "Metropolis within Gibbs" if metropolis else "Gibbs", chains
        self.joint, self._seed, self._progress = joint, problem.new_seed(), problem.progress
        self._cases = split_branches(joint)
        self._compressed = compress(self._cases)
        self._density = density = Density(given_the_discrete(self._compressed.joint))
        # Free coordinates serve an unknown only if its value does not then follow its parents'.
        free = {
            x: z for (x, value), z in zip(density.values.items(), density.free, strict=True) if value.unknowns <= {z}
        }
        jacobians = dict(zip(reversed(density.values), reversed(density.terms), strict=False))
        guards = [guard for each in joint.unknowns if each.value not in free for guard in support_guards(each)]
        guarded = self._compressed.joint.adding(*guards)
        steps = density_steps(guarded, guarded.unknowns) if metropolis else sweep_of(guarded)
        self._steps = [_untied(step, joint.adding(*guards)) for step in steps]

        slots: dict[Expr, Expr] = {}
        for number, step in enumerate(self._steps):
            slots |= {each.value: each.value for each in step.unknowns}
            if isinstance(step, DensityStep):
                freed = [each.value for each in step.unknowns if each.value in free]
                slots |= {x: free[x] for x in freed}
                self._steps[number] = replace(step, terms=[*step.terms, *(jacobians[x] for x in freed)])
        state, values = list(slots.values()), {x: density.values[x] for x, z in slots.items() if z is not x}
        self._assembly = Assembly(self._steps, state, slots, values, supports_of(joint.unknowns), metropolis)
        self._start(start_values(problem, chains))

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        return self._assembly.unknowns_at(transitions.position, [each.value for each in self.joint.unknowns])

    def _start(self, values: Values) -> None:
        for_starts, for_chains = self._seed.spawn(2)
        points = finite_starts(self.joint, self._density, {}, values, np.random.default_rng(for_starts))
        starts = np.array([flattened(each | self._density.values_at(each), self._assembly.state) for each in points])
        self._sweeps = Sweeps(self._assembly.program, starts, for_chains, self._progress)
        warm_up(self._sweeps, self.joint, self._steps)

    @property
    def work(self) -> float:
        return self._sweeps.sweeps * self._assembly.work + self._sweeps.evaluations @ self._assembly.local_work

    def sample(self, draws: int) -> Transitions:
        self._latest = self._sweeps.sample(draws)
        return self._latest

    def repair(self, verdict: Verdict) -> Repair | None:
        if (starts := untrapped(self.joint, self.unknowns(self._latest), self._count)) is None:
            return None
        self._start(starts)
        return FREED

    def notes(self) -> Sequence[Note]:
        opening = Note(
            self.name, "Each sweep draws the unknowns in this order, each given the rest.", code="gibbs_sweep"
        )
        return [*self._compressed.notes, opening, *sweep_notes(self._cases, self._steps, self._assembly.instructions)]


def _untied(step: GibbsStep, written: Joint) -> GibbsStep:
    """Where compressing the rows tied a discrete unknown's labels together, its step reads the rows as written."""
    [variable, *others] = step.unknowns
    if not isinstance(step, DensityStep) or others or step.without or not variable.distribution.discrete:
        return step
    x, [plain] = variable.value, density_steps(written, [variable])
    return plain if by_element(plain.terms, x) and not by_element(step.terms, x) else step
