"""A finite Markov chain given all that is seen of it, by the forward and backward algorithms (Rabiner, 1989).

Each recursion is a scan, so it is compiled and differentiated like any other formula.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.stepwise.base import Stepwise
from jigo.distributions.vector.tallied import Tallied
from jigo.expr import Axes, Axis, Expr, Value
from jigo.limits import MEMORY_BLOCK

Combine = Callable[[Expr, Axis], Expr]  # a sum or a maximum along an axis, on the log scale


class HiddenChain(Stepwise):
    """p(x) ∝ Π exp(logsₜ(xₜ) + movesₜ(xₜ₋₁, xₜ)), where x is `lower` plus a place along `state`.

    `logs` runs along the states. `moves` runs from `state` to its twin, and means nothing at the first step.
    If `is_mixing`, every move has a chance that floats can hold.
    """

    discrete = True

    def __init__(self, logs: Expr, moves: Expr, time: Axis, state: Axis, lower: float, is_mixing: bool) -> None:
        self.time, self.state, self.lower, self.is_mixing = time, state, lower, is_mixing
        self.given = {"logs": logs, "moves": moves}
        self.given["predicted"], self.given["log_totals"] = self._scaled() if is_mixing else self._in_logs()

    @property
    def log_totals(self) -> Expr:
        """Their sum over the steps is the log of the sum over all paths."""
        return self.given["log_totals"]

    @property
    def _onward(self) -> Expr:
        """The moves out of each step. Those out of the last lead nowhere."""
        time = self.time
        return ex.take(self.given["moves"], time, ex.minimum(time.positions + 1, time.size - 1))

    def _scaled(self) -> tuple[Expr, Expr]:
        """With chances scaled to sum to 1 at each step, which leaves no exp or log inside the loop.

        A state whose chance underflows is forgotten. That is harmless only since the next move can lead back to it.
        """
        state, shift = self.state, _peak(self.given["logs"], self.state)
        evidence, moves = ex.exp(self.given["logs"] - shift), ex.exp(self._onward)

        def step(carries: Sequence[Expr]) -> list[Expr]:
            joint = carries[0] * evidence
            return [ex.rename(ex.total(joint * moves, state), state.twin, state) / ex.total(joint, state)]

        [predicted] = ex.scan(step, [ex.broadcast(ex.ONE, [state])], self.time, lagged=True)
        totals = ex.total(predicted * evidence, state)
        return ex.log(predicted), ex.where(totals > 0, ex.log(totals), -np.inf) + shift

    def _in_logs(self) -> tuple[Expr, Expr]:
        """For a chain that cannot go back, in which a state that is e⁻¹⁰⁰⁰ as likely now may yet turn out to be it."""
        predicted = self._messages(self._onward, ex.log_sum_exp)
        return predicted, _possible(ex.log_sum_exp(_possible(predicted + self.given["logs"]), self.state))

    def _messages(self, moves: Expr, combine: Combine, reverse: bool = False) -> Expr:
        """What the steps on one side say of each step's state. Each is divided by the total of the one before."""
        state = self.state
        moves = _possible(ex.transpose(moves, state) if reverse else moves)

        def step(carries: Sequence[Expr]) -> list[Expr]:
            joint = _possible(carries[0] + self.given["logs"])
            following = ex.rename(_possible(combine(joint + moves, state)), state.twin, state)
            return [_possible(following - combine(joint, state))]

        return ex.scan(step, [ex.broadcast(ex.ZERO, [state])], self.time, reverse, lagged=True)[0]

    def support(self) -> tuple[Value, Value]:
        return self.lower, self.lower + self.state.size - 1

    def marginal(self) -> Tallied:
        """Of each element by itself."""
        later = self._messages(self.given["moves"], ex.log_sum_exp, reverse=True)
        logits = self.given["predicted"] + self.given["logs"] + later
        family = Tallied.unchecked(lower=ex.constant(self.lower), logits=logits)
        family.axis = self.state
        return family

    def log_density(self, x: Value) -> Value:
        state, time, place = self.state, self.time, x - self.lower
        moves = ex.pick(ex.pick(self.given["moves"], state, ex.lag(place, time)), state.twin, place)
        terms = ex.pick(self.given["logs"], state, place) + ex.where(time.positions < 1, 0, moves) - self.log_totals
        return ex.total(terms, time)

    def _backwards(self, filtered: Expr, choose: Callable[[Expr], Expr]) -> Expr:
        """A path from its last step to its first. `choose` gives a place from the log weights of the states."""
        state, time = self.state, self.time

        def step(carries: Sequence[Expr]) -> list[Expr]:
            onward = ex.where(time.positions < time.size - 1, ex.pick(self._onward, state.twin, carries[0]), 0)
            return [choose(filtered + onward)]

        return self.lower + ex.scan(step, [0], time, reverse=True)[0]

    def _by_chance(self, weights: Expr, uniform: Expr) -> Expr:
        sums = ex.cumulative(weights, self.state)
        return ex.total(sums <= uniform * ex.take(sums, self.state, self.state.size - 1), self.state)

    def likeliest(self) -> Expr:
        """The most likely path, by Viterbi's algorithm."""
        best = self._messages(self._onward, ex.largest) + self.given["logs"]
        return self._backwards(best, lambda w: self._by_chance(w >= ex.largest(w, self.state), ex.ZERO))

    def draws(self, axes: Axes, parents: ex.Values, count: int, rng: np.random.Generator) -> np.ndarray:
        """By forward filtering and backward sampling."""
        uniform, filtered = ex.unknown("uniform", axes), self.given["predicted"] + self.given["logs"]
        path = self._backwards(filtered, lambda w: self._by_chance(ex.exp(w - _peak(w, self.state)), uniform))
        found, width = np.empty((count, *ex.shape_of(axes))), max(MEMORY_BLOCK // max(uniform.size, 1), 1)
        for start in range(0, count, width):
            some = {x: each[start : start + width] for x, each in parents.items()}
            some[uniform] = rng.random((min(width, count - start), *ex.shape_of(uniform.axes)))
            found[start : start + width] = ex.evaluate(path, some, axes)
        return found


def _peak(logs: Expr, state: Axis) -> Expr:
    return ex.maximum(ex.largest(logs, state), np.finfo(float).min)


def _possible(logs: Expr) -> Expr:
    """With −inf in place of NaN. No gradient passes through what is impossible."""
    return ex.where(logs > -np.inf, logs, -np.inf)
