"""The scales of the default priors: from how far the columns vary, and wider wherever the data ask for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from jigo.formula.pilot import Pilot, Response

if TYPE_CHECKING:
    from jigo.formula.design import DesignColumn

# A coefficient's prior sd, in units of the response for each spread of its column.
WIDTH = 2.5
# A prior's scale is at least this many times its pilot estimate. It then pulls an estimate of z standard errors by
# at most 1 / (4z) of one.
ROOM = 2


class Scales:
    """`fixed` has the prior sd of each fixed column, and `varying` a scale for each column of each group.

    `level` is where the response lies on the scale of the link, and `unit` is a large change there.
    `has_level` says whether the fixed terms have an intercept, or categories that stand for one.
    """

    def __init__(
        self,
        response: Response,
        columns: Sequence[DesignColumn],
        groups: Sequence[tuple[np.ndarray, Sequence[DesignColumn]]],
        has_level: bool,
        level_and_unit: tuple[float, float] | None = None,
    ) -> None:
        self._link, self._y, self._trials, self._offset = response
        link, y = response.link, response.y
        self._has_intercept = bool(columns) and columns[0].symbol is None
        self._slopes = _matrix(columns[self._has_intercept :], len(y))
        self._groups = [(codes, _matrix(each, len(y))) for codes, each in groups]
        self._names, self._varying_names = [x.name for x in columns], [[x.name for x in each] for _, each in groups]
        self.level, self.unit = level_and_unit or self._level_and_unit()
        # Without an intercept, the other terms must reach the response's level.
        far = math.hypot(self.level, self.unit)
        self.noise, reach = self.unit if has_level else far, WIDTH * (self.unit if self._has_intercept else far)
        sizes, is_aliased = spreads(self._slopes, self._has_intercept, link != "identity")
        self.aliased = [x.name for x, flag in zip(columns[self._has_intercept :], is_aliased, strict=True) if flag]
        self.fixed = np.append([reach] * self._has_intercept, reach / sizes)
        self.varying = [self.noise / spreads(values, False, link != "identity")[0] for _, values in self._groups]

    def _level_and_unit(self) -> tuple[float, float]:
        """Of counts."""
        y, offset = self._y, self._offset
        total = abs(y).sum()
        if self._link == "log":
            return math.log(total + 0.5) - logsumexp(offset), 1
        trials = np.broadcast_to(self._trials, y.shape).sum()
        return math.log((total + 0.5) / (abs(trials - total) + 0.5)) - offset.mean(), 1

    def widen_for_outliers(self) -> None:
        """To suit the bulk of each column, since a link or a Student-t can all but ignore the rows far out."""
        first = self._has_intercept
        ratios, shifts = _against_bulk(self._slopes, centre=first)
        self.fixed[first:] *= ratios
        if first:  # those rows also move the predictors' means away from where the response is known
            self.fixed[0] = math.hypot(self.fixed[0], *(shifts * self.fixed[1:]))
        for scales, (_, values) in zip(self.varying, self._groups, strict=True):
            scales *= _against_bulk(values, centre=False)[0]

    def widen_for_effects(self) -> None:
        """To leave room for whatever a pilot fit finds."""
        first, unit = self._has_intercept, self.unit
        X = np.column_stack([np.ones((len(self._y), int(first))), self._slopes - first * self._slopes.mean(axis=0)])
        varying = [
            (codes, x * (scale / unit))
            for (codes, values), scales in zip(self._groups, self.varying, strict=True)
            for x, scale in zip(values.T, scales, strict=True)
        ]
        y, offset = self._y, self._offset + first * self.level
        if self._link == "identity":
            y, offset = (y - offset) / unit, np.zeros(len(y))
        pilot = Pilot(Response(self._link, y, self._trials, offset), X * (self.fixed / unit), varying)
        coefficients, sds = pilot.estimates(first)
        self.fixed *= np.fmax(1, ROOM * abs(coefficients))
        for scales, names, (_, values) in zip(self.varying, self._varying_names, self._groups, strict=True):
            added, sds = scales * np.fmax(0, ROOM * sds[: len(scales)] - 1), sds[len(scales) :]
            scales += added
            # The groups' mean is known no better than they agree, and nor is what it adds at the predictors' means.
            self.fixed = np.fmax(self.fixed, [added[names.index(x)] if x in names else 0 for x in self._names])
            self.fixed[:first] = np.fmax(self.fixed[:first], ROOM * abs(added * values.mean(axis=0)).max())


def rounded(value: float) -> float:
    """To the two digits that a printed prior has."""
    return float(f"{value:.2g}")


def _matrix(columns: Sequence[DesignColumn], rows: int) -> np.ndarray:
    return np.array([each.values for each in columns], float).reshape(len(columns), rows).T


def _against_bulk(values: np.ndarray, centre: bool) -> tuple[np.ndarray, np.ndarray]:
    """How many times each column's spread is that of its bulk, and how far its mean is from the bulk's.

    The bulk is the column clipped at three times the upper quartile of its distances from the median, not counting
    distances of 0. That is 3.5 sds of a Normal column, and leaves one of two values as it is.
    """
    ratios, shifts = np.ones(values.shape[1]), np.zeros(values.shape[1])
    for at, x in enumerate(values.T):
        distances = abs(x - (median := np.median(x)))
        if distances.any():
            reach = 3 * np.quantile(distances[distances > 0], 0.75, method="lower")
            bulk = x.clip(median - reach, median + reach)
            sizes = [each.std() if centre else np.linalg.norm(each) for each in (x, bulk)]
            ratios[at], shifts[at] = max(sizes[0] / sizes[1], 1), x.mean() - bulk.mean()
    return ratios, shifts


def spreads(values: np.ndarray, centre: bool, by_range: bool) -> tuple[np.ndarray, np.ndarray]:
    """How far each column varies apart from the others, and whether it does not at all.

    A prior of so many units per spread is as weak for x and x² as for unrelated columns. `by_range` counts a
    column of two values as if each were as common as the other.
    """
    if not values.shape[1]:
        return np.empty(0), np.empty(0, bool)
    span, largest = np.ptp(values, axis=0), abs(values).max(axis=0)
    is_flat = (span if centre else largest) <= 1e-14 * largest
    shifted = np.where(is_flat, 0, values - values.mean(axis=0) * centre)
    size = np.where(is_flat, np.where(largest > 0, largest, 1), np.sqrt((shifted**2).mean(axis=0)))
    _, singular, directions = np.linalg.svd(np.linalg.qr(shifted / (size * math.sqrt(len(values))), mode="r"))
    rank = (singular > 1e-11).sum()
    is_aliased = (directions[rank:] ** 2).sum(axis=0) > 1e-8
    inflation = ((directions[:rank] / singular[:rank, None]) ** 2).sum(axis=0)
    if by_range:
        is_binary = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
        size = np.where(is_binary, np.maximum(size, span / 2), size)
    return size / np.sqrt(np.maximum(inflation, 1)), is_aliased
