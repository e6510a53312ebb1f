"""Non-reversible parallel tempering from a variational reference (Surjanovic, Syed, Bouchard-Côté and Campbell, 2022).

Each chain is a ladder of states, from the reference at β = 0, which is drawn afresh in every scan, to the target at
β = 1. The better the reference, the fewer states the ladder needs. So warm-up first anneals a population from the
priors, to find where the mass is, and then fits the reference again after each of a few rounds. The reference is then
frozen, and the draws are those of an exact Markov chain however poorly it fits.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from jigo.diagnostics import mcse_mean
from jigo.samplers.kernel import Target
from jigo.samplers.streams import new_stream, seeds
from jigo.samplers.tempering.fitting import Hints, fitted
from jigo.samplers.tempering.moves import INVALID, MOVES_BETWEEN, TERMS, MoveSet, move_each, scan
from jigo.samplers.tempering.reference import Reference, histograms, mixture_of
from jigo.samplers.threads import OPERATIONS_A_SECOND, Threads
from jigo.samplers.transitions import Ending, Transitions
from jigo.samplers.vectors import aligned_zeros

PARTICLES, MOST_STAGES = 512, 60
# Draws of all chains in each round of warm-up. The last two rounds tune the ladder alone.
ROUNDS = (512, 1024, 2048, 256, 256)
FIRST_LEVELS, MOST_LEVELS = 6, 24
LEVELS_PER_REJECTION = 1.5  # the theory's best is 2, but the states at either end cost more than the rest
# A cheap density gets more scans for each draw, up to this many, while the usual draws take this many operations.
MOST_THINNING, CHEAP_ROUND = 4, 3e8
OVERHEAD = 300  # the operations of one move, besides its densities


def usual_work(size: int, work: float) -> float:
    """A guess at the operations of 4,000 scans, for a density of this dimension and these operations."""
    return 4000 * (size + FIRST_LEVELS * MOVES_BETWEEN) * (work + OVERHEAD + 100 * size)


class Tempering:
    """`wide` holds points from the priors, and `hints` Normals where mass may lie. Call `warm_up`, and then `sample`.

    The target's gradient is never read. `mates` is as in `MoveSet`, and `work` is that of one density.
    """

    def __init__(
        self,
        target: Target,
        work: float,
        mates: np.ndarray,
        chains: int,
        seed: np.random.SeedSequence,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self._target, self._work, self._mates, self._progress = target, work, mates, progress
        own, *others = seeds(seed, 1 + chains)
        self._random, self._streams = np.random.default_rng(own), [new_stream(each) for each in others]
        self._scratch, self._tallies = aligned_zeros(chains, target.scratch), np.zeros((chains, 8), np.int64)
        self._size, self._count = target.dimension, target.dimension + MOVES_BETWEEN
        self._thin = int(np.clip(CHEAP_ROUND / usual_work(self._size, work), 1, MOST_THINNING))
        self.betas, self.work = np.linspace(0, 1, FIRST_LEVELS) ** 2, 0.0
        self._log_ratios: list[np.ndarray] = []

    def warm_up(self, wide: np.ndarray, hints: Hints) -> None:
        random, chains = self._random, len(self._streams)
        found = self._annealed(wide)
        self._adopt(fitted(found, hints, wide, random), found)
        pool = self._moved(np.concatenate([found, self.reference.draws(2 * PARTICLES, random)]), 1.0, 0)
        scores = pool[:, -2] - pool[:, -1] + random.gumbel(size=len(pool))
        best = np.argsort(-scores)[: max(np.count_nonzero(scores > -np.inf), 1)]
        self.states = pool[np.resize(best, (FIRST_LEVELS, chains)).T[:, ::-1]].copy()
        for number, count in enumerate(ROUNDS):
            draws, _, rejections = self._scanned("warm-up", -(-count // chains))
            self._respace(rejections)
            if number < len(ROUNDS) - 2:
                points = draws[:, :, :-2].transpose(1, 0, 2).reshape(-1, self._size)
                # What the annealing found stays in the reference, even if these few draws have not been there.
                kept = found[random.integers(len(found), size=len(points) // 8)]
                self._adopt(fitted(np.concatenate([kept, points[::-1]]), hints, wide, random), points)
                self.states = self._moved(self.states[..., :-2].reshape(-1, self._size), 1.0, 0).reshape(
                    self.states.shape
                )

    def sample(self, draws: int) -> Transitions:
        """The ending is INVALID in a chain's first draws, once for each density that it found not to be a number."""
        before = self._tallies[:, INVALID].copy()
        states, log_ratios, rejections = self._scanned("sampling", draws)
        self._log_ratios = [*self._log_ratios, log_ratios]
        shape, log_densities = states.shape[:2], states[..., -2].copy()
        is_invalid = np.arange(draws) < (self._tallies[:, INVALID] - before)[:, None]
        return Transitions(
            states[..., :-2].copy(),
            log_densities,
            energy=-log_densities,
            steps=np.full(shape, self._thin * self._count, np.int32),
            depth=np.zeros(shape, np.int8),
            acceptance=np.full(shape, 1 - rejections.mean()),
            ending=np.where(is_invalid, Ending.INVALID, Ending.TURNED).astype(np.int8),
        )

    def log_integral(self) -> tuple[float, float]:
        """And its standard error. Neighbouring βs are joined by a geometric bridge (Meng and Wong, 1996)."""
        log_ratios, halves = np.concatenate(self._log_ratios, axis=1), np.diff(self.betas) / 2
        total, influence = 0.0, np.zeros(log_ratios.shape[:2])
        for sign, logs in ((1, halves * log_ratios[..., :-1]), (-1, -halves * log_ratios[..., 1:])):
            weights = np.exp(logs - (largest := logs.max((0, 1))))
            total += sign * (largest + np.log(means := weights.mean((0, 1)))).sum()
            influence += sign * (weights / means).sum(2)
        return float(total), float(mcse_mean(influence))

    def _annealed(self, wide: np.ndarray) -> np.ndarray:
        """Sequential Monte Carlo from the priors. Each stage goes as far as keeps half of the effective particles."""
        self._adopt(mixture_of([], histograms(wide)[None], np.ones(1)), wide)
        states, beta = self._moved(np.concatenate([wide, self.reference.draws(PARTICLES, self._random)]), 0.0, 0), 0.0
        steps = np.geomspace(1e-30, 1, 200)[:, None]
        for _ in range(MOST_STAGES):
            states = states[np.isfinite(states).all(1)]
            log_ratios = states[:, -2] - states[:, -1]
            weights = np.exp((1 - beta) * steps * (log_ratios - log_ratios.max()))
            effective = weights.sum(1) ** 2 / np.vecdot(weights, weights)
            chosen = max(int(np.count_nonzero(effective > len(states) / 2)) - 1, 0)
            beta = 1.0 if chosen == len(steps) - 1 else beta + (1 - beta) * float(steps[chosen, 0])
            self._archive = states[:, :-2].copy()
            picks = self._random.choice(len(states), PARTICLES, p=weights[chosen] / weights[chosen].sum())
            states = self._moved(states[picks, :-2], beta, self._thin * self._count)
            if beta == 1:
                break
        return states[:, :-2]

    def _adopt(self, reference: Reference, archive: np.ndarray) -> None:
        self.reference, self._archive = reference, np.ascontiguousarray(archive)

    def _respace(self, rejections: np.ndarray) -> None:
        """As many βs as the rejections call for, placed so that each pair of neighbours swaps equally often."""
        barrier = np.concatenate([[0], np.cumsum(rejections + 1e-3)])
        places = np.linspace(0, barrier[-1], min(math.ceil(LEVELS_PER_REJECTION * barrier[-1]) + 1, MOST_LEVELS))
        self.states = np.ascontiguousarray(self.states[:, np.searchsorted(barrier, places).clip(max=len(rejections))])
        self.betas = np.interp(places, barrier, self.betas)

    def _move_sets(self) -> list[MoveSet]:
        target, room = self._target, max(self._size, len(self.reference.log_weights))
        return [
            MoveSet(
                (int(target.address), int(target.data), scratch.ctypes.data),
                self.reference,
                self._archive,
                self._mates,
                aligned_zeros(TERMS + 1, room),
                stream,
                tally,
            )
            for scratch, stream, tally in zip(self._scratch, self._streams, self._tallies, strict=True)
        ]

    def _moved(self, points: np.ndarray, beta: float, count: int) -> np.ndarray:
        """The states of some points, after `count` moves of each."""
        states, sets = np.ascontiguousarray(np.pad(points, ((0, 0), (0, 2)))), self._move_sets()
        pieces = np.array_split(states, len(sets))
        jobs = [partial(move_each, each, piece, float(beta), count) for each, piece in zip(sets, pieces, strict=True)]
        self._run(jobs, len(states) * (count + 1), lambda: self._progress("annealing", 0, 0))
        return states

    def _scanned(self, phase: str, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The states at β = 1 and every log ratio, by chain and draw, and how often each pair declined to swap."""
        chains, levels, width = self.states.shape
        draws, log_ratios = np.full((chains, count, width), np.nan), np.empty((chains, count, levels))
        rejections = aligned_zeros(chains, levels)

        def job(moves: MoveSet, i: int, stop: np.ndarray) -> None:
            scan(
                moves, self.states[i], self.betas, self._count, self._thin, stop, draws[i], log_ratios[i], rejections[i]
            )

        def report() -> None:
            self._progress(phase, int(np.count_nonzero(~np.isnan(draws[..., 0]))), chains * count)

        moves = chains * count * self._thin * (self._count + MOVES_BETWEEN * levels)
        self._run([partial(job, each, i) for i, each in enumerate(self._move_sets())], moves, report)
        report()
        return draws, log_ratios, rejections[:, : levels - 1].mean(0) / (count * self._thin)

    def _run(self, jobs: list[partial[None]], moves: int, report: Callable[[], None]) -> None:
        jobs[0](np.ones(1, np.int64))  # compiled on this thread, where Ctrl-C can reach it
        self.work += (work := moves * (self._work + OVERHEAD + self.reference.work))
        with Threads(report) as threads:
            threads.run([partial(job, threads.stop) for job in jobs], work / OPERATIONS_A_SECOND)
