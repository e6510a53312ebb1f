"""The integral of a block's density, by annealed importance sampling (Neal, 2001) from the sampler's approximation.

That is the proposal for θ times a standard Normal z. Where it is close, one step makes this plain importance sampling.
Runs from the approximation seldom reach a heavy tail, and are then too low without showing it. So there some also go
the other way, from the posterior, and a bridge joins the two kinds (Bennett, 1976; Crooks, 2000).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from jigo.diagnostics import mcse_mean
from jigo.limits import CHECK_WORK
from jigo.numerics.bridge import optimal_bridge
from jigo.numerics.estimate import Estimate
from jigo.samplers.block.sampler import BlockSampler
from jigo.samplers.block.steps import ThetaMoves

PILOT, FEWEST_PARTICLES, MOST_PARTICLES = 32, 32, 4000
MOST_ITERATIONS = 20_000
BETWEEN = 8  # iterations in the posterior, from the start of one run back to the next


@np.errstate(all="ignore")
def annealed(sampler: BlockSampler, is_two_way: bool) -> Estimate:
    """The sampler must have one sweep. Its first chain is used, and then put back."""
    chain, [sweep] = sampler.chains[0], sampler.approximation.sweeps
    [state], target, saved = chain.now, sampler.target, (chain.theta.copy(), chain.x.copy(), chain.kernels)
    chain.kernels = chain.kernels._replace(is_exact=False)
    # A move of the branches' θ holds the trunk's x, not its z, which keeps only the whole density.
    has_trunk = len(sweep.branch) < len(state.z)
    groups = [replace(each, walk=0.0) for each in sampler.groups if not (each.is_local and has_trunk)]
    is_two_way &= not (target.branches and has_trunk)  # those two move in an order that cannot be reversed

    def moved(moves: Sequence[ThetaMoves], power: float, records: np.ndarray, t: int) -> float:
        sampler.advance(chain, moves, np.zeros((1, 1 + target.branches)), power, np.zeros(0, int), records, t, t + 1)
        return records[t, 0] + state.z @ state.z / 2

    def log_weights(count: int, powers: np.ndarray, is_back: bool = False) -> np.ndarray:
        thetas = np.tile(saved[0], (count, steps := len(powers) - 1, 1))
        for group in sampler.groups:
            thetas[:, 0, group.places] = group.proposal.draw(chain.random, (count,))
        logs, records = np.full(thetas.shape[:2], -np.inf), np.zeros((steps + BETWEEN, 2 + thetas.shape[2]))
        posterior, of_z = saved[:2], sampler.moves(chain, steps, [])
        for theta, log in zip(thetas, logs, strict=True):
            if is_back:
                chain.put(posterior[0])
                chain.x[:], moves = posterior[1], sampler.moves(chain, BETWEEN)
                log[-1] = [moved(moves, 1.0, records, t) for t in range(BETWEEN)][-1]
                theta[-1], posterior = chain.theta, (chain.theta.copy(), chain.x.copy())
            else:
                z = chain.random.standard_normal(len(state.z))
                log[0] = chain.settle(0, sweep, theta[0], z) + z @ z / 2
            if steps > 1 and (is_back or log[0] > -np.inf):
                moves = sampler.moves(chain, steps, groups[::-1] if is_back else groups)
                for t in range(steps - 1, 0, -1) if is_back else range(1, steps):
                    if is_two_way and groups:  # z, θ and z again read the same backwards
                        moved(of_z, powers[t], records, t)
                    log[t - is_back] = moved(moves, powers[t], records, t)
                    theta[t - is_back] = chain.theta
        logs -= sum(each.proposal.log_density(thetas[..., each.places]).sum(-1) for each in sampler.groups)
        return logs @ np.diff(powers) + len(state.z) * math.log(2 * math.pi) / 2

    iterations = np.clip(CHECK_WORK / sampler.work_each, FEWEST_PARTICLES, MOST_ITERATIONS)
    low, high = np.quantile(log_weights(PILOT, np.arange(2.0)).clip(-1e300), [0.25, 0.75])
    variance = min((high - low) / 1.35, 1e4) ** 2
    steps = 1 if variance < 1 else math.ceil(min(4 * variance, max(iterations / FEWEST_PARTICLES, 16)))
    powers, count = (
        np.linspace(0, 1, steps + 1) ** 2,
        int(np.clip(iterations / steps, FEWEST_PARTICLES, MOST_PARTICLES)),
    )
    logs = log_weights(count, powers)
    back = log_weights(max(count // 2, FEWEST_PARTICLES), powers, is_back=True) if is_two_way else None
    chain.x[:], chain.kernels = saved[1:]
    chain.put(saved[0])
    if back is not None:
        value, *chances = optimal_bridge(back, logs)
        return Estimate.within(value, math.hypot(*(mcse_mean(x[None] / x.mean()) for x in chances)), "monte carlo")
    shares = special.softmax(logs)
    # Where a few weights hold nearly all, their variance is underestimated. That of their logs is not.
    error = max(
        np.sqrt(shares @ shares - 1 / count), np.ptp(np.quantile(logs.clip(-1e300), [0.5, 1])) * (shares.max() > 0.3)
    )
    return Estimate.within(special.logsumexp(logs) - math.log(count), error, "monte carlo")
