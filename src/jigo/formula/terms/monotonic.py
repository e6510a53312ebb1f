"""mo(x): an effect that only rises, or only falls, along ordered levels (Bürkner and Charpentier, 2020).

As in brms, its coefficient is the average step from one level to the next, and a simplex shares the whole among them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from jigo.distributions import Dirichlet, Normal
from jigo.formula.response import ordered_labels
from jigo.formula.scales import WIDTH, rounded
from jigo.formula.syntax import Node
from jigo.formula.terms.term import CallTerm, Contribution, Frozen, Scope
from jigo.tables import Keys, Labels

MOST_LEVELS = 50


class MonotonicTerm(CallTerm):
    is_smooth = False

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        column, self.levels = ordered_labels(node)
        self.inputs = [column]

    def learn(self, values: list[Any]) -> Frozen:
        [x] = values
        levels = ranked(x, self.levels, self.node) if isinstance(x, Keys) else np.unique(x).tolist()
        if not 2 <= len(levels) <= MOST_LEVELS:
            raise self.node.error(
                f"mo() takes 2 to {MOST_LEVELS} levels, and this has {len(levels):,}. For a curve, use s()."
            )
        frozen = {"levels": levels, "means": np.zeros(len(levels) - 1)}
        return frozen | {"means": self.basis(values, frozen).mean(axis=0)}

    def basis(self, values: list[Any], frozen: Frozen) -> np.ndarray:
        """How much of each step a row has taken, less the average. A number between two levels is on its way."""
        [x], levels = values, frozen["levels"]
        if isinstance(x, Keys):
            places = Labels(levels).positions(x.labels)[x.codes]
        elif (is_beyond := (x < levels[0]) | (x > levels[-1])).any():
            raise self.node.error(
                f"This was fitted from {levels[0]:g} to {levels[-1]:g}, and says nothing of {x[is_beyond][0]:g}."
            )
        else:
            places = np.interp(x, levels, np.arange(len(levels)))
        return (places[:, None] - np.arange(len(levels) - 1)).clip(0, 1) - frozen["means"]

    def declare(self, scope: Scope, frozen: Frozen) -> Contribution:
        name, taken, steps = scope.named(self.name), scope.column(self.name), len(frozen["means"])
        whole = steps * scope.prior(name, Normal(0, rounded(2 * WIDTH * scope.unit / steps)), role="coefficients")
        if steps == 1:
            return Contribution(whole * taken.sum(taken.columns), whole * frozen["means"][0])
        shares = scope.prior(f"shares({name})", Dirichlet([1] * steps), taken.columns, role="")
        return Contribution(whole * (taken @ shares), whole * (shares * frozen["means"]).sum())


def ranked(keys: Keys, listed: list, node: Node) -> list:
    """The labels that occur, from the lowest: as they are `listed`, or else in the column's own order."""
    used = Labels(keys.labels[at] for at in np.unique(keys.codes))
    if not listed:
        if not keys.ordered and any(isinstance(x, str) for x in used):
            raise unranked(node)
        return list(used)
    places = Labels(listed).positions(used)
    if (places < 0).any():
        raise node.error(
            f"The column has {used[int(places.argmin())]!r}, which is not listed here. Add it in its place."
        )
    return [used[at] for at in np.argsort(places)]


def unranked(node: Node) -> Exception:
    name, call = node.columns()[0].name, "mo" if node.calls("mo") else "ordered"
    return node.error(
        f'{name} holds text with no order. List its labels from the lowest, as in {call}({name}, "low", "high"), or '
        "make it an ordered categorical."
    )
