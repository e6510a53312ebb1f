"""Coordinates for group effects under NUTS: a guess before any draw, and better ones from the draws."""

from __future__ import annotations

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.compiled import Compiled
from jigo.model import Joint
from jigo.planner import centring_weights, group_effects
from jigo.planner.coordinates.centring import guessed_weights

NOTABLE = 0.1  # a mean change in the weights that is worth warming up again for


def first_coordinates(joint: Joint, point: Values | None) -> Compiled:
    """Guessed at one point, or else at the centre."""
    plain = Compiled(joint)
    if not group_effects(joint):
        return plain
    density = plain.density
    return Compiled(joint, guessed_weights(density.joint, point or density.unknowns_at(density.centre[None])))


def recentred(compiled: Compiled, draws: Values, quantile: float) -> Compiled | None:
    """For that quantile of each spread. None if the weights would hardly change."""
    old = {x: how for x, how in compiled.centring.items() if x.size}
    new = centring_weights(compiled.joint, draws, quantile)
    is_notable = any(np.abs(new[x].detail - old[x].detail).mean() > NOTABLE for x in old)
    return Compiled(compiled.joint, new) if is_notable else None
