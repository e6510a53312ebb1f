"""Data that a model could give, from its prior or from given values of its unknowns."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Censored, GaussianField, Univariate
from jigo.distributions.composite.censored import is_marked
from jigo.distributions.stepwise import MarkovProcess
from jigo.distributions.vector.multivariate import Multivariate
from jigo.errors import JigoError
from jigo.expr import Axis
from jigo.limits import MOST_NUMBERS
from jigo.model import ROWS, Frame, Labelled, Layout, Model, Statement, Symbol
from jigo.model.binding import require_model
from jigo.model.formulas import Formulas
from jigo.model.labelled import first_place, labels_of
from jigo.model.symbols import walk
from jigo.posterior.arguments import require_count, seed_sequence
from jigo.posterior.by_label import arranged
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.events import is_whole
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.rebinding import Forward
from jigo.posterior.results import Results
from jigo.tables.labels import suggestion


def simulate(
    model: Model,
    data: Any = None,
    values: Mapping[str, Any] | None = None,
    draws: int = 1000,
    seed: Any = None,
    rows: int | None = None,
) -> Simulation:
    """Run a model forwards on the predictors in `data`.

    The unknowns in `values` are set: each to a number, a dict by label or an array in label order.
    The others are drawn from their priors. `rows` repeats data that holds only scalars, or nothing.
    """
    require_model(model)
    require_count("draws", draws, 1, MOST_NUMBERS)
    require_count("rows", 1 if rows is None else rows, 1, MOST_NUMBERS)
    if not isinstance(values, Mapping | None):
        raise JigoError('values must be a dict by name, such as {"p": 0.1}.')
    unknowns = [each.name for each in model.statements if each.kind == "prior"]
    for name in values or ():
        if name not in unknowns:
            raise JigoError(f"{model.name} has no unknown {name!r} to set. {suggestion(name, unknowns, 'unknowns')}")
    data = {} if data is None else data
    return Simulation(_Simulator(_frame(model, data, rows), values or {}), data, draws, seed_sequence(seed, purpose=2))


class Simulation(Results):
    """The unknowns, derived quantities and responses of a model that has seen no data."""

    def __init__(self, binder: _Simulator, data: Any, draws: int, seed: np.random.SeedSequence) -> None:
        self._binder, self._data, self._model = binder, data, binder.frame.model
        names = [each.name for each in self._model.statements if each.kind != "factor"]
        for name in names:
            binder.named(name)
        # A process's unknown, which may differ from its values.
        self.states = {name: Labelled(each.state, each.longer.axes) for name, each in binder.extensions.items()}
        super().__init__(names, DrawGraph((), seed, (1, draws)).on_rows(binder, data, seed))

    def table(self, draw: int = 0) -> dict[str, Any]:
        """One draw's responses beside the predictors, as `jg.fit` takes them."""
        columns = {name: self._data[name] for name in self._model.columns if name in self._binder.frame.table}
        for name in self._model.responses:
            quantity, values = self[name].marginals, self._one(name, draw)
            if (
                quantity.outcomes is None
                and is_whole(quantity.value.expr, self.graph)
                and np.all(np.abs(values) < 2.0**63)
            ):
                values = values.astype(np.int64)
            labels = labels_of(quantity.value.axes[-1]) if values.ndim == 2 else ()
            is_named = list(labels) != list(range(len(labels)))
            columns[name] = dict(zip(labels, values.T, strict=True)) if is_named else values
            if is_marked(family := self._binder.statements[name].distribution):
                columns |= self._uncensored(family, values)
        return columns

    def _uncensored(self, family: Censored, values: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that mark censored rows, set to say that none is, since the true values were drawn."""
        columns, frame = {}, self._binder.frame
        read = {x.detail for each in self._model.statements for x in each.unseen.symbols if x.op == "column"}
        for keyword, mark in family.given.items():
            names = {x.detail for x in walk([mark]) if x.op == "column"}
            name = names.pop() if len(names) == 1 and not names & {*read, *self._model.responses} else None
            if name and keyword == "up_to" and mark.op == "column":
                columns[name] = values
                continue
            if name and keyword != "up_to":
                choices = np.asarray(self._data[name]) if name in frame.table else np.array([False, True])
                trial = Frame(self._model, {name: choices}, Layout())
                flags = ex.array(Formulas(trial, self._binder.named, []).value(mark).expr, [trial.rows])
                if not flags.all():
                    columns[name] = np.full(len(values), choices.ravel()[flags.argmin()])
                    continue
            raise JigoError(
                f"A simulated table cannot set {keyword}={mark} to say that no row is censored. Give {keyword}= a "
                "column of its own, or take the draws of the response and censor them yourself."
            )
        return columns

    def truth(self, draw: int = 0) -> dict[str, Any]:
        """The unknowns that gave `table(draw)`."""
        return {each.name: self._one(each.name, draw)[()] for each in self._model.statements if each.kind == "prior"}

    def _one(self, name: str, draw: int) -> np.ndarray:
        if not isinstance(draw, Integral) or not 0 <= draw < self.graph.count:
            raise JigoError(f"There is no draw {draw!r}: the {self.graph.count:,} draws are numbered from 0.")
        return np.array(self[name].draws[0, draw])

    def _marginals(self, name: str) -> Marginals:
        if name not in self._names:
            raise self._no_such(name)
        return Marginals(self._binder.values[name], self.graph)

    @property
    def about(self) -> tuple[str, list[str]]:
        rows, given = self._binder.frame.rows.size, ", ".join(self._binder.given)
        factors = [each.name for each in self._model.statements if each.kind == "factor"]
        title = f"Simulation of {self._model.name} on {rows:,} row{'s' * (rows != 1)}, "
        notes = [f"The factor {name} counts as likelihood, so it plays no part here." for name in factors]
        return title + (f"given {given}" if given else "from its prior"), notes


def _frame(model: Model, data: Any, rows: int | None) -> Frame:
    frame = Frame(model, data, Layout())  # as for new rows, the responses may be left out
    if rows is not None and rows != frame.rows.size:
        if any(name in frame.table and not np.isscalar(data[name]) for name in model.columns):
            raise JigoError(f"rows is {rows:,}, but the data has {frame.rows.size:,}. Leave rows out.")
        frame.table.rows = rows
        frame.rows = frame.layout.axes[ROWS.name] = Axis(ROWS.name, rows)
    return frame


class _Simulator(Forward):
    def __init__(self, frame: Frame, given: Mapping[str, Any]) -> None:
        super().__init__(frame)
        self.formulas, self.given = _OnSimulatedResponses(frame, self.named, self.variables), given
        self.draw_forward(afresh=True)

    def prior(self, statement: Statement) -> Labelled:
        name, family = statement.name, statement.distribution
        assert family is not None
        if name not in self.given:
            if not family.proper:
                raise JigoError(
                    f"The prior of {name} is improper, so nothing can be drawn from it. "
                    f'Set it with values={{"{name}": …}}, or give it a proper prior.'
                )
            return self.fresh(statement)
        variable = self.unknown(statement)
        if isinstance(family, GaussianField):
            axes = self.labelled(variable).axes
            return Labelled(ex.known(arranged(self.given[name], axes, name), axes), axes, name)
        value = ex.known(arranged(self.given[name], variable.axes, name), variable.axes)
        assert isinstance(variable.distribution, Univariate | Multivariate | MarkovProcess)
        inside = ex.as_expr(variable.distribution.contains(value))
        if not inside.unknowns and not ex.decided(inside):
            place = first_place(ex.array(inside) == 0, inside.axes)[1]
            raise JigoError(f"The value of {name}{place} is not one that its {family.family} prior allows. Correct it.")
        return Labelled(value, variable.axes, name)


class _OnSimulatedResponses(Formulas):
    """A response that predicts another does so by its simulated values, though the data may hold real ones."""

    def _is_unseen(self, name: str) -> bool:
        return name in self.frame.model.responses

    def _unseen(self, name: str) -> Labelled:
        return self.named(name)

    def _summary(self, x: Symbol) -> Labelled:
        of_responses = {y.detail for y in ex.walk([x]) if y.op == "column"} & {*self.frame.model.responses}
        for name in (each for each in of_responses if each not in self.frame.table):
            raise JigoError(f"{x} needs real values of {name}. Add that column to the data, or write a number.")
        return Formulas(self.frame, self.named, self.variables).value(x) if of_responses else super()._summary(x)
