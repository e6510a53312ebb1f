"""The model on new rows, given the posterior."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError, MissingColumn
from jigo.model import Binder, BoundModel, Checks, Frame, Labelled, Statement, Variable
from jigo.model.labelled import is_rows
from jigo.posterior.quantity import Quantity
from jigo.posterior.results import Results
from jigo.posterior.world import World


class Prediction(Results):
    """The responses on new rows, and the derived quantities and unknowns that are per row.

    `new_labels` lists, for each plate, the labels that the fit never saw. Those are drawn from their
    population, once for all of their rows, and `prediction[name]` gives any unknown with them added.
    """

    def __init__(self, bound: BoundModel, world: World, data: Any, seed: np.random.SeedSequence) -> None:
        self._binder = binder = _Rebinder(bound, data)
        per_row = [name for name, each in bound.reported.items() if any(map(is_rows, each.axes))]
        super().__init__([*bound.model.responses, *per_row])
        # New rows may lack the columns of one response, so long as nobody asks for it.
        self._failures: dict[str, JigoError] = {}
        for name in dict.fromkeys([*self._names, *bound.reported]):
            try:
                binder.named(name)
            except MissingColumn as error:
                self._failures[name] = error
        if self._names and all(name in self._failures for name in bound.model.responses or self._names):
            raise self._failures[self._names[0]]
        self._names = [name for name in self._names if name not in self._failures]
        self._world = world.extended(binder.drawn, seed)
        self.new_labels: dict[str, list] = {
            name: list(axis.labels[before.size :])
            for name, axis in binder.frame.layout.axes.items()
            if (before := bound.layout.axes.get(name)) and axis is not before and not is_rows(axis)
        }

    def _quantity(self, name: str) -> Quantity:
        if name in self._failures:
            raise self._failures[name]
        if name not in self._binder.values:
            raise self._no_such(name)
        return Quantity(self._binder.values[name], self._world, self._binder.outcome_labels.get(name))

    def _about(self) -> tuple[str, list[str]]:
        notes = [
            f"New to {plate}, and so drawn from its population: {', '.join(map(str, labels[:10]))}"
            + f" and {len(labels) - 10:,} more" * (len(labels) > 10)
            for plate, labels in self.new_labels.items()
        ]
        rows = self._binder.frame.rows.size
        return f"Prediction for {rows:,} new row{'s' * (rows != 1)}", notes


class _Rebinder(Binder):
    """Binds a statement to the new rows only when something needs it."""

    def __init__(self, bound: BoundModel, data: Any) -> None:
        super().__init__(Frame(bound.model, data, bound.layout))
        self._bound, self._checks = bound, Checks(bound.joint.unknowns)
        self._statements = {each.name: each for each in bound.model.statements}
        self.drawn: list[Variable] = []
        self.outcome_labels: dict[str, Any] = {}

    def named(self, name: str) -> Labelled:
        if name not in self.values:
            statement = self._statements[name]
            bind: Callable[[Statement], Labelled] = {"prior": self._carried, "observe": self._fresh}.get(
                statement.kind, self.formula
            )
            self.values[name] = bind(statement)
        return self.values[name]

    def _fresh(self, statement: Statement) -> Labelled:
        variable = self.unknown(statement)
        self._checks.future(variable)
        self.drawn.append(variable)
        if (axis := self.outcomes(variable)) and axis.labels != list(range(axis.size)):
            self.outcome_labels[variable.name] = axis.labels
        return Labelled(variable.value, variable.axes, variable.name)

    def _carried(self, statement: Statement) -> Labelled:
        """The fitted unknown for the labels that the fit saw, and a fresh one for the rest."""
        old, name = self._bound.reported[statement.name], statement.name
        pairs = zip(old.axes, map(self.frame.axis, statement.per), strict=False)
        changed = [(before, after) for before, after in pairs if before is not after]
        if not changed:
            return old
        family = statement.distribution
        assert family is not None
        before, after = changed[-1]
        is_joint = (statement.ordered or family.rank) and before in old.axes[-max(family.rank, 1) :]
        if is_joint or not family.proper:
            raise JigoError(
                f"{'A new row' if is_rows(after) else f'The {after.name} {after.labels[before.size]!r}'} was not in the "
                f"fit, and the prior of {name} gives it no population to come from. Check its spelling, "
                f"or give {name} a proper prior that is the same for every {after.name}."
            )
        fresh = self._fresh(statement)
        if any(is_rows(after) or not before.size for before, after in changed):
            return fresh
        value, is_new = old.expr, ex.ZERO
        for before, after in changed:
            value = ex.take(value, before, ex.minimum(after.positions, before.size - 1))
            is_new = is_new | (after.positions >= before.size)
        return Labelled(ex.where(is_new, fresh.expr, value), fresh.axes, name)
