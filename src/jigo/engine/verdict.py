"""Whether a sampler's draws can be trusted and, if not, what is wrong."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jigo import expr as ex
from jigo.diagnostics import Diagnostics, diagnose
from jigo.expr import Expr
from jigo.model import Joint, Variable
from jigo.model.labelled import first_place
from jigo.samplers import Ending, Transitions

MOST_RHAT = 1.01
LEAST_ESS = 400
MOST_DIVERGENT = 0.001


@dataclass(frozen=True)
class Verdict:
    """`shortfall` is about how many times the present draws it would take to pass."""

    diagnostics: dict[Expr, Diagnostics]
    divergent: np.ndarray  # by chain and draw
    invalid: int  # trajectories that ended where a parameter was out of its domain
    complaint: str = ""
    remedy: str = ""
    shortfall: float = 1.0
    needs_repair: bool = False

    @property
    def passes(self) -> bool:
        return not self.complaint


def judge(joint: Joint, values: Mapping[Expr, np.ndarray], transitions: Transitions) -> Verdict:
    ending = transitions.ending
    # A trajectory may end at a wall that the model is known to have. Any other non-finite density is an overflow.
    has_walls = any(factor.is_guard for factor in joint.factors)
    divergent = ending == Ending.DIVERGED if has_walls else ending >= Ending.DIVERGED
    draws = {x: each.reshape(*ending.shape, *each.shape[1:]) for x, each in values.items()}
    diagnostics = {x: diagnose(each) for x, each in draws.items()}
    found = (diagnostics, divergent, int((ending == Ending.INVALID).sum()) if has_walls else 0)

    shortfalls = {each: _shortfalls(each, diagnostics[each.value]) for each in joint.unknowns}
    worst = max(shortfalls, key=lambda each: shortfalls[each].max(initial=0))
    shortfall = float(shortfalls[worst].max(initial=0))
    index, place = first_place(shortfalls[worst] == shortfall, worst.value.axes) if shortfall else ((), "")
    name, figures = worst.name + place, diagnostics[worst.value]
    if shortfall and figures.stuck[index]:
        remedy = "Look for a prior or a likelihood that pins it to one value, or for a hard edge that it sits on."
        return Verdict(*found, f"a chain never moved in {name}", remedy, needs_repair=True)
    if divergent.mean() > MOST_DIVERGENT:
        complaint = f"{divergent.sum():,} of {divergent.size:,} transitions diverged"
        suspect = _where_it_diverges(joint, draws, divergent)
        remedy = f"The posterior bends too sharply in {suspect}: give it a prior that keeps it from extreme values."
        return Verdict(*found, f"{complaint}, most of all at extreme {suspect}", remedy, needs_repair=True)
    if shortfall <= 1:
        return Verdict(*found)
    if not figures.rhat[index] < MOST_RHAT:
        complaint = (
            f"the chains disagree about {name} (R-hat {figures.rhat[index]:.3f}, where under {MOST_RHAT} is needed)"
        )
        remedy = (
            "It may have several modes, or the data may not tell it apart from another unknown. Give it a tighter "
            "prior, remove a redundant unknown, or declare a mixture's locations with ordered=True."
        )
    else:
        ess = min(figures.ess_bulk[index], figures.ess_tail[index])
        complaint = f"{name} has only {ess:.0f} effective draws, where {LEAST_ESS} are needed"
        remedy = "Ask for more draws, or give it a tighter prior."
    return Verdict(*found, complaint, remedy, shortfall)


def _shortfalls(variable: Variable, figures: Diagnostics) -> np.ndarray:
    """For each element, more than 1 if it fails. R-hat − 1 falls as the inverse of the draws."""
    ess = np.minimum(figures.ess_bulk, figures.ess_tail)
    needed = np.maximum(LEAST_ESS / ess, np.nextafter((figures.rhat - 1) / (MOST_RHAT - 1), np.inf))
    needed = np.where(figures.stuck | np.isnan(needed), np.inf, needed)
    # A correlation matrix has a fixed diagonal, and a simplex of one label is fixed.
    rank = variable.distribution.rank
    if rank == 2:
        return np.where(ex.array(ex.identity(variable.axes[-2]), variable.value.axes), 0, needed)
    return needed if variable.dimension else np.zeros_like(needed)


def _where_it_diverges(joint: Joint, draws: Mapping[Expr, np.ndarray], divergent: np.ndarray) -> str:
    """The unknown whose values at divergences lie farthest to one side of its others."""

    def leaning(variable: Variable) -> float:
        values = draws[variable.value]
        above = values[divergent][:200] > np.median(values[:, :: max(values.shape[1] // 50, 1)], axis=(0, 1))
        return float(np.abs(above.mean(0) - 0.5).mean()) if values.size and variable.distribution.rank < 2 else 0.0

    return max(joint.unknowns, key=leaning).name
