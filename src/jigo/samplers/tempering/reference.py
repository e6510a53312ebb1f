"""A mixture that can be drawn from and evaluated: Normals, and products of one histogram for each coordinate.

The Normals follow correlations and modes. A product follows each coordinate's own shape, such as a spike on a slab, and
has Pareto tails, so the mixture leaves no place out of reach.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jigo.numerics.gaussian import Gaussian
from jigo.samplers.compiling import compiled, inner
from jigo.samplers.streams import fill_normal, new_stream, uniform
from jigo.samplers.vectors import Vector, dot, shifted, start_of

BINS = 64  # of equal mass, in each histogram. The first and the last are its tails.
MOST_DENSE = 64  # dimensions, past which the Normals have no correlations
FAR_BELOW = 40.0  # a term that is this far below the largest adds nothing to their sum


class Reference(NamedTuple):
    """The Normals come first in `log_weights` and `cumulative`, and then the products.

    A row of `roots` or `inverses` ends on the diagonal, and holds either the whole lower triangle or that one number.
    `knots` is shaped (product, coordinate, BINS + 1). Its first and last give the tails their widths.
    """

    means: np.ndarray
    roots: np.ndarray
    inverses: np.ndarray
    log_peaks: np.ndarray  # each Normal's log density at its mean
    knots: np.ndarray
    log_weights: np.ndarray
    cumulative: np.ndarray

    @property
    def work(self) -> float:
        """Roughly, the operations in one evaluation."""
        return self.roots.size / 2 + 40 * self.knots[..., 0].size + 20 * len(self.log_weights)

    def draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        out = np.empty((count, size := self.knots.shape[1]))
        _draw_each(self, new_stream(np.random.SeedSequence(random.integers(2**63))), np.empty(size), out)
        return out

    def log_terms(self, points: np.ndarray) -> np.ndarray:
        """For each point, the log of each weighted component's density, and last the log of their sum."""
        out = np.empty((len(points), len(self.log_weights) + 1))
        _terms_of_each(self, np.ascontiguousarray(points, float), np.empty(points.shape[1]), out)
        return out

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        return self.log_terms(points)[:, -1]


def mixture_of(normals: Sequence[Gaussian], knots: np.ndarray, weights: np.ndarray) -> Reference:
    """Each root is a vector of sds, or is lower triangular. The weights need not sum to 1."""
    size = knots.shape[1]
    width = size if size <= MOST_DENSE else 1
    roots, inverses = np.zeros((2, len(normals), size, width))
    rows, columns = np.tril_indices(width)
    for k, each in enumerate(normals):
        if each.root.ndim == 1 or width == 1:
            roots[k, :, -1], inverses[k, :, -1] = each.sd, 1 / each.sd
        else:
            roots[k, rows, columns - rows - 1] = each.root[rows, columns]
            inverses[k, rows, columns - rows - 1] = each.inverse_root[rows, columns]
    means = np.array([each.mean for each in normals], float).reshape(-1, size)
    log_peaks = -np.log(roots[:, :, -1]).sum(1) - size * math.log(2 * math.pi) / 2
    shares = weights / weights.sum()
    return Reference(means, roots, inverses, log_peaks, np.ascontiguousarray(knots), np.log(shares), shares.cumsum())


def histograms(points: np.ndarray) -> np.ndarray:
    """The knots of one product, from points shaped (count, coordinate)."""
    ordered = np.sort(points.T, axis=1)
    knots = ordered[:, np.linspace(0, len(points) - 1, BINS + 1).round().astype(int)]
    least = 1e-9 * (knots[:, -2:-1] - knots[:, 1:2]) + 1e-14 * np.abs(knots[:, 1:]) + 1e-300  # a bin needs a width
    return np.column_stack([knots[:, 0], knots[:, :1] + np.maximum(np.diff(knots), least).cumsum(1)])


@inner
def histogram_density(knots: Vector, x: float) -> float:
    """Of one coordinate, times BINS."""
    if x < knots[1] or x >= knots[BINS - 1]:
        edge, end = (knots[1], knots[0]) if x < knots[1] else (knots[BINS - 1], knots[BINS])
        width = abs(end - edge) / 2
        return width / (width + abs(x - edge)) ** 2
    lower, step = 0, BINS // 2
    while step:
        lower += step * (x >= knots[lower + step])
        step //= 2
    return 1 / (knots[lower + 1] - knots[lower])


@inner
def histogram_draw(knots: Vector, stream: Vector) -> float:
    number, within = int(BINS * uniform(stream)), uniform(stream)
    if 0 < number < BINS - 1:
        return knots[number] + within * (knots[number + 1] - knots[number])
    edge, end = (knots[1], knots[0]) if number == 0 else (knots[BINS - 1], knots[BINS])
    return edge + (end - edge) / 2 * within / (1 - within)


@inner
def knots_of(reference: Reference, product: int, coordinate: int) -> Vector:
    return shifted(start_of(reference.knots), (product * reference.knots.shape[1] + coordinate) * (BINS + 1))


@inner
def row_times(matrices: np.ndarray, k: int, i: int, vector: Vector) -> float:
    """Row i of Normal k's triangle, times a vector."""
    _, size, width = matrices.shape
    count = width if width <= i else i + 1
    row = shifted(start_of(matrices), (k * size + i + 1) * width - count)
    return dot(row, shifted(vector, i + 1 - count), count)


@inner
def log_reference(reference: Reference, x: Vector, terms: Vector, offset: Vector) -> float:
    """The log density. Each component's log term goes to `terms`, and `offset` is room for one point."""
    normals, (products, size, _) = len(reference.means), reference.knots.shape
    largest = -np.inf
    for k in range(normals + products - 1, -1, -1):
        term = reference.log_weights[k]
        if k < normals:
            term += reference.log_peaks[k]
            for i in range(size):
                offset[i] = x[i] - reference.means[k, i]
                term -= row_times(reference.inverses, k, i, offset) ** 2 / 2
                if term < largest - FAR_BELOW:
                    break
        else:
            product = 1.0
            for i in range(size):
                product *= histogram_density(knots_of(reference, k - normals, i), x[i]) / BINS
                if i == size - 1 or not 1e-100 < product < 1e100:
                    term, product = term + math.log(product), 1.0
        terms[k] = term
        largest = term if term > largest else largest
    total = 0.0
    for k in range(normals + products):
        if terms[k] > largest - FAR_BELOW:
            total += math.exp(terms[k] - largest)
    return largest + math.log(total)


@inner
def component_draw(reference: Reference, stream: Vector) -> int:
    chance, k = uniform(stream), 0
    while k < len(reference.cumulative) - 1 and chance >= reference.cumulative[k]:
        k += 1
    return k


@inner
def place(reference: Reference, k: int, noise: Vector, stream: Vector, out: Vector) -> None:
    """A point of component k: where a Normal maps `noise`, or else a fresh draw of a product."""
    normals = len(reference.means)
    for i in range(reference.knots.shape[1]):
        if k < normals:
            out[i] = reference.means[k, i] + row_times(reference.roots, k, i, noise)
        else:
            out[i] = histogram_draw(knots_of(reference, k - normals, i), stream)


@compiled
def _draw_each(reference: Reference, stream: np.ndarray, noise: np.ndarray, out: np.ndarray) -> None:
    count, size = out.shape
    state = start_of(stream)
    for i in range(count):
        fill_normal(state, start_of(noise), size)
        place(reference, component_draw(reference, state), start_of(noise), state, shifted(start_of(out), i * size))


@compiled
def _terms_of_each(reference: Reference, points: np.ndarray, offset: np.ndarray, out: np.ndarray) -> None:
    (count, size), width = points.shape, out.shape[1]
    for i in range(count):
        x, terms = shifted(start_of(points), i * size), shifted(start_of(out), i * width)
        terms[width - 1] = log_reference(reference, x, terms, start_of(offset))
