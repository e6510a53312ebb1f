"""The No-U-Turn sampler, on several chains that learn one metric together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median

import numpy as np

from jigo.samplers.kernel import Target
from jigo.samplers.nuts.adaptation import FIRST_WINDOW, LONGEST_WINDOW, NO_DEEP_FUNNEL, departure, learn_metric
from jigo.samplers.nuts.chain import Chain
from jigo.samplers.nuts.ensemble import Ensemble
from jigo.samplers.nuts.initial_points import place_all
from jigo.samplers.nuts.lbfgs import far
from jigo.samplers.nuts.metric import MassMatrix, estimate
from jigo.samplers.nuts.step_size import ACCEPTANCE, choose_step, tune_step
from jigo.samplers.nuts.trajectory import MAX_DEPTH, Tuning
from jigo.samplers.streams import seeds
from jigo.samplers.threads import Threads
from jigo.samplers.transitions import Transitions

FIRST_DEPTH = 4  # under a poor metric, a new metric is worth more than a longer trajectory
ATTEMPTS = 3  # at warming up, since a chain may leave a plateau only after the metric has settled


class Nuts:
    """Chains that start around `centre`, or at `starts`. Call `warm_up`, then `sample` as often as needed.

    `progress(phase, done, total)` is called on the caller's thread, and counts the draws of all chains.
    The phase is "warm-up", whose total is a guess that may grow, or "sampling".
    """

    def __init__(
        self,
        target: Target,
        chains: int,
        seed: np.random.SeedSequence,
        centre: np.ndarray,
        progress: Callable[[str, int, int], None],
        starts: np.ndarray | None = None,
    ) -> None:
        self._progress = progress
        self._sampled = 0
        self.departure = np.inf  # of the target from a Gaussian, as the warm-up saw it
        for_starts, *for_chains = seeds(seed, 1 + chains)
        self.chains = [Chain(target, child) for child in for_chains]
        metric = MassMatrix.diagonal(place_all(self.chains, centre, starts, for_starts))
        for chain in self.chains:
            chain.metric = metric
        self.chains[0].compile()

    @property
    def step_size(self) -> float:
        return median(chain.step for chain in self.chains)

    @property
    def metric(self) -> str:
        """One of "diagonal", "dense" and "low-rank"."""
        return self.chains[0].metric.name

    @property
    def root(self) -> np.ndarray:
        """A square root of the covariance that the metric expects."""
        return self.chains[0].metric.factor

    @property
    def positions(self) -> np.ndarray:
        """Where the chains stand."""
        return np.array([chain.position for chain in self.chains])

    @property
    def gradients(self) -> int:
        """Evaluations of the kernel so far, by all chains."""
        return sum(chain.gradients for chain in self.chains)

    @property
    def warm_up_draws(self) -> int:
        """Draws of each chain that went to warming up and retuning."""
        return self.chains[0].draws - self._sampled

    def warm_up(self) -> None:
        with self._phase("warm-up", 10 * FIRST_WINDOW) as ensemble:
            if ensemble.size <= NO_DEEP_FUNNEL:
                ensemble.climb(self.chains)
            for _ in range(ATTEMPTS):
                self.departure = learn_metric(ensemble, ACCEPTANCE, FIRST_WINDOW, FIRST_DEPTH)
                before = [chain.log_density for chain in self.chains]
                choose_step(ensemble, self.departure)
                moved = np.subtract([chain.log_density for chain in self.chains], before)
                if np.abs(moved).max() < far(ensemble.size):
                    break

    def resume(self, positions: np.ndarray, gradients: np.ndarray) -> None:
        """In place of `warm_up`: the metric from draws of a density near this one, with this one's gradients there."""
        metric = estimate(positions[None], gradients[None], self.chains[0].metric)
        for chain in self.chains:
            chain.metric, chain.step = metric, chain.size**-0.25
        with self._phase("warm-up", 3 * FIRST_WINDOW) as ensemble:
            window = ensemble.advance(FIRST_WINDOW, Tuning(MAX_DEPTH, ACCEPTANCE, 0.5), keep_gradients=True)
            self.departure = departure(window)
            choose_step(ensemble, self.departure)

    def retune(self, target_acceptance: float) -> None:
        """Adapt again, at length, from where the chains stand. A higher target gives a shorter step."""
        with self._phase("warm-up", 2 * LONGEST_WINDOW) as ensemble:
            learn_metric(ensemble, target_acceptance, LONGEST_WINDOW // 2, MAX_DEPTH)
            tune_step(ensemble, target_acceptance, LONGEST_WINDOW // 2)

    def sample(self, draws: int) -> Transitions:
        with self._phase("sampling", draws) as ensemble:
            positions, _, records = ensemble.advance(draws, Tuning())
        self._sampled += draws
        names = ("log_density", "energy", "steps", "depth", "acceptance", "ending")
        return Transitions(positions, **{name: records[name].copy() for name in names})

    @contextmanager
    def _phase(self, name: str, draws: int) -> Iterator[Ensemble]:
        before, expected = sum(chain.draws for chain in self.chains), draws * len(self.chains)

        def done() -> int:
            return sum(chain.draws for chain in self.chains) - before

        def report() -> None:
            count = done()
            self._progress(name, count, expected if count <= expected else count + count // 8)

        with Threads(report) as threads:
            yield Ensemble(self.chains, threads)
        self._progress(name, done(), done())
