"""An analysis as one HTML page."""

from __future__ import annotations

import os

from jigo.analyses.analysis import Analysis
from jigo.analyses.experiments import MISMATCH, ABTest
from jigo.analyses.pictures import own_kinds
from jigo.analyses.regression import Regression
from jigo.analyses.tallied import TalliedAnalysis
from jigo.display import Maths, Paragraph
from jigo.posterior.plots import interval_panel
from jigo.queries.html_report import write_report

_MOST_EFFECTS = 3


def report_analysis(analysis: Analysis, path: str | os.PathLike) -> None:
    kinds = own_kinds(analysis)
    pictures = [panel for kind, make in kinds.items() for panel in (make(points=False) if kind == "bands" else make())]
    title, checks = analysis.kind, []
    if isinstance(analysis, Regression):
        title = f"Regression: {analysis.options['formula']}"
        pictures += [
            interval_panel(analysis[name].marginals, line=0) for name in analysis._state["effects"][:_MOST_EFFECTS]
        ]
    if isinstance(analysis, TalliedAnalysis):
        by = f", by {analysis._key}" if analysis._key else ""
        title = f"{'A/B test of the' if isinstance(analysis, ABTest) else 'The'} {analysis._subject}{by}"
    if isinstance(analysis, ABTest) and (split := analysis.split):
        verdict = "do not fit" if split["mismatch"] else "fit"
        checks = [
            Paragraph(f"The arms' sizes {verdict} their planned shares: p = {split['p']:.2g}, against {MISMATCH}.")
        ]
    answer = [*analysis.tables, *map(Paragraph, analysis.notes)]
    priors = [Maths(f"{name} ~ {each}") for name, each in analysis.priors.items()]
    write_report(
        analysis.posterior,
        analysis.posterior.result,
        path,
        title,
        [Paragraph(analysis.reading)],
        answer,
        pictures,
        priors,
        checks,
    )
