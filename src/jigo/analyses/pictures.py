"""Which plots each analysis offers, besides those of its posterior. The fitting one comes first."""

from __future__ import annotations

from typing import Any

import numpy as np

from jigo.analyses.analysis import Analysis
from jigo.analyses.estimates import Estimates
from jigo.analyses.experiments import ABTest
from jigo.analyses.regression import Regression
from jigo.analyses.wording import chance
from jigo.display import plots
from jigo.display.plots import LEVELS, Kinds, Panel
from jigo.posterior import plots as of_quantity
from jigo.queries import plots as of_fit


def analysis_kinds(analysis: Analysis, name: str | None = None) -> Kinds:
    """With a `name`, they are those of that variable."""
    general = of_fit.fit_kinds(analysis.posterior, analysis.posterior.result, name)
    if isinstance(analysis, Estimates | ABTest):
        del general["bands"]  # their only columns are a result and its size
        general["updates"] = lambda earlier, label=(): [
            of_fit.updates_panel([*earlier, analysis], name or analysis.estimate.name, label)
        ]
    own = {} if name else own_kinds(analysis)
    return own | {kind: make for kind, make in general.items() if kind not in own}


def own_kinds(analysis: Analysis) -> Kinds:
    if isinstance(analysis, ABTest):
        return {"lifts": lambda: [_lifts(analysis)], "intervals": lambda: [_estimates(analysis)]}
    if isinstance(analysis, Estimates):
        kinds: Kinds = {"intervals" if analysis.estimate.shape else "density": lambda: [_estimates(analysis)]}
        return kinds | ({"shrinkage": lambda: [_shrinkage(analysis)]} if analysis.is_pooled else {})
    return _regression_kinds(analysis) if isinstance(analysis, Regression) else {}


def _estimates(analysis: Estimates | ABTest) -> Panel:
    title, estimate = analysis._subject[0].upper() + analysis._subject[1:], analysis.estimate
    if not estimate.shape:
        return of_quantity.density_panel(estimate.marginals, title, analysis._is_share)
    line = analysis.options.get("threshold") if isinstance(analysis, Estimates) else None
    title = f"{title}, by {analysis._key}"
    return of_quantity.interval_panel(estimate.marginals, title, line=line, is_share=analysis._is_share)


def _shrinkage(analysis: Estimates) -> Panel:
    labels, raw, pooled = (analysis.columns[name] for name in ("label", "raw", "estimate"))
    title = f"Raw and pooled {analysis._subject}"
    return plots.pulls(title, labels, np.array(raw), np.array(pooled), analysis._is_share)


def _lifts(test: ABTest) -> Panel:
    beats, best = (
        dict(zip(test.columns["label"], map(chance, test.columns[name]), strict=True))
        for name in ("chance_beats_control", "chance_best")
    )
    medians = dict(zip(test.columns["label"], test.columns["lift"], strict=True))
    rivals = list(test.lifts)
    arms = [rivals[at] for at in plots.ends(np.array([medians[arm] for arm in rivals]))]
    note = "NOT TO BE TRUSTED: the arms' sizes do not fit their shares. " * bool(test.split and test.split["mismatch"])
    return plots.lifts(
        f"Each arm's lift over {test.control}",
        note + f"In the {test._subject}. " * (test.estimate.name != "lift"),
        arms,
        [of_quantity.shape_of(test.lifts[arm].marginals)[:2] for arm in arms],
        np.column_stack([test.lifts[arm].quantile(LEVELS) for arm in arms]),
        [f"beats control: {beats[arm]}\nis best: {best[arm]}" for arm in arms],
        test.options["best"] == "highest",
        len(rivals),
    )


def _regression_kinds(fit: Regression) -> Kinds:
    typical = {name: each["typical"] for name, each in fit.predictors.items()}
    spans = {k: (v["low"], v["high"]) for k, v in fit.predictors.items() if v["role"] == "predictor" and "low" in v}

    def predict(rows: dict[str, Any]) -> Any:
        return fit.predict(rows, seed=0)[fit.response]

    def bands(x: str | None = None, at: Any = None, over: Any = None, points: bool = True) -> list[Panel]:
        x = x or next(iter(spans), None)
        rows = fit.posterior.fit.record if points and len(typical) == 1 else None
        return [of_fit.band_panel(predict, fit.response, typical, spans, x, at, over, rows, x in fit._dates)]

    def coefficients() -> list[Panel]:
        names = fit._state["coefficients"]
        names = [name for name in names if name != "(Intercept)"] or names
        quantiles = np.column_stack([fit[name].quantile(LEVELS) for name in names])
        places = plots.ends(quantiles[2])
        series, labels = {"estimate": quantiles[:, places]}, [names[at] for at in places]
        return [plots.intervals(fit.tables[0].title, labels, series, len(names), line=0)]

    kinds: Kinds = {"coefficients": coefficients} if fit._state["coefficients"] else {}
    if not spans:
        return kinds
    return {"bands": bands} | kinds if len(typical) == 1 else kinds | {"bands": bands}
