"""How many times more probable one hypothesis made the data than another did."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit

from jigo.display import Grid, Paragraph, format_number
from jigo.errors import JigoError
from jigo.posterior.report import Report
from jigo.queries.evidence.comparable import require_same_data
from jigo.queries.evidence.hypothesis import Hypothesis, written
from jigo.queries.evidence.widths import widened
from jigo.tables.labels import suggestion

# Jeffreys's steps of half a power of ten.
STEPS = tuple(map(math.log, (3, 10, 30, 100)))
STRENGTHS = ("weak", "moderate", "strong", "very strong", "overwhelming")


class BayesFactor(Paragraph):
    """`log` is its natural log, which cannot overflow, and `error` is the standard error of that."""

    def __init__(self, first: Hypothesis, second: Hypothesis) -> None:
        self._hypotheses = first, second
        self.names = (first.name, second.name) if first.name != second.name else ("the first", "the second")
        require_same_data({self.names[0]: first.fit, self.names[1]: second.fit})
        estimate = first.log_evidence() - second.log_evidence()
        self.log, self.error, self.method = estimate.value, estimate.error, estimate.method
        super().__init__(
            f"Bayes factor of {self.names[0]} against {self.names[1]}: {power_of_e(self.log)}, "
            f"whose log is {written(estimate)}. That is {self.reading}."
        )

    @property
    def reading(self) -> str:
        """In words, such as "strong evidence for free"."""
        if abs(self.log) <= max(2 * self.error, 1e-9):
            return "no evidence either way"
        return f"{STRENGTHS[bisect(STEPS, abs(self.log))]} evidence for {self.names[self.log < 0]}"

    def __float__(self) -> float:
        """The factor itself, which is infinite past 1e308."""
        return math.exp(self.log) if self.log < 709.78 else math.inf

    def probability(self, prior_odds: float = 1) -> float:
        """The posterior probability of the first hypothesis, if it was `prior_odds` times as probable as the second."""
        if not isinstance(prior_odds, Real) or not 0 < prior_odds < math.inf:
            raise JigoError(f"prior_odds is {prior_odds!r}, but must be a positive number, such as 0.25 for 1 to 4.")
        return float(expit(self.log + math.log(prior_odds)))

    def curve(self, name: str, times: Sequence[float] = (0.25, 0.5, 1, 2, 4, 8, 16)) -> Curve:
        """The Bayes factor as the prior of `name` is made so many `times` as wide, wherever it appears."""
        return Curve(self._hypotheses, name, times)


class Curve(Report):
    """`log` and `error` hold the log Bayes factor and its error at each of `times`, and `factors` holds each whole."""

    def __init__(self, hypotheses: Sequence[Hypothesis], name: str, times: Any) -> None:
        names = [each.name for hypothesis in hypotheses for each in hypothesis.fit.joint.unknowns]
        if name not in names:
            raise JigoError(f"Neither model has a prior called {name!r}. {suggestion(name, names, 'priors')}")
        widths = np.atleast_1d(times)
        if widths.ndim > 1 or widths.dtype.kind not in "iuf" or not (len(widths) and (widths > 0).all()):
            raise JigoError(f"times is {times!r}, but must list positive multiples of the width, such as [0.5, 1, 2].")
        self.name, self.times = name, widths.astype(float)
        self.factors = [BayesFactor(*widened(hypotheses, name, float(each))) for each in self.times]
        self.log = np.array([each.log for each in self.factors])
        self.error = np.array([each.error for each in self.factors])

    def to_dict(self) -> dict[str, list]:
        readings = [each.reading for each in self.factors]
        return {
            "times": self.times.tolist(),
            "log": self.log.tolist(),
            "error": self.error.tolist(),
            "reading": readings,
        }

    def plot(self) -> Any:
        """A Matplotlib Figure of the factor, with twice its error, against the width."""
        from jigo.display.plots import factor_curve, plot

        return plot(factor_curve(self.factors[0].names, self.name, self.times, self.log, self.error))

    def _grid(self) -> Grid:
        rows = [
            [f"× {times:g}", power_of_e(each.log), f"{each.log:.3f}", format_number(round(each.error, 4)), each.reading]
            for times, each in zip(self.times, self.factors, strict=True)
        ]
        title = f"Bayes factor of {' against '.join(self.factors[0].names)}, by the width of the prior of {self.name}"
        turns = (self.log - 2 * self.error).max() > 0 > (self.log + 2 * self.error).min()
        notes = ["Which hypothesis the data favour depends on the width."] if turns else []
        return Grid(["width", "factor", "log", "error", "reading"], rows, title, notes)


def power_of_e(log: float) -> str:
    """exp(log) in decimal, at any size."""
    if abs(log) < 700 or math.isinf(log):
        return format_number(math.exp(log))
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{min(10**fraction, 9.99):.2f}e{exponent:.0f}"
