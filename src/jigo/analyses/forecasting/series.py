"""A table of series as arrays by label and step, and the rows that are asked about."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.model.timelines import Timeline, checked_every, extended, later, timeline_of
from jigo.records import record
from jigo.tables import Keys, Labels, Reading, read_table
from jigo.tables.cells import shown
from jigo.tables.stored import Columns, appended, as_data, taken
from jigo.tables.table import Table

# Series times steps, with those to forecast.
MOST_CELLS = 5_000_000
LONG_GAP = 14  # in steps
_FLAGS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def read_rows(
    data: Any, options: Mapping[str, Any], earlier: Columns | None = None, is_future: bool = False
) -> Columns:
    """The columns that the `options` name, read as the `earlier` ones were. The future has no values."""
    keys = [name for name in (options["by"], options["time"]) if name]
    numbers = [*([] if is_future else [options["value"]]), *options["predictors"]]
    flags = [options["censored"]] if options["censored"] and not is_future else []
    like = {name: Reading.of(earlier[name].labels) for name in keys} if earlier else None  # type: ignore[union-attr, arg-type]
    optional = keys[:-1] * is_future
    table = read_table(data, numbers, keys, either=flags, optional=optional, like=like, is_new=is_future)
    found: Columns = {name: table.keys(name, missing=not is_future) for name in keys if name in table}
    found |= {name: table.numbers(name, missing=not is_future) for name in numbers}
    return found | {name: _flags(table, name) for name in flags}


def _flags(table: Table, name: str) -> np.ndarray:
    keys = table.keys(name, missing=True) if table.kind(name) == "labels" else None
    words = [_FLAGS.get(str(x).lower(), x if isinstance(x, int | float) else 2) for x in keys.labels] if keys else []
    flags = np.append(np.array(words, float), 0)[keys.codes] if keys else np.nan_to_num(table.numbers(name, True))
    if (is_odd := ~np.isin(flags, (0, 1))).any():
        raise JigoError(
            f"Column {name!r}, row {is_odd.argmax()}: write true or 1 where the value was capped, else false or 0."
        )
    return flags


def with_more(columns: Columns, more: Columns) -> Columns:
    return appended(columns, Table(as_data(more), list(more))) if columns else more


@record
class Places:
    """Some rows, each by its label's position and its step. `predictors` are shaped (row, predictor)."""

    series: np.ndarray
    step: np.ndarray
    predictors: np.ndarray

    @staticmethod
    def joined(parts: Sequence[Places]) -> Places:
        return Places(*map(np.concatenate, zip(*((x.series, x.step, x.predictors) for x in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, rows: Any) -> Places:
        return Places(self.series[rows], self.step[rows], self.predictors[rows])


@record
class Series:
    """`values` are shaped (label, step), with NaN where there is none. The past is the first so many of `times`."""

    labels: Labels
    times: Timeline
    values: np.ndarray
    predictors: np.ndarray  # (label, step, predictor)
    is_capped: np.ndarray
    left_out: Mapping[str, int]
    filled: int = 0  # steps with no row that count as 0

    @staticmethod
    def of(columns: Columns, options: Mapping[str, Any]) -> Series:
        value, time, by, names = (options[key] for key in ("value", "time", "by", "predictors"))
        y = np.asarray(columns[value])
        gaps = {f"with no {name}": x.codes < 0 for name in (time, by) if isinstance(x := columns.get(name), Keys)}
        is_placed = ~np.any(list(gaps.values()), axis=0)
        gaps |= {f"with no {name}": np.isnan(np.asarray(columns[name])) for name in (value, *names)}
        is_kept, left_out = np.ones(len(y), bool), {}
        for why, applies in gaps.items():
            left_out[why], is_kept = int(np.sum(is_kept & applies)), is_kept & ~applies
        if not is_kept.any():
            raise JigoError(f"No row has {value!r}, {time!r} and all else that is needed, so there is no history.")
        # The past ends with the last value. Later rows, such as a plan with prices alone, are not part of it.
        placed = taken(columns, np.flatnonzero(is_placed))
        whole, steps = _timeline(placed[time], time, options["every"])  # type: ignore[arg-type]
        labels, codes = _present(placed[by]) if by else (Labels([value]), np.zeros(len(steps), np.intp))  # type: ignore[arg-type]
        rows, is_kept = np.flatnonzero(is_placed), is_kept[is_placed]
        _refuse_repeats(codes[is_kept], steps[is_kept], rows[is_kept], labels, whole, by, time)
        shape = len(labels), int(steps[is_kept].max()) + 1
        require_room(*shape)
        if options["every"] is None and options["missing"] != "zero":
            _refuse_uneven(np.unique(steps), whole, time)
        values, predictors = np.full(shape, np.nan), np.full((*shape, len(names)), np.nan)
        at, rows, is_capped = (codes[is_kept], steps[is_kept]), rows[is_kept], np.zeros(shape, bool)
        values[at] = y[rows]
        for k, name in enumerate(names):
            predictors[(*at, k)] = np.asarray(columns[name])[rows]
        if options["censored"]:
            is_capped[at] = np.asarray(columns[options["censored"]])[rows] > 0
        is_filled = np.zeros(shape, bool)
        if options["missing"] == "zero":
            is_filled = np.logical_or.accumulate(np.isfinite(values), axis=1)
            is_filled[codes[steps < shape[1]], steps[steps < shape[1]]] = False
            values[is_filled], predictors = 0, np.where(is_filled[..., None], _carried(predictors), predictors)
        times = Timeline(whole[: shape[1]], whole.spelling, whole.step)
        return Series(labels, times, values, predictors, is_capped, left_out, int(is_filled.sum()))

    @property
    def steps(self) -> int:
        return self.values.shape[1]

    @cached_property
    def has_value(self) -> np.ndarray:
        return np.isfinite(self.values).any(0)

    @property
    def span(self) -> int:
        """The steps from the first value on."""
        return self.steps - int(self.has_value.argmax())

    @cached_property
    def ended(self) -> np.ndarray:
        """The series that have had no value for long, and for twice as long as ever before."""
        gaps = [np.diff(np.flatnonzero(np.append(np.isfinite(each), True))) for each in self.values]
        return np.flatnonzero([len(x) and x[-1] > max(LONG_GAP, 2 * x[:-1].max(initial=0)) for x in gaps])

    @cached_property
    def gaps(self) -> int:
        """The steps that have no value, from each series' first to the end of the past."""
        is_seen = np.isfinite(self.values)
        return int(np.sum(np.logical_or.accumulate(is_seen, axis=1) & ~is_seen))

    def seen(self, start: int = 0, end: int | None = None) -> Places:
        """Those that have a value, between two steps."""
        series, step = np.nonzero(np.isfinite(self.values[:, start:end]))
        return Places(series, step + start, self.predictors[series, step + start])

    def before(self, step: int) -> Series:
        return self.only(slice(None), slice(step))

    def only(self, series: Any, steps: slice = slice(None)) -> Series:
        labels = Labels(self.labels[at] for at in np.arange(len(self.labels))[series])
        arrays = {name: getattr(self, name)[series][:, steps] for name in ("values", "predictors", "is_capped")}
        return replace(self, labels=labels, **arrays)

    def ahead(self, horizon: int) -> tuple[Series, Places]:
        """With times for so many more steps, and each label at each of those."""
        require_room(len(self.labels), self.steps + horizon)
        series, step = np.divmod(np.arange(len(self.labels) * horizon), horizon)
        cells = Places(series, self.steps + step, np.zeros((len(step), 0)))
        return replace(self, times=later(self.times, self.steps + horizon)), cells

    def asked(self, future: Columns, options: Mapping[str, Any]) -> tuple[Series, Places]:
        """With the times and any new labels of these rows. If they have no labels, each is for every series."""
        keys, name, by = future[options["time"]], options["time"], options["by"]
        assert isinstance(keys, Keys)
        if not len(keys.codes):
            raise JigoError("The future has no rows. Give it one for each step to forecast.")
        times = extended(self.times, keys, name)
        step = times.positions(keys.labels)[keys.codes]
        predictors = np.column_stack([np.zeros((len(step), 0)), *(future[x] for x in options["predictors"])])  # type: ignore[list-item]
        if not isinstance(given := future.get(by), Keys):
            _refuse_repeated_future(
                step, f" If they are of different series, name those in a column {by!r}." * bool(by)
            )
            series, rows = np.divmod(np.arange(len(self.labels) * len(step)), len(step))
            require_room(len(self.labels), len(times))
            return replace(self, times=times), Places(series, step[rows], predictors[rows])
        own, codes = _present(given)
        self.labels.check_new(own, by)
        _refuse_repeated_future(codes * len(times) + step, "")
        new = [label for label, at in zip(own, self.labels.positions(own), strict=True) if at < 0]
        labels, more = Labels([*self.labels, *new]), ((0, len(new)), (0, 0))
        require_room(len(labels), len(times))
        wider = Series(
            labels,
            times,
            np.pad(self.values, more, constant_values=np.nan),
            np.pad(self.predictors, (*more, (0, 0)), constant_values=np.nan),
            np.pad(self.is_capped, more),
            self.left_out,
            self.filled,
        )
        return wider, Places(labels.positions(own)[codes], step, predictors)

    @property
    def is_dated(self) -> bool:
        return isinstance(self.times[0], dt.date)


def require_room(labels: int, steps: int) -> None:
    if labels * steps > MOST_CELLS:
        raise JigoError(
            f"{labels:,} series of {steps:,} steps are past the limit of {MOST_CELLS:,} values. Drop the oldest rows, "
            "add them up to a longer step, or forecast some of the series at a time."
        )


def _timeline(keys: Keys, name: str, every: Any) -> tuple[Timeline, np.ndarray]:
    try:
        times = timeline_of(keys, name, checked_every(dt.timedelta(**every) if isinstance(every, dict) else every))
    except JigoError as error:  # here the step is an option
        raise JigoError(str(error).replace(f"jg.timeline({name}, every", "jg.forecast(…, every")) from None
    return times, times.positions(keys.labels)[keys.codes]


def _present(keys: Keys) -> tuple[Labels, np.ndarray]:
    used, codes = np.unique(keys.codes, return_inverse=True)
    return Labels((keys.labels[at] for at in used), keys.labels.spelling), codes


def _refuse_repeats(
    codes: np.ndarray, steps: np.ndarray, rows: np.ndarray, labels: Sequence, times: Timeline, by: str | None, time: str
) -> None:
    cells = codes * len(times) + steps
    order = np.argsort(cells, kind="stable")
    if (is_repeat := np.diff(cells[order]) == 0).any():
        first, second = order[(at := is_repeat.argmax()) : at + 2]
        whose = f" for {by} {shown(labels[codes[first]])}" if by else ""
        raise JigoError(
            f"Rows {rows[first]} and {rows[second]} both have the {time} {shown(times[steps[first]])}{whose}. If they "
            f"are parts of one value, add them up. If they are different series, name the column that tells them apart "
            "in by=. If one is a copy or a correction, keep only the right one, and forecast again."
        )


def _refuse_repeated_future(cells: np.ndarray, hint: str) -> None:
    _, first, counts = np.unique(cells, return_index=True, return_counts=True)
    if counts.max() > 1:
        a, b = np.flatnonzero(cells == cells[first[counts.argmax()]])[:2]
        raise JigoError(
            f"Rows {a} and {b} of the future have one time, which totals would count twice. Drop one.{hint}"
        )


def _refuse_uneven(steps: np.ndarray, times: Timeline, name: str) -> None:
    """As with the last working day of each month, which only days fit."""
    if len(steps) > 3 and (gap := np.median(np.diff(steps))) >= 3:
        step = times.step.words(isinstance(times[0], dt.date))
        raise JigoError(
            f"The longest step that fits every {name} is {step}, but they are mostly {gap:g} such steps apart. Move "
            "each to "
            'the start of its week or month. If the step is right, give it as every=, or give missing="zero".'
        )


def _carried(predictors: np.ndarray) -> np.ndarray:
    """Each gap takes the latest value before it."""
    steps = np.arange(predictors.shape[1])[:, None]
    return np.take_along_axis(predictors, np.maximum.accumulate(np.isfinite(predictors) * steps, axis=1), axis=1)
