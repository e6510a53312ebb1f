"""Flags that the chains hold at one value only because they cannot switch.

A flag that is on pins its effect, and one that is off lets it wander over its prior. Under a vague prior neither ever
comes near enough to the other, so the flag looks certain. Its odds with the effect integrated out show that it is not.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from jigo.engine.batches import Values
from jigo.engine.compiled import Compiled
from jigo.engine.discrete.starts import flagged_effects
from jigo.engine.faults import Fault, FaultCode
from jigo.engine.verdict import CERTAIN
from jigo.expr import Expr, shape_of
from jigo.limits import CHECK_WORK
from jigo.model import Joint, Variable
from jigo.model.labelled import first_place
from jigo.numerics.quadrature import rough_masses

DRAWS_TRIED = 3
# A flag is stuck if its other value should have this probability, and gets less than this fraction of that.
MATTERS, TOO_LITTLE = 0.02, 0.2
DENSITIES = 300  # evaluations that one flag takes at one draw


def stuck_flag(joint: Joint, values: Values) -> Fault | None:
    """The first flag that is stuck, if any is."""
    pairs = [(flag, x) for flag, x in flagged_effects(joint) if not (x.ordered or x.distribution.rank)]
    if not pairs:
        return None
    compiled = Compiled(joint)
    some = np.linspace(0, len(values[compiled.discrete[0]]) - 1, DRAWS_TRIED + 1).astype(int)[1:]
    positions = compiled.positions({x: each[some] for x, each in values.items()})
    most = int(CHECK_WORK / (len(pairs) * DRAWS_TRIED * DENSITIES * (compiled.density.work + positions.shape[1])))
    for flag, effect in pairs:
        on = values[flag.value].mean(0).ravel()
        rare = np.minimum(on, 1 - on)
        tried = np.flatnonzero(rare <= 1 - CERTAIN)[: max(most, 1)]
        for k in tried:
            chance = _chance_on(compiled, positions, *(_coordinate(compiled, x.value, k) for x in (flag, effect)))
            other = 1 - chance if on[k] > 0.5 else chance
            if other > MATTERS and rare[k] < TOO_LITTLE * other:
                return _fault(flag, effect, k, round(on[k]), other)
    return None


def _coordinate(compiled: Compiled, x: Expr, element: int) -> int:
    return int(np.flatnonzero(compiled.coordinates_of(frozenset([x])))[element])


def _chance_on(compiled: Compiled, positions: np.ndarray, flag: int, effect: int) -> float:
    """Given all but the effect. It is the median over the positions, so one odd draw does not decide."""
    rows = np.repeat(positions, 2, axis=0)
    rows[:, flag] = np.arange(len(rows)) % 2

    def log_densities(members: np.ndarray, points: np.ndarray) -> np.ndarray:
        moved = np.repeat(rows[members, None], points.shape[1], axis=1)
        moved[..., effect] = points[..., 0]
        return compiled.log_densities(moved)

    off, on = rough_masses(log_densities, rows[:, [effect]])[0].reshape(-1, 2).T
    return float(np.median(expit(on - off)))


def _fault(flag: Variable, effect: Variable, element: int, held: int, other: float) -> Fault:
    chosen = np.arange(flag.value.size) == element
    place = first_place(chosen.reshape(shape_of(flag.value.axes)), flag.value.axes)[1]
    return Fault(
        FaultCode.STUCK_FLAG,
        f"{flag.name}{place} is stuck at {held}, though it should be {1 - held} in about {other:.0%} of the draws",
        f"The prior of {effect.name} is so much wider than the data allow that the flag cannot switch. Narrow it, "
        "or standardise the predictors.",
    )
