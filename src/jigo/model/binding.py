"""A model's statements, bound to a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Categorical, Dirichlet, Distribution, GaussianField, Mixture, OrderedLogistic, Parameter
from jigo.distributions.composite.censored import is_marked
from jigo.distributions.stepwise import MarkovProcess
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr
from jigo.model.bound import Factor, Joint, Variable, on_rows
from jigo.model.checks import Checks, check_marks
from jigo.model.fields import place_field, refuse_misplaced, refuse_nested_field
from jigo.model.formulas import Formulas, operands
from jigo.model.frame import Frame, Layout
from jigo.model.gaps import in_binding_order, missing_cells, on_all_rows
from jigo.model.labelled import Labelled, first_place, is_rows, mixed_plates, per
from jigo.model.matching import levels_of
from jigo.model.processes import bound_process
from jigo.model.recurrences import Process
from jigo.model.steps import refuse_censored_predictor, refuse_same_step
from jigo.model.symbols import Symbol, walk
from jigo.model.tied_gaps import incomplete_rows, tied_cells
from jigo.model.tracing import Model, Statement, family_tree
from jigo.records import record
from jigo.tables import Labels
from jigo.tables.stored import Columns


@record
class BoundModel:
    """`reported` holds the unknowns and derived quantities; `missing` counts each response's gaps.

    `columns` are those that were read, and `groups` their second tables. With `digests`, the joint holds statistics in
    place of the rows.
    """

    model: Model
    layout: Layout
    joint: Joint
    reported: dict[str, Labelled]
    missing: dict[str, int]
    columns: Columns
    groups: dict[str, Columns]
    digests: dict[str, int] | None = None

    @property
    def imputed(self) -> list[str]:
        """The predictors whose missing cells are unknowns."""
        return [name for name in self.model.responses if name in self.reported]


def bind(model: Model, data: Any) -> BoundModel:
    """The model on a table, with everything checked that can be before a fit."""
    require_model(model)
    return bind_with(Binder(Frame(model, data)))


def require_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise JigoError(f"The model is a {type(model).__name__}. Decorate its function with @jg.model.")


def bind_with(binder: Binder) -> BoundModel:
    model, checks, reported, missing = binder.frame.model, Checks(), {}, {}
    unknowns, observations, factors = [], [], []
    gaps = {name: rows for name in model.observed_predictors if (rows := binder.frame.gaps(name)) is not None}
    tied = {x.name: cells for x in model.statements if x.kind == "observe" and (cells := binder.tied_cells(x))}
    for cells in tied.values():
        unknowns.append(cells)
        checks.admit(cells)
    for statement in in_binding_order(model, gaps.keys() - tied):
        name = statement.name
        if statement.kind == "prior":
            unknowns.append(binder.unknown(statement))
            factors += checks.prior(unknowns[-1])
            reported[name] = binder.values[name] = binder.labelled(unknowns[-1])
        elif statement.kind == "observe":
            observation = binder.observation(statement)
            factors += checks.observation(observation)
            observations.append(observation)
            missing[name] = binder.frame.rows.size - observation.axes[0].size
            if name in tied:
                response = binder.unknown(statement.unseen)
                incomplete = incomplete_rows(binder.frame, response, binder.response(response))
                factors += checks.incomplete_rows(incomplete)
                reported[name] = binder.labelled(incomplete)
            elif name in gaps:
                unknowns.append(binder.missing_cells(statement, gaps[name]))
                factors += checks.prior(unknowns[-1])
                reported[name] = binder.labelled(unknowns[-1])
        elif statement.kind == "derived":
            reported[name] = binder.formula(statement)
        else:
            term = binder.formula(statement)
            factors.append(Factor(name, term.expr, term.axes))
    joint = Joint(tuple(unknowns), tuple(observations), tuple(factors))
    return BoundModel(
        model, binder.frame.layout, joint, reported, missing, binder.frame.columns, binder.frame.kept_groups()
    )


class Binder:
    def __init__(self, frame: Frame, fitted: Sequence[Variable] = ()) -> None:
        self.variables = list(fitted)
        self.frame, self.formulas = frame, Formulas(frame, self.named, self.variables)
        self.values: dict[str, Labelled] = {}

    def named(self, name: str) -> Labelled:
        return self.values[name]

    def formula(self, statement: Statement) -> Labelled:
        assert statement.formula is not None
        with _naming(statement):
            value = replace(
                self.formulas.value_or_label(statement.formula)
                if statement.kind == "derived"
                else self.formulas.value(statement.formula),
                name=statement.name,
            )
            if not value.expr.unknowns and (undefined := np.isnan(ex.array(value.expr, value.axes))).any():
                raise JigoError(
                    f"{statement.formula} is undefined{first_place(undefined, value.axes)[1]}. Check the data."
                )
            return value

    def unknown(self, statement: Statement) -> Variable:
        """A prior or, for an observation, a response that is yet to be seen."""
        plates = tuple(map(self.frame.axis, statement.per)) if statement.kind == "prior" else (self.frame.rows,)
        with _naming(statement):
            if statement.kind == "observe":
                refuse_same_step(statement, self.frame)
                refuse_censored_predictor(statement, self.frame.model)
            refuse_misplaced(statement, self.frame)
            distribution, axes = self._distribution(statement, plates, self.formulas)
        variable = Variable(statement.name, ex.unknown(statement.name, axes), axes, distribution, statement.ordered)
        self.variables.append(variable)
        if statement.kind == "prior" and (axis := self.outcomes(variable)) and axis.labels != list(range(axis.size)):
            self.frame.layout.outcomes[statement.name] = axis
        return variable

    def labelled(self, unknown: Variable) -> Labelled:
        if isinstance(field := unknown.distribution, GaussianField):
            return Labelled(field.readout(unknown.value), (*unknown.batch, field.plate), unknown.name)
        return Labelled(unknown.value, unknown.axes, unknown.name, self.frame.layout.outcomes.get(unknown.name))

    def observation(self, statement: Statement) -> Variable:
        """The observation on the rows where it is not missing."""
        variable, rows = self.unknown(statement), self.frame.rows
        value = self.response(variable)
        gaps = np.isnan(ex.array(value, variable.axes))
        if is_marked(family := variable.distribution):
            check_marks(variable.name, family, value, rows)
        if not gaps.any():
            return replace(variable, value=value)
        gaps = gaps.reshape(rows.size, -1)
        if variable.name not in self.frame.cells and (partly := gaps.any(1) & ~gaps.all(1)).any():
            raise JigoError(f"{variable.name} is partly missing in row {partly.argmax()}. Fill it in, or clear it all.")
        return on_rows(replace(variable, value=value), ~gaps.any(1))

    def missing_cells(self, statement: Statement, gaps: np.ndarray) -> Variable:
        """The unknown for an observed predictor's gaps, which later statements then read in those rows."""
        name, rows = statement.name, self.frame.rows
        cells = self.variables[-1] = missing_cells(self.unknown(statement.unseen), gaps)
        self.values[name] = Labelled(
            on_all_rows(cells.value, rows), (rows,), name, self.frame.layout.outcomes.get(name)
        )
        return cells

    def tied_cells(self, statement: Statement) -> Variable | None:
        """The unknown for gaps that are read before their density can be written."""
        name, rows = statement.name, self.frame.rows
        if cells := tied_cells(self.frame, statement):
            self.variables.append(cells)
            self.frame.cells[name] = cells.value
            if not statement.distribution.rank:  # type: ignore[union-attr]
                self.values[name] = Labelled(on_all_rows(cells.value, rows), (rows,), name)
        return cells

    def response(self, variable: Variable) -> Expr:
        """A response's column, NaN where it is missing. Labelled outcomes are their positions."""
        name, distribution = variable.name, variable.distribution
        if distribution.rank == 2:
            raise JigoError(f"{name} cannot be observed as {distribution.family}, which serves only as a prior.")
        if distribution.rank:
            return self.frame.matrix(name, variable.axes[-1], missing=True).expr
        if (axis := self.outcomes(variable)) is not None:
            self.frame.layout.outcomes[name] = axis
            return self.frame.codes(name, axis, missing=True).expr
        return self.frame.numbers(name, missing=True).expr

    def outcomes(self, variable: Variable) -> Axis | None:
        """The labels in which a variable is valued, where it is not a number."""
        distribution, frame = variable.distribution, self.frame
        if isinstance(distribution, MarkovProcess):
            return distribution.outcomes
        if isinstance(distribution, Categorical):
            return distribution.axis
        if not isinstance(distribution, OrderedLogistic) or distribution.axis is None:
            return None
        name = f"{variable.name}_level"
        if frame.earlier:
            return frame.earlier.axes.get(name)
        keys = frame.keys(variable.name, missing=True) if variable.name in frame.model.responses else None
        if keys and any(isinstance(label, str) for label in keys.labels) and not frame.is_ranked(variable.name):
            raise JigoError(
                f"{variable.name} holds text, which has no order. Make it an ordered categorical, or number its "
                "levels from 0."
            )
        if keys is None or not keys.ordered:
            return None
        if len(keys.labels) != distribution.axis.size + 1:
            raise JigoError(
                f"{variable.name} has {len(keys.labels)} ordered categories but {distribution.axis.size} cutpoints. "
                "Give one cutpoint fewer than there are categories."
            )
        return frame.own_axis(name, keys.labels)

    def _distribution(self, statement: Statement, plates: Axes, formulas: Formulas) -> tuple[Distribution, Axes]:
        """The distribution on expressions, and the axes of a variable that has it on `plates`."""
        symbolic = statement.distribution
        assert symbolic is not None
        if isinstance(symbolic, Process):
            return bound_process(statement, plates, formulas, lambda *given: self._distribution(*given)[0]), plates
        refuse_nested_field(statement)
        own = {
            id(each): self._own_axis(statement, each, plates, i, formulas)
            for i, each in enumerate(family_tree(symbolic))
        }
        top = own[id(symbolic)]
        for each in family_tree(symbolic):
            _check_outcomes(each, own[id(each)], is_component=each is not symbolic)
        batch = tuple(axis for axis in plates if not (symbolic.rank and axis is top))

        def bound(owner: Distribution, parameter: Parameter, symbol: Symbol) -> Expr:
            axis = own[id(owner)]
            event = (axis, axis.twin)[: parameter.rank] if axis else ()
            if symbol.op == "column" and parameter.domain.contains(np.inf):
                value = self.frame.numbers(symbol.detail, infinite=True)
            elif symbol.op == "column" and parameter.rank == 1 and axis:
                value = self.frame.matrix(symbol.detail, axis)
            else:
                value = formulas.parameter(symbol, batch, event)
            if any(each not in batch + event for each in value.axes):
                raise _misplaced(value, Labelled(ex.ZERO, batch + event, statement.name))
            return value.expr

        distribution = symbolic.map(bound)
        for before, after in zip(family_tree(symbolic), family_tree(distribution), strict=True):
            after.axis = own[id(before)]
        if isinstance(distribution, GaussianField):
            place_field(distribution, plates, self.frame.layout.ordered)
            return distribution, (*plates[:-1], distribution.state)
        return distribution, batch + ((top, top.twin)[: symbolic.rank] if top else ())

    def _own_axis(
        self, statement: Statement, family: Distribution, plates: Axes, number: int, formulas: Formulas
    ) -> Axis | None:
        """The axis along which a family's vector parameters and draws run."""
        vectors = [symbol for parameter, symbol in family.parameters() if parameter.rank]
        rank = 0 if isinstance(family, GaussianField) else family.rank  # a process runs along a plate
        if not vectors and not rank:
            return None
        frame, name = self.frame, f"{statement.name}_label{number or ''}"
        parts = [x for x in walk(vectors, operands) if not operands(x)]
        matrices = [x for x in vectors if x.op == "column"]
        carried = [
            frame.plain(axis)
            for x in parts
            if not x.is_loose and all(x is not matrix for matrix in matrices)
            for axis in formulas.value(x).axes
            if not is_rows(axis) and axis not in plates
        ]
        levels = [levels_of(x)[0] for x in parts if x.is_loose]
        keys = next((level for level in levels if isinstance(level, Labels)), None)

        if rank and plates and statement.kind == "prior":
            last = plates[-1]
            # A parameter overrules per= only with labels that no plate of the model has.
            if carried and carried[-1].name not in frame.model.plates:
                return carried[-1]
            if keys is not None and (is_rows(last) or not any(label in last.labels for label in keys)):
                return frame.own_axis(name, keys)
            if is_rows(last):
                raise JigoError(f"{family.family} cannot run along the rows. End per= with a jg.plate of its labels.")
            return last
        if carried or matrices:
            return carried[-1] if carried else frame.axis(matrices[0].columns)
        if keys is not None:
            return frame.own_axis(name, keys)
        if family.rank and statement.kind == "observe":
            return frame.axis(Symbol("column", detail=statement.name).columns)
        if levels and isinstance(levels[0], int):
            return frame.own_axis(name, Labels(range(levels[0])))
        if isinstance(family, GaussianField):
            return None
        raise JigoError(
            f"{family.family} needs labels to run along. Give it a list or dict, or a parameter or "
            'per= with a plate, such as jg.plate("name", 3).'
        )


def _check_outcomes(family: Distribution, axis: Axis | None, is_component: bool) -> None:
    if axis is None:
        return
    if is_component and isinstance(family, Categorical) and axis.labels != list(range(axis.size)):
        raise JigoError(f"A Categorical inside another distribution needs the labels 0, 1, 2, …, unlike {axis.name}.")
    if isinstance(family, Mixture) and axis.size != (count := len(family.components())):
        raise JigoError(f"Mixture has {axis.size} weights and {count} components. Give one weight for each.")
    # Dropping one of a Dirichlet's outcomes would change all the other shares.
    for _, symbol in family.parameters() if isinstance(family, Dirichlet) else ():
        if symbol.op == "listed" and (extra := [label for label in symbol.detail or () if label not in axis.labels]):
            raise JigoError(f"Dirichlet's dict has {extra[0]!r}, but {axis.name} has no such label. Make them agree.")


def _misplaced(value: Labelled, variable: Labelled) -> JigoError:
    if not any(map(is_rows, value.axes)) or any(map(is_rows, variable.axes)):
        return mixed_plates(value, variable)
    problem = f"{value.name} is {per(value.axes)} and {variable.name} is {per(variable.axes)}"
    if not variable.axes:
        return JigoError(f"{problem}. Use a summary such as {value.name}.mean(), or declare it with per=jg.rows.")
    plate = variable.axes[0].name
    return JigoError(
        f"{problem}. If a column is constant within each {plate}, write column.per({plate}), also as a key."
    )


@contextmanager
def _naming(statement: Statement) -> Iterator[None]:
    try:
        yield
    except JigoError as error:
        raise type(error)(f"In {statement.name}: {error}") from None
