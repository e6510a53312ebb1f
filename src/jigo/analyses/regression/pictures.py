"""A regression's own plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.display import plots
from jigo.display.plots import LEVELS, Kinds, Panel
from jigo.queries.plots import band_panel

if TYPE_CHECKING:
    from jigo.analyses.regression.regression import Regression


def regression_kinds(fit: Regression, terms: Sequence[str], dates: Sequence[str]) -> Kinds:
    """`terms` are the coefficients' names, and `dates` the columns that count days. The fitting plot comes first."""
    typical = {name: each["typical"] for name, each in fit.predictors.items()}
    spans = {k: (v["low"], v["high"]) for k, v in fit.predictors.items() if v["role"] == "predictor" and "low" in v}

    def predict(rows: dict[str, Any]) -> Any:
        return fit.predict(rows, seed=0)[fit.response]

    def bands(x: str | None = None, at: Any = None, over: Any = None, points: bool = True) -> list[Panel]:
        x = x or next(iter(spans), None)
        rows = fit.posterior.fit.record if points and len(typical) == 1 else None
        return [band_panel(predict, fit.response, typical, spans, x, at, over, rows, x in dates)]

    def coefficients() -> list[Panel]:
        names = [name for name in terms if name != "(Intercept)"] or terms
        quantiles = np.column_stack([fit[name].quantile(LEVELS) for name in names])
        places = plots.ends(quantiles[2])
        series, labels = {"estimate": quantiles[:, places]}, [names[at] for at in places]
        return [plots.intervals(fit.tables[0].title, labels, series, len(names), line=0)]

    kinds: Kinds = {"coefficients": coefficients} if terms else {}
    if not spans:
        return kinds
    return {"bands": bands} | kinds if len(typical) == 1 else kinds | {"bands": bands}
