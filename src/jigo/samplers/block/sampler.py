"""Chains on a Gaussian block, which learn one approximation together and then keep to it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import special

from jigo.limits import EPSILON
from jigo.records import record
from jigo.samplers.block.approximation import BlockApproximation, ThetaGroup
from jigo.samplers.block.chain import BlockChain, BlockTarget
from jigo.samplers.block.steps import ACCURATE, ThetaMoves, advance
from jigo.samplers.streams import seeds
from jigo.samplers.threads import OPERATIONS_A_SECOND, Threads

# Iterations of each of four chains between changes to the approximation. The first is repeated until the chains arrive.
WINDOWS, MOST_FIRST_WINDOWS = (8, 16, 32, 64), 12
# Kicks are added until the error in energy has this sd, which accepts about 85% of trajectories.
ENERGY_ERROR, MOST_KICKS = 0.4, 48
# An error past the first number is no noise: the steps met a bend too sharp for them. At most the second share may.
UNSTABLE, MOST_UNSTABLE = 20.0, 0.01
# Where fewer independence steps than this are accepted, θ takes random ones. Else it makes enough to expect the second.
LEAST_ACCEPTANCE, MOVES_EACH, MOST_REPEATS = 0.06, 0.75, 3
# Independence steps stick where the proposal is too thin, so a round of random steps follows every so many iterations,
# or every so many operations if that is later. The third number scales those steps.
BETWEEN_WALKS, WORK_BETWEEN_WALKS, WALK = 12, 1e6, 0.8
FOR_STAND_INS, MOST_FOR_STAND_INS = 64, 2e7  # draws, and numbers in them
PIECE = 3e7  # operations between two chances to report progress, or to stop


@record
class BlockDraws:
    """`records`, shaped (chain, iteration, …), are as `advance` writes them. `snapshots` hold all of θ and x."""

    records: np.ndarray
    snapshots: np.ndarray
    acceptance: np.ndarray  # of z's moves, by sweep and branch


class BlockSampler:
    """Call `warm_up`, then `run` as often as needed. `progress` is as for `Nuts`."""

    def __init__(
        self, target: BlockTarget, chains: int, seed: np.random.SeedSequence, progress: Callable[[str, int, int], None]
    ) -> None:
        self.target, self._progress = target, progress
        self.chains = [BlockChain(target, each) for each in seeds(seed, chains)]
        with np.errstate(all="ignore"):
            self.approximation = BlockApproximation(target, self.chains[0])
        self.groups, self.repeats, self.work = self.approximation.groups, 1, 0.0
        # By sweep, for the trunk and the branches.
        self.kicks = np.full((len(target.sweeps), 2), 2 * self.approximation.has_rows)
        self._solve_work = sum(4.0 * len(each.pattern.below) for each in target.sweeps) + target.work
        self._factor_work = sum(each.pattern.work + 20 * len(each.pattern.order) for each in target.sweeps)

    @property
    def work_each(self) -> float:
        """Operations in an iteration."""
        moves = self.repeats * len(self.groups)
        return moves * (self._factor_work + self._solve_work) + (1 + 2 * self.kicks.max()) * self._solve_work

    @np.errstate(all="ignore")
    def warm_up(self) -> None:
        self._disperse()
        approximation, (first, *later) = self.approximation, WINDOWS
        for _ in range(MOST_FIRST_WINDOWS):
            window = self._window(first)
            has_arrived = not sum(map(self._followed, self.groups))
            if approximation.has_rows and not has_arrived:
                approximation.restand(window.snapshots)
            if (self._tune_kicks(window) > 0.5 or self.kicks.max() == MOST_KICKS) and has_arrived:
                break
        fewest = np.zeros_like(self.kicks)
        for length in later:
            if approximation.has_rows and length > 2 * first:
                approximation.restand(window.snapshots)
            before, window = window, self._window(length)
            used, unstable = self.kicks.copy(), np.mean(window.records[..., 1] > UNSTABLE)
            self._tune_kicks(window)
            if unstable > MOST_UNSTABLE and length > 2 * first:
                fewest = np.minimum(2 * used + 1, MOST_KICKS)
            self.kicks = np.maximum(self.kicks, fewest)
            thetas = np.concatenate([before.records, window.records], axis=1)[..., 2:]
            for group in self.groups:
                self._tune_proposal(group, thetas.reshape(-1, thetas.shape[2]) if thetas.size else thetas, length)
        least = min((each.acceptance for each in self.groups), default=1)
        self.repeats = int(np.clip(round(MOVES_EACH / max(least, 0.1)), 1, MOST_REPEATS))

    @np.errstate(all="ignore")
    def reach_further(self, draws: BlockDraws) -> None:
        """Let θ's proposals cover these draws, which mixed too slowly. Most often a long tail was missed."""
        thetas = draws.records[:, :: -(-draws.records.shape[1] // 1000), 2:]
        for group in self.groups:
            group.proposal = group.proposal.extended(thetas[..., group.places].reshape(-1, *group.places.shape))

    def take_more_care(self) -> bool:
        """Shorter steps, if there are any to shorten."""
        can = self.approximation.has_rows and self.kicks.max() < MOST_KICKS
        self.kicks = np.minimum(2 * self.kicks + 1, MOST_KICKS) if can else self.kicks
        return bool(can)

    def _disperse(self) -> None:
        """Each chain starts from its own draw of the approximation, and from each mode in turn."""
        first, sweeps = self.chains[0], self.approximation.sweeps
        mode, x = first.theta.copy(), first.x.copy()
        # With Normal rows the factor gives the density too, if rounding allows.
        rounding = max(EPSILON * (each.factor.diagonal @ each.x**2) for each in first.new)
        is_exact = self.target.is_gaussian and not self.target.branches and rounding < ACCURATE / 100
        for i, chain in enumerate(self.chains):
            chain.put(mode)
            chain.x[:], theta = x, mode.copy()
            for group in self.groups:
                component = group.proposal.components[i % len(group.proposal.components)]
                theta[group.places] = component.points(chain.random.standard_normal(group.places.shape))
            for k, sweep in enumerate(sweeps):
                chain.settle(k, sweep, theta, chain.random.standard_normal(len(sweep.pattern.order)))
            chain.kernels = chain.kernels._replace(is_exact=bool(is_exact))

    def _window(self, length: int) -> BlockDraws:
        count, length = len(self.chains), math.ceil(length * max(4 / len(self.chains), 1))
        wanted = np.clip(MOST_FOR_STAND_INS / self.target.size, 16, FOR_STAND_INS) * self.approximation.has_rows
        found = self.run(length, np.zeros(0, int), math.ceil(length * count / wanted) if wanted else 0, "warm-up")
        return BlockDraws(found.records, found.snapshots.reshape(-1, found.snapshots.shape[2]), found.acceptance)

    def _followed(self, group: ThetaGroup) -> bool:
        """With much data, the approximation's mode may be many sds out. True if so, once the chains are moved."""
        if group.acceptance > 0.3 or group.is_local or len(group.proposal.components) > 1:
            return False
        assert group.mode
        found = self.approximation.follow(group, self.chains[0])
        if found.distance(group.mode.position) < 8 + 3 * group.places.size:
            return False
        group.propose_about([found])
        for chain in self.chains:
            theta, kernels = chain.theta.copy(), chain.kernels
            theta[group.places] = group.proposal.components[0].points(chain.random.standard_normal(group.places.shape))
            chain.kernels = kernels._replace(is_exact=False)
            chain.settle(group.sweep, self.approximation.sweeps[group.sweep], theta, chain.now[group.sweep].z)
            chain.kernels = kernels
        return True

    def _tune_kicks(self, window: BlockDraws) -> float:
        """The error in energy falls as the square of the step. Gives the lowest acceptance."""
        lowest = 1.0
        for kicks, rates, layout in zip(self.kicks, window.acceptance, self.target.sweeps, strict=True):
            own = {0: rates[0]} if len(layout.branch) < len(layout.pattern.order) else {}
            own |= {1: min(rates[1:].mean(), np.quantile(rates[1:], 0.01) + 0.25)} if len(rates) > 1 else {}
            for kind, rate in own.items() if self.approximation.has_rows else ():
                error, lowest = -2 * special.ndtri(np.clip(rate, 1e-3, 1) / 2), min(lowest, rate)
                wanted = max(kicks[kind], 0.5) * min(math.sqrt(abs(error) / ENERGY_ERROR), 3)
                kicks[kind] = min(math.ceil(wanted - 0.1), MOST_KICKS) if wanted > (0.3 if kicks[kind] else 0.55) else 0
        return lowest

    def _tune_proposal(self, group: ThetaGroup, thetas: np.ndarray, length: int) -> None:
        group.proposal = group.proposal.refitted(thetas[:, group.places], self.chains[0].random)
        if group.walk:
            group.walk = group.walk * np.clip(group.acceptance / 0.3, 0.3, 2) if length == WINDOWS[-1] else 0.0
        elif group.acceptance < LEAST_ACCEPTANCE:
            group.walk = group.places.shape[1] ** -0.5

    def run(self, iterations: int, kept: np.ndarray, every: int = 0, phase: str = "sampling") -> BlockDraws:
        """Carry each chain on. The `kept` outputs are recorded each time, and all of them after `every` so many."""
        count, target = len(self.chains), self.target
        records = np.zeros((count, iterations, 2 + len(target.start) + len(kept)))
        whole = slice(target.values_at, -1) if phase == "sampling" else slice(None)
        snapshots = np.empty((count, iterations // every if every else 0, len(self.chains[0].outputs[whole])))
        accepted, done = np.zeros((count, len(target.sweeps), 1 + target.branches)), np.zeros(count, int)
        moves: list[Sequence[ThetaMoves]] = [()] * count
        piece = 1 if len(target.sweeps) > 1 else math.ceil(PIECE / self.work_each)
        gap = max(BETWEEN_WALKS, round(WORK_BETWEEN_WALKS / self.work_each)) if self.groups else iterations
        ends = sorted({iterations}.union(*(range(each, iterations, each) for each in (piece, gap, every) if each)))
        walking = [replace(each, walk=WALK * each.places.shape[1] ** -0.5) for each in self.groups]

        def carry_on(i: int, stop: np.ndarray) -> None:
            chain, unseen = self.chains[i], np.zeros((iterations // gap, records.shape[2]))
            moves[i], walks = self.moves(chain, iterations), self.moves(chain, len(unseen), walking)
            for start, end in pairwise([0, *ends]):
                if start and start % gap == 0:
                    turn = start // gap
                    self.advance(chain, walks, 0 * accepted[i], 1.0, kept[:0], unseen, turn - 1, turn, True)
                    for k, each in enumerate(moves[i]):
                        each.log_current[:] = _log_proposals([x for x in self.groups if x.sweep == k], chain.theta)
                self.advance(chain, moves[i], accepted[i], 1.0, kept, records[i], start, end, start > 0)
                done[i] = end
                if every and end % every == 0:
                    snapshots[i, end // every - 1] = chain.outputs[whole]
                if stop[0]:
                    return

        work = count * iterations * self.work_each
        with Threads(lambda: self._progress(phase, int(done.sum()), count * iterations)) as threads:
            threads.run([partial(carry_on, i, threads.stop) for i in range(count)], work / OPERATIONS_A_SECOND)
        self.work += work
        chances = sum(np.concatenate([each.accepted for each in own]) for own in moves) / (count * iterations)
        units = np.cumsum([len(each.places) for each in self.groups], dtype=int)
        for group, own in zip(self.groups, np.split(chances, units), strict=False):
            group.acceptance = own.mean() / self.repeats
        return BlockDraws(records, snapshots, accepted.mean(0) / iterations)

    def advance(
        self,
        chain: BlockChain,
        moves: Sequence[ThetaMoves],
        accepted: np.ndarray,
        power: float,
        kept: np.ndarray,
        records: np.ndarray,
        start: int,
        end: int,
        is_resumed: bool = False,
    ) -> None:
        for k, sweep in enumerate(self.approximation.sweeps):
            states = chain.kernels, sweep, chain.now[k], chain.new[k], chain.scratch
            tuning = moves[k], self.kicks[k], accepted[k], power
            known = is_resumed or k > 0, is_resumed and len(chain.now) == 1
            advance(*states, *tuning, chain.stream, kept, records, start, end, *known)

    @np.errstate(all="ignore")
    def moves(self, chain: BlockChain, iterations: int, groups: Sequence[ThetaGroup] | None = None) -> list[ThetaMoves]:
        """For each sweep. Proposals ignore where the chain stands, so all are drawn beforehand."""
        shape, found = (iterations, self.repeats), []
        proposals = np.zeros((*shape, len(chain.theta)))
        for k in range(len(self.target.sweeps)):
            own = [each for each in (self.groups if groups is None else groups) if each.sweep == k]
            for group in own:
                points = group.proposal.draw(chain.random, shape)
                if group.walk:
                    points = group.walk * (points - group.proposal.draw(chain.random, shape))
                proposals[..., group.places] = points
            start, unit = (
                np.cumsum([0, *sizes]) for sizes in ([g.places.size for g in own], [len(g.places) for g in own])
            )
            places = np.concatenate([np.zeros(0, int), *(each.places.ravel() for each in own)])
            keeps = np.array([bool(each.walk) for each in own], float)
            densities, current = _log_proposals(own, proposals), _log_proposals(own, chain.theta)
            found.append(ThetaMoves(start, places, unit, keeps, proposals, densities, current, np.zeros(unit[-1])))
        return found


@np.errstate(all="ignore")
def _log_proposals(groups: Sequence[ThetaGroup], thetas: np.ndarray) -> np.ndarray:
    """For each unit of each group. A random step is symmetric, and needs none."""
    logs = (
        np.zeros((*thetas.shape[:-1], len(each.places)))
        if each.walk
        else each.proposal.log_density(thetas[..., each.places])
        for each in groups
    )
    return np.ascontiguousarray(np.concatenate([thetas[..., :0], *logs], axis=-1))
