"""Piecewise polynomials of many log densities, split until their integrals settle."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from jigo.limits import EPSILON, NEGLIGIBLE_LOG_MASS
from jigo.numerics import lobatto
from jigo.numerics.panels import Panels
from jigo.numerics.quadrature.density import Lines
from jigo.numerics.quadrature.scan import HIDDEN_RISE, LineScan, both_ways, ladder

ROUGH = 1e-2  # the misfit above which a polynomial says nothing
_EDGES = both_ways(np.concatenate([[1.2, 2.8, 5.5, 12], ladder((30, 1e20, 3))]))
_QUARTERS = np.linspace(0, 1, 5)
_ROUNDS = 40
_MOST_PANELS = 600


class LogPanels(Panels):
    """Each member's panels from left to right. Places are offsets from its mode, and values are less its maximum."""

    COLUMNS = ("members", "left", "right", "values", "misfit", "maximum", "log_mass", "slack", "is_final")
    _trusted = 0.0

    def __init__(
        self,
        lines: Lines,
        scan: LineScan,
        members: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        values: np.ndarray | None = None,
    ) -> None:
        """The density is evaluated at the nodes of each panel, unless `values` has a row for it that is not NaN."""
        self.lines, self.scan = lines, scan
        self.members, self.left, self.right = members, left, right
        width, mode, base = right - left, scan.modes.mode[members, None], scan.modes.maximum[members]
        wanted = left[:, None] + width[:, None] * lobatto.NODES
        points = mode + wanted
        self.values = values = np.full(points.shape, np.nan) if values is None else values
        if (new := np.isnan(values[:, 0])).any():
            values[new] = lines(members[new], points[new]) - base[new, None]
        grain = EPSILON * (np.abs(mode[:, 0] + left) + width) / width
        if (far := np.flatnonzero(new & (grain > 1e-12) & (grain < 2e-3))).size:
            values[far] = _unrounded(values[far], (wanted[far] - (points[far] - mode[far])) / width[far, None])

        self.maximum = values.max(1)
        is_empty = self.maximum == -np.inf
        level = values - np.where(is_empty, 0, self.maximum)[:, None]
        density = np.exp(level)
        mean = density @ lobatto.WEIGHTS
        self.log_mass = self.maximum + np.log(mean * width)
        self.misfit = np.where(is_empty, 0, np.fmin(lobatto.misfit(level), np.inf))
        # The relative error of the mass. The rule has twice the degree of the polynomial, hence the square.
        of_rule = np.where(is_empty, 0, lobatto.misfit(density) / mean) ** 2
        self.slack = np.where(self.misfit < ROUGH, self.misfit + of_rule, 1 / np.maximum(mean, 1e-3))
        self.is_final = (grain > 0.1) | (self.slack < 8 * EPSILON * np.abs(base + self.maximum))

    @classmethod
    def across(cls, lines: Lines, scan: LineScan, depth: float) -> LogPanels:
        """Panels that widen away from each mode, as far as the mass above e^−depth, with edges at other modes."""
        low, high = scan.reach(depth)
        scale = scan.modes.scale
        first, last = np.searchsorted(_EDGES, [np.nanmin(low / scale), np.nanmax(high / scale)])
        table = np.clip(scale[:, None] * _EDGES[max(first - 1, 0) : last + 1], low[:, None], high[:, None])
        members, edges = np.repeat(np.arange(len(table)), table.shape[1]), table.ravel()
        if len(scan.other_members):
            members, edges = np.append(members, scan.other_members.repeat(3)), np.append(edges, scan.other_places)
            order = np.lexsort((edges, members))
            members, edges = members[order], edges[order]
        keep = (members[1:] == members[:-1]) & (edges[1:] > edges[:-1])
        return cls(lines, scan, members[1:][keep], edges[:-1][keep], edges[1:][keep])

    @property
    def size(self) -> int:
        return len(self.scan.log_densities)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.members, values, self.size)

    def weigh(self) -> None:
        """Sets each member's log total, and each panel's share and error as parts of it."""
        largest = np.full(self.size, -1e300)
        np.maximum.at(largest, self.members, self.log_mass)
        self.log_total = largest + np.log(self.total(np.exp(self.log_mass - largest[self.members])))
        log_share = self.log_mass - self.log_total[self.members]
        self.share = np.exp(log_share)
        self.error = self.share * self.slack
        # An unresolved local maximum may be the flank of another mode.
        if (rough := np.flatnonzero((self.slack >= ROUGH) & ~self.is_final)).size:
            self.error[rough[self._hidden_rise(rough) + log_share[rough] > -NEGLIGIBLE_LOG_MASS]] = 1

    def _hidden_rise(self, which: np.ndarray) -> np.ndarray:
        """How far above its maximum each panel may rise between its nodes; −inf if it has no local maximum."""
        before, after = np.maximum(which - 1, 0), np.minimum(which + 1, len(self.members) - 1)
        f = np.concatenate([self.values[before, -2:-1], self.values[which], self.values[after, 1:2]], 1)
        f[(before == which) | (self.members[before] != self.members[which]), 0] = np.inf
        f[(after == which) | (self.members[after] != self.members[which]), -1] = np.inf
        left, middle, right = f[:, :-2], f[:, 1:-1], f[:, 2:]
        # Beside an edge, a local maximum that is nearly level with one neighbour hides nothing.
        step = middle - np.minimum(left, right)
        is_maximum = middle - np.maximum(left, right) > np.where(step < np.inf, -1e-9, 1e-3)
        is_maximum &= step > 0.1
        return np.where(is_maximum, middle + HIDDEN_RISE * step, -np.inf).max(1) - self.maximum[which]

    def settle(
        self, is_wanting: Callable[[LogPanels], np.ndarray], rounds: int = _ROUNDS, trusted: float = 0
    ) -> LogPanels:
        """Splits the panels that are wanting, within a bound on their number.

        One whose misfit is under `trusted` is only too steep for the rule, so its parts are read from its polynomial.
        """

        def may_split(_: LogPanels) -> np.ndarray:
            return is_wanting(self) & ~self.is_final & (np.bincount(self.members) < _MOST_PANELS)[self.members]

        self._trusted = trusted
        return self.refine(may_split, rounds)

    def quarters(self, which: np.ndarray) -> LogPanels:
        cuts = _cuts(self.values[which])
        edges = self.left[which, None] * (1 - cuts) + self.right[which, None] * cuts
        values = np.full((len(which), 4, lobatto.SIZE), np.nan)
        if (known := (self.misfit[which] < self._trusted) & (self.maximum[which] > -np.inf)).any():
            t = cuts[known, :-1, None] + np.diff(cuts[known])[..., None] * lobatto.NODES
            coefficients = (self.values[which[known]] @ lobatto.TO_COEFFICIENTS).T
            values[known] = lobatto.polynomial(coefficients[..., None, None], t)
        places = self.members[which].repeat(4), edges[:, :-1].ravel(), edges[:, 1:].ravel()
        parts = LogPanels(self.lines, self.scan, *places, values.reshape(-1, lobatto.SIZE))
        # A small misfit that splitting leaves in three parts of the four is noise in the density.
        misfits = np.sort(parts.misfit.reshape(-1, 4))
        is_noise = (misfits[:, 1] > self.misfit[which] / 10) & (misfits[:, 3] < ROUGH)
        parts.is_final |= is_noise.repeat(4) & (parts.slack < 2 * parts.misfit)
        return parts

    def errors(self) -> np.ndarray:
        """Each member's relative error, from its panels and from the rounding of its values."""
        return self.total(self.error) + EPSILON * (50 + 2 * np.abs(self.scan.modes.maximum + self.log_total))

    def smoothed(self) -> np.ndarray:
        """The normalised log density at the nodes, with each rough panel levelled."""
        level = (self.log_mass - np.log(self.right - self.left))[:, None]
        values = np.where((self.misfit < ROUGH)[:, None], self.values, level)
        return values - self.log_total[self.members, None]


def settled(lines: Lines, scan: LineScan, tolerance: float, rounds: int = _ROUNDS) -> LogPanels:
    """Panels of which none adds more than `tolerance` to the relative error."""
    return LogPanels.across(lines, scan, NEGLIGIBLE_LOG_MASS).settle(lambda panels: panels.error > tolerance, rounds)


def _cuts(values: np.ndarray) -> np.ndarray:
    """Quarters, unless one gap between nodes holds an edge or a jump, which is then cut out and halved."""
    floored = np.maximum(values, -1e300)
    steps = np.abs(floored[:, 1:] - floored[:, :-1])
    gap = steps.argmax(1)
    is_jump = (steps.max(1) > 0.9 * steps.sum(1)) | (steps.max(1) > 1e299)
    # A jump in the gap at either end is left in the narrow part there.
    first, last = np.clip(gap, 1, lobatto.SIZE - 3), np.clip(gap, 1, lobatto.SIZE - 3) + 1
    low, high = lobatto.NODES[first], lobatto.NODES[last]
    around = np.column_stack([0 * low, low, (low + high) / 2, high, 0 * low + 1])
    return np.where(is_jump[:, None], around, _QUARTERS)


def _unrounded(values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The values at the nodes, from those at the floats nearest to them. It matters far from 0."""
    moved = values
    for _ in range(3):
        derivatives = (moved - moved[:, :1]) @ lobatto.TO_DERIVATIVES
        moved = values + shifts * (derivatives - shifts * (derivatives @ lobatto.TO_DERIVATIVES) / 2)
    return np.where(lobatto.misfit(moved)[:, None] < ROUGH, moved, values)
