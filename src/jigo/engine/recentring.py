"""Coordinates for group effects under NUTS: a guess before any draw, and better ones from the draws."""

from __future__ import annotations

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.compiled import Compiled
from jigo.model import Joint
from jigo.planner import fitted_centring, group_effects
from jigo.planner.coordinates.centring import guessed_weights

ALIKE = 0.9  # a correlation of two coordinates, below which the change is worth warming up again for


def first_coordinates(joint: Joint, point: Values | None) -> Compiled:
    """Guessed at one point, or else at the centre."""
    plain = Compiled(joint)
    if not group_effects(joint):
        return plain
    density = plain.density
    return Compiled(joint, guessed_weights(density.joint, point or density.unknowns_at(density.centre[None])))


@np.errstate(all="ignore")
def recentred(compiled: Compiled, positions: np.ndarray) -> Compiled | None:
    """From some draws. None if the new coordinates would be nearly linear in the old, which a metric makes up for."""
    draws = compiled.unknowns(positions)
    other = Compiled(compiled.joint, fitted_centring(compiled.joint, draws))
    old, new = ((each - each.mean(0)) / each.std(0) for each in (positions, other.positions(draws)))
    return other if np.any((old * new).mean(0) < ALIKE) else None
