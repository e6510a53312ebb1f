"""The metric, and its estimate from draws and their gradients.

The inverse mass S that minimises the Fisher divergence solves S·Cov(g)·S = Cov(x) (arXiv 2603.18845).
Only square roots are ever formed: beside a raw timestamp, a covariance has no digits left.
"""

from functools import cached_property

import numpy as np

from jigo.records import record
from jigo.samplers.matrices import dots, orthonormalised, product, singular
from jigo.samplers.vectors import aligned_zeros

SMALL = 32  # a dimension up to which a dense metric costs next to nothing
FIRST_RANK, MAX_RANK = 8, 256  # of the subspace searched
MAX_STRETCH = 1e10  # of one direction against the rest; rounding would swamp a longer one


@record
class MassMatrix:
    """The factor A = diag(scale) + leftᵀ·right of the inverse mass A·Aᵀ."""

    scale: np.ndarray
    left: np.ndarray
    right: np.ndarray
    starved: bool = False  # whether more draws would reveal more directions

    @staticmethod
    def diagonal(scale: np.ndarray) -> "MassMatrix":
        return MassMatrix(scale, np.empty((0, len(scale))), np.empty((0, len(scale))))

    @property
    def dense(self) -> bool:
        return 2 * len(self.left) > len(self.scale)

    @property
    def name(self) -> str:
        return "dense" if self.dense else "low-rank" if len(self.left) else "diagonal"

    @property
    def factor(self) -> np.ndarray:
        return np.diag(self.scale) + product(self.left.T, self.right)

    @cached_property
    def packed(self) -> np.ndarray:
        """Aligned rows: those of A and then of Aᵀ if dense; else the scale, then left and right in turn."""
        size = len(self.scale)
        rows = aligned_zeros(2 * size if self.dense else 1 + 2 * len(self.left), size)
        if self.dense:
            rows[:size, :size] = self.factor
            rows[size:, :size] = rows[:size, :size].T
        else:
            rows[0, :size], rows[1::2, :size], rows[2::2, :size] = self.scale, self.left, self.right
        return rows

    @cached_property
    def spread(self) -> np.ndarray:
        """The standard deviation that it expects of each coordinate."""
        if self.dense:
            return np.sqrt(_squares(self.packed[len(self.scale) :, : len(self.scale)]))
        cross = 2 * self.scale * self.right + product(dots(self.right, self.right), self.left)
        return np.sqrt(np.abs(self.scale**2 + (self.left * cross).sum(0)))


def estimate(positions: np.ndarray, gradients: np.ndarray, previous: MassMatrix) -> MassMatrix:
    """The metric for draws shaped (chain, draw, dimension), or `previous` if they say nothing."""
    with np.errstate(all="ignore"):
        x, g = _pooled(positions, gradients)
        # In units of its conditional sd, most of a posterior is round: few directions are left to fix.
        x_squares, g_squares = _squares(x), _squares(g)
        informed = (x_squares > 0) & (g_squares > 0)
        unit = np.where(informed, g_squares**-0.5, previous.spread)
        x /= unit
        g *= unit
        stretch, directions, starved = _stretches(x, g)
        if len(stretch) < len(unit):
            if len(stretch):
                x += product(dots(x, directions) * (1 / stretch - 1), directions)
                g += product(dots(g, directions) * (stretch - 1), directions)
            rest = np.where(informed, (_squares(x) / _squares(g)) ** 0.25, 1.0)
        else:
            rest = np.ones_like(unit)
        metric = MassMatrix(unit * rest, (stretch - 1)[:, None] * directions * unit, directions * rest, starved)
        return metric if np.all((metric.spread > 1e-140) & (metric.spread < 1e140)) else previous


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", rows, rows)


def _pooled(positions: np.ndarray, gradients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Square roots of the two covariances, to which no chain contributes more than another.

    Each chain is centred on its own mean, since it may be in a mode of its own, and scaled to have the
    mean Cov(x, g) of -1 that holds at equilibrium, since it may still be far out in the tails.
    """
    chains, _, size = positions.shape
    x, g = positions - positions[:, :1], gradients - gradients[:, :1]  # exactly zero where nothing changed
    x -= x.mean(1, keepdims=True)
    g -= g.mean(1, keepdims=True)
    virial = np.abs(np.einsum("cij,cij->c", x, g)) * (chains / size)
    weight = np.where(virial > 0, virial**-0.5, 0.0)[:, None, None]
    x *= weight
    g *= weight
    return x.reshape(-1, size), g.reshape(-1, size)


def _stretches(x: np.ndarray, g: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """The factors and orthonormal directions by which the draws are not round, and whether more are likely."""
    draws, size = x.shape
    if size <= SMALL and 2 * size <= draws:
        stretch, directions = _fisher(x.T, g.T)
        factor = np.abs(product(directions.T * stretch, directions))
        if np.all(factor.sum(1) < 1.1 * factor.diagonal()):
            return stretch[:0], directions[:0], False
        return stretch, directions, False

    # Directions found in one half of the draws are judged on the other, where noise does not repeat.
    residuals, half = x + g, draws // 2
    most = min(size, half // 2, MAX_RANK)
    rank = min(most, FIRST_RANK)
    while True:
        basis = residuals[np.linspace(0, half - 1, rank).astype(int)]
        basis = _leading(residuals[:half], _leading(residuals[:half], basis))
        stretch, directions = _fisher(dots(basis, x[half:]), dots(basis, g[half:]))
        clear = _clear(stretch)
        crowded = clear.sum() > 0.4 * rank
        if not crowded or rank == most:
            break
        rank = min(most, 3 * rank)
    if crowded and rank > FIRST_RANK and size <= min(0.7 * draws, MAX_RANK):
        return *_fisher(x.T, g.T), False
    if not clear.any():
        return stretch[:0], basis[:0], False
    basis = _leading(residuals, product(directions[clear], basis))
    stretch, directions = _fisher(dots(basis, x), dots(basis, g))
    clear = _clear(stretch)
    return stretch[clear], product(directions[clear], basis), bool(crowded) and rank < min(size, MAX_RANK)


def _clear(stretch: np.ndarray) -> np.ndarray:
    """Which stretches repay the cost of a rank: those that change a variance by a factor of two."""
    return np.abs(np.log(stretch)) > np.log(2) / 2


def _leading(residuals: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """One round of subspace iteration towards the leading principal components of x + g.

    Where a Gaussian has variance v, x + g has variance v + 1/v - 2: the Fisher divergence left to gain.
    """
    scores = orthonormalised(dots(residuals, orthonormalised(basis)[0]).T)[0]
    return orthonormalised(product(scores, residuals))[0]


def _fisher(x: np.ndarray, g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The square roots of S's eigenvalues, and its eigenvectors, from a row for each coordinate.

    With Cov(x) = XᵀX, Cov(g) = GᵀG and G·Xᵀ = U·Σ·Vᵀ, a factor of S is Xᵀ·V·Σ^(-1/2).
    """
    # The ridge keeps a direction in which nothing was seen at its present length.
    ridge = np.eye(len(x)) * (0.01 / MAX_STRETCH)
    x_root = orthonormalised(np.concatenate([x, ridge], axis=1))[1]
    g_root = orthonormalised(np.concatenate([g, ridge], axis=1))[1]
    values, vectors = singular(dots(g_root, x_root))
    stretch, directions = singular(product(vectors / np.sqrt(values)[:, None], x_root))
    return stretch.clip(1 / MAX_STRETCH, MAX_STRETCH), directions
