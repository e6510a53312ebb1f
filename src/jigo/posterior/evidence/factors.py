"""How many times more probable one hypothesis made the data than another did."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from scipy.special import expit

from jigo.display import Paragraph, format_number
from jigo.errors import JigoError
from jigo.posterior.evidence.comparable import require_same_data
from jigo.posterior.evidence.hypothesis import Hypothesis, written

if TYPE_CHECKING:
    from jigo.posterior.evidence.widths import Curve

# Jeffreys's steps of half a power of ten.
STEPS = tuple(map(math.log, (3, 10, 30, 100)))
STRENGTHS = ("weak", "moderate", "strong", "very strong", "overwhelming")


class BayesFactor(Paragraph):
    """`log` is its natural log, which cannot overflow, and `error` is the standard error of that."""

    def __init__(self, first: Hypothesis, second: Hypothesis) -> None:
        self._hypotheses = first, second
        self.names = (first.name, second.name) if first.name != second.name else ("the first", "the second")
        require_comparable(dict(zip(self.names, self._hypotheses, strict=True)))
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
        from jigo.posterior.evidence.widths import Curve

        return Curve(self._hypotheses, name, times)


def bayes_factor(first: Any, second: Any) -> BayesFactor:
    """The evidence for one fit against another to the same data. Either may be a `post.log_evidence(given=…)`."""
    return BayesFactor(hypothesis_of(first), hypothesis_of(second))


def hypothesis_of(fit: Any) -> Hypothesis:
    if not isinstance(hypothesis := getattr(fit, "_hypothesis", None), Hypothesis):
        raise JigoError(
            f"This compares fits, as jg.fit gives them, but got a {type(fit).__name__}. "
            'For a hypothesis within one fit, write post.bayes_factor(post["p"] > 0.1).'
        )
    return hypothesis


def require_comparable(hypotheses: Mapping[str, Hypothesis]) -> None:
    bound = {name: each.bound for name, each in hypotheses.items()}
    require_same_data(bound, {name: each.record for name, each in hypotheses.items()})


def power_of_e(log: float) -> str:
    """exp(log) in decimal, at any size."""
    if abs(log) < 700 or math.isinf(log):
        return format_number(math.exp(log))
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{min(10**fraction, 9.99):.2f}e{exponent:.0f}"
