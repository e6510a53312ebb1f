"""A model, or a part of one, and how probable it made the data."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from jigo import expr as ex
from jigo.display import Paragraph
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.numerics.estimate import Estimate
from jigo.posterior.marginals.events import is_event
from jigo.posterior.model_fit import Fit, refit, require_passed
from jigo.posterior.quantity import Quantity
from jigo.queries.evidence.integral import log_integral, prior_of
from jigo.queries.evidence.proper import require_proper
from jigo.queries.evidence.restriction import fixed_at, is_point, log_probability


@dataclass(frozen=True)
class Hypothesis:
    """A model whose prior is held to `event`, if there is one."""

    name: str
    fit: Fit
    event: Expr | None = None

    @staticmethod
    def of(fit: Fit) -> Hypothesis:
        return Hypothesis(fit.bound.model.name, fit)

    def given(self, event: Any) -> Hypothesis:
        if not isinstance(event, Quantity) or not is_event(event.marginals.value.expr, event.marginals.graph):
            raise JigoError('A hypothesis is an event about a posterior, such as post["p"] > 0.1 or post["b"] == 0.')
        x, own = event.marginals.value.expr, {each.value for each in self.fit.joint.unknowns}
        if event.marginals.graph.seed is not self.fit.graph.seed or not x.unknowns or not x.unknowns <= own:
            raise JigoError(f"{event.name} is not about the unknowns of this fit. Build it from this fit's post[name].")
        if event.shape:
            raise JigoError(f"{event.name} is one event for each label. Pick one, as in post[name][label] > 0.")
        return replace(self, name=event.name, event=x)

    def opposite(self) -> Hypothesis:
        """The rest of the model. A point takes nothing from it."""
        assert self.event is not None
        if is_point(self.fit, self.event):
            return Hypothesis.of(self.fit)
        return replace(self, name=f"not ({self.name})", event=ex.logical_not(self.event))

    def log_evidence(self) -> Estimate:
        fit, event = self.fit, self.event
        require_proper(fit.joint)
        require_passed(fit)
        if event is None:
            return log_integral(fit)
        if is_point(fit, event):
            return log_integral(refit(fit, fixed_at(fit.joint, event, self.name), 1))
        # p(data | event) = p(data) · P(event | data) / P(event)
        before = log_probability(prior_of(fit), event, self.name)
        if before.value == -math.inf:
            raise JigoError(f"The prior gives {self.name} no probability, so it is no hypothesis of this model.")
        return log_integral(fit) + log_probability(fit, event, self.name) - before


class Evidence(Paragraph):
    """The log of the marginal likelihood, p(data). `error` is its standard error, and `method` says how it was got."""

    def __init__(self, hypothesis: Hypothesis) -> None:
        self.hypothesis, self._estimate = hypothesis, hypothesis.log_evidence()
        self.error, self.method = self._estimate.error, self._estimate.method
        super().__init__(f"Log evidence of {hypothesis.name}: {written(self._estimate)}")

    def __float__(self) -> float:
        return self._estimate.value

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)


def log_evidence(fit: Fit, given: Quantity | None = None) -> Evidence:
    whole = Hypothesis.of(fit)
    return Evidence(whole if given is None else whole.given(given))


def written(log: Estimate) -> str:
    """Such as "-2.047 ± 0.003 (bridge sampling)"."""
    if log.error < 1e-4:
        return f"{log.value:.4f} ({log.method})"
    digits = max(1 - math.floor(math.log10(log.error)), 0)
    return f"{log.value:.{digits}f} ± {log.error:.{digits}f} ({log.method})"
