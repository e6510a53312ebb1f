"""Residuals that are affine in some unknowns, as a sparse matrix of data times functions of the other unknowns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import Residual
from jigo.expr import Axes, Expr
from jigo.numerics.sparse.design import SparseDesign
from jigo.records import record


@record
class Jacobian:
    """The rows of `design` list the elements of each residual in turn, times the roots of their precisions.

    Its columns list the elements of the unknowns, and its multipliers those of `multipliers`, of which the first is 1.
    """

    design: SparseDesign
    multipliers: Sequence[Expr]

    def multipliers_at(self, values: ex.Values) -> np.ndarray:
        """Shaped (batch, multiplier)."""
        found = ex.evaluate_all(self.multipliers, values)
        return np.concatenate([each.reshape(len(each), -1) for each in found], axis=1)


def jacobian(residuals: Iterable[tuple[Residual, Axes]], unknowns: Sequence[Expr]) -> Jacobian:
    """Each residual comes with its batch, and runs along that and then its own axes. It must be affine."""
    starts = dict(zip(unknowns, np.cumsum([0, *(x.size for x in unknowns)]).tolist(), strict=False))
    size, count = sum(x.size for x in unknowns), 0
    multipliers = {ex.ONE: 0}
    entries: list[Sequence[np.ndarray]] = [[np.zeros(0, np.int32)] * 3 + [np.zeros(0)]]

    def number_of(multiplier: Expr) -> Expr:
        """Only distinct ones are kept: sd[store] has one for each store, not for each row."""
        if multiplier.op is ex.TAKE:
            return ex.take(number_of(multiplier.args[0]), multiplier.detail, multiplier.args[1])
        return multipliers.setdefault(multiplier, sum(x.size for x in multipliers)) + ex.numbered(multiplier.axes)

    for residual, batch in residuals:
        axes, weight = (*batch, *residual.axes), ex.positive_powers_of(residual.precision)
        form = ex.linear_form(residual.value, unknowns)
        assert form is not None
        terms = [each.apart_from(axes) for each in form.terms]
        parts = [(each.coefficient, starts[each.atom] + each.flat_place(), each.summed) for each in terms]
        root, scale = ex.sqrt(weight.coefficient), ex.sqrt(weight.product())
        for coefficient, column, summed in (*parts, *((x, ex.constant(size), ()) for x in ex.summands(form.offset))):
            powers, over = ex.powers_of(coefficient), (*axes, *summed)
            data = ex.array(powers.coefficient * root, over)
            kept = data != 0
            places = (ex.numbered(axes) + count, column, number_of(powers.product() * scale))
            entries.append([*(ex.array(x, over)[kept].astype(np.int32) for x in places), data[kept]])
        count += math.prod(ex.shape_of(axes))
    row, columns, multiplier, data = map(np.concatenate, zip(*entries, strict=True))
    entries.clear()
    return Jacobian(SparseDesign.of(row, columns, multiplier, data, (count, size)), list(multipliers))
