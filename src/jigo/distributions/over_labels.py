"""A distribution whose public methods take and give labels, while its formulas work on their positions."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from jigo.distributions.univariate import Answer, Univariate
from jigo.errors import JigoError
from jigo.expr import Value


class OverLabels(Univariate):
    """`labels` lists the outcomes by position, if it `has_labels`. Labels that are all numbers rise."""

    labels: Any

    def mode(self) -> Answer:
        return self.labels_at(super().mode())

    def sample(self, size: int | tuple[int, ...] | None = None, seed: Any = None) -> Answer:
        return self.labels_at(super().sample(size, seed))

    def at_probabilities(self, method: str, formula: Callable[[np.ndarray], Value], probabilities: Any) -> Answer:
        return self.labels_at(super().at_probabilities(method, formula, probabilities))

    def at_points(self, method: str, formula: Callable[[np.ndarray], Value], points: Any) -> Answer:
        if not self.has_labels or method not in ("logpdf", "pdf", "cdf", "sf"):
            return super().at_points(method, formula, points)
        if are_numbers(self.labels):
            # A number that is no label falls halfway between the positions of its neighbours.
            values = np.array(self.labels, dtype=float)
            return super().at_points(
                method, lambda x: formula((values.searchsorted(x) + values.searchsorted(x, "right") - 1) / 2), points
            )
        positions = {label: position for position, label in enumerate(self.labels)}
        try:
            if isinstance(points, tuple) and points in positions:  # one label, which NumPy would take for several
                points = np.fromiter([points], dtype=object).reshape(())
            found = np.vectorize(positions.__getitem__, otypes=[float])(np.asarray(points, dtype=object))
        except (KeyError, TypeError) as error:
            raise JigoError(f"{self.family}.{method} takes one of the labels {self.labels}, not {error}.") from None
        return super().at_points(method, formula, found)

    def labels_at(self, positions: Answer) -> Answer:
        if not self.has_labels:
            return positions
        if np.ndim(positions) == 0:
            return self.labels[int(positions)]
        labels = np.array(self.labels) if are_numbers(self.labels) else np.fromiter(self.labels, dtype=object)
        return labels[positions.astype(np.intp)]


def are_numbers(labels: list[Any]) -> bool:
    return all(isinstance(label, Real) for label in labels)
