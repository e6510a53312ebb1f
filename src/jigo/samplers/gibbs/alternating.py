"""NUTS on the start of a state, and a sweep over the rest after each of its draws.

Each keeps the joint density, so the two in turn do. NUTS warms up as usual, and sees the rest of the
state only through its kernel.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cfunc, types
from numba.extending import intrinsic

from jigo.samplers.gibbs.chains import GAIN, Sweeper
from jigo.samplers.gibbs.program import Program
from jigo.samplers.kernel import Target, call
from jigo.samplers.nuts.chain import Chain
from jigo.samplers.nuts.initial_points import place_all
from jigo.samplers.nuts.metric import MassMatrix
from jigo.samplers.nuts.sampler import Nuts
from jigo.samplers.nuts.trajectory import Tuning
from jigo.samplers.streams import seeds
from jigo.samplers.transitions import Transitions
from jigo.samplers.vectors import Vector

_VECTOR = types.CPointer(types.float64)
# Draws quicker than this would spend their time passing Python's lock from thread to thread.
WORTH_A_THREAD = 1e-4  # seconds


@intrinsic
def _address_of(context: Any, vector: Any) -> Any:
    return types.int64(vector), lambda _, builder, __, arguments: builder.ptrtoint(arguments[0], ir.IntType(64))


@cfunc(types.float64(_VECTOR, _VECTOR, types.CPointer(types.int64), _VECTOR))
def _given_the_rest(position: Vector, gradient: Vector, data: Vector, state: Vector) -> float:
    """A kernel whose scratch is a chain's memory, and then the scratch of the kernel that it calls."""
    for i in range(data[2]):
        state[i] = position[i]
    return call((data[0], data[1], _address_of(state) + 8 * data[3]), state, gradient)


class _Chain(Chain):
    def __init__(self, target: Target, program: Program, start: np.ndarray, seed: np.random.SeedSequence) -> None:
        for_nuts, for_sweeps = seeds(seed, 2)
        super().__init__(target, for_nuts)
        self.sweeper = Sweeper(program, self._scratch[0], start, for_sweeps)
        self.states = np.empty((0, program.dimension))  # of the last window

    def advance(
        self, stop: np.ndarray, tuning: Tuning, positions: np.ndarray, gradients: np.ndarray, records: np.ndarray
    ) -> None:
        self.states = np.empty((len(records), len(self.sweeper.state)))
        began = time.thread_time()
        super().advance(stop, tuning, positions[:0], gradients[:0], records[:0])  # what `compile` calls for
        for draw in range(len(records)):
            if stop[0]:
                break
            one = slice(draw, draw + 1)
            super().advance(stop, tuning, positions[one], gradients[one], records[one])
            self.sweeper.state[: self.size] = self.position
            self.sweeper.sweep(stop, GAIN if tuning.gain else 0.0, self.states[one])
            self.move_to(self.position)  # the density and its gradient have changed
        seconds = (time.thread_time() - began) / max(len(records), 1)
        self.seconds_per_draw = seconds if seconds > WORTH_A_THREAD else seconds / 1000


class Alternating(Nuts):
    """`target` reads a whole state, and writes the gradient in its first `size` elements, which NUTS moves."""

    def __init__(
        self,
        target: Target,
        size: int,
        program: Program,
        starts: np.ndarray,
        seed: np.random.SeedSequence,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self._progress, self._sampled = progress, 0
        self._data = np.array([target.address, target.data, size, program.memory], np.int64)
        outer = Target(_given_the_rest.address, self._data.ctypes.data, size, program.memory + target.scratch)
        for_starts, *for_chains = seeds(seed, 1 + len(starts))
        self._own = [_Chain(outer, program, start, child) for start, child in zip(starts, for_chains, strict=True)]
        self.chains = list(self._own)
        widths = [
            place_all([chain], start[:size], start[None, :size], for_starts)
            for chain, start in zip(self._own, starts, strict=True)
        ]
        metric = MassMatrix.diagonal(np.median(widths, axis=0))
        for chain in self._own:
            chain.metric = metric
        self._own[0].compile()

    @property
    def evaluations(self) -> np.ndarray:
        """Of each instruction's local kernel so far, by all chains."""
        return np.sum([chain.sweeper.evaluations for chain in self._own], axis=0)

    def hold(self, instructions: Sequence[int]) -> None:
        """Skip these from now on, and no others."""
        for chain in self._own:
            chain.sweeper.hold(instructions)

    def sample(self, draws: int) -> Transitions:
        """Its positions are whole states."""
        return replace(super().sample(draws), position=np.array([chain.states for chain in self._own]))
