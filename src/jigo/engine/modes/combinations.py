"""The outcomes of the discrete unknowns that a density sums over, and the density under each.

An effect that a flag switches off follows its wide prior, and is narrow when on. So the outcomes are ridges that cross,
with no valley between them, and whatever is fitted to one ridge can step over another.
"""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.expr import Axes, Expr
from jigo.planner import Centring, Density
from jigo.planner.rewrites.enumeration.step import MOST_COMBINATIONS
from jigo.planner.rewrites.enumeration.summed import unsummed, with_components
from jigo.records import record

# The densities under all outcomes may take this many operations, or this many times those of their sum.
CHEAP_EVALUATION, MOST_GROWTH = 1e5, 40


@record
class Combinations:
    """`density` also depends on the unknowns in `values`, which have a row for each outcome."""

    density: Density
    values: dict[Expr, np.ndarray]

    @property
    def count(self) -> int:
        return len(next(iter(self.values.values())))

    @property
    def table(self) -> np.ndarray:
        """The values side by side, shaped (outcome, number)."""
        return np.column_stack([each.reshape(self.count, -1) for each in self.values.values()])


def combinations(
    summed: Density, centring: Centring | None = None, extra_work: int = 0, per: Axes | None = None
) -> Combinations | None:
    """Of as many sums as it can afford to undo. With `per`, all labels of that plate take each outcome together."""
    whole = with_components(summed.joint)
    for most in (MOST_COMBINATIONS, 256, 16):
        joint, discrete = unsummed(whole, most, per)
        if not discrete:
            return None
        widths = [1 if per else x.size for x in discrete]
        choices = [each.lower + np.arange(each.count) for each in discrete.values()]
        grids = np.meshgrid(*(each for each, width in zip(choices, widths, strict=True) for _ in range(width)))
        table, density = np.array(grids).reshape(sum(widths), -1).T, Density(joint, centring)
        if len(table) * (density.work + extra_work) <= max(CHEAP_EVALUATION, MOST_GROWTH * summed.work):
            values = {
                x: np.broadcast_to(columns, (len(table), x.size)).reshape(-1, *ex.shape_of(x.axes))
                for x, columns in zip(discrete, np.split(table, np.cumsum(widths), axis=1), strict=False)
            }
            return Combinations(density, values)
    return None
