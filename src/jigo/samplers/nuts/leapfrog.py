"""Hamiltonian dynamics in whitened coordinates z, where position = origin + A·z and the mass is one."""

from typing import NamedTuple

import numpy as np

from jigo.samplers.compiling import inner, vectorised
from jigo.samplers.kernel import KernelAddresses, call
from jigo.samplers.vectors import Vector, add_multiple, dot, shifted, start_of

# A state is these vectors, one after another. The force is the gradient with respect to z.
POSITION, GRADIENT, WHITENED, MOMENTUM, FORCE = range(5)
PARTS = 5


class System(NamedTuple):
    """A density and a metric's factor A, which is laid out as `MassMatrix.packed` describes."""

    kernel: KernelAddresses
    size: int
    width: int  # from one vector to the next: the size, padded with zeros
    origin: Vector
    factor: Vector
    rank: int
    dense: bool


@inner
def system_of(kernel: KernelAddresses, size: int, point: np.ndarray, factor: np.ndarray, dense: bool) -> System:
    rank = (factor.shape[0] - 1) // 2
    return System(kernel, size, point.shape[1], start_of(point), start_of(factor), rank, dense)


@vectorised
def evaluate_state(system: System, state: Vector) -> float:
    """The log density at a state's whitened coordinates. Sets its position, gradient and force."""
    size, width, factor, origin = system.size, system.width, system.factor, system.origin
    position, whitened = shifted(state, POSITION * width), shifted(state, WHITENED * width)
    if system.dense:
        for i in range(size):
            position[i] = origin[i] + dot(shifted(factor, i * width), whitened, size)
    else:
        for i in range(size):
            position[i] = origin[i] + factor[i] * whitened[i]
        for j in range(system.rank):
            left, right = shifted(factor, (2 * j + 1) * width), shifted(factor, (2 * j + 2) * width)
            add_multiple(position, dot(right, whitened, size), left, size)
    log_density = call(system.kernel, position, shifted(state, GRADIENT * width))
    set_force(system, state)
    return log_density


@vectorised
def set_force(system: System, state: Vector) -> None:
    """force = Aᵀ·gradient"""
    size, width, factor = system.size, system.width, system.factor
    gradient, force = shifted(state, GRADIENT * width), shifted(state, FORCE * width)
    if system.dense:
        for i in range(size):
            force[i] = dot(shifted(factor, (size + i) * width), gradient, size)
    else:
        for i in range(size):
            force[i] = factor[i] * gradient[i]
        for j in range(system.rank):
            left, right = shifted(factor, (2 * j + 1) * width), shifted(factor, (2 * j + 2) * width)
            add_multiple(force, dot(left, gradient, size), right, size)


@vectorised
def start_at_origin(system: System, state: Vector) -> None:
    """Make a state of the system's origin, which is followed in memory by its gradient."""
    width = system.width
    for i in range(2 * width):
        state[i] = system.origin[i]
    for i in range(width):
        state[WHITENED * width + i] = 0.0
    set_force(system, state)


@vectorised
def leapfrog(system: System, old: Vector, new: Vector, step: float) -> tuple[float, float]:
    """One step from `old` to `new`. Returns the log density and the kinetic energy there."""
    size, width = system.size, system.width
    whitened, momentum = shifted(new, WHITENED * width), shifted(new, MOMENTUM * width)
    for i in range(size):
        halfway = old[MOMENTUM * width + i] + 0.5 * step * old[FORCE * width + i]
        whitened[i] = old[WHITENED * width + i] + step * halfway
        momentum[i] = halfway
    log_density = evaluate_state(system, new)
    squares = 0.0
    for i in range(size):
        momentum[i] += 0.5 * step * new[FORCE * width + i]
        squares += momentum[i] * momentum[i]
    return log_density, 0.5 * squares


@vectorised
def turned(system: System, first: Vector, last: Vector, direction: float) -> bool:
    """Whether either end of a stretch, integrated from first to last, has begun to approach the other."""
    width = system.width
    at_first = at_last = 0.0
    for i in range(system.size):
        span = last[WHITENED * width + i] - first[WHITENED * width + i]
        at_first += span * first[MOMENTUM * width + i]
        at_last += span * last[MOMENTUM * width + i]
    return direction * at_first <= 0.0 or direction * at_last <= 0.0
