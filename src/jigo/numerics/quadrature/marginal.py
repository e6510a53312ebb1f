"""Normalised densities of one variable as tables, with each tail right relative to itself."""

import zlib
from functools import cached_property

import numpy as np

from jigo.limits import NEGLIGIBLE_LOG_MASS
from jigo.numerics import lobatto
from jigo.numerics.quadrature.density import Lines, by_member, places
from jigo.numerics.quadrature.line_draws import LineDraws
from jigo.numerics.quadrature.log_panels import ROUGH, LogPanels
from jigo.numerics.quadrature.scan import LineScan
from jigo.numerics.quadrature.tails import Tail

_SMALLEST_TAIL = 1e-13
_LONGEST_FALL = 36.0  # of the log density, that one rule can integrate


class MarginalTable:
    """A batch of `shape`. Each method takes the members' indices, and points of the same shape.

    The log density is tabulated down to e^−depth, and continued by its derivative from there.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, lines: Lines, scan: LineScan, shape: tuple[int, ...], tolerance: float, depth: float = 200
    ) -> None:
        def is_wanting(panels: LogPanels) -> np.ndarray:
            scale = scan.modes.scale[panels.members]
            log_density = panels.maximum + np.log(scale) - panels.log_total[panels.members]
            nearby = np.where(panels.misfit < np.inf, np.maximum(panels.share, np.exp(log_density) / 10), 0)
            is_wide = panels.right - panels.left > (scale + np.abs(panels.left)) / 20
            is_misfit = (panels.misfit > 100 * tolerance) & (
                panels.log_mass - panels.log_total[panels.members] > -depth
            )
            return (panels.error > tolerance * np.maximum(nearby, _SMALLEST_TAIL)) | (is_misfit & is_wide)

        self.shape = shape
        self._panels = panels = LogPanels.across(lines, scan, depth).settle(is_wanting, trusted=tolerance / 10)
        del panels.lines  # so that the table neither holds the data nor fails to pickle
        self.log_normaliser = scan.modes.maximum + panels.log_total
        self._modes = scan.modes.mode
        self._everyone = everyone = np.arange(panels.size)

        # The table runs from the first panel that matters to the last.
        log_share = panels.log_mass - panels.log_total[panels.members]
        matters = np.flatnonzero(log_share > np.where(panels.misfit < ROUGH, -depth, -2 * NEGLIGIBLE_LOG_MASS))
        first = matters[np.searchsorted(panels.members[matters], everyone)]
        last = matters[np.searchsorted(panels.members[matters], everyone, "right") - 1]
        index = np.arange(len(log_share))
        keep = (first[panels.members] <= index) & (index <= last[panels.members])
        values, left, right = panels.smoothed(), panels.left, panels.right
        # A density that falls to 0 at an edge is negligible just short of it.
        outside = np.column_stack([left[first], right[last]]) + scan.modes.scale[:, None] * [-1e-3, 1e-3]
        is_cut = (panels.misfit >= ROUGH) | (panels.maximum > -20)
        has_edge = np.array([is_cut[first], is_cut[last]]) | (
            -np.inf == lines(everyone, self._modes[:, None] + outside).T
        )
        self.tails = (
            Tail.after(-right[first], -left[first], values[first, ::-1], has_edge[0]),
            Tail.after(left[last], right[last], values[last], has_edge[1]),
        )
        self._members, self._left, self._right = panels.members[keep], left[keep], right[keep]
        self._values = np.maximum(values[keep], -1e300)
        self._coefficients = ((self._values - self._values[:, :1]) @ lobatto.TO_COEFFICIENTS).T
        self._last = np.bincount(self._members).cumsum() - 1
        self._first = np.append(0, self._last[:-1] + 1)

        # The log mass on each side of every panel, summed from the outside in.
        blocks = np.array_split(np.arange(len(self._members)), len(self._members) // 2000 + 1)
        masses = np.concatenate([self._log_between(each, self._left[each], self._right[each]) for each in blocks])
        masses = by_member(self._members, masses, -np.inf)
        below, above = (tail.log_moment(everyone, tail.reach) for tail in self.tails)
        self._place = place = places(self._members)
        self._below = np.logaddexp.accumulate(np.column_stack([below, masses]), 1)[self._members, place]
        self._above = np.logaddexp.accumulate(np.column_stack([above, masses[:, ::-1]]), 1)[self._members, -2 - place]

    def support(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = (np.where(tail.at_reach > -np.inf, np.inf, tail.reach) for tail in self.tails)
        return self._modes - low, self._modes + high

    @cached_property
    def checksum(self) -> int:
        """Tells one table from another."""
        return zlib.crc32(np.column_stack([self._modes[self._members] + self._left, self._values]).tobytes())

    def _search(self, members: np.ndarray, rising: np.ndarray, value: np.ndarray) -> np.ndarray:
        """Each member's last panel at which `rising` is at most the value, or else its first."""
        low, high = self._first[members], self._last[members]
        if len(self._first) == 1:
            return np.maximum(np.searchsorted(rising, value, "right") - 1, 0)
        for _ in range(int(self._place.max()).bit_length()):
            middle = (low + high + 1) // 2
            is_before = rising[middle] <= value
            low, high = np.where(is_before, middle, low), np.where(is_before, high, np.maximum(middle - 1, low))
        return low

    def _inside(self, panel: np.ndarray, offset: np.ndarray) -> np.ndarray:
        t = np.clip((offset - self._left[panel]) / (self._right[panel] - self._left[panel]), 0, 1)
        value = self._values[panel, 0] + lobatto.polynomial(self._coefficients[:, panel], t)
        return np.where(value > -1e300, value, -np.inf)

    def _log_between(self, panel: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The log mass between two offsets in one panel. A steep one is cut short where the rest is negligible."""
        rise = self._values[panel, -1] - self._values[panel, 0]
        length = np.minimum(high - low, _LONGEST_FALL * (self._right[panel] - self._left[panel]) / np.abs(rise))
        start = np.where(rise > 0, high - length, low)
        values = self._inside(panel, start + np.multiply.outer(lobatto.NODES, length))
        maximum = np.maximum(values.max(0), -1e300)
        return maximum + np.log(np.tensordot(lobatto.WEIGHTS, np.exp(values - maximum), 1) * length)

    @np.errstate(all="ignore")
    def log_density(self, members: np.ndarray, x: np.ndarray) -> np.ndarray:
        offset = x - self._modes[members]
        value = self._inside(self._search(members, self._left, offset), offset)
        for tail, distance in zip(self.tails, (-offset, offset), strict=True):
            value = np.where(distance > tail.reach[members], tail.log_density(members, distance), value)
        return value

    @np.errstate(all="ignore")
    def log_tail(self, members: np.ndarray, x: np.ndarray, is_upper: bool) -> np.ndarray:
        """log P(X > x) or log P(X ≤ x)."""
        offset = x - self._modes[members]
        panel = self._search(members, self._left, offset)
        left, right = self._left[panel], self._right[panel]
        within = np.clip(offset, left, right)
        # The smaller tail is summed, and the larger is what it leaves.
        is_above = self._above[panel] < self._below[panel]
        is_above = np.where(np.maximum(self._above[panel], self._below[panel]) < -0.1, is_upper, is_above)
        part = self._log_between(panel, np.where(is_above, within, left), np.where(is_above, right, within))
        value = np.logaddexp(part, np.where(is_above, self._above[panel], self._below[panel]))
        for tail, distance in zip(self.tails, (-offset, offset), strict=True):
            value = np.where(distance > tail.reach[members], tail.log_moment(members, distance), value)
        return np.where(is_above == is_upper, value, np.log1p(-np.exp(np.minimum(value, 0))))

    @np.errstate(all="ignore")
    def quantile_guess(self, members: np.ndarray, p: np.ndarray, q: np.ndarray) -> np.ndarray:
        """A point in the panel that has probability p below it and q above, as if that were exponential."""
        panel = np.where(
            p <= q, self._search(members, self._below, np.log(p)), self._search(members, -self._above, -np.log(q))
        )
        panel = np.minimum(panel + ((p > q) & (self._above[panel] > np.log(q))), self._last[members])
        values, width = self._values[panel], self._right[panel] - self._left[panel]
        values = np.where((p <= q)[..., None], values, values[..., ::-1])
        cells = np.exp((values[..., 1:] + values[..., :-1]) / 2) * lobatto.GAPS * width[..., None]
        needed = np.where(p <= q, p - np.exp(self._below[panel]), q - np.exp(self._above[panel]))
        t = np.nan_to_num(np.clip((needed[..., None] - cells.cumsum(-1)) / cells + 1, 0, 1)) @ lobatto.GAPS
        return self._modes[members] + self._left[panel] + width * np.where(p <= q, t, 1 - t)

    @cached_property
    @np.errstate(all="ignore")
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Every member's mean and variance: inf where a moment diverges, and NaN where it has no value."""
        width = (self._right - self._left)[:, None]
        offsets = self._left[:, None] + width * lobatto.NODES
        weights = np.exp(self._values) * width * lobatto.WEIGHTS
        (low, high), squares = (
            [np.exp(tail.log_moment(self._everyone, tail.reach, order)) for tail in self.tails] for order in (1, 2)
        )
        mean = np.bincount(self._members, np.vecdot(weights, offsets)) + high - low
        variance = np.bincount(self._members, np.vecdot(weights, (offsets - mean[self._members, None]) ** 2))
        return self._modes + mean, np.where(np.isinf(mean), np.inf, variance + sum(squares))

    @cached_property
    @np.errstate(all="ignore")
    def modes(self) -> np.ndarray:
        """Every member's highest point, or NaN where it is level there."""
        panel = self._first + by_member(self._members, self._values.max(1), -np.inf).argmax(1)
        # The highest node may be an end, with the mode just inside the next panel.
        panels = np.clip(panel + np.arange(-1, 2)[:, None], self._first, self._last)
        values = self._values[panels]
        derivatives = (values - values[..., :1]) @ lobatto.TO_DERIVATIVES
        first, second = (
            np.moveaxis(each @ lobatto.TO_COEFFICIENTS, -1, 0)
            for each in (derivatives, derivatives @ lobatto.TO_DERIVATIVES)
        )
        t = lobatto.NODES[values.argmax(-1)]
        for _ in range(5):
            curvature = lobatto.polynomial(second, t)
            t = np.clip(t - np.where(curvature < 0, lobatto.polynomial(first, t) / curvature, 0), 0, 1)
        offsets = self._left[panels] + t * (self._right - self._left)[panels]
        best = offsets[self._inside(panels, offsets).argmax(0), self._everyone]
        is_highest = self._values.min(1) > self._values[panel].max(1)[self._members] - 1e-12
        is_level = (
            np.bincount(self._members, is_highest * (self._right - self._left)) > self._panels.scan.modes.scale / 100
        )
        return np.where(is_level, np.nan, self._modes + best)

    @cached_property
    def _draws(self) -> LineDraws:
        return LineDraws(self._panels)

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator, members: np.ndarray) -> np.ndarray:
        return self._draws.of(rng, members.ravel()).reshape(members.shape)
