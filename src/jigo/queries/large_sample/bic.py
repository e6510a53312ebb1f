"""The Bayesian information criterion (Schwarz, 1978): the terms of −2 log evidence that grow with the sample."""

from __future__ import annotations

import math
from typing import Any

from jigo.display import Paragraph
from jigo.errors import JigoError
from jigo.posterior.model_fit import Fit
from jigo.queries.evidence.bayes_factor import power_of_e
from jigo.queries.evidence.comparable import require_same_data
from jigo.queries.large_sample.counting import irregularity, sample_size
from jigo.queries.large_sample.mle import likelihood_mode


class BIC(Paragraph):
    """−2 `log_likelihood` + `k` log `n`, so lower is better. It converts with float()."""

    def __init__(self, fit: Fit) -> None:
        if reason := irregularity(fit.joint) or likelihood_mode(fit).fault():
            raise JigoError(f"There is no BIC, since {reason}. Use log_evidence() or loo().")
        bound, mode = fit.bound, likelihood_mode(fit)
        self._fit, self._name, self.log_likelihood, self.k = fit, bound.model.name, mode.normal.maximum, mode.dimension
        self.n, unit = sample_size(bound)
        if self.n <= self.k:
            raise JigoError(
                f"There is no BIC, since it needs many more observations than unknowns, and here n = {self.n:,} and "
                f"k = {self.k:,}. Use log_evidence()."
            )
        super().__init__(
            f"BIC of {bound.model.name}: {float(self):.2f}, from a greatest log likelihood of "
            f"{self.log_likelihood:.2f}, k = {self.k:,} free number{'s' * (self.k != 1)} and n = {self.n:,} {unit}."
        )

    def __float__(self) -> float:
        return -2 * self.log_likelihood + self.k * math.log(self.n)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    def bayes_factor(self, against: Any) -> ImpliedFactor:
        """The Bayes factor that the two BICs imply, for this model against another's `bic()`."""
        if not isinstance(against, BIC):
            raise JigoError(f"This takes another fit's .bic(), but got a {type(against).__name__}.")
        require_same_data({"This fit": self._fit, "the other": against._fit})
        if self.n != against.n:
            raise JigoError(
                f"The two BICs count the sample differently (n = {self.n:,} against {against.n:,}), so their "
                "difference has no meaning. Use jg.bayes_factor."
            )
        return ImpliedFactor((float(against) - float(self)) / 2, self._name, against._name)


class ImpliedFactor(Paragraph):
    """`log` is half the difference of two BICs."""

    def __init__(self, log: float, first: str, second: str) -> None:
        self.log = log
        super().__init__(
            f"Bayes factor of {first} against {second}, as BIC approximates it: {power_of_e(log)}, whose log is "
            f"{log:.2f}. It ignores the priors, so its error does not vanish as the sample grows."
        )

    def __float__(self) -> float:
        return math.exp(self.log) if self.log < 709.78 else math.inf
