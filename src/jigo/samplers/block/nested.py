"""Draws from the nested Laplace approximation (Rue, Martino and Chopin, 2009).

Given θ, x is taken to be the Normal of its stand-ins. That gives θ a marginal, which a short chain of independence
steps explores. Each of its states costs a few factorisations, and then serves several draws of x.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from jigo.numerics.sparse.cholesky import colour
from jigo.samplers.block.approximation import BlockApproximation, ThetaGroup
from jigo.samplers.block.chain import BlockChain, BlockTarget

# θ takes as many states as this many operations pay for, within these counts. The first few are dropped.
WORK, FEWEST_STATES, MOST_STATES, DROPPED = 5e8, 16, 250, 2


class NestedLaplace:
    def __init__(self, target: BlockTarget) -> None:
        self.target, self._chain = target, BlockChain(target, np.random.SeedSequence(0))
        with np.errstate(all="ignore"):
            self._approximation = BlockApproximation(target, self._chain, is_quick=True)
        self._start = self._chain.theta.copy(), self._chain.x.copy()
        groups, sweeps = self._approximation.groups, target.sweeps
        each = sum(x.pattern.work + 20 * len(x.pattern.order) for x in sweeps) / len(sweeps) + 2 * target.work
        self.states = int(np.clip(WORK / (each * (len(groups) + 2 * len(sweeps))), FEWEST_STATES, MOST_STATES))

    @np.errstate(all="ignore")
    def draws(self, random: np.random.Generator, count: int, progress: Callable[[str, int, int], None]) -> np.ndarray:
        """θ's values and then x, for each draw."""
        chain, target, states = self._chain, self.target, min(self.states, count)
        chain.put(self._start[0])
        chain.x[:], found = self._start[1], np.empty((count, target.x_at - target.values_at + target.size))
        # Neighbouring draws come from different states, so that any part of them stands for the whole.
        places = np.array_split(random.permutation(count), states)
        for state in range(-DROPPED, states):
            rows = places[state] if state >= 0 else ()
            for k, sweep in enumerate(self._approximation.sweeps):
                self._move_theta(k, random)
                order, z = sweep.pattern.order, random.standard_normal(len(sweep.pattern.order))
                chain.settle(k, sweep, chain.theta, z)
                x, columns = chain.now[k].x.copy(), target.x_at - target.values_at + order
                for turn, row in enumerate(rows):
                    if turn:  # in mirrored pairs
                        z = -z if turn % 2 else random.standard_normal(len(z))
                        colour(sweep.pattern, chain.new[k].factor, z, x)
                    found[row, columns] = x[:-1]
            found[rows, : -target.size] = chain.outputs[target.values_at : target.x_at]
            progress("sampling", state + DROPPED + 1, states + DROPPED)
        return found

    def _move_theta(self, k: int, random: np.random.Generator) -> None:
        chain, approximation = self._chain, self._approximation
        sweep, z = approximation.sweeps[k], approximation.noise[k]

        def score(group: ThetaGroup, theta: np.ndarray) -> np.ndarray:
            return chain.scores(k, sweep, theta[None], z, group.is_local, approximation.has_rows)[0]

        now, was_local = None, False
        for group in (each for each in approximation.groups if each.sweep == k):
            now = score(group, chain.theta) if now is None or group.is_local or was_local else now
            theta, was_local = chain.theta.copy(), group.is_local
            theta[group.places] = group.proposal.draw(random, ())
            then = score(group, theta)
            densities = group.proposal.log_density(np.stack([chain.theta[group.places], theta[group.places]]))
            is_taken = random.exponential(size=len(now)) > now - then + densities[1] - densities[0]
            chain.theta[group.places[is_taken]], now = theta[group.places[is_taken]], np.where(is_taken, then, now)
