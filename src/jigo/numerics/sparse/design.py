"""A sparse matrix A(t) whose entries are data times one of a few multipliers t, with a last column for offsets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from jigo.records import record


@record
class SparseDesign:
    """The residuals A(t)·[x; 1] = matrix · terms, where term u is t[multiplier[u]] · x[column[u]].

    x has `size` elements, and the column `size` stands for the constant 1. Since `matrix` holds only data, its Gram
    matrix is formed once, and the normal equations at any t cost nothing that grows with the rows.
    """

    matrix: sparse.csr_array
    column: np.ndarray
    multiplier: np.ndarray
    size: int

    @staticmethod
    def of(
        row: np.ndarray, column: np.ndarray, multiplier: np.ndarray, data: np.ndarray, shape: tuple[int, int]
    ) -> SparseDesign:
        """From a list of entries, in which a place may repeat. `shape` leaves out the constant's column."""
        count = int(multiplier.max(initial=0)) + 1
        keys, term = np.unique(column.astype(np.int64) * count + multiplier, return_inverse=True)
        places = row.astype(np.int32), term.astype(np.int32)
        return SparseDesign(sparse.csr_array((data, places), (shape[0], len(keys))), *np.divmod(keys, count), shape[1])

    def rows(self, which: slice | np.ndarray) -> SparseDesign:
        return replace(self, matrix=self.matrix[which])

    def reading_x(self) -> SparseDesign:
        """Only the rows that read some element of x, and only their terms."""
        matrix = self.matrix[np.flatnonzero(np.diff(self.incidence().indptr))]
        terms = np.unique(matrix.indices)
        return SparseDesign(matrix[:, terms], self.column[terms], self.multiplier[terms], self.size)

    def about(self, x: np.ndarray) -> SparseDesign:
        """The same residuals, as a function of the difference from x."""
        count, used = len(self.column), np.unique(self.multiplier, return_inverse=True)
        is_kept = self.column < self.size
        moves = sparse.csr_array(
            (np.append(x, 1)[self.column], used[1].astype(np.int32), np.arange(count + 1, dtype=np.int32))
        )
        matrix = sparse.hstack([self.matrix[:, np.flatnonzero(is_kept)], self.matrix @ moves], format="csr")
        column, multiplier = (
            np.r_[self.column[is_kept], [self.size] * len(used[0])],
            np.r_[self.multiplier[is_kept], used[0]],
        )
        return SparseDesign(matrix, column, multiplier, self.size)

    def stacking(self, matrices: Sequence[sparse.csr_array]) -> SparseDesign:
        """Other rows over the same terms."""
        return replace(self, matrix=sparse.vstack(matrices, format="csr"))

    def residuals(self, multipliers: np.ndarray, x: np.ndarray) -> np.ndarray:
        """A(t)·[x; 1], for one t and x, or for a batch along their first dimension."""
        padded = np.concatenate([x, np.ones((*x.shape[:-1], 1))], axis=-1)
        return (self.matrix @ (multipliers[..., self.multiplier] * padded[..., self.column]).T).T

    def at(self, multipliers: np.ndarray) -> sparse.csr_array:
        """A(t), with its last column."""
        count = len(self.column)
        spread = sparse.csr_array(
            (multipliers[self.multiplier], self.column, np.arange(count + 1)), (count, self.size + 1)
        )
        return self.matrix @ spread

    def incidence(self) -> sparse.csr_array:
        """Which elements of x each row reads."""
        matrix = self.matrix
        entries = np.ones(matrix.nnz, np.float32), self.column.astype(np.int32)[matrix.indices], matrix.indptr
        return sparse.csr_array(entries, (matrix.shape[0], self.size + 1))[:, : self.size]
