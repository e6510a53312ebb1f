"""Plots of one quantity: its density beside its prior and likelihood, its intervals, or its traces.

Importing this loads Matplotlib, so callers import it late.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from jigo.display import plots
from jigo.display.plots import LEVELS, Kinds, Panel, Shape
from jigo.errors import JigoError
from jigo.model.labelled import is_rows, labels_of
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.observed import Observed
from jigo.posterior.series_plots import timeline_kinds

_MOST_PANELS = 8


def quantity_kinds(quantity: Marginals, observed: Observed | None = None) -> Kinds:
    """The fitting kind comes first. Rows are drawn only if they are given, as `observed`."""
    kinds: Kinds = {
        "density": lambda: [density_panel(each) for each in _few(quantity)],
        "intervals": lambda: [interval_panel(quantity)],
        "trace": lambda: [trace_panel(each) for each in _few(quantity)],
    }
    first = {"intervals": kinds["intervals"]} if math.prod(quantity.shape) > 1 else {}
    return timeline_kinds(quantity, observed) | first | kinds


def _few(quantity: Marginals) -> list[Marginals]:
    if not 0 < (size := math.prod(quantity.shape)) <= _MOST_PANELS:
        raise JigoError(f"{quantity.name} has {size:,} elements. Pick 1 to {_MOST_PANELS}, as in q[label].plot().")
    return [element(quantity, at) for at in range(size)]


def labels_at(quantity: Marginals, place: int) -> tuple:
    """The labels of an element, by its place among them all."""
    index = np.unravel_index(place, quantity.shape)
    return tuple(labels_of(axis)[int(at)] for axis, at in zip(quantity.value.axes, index, strict=True))


def element(quantity: Marginals, place: int) -> Marginals:
    return quantity[labels_at(quantity, place)] if quantity.shape else quantity


def quantiles_at(quantity: Marginals, places: np.ndarray) -> np.ndarray:
    """Shaped (LEVELS, place). Only these elements are computed."""
    if len(quantity.shape) == 1:
        return quantity[[labels_at(quantity, at)[0] for at in places]].quantile(LEVELS)
    return np.column_stack([element(quantity, at).quantile(LEVELS) for at in places])


def extremes(quantity: Marginals) -> np.ndarray:
    """The places of the elements to show, by their means, which come far more cheaply than medians."""
    if len(quantity.shape) == 1 and is_rows(quantity.value.axes[0]) and quantity.shape[0] <= plots.MOST_ROWS:
        return np.arange(quantity.shape[0])
    try:
        centres = quantity.mean()
    except JigoError:
        centres = np.nan
    return plots.ends(np.ravel(centres if np.isfinite(centres).all() else quantity.median()))


def interval_panel(
    quantity: Marginals, title: str = "", others: dict[str, Marginals] | None = None, **more: Any
) -> Panel:
    if not (size := math.prod(quantity.shape)):
        raise JigoError(f"{quantity.name} has no elements, so there is nothing to plot.")
    quantity.require_numbers()
    places = extremes(quantity)
    series = {name: quantiles_at(each, places) for name, each in (others or {"estimate": quantity}).items()}
    labels = [labels_at(quantity, at) or quantity.name for at in places]
    by = f" by {' × '.join(axis.name for axis in quantity.value.axes)}" * bool(quantity.shape)
    return plots.intervals(title or quantity.name + by, labels, series, size, **more)


def shape_of(quantity: Marginals, span: tuple[float, float] | None = None) -> Shape:
    marginal = quantity.best.distribution
    return plots.shape_of(marginal, span or plots.window(marginal), is_drawn=quantity.exact is None)


def density_panel(quantity: Marginals, title: str = "", is_share: bool = False) -> Panel:
    title = title or quantity.name
    if quantity.outcomes is not None:
        return plots.chances(title, quantity.probabilities())
    marginal, prior, is_drawn = quantity.best.distribution, _prior(quantity), quantity.exact is None
    if prior is None:
        return plots.density_panel(title, marginal, {"posterior": shape_of(quantity)}, is_share=is_share)
    span = plots.window(marginal, 0.7)
    x, after, is_discrete = posterior = shape_of(quantity, span)
    before = plots.shape_of(prior, span).y
    # By Bayes's rule the likelihood, with every other unknown integrated out, is posterior / prior.
    with np.errstate(all="ignore"):
        ratio = after / before
    # Where the posterior has next to nothing, too few draws or digits are left to divide.
    is_lost = after < after.max() * (0.05 if is_drawn else 1e-9)
    ratio = np.where(np.isfinite(ratio) & ~is_lost, ratio, np.nan)
    shapes = {"posterior": posterior, "prior": Shape(x, before, is_discrete)}
    if np.nansum(ratio) > 0:
        shapes["likelihood"] = Shape(x, ratio * after.max() / np.nanmax(ratio), is_discrete)
    return plots.density_panel(title, marginal, shapes, "The likelihood is rescaled.", is_share=is_share)


def _prior(quantity: Marginals) -> Any:
    """Its distribution before the data, where that is proper and closed. A prediction or a simulation has none."""
    graph, x = quantity.graph, quantity.value.expr
    if not x.unknowns <= graph.declared.keys() or not x.unknowns.isdisjoint(graph.responses):
        return None
    if all(each in graph.sources and graph.sources[each].variable is graph.declared[each] for each in x.unknowns):
        return None
    seed = np.random.SeedSequence(0)
    before = DrawGraph((), seed, (1, 1))
    try:
        marginal = Marginals(quantity.value, before.extended(list(graph.declared.values()), seed)).exact
    except JigoError:  # a formula of an improper prior
        return None
    return marginal.distribution if marginal and marginal.method == "exact" and marginal.distribution.proper else None


def trace_panel(quantity: Marginals) -> Panel:
    quantity.require_numbers()
    return plots.traces(f"Chains of {quantity.name}", quantity.draws())
