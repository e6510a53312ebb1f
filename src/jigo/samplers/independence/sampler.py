"""Independence Metropolis-Hastings on mirrored pairs of points, which needs no gradient.

The proposal maps standard Normal noise z to a point, whose weight is the density there over the proposal's. A chain's
state is the pair of points for z and −z, and the pair's weight is the mean of theirs. Skew raises one of the two
weights as it lowers the other, so pairs have nearly equal weights and nearly every pair is accepted.

Each state gives two draws. A draw is one of the pair's two points, chosen in proportion to their weights. Proposals do
not depend on the chain, so they are evaluated in batches.
"""

from dataclasses import replace

import numpy as np

from jigo.markov import log_acceptance
from jigo.samplers.independence.proposal import Each, NearNormal, covers_the_tails
from jigo.samplers.transitions import Ending, Transitions

BURN_IN, FEWEST_PAIRS = 6, 32  # pairs in each chain, and in all
# The sds of the log weights, of points and of pairs, past which NUTS does better.
WIDEST_POINTS, WIDEST_PAIRS = 0.6, 0.35
# The draws' mean weight is 1 + χ², relative to the proposals'. Past this, a chain has stuck in a tail.
MOST_MEAN_WEIGHT = 2.0
DEFENSIVE = 0.12  # the share of wider proposals, where the bends do not cover the tails
BLOCK = 1 << 18  # numbers proposed at once


class IndependenceSampler:
    """Chains that have been burnt in. Their draws may be used for so long as it `is_reliable`."""

    def __init__(self, each: Each, proposal: NearNormal, chains: int, random: np.random.Generator) -> None:
        self._each, self.proposal, self._random = each, proposal, random
        # The pair at which each chain stands, shaped (chain, end, …), with the log density and the log weight last.
        self._pairs = np.full((chains, 2, len(proposal.mean) + 2), -np.inf)
        self.accepted, self._tried = 0, 0
        proposed = self._proposed(max(BURN_IN, -(-FEWEST_PAIRS // chains)))
        with np.errstate(all="ignore"):
            points, pairs = proposed[..., -1], _log_weights(proposed)
            self._level = np.logaddexp.reduce(pairs, axis=None) - np.log(pairs.size)
            self.is_reliable = bool(points.std() < WIDEST_POINTS and pairs.std() < WIDEST_PAIRS)
        if self.is_reliable and not covers_the_tails(each, proposal, self._level, random):
            self.proposal = replace(proposal, defensive=DEFENSIVE)
            self.is_reliable = covers_the_tails(each, self.proposal, self._level, random)
            proposed = self._proposed(BURN_IN)
        self._advance(proposed)

    @property
    def acceptance(self) -> float:
        return self.accepted / self._tried

    def sample(self, draws: int) -> Transitions:
        pairs, most = -(-draws // 2), max(BLOCK // self._pairs.size, 1)
        blocks = [self._advance(self._proposed(min(most, pairs - done))) for done in range(0, pairs, most)]
        ends, accepted, ending = (np.concatenate(parts, axis=1)[:, :draws] for parts in zip(*blocks, strict=True))
        with np.errstate(over="ignore"):
            self.is_reliable &= bool(np.exp(ends[..., -1] - self._level).mean() < MOST_MEAN_WEIGHT)
        log_densities, steps = ends[..., -2].copy(), np.ones(accepted.shape, np.int32)
        depth = np.zeros_like(ending)
        return Transitions(ends[..., :-2].copy(), log_densities, -log_densities, steps, depth, 1.0 * accepted, ending)

    def _proposed(self, count: int) -> np.ndarray:
        """New pairs, shaped (chain, count, end, …)."""
        chains, _, width = self._pairs.shape
        noise = self.proposal.noise(chains * count, self._random)[:, None] * np.array([[1.0], [-1.0]])
        positions, log_q = self.proposal.place(noise.reshape(-1, width - 2))
        log_densities = self._each(positions)[:, -1]
        return np.column_stack([positions, log_densities, log_densities - log_q]).reshape(chains, count, 2, width)

    def _advance(self, proposed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Try each pair in turn. Gives two draws for each, whether it was accepted, and its Ending."""
        chains, count = proposed.shape[:2]
        is_invalid = ~(proposed[..., -1] < np.inf)
        ending = np.where(is_invalid, Ending.INVALID, Ending.TURNED).astype(np.int8)
        proposed[is_invalid, -1] = -np.inf
        pairs = np.concatenate([self._pairs[:, None], proposed], axis=1)
        weights, bars = _log_weights(pairs), -self._random.standard_exponential((chains, count))
        held = np.array([_held(*chain) for chain in zip(weights.tolist(), bars.tolist(), strict=True)])
        rows, accepted = np.arange(chains)[:, None], held == np.arange(1, count + 1)
        self._pairs = pairs[rows[:, 0], held[:, -1]]
        self.accepted, self._tried = self.accepted + int(accepted.sum()), self._tried + accepted.size

        # The two draws use uniforms that lie half a turn apart, so they differ as often as the weights allow.
        with np.errstate(invalid="ignore"):
            first_share = np.exp(pairs[rows, held, 0, -1] - weights[rows, held])[..., None] / 2
        turns = (self._random.random((chains, count, 1)) + np.array([0.0, 0.5])) % 1
        ends = pairs[rows[..., None], held[..., None], (turns >= first_share).astype(np.intp)]
        return ends.reshape(chains, 2 * count, -1), accepted.repeat(2, axis=1), ending.reshape(chains, -1)


def _log_weights(pairs: np.ndarray) -> np.ndarray:
    return np.logaddexp(pairs[..., 0, -1], pairs[..., 1, -1]) - np.log(2)


def _held(weights: list[float], bars: list[float]) -> list[int]:
    """The pair at which a chain stands after each proposal. It starts at pair 0, and a bar is the log of a uniform."""
    here, held = 0, []
    for there, bar in enumerate(bars, 1):
        if bar < log_acceptance(weights[there], weights[here], 0.0, 0.0):
            here = there
        held.append(here)
    return held
