"""Draws from a grid's density, by rejection. The grid decides most proposals, and the density the rest."""

import numpy as np

from jigo.numerics.quadrature.grid import PlaneGrid
from jigo.numerics.quadrature.integral import TOO_ROUGH, Unreliable
from jigo.numerics.quadrature.line_draws import Picker
from jigo.numerics.quadrature.rows import log_stretching, stretch

_BATCH = 2**15


def _corners(table: np.ndarray) -> np.ndarray:
    return np.array([table[:-1, :-1], table[1:, :-1], table[:-1, 1:], table[1:, 1:]]).reshape(4, -1)


class PlaneDraws:
    """In each cell, the log density in the grid's coordinates is within a margin of its corners' bilinear blend."""

    def __init__(self, grid: PlaneGrid) -> None:
        self._grid = grid
        _, spread, outer = grid.line
        self._level = np.log(spread * outer.step * grid.rows.axis.step) - grid.log_total
        f = grid.rows.log_terms + (np.log(spread * grid.rows.scale) + outer.log_widths - grid.log_total)[:, None]
        f = np.maximum(f, -60)
        # A chord misses by an eighth of the second difference.
        bend = np.zeros(f.shape)
        bend[1:-1] = np.abs(np.diff(f, 2, 0))
        bend[:, 1:-1] += np.abs(np.diff(f, 2, 1))
        corners = _corners(f)
        self._cells = np.flatnonzero(corners.max(0) > -27)
        a, b, c, d = corners = corners[:, self._cells]
        self._blend = a, b - a, c - a, a - b - c + d
        self._maximum = corners.max(0)
        self._set_margin(_corners(bend).max(0)[self._cells] / 6 + 0.01)

    def _set_margin(self, margin: np.ndarray) -> None:
        self._margin, self._roof = margin, self._maximum + np.minimum(margin, 3)
        weights = np.exp(self._roof)
        self._tries = float(weights.sum())  # for each draw
        self._picker = Picker(np.zeros(len(weights), dtype=int), weights, 1)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        for _ in range(6):
            batches, kept, tried, missed = [np.empty((0, 2))], 0, 0, 0.0
            while kept < count:
                size = min(int((count - kept + 2 * count**0.5 + 5) * self._tries), _BATCH)
                batch, miss = self._propose(rng, size)
                batches.append(batch)
                kept, tried, missed = kept + len(batch), tried + size, missed + miss
            # The proposals that the density decided also test the margins.
            if missed <= 1e-5 * kept:
                return np.concatenate(batches)[:count]
            self._set_margin(2 * self._margin)
        raise Unreliable(TOO_ROUGH)

    def _propose(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
        """The proposals that are kept, and how much of the density was seen outside the margins."""
        grid, inner = self._grid, self._grid.rows.axis
        middle, spread, outer = grid.line
        cells = self._picker.pick(rng, np.zeros(size, dtype=int))
        u, v = rng.random((2, size))
        a, b, c, d = (each[cells] for each in self._blend)
        blend, margin = a + b * u + (c + d * u) * v, self._margin[cells]
        needed = self._roof[cells] - rng.standard_exponential(size)
        hopeful = np.flatnonzero(needed < blend + margin)
        cells, u, v, blend, margin, needed = (each[hopeful] for each in (cells, u, v, blend, margin, needed))

        row, column = np.divmod(self._cells[cells], len(inner.t) - 1)
        s, t = outer.t[row] + outer.step * u, inner.t[column] + inner.step * v
        points = np.empty((len(cells), 2))
        points[:, grid.outer] = x = middle + spread * stretch(s)
        centre, scale = grid.spine.at(x, row)
        points[:, 1 - grid.outer] = centre + scale * stretch(t)
        is_kept = needed < blend - margin
        if not len(unsure := np.flatnonzero(~is_kept)):
            return points, 0.0
        log_jacobian = np.log(scale[unsure]) + log_stretching(s[unsure]) + log_stretching(t[unsure])
        f = grid.density(points[unsure]) + log_jacobian + self._level
        is_kept[unsure] = needed[unsure] < f
        outside = np.clip(np.abs(f - blend[unsure]) - margin[unsure], 0, 1)
        return points[is_kept], float(outside.sum())
