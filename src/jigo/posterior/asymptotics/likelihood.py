"""The maximum-likelihood fit, with standard errors from the curvature at its peak."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid, format_number
from jigo.engine.peak import STARTS, heights_of
from jigo.engine.summit import Summit, require_few, slopes, summit
from jigo.model import Joint, Variable
from jigo.model.labelled import labels_of
from jigo.planner import Density, listed
from jigo.planner.coordinates import positions_of
from jigo.planner.merging import merged_sum
from jigo.posterior.deciding.joint_mode import DRAWS
from jigo.posterior.report import MOST_SHOWN, Report, left_out
from jigo.posterior.world import World


class Top:
    """The likelihood's highest point, among the values that the priors allow. Arrays run over every element in turn.

    `loadings` holds each element's change along each column of the summit's root, so its norm is the standard error.
    `is_regular` is false where the top is no smooth peak.
    """

    def __init__(self, joint: Joint, world: World) -> None:
        self.unknowns, self.dimension = joint.unknowns, sum(each.dimension for each in joint.unknowns)
        require_few(self.dimension)
        self.density = density = Density(joint)
        height = merged_sum(density.terms[len(joint.unknowns) : len(list(joint))]).total
        if self.dimension:
            chosen = np.linspace(0, world.count, min(DRAWS, world.count), endpoint=False).astype(np.intp)
            draws = {each.value: world.draws(each.value, each.value.axes)[chosen] for each in joint.unknowns}
            at = heights_of(density, height, world.may_compile)
            positions = np.nan_to_num(positions_of(density, {}, draws), posinf=0, neginf=0)
            starts, spread = positions[np.argsort(-at(positions)[0])[:STARTS]], positions.std(0)
            self.summit = summit(at, starts, np.where(spread > 0, spread, 1))
        else:
            self.summit = Summit(np.zeros(0), float(ex.array(height)), np.zeros((0, 0)), np.ones(0, bool), True)
        [self.estimates] = self._elements(self.summit.position[None])
        self.loadings = slopes(self._elements(self.summit.nudged()))
        with np.errstate(all="ignore"):
            self.errors = np.linalg.norm(self.loadings, axis=0)
            self.is_regular = (np.abs(self.loadings[~self.summit.is_smooth]) <= 1e-6 * self.errors).all(0)
        # An element that has reached its bound no longer moves, and has no smooth peak either.
        self.is_regular &= np.isfinite(self.errors) & ((self.errors > 0) | self.summit.is_smooth.all())

    def _elements(self, positions: np.ndarray) -> np.ndarray:
        values = self.density.unknowns_at(positions)
        parts = (ex.align(values[v.value], v.value.axes, v.axes) for v in self.unknowns)
        flat = (x.reshape(len(positions), v.value.size) for x, v in zip(parts, self.unknowns, strict=True))
        return np.concatenate([np.zeros((len(positions), 0)), *flat], axis=1)

    def by_name(self, values: np.ndarray) -> dict[str, Any]:
        ends = itertools.accumulate(each.value.size for each in self.unknowns)
        return {
            each.name: values[end - each.value.size : end].reshape(ex.shape_of(each.axes))
            if each.axes
            else float(values[end - 1])
            for each, end in zip(self.unknowns, ends, strict=True)
        }

    def fault(self) -> str | None:
        """A clause that says why there is no smooth peak, if there is none."""
        if self.summit.is_smooth.all():
            return None
        columns = elements(self.unknowns)
        names = [
            written(*each)
            for each, ok in zip(zip(*columns.values(), strict=True), self.is_regular, strict=True)
            if not ok
        ]
        return (
            f"the likelihood has no smooth peak in {listed(names[:5] + ['others'] * (len(names) > 5))}: it rises to "
            "the end of the range (as with no successes, or classes that separate), is level along a ridge (the "
            "data cannot tell some unknowns apart), or has a kink"
        )


class MaximumLikelihood(Report):
    """`estimates` and `errors` (standard errors) hold, by name, a float or an array in label order."""

    def __init__(self, name: str, top: Top) -> None:
        self._name, self._top, self.log_likelihood = name, top, top.summit.height
        self.estimates, self.errors = top.by_name(top.estimates), top.by_name(top.errors)

    def to_dict(self) -> dict[str, list]:
        top = self._top
        return {**elements(top.unknowns), "estimate": top.estimates.tolist(), "error": top.errors.tolist()}

    def _grid(self) -> Grid:
        rows = [
            [written(name, label), format_number(estimate, error), format_number(error)]
            for name, label, estimate, error in zip(*self.to_dict().values(), strict=True)
        ]
        notes = [f"Log likelihood {self.log_likelihood:.2f}. The priors set only the ranges.", *left_out(len(rows))]
        return Grid(["", "estimate", "std. error"], rows[:MOST_SHOWN], f"Maximum likelihood for {self._name}", notes)


def elements(unknowns: Sequence[Variable]) -> dict[str, list]:
    """The name and label of every element, as a summary has them."""
    pairs = [
        (each.name, label if len(label) > 1 else label[0] if label else None)
        for each in unknowns
        for label in itertools.product(*map(labels_of, each.axes))
    ]
    return {"variable": [name for name, _ in pairs], "label": [label for _, label in pairs]}


def written(name: str, label: Any) -> str:
    return name if label is None else f"{name}[{', '.join(map(str, label if isinstance(label, tuple) else [label]))}]"
