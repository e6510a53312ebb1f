"""A procedure's risk or coverage, as numbers and as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo.display import Grid, format_number
from jigo.display.view import View
from jigo.errors import JigoError

_MOST_ROWS = 40


class Performance(View):
    """`value` and its `error` at each true value in `at`: arrays for a list of those, and otherwise floats.

    `method` is "exact", "quadrature" or "monte carlo", where the error is a standard error. A Bayes
    risk is one number, and its `at` is None.
    """

    def __init__(
        self, measure: str, truth: str, at: Any, value: Any, error: Any, method: str, notes: Sequence[str]
    ) -> None:
        self.at, self.value, self.error, self.method = at, value, error, method
        self._measure, self._truth, self._notes = measure, truth, notes

    def __float__(self) -> float:
        if np.ndim(self.value):
            raise JigoError(f"This holds the {self._measure} at each of a list of true values. Take its .value.")
        return self.value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype=dtype)

    def _shown(self) -> Grid:
        is_simulated = self.method == "monte carlo"
        labels = ["over its prior"] if self.at is None else [f"{each:.10g}" for each in np.ravel(self.at)]
        rows = [
            [label, format_number(value, error if is_simulated else None), *[f"{error:.2g}"] * is_simulated]
            for label, value, error in zip(labels, np.ravel(self.value), np.ravel(self.error), strict=True)
        ]
        headers = [f"true {self._truth}", self._measure, *["mcse"] * is_simulated]
        if len(rows) > _MOST_ROWS:
            rows[_MOST_ROWS // 2 : -_MOST_ROWS // 2] = [["…"] * len(headers)]
        return Grid(headers, rows, notes=self._notes)
