"""Metropolis moves on pᵝ·q¹⁻ᵝ, for a target p and a reference q, and the swaps between neighbouring values of β.

A state is a row that holds a position, then log p, and then log q. There are three kinds of move:

- within the reference: a Crank-Nicolson step inside one of its Normals, which may also carry the point to another;
- by the difference of two points of an archive (ter Braak and Vrugt, 2008), which has the scale of any ridge or gap;
- a few coordinates alone: by such a difference, or drawn again from their histograms, as a flag with its effect.
"""

import math
from typing import NamedTuple

import numpy as np

from jigo.samplers.compiling import compiled, inner
from jigo.samplers.kernel import KernelAddresses, call
from jigo.samplers.streams import fill_normal, uniform
from jigo.samplers.tempering.reference import (
    Reference,
    component_draw,
    histogram_density,
    histogram_draw,
    knots_of,
    log_reference,
    place,
    row_times,
)
from jigo.samplers.vectors import Vector, copy, shifted, start_of

TRIAL, OUTPUT, NOISE, OFFSET, TERMS = range(5)  # the rows of `memory`
INVALID = 0  # in a chain's `tally`: proposals at which the density was not a number
MOVES_BETWEEN = 3  # in each scan, at each β between 0 and 1


class MoveSet(NamedTuple):
    """What one thread needs to move states. `mates` links the coordinates of each label in a ring."""

    kernel: KernelAddresses
    reference: Reference
    archive: np.ndarray
    mates: np.ndarray
    memory: np.ndarray
    stream: np.ndarray
    tally: np.ndarray


@inner
def _row(array: np.ndarray, number: int) -> Vector:
    return shifted(start_of(array), number * array.shape[1])


@inner
def _log_q(moves: MoveSet, x: Vector) -> float:
    return log_reference(moves.reference, x, _row(moves.memory, TERMS), _row(moves.memory, OFFSET))


@inner
def _log_p(moves: MoveSet, x: Vector) -> float:
    value = call(moves.kernel, x, _row(moves.memory, OUTPUT))
    if value < np.inf:
        return value
    moves.tally[INVALID] += 1
    return -np.inf


@inner
def _within_reference(moves: MoveSet, x: Vector, trial: Vector) -> None:
    """A proposal that is reversible under q. It leaves log q in x."""
    reference, stream, size = moves.reference, start_of(moves.stream), len(moves.mates)
    terms, noise, offset = _row(moves.memory, TERMS), _row(moves.memory, NOISE), _row(moves.memory, OFFSET)
    x[size + 1] = _log_q(moves, x)
    own, chance = -1, uniform(stream)
    while chance >= 0 and own < len(reference.cumulative) - 1:
        own += 1
        chance -= math.exp(terms[own] - x[size + 1])
    other = own if uniform(stream) < 0.5 else component_draw(reference, stream)
    fill_normal(stream, noise, size)
    if own < len(reference.means):
        fresh = math.exp(-3 * uniform(stream) ** 2)
        for i in range(size):
            offset[i] = x[i] - reference.means[own, i]
            noise[i] = fresh * noise[i] + math.sqrt(1 - fresh * fresh) * row_times(reference.inverses, own, i, offset)
    place(reference, other, noise, stream, trial)


@inner
def _by_archive(moves: MoveSet, x: Vector, trial: Vector, is_whole: bool) -> float:
    """A proposal of the second or third kind. Returns the log of its density back over its density forth."""
    stream, size, count = start_of(moves.stream), len(moves.mates), len(moves.archive)
    a, b = _row(moves.archive, int(count * uniform(stream))), _row(moves.archive, int(count * uniform(stream)))
    factor = 1.0 if uniform(stream) < 0.15 else math.exp(-5 * uniform(stream) ** 2)
    if is_whole:
        factor *= 1.0 if factor == 1.0 else 2 / math.sqrt(size)
        for i in range(size):
            trial[i] = x[i] + factor * (a[i] - b[i])
        return 0.0
    copy(trial, x, size)
    products = len(moves.reference.knots)
    product, ratio = int(products * uniform(stream)) if uniform(stream) < 0.7 else -1, 1.0
    for _ in range(1 + (uniform(stream) < 0.3)):
        first = i = int(size * uniform(stream))
        is_alone = uniform(stream) < 0.3
        while True:
            if product < 0:
                trial[i] = x[i] + factor * (a[i] - b[i])
            else:
                knots = knots_of(moves.reference, product, i)
                ratio *= histogram_density(knots, trial[i])
                trial[i] = histogram_draw(knots, stream)
                ratio /= histogram_density(knots, trial[i])
            i = moves.mates[i]
            if is_alone or i == first:
                break
    return math.log(ratio)


@inner
def _move(moves: MoveSet, x: Vector, beta: float, count: int) -> None:
    stream, size, trial = start_of(moves.stream), len(moves.mates), _row(moves.memory, TRIAL)
    for number in range(count):
        kind, log_q = uniform(stream), x[size + 1]
        # At β = 1 only the first kind needs q, so the others leave it out of date until the end.
        if number == 0 or kind < 0.2:
            _within_reference(moves, x, trial)
            log_p, log_q = _log_p(moves, trial), _log_q(moves, trial)
            log_ratio = beta * (log_p - log_q - x[size] + x[size + 1])
        else:
            log_ratio = _by_archive(moves, x, trial, number == 1 or kind < 0.3)
            log_p = _log_p(moves, trial)
            if beta < 1:
                log_q = _log_q(moves, trial)
            log_ratio += beta * (log_p - x[size]) + (1 - beta) * (log_q - x[size + 1])
        if log_p > -np.inf and log_q > -np.inf and math.log(1 - uniform(stream)) < log_ratio:
            copy(x, trial, size)
            x[size], x[size + 1] = log_p, log_q
    if beta == 1:
        x[size + 1] = _log_q(moves, x)


@compiled
def move_each(moves: MoveSet, states: np.ndarray, beta: float, count: int, stop: np.ndarray) -> None:
    """Evaluate each state, and then move it `count` times."""
    size = len(moves.mates)
    for i in range(len(states)):
        if not stop[0]:
            x = _row(states, i)
            x[size], x[size + 1] = _log_p(moves, x), _log_q(moves, x)
            _move(moves, x, beta, count)


@compiled
def scan(
    moves: MoveSet,
    states: np.ndarray,
    betas: np.ndarray,
    count: int,
    thin: int,
    stop: np.ndarray,
    draws: np.ndarray,
    log_ratios: np.ndarray,
    rejections: np.ndarray,
) -> None:
    """Take `thin` scans for each of the `draws`. A scan moves every state, `count` times at β = 1, and then swaps.

    Even and odd pairs swap by turns, so that a state keeps its direction along the ladder (Syed and others, 2022).
    `log_ratios` gets log p − log q for each draw and β, and `rejections` adds up each pair's chance of not swapping.
    """
    stream, size, top = start_of(moves.stream), len(moves.mates), len(betas) - 1
    for number in range(len(draws) * thin):
        if stop[0]:
            break
        x, noise = _row(states, 0), _row(moves.memory, NOISE)
        fill_normal(stream, noise, size)
        place(moves.reference, component_draw(moves.reference, stream), noise, stream, x)
        x[size], x[size + 1] = _log_p(moves, x), _log_q(moves, x)
        ratios = _row(log_ratios, number // thin)
        for level in range(top + 1):
            if level:
                _move(moves, _row(states, level), betas[level], count if level == top else MOVES_BETWEEN)
            ratios[level] = states[level, size] - states[level, size + 1]
        copy(_row(draws, number // thin), _row(states, top), size + 2)
        for level in range(top):
            log_ratio = (betas[level + 1] - betas[level]) * (ratios[level] - ratios[level + 1])
            chance = 1.0 if log_ratio > 0 else math.exp(log_ratio) if log_ratio > -np.inf else 0.0
            rejections[level] += 1 - chance
            if (top == 1 or (level + number) % 2 == 0) and uniform(stream) < chance:
                for i in range(size + 2):
                    states[level, i], states[level + 1, i] = states[level + 1, i], states[level, i]
