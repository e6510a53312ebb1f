"""The ways in which a Metropolis-Hastings chain may propose its next point."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from jigo.errors import JigoError


class Moves(NamedTuple):
    """A block of proposals, shaped (count, dimension): symmetric steps, or else points with their `log_q`."""

    values: np.ndarray
    log_q: np.ndarray | None = None


class RandomWalk:
    """Normal steps, with a fixed `sd` (one, or one for each coordinate) or `cov`.

    With neither, the covariance is learnt during burn-in, and is then held fixed.
    """

    def __init__(self, sd: Any = None, *, cov: Any = None) -> None:
        if sd is not None and cov is not None:
            raise JigoError("RandomWalk takes sd or cov, not both. With neither, it adapts.")
        self.sd: Any = None if sd is None else _scale(sd, "RandomWalk's sd")
        self._root = None if cov is None else _root(cov)

    @property
    def adapts(self) -> bool:
        return self.sd is None and self._root is None

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the points which it moves, or () if any will do."""
        return np.shape(self.sd if self._root is None else self._root[0])

    def moves(self, rng: np.random.Generator, count: int, size: int) -> Moves:
        steps = rng.standard_normal((count, size))
        if self._root is not None:
            return Moves(np.einsum("ij,kj->ik", steps, self._root, order="C"))
        steps *= self.sd
        return Moves(steps)

    def __repr__(self) -> str:
        if self._root is not None:
            return f"RandomWalk(cov={written(self._root @ self._root.T)})"
        return f"RandomWalk({'' if self.adapts else written(self.sd)})"


class UniformWindow:
    """Steps that are uniform within ± `half_width` in each coordinate."""

    def __init__(self, half_width: Any) -> None:
        self.half_width = _scale(half_width, "UniformWindow's half_width")
        self.shape = self.half_width.shape

    def moves(self, rng: np.random.Generator, count: int, size: int) -> Moves:
        return Moves(rng.uniform(-1, 1, (count, size)) * self.half_width)

    def __repr__(self) -> str:
        return f"UniformWindow({written(self.half_width)})"


class Independence:
    """Draws from one distribution, wherever the chain stands. Its tails should be no lighter than the target's."""

    def __init__(self, distribution: Any) -> None:
        if not all(hasattr(distribution, name) for name in ("sample", "logpdf", "support")):
            raise JigoError(f"Independence takes a distribution, such as jg.StudentT(4, 0, 1), not {distribution!r}.")
        example = np.asarray(distribution.sample(seed=0))
        if example.dtype.kind not in "biuf" or example.ndim > 1:
            raise JigoError(f"Independence needs draws that are numbers or vectors, and {distribution} has others.")
        self.distribution, self.shape = distribution, example.shape

    def moves(self, rng: np.random.Generator, count: int, size: int) -> Moves:
        drawn = self.distribution.sample(count if self.shape else (count, size), seed=rng)
        points = np.array(drawn, dtype=float, order="C")
        return Moves(points, self.log_q(points))

    def log_q(self, points: np.ndarray) -> np.ndarray:
        return np.reshape(self.distribution.logpdf(points), (len(points), -1)).sum(1)

    def __repr__(self) -> str:
        return f"Independence({self.distribution})"


class Proposal:
    """Your own proposal. `draw(x, rng)` gives a point y, and `log_density(y, x)` gives log q(y | x).

    The density may drop only such terms as are the same from x to y as from y to x.
    """

    shape = ()

    def __init__(self, draw: Callable[[Any, np.random.Generator], Any], log_density: Any = None) -> None:
        if not (callable(draw) and callable(log_density)):
            raise JigoError(
                "Proposal takes two functions: draw(x, rng), and log_density(y, x) for the Hastings correction. "
                "For a symmetric proposal the second is lambda y, x: 0."
            )
        self.draw, self.log_density = draw, log_density

    def __repr__(self) -> str:
        return f"Proposal({getattr(self.draw, '__name__', 'draw')})"


def written(point: Any) -> str:
    """A number or an array on one line, with every digit."""
    array = np.asarray(point)
    text = np.array2string(array.astype(object), separator=", ", threshold=20)
    return " ".join(text.split())


def numbers(value: Any, subject: str) -> np.ndarray:
    """A copy as floats, all of them finite."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise JigoError(f"{subject} has rows of different lengths: {value!r}.") from None
    if array.dtype == object and all(isinstance(each, Real) for each in array.flat):  # such as fractions
        array = array.astype(float)
    if array.dtype.kind not in "biuf" or not array.size:
        raise JigoError(f"{subject} is {value!r}, but must be a number or an array of numbers.")
    if not np.isfinite(array).all():
        raise JigoError(f"{subject} is {written(array)}, but must be finite.")
    return np.array(array, dtype=float, order="C")


def _scale(value: Any, subject: str) -> np.ndarray:
    scale = numbers(value, subject)
    if scale.ndim > 1 or not (scale > 0).all():
        raise JigoError(f"{subject} is {written(scale)}, but must be a positive number, or one for each coordinate.")
    return scale


def _root(value: Any) -> np.ndarray:
    cov = numbers(value, "RandomWalk's cov")
    if cov.ndim == 2 and len(cov) == cov.shape[1] and (cov.diagonal() > 0).all():
        sd = np.sqrt(cov.diagonal())
        corr = cov / sd / sd[:, None]
        if np.allclose(corr, corr.T) and np.linalg.eigvalsh(corr)[0] > 1e-15 * len(sd):
            return sd[:, None] * np.linalg.cholesky(corr)
    raise JigoError(f"RandomWalk's cov is {written(cov)}, but must be a symmetric, positive definite matrix.")
