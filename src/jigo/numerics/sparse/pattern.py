"""An order of elimination that keeps a Cholesky factor sparse, and where that factor's entries then lie."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from jigo.jit import njit

# Indices are unsigned, which spares numba a test for a negative one in every inner loop.
Index = np.uint32
# A column with more neighbours than this times √n goes last, as in Amestoy, Davis and Duff's AMD.
DENSE = 10
# A band that takes at most this many times the least conceivable work is not worth a search by minimum degree.
NEARLY_BEST = 2


class FactorPattern(NamedTuple):
    """The lower triangle of a factor of n columns and then the constant's, which ends every column.

    Columns are numbered by their turn: the kth is the element `order[k]` of x.
    """

    order: np.ndarray
    start: np.ndarray  # column k has the entries from start[k] to start[k + 1],
    below: np.ndarray  # which lie in these rows, in increasing order
    row_start: np.ndarray  # row k has those from row_start[k] to row_start[k + 1] of the next two:
    left: np.ndarray  # their columns
    entry: np.ndarray  # and their numbers

    @property
    def work(self) -> float:
        """Multiplications in one factorisation."""
        return _work(np.diff(self.start))


def factor_pattern(
    graph: sparse.csr_array, columns: np.ndarray | None = None, last: np.ndarray | None = None, most_work: float = 1e11
) -> FactorPattern | None:
    """For a symmetric matrix whose entries lie where `graph`'s do. None if a factorisation would pass `most_work`.

    Only `columns` are factorised, if those are given. Any of them that the mask `last` marks come after the others.
    """
    if columns is None:
        columns = np.arange(graph.shape[0])
    else:
        graph = graph[columns][:, columns]
    size, degree = len(columns), np.diff(graph.indptr)
    stage = (degree > DENSE * size**0.5) + (0 if last is None else 2 * last[columns])
    early, late = np.flatnonzero(stage == 0), np.flatnonzero(stage)
    late = late[np.lexsort((degree[late], stage[late]))]
    part = graph[early][:, early] if len(late) else graph

    def counted(first: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        order, counts = np.concatenate([early[first], late]), np.zeros(size + 1, np.int64)
        is_done = _follow(*_reordered(graph, order), counts, *_NO_ENTRIES, most_work)
        return _work(counts) if is_done else np.inf, order, counts

    # A band is best for chains and trees, and is found in linear time.
    best = counted(reverse_cuthill_mckee(part, symmetric_mode=True) if len(early) else early)
    if best[0] > NEARLY_BEST * size * (graph.nnz / max(2 * size, 1) + 1) ** 2 / 2 and len(early):
        best = min(best, counted(_by_minimum_degree(part)), key=lambda each: each[0])
    work, order, counts = best
    if work > most_work:
        return None
    start = np.concatenate([[0], np.cumsum(counts[:size])])
    below, left, entry = (np.empty(start[-1], Index) for _ in range(3))
    _follow(*_reordered(graph, order), np.append(start[:-1], 0), below, left, entry, np.inf)
    row_start = np.concatenate([[0], np.cumsum(np.bincount(below, minlength=size + 1))])
    return FactorPattern(columns[order].astype(Index), start.astype(Index), below, row_start.astype(Index), left, entry)


def _work(counts: np.ndarray) -> float:
    return float(np.square(counts, dtype=float).sum()) / 2


def _by_minimum_degree(graph: sparse.csr_array) -> np.ndarray:
    """Liu's (1985) ordering. SciPy gives it only with a factorisation, so this asks for one that keeps nothing."""
    from scipy.sparse.linalg import spilu

    size = graph.shape[0]
    dominant = sparse.csc_array((np.ones(graph.nnz), graph.indices, graph.indptr), graph.shape)
    dominant = dominant + size * sparse.eye_array(size, format="csc")
    options = {"SymmetricMode": True}
    factor = spilu(dominant, 1, 1, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, panel_size=1, options=options)
    return np.argsort(factor.perm_c)


def _reordered(graph: sparse.csr_array, order: np.ndarray) -> tuple[np.ndarray, ...]:
    turn = np.empty(len(order), np.int64)
    turn[order] = np.arange(len(order))
    return order.astype(np.int64), graph.indptr.astype(np.int64), turn[graph.indices], *np.full((2, len(order)), -1)


_NO_ENTRIES = (np.empty(0, Index),) * 3


@njit(nogil=True, _nrt=False)
def _follow(
    order: np.ndarray,
    first: np.ndarray,
    neighbours: np.ndarray,
    parent: np.ndarray,
    seen: np.ndarray,
    ends: np.ndarray,
    below: np.ndarray,
    left: np.ndarray,
    entry: np.ndarray,
    most_work: float,
) -> bool:
    """Row k of the factor is all that its neighbours reach on their way up the elimination tree (Davis, 2006).

    Each entry moves its column's end on by one, and is recorded if there is room. False if the work is too much.
    """
    size, count, work = len(order), 0, 0.0
    for k in range(size + 1):
        begin, end = (first[order[k]], first[order[k] + 1]) if k < size else (0, size)
        for p in range(begin, end):
            j = neighbours[p] if k < size else p
            while j < k and seen[j] != k:
                if len(below):
                    below[ends[j]], left[count], entry[count] = k, j, ends[j]
                    count += 1
                work += ends[j]
                ends[j] += 1
                seen[j] = k
                if parent[j] < 0:
                    parent[j] = k
                j = parent[j]
        if work > most_work:
            return False
    return True
