"""Several chains of sweeps, and their warm-up."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from jigo.samplers.gibbs.program import Program
from jigo.samplers.gibbs.running import EVALUATIONS, SWEEPS, run
from jigo.samplers.streams import new_stream, seeds
from jigo.samplers.threads import Threads
from jigo.samplers.transitions import Transitions
from jigo.samplers.vectors import aligned_zeros

ROUGH, FIRST_WINDOW, LONGEST_WINDOW = 30, 80, 2560  # sweeps of each chain
ROUGH_GAIN, GAIN = 2.0, 0.2
# Chains have arrived once no half of a window has its mean this many of its own sds from the others'.
APART = 1.5
WATCHED = 64  # elements of each step


class Sweeper:
    """One chain, whose `state` is the start of its `memory`."""

    def __init__(self, program: Program, memory: np.ndarray, start: np.ndarray, seed: np.random.SeedSequence) -> None:
        self.state = memory[: program.dimension]
        self.state[:] = start
        self.seconds_per_sweep = np.inf  # a guess, which only decides whether threads are worth waking
        self.tally = aligned_zeros(1, EVALUATIONS + len(program.rows))[0].view(np.int64)
        self.evaluations = self.tally[EVALUATIONS:][: len(program.rows)]
        self.rows = program.rows.copy()
        # sweep(stop, gain, positions)
        self.sweep = partial(run, self.rows, program.members, memory, memory.ctypes.data, new_stream(seed), self.tally)
        # Compile on this thread. On a worker, Ctrl-C would have to wait for it.
        self.sweep(np.ones(1, np.int64), 0.0, np.empty((0, program.dimension)))

    def hold(self, instructions: Sequence[int]) -> None:
        """Skip these from now on, and no others."""
        self.rows["held"] = np.isin(np.arange(len(self.rows)), instructions)

    def advance(self, stop: np.ndarray, gain: float, positions: np.ndarray) -> None:
        began = time.thread_time()
        self.sweep(stop, gain, positions)
        self.seconds_per_sweep = (time.thread_time() - began) / len(positions)


class Sweeps:
    """A chain from each row of `starts`. It is used as `Nuts` is."""

    def __init__(
        self,
        program: Program,
        starts: np.ndarray,
        seed: np.random.SeedSequence,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self._program, self._progress = program, progress
        self.chains = [
            Sweeper(program, aligned_zeros(1, program.memory)[0], start, child)
            for start, child in zip(starts, seeds(seed, len(starts)), strict=True)
        ]

    @property
    def sweeps(self) -> int:
        """So far, by all chains."""
        return sum(int(chain.tally[SWEEPS]) for chain in self.chains)

    @property
    def evaluations(self) -> np.ndarray:
        """Of each instruction's local kernel so far, by all chains."""
        return np.sum([chain.evaluations for chain in self.chains], axis=0)

    def hold(self, instructions: Sequence[int]) -> None:
        """Skip these from now on, and no others."""
        for chain in self.chains:
            chain.hold(instructions)

    def warm_up(self) -> None:
        """Ever longer windows, until the chains neither drift nor disagree."""
        watched = np.concatenate([row["at"] + np.arange(min(row["size"], WATCHED)) for row in self._program.rows])
        with self._phase("warm-up", ROUGH + FIRST_WINDOW) as threads:
            self._advance(threads, ROUGH, ROUGH_GAIN)
            draws = FIRST_WINDOW
            while draws <= LONGEST_WINDOW:
                pieces = [
                    self._advance(threads, FIRST_WINDOW, GAIN)[..., watched] for _ in range(draws // FIRST_WINDOW)
                ]
                window = np.concatenate(pieces, axis=1)
                # Chains that hold different values have no cause to agree.
                if all(map(_have_arrived, window[:, None] if self.chains[0].rows["held"].any() else [window])):
                    break
                draws *= 2

    def sample(self, draws: int) -> Transitions:
        """A sweep has no trajectory, and never needs the joint density, so those records are 0 and NaN."""
        with self._phase("sampling", draws) as threads:
            position = self._advance(threads, draws, 0.0)
        unknown, zero = np.full(position.shape[:2], np.nan), np.zeros(position.shape[:2], np.int8)
        return Transitions(position, unknown, energy=unknown, steps=zero, depth=zero, acceptance=unknown, ending=zero)

    def _advance(self, threads: Threads, draws: int, gain: float) -> np.ndarray:
        positions = np.empty((len(self.chains), draws, self._program.dimension))
        jobs = [
            partial(chain.advance, threads.stop, gain, out) for chain, out in zip(self.chains, positions, strict=True)
        ]
        threads.run(jobs, draws * sum(chain.seconds_per_sweep for chain in self.chains))
        return positions

    @contextmanager
    def _phase(self, name: str, draws: int) -> Iterator[Threads]:
        before, expected = self.sweeps, draws * len(self.chains)

        def report() -> None:
            count = self.sweeps - before
            self._progress(name, count, expected if count <= expected else count + count // 8)

        with Threads(report) as threads:
            yield threads
        self._progress(name, self.sweeps - before, self.sweeps - before)


def _have_arrived(positions: np.ndarray) -> bool:
    halves = positions.reshape(2 * len(positions), -1, positions.shape[2])
    with np.errstate(all="ignore"):
        means = halves.mean(1)
        return not (np.abs(means - np.median(means, 0)) > APART * np.sqrt(halves.var(1).mean(0))).any()
