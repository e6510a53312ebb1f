"""Chains on a user's own functions, carried on until they pass their checks or their budget is spent.

There is no model to repair, so the remedies are a longer burn-in and more draws.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jigo.diagnostics import diagnose
from jigo.engine.persistence import BUDGET, CHEAP_BUDGET
from jigo.engine.verdict import LEAST_ESS, MOST_RHAT

Draws = Mapping[str, np.ndarray]  # each shaped (chain, draw, …)

CHEAP_WORK = 2e7  # in steps of one coordinate
GLANCE = 2000  # draws of each chain. Ranking them all would take longer than making them.
CERTAIN = 0.99  # the share of every chain at one whole number, past which R-hat and ESS say nothing


@dataclass(frozen=True)
class Fault:
    """`kind` is "stuck", "apart", "slow" or "early". `shortfall` is about how many times the draws would mend it."""

    kind: str
    complaint: str
    shortfall: float


@dataclass(frozen=True)
class Checked:
    """`unjudged` names the variables in which some element was excused as certain."""

    values: Draws
    statistics: Draws
    fault: Fault | None
    remedies: Sequence[str]
    unjudged: Sequence[str]


def until_sound(
    sample: Callable[[int], tuple[Draws, Draws]], draws: int, work: float, check: bool, by_conditionals: bool = False
) -> Checked:
    """`sample` carries the chains on, and gives values and statistics. `work` is that of one draw of every chain.

    Only a draw from its conditional shows that a value is certain. A proposal may just have failed to move it.
    """
    (values, statistics), spent, remedies = sample(draws), draws, list[str]()
    while True:
        excused = _certain(values) if by_conditionals else {}
        fault = _fault_in(values, excused)
        usual = max(draws, 1000)
        left = int(np.clip(CHEAP_WORK / work, usual * BUDGET, usual * CHEAP_BUDGET)) - spent
        if not (fault and check) or left <= 0:
            break
        held = next(iter(values.values())).shape[1]
        dropped = held // 2 if fault.kind == "early" else 0
        more = max(min(math.ceil(held * np.clip(1.3 * fault.shortfall - 1, 0.25, 3)), left), dropped)
        burnt = f"added {dropped:,} draws to the burn-in and " if dropped else ""
        remedies.append(f"{fault.complaint}, so it {burnt}drew {more:,} more in each chain")
        values, statistics = (
            {name: np.concatenate([old[name][:, dropped:], new[name]], axis=1) for name in old}
            for old, new in zip((values, statistics), sample(more), strict=True)
        )
        spent += more
    return Checked(values, statistics, fault, remedies, list(excused))


def _fault_in(values: Draws, excused: Mapping[str, np.ndarray]) -> Fault | None:
    """The worst reason not to trust the draws."""
    for name, each in values.items():
        if (early := _is_early(each)).any():
            return Fault("early", f"a chain was still arriving in {_element(name, early)}", 1.5)
    # Thinning never adds effective draws, so if a thinned copy has enough, so has the whole.
    stride = next(iter(values.values())).shape[1] // GLANCE
    if stride > 1 and not _worst({name: each[:, ::stride] for name, each in values.items()}, excused):
        return None
    return _worst(values, excused)


def is_whole(draws: np.ndarray) -> bool:
    """Past 2⁵², every float is whole by accident."""
    return all(np.all((some == np.floor(some)) & (np.abs(some) < 2.0**52)) for some in (draws[:, -1], draws))


def _worst(values: Draws, excused: Mapping[str, np.ndarray]) -> Fault | None:
    faults = (_fault(name, each, excused.get(name, False)) for name, each in values.items())
    return max(filter(None, faults), key=lambda fault: fault.shortfall, default=None)


def _fault(name: str, draws: np.ndarray, excused: np.ndarray | bool) -> Fault | None:
    found = diagnose(draws)
    # Whole numbers may have no draw beyond a tail's quantile, and then no tail ESS.
    ess = (np.fmin if is_whole(draws) else np.minimum)(found.ess_bulk, found.ess_tail)
    needed = np.maximum(LEAST_ESS / ess, np.nextafter((found.rhat - 1) / (MOST_RHAT - 1), np.inf))
    needed = np.where(excused, 0, np.where(found.stuck | np.isnan(needed), np.inf, needed))
    index, shortfall = np.unravel_index(needed.argmax(), needed.shape), float(needed.max())
    if shortfall <= 1:
        return None
    name, rhat = _element(name, needed), found.rhat[index]
    if found.stuck[index]:
        return Fault("stuck", f"a chain never moved in {name}", shortfall)
    if rhat >= MOST_RHAT:
        complaint = f"the chains disagree about {name} (R-hat {rhat:.3f}, where under {MOST_RHAT} is needed)"
        return Fault("apart", complaint, shortfall)
    count = "too few" if np.isnan(ess[index]) else f"only {ess[index]:.0f}"
    return Fault("slow", f"{name} has {count} effective draws, where {LEAST_ESS} are needed", shortfall)


def _is_early(draws: np.ndarray) -> np.ndarray:
    """Whether a chain began well outside the range of the second halves.

    R-hat and ESS use ranks, so a short approach from far away can pass them and still spoil a mean.
    """
    late = draws[:, draws.shape[1] // 2 :]
    lower, upper = late.min((0, 1)), late.max((0, 1))
    margin = (upper - lower) / 4
    return ((draws[:, 0] < lower - margin) | (draws[:, 0] > upper + margin)).any(0) & (draws.shape[1] >= 100)


def _certain(values: Draws) -> dict[str, np.ndarray]:
    """Where all chains keep to one whole number, as a mixture's label does for a row that is not in doubt."""
    found = {
        name: (each == np.median(each, axis=(0, 1))).mean(1).min(0) >= CERTAIN
        for name, each in values.items()
        if is_whole(each)
    }
    if len(found) == len(values) and all(each.all() for each in found.values()):
        return {}  # chains in which nothing moves have shown nothing
    return {name: each for name, each in found.items() if each.any()}


def _element(name: str, scores: np.ndarray) -> str:
    index = np.unravel_index(scores.argmax(), scores.shape)
    return f"{name}[{', '.join(map(str, index))}]" if index else name
