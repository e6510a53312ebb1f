"""Runs Metropolis-Hastings and Gibbs sampling on a user's own functions, and says how it went about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jigo.display import format_number
from jigo.engine.compile_progress import sampling_progress
from jigo.engine.user_functions.chains import Checked, Draws, Remedies, UserChains
from jigo.samplers.gibbs.user_conditionals import ConditionalChains
from jigo.samplers.metropolis.user_density import FunctionChains

STEP_WORK = 15  # operations in a step of one coordinate
UPDATE_WORK = 100  # of drawing from a conditional in Python, in such steps

METROPOLIS_REMEDIES = Remedies(
    stuck="Its proposals are never accepted: make them smaller, or let jg.RandomWalk() adapt.",
    apart="There may be separate regions that the proposal does not cross, or the density may not be integrable. "
    "Use a proposal that reaches every region, or let jg.RandomWalk() adapt, or take more steps with draws or thin.",
    slow="Take more steps with draws or thin, or use a proposal that is nearer the target's own shape.",
)
GIBBS_REMEDIES = Remedies(
    stuck="Check that its conditional can move it. A constant does not belong in the sweep.",
    apart="Unknowns that are strongly dependent crawl or lock each other: draw them together, as one array. "
    "Check too that the conditionals are those of one proper joint distribution.",
    slow="Ask for more draws, or draw strongly correlated unknowns together, as one array.",
)


def run_metropolis(
    function: Callable[[Any], Any],
    starts: np.ndarray,
    proposal: Any,
    seed: np.random.SeedSequence,
    draws: int,
    burn_in: int,
    thin: int,
    check: bool,
) -> tuple[Checked, list[str]]:
    def sample(count: int) -> tuple[Draws, Draws]:
        walk = chains.sample(count, thin)
        values = {"x": walk.position.reshape(len(starts), count, *starts.shape[1:])}
        # Unthinned, the counts are already rates, and take an eighth of the memory.
        return values, {"lp": walk.log_density, "acceptance_rate": walk.accepted / thin if thin > 1 else walk.accepted}

    with sampling_progress() as report:
        chains = FunctionChains(function, starts, proposal, seed, report)
        chains.burn_in(burn_in)
        burnt = chains.walkers[0].steps
        work = STEP_WORK * starts.size * thin
        checked = UserChains(sample, {"x": starts.shape[1:]}, work, METROPOLIS_REMEDIES).run(draws, check)

    learnt = ""
    if chains.learnt is not None:
        sds = ", ".join(map(format_number, chains.learnt[:6])) + ", …" * (len(chains.learnt) > 6)
        learnt = f", which adapted during burn-in and then kept to steps of sd {sds}"
    return checked, [
        f"Propose. From x, a point y is drawn by {proposal}{learnt}.",
        "Accept. The chain moves to y with probability min(1, π(y) q(x | y) / (π(x) q(y | x))), and else repeats x. "
        f"The density ran {'as machine code' if chains.is_compiled else 'from Python'}.",
        _kept(burnt, thin, "steps"),
    ]


def run_gibbs(
    conditionals: Mapping[str, Callable[..., Any]],
    starts: Sequence[Mapping[str, Any]],
    seed: np.random.SeedSequence,
    draws: int,
    burn_in: int,
    thin: int,
    check: bool,
) -> tuple[Checked, list[str]]:
    with sampling_progress() as report:
        chains = ConditionalChains(conditionals, starts, seed, report)
        chains.sample(1, burn_in, "burn-in")
        work = STEP_WORK * len(starts) * thin * sum(UPDATE_WORK + math.prod(each) for each in chains.shapes.values())
        checked = UserChains(
            lambda count: (chains.sample(count, thin), {}), chains.shapes, work, GIBBS_REMEDIES, by_conditionals=True
        ).run(draws, check)
    return checked, [
        f"Sweep. It draws {', then '.join(conditionals)}, each from your conditional given the latest of the rest. "
        "Nothing checks that these are the conditionals of one joint distribution.",
        _kept(burn_in, thin, "sweeps"),
    ]


def _kept(burn_in: int, thin: int, unit: str) -> str:
    kept = f"one in {thin:,}" if thin > 1 else "all"
    return f"Keep. Each chain dropped its first {burn_in:,} {unit}, and kept {kept} after that."
