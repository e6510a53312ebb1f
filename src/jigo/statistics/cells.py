"""Finding the rows that are alike in some columns."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr
from jigo.records import record


@record
class Cells:
    """`of` is each row's cell, and `first` holds one row of each cell."""

    of: np.ndarray
    first: np.ndarray

    @property
    def count(self) -> int:
        return len(self.first)


def leaves_along(roots: Sequence[Expr], axis: Axis) -> list[Expr]:
    """What the expressions read along `axis`."""
    return [x for x in ex.walk(roots, lambda x: ex.along(x, axis)) if axis in x.axes and not ex.along(x, axis)]


def cells_of(roots: Sequence[Expr], axis: Axis, most: float) -> Cells | None:
    """The cells of rows in which the expressions are the same, in the order of what they read.

    None if there are more than `most`.
    """
    leaves, rows = leaves_along(roots, axis), axis.size
    if any(x.unknowns for x in leaves):
        return None
    columns = [ex.array(x, (axis, *(each for each in x.axes if each is not axis))) for x in leaves]
    if columns and _has_no_repeats(columns):
        return None
    codes, count = np.zeros(rows, np.intp), 1
    first = np.zeros(1, np.intp)
    for column in columns:
        for values in column.reshape(rows, -1).T:
            if np.array_equal(values[first][codes], values):
                continue  # it tells apart no rows that the others do not
            more, kinds = _codes(values)
            codes, count = (more, kinds) if count == 1 else _codes(codes * kinds + more)
            if count > most:
                return None
            first = np.empty(count, np.intp)
            first[codes] = np.arange(rows)
    return Cells(codes, first) if count <= most else None


def _codes(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Each value's rank among the distinct ones, and their number."""
    least, span = values.min(), np.ptp(values) if np.isfinite(values).all() else np.inf
    if span < 4 * len(values) and np.array_equal((whole := (values - least).astype(np.intp)) + least, values):
        ranks = np.cumsum(np.bincount(whole) > 0)
        return ranks[whole] - 1, int(ranks[-1])
    distinct = np.unique(values)
    return np.searchsorted(distinct, values), len(distinct)


def _has_no_repeats(columns: Sequence[np.ndarray]) -> bool:
    """A quick look at 8√n rows, among which a table that is worth merging has about a dozen pairs."""
    rows = len(columns[0])
    if rows < 2000:
        return False
    rng = np.random.default_rng(0)
    chosen = rng.choice(rows, int(8 * rows**0.5), replace=False)
    sample = np.column_stack([column[chosen].reshape(len(chosen), -1) for column in columns])
    hashes = (np.nan_to_num(sample, posinf=0, neginf=0) * rng.random(sample.shape[1])).sum(1)
    return len(np.unique(hashes)) == len(chosen)
