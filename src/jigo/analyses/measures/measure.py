"""A kind of result that an analysis can estimate: how it is tallied, its default priors and its model."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

import jigo as jg
from jigo.api import Posterior
from jigo.distributions import Distribution
from jigo.distributions.parameters import Domain
from jigo.model import Symbol
from jigo.statistics.tally import Tally

Priors = dict[str, Distribution]


class Measure(ABC):
    """A result and its size are two columns. `name` is what the model calls each group's true value.

    The tally has only the groups with data. `rows` has the `code`, `result` and `size` of each row, if they are kept.
    Rows count as overdispersed where their p-value is below `level`.
    """

    name: ClassVar[str]
    # The options that name those columns, and what the columns may hold.
    options: ClassVar[tuple[str, str]]
    domains: ClassVar[tuple[Domain, Domain]]
    bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    # What a row's result and size must not be, and the remedy.
    rule: ClassVar[str] = ""
    keeps_rows: ClassVar[bool] = False
    # The model's own names, beyond those that all measures have.
    reserved: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, tally: Tally, result: str, size: str, rows: Mapping[str, np.ndarray], level: float) -> None:
        self.tally, self.result, self.size, self.rows, self.level = tally, result, size, rows, level

    @staticmethod
    def breaks_rule(result: np.ndarray, size: np.ndarray) -> np.ndarray:
        return np.zeros(len(result), bool)

    @staticmethod
    @abstractmethod
    def weighted(result: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's value and weight, for a tally."""

    @property
    def sizes(self) -> np.ndarray:
        return self.tally.rows

    @property
    def visitors(self) -> np.ndarray | None:
        """How many chance assigned to each group, if that is known."""
        return self.sizes

    @property
    def raw(self) -> np.ndarray:
        return self.tally.mean

    @property
    @abstractmethod
    def errors(self) -> np.ndarray:
        """The standard errors of the raw figures, which no prior enters. They err on the large side."""

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def code(self) -> np.ndarray:
        """The group of each row of `data`."""
        return np.arange(len(self.tally))

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """The model's columns, but for its key."""

    @property
    def blank(self) -> dict[str, float]:
        """The row of a group with no data, but for the columns that are 1 in it."""
        return {self.result: np.nan, "squares": np.nan}

    @cached_property
    def constants(self) -> dict[str, np.ndarray]:
        """Those columns that hold a figure worked out for each group, which new rows need too."""
        return {}

    def forecast_size(self, size: float) -> tuple[Any, Any]:
        """The size at which the model predicts a further total, and the factor on that prediction."""
        return size, 1

    def judged(self, result: np.ndarray, size: np.ndarray, code: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        """More rows as the model's columns, to be set against its predictions, and the group of each."""
        return {self.result: result, self.size: size}, code

    @abstractmethod
    def default_priors(self) -> Priors:
        """For "each" group on its own, and for the "average" and "spread" of pooled groups, among others."""

    def pooled(self, key: Symbol, average: Symbol, spread: Symbol) -> Symbol:
        """Declare each group's value, as drawn from a population."""
        return jg.prior(self.name, jg.Normal(average, spread), per=key)

    def shrinkage(self, posterior: Posterior) -> np.ndarray:
        """The weight of the population in each pooled estimate."""
        return posterior.shrinkage("log_rate" if "log_rate" in posterior else self.name).weight

    def separate(self, key: Symbol | None, priors: Priors) -> Symbol:
        return jg.prior(self.name, priors["each"], per=key)

    @abstractmethod
    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        """State the likelihood, given the value of each label of `key`. `is_separate` if `separate` declared it."""


def by_row(value: Symbol, key: Symbol | None) -> Symbol:
    return value if key is None else value[key]


def weak_gamma(overall: float, own: np.ndarray) -> Distribution:
    """Jeffreys's prior for a rate, with a mean of ten times the overall one, and no less than any group's own."""
    return jg.Gamma(0.5, rate=rounded(0.5 / max(10 * overall, own.max())))


def rounded(x: float) -> float:
    """To two digits, so that a printed prior is the one in use."""
    return float(f"{x:.2g}")
