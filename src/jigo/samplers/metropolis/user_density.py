"""Metropolis-Hastings on a user's own log density, with any proposal."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from jigo.errors import JigoError
from jigo.markov import Independence, Moves, Proposal, RandomWalk
from jigo.markov.proposals import written
from jigo.samplers.kernel import Target
from jigo.samplers.metropolis.covariance import best_acceptance, first_guess, learn_covariance
from jigo.samplers.metropolis.group import Propose, Walk, group_of
from jigo.samplers.metropolis.user_kernel import kernel_of
from jigo.samplers.metropolis.walkers import FunctionWalker, KernelWalker, ProposalWalker, Walker, log_value
from jigo.samplers.streams import seeds

NEGLIGIBLE = 30.0  # a shortfall in log density


class FunctionChains:
    """`starts` is shaped (chain,) for a function of a float, and else (chain, dimension)."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        starts: np.ndarray,
        proposal: Any,
        seed: np.random.SeedSequence,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self._function, self._proposal, self._progress, self._shape = function, proposal, progress, starts.shape[1:]
        log_densities = [self._height(start) for start in starts]
        if -np.inf in log_densities:
            start = written(starts[log_densities.index(-np.inf)])
            raise JigoError(f"The density is zero at the start {start}. Start where the log density is finite.")
        self._kernel = None if isinstance(proposal, Proposal) else kernel_of(function, self._shape)
        self.walkers = [
            self._walker(np.asarray(start), log_density, own)
            for start, log_density, own in zip(starts, log_densities, seeds(seed, len(starts)), strict=True)
        ]
        self._propose: Propose = _left_to_the_walker if isinstance(proposal, Proposal) else proposal.moves
        # The sd of the steps in each coordinate, once it has been learnt.
        self.learnt: np.ndarray | None = None
        if isinstance(proposal, Independence):
            self._weigh_starts(proposal)

    @property
    def is_compiled(self) -> bool:
        return self._kernel is not None

    def burn_in(self, steps: int) -> None:
        """At least that many, and as many as it takes for a walk to adapt."""
        with group_of(self.walkers, self._progress, "burn-in", steps) as group:
            if isinstance(self._proposal, RandomWalk) and self._proposal.adapts:
                # A step below the spacing of floats moves nothing.
                guess = first_guess(np.maximum(0.1, 1e-9 * np.abs(self.walkers[0].position)))
                covariance = learn_covariance(group, guess, best_acceptance(group.size))
                self._propose, self.learnt = covariance.moves, covariance.step * covariance.spread
            if (left := steps - self.walkers[0].steps) > 0:
                group.advance(self._propose, 1, left)

    def sample(self, draws: int, thin: int) -> Walk:
        with group_of(self.walkers, self._progress, "sampling", draws * thin) as group:
            walk = group.advance(self._propose, draws, thin)
        if isinstance(self._proposal, Independence):
            self._require_cover(self._proposal, walk)
        return walk

    def _walker(self, start: np.ndarray, log_density: float, seed: np.random.SeedSequence) -> Walker:
        if self._kernel is not None:
            target = Target(self._kernel.address, 0, start.size, 0)
            return KernelWalker(target, start.ravel(), log_density, seed, self._refuse)
        if isinstance(self._proposal, Proposal):
            return ProposalWalker(self._proposal, self._function, start, log_density, seed)
        return FunctionWalker(self._function, start, log_density, seed)

    def _argument(self, position: np.ndarray) -> Any:
        return position.copy() if self._shape else position.item()

    def _height(self, position: np.ndarray) -> float:
        return log_value(self._function(self._argument(position)), self._argument(position))

    def _refuse(self, position: np.ndarray) -> NoReturn:
        """Compiled code only saw NaN. Called from Python, the function raises its own exception, if it had one."""
        self._height(position)
        raise JigoError(f"The log density failed at {written(self._argument(position))}, but not when called again.")

    def _weigh_starts(self, proposal: Independence) -> None:
        for walker in self.walkers:
            walker.log_q = float(proposal.log_q(walker.position[None])[0])
            if not np.isfinite(walker.log_q):
                start = written(self._argument(walker.position))
                raise JigoError(
                    f"{proposal} has no finite, positive density at the start {start}, so the chain could never "
                    "leave it or never return. Start elsewhere, or widen the proposal."
                )

    def _require_cover(self, proposal: Independence, walk: Walk) -> None:
        """Chains agree perfectly on a target cut off at the proposal's bounds, so look just beyond those."""
        family, points = proposal.distribution, walk.position.reshape(-1, walk.position.shape[2])
        if family.rank:
            return
        for side, bounds in zip((-1, 1), family.support(), strict=True):
            for i, bound in enumerate(np.broadcast_to(bounds, points.shape[1])):
                if not np.isfinite(bound):
                    continue
                beyond, log_density = points[np.argmax(side * points[:, i])].copy(), -np.inf
                beyond[i] = bound + side * (1 if family.discrete else 1e-6 * np.ptp(points[:, i]) + 1e-15 * abs(bound))
                # The function need not be defined where it would never have been asked.
                with suppress(ArithmeticError, ValueError, LookupError, JigoError), np.errstate(all="ignore"):
                    log_density = self._height(beyond) if family.discrete or np.ptp(points[:, i]) else log_density
                if log_density > np.median(walk.log_density) - NEGLIGIBLE:
                    raise JigoError(
                        f"The density is positive at {written(self._argument(beyond))}, which {proposal} never "
                        "proposes. Widen the proposal or, if the target ends there, return -inf beyond its end."
                    )


def _left_to_the_walker(rng: np.random.Generator, count: int, size: int) -> Moves:
    return Moves(np.empty((count, 0)))
