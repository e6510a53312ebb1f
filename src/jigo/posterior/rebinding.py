"""A model's statements bound to rows whose responses are yet to be seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import Binder, BoundModel, Checks, Frame, Labelled, Statement, Variable
from jigo.model.labelled import is_rows
from jigo.tables import Labels


class Forward(Binder):
    """Binds a statement only when something needs it. `drawn` lists the new variables, parents first."""

    def __init__(self, frame: Frame, fitted: Sequence[Variable] = ()) -> None:
        super().__init__(frame)
        self.checks = Checks(fitted)
        self.statements = {each.name: each for each in frame.model.statements}
        self.drawn: list[Variable] = []
        self.outcome_labels: dict[str, Labels] = {}

    def named(self, name: str) -> Labelled:
        if name not in self.values:
            statement = self.statements[name]
            bind = {"prior": self.prior, "observe": self.fresh}.get(statement.kind, self.formula)
            self.values[name] = bind(statement)
        return self.values[name]

    def prior(self, statement: Statement) -> Labelled:
        raise NotImplementedError

    def fresh(self, statement: Statement) -> Labelled:
        variable = self.unknown(statement)
        self.checks.future(variable)
        self.drawn.append(variable)
        if (axis := self.outcomes(variable)) and axis.labels != list(range(axis.size)):
            self.outcome_labels[variable.name] = axis.labels
        return Labelled(variable.value, variable.axes, variable.name)


class Rebinder(Forward):
    """A fitted model on new rows."""

    def __init__(self, bound: BoundModel, data: Any) -> None:
        super().__init__(Frame(bound.model, data, bound.layout), bound.joint.unknowns)
        self._bound = bound

    def prior(self, statement: Statement) -> Labelled:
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
        fresh = self.fresh(statement)
        if any(is_rows(after) or not before.size for before, after in changed):
            return fresh
        value, is_new = old.expr, ex.ZERO
        for before, after in changed:
            value = ex.take(value, before, ex.minimum(after.positions, before.size - 1))
            is_new = is_new | (after.positions >= before.size)
        return Labelled(ex.where(is_new, fresh.expr, value), fresh.axes, name)
