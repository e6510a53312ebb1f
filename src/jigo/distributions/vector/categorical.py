"""Categorical(p): P(X = k) = pₖ. With logits, p is their softmax."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.over_labels import OverLabels, are_numbers
from jigo.distributions.parameters import PROBABILITY, Domain, Parameter
from jigo.distributions.vector.categories import LEVELS, Categories
from jigo.errors import JigoError
from jigo.expr import Expr, Value

_LOGIT = Domain("a finite number, or -inf for an impossible category", closed_below=True)


class Categorical(Categories, OverLabels):
    """One of p's labels: a dict's keys, or 0, 1, 2, … for a list.

    The public methods take and give labels. The formulas and `draw` use their positions.
    """

    PARAMETERS = (Parameter("p", PROBABILITY, rank=1), Parameter("logits", _LOGIT, rank=1), LEVELS)
    KEYWORDS = ("logits", "levels")

    def __init__(self, p: Value = None, *, logits: Value = None, levels: Value = None) -> None:
        self._require("Categorical(p) or Categorical(logits=...)", (p, logits))
        if levels is not None and (p is not None or isinstance(logits, dict)):
            raise JigoError("Categorical's levels= goes with logits= in order, and not with p or a dict.")
        super().__init__(p=p, logits=logits, levels=levels)

    @property
    def count(self) -> int:
        return self.size

    @property
    def p(self) -> Value:
        return self._vector if "p" in self.given else ex.exp(self._log_p)

    @property
    def _vector(self) -> Value:
        name = "p" if "p" in self.given else "logits"
        vector = self.in_order(self.given[name], f"Categorical's {name}")
        if "levels" not in self.given:
            return vector
        if isinstance(vector, Expr):
            return ex.where(self.along.positions <= self.last, vector, -np.inf)
        return np.where(np.arange(self.size) <= np.expand_dims(self.last, -1), vector, -np.inf)

    @property
    def _log_p(self) -> Value:
        vector = self._vector
        if "p" in self.given:
            return ex.log(vector)
        if isinstance(vector, Expr):
            return vector - ex.log_sum_exp(vector, self.along)
        return special.log_softmax(np.broadcast_to(vector, (*np.shape(vector)[:-1], self.size)), -1)

    def conditions(self) -> Sequence[tuple[Value, str]]:
        if "p" in self.given:
            return [(self.sums_to_one(self._vector), "p must sum to 1")]
        return [*super().conditions(), (self.total(self._vector > -np.inf) > 0, "at least one logit must be finite")]

    def log_density(self, x: Value) -> Value:
        vector = self._vector
        if "p" in self.given:
            return ex.log(self.pick(vector, x))
        if isinstance(vector, Expr):
            return self.pick(vector, x) - ex.log_sum_exp(vector, self.along)
        return self.pick(self._log_p, x)

    def log_cdf(self, x: Value) -> Value:
        if isinstance(self._vector, Expr):
            return self._log_total(self.along.positions <= x)
        return self.pick(np.logaddexp.accumulate(self._log_p, -1), x)

    def log_sf(self, x: Value) -> Value:
        if isinstance(self._vector, Expr):
            return self._log_total(self.along.positions > x)
        from_the_end = np.logaddexp.accumulate(self._log_p[..., ::-1], -1)
        return np.where(x < self.count - 1, self.pick(from_the_end, self.count - 2 - x), -np.inf)

    def _log_total(self, chosen: Expr) -> Expr:
        return ex.log_sum_exp(ex.where(chosen, self._log_p, -np.inf), self.along)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        vector = np.broadcast_to(self._vector, (*np.shape(self._vector)[:-1], self.size))
        # A batch that only repeats one member, as a stride of 0 shows, needs one running total.
        vector = vector[tuple(slice(None if stride else 1) for stride in vector.strides[:-1])]
        totals = np.cumsum(vector if "p" in self.given else np.exp(vector - vector.max(-1, keepdims=True)), -1)
        chances, found = rng.random(shape) * totals[..., -1], np.zeros(shape)
        for bit in reversed(range((self.size - 1).bit_length())):
            trial = np.minimum(found + 2**bit, self.size - 1)
            found = np.where(self.pick(totals, trial - 1) <= chances, trial, found)
        return found

    @property
    def labels(self) -> list[Any]:
        """The outcomes in order: numbers by their size, and other labels as they were given."""
        labels = super().labels
        return sorted(labels) if are_numbers(labels) else labels

    def outcome_values(self) -> np.ndarray:
        if not are_numbers(self.labels):
            raise JigoError(f"{self} has labels that are not numbers, so it has no mean or variance. Use mode().")
        return np.array(self.labels, dtype=float)
