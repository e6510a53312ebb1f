"""The maximum-likelihood fit, with standard errors from the curvature at its mode."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid, format_number
from jigo.engine.joint_mode import STARTS
from jigo.engine.laplace_fit import LaplaceFit, differences, differentiable, laplace_fit, require_few
from jigo.errors import JigoError
from jigo.model import Joint, Variable
from jigo.planner import Density, listed
from jigo.planner.coordinates import positions_of
from jigo.planner.merging import merged_sum
from jigo.posterior.by_label import element_labels, element_text
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.model_fit import Fit, once_per_fit
from jigo.posterior.report import MOST_SHOWN, Report, left_out
from jigo.queries.joint_mode import DRAWS
from jigo.queries.large_sample.counting import irregularity


class LikelihoodMode:
    """The likelihood's highest point, among the values that the priors allow. Arrays run over every element in turn.

    `normal` is the Laplace fit of the likelihood. `loadings` holds each element's change along each column of its
    root, so their norm is the standard error. `is_regular` is false for an element that has no smooth mode.
    """

    def __init__(self, joint: Joint, graph: DrawGraph) -> None:
        self.unknowns, self.dimension = joint.unknowns, sum(each.dimension for each in joint.unknowns)
        require_few(self.dimension)
        self.density = density = Density(joint)
        log_likelihood = merged_sum(density.terms[len(joint.unknowns) : len(list(joint))]).total
        if self.dimension:
            chosen = graph.thinned(DRAWS)
            draws = {each.value: graph.draws(each.value, each.value.axes)[chosen] for each in joint.unknowns}
            at = differentiable(density, log_likelihood, graph.may_compile)
            positions = np.nan_to_num(positions_of(density, {}, draws), posinf=0, neginf=0)
            starts, spread = positions[np.argsort(-at(positions)[0])[:STARTS]], positions.std(0)
            self.normal = laplace_fit(at, starts, np.where(spread > 0, spread, 1))
        else:
            self.normal = LaplaceFit(
                np.zeros(0), np.zeros((0, 0)), float(ex.array(log_likelihood)), np.ones(0, bool), True
            )
        [self.estimates] = self._elements(self.normal.mean[None])
        self.loadings = differences(self._elements(self.normal.nudged()))
        with np.errstate(all="ignore"):
            self.errors = np.linalg.norm(self.loadings, axis=0)
            self.is_regular = (np.abs(self.loadings[~self.normal.is_smooth]) <= 1e-6 * self.errors).all(0)
        # An element that has reached its bound no longer moves, and has no smooth mode either.
        self.is_regular &= np.isfinite(self.errors) & ((self.errors > 0) | self.normal.is_smooth.all())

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
        """A clause that says why there is no smooth mode, if there is none."""
        if self.normal.is_smooth.all():
            return None
        columns = elements(self.unknowns)
        names = [
            element_text(*each)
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

    def __init__(self, name: str, mode: LikelihoodMode) -> None:
        self._name, self._mode, self.log_likelihood = name, mode, mode.normal.maximum
        self.estimates, self.errors = mode.by_name(mode.estimates), mode.by_name(mode.errors)

    def to_dict(self) -> dict[str, list]:
        mode = self._mode
        return {**elements(mode.unknowns), "estimate": mode.estimates.tolist(), "error": mode.errors.tolist()}

    def _grid(self) -> Grid:
        rows = [
            [element_text(name, label), format_number(estimate, error), format_number(error)]
            for name, label, estimate, error in zip(*self.to_dict().values(), strict=True)
        ]
        notes = [f"Log likelihood {self.log_likelihood:.2f}. The priors set only the ranges.", *left_out(len(rows))]
        return Grid(["", "estimate", "std. error"], rows[:MOST_SHOWN], f"Maximum likelihood for {self._name}", notes)


def elements(unknowns: Sequence[Variable]) -> dict[str, list]:
    """The name and label of every element, as a summary has them."""
    pairs = [(each.name, label) for each in unknowns for label in element_labels(each.axes)]
    return {"variable": [name for name, _ in pairs], "label": [label for _, label in pairs]}


@once_per_fit
def likelihood_mode(fit: Fit) -> LikelihoodMode:
    """One search serves `mle`, `bic` and `normality`."""
    return LikelihoodMode(fit.joint, fit.graph)


def mle(fit: Fit) -> MaximumLikelihood:
    if reason := irregularity(fit.joint) or likelihood_mode(fit).fault():
        raise JigoError(f"There is no maximum-likelihood fit with errors, since {reason}. Use the posterior.")
    return MaximumLikelihood(fit.bound.model.name, likelihood_mode(fit))
