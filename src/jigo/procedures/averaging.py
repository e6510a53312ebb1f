"""A procedure's average score over repeated data: by a sum over the outcomes, or by simulation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from jigo.distributions import Univariate
from jigo.distributions.numerical.empirical import Empirical
from jigo.distributions.summaries.expectation import weighted
from jigo.errors import JigoError
from jigo.numerics import panels
from jigo.procedures.experiments import Experiment
from jigo.procedures.outcomes import NEGLECTED, listed
from jigo.procedures.scoring import Procedure

# An integral over the prior runs this many Normal scores each way, and is cut at no more kinks than this.
_REACH, _MOST_KINKS = -special.ndtri(NEGLECTED), 128
_TOLERANCE = 1e-11


class MeanScore(NamedTuple):
    value: float
    error: float
    method: str


class _TooMany(Exception):
    """The outcomes cannot be listed."""


class Averager:
    """The procedure runs once on each listed outcome, whatever the number of true values that can give it."""

    def __init__(self, experiment: Experiment, procedure: Procedure, simulations: int, seed: Any) -> None:
        self._experiment, self._procedure, self._simulations, self._seed = experiment, procedure, simulations, seed
        # Listing is worth it while it takes no more runs of the procedure than simulation would.
        self._most = max(simulations, experiment.SIMULATIONS)
        self._answers: dict[bytes, Any] = {}

    def at(self, truth: float) -> MeanScore:
        try:
            return MeanScore(self._summed(truth), 0.0, "exact")
        except _TooMany:
            # Every true value has the same stream, so the curve is smoother than its errors suggest.
            return self._simulated(self._experiment.repeated(truth, self._simulations, self._stream()))

    def over_prior(self) -> MeanScore:
        try:
            return self._summed_over(self._experiment.prior())
        except _TooMany:
            return self._simulated(self._experiment.from_prior(self._simulations, self._stream()))

    def _stream(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def _summed(self, truth: float) -> float:
        if (found := self._experiment.outcomes(truth, self._most)) is None:
            raise _TooMany
        outcomes, chances = found
        scores = self._procedure.scores(np.full(len(chances), truth), [self._answer(each) for each in outcomes])
        return float(weighted(chances, scores).sum())

    def _answer(self, outcome: np.ndarray) -> Any:
        if (key := outcome.tobytes()) not in self._answers:
            self._answers[key] = self._procedure.answer(self._experiment.seen(outcome))
        return self._answers[key]

    def _summed_over(self, prior: Univariate | None) -> MeanScore:
        def summed(truth: float) -> float:
            if len(self._answers) > 2 * self._most:
                raise _TooMany
            return self._summed(truth)

        if prior is not None and (found := listed(prior, (), self._most)):
            truths, chances = found
            return MeanScore(float(weighted(chances, np.array([*map(summed, truths.tolist())])).sum()), 0.0, "exact")
        if prior is None or prior.has_atoms:
            raise _TooMany
        return self._integrated(prior, np.vectorize(summed, otypes=[float]))

    def _integrated(self, prior: Univariate, risks: Callable[[np.ndarray], np.ndarray]) -> MeanScore:
        """In the prior's Normal score z, where its poles and tails are tame."""

        def integrand(z: np.ndarray, _: Any = None) -> np.ndarray:
            with np.errstate(all="ignore"):
                truths = prior.inverse_cdf(special.ndtr(z), special.ndtr(-z))
            # Far out, a quantile may round on to an end of the support.
            lower, upper = prior.support()
            truths = np.clip(truths, np.nextafter(lower, upper) + 1e-150, np.nextafter(upper, lower))
            return risks(truths) * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)

        edges = np.linspace(-_REACH, _REACH, 9)
        values = integrand(edges)
        # An integrand that has not begun to fall this far out has no finite integral.
        ends, inner = values[[0, -1]], values[[1, -2]]
        endless = ends[(np.abs(ends) >= np.abs(inner)) & (np.abs(ends) > _TOLERANCE * np.abs(values).max())]
        if len(signs := np.concatenate([values[np.isinf(values)], endless])):
            return MeanScore(math.copysign(math.inf, signs[0]), 0.0, "quadrature")
        estimates = np.unique(list(self._answers.values()))
        if not self._procedure.is_smooth and len(estimates) <= _MOST_KINKS:
            # A loss may turn where the truth equals an estimate.
            edges = np.union1d(edges, np.clip(special.ndtri(prior.cdf(estimates)), -_REACH, _REACH))
        first = edges[:-1], np.diff(edges), np.zeros(len(edges) - 1, dtype=np.intp)
        value, _, error = panels.refine(panels.integral_rule, integrand, first, 1, _TOLERANCE, most_open=32)[:, 0]
        return MeanScore(float(value), float(error + np.abs(ends).sum()), "quadrature")

    def _simulated(self, cases: Iterable[tuple[float, Any]]) -> MeanScore:
        truths, answers = zip(*((truth, self._procedure.answer(data)) for truth, data in cases), strict=True)
        scores = self._procedure.scores(np.array(truths, dtype=float), answers)
        if np.isinf(scores).any():
            return MeanScore(float(scores.sum()), 0.0, "monte carlo")
        if np.isin(scores, (0, 1)).all():
            # Two more of each (Agresti and Coull), lest a run with no misses claim to have no error.
            share = (scores.sum() + 2) / (len(scores) + 4)
            return MeanScore(float(scores.mean()), math.sqrt(share * (1 - share) / (len(scores) + 4)), "monte carlo")
        distribution = Empirical(scores, lower=0 if scores.min() >= 0 else -np.inf)
        try:
            return MeanScore(distribution.mean(), distribution.sd() / math.sqrt(len(scores)), "monte carlo")
        except JigoError:
            raise JigoError(
                "The losses have tails too heavy for an average. Use a loss that grows less fast."
            ) from None
