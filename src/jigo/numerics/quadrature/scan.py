"""Where the mass of many functions of one variable lies: a mode, a scale, the other modes and the reach."""

import numpy as np

from jigo.limits import NEGLIGIBLE_LOG_MASS
from jigo.numerics.quadrature.density import Lines
from jigo.records import record

# A mode seen from afar may rise by so many times the step from its lower neighbour.
HIDDEN_RISE = 100.0
_ZOOMS = 40


def ladder(*stretches: tuple[float, float, float]) -> np.ndarray:
    """Distances that grow geometrically, through stretches of (start, stop, ratio)."""
    return np.exp(np.concatenate([np.arange(*np.log(each)) for each in stretches]))


def both_ways(distances: np.ndarray) -> np.ndarray:
    return np.concatenate([-distances[::-1], [0], distances])


FIRST = both_ways(ladder((1e-13, 2e-3, 30), (1e-2, 1e2, 2), (2e2, 1e15, 12)))
_ZOOM = both_ways(ladder((1e-10, 1e-3, 10), (2e-3, 0.3, 3)))
_EVEN = np.linspace(0, 1, 11)
# A second bump of the same width shows as a local maximum at any ratio under 2; narrower ones need finer steps.
_SCAN = both_ways(ladder((1, 1e3, 1.3), (1.2e3, 1e9, 1.8), (2e9, 1e19, 10)))
# An island gives no sign of itself from outside.
_FINE = both_ways(ladder((1e-9, 1e-2, 1.3), (1e-2, 1e4, 1.01), (1e4, 1e19, 1.3)))


@record
class LineModes:
    """A point near the mode of each function, the log density there, and a width like a Normal's sd."""

    mode: np.ndarray
    maximum: np.ndarray
    scale: np.ndarray


def locate(lines: Lines, members: np.ndarray, z: np.ndarray, f: np.ndarray) -> LineModes:
    """Zooms in on the best of sorted points z with values f, until several lie within 1 of the maximum."""
    modes = LineModes(*np.empty((3, len(z))))
    unsolved = np.arange(len(z))
    for _ in range(_ZOOMS):
        rows, columns, best = np.arange(len(z)), np.arange(z.shape[1]), f.argmax(1)
        mode, maximum = z[rows, best], f[rows, best]
        is_low, is_left = f < (maximum - 1 - 1e-13 * np.abs(maximum))[:, None], columns < best[:, None]
        before, after = ((is_low & is_left) * columns).max(1), np.where(is_low & ~is_left, columns, columns[-1]).min(1)
        low, high = z[rows, before], z[rows, after]
        width, plateau = high - low, z[rows, after - 1] - z[rows, before + 1]
        modes.mode[unsolved], modes.maximum[unsolved] = mode, maximum
        modes.scale[unsolved] = np.maximum(np.sqrt(np.abs(width * plateau)) / 2.8, 0.1 * width)
        is_open = (plateau < 0.15 * width) & (width > 1e-14 * np.abs(mode)) & (maximum > -np.inf)
        if not is_open.any():
            break
        guess = vertex(low, mode, high, f[rows, before], maximum, f[rows, after])[0]
        guess = np.where((low < guess) & (guess < high), guess, mode)
        z = np.concatenate([guess[:, None] + width[:, None] * _ZOOM, low[:, None] + width[:, None] * _EVEN], 1)
        z[:, 0] = mode
        z, unsolved = np.sort(z[is_open]), unsolved[is_open]
        f = lines(members[unsolved], z)
    return modes


def vertex(*points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The place, log density and curvature −f″ of the parabola through three places and their three values."""
    a, b, c, fa, fb, fc = points
    rise, fall = (fb - fa) / (b - a), (fc - fb) / (c - b)
    curvature = 2 * (rise - fall) / (c - a)
    step = (a - b) / 2 + rise / curvature
    return b + step, fb + curvature * step * step / 2, curvature


def local_maxima(f: np.ndarray, floor: np.ndarray | float, rise: float = HIDDEN_RISE) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the local maxima that might rise above each row's floor."""
    rows, columns = np.nonzero((f[:, 1:-1] > f[:, :-2]) & (f[:, 1:-1] >= f[:, 2:]))
    log_density = f[rows, columns + 1]
    step = log_density - np.minimum(f[rows, columns], f[rows, columns + 2])
    matters = log_density + rise * step > np.broadcast_to(floor, len(f))[rows]
    return rows[matters], columns[matters] + 1


@record
class LineScan:
    """What scans of every scale show. Places are offsets from the mode."""

    modes: LineModes
    steps: np.ndarray  # of the scan about the mode, in scales
    log_densities: np.ndarray  # (members, steps)
    other_members: np.ndarray  # the member that each other mode belongs to
    other_places: np.ndarray  # (modes, 3): each other mode between its neighbours

    def __post_init__(self) -> None:
        # The mass about each point of the scan, roughly, as a log ratio to that about the mode.
        self._shares = self.log_densities - self.modes.maximum[:, None] + np.log(np.maximum(np.abs(self.steps), 1))

    def reach(self, depth: float) -> tuple[np.ndarray, np.ndarray]:
        """The offsets between which lies all mass above e^−depth."""
        rows = np.arange(len(self.log_densities))
        ends = []
        for shares, steps in ((self._shares, self.steps), (self._shares[:, ::-1], self.steps[::-1])):
            last = (shares > -depth).argmax(1)
            beyond = np.maximum(last - 1, 0)
            # A density that stops where it is already negligible has overflowed, and has no edge to find.
            has_overflowed = (shares[rows, beyond] == -np.inf) & (shares[rows, last] < -NEGLIGIBLE_LOG_MASS)
            ends.append(steps[np.where(has_overflowed, last, beyond)] * self.modes.scale)
        np.minimum.at(ends[0], self.other_members, self.other_places[:, 0])
        np.maximum.at(ends[1], self.other_members, self.other_places[:, 2])
        return ends[0], ends[1]

    def beyond(self) -> np.ndarray:
        """The share of mass past the last finite points, were each tail a power. Infinite if one does not fall."""
        rows = np.arange(len(self.log_densities))
        total = np.zeros(len(rows))
        for shares, steps in ((self._shares, self.steps), (self._shares[:, ::-1], self.steps[::-1])):
            last = np.minimum((shares > -np.inf).argmax(1), len(steps) - 2)
            share = shares[rows, last]
            decay = (shares[rows, last + 1] - share) / np.log(steps[last] / steps[last + 1])
            is_tail = (last == 0) | ((share < -NEGLIGIBLE_LOG_MASS) & (np.abs(steps[last]) > 30) & np.isfinite(decay))
            total += np.where(is_tail, np.where(decay > 1e-3, np.exp(share) / decay, np.inf), 0)
        return total


def scan(lines: Lines, centre: np.ndarray, unit: np.ndarray | float = 1.0, has_islands: bool = False) -> LineScan:
    """Scans about each centre, finds a mode, and scans about that."""
    members = np.arange(len(centre))
    for first in (FIRST, _FINE)[has_islands:]:
        z = centre[:, None] + np.multiply.outer(unit, first)
        f = lines(members, z)
        if (f > -np.inf).any():
            break
    modes = locate(lines, members, z, f)
    mode, floor = modes.mode, modes.maximum - NEGLIGIBLE_LOG_MASS
    steps = _FINE if has_islands else _SCAN
    around = mode[:, None] + modes.scale[:, None] * steps
    log_densities = lines(members, around)
    owners, found = [], []
    for points, values in ((z, f), (around, log_densities)):
        rows, columns = local_maxima(values, floor)
        offsets = points[rows[:, None], columns[:, None] + np.arange(-1, 2)] - mode[rows, None]
        is_other = np.abs(offsets[:, 1]) > 2 * modes.scale[rows]
        is_other &= (offsets[:, 0] * offsets[:, 2] > 0) | (values[rows, columns] > modes.maximum[rows])
        owners.append(rows[is_other])
        found.append(offsets[is_other])
    return LineScan(modes, steps, log_densities, np.concatenate(owners), np.concatenate(found))
