"""A grid over the plane whose every row has its own centre and scale, so it follows funnels and bananas."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from jigo.numerics.quadrature.density import CountedDensity
from jigo.numerics.quadrature.rows import RowIntegrals, SinhAxis, stretch, unstretch
from jigo.numerics.quadrature.scan import FIRST, locate

TARGET = 3e-6
_DEPTH = 19.0  # the grid ends where the mass in a unit of t is below e⁻¹⁹
_WIDEST = 75.0  # in t, which is 1e16 scales
_MOST_POINTS = 150_000
_PASSES = 14


class Spine:
    """The rows' centres and scales as functions of x: piecewise cubic and log-linear."""

    def __init__(self, x: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> None:
        self._x, self._log_scale = x, np.log(scale)
        self._differences = [centre]
        for k in (1, 2, 3):
            last = self._differences[-1]
            self._differences.append((last[1:] - last[:-1]) / (x[k:] - x[:-k]))

    def at(self, x: np.ndarray, row: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """`row` is the last one before each x, if that is known. Beyond the rows, the centre goes straight on."""
        known, (c0, c1, c2, c3) = self._x, self._differences
        within = np.minimum(np.maximum(x, known[0]), known[-1])
        if row is None:
            row = np.minimum(np.searchsorted(known, within, "right") - 1, len(known) - 2)
        i = np.minimum(np.maximum(row - 1, 0), len(known) - 4)
        centre = c0[i] + (within - known[i]) * (
            c1[i] + (within - known[i + 1]) * (c2[i] + (within - known[i + 2]) * c3[i])
        )
        return centre + c1[row] * (x - within), np.exp(np.interp(x, known, self._log_scale))


class PlaneGrid:
    """Rows along one coordinate, at points x of coordinate `outer`."""

    def __init__(
        self, density: CountedDensity, outer: int, line: tuple[float, float, SinhAxis], spine: Spine, inner: SinhAxis
    ) -> None:
        self.density, self.outer, self.line = density, outer, line
        middle, spread, axis = line
        self.x = middle + spread * axis.z
        centre, scale = spine.at(self.x)
        self.y = centre[:, None] + scale[:, None] * inner.z
        self.rows = RowIntegrals(inner, centre, scale, density.across(outer, self.x[:, None], self.y))
        self.column = self._column(self.rows.log_mass)
        self.log_total = float(self.column.log_mass[0])
        shares = self.column.shares[0]
        self.weights = shares[:, None] * self.rows.shares
        self.inner_error, self.outer_error = float(shares @ self.rows.error), float(self.column.error[0])
        self.cut = _beyond(self.weights.sum(0)) + _beyond(shares)
        self.error = self.inner_error + self.outer_error + self.cut

    def _column(self, log_masses: np.ndarray) -> RowIntegrals:
        middle, spread, axis = self.line
        return RowIntegrals(axis, np.array([middle]), np.array([spread]), log_masses[None])

    @cached_property
    def spine(self) -> Spine:
        return Spine(self.x, self.rows.centre, self.rows.scale)

    def fit(self) -> tuple[Spine, RowIntegrals | None]:
        """A better spine. If rows that may matter had lost their mass, also the column with that mass found."""
        rows = self.rows
        centre, scale, is_lost, ceiling = rows.fit()
        shares = ceiling + np.log(self.line[1]) + self.line[2].log_widths - self.log_total
        matters = np.convolve(shares > -_DEPTH, [1, 1, 1], "same") > 0
        lost = np.flatnonzero(is_lost & matters)
        log_masses = rows.log_mass.copy()
        if len(lost):
            lines, members = self.density.slices(self.outer, self.x[lost]), np.arange(len(lost))
            z = centre[lost, None] + scale[lost, None] * FIRST
            modes = locate(lines, members, z, lines(members, z))
            is_found = modes.maximum > -np.inf
            lost = lost[is_found]
            centre[lost], scale[lost] = modes.mode[is_found], modes.scale[is_found]
            log_masses[lost] = modes.maximum[is_found] + np.log(2.5 * scale[lost])
            is_lost[lost] = False
        known = ~is_lost & np.isfinite(centre) & (scale > 0) & (scale < np.inf)
        spine = Spine(self.x[known], centre[known], scale[known]) if known.sum() > 3 else self.spine
        column = self._column(log_masses) if len(lost) else None
        return spine, column if column and column.shares[0, lost].sum() > TARGET / 30 else None

    def holds(self, points: np.ndarray, log_densities: np.ndarray) -> np.ndarray:
        """Whether the grid has points about each of these that are nearly as high."""
        x, y = points[:, self.outer], points[:, 1 - self.outer]
        centre, scale = self.spine.at(x)
        i, j = np.searchsorted(self.x, x), np.searchsorted(self.rows.axis.z, (y - centre) / scale)
        rows, columns = self.y.shape
        is_inside = (i > 0) & (i < rows) & (j > 0) & (j < columns)
        i, j, f = np.minimum(i, rows - 1), np.minimum(j, columns - 1), self.rows.values
        return is_inside & (np.max([f[i, j], f[i - 1, j], f[i, j - 1], f[i - 1, j - 1]], 0) > log_densities - 1)

    def wobble(self) -> float:
        """How far the spine may be from the ridge between rows, in scales: a fifth of its miss at alternate rows."""
        rows = self.rows
        centre, _ = Spine(self.x[::2], rows.centre[::2], rows.scale[::2]).at(self.x)
        return float(self.column.shares[0] @ np.minimum(np.abs(centre - rows.centre) / rows.scale, 1e6)) / 5


def grids(density: CountedDensity, outer: int, mode: np.ndarray, frame: np.ndarray) -> Iterator[PlaneGrid]:
    """Ever better grids, from the Normal whose sd steps are the frame's rows, until they grow too large."""
    spread = float(np.hypot(*frame[:, outer]))
    slope = frame[:, 0] @ frame[:, 1] / spread / spread
    scale = abs(frame[0, 0] * frame[1, 1] - frame[0, 1] * frame[1, 0]) / spread
    if not (1e-14 * abs(mode[outer]) < spread < np.inf and 0 < scale < np.inf):
        return
    steps = spread * np.arange(-1.0, 3)
    spine = Spine(mode[outer] + steps, mode[1 - outer] + slope * steps, np.full(4, scale))
    inner = SinhAxis(-7, 7, 0.7)
    line = (float(mode[outer]), spread, inner)
    for passes in range(_PASSES):
        grid = PlaneGrid(density, outer, line, spine, inner)
        if not np.isfinite(grid.log_total):
            return
        spine, column = grid.fit()
        is_lost = column is not None
        is_wobbly = not is_lost and grid.error < 1e-3 and grid.wobble() > 0.1
        if is_lost or is_wobbly:
            grid.error = max(grid.error, 1.0)
        yield grid

        # What is wrong with the rows is mended first, as it shows in the column too.
        column = column or grid.column
        shares = column.shares[0]
        is_open = _beyond(shares) > TARGET / 10
        needs_line = is_wobbly or grid.outer_error > max(TARGET / 2, grid.inner_error / 3)
        if passes == 0 or is_open or (needs_line and not is_lost):
            middle, spread, axis = line
            ends = middle + spread * stretch(_ends(axis, shares))
            if passes < 4:
                middle, spread = (float(each[0]) for each in column.fit()[:2])
            step = _finer(axis.step, 0 if is_lost else 1e-2 if is_wobbly else grid.outer_error, passes)
            low, high = np.clip(np.nan_to_num(unstretch((ends - middle) / spread)), -_WIDEST, _WIDEST)
            line = (middle, spread, SinhAxis(min(low, -2), max(high, 2), step))

        # The rows' reach, in their new scales.
        centre, scale = spine.at(grid.x)
        t = unstretch((grid.y - centre[:, None]) / scale[:, None])[grid.weights > np.exp(-_DEPTH - 1) * inner.step]
        if not np.isfinite(t.sum() + line[0] + line[1]):
            return
        is_steady = scale < 3 * grid.rows.scale  # the others reach farther by growing
        reach = _ends(inner, is_steady @ grid.weights) - inner.t[[0, -1]] if is_steady.any() else (0, 0)
        low, high = t.min() + min(reach[0], 0) - inner.step / 2, t.max() + max(reach[1], 0) + inner.step / 2
        if is_lost:
            low, high = max(low, inner.t[0] - 2), min(high, inner.t[-1] + 2)
        step = _finer(inner.step, 0 if is_lost else grid.inner_error, passes)
        inner = SinhAxis(min(max(low, -_WIDEST), -3), max(min(high, _WIDEST), 3), step)
        if len(inner.t) * len(line[2].t) > _MOST_POINTS or not line[1] > 1e-14 * abs(line[0]):
            return


def _finer(step: float, error: float, passes: int) -> float:
    """The step that would meet the target, as the log of the error goes with one over the step."""
    if passes == 0:
        return float(np.clip(step * np.log(error + 1e-9) / np.log(TARGET / 30), 0.2, 0.36)) if error else 0.36
    if error < TARGET / 2:
        return step
    return step * float(np.clip(np.log(error) / np.log(TARGET / 30), 0.45, 0.8))


def _beyond(shares: np.ndarray) -> float:
    """The mass past both ends, were it to go on falling as it does there."""
    pairs = (shares[:2].tolist(), shares[:-3:-1].tolist())
    return sum(end / max(1 - end / (inside + 1e-300), 1e-2) for end, inside in pairs)


def _ends(axis: SinhAxis, shares: np.ndarray) -> np.ndarray:
    """Where in t the shares fall to nothing, or would if they went on falling."""
    excess = np.log(shares / axis.step + 1e-300) + _DEPTH
    ends = []
    for log_densities, t, sign in ((excess, axis.t, -1), (excess[::-1], axis.t[::-1], 1)):
        last = int((log_densities > 0).argmax())
        if last:
            ends.append(
                t[last]
                + sign * axis.step * min(2 * log_densities[last] / (log_densities[last] - log_densities[last - 1]), 1)
            )
        else:
            fall = max((log_densities[1] - log_densities[0]) / axis.step, 1e-9)
            ends.append(
                t[0] + sign * min(log_densities[0] / fall + axis.step, max(2 * abs(t[0]), 4) if fall > 0.2 else 5)
            )
    return np.array(ends)
