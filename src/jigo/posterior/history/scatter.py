"""Weighted rows as a mean and the triangular root of their scatter, cell by cell.

A pseudo-row is origin + deviation. One with a weight stands for rows of that total weight, at their mean; one without
is a row of the root. The origin is a row of the data, so that a huge offset costs no digits however many batches come.
"""

from __future__ import annotations

import numpy as np

Arrays = dict[str, np.ndarray]

LONGEST_BLOCK = 1024


def means_and_scatter(arrays: Arrays) -> Arrays:
    """Pseudo-rows with the same count and Σ weight·zzᵀ in each cell, and at most one more of them than z is wide."""
    width = arrays["origin"].shape[1]
    is_long = (np.bincount(arrays["cell"]) > width + 1)[arrays["cell"]]
    if not is_long.any():
        return arrays
    long = {name: x[is_long] for name, x in arrays.items()} if not is_long.all() else arrays
    cells, cell = np.unique(long["cell"], return_inverse=True)
    weight, has_weight = long["weight"], long["weight"] > 0
    first = np.empty(len(cells), np.intp)
    first[cell[has_weight][::-1]] = np.flatnonzero(has_weight)[::-1]
    origin, total = long["origin"][first], np.bincount(cell, weight)

    rows, mean = (long["origin"] - origin[cell]) * has_weight[:, None] + long["deviation"], np.zeros_like(origin)
    for _ in range(2):  # the second pass takes out the rounding of the first
        step = np.column_stack([np.bincount(cell, weight * x) for x in rows.T]) / total[:, None]
        rows -= step[cell] * has_weight[:, None]
        mean += step
    cell, root = _roots(cell, rows * np.sqrt(np.where(has_weight, weight, 1))[:, None])

    none = np.zeros(len(cell))
    count = np.bincount(np.searchsorted(cells, long["cell"]), long["count"])
    means = {"cell": cells, "count": count, "weight": total, "origin": origin, "deviation": mean}
    roots = {"cell": cells[cell], "count": none, "weight": none, "origin": np.zeros_like(root), "deviation": root}
    return {name: np.concatenate([x[~is_long], means[name], roots[name]]) for name, x in arrays.items()}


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
