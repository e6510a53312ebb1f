"""Quadratic stand-ins for rows that are not Gaussian, as weighted residuals like any others.

A row's log density ℓ(η) is matched in its mean gradient and curvature, over the spread that its predictors η have.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from jigo.numerics.sparse.design import SparseDesign
from jigo.records import record

# Three points this many sds apart give the mean of a polynomial of degree 5 under a Normal.
NODE = 3**0.5
# A row with no curvature is given enough to put its stand-in's top within 1/√FLATTEST of its sds.
FLATTEST = 1e-8


@record
class RowGroup:
    """`places`, shaped (row, predictor), are the predictors' rows in the design. The first `moving` of them read x.

    The design has them in `units`, which are rows too. Those vary with θ, so that a stand-in's curvature does.
    `gradients` gives ∂ℓ/∂η from θ's values, and from η shaped (batch, row, predictor).
    """

    places: np.ndarray
    units: np.ndarray
    moving: int
    is_coupled: bool
    gradients: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def pairs(self) -> list[tuple[int, int]]:
        """Stand-in k reads predictor j."""
        width = self.places.shape[1]
        return [(k, j) for k in range(self.moving) for j in range(k, width if self.is_coupled else k + 1)]


class StandIns:
    """The design has the `exact` residuals first, then the groups' predictors, and last their units."""

    def __init__(self, design: SparseDesign, exact: int, groups: Sequence[RowGroup]) -> None:
        self.design, self.groups = design, groups
        self.predictors, self._exact = design.rows(slice(exact, None)), design.matrix[:exact]
        rows, columns, count = [np.zeros(0, int)], [np.zeros(0, int)], 0
        for group in groups:
            own = count + np.arange(len(group.places) * group.moving).reshape(-1, group.moving)
            rows += [*(own[:, k] for k, _ in group.pairs()), own.ravel()]
            columns += [*(group.places[:, j] for _, j in group.pairs()), group.units.repeat(group.moving)]
            count += own.size
        self._places = np.concatenate(rows).astype(np.int32), np.concatenate(columns).astype(np.int32)
        self._shape = count, self.predictors.matrix.shape[0]

    def predictors_at(self, multipliers: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The predictors themselves, and then their units."""
        found = self.predictors.residuals(multipliers, x)
        for group in self.groups:
            found[..., group.places] /= found[..., group.units, None]
        return found

    def pattern(self) -> SparseDesign:
        """A design with an entry wherever one may ever be."""
        return self._combined(np.ones(len(self._places[0])), abs(self.predictors.matrix))

    def fitted(self, values: np.ndarray, mean: np.ndarray, sd: np.ndarray, is_far: bool) -> SparseDesign:
        """At θ's `values`, for predictors with that mean and sd.

        Far from the fit, a curvature of the wrong sign counts by its size, which for Student's t is IRLS.
        """
        entries = [np.zeros(0)]
        for group in self.groups:
            centre = mean[group.places]
            gradient, curvature = _expected(
                group, values, centre, np.maximum(sd[group.places], 1e-6 * (1 + abs(centre)))
            )
            root, pull = _rooted(group, gradient, curvature, is_far)
            root, pull = root / mean[group.units, None, None], pull / mean[group.units, None]
            entries += [root[:, k, j] for k, j in group.pairs()]
            entries.append((-np.einsum("rkj,rj->rk", root, centre) - pull).ravel())
        return self._combined(np.concatenate(entries), self.predictors.matrix)

    def _combined(self, entries: np.ndarray, predictors: sparse.csr_array) -> SparseDesign:
        return self.design.stacking([self._exact, sparse.csr_array((entries, self._places), self._shape) @ predictors])


def _expected(group: RowGroup, values: np.ndarray, centre: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """E ℓ′ and −E ℓ″, by a step to each side in each predictor. Steps that leave the support are cut short."""
    width = centre.shape[1]
    signs = NODE * np.concatenate([np.zeros((1, width)), np.eye(width), -np.eye(width)])[:, None]
    gradients = group.gradients(values, centre + signs * sd)
    if (is_outside := ~np.isfinite(gradients).all((0, 2))).any():
        sd = np.where(is_outside[:, None], 1e-3 * sd, sd)
        gradients = np.nan_to_num(group.gradients(values, centre + signs * sd), posinf=0, neginf=0)
    middle, above, below = gradients[0], gradients[1 : 1 + width], gradients[1 + width :]
    curvature = (below - above).transpose(1, 0, 2) / (2 * NODE * sd[:, :, None])
    return middle + (above + below - 2 * middle).sum(0) / (2 * NODE**2), curvature


def _rooted(
    group: RowGroup, gradient: np.ndarray, curvature: np.ndarray, is_far: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Triangular R and p with RᵀR = curvature and Rᵀp = gradient, by row. Where there is none, R is diagonal."""
    diagonal = np.diagonal(curvature, axis1=1, axis2=2)[:, : group.moving]
    least = np.maximum(FLATTEST * gradient[:, : group.moving] ** 2, 1e-100)
    diagonal = np.maximum(abs(diagonal) if is_far else diagonal, least)
    plain = np.sqrt(diagonal)[:, :, None] * np.eye(group.moving, gradient.shape[1])
    root, pull = plain.copy(), gradient[:, : group.moving] / np.sqrt(diagonal)
    if len(group.pairs()) == group.moving:
        return root, pull
    coupled, is_indefinite = pull.copy(), np.zeros(len(root), bool)
    for k in range(group.moving):
        row = curvature[:, k, k:] - np.einsum("ri,rij->rj", root[:, :k, k], root[:, :k, k:])
        is_indefinite |= row[:, 0] < -0.2 * diagonal[:, k]
        root[:, k, k] = pivot = np.sqrt(np.maximum(row[:, 0], np.maximum(1e-3 * diagonal[:, k], least[:, k])))
        root[:, k, k + 1 :] = row[:, 1:] / pivot[:, None]
        coupled[:, k] = (gradient[:, k] - (root[:, :k, k] * coupled[:, :k]).sum(1)) / pivot
    return np.where(is_indefinite[:, None, None], plain, root), np.where(is_indefinite[:, None], pull, coupled)
