"""A log density continued beyond its last panel.

At a distance d from the mode, past the last panel's end at r, its derivative is −decay/r · (d/r)^(power − 1).
Power 0 is a power law, 1 an exponential tail and 2 a Normal one. Masses are exact for 0 and 1, and
the first terms of an asymptotic series otherwise.
"""

import numpy as np

from jigo.numerics import lobatto
from jigo.records import record


@record
class Tail:
    """One side of each member. `at_reach`, the log density there, is −inf where the density ends at an edge."""

    reach: np.ndarray
    at_reach: np.ndarray
    decay: np.ndarray
    power: np.ndarray

    @classmethod
    def after(cls, inner: np.ndarray, outer: np.ndarray, values: np.ndarray, has_edge: np.ndarray) -> "Tail":
        """From each last panel, given its ends' distances and its values going outwards."""
        derivatives = (values - values[:, :1]) @ lobatto.TO_DERIVATIVES[:, [0, -1]] / (outer - inner)[:, None]
        power = np.nan_to_num(1 + np.log(derivatives[:, 1] / derivatives[:, 0]) / np.log(outer / inner), nan=1)
        power = np.where(power < 0.02, 0, np.where(np.abs(power - 1) < 0.02, 1, np.minimum(power, 20)))
        decay = -derivatives[:, 1] * outer
        has_edge = has_edge | ~(decay > 1)
        return cls(outer, np.where(has_edge, -np.inf, values[:, -1]), np.where(has_edge, np.inf, decay), power)

    def log_density(self, members: np.ndarray, distance: np.ndarray) -> np.ndarray:
        power, farther = self.power[members], np.log(np.maximum(distance / self.reach[members], 1))
        fall = self.decay[members] * np.where(power == 0, farther, np.expm1(power * farther) / power)
        return np.fmax(self.at_reach[members] - fall, -np.inf)

    def log_moment(self, members: np.ndarray, distance: np.ndarray, order: int = 0) -> np.ndarray:
        """log ∫ dᵒʳᵈᵉʳ·density beyond a distance; inf where that diverges."""
        power, distance = self.power[members], np.maximum(distance, self.reach[members])
        rate = self.decay[members] * (distance / self.reach[members]) ** power + power - 1 - order
        value = np.fmax(self.log_density(members, distance) + (order + 1) * np.log(distance) - np.log(rate), -np.inf)
        return np.where(rate > 1e-4, value, np.inf)
