"""A sum of new observations as one observation, for the families that are closed under addition."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.distributions import Bernoulli, Binomial, Distribution, Normal, Poisson
from jigo.expr import Axis, Expr
from jigo.model import Variable
from jigo.posterior.draw_graph import DrawGraph

# Rows times groups, in a sum by key that is written as a matrix product.
MOST_CELLS = 1 << 14


def as_one_variable(x: Expr, graph: DrawGraph) -> Variable | None:
    """A variable with the same conditional as a resolved x, if that sums one drawn unknown."""
    if x.op not in (ex.TOTAL, ex.SCATTER) or len(x.args[0].axes) != 1 or not (element := ex.element_of(x.args[0])):
        return None
    variable, [axis] = graph.variable(element.atom), x.args[0].axes
    if variable is None or variable.ordered or len(variable.axes) != 1:
        return None
    if len(np.unique(ex.array(element.places[0], [axis]))) < axis.size:
        return None  # a row that is taken twice brings the same noise twice
    rows = variable.distribution.map(
        lambda _, __, each: ex.restrict([ex.as_expr(each)], variable.axes[0], element.places[0])[0]
    )
    family = _added(rows, _RowGroups(x, axis))
    return Variable(variable.name, ex.unknown(variable.name, x.axes), x.axes, family) if family else None


def with_fewer_terms(x: Expr, graph: DrawGraph) -> tuple[Expr, DrawGraph]:
    """A formula with the same distribution as x, in which new rows that can be added are drawn as one."""
    resolved = graph.resolved(x)
    if variable := as_one_variable(resolved, graph):
        return variable.value, graph.supposing(variable)
    by_kind = _by_chance(resolved, graph) if resolved.op is ex.TOTAL else None
    if by_kind is not None and (variable := as_one_variable(by_kind, graph)):
        return ex.total(variable.value, *variable.axes), graph.supposing(variable)
    return x, graph


def _by_chance(x: Expr, graph: DrawGraph) -> Expr | None:
    """A total of successes, as subtotals of the rows whose chances are written with the same data."""
    [terms] = x.args
    variable = graph.variable(terms) if terms.op is ex.UNKNOWN and not x.axes else None
    if variable is None or not isinstance(variable.distribution, Binomial | Bernoulli):
        return None
    [rows] = terms.axes
    leaves = ex.walk([ex.as_expr(variable.distribution.p)], lambda y: ex.along(y, rows))
    columns = [y.detail for y in leaves if y.axes == (rows,) and not (y.args or y.unknowns)]
    if not columns:
        return None
    kinds, codes = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
    axis = Axis("kind", len(kinds))
    return ex.scatter(terms, axis, ex.known(codes.ravel(), [rows]), [axis]) if 2 * axis.size <= rows.size else None


def _added(family: Distribution, groups: _RowGroups) -> Distribution | None:
    if isinstance(family, Poisson):
        return Poisson.unchecked(rate=groups.sum(family.rate))
    if isinstance(family, Normal):
        return Normal.unchecked(mean=groups.sum(family.loc), variance=groups.sum(1 / family.precision))
    if isinstance(family, Binomial | Bernoulli) and (p := groups.common(ex.as_expr(family.p))) is not None:
        return Binomial.unchecked(n=groups.sum(family.n if isinstance(family, Binomial) else 1), p=p)
    return None


class _RowGroups:
    """The rows that a total or a scatter adds together."""

    def __init__(self, node: Expr, rows: Axis) -> None:
        self.node, self.rows = node, rows
        self.codes = ex.array(node.args[1] if node.op is ex.SCATTER else ex.ZERO, [rows]).astype(np.intp)
        self.first = np.zeros(node.size, dtype=np.intp)
        self.first[self.codes[::-1]] = np.arange(rows.size)[::-1]

    def common(self, x: Expr) -> Expr | None:
        """Each group's value of x, if all of its rows share it."""
        for leaf in ex.walk([x], lambda y: ex.along(y, self.rows)):
            if self.rows in leaf.axes and not ex.along(leaf, self.rows):
                values = None if leaf.unknowns else np.moveaxis(leaf.detail, leaf.axes.index(self.rows), 0)
                if values is None or (values != values[self.first[self.codes]]).any():
                    return None
        first = ex.known(self.first, self.node.axes) if self.node.axes else ex.constant(self.first[0])
        return ex.restrict([x], self.rows, first)[0]

    def sum(self, value: ex.Value) -> Expr:
        """With what a group's rows share taken outside, where a conjugate pair can see it."""
        x, node = ex.as_expr(value), self.node
        powers = ex.powers_of(x)
        shared = self.common(powers.product())
        terms = x if shared is None else powers.coefficient
        if node.op is ex.TOTAL:
            sums = ex.total(terms, self.rows)
        elif terms.unknowns and node.size * self.rows.size <= MOST_CELLS:
            sums = ex.total(ex.equal(node.args[1], node.detail.positions) * terms, self.rows)
        else:
            sums = ex.scatter(terms, node.detail, node.args[1], node.axes)
        return sums if shared is None else sums * shared
