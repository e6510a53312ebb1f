"""Random-walk Metropolis on a model's kernel, on several chains that learn one covariance together."""

from collections.abc import Callable

import numpy as np

from jigo.samplers.kernel import Target
from jigo.samplers.metropolis.covariance import best_acceptance, first_guess, learn_covariance
from jigo.samplers.metropolis.group import group_of
from jigo.samplers.metropolis.walkers import KernelWalker
from jigo.samplers.nuts.chain import Chain
from jigo.samplers.nuts.initial_points import place_all
from jigo.samplers.streams import seeds
from jigo.samplers.transitions import Ending, Transitions

USUAL_WARM_UP = 1500  # draws


class Metropolis:
    """It is used as `Nuts` is. A draw is the last of `dimension` steps, since each step moves so little.

    In its Transitions, `acceptance` is the share of those steps that were accepted, and the ending is
    INVALID if any met a density that was not a number. Progress counts steps.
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
        self._progress, self._size, self._sampled = progress, target.dimension, 0
        for_starts, *for_chains = seeds(seed, 1 + chains)
        scouts = [Chain(target, child) for child in for_chains]
        self._covariance = first_guess(place_all(scouts, centre, starts, for_starts))
        self._scouting = sum(scout.gradients for scout in scouts)
        self.walkers = [
            KernelWalker(target, scout.position, scout.log_density, child)
            for scout, child in zip(scouts, for_chains, strict=True)
        ]

    @property
    def step_size(self) -> float:
        """The proposal's sd, as a multiple of the spread that was learnt."""
        return self._covariance.step

    @property
    def metric(self) -> str:
        return "dense" if self._covariance.dense else "diagonal"

    @property
    def gradients(self) -> int:
        """Evaluations of the kernel so far, by all chains."""
        return self._scouting + sum(walker.steps for walker in self.walkers)

    @property
    def warm_up_draws(self) -> int:
        """Draws of each chain that went to warming up and retuning."""
        return self.walkers[0].steps // self._size - self._sampled

    def warm_up(self) -> None:
        self._learn(best_acceptance(self._size), effort=1)

    def retune(self, target_acceptance: float) -> None:
        """Adapt again, at length, from where the chains stand. A higher target gives a shorter step.

        The target is on NUTS's scale: its usual 0.8 stands for a random walk's best rate.
        """
        self._learn(best_acceptance(self._size) * (target_acceptance / 0.8) ** 2, effort=4)

    def sample(self, draws: int) -> Transitions:
        with group_of(self.walkers, self._progress, "sampling", draws * self._size) as group:
            walk = group.advance(self._covariance.moves, draws, self._size)
        self._sampled += draws
        shape = walk.log_density.shape
        return Transitions(
            walk.position,
            walk.log_density,
            energy=-walk.log_density,
            steps=np.full(shape, self._size, np.int32),
            depth=np.zeros(shape, np.int8),
            acceptance=walk.accepted / self._size,
            ending=np.where(walk.invalid, Ending.INVALID, Ending.TURNED).astype(np.int8),
        )

    def _learn(self, acceptance: float, effort: int) -> None:
        with group_of(self.walkers, self._progress, "warm-up", effort * USUAL_WARM_UP * self._size) as group:
            self._covariance = learn_covariance(group, self._covariance, acceptance, effort)
