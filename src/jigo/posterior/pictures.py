"""An old path, kept only until its importers have changed."""

from typing import Any

from jigo.api.posterior import Posterior
from jigo.posterior import plots as of_marginals
from jigo.posterior.quantity import Quantity
from jigo.queries import html_report, plots
from jigo.queries.plots import band_panel as band_panel, updates_panel as updates_panel


def fit_kinds(post: Posterior, name: str | None) -> Any:
    return plots.fit_kinds(post, post.result, name)


def write_report(post: Posterior, *arguments: Any) -> None:
    html_report.write_report(post, post.result, *arguments)


def density_panel(quantity: Quantity, *arguments: Any) -> Any:
    return of_marginals.density_panel(quantity.marginals, *arguments)


def interval_panel(quantity: Quantity, *arguments: Any, **options: Any) -> Any:
    return of_marginals.interval_panel(quantity.marginals, *arguments, **options)


def shape_of(quantity: Quantity) -> Any:
    return of_marginals.shape_of(quantity.marginals)
