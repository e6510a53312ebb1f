"""Steps that need only a log density. Each moves one colour: elements that share no term.

The work holds the local kernel's input, whose first elements are the moving ones, and then its output.
"""

import math
from typing import Any

import numpy as np

from jigo.samplers.compiling import inner
from jigo.samplers.kernel import KernelAddresses, call
from jigo.samplers.streams import uniform
from jigo.samplers.vectors import Vector, shifted

FIRST_WIDTH = 2.0
ACCEPTANCE = 0.35  # of a slice's first proposal, to which its width is tuned
# Now and then an interval is much wider, to cross heavy tails and gaps.
SELDOM, WIDER = 0.1, 12.0


@inner
def slice_step(
    kernel: KernelAddresses,
    row: Any,
    x: Vector,
    members: Vector,
    widths: Vector,
    stream: Vector,
    gain: float,
    log_density: float,
) -> tuple[float, int]:
    """Neal's (2003) slice sampler, shrinking an interval of a learnt width, with no stepping out.

    An element stays put after `row.count` refusals, so a count of 1 is a Metropolis step. A whole number k
    stands for [k, k + 1). `log_density` is the kernel's value now, or NaN. Returns it, and the evaluations made.
    """
    log_densities, pending, evaluations = shifted(x, row.reads), members[0], 0
    which, level, origin = (
        shifted(log_densities, row.size),
        shifted(log_densities, 2 * row.size),
        shifted(log_densities, 3 * row.size),
    )
    left, right, point = shifted(origin, row.size), shifted(origin, 2 * row.size), shifted(origin, 3 * row.size)
    if row.together or log_density != log_density:
        log_density, evaluations = call(kernel, x, log_densities), 1
    stretch = WIDER if gain < 1.0 and uniform(stream) < SELDOM else 1.0
    for j in range(pending):
        which[j] = i = members[1 + j]
        now = log_densities[i] if row.together else log_density
        level[i] = now + math.log(1.0 - uniform(stream)) if now < math.inf else -math.inf
        origin[i] = x[i] + min(uniform(stream), 1.0 - 2.0**-20) if row.whole else x[i]
        widths[i] = max(widths[i] if widths[i] else FIRST_WIDTH, row.least_width)
        left[i] = origin[i] - uniform(stream) * stretch * widths[i]
        right[i] = left[i] + stretch * widths[i]

    for attempt in range(row.count):
        for j in range(pending):
            i = np.int64(which[j])
            point[i] = left[i] + uniform(stream) * (right[i] - left[i])
            x[i] = np.floor(point[i]) if row.whole else point[i]
        proposed, refused = call(kernel, x, log_densities), 0
        evaluations += 1
        for j in range(pending):
            i = np.int64(which[j])
            new = log_densities[i] if row.together else proposed
            is_inside = level[i] <= new and abs(new) < math.inf
            if gain and stretch == 1.0 and (attempt == 0 or gain >= 1.0):
                widths[i] *= math.exp(gain * (is_inside - ACCEPTANCE) if attempt == 0 else -0.5 * (attempt > 3))
            if is_inside:
                log_density = proposed
                continue
            x[i] = np.floor(origin[i]) if row.whole else origin[i]
            (left if point[i] < origin[i] else right)[i] = point[i]
            which[refused] = i
            refused += 1
        pending = refused
        if not pending:
            break
    return log_density, evaluations


@inner
def enumeration_step(kernel: KernelAddresses, row: Any, x: Vector, members: Vector, stream: Vector) -> None:
    """An exact draw: each outcome in turn replaces the pick, with its share of the weight seen so far."""
    log_densities = shifted(x, row.reads)
    pick, peak, total = (
        shifted(log_densities, row.size),
        shifted(log_densities, 2 * row.size),
        shifted(log_densities, 3 * row.size),
    )
    for j in range(members[0]):
        pick[j], peak[j], total[j] = x[members[1 + j]], -math.inf, 0.0
    for outcome in range(row.lowest, row.lowest + row.count):
        for j in range(members[0]):
            x[members[1 + j]] = outcome
        log_density = call(kernel, x, log_densities)
        for j in range(members[0]):
            new = log_densities[members[1 + j]] if row.together else log_density
            if not abs(new) < math.inf:
                continue
            if not total[j]:
                pick[j], peak[j], total[j] = outcome, new, 1.0
                continue
            weight = math.exp(-abs(new - peak[j]))
            if new > peak[j]:
                total[j], peak[j], weight = total[j] * weight, new, 1.0
            total[j] += weight
            if uniform(stream) * total[j] < weight:
                pick[j] = outcome
    for j in range(members[0]):
        x[members[1 + j]] = pick[j]
