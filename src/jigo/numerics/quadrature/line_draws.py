"""Draws from panels, by rejection under the chords between their nodes."""

import numpy as np

from jigo.numerics import lobatto
from jigo.numerics.quadrature.log_panels import LogPanels

_CELLS = lobatto.SIZE - 1
_BATCH = 2**16


def _to_bulge(part: float) -> np.ndarray:
    """From values at the nodes to the polynomial less its chord, at this part of each gap."""
    identity = np.eye(lobatto.SIZE)
    chords = (1 - part) * identity[:, :-1] + part * identity[:, 1:]
    return lobatto.to_values_at(lobatto.NODES[:-1] + part * lobatto.GAPS) - chords


_TO_BULGES = _to_bulge(0.25), _to_bulge(0.75)


class Picker:
    """Picks cells by their weights, within each member. A guide table leaves few picks to a search."""

    def __init__(self, members: np.ndarray, weights: np.ndarray, size: int) -> None:
        weights = weights / np.bincount(members, weights, size)[members]
        self._ends = weights.cumsum()
        self._last = np.bincount(members, minlength=size).cumsum() - 1
        self._stop = self._ends[self._last]
        self._length = np.diff(self._stop, prepend=0)
        self._slots = 4 * len(weights) / size
        self._guide = np.bincount((self._ends * self._slots).astype(int) + 1).cumsum()

    def pick(self, rng: np.random.Generator, members: np.ndarray) -> np.ndarray:
        u = self._stop[members] - self._length[members] * rng.random(len(members))
        cells = self._guide[(u * self._slots).astype(int)]
        missed = np.flatnonzero(self._ends[cells] < u)
        cells[missed] = np.searchsorted(self._ends, u[missed])
        return cells


class LineDraws:
    """Each gap between nodes is a cell, in which the log density is within a margin of its chord."""

    def __init__(self, panels: LogPanels) -> None:
        keep = panels.share > 1e-14
        values, members = panels.smoothed()[keep], panels.members[keep]
        self._modes = panels.scan.modes.mode
        self._left, self._width = panels.left[keep], (panels.right - panels.left)[keep]
        self._coefficients = values @ lobatto.TO_COEFFICIENTS
        self._margin = 2 * np.maximum(*(np.abs(values @ each) for each in _TO_BULGES)).ravel()
        self._start, rise = values[:, :-1].ravel(), np.diff(values).ravel()
        self._rise = np.where(rise == 0, 1e-100, rise)
        self._growth = np.expm1(self._rise)
        lengths = (self._width[:, None] * lobatto.GAPS).ravel()
        weights = np.exp(self._start + self._margin) * self._growth / self._rise * lengths
        self._picker = Picker(members.repeat(_CELLS), weights, panels.size)

    def of(self, rng: np.random.Generator, members: np.ndarray) -> np.ndarray:
        """One draw for each entry."""
        draws = np.empty(len(members))
        for start in range(0, len(members), _BATCH):
            batch = slice(start, start + _BATCH)
            draws[batch], is_kept = self._propose(rng, members[batch])
            while len(again := np.flatnonzero(~is_kept)):
                # Several tries each, so that one more round is nearly always the last.
                tries, passed = (each.reshape(-1, 3) for each in self._propose(rng, members[start + again].repeat(3)))
                draws[start + again], is_kept[again] = tries[np.arange(len(again)), passed.argmax(1)], passed.any(1)
        return draws

    def _propose(self, rng: np.random.Generator, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = self._picker.pick(rng, members)
        panel, gap = cells // _CELLS, cells & (_CELLS - 1)
        climbed = np.log1p(rng.random(len(cells)) * self._growth[cells])
        t = lobatto.NODES[gap] + lobatto.GAPS[gap] * climbed / self._rise[cells]
        margin = self._margin[cells]
        needed = margin - rng.standard_exponential(len(cells))
        is_kept = needed <= -margin
        if len(unsure := np.flatnonzero(~is_kept)):
            value = lobatto.polynomial(self._coefficients[panel[unsure]].T, t[unsure])
            is_kept[unsure] = value - self._start[cells[unsure]] - climbed[unsure] >= needed[unsure]
        return self._modes[members] + (self._left[panel] + self._width[panel] * t), is_kept
