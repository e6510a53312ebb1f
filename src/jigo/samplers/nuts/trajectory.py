"""NUTS transitions: multinomial, with biased progressive sampling and U-turn checks across subtrees.

After Hoffman and Gelman (2014) and Betancourt (arXiv 1701.02434). The tree is built without recursion:
finished subtrees wait on a stack, and name their states by slot in a pool, so that none is copied.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from jigo.samplers.compiling import compiled, inner
from jigo.samplers.kernel import KernelAddresses
from jigo.samplers.nuts.leapfrog import MOMENTUM, PARTS, System, leapfrog, start_at_origin, system_of, turned
from jigo.samplers.streams import fill_normal, uniform
from jigo.samplers.transitions import Ending
from jigo.samplers.vectors import Vector, copy, dot, shifted, start_of

MAX_DEPTH = 10
SLOTS = 3 * (MAX_DEPTH + 2)  # each subtree on the stack holds three states
DIVERGENCE = 1000.0  # the error in energy that ends a trajectory
JITTER = 0.1  # of the step, so that no length of trajectory resonates with a period of the target
RETRIES = 200  # of a step that is far too long, in one window of warm-up

SUBTREE = np.dtype(
    [
        ("first", np.int64),  # the slots of its two ends, in the order of integration
        ("last", np.int64),
        ("pick", np.int64),  # the slot of the state that it proposes
        ("held", np.int64),  # a bit for each slot that it, or a subtree beneath it, needs
        ("weight", np.float64),
        ("log_density", np.float64),  # of its pick
        ("energy", np.float64),
    ]
)
RECORD = np.dtype(
    [
        ("log_density", np.float64),
        ("energy", np.float64),
        ("acceptance", np.float64),
        ("step", np.float64),
        ("steps", np.int32),
        ("depth", np.int8),
        ("ending", np.int8),
    ],
    align=True,
)
# What a chain carries from call to call, beside its position and gradient.
LOG_DENSITY, STEP, GRADIENTS, DRAWS = range(4)


class Tuning(NamedTuple):
    """With a positive `gain`, the log of the step follows the acceptance to `target` (Robbins-Monro).

    A gain of 1 says that the step may be wrong by orders of magnitude.
    """

    max_depth: int = MAX_DEPTH
    target: float = 0.0
    gain: float = 0.0


@inner
def _set_leaf(tree: Any, slot: Any, weight: float, log_density: float, energy: float) -> None:
    tree.first = tree.last = tree.pick = slot
    tree.weight, tree.log_density, tree.energy = weight, log_density, energy


@inner
def _join_turns(system: System, pool: Vector, old: Any, new: Any, direction: float) -> bool:
    """Whether two adjacent subtrees turn: as a whole, or either with the nearest state of the other."""
    stride = PARTS * system.width
    first, last = shifted(pool, old.first * stride), shifted(pool, new.last * stride)
    if turned(system, first, last, direction):
        return True
    return old.first != old.last and (
        turned(system, first, shifted(pool, new.first * stride), direction)
        or turned(system, shifted(pool, old.last * stride), last, direction)
    )


@inner
def _transition(
    system: System,
    pool: Vector,
    stack: np.ndarray,
    log_density: float,
    step: float,
    max_depth: int,
    stream: Vector,
    stop: Vector,
    record: Any,
) -> None:
    """Move the system's origin by one transition, and describe it in `record`."""
    stride = PARTS * system.width
    start_at_origin(system, pool)
    momentum = shifted(pool, MOMENTUM * system.width)
    fill_normal(stream, momentum, system.size)
    initial = 0.5 * dot(momentum, momentum, system.size) - log_density

    whole = stack[0]
    _set_leaf(whole, np.int64(0), 1.0, log_density, initial)
    whole.held = 1
    direction, accepted, steps, depth, ending = 1.0, 0.0, 0, 0, Ending.MAX_DEPTH
    while ending == Ending.MAX_DEPTH and depth < max_depth:
        if uniform(stream) < 0.5:
            direction = -direction
            whole.first, whole.last = whole.last, whole.first
        top = 0
        for leaf in range(1 << depth):
            slot = trailing_zeros(~stack[top].held)
            old, new = shifted(pool, stack[top].last * stride), shifted(pool, slot * stride)
            log_density, kinetic = leapfrog(system, old, new, direction * step)
            steps += 1
            error = kinetic - log_density - initial
            if not -np.inf < error < DIVERGENCE or stop[0]:
                if log_density == -np.inf:
                    ending = Ending.OUTSIDE
                else:
                    ending = Ending.DIVERGED if error > 0.0 else Ending.INVALID
                break
            weight = math.exp(-error if error > -600.0 else 600.0)
            accepted += weight if weight < 1.0 else 1.0
            top += 1
            _set_leaf(stack[top], slot, weight, log_density, kinetic - log_density)

            # Each trailing one of the leaf's number completes a subtree. The last leaf completes the whole.
            joins = trailing_zeros(~leaf) + (leaf + 1 == 1 << depth)
            for _ in range(joins):
                earlier, later = stack[top - 1], stack[top]
                top -= 1
                if _join_turns(system, pool, earlier, later, direction):
                    ending = Ending.TURNED
                    if top > 0:
                        break
                total = earlier.weight + later.weight
                # Joining the whole favours the new half, which lies further from the start.
                if uniform(stream) * (total if top > 0 else earlier.weight) < later.weight:
                    earlier.pick, earlier.log_density, earlier.energy = later.pick, later.log_density, later.energy
                earlier.last, earlier.weight = later.last, total
            if ending == Ending.TURNED:
                break
            tree = stack[top]
            beneath = stack[top - 1].held if top > 0 else 0
            tree.held = beneath | 1 << tree.first | 1 << tree.last | 1 << tree.pick
        depth += 1

    copy(system.origin, shifted(pool, whole.pick * stride), 2 * system.width)
    record.log_density, record.energy, record.acceptance = whole.log_density, whole.energy, accepted / steps
    record.steps, record.depth, record.ending = steps, depth, ending.value


@compiled
def advance(
    kernel: KernelAddresses,
    point: np.ndarray,
    tally: np.ndarray,
    pool: np.ndarray,
    stack: np.ndarray,
    factor: np.ndarray,
    dense: bool,
    random: np.ndarray,
    stop: np.ndarray,
    max_depth: int,
    target: float,
    gain: float,
    positions: np.ndarray,
    gradients: np.ndarray,
    records: np.ndarray,
) -> None:
    """Fill `positions`, `records` and (if it has rows) `gradients` with one chain's next draws."""
    size, stream = positions.shape[1], start_of(random)
    system = system_of(kernel, size, point, factor, dense)
    draw = retries = 0
    while draw < len(records) and not stop[0]:
        record = records[draw]
        record.step = tally[STEP]
        step = tally[STEP] * (1.0 + JITTER * (2.0 * uniform(stream) - 1.0))
        _transition(system, start_of(pool), stack, tally[LOG_DENSITY], step, max_depth, stream, start_of(stop), record)
        tally[LOG_DENSITY] = record.log_density
        tally[GRADIENTS] += record.steps
        if gain == 1.0:
            if record.steps == 1 and record.acceptance < 1e-20 and retries < RETRIES:
                tally[STEP] *= 0.5
                retries += 1
                continue
            if record.ending == Ending.MAX_DEPTH.value and record.acceptance > 0.99:
                tally[STEP] *= 2.0
        tally[STEP] *= math.exp(gain * (record.acceptance - target))
        copy(shifted(start_of(positions), draw * size), system.origin, size)
        if len(gradients):
            copy(shifted(start_of(gradients), draw * size), shifted(system.origin, system.width), size)
        draw += 1
        tally[DRAWS] += 1
