"""Regions of the line, one for each member of a flat batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np


class Pieces(NamedTuple):
    """Closed intervals, each with the position of the member whose region it is part of."""

    member: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def joined(cls, many: Iterable[Pieces]) -> Pieces:
        nothing = (np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))
        return cls(*map(np.concatenate, zip(nothing, *many, strict=True)))

    def where(self, kept: np.ndarray) -> Pieces:
        return Pieces(*(each[kept] for each in self))

    def merged(self, gap: float = 0) -> Pieces:
        """In order, with the pieces that lie within `gap` of each other made one."""
        member, lower, upper = self.where(np.lexsort((self.upper, self.lower, self.member)))
        follows = member[1:] == member[:-1]
        while (is_inside := follows & (upper[1:] < upper[:-1])).any():
            upper[1:][is_inside] = upper[:-1][is_inside]
        is_joined = follows & (lower[1:] <= upper[:-1] + gap)
        starts, stops = np.r_[True, ~is_joined][: len(member)], np.r_[~is_joined, True][: len(member)]
        return Pieces(member[starts], lower[starts], upper[stops])

    def mapped(self, function: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Pieces:
        """Their images under a monotone function of the members' positions and of points."""
        ends = function(self.member, np.stack([self.lower, self.upper]))
        return Pieces(self.member, ends.min(0), ends.max(0)).merged()

    def listed(self, shape: tuple[int, ...], shown: Callable[[np.ndarray], np.ndarray]) -> Any:
        """A list of (lower, upper) for each member, in nested lists of the batch's shape."""
        regions = np.empty(shape or 1, dtype=object)
        pairs = list(zip(shown(self.lower).tolist(), shown(self.upper).tolist(), strict=True))
        cuts = np.searchsorted(self.member, np.arange(regions.size + 1)).tolist()
        regions.ravel()[:] = np.fromiter(map(pairs.__getitem__, map(slice, cuts, cuts[1:])), object, regions.size)
        return regions.tolist() if shape else regions[0]
