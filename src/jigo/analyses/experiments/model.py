"""The model of an experiment, and the table that it is fitted to.

Each arm's figures are jointly Normal about its true means. Multiplied by the inverse root of their covariance, they
become independent rows `z` of variance 1. Any further rows are the components of segments.py.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import jigo as jg
from jigo.analyses.experiments.adjustment import Adjusted
from jigo.analyses.experiments.segments import Contrasts
from jigo.distributions import Distribution
from jigo.model import Model, Symbol
from jigo.tables import Labels
from jigo.tables.columns import Coded

# In a model with a prior on the goals' lifts, that of a guardrail's, which is all but flat.
_WIDE = 10


def table_of(overall: Adjusted, contrasts: Contrasts | None, arms: Labels, metrics: Sequence[str]) -> dict[str, Any]:
    weights = np.linalg.inv(np.linalg.cholesky(overall.covariance[0]))
    first, more = weights[..., 0].size, contrasts.seen.size if contrasts else 0

    def by_row(x: np.ndarray, blank: float = 0) -> np.ndarray:
        return np.pad(x.reshape(first, x.shape[-1]), ((0, more), (0, 0)), constant_values=blank).T

    arm, metric = np.divmod(np.pad(np.arange(first), (0, more)), len(metrics))
    found: dict[str, Any] = {
        "arm": Coded(arm, arms, ordered=True),
        "metric": Coded(metric, Labels(metrics), ordered=True),
        "weights": dict(zip(metrics, by_row(weights), strict=True)),
        "z": by_row(weights @ overall.values[0, ..., None], np.nan)[0],
    }
    if overall.shifts.shape[-1]:
        found["covariates"] = by_row(weights @ overall.shifts[0]).T
    if contrasts:
        contrast, component = np.divmod(np.pad(np.arange(more), (first, 0)), contrasts.seen.shape[1])
        found |= {"contrast": contrast, "component": component, "scale": contrasts.scale[contrast]}
        found |= {"error": contrasts.error[contrast, component], "raw": contrasts.seen[contrast, component]}
        found["pooled"] = 1.0 * contrasts.is_pooled[contrast, component]
        found["seen"] = np.append(np.full(first, np.nan), np.where(contrasts.is_pooled, contrasts.seen, np.nan))
    return found


def model_of(name: str, table: Mapping[str, Any], goals: int, priors: Mapping[str, Distribution]) -> Model:
    """The first metrics are the `goals`. `priors` may have a `prior` on each mean, and a `lift_prior`."""
    control, *rivals = table["arm"].categories
    each = priors.get("prior", jg.Flat())

    def means(arm: Symbol, metric: Symbol) -> Symbol:
        if "lift_prior" not in priors:
            return jg.prior("mean", each, per=(arm, metric))
        base, lifts = jg.prior("control", each, per=metric), {control: dict.fromkeys(table["weights"], 0)}
        for rival in rivals:
            lifts[rival] = {
                key: jg.prior(f"lift[{rival}, {key}]", priors["lift_prior"] if at < goals else jg.Normal(0, _WIDE))  # type: ignore[misc]
                for at, key in enumerate(table["weights"])
            }
        return jg.derived("mean", base + abs(base) * jg.table(lifts)[arm.per(arm), metric.per(metric)])

    def declare() -> None:
        arm = jg.column("arm")
        mean = means(arm, jg.column("metric"))
        expected = jg.column("weights") @ mean[arm]
        if "covariates" in table:
            covariates = jg.column("covariates")
            expected += covariates @ jg.prior("shift", jg.Normal(0, 1), per=covariates.columns)
        jg.observe(jg.column("z"), jg.Normal(expected, 1))
        jg.derived("lift", jg.derived("difference", mean - mean[control]) / abs(mean[control]))
        if "seen" in table:
            contrast, component = jg.column("contrast"), jg.column("component")
            spread = jg.prior("spread", jg.HalfCauchy(jg.column("scale").per(contrast)), per=contrast)
            error, cell = jg.column("error"), (contrast, component)
            jg.observe(jg.column("seen"), jg.Normal(0, jg.sqrt(spread[contrast] ** 2 + error**2)))
            # The true effects were summed out of that, which leaves the spreads independent. This is their posterior.
            share = spread**2 / (spread**2 + jg.column("pooled").per(*cell) * error.per(*cell) ** 2)
            jg.prior(
                "effect", jg.Normal(share * jg.column("raw").per(*cell), jg.sqrt(share) * error.per(*cell)), per=cell
            )

    declare.__name__ = name
    return jg.model(declare)
