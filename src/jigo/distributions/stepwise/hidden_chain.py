"""A finite Markov chain given all that is seen of it, by the forward and backward algorithms (Rabiner, 1989).

Each recursion is a scan, so it is compiled and differentiated like any other formula.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions.stepwise.base import Stepwise
from jigo.distributions.vector.tallied import Tallied
from jigo.expr import Axes, Axis, Expr, Value
from jigo.limits import MEMORY_BLOCK

FEWEST_PATHS = 8  # in one pass, so that they share the cost of laying out the data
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
        if is_mixing:
            predicted = self._scaled(self._onward)
            totals = ex.total(predicted * self._evidence, state)
            log_totals = ex.where(totals > 0, ex.log(totals), -np.inf) + _peak(logs, state)
            self.given |= {"predicted": ex.log(predicted), "log_totals": log_totals}
        else:
            predicted = self._in_logs(self._onward, ex.log_sum_exp)
            log_totals = _possible(ex.log_sum_exp(_possible(predicted + logs), state))
            self.given |= {"predicted": predicted, "log_totals": log_totals}

    @property
    def log_totals(self) -> Expr:
        """Their sum over the steps is the log of the sum over all paths."""
        return self.given["log_totals"]

    @property
    def _onward(self) -> Expr:
        """The moves out of each step. Those out of the last lead nowhere."""
        time = self.time
        return ex.take(self.given["moves"], time, ex.minimum(time.positions + 1, time.size - 1))

    @property
    def _evidence(self) -> Expr:
        return ex.exp(self.given["logs"] - _peak(self.given["logs"], self.state))

    def _scaled(self, moves: Expr, reverse: bool = False) -> Expr:
        """What the steps on one side say of each step's state. Each is divided by the total of the one before.

        There is no exp or log inside the loop. A state whose chance underflows is forgotten, which is harmless only
        since the next move can lead back to it.
        """
        state, evidence, chances = self.state, self._evidence, ex.exp(moves)

        def step(carries: Sequence[Expr]) -> list[Expr]:
            joint = carries[0] * evidence
            return [ex.rename(ex.total(joint * chances, state), state.twin, state) / ex.total(joint, state)]

        return ex.scan(step, [ex.broadcast(ex.ONE, [state])], self.time, reverse, lagged=True)[0]

    def _in_logs(self, moves: Expr, combine: Combine, reverse: bool = False) -> Expr:
        """Likewise, for a chain that cannot go back: a state that is e⁻¹⁰⁰⁰ as likely now may yet turn out to be it."""
        state, moves = self.state, _possible(moves)

        def step(carries: Sequence[Expr]) -> list[Expr]:
            joint = _possible(carries[0] + self.given["logs"])
            following = ex.rename(_possible(combine(joint + moves, state)), state.twin, state)
            return [_possible(following - combine(joint, state))]

        return ex.scan(step, [ex.broadcast(ex.ZERO, [state])], self.time, reverse, lagged=True)[0]

    def support(self) -> tuple[Value, Value]:
        return self.lower, self.lower + self.state.size - 1

    def marginal(self) -> Tallied:
        """Of each element by itself."""
        back = ex.transpose(self.given["moves"], self.state)
        later = ex.log(self._scaled(back, True)) if self.is_mixing else self._in_logs(back, ex.log_sum_exp, True)
        logits = self.given["predicted"] + self.given["logs"] + later
        family = Tallied.unchecked(lower=ex.constant(self.lower), logits=logits)
        family.axis = self.state
        return family

    def log_density(self, x: Value) -> Value:
        state, time, place = self.state, self.time, x - self.lower
        moves = ex.pick(ex.pick(self.given["moves"], state, ex.lag(place, time)), state.twin, place)
        terms = ex.pick(self.given["logs"], state, place) + ex.where(time.positions < 1, 0, moves) - self.log_totals
        return ex.total(terms, time)

    def _backwards(self, moves: Expr, weights: Callable[[Expr], Expr], uniform: Expr) -> Expr:
        """A path from its last step to its first. The states' `weights` depend on their moves to the next one."""
        state, time = self.state, self.time

        def step(carries: Sequence[Expr]) -> list[Expr]:
            sums = ex.cumulative(weights(ex.pick(moves, state.twin, carries[0])), state)
            return [ex.total(sums <= uniform * ex.take(sums, state, state.size - 1), state)]

        return self.lower + ex.scan(step, [0], time, reverse=True)[0]

    def _unless_last(self, x: Expr, instead: float) -> Expr:
        return ex.where(self.time.positions < self.time.size - 1, x, instead)

    def likeliest(self) -> Expr:
        """The most likely path, by Viterbi's algorithm."""
        best = self._in_logs(self._onward, ex.largest) + self.given["logs"]

        def is_best(moves: Expr) -> Expr:
            logs = best + self._unless_last(moves, 0)
            return logs >= ex.largest(logs, self.state)

        return self._backwards(self._onward, is_best, ex.ZERO)

    def _path(self, uniform: Expr) -> Expr:
        """By forward filtering and backward sampling."""
        if self.is_mixing:
            filtered = ex.exp(self.given["predicted"]) * self._evidence
            return self._backwards(ex.exp(self._onward), lambda moves: filtered * self._unless_last(moves, 1), uniform)

        def weights(moves: Expr) -> Expr:
            logs = self.given["predicted"] + self.given["logs"] + self._unless_last(moves, 0)
            return ex.exp(logs - _peak(logs, self.state))

        return self._backwards(self._onward, weights, uniform)

    def draws(self, axes: Axes, parents: ex.Values, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.draws_of(lambda path: path, axes, axes, parents, count, rng)

    def draws_of(
        self, part: Callable[[Expr], Expr], own: Axes, axes: Axes, parents: ex.Values, count: int, rng: Any
    ) -> np.ndarray:
        """Those of a part of it, along that part's `own` axes. Only a few whole paths are held at a time."""
        uniform = ex.unknown("uniform", axes)
        wanted, width = part(self._path(uniform)), max(MEMORY_BLOCK // max(uniform.size, 1), FEWEST_PATHS)
        found = np.empty((count, *ex.shape_of(own)))
        for start in range(0, count, width):
            some = {x: each[start : start + width] for x, each in parents.items()}
            some[uniform] = rng.random((min(width, count - start), *ex.shape_of(uniform.axes)))
            found[start : start + width] = ex.evaluate(wanted, some, own)
        return found


def _peak(logs: Expr, state: Axis) -> Expr:
    return ex.maximum(ex.largest(logs, state), np.finfo(float).min)


def _possible(logs: Expr) -> Expr:
    """With −inf in place of NaN. No gradient passes through what is impossible."""
    return ex.where(logs > -np.inf, logs, -np.inf)
