"""Any sampler, carried on until it passes its checks or its budget is spent."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from jigo.engine.verdict import Verdict, judge
from jigo.expr import Expr
from jigo.model import Joint
from jigo.planner import Note
from jigo.samplers import Transitions

Progress = Callable[[str, int, int], None]

# A fit may draw this many times what was asked, and go on up to the larger multiple while its
# arithmetic, counted in operations, is still small.
BUDGET, CHEAP_BUDGET, CHEAP_WORK = 16, 128, 3e8


class Chains(Protocol):
    """Warmed-up Markov chains on a joint density."""

    name: str
    joint: Joint

    @property
    def work(self) -> float:
        """Arithmetic operations so far."""

    def sample(self, draws: int) -> Transitions:
        """Carry each chain on."""

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        """The joint's unknowns at each position, shaped (chain × draw, …)."""

    def repair(self, verdict: Verdict) -> str | None:
        """Change whatever may cure a fault that more draws would not, and say what. None if nothing is left to try."""

    def notes(self) -> Sequence[Note]:
        """How it samples, for `explain`."""


@dataclass(frozen=True)
class Sampled:
    """`values` holds each unknown's draws, shaped (chain × draw, …). `remedies` says what was tried."""

    chains: Chains
    transitions: Transitions
    values: dict[Expr, np.ndarray]
    verdict: Verdict
    remedies: Sequence[str]


def until_it_passes(chains: Chains, draws: int, check: bool) -> Sampled:
    transitions, spent, remedies = chains.sample(draws), draws, list[str]()
    while True:
        values = chains.unknowns(transitions)
        verdict = judge(chains.joint, values, transitions)
        left = max(draws, 1000) * (CHEAP_BUDGET if chains.work < CHEAP_WORK else BUDGET) - spent
        if not check or verdict.passes or left <= 0:
            break
        if verdict.needs_repair:
            if (change := chains.repair(verdict)) is None:
                break
            remedies.append(f"{verdict.complaint}, so it began again with {change}")
            more = draws
            transitions = chains.sample(more)
        else:
            held = transitions.position.shape[1]
            more = min(math.ceil(held * np.clip(1.3 * verdict.shortfall - 1, 0.25, 3)), left)
            remedies.append(f"{verdict.complaint}, so it drew {more:,} more in each chain")
            transitions = Transitions.concatenate([transitions, chains.sample(more)])
        spent += more
    return Sampled(chains, transitions, values, verdict, remedies)
