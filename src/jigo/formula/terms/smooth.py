"""s(x) and s(x, z): a thin plate regression spline whose smoothness is learnt (Wood, 2003).

Its straight part gets ordinary coefficients. The rest is turned so that its penalty is a sum of squares, which makes
its weights independent Normals of one unknown sd. Unlike mgcv, each predictor is standardised, so units do not matter.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from jigo.distributions import HalfStudentT, Normal
from jigo.formula.scales import WIDTH, rounded
from jigo.formula.syntax import Node
from jigo.formula.terms.term import CallTerm, Contribution, Frozen, Scope
from jigo.limits import CACHE_BLOCK
from jigo.model import prior
from jigo.numerics.blas import one_blas_thread

MOST_SIZE, MOST_LABELS = 200, 50
KNOTS_FOR_EACH_COLUMN = 6


class SmoothTerm(CallTerm):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.inputs = [self._take("x", "z", keywords=("k",)), *filter(None, [self._given.get("z")])]
        if not self.inputs[-1].columns():
            raise self.inputs[-1].error("A second argument is a second predictor. For the basis's size, write k=.")
        self._straight = 1 + len(self.inputs)
        self._size = self._count("k", 20 * len(self.inputs), self._straight + 1, MOST_SIZE)

    def learn(self, values: list[Any]) -> Frozen:
        x = self._numbers(values, least=3)
        centre, scale = x.mean(axis=0), x.std(axis=0)
        points, _, counts = _distinct((x - centre) / scale)
        knots = _knots(points, KNOTS_FOR_EACH_COLUMN * self._size)
        if np.linalg.matrix_rank(_with_ones(knots), 1e-8) < self._straight or len(knots) <= self._straight:
            raise self.node.error("Its two predictors lie on one line, so there is no surface to fit. Use one of them.")
        with one_blas_thread():
            sizes, vectors = np.linalg.eigh(_radial(knots, knots))
            kept = np.argsort(-abs(sizes))[: self._size]
            # The weights on the knots must be orthogonal to the straight part, which the penalty leaves free.
            free = np.linalg.qr(vectors[:, kept].T @ _with_ones(knots), mode="complete")[0][:, self._straight :]
            penalties, turn = np.linalg.eigh(free.T * sizes[kept] @ free)
            is_kept = penalties > 1e-13 * penalties.max()
            weights = vectors[:, kept] @ free @ (turn[:, is_kept] / np.sqrt(penalties[is_kept]))
            # On the fitted rows it is orthogonal to the straight part, and has a variance of 1 for an sd of 1.
            curves, share = _curves(points, knots, weights), np.sqrt(counts / len(x))[:, None]
            trend = np.linalg.lstsq(share * _with_ones(points), share * curves)[0]
            size = np.linalg.norm(share * (curves - _with_ones(points) @ trend))
        return {"centre": centre, "scale": scale, "knots": knots, "weights": weights / size, "trend": trend / size}

    def basis(self, values: list[Any], frozen: Frozen) -> np.ndarray:
        points, places, _ = _distinct((self._numbers(values) - frozen["centre"]) / frozen["scale"])
        curves = _curves(points, frozen["knots"], frozen["weights"]) - _with_ones(points) @ frozen["trend"]
        return np.column_stack([points * frozen["scale"], curves])[places]

    def suffixes(self, frozen: Frozen) -> list[str]:
        return ["slope"] if len(self.inputs) == 1 else ["slope1", "slope2"]

    def declare(self, scope: Scope, frozen: Frozen) -> Contribution:
        """A curve with many turns needs an sd of many units, so the prior has a heavy tail."""
        name, curves = scope.named(self.name), scope.column(self.name)
        default = HalfStudentT(3, rounded(WIDTH * scope.unit))
        if not self.by:
            return Contribution(curves @ prior(name, Normal(0, scope.prior(f"sd({name})", default)), curves.columns))
        if len(labels := scope.labels(self.by.value)) > MOST_LABELS:
            raise self.by.error(f"by= takes a category of up to {MOST_LABELS} labels, and this has {len(labels):,}.")
        by = scope.column(self.by.value)
        weights = prior(name, Normal(0, scope.prior(f"sd({name})", default, by)), (by, curves.columns))
        return Contribution(curves @ weights[by])


def _with_ones(x: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(x)), x])


def _distinct(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its distinct rows, where each row is among them, and their counts. As complex numbers, pairs sort quickly."""
    flat = x[:, 0] if x.shape[1] == 1 else x[:, 0] + 1j * x[:, 1]
    _, first, places, counts = np.unique(flat, True, True, True)
    return x[first], places, counts


def _knots(points: np.ndarray, most: int) -> np.ndarray:
    """Knots that follow the points' density: evenly spaced in their order along a line, or else a fixed sample."""
    if len(points) <= most:
        return points
    if points.shape[1] == 1:
        return points[np.linspace(0, len(points) - 1, most).round().astype(np.intp)]
    return points[np.random.default_rng(0).choice(len(points), most, replace=False)]


def _radial(points: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """r³ on a line, and r² log r on a plane."""
    squares = sum(np.subtract.outer(x, at) ** 2 for x, at in zip(points.T, knots.T, strict=True))
    return squares * (np.sqrt(squares) if points.shape[1] == 1 else np.log(squares + 1e-300) / 2)


def _curves(points: np.ndarray, knots: np.ndarray, weights: np.ndarray) -> np.ndarray:
    pieces = np.array_split(points, 1 + len(points) * len(knots) // CACHE_BLOCK)
    return np.concatenate([_radial(each, knots) @ weights for each in pieces])
