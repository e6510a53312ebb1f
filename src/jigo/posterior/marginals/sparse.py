"""The exact mean and variance of a linear function of sparse Normal vectors, given the spreads.

A block, the steps that extend it and the noise of new rows are together one sparse Gaussian. Its density is the
block's, with each process's own prior replaced by that on the longer plate, times those of the new variables.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Normal
from jigo.distributions.gaussian_form import Residual
from jigo.distributions.processes.sparse_normal import SparseNormal
from jigo.expr import Axes, Axis, Expr
from jigo.model import Variable
from jigo.numerics.sparse.batches import LinearFunctions
from jigo.planner.block.conditional import SPARSE_COST, conditional, form_of
from jigo.planner.block.jacobian import jacobian
from jigo.posterior.draw_graph import DrawGraph

_Residuals = list[tuple[Residual, Axes]]


def sparse_normal(x: Expr, graph: DrawGraph) -> Normal | None:
    """A resolved x, if it is affine in Gaussian unknowns of which one is a sparse vector."""
    variables = _gaussian_ancestors(x, graph)
    if not any(isinstance(each.distribution, SparseNormal) for each in variables):
        return None
    whole = variables[0] if len(variables) == 1 else _together(variables, graph)
    if whole is None:
        return None
    family = whole.distribution
    assert isinstance(family, SparseNormal) and family.axis
    rows = jacobian([(Residual(x, ex.ONE), x.axes)], [each.value for each in variables])
    functions = LinearFunctions(family.system.gaussians, rows.design, family.axis.size)
    parts = [ex.broadcast(family.given["multipliers"], [family.axis]), *rows.multipliers]
    reads, gives = Axis("multiplier", sum(each.size for each in parts)), Axis("moment", 2 * x.size)
    function = ex.Foreign(functions.moments, reads, gives, SPARSE_COST * functions.work)
    moments = function(ex.concatenated(parts, np.arange(reads.size), reads))
    mean, variance = (ex.take(moments, gives, start + ex.numbered(x.axes)) for start in (0, x.size))
    return Normal.unchecked(mean=mean, variance=variance)


def _gaussian_ancestors(x: Expr, graph: DrawGraph) -> list[Variable]:
    """Those in which x and each other's residuals are affine, and from which nothing else in x is drawn."""
    chosen, affine, needed = list[Variable](), [x], set[Expr]()
    for unknown in reversed(graph.ancestors(x.unknowns)):
        if (variable := graph.variable(unknown)) is None:
            continue
        values = [unknown, *(each.value for each in chosen)]
        is_open = unknown not in needed and all(ex.linear_form(y, values) for y in affine if unknown in y.unknowns)
        if not is_open or (residuals := _residuals(variable, graph)) is None:
            needed |= variable.parents
            continue
        chosen.insert(0, variable)
        affine += [each.value for some in residuals.values() for each, _ in some]
        needed.update(y for some in residuals.values() for each, _ in some for y in each.precision.unknowns)
    return chosen


def _residuals(variable: Variable, graph: DrawGraph) -> dict[object, _Residuals] | None:
    """By the density that they belong to, or None if the variable is not Gaussian."""
    family = variable.distribution
    if isinstance(family, SparseNormal):
        return {
            name: [(_resolved(each, graph), batch) for each, batch in some]
            for name, some in family.system.densities.items()
        }
    if variable.ordered or family.gaussian_form(variable.value, variable.batch) is None:
        return None
    return {variable.value: [(each, variable.batch) for each in form_of(variable).residuals]}


def _resolved(residual: Residual, graph: DrawGraph) -> Residual:
    return replace(residual, value=graph.resolved(residual.value), precision=graph.resolved(residual.precision))


def _together(variables: list[Variable], graph: DrawGraph) -> Variable | None:
    """None if two predictions extend one process, since each draws its own future."""
    densities, extended = dict[object, _Residuals](), set[str]()
    for each in sorted(
        variables, key=lambda x: isinstance(x.distribution, SparseNormal) and x.distribution.system.extends
    ):
        if isinstance(family := each.distribution, SparseNormal) and densities.keys() & family.system.densities:
            if not family.system.extends or not extended.isdisjoint(family.system.densities):
                return None
            extended.update(family.system.densities)
        densities |= _residuals(each, graph) or {}
    named = {str(number): some for number, some in enumerate(densities.values())}
    return conditional("together", named, [each.value for each in variables], extends=True)
