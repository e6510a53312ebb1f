"""The approximation that gives the sampler its coordinates and proposals, and how it is first found."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from jigo.numerics.sparse.cholesky import NormalEquations
from jigo.samplers.block.chain import BlockChain, BlockTarget
from jigo.samplers.block.marginal import Marginal, MarginalMode, climbed, modes_of
from jigo.samplers.block.proposals import SkewedNormal, ThetaProposal
from jigo.samplers.block.steps import Sweep

MOST_ROUNDS, MOST_NEWTON_STEPS = 40, 40
SETTLED = 0.5  # a gain in log density, or the second number for each element of x
SETTLED_EACH, SETTLED_BRANCH = 1e-3, 0.05
FOR_SPREAD = 8  # draws
INFLATED = 1.25  # since a curvature at the mode misses the tails


class NoApproximation(Exception):
    def __init__(self) -> None:
        super().__init__("no point of finite density was found for a Normal approximation")


@dataclass
class ThetaGroup:
    """Elements of θ that move together in one sweep: by independence steps or, if `walk` is not 0, by random ones."""

    sweep: int
    places: np.ndarray
    mode: MarginalMode | None = None
    proposal: ThetaProposal = None  # type: ignore[assignment]
    walk: float = 0.0
    acceptance: float = 0.0

    @property
    def is_local(self) -> bool:
        return len(self.places) > 1

    def propose_about(self, modes: list[MarginalMode]) -> None:
        masses = np.array([each.log_mass for each in modes])
        shares = np.maximum(np.exp(masses - masses.max()), 0.1)
        components = [SkewedNormal.about(each.position, each.covariance).widened(INFLATED) for each in modes]
        self.mode, self.proposal = modes[0], ThetaProposal(components, shares / shares.sum())


class BlockApproximation:
    """Laplace's, to begin with: Newton's steps in x and in the marginal of θ take turns, and move `chain` there."""

    def __init__(self, target: BlockTarget, chain: BlockChain, is_quick: bool = False) -> None:
        """If it `is_quick` it seeks no other modes, and settles for a fit that serves each branch nearly as well."""
        self.target, self._chain, self._is_quick = target, chain, is_quick
        self.groups = [ThetaGroup(k, places) for k, each in enumerate(target.sweeps) for places in each.groups]
        self.has_rows = bool(target.stand_ins.groups)
        self.noise = [chain.random.standard_normal(len(each.pattern.order)) for each in target.sweeps]
        self.sweeps: list[Sweep] = []
        self._fit()
        searched = [each for each in self.groups if not (is_quick or each.is_local)]
        found = [self._modes(each) for each in searched]
        # Stand-ins are best where they were fitted, which should be where most of the mass is.
        best = [(group, modes[0]) for group, modes in zip(searched, found, strict=True)]
        if any(group.mode and group.mode.distance(mode.position) > 9 for group, mode in best):
            for group, mode in best:
                self._move(group, mode, 0)
            self._fit()
            found = [self._modes(each) for each in searched]
        for group, modes in zip(searched, found, strict=True):
            group.propose_about(modes if len(modes) > 1 or not group.mode else [group.mode])
        if self.has_rows:
            self._restand_here(1.0, is_far=False)

    def restand(self, outputs: np.ndarray) -> None:
        """Fit the stand-ins to draws, each of which is a chain's outputs."""
        predictors = self._predictors(outputs, outputs[:, self.target.x_at : -1])
        self._restand(outputs.mean(0), predictors.mean(0), predictors.std(0), is_far=False)

    def follow(self, group: ThetaGroup, chain: BlockChain) -> MarginalMode:
        """The mode of a group given the chain's own z, which is a step of stochastic EM."""
        assert group.mode
        marginal = self._marginal(chain, group, chain.now[group.sweep].z.copy(), False)
        return climbed(marginal, chain.theta[group.places], group.mode.sd, 4)

    def _fit(self) -> None:
        chain, many = self._chain, len(self.target.sweeps) > 1
        steps, enough = (1, SETTLED + SETTLED_BRANCH * self.target.branches) if self._is_quick else (3, SETTLED)
        for turn in range(MOST_ROUNDS):
            self._fit_x(1 if turn > 2 else 10)
            for k, sweep in enumerate(self.sweeps * many):  # those that are held should be typical, not at their best
                chain.settle(k, sweep, chain.theta, self.noise[k])
            gain = 0.0
            for group in sorted(self.groups, key=lambda each: not each.is_local):
                sd = group.mode.sd if group.mode else np.ones(group.places.shape)
                z = self.noise[group.sweep]
                mode = climbed(self._marginal(chain, group, z, self.has_rows), chain.theta[group.places], sd, steps)
                self._move(group, mode, z * many)
                gain += mode.gain.mean()
                if group.is_local and self.target.recentred:
                    self._recentre(group, mode)
            if gain < enough:
                break
        if self._is_quick:  # no sampler will correct the stand-ins, so they must be fitted where x belongs
            self._fit_x(1)
        if not np.isfinite(chain.densities(chain.x, False) + chain.outputs[: self.target.x_at].sum()):
            raise NoApproximation

    def _fit_x(self, slack: float) -> None:
        for _ in range(MOST_NEWTON_STEPS if self.has_rows else 1):
            if self.has_rows or not self.sweeps:
                self._restand_here(0.25 if self.sweeps else 0, is_far=True)
            if self._newton() < max(SETTLED, SETTLED_EACH * self.target.size) * slack:
                break

    def _recentre(self, group: ThetaGroup, mode: MarginalMode) -> None:
        assert self.target.recentred
        chain, sd = self._chain, np.zeros(len(self._chain.theta))
        sd[group.places] = mode.sd
        above = self.target.recentred(np.stack([chain.theta, chain.theta + sd]), sd > 0)
        chain.put(above[0])
        ratio = (above[1] - above[0])[group.places] / mode.sd
        covariance = mode.covariance * ratio[:, None] * ratio[..., None]
        group.propose_about([MarginalMode(chain.theta[group.places], covariance, mode.log_density, mode.gain)])

    def _move(self, group: ThetaGroup, mode: MarginalMode, z: np.ndarray | float) -> None:
        theta = self._chain.theta.copy()
        theta[group.places] = mode.position
        self._chain.settle(group.sweep, self.sweeps[group.sweep], theta, z)
        group.propose_about([mode])

    def _modes(self, group: ThetaGroup) -> list[MarginalMode]:
        assert group.mode
        return modes_of(self._marginal(self._chain, group, 0, False), group.mode, self._chain.random)

    def _marginal(self, chain: BlockChain, group: ThetaGroup, z: np.ndarray | float, is_mirrored: bool) -> Marginal:
        """With z = 0 it is Laplace's. The mean over z and −z also sees how θ fares with the spread of x."""

        def marginal(points: np.ndarray) -> np.ndarray:
            thetas = np.tile(chain.theta, (len(points), 1))
            thetas[:, group.places] = points
            return chain.scores(group.sweep, self.sweeps[group.sweep], thetas, z, group.is_local, is_mirrored)

        return marginal

    def _newton(self) -> float:
        """Towards the stand-ins' mean, as far as the true density rises. Gives the rise."""
        chain, rise = self._chain, 0.0
        for k, sweep in enumerate(self.sweeps):
            chain.scores(k, sweep, chain.theta[None], 0, False)
            start, order, unit = chain.x.copy(), sweep.pattern.order, np.zeros(len(chain.x), np.intp)
            step = chain.new[k].outputs[self.target.x_at : -1] - start
            if is_local := len(sweep.branch) == len(order):  # then each branch goes as far as suits it
                unit[order] = sweep.branch
            best = first = np.nan_to_num(chain.densities(start, is_local), nan=-np.inf, neginf=-np.inf)
            lengths = np.zeros(len(best))
            for factor in (2.0, 0.25):
                length, is_open = min(1, factor), lengths == 0
                while is_open.any() and 1e-15 < length < 2e7:
                    height = chain.densities(start + length * step, is_local)
                    is_better = is_open & (height > best)
                    is_open &= is_better | ((factor < 1) & (lengths == 0) & ~(height > best - 1e-3))
                    best, lengths[is_better], length = np.where(is_better, height, best), length, length * factor
            chain.x[:] = np.where(lengths[unit] > 0, start + lengths[unit] * step, start)
            chain.now[k].x[:-1], rise = chain.x[order], rise + np.sum(best - first, where=best > first)
        if best.min() == -np.inf:
            raise NoApproximation
        return rise

    def _restand_here(self, share: float, is_far: bool) -> None:
        """About the chain's x, over that share of the spread that the last stand-ins gave."""
        chain = self._chain
        draws = chain.nearby(self.sweeps, FOR_SPREAD) if share else np.empty((0, len(chain.x)))
        mean, *others = self._predictors(chain.outputs, np.vstack([chain.x, draws]))
        sd = share * np.sqrt(np.mean(np.square(others - mean), axis=0)) if share else 0 * mean
        self._restand(chain.outputs, mean, np.nan_to_num(sd, posinf=0), is_far)

    def _predictors(self, outputs: np.ndarray, x: np.ndarray) -> np.ndarray:
        target = self.target
        return target.stand_ins.predictors_at(outputs[..., 1 + target.branches : target.values_at], x)

    def _restand(self, outputs: np.ndarray, mean: np.ndarray, sd: np.ndarray, is_far: bool) -> None:
        target = self.target
        design = target.stand_ins.fitted(outputs[target.values_at : target.x_at], mean, sd, is_far)
        self.sweeps = [
            Sweep(each.pattern, NormalEquations.of(design, each.pattern), each.branch) for each in target.sweeps
        ]
