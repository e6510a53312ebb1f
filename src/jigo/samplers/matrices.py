"""The linear algebra of adaptation, on the rows of contiguous matrices.

BLAS and LAPACK would round differently on different numbers of cores, so that a seed would not fix the
draws, and their idle threads would spin on the cores that the chains need.
"""

import numpy as np

from jigo.samplers.compiling import compiled
from jigo.samplers.vectors import add_multiple, dot, set_multiple, shifted, start_of

SWEEPS = 30


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a · bᵀ"""
    out = np.empty((len(a), len(b)))
    _dots(np.ascontiguousarray(a), np.ascontiguousarray(b), out)
    return out


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a · b"""
    out = np.zeros((len(a), b.shape[1]))
    _product(np.ascontiguousarray(a), np.ascontiguousarray(b), out)
    return out


def orthonormalised(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(Q, R) with rows = Rᵀ·Q, by Gram-Schmidt done twice. A dependent row gives a row of zeros."""
    basis, triangle = np.array(rows, order="C"), np.zeros((len(rows), len(rows)))
    _gram_schmidt(basis, triangle)
    return basis, triangle


def singular(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Singular values, and right singular vectors as rows. Jacobi's method keeps the small ones accurate."""
    vectors, values = np.array(rows, order="C"), np.empty(len(rows))
    _jacobi(vectors, values)
    return values, vectors


@compiled
def _dots(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    size = a.shape[1]
    for i in range(len(a)):
        for j in range(len(b)):
            out[i, j] = dot(shifted(start_of(a), i * size), shifted(start_of(b), j * size), size)


@compiled
def _product(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    size = b.shape[1]
    for j in range(len(b)):
        for i in range(len(a)):
            add_multiple(shifted(start_of(out), i * size), a[i, j], shifted(start_of(b), j * size), size)


@compiled
def _gram_schmidt(rows: np.ndarray, triangle: np.ndarray) -> None:
    size = rows.shape[1]
    for i in range(len(rows)):
        row = shifted(start_of(rows), i * size)
        before = dot(row, row, size)
        for k in range(2 * i):
            earlier = shifted(start_of(rows), k % i * size)
            overlap = dot(row, earlier, size)
            triangle[k % i, i] += overlap
            add_multiple(row, -overlap, earlier, size)
        after = dot(row, row, size)
        triangle[i, i] = np.sqrt(after)
        set_multiple(row, 1.0 / triangle[i, i] if after > 1e-30 * before else 0.0, row, size)


@compiled
def _jacobi(rows: np.ndarray, norms: np.ndarray) -> None:
    """Rotate pairs of rows until all are orthogonal, then divide each by its norm."""
    size = rows.shape[1]
    for _ in range(SWEEPS):
        for i in range(len(rows)):
            a = shifted(start_of(rows), i * size)
            norms[i] = dot(a, a, size)
        rotated = False
        for i in range(len(rows)):
            for j in range(i):
                a, b = shifted(start_of(rows), i * size), shifted(start_of(rows), j * size)
                overlap = dot(a, b, size)
                if overlap * overlap > 1e-26 * abs(norms[i] * norms[j]):
                    rotated = True
                    gap = 0.5 * (norms[j] - norms[i])
                    root = np.sqrt(gap * gap + overlap * overlap)
                    tangent = overlap / (gap + root if gap > 0.0 else gap - root)
                    cosine = 1.0 / np.sqrt(1.0 + tangent * tangent)
                    for k in range(size):
                        a[k], b[k] = cosine * (a[k] - tangent * b[k]), cosine * (b[k] + tangent * a[k])
                    norms[i] -= tangent * overlap
                    norms[j] += tangent * overlap
        if not rotated:
            break
    for i in range(len(rows)):
        a = shifted(start_of(rows), i * size)
        norms[i] = np.sqrt(dot(a, a, size))
        set_multiple(a, 1.0 / norms[i] if norms[i] > 0.0 else 0.0, a, size)
