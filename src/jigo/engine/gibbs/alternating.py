"""NUTS on a joint's continuous unknowns, with a sweep over its discrete ones after each draw."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.compiler import Kernel
from jigo.engine.batches import Values
from jigo.engine.compiled import target_of
from jigo.engine.discrete.coordinates import finite_starts, flattened
from jigo.engine.discrete.starts import FREED, untrapped, warm_up
from jigo.engine.faults import Repair
from jigo.engine.gibbs.assembly import Assembly
from jigo.engine.gibbs.notes import sweep_notes
from jigo.engine.problem import Problem
from jigo.engine.retry import CAUTIOUS_ACCEPTANCES, PILOT_DRAWS
from jigo.engine.starts import start_values
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.model import supports_of
from jigo.planner import Centring, Density, Note, fitted_centring, group_effects, sampling_notes
from jigo.planner.conditionals import DensityStep
from jigo.planner.coordinates.discrete import given_the_discrete
from jigo.samplers import Transitions
from jigo.samplers.gibbs.alternating import Alternating


class AlternatingChains:
    """In a planned fit, group effects get the centring that a few draws call for."""

    name = "NUTS within Gibbs"

    def __init__(self, problem: Problem, chains: int) -> None:
        self.joint, self._count, self._seed, self._progress = (
            problem.joint,
            chains,
            problem.new_seed(),
            problem.progress,
        )
        self._continuous, self._acceptances = given_the_discrete(self.joint), iter(CAUTIOUS_ACCEPTANCES)
        effects = [each.value for each in group_effects(self._continuous)] if problem.is_planned else []
        self._start({x: ex.broadcast(ex.known(0.5), x.axes) for x in effects}, start_values(problem, chains))
        if effects:
            pilot = self.unknowns(self.sample(PILOT_DRAWS))
            latest = {x: each[PILOT_DRAWS - 1 :: PILOT_DRAWS] for x, each in pilot.items()}
            self._start(fitted_centring(self._continuous, pilot), latest)

    def _start(self, centring: Centring, values: Values) -> None:
        self._centring, self._density = centring, (density := Density(self._continuous, centring))
        discrete = {each.value: each for each in self.joint.unknowns if each.distribution.discrete}
        state, log_density = [*density.free, *discrete], density.log_density
        self._steps = [DensityStep([each], density.terms) for each in discrete.values()]
        slots = {x: x for x in discrete}
        self._assembly = Assembly(self._steps, state, slots, density.values, supports_of(self.joint.unknowns))
        gradients = list(map(ex.broadcast, ex.gradient(log_density, density.free), (x.axes for x in density.free)))
        self._kernel = Kernel(log_density, gradients, state)
        target = target_of(self._kernel)

        for_starts, for_chains = self._seed.spawn(2)
        points = finite_starts(self.joint, density, centring, values, np.random.default_rng(for_starts))
        starts = np.array([flattened(point, state) for point in points])
        self._nuts = Alternating(target, density.dimension, self._assembly.program, starts, for_chains, self._progress)
        warm_up(self._nuts, self.joint, self._steps)

    @property
    def work(self) -> float:
        return self._nuts.gradients * self._density.work + self._nuts.evaluations @ self._assembly.local_work

    def sample(self, draws: int) -> Transitions:
        self._latest = self._nuts.sample(draws)
        return self._latest

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        return self._assembly.unknowns_at(transitions.position, [each.value for each in self.joint.unknowns])

    def repair(self, verdict: Verdict) -> Repair | None:
        if (starts := untrapped(self.joint, self.unknowns(self._latest), self._count)) is not None:
            self._start(self._centring, starts)
            return FREED
        if not verdict.needs_repair or (acceptance := next(self._acceptances, None)) is None:
            return None
        self._nuts.retune(acceptance)
        return Repair("smaller_step", f"a smaller step (acceptance {acceptance:g})")

    def notes(self) -> Sequence[Note]:
        how = f"NUTS, with a {self._nuts.metric} metric and a step of {self._nuts.step_size:.2g}"
        return [
            *sampling_notes(self._density, how, self._centring),
            Note(
                "Gibbs",
                "NUTS cannot move a discrete unknown, so each takes a step after every draw.",
                code="nuts_within_gibbs",
            ),
            *sweep_notes(self.joint, self._steps, self._assembly.instructions),
        ]
