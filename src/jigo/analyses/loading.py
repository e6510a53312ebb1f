"""`jg.load`: a saved posterior, or a saved analysis of any kind."""

from __future__ import annotations

import os
from typing import Any

from jigo.analyses.analysis import Analysis
from jigo.api.posterior import Posterior, posterior_of
from jigo.errors import JigoError
from jigo.storage.saving import contents
from jigo.storage.saving.archive import MOST_BYTES
from jigo.storage.updating import Batch


def load(path: str | os.PathLike, limit: int = MOST_BYTES) -> Any:
    """The posterior or the analysis that `save` wrote. A file that unpacks to more than `limit` bytes is refused."""

    def opened(fit: Any, saved: dict[str, Any] | None) -> Posterior | Analysis:
        posterior = posterior_of(fit)
        if saved is None:
            return posterior
        if (kind := _kinds(saved["state"]).get(saved["kind"])) is None:
            raise JigoError(f"{path} holds a {saved['kind']!r}, from a newer jigo. Run: pip install --upgrade jigo")
        options, state = saved["options"], saved["state"]
        # A regression of format 1 left its history to its posterior.
        history = [Batch(*each) for each in state.pop("batches")] if "batches" in state else posterior.history
        return kind(posterior, options, kind.upgraded(posterior, options, state), history)

    return contents.load(path, limit, opened)


def _kinds(state: dict[str, Any]) -> dict[str, type[Analysis]]:
    from jigo.analyses.estimates import Counts, Means, Rates
    from jigo.analyses.experiments.experiment import AdjustedTest, ExperimentResult
    from jigo.analyses.experiments.one_result import ABTest
    from jigo.analyses.forecasting.forecast import Forecast
    from jigo.analyses.forecasting.impact import Impact
    from jigo.analyses.regression import Regression

    abtest = AdjustedTest if "sample" in state else ABTest
    return {each.kind: each for each in (Rates, Counts, Means, abtest, ExperimentResult, Regression, Forecast, Impact)}
