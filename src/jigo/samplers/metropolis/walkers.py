"""One Metropolis-Hastings chain, which takes its proposals a block at a time: on a kernel, or on a Python function."""

import math
import time
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from jigo.errors import JigoError
from jigo.markov import Moves, Proposal, log_acceptance
from jigo.markov.proposals import numbers, written
from jigo.samplers.compiling import compiled, inner
from jigo.samplers.kernel import KernelAddresses, Target, call
from jigo.samplers.vectors import aligned_zeros, shifted, start_of

REJECTED, ACCEPTED, INVALID = range(3)  # an invalid proposal, of density NaN or +inf, is rejected too


class Steps(NamedTuple):
    """Where a chain stood after each proposal, its log density there, and what became of the proposal."""

    position: np.ndarray
    log_density: np.ndarray
    outcome: np.ndarray


class Walker:
    """`log_q` is an independence proposal's log density where the chain stands."""

    seconds_per_step = 0.0  # a guess, which only decides whether threads are worth waking

    def __init__(self, position: np.ndarray, log_density: float, seed: np.random.SeedSequence) -> None:
        self.position, self.log_density, self.log_q = np.array(position, dtype=float), log_density, 0.0
        self.rng = np.random.Generator(np.random.SFC64(seed))
        self.steps = 0

    def step(self, moves: Moves, stop: np.ndarray) -> Steps:
        """Try each move in turn. It uses up `moves`."""
        # A move is accepted if log U is below its log acceptance, and log U is minus an Exponential.
        steps = self._walk(moves, -self.rng.standard_exponential(len(moves.values)), stop)
        self.position, self.log_density = steps.position[-1].copy(), float(steps.log_density[-1])
        self.steps += len(steps.outcome)
        return steps

    def _walk(self, moves: Moves, bars: np.ndarray, stop: np.ndarray) -> Steps:
        raise NotImplementedError


class KernelWalker(Walker):
    """If there is a `refuse`, it is called with the first invalid point."""

    def __init__(
        self,
        target: Target,
        position: np.ndarray,
        log_density: float,
        seed: np.random.SeedSequence,
        refuse: Callable[[np.ndarray], NoReturn] | None = None,
    ) -> None:
        super().__init__(position, log_density, seed)
        self._refuse, self._scratch = refuse, aligned_zeros(1, target.scratch)
        self._kernel = (int(target.address), int(target.data), self._scratch.ctypes.data)
        self._trial = aligned_zeros(2, target.dimension)
        # Compile on this thread, without moving. On a worker, Ctrl-C would have to wait for it.
        self._walk(Moves(np.empty((1, target.dimension))), np.empty(1), np.ones(1, np.int64))
        self.seconds_per_step = math.inf

    def _walk(self, moves: Moves, bars: np.ndarray, stop: np.ndarray) -> Steps:
        began, count = time.thread_time(), len(bars)
        steps = Steps(moves.values, np.zeros(count), np.zeros(count, np.int8))
        log_q = bars[:0] if moves.log_q is None else moves.log_q
        here = (self.position, self.log_density, self.log_q)
        is_strict = self._refuse is not None
        self.log_q, failed = _walk(self._kernel, self._trial, *here, log_q, bars, stop, is_strict, *steps)
        if failed and self._refuse:
            self._refuse(self._trial[0, : len(self.position)])
        self.seconds_per_step = (time.thread_time() - began) / count
        return steps


_log_acceptance = inner(log_acceptance)


@compiled
def _walk(
    kernel: KernelAddresses,
    trial: np.ndarray,
    start: np.ndarray,
    log_density: float,
    back: float,
    log_q: np.ndarray,
    bars: np.ndarray,
    stop: np.ndarray,
    is_strict: bool,
    moves: np.ndarray,
    log_densities: np.ndarray,
    outcomes: np.ndarray,
) -> tuple[float, bool]:
    """Overwrite each move with the position after it. Returns the new `back`, and whether it met an invalid point."""
    size, is_step = len(start), len(log_q) == 0
    here, there = start_of(start), start_of(trial)
    gradient = shifted(there, trial.shape[1])
    for i in range(len(bars)):
        if stop[0]:
            break
        row = shifted(start_of(moves), i * size)
        for j in range(size):
            there[j] = here[j] + row[j] if is_step else row[j]
        proposed, forth = call(kernel, there, gradient), 0.0 if is_step else log_q[i]
        if not proposed < np.inf:
            if is_strict:
                return back, True
            outcomes[i] = INVALID
        elif bars[i] < _log_acceptance(proposed, log_density, back, forth):
            here, log_density, back, outcomes[i] = there, proposed, forth, ACCEPTED
        for j in range(size):
            row[j] = here[j]
        here, log_densities[i] = row, log_density
    return back, False


class FunctionWalker(Walker):
    """It passes a float if `shape` is (), and else an array that the function may keep or change."""

    def __init__(
        self, function: Callable[[Any], Any], start: np.ndarray, log_density: float, seed: np.random.SeedSequence
    ) -> None:
        super().__init__(start.ravel(), log_density, seed)
        self._shape = start.shape
        self._function = (lambda x: function(x.copy())) if start.shape else function

    def _walk(self, moves: Moves, bars: np.ndarray, stop: np.ndarray) -> Steps:
        function, inf, is_step = self._function, math.inf, moves.log_q is None
        x, log_density, back = self._point(), self.log_density, self.log_q
        values = moves.values if self._shape else moves.values[:, 0].tolist()
        log_q = [0.0] * len(bars) if moves.log_q is None else moves.log_q.tolist()
        visits = [(-1, x, log_density)]
        for i, (move, forth, bar) in enumerate(zip(values, log_q, bars.tolist(), strict=True)):
            y = x + move if is_step else move
            proposed = function(y)
            if not (isinstance(proposed, float) and proposed < inf):
                proposed = log_value(proposed, y)
            if bar < log_acceptance(proposed, log_density, back, forth):
                x, log_density, back = y, proposed, forth
                visits.append((i, x, log_density))
        self.log_q = back
        return _steps(visits, len(bars))

    def _point(self) -> Any:
        return self.position if self._shape else self.position.item()


class ProposalWalker(FunctionWalker):
    """With the user's own proposal, which depends on the position and so cannot be drawn ahead."""

    def __init__(self, proposal: Proposal, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._proposal = proposal

    def _walk(self, moves: Moves, bars: np.ndarray, stop: np.ndarray) -> Steps:
        x, log_density = self._point(), self.log_density
        visits = [(-1, x, log_density)]
        for i, bar in enumerate(bars.tolist()):
            y = self._draw(x)
            proposed = log_value(self._function(y), y)
            if proposed == -math.inf:  # where the way back may not even be defined
                continue
            back, forth = self._log_q(x, y), self._log_q(y, x)
            if forth == -math.inf:
                raise JigoError(
                    f"The proposal drew {written(y)} from {written(x)}, but its log_density(y, x) calls that "
                    "impossible. Check that the two describe one distribution, and that y, the new point, comes first."
                )
            if bar < log_acceptance(proposed, log_density, back, forth):
                x, log_density = y, proposed
                visits.append((i, x, log_density))
        return _steps(visits, len(bars))

    def _draw(self, x: Any) -> Any:
        y = self._proposal.draw(self._own(x), self.rng)
        if not self._shape and isinstance(y, float) and math.isfinite(y):
            return float(y)
        point = numbers(y, "The proposal's draw")
        if point.shape != self._shape:
            raise JigoError(f"The proposal drew {written(point)} from {written(x)}, but must keep the point's shape.")
        return point if self._shape else point.item()

    def _log_q(self, y: Any, x: Any) -> float:
        return log_value(self._proposal.log_density(self._own(y), self._own(x)), y, "The proposal's log density")

    def _own(self, x: Any) -> Any:
        return x.copy() if self._shape else x


def log_value(value: Any, point: Any, subject: str = "The log density") -> float:
    """What a user's function returned, as a float below +inf."""
    if not isinstance(value, float):
        number = value[()] if isinstance(value, np.ndarray) else value
        if not isinstance(number, Real) or isinstance(number, bool):
            found = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)
            raise JigoError(f"{subject} is {found} at {written(point)}, but must be one number. Sum its terms.")
        value = number
    if not value < math.inf:
        raise JigoError(
            f"{subject} is {'+inf' if value > 0 else 'NaN'} at {written(point)}. "
            "It must be finite, or -inf where the point is impossible."
        )
    return float(value)


def _steps(visits: list[tuple[int, Any, float]], count: int) -> Steps:
    """From the start and the accepted moves, each with its number."""
    numbers, points, log_densities = zip(*visits, strict=True)
    outcome = np.full(count, REJECTED, np.int8)
    outcome[list(numbers[1:])] = ACCEPTED
    latest = np.cumsum(outcome == ACCEPTED)
    return Steps(np.array(points).reshape(len(points), -1)[latest], np.array(log_densities)[latest], outcome)
