"""The integral of a density of two variables."""

from functools import cached_property

import numpy as np

from jigo.numerics.quadrature import rays
from jigo.numerics.quadrature.coarse import coarse_plane
from jigo.numerics.quadrature.density import CountedDensity, LogDensity
from jigo.numerics.quadrature.grid import TARGET, PlaneGrid, grids
from jigo.numerics.quadrature.integral import NO_DECAY, OTHER_MODE, TOO_ROUGH, WORST_ERROR, Integral, Unreliable
from jigo.numerics.quadrature.marginal import MarginalTable
from jigo.numerics.quadrature.plane_draws import PlaneDraws
from jigo.numerics.quadrature.plane_marginals import plane_marginal
from jigo.numerics.quadrature.plane_modes import climb

_HEAD_START = 6000  # points, for the grids whose rows run along the first coordinate


class PlaneIntegral(Integral):
    @np.errstate(all="ignore")
    def __init__(self, log_density: LogDensity, centre: np.ndarray) -> None:
        density = CountedDensity(log_density)
        point, frame, log_value, leads = rays.start(density, centre)
        (mode,), (frame,), _ = climb(lambda _, x: density.at(x), point, frame, log_value)
        self._grid = grid = _best_grid(density, mode, frame)
        outside = rays.search(grid, mode, frame, leads)
        self.log_normaliser, self.evaluations = grid.log_total, density.evaluations
        self.error = grid.error + 3 * outside + 1e-7 + 1e-15 * abs(grid.log_total)
        if not self.error < WORST_ERROR:
            raise Unreliable(OTHER_MODE if outside > grid.error else TOO_ROUGH)
        self._marginals: dict[int, MarginalTable] = {}

    def _points(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.column_stack((y, x) if self._grid.outer else (x, y))

    @cached_property
    def _rule(self) -> tuple[np.ndarray, np.ndarray]:
        grid = self._grid
        keep = grid.weights > 1e-12
        return self._points(grid.x.repeat(keep.sum(1)), grid.y[keep]), grid.weights[keep] / grid.weights[keep].sum()

    def coarse(self) -> tuple[np.ndarray, np.ndarray]:
        return self._coarse

    @cached_property
    @np.errstate(all="ignore")
    def _coarse(self) -> tuple[np.ndarray, np.ndarray]:
        x, y, weights = coarse_plane(self._grid.x, self._grid.y, self._grid.weights)
        return self._points(x, y), weights

    @cached_property
    def _draws(self) -> PlaneDraws:
        return PlaneDraws(self._grid)

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self._draws.draw(rng, count)

    @np.errstate(all="ignore")
    def marginal(self, i: int = 0) -> MarginalTable:
        if i not in self._marginals:
            self._marginals[i] = plane_marginal(self._grid, (0, 1)[i])
        return self._marginals[i]


def _best_grid(density: CountedDensity, mode: np.ndarray, frame: np.ndarray) -> PlaneGrid:
    """A funnel or a banana is easy with the rows one way and hard the other, so the two ways race."""
    racers = {outer: grids(density, outer, mode, frame) for outer in (1, 0)}
    spent = {1: -_HEAD_START, 0: 0}
    best = None
    while racers:
        outer = min(racers, key=spent.__getitem__)
        before = density.evaluations
        if (grid := next(racers[outer], None)) is None:
            del racers[outer]
            continue
        spent[outer] += density.evaluations - before
        if best is None or grid.error < best.error:
            best = grid
        # The target is worth less as it costs more.
        if best.error < min(TARGET * max(density.evaluations / 10_000, 1), WORST_ERROR / 2):
            break
    if best is None or not best.error < WORST_ERROR:
        raise Unreliable(NO_DECAY if best is None or best.cut > 1e-2 else TOO_ROUGH)
    return best
