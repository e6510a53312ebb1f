"""A response's expected value, averaged over many rows within each of some cells. Effects are differences of those.

The cost is rows × draws. So a long table is averaged over a sample of its rows, and each cell is then shifted by what
the sample misses of the whole table at a few of the draws. That control variate leaves an error of second order.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jigo import expr as ex
from jigo.distributions import StudentT, Truncated
from jigo.distributions.vector.categories import Categories
from jigo.engine import concrete
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import Variable
from jigo.posterior.marginals.noise import moment_formula
from jigo.posterior.model_fit import Fit, query_seed
from jigo.posterior.rebinding import Rebinder

FEW_DRAWS = 16
_PURPOSE = 20


class WeightedRows(NamedTuple):
    """A model's columns, and for each row its weight and the number of the cell to which it adds."""

    data: Any
    weights: np.ndarray
    cells: np.ndarray


class RowExpectation:
    """Of a response on some rows, before any truncation. `values` has one expression, or each outcome's chance."""

    def __init__(self, fit: Fit, response: str, data: Any, chances: bool = False) -> None:
        binder = Rebinder(fit.bound, data)
        self.variable, self.rows = binder.unknown(binder.statements[response].unseen), binder.frame.rows
        self.has_new_labels = bool(binder.drawn)
        self.graph = fit.graph.on_rows(binder, data, query_seed(fit, _PURPOSE)) if binder.drawn else fit.graph
        outcomes = fit.bound.layout.outcomes.get(response)
        self.values = _expected(self.variable, outcomes.labels if outcomes else (), chances)

    def totals(self, rows: WeightedRows, cells: Axis) -> list[Expr]:
        weights, index = ex.known(rows.weights, [self.rows]), ex.known(rows.cells, [self.rows])
        if cells.size == 1:
            return [ex.total(x * weights, self.rows) for x in self.values]
        return [ex.scatter(x * weights, cells, index, [cells]) for x in self.values]

    def roughly(self, roots: Sequence[Expr], axis: Axis) -> np.ndarray:
        """The mean of each over a few draws, shaped (root, axis)."""
        found = ex.evaluate_all(roots, self._draws(roots, FEW_DRAWS), [[axis]] * len(roots))
        return np.array([each.mean(axis=0) for each in found])

    def distribution(self, draws: int) -> Any:
        """That of a new response, as a plain one whose batch is shaped (draw, row)."""
        return concrete(self.variable.distribution, self._draws(self.variable.parents, draws), [self.rows])

    def _draws(self, roots: Iterable[Expr], count: int) -> dict[Expr, np.ndarray]:
        unknowns = frozenset().union(*(x.unknowns for x in roots))
        return {x: self.graph.draws(x, x.axes)[self.graph.thinned(count)] for x in unknowns}


def averages(
    fit: Fit, response: str, sample: WeightedRows, whole: Iterable[WeightedRows], cells: Axis, chances: bool
) -> tuple[list[Expr], RowExpectation]:
    """Each cell's weighted total of the expected response. `whole` is, in pieces, what `sample` stands for."""
    own = RowExpectation(fit, response, sample.data, chances)
    totals, exact = own.totals(sample, cells), []
    # New labels are drawn afresh for each table, so their noise would not cancel.
    for piece in () if own.has_new_labels else whole:
        each = RowExpectation(fit, response, piece.data, chances)
        exact.append(each.roughly(each.totals(piece, cells), cells))
    if not exact:
        return totals, own
    misses = sum(exact) - own.roughly(totals, cells)
    return [x + ex.known(miss, [cells]) for x, miss in zip(totals, misses, strict=True)], own


def _expected(variable: Variable, labels: Sequence[Any], chances: bool) -> list[Expr]:
    family = variable.distribution
    if isinstance(family, Categories):
        if chances:
            return [ex.as_expr(ex.exp(family.log_density(ex.constant(k)))) for k in range(family.count)]
        is_numbers = labels and not any(isinstance(each, str) for each in labels)
        values = np.array(list(labels) if is_numbers else range(family.count), float)
        return [values[0] + sum(x * ex.exp(family.log_sf(ex.constant(k))) for k, x in enumerate(np.diff(values)))]
    family = family.base if isinstance(family, Truncated) else family
    if isinstance(family, StudentT):  # its centre, which is its mean wherever it has one
        return [ex.as_expr(family.given[family.PARAMETERS[1].name])]
    if (mean := moment_formula(Variable(variable.name, variable.value, variable.axes, family), 1)) is None:
        raise JigoError(f"{family.family} has no formula for its mean. Use predict() and .expected().")
    return [mean]
