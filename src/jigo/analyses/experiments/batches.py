"""One more table, file or query, added to what an experiment keeps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.experiments.adjustment import adjusted
from jigo.analyses.experiments.units import Roles, Sample, cell_count, cells_of, numbers_in, sample_of
from jigo.analyses.rows import LONG, is_long, scan_of
from jigo.errors import JigoError
from jigo.statistics.comoments import Comoments, empty_arrays
from jigo.storage.saving.records import column_from, plain_column
from jigo.tables import Keys, Kind, Labels, Reading, Table, read_table
from jigo.tables.stored import appended

if TYPE_CHECKING:
    from jigo.tables.scans import TableScan

# A unit may come back in a later batch, so rows that name their units are kept, up to this many from one file.
MOST_KEPT = 5_000_000


def empty_state(roles: Roles) -> dict[str, Any]:
    """`rows` are kept only if they name their units, and are None once they were too many."""
    arms, count = Labels([] if roles.arm else ["all"]), len(roles.metrics)
    moments = Comoments(empty_arrays(len(arms), 2 * len(roles.figures), count), 0)
    rows: dict[str, Any] = {name: Keys(np.zeros(0, np.intp), Labels([]), name != roles.unit) for name in roles.keys}
    rows |= dict.fromkeys(roles.numbers, np.zeros(0))
    kept = {name: plain_column(each) for name, each in rows.items()} if roles.unit else {}
    return {
        "sample": Sample(arms, Labels([]), moments, np.zeros(count), 0).plain(),
        "rows": kept,
        "currencies": {},
        "centres": {},
    }


def with_table(state: Mapping[str, Any], data: Any, roles: Roles) -> tuple[dict[str, Any], int, bool]:
    """The new state, the table's number of rows, and whether any has a result."""
    earlier = Sample.of(state["sample"])
    like = {name: Reading(Kind.NUMBERS, currency=each) for name, each in state["currencies"].items()}
    like |= {name: Reading.of(x) for name, x in ((roles.arm, earlier.arms), (roles.by, earlier.segments)) if name and x}
    kept = {name: column_from(each) for name, each in (state["rows"] or {}).items()}
    if isinstance(units := kept.get(roles.unit or ""), Keys) and units.labels:
        like[roles.unit] = Reading.of(units.labels)  # type: ignore[index]
    scan = scan_of(data, roles.numbers, {name: like.get(name) for name in roles.keys}, roles.counts)
    is_summed = scan and is_long(scan, MOST_KEPT if roles.unit else None) and scan.has_numbers(roles.numbers)
    if state["rows"] is None or (is_summed and roles.unit and len(earlier.arms)):
        raise JigoError(
            f"Past {MOST_KEPT:,} rows, each {roles.unit}'s totals are not kept, so one that came back would count as "
            "two. Run the analysis on all the files at once, with a pattern such as 'days/*.parquet'."
        )

    def read(part: Any) -> Table:
        return read_table(part, roles.numbers, roles.keys, roles.counts, like=like)

    table = read(
        scan.queried(lambda frame, _: frame.head(LONG)).data if scan and is_summed else scan.table() if scan else data
    )
    numbers = numbers_in(table, roles, data)
    given = {name: numbers[name][~np.isnan(numbers[name])][:1000] for name in roles.covariates}
    centres = {name: float(np.median(x)) for name, x in given.items() if len(x)} | state["centres"]
    centres = dict.fromkeys(roles.covariates if is_summed else (), 0.0) | centres  # later rows may have values
    found: dict[str, Any] = {"centres": centres, "currencies": {x: table.reading(x).currency for x in roles.numbers}}
    roles = replace(roles, centres=centres)
    if scan and is_summed:
        sample, rows = _summed(scan, table, numbers, earlier, roles, like)
        found |= {"sample": sample.after(earlier).plain(), "rows": None if roles.unit else {}}
        return {**state, **found}, rows, _has_results(sample, roles)
    if not roles.unit:
        arms, segments = _keys(table, earlier, roles)
        sample = sample_of(roles, numbers, arms, segments, None)
        return {**state, **found, "sample": sample.after(earlier).plain()}, table.rows, _has_results(sample, roles)
    kept = appended(kept, table)
    found |= {"sample": _kept_sample(kept, roles).plain(), "rows": {name: plain_column(x) for name, x in kept.items()}}
    return {**state, **found}, table.rows, any((~np.isnan(numbers[each.column])).any() for each in roles.metrics)


def compared(state: Mapping[str, Any], data: Any, roles: Roles) -> dict[str, tuple[float, float, float]]:
    """For each metric: its average row in the data and in the earlier rows, and the error of their difference."""
    # A batch has fewer of each unit's rows, so rows are compared, and a cap on units does not apply.
    metrics = [replace(each, cap=None) for each in roles.metrics] if roles.unit else roles.metrics
    bare = replace(roles, arm=None, by=None, unit=None, metrics=metrics)
    empty = empty_state(bare) | {"centres": state["centres"]}
    states = [with_table(empty, data, bare)[0], state]
    if roles.unit:
        rows: dict[str, Any] = {name: state["rows"][name]["values"] if state["rows"] else [] for name in roles.numbers}
        states[1] = with_table(empty, rows, bare)[0]
    new, old = (Sample.of(each["sample"]).moments for each in states)
    both = (new + old.renumbered(np.ones(len(old.arrays["cell"]), np.intp))).merged()
    if both.arrays["count"].min() < 1 or both.arrays["count"].sum() < 4 + 2 * len(roles.covariates):
        return {}
    found = adjusted(both, 2)
    figures = zip(*found.raw[0], np.sqrt(found.variance[0].sum(0)), strict=True)
    return dict(zip((each.key for each in metrics), figures, strict=True))


def _kept_sample(rows: Mapping[str, Any], roles: Roles) -> Sample:
    units = rows[roles.unit or ""]
    arms, segments = _unlabelled(len(units.codes))
    numbers = {name: rows[name] for name in roles.numbers}
    return sample_of(roles, numbers, rows.get(roles.arm or "", arms), rows.get(roles.by or "", segments), units)


def _unlabelled(rows: int) -> tuple[Keys, Keys]:
    """One arm, and no segment."""
    return Keys(np.zeros(rows, np.intp), Labels(["all"]), True), Keys(np.full(rows, -1), Labels([]), True)


def _keys(table: Table, earlier: Sample, roles: Roles, rows: int | None = None) -> list[Keys]:
    """The rows' arms and segments, among the earlier labels and their own."""
    found = list(_unlabelled(table.rows if rows is None else rows))
    for at, (name, labels) in enumerate(((roles.arm, earlier.arms), (roles.by, earlier.segments))):
        if name:
            joined: Any = appended({name: Keys(np.zeros(0, np.intp), labels, True)}, table)[name]
            found[at] = joined
    return found


def _has_results(sample: Sample, roles: Roles) -> bool:
    arrays, count = sample.moments.arrays, len(roles.metrics)
    return bool((arrays["count"] @ abs(arrays["origin"][:, count : 2 * count])).any())


def _summed(
    scan: TableScan, head: Table, numbers: dict, earlier: Sample, roles: Roles, like: Mapping
) -> tuple[Sample, int]:
    """By the scan's engine. The first rows give it a place to sum about, and show most faults before a long wait."""
    from jigo.analyses.experiments.aggregating import totals_of

    cell_count(roles, *_keys(head, earlier, roles))
    trial = sample_of(replace(roles, unit=None), numbers, *_unlabelled(head.rows), None)
    gaps = [name for name, x in numbers.items() if np.isnan(x).any()]
    labels, arrays = totals_of(scan, roles, trial.moments.arrays["origin"][0], gaps)
    table = Table(labels, [name for name in (roles.arm, roles.by) if name], like=like)
    arms, segments = _keys(table, earlier, roles, len(arrays["cell"]))
    cell = cells_of(arms.codes, segments.codes, len(segments.labels))
    every = empty_arrays(cell_count(roles, arms, segments), 2 * len(roles.figures), len(roles.metrics))
    own = {name: arrays[name][cell >= 0] for name in every} | {"cell": cell[cell >= 0]}
    moments, rows = (Comoments(every, 0) + Comoments(own, 0)).merged(), arrays["rows"]
    capped, left_out = arrays["capped"][cell >= 0].sum(0), int(rows[cell < 0].sum())
    return Sample(arms.labels, segments.labels, moments, capped, left_out), int(rows.sum())
