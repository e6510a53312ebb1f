"""The accumulators whose statistics are plain sums. In each `of`, row i is in cell[i], and counts copies[i] times."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.special import gammaln, xlogy

from jigo import expr as ex
from jigo.distributions import Binomial, Gamma, Multinomial, Poisson
from jigo.model import Variable
from jigo.statistics.accumulator import Accumulator, DensityTerms


class Successes(Accumulator):
    """Bernoulli, Binomial or Multinomial rows: successes and trials add."""

    @classmethod
    def of(cls, cell: np.ndarray, copies: np.ndarray, y: np.ndarray, n: np.ndarray) -> Self:
        return cls.of_arrays(cell, copies, _log_ways(n, y), successes=(copies * y.T).T, trials=copies * n)

    def terms(self, example: Variable) -> DensityTerms:
        before, n = example.distribution, self.column("trials", example)
        family = (Multinomial if before.rank else Binomial).unchecked(**before.given | {"n": n})
        family.axis = before.axis
        total = replace(example, value=self.column("successes", example), distribution=family)
        return [total, self.constant(example, _log_ways(self.arrays["trials"], self.arrays["successes"]))]


def _log_ways(n: np.ndarray, y: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - (gammaln(y + 1).sum(1) if y.ndim == 2 else gammaln(y + 1) + gammaln(n - y + 1))


class Events(Accumulator):
    """Poisson rows whose rate is a known exposure times their cell's: events and exposures add."""

    @classmethod
    def of(cls, cell: np.ndarray, copies: np.ndarray, y: np.ndarray, exposure: np.ndarray) -> Self:
        return cls.of_arrays(
            cell, copies, _log_poisson_base(y, exposure), events=copies * y, exposure=copies * exposure
        )

    def terms(self, example: Variable) -> DensityTerms:
        [(name, x)], exposure = example.distribution.given.items(), self.column("exposure", example)
        family = Poisson.unchecked(**{name: exposure * x if name == "rate" else x + ex.log(exposure)})
        total = replace(example, value=self.column("events", example), distribution=family)
        return [total, self.constant(example, _log_poisson_base(self.arrays["events"], self.arrays["exposure"]))]


def _log_poisson_base(y: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    return xlogy(y, abs(exposure)) - gammaln(y + 1)


class Waits(Accumulator):
    """Exponential or Gamma rows of known shape, whose rate is a known c times their cell's: shapes and c·y add."""

    @classmethod
    def of(cls, cell: np.ndarray, copies: np.ndarray, y: np.ndarray, shape: np.ndarray, c: np.ndarray) -> Self:
        constants = shape * np.log(c) + _log_gamma_base(shape, y)
        return cls.of_arrays(cell, copies, constants, shape=copies * shape, wait=copies * c * y)

    def terms(self, example: Variable) -> DensityTerms:
        family = Gamma.unchecked(**example.distribution.given | {"shape": self.column("shape", example)})
        waits = np.where(self.arrays["wait"] > 0, self.arrays["wait"], 1e-150)  # an Exponential can be 0, a Gamma not
        total = replace(example, value=ex.known(waits, example.axes), distribution=family)
        return [total, self.constant(example, _log_gamma_base(self.arrays["shape"], waits))]


def _log_gamma_base(shape: np.ndarray, y: np.ndarray) -> np.ndarray:
    return xlogy(shape - 1, y) - gammaln(shape)
