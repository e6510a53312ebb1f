"""A flat batch's log density on a grid that holds its every local maximum and minimum."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from jigo.distributions.parts import Atom, Slice
from jigo.distributions.summaries.averages import FEW
from jigo.distributions.summaries.expectation import blocks, kept_by
from jigo.distributions.summaries.integrals import last_gap
from jigo.distributions.summaries.shortcuts import bulk_cdf, is_unimodal, rough_quantiles
from jigo.numerics.minima import dips, distinct_rows, find_minima
from jigo.records import record

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate

# A function of members' positions, and of points whose last dimension runs along those.
AtPoints = Callable[[np.ndarray, np.ndarray], np.ndarray]


@record
class Profile:
    """`log_density` is the log density of value(x), and `cdf` leaves the atoms out. A count is joined up by lines."""

    distribution: Univariate
    log_density: AtPoints
    cdf: AtPoints
    value: AtPoints
    lower: np.ndarray
    upper: np.ndarray
    atoms: np.ndarray
    masses: np.ndarray
    is_unimodal: np.ndarray
    # log |d value / dx|
    log_stretch: AtPoints = lambda _, x: np.zeros(x.shape)

    def of(self, which: np.ndarray) -> Univariate:
        return self.distribution.members(self.lower.shape, which)

    def quantiles(self, which: np.ndarray, p: np.ndarray) -> np.ndarray:
        return np.broadcast_to(rough_quantiles(self.of(which), p), np.broadcast_shapes(p.shape, which.shape))

    def inner_ends(self, which: np.ndarray) -> np.ndarray:
        """The points nearest the support's ends at which a log density can be trusted."""
        lower, upper = self.lower[which], self.upper[which]
        return np.stack([lower + last_gap(lower, upper - lower), upper - last_gap(upper, upper - lower)])

    def looks_single(self, which: np.ndarray) -> np.ndarray:
        """Whether the log densities on the grid never fall and then rise."""
        steps = np.diff(_filled(self.log_density(which, self._grid(which))), axis=0)
        return np.sum(np.logical_or.accumulate(steps < 0) & (steps > 0), axis=0) == 0

    def landscape(self, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rising points, and their log densities, between which the log density only rises or only falls."""
        x = self._grid(which)
        log_densities = _filled(self.log_density(which, x))
        for sign in (-1, 1):
            row, column = dips(sign * log_densities)
            is_real = np.isfinite(log_densities[row, column]) & (x[row, column] < x[-1, column])
            row, column = row[is_real], column[is_real]
            around = (row + np.c_[[-1, 0, 1]], column)

            def signed(
                trial: np.ndarray, open_: np.ndarray, sign: int = sign, members: np.ndarray = which[column]
            ) -> np.ndarray:
                return sign * self.log_density(members[open_], trial)

            x[row, column], least = find_minima(signed, x[around], sign * log_densities[around], 1e-7)
            log_densities[row, column] = sign * least
        return x, log_densities

    def _grid(self, which: np.ndarray) -> np.ndarray:
        is_few = len(self.lower) <= FEW
        count = 7 if self.is_unimodal[which].all() else 61 if is_few else 9
        marks = landmarks(self.of(which), special.ndtr(np.linspace(-3.6, 3.6, count)), with_edges=True)
        lower, upper = self.inner_ends(which)
        marks = np.sort(np.clip(marks, lower, upper), axis=0)
        between = [marks[:-1] + np.diff(marks, axis=0) * part for part in ([] if count == 7 else [0.25, 0.5, 0.75])]
        spread, steps = marks[-1] - marks[0], np.c_[[0.1, 0.3, 1, 4]]
        tails = [
            np.where(np.isinf(end), mark + sign * spread * steps, end + (mark - end) * 1e-3**steps / 2)
            for sign, mark, end in ((-1, marks[0], lower), (1, marks[-1], upper))
        ]
        ends = np.where(np.isinf([lower, upper]), marks[[0, -1]], [lower, upper])
        return distinct_rows(np.clip(np.concatenate([marks, *between, *tails, ends]), -1e300, 1e300))


def landmarks(distribution: Univariate, levels: np.ndarray, with_edges: bool = False) -> np.ndarray:
    """For a flat batch, the quantiles of each part at `levels`. `with_edges` adds both sides of each edge."""
    shape, rows, edges = distribution.batch_shape, [], []
    for part in distribution.parts():
        if isinstance(part, Atom):
            edges.append(np.broadcast_to(part.at, shape))
        elif len(present := np.flatnonzero(np.broadcast_to(part.log_mass(), shape) > -np.inf)):
            rows.append(np.full((len(levels), *shape), np.nan))
            rows[-1][:, present] = rough_quantiles(kept_by(distribution, part, shape, present), levels[:, None])
            edges += [
                np.broadcast_to(end, shape) for end in part.ends() if with_edges and part.family is not distribution
            ]
    if with_edges:
        edges += [np.nextafter(edge, side) for edge in edges for side in (-np.inf, np.inf)]
    points = np.vstack([*rows, *edges])
    is_finite = np.isfinite(points)
    return np.where(is_finite, points, np.where(is_finite, points, np.inf).min(0))


def _filled(log_densities: np.ndarray) -> np.ndarray:
    """A log density that could not be worked out, as where a derivative underflows, takes that of its neighbour."""
    for _ in range(2):
        last_known = np.maximum.accumulate(np.arange(len(log_densities))[:, None] * ~np.isnan(log_densities), axis=0)
        log_densities = np.take_along_axis(log_densities, last_known, 0)[::-1]
    return log_densities.copy()


@functools.singledispatch
def atoms_of(distribution: Univariate) -> np.ndarray:
    """The points at which a density may have atoms, shaped (k, *batch)."""
    points = [
        np.broadcast_to(part.at, distribution.batch_shape)
        for part in distribution.parts()
        if not isinstance(part, Slice)
    ]
    return np.array(points, dtype=float).reshape(len(points), *distribution.batch_shape)


@functools.singledispatch
def profile_of(distribution: Univariate) -> Profile:
    shape = distribution.batch_shape
    lower, upper = (np.broadcast_to(np.asarray(end, dtype=float), shape) for end in distribution.support())
    atoms = masses = np.empty((0, *shape))
    if distribution.has_atoms and not distribution.discrete:
        atoms = np.sort(atoms_of(distribution), axis=0)
        masses = bulk_cdf(distribution, atoms) - bulk_cdf(distribution, np.nextafter(atoms, -np.inf))
        masses[1:] *= atoms[1:] != atoms[:-1]

    def log_density(which: np.ndarray, x: np.ndarray) -> np.ndarray:
        members = distribution.members(shape, which)
        if distribution.discrete:
            x = np.clip(x, lower[which], upper[which])
            below, above = (members.guarded_log_density(np.floor(x) + k) for k in (0, 1))
            return np.where(x % 1 > 0, (1 - x % 1) * below + x % 1 * above, below)
        if not (is_atom := functools.reduce(np.logical_or, (x == each for each in atoms[:, which]), np.False_)).any():
            return np.broadcast_to(members.guarded_log_density(x), x.shape)
        sides = (members.guarded_log_density(np.where(is_atom, np.nextafter(x, end), x)) for end in (-np.inf, np.inf))
        return np.maximum(*sides)

    def cdf(which: np.ndarray, x: np.ndarray) -> np.ndarray:
        members = distribution.members(shape, which)
        if distribution.discrete:
            nearest, part = np.divmod(np.clip(x, -1e300, 1e300) + 0.5, 1)
            return bulk_cdf(members, nearest - 1) + part * np.exp(members.guarded_log_density(nearest))
        passed = (mass[which] * (at[which] <= x) for at, mass in zip(atoms, masses, strict=True))
        return bulk_cdf(members, x) - sum(passed)

    unimodal = np.broadcast_to(is_unimodal(distribution), shape)
    margin = 0.5 * distribution.discrete
    return Profile(
        distribution, log_density, cdf, lambda _, x: x, lower - margin, upper + margin, atoms, masses, unimodal
    )


def mode_of(distribution: Univariate) -> np.ndarray:
    """Each member's most probable value, for a flat batch. NaN marks a tie between separate values."""
    profile = profile_of(distribution)
    modes = np.concatenate([_modes(profile, which) for which in blocks(len(profile.lower), 64)])
    if len(profile.atoms):
        # A probability and a density cannot be compared, so an atom among densities must hold a majority.
        heaviest, most = np.take_along_axis(profile.atoms, profile.masses.argmax(0)[None], 0)[0], profile.masses.max(0)
        modes = np.select([most > 0.5, most > 0], [heaviest, np.nan], modes)
    return np.where(np.isnan(modes), np.nan, profile.value(np.arange(len(modes)), modes))


def _modes(profile: Profile, which: np.ndarray) -> np.ndarray:
    x, log_densities = profile.landscape(which)
    maximum = log_densities.max(0)
    is_highest = log_densities >= maximum - (1e-11 if profile.distribution.discrete else 1e-9)
    first, last = np.where(is_highest, x, np.inf).min(0), np.where(is_highest, x, -np.inf).max(0)
    mode = np.take_along_axis(x, log_densities.argmax(0)[None], 0)[0]
    if profile.distribution.discrete:
        below, above = (profile.log_density(which, np.round(mode) + k) for k in (0, 1))
        return np.where(last - first > 2, np.nan, np.round(mode) + (above >= below - 1e-12) + 0.0)
    mode = np.select([is_highest[0], is_highest[-1]], [profile.lower[which], profile.upper[which]], mode)
    # Two modes are one if next to no probability lies between them, and two poles are a tie.
    between = np.zeros(len(which))
    if len(apart := np.flatnonzero(first < last)):
        between[apart] = np.diff(profile.cdf(which[apart], np.stack([first[apart], last[apart]])), axis=0)[0]
    return np.where(between > 1e-3, np.nan, mode)
