"""Runs a sweep's program. This code is the same for every model, so it is compiled once."""

import math

import numpy as np

from jigo.samplers.compiling import compiled
from jigo.samplers.gibbs.moves import enumeration_step, slice_step
from jigo.samplers.gibbs.program import Action
from jigo.samplers.gibbs.variates import fill_gamma, fill_shares
from jigo.samplers.kernel import call
from jigo.samplers.streams import fill_normal
from jigo.samplers.vectors import copy, shifted, start_of

SWEEPS, EVALUATIONS = range(2)  # in a chain's tally
AFFINE, GAMMA, INVERSE_GAMMA, BETA, DIRICHLET, SLICE, ENUMERATE = map(int, Action)


@compiled
def run(
    rows: np.ndarray,
    members: np.ndarray,
    memory: np.ndarray,
    address: int,
    random: np.ndarray,
    tally: np.ndarray,
    stop: np.ndarray,
    gain: float,
    positions: np.ndarray,
) -> None:
    """Fill `positions` with the state after each of the next sweeps. `address` is that of the memory.

    With a positive `gain` the widths of slices adapt. From 1 up, they may be wrong by orders of magnitude.
    """
    state, stream, dimension = start_of(memory), start_of(random), positions.shape[1]
    work = shifted(state, dimension)
    for draw in range(positions.shape[0]):
        for number in range(len(rows)):
            row = rows[number]
            if row.held:
                continue
            action, size, values = row.action, row.size, shifted(state, row.at)
            if action == AFFINE:
                fill_normal(stream, work, row.reads)
            output = shifted(work, size if action >= SLICE else row.reads)
            if row.first_code:
                call((row.first_code, row.first_data, address + 8 * row.first_scratch), state, output)
            if action in (GAMMA, INVERSE_GAMMA):
                fill_gamma(stream, values, output, size, action == INVERSE_GAMMA)
                continue
            if action in (BETA, DIRICHLET):
                shapes = 2 * size if action == BETA else size
                fill_shares(stream, output, shifted(output, shapes), shapes, row.count, row.stride)
            elif action >= SLICE:
                kernel = (row.local_code, row.local_data, address + 8 * row.local_scratch)
                group, log_density, output = shifted(start_of(members), row.groups), math.nan, work
                copy(work, values, size)
                while group[0] and not stop[0]:
                    evaluations = row.count
                    if action == SLICE:
                        widths = shifted(state, row.widths)
                        log_density, evaluations = slice_step(
                            kernel, row, work, group, widths, stream, gain, log_density
                        )
                    else:
                        enumeration_step(kernel, row, work, group, stream)
                    tally[EVALUATIONS + number] += evaluations
                    group = shifted(group, 1 + group[0])
            copy(values, output, size)
        copy(shifted(start_of(positions), draw * dimension), state, dimension)
        tally[SWEEPS] += 1
        if stop[0]:
            break
