"""Burn-in for a random walk: the chains pool their draws into one covariance, until it settles.

After Haario, Saksman and Tamminen (2001), but in windows that forget the past, and with square roots
alone. Sweeps along one direction at a time find scales that are wrong by many orders of magnitude.
"""

from functools import partial
from statistics import NormalDist

import numpy as np

from jigo.errors import JigoError
from jigo.markov import Moves
from jigo.records import record
from jigo.samplers.matrices import orthonormalised, product
from jigo.samplers.metropolis.group import MetropolisGroup
from jigo.samplers.nuts.lbfgs import far

MOST_DIMENSION, MOST_DENSE = 1000, 128  # a dense step costs the square of the dimension
WINDOWS = 24  # an improper or very heavy-tailed density never settles
SETTLED, UPHEAVAL = 0.3, 1.0  # changes in the log of a spread, from one window to the next
BATCH, BATCHES = 12, 60  # of sweeps
# A sweep's step grows when it is accepted and shrinks when not, and so hovers at about three sds.
# On a slope, where half are accepted, it keeps growing.
GROWTH, SHRINKAGE, HOVER = 2.0, 1 / 1.5, 3.0
LEAST_SPREAD, MOST_SPREAD = 1e-140, 1e140  # whose squares are still floats


@record
class LearntCovariance:
    """Cov = rootᵀ·root, for an upper triangular root."""

    root: np.ndarray

    @property
    def dense(self) -> bool:
        return 1 < len(self.root) <= MOST_DENSE

    @property
    def spread(self) -> np.ndarray:
        """The standard deviation of each coordinate."""
        return np.sqrt(np.einsum("ij,ij->j", self.root, self.root))

    @property
    def step(self) -> float:
        """The best multiple of a Gaussian target's own spread (Gelman, Roberts and Gilks 1996)."""
        return 2.38 / len(self.root) ** 0.5

    def moves(self, rng: np.random.Generator, count: int, size: int) -> Moves:
        steps = rng.standard_normal((count, size))
        if self.dense:
            return Moves(product(steps, self.step * self.root))
        steps *= self.step * self.root.diagonal()
        return Moves(steps)

    def stretched(self, factors: np.ndarray | float) -> "LearntCovariance":
        """With each row of the root times a factor, within what floats can bear."""
        return LearntCovariance(self.root * np.clip(factors, *self.limits)[:, None])

    @property
    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.abs(self.root).max(1)
        return LEAST_SPREAD / lengths, MOST_SPREAD / lengths


def best_acceptance(size: int) -> float:
    """0.44 in one dimension, falling to 0.234."""
    return 0.234 + 0.206 / size


def learn_covariance(
    group: MetropolisGroup, guess: LearntCovariance, acceptance: float, effort: int = 1
) -> LearntCovariance:
    """The walk's covariance, scaled so that it accepts about `acceptance` of its proposals."""
    size, chains = group.size, len(group.walkers)
    # A draw is `size` steps, and is worth about 0.3 of an independent one.
    draws = effort * max(max(1200, 80 * size if guess.dense else 0) // chains, 50)
    covariance, earlier, change = guess, None, np.inf
    for _ in range(WINDOWS):
        if change > UPHEAVAL:
            covariance = _swept(group, covariance)
        covariance = _scaled(group, covariance, best_acceptance(size), 4)
        walk = group.advance(covariance.moves, draws, size)
        covariance = _estimate(walk.position, covariance)
        # Each coordinate's spread, alone and given those before it.
        spreads = np.log([covariance.spread, covariance.root.diagonal()])
        change = np.inf if earlier is None else np.abs(spreads - earlier).max()
        if (walk.log_density[:, -1] - walk.log_density[:, 0]).max() > far(size):
            change = np.inf
        if change < SETTLED:
            break
        earlier = spreads
    return _scaled(group, covariance, acceptance, 30)


def first_guess(spread: np.ndarray) -> LearntCovariance:
    if len(spread) > MOST_DIMENSION:
        raise JigoError(
            f"An adapting random walk serves up to {MOST_DIMENSION:,} dimensions, and this has {len(spread):,}. "
            "Fit it as a model, by NUTS, whose cost grows far more slowly."
        )
    return LearntCovariance(np.diag(spread.clip(LEAST_SPREAD, MOST_SPREAD)))


def _swept(group: MetropolisGroup, covariance: LearntCovariance) -> LearntCovariance:
    """Step along each row of the root in turn, until each has found its scale and no chain is still climbing."""
    walkers, size = group.walkers, group.size
    scales, limits = np.full((len(walkers), size), HOVER), covariance.limits

    def sweep(scale: np.ndarray, rng: np.random.Generator, count: int, size: int) -> Moves:
        return Moves((scale * rng.standard_normal(count))[:, None] * covariance.root)

    for _ in range(BATCHES):
        before, logs = np.array([walker.log_density for walker in walkers]), []
        for _ in range(BATCH):
            walk = group.advance([partial(sweep, scale) for scale in scales], size)
            scales = (scales * np.where(walk.accepted, GROWTH, SHRINKAGE)).clip(*limits)
            logs.append(np.log(scales))
        drift = np.abs((logs[-1] - logs[0]).mean(0)).max()
        if drift < 0.9 * (BATCH - 1) * -np.log(SHRINKAGE) and (walk.log_density[:, -1] - before).max() < far(size):
            break
    return covariance.stretched(np.exp(np.median(np.mean(logs, axis=0), axis=0)) / HOVER)


def _scaled(group: MetropolisGroup, covariance: LearntCovariance, acceptance: float, rounds: int) -> LearntCovariance:
    """On a Gaussian the rate of acceptance is about 2Φ(−c·scale), which says how far off the scale is."""
    quantile, steps = NormalDist().inv_cdf, max(800 // len(group.walkers), 50)
    for _ in range(rounds):
        rate = group.advance(covariance.moves, 1, steps).accepted.mean() / steps
        factor = quantile(acceptance / 2) / quantile(min(max(rate, 1e-6), 0.95) / 2)
        covariance = covariance.stretched(factor)
        if 0.9 < factor < 1.1:
            break
    return covariance


def _estimate(positions: np.ndarray, previous: LearntCovariance) -> LearntCovariance:
    """Each chain is centred on its own mean, since it may be in a mode of its own."""
    size = positions.shape[2]
    x = positions - positions[:, :1]
    x = (x - x.mean(1, keepdims=True)).reshape(-1, size)
    # The previous covariance counts as a few draws, which keeps this one of full rank.
    weight = 3.0 * (size if previous.dense else 1)
    rows = np.concatenate([x, weight**0.5 * previous.root]) / (len(x) + weight) ** 0.5
    root = orthonormalised(rows.T)[1] if previous.dense else np.diag(LearntCovariance(rows).spread)
    return LearntCovariance(root).stretched(1.0) if (root.diagonal() > 0).all() else previous
