"""The integral of the density that a sampler drew from, with more draws if its own are too few."""

from __future__ import annotations

import copy
import math
from typing import Protocol, runtime_checkable

import numpy as np

from jigo.compiler import Kernel
from jigo.diagnostics import mcse_mean
from jigo.engine.compiled import Compiled
from jigo.engine.evaluations import Evaluations
from jigo.engine.retry import Chains, Sampled
from jigo.errors import JigoError
from jigo.numerics.bridge import Batched, bridge
from jigo.numerics.dequantising import Dequantised
from jigo.numerics.estimate import Estimate
from jigo.planner import Density, fitted_centring
from jigo.planner.coordinates import positions_of
from jigo.planner.coordinates.discrete import given_the_discrete
from jigo.planner.rewrites.compress import compress
from jigo.records import record
from jigo.samplers import Transitions

# The error in the log that is aimed at, and the largest that can itself be believed.
WANTED_ERROR, WORST_ERROR = 0.1, 0.25
# It may take this many times the fit's draws, so long as they hold no more numbers than this.
BUDGET, MOST_NUMBERS = 16, 10**8
DRAWS_FOR_CENTRING, BATCHES = 256, 12
# A posterior that has proved close to Normal is first tried on a few of its draws, which may be precise enough.
FEW_DRAWS, FEW_PER_DIMENSION, FEW_IN_A_CHAIN, AMPLY_PRECISE = 800, 20, 40, 0.001


@runtime_checkable
class OnKernel(Chains, Protocol):
    """Chains whose positions are those of `compiled`."""

    compiled: Compiled
    is_near_normal: bool


@record
class BridgeTarget:
    """Draws shaped (chain, draw, coordinate), and their density on those real coordinates."""

    points: np.ndarray
    log_density: Batched
    gradients: Batched | None = None


@np.errstate(all="ignore")
def bridged(
    sampled: Sampled, seed: np.random.SeedSequence, wanted_error: float = WANTED_ERROR, worst_error: float = WORST_ERROR
) -> Estimate:
    """The log of the integral. The fit's own draws stay as they are."""
    # More draws may change the sampler, which must not change the fit's own account of it.
    rng, chains, transitions = np.random.default_rng(seed), copy.copy(sampled.chains), sampled.transitions
    count, held, width = transitions.position.shape
    most = min(BUDGET * max(held, 1000), MOST_NUMBERS // (count * width))
    few = max(FEW_DRAWS, FEW_PER_DIMENSION * width) // count // 4 * 4  # so that each half has whole pairs
    if isinstance(chains, OnKernel) and chains.is_near_normal and 4 * few <= held and few >= FEW_IN_A_CHAIN:
        # Draws that look precise are often those that missed a tail. So some draws decide, and others estimate.
        _, foreseen = _as_sampled(chains, transitions.position[:, :few], rng)
        if foreseen < AMPLY_PRECISE:
            value, error = _as_sampled(chains, transitions.position[:, few : 2 * few], rng)
            return Estimate.within(value, max(error, foreseen), "bridge sampling")
    while True:
        if isinstance(chains, OnKernel):
            value, error = _as_sampled(chains, transitions.position, rng)
        else:
            value, error = bridge_once(_freed(chains, transitions, rng), rng)
        if error < wanted_error or held >= most:
            break
        wanted = min(math.ceil(held * min(max(1.3 * (error / wanted_error) ** 2, 1.5), 4)), most)
        transitions, held = Transitions.concatenate([transitions, chains.sample(wanted - held)]), wanted
    if not error < worst_error:
        raise JigoError(
            f"The evidence cannot be estimated: after {count * held:,} draws the error of its log is still above "
            f"{worst_error}. The posterior of the {width:,} sampled unknowns is too far from Normal for bridge "
            "sampling. Compare the models by their predictions instead, with post.loo()."
        )
    return Estimate.within(value, error, "bridge sampling")


def bridge_once(target: BridgeTarget, rng: np.random.Generator) -> tuple[float, float]:
    """The first half of each chain fits the proposal, and the second half gives the estimate."""
    count, held, width = target.points.shape
    fitting, draws = (each.reshape(-1, width) for each in np.split(target.points, [held // 2], axis=1))
    found = bridge(target.log_density, target.gradients, fitting, draws, rng)
    # Most of the error comes from rare visits to a tail. A half with too few of them is biased, yet looks precise.
    # So the error is also estimated from the fitting half, unless the proposal has enough covariances to overfit it.
    halves = [found.influence, found.rehearsal] if width**2 / 2 <= len(fitting) else [found.influence]
    from_draws = np.fmax.reduce([_error_of_mean(each, count) for each in halves])
    return found.log_integral, math.hypot(from_draws, found.proposal_error)


def _error_of_mean(influence: np.ndarray, chains: int) -> float:
    """Long batches see a rare stay better than the first lags do."""
    batches = [each.mean() for each in np.array_split(influence, BATCHES)]
    return float(np.fmax(mcse_mean(influence.reshape(chains, -1)), np.std(batches, ddof=1) / math.sqrt(BATCHES)))


def _as_sampled(chains: OnKernel, points: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """In the sampler's own coordinates. Its gradients say nothing of a wall, so with one they would mislead."""
    each, has_walls = Evaluations(chains.compiled, lambda *_: None), any(x.is_guard for x in chains.joint.factors)
    gradients = None if has_walls else lambda x: each.with_gradients(x)[:, :-1]
    with each.phase("evidence", 0):
        return bridge_once(BridgeTarget(points, lambda x: each.log_densities(x)[:, -1], gradients), rng)


def _freed(chains: Chains, transitions: Transitions, rng: np.random.Generator) -> BridgeTarget:
    """Free coordinates for a sweep's continuous unknowns, and then a real one for each discrete unknown."""
    values, (count, held, _) = chains.unknowns(transitions), transitions.position.shape
    is_fitting = np.tile(np.arange(held) < held // 2, count)
    discrete = [each for each in chains.joint.unknowns if each.distribution.discrete]
    joint = given_the_discrete(compress(chains.joint).joint)
    some = rng.choice(np.flatnonzero(is_fitting), DRAWS_FOR_CENTRING)
    centring = fitted_centring(joint, {x: each[some] for x, each in values.items()})
    density = Density(joint, centring)
    kernel = Kernel(density.log_density, [], [*density.free, *(each.value for each in discrete)])

    none = np.empty((count * held, 0))
    whole = np.hstack([none, *(values[each.value].reshape(len(none), -1) for each in discrete)])
    spread = Dequantised(whole[is_fitting])
    free = positions_of(density, centring, values) if joint.unknowns else none

    def log_density(points: np.ndarray) -> np.ndarray:
        numbers, log_jacobian = spread.numbers(np.nan_to_num(points[:, density.dimension :]))
        return kernel.each(np.hstack([points[:, : density.dimension], numbers]))[:, -1] + log_jacobian

    return BridgeTarget(np.hstack([free, spread.coordinates(whole, rng)]).reshape(count, held, -1), log_density)
