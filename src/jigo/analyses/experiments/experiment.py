"""`jg.experiment`, and the `jg.abtest` that is an experiment of one goal."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from jigo.analyses.experiments import arms
from jigo.analyses.experiments.metrics import TOLERANCE, Metric, as_metrics
from jigo.analyses.experiments.telling import ToldExperiment
from jigo.analyses.experiments.units import Roles
from jigo.analyses.measures import Chance, Count
from jigo.analyses.priors import checked_options
from jigo.analyses.wording import rate_subject, unit_of, words
from jigo.distributions.arguments import checked_number
from jigo.errors import JigoError
from jigo.planner import listed
from jigo.posterior.quantity import Quantity

MOST_FIGURES = 60


class ExperimentResult(ToldExperiment):
    """Its quantities are all joint, so `jg.prob` takes an event about several metrics at once."""

    kind = "experiment"

    @classmethod
    def _roles_in(cls, options: Mapping[str, Any]) -> Roles:
        goals, guardrails = (as_metrics(options.get(role), role) for role in ("goals", "guardrails"))
        guardrails = [
            replace(x, tolerance=0 if x.margin else options["tolerance"]) if x.tolerance is None else x
            for x in guardrails
        ]
        return _roles(options, goals + guardrails)

    @property
    def title(self) -> str:
        return f"Experiment on {listed(each.subject for each in self._metrics[: self._goals])}"

    @cached_property
    def lifts(self) -> dict[str, dict[Any, Quantity]]:
        """By metric and then by arm: (B − A) / |A|."""
        return self._by_metric("lift")

    @cached_property
    def differences(self) -> dict[str, dict[Any, Quantity]]:
        """By metric and then by arm: B − A."""
        return self._by_metric("difference")

    @cached_property
    def segment_lifts(self) -> dict[str, dict[Any, Quantity]]:
        """By metric, arm and segment. They are differences where a control may be near 0."""
        return self._segment_lifts()


class AdjustedTest(ToldExperiment):
    """What `abtest` gives with a denominator, covariates, a unit, a cap or segments."""

    kind = "abtest"

    @classmethod
    def _roles_in(cls, options: Mapping[str, Any]) -> Roles:
        measure = Chance if "successes" in options else Count if "events" in options else None
        result, size = measure.options if measure else ("value", "denominator")
        given = {name: options[name] for name in ("best", "cap", "combine", "name") if name in options}
        given |= {"combine": "rows"} if measure else {}  # each row is one trial, or one unit of exposure
        return replace(
            _roles(options, [Metric(options[result], denominator=options.get(size), **given)]), measure=measure
        )

    def _subject(self, metric: Metric) -> str:
        if metric.name or not self._roles.measure:
            return f"the {metric.name}" if metric.name else metric.subject
        is_share = self._roles.measure is Chance
        unit = unit_of(metric.denominator, is_share) if metric.denominator else self._unit_name
        return f"the {rate_subject(words(metric.column), unit, is_share)}"

    @property
    def title(self) -> str:
        return f"A/B test of {self._subject(self._metrics[0])}, by {self.options['arm']}"

    @property
    def estimate(self) -> Quantity:
        """Each arm's true value."""
        return self["mean"][:, self._metrics[0].key]

    @cached_property
    def lifts(self) -> dict[Any, Quantity]:
        """By arm: (B − A) / |A|."""
        return self._by_metric("lift")[self._metrics[0].key]

    @cached_property
    def differences(self) -> dict[Any, Quantity]:
        """By arm: B − A."""
        return self._by_metric("difference")[self._metrics[0].key]

    @cached_property
    def segment_lifts(self) -> dict[Any, Quantity]:
        """By arm and segment. They are differences where a control may be near 0."""
        return self._segment_lifts()[self._metrics[0].key]

    @cached_property
    def columns(self) -> dict[str, list]:
        return {name: x for name, x in super().columns.items() if name not in ("metric", "role", "chance_safe")}


def _roles(options: Mapping[str, Any], metrics: Sequence[Metric]) -> Roles:
    return Roles(options["arm"], options.get("by"), options.get("unit"), metrics, options.get("covariates", []))


def experiment(
    data: Any,
    *,
    arm: str,
    control: Any,
    goals: Any,
    guardrails: Any = None,
    tolerance: float = 0.02,
    covariates: Sequence[str] | str | None = None,
    unit: str | None = None,
    by: str | None = None,
    lift_prior: Any = None,
    past: Any = None,
    past_lift: str = "lift",
    past_se: str = "se",
    threshold: float = 0.0025,
    shares: Mapping[Any, float] | None = None,
    unit_name: str | None = None,
    prob: float = 0.95,
    seed: Any = None,
) -> ExperimentResult:
    """One recommendation from several metrics: the arm that does most for the `goals` and keeps the `guardrails`.

    Each of those is a `jg.Metric`, or the name of a column of which more is better. A guardrail may lose the share
    `tolerance`, unless it has its own. `lift_prior` is on each goal's lifts. The other options are `abtest`'s.
    """
    first, second, names = (
        as_metrics(goals, "goals"),
        as_metrics(guardrails, "guardrails"),
        arms.column_names(covariates),
    )
    keys = [each.key for each in first + second]
    if not first or len(keys) + len(names or ()) > MOST_FIGURES:
        raise JigoError(f"An experiment takes at least one goal, and up to {MOST_FIGURES} metrics and covariates.")
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise JigoError(f"Two metrics are called {twice[0]!r}. Drop one, or give it a name=.")
    if wrong := [x for x in first if x.tolerance is not None or x.margin] + [x for x in second if x.weight != 1]:
        raise JigoError(
            f"{wrong[0].key} has an option of the other role. A goal has a weight, and a guardrail a tolerance or a "
            "margin."
        )
    if arm is None or control is None:
        raise JigoError('This needs arm=, the column that names the arms, and control=, the label of one, such as "A".')
    shared, notes = arms.shared_options(threshold, shares, lift_prior, (past, past_lift, past_se))
    options = {"arm": arm, "control": control, "goals": [x.plain() for x in first]}
    options |= {
        "guardrails": [x.plain() for x in second],
        "tolerance": checked_number(tolerance, "tolerance", TOLERANCE),
    }
    options |= {"covariates": names, "unit": unit, "by": by, **shared, "unit_name": unit_name, "prob": prob}
    return ExperimentResult.of(data, checked_options(options, (-math.inf, math.inf)), notes, seed)
