"""The integral of a block's density, by annealed importance sampling (Neal, 2001) from the sampler's approximation.

That is the proposal for θ times a standard Normal z. Where it is close, one step makes this plain importance sampling.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy import special

from jigo.limits import CHECK_WORK
from jigo.numerics.estimate import Estimate
from jigo.samplers.block.sampler import BlockSampler

PILOT, FEWEST_PARTICLES, MOST_PARTICLES = 32, 32, 4000
MOST_ITERATIONS = 20_000


@np.errstate(all="ignore")
def annealed(sampler: BlockSampler) -> Estimate:
    """The sampler must have one sweep. Its first chain is used, and then put back."""
    chain, [sweep] = sampler.chains[0], sampler.approximation.sweeps
    [state], target, saved = chain.now, sampler.target, (chain.theta.copy(), chain.x.copy(), chain.kernels)
    chain.kernels = chain.kernels._replace(is_exact=False)
    # A move of the branches' θ holds the trunk's x, not its z, which keeps only the whole density.
    has_trunk = len(sweep.branch) < len(state.z)
    groups = [replace(each, walk=0.0) for each in sampler.groups if not (each.is_local and has_trunk)]

    def log_weights(count: int, powers: np.ndarray) -> np.ndarray:
        thetas = np.tile(saved[0], (count, len(powers) - 1, 1))
        for group in sampler.groups:
            thetas[:, 0, group.places] = group.proposal.draw(chain.random, (count,))
        logs, records = np.full(thetas.shape[:2], -np.inf), np.zeros((len(powers), 2 + thetas.shape[2]))
        for theta, log in zip(thetas, logs, strict=True):
            z = chain.random.standard_normal(len(state.z))
            log[0] = chain.settle(0, sweep, theta[0], z) + z @ z / 2
            if len(log) > 1 and log[0] > -np.inf:
                moves, accepted = sampler.moves(chain, len(log), groups), np.zeros((1, 1 + target.branches))
                for t in range(1, len(log)):
                    sampler.advance(chain, moves, accepted, powers[t], np.zeros(0, int), records, t, t + 1)
                    theta[t], log[t] = chain.theta, records[t, 0] + state.z @ state.z / 2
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
    chain.x[:], chain.kernels = saved[1:]
    chain.put(saved[0])
    shares = special.softmax(logs)
    # Where a few weights hold nearly all, their variance is underestimated. That of their logs is not.
    error = max(
        np.sqrt(shares @ shares - 1 / count), np.ptp(np.quantile(logs.clip(-1e300), [0.5, 1])) * (shares.max() > 0.3)
    )
    return Estimate.within(special.logsumexp(logs) - math.log(count), error, "monte carlo")
