"""Rows of several columns and no assumed family, as each cell's means and sums of products (Pébay, 2008)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from jigo.statistics.accumulator import Accumulator, Arrays


class Comoments(Accumulator):
    """A pseudo-row stands for `count` rows z. With e = z − `origin`, it has their `sums` Σe and `products` Σeeᵀ, and
    for the first few columns, whose tails matter, their `cubes` and `fourths`. Once merged, the origin is the mean.
    """

    @classmethod
    def of(cls, columns: Sequence[Any], tails: int, cell: np.ndarray, cells: int) -> Self:
        """A column may be one number, for all rows. A row whose cell is negative is left out."""
        varying = [at for at, x in enumerate(columns) if np.ndim(x)]
        order = np.argsort(cell.astype(np.int16 if cells < 2**15 else np.intp), kind="stable")  # short ones by radix
        ends = np.bincount(cell + 1, minlength=cells + 1).cumsum()
        z = np.empty((len(varying), len(cell)))
        for row, at in zip(z, varying, strict=True):
            np.take(columns[at], order, out=row, mode="clip")
        found = empty_arrays(cells, len(columns), tails) | {"count": 1.0 * np.diff(ends)}
        found["origin"][:] = [0 if np.ndim(x) else x for x in columns]
        for at in np.flatnonzero(found["count"]).tolist():
            e = z[:, ends[at] : ends[at + 1]]
            e -= (mean := e.mean(1))[:, None]
            found["origin"][at, varying], found["products"][at][np.ix_(varying, varying)] = mean, e @ e.T
            squares = e[:tails] ** 2
            found["cubes"][at], found["fourths"][at] = (np.einsum("ij,ij->i", squares, x) for x in (e[:tails], squares))
        return cls(found, 0)

    def merged(self) -> Self:
        """One pseudo-row for each cell up to the last, in order."""
        cell, n, origin, sums, products, cubes, fourths = (self.arrays[name] for name in _NAMES)
        cells, tails, n = cell.max(initial=-1) + 1, cubes.shape[1], n[:, None]

        def totals(x: np.ndarray) -> np.ndarray:
            np.add.at(found := np.zeros((cells, *x.shape[1:])), cell, x)
            return found

        count = totals(n)
        mean = totals(n * origin + sums) / np.where(count > 0, count, 1)
        # About the mean, each e becomes e + shift.
        shift = origin - mean[cell]
        s, first, second = shift[:, :tails], sums[:, :tails], np.diagonal(products, 0, 1, 2)[:, :tails]
        moved = (
            products + shift[:, None] * sums[..., None] + shift[..., None] * (sums + n * shift)[:, None],
            cubes + s * (3 * second + s * (3 * first + s * n)),
            fourths + s * (4 * cubes + s * (6 * second + s * (4 * first + s * n))),
        )
        found = np.arange(cells), count[:, 0], mean, 0 * mean, *map(totals, moved)
        return type(self)(dict(zip(_NAMES, found, strict=True)), 0)

    def taken(self, cells: np.ndarray) -> Self:
        """Once merged, these cells alone, numbered from 0."""
        return type(self)({name: x[cells] for name, x in self.arrays.items()} | {"cell": np.arange(len(cells))}, 0)


_NAMES = "cell", "count", "origin", "sums", "products", "cubes", "fourths"


def empty_arrays(cells: int, width: int, tails: int) -> Arrays:
    shapes = (), (), (width,), (width,), (width, width), (tails,), (tails,)
    found = {name: np.zeros((cells, *shape)) for name, shape in zip(_NAMES, shapes, strict=True)}
    return found | {"cell": np.arange(cells)}
