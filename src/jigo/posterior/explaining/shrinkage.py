"""How far a hierarchy pulls each group from its own data towards the population."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo import expr as ex
from jigo.display import Block, Grid, format_number
from jigo.errors import JigoError
from jigo.model import Variable
from jigo.model.labelled import labels_of
from jigo.planner.centring import data_estimate, group_effects, has_location, location_and_scale
from jigo.posterior.export import data_frame
from jigo.posterior.laws.routes import law_of

if TYPE_CHECKING:
    from jigo.posterior.posterior import Posterior

# A longer table shows only its first few rows.
MOST_SHOWN, FIRST_FEW = 24, 10
DRAWS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Shrinkage(Block):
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

    def to_frame(self, backend: str = "pandas") -> Any:
        return data_frame(self.to_dict(), backend)

    def plot(self) -> Any:
        """A Matplotlib Figure of each group's pull from its raw estimate to its pooled one."""
        from jigo.display.plots import plot
        from jigo.posterior.pictures import shrinkage_panel

        return plot(shrinkage_panel(self))

    def _grid(self) -> Grid:
        shown = len(self.labels) if len(self.labels) <= MOST_SHOWN else FIRST_FEW
        spread = float(np.ptp(self.pooled)) if shown else None  # enough digits to tell the groups apart
        rows = [
            [
                ", ".join(map(str, label)) if isinstance(label, tuple) else str(label),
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

    def __str__(self) -> str:
        return str(self._grid())

    def _html(self) -> str:
        return self._grid()._html()


def is_hierarchy(posterior: Posterior, variable: Variable) -> bool:
    return bool(variable.batch and variable.parents and variable.value.size) and _has_population(posterior, variable)


def _has_population(posterior: Posterior, variable: Variable) -> bool:
    joint = posterior._bound.joint
    is_effect = (has_location(variable.distribution) and not variable.ordered) or variable in group_effects(joint)
    if variable.value in posterior._plan.rewrite.pooling:
        return True
    children = [child.term().log_density for child in joint.children(variable)]
    return is_effect and bool(children) and all(_sees_one_label(each, variable) for each in children)


def _sees_one_label(term: ex.Expr, variable: Variable) -> bool:
    """Otherwise no label has rows of its own, and so none has a raw estimate: teams that play each other, say."""
    uses = [x for x in ex.walk([term]) if variable.value in x.unknowns and x.detail is variable.axes[0]]
    return all(x.op == "take" for x in uses) and len({x.args[1] for x in uses}) <= 1


def shrinkage(posterior: Posterior, name: str) -> Shrinkage:
    quantity, world, joint = posterior[name], posterior._world, posterior._bound.joint
    variable = next((each for each in joint.unknowns if each.name == name), None)
    if variable is None or not variable.axes or not _has_population(posterior, variable):
        raise JigoError(
            f"{name} is not pooled. Shrinkage needs an unknown per some plate, with a Normal, Beta or Gamma "
            "population, and rows that each belong to one of its labels."
        )
    axes = variable.axes

    def average(x: ex.Expr, axes: ex.Axes = axes) -> np.ndarray:
        """The posterior mean of x: on the nodes of a quadrature, or from its law, or else on draws."""
        x = world.resolved(x)
        [part, *others] = {world.sources[each].integrated for each in x.unknowns} or [None]
        if part and not others and not part.is_plate:
            nodes, weights = part.integral.coarse()
            return np.tensordot(weights, ex.evaluate(x, part.values(nodes), axes), 1)
        law = law_of(x, axes, world) if x.unknowns else None
        with np.errstate(all="ignore"):
            mean = law.distribution._mean() if law else np.nan
        if np.isfinite(mean).all():
            return np.broadcast_to(mean, ex.shape_of(axes))
        step = max(world.count // DRAWS, 1)
        return ex.evaluate(x, {each: world.draws(each, each.axes)[::step] for each in x.unknowns}, axes).mean(0)

    if pooling := posterior._plan.rewrite.pooling.get(variable.value):
        raw, weight = average(pooling.raw), average(pooling.prior_size / (pooling.prior_size + pooling.data_size))
    else:
        needed = frozenset().union(*(child.parents | child.term().parents for child in joint.children(variable)))
        point = {x: average(x, x.axes)[None] for x in needed}
        raw, precision = (ex.align(each, variable.value.axes, axes) for each in data_estimate(joint, variable, point))
        weight = average(1 / (1 + ex.known(precision, axes) * location_and_scale(variable.distribution)[1] ** 2))
    labels = [label if len(axes) > 1 else label[0] for label in itertools.product(*map(labels_of, axes))]
    return Shrinkage(name, " × ".join(quantity.plates), labels, raw.ravel(), np.ravel(quantity.mean()), weight.ravel())
