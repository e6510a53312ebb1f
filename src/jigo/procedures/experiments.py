"""How data arises from a true value."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jigo.distributions import Distribution, Univariate
from jigo.distributions.summaries.expectation import blocks
from jigo.distributions.summaries.functions import require_arguments
from jigo.errors import JigoError
from jigo.procedures.outcomes import listed

Cases = Iterator[tuple[float, Any]]  # each a true value, and data that arose from it


class Experiment:
    """`name` is the true value's, and `SIMULATIONS` is how many sets of data to simulate by default."""

    SIMULATIONS: int
    name: str

    def prior(self) -> Univariate | None:
        """The true value's distribution, where that is a plain one."""
        raise NotImplementedError

    def outcomes(self, truth: float, most: int) -> tuple[np.ndarray, np.ndarray] | None:
        """All of them, with their chances. None if there are more than `most`."""
        raise NotImplementedError

    def seen(self, outcome: np.ndarray) -> Any:
        """An outcome as a procedure gets it."""
        raise NotImplementedError

    def repeated(self, truth: float, count: int, rng: np.random.Generator) -> Cases:
        raise NotImplementedError

    def from_prior(self, count: int, rng: np.random.Generator) -> Cases:
        if (prior := self.prior()) is None:
            raise JigoError("A Bayes risk averages over true values. Say how, as in prior=jg.Beta(1, 1).")
        for truth in prior.sample(count, seed=rng).tolist():
            yield from self.repeated(truth, 1, rng)


class DistributionExperiment(Experiment):
    """The data is one draw from sampling(truth), or an array of `size` draws."""

    SIMULATIONS = 10_000
    name = "value"

    def __init__(self, sampling: Callable[[float], Distribution], size: int | None, prior: Univariate | None) -> None:
        if not callable(sampling):
            raise JigoError(
                f"The experiment is {reprlib.repr(sampling)}, but must be a model or a function from the true value "
                "to the data's distribution, such as lambda p: jg.Binomial(20, p)."
            )
        require_arguments(sampling, "sampling(truth)", 1)
        self._sampling, self._size, self._prior = sampling, () if size is None else (size,), prior

    def prior(self) -> Univariate | None:
        return self._prior

    def _distribution(self, truth: float) -> Any:
        try:
            distribution = self._sampling(truth)
        except JigoError as error:
            raise JigoError(f"At the true value {truth:g}: {error}") from None
        if not isinstance(distribution, Distribution):
            raise JigoError(
                f"The experiment gave {reprlib.repr(distribution)} at the true value {truth:g}. It must give the "
                "data's distribution, as lambda p: jg.Binomial(20, p) does."
            )
        return distribution

    def outcomes(self, truth: float, most: int) -> tuple[np.ndarray, np.ndarray] | None:
        distribution = self._distribution(truth)
        return listed(distribution, self._size + distribution.batch_shape, most)

    def seen(self, outcome: Any) -> Any:
        return outcome.copy() if np.ndim(outcome) else np.asarray(outcome).item()

    def repeated(self, truth: float, count: int, rng: np.random.Generator) -> Cases:
        distribution = self._distribution(truth)
        for block in blocks(count, max(math.prod(self._size + distribution.batch_shape), 1)):
            for outcome in distribution.sample((len(block), *self._size), seed=rng):
                yield truth, self.seen(outcome)
