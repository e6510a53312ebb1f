"""A Markov chain on finitely many labelled states, solved exactly."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from jigo.display import Block, Grid
from jigo.errors import JigoError
from jigo.markov.acceptance import log_acceptance
from jigo.markov.elimination import stationary_of
from jigo.markov.proposals import numbers

Shares = dict[Hashable, float]  # a probability for each state

MOST_STATES, MOST_SHOWN = 3000, 12
ROUNDING = 1e-9  # relative, in a row's sum and in a flow


class MarkovChain(Block):
    """`matrix[i][j]` is the chance of a move from i to j: a square array, or a dict of dicts without its zeros.

    An array's states are 0, 1, 2, … unless `states` names them.
    """

    def __init__(self, matrix: Any, states: Iterable[Hashable] | None = None) -> None:
        if states is None and isinstance(matrix, Mapping):
            states = matrix
        self.states = tuple(range(len(np.atleast_1d(numbers(matrix, "The matrix")))) if states is None else states)
        if not 0 < len(self.states) <= MOST_STATES:
            raise JigoError(f"A chain has from 1 to {MOST_STATES:,} states, not {len(self.states):,}.")
        self._places = {state: i for i, state in enumerate(self.states)}
        if len(self._places) < len(self.states):
            raise JigoError("Two states have the same name. Give each its own.")
        rows = self._in_order(matrix, {})
        self.matrix = np.array([self._weights(row, f"The row of {state!r}") for state, row in self._paired(rows)])
        for state, total in self._paired(self.matrix.sum(1)):
            if abs(total - 1) > ROUNDING:
                raise JigoError(
                    f"The row of {state!r} sums to {total:.12g}, not 1. "
                    "A row holds the chances of every move from its state, that of staying too."
                )
        self.matrix.flags.writeable = False

    @classmethod
    def metropolis(cls, target: Any, proposal: Any) -> MarkovChain:
        """The Metropolis-Hastings chain for weights by state, which need not sum to 1.

        `proposal` is a chain, or the matrix of one. From a state of weight 0, every proposal is accepted.
        """
        if not isinstance(proposal, MarkovChain):
            proposal = cls(proposal, target if isinstance(target, Mapping) else None)
        weights, q = proposal._shares(target, "The target"), proposal.matrix
        i, j = np.nonzero((q > 0) & (weights > 0)[:, None])
        logs = np.zeros_like(q)
        with np.errstate(divide="ignore"):
            logs[i, j] = np.vectorize(log_acceptance)(*np.log([weights[j], weights[i], q[j, i], q[i, j]]))
        rejected = (q * -np.expm1(logs)).sum(1)
        return cls(q * np.exp(logs) + np.diag(rejected), proposal.states)

    def __getitem__(self, move: tuple[Hashable, Hashable]) -> float:
        """`chain[a, b]` is the chance of a move from a to b."""
        if not (isinstance(move, tuple) and len(move) == 2):
            raise JigoError(f"A chain is indexed by two states, as chain[a, b], not by {move!r}.")
        return float(self.matrix[self._place(move[0]), self._place(move[1])])

    @property
    def closed_classes(self) -> list[tuple[Hashable, ...]]:
        """The sets of states that all reach each other, and that the chain never leaves. The rest are transient."""
        return [tuple(self.states[i] for i in members) for members in self._closed]

    @property
    def is_irreducible(self) -> bool:
        """Whether every state can reach every other."""
        return len(self._closed[0]) == len(self.states)

    @cached_property
    def period(self) -> int:
        """The greatest common divisor of the return times. With several closed classes, that after which all repeat."""
        from scipy.sparse.csgraph import shortest_path

        periods = []
        for members in self._closed:
            moves = self.matrix[np.ix_(members, members)] > 0
            # A move that does not go one level deeper closes a cycle, whose length the period divides.
            level = shortest_path(moves, "D", unweighted=True, indices=0).astype(int)
            i, j = np.nonzero(moves)
            periods.append(int(np.gcd.reduce(level[i] + 1 - level[j])))
        return math.lcm(*periods)

    @property
    def is_aperiodic(self) -> bool:
        return self.period == 1

    def stationary_distributions(self) -> list[Shares]:
        """One for each closed class. Every stationary distribution is a mixture of these."""
        return [dict(self._paired(each.tolist())) for each in self._stationary]

    def stationary_distribution(self) -> Shares:
        """The only one, or an error if there are several."""
        if len(self._closed) > 1:
            raise JigoError(
                f"This chain has {len(self._closed)} closed classes, so where it settles depends on its start. "
                "Ask for stationary_distributions(), which gives one for each."
            )
        return self.stationary_distributions()[0]

    def satisfies_detailed_balance(self, weights: Any = None) -> bool:
        """Whether π(a) P(a, b) = π(b) P(b, a) throughout, for these weights or for every stationary distribution."""
        shares = self._stationary.sum(0) if weights is None else self._shares(weights, "The distribution")
        flow = shares[:, None] * self.matrix
        return bool(np.allclose(flow, flow.T, rtol=ROUNDING, atol=np.finfo(float).tiny))

    def after(self, steps: int, start: Any) -> Shares:
        """The distribution after that many steps from a state, or from a dict of weights by state."""
        if not isinstance(steps, Integral) or steps < 0:
            raise JigoError(f"steps is {steps!r}, but must be a whole number, zero or more.")
        shares, power = self._shares({start: 1} if isinstance(start, Hashable) else start, "The start"), self.matrix
        while steps > len(shares):  # past that, squaring costs less than stepping
            shares, power, steps = shares @ power if steps % 2 else shares, power @ power, steps // 2
            power /= power.sum(1, keepdims=True)  # or its rounding would be squared too
        for _ in range(steps):
            shares = shares @ power
        return dict(self._paired(shares.tolist()))

    def __str__(self) -> str:
        return str(self._grid())

    def html(self) -> str:
        return self._grid().html()

    def _grid(self) -> Grid:
        names, count = list(map(str, self.states[:MOST_SHOWN])), len(self._closed)
        settled = ["stationary"] if count == 1 else [f"stationary {k + 1}" for k in range(min(count, MOST_SHOWN))]
        rows = [*zip(names, self.matrix, strict=False), *zip(settled, self._stationary, strict=False)]
        reach = "Irreducible" if self.is_irreducible else f"Reducible, with {count} closed class{'es' * (count > 1)}"
        rhythm = "aperiodic" if self.is_aperiodic else f"period {self.period}"
        notes = [f"{reach}; {rhythm}; detailed balance {'holds' if self.satisfies_detailed_balance() else 'fails'}."]
        if len(names) < len(self.states):
            notes.append(f"The first {MOST_SHOWN} of {len(self.states):,} states are shown.")
        cells = ([name, *(f"{p:.4g}" for p in row[:MOST_SHOWN])] for name, row in rows)
        return Grid(["from \\ to", *names], cells, notes=notes)

    @cached_property
    def _closed(self) -> list[np.ndarray]:
        from scipy.sparse.csgraph import connected_components

        moves = self.matrix > 0
        _, classes = connected_components(moves, connection="strong")
        leaky = set(classes[(moves & (classes != classes[:, None])).any(1)])
        return [np.flatnonzero(classes == each) for each in dict.fromkeys(classes) if each not in leaky]

    @cached_property
    def _stationary(self) -> np.ndarray:
        found = np.zeros((len(self._closed), len(self.states)))
        for row, members in zip(found, self._closed, strict=True):
            row[members] = stationary_of(self.matrix[np.ix_(members, members)])
        return found

    def _place(self, state: Hashable) -> int:
        if state not in self._places:
            raise JigoError(f"There is no state {state!r}. The states begin {list(self.states[:MOST_SHOWN])}.")
        return self._places[state]

    def _paired(self, items: Any) -> Iterable[tuple[Any, Any]]:
        if not isinstance(items, Sequence | np.ndarray) or len(items) != len(self.states):
            raise JigoError(f"The matrix must have one row for each of the {len(self.states):,} states.")
        return zip(self.states, items, strict=True)

    def _in_order(self, items: Any, absent: Any) -> Any:
        if not isinstance(items, Mapping):
            return items
        ordered = [absent] * len(self.states)
        for state, item in items.items():
            ordered[self._place(state)] = item
        return ordered

    def _weights(self, given: Any, subject: str) -> np.ndarray:
        weights = numbers(self._in_order(given, 0.0), subject)
        if weights.shape != (len(self.states),) or (weights < 0).any():
            raise JigoError(f"{subject} must hold a number, zero or more, for each of the {len(self.states):,} states.")
        return weights

    def _shares(self, given: Any, subject: str) -> np.ndarray:
        weights = self._weights(given, subject)
        if not weights.any():
            raise JigoError(f"{subject} gives every state a weight of 0. Give some state more.")
        weights /= weights.max()
        return weights / weights.sum()
