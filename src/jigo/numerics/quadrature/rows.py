"""The trapezoid rule under a sinh map, along many lines at once.

For a smooth density it converges geometrically, and its error is the density's spectrum at twice
the highest frequency that the points show. The error stated is the spectrum at that highest
frequency: ample for a smooth density, and about right for a kink or an edge.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from jigo.numerics.quadrature.scan import vertex

_BEND = 2.0  # in scales, where the map turns from even steps to geometric ones
_FREQUENCIES = 1j * np.pi * np.array([0.93, 1])


def stretch(t: np.ndarray) -> np.ndarray:
    return _BEND * np.sinh(t / _BEND)


def unstretch(z: np.ndarray) -> np.ndarray:
    return _BEND * np.arcsinh(z / _BEND)


def log_stretching(t: np.ndarray) -> np.ndarray:
    return np.log(np.cosh(t / _BEND))


class SinhAxis:
    """Even steps in t that cover [low, high]. A line's points are centre + scale·stretch(t)."""

    def __init__(self, low: float, high: float, step: float) -> None:
        self.step = step
        self.t = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)
        self.z, self.log_widths = stretch(self.t), log_stretching(self.t) + np.log(step)


class RowIntegrals:
    """Log densities, shaped (lines, points), at the floats nearest to each line's points."""

    def __init__(self, axis: SinhAxis, centre: np.ndarray, scale: np.ndarray, values: np.ndarray) -> None:
        self.axis, self.centre, self.scale = axis, centre, scale
        if (np.abs(centre) > 1e7 * scale).any():
            # Far from 0 the rounding of the points matters, and is undone along the derivative.
            offsets = scale[:, None] * axis.z
            shifts = axis.z - ((centre[:, None] + offsets) - centre[:, None]) / scale[:, None]
            change = shifts * np.gradient(values, axis.z, axis=1)
            values = values + np.where(np.abs(change) < 0.1, change, 0)
        self.values = values
        self.log_terms = values + axis.log_widths
        self._maximum = np.maximum(self.log_terms.max(1), -1e300)
        terms = np.exp(self.log_terms - self._maximum[:, None])
        total = terms.sum(1)
        self.shares = terms / np.maximum(total, 1)[:, None]
        self.log_mass = self._maximum + np.log(total * scale)

    @cached_property
    def error(self) -> np.ndarray:
        """Each line's relative error from its step."""
        waves = np.exp(np.arange(len(self.axis.t))[:, None] * _FREQUENCIES).view(float)
        return 2 * np.abs((self.shares @ waves).view(complex)).max(1)

    def fit(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each line's better centre and scale, whether it is lost, and the log mass that it may have.

        The scale is one over the root of the Fisher information, and the centre is where that
        information lies. So the points gather at the sharpest feature, whatever the tails do.
        """
        z = self.axis.z
        root = np.sqrt(self.shares * np.exp(-self.axis.log_widths))
        information = 4 * (root[:, 1:] - root[:, :-1]) ** 2 / (z[1:] - z[:-1])
        total = information.sum(1)
        centre, scale = information @ (z[1:] + z[:-1]) / (2 * total), total**-0.5
        best, maximum = self.values.argmax(1), self.values.max(1)
        is_lost = (self.shares.max(1) > 0.75) | (np.maximum(self.values[:, 0], self.values[:, -1]) >= maximum - 0.5)
        ceiling = self.log_mass.copy()
        if len(lost := np.flatnonzero(is_lost)):
            around = np.clip(best[lost], 1, len(z) - 2) + np.arange(-1, 2)[:, None]
            place, log_density, curvature = vertex(*z[around], *self.values[lost, around])
            is_sound = (curvature > 0) & (curvature < np.inf)
            centre[lost] = np.where(is_sound, place, z[best[lost]])
            scale[lost] = np.where(is_sound, np.maximum(curvature**-0.5, 1e-6), 1)
            ceiling[lost] = np.fmax(ceiling[lost], log_density + np.log(2.5 * scale[lost] * self.scale[lost]))
        return self.centre + self.scale * centre, self.scale * scale, is_lost, ceiling
