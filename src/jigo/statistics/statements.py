"""How each response of a model feeds its family's accumulator: which of its formulas are data, and which make cells."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from jigo import expr as ex
from jigo.distributions import (
    Bernoulli,
    Binomial,
    Distribution,
    Exponential,
    Gamma,
    LogNormal,
    Multinomial,
    Normal,
    Poisson,
)
from jigo.expr import Axis, Expr
from jigo.model import Binder, Checks, Model, Statement, Symbol, Variable, family_tree
from jigo.records import record
from jigo.statistics.accumulator import Accumulator, DensityTerms, Repeats
from jigo.statistics.families import Events, Successes, Waits
from jigo.statistics.normal import POWERS, Scatter
from jigo.statistics.splitting import ONE, as_exponent, as_product, as_sum, is_data, is_design


@record
class BoundRows:
    """An observation, on the rows in which it is not missing."""

    binder: Binder
    observation: Variable

    @property
    def axis(self) -> Axis:
        return self.observation.axes[0]

    @property
    def y(self) -> np.ndarray:
        return ex.array(self.observation.value, self.observation.axes)

    @property
    def places(self) -> np.ndarray:
        """Their numbers in the table."""
        return np.arange(self.axis.size) if self.axis.labels is None else self.axis.labels

    def array(self, x: Symbol) -> np.ndarray:
        return ex.array(self.binder.formulas.value(x).expr, [self.binder.frame.rows])[self.places]

    def value(self, x: Symbol) -> Expr:
        value, rows = self.binder.formulas.value(x).expr, self.binder.frame.rows
        return value if self.axis is rows else ex.restrict([value], rows, self._index)[0]

    @cached_property
    def _index(self) -> Expr:
        return ex.known(self.places, [self.axis])

    def example(self, family: type[Distribution], parameter: str, coefficient: Symbol, core: Symbol) -> Variable:
        """With one parameter, which is the core. Where a coefficient is negative so is its core, as in −t·log(p)."""
        signs = np.sign(self.array(coefficient))
        value = (ex.known(signs, [self.axis]) if (signs < 0).any() else ex.ONE) * self.value(core)
        return replace(self.observation, distribution=family.unchecked(**{parameter: value}))


class Reduction:
    """For any family: rows that are the same in everything are counted.

    The rows of a cell agree in all that `shared` reads.
    """

    accumulator: Any = Repeats

    def __init__(self, statement: Statement) -> None:
        self.family: Any = statement.distribution
        self.shared = [x for each in family_tree(self.family) for x in each.given.values()]
        self.shared.append(Symbol("column", detail=statement.name))

    def of_rows(self, rows: BoundRows, cell: np.ndarray, copies: np.ndarray) -> Accumulator:
        return Repeats.of(cell, copies)

    def terms(self, examples: BoundRows, statistics: Any) -> DensityTerms:
        """`examples` has one row for each cell."""
        return statistics.terms(examples.observation)


class _Trials(Reduction):
    accumulator = Successes

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        self.n = self.family.given.get("n", ONE)
        self.shared = [x for name, x in self.family.given.items() if name != "n"]

    def of_rows(self, rows: BoundRows, cell: np.ndarray, copies: np.ndarray) -> Accumulator:
        return Successes.of(cell, copies, rows.y, rows.array(self.n))


class _Events(Reduction):
    """A rate of exposure × core."""

    accumulator = Events

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        [(self.parameter, x)] = self.family.given.items()
        self.exposure, *self.shared = as_product(x) if self.parameter == "rate" else as_exponent(x)

    def of_rows(self, rows: BoundRows, cell: np.ndarray, copies: np.ndarray) -> Accumulator:
        return Events.of(cell, copies, rows.y, rows.array(self.exposure))

    def terms(self, examples: BoundRows, statistics: Events) -> DensityTerms:
        total, constant = statistics.terms(examples.example(Poisson, self.parameter, ONE, self.shared[0]))
        assert isinstance(total, Variable)
        # An example with no exposure has no guard on its rate.
        return [total, *Checks(examples.binder.variables).observation(total), constant]


class _Waits(Reduction):
    """A known shape, and a rate or scale of coefficient × core."""

    accumulator = Waits

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        given = self.family.given
        self.shape, self.parameter = given.get("shape", ONE), "rate" if "rate" in given else "scale"
        self.coefficient, *self.shared = as_product(given[self.parameter])

    def of_rows(self, rows: BoundRows, cell: np.ndarray, copies: np.ndarray) -> Accumulator:
        c = abs(rows.array(self.coefficient)) ** (1.0 if self.parameter == "rate" else -1.0)
        return Waits.of(cell, copies, rows.y, rows.array(self.shape), c)

    def terms(self, examples: BoundRows, statistics: Waits) -> DensityTerms:
        return statistics.terms(examples.example(Gamma, self.parameter, self.coefficient, self.shared[0]))


class _Squares(Reduction):
    """A mean of offset + Σ x·atom, and a spread of coefficient × core."""

    accumulator = Scatter

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        self.is_logged = isinstance(self.family, LogNormal)
        given = dict(self.family.given)
        self.offset, self.linear = as_sum(given.pop("mu" if self.is_logged else "mean"))
        [(name, spread)] = given.items()
        self.parameter = "sd" if self.is_logged else name
        self.power = POWERS[self.parameter]
        self.coefficient, self.core = as_product(spread)
        self.shared = [self.core, *(atom for _, atom in self.linear if not is_design(atom))]

    def of_rows(self, rows: BoundRows, cell: np.ndarray, copies: np.ndarray) -> Accumulator:
        y = np.log(rows.y) if self.is_logged else rows.y
        columns = [
            rows.array(c)[:, None] * self._design(rows, atom) if is_design(atom) else rows.array(c)
            for c, atom in self.linear
        ]
        z = np.column_stack([*columns, y - rows.array(self.offset)])
        found = Scatter.of(cell, copies, z, abs(rows.array(self.coefficient)) ** self.power)
        return replace(found, log_constant=found.log_constant - float(copies @ y)) if self.is_logged else found

    def terms(self, examples: BoundRows, statistics: Scatter) -> DensityTerms:
        def coefficient(atom: Symbol) -> Expr:
            if not is_design(atom):
                return examples.value(atom)
            vector = examples.binder.formulas.value(atom.args[1])
            return ex.broadcast(vector.expr, vector.axes)

        example = examples.example(Normal, self.parameter, self.coefficient, self.core)
        return statistics.terms(example, [coefficient(atom) for _, atom in self.linear])

    def _design(self, rows: BoundRows, atom: Symbol) -> np.ndarray:
        (matrix, vector), frame, formulas = atom.args, rows.binder.frame, rows.binder.formulas
        [axis] = formulas.value(vector).axes
        value = frame.matrix(matrix.detail, axis) if matrix.op == "column" else formulas.value(matrix)
        return ex.array(value.expr, [frame.rows, axis])[rows.places]


REDUCTIONS: dict[type, type[Reduction]] = {
    Bernoulli: _Trials,
    Binomial: _Trials,
    Multinomial: _Trials,
    Poisson: _Events,
    Exponential: _Waits,
    Gamma: _Waits,
    Normal: _Squares,
    LogNormal: _Squares,
}
_found: WeakKeyDictionary[Model, list[Reduction]] = WeakKeyDictionary()


def reductions_of(model: Model) -> list[Reduction]:
    """One for each response."""
    if model not in _found:
        _found[model] = [_reduction(each) for each in model.statements if each.kind == "observe"]
    return _found[model]


def _reduction(statement: Statement) -> Reduction:
    family: Any = statement.distribution
    adds = all(is_data(family.given.get(name, ONE)) for name in ("n", "shape"))
    return (REDUCTIONS.get(type(family), Reduction) if adds else Reduction)(statement)
