"""The large-sample questions about one fit, which share one search, and when each is declined."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from jigo.errors import JigoError
from jigo.model import BoundModel
from jigo.posterior.asymptotics.bic import BIC
from jigo.posterior.asymptotics.counting import irregularity
from jigo.posterior.asymptotics.likelihood import MaximumLikelihood, Top
from jigo.posterior.asymptotics.normality import Normality
from jigo.posterior.evidence.solved import Solved
from jigo.posterior.history.record import Record
from jigo.posterior.quantity import Quantity


@dataclass
class LargeSample:
    bound: BoundModel
    solved: Solved
    record: Record | None = None

    @cached_property
    def _top(self) -> Top:
        return Top(self.bound.joint, self.solved.world)

    def mle(self) -> MaximumLikelihood:
        if reason := irregularity(self.bound.joint) or self._top.fault():
            raise JigoError(f"There is no maximum-likelihood fit with errors, since {reason}. Use the posterior.")
        return MaximumLikelihood(self.bound.model.name, self._top)

    def bic(self) -> BIC:
        if reason := irregularity(self.bound.joint) or self._top.fault():
            raise JigoError(f"There is no BIC, since {reason}. Use log_evidence() or loo().")
        return BIC(self.bound, self.record, self._top)

    def normality(self, posterior: Mapping[str, Quantity]) -> Normality:
        if reason := irregularity(self.bound.joint):
            raise JigoError(
                f"No credible interval here need be a confidence interval, since {reason}. "
                "Measure the coverage with jg.coverage."
            )
        if self.solved.world.is_approximate:
            raise JigoError('This fit is Normal by construction. Fit again without method="laplace".')
        self.solved.require_passed()
        return Normality(self.bound, self._top, posterior)
