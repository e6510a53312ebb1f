"""A model's statements bound to rows whose responses are yet to be seen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import GaussianField
from jigo.errors import JigoError
from jigo.expr import Axis
from jigo.model import Binder, BoundModel, Checks, Factor, Frame, Labelled, Process, Statement, Variable
from jigo.model.labelled import is_rows
from jigo.model.processes import continued, to_be_drawn
from jigo.model.symbols import walk
from jigo.model.timelines import Timeline
from jigo.posterior.extension import Extension
from jigo.posterior.feedback import untangled
from jigo.tables.cells import shown


class Forward(Binder):
    """Binds a statement only when something needs it. `drawn` lists the new variables, parents first.

    `guards` stand for those of their parameters that are not provably valid.
    """

    def __init__(self, frame: Frame, fitted: Sequence[Variable] = ()) -> None:
        super().__init__(frame, fitted)
        self.checks = Checks(fitted)
        self.statements = {each.name: each for each in frame.model.statements}
        self.drawn: list[Variable] = []
        self.guards: list[Factor] = []
        self.extensions: dict[str, Extension] = {}
        self._fed: dict[str, ex.Expr] = {}
        self._steps = ex.ZERO

    def draw_forward(self, afresh: bool = False) -> None:
        """From now on, a response that later steps read is drawn where it was not seen or, if `afresh`, always."""
        self.formulas.feed, self.formulas.is_afresh = self._feed, afresh

    def _feed(self, name: str, steps: ex.Expr) -> ex.Expr:
        """A response's unknown, which its own distribution may need before it is bound."""
        self._steps = steps
        if name in self.values:
            return self.values[name].expr
        if name not in self._fed:
            placeholder = to_be_drawn(self.frame, self.statements[name].unseen)
            self.checks.admit(placeholder)
            self.variables.append(placeholder)
            self._fed[name] = placeholder.value
        return self._fed[name]

    def in_order(self) -> tuple[list[Variable], dict[ex.Expr, ex.Expr]]:
        """The new variables with no circle among them, and formulas for those that were in one."""
        while waiting := self._fed.keys() - self.values.keys():
            self.named(min(waiting))
        return untangled(self.drawn, list(self._fed.values()), self._steps) if self._fed else (self.drawn, {})

    def named(self, name: str) -> Labelled:
        if name not in self.values:
            statement = self.statements[name]
            bind = {"prior": self.prior, "observe": self.fresh}.get(statement.kind, self.formula)
            self.values[name] = bind(statement)
        return self.values[name]

    def prior(self, statement: Statement) -> Labelled:
        raise NotImplementedError

    def fresh(self, statement: Statement, old: Variable | None = None) -> Labelled:
        """A process is drawn given its `old` part."""
        variable = self.unknown(statement.unseen)
        if (fed := self._fed.get(statement.name)) is not None:
            if fed.axes != variable.value.axes:
                raise JigoError(f"To be drawn forward, {statement.name} needs parameters per {statement.name}.columns.")
            variable = replace(variable, value=fed)
        return self._drawing(variable, old)

    def _drawing(self, variable: Variable, old: Variable | None = None) -> Labelled:
        self.guards += self.checks.future(variable)
        if isinstance(variable.distribution, GaussianField):
            extension = self.extensions[variable.name] = Extension(variable, old)
            self.checks.admit(extension.new)
            self.drawn.append(extension.new)
            return self.labelled(replace(variable, value=extension.state))
        self.drawn.append(variable)
        axis = self.outcomes(variable)
        is_named = axis and axis.labels != list(range(axis.size))
        return Labelled(variable.value, variable.axes, variable.name, axis if is_named else None)


class Rebinder(Forward):
    """A fitted model on new rows. The unknowns in `plugged` are taken to have those values."""

    def __init__(self, bound: BoundModel, data: Any, plugged: Mapping[str, np.ndarray] | None = None) -> None:
        super().__init__(Frame(bound.model, data, bound.layout), bound.joint.unknowns)
        self._fitted, self._old = dict(bound.reported), {each.name: each for each in bound.joint.unknowns}
        for name, values in (plugged or {}).items():
            self._old[name] = replace(self._old[name], value=ex.known(values, self._old[name].axes))
            self._fitted[name] = self.labelled(self._old[name])

    def prior(self, statement: Statement) -> Labelled:
        """The fitted unknown for the labels that the fit saw, and a fresh one for the rest."""
        old, name = self._fitted[statement.name], statement.name
        pairs = zip(old.axes, map(self.frame.axis, statement.per), strict=False)
        changed = [(before, after) for before, after in pairs if before is not after]
        if not changed:
            self._read_steps(statement)
            return old
        family = statement.distribution
        assert family is not None
        if isinstance(family, Process) and old.expr.size and (family.proper or changed[0][0] is old.axes[-1]):
            rest, value = continued(whole := self.unknown(statement), old)
            self.variables.append(rest)
            return replace(self._drawing(rest), expr=value, axes=whole.axes)
        before, after = changed[-1]
        is_joint = (statement.ordered or family.rank) and before in old.axes[-max(family.rank, 1) :]
        if isinstance(family, GaussianField):
            if before is old.axes[-1]:
                _require_extension(name, family, before, after)
            changed_series = [pair for pair in changed if pair[0] is not old.axes[-1]]
            if family.proper or not changed_series:
                return self.fresh(statement, self._old[name])
            before, after = changed_series[-1]
        if is_joint or not family.proper:
            stranger = "A new row" if is_rows(after) else f"The {after.name} {after.labels[before.size]!r}"
            raise JigoError(
                f"{stranger} was not in the fit, and the prior of {name} gives it no population to come from. "
                f"Check its spelling, or give {name} a proper prior that is the same for every {after.name}."
            )
        fresh = self.fresh(statement)
        if any(is_rows(after) or not before.size for before, after in changed):
            return fresh
        value, is_new = old.expr, ex.ZERO
        for before, after in changed:
            value = ex.take(value, before, ex.minimum(after.positions, before.size - 1))
            is_new = is_new | (after.positions >= before.size)
        return replace(fresh, expr=ex.where(is_new, fresh.expr, value))

    def _read_steps(self, statement: Statement) -> None:
        """Reading what a prior brought on to a timeline refuses any value that differs from the fit's."""
        model = self.frame.model
        for x in (x for x in statement.symbols if x.op == "per" and model.plates[x.detail.name].is_timeline):
            if not any(y.op == "column" and y.detail in model.responses for y in walk([x])):
                self.formulas.value(x)


def _require_extension(name: str, field: GaussianField, before: Axis, after: Axis) -> None:
    stranger = f"The {after.name} {shown(after.labels[before.size])} was not in the fit"
    if not field.extends:
        raise JigoError(
            f"{stranger}, and {name} sums to 0 over the labels that were. Check its spelling, or add a row for it to "
            "the fit, with the response left empty."
        )
    if field.needs_order and not isinstance(after.labels, Timeline):
        raise JigoError(f"{stranger}, so it has no place in the order of {name}. List it among the fit's categories.")
