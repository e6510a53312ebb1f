"""A model on its predictors, as an experiment whose data is a table."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jigo.distributions import Univariate
from jigo.distributions.summaries.expectation import blocks
from jigo.errors import JigoError
from jigo.model import Model
from jigo.procedures.experiments import Cases, Experiment
from jigo.procedures.outcomes import listed
from jigo.queries.predict.simulation import Simulation, simulate


def require_observed(model: Model) -> None:
    if not model.responses or any(each.kind == "factor" for each in model.statements):
        raise JigoError(f"Data can be simulated only from jg.observe. Write all of {model.name}'s likelihood so.")


class ModelExperiment(Experiment):
    """The truth is the unknown `of`. The others are held at `values`, or else drawn afresh from their priors."""

    SIMULATIONS = 1000

    def __init__(
        self, model: Model, rows: int | None, data: Any, of: str | None, values: Any, prior: Univariate | None
    ) -> None:
        if not isinstance(values, Mapping | None):
            raise JigoError('values must be a dict by name, such as {"sigma": 2}.')
        require_observed(model)
        self._model, self._rows, self._data, self._values = model, rows, data, dict(values or {})
        free = [each for each in model.statements if each.kind == "prior" and each.name not in self._values]
        names = [each.name for each in free if not each.per and each.distribution and not each.distribution.rank]
        if of not in names and (of is not None or len(names) != 1):
            raise JigoError(
                f"of= must name the unknown that is estimated: one number, and not one that values= sets. "
                f"In {model.name}, that leaves {', '.join(map(repr, names)) or 'none'}."
            )
        self.name, self._given_prior = of or names[0], prior
        # An unknown that is drawn afresh, or a second response, would make the outcomes' elements dependent.
        self._is_listable = len(free) == 1 and len(model.responses) == 1
        self._table: dict[str, Any] = {}

    def _simulation(self, truth: float | None, draws: int = 1, seed: Any = 0) -> Simulation:
        values = self._values if truth is None else {**self._values, self.name: truth}
        return simulate(self._model, self._data, values, draws, seed, self._rows)

    def prior(self) -> Univariate | None:
        found = self._given_prior or self._simulation(None)[self.name].distribution
        return found if isinstance(found, Univariate) else None

    def outcomes(self, truth: float, most: int) -> tuple[np.ndarray, np.ndarray] | None:
        if not self._is_listable:
            return None
        simulation = self._simulation(truth)
        self._table = self._table or simulation.table()
        response = simulation[self._model.responses[0]]
        # Labels would have to be listed by name.
        is_numbers = np.asarray(self._table[response.name]).dtype.kind == "i"
        return (
            listed(distribution, response.shape, most)
            if is_numbers and (distribution := response.distribution)
            else None
        )

    def seen(self, outcome: np.ndarray) -> dict[str, Any]:
        return {**self._table, self._model.responses[0]: outcome.copy()}

    def repeated(self, truth: float | None, count: int, rng: np.random.Generator) -> Cases:
        size = math.prod(self._simulation(truth)[self._model.responses[0]].shape) if count > 1 else 1
        for block in blocks(count, max(size, 1)):
            simulation = self._simulation(truth, len(block), rng)
            for draw, value in enumerate(simulation[self.name].draws[0].tolist()):
                yield value, simulation.table(draw)

    def from_prior(self, count: int, rng: np.random.Generator) -> Cases:
        return super().from_prior(count, rng) if self._given_prior else self.repeated(None, count, rng)
