"""For each likelihood, the pseudo-rows that say of the unknowns just what its rows do, under any prior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import gammaln, xlogy

from jigo import expr as ex
from jigo.distributions import Bernoulli, Binomial, Exponential, Gamma, LogNormal, Multinomial, Normal, Poisson
from jigo.expr import Axis, Expr
from jigo.model import Binder, Checks, Factor, Model, Statement, Symbol, Variable, family_tree
from jigo.planner.cases import Case
from jigo.planner.rewrite import Squares
from jigo.posterior.history.scatter import Arrays, means_and_scatter
from jigo.posterior.history.splitting import ONE, as_exponent, as_product, as_sum, is_data, is_design
from jigo.records import record

Terms = Sequence[Variable | Factor]


@record
class Rows:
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

    def known(self, values: np.ndarray) -> Expr:
        return ex.known(values, self.observation.axes[: values.ndim])

    def array(self, x: Symbol) -> np.ndarray:
        return ex.array(self.binder.formulas.value(x).expr, [self.binder.frame.rows])[self.places]

    def value(self, x: Symbol) -> Expr:
        value, rows = self.binder.formulas.value(x).expr, self.binder.frame.rows
        return value if self.axis is rows else ex.restrict([value], rows, self._index)[0]

    @cached_property
    def _index(self) -> Expr:
        return self.known(self.places)

    def signs(self, coefficient: Symbol) -> Expr:
        """Where a coefficient is negative so is its core, as in −t·log(p)."""
        signs = np.sign(self.array(coefficient))
        return self.known(signs) if (signs < 0).any() else ex.ONE


class Reduction:
    """For any family: rows that are the same in everything are counted.

    The rows of a cell agree in all that `shared` reads.
    """

    def __init__(self, statement: Statement) -> None:
        self.family: Any = statement.distribution
        self.shared = [x for each in family_tree(self.family) for x in each.given.values()]
        self.shared.append(Symbol("column", detail=statement.name))

    def of_rows(self, rows: Rows, counts: np.ndarray) -> tuple[Arrays, np.ndarray | float]:
        """The pseudo-rows for `counts` copies of each row, and the constant in the log density of one copy."""
        return {"count": counts}, 0.0

    def merged(self, arrays: Arrays) -> Arrays:
        """One pseudo-row for each cell, in order."""
        cells, places = np.unique(arrays["cell"], return_inverse=True)

        def totals(x: np.ndarray) -> np.ndarray:
            return np.bincount(places, x, len(cells)) if x.ndim == 1 else np.column_stack([*map(totals, x.T)])

        return {name: cells if name == "cell" else totals(x) for name, x in arrays.items()}

    def terms(self, examples: Rows, arrays: Arrays) -> Terms:
        return [Case.of(examples.observation, examples.known(arrays["count"]))]

    def surplus(self, arrays: Arrays) -> float:
        """The constant in the log density of `terms`, in whose place that of the rows belongs."""
        return 0.0


class _Trials(Reduction):
    """Successes and trials add."""

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        self.n = self.family.given.get("n", ONE)
        self.shared = [x for name, x in self.family.given.items() if name != "n"]

    def of_rows(self, rows: Rows, counts: np.ndarray) -> tuple[Arrays, np.ndarray]:
        y, n = rows.y, rows.array(self.n)
        return {"successes": (counts * y.T).T, "trials": counts * n}, _log_ways(n, y)

    def terms(self, examples: Rows, arrays: Arrays) -> Terms:
        before = examples.observation.distribution
        family = (Multinomial if before.rank else Binomial).unchecked(
            **before.given | {"n": examples.known(arrays["trials"])}
        )
        family.axis = before.axis
        return [replace(examples.observation, value=examples.known(arrays["successes"]), distribution=family)]

    def surplus(self, arrays: Arrays) -> float:
        return float(_log_ways(arrays["trials"], arrays["successes"]).sum())


def _log_ways(n: np.ndarray, y: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - (gammaln(y + 1).sum(1) if y.ndim == 2 else gammaln(y + 1) + gammaln(n - y + 1))


class _Events(Reduction):
    """With a rate of exposure × core, events and exposures add."""

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        [(self.parameter, x)] = self.family.given.items()
        self.exposure, *self.shared = as_product(x) if self.parameter == "rate" else as_exponent(x)

    def of_rows(self, rows: Rows, counts: np.ndarray) -> tuple[Arrays, np.ndarray]:
        y, c = rows.y, rows.array(self.exposure)
        return {"events": counts * y, "exposure": counts * c}, xlogy(y, abs(c)) - gammaln(y + 1)

    def terms(self, examples: Rows, arrays: Arrays) -> Terms:
        c, core = examples.known(arrays["exposure"]), examples.value(self.shared[0])
        family = Poisson.unchecked(**{self.parameter: c * core if self.parameter == "rate" else core + ex.log(c)})
        total = replace(examples.observation, value=examples.known(arrays["events"]), distribution=family)
        # An example with no exposure has no guard on its rate.
        return [total, *Checks(examples.binder.variables).observation(total)]

    def surplus(self, arrays: Arrays) -> float:
        y = arrays["events"]
        return float((xlogy(y, abs(arrays["exposure"])) - gammaln(y + 1)).sum())


class _Waits(Reduction):
    """With a known shape and a rate of c × core, the shapes and the c·y add."""

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        given = self.family.given
        self.shape, self.parameter = given.get("shape", ONE), "rate" if "rate" in given else "scale"
        self.coefficient, *self.shared = as_product(given[self.parameter])

    def of_rows(self, rows: Rows, counts: np.ndarray) -> tuple[Arrays, np.ndarray]:
        y, shape = rows.y, rows.array(self.shape)
        c = abs(rows.array(self.coefficient)) ** (1.0 if self.parameter == "rate" else -1.0)
        return {"shape": counts * shape, "wait": counts * c * y}, shape * np.log(c) + _log_gamma_base(shape, y)

    def terms(self, examples: Rows, arrays: Arrays) -> Terms:
        core = examples.signs(self.coefficient) * examples.value(self.shared[0])
        family = Gamma.unchecked(shape=examples.known(arrays["shape"]), **{self.parameter: core})
        return [replace(examples.observation, value=examples.known(self._waits(arrays)), distribution=family)]

    def surplus(self, arrays: Arrays) -> float:
        return float(_log_gamma_base(arrays["shape"], self._waits(arrays)).sum())

    def _waits(self, arrays: Arrays) -> np.ndarray:
        """An Exponential can be 0, but a Gamma cannot."""
        return np.where(arrays["wait"] > 0, arrays["wait"], 1e-150)


def _log_gamma_base(shape: np.ndarray, y: np.ndarray) -> np.ndarray:
    return xlogy(shape - 1, y) - gammaln(shape)


class _Squares(Reduction):
    """With a mean of offset + Σ x·atom and a precision of weight × core, the x and y have a mean and a scatter."""

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        self.is_logged = isinstance(self.family, LogNormal)
        given = dict(self.family.given)
        self.offset, self.linear = as_sum(given.pop("mu" if self.is_logged else "mean"))
        [(name, spread)] = given.items()
        self.parameter = "sd" if self.is_logged else name
        self.power = {"sd": -2.0, "variance": -1.0, "precision": 1.0}[self.parameter]
        self.coefficient, self.core = as_product(spread)
        self.shared = [self.core, *(atom for _, atom in self.linear if not is_design(atom))]

    def of_rows(self, rows: Rows, counts: np.ndarray) -> tuple[Arrays, np.ndarray]:
        y = np.log(rows.y) if self.is_logged else rows.y
        weights = abs(rows.array(self.coefficient)) ** self.power
        columns = [
            rows.array(c)[:, None] * self._design(rows, atom) if is_design(atom) else rows.array(c)
            for c, atom in self.linear
        ]
        values = np.column_stack([*columns, y - rows.array(self.offset)])
        arrays = {"count": counts, "weight": counts * weights, "origin": values, "deviation": np.zeros_like(values)}
        return arrays, 0.5 * np.log(weights) - y * self.is_logged

    def merged(self, arrays: Arrays) -> Arrays:
        return means_and_scatter(arrays)

    def terms(self, examples: Rows, arrays: Arrays) -> Terms:
        values, name = arrays["origin"] + arrays["deviation"], examples.observation.name
        cell = np.searchsorted(examples.places, arrays["cell"])
        is_kept = (arrays["weight"] > 0) | values[:, :-1].any(1)
        rows = Axis(examples.axis.name, int(is_kept.sum()))
        spread = examples.signs(self.coefficient) * examples.value(self.core)
        precision = ex.as_expr(Normal.unchecked(mean=ex.ZERO, **{self.parameter: spread}).precision)
        atoms = [ex.ZERO if is_design(atom) else examples.value(atom) for _, atom in self.linear]
        spread, *atoms = ex.restrict([spread, *atoms], examples.axis, ex.known(cell[is_kept], [rows]))
        mean, at, kept = ex.ZERO, 0, values[is_kept]
        for (_, atom), value in zip(self.linear, atoms, strict=True):
            if is_design(atom):
                vector = examples.binder.formulas.value(atom.args[1])
                [axis] = vector.axes
                mean += ex.dot(ex.known(kept[:, at : (at := at + axis.size)], [rows, axis]), vector.expr, axis)
            else:
                x, at = kept[:, at], at + 1
                mean += (ex.ONE if (x == 1).all() else ex.known(x, [rows])) * value
        # In the model's own parameter, since a negative sd has a valid precision.
        sizes = np.where(arrays["weight"] > 0, arrays["weight"], 1)[is_kept] ** (1 / self.power)
        family = Normal.unchecked(mean=mean, **{self.parameter: ex.known(sizes, [rows]) * spread})
        count, squares = (
            examples.known(np.bincount(cell, x, examples.axis.size))
            for x in (arrays["count"] - is_kept, values[:, -1] ** 2 * ~is_kept)
        )
        return [
            Variable(name, ex.known(kept[:, -1], [rows]), (rows,), family),
            Squares.of(name, count, squares, precision, (examples.axis,)),
        ]

    def surplus(self, arrays: Arrays) -> float:
        return 0.5 * float(np.log(arrays["weight"][arrays["weight"] > 0]).sum())

    def _design(self, rows: Rows, atom: Symbol) -> np.ndarray:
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
