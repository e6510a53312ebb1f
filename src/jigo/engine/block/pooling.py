"""Coordinates for spreads that are pooled over the branches, which make a funnel of their own within θ.

Each gets a `StandIn` for what its branch says of it. The stand-ins are further elements of θ, which no move changes,
so that they can be fitted after the kernels are compiled.
"""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.distributions import LogNormal
from jigo.expr import Axis
from jigo.model import Joint
from jigo.planner import Density
from jigo.planner.block.division import pooled_in
from jigo.planner.coordinates.centring import StandIn, location_and_scale


class PooledSpreads:
    """θ lists the elements of `inputs`: those of the density, and then the stand-ins."""

    def __init__(self, rest: Joint, plate: Axis | None) -> None:
        self._pooled = pooled_in(rest, plate) if plate else []
        self._centring = {
            each.value: StandIn(*(ex.unknown(each.name, each.axes) for _ in range(2))) for each in self._pooled
        }
        self.density = Density(rest, self._centring)
        self.inputs = [*self.density.free, *(x for each in self._centring.values() for x in each[:2])]
        self.start = np.pad(self.density.centre, (0, sum(x.size for x in self.inputs) - self.density.dimension))

    @np.errstate(all="ignore")
    def recentred(self, thetas: np.ndarray, is_fitted: np.ndarray) -> np.ndarray:
        """As `BlockTarget.recentred`. A stand-in is a Normal fitted there, less the prior."""
        old, density = dict(zip(self.inputs, ex.unflattened(thetas, self.inputs), strict=True)), self.density
        places = dict(zip(self.inputs, ex.unflattened(np.arange(thetas.shape[1])[None], self.inputs), strict=True))
        values, free, new = density.values_at(old), dict(zip(density.values, density.free, strict=True)), thetas.copy()
        for each in self._pooled:
            x, own = each.value, places[free[each.value]][0]
            at, above = np.log(values[x]) if isinstance(each.distribution, LogNormal) else values[x]
            location, scale = (
                y[0] for y in ex.evaluate_all(location_and_scale(each.distribution), values, [x.axes] * 2)
            )
            precision = np.maximum((above - at) ** -2 - scale**-2, 0)
            pull = (at - location) / scale**2 + precision * at
            chosen = is_fitted[own] & np.isfinite(pull)
            new[:, own[chosen]] = np.stack([0 * at, (above - at) * np.sqrt(precision + scale**-2)])[:, chosen]
            for where, fitted in zip(self._centring[x], (pull, precision), strict=False):
                new[:, places[where][0][chosen]] = fitted[chosen]
        return new
