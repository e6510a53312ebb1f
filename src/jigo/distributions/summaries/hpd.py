"""The smallest region that holds a given probability, for each member of a flat batch."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from jigo.distributions.summaries import levels
from jigo.distributions.summaries.averages import FEW
from jigo.distributions.summaries.expectation import blocks
from jigo.distributions.summaries.pieces import Pieces
from jigo.distributions.summaries.profile import Profile, profile_of
from jigo.numerics.minima import ranks_within

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate

# A total that falls short of a probability by no more than this has reached it.
_SLACK = 1e-13


@functools.singledispatch
def regions_of(distribution: Univariate, prob: np.ndarray) -> Pieces:
    profile = profile_of(distribution)
    found = _of_counts(profile, prob) if profile.distribution.discrete else _of_density(profile, prob)
    return found.mapped(profile.value)


def _of_density(profile: Profile, prob: np.ndarray) -> Pieces:
    """Atoms are denser than any density, so they come first, from the heaviest."""
    order = np.argsort(-profile.masses, axis=0, kind="stable")
    atoms, masses = (np.take_along_axis(each, order, 0) for each in (profile.atoms, profile.masses))
    row, member = np.nonzero((masses > 0) & (np.cumsum(masses, axis=0) - masses < prob - _SLACK))
    rest = prob - masses.sum(0)
    spread = _by_level(profile, np.flatnonzero(rest > _SLACK * len(atoms)), rest)
    return Pieces.joined([Pieces(member, atoms[row, member], atoms[row, member]), spread]).merged()


def _by_level(profile: Profile, which: np.ndarray, prob: np.ndarray) -> Pieces:
    """The regions of the members `which`. `prob` runs over every member."""
    found = []
    for block in blocks(len(which), 64):
        members = which[block]
        is_simple = profile.is_unimodal[members].copy()
        if len(profile.lower) > FEW and not len(profile.atoms) and not is_simple.all():
            is_simple[~is_simple] = profile.looks_single(members[~is_simple])
        if is_simple.any():
            found.append(levels.around_one_mode(profile, members[is_simple], prob[members[is_simple]]))
            members = np.setdiff1d(members, found[-1].member)
        if len(members):
            found.append(levels.above_a_level(profile, members, prob[members]))
    return Pieces.joined(found)


def _of_counts(profile: Profile, prob: np.ndarray) -> Pieces:
    """Whole numbers are listed where they are few. Where they are many, they are nearly a density."""
    everyone = np.arange(len(prob))
    is_many = len(prob) > FEW
    # A value outside this window is less probable than the least of those that are needed inside it.
    tail = (1 - prob) * np.where(profile.is_unimodal & is_many, 1e-3, 1e-6) / 2
    first, last = (
        profile.distribution.inverse_cdf(*sides) + 0 * prob for sides in ((tail, 1 - tail), (1 - tail, tail))
    )
    width = last - first + 1
    is_wide = width > np.where(profile.is_unimodal & is_many, 500, 500_000)
    found = []
    if is_wide.any():
        found.append(_made_whole(profile, _by_level(profile, everyone[is_wide], prob), prob))
    sizes = np.where(is_wide, 0, np.ceil(2 ** (np.ceil(2 * np.log2(width)) / 2)))
    for size in np.unique(sizes[~is_wide]).astype(int):
        alike = np.flatnonzero(sizes == size)
        for block in blocks(len(alike), size):
            which = alike[block]
            # From the middle outward, so that ties make one run.
            steps = (np.arange(size + 1) + 1) // 2 * (-1) ** np.arange(1, size + 2)
            values = np.floor((first[which] + last[which]) / 2) + steps[:, None]
            chances = np.exp(profile.of(which).guarded_log_density(values))
            found.append(most_probable(which, values.T, chances.T, prob[which]))
    return Pieces.joined(found).merged(gap=1)


def most_probable(which: np.ndarray, values: np.ndarray, chances: np.ndarray, prob: np.ndarray) -> Pieces:
    """The fewest of each row's whole numbers that hold `prob`, as runs. Ties go to those that come first."""
    order = np.argsort(-np.round(np.log(chances), 11), axis=1, kind="stable")
    values, chances = (np.take_along_axis(each, order, 1) for each in (values, chances))
    is_needed = (np.cumsum(chances, axis=1) - chances < prob[:, None] * (1 - _SLACK)) & (chances > 0)
    chosen = np.sort(np.where(is_needed, values, np.nan), axis=1)
    is_apart = np.diff(chosen, axis=1, prepend=np.nan, append=np.nan) != 1
    starts, stops = (is_apart[:, side] & ~np.isnan(chosen) for side in (slice(-1), slice(1, None)))
    return Pieces(which[np.nonzero(starts)[0]], chosen[starts], chosen[stops])


def _made_whole(profile: Profile, rough: Pieces, prob: np.ndarray) -> Pieces:
    """Widens each piece to whole numbers, then drops the least probable end for as long as `prob` allows."""
    lower = np.maximum(np.floor(rough.lower) - 1, np.ceil(profile.lower[rough.member]))
    upper = np.minimum(np.ceil(rough.upper) + 1, np.floor(profile.upper[rough.member]))
    member, lower, upper = Pieces(rough.member, lower, upper).merged(gap=1)
    held = np.diff(profile.cdf(member, np.stack([lower - 0.5, upper + 0.5])), axis=0)[0]
    spare = np.bincount(member, held, len(prob)) - prob * (1 - _SLACK)
    for _ in range(8 * np.bincount(member).max()):
        chances = np.where(lower <= upper, np.exp(profile.log_density(member, np.stack([lower, upper]))), np.inf)
        least, is_lower = chances.min(0), chances[0] < chances[1]
        drops = (ranks_within(member, least) == 0) & (least <= spare[member])
        lower, upper = lower + (drops & is_lower), upper - (drops & ~is_lower)
        spare[member[drops]] -= least[drops]
    return Pieces(member, lower, upper).where(lower <= upper)
