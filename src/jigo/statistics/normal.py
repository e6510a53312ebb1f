"""Normal rows, as each cell's weighted mean and the triangular root of its scatter about that mean.

A row is z = (x, y): its predictors and then its response. No raw sum of squares is ever formed, and each mean is held
as one of the cell's own rows plus a deviation. So a huge offset costs no digits, however many batches come.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from jigo import expr as ex
from jigo.distributions import Normal
from jigo.expr import Axis, Expr
from jigo.model import Variable
from jigo.statistics.accumulator import Accumulator, Arrays, DensityTerms
from jigo.statistics.factors import Squares

# A precision is each parameter to this power.
POWERS = {"sd": -2.0, "variance": -1.0, "precision": 1.0}
# Rows in one QR factorisation. Cells are padded to equal blocks, so that one call to LAPACK serves them all.
LONGEST_BLOCK = 1024


class Moments(NamedTuple):
    """For each cell: its rows, their total weight, and y's weighted mean and sum of squares about that."""

    rows: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    squares: np.ndarray


class Scatter(Accumulator):
    """Rows whose mean is x·β and whose precision is a known weight times their cell's.

    A pseudo-row is z = origin + deviation. One with a weight stands for `count` rows of that total weight, at their
    mean. One with no weight is a row of the root.
    """

    @classmethod
    def of(cls, cell: np.ndarray, copies: np.ndarray, z: np.ndarray, weights: np.ndarray | float = 1.0) -> Self:
        arrays = {"count": copies, "weight": copies * weights, "origin": z, "deviation": np.zeros(z.shape)}
        return cls.of_arrays(cell, copies, 0.5 * np.log(weights), **arrays)

    def moments(self, cells: int) -> Moments:
        """Of the cells numbered below `cells`, which must be all. An empty one has zeros."""
        cell, weight = self.arrays["cell"], self.arrays["weight"]
        total, origin, mean, residuals = _centred(cell, cells, self.arrays, passes=1)
        squares = np.bincount(cell, np.where(weight > 0, weight, 1) * residuals[:, -1] ** 2, cells)
        return Moments(np.bincount(cell, self.arrays["count"], cells), total, (origin + mean)[:, -1], squares)

    def merged(self) -> Self:
        """With the same count and Σ weight·zzᵀ in each cell, in at most one more pseudo-row than z is wide."""
        arrays = self.arrays
        is_long = (np.bincount(arrays["cell"]) > arrays["origin"].shape[1] + 1)[arrays["cell"]]
        if not is_long.any():
            return self
        long = arrays if is_long.all() else {name: x[is_long] for name, x in arrays.items()}
        cells, cell = np.unique(long["cell"], return_inverse=True)
        total, origin, mean, residuals = _centred(cell, len(cells), long, passes=2)
        owner, root = _roots(cell, residuals * np.sqrt(np.where(long["weight"] > 0, long["weight"], 1))[:, None])

        count, none = np.bincount(cell, long["count"]), np.zeros(len(root))
        means = {"cell": cells, "count": count, "weight": total, "origin": origin, "deviation": mean}
        roots = {"cell": cells[owner], "count": none, "weight": none, "origin": np.zeros_like(root), "deviation": root}
        return replace(
            self, arrays={name: np.concatenate([x[~is_long], means[name], roots[name]]) for name, x in arrays.items()}
        )

    def terms(self, example: Variable, coefficients: Sequence[Expr] = ()) -> DensityTerms:
        """The example gives the spread, and `coefficients` β: each is a number for each cell, or a vector for all.

        The example's row k is cell k.
        """
        [cells], cell, weight = example.axes, self.arrays["cell"], self.arrays["weight"]
        [(parameter, spread)] = ((name, x) for name, x in example.distribution.given.items() if name != "mean")
        precision = ex.as_expr(Normal.unchecked(mean=ex.ZERO, **{parameter: spread}).precision)
        z = self.arrays["origin"] + self.arrays["deviation"]
        is_kept = (weight > 0) | z[:, :-1].any(1)  # the other rows of the root hold only a residual
        rows, kept = Axis(cells.name, int(is_kept.sum())), z[is_kept]
        spread, *coefficients = ex.restrict([spread, *coefficients], cells, ex.known(cell[is_kept], [rows]))

        mean, start = ex.ZERO, 0
        for each in coefficients:
            if each.axes in ((), (rows,)):
                x, start = kept[:, start], start + 1
                mean += each if (x == 1).all() else ex.known(x, [rows]) * each
            else:
                [axis] = each.axes
                x, start = kept[:, start : start + axis.size], start + axis.size
                mean += ex.dot(ex.known(x, [rows, axis]), each, axis)
        # In the model's own parameter, since a negative sd is invalid but has a valid precision.
        factors = np.where(weight > 0, weight, 1)[is_kept] ** (1 / POWERS[parameter])
        family = Normal.unchecked(mean=mean, **{parameter: ex.known(factors, [rows]) * spread})
        count, squares = (
            ex.known(np.bincount(cell, x, cells.size), [cells])
            for x in (self.arrays["count"] - is_kept, z[:, -1] ** 2 * ~is_kept)
        )
        return [
            Variable(example.name, ex.known(kept[:, -1], [rows]), (rows,), family),
            Squares.of(example.name, count, squares, precision, (cells,)),
            self.constant(example, 0.5 * np.log(weight[weight > 0])),
        ]


def _centred(cell: np.ndarray, cells: int, arrays: Arrays, passes: int) -> tuple[np.ndarray, ...]:
    """Each cell's weight, origin and mean deviation from it, and the pseudo-rows with that mean taken out.

    A second pass takes out the rounding of the first, which would otherwise build up from batch to batch.
    """
    weight, width = arrays["weight"], arrays["origin"].shape[1]
    # The rows of a root are centred already, so they go in one more cell, whose origin and mean are 0.
    own = cell if weight.all() else np.where(weight > 0, cell, cells)
    total, (origin, mean) = np.bincount(own, weight, cells + 1), np.zeros((2, cells + 1, width))
    for column, values in zip(origin.T, arrays["origin"].T, strict=True):
        column[own[::-1]] = values[::-1]  # each cell's first row
    rows = arrays["origin"] - origin.take(own, 0)
    rows += arrays["deviation"]
    for _ in range(passes):
        sums = np.column_stack([np.bincount(own, weight * x, cells + 1) for x in rows.T])
        step = sums / np.where(total > 0, total, 1)[:, None]
        rows -= step.take(own, 0)
        mean += step
    return total[:-1], origin[:-1], mean[:-1], rows


def _roots(cell: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's R, by QR on blocks of its rows, and then on blocks of their R's. Rows of zeros are left out."""
    varies = rows.any(0)
    order, width = np.argsort(cell, kind="stable"), int(varies.sum())
    cell, rows = cell[order], rows[order][:, varies]
    while True:
        is_kept = rows.any(1)
        cell, rows = cell[is_kept], rows[is_kept]
        sizes = np.bincount(cell)
        if sizes.max(initial=0) <= width:
            break
        length = max(min(int(sizes[sizes > 0].mean()), LONGEST_BLOCK), 2 * width)
        counts, place = -(-sizes // length), np.arange(len(cell)) - (sizes.cumsum() - sizes)[cell]
        blocks = np.zeros((counts.sum(), length, width))
        blocks[(counts.cumsum() - counts)[cell] + place // length, place % length] = rows
        cell, rows = (
            np.repeat(np.arange(len(sizes)), counts * width),
            np.array(np.linalg.qr(blocks, mode="r")).reshape(-1, width),
        )
    root = np.zeros((len(cell), np.size(varies)))
    root[:, varies] = rows
    return cell, root
