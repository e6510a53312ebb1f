"""Moves several Metropolis-Hastings chains together, and thins what they leave."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from jigo.markov import Moves
from jigo.samplers.metropolis.walkers import ACCEPTED, INVALID, Walker
from jigo.samplers.threads import Threads

Propose = Callable[[np.random.Generator, int, int], Moves]  # of a stream, a count and a dimension

BLOCK = 1 << 14  # random numbers drawn at once: enough to hide Python, and few enough to stay in cache


class Walk(NamedTuple):
    """Arrays shaped (chain, draw, …). The last two count the proposals that led up to each draw."""

    position: np.ndarray
    log_density: np.ndarray
    accepted: np.ndarray
    invalid: np.ndarray


class MetropolisGroup:
    def __init__(self, walkers: Sequence[Walker], threads: Threads) -> None:
        self.walkers, self.size, self._threads = walkers, len(walkers[0].position), threads

    def advance(self, propose: Propose | Sequence[Propose], draws: int, thin: int = 1) -> Walk:
        """`propose` serves all chains, or there is one for each."""
        shape = (len(self.walkers), draws)
        counts = np.zeros((2, *shape), np.min_scalar_type(thin))
        walk = Walk(np.empty((*shape, self.size)), np.empty(shape), *counts)
        each = [propose] * shape[0] if callable(propose) else propose
        jobs = [
            partial(self._fill, walker, each[i], thin, Walk(*(part[i] for part in walk)))
            for i, walker in enumerate(self.walkers)
        ]
        self._threads.run(jobs, draws * thin * sum(walker.seconds_per_step for walker in self.walkers))
        return walk

    def _fill(self, walker: Walker, propose: Propose, thin: int, out: Walk) -> None:
        stop, total = self._threads.stop, len(out.position) * thin
        block = max(BLOCK // self.size, self.size)  # a sweep of the coordinates is never split
        for done in range(0, total, block):
            if stop[0]:
                return
            steps = walker.step(propose(walker.rng, min(block, total - done), self.size), stop)
            first, end = done // thin, done + len(steps.outcome)
            kept = slice((-done - 1) % thin, None, thin)
            out.position[first : end // thin] = steps.position[kept]
            out.log_density[first : end // thin] = steps.log_density[kept]
            for counts, outcome in ((out.accepted, ACCEPTED), (out.invalid, INVALID)):
                found = steps.outcome == outcome
                if thin > 1:
                    found = np.add.reduceat(
                        found, np.arange(-(done % thin), end - done, thin).clip(0), dtype=counts.dtype
                    )
                counts[first : first + len(found)] += found


@contextmanager
def group_of(
    walkers: Sequence[Walker], progress: Callable[[str, int, int], None], phase: str, steps: int
) -> Iterator[MetropolisGroup]:
    """Reports the steps of all chains, against a guess of `steps` for each."""
    before, expected = sum(walker.steps for walker in walkers), steps * len(walkers)

    def done() -> int:
        return sum(walker.steps for walker in walkers) - before

    def report() -> None:
        count = done()
        progress(phase, count, expected if count <= expected else count + count // 8)

    with Threads(report) as threads:
        yield MetropolisGroup(walkers, threads)
    progress(phase, done(), done())
