"""A user's table as the few totals that an analysis needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jigo.posterior.history.updating import is_lazy
from jigo.records import record
from jigo.tables import Labels, Table


def read(data: Any, numbers: Sequence[str], keys: Mapping[str, Labels | None], counts: Sequence[str] = ()) -> Table:
    """Those columns of a table, a path or a lazy query. With each key go the labels that it had before."""
    names = [*keys, *numbers]
    if is_lazy(data):
        from jigo.tables.scans import Scan

        data = Scan(data, names, keys, counts).table()
    return Table(data, names)


@record
class Tally:
    """Row i is of `labels[code[i]]`, and stands for `size` visitors, days or rows.

    Its results have a total `weight`, a weighted `mean`, and a weighted sum of `squares` about that mean.
    """

    labels: list
    code: np.ndarray
    size: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    squares: np.ndarray

    @property
    def total(self) -> np.ndarray:
        return self.weight * self.mean

    def by_label(self) -> Tally:
        """One row for each label."""
        count = len(self.labels)

        def summed(values: np.ndarray) -> np.ndarray:
            return np.bincount(self.code, values, count)

        weight, origin = summed(self.weight), np.zeros(count)
        origin[self.code[self.weight > 0]] = self.mean[self.weight > 0]  # so that equal values have no squares
        mean = origin + summed(self.weight * (self.mean - origin[self.code])) / np.where(weight > 0, weight, 1)
        squares = summed(self.squares + self.weight * (self.mean - mean[self.code]) ** 2)
        return Tally(self.labels, np.arange(count), summed(self.size), weight, mean, squares)

    def overall(self) -> Tally:
        return Tally([None], 0 * self.code, self.size, self.weight, self.mean, self.squares).by_label()

    def extended(self, other: Tally, column: str) -> Tally:
        """The rows of both. New labels go last."""
        old, new = Labels(self.labels), Labels(other.labels)
        old.check_new(new, column)
        places = old.positions(new)
        labels = self.labels + [label for label, place in zip(new, places, strict=True) if place < 0]
        places[places < 0] = np.arange(len(old), len(labels))
        parts = (
            np.concatenate([vars(self)[name], vars(other)[name]]) for name in ("size", "weight", "mean", "squares")
        )
        return Tally(labels, np.concatenate([self.code, places[other.code]]), *parts)
