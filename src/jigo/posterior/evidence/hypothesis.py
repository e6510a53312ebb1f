"""A model, or a part of one, and how probable it made the data."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from jigo import expr as ex
from jigo.display import Paragraph
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import BoundModel
from jigo.numerics.estimate import Estimate
from jigo.posterior.evidence.proper import require_proper
from jigo.posterior.evidence.restriction import fixed_at, is_point, log_probability
from jigo.posterior.evidence.solved import Solved
from jigo.posterior.history.record import Record
from jigo.posterior.laws.events import is_event
from jigo.posterior.quantity import Quantity


@dataclass(frozen=True)
class Hypothesis:
    """A model whose prior is held to `event`, if there is one. `record` is what the fit kept of its data."""

    name: str
    bound: BoundModel
    solved: Solved
    event: Expr | None = None
    record: Record | None = None

    def given(self, event: Any) -> Hypothesis:
        if not isinstance(event, Quantity) or not is_event(event._value.expr, event._world):
            raise JigoError('A hypothesis is an event about a posterior, such as post["p"] > 0.1 or post["b"] == 0.')
        x, own = event._value.expr, {each.value for each in self.solved.joint.unknowns}
        if event._world.seed is not self.solved.world.seed or not x.unknowns or not x.unknowns <= own:
            raise JigoError(f"{event.name} is not about the unknowns of this fit. Build it from this fit's post[name].")
        if event.shape:
            raise JigoError(f"{event.name} is one event for each label. Pick one, as in post[name][label] > 0.")
        return replace(self, name=event.name, event=x)

    def opposite(self) -> Hypothesis:
        """The rest of the model. A point takes nothing from it."""
        assert self.event is not None
        if is_point(self.solved, self.event):
            return replace(self, name=self.bound.model.name, event=None)
        return replace(self, name=f"not ({self.name})", event=ex.logical_not(self.event))

    def log_evidence(self) -> Estimate:
        solved, event = self.solved, self.event
        require_proper(solved.joint)
        solved.require_passed()
        if event is None:
            return solved.log_integral
        if is_point(solved, event):
            return solved.variant(fixed_at(solved.joint, event, self.name), 1).log_integral
        # p(data | event) = p(data) · P(event | data) / P(event)
        before = log_probability(solved.prior, event, self.name)
        if before.value == -math.inf:
            raise JigoError(f"The prior gives {self.name} no probability, so it is no hypothesis of this model.")
        return solved.log_integral + log_probability(solved, event, self.name) - before


class Evidence(Paragraph):
    """The log of the marginal likelihood, p(data). `error` is its standard error, and `method` says how it was got."""

    def __init__(self, hypothesis: Hypothesis) -> None:
        self._hypothesis, self._estimate = hypothesis, hypothesis.log_evidence()
        self.error, self.method = self._estimate.error, self._estimate.method
        super().__init__(f"Log evidence of {hypothesis.name}: {written(self._estimate)}")

    def __float__(self) -> float:
        return self._estimate.value

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)


def written(log: Estimate) -> str:
    """Such as "-2.047 ± 0.003 (bridge sampling)"."""
    if log.error < 1e-4:
        return f"{log.value:.4f} ({log.method})"
    digits = max(1 - math.floor(math.log10(log.error)), 0)
    return f"{log.value:.{digits}f} ± {log.error:.{digits}f} ({log.method})"
