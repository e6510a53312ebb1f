"""An experiment of any number of metrics: its posterior, its figures and its recommendation."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

import jigo as jg
from jigo import expr as ex
from jigo.analyses.analysis import Analysis, Refit
from jigo.analyses.experiments.arms import recommended
from jigo.analyses.experiments.batches import compared, empty_state, with_table
from jigo.analyses.experiments.measurements import Measurements
from jigo.analyses.experiments.metrics import Metric
from jigo.analyses.experiments.model import model_of, table_of
from jigo.analyses.experiments.recommendation import Advice, Standing, advice, is_ruled_out
from jigo.analyses.experiments.units import Roles, Sample
from jigo.analyses.priors import as_prior
from jigo.analyses.wording import counted
from jigo.distributions import Distribution
from jigo.errors import JigoError
from jigo.model import Labelled
from jigo.posterior.drawing import BLOCK
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.quantity import Quantity

# The overall figures rest on up to so many draws, which leave an error of 0.1% in a chance of 95%.
DRAWS = 50_000


class JointAnalysis(Analysis):
    """Arrays are by arm, with the control first, and by metric, with the goals first."""

    @classmethod
    def of(cls, data: Any, options: Mapping[str, Any], notes: list[str], seed: Any) -> Self:
        return cls.first(data, options, empty_state(cls._roles_in(options)) | {"notes": notes}, seed)

    @classmethod
    @abstractmethod
    def _roles_in(cls, options: Mapping[str, Any]) -> Roles:
        """A guardrail is a metric that has a tolerance."""

    @cached_property
    def _roles(self) -> Roles:
        return self._roles_in(self.options)

    @property
    def _metrics(self) -> list[Metric]:
        return list(self._roles.metrics)

    @property
    def _goals(self) -> int:
        return sum(each.tolerance is None for each in self._metrics)

    @cached_property
    def _sample(self) -> Sample:
        return Sample.of(self._state["sample"])

    @cached_property
    def _measured(self) -> Measurements:
        return Measurements(self._sample, self._roles, self.options)

    def _refit(self, data: Any, seed: Any) -> Refit:
        state, rows, has_results = with_table(self._state, data, self._roles)
        if not has_results and not self.history:
            raise JigoError(f"The data has {counted(rows, 'row')}, and none with a result. Check its columns.")
        found = type(self)(self.posterior, self.options, state)
        priors: dict[str, Distribution] = {
            name: as_prior(self.options[name]) for name in ("prior", "lift_prior") if name in self.options
        }
        table, _ = found.data, found.split  # which checks the shares
        return Refit(jg.fit(model_of(self.kind, table, self._goals, priors), table, seed), state, rows, has_results)

    @property
    def data(self) -> dict[str, Any]:
        """The table that the model was fitted to, which the model of `code()` takes too."""
        measured = self._measured
        return table_of(measured.overall, measured.contrasts, measured.arms, [each.key for each in self._metrics])

    @cached_property
    def priors(self) -> dict[str, Distribution]:
        return {name: each for name, each in super().priors.items() if name != "effect"}  # which is a posterior

    def predict(self, data: Any = None, seed: Any = None) -> NoReturn:
        raise JigoError(
            "This analysis models each arm's averages, and says nothing of single rows. Use jg.regress to predict "
            "those, or jg.plan_test to see what more days would bring."
        )

    def batch_figures(self, data: Any) -> dict[str, tuple[float, float, float]]:
        """For each metric: its average row in a batch and in the rows so far, and the error of their difference."""
        return compared(self._state, data, self._roles)

    @property
    def control(self) -> Any:
        return self._measured.arms[0]

    @property
    def split(self) -> dict[str, Any] | None:
        """Pearson's test of the arms' sizes against their planned shares."""
        return self._measured.split

    def _by_metric(self, name: str) -> dict[str, dict[Any, Quantity]]:
        return {x.key: {arm: self[name][arm, x.key] for arm in self._measured.arms[1:]} for x in self._metrics}

    @cached_property
    def _draws(self) -> np.ndarray:
        """Of the true means."""
        mean = self["mean"].marginals
        graph = mean.graph.with_at_least(min(DRAWS, BLOCK // mean.value.expr.size))
        axes = sorted(mean.value.axes, key=lambda axis: axis.name != "arm")
        return graph.draws(mean.value.expr, axes)

    @cached_property
    def _lift_draws(self) -> np.ndarray:
        return (self._draws - self._draws[:, :1]) / abs(self._draws[:, :1])

    @cached_property
    def _safety(self) -> np.ndarray:
        """The chance that each arm loses no more than is tolerated. It is NaN for a goal."""
        signs, tolerances, margins = np.array([(x.sign, x.tolerance, x.margin) for x in self._metrics], float).T
        is_within = signs * self._lift_draws >= -tolerances - margins / abs(self._draws[:, :1])
        return np.where(np.isnan(tolerances), np.nan, is_within.mean(0))

    @cached_property
    def _limits(self) -> np.ndarray:
        """The share of the control's value that each metric may lose. It is NaN for a goal."""
        tolerances, margins = np.array([(x.tolerance, x.margin) for x in self._metrics], float).T
        return tolerances + margins / self._measured.base

    @cached_property
    def _least_safety(self) -> np.ndarray:
        return self._safety[:, self._goals :].min(1, initial=1)

    @cached_property
    def _combining(self) -> np.ndarray:
        """The matrix from the metrics to the goals' weighted average and the guardrails, in shares of the control."""
        metrics, goals = self._metrics, self._goals
        weights, shares = np.array([x.weight for x in metrics[:goals]]), np.diag([x.sign for x in metrics])
        return np.vstack([weights @ shares[:goals] / weights.sum(), shares[goals:]]) / self._measured.base

    @cached_property
    def standing(self) -> Standing:
        """What `plan_test` and `allocate` look ahead from."""
        measured, to, tolerances = self._measured, self._combining, self._limits[self._goals :]
        figures = measured.overall.values[0] @ to.T, to @ measured.overall.covariance[0] @ to.T
        rest = measured.visitors.sum(0), self._draws @ to.T, tolerances, is_ruled_out(self._least_safety)
        return Standing(list(measured.arms), *figures, *rest)

    @cached_property
    def _regrets(self) -> np.ndarray:
        """In each draw, how far each arm falls short of the best of those that no guardrail rules out."""
        worth = np.where(self.standing.is_ruled_out, -np.inf, self.standing.draws[..., 0])
        return worth.max(1, keepdims=True) - worth

    @cached_property
    def _losses(self) -> np.ndarray:
        return self._regrets.mean(0)

    @property
    def _lacking(self) -> list[tuple[Any, Metric]]:
        """The arms and metrics that have no data yet."""
        measured = self._measured
        planned = [(arm, self._metrics[0]) for arm in (self.split or {}).get("arms", [])[len(measured.arms) :]]
        gaps = np.argwhere(np.isnan(measured.overall.raw[0]))
        return [*planned, *((measured.arms[arm], self._metrics[at]) for arm, at in gaps)]

    @cached_property
    def _advice(self) -> Advice:
        values, variance = self.standing.values[:, 0], self.standing.covariance[:, 0, 0]
        shifts = self._combining[0] @ self._measured.overall.shifts[0]
        errors = np.sqrt(variance[1:] + variance[0] + ((shifts[1:] - shifts[0]) ** 2).sum(1))
        errors += np.inf if self._lacking else 0
        return advice(self._losses, values[1:] - values[0], errors, self.options["threshold"], self._least_safety[1:])

    @property
    def _is_withheld(self) -> bool:
        measured = self._measured
        splits = [measured.split, *measured.segment_splits] if measured.split else []
        return any(x["mismatch"] for x in splits) or any(x["imbalance"] for x in measured.balance)

    @property
    def recommendation(self) -> dict[str, Any]:
        """`action` is "ship", "equivalent", "keep testing" or "withheld". Choosing `arm` has the `expected_loss`."""
        arms, threshold = self._measured.arms, self.options["threshold"]
        return recommended(self._advice, arms, self._losses, threshold, self._is_withheld)

    @cached_property
    def overall(self) -> list[dict[str, Any]]:
        """A row for each metric and arm, over all segments."""
        measured, draws, prob = self._measured, self._draws, self.options["prob"]
        signs, ends = np.array([each.sign for each in self._metrics]), [0.5, (1 - prob) / 2, (1 + prob) / 2]
        is_rival = np.where(np.arange(len(measured.arms)) > 0, 1, np.nan)[:, None]
        own = np.array([draws.mean(0), *np.quantile(draws, ends[1:], axis=0)])
        own = np.where(measured.are_shares, own.clip(0, 1), own)
        found = {"size": measured.visitors.sum(0)[:, None], "raw": measured.overall.raw[0]}
        found |= dict(zip(("estimate", "lower", "upper"), own, strict=True))
        for name, x in (("lift", self._lift_draws), ("difference", draws - draws[:, :1])):
            found |= _with_ends(name, np.quantile(x, ends, axis=0) * is_rival)
        found["chance_beats_control"] = (signs * self._lift_draws > 0).mean(0) * is_rival
        found["chance_safe"] = self._safety * is_rival
        found["chance_best"] = (self._regrets == 0).mean(0)[:, None]
        found["expected_loss"] = np.where(self.standing.is_ruled_out, np.nan, self._losses)[:, None]
        return self._as_rows({name: x[None] for name, x in found.items()}, [{}])

    def _as_rows(self, figures: Mapping[str, np.ndarray], segments: list[dict]) -> list[dict[str, Any]]:
        """From arrays by segment, arm and metric."""
        arms, metrics = self._measured.arms, self._metrics
        shape = len(segments), len(arms), len(metrics)
        values = np.stack([np.broadcast_to(x, shape) for x in figures.values()], -1).transpose(2, 0, 1, 3).tolist()
        return [
            {"metric": metric.key, "role": "goal" if metric.tolerance is None else "guardrail", **segment, "label": arm}
            | dict(zip(figures, row, strict=True))
            for metric, by_segment in zip(metrics, values, strict=True)
            for segment, by_arm in zip(segments, by_segment, strict=True)
            for arm, row in zip(arms, by_arm, strict=True)
        ]

    @cached_property
    def _pooled(self) -> Quantity:
        """By contrast and segment: the overall lift or difference, plus the segment's deviation from it."""
        measured, effect = self._measured, self["effect"].marginals
        if not (contrasts := measured.contrasts):
            raise AssertionError
        segment, (contrast, component) = (
            ex.Axis("segment", len(measured.segments), measured.segments),
            effect.value.axes,
        )
        pairs = [(arm, each.key) for each in self._metrics for arm in measured.arms[1:]]
        names = np.where(contrasts.is_relative, "lift", "difference")
        overall = [self[name][pair].marginals.value.expr for name, pair in zip(names, pairs, strict=True)]
        deviation = ex.dot(ex.known(contrasts.loadings, [contrast, segment, component]), effect.value.expr, component)
        value = Labelled(ex.stack(overall, contrast) + deviation, (contrast, segment), "lift")
        return Quantity(Marginals(value, effect.graph))

    def _segment_lifts(self) -> dict[str, dict[Any, Quantity]]:
        if not self._measured.segments:
            raise JigoError("This test has no segments. Give by= a column that has two labels or more.")
        rivals = self._measured.arms[1:]
        return {
            each.key: {arm: self._pooled[len(rivals) * row + at] for at, arm in enumerate(rivals)}
            for row, each in enumerate(self._metrics)
        }

    @cached_property
    def _segment_rows(self) -> list[dict[str, Any]]:
        measured, prob = self._measured, self.options["prob"]
        if not (contrasts := measured.contrasts):
            return []

        def arranged(x: np.ndarray) -> np.ndarray:
            """From contrast and segment. The control has NaN."""
            found = x.reshape(len(self._metrics), -1, x.shape[-1]).T.astype(float)
            return np.pad(found, ((0, 0), (1, 0), (0, 0)), constant_values=np.nan)

        raw, is_relative = measured.by_segment.raw, arranged(contrasts.is_relative[:, None])
        ends = np.array([*map(arranged, self._pooled.quantile([0.5, (1 - prob) / 2, (1 + prob) / 2]))])
        found = {"size": measured.visitors[:-1, :, None], "raw": raw}
        with np.errstate(divide="ignore", invalid="ignore"):
            found["raw_lift"] = (raw - raw[:, :1]) / abs(raw[:, :1]) + 0 * is_relative
        found |= _with_ends("lift", np.where(is_relative == 1, ends, np.nan))
        found |= _with_ends("difference", np.where(is_relative == 0, ends, np.nan))
        rises = arranged(self._pooled.sf(0))
        found["chance_beats_control"] = np.where([each.sign > 0 for each in self._metrics], rises, 1 - rises)
        return self._as_rows(found, [{"segment": each} for each in measured.segments])

    @cached_property
    def heterogeneity(self) -> list[dict[str, Any]]:
        """For each metric and arm: whether its segments `differ`, that test's `p`, the median of their `spread`, and
        those that stand `apart` from it.
        """
        if not (contrasts := self._measured.contrasts):
            return []
        pairs = [(each.key, arm) for each in self._metrics for arm in self._measured.arms[1:]]
        spreads = np.median(self["spread"].draws, (0, 1))
        apart = [[self._measured.segments[at] for at in np.flatnonzero(each)] for each in contrasts.is_apart]
        figures = zip(pairs, contrasts.differ.tolist(), contrasts.p.tolist(), spreads.tolist(), apart, strict=True)
        names = "metric", "label", "differ", "p", "spread", "apart"
        return [dict(zip(names, (*pair, *rest), strict=True)) for pair, *rest in figures]

    @cached_property
    def columns(self) -> dict[str, list]:
        rows = self._segment_rows or self.overall
        return {name: [row[name] for row in rows] for name in rows[0]}

    @property
    def figures(self) -> dict[str, Any]:
        measured = self._measured
        found = {"control": self.control, "recommendation": self.recommendation, "split": self.split}
        found |= {"balance": measured.balance, "overall": self.overall}
        return found | {"segment_splits": measured.segment_splits, "heterogeneity": self.heterogeneity}


def _with_ends(name: str, quantiles: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), quantiles, strict=True))
