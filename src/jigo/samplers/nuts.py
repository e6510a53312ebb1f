"""The No-U-Turn sampler, on several chains that learn one metric together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from jigo.samplers.chain import Chain
from jigo.samplers.climbing import far
from jigo.samplers.kernel import Target
from jigo.samplers.metric import Metric, estimate
from jigo.samplers.starts import scatter
from jigo.samplers.streams import streams
from jigo.samplers.threads import Threads
from jigo.samplers.trajectory import MAX_DEPTH, RECORD
from jigo.samplers.transitions import Ending, Transitions

ACCEPTANCE = 0.8
FIRST_WINDOW = 10


class Nuts:
    """Chains that start around `centre`. Call `warm_up`, then `sample` as often as needed.

    `progress(phase, done, total)` is called on the caller's thread, and counts the draws of all chains.
    """

    def __init__(
        self,
        target: Target,
        chains: int,
        seed: np.random.SeedSequence,
        centre: np.ndarray,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self.warm_up_draws = 0  # of each chain
        self.target_acceptance = ACCEPTANCE
        self._size = target.dimension
        self._progress = progress
        self._chains = [Chain(target, random) for random in streams(seed, chains)]
        self._metric = Metric.diagonal(scatter(self._chains, np.asarray(centre, float)))

    @property
    def step_size(self) -> float:
        return float(np.median([chain.step for chain in self._chains]))

    @property
    def metric(self) -> str:
        return self._metric.name

    @property
    def gradients(self) -> int:
        return sum(chain.gradients for chain in self._chains)

    def warm_up(self) -> None:
        with self._phase("warm-up", 150) as threads:
            threads.run([partial(c.climb, self._metric, threads.stop) for c in self._chains], np.inf)
            self._adapt(threads, FIRST_WINDOW)

    def retune(self, target_acceptance: float) -> None:
        self.target_acceptance = target_acceptance
        with self._phase("warm-up", 300) as threads:
            self._adapt(threads, 100)

    def sample(self, draws: int) -> Transitions:
        with self._phase("sampling", draws) as threads:
            positions, _, records = self._run(threads, draws, MAX_DEPTH, 0.0)
        names = ("log_density", "energy", "steps", "depth", "acceptance", "ending")
        return Transitions(positions, **{name: records[name].copy() for name in names})

    @contextmanager
    def _phase(self, name: str, draws: int) -> Iterator[Threads]:
        before = sum(chain.draws for chain in self._chains)

        def report() -> None:
            done = sum(chain.draws for chain in self._chains) - before
            self._progress(name, done, max(done, draws * len(self._chains)))

        with Threads(report) as threads:
            yield threads
        report()

    def _run(
        self, threads: Threads, draws: int, max_depth: int, gain: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = len(self._chains)
        positions = np.empty((count, draws, self._size))
        gradients = np.empty((count, draws if gain else 0, self._size))
        records = np.empty((count, draws), RECORD)
        tuning = (max_depth, self.target_acceptance, gain)
        jobs = [
            partial(chain.advance, self._metric, threads.stop, tuning, out)
            for chain, out in zip(self._chains, zip(positions, gradients, records, strict=True), strict=True)
        ]
        threads.run(jobs, draws * sum(chain.seconds_per_draw for chain in self._chains))
        return positions, gradients, records

    def _adapt(self, threads: Threads, draws: int) -> None:
        depth, gain = 4, 1.0
        for _ in range(40):
            x, g, records = self._run(threads, draws, depth, gain)
            self.warm_up_draws += draws
            previous, self._metric = self._metric, estimate(x, g, self._metric)
            change = np.abs(np.log(self._metric.spread / previous.spread)).max()
            rise = records["log_density"][:, -1] - records["log_density"][:, 0]
            rising = [c for c, r in zip(self._chains, rise, strict=True) if r > far(self._size)]
            if rising:
                threads.run([partial(c.climb, self._metric, threads.stop) for c in rising], np.inf)
            if (records["ending"] == Ending.MAX_DEPTH).mean() > 0.5:
                depth = min(depth + 1, MAX_DEPTH)
            if change > 1.5 or rising:
                for chain in self._chains:
                    chain.step = self._size**-0.25
            elif change < 0.4 and draws >= 30 or draws > 200:
                break
            else:
                draws = draws * 3 // 2
        records = self._run(threads, 30, MAX_DEPTH, 0.3)[2]
        self.warm_up_draws += 30
        step = np.exp(np.log(records["step"][:, 10:]).mean())
        for chain in self._chains:
            chain.step = step
