"""Several models of the same data, weighted by their posterior probabilities."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from jigo.display import Grid, format_number
from jigo.distributions import Categorical, Univariate
from jigo.distributions.numerical.averaged import Averaged
from jigo.distributions.numerical.empirical import Empirical
from jigo.errors import JigoError
from jigo.numerics.estimate import Estimate, log_sum
from jigo.posterior.arguments import seed_sequence
from jigo.posterior.drawing import MOST_AT_ONCE
from jigo.posterior.marginals.marginals import PLENTY
from jigo.posterior.model_fit import Fit, marginals_of
from jigo.posterior.quantity import Quantity
from jigo.posterior.report import Report
from jigo.posterior.results import UnknownName
from jigo.queries.evidence.comparable import require_same_data
from jigo.queries.evidence.hypothesis import Hypothesis
from jigo.queries.predict.prediction import predict

LEAST_DRAWS = 4000


class Averages(Mapping[str, Univariate]):
    """For each variable that all the models have, its distribution averaged over them."""

    def __init__(self, weights: Sequence[float], results: Sequence[Mapping[str, Quantity]]) -> None:
        self._weights, self._results = weights, results
        self._names = [name for name in results[0] if all(name in each for each in results)]

    def __getitem__(self, name: str) -> Univariate:
        if name not in self._names:
            raise UnknownName(f"Not every model has {name!r}. They share {', '.join(self._names) or 'no variable'}.")
        quantities = [each[name] for each in self._results]
        if any(each.labels != quantities[0].labels for each in quantities):
            raise JigoError(f"{name} has different labels in these models, so it cannot be averaged over them.")
        kept = [(weight, each) for weight, each in zip(self._weights, quantities, strict=True) if weight > 0]
        return _mixed(*zip(*kept, strict=True))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Distributions averaged over {len(self._results)} models: {', '.join(self._names)}"


class ModelAverage(Report):
    """`probabilities` and their `errors` are by name. `average[name]` is a variable that all the models have."""

    def __init__(self, fits: Mapping[str, Fit], prior: Mapping[str, float] | None) -> None:
        prior = dict.fromkeys(fits, 1.0) if prior is None else prior
        is_matched = isinstance(prior, Mapping) and prior.keys() == fits.keys()
        if not (is_matched and all(isinstance(each, Real) and 0 < each < math.inf for each in prior.values())):
            raise JigoError(f"prior is {prior!r}, but must be a dict of a positive weight for each of {list(fits)}.")
        require_same_data(fits)
        self._fits = dict(fits)
        self._evidence = {name: Hypothesis.of(each).log_evidence() for name, each in fits.items()}
        self.prior = {name: prior[name] / sum(prior.values()) for name in fits}
        logs = {name: each + Estimate(math.log(prior[name])) for name, each in self._evidence.items()}
        total = log_sum(list(logs.values()))
        self.probabilities = {name: math.exp(each.value - total.value) for name, each in logs.items()}
        self.errors = {name: self.probabilities[name] * (each - total).error for name, each in logs.items()}

    def __getitem__(self, name: str) -> Univariate:
        results = [{x: Quantity(marginals_of(fit, x)) for x in fit.bound.reported} for fit in self._fits.values()]
        return Averages(list(self.probabilities.values()), results)[name]

    def predict(self, data: Any = None, seed: Any = None) -> Averages:
        """The responses on new rows. Each is a distribution with a member for each row."""
        rng = None if seed is None else np.random.default_rng(seed_sequence(seed))
        return Averages(list(self.probabilities.values()), [predict(each, data, rng) for each in self._fits.values()])

    def to_dict(self) -> dict[str, list]:
        return {
            "model": list(self._fits),
            "prior": list(self.prior.values()),
            "log_evidence": [each.value for each in self._evidence.values()],
            "probability": list(self.probabilities.values()),
            "error": list(self.errors.values()),
        }

    def _grid(self) -> Grid:
        rows = [
            [str(name), format_number(prior), f"{log:.3f}", format_number(p), format_number(round(error, 4))]
            for name, prior, log, p, error in zip(*self.to_dict().values(), strict=True)
        ]
        headers = ["model", "prior", "log evidence", "probability", "error"]
        return Grid(headers, rows, "If one of these models is true", approximate_evidence(self._fits))


def approximate_evidence(fits: Mapping[str, Fit]) -> list[str]:
    """A note for each fit whose evidence is only Laplace's."""
    return [f"The evidence of {name} is APPROXIMATE (Laplace)." for name, x in fits.items() if x.graph.is_approximate]


def _mixed(weights: Sequence[float], quantities: Sequence[Quantity]) -> Univariate:
    marginals, total = [each.marginal for each in quantities], sum(weights)
    pairs = [(weight / total, marginal) for weight, marginal in zip(weights, marginals, strict=True)]
    if (labels := quantities[0].marginals.outcomes) is not None:
        return Categorical({label: sum(weight * marginal.pdf(label) for weight, marginal in pairs) for label in labels})
    averaged = Averaged([weight for weight, _ in pairs], marginals)
    counts = [marginal.count / weight for weight, marginal in pairs if isinstance(marginal, Empirical)]
    if not counts:
        return averaged
    # Where one model has only draws, so has the average: from each in proportion to its weight, and none twice.
    count, rng = min(*counts, max(min(PLENTY, MOST_AT_ONCE // averaged.size), LEAST_DRAWS)), np.random.default_rng(0)

    def some(marginal: Univariate, size: int) -> np.ndarray:
        if isinstance(marginal, Empirical):
            return marginal.quantile(((np.arange(size) + 0.5) / size).reshape(size, *[1] * len(marginal.shape)))
        return marginal.draw(rng, (size, *averaged.shape))

    draws = [some(marginal, size) for weight, marginal in pairs if (size := round(weight * count))]
    return Empirical(np.concatenate(draws), *averaged.support(), averaged.discrete)
