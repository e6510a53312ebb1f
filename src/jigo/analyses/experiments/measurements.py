"""What an experiment's units say with no prior: the figures that its model is fitted to, and the checks on them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from jigo.analyses.experiments.adjustment import Adjusted, adjusted, are_shares, imbalance, of_independent_trials
from jigo.analyses.experiments.arms import MISMATCH, arm_label, may_be_zero, require_arms, split_of
from jigo.analyses.experiments.segments import Contrasts, contrasts_of
from jigo.analyses.experiments.units import Roles, Sample
from jigo.analyses.measures import Chance
from jigo.analyses.measures.events import are_totals
from jigo.statistics.comoments import Comoments
from jigo.tables import Labels


class Measurements:
    """Of the `arms` and `segments` that have units. The control is the first arm, and arrays are by arm and metric."""

    def __init__(self, sample: Sample, roles: Roles, options: Mapping[str, Any]) -> None:
        self.roles, self.options = roles, options
        grid = np.arange(len(sample.moments.arrays["cell"])).reshape(-1, len(sample.segments) + 1)
        counts = sample.moments.arrays["count"][grid]
        present = Labels(arm for arm, row in zip(sample.arms, counts, strict=True) if row.any())
        require_arms(len(present), roles.arm)
        control = present[present.locate(arm_label(present, options["control"]), roles.arm or "")]
        self.arms = Labels([control, *(arm for arm in present if arm != control)])
        kept = np.flatnonzero(counts[:, :-1].any(0))
        self.segments = Labels(sample.segments[at] for at in kept if len(kept) > 1)
        self.no_segment = int(counts[:, -1].sum()) if roles.by else 0
        # By segment and arm, with the units of no segment last.
        self._units = sample.moments.taken(grid[sample.arms.positions(self.arms)][:, [*kept, -1]].T.ravel())
        self._has_totals = bool(roles.measure and roles.metrics[0].denominator and not roles.unit)
        # One row for each group can only be its total.
        is_lone = self._has_totals and not roles.covariates and counts.max() == 1
        self.is_independent = is_lone or "independent" in options
        self._cells = (
            of_independent_trials(self._units, roles.measure is Chance) if self.is_independent else self._units
        )

    def _by_arm(self, moments: Comoments) -> Comoments:
        return moments.renumbered(moments.arrays["cell"] % len(self.arms)).merged()

    @cached_property
    def overall(self) -> Adjusted:
        return adjusted(self._by_arm(self._cells), len(self.arms))

    @cached_property
    def by_segment(self) -> Adjusted:
        return adjusted(self._cells.taken(np.arange(len(self.segments) * len(self.arms))), len(self.arms))

    @cached_property
    def contrasts(self) -> Contrasts | None:
        return contrasts_of(self.overall, self.by_segment, self.near_zero) if self.segments else None

    @cached_property
    def near_zero(self) -> np.ndarray:
        """For each metric, whether the control's value may be."""
        margin = special.ndtri(0.9995) * np.sqrt(self.overall.variance[0, 0])
        return may_be_zero(self.overall.values[0, 0] - margin, self.overall.values[0, 0] + margin)

    @cached_property
    def base(self) -> np.ndarray:
        """The size of the control's value, of which losses are shares."""
        return np.sqrt(self.overall.values[0, 0] ** 2 + self.near_zero * self.overall.variance[0, 0])

    @cached_property
    def are_shares(self) -> np.ndarray:
        plain = [not each.denominator for each in self.roles.metrics]
        return (are_shares(self._cells) & plain) | (self.roles.measure is Chance)

    @cached_property
    def narrowing(self) -> np.ndarray:
        """For each metric, its error with the covariates over that without."""
        count, arrays = 2 * len(self.roles.metrics), self._by_arm(self._cells).arrays
        bare = {"origin": arrays["origin"][:, :count], "products": arrays["products"][:, :count, :count]}
        without = adjusted(Comoments(arrays | bare, 0), len(self.arms))
        return np.sqrt(self.overall.variance.sum((0, 1)) / without.variance.sum((0, 1)))

    @cached_property
    def rows_are_totals(self) -> bool:
        rows, sizes = (x.sum(0) for x in self._counts)
        return self._has_totals and (self.is_independent or are_totals(rows, sizes))

    @cached_property
    def _counts(self) -> np.ndarray:
        """The rows, and the first metric's denominator."""
        arrays = self._units.arrays
        sizes = (arrays["count"] * arrays["origin"][:, len(self.roles.metrics)]).round(6)
        return np.reshape([arrays["count"], sizes], (2, -1, len(self.arms)))

    @property
    def visitors(self) -> np.ndarray:
        """How many chance assigned, by segment and arm, with those of no segment last."""
        return self._counts[int(self.rows_are_totals)]

    @cached_property
    def split(self) -> dict[str, Any] | None:
        """None where the sizes are totals of an exposure, which chance may not have split."""
        if self.rows_are_totals and "exposure" in self.options and "shares" not in self.options:
            return None
        return split_of(self.arms, self.visitors.sum(0), self.options.get("shares", {}))

    @cached_property
    def segment_splits(self) -> list[dict[str, Any]]:
        """A segment is a mismatch only if it would stand out among so many. Pearson's test errs on the tiny ones."""
        found = []
        for segment, visitors in zip(self.segments if self.split else (), self.visitors, strict=False):
            split = split_of(self.arms, visitors, self.options.get("shares", {}))
            is_mismatch = split["p"] < MISMATCH / len(self.segments) and min(split["expected"]) >= 5
            found.append({"segment": segment} | split | {"mismatch": is_mismatch})
        return found

    @cached_property
    def balance(self) -> list[dict[str, Any]]:
        """Whether the arms were alike before the test, in each covariate and in how often it is missing."""
        if not (names := self.roles.covariates):
            return []
        p = np.minimum(2 * imbalance(self._by_arm(self._cells), len(self.roles.metrics)).reshape(2, -1).min(0), 1)
        return [
            {"covariate": name, "p": float(x), "imbalance": bool(x < MISMATCH / len(names))}
            for name, x in zip(names, p, strict=True)
        ]

    @property
    def missing(self) -> np.ndarray:
        """For each metric and then each covariate, the units without it. It means nothing for a ratio."""
        arrays, count = self._units.arrays, len(self.roles.metrics)
        given = arrays["count"] @ arrays["origin"]
        given = np.append(given[count : 2 * count], given[2 * count + len(self.roles.covariates) :])
        return (arrays["count"].sum() - given).round().astype(int)
