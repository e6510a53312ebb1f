"""From a bound model to its record, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axis
from jigo.model import ROWS, Binder, BoundModel, Factor, Frame, Joint, Labelled, Model, Symbol, Variable
from jigo.model.binding import bind_with
from jigo.model.formulas import Formulas
from jigo.model.timelines import Timeline, TimeStep
from jigo.posterior.record import Batch, Record
from jigo.statistics.splitting import summaries_of
from jigo.statistics.statements import BoundRows, reductions_of
from jigo.tables.stored import as_data


def record_of(bound: BoundModel, batch: str | None = None) -> Record:
    """The rows to which a model was bound."""
    frozen: dict[int | str, np.ndarray] = {
        place: ex.array(value.expr, value.axes)
        for place, x in enumerate(summaries_of(bound.model))
        if (value := bound.layout.frozen.get(x)) and not value.expr.unknowns
    }
    for name, axis in bound.layout.axes.items():
        if isinstance(axis.labels, Timeline):
            frozen[name] = np.array(axis.labels.step)
    return Record(bound.columns, frozen, (Batch(batch, bound.layout.axes[ROWS.name].size),), groups=bound.groups)


def bind_record(model: Model, record: Record) -> BoundModel:
    """A model with the same joint density as on all the rows, constants included."""
    binder = binder_on(model, as_data(record.columns, record.groups), record.frozen)
    bound = bind_with(binder)
    if record.counts is None:
        return bound
    joint, missing = bound.joint, {}
    observations: list[Variable] = []
    factors = list(joint.factors)
    for example, reduction in zip(joint.observations, reductions_of(model), strict=True):
        name, statistics = example.name, record.statistics[example.name]
        present = example.axes[0].labels
        missing[name] = 0 if present is None else int(record.counts.sum() - record.counts[present].sum())
        rows, kept = BoundRows(binder, example), reduction.accumulator(statistics.arrays, statistics.log_constant)
        terms = reduction.terms(rows, kept.renumbered(np.searchsorted(rows.places, np.arange(len(record.counts)))))
        observations += [each for each in terms if isinstance(each, Variable)]
        factors += [each for each in terms if isinstance(each, Factor)]
    bound.layout.axes[ROWS.name] = Axis(ROWS.name, record.rows)
    digests = {name: each.digest for name, each in record.statistics.items()}
    joint = Joint(joint.unknowns, tuple(observations), tuple(factors))
    return replace(bound, joint=joint, missing=missing, digests=digests)


def binder_on(model: Model, data: Any, frozen: Mapping[Any, np.ndarray]) -> Binder:
    binder, summaries = Binder(Frame(model, data)), summaries_of(model)
    binder.formulas = _Frozen(
        binder, {summaries[key]: values for key, values in frozen.items() if isinstance(key, int)}
    )
    binder.frame.steps = {key: TimeStep.of(values) for key, values in frozen.items() if isinstance(key, str)}
    return binder


class _Frozen(Formulas):
    """Formulas in which some summaries keep the values that they had."""

    def __init__(self, binder: Binder, frozen: Mapping[Symbol, np.ndarray]) -> None:
        super().__init__(binder.frame, binder.named, binder.variables)
        self._frozen = frozen

    def _summary(self, x: Symbol) -> Labelled:
        found = super()._summary(x)
        if x in self._frozen:
            if np.shape(self._frozen[x]) != ex.shape_of(found.axes):
                raise JigoError(f"{x} was frozen by the first fit, and has no value for a new label. Fit all the rows.")
            found = self.frame.layout.frozen[x] = replace(found, expr=ex.known(self._frozen[x], found.axes))
        return found
