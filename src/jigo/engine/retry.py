"""Any sampler, carried on until it passes its checks or its budget is spent."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from jigo.engine.faults import Repair
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.limits import QUICK_WORK
from jigo.model import Joint
from jigo.planner import Note
from jigo.records import record
from jigo.samplers import Transitions

Progress = Callable[[str, int, int], None]
Judge = Callable[[dict[Expr, np.ndarray], Transitions], Verdict]

# A fit may draw this many times what was asked, or the larger multiple while its work is under QUICK_WORK.
BUDGET, CHEAP_BUDGET = 16, 128
USUAL_DRAWS = 1000
# Smaller steps make draws dearer, so the work too is limited, to this many times that of the first draws.
WORK_BUDGET = 64
# More draws have stopped helping if they leave this fraction of the verdict's shortfall, and it is still this large.
STALLED, FAR_SHORT = 0.7, 4.0
HOPELESS = 10.0  # a shortfall of the usual draws
# For repairs of NUTS. Higher acceptance means a smaller step, which follows a sharper bend.
CAUTIOUS_ACCEPTANCES = (0.9, 0.97, 0.995, 0.999)
PILOT_DRAWS = 16  # in each chain, from which coordinates are chosen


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

    def repair(self, verdict: Verdict) -> Repair | None:
        """Change whatever may cure a fault that more draws would not, and say what. None if nothing is left to try.

        It is asked when the verdict needs repair, and also when more draws have stopped helping.
        """

    def notes(self) -> Sequence[Note]:
        """How it samples, for `explain`."""


@record
class Sampled:
    """`values` holds each unknown's draws, shaped (chain × draw, …). `repairs` says what was tried.

    `checks` tell of the search and the second opinion.
    """

    chains: Chains
    transitions: Transitions
    values: dict[Expr, np.ndarray]
    verdict: Verdict
    repairs: Sequence[Repair]
    checks: Sequence[Note] = ()


def until_it_passes(
    chains: Chains, draws: int, check: bool, judge: Judge, is_hasty: bool = False, has_a_rival: bool = False
) -> Sampled:
    """If it `is_hasty`, a quick solver comes next. It then stops at the usual number of draws.

    Chains that pass only after a struggle are the likeliest to have missed something. If it `has_a_rival`, the next
    solver is about as good, so it stops there too if the draws fall far short.
    """
    transitions, spent, repairs = chains.sample(draws), draws, list[Repair]()
    before = None  # the shortfall before the latest draws were added
    most_work = max(WORK_BUDGET * chains.work * max(USUAL_DRAWS / draws, 1), QUICK_WORK)
    while True:
        values = chains.unknowns(transitions)
        verdict = judge(values, transitions)
        is_hasty |= has_a_rival and verdict.shortfall * min(spent, USUAL_DRAWS) > HOPELESS * USUAL_DRAWS
        budget = 1 if is_hasty else CHEAP_BUDGET if chains.work < QUICK_WORK else BUDGET
        left = max(draws, USUAL_DRAWS) * budget - spent
        if not check or verdict.passes or verdict.is_final or left <= 0 or chains.work > most_work:
            break
        held = transitions.position.shape[1]
        stalled = before is not None and held > USUAL_DRAWS and verdict.shortfall >= max(STALLED * before, FAR_SHORT)
        if (verdict.needs_repair or stalled) and (change := chains.repair(verdict)) is not None:
            repairs.append(Repair(change.code, f"{verdict.complaint}, so it began again with {change}"))
            more, before = draws, None
            transitions = chains.sample(more)
        elif verdict.needs_repair or (stalled and verdict.shortfall * held > held + left):
            break
        else:
            more, before = min(math.ceil(held * np.clip(1.3 * verdict.shortfall - 1, 0.25, 3)), left), verdict.shortfall
            repairs.append(Repair("more_draws", f"{verdict.complaint}, so it drew {more:,} more in each chain"))
            transitions = Transitions.concatenate([transitions, chains.sample(more)])
        spent += more
    return Sampled(chains, transitions, values, verdict, repairs)
