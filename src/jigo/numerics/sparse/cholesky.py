"""Sparse least squares by A(t)ᵀA(t) = L·D·Lᵀ, in compiled code that a sampler can call too.

The constant's column is factorised with the rest. So L's last row holds the fit, and D's last element the residual
sum of squares. Vectors are in the order of elimination, and have one more place, for the constant.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from jigo.jit import njit
from jigo.limits import EPSILON
from jigo.numerics.sparse.design import SparseDesign
from jigo.numerics.sparse.pattern import FactorPattern, Index

_compiled = njit(nogil=True, _nrt=False, error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True)
_inner = njit(_nrt=False, error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True, no_cpython_wrapper=True)

LONG_RUN = 16


class CompressedRows(NamedTuple):
    start: np.ndarray
    term: np.ndarray
    data: np.ndarray


class NormalEquations(NamedTuple):
    """A design's terms, sorted by their columns' turns. A column that is not in the pattern is held, as an offset."""

    first: np.ndarray  # the terms of the kth column begin at first[k]
    turn: np.ndarray
    column: np.ndarray
    multiplier: np.ndarray
    among: CompressedRows  # each term's products with those of its own column and later ones,
    offsets: CompressedRows  # and with the held terms
    rows: CompressedRows  # the design itself,
    row_order: np.ndarray  # and its rows by their first columns

    @staticmethod
    def of(design: SparseDesign, pattern: FactorPattern) -> NormalEquations:
        size, matrix = len(pattern.order), design.matrix
        turns = np.full(design.size + 1, size, np.int32)
        turns[pattern.order] = np.arange(size)
        turn = turns[design.column]
        terms = np.argsort(turn, kind="stable")
        number = np.empty(len(terms), Index)
        number[terms] = np.arange(len(terms))

        gram = (matrix.T.tocsr()[terms] @ matrix).tocoo(copy=False)
        theirs = turn[gram.col]

        def kept(mask: np.ndarray) -> CompressedRows:
            ends = np.cumsum(np.bincount(gram.row[mask], minlength=len(terms)))
            return CompressedRows(np.append(0, ends).astype(Index), number[gram.col[mask]], gram.data[mask])

        filled = np.flatnonzero(np.diff(matrix.indptr))
        leading = np.minimum.reduceat(turn[matrix.indices], matrix.indptr[filled]) if len(filled) else filled
        turn = turn[terms]
        return NormalEquations(
            np.searchsorted(turn, np.arange(size + 2)).astype(Index),
            turn.astype(Index),
            design.column[terms].astype(Index),
            design.multiplier[terms].astype(Index),
            kept((turn[gram.row] <= theirs) & (theirs < size)),
            kept(theirs == size),
            CompressedRows(matrix.indptr.astype(Index), number[matrix.indices], matrix.data),
            filled[np.argsort(leading, kind="stable")].astype(Index),
        )


class SparseFactor(NamedTuple):
    lower: np.ndarray
    pivots: np.ndarray
    sds: np.ndarray  # 1/√pivot: each element's sd, given the later ones
    diagonal: np.ndarray  # of AᵀA
    terms: np.ndarray  # the terms' multipliers, times the values of any that are held
    work: np.ndarray  # 0 between calls

    @staticmethod
    def empty(pattern: FactorPattern, terms: int) -> SparseFactor:
        size = len(pattern.order) + 1
        return SparseFactor(*(np.zeros(each) for each in (len(pattern.below), size, size, size, terms, size)))


@_compiled
def factorise(
    pattern: FactorPattern,
    equations: NormalEquations,
    multipliers: np.ndarray,
    held: np.ndarray,
    factor: SparseFactor,
    tolerance: float,
    for_integral: bool,
) -> bool:
    """False if the columns are not independent. `held` has a value for each of the design's columns, and then a 1.

    A spread of 1e-8 puts 1e16 + 1 on the diagonal, where the 1 is all that matters. So where rounding may move the log
    determinant by more than `tolerance`, or `for_integral` the sum of squares, the rows are rotated in one by one.
    """
    size, terms, pivots = len(pattern.order), factor.terms, factor.pivots
    for u in range(len(terms)):
        terms[u] = multipliers[equations.multiplier[u]]
    for u in range(equations.first[size], len(terms)):
        terms[u] *= held[equations.column[u]]
    error = EPSILON * size * _eliminate(pattern, equations, factor)
    if for_integral and error < np.inf:
        error = _rounding(pattern, factor)
    if error <= tolerance:
        return True
    _rotate(pattern, equations, factor)
    is_proper = True
    for k in range(size):
        factor.sds[k] = 1 / math.sqrt(pivots[k])
        is_proper &= 0 < pivots[k] < np.inf
    return is_proper


@njit(_nrt=False, inline="always")
def _is_a_run(below: np.ndarray, begin: int, end: int) -> bool:
    """Whether these entries of a column lie in many adjacent rows, so that they can go in vectors."""
    return end > begin + LONG_RUN and below[end - 1] - below[begin] == end - 1 - begin


@njit(_nrt=False, fastmath={"contract", "reassoc"}, no_cfunc_wrapper=True, no_cpython_wrapper=True)
def _dot(entries: np.ndarray, x: np.ndarray) -> float:
    total = 0.0
    for i in range(len(entries)):
        total += entries[i] * x[i]
    return total


@njit(_nrt=False, inline="always")
def _subtract(x: np.ndarray, multiple: float, lower: np.ndarray, below: np.ndarray, begin: int, end: int) -> None:
    """x less a multiple of some entries of one column."""
    if _is_a_run(below, begin, end):
        rows, entries = x[below[begin] :], lower[begin:end]
        for i in range(len(entries)):
            rows[i] -= multiple * entries[i]
    else:
        for q in range(begin, end):
            x[below[q]] -= multiple * lower[q]


@_inner
def _eliminate(pattern: FactorPattern, equations: NormalEquations, factor: SparseFactor) -> float:
    """Left-looking Cholesky. Gives the most by which a pivot is smaller than its diagonal element."""
    _, start, below, row_start, left, entry = pattern
    lower, pivots, sds, diagonal, terms, work = factor
    first, turn, _, _, among, offsets, _, _ = equations
    size, loss = len(pattern.order), 1.0
    for k in range(size + 1):
        offset = 0.0
        for u in range(first[k], first[k + 1]):
            own, total = terms[u], 0.0
            for p in range(among.start[u], among.start[u + 1]):
                v = among.term[p]
                work[turn[v]] += own * among.data[p] * terms[v]
            for p in range(offsets.start[u], offsets.start[u + 1]):
                total += offsets.data[p] * terms[offsets.term[p]]
            offset += own * total
        work[size] = offset
        pivot = diagonal[k] = work[k]
        for p in range(row_start[k], row_start[k + 1]):
            j, here = left[p], entry[p]
            multiple = lower[here] * pivots[j]
            pivot -= multiple * lower[here]
            _subtract(work, multiple, lower, below, Index(here + 1), start[j + 1])
        pivots[k], work[k] = pivot, 0.0
        if k < size:
            inverse = 1 / pivot
            sds[k], loss = math.sqrt(inverse), max(loss, diagonal[k] * inverse) if 0 < pivot < np.inf else np.inf
            for q in range(start[k], start[k + 1]):
                lower[q], work[below[q]] = work[below[q]] * inverse, 0.0
    return loss


@_inner
def _rounding(pattern: FactorPattern, factor: SparseFactor) -> float:
    """Errors of ε·diagonal move the log integral by about ε·Σ diagonal·E x², which one draw of x estimates."""
    _, start, below, _, _, _ = pattern
    size, x = len(pattern.order), factor.work
    x[size], total = 1.0, factor.diagonal[size]
    for k in range(size - 1, -1, -1):
        value = factor.sds[k] if (k * k * 2654435761) >> 20 & 1 else -factor.sds[k]
        for q in range(start[k], start[k + 1]):
            value -= factor.lower[q] * x[below[q]]
        x[k] = value
        total += factor.diagonal[k] * value * value
    for k in range(size + 1):
        x[k] = 0.0
    return EPSILON * total


@_inner
def _rotate(pattern: FactorPattern, equations: NormalEquations, factor: SparseFactor) -> None:
    """The same factor by Gentleman's (1973) rotations, on George and Heath's (1980) pattern. AᵀA is never formed."""
    _, start, below, _, _, _ = pattern
    lower, pivots, _, _, terms, row = factor
    size, rows = Index(len(pattern.order)), equations.rows
    for entry in range(len(lower)):
        lower[entry] = 0.0
    for column in range(len(pivots)):
        pivots[column] = 0.0
    for r in equations.row_order:
        k, weight = size, 1.0
        for p in range(rows.start[r], rows.start[r + 1]):
            i = equations.turn[rows.term[p]]
            row[i] += rows.data[p] * terms[rows.term[p]]
            k = min(k, i)
        while k < size:
            lead, row[k], following = row[k], 0.0, size
            pivot = pivots[k] + weight * lead * lead
            kept, gain = (pivots[k] / pivot, weight * lead / pivot) if pivot > 0 else (1.0, 0.0)
            pivots[k], weight = pivot, weight * kept
            for q in range(start[k], start[k + 1]):
                i = below[q]
                rest = row[i] - lead * lower[q] if weight else 0.0
                lower[q], row[i] = kept * lower[q] + gain * row[i], rest
                if rest != 0:
                    following = min(following, i)
            k = following
        pivots[size] += weight * row[size] * row[size]
        row[size] = 0.0


@_compiled
def colour(pattern: FactorPattern, factor: SparseFactor, z: np.ndarray, x: np.ndarray) -> None:
    """x = m·x[−1] + L⁻ᵀ·D^(−½)·z, where m is the fit. With x[−1] = 1, standard Normal z give a draw.

    If z is short, the later elements of x stay as they are.
    """
    start, below, lower = pattern.start, pattern.below, factor.lower
    size = min(len(pattern.order), len(z))
    for back in range(size):
        k = Index(size - 1 - back)
        value, begin, end = factor.sds[k] * z[k], start[k], start[k + 1]
        if _is_a_run(below, begin, end):
            value -= _dot(lower[begin:end], x[below[begin] :])
        else:
            for q in range(begin, end):  # the nearest row last, since that is the one just computed
                p = Index(end - 1 - q + begin)
                value -= lower[p] * x[below[p]]
        x[k] = value


@_compiled
def whiten(pattern: FactorPattern, factor: SparseFactor, x: np.ndarray, z: np.ndarray) -> None:
    """The inverse of `colour`."""
    for k in range(len(pattern.order)):
        value = x[k]
        for q in range(pattern.start[k], pattern.start[k + 1]):
            value += factor.lower[q] * x[pattern.below[q]]
        z[k] = value / factor.sds[k]


@_compiled
def pull_back(pattern: FactorPattern, factor: SparseFactor, gradient: np.ndarray) -> None:
    """A gradient in x becomes one in z, in place: D^(−½)·L⁻¹·gradient."""
    start, below, lower = pattern.start, pattern.below, factor.lower
    for k in range(len(pattern.order)):
        value = gradient[k]
        _subtract(gradient, value, lower, below, start[k], Index(start[k + 1] - 1))
        gradient[k] = value * factor.sds[k]


@_compiled
def invert(pattern: FactorPattern, factor: SparseFactor, variances: np.ndarray, covariances: np.ndarray) -> None:
    """The inverse's diagonal, and its entries where L has some, by Takahashi, Fagan and Chen's (1973) recursion."""
    start, below, lower, column = pattern.start, pattern.below, factor.lower, factor.work
    size = len(pattern.order)
    for k in range(size - 1, -1, -1):
        begin, end = start[k], Index(start[k + 1] - 1)
        for q in range(begin, end):
            column[below[q]] = q + 1  # where this column holds that row
            covariances[q] = -lower[q] * variances[below[q]]
        for q in range(begin, end):
            j = below[q]
            for p in range(start[j], Index(start[j + 1] - 1)):
                if column[below[p]] > 0:
                    place = np.int64(column[below[p]]) - 1
                    covariances[place] -= covariances[p] * lower[q]
                    covariances[q] -= covariances[p] * lower[place]
        variances[k] = 1 / factor.pivots[k]
        for q in range(begin, end):
            variances[k] -= lower[q] * covariances[q]
            column[below[q]] = 0.0
