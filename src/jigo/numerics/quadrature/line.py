"""The integral of one density of one variable, or of a plate of them."""

from functools import cached_property

import numpy as np

from jigo.numerics.quadrature import lobatto
from jigo.numerics.quadrature.coarse import coarse_lines
from jigo.numerics.quadrature.density import Density, LogDensity, by_member
from jigo.numerics.quadrature.integral import NO_DECAY, NO_MASS, OVERFLOWS, TOO_ROUGH, WORST_ERROR, Integral, Unreliable
from jigo.numerics.quadrature.line_draws import LineDraws
from jigo.numerics.quadrature.marginal import Marginal
from jigo.numerics.quadrature.panels import Panels, settled
from jigo.numerics.quadrature.survey import survey

_TOLERANCE = 3e-10
_MOST_WITH_ISLANDS = 2000  # members, above which the fine scan for islands would take too much memory


def integrate_each(log_density: LogDensity, centre: np.ndarray) -> Integral:
    """The integrals of G densities, together a map from points (n, G) to (n, G), or else `Unreliable`."""
    return LineIntegral(log_density, np.asarray(centre, dtype=float), is_plate=True)


class LineIntegral(Integral):
    @np.errstate(all="ignore")
    def __init__(self, log_density: LogDensity, centre: np.ndarray, is_plate: bool) -> None:
        self._is_plate = is_plate
        density = Density(log_density)
        lines = density.plate(centre)
        for has_islands in (False, True):
            found = survey(lines, centre, has_islands=has_islands)
            is_missing = found.summit.top == -np.inf
            if is_missing.any() and not has_islands and 1 < len(centre) <= _MOST_WITH_ISLANDS:
                continue
            self._require(~is_missing, NO_MASS)
            beyond = found.beyond()
            self._require(beyond < WORST_ERROR, NO_DECAY)
            self._panels = panels = settled(lines, found, _TOLERANCE)
            if not len(panels.edges()):
                break
            self._require(~_overflows(panels), OVERFLOWS)
            if len(centre) > _MOST_WITH_ISLANDS:
                raise Unreliable("the densities have hard edges, and are too many to search for mass beyond those")
        errors = panels.errors() + beyond + 1e-11
        self._require(errors < WORST_ERROR, TOO_ROUGH)
        log_normalisers = found.summit.top + panels.log_total
        self.log_normaliser = log_normalisers if is_plate else float(log_normalisers[0])
        self.error, self.evaluations = float(errors.max()), density.evaluations

    def _require(self, holds: np.ndarray, reason: str) -> None:
        if not holds.all():
            raise Unreliable(f"for {(~holds).sum()} of the {len(holds)} labels, {reason}" if len(holds) > 1 else reason)

    @cached_property
    @np.errstate(all="ignore")
    def _offsets_and_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """One row for each member."""
        panels = self._panels
        width = (panels.right - panels.left)[:, None]
        weights = np.exp(panels.values - panels.log_total[panels.members, None]) * width * lobatto.WEIGHTS
        keep = weights > 1e-15
        members = panels.members.repeat(keep.sum(1))
        offsets = panels.left[:, None] + width * lobatto.NODES
        weights = by_member(members, weights[keep], 0.0)
        return by_member(members, offsets[keep], 0.0), weights / weights.sum(1, keepdims=True)

    def _arranged(self, offsets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return offsets.T + self._panels.survey.summit.mode, weights.T if self._is_plate else weights[0]

    @cached_property
    def _rule(self) -> tuple[np.ndarray, np.ndarray]:
        return self._arranged(*self._offsets_and_weights)

    def coarse(self) -> tuple[np.ndarray, np.ndarray]:
        return self._arranged(*coarse_lines(*self._offsets_and_weights))

    @cached_property
    def _draws(self) -> LineDraws:
        return LineDraws(self._panels)

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        size = self._panels.size
        return self._draws.of(rng, np.arange(size).repeat(count)).reshape(size, count).T

    @cached_property
    def _marginal(self) -> Marginal:
        panels = self._panels
        return Marginal(panels.lines, panels.survey, (panels.size,) if self._is_plate else (), _TOLERANCE)

    def marginal(self, i: int = 0) -> Marginal:
        return (self._marginal,)[i]


def _overflows(panels: Panels) -> np.ndarray:
    """Which members spread far, and stop dead about where exp(z) or exp(2z) overflows or expit(z) rounds to 1."""
    edges = panels.edges()
    members = panels.members[edges]
    z = np.abs(panels.survey.summit.mode[members] + panels.left[edges])
    middle = panels.survey.summit.mode + panels.total(panels.share * (panels.left + panels.right) / 2)
    spread = np.abs(z - np.abs(middle[members]))
    is_overflow = ((330 < z) & (z < 750) & (spread > 100)) | ((36 < z) & (z < 37.5) & (spread > 10))
    return np.bincount(members, is_overflow, panels.size) > 0
