"""Carries a chain from far out in the tails to the edge of the typical set, by L-BFGS.

It never seeks the mode, which in a hierarchical model may lie at the bottom of a funnel. Descending
one gains at most `dimension` in log density for each e-fold of its width, so the climb ends once its
gains are that slow, and gives the slow stretch back.
"""

import numpy as np

from jigo.samplers.compiling import compiled, inner
from jigo.samplers.kernel import KernelAddresses
from jigo.samplers.nuts.leapfrog import FORCE, PARTS, WHITENED, System, evaluate_state, start_at_origin, system_of
from jigo.samplers.nuts.trajectory import GRADIENTS, LOG_DENSITY
from jigo.samplers.vectors import Vector, add_multiple, copy, dot, set_multiple, shifted, start_of

MEMORY = 8  # pairs of differences kept
PATIENCE = 4  # iterations within which the log density must rise by `far`
ITERATIONS = 200
TRIALS = 60  # in one line search


def far(dimension: int) -> float:
    """A rise in log density that a chain in its typical set does not make."""
    return dimension + 10.0


@inner
def _line_search(
    system: System, here: Vector, there: Vector, direction: Vector, log_density: float, tally: Vector, stop: Vector
) -> float:
    """Put in `there` a state that meets the weak Wolfe conditions. Returns its log density, or -inf."""
    size, whitened, force = system.size, WHITENED * system.width, FORCE * system.width
    gradient = dot(shifted(here, force), direction, size)
    short, long, length = 0.0, np.inf, 1.0
    for trial in range(TRIALS):
        if stop[0] or not gradient > 0.0:
            break
        copy(shifted(there, whitened), shifted(here, whitened), size)
        add_multiple(shifted(there, whitened), length, direction, size)
        reached = evaluate_state(system, there)
        tally[GRADIENTS] += 1
        new_gradient = dot(shifted(there, force), direction, size)
        if not (log_density + 1e-4 * length * gradient <= reached < np.inf and abs(new_gradient) < np.inf):
            long = length
        elif new_gradient > 0.9 * gradient and long == np.inf and trial < TRIALS // 2:
            short = length
        else:
            return reached
        length = 4.0 * length if long == np.inf else short + 0.25 * (long - short)
    return -np.inf


@compiled
def climb(
    kernel: KernelAddresses,
    point: np.ndarray,
    tally: np.ndarray,
    pool: np.ndarray,
    factor: np.ndarray,
    dense: bool,
    stop: np.ndarray,
    size: int,
    enough: float,
) -> None:
    """Move `point` uphill while PATIENCE iterations gain `enough`."""
    system = system_of(kernel, size, point, factor, dense)
    width = system.width
    stride, ring = PARTS * width, PATIENCE + 1
    # The pool holds the latest states, the direction, the steps and changes of force, and some numbers.
    states = start_of(pool)
    direction = shifted(states, ring * stride)
    pairs = shifted(direction, width)
    log_densities = shifted(pairs, 2 * MEMORY * width)
    weights = shifted(log_densities, ring)
    start_at_origin(system, states)
    log_densities[0] = tally[LOG_DENSITY]
    force = shifted(states, FORCE * width)
    scale = 1.0 / np.sqrt(1.0 + dot(force, force, size))
    done = stored = 0
    while done < ITERATIONS:
        here, there = shifted(states, done % ring * stride), shifted(states, (done + 1) % ring * stride)
        # The two-loop recursion. Each pair is scaled so that step · change = 1.
        copy(direction, shifted(here, FORCE * width), size)
        oldest = stored - MEMORY if stored > MEMORY else 0
        for k in range(stored - 1, oldest - 1, -1):
            step = shifted(pairs, k % MEMORY * 2 * width)
            weights[k % MEMORY] = dot(step, direction, size)
            add_multiple(direction, -weights[k % MEMORY], shifted(step, width), size)
        set_multiple(direction, scale, direction, size)
        for k in range(oldest, stored):
            step = shifted(pairs, k % MEMORY * 2 * width)
            add_multiple(direction, weights[k % MEMORY] - dot(shifted(step, width), direction, size), step, size)

        log_density = _line_search(
            system, here, there, direction, log_densities[done % ring], start_of(tally), start_of(stop)
        )
        if log_density == -np.inf:
            break
        done += 1
        log_densities[done % ring] = log_density
        if done >= PATIENCE and log_density - log_densities[(done - PATIENCE) % ring] < enough:
            break

        set_multiple(direction, -1.0, shifted(here, WHITENED * width), size)
        add_multiple(direction, 1.0, shifted(there, WHITENED * width), size)
        curvature = dot(direction, shifted(here, FORCE * width), size)
        curvature -= dot(direction, shifted(there, FORCE * width), size)
        if curvature > 0.0:
            step, unit = shifted(pairs, stored % MEMORY * 2 * width), 1.0 / np.sqrt(curvature)
            change = shifted(step, width)
            set_multiple(step, unit, direction, size)
            set_multiple(change, unit, shifted(here, FORCE * width), size)
            add_multiple(change, -unit, shifted(there, FORCE * width), size)
            scale = 1.0 / dot(change, change, size)
            stored += 1

    # A failed search has spoilt the oldest state of the ring.
    kept = done - PATIENCE + 1 if done >= PATIENCE else 0
    while log_densities[done % ring] - log_densities[kept % ring] >= enough:
        kept += 1
    copy(system.origin, shifted(states, kept % ring * stride), 2 * width)
    tally[LOG_DENSITY] = log_densities[kept % ring]
