"""Probes of a log density along lines: climbs, a mode's widths, and the valley between two points."""

from __future__ import annotations

from functools import partial

import numpy as np

from jigo.engine.compiled import Compiled
from jigo.samplers import Nuts
from jigo.samplers.nuts.chain import Chain
from jigo.samplers.nuts.metric import MassMatrix
from jigo.samplers.threads import OPERATIONS_A_SECOND, Threads, usable_cores

AT_THE_MODE = 0.1  # the least gain in log density that keeps a climb to a mode going
# The least dip that is a valley. In many dimensions a straight line cuts corners that a chain goes round.
VALLEY, DEEP_VALLEY = 1.0, 5.0
# Where a line between two points is looked at. A narrow mode has its valley close by.
_ALONG = np.array([0.01, 0.04, 0.15, 0.32, 0.5, 0.68, 0.85, 0.96, 0.99])
USUAL_CLIMB = 100  # the operations of a climb, in those of one density
_PIECE = 256  # coordinates probed at once


class Climber:
    def __init__(self, compiled: Compiled) -> None:
        self._target, self._work = compiled.target, compiled.density.work
        self._chains = [Chain(self._target, np.random.SeedSequence(0))]
        self._chains[0].climb(np.ones(1, np.int64))  # compiled on this thread, where Ctrl-C can reach it

    def ascend(self, starts: np.ndarray, scale: np.ndarray, enough: float) -> tuple[np.ndarray, np.ndarray]:
        """Where each start leads, and the log density there. A coordinate of scale 0 is held still."""
        ends, log_densities, metric = np.empty_like(starts), np.full(len(starts), -np.inf), MassMatrix.diagonal(scale)
        waiting, count = iter(range(len(starts))), min(usable_cores(), len(starts))
        self._chains += [Chain(self._target, np.random.SeedSequence(0)) for _ in range(len(self._chains), count)]

        def climb(chain: Chain) -> None:
            chain.metric = metric
            for i in waiting:
                if not threads.stop[0] and chain.move_to(starts[i]) > -np.inf:
                    chain.climb(threads.stop, enough)
                    log_densities[i] = chain.log_density
                ends[i] = chain.position

        seconds = USUAL_CLIMB * self._work / OPERATIONS_A_SECOND
        with Threads(lambda: None) as threads:
            threads.run([partial(climb, chain) for chain in self._chains[:count]], seconds)
        return ends, log_densities


def pilot(compiled: Compiled, start: np.ndarray, chains: int, draws: int, seed: np.random.SeedSequence) -> np.ndarray:
    """The draws of a short run of NUTS from one point, shaped (chain × draw, dimension)."""
    nuts = Nuts(compiled.target, chains, seed, start, lambda *_: None, np.tile(start, (chains, 1)))
    nuts.warm_up()
    return nuts.sample(draws).position.reshape(-1, len(start))


def balanced_scale(compiled: Compiled, point: np.ndarray, most: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Units, no larger than `most`, in which the Hessian's rows at a point are all about one long.

    It is Ruiz's equilibration, by random probes, so its cost does not grow with the dimension.
    """
    scale, gradient = np.minimum(most, 1.0), compiled.kernel(point)[1]
    with np.errstate(all="ignore"):
        for _ in range(12):
            steps = 1e-3 * scale * random.choice([-1.0, 1.0], (3, len(point)))
            lengths = (
                1e3 * scale * np.sqrt(np.mean((compiled.kernel.each(point + steps)[:, :-1] - gradient) ** 2, axis=0))
            )
            change = np.nan_to_num(lengths**-0.5, nan=1e-2).clip(1e-3, 1e2)
            scale, before = np.minimum(scale * change, most), scale
            if np.abs(np.log(scale / before)).max() < 0.7:
                break
    return scale


def widths(compiled: Compiled, point: np.ndarray) -> np.ndarray:
    """How far each coordinate alone can move, left plus right, before the log density falls by 1.

    It bisects in logs, so walls, kinks and plateaus do not mislead it as they would a Hessian.
    """
    level, size = compiled.log_densities(point) - 1, len(point)
    powers = np.zeros((2, size))
    for start in range(0, size, _PIECE):
        moves = np.array([-1, 1])[:, None, None] * np.eye(min(_PIECE, size - start), size, start)
        some = powers[:, start : start + _PIECE]
        for step in 2.0 ** np.arange(5, -3, -1):
            some += np.where(compiled.log_densities(point + moves * 2 ** some[..., None]) > level, step, -step)
    return (2**powers).sum(0)


def has_valley(
    compiled: Compiled, mode: np.ndarray, log_density: float, ends: np.ndarray, log_densities: np.ndarray
) -> np.ndarray:
    """For each end, whether the straight line from the mode dips on its way there."""
    inner = compiled.log_densities(mode + _ALONG[:, None, None] * (ends - mode))
    line = np.concatenate([np.full((1, len(ends)), log_density), inner, log_densities[None]])
    rim = np.minimum(np.maximum.accumulate(line), np.maximum.accumulate(line[::-1])[::-1])
    return np.asarray((line < rim - min(VALLEY + len(mode) / 10, DEEP_VALLEY)).any(0))
