"""Whether chains have converged: R-hat and the effective sample sizes of the bulk and the tails."""

import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jigo.diagnostics.chains import Floats, blocks, by_variable

# A thread pays for its start with about this many blocks.
_BLOCKS_PER_THREAD = 8


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """One entry for each variable. NaN marks draws that are constant, not finite or too few."""

    rhat: Floats
    """Rank-normalised split R-hat: the larger of the bulk's and the folded draws'."""
    ess_bulk: Floats
    ess_tail: Floats
    """The smaller effective size of the 5% and 95% quantiles."""
    stuck: NDArray[np.bool_]
    """Whether some chain never moved."""


def diagnose(draws: ArrayLike) -> Diagnostics:
    """The diagnostics of draws shaped (chain, draw, ...). A single chain is judged by its two halves."""
    from jigo.diagnostics.ranks import Ranker

    array, shape = by_variable(draws)
    rhat, bulk, tail = np.full((3, array.shape[2]), np.nan)
    stuck = np.zeros(array.shape[2], np.bool_)

    def work(share: list[slice]) -> None:
        ranker = Ranker(array, share[0].stop - share[0].start)
        for block in share:
            rhat[block], bulk[block], tail[block], stuck[block] = ranker.diagnose(block)

    todo = blocks(array)
    threads = len(todo) // _BLOCKS_PER_THREAD
    if threads > 1:
        from concurrent.futures import ThreadPoolExecutor

        threads = min(threads, os.cpu_count() or 1)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, [todo[start::threads] for start in range(threads)]))
    elif todo:
        work(todo)
    return Diagnostics(rhat.reshape(shape), bulk.reshape(shape), tail.reshape(shape), stuck.reshape(shape))
