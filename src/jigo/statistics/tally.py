"""Rows of no assumed family, as each cell's first four moments, which merge exactly (Pébay, 2008)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from jigo.statistics.accumulator import Accumulator

# The (a, b) of each sum. The fourth moment says how well the rows show their own variance.
ORDERS = [(a, b) for a in range(5) for b in range(5 - a)]


class Tally(Accumulator):
    """Each row has a value x and a weight w, such as a share of successes and its trials.

    `mean` is each cell's weighted mean. With e = w·(x − mean), `sum(a, b)` is its Σ eᵃ wᵇ, for a + b ≤ 4.
    Rows of weight 0 are only counted, in `zeros`. `negative` is the total of the values below 0.
    """

    @classmethod
    def of(cls, value: np.ndarray, weight: np.ndarray, cell: np.ndarray, cells: int, copies: Any = 1.0) -> Self:
        is_zero, copies = weight == 0, np.broadcast_to(copies, len(cell))
        zeros = np.bincount(cell, copies * is_zero, cells).astype(float)
        value, weight, cell, copies = (x.compress(~is_zero) for x in (value, weight, cell, copies))
        mean = _mean(value, weight * copies, cell, cells)
        residual, power = weight * (value - mean[cell]), copies
        sums: dict[tuple[int, int], np.ndarray] = {}
        is_weighted = (weight != 1).any()
        with np.errstate(over="ignore", invalid="ignore"):
            for a, b in ORDERS:
                if not b:
                    term = power = power * residual if a else power
                elif is_weighted:
                    term = term * weight
                sums[a, b] = np.bincount(cell, term, cells) if is_weighted or not b else sums[a, 0]
        return cls.of_sums(
            mean, lambda a, b: sums[a, b], zeros, np.bincount(cell, copies * np.minimum(value, 0), cells)
        )

    @classmethod
    def of_sums(
        cls, mean: np.ndarray, sum_: Callable[[int, int], np.ndarray], zeros: np.ndarray, negative: np.ndarray
    ) -> Self:
        sums = np.array([sum_(a, b) for a, b in ORDERS], float).T
        return cls({"cell": np.arange(len(mean)), "mean": mean, "sums": sums, "zeros": zeros, "negative": negative}, 0)

    @classmethod
    def alike(cls, value: float, count: np.ndarray) -> Self:
        """For each cell, `count` rows of one value and of weight 1."""
        mean = np.full(len(count), value, float)
        return cls.of_sums(mean, lambda a, _: count * (a == 0), 0 * count, count * min(value, 0))

    def merged(self) -> Self:
        """One pseudo-row for each cell up to the last, in order."""
        cell = self.arrays["cell"]
        mean = _mean(self.mean, self.weight, cell, cells := cell.max(initial=-1) + 1)
        shift = self.mean - mean[cell]

        def moved(a: int, b: int) -> np.ndarray:
            """About the new mean, each e becomes e + shift·w."""
            terms = (math.comb(a, j) * shift ** (a - j) * self.sum(j, a - j + b) for j in range(a + 1))
            return np.bincount(cell, sum(terms), cells)

        with np.errstate(over="ignore", invalid="ignore"):
            return self.of_sums(mean, moved, *(np.bincount(cell, x, cells) for x in (self.zeros, self.negative)))

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, cells: np.ndarray) -> Self:
        return self.of_sums(
            self.mean[cells], lambda a, b: self.sum(a, b)[cells], self.zeros[cells], self.negative[cells]
        )

    def sum(self, a: int, b: int = 0) -> np.ndarray:
        return self.arrays["sums"][:, ORDERS.index((a, b))]

    @property
    def mean(self) -> np.ndarray:
        return self.arrays["mean"]

    @property
    def zeros(self) -> np.ndarray:
        return self.arrays["zeros"]

    @property
    def negative(self) -> np.ndarray:
        return self.arrays["negative"]

    @property
    def rows(self) -> np.ndarray:
        return self.sum(0) + self.zeros

    @property
    def weight(self) -> np.ndarray:
        return self.sum(0, 1)

    @property
    def total(self) -> np.ndarray:
        return self.weight * self.mean

    @property
    def squares(self) -> np.ndarray:
        return self.sum(2)

    def overall(self) -> Self:
        return self.renumbered(np.zeros(len(self), np.intp)).merged()

    def with_zeros(self) -> Self:
        """The rows of weight 0 become values of 0."""
        return (self.of_sums(self.mean, self.sum, 0 * self.zeros, self.negative) + self.alike(0, self.zeros)).merged()


def _mean(value: np.ndarray, weight: np.ndarray, cell: np.ndarray, cells: int) -> np.ndarray:
    """Taken about one of each cell's values, so that equal values leave no residual."""
    total, origin = np.bincount(cell, weight, cells), np.zeros(cells)
    origin[cell[weight > 0]] = value[weight > 0]
    return origin + np.bincount(cell, weight * (value - origin[cell]), cells) / np.where(total > 0, total, 1)
