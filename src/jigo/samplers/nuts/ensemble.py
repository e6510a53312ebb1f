"""Moves all chains through one window of draws at a time."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from jigo.samplers.nuts.chain import Chain
from jigo.samplers.nuts.trajectory import RECORD, Tuning
from jigo.samplers.threads import Threads


class WarmUpWindow(NamedTuple):
    """Arrays shaped (chain, draw, ...)."""

    positions: np.ndarray
    gradients: np.ndarray
    records: np.ndarray


class Ensemble:
    def __init__(self, chains: Sequence[Chain], threads: Threads) -> None:
        self.chains = chains
        self.size = chains[0].size
        self._threads = threads

    def advance(self, draws: int, tuning: Tuning, keep_gradients: bool = False) -> WarmUpWindow:
        count = len(self.chains)
        window = WarmUpWindow(
            np.empty((count, draws, self.size)),
            np.empty((count, draws if keep_gradients else 0, self.size)),
            np.empty((count, draws), RECORD),
        )
        jobs = [
            partial(chain.advance, self._threads.stop, tuning, *(part[i] for part in window))
            for i, chain in enumerate(self.chains)
        ]
        self._threads.run(jobs, draws * sum(chain.seconds_per_draw for chain in self.chains))
        return window

    def climb(self, chains: Sequence[Chain]) -> None:
        jobs = [partial(chain.climb, self._threads.stop) for chain in chains]
        self._threads.run(jobs, 4 * sum(chain.seconds_per_draw for chain in chains))
