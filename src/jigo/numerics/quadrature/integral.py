"""What quadrature gives: an integral with its error, or a refusal with its reason."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.errors import JigoError

if TYPE_CHECKING:
    from jigo.numerics.quadrature.marginal import MarginalTable

WORST_ERROR = 1e-4
NO_MASS = "no point with a positive density was found"
NO_DECAY = "the density does not fall away fast enough in its tails, so it may be improper"
OVERFLOWS = "the density still has mass where its numbers overflow, so it may be improper"
OTHER_MODE = "the density has a second mode, apart from the first"
TOO_ROUGH = "the density is too rough or too oddly shaped to integrate to 1 part in 10,000"


class Unreliable(JigoError):
    """Quadrature cannot vouch for an answer. The message says why, in words for a user."""


class Integral(ABC):
    """One density in d dimensions, or a plate of G densities in one dimension each."""

    log_normaliser: Any  # a float, or (G,)
    error: float  # relative in the normaliser and absolute in probabilities; for a plate, the worst member's
    evaluations: int  # the points used to integrate; for a plate, by each member

    @property
    def nodes(self) -> np.ndarray:
        """Points for expectations of smooth functions, shaped (n, d) or (n, G)."""
        return self._rule[0]

    @property
    def weights(self) -> np.ndarray:
        """The nodes' probabilities, shaped (n,) or (n, G)."""
        return self._rule[1]

    @property
    @abstractmethod
    def _rule(self) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def coarse(self) -> tuple[np.ndarray, np.ndarray]:
        """Few nodes and their weights, right to about 1e-5 for functions as smooth as the density."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Independent draws, shaped (count, d) or (count, G). In two dimensions this calls the density."""

    @abstractmethod
    def marginal(self, i: int = 0) -> MarginalTable:
        """The marginal of coordinate i, or a plate's batch. It calls the density, and may raise `Unreliable`."""
