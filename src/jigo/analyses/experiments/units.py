"""From a table to all that an experiment needs of it: the moments of its units, for each arm and segment.

A unit is z = (each metric's value, each one's denominator, each covariate, whether each is given). A plain average has
the denominator 1, and a missing value has 0 for both, so one metric's gap costs the others nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any

import numpy as np

from jigo.analyses.experiments.metrics import Metric
from jigo.analyses.measures import Measure
from jigo.analyses.rows import usable_rows
from jigo.errors import JigoError
from jigo.records import record
from jigo.statistics.comoments import Comoments
from jigo.tables import Keys, Labels, Table

MOST_SEGMENTS, MOST_CELLS = 300, 5000
_LOWEST = -1e300

# A column's values, and where they are given, which is True if they always are.
ColumnSource = Callable[[str], tuple[Any, Any]]


@record
class Roles:
    """What each column is for. `measure` has the rules that the one metric's rows follow, if they are counts.

    A covariate is taken about its entry in `centres`, so that the 0 of a gap is near its values, and costs no digits.
    """

    arm: str | None
    by: str | None
    unit: str | None
    metrics: Sequence[Metric]
    covariates: Sequence[str]
    measure: type[Measure] | None = None
    centres: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(isinstance(name, str) for name in (*self.keys, *self.covariates)):
            raise JigoError('arm, by, unit and covariates take the names of columns, as in by="country".')
        given = [*self.keys, *self.covariates, *dict.fromkeys(self._measured)]
        if twice := [name for name in given if given.count(name) > 1]:
            raise JigoError(f"Column {twice[0]!r} has two jobs. Name a different column for each.")

    @property
    def keys(self) -> list[str]:
        return [name for name in (self.arm, self.by, self.unit) if name is not None]

    @property
    def _measured(self) -> list[str]:
        return [name for each in self.metrics for name in (each.column, each.denominator) if name]

    @property
    def numbers(self) -> list[str]:
        return list(dict.fromkeys([*self._measured, *self.covariates]))

    @property
    def counts(self) -> list[str]:
        return self._measured if self.measure else []

    @property
    def figures(self) -> list[Metric]:
        return [*self.metrics, *(Metric(name, combine="mean") for name in self.covariates)]

    def of_rows(self, column: ColumnSource, where: Callable) -> list[tuple[Any, Any]]:
        """Each figure's value and denominator. These and `of_units` serve both NumPy and a query."""
        found = []
        for each in self.figures:
            (y, has_y), (d, has_d) = column(each.column), column(each.denominator) if each.denominator else (1.0, True)
            given, blank = has_y & has_d, _LOWEST if self.unit and each.combine == "max" else 0.0
            y = y - self.centres[each.column] if each.column in self.centres else y
            found.append((y, d) if given is True else (where(given, y, blank), where(given, d, 0.0)))
        return found

    def of_units(self, totals: Sequence[tuple[Any, Any]], where: Callable) -> tuple[list, list]:
        """z, from each unit's totals of `of_rows`, or its largest value. With it, whether each metric was capped."""
        pairs, capped = [], []
        for each, (y, d) in zip(self.figures, totals, strict=True):
            if self.unit and not each.denominator and each.combine != "rows":
                y = y / d.clip(1.0, None) if each.combine == "mean" else where(d > 0, y, 0.0)
                d = where(d > 0, 1.0, 0.0)
            capped.append(False if each.cap is None else (y > each.cap) & (d != 0))
            pairs.append((y if each.cap is None else where(capped[-1], each.cap, y), d))
        count = len(self.metrics)
        return [pair[at] for some in (pairs[:count], pairs[count:]) for at in (0, 1) for pair in some], capped[:count]


@record
class Sample:
    """The cell of arm a and segment s is a·(segments + 1) + s. The last of each arm has the units of no segment.

    `capped` counts, for each metric, the units that were cut to its cap. `left_out` counts the rows of no one arm.
    """

    arms: Labels
    segments: Labels
    moments: Comoments
    capped: np.ndarray
    left_out: int

    def after(self, earlier: Sample) -> Sample:
        """With the earlier units too, whose labels are among these."""
        arms, segments = self.arms.positions(earlier.arms), self.segments.positions(earlier.segments)
        places = cells_of(arms[:, None], np.append(segments, -1), len(self.segments)).ravel()
        moments = (earlier.moments.renumbered(places) + self.moments).merged()
        return Sample(self.arms, self.segments, moments, earlier.capped + self.capped, earlier.left_out + self.left_out)

    def plain(self) -> dict[str, Any]:
        labels = {"arms": self.arms, "segments": self.segments}
        found = {name: {"labels": list(x), "spelling": x.spelling} for name, x in labels.items()}
        return found | {"moments": self.moments.arrays, "capped": self.capped, "left_out": self.left_out}

    @staticmethod
    def of(plain: dict[str, Any]) -> Sample:
        arms, segments = (Labels(plain[name]["labels"], plain[name]["spelling"]) for name in ("arms", "segments"))
        return Sample(arms, segments, Comoments(plain["moments"], 0), plain["capped"], plain["left_out"])


def cells_of(arm: np.ndarray, segment: np.ndarray, segments: int) -> np.ndarray:
    """−1 for no arm."""
    return np.where(arm < 0, -1, arm * (segments + 1) + np.where(segment < 0, segments, segment))


def cell_count(roles: Roles, arms: Keys, segments: Keys) -> int:
    if len(segments.labels) > MOST_SEGMENTS:
        raise JigoError(
            f"Column {roles.by!r} has {len(segments.labels):,} labels, but by= takes up to {MOST_SEGMENTS} segments. "
            "Put them in groups, such as bands of age."
        )
    if (count := len(arms.labels) * (len(segments.labels) + 1)) > MOST_CELLS:
        raise JigoError(
            f"Column {roles.arm!r} has {len(arms.labels):,} arms, which make over {MOST_CELLS:,} groups with any "
            "segments. Check that it names the arms, or use fewer segments."
        )
    return count


def numbers_in(table: Table, roles: Roles, source: Any) -> dict[str, np.ndarray]:
    """Checked. `source` is what the table was read from."""
    if roles.measure:
        usable_rows(table, roles.counts, roles.measure, None, Labels([]), np.zeros(table.rows, np.intp), source)
    found = {}
    for name in roles.numbers:
        try:
            found[name] = table.numbers(name, missing=True)
        except JigoError as error:
            hint = " If this covariate is a category, give a boolean column for each label, or use by=."
            raise (JigoError(f"{error}{hint}") if name in roles.covariates else error) from None
    return found


def sample_of(roles: Roles, numbers: dict[str, np.ndarray], arms: Keys, segments: Keys, units: Keys | None) -> Sample:
    """A unit belongs to the one arm that its rows name, and to the one segment."""
    cells, arm, segment = cell_count(roles, arms, segments), arms.codes, segments.codes
    given = {name: bool(is_given.all()) or is_given for name, x in numbers.items() for is_given in [~np.isnan(x)]}
    totals, rows = roles.of_rows(lambda name: (numbers[name], given[name]), np.where), np.ones(len(arm))
    if units is not None:
        # The rows of no unit make one more, which has no arm.
        count = len(units.labels) + 1
        unit = units.codes % count

        def total(x: Any, is_max: bool = False) -> np.ndarray:
            if not is_max:
                return np.bincount(unit, np.broadcast_to(x, len(unit)), count)
            np.maximum.at(found := np.full(count, _LOWEST), unit, 1.0 * x)
            return found

        def only(codes: np.ndarray) -> np.ndarray:
            most, least = total(codes, True), -total(np.where(codes < 0, _LOWEST, -codes), True)
            return np.where(most == least, most, -1).astype(np.intp)

        totals = [(total(y, x.combine == "max"), total(d)) for x, (y, d) in zip(roles.figures, totals, strict=True)]
        arm, segment, rows = only(np.where(units.codes < 0, -1, arm)), only(segment), total(1.0)
    z, capped = roles.of_units(totals, np.where)
    moments = Comoments.of(z, len(roles.metrics), cells_of(arm, segment, len(segments.labels)), cells)
    counts = np.array([np.sum(each & (arm >= 0)) if np.ndim(each) else 0 for each in capped])
    return Sample(arms.labels, segments.labels, moments, counts, int(rows[arm < 0].sum()))
