"""The most probable value of a composite, on arrays. NaN marks a tie between separate values.

Candidate points run along the first dimension of an array, ahead of the batch.
"""

from collections.abc import Callable, Sequence

import numpy as np

from jigo.distributions.formulas import LOG_2
from jigo.distributions.parts import Atom, Slice, SliceOrAtom, log_atom, log_sum
from jigo.distributions.vector.categories import Categories
from jigo.expr import Value

_HALVINGS = 60


def of_slice(part: Slice, shape: tuple[int, ...]) -> np.ndarray:
    """One of the highest points of a slice."""
    points = _candidates(part, shape)
    return _highest(points, part.family.guarded_log_density(points))


def of_parts(parts: Sequence[SliceOrAtom], shape: tuple[int, ...], whole: bool) -> np.ndarray:
    """A probability and a density cannot be compared, so an atom among densities must hold a majority."""
    slices = [part for part in parts if isinstance(part, Slice)]
    atoms = [np.broadcast_to(part.at, shape) for part in parts if isinstance(part, Atom)]

    def log_density(x: np.ndarray) -> np.ndarray:
        terms = [_log_density(part, x) for part in slices]
        return np.broadcast_to(log_sum([*terms, log_atom(parts, x)] if whole else terms), x.shape)

    points = np.concatenate([_candidates(part, shape) for part in slices])
    if len(slices) > 1:
        modes = np.sort([of_slice(part, shape) for part in slices], axis=0)
        points = np.concatenate([points, _climbed(modes, log_density, whole)])
    if whole:
        points = np.stack([*points, *atoms])
        return _sole_highest(points, log_density(points), resolution=1.0)
    log_densities = log_density(points)
    # Two modes are one if next to no probability lies between them.
    mode = _sole_highest(points, log_densities, resolution=1e-3 * np.exp(-log_densities.max(0)))
    if not atoms:
        return mode
    points = np.stack(atoms)
    masses = np.broadcast_to(log_atom(parts, points), points.shape)
    return np.select([masses.max(0) > -LOG_2, masses.max(0) > -np.inf], [_highest(points, masses), np.nan], mode)


def _log_density(part: Slice, x: np.ndarray) -> np.ndarray:
    is_inside = (part.lower <= x) & (x <= part.upper) & (part.log_weight > -np.inf)
    return np.where(is_inside, part.log_weight + part.family.guarded_log_density(x), -np.inf)


def _candidates(part: Slice, shape: tuple[int, ...]) -> np.ndarray:
    """A simple family has one mode, or is flat, or is highest at an end. Categories may be any shape."""
    lower, upper = (np.broadcast_to(end, shape) for end in part.ends())
    if isinstance(part.family, Categories):
        return np.stack([np.clip(k, lower, upper) for k in range(part.family.count)])
    mode = np.minimum(np.fmax(part.family.mode_formula(), lower), upper)
    return np.stack([np.where(np.isnan(part.family.mode_formula()), end, mode) for end in (lower, upper)])


def _climbed(modes: np.ndarray, log_density: Callable[[np.ndarray], np.ndarray], whole: bool) -> np.ndarray:
    """The modes reached from the components' modes and from between them, by ever shorter steps."""
    x = np.concatenate([modes, (modes[1:] + modes[:-1]) / 2])
    step = (modes[-1] - modes[0]) / 4
    for _ in range(_HALVINGS):
        trials = np.stack([x + k * step for k in (0, -2, -1, 1, 2)])
        trials = np.round(trials) if whole else trials
        x = np.take_along_axis(trials, log_density(trials).argmax(0)[None], 0)[0]
        step = np.ceil(step / 2) if whole else step / 2
    return np.concatenate([x, x + 1]) if whole else x


def _highest(points: np.ndarray, log_densities: Value) -> np.ndarray:
    return np.take_along_axis(points, np.broadcast_to(log_densities, points.shape).argmax(0)[None], 0)[0]


def _sole_highest(points: np.ndarray, log_densities: np.ndarray, resolution: Value) -> np.ndarray:
    """The highest point, unless another that is more than `resolution` away is as high."""
    is_highest = log_densities >= log_densities.max(0) - 1e-12
    first, last = np.where(is_highest, points, np.inf).min(0), np.where(is_highest, points, -np.inf).max(0)
    return np.where(
        last - first > resolution, np.nan, np.where(last - first == 1, last, _highest(points, log_densities))
    )
