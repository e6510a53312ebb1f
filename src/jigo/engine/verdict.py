"""Whether a sampler's draws can be trusted and, if not, what is wrong."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.diagnostics import Diagnostics, diagnose
from jigo.distributions import Mixture
from jigo.engine.faults import FINAL, NEED_REPAIR, Fault, FaultCode
from jigo.expr import Expr
from jigo.model import Joint, Variable, family_tree
from jigo.model.labelled import first_place
from jigo.records import record
from jigo.samplers import Ending, Transitions

MOST_RHAT = 1.01
LEAST_ESS = 400
MOST_DIVERGENT = 0.001
# With fewer draws than this, a chain may fail to move by chance.
LONG_ENOUGH = 20
# A discrete unknown that every chain holds at one value this often is as good as certain.
CERTAIN = 0.98


@record
class Verdict:
    """A run's diagnostics and its fault, if any. `shortfall` is about how many times its draws would pass."""

    diagnostics: dict[Expr, Diagnostics]
    divergent: np.ndarray  # by chain and draw
    invalid: int  # trajectories that ended where a parameter was out of its domain
    complaint: str = ""
    remedy: str = ""
    fault: FaultCode | None = None
    shortfall: float = 1.0

    @property
    def passes(self) -> bool:
        return not self.complaint

    @property
    def needs_repair(self) -> bool:
        return self.fault in NEED_REPAIR

    @property
    def is_final(self) -> bool:
        return self.fault in FINAL

    def failing(self, fault: Fault) -> Verdict:
        """The same diagnostics, with this fault."""
        return replace(self, fault=fault.code, complaint=fault.complaint, remedy=fault.remedy)


def judge(joint: Joint, values: Mapping[Expr, np.ndarray], transitions: Transitions, excuse: bool = True) -> Verdict:
    """With `excuse`, a discrete unknown may keep to one value, so long as the chains agree on which."""
    ending = transitions.ending
    # A trajectory may end at a wall that the model is known to have. Any other non-finite density is an overflow.
    has_walls = _has_walls(joint)
    divergent = ending == Ending.DIVERGED if has_walls else ending >= Ending.DIVERGED
    draws = {x: each.reshape(*ending.shape, *each.shape[1:]) for x, each in values.items()}
    diagnostics = {x: diagnose(each) for x, each in draws.items()}
    found = (diagnostics, divergent, int((ending == Ending.INVALID).sum()) if has_walls else 0)

    shortfalls = {
        each: _shortfalls(each, diagnostics[each.value], draws[each.value], excuse) for each in joint.unknowns
    }
    worst = max(shortfalls, key=lambda each: shortfalls[each].max(initial=0))
    shortfall = float(shortfalls[worst].max(initial=0))
    index, place = first_place(shortfalls[worst] == shortfall, worst.value.axes) if shortfall else ((), "")
    name, figures = worst.name + place, diagnostics[worst.value]
    if shortfall == np.inf and figures.stuck[index] and ending.shape[1] >= LONG_ENOUGH:
        remedy = "Look for a prior or a likelihood that pins it to one value, or for a hard edge that it sits on."
        if worst.distribution.discrete:  # or else it would have been excused
            remedy = "The chains hold different values, which may be separate modes. Rule some out with its prior."
        return Verdict(*found, f"a chain never moved in {name}", remedy, FaultCode.STUCK_CHAIN)
    if divergent.mean() > MOST_DIVERGENT:
        complaint = f"{divergent.sum():,} of {divergent.size:,} transitions diverged"
        suspect = _where_it_diverges(joint, draws, divergent)
        remedy = f"The posterior bends too sharply in {suspect}: give it a prior that keeps it from extreme values."
        return Verdict(*found, f"{complaint}, most of all at extreme {suspect}", remedy, FaultCode.DIVERGENCES)
    if shortfall <= 1:
        return Verdict(*found)
    if disagrees := not figures.rhat[index] < MOST_RHAT:
        complaint = (
            f"the chains disagree about {name} (R-hat {figures.rhat[index]:.3f}, where under {MOST_RHAT} is needed)"
        )
        remedy = (
            "It may have several modes, or the data may not tell it apart from another unknown. Give it a tighter "
            "prior, or remove a redundant unknown."
        )
    else:
        ess = np.fmin(figures.ess_bulk[index], figures.ess_tail[index])
        complaint = f"{name} has only {ess:.0f} effective draws, where {LEAST_ESS} are needed"
        remedy = "Ask for more draws, or give it a tighter prior."
    if not worst.distribution.proper:
        remedy += " Its prior is flat, so the posterior may be improper."
    return Verdict(*found, complaint, remedy, FaultCode.HIGH_RHAT if disagrees else FaultCode.LOW_ESS, shortfall)


def is_certain(draws: np.ndarray) -> np.ndarray:
    """Where all chains keep to one value, as a mixture's label does for a row that is not in doubt."""
    return ((draws == np.median(draws, axis=(0, 1))).mean(1) >= CERTAIN).all(0) & (draws.shape[1] >= LONG_ENOUGH)


def _has_walls(joint: Joint) -> bool:
    """Whether the model rules some places out: by a guard, by a factor, or by gaps in a mixture's support."""
    if any(factor.is_guard for factor in joint.factors):
        return True
    for x in ex.walk([factor.log_density for factor in joint.factors]):
        is_log_of_choice = x.op is ex.log and (x.args[0].op is ex.where or x.args[0].op in ex.CONDITIONS)
        if is_log_of_choice or (x.op is ex.where and any(_is_impossible(arg) for arg in x.args[1:])):
            return True
    families = (family for each in (*joint.unknowns, *joint.observations) for family in family_tree(each.distribution))
    ends = (
        ex.as_expr(end)
        for each in families
        if isinstance(each, Mixture)
        for part in each.components()
        for end in part.support()
    )
    return any(end.unknowns or np.isfinite(end.detail).any() for end in ends)


def _is_impossible(x: Expr) -> bool:
    return not x.unknowns and bool(np.any(ex.array(x) == -np.inf))


def _shortfalls(variable: Variable, figures: Diagnostics, draws: np.ndarray, excuse: bool) -> np.ndarray:
    """For each element, more than 1 if it fails. R-hat − 1 falls as the inverse of the draws."""
    discrete = variable.distribution.discrete
    ess = figures.ess_bulk if discrete else np.minimum(figures.ess_bulk, figures.ess_tail)
    needed = np.maximum(LEAST_ESS / ess, np.nextafter((figures.rhat - 1) / (MOST_RHAT - 1), np.inf))
    if discrete and excuse:
        is_frozen = (draws == draws[:, :1]).all((0, 1))
        return np.where(is_certain(draws), 0, np.where(is_frozen | np.isnan(needed), np.inf, needed))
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

    return max(joint.unknowns, key=lambda each: (not each.distribution.discrete, leaning(each))).name
