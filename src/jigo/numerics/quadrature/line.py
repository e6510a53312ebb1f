"""The integral of one density of one variable, or of a plate of them."""

from functools import cached_property

import numpy as np

from jigo.numerics import lobatto
from jigo.numerics.quadrature.coarse import coarse_lines
from jigo.numerics.quadrature.density import CountedDensity, LogDensity, by_member
from jigo.numerics.quadrature.integral import NO_DECAY, NO_MASS, OVERFLOWS, TOO_ROUGH, WORST_ERROR, Integral, Unreliable
from jigo.numerics.quadrature.line_draws import LineDraws
from jigo.numerics.quadrature.log_panels import LogPanels, settled
from jigo.numerics.quadrature.marginal import MarginalTable
from jigo.numerics.quadrature.scan import scan

_TOLERANCE = 3e-10
_MOST_WITH_ISLANDS = 2000  # members, above which the fine scan for islands would take too much memory


def integrate_each(log_density: LogDensity, centre: np.ndarray) -> Integral:
    """The integrals of G densities, together a map from points (n, G) to (n, G), or else `Unreliable`."""
    return LineIntegral(log_density, np.asarray(centre, dtype=float), is_plate=True)


class LineIntegral(Integral):
    @np.errstate(all="ignore")
    def __init__(self, log_density: LogDensity, centre: np.ndarray, is_plate: bool) -> None:
        self._is_plate = is_plate
        density = CountedDensity(log_density)
        lines = density.plate(centre)
        for has_islands in (False, True):
            found = scan(lines, centre, has_islands=has_islands)
            is_missing = found.modes.maximum == -np.inf
            if is_missing.any() and not has_islands and 1 < len(centre) <= _MOST_WITH_ISLANDS:
                continue
            self._require(~is_missing, NO_MASS)
            beyond = found.beyond()
            self._require(beyond < WORST_ERROR, NO_DECAY)
            self._panels = panels = settled(lines, found, _TOLERANCE)
            overflowed, has_edges = _at_edges(panels)
            self._require(overflowed < WORST_ERROR, OVERFLOWS)
            if not has_edges:
                break
            if len(centre) > _MOST_WITH_ISLANDS:
                raise Unreliable("the densities have hard edges, and are too many to search for mass beyond those")
        errors = panels.errors() + beyond + overflowed + 1e-11
        self._require(errors < WORST_ERROR, TOO_ROUGH)
        log_normalisers = found.modes.maximum + panels.log_total
        self.log_normaliser = log_normalisers if is_plate else float(log_normalisers[0])
        self.error, self.evaluations = float(errors.max()), density.evaluations

    def _require(self, holds: np.ndarray, reason: str) -> None:
        if not holds.all():
            raise Unreliable(f"for {(~holds).sum()} of the {len(holds)} labels, {reason}" if len(holds) > 1 else reason)

    @cached_property
    @np.errstate(all="ignore")
    def _node_weights(self) -> np.ndarray:
        panels = self._panels
        width = (panels.right - panels.left)[:, None]
        return np.exp(panels.values - panels.log_total[panels.members, None]) * width * lobatto.WEIGHTS

    def _by_member(self, least: float, *others: np.ndarray) -> list[np.ndarray]:
        """The offsets and weights of the nodes that weigh more than `least`, and others' values there."""
        panels, keep = self._panels, self._node_weights > least
        members = panels.members.repeat(keep.sum(1))
        offsets = panels.left[:, None] + (panels.right - panels.left)[:, None] * lobatto.NODES
        tables = [by_member(members, each[keep], 0.0) for each in (offsets, self._node_weights, *others)]
        tables[1] /= tables[1].sum(1, keepdims=True)
        return tables

    def _arranged(self, offsets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return offsets.T + self._panels.scan.modes.mode, weights.T if self._is_plate else weights[0]

    @cached_property
    def _rule(self) -> tuple[np.ndarray, np.ndarray]:
        return self._arranged(*self._by_member(1e-15))

    @np.errstate(all="ignore")
    def coarse(self) -> tuple[np.ndarray, np.ndarray]:
        panels = self._panels
        bends = (
            panels.smoothed()
            @ lobatto.TO_DERIVATIVES
            @ lobatto.TO_DERIVATIVES
            / (panels.right - panels.left)[:, None] ** 2
        )
        # The curvature of a panel with a kink or noise is not to be believed.
        bends = np.where((panels.misfit < 1e-6)[:, None] & (panels.share > 1e-6)[:, None], np.abs(bends), 0)
        return self._arranged(*coarse_lines(*self._by_member(1e-12, bends)))

    @cached_property
    def _draws(self) -> LineDraws:
        return LineDraws(self._panels)

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        size = self._panels.size
        return self._draws.of(rng, np.arange(size).repeat(count)).reshape(size, count).T

    @cached_property
    def _marginal(self) -> MarginalTable:
        panels = self._panels
        return MarginalTable(panels.lines, panels.scan, (panels.size,) if self._is_plate else (), _TOLERANCE)

    def marginal(self, i: int = 0) -> MarginalTable:
        return (self._marginal,)[i]


def _at_edges(panels: LogPanels) -> tuple[np.ndarray, bool]:
    """Each member's share that may be lost to overflow, and whether any has a true edge with mass beside it.

    It is overflow if a density spreads far, and stops where exp(z) or exp(2z) does or where expit(z) rounds to 1.
    """
    edges = np.flatnonzero(panels.misfit == np.inf)
    if not len(edges):
        return np.zeros(panels.size), False
    members, modes = panels.members[edges], panels.scan.modes
    z = np.abs(modes.mode[members] + panels.left[edges])
    middle = modes.mode + panels.total(panels.share * (panels.left + panels.right) / 2)
    spread = np.abs(z - np.abs(middle[members]))
    is_overflow = ((z > 330) & (z < 750) & (spread > 100)) | ((z > 36) & (z < 37.5) & (spread > 10))
    shares = np.exp(panels.maximum[edges] - panels.log_total[members]) * spread
    return np.bincount(members, is_overflow * shares, panels.size), bool((~is_overflow & _is_near(panels, edges)).any())


def _is_near(panels: LogPanels, edges: np.ndarray) -> np.ndarray:
    """Whether the density at an edge is not negligible, or it falls to 0 there within a few scales of its mode."""
    members = panels.members[edges]
    scale = panels.scan.modes.scale[members]
    return (panels.maximum[edges] > -14) | (np.abs(panels.left[edges]) < 10 * scale)
