"""The marginal of one coordinate of the plane: a function of one variable whose every value is an integral."""

import numpy as np

from jigo.numerics.quadrature.density import CountedDensity
from jigo.numerics.quadrature.grid import PlaneGrid, Spine
from jigo.numerics.quadrature.integral import TOO_ROUGH, Unreliable
from jigo.numerics.quadrature.log_panels import settled
from jigo.numerics.quadrature.marginal import MarginalTable
from jigo.numerics.quadrature.rows import RowIntegrals, SinhAxis
from jigo.numerics.quadrature.scan import LineModes, LineScan, both_ways, ladder, scan

_DEPTH = 45.0
_MOST_POINTS = 4_000_000
_STEPS = both_ways(ladder((1, 1e2, 1.6), (1.5e2, 1e19, 4)))
_AXES = SinhAxis(-4.5, 4.5, 0.3), SinhAxis(-8, 8, 0.22), SinhAxis(-14, 14, 0.14)


def plane_marginal(grid: PlaneGrid, axis: int) -> MarginalTable:
    """It must agree with the grid on the normaliser. If the trapezoid rule does not, panels are tried."""
    x, y = np.broadcast_arrays(grid.x[:, None], grid.y)
    if axis != grid.outer:
        x, y = y, x
    keep = grid.weights > 1e-12
    x, y, weights = x[keep], y[keep], grid.weights[keep]
    order = np.argsort(x)
    low, mode, high = x[order[np.searchsorted(weights[order].cumsum(), [0.16, 0.5, 0.84])]]
    scale = (high - low) / 2
    spine = grid.spine if axis == grid.outer else _straight(x, y, weights / (1 + ((x - mode) / scale) ** 2) ** 2)
    floor = grid.log_total - np.log(scale)
    modes = LineModes(np.array([mode]), np.array([floor]), np.array([scale]))

    for axes in (_AXES, ()):
        slices = _Slices(grid.density, axis, spine, axes, modes)
        # The scan goes outwards only while there is mass.
        log_densities = np.full(len(_STEPS), -np.inf)
        for near, far in ((-1, 20), (20, 1e3), (1e3, 1e6), (1e6, 1e12), (1e12, np.inf)):
            done = np.flatnonzero(np.abs(_STEPS) <= max(near, 0))
            has_mass = np.where(_STEPS < 0, log_densities[done[0]], log_densities[done[-1]]) > floor - _DEPTH - 30
            is_next = (has_mass | (near < 0)) & (np.abs(_STEPS) > near) & (np.abs(_STEPS) <= far)
            if is_next.any():
                log_densities[is_next] = slices(_STEPS, mode + scale * _STEPS[is_next])
        found = LineScan(modes, _STEPS, log_densities[None], np.empty(0, dtype=int), np.empty((0, 3)))
        marginal = MarginalTable(slices, found, (), tolerance := max(grid.error / 10, 1e-7), _DEPTH)
        # A tail that is still changing its shape says little of which moments exist, so it is followed farther.
        if any(0 < tail.power[0] < 1 for tail in marginal.tails):
            marginal = MarginalTable(slices, found, (), tolerance, 3 * _DEPTH)
        if abs(marginal.log_normaliser[0] - grid.log_total) < grid.error + 1e-6:
            return marginal
    raise Unreliable(TOO_ROUGH)


def _straight(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Spine:
    """The regression of y on x."""
    weights = weights / weights.sum()
    a, b = weights @ x, weights @ y
    variance = weights @ (x - a) ** 2
    slope = weights @ ((x - a) * (y - b)) / variance
    scale = 1.25 * weights @ np.abs(y - b - slope * (x - a))
    steps = np.sqrt(variance) * np.arange(-1.0, 3)
    return Spine(a + steps, b + slope * steps, np.full(4, scale))


class _Slices:
    """The log integral along each line on which one coordinate is fixed. Lines once done guide their neighbours."""

    def __init__(
        self, density: CountedDensity, axis: int, spine: Spine, axes: tuple[SinhAxis, ...], modes: LineModes
    ) -> None:
        self._density, self._axis, self._spine, self._axes, self._floor = density, axis, spine, axes, modes.maximum
        self._limit = density.evaluations + _MOST_POINTS
        centre, scale = spine.at(modes.mode)
        self._known = np.array([modes.mode, centre, np.log(scale)])

    def __call__(self, _: np.ndarray, points: np.ndarray) -> np.ndarray:
        self._require_room(0)
        x = points.ravel()
        base, unit = self._spine.at(x)
        known, centres, log_scales = self._known
        bases, units = self._spine.at(known)
        # The spine may be right far out, as for a Normal, or the nearest line may, as for a funnel.
        guesses = np.array([base + np.interp(x, known, centres - bases), np.interp(x, known, centres)])
        centre = guesses[0]
        if len(far := np.flatnonzero((x < known[0]) | (x > known[-1]))):
            centre[far] = guesses[self._density.across(self._axis, x[far], guesses[:, far]).argmax(0), far]
        scale = unit * np.exp(np.interp(x, known, log_scales - np.log(units)))
        log_masses = self._integrate(x, centre, scale)
        found = np.array([x, centre, np.log(scale)])[:, log_masses > self._floor - 20 * _DEPTH]
        lines = np.concatenate([self._known, found], 1)
        self._known = lines[:, lines[0].argsort()]
        return log_masses.reshape(points.shape)

    def _require_room(self, points: int) -> None:
        if self._density.evaluations + points > self._limit:
            raise Unreliable(TOO_ROUGH)

    def _integrate(self, x: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """By ever finer trapezoid rules, and by panels where those fail. It corrects the centres and scales."""
        log_masses = np.full(len(x), -np.inf)
        todo = np.arange(len(x))

        def correct(new_centre: np.ndarray, new_scale: np.ndarray, is_sound: np.ndarray) -> None:
            is_sound = is_sound & np.isfinite(new_centre + np.log(new_scale))
            centre[todo[is_sound]], scale[todo[is_sound]] = new_centre[is_sound], new_scale[is_sound]

        for inner in self._axes:
            y = centre[todo, None] + scale[todo, None] * inner.z
            rows = RowIntegrals(inner, centre[todo], scale[todo], self._density.across(self._axis, x[todo, None], y))
            log_masses[todo] = rows.log_mass
            new_centre, new_scale, is_lost, _ = rows.fit()
            correct(new_centre, new_scale, ~is_lost & (rows.error < 0.1))
            error = np.maximum(rows.error, 1e3 * (rows.shares[:, 0] + rows.shares[:, -1]))
            todo = todo[is_lost | (error > np.where(rows.log_mass < self._floor - 3 * _DEPTH, 0.1, 1e-5))]
            if not len(todo):
                return log_masses

        def lines(members: np.ndarray, y: np.ndarray) -> np.ndarray:
            self._require_room(y.size)  # lines with many modes each can take any number of panels
            return self._density.slices(self._axis, x[todo])(members, y)

        found = scan(lines, centre[todo], scale[todo])
        maximum = found.modes.maximum
        correct(found.modes.mode, found.modes.scale, maximum > -np.inf)
        log_masses[todo] = (
            maximum + settled(lines, found, 1e-8, rounds=12).log_total if maximum.max() > -np.inf else maximum
        )
        return np.fmax(log_masses, -np.inf)
