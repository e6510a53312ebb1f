"""All that an analysis needs of its rows: a few moments for each label, which merge exactly (Pébay, 2008)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo.records import record

# The fourth moment says how well the rows show their own variance.
DEGREE = 4


@record
class Tally:
    """Each row has a value x and a weight w, such as a share of successes and its trials.

    `mean` is each label's weighted mean. With e = w·(x − mean), `sums[a][b]` is its Σ eᵃ wᵇ, for a + b ≤ 4.
    Rows of weight 0 are only counted, in `zeros`. `negative` is the total of the values below 0.
    """

    mean: np.ndarray
    sums: list[np.ndarray]
    zeros: np.ndarray
    negative: np.ndarray

    @staticmethod
    def of(value: np.ndarray, weight: np.ndarray, code: np.ndarray, labels: int) -> Tally:
        """Row i has the label at `code[i]`."""
        is_zero = weight == 0
        zeros = np.bincount(code[is_zero], minlength=labels).astype(float)
        value, weight, code = value[~is_zero], weight[~is_zero], code[~is_zero]
        mean = _mean(value, weight, code, labels)
        residual, power, sums = weight * (value - mean[code]), np.ones(len(code)), []
        with np.errstate(over="ignore", invalid="ignore"):
            for a in range(DEGREE + 1):
                term, found = power, []
                for _ in range(DEGREE + 1 - a):
                    found.append(np.bincount(code, term, labels))
                    term = term * weight
                sums.append(np.array(found, float))
                power = power * residual
        return Tally(mean, sums, zeros, np.bincount(code, np.minimum(value, 0), labels))

    @staticmethod
    def alike(value: float, count: np.ndarray) -> Tally:
        """For each label, `count` rows of one value and of weight 1."""
        sums = [np.tile(count * (a == 0), (DEGREE + 1 - a, 1)) for a in range(DEGREE + 1)]
        return Tally(np.full(len(count), value), sums, 0 * count, count * min(value, 0))

    @staticmethod
    def merged(tallies: Sequence[Tally], code: np.ndarray, labels: int) -> Tally:
        """The labels of all the tallies, one after another, go to those at `code`."""
        own = np.concatenate([each.mean for each in tallies])
        sums = [np.hstack([each.sums[a] for each in tallies]) for a in range(DEGREE + 1)]
        mean = _mean(own, sums[0][1], code, labels)
        shift = own - mean[code]

        def moved(a: int, b: int) -> np.ndarray:
            """About the new mean, each e becomes e + shift·w."""
            terms = (math.comb(a, j) * shift ** (a - j) * sums[j][a - j + b] for j in range(a + 1))
            return np.bincount(code, sum(terms), labels)

        with np.errstate(over="ignore", invalid="ignore"):
            found = [np.array([moved(a, b) for b in range(DEGREE + 1 - a)]) for a in range(DEGREE + 1)]
        zeros, negative = (np.concatenate([vars(each)[name] for each in tallies]) for name in ("zeros", "negative"))
        return Tally(mean, found, np.bincount(code, zeros, labels), np.bincount(code, negative, labels))

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, labels: np.ndarray) -> Tally:
        return Tally(self.mean[labels], [x[:, labels] for x in self.sums], self.zeros[labels], self.negative[labels])

    @property
    def rows(self) -> np.ndarray:
        return self.sums[0][0] + self.zeros

    @property
    def weight(self) -> np.ndarray:
        return self.sums[0][1]

    @property
    def total(self) -> np.ndarray:
        return self.weight * self.mean

    @property
    def squares(self) -> np.ndarray:
        return self.sums[2][0]

    def overall(self) -> Tally:
        return Tally.merged([self], np.zeros(len(self), np.intp), 1)

    def with_zeros(self) -> Tally:
        """The rows of weight 0 become values of 0."""
        parts = [replace(self, zeros=0 * self.zeros), Tally.alike(0, self.zeros)]
        return Tally.merged(parts, np.tile(np.arange(len(self)), 2), len(self))


def _mean(value: np.ndarray, weight: np.ndarray, code: np.ndarray, labels: int) -> np.ndarray:
    """Taken about one of each label's values, so that equal values leave no residual."""
    total, origin = np.bincount(code, weight, labels), np.zeros(labels)
    origin[code[weight > 0]] = value[weight > 0]
    return origin + np.bincount(code, weight * (value - origin[code]), labels) / np.where(total > 0, total, 1)
