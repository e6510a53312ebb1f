"""How far a hierarchy pulls each group from its own data towards the population."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid, format_number
from jigo.errors import JigoError
from jigo.model import Variable
from jigo.planner.coordinates.centring import data_estimate, group_effects, has_location, location_and_scale
from jigo.posterior.by_label import element_labels, label_text
from jigo.posterior.marginals.routes import marginal_of
from jigo.posterior.model_fit import Fit, marginals_of
from jigo.posterior.report import MOST_SHOWN, Report

if TYPE_CHECKING:
    from jigo.display.plots import Panel

# A long table shows only its first few rows.
FIRST_FEW = 10
DRAWS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Shrinkage(Report):
    """By label: `raw` from the group's data alone, `pooled` (the posterior mean), and the population's `weight`."""

    name: str
    plate: str
    labels: list
    raw: np.ndarray
    pooled: np.ndarray
    weight: np.ndarray

    def to_dict(self) -> dict[str, list]:
        return {
            "label": self.labels,
            "raw": self.raw.tolist(),
            "pooled": self.pooled.tolist(),
            "weight": self.weight.tolist(),
        }

    def plot(self) -> Any:
        """A Matplotlib Figure of each group's pull from its raw estimate to its pooled one."""
        from jigo.display.plots import plot

        return plot(self.panel())

    def panel(self) -> Panel:
        """Its plot, to set beside others."""
        from jigo.display.plots import pulls

        return pulls(f"Shrinkage of {self.name}, by {self.plate}", self.labels, self.raw, self.pooled)

    def _grid(self) -> Grid:
        shown = len(self.labels) if len(self.labels) <= MOST_SHOWN else FIRST_FEW
        spread = float(np.ptp(self.pooled)) if shown else None  # enough digits to tell the groups apart
        rows = [
            [
                label_text(label),
                "no data" if np.isnan(raw) else format_number(raw, spread),
                format_number(pooled, spread),
                f"{weight:.2f}",
            ]
            for label, raw, pooled, weight in zip(self.labels[:shown], self.raw, self.pooled, self.weight, strict=False)
        ]
        notes = ["pooled ≈ weight × population + (1 − weight) × raw"]
        if np.isinf(self.raw[:shown]).any():
            notes.append("A raw estimate is infinite where all of a group's outcomes are at one extreme.")
        if shown < len(self.labels):
            notes.append(f'{len(self.labels) - shown:,} more are in post.shrinkage("{self.name}").to_frame().')
        return Grid([self.plate, "raw", "pooled", "weight"], rows, notes=notes)


def is_hierarchy(fit: Fit, variable: Variable) -> bool:
    return bool(variable.batch and variable.parents and variable.value.size) and _has_population(fit, variable)


def _has_population(fit: Fit, variable: Variable) -> bool:
    joint = fit.joint
    is_effect = (has_location(variable.distribution) and not variable.ordered) or variable in group_effects(joint)
    if variable.value in fit.plan.rewrite.pooling:
        return True
    children = [child.term().log_density for child in joint.children(variable)]
    return is_effect and bool(children) and all(_sees_one_label(each, variable) for each in children)


def _sees_one_label(term: ex.Expr, variable: Variable) -> bool:
    """Otherwise no label has rows of its own, and so none has a raw estimate: teams that play each other, say."""
    readers = [x for x in ex.walk([term]) if variable.value in x.unknowns]
    uses = [[x for x in readers if x.detail is axis] for axis in variable.axes]
    return all(x.op is ex.TAKE for x in uses[0]) and all(len({x.args[1:] for x in each}) <= 1 for each in uses)


def shrinkage(fit: Fit, name: str) -> Shrinkage:
    graph, joint = fit.graph, fit.joint
    variable = next((each for each in joint.unknowns if each.name == name), None)
    if variable is None or not variable.axes or not _has_population(fit, variable):
        raise JigoError(
            f"{name} is not pooled. Shrinkage needs an unknown per some plate, with a Normal, Beta or Gamma "
            "population, and rows that each belong to one of its labels."
        )
    axes = variable.axes

    def average(x: ex.Expr, axes: ex.Axes = axes) -> np.ndarray:
        """The posterior mean of x: on the nodes of a quadrature, or from its distribution, or else on draws."""
        x = graph.resolved(x)
        if (part := graph.part_of(x.unknowns)) and part.nodes and part.plate is None:
            points, weights = part.nodes.coarse()
            return np.tensordot(weights, ex.evaluate(x, part.nodes.values(points), axes), 1)
        marginal = marginal_of(x, axes, graph) if x.unknowns else None
        with np.errstate(all="ignore"):
            mean = marginal.distribution.mean_formula() if marginal else np.nan
        if np.isfinite(mean).all():
            return np.broadcast_to(mean, ex.shape_of(axes))
        step = max(graph.count // DRAWS, 1)
        return ex.evaluate(x, {each: graph.draws(each, each.axes)[::step] for each in x.unknowns}, axes).mean(0)

    if pooling := fit.plan.rewrite.pooling.get(variable.value):
        raw, weight = average(pooling.raw), average(pooling.prior_size / (pooling.prior_size + pooling.data_size))
    else:
        needed = frozenset().union(*(child.parents | child.term().parents for child in joint.children(variable)))
        point = {x: average(x, x.axes)[None] for x in needed}
        raw, precision = (ex.align(each, variable.value.axes, axes) for each in data_estimate(joint, variable, point))
        weight = average(1 / (1 + ex.known(precision, axes) * location_and_scale(variable.distribution)[1] ** 2))
    plates, pooled = " × ".join(axis.name for axis in axes), np.ravel(marginals_of(fit, name).mean())
    return Shrinkage(name, plates, element_labels(axes), raw.ravel(), pooled, weight.ravel())
