"""NUTS on a joint density, carried on until it passes its checks or its budget is spent."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from jigo import expr as ex
from jigo.compiler import compile_kernel
from jigo.engine.batches import values_of
from jigo.engine.verdict import Verdict, judge
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint, no_finite_density
from jigo.planner import Density, centring_weights, group_effects
from jigo.samplers import NoStartingPoint, Nuts, Target, Transitions

Progress = Callable[[str, int, int], None]

# A fit may draw this many times what was asked, and go on up to the larger multiple while its
# arithmetic, counted in operations, is still small.
BUDGET, CHEAP_BUDGET, CHEAP_WORK = 16, 128, 3e8
# Higher acceptance means a smaller step, which follows a sharper bend.
CAUTIOUS_ACCEPTANCES = (0.9, 0.97, 0.995)
PILOT_DRAWS = 16


@dataclass
class Sampled:
    """`values` holds each unknown's draws, shaped (chain × draw, …)."""

    density: Density
    transitions: Transitions
    values: dict[Expr, np.ndarray]
    verdict: Verdict
    metric: str
    step_size: float
    centring: dict[Expr, Expr]
    remedies: list[str] = field(default_factory=list)


class _Run:
    """Warmed-up chains in one choice of coordinates."""

    def __init__(
        self, joint: Joint, centring: dict[Expr, Expr], chains: int, seed: np.random.SeedSequence, progress: Progress
    ) -> None:
        self.centring, self.density = centring, Density(joint, centring)
        self.kernel = kernel = compile_kernel(self.density.log_density, self.density.free)
        target = Target(kernel.address, kernel.data, kernel.dimension, kernel.scratch)
        try:
            self.nuts = Nuts(target, chains, seed.spawn(1)[0], self.density.centre, progress)
        except NoStartingPoint as error:
            raise no_finite_density(joint, self.density.unknowns_at(error.position[None])) from None
        self.nuts.warm_up()

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        density, positions = self.density, transitions.position.reshape(-1, self.density.dimension)
        values = values_of(list(density.values.values()), density.split(positions), len(positions))
        return {
            x: np.broadcast_to(ex.align(each, value.axes, x.axes), (len(positions), *ex.shape_of(x.axes)))
            for (x, value), each in zip(density.values.items(), values, strict=True)
        }


def sample(
    joint: Joint, chains: int, draws: int, seed: np.random.SeedSequence, progress: Progress, check: bool, centre: bool
) -> Sampled:
    """If `centre`, group effects get coordinates that suit their data."""
    for variable in joint.unknowns:
        if variable.distribution.discrete:
            raise JigoError(
                f"{variable.name} is a discrete unknown, which NUTS cannot sample. Sum it out, as with jg.Mixture."
            )
    run = _recentred(joint, chains, seed, progress) if centre else _Run(joint, {}, chains, seed, progress)
    transitions, remedies = run.nuts.sample(draws), []
    acceptances, spent, usual = list(CAUTIOUS_ACCEPTANCES), draws, max(draws, 1000)
    while True:
        values = run.unknowns(transitions)
        verdict = judge(joint, values, transitions)
        is_cheap = run.nuts.gradients * run.density.work < CHEAP_WORK
        left = usual * (CHEAP_BUDGET if is_cheap else BUDGET) - spent
        held = transitions.position.shape[1]
        if not check or verdict.passes or left <= 0 or (verdict.needs_smaller_step and not acceptances):
            break
        if verdict.needs_smaller_step:
            acceptance = acceptances.pop(0)
            remedies.append(f"{verdict.complaint}, so it began again with a smaller step (acceptance {acceptance:g})")
            run.nuts.retune(acceptance)
            more = draws
            transitions = run.nuts.sample(more)
        else:
            more = min(math.ceil(held * np.clip(1.3 * verdict.shortfall - 1, 0.25, 3)), left)
            remedies.append(f"{verdict.complaint}, so it drew {more:,} more in each chain")
            transitions = Transitions.concatenate([transitions, run.nuts.sample(more)])
        spent += more
    return Sampled(
        run.density, transitions, values, verdict, run.nuts.metric, run.nuts.step_size, run.centring, remedies
    )


def _recentred(joint: Joint, chains: int, seed: np.random.SeedSequence, progress: Progress) -> _Run:
    """A guess at the centring, and then another if a few draws show that it was far off."""
    if not group_effects(joint):
        return _Run(joint, {}, chains, seed, progress)
    plain = Density(joint)
    guess = centring_weights(joint, plain.unknowns_at(plain.centre[None]))
    run = _Run(joint, guess, chains, seed, progress)
    better = centring_weights(joint, run.unknowns(run.nuts.sample(PILOT_DRAWS)))
    if all(np.abs(better[x].detail - guess[x].detail).mean() < 0.1 for x in guess if x.size):
        return run
    return _Run(joint, better, chains, seed, progress)
