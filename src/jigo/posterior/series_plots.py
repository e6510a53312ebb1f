"""Plots along a timeline: a line with bands for each series, with its rows, and a forecast that continues it.

Importing this loads Matplotlib, so callers import it late.
"""

from __future__ import annotations

import datetime as dt
import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import plots
from jigo.display.plots import LEVELS, Kinds, Panel, Stretch
from jigo.errors import JigoError
from jigo.expr import Axis
from jigo.model import BoundModel, Labelled, Variable
from jigo.model.bound import restricted
from jigo.model.labelled import labels_of, locate
from jigo.model.timelines import Timeline
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.observed import Observed
from jigo.tables import Keys, Labels
from jigo.tables.dates import days_of
from jigo.tables.stored import Columns

MOST_SERIES, MOST_STEPS = 4, 1200
# A forecast is shown after this many times its length of the past, or at least so many steps.
PAST_PER_STEP, LEAST_PAST = 4, 60
# A line is on the scale of the data if its squared distance from them is within this many times their variance.
NEAR = 1.5


def timeline_kinds(quantity: Marginals, observed: Observed | None) -> Kinds:
    """The one kind "timeline", if the quantity runs along one, or along new rows that have several times."""
    axes, new = quantity.value.axes, observed and observed.new
    if quantity.outcomes is not None or 0 in quantity.shape:
        return {}
    if observed and new and axes == (new.rows,) and new.rows.size > 1 and _time_column(observed.bound) in new.columns:
        return {"timeline": lambda: _forecast_panels(quantity, observed)}
    timelines = _timelines(observed.bound) if observed else {}
    times = [axis for axis in axes if axis.size > 1 and (isinstance(axis.labels, Timeline) or axis.name in timelines)]
    return {"timeline": lambda: _quantity_panels(quantity, times[-1], observed)} if times else {}


def response_panels(bound: BoundModel, graph: DrawGraph, name: str) -> list[Panel]:
    """A fitted response, with the bands in which the model would put a repeat of each row."""
    if not (time := _time_column(bound)) or not (rows := _Rows.of(bound, name)):
        raise JigoError(f"{name} cannot be drawn along time: that needs a model with a timeline, and rows of numbers.")
    series = _series_in(bound.columns, bound)
    return [
        _panel(name, picks, time, len(series), bound, [rows.fitted(picks, graph)], rows.points(picks))
        for picks in series[:MOST_SERIES]
    ]


def _quantity_panels(quantity: Marginals, time: Axis, observed: Observed | None) -> list[Panel]:
    others = [axis for axis in quantity.value.axes if axis is not time]
    bound, rows = observed and observed.bound, observed and _Rows.of(observed.bound, time=time.name)
    places = _thinned(np.argsort(x := _numbers(time.labels), kind="stable"))
    labels, x = [time.labels[at] for at in places], x[places]
    fitted = _timelines(bound).get(time.name) if bound else None
    end = _numbers([fitted[-1]])[0] if fitted else np.inf
    found = []
    for series in itertools.islice(itertools.product(*map(labels_of, others)), MOST_SERIES):
        picks = dict(zip((axis.name for axis in others), series, strict=True))
        one = quantity[tuple(labels if axis is time else picks[axis.name] for axis in quantity.value.axes)]
        quantiles, last = one.quantile(LEVELS), max(int(np.sum(x <= end)) - 1, 0)
        parts = [Stretch(x[: last + 1], quantiles[:, : last + 1])]
        parts += [Stretch(x[last:], quantiles[:, last:], is_forecast=True)] * (last < len(x) - 1)
        points = rows.points({**observed.picks, **picks}) if observed and rows else None
        if points and time.labels is not fitted:
            points = _within(points, x[0], x[-1])
        apart = None
        if (
            points
            and rows
            and not np.mean((points[1] - np.interp(points[0], x, quantiles[2])) ** 2) <= NEAR * points[1].var()
        ):
            apart, points = (rows.name, points), None
        count, is_date = math.prod(axis.size for axis in others), isinstance(labels[0], dt.date)
        note = _note(count) + f" It shows {len(x):,} of {time.size:,} steps." * (len(x) < time.size)
        found.append(plots.series(_title(quantity.name, picks), note.strip(), time.name, is_date, parts, points, apart))
    return found


def _forecast_panels(quantity: Marginals, observed: Observed) -> list[Panel]:
    """New rows, after the latest of the fitted ones if this is a response."""
    bound, new, time = observed.bound, observed.new, _time_column(observed.bound)
    assert new and time
    rows, times = _Rows.of(bound, quantity.name), _times(new.columns[time])
    series, found = _series_in(new.columns, bound), []
    for picks in series[:MOST_SERIES]:
        places = _one_for_each_time(times, np.flatnonzero(_holds(new.columns, bound, picks, len(times))))
        parts, points = [Stretch(times[places], quantity[places.tolist()].quantile(LEVELS), is_forecast=True)], None
        if rows and (points := rows.points(picks)):
            earlier = np.unique(points[0][points[0] < times[places[0]]])[
                -max(PAST_PER_STEP * len(places), LEAST_PAST) :
            ]
            since = earlier[0] if len(earlier) else -np.inf
            parts, points = _joined(rows.fitted(picks, quantity.graph, since), *parts), _within(points, since, np.inf)
        found.append(_panel(quantity.name, picks, time, len(series), bound, parts, points))
    return found


def _joined(past: Stretch, future: Stretch) -> list[Stretch]:
    """A forecast that begins at the next step is drawn from the last fitted one, so that no gap parts them."""
    if len(past.x) > 1 < len(future.x) and 0 < future.x[0] - past.x[-1] < 1.5 * np.diff(past.x).min():
        future = Stretch(np.r_[past.x[-1], future.x], np.c_[past.quantiles[:, -1], future.quantiles], is_forecast=True)
    return [past, future]


def _panel(
    name: str, picks: Mapping[str, Any], time: str, count: int, bound: BoundModel, parts: list[Stretch], points: Any
) -> Panel:
    is_date = isinstance(_timelines(bound)[time][0], dt.date)
    note = f"The bands are for a new row. {_note(count)}".strip()
    return plots.series(_title(name, picks), note, time, is_date, parts, points, None)


def _title(name: str, picks: Mapping[str, Any]) -> str:
    return name + f" of {', '.join(f'{plate} {label}' for plate, label in picks.items())}" * bool(picks)


def _note(count: int) -> str:
    return f"The first {MOST_SERIES} of {count:,} series are shown." * (count > MOST_SERIES)


class _Rows:
    """The fitted rows in which one response was seen."""

    def __init__(self, bound: BoundModel, observation: Variable, time: str) -> None:
        self._bound, self._observation, self.name = bound, observation, observation.name
        axis, everywhere = observation.axes[0], _times(bound.columns[time])
        self._count, self._kept = len(everywhere), slice(None) if axis.labels is None else axis.labels
        self._times, self._values = everywhere[self._kept], ex.array(observation.value, [axis])

    @staticmethod
    def of(bound: BoundModel, name: str | None = None, time: str | None = None) -> _Rows | None:
        """By default of the last response, since any before it are usually its predictors."""
        time = time or _time_column(bound)
        fitting = [
            each
            for each in bound.joint.observations
            if name in (None, each.name) and len(each.axes) == 1 and each.name not in bound.layout.outcomes
        ]
        return _Rows(bound, fitting[-1], time) if fitting and time in bound.columns and bound.digests is None else None

    def _places(self, picks: Mapping[str, Any]) -> np.ndarray:
        return np.flatnonzero(_holds(self._bound.columns, self._bound, picks, self._count)[self._kept])

    def points(self, picks: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray] | None:
        return (self._times[places], self._values[places]) if len(places := self._places(picks)) else None

    def fitted(self, picks: Mapping[str, Any], graph: DrawGraph, since: float = -np.inf) -> Stretch:
        places = self._places(picks)
        if not len(places := _one_for_each_time(self._times, places[self._times[places] >= since])):
            return Stretch(np.zeros(0), np.zeros((len(LEVELS), 0)))
        some = restricted(self._observation, ex.known(places, [Axis("row", len(places))]))
        again = replace(some, value=ex.unknown(self.name, some.axes))
        marginals = Marginals(Labelled(again.value, again.axes, self.name), graph.supposing(again, is_response=True))
        return Stretch(self._times[places], marginals.quantile(LEVELS))


def _timelines(bound: BoundModel) -> dict[str, Timeline]:
    return {name: axis.labels for name, axis in bound.layout.axes.items() if isinstance(axis.labels, Timeline)}


def _time_column(bound: BoundModel) -> str | None:
    return next(iter(_timelines(bound)), None)


def _series_in(columns: Columns, bound: BoundModel) -> list[dict[str, Any]]:
    """Each combination of labels that a row has, of the plates that vary within a step: stores, but not weekdays."""
    fitted, time = bound.columns[_time_column(bound) or ""], _time_column(bound)
    assert isinstance(fitted, Keys)
    steps, keys = len(np.unique(fitted.codes)), {}
    for name, plate in bound.model.plates.items():
        column = plate.columns[0] if len(plate.columns) == 1 else ""
        old, new = bound.columns.get(column), columns.get(column)
        if not (isinstance(old, Keys) and isinstance(new, Keys)) or column in (time, *bound.model.responses):
            continue
        if len(np.unique(fitted.codes * (len(old.labels) + 1) + old.codes)) > steps or len(old.labels) == 1:
            keys[name] = new
    present = np.unique([each.codes for each in keys.values()], axis=1).T if keys else np.zeros((1, 0), int)
    return [{name: keys[name].labels[code] for name, code in zip(keys, codes, strict=True)} for codes in present]


def _holds(columns: Columns, bound: BoundModel, picks: Mapping[str, Any], count: int) -> np.ndarray:
    """Which rows have these labels."""
    found = np.ones(count, bool)
    for name, label in picks.items():
        plate = bound.model.plates.get(name)
        if plate and len(plate.columns) == 1 and isinstance(keys := columns.get(plate.columns[0]), Keys):
            try:
                found &= keys.codes == locate(Axis(name, len(keys.labels), keys.labels), label)
            except JigoError:  # a new series
                found[:] = False
    return found


def _times(column: Any) -> np.ndarray:
    return _numbers(column.labels)[column.codes]


def _numbers(labels: Labels | list) -> np.ndarray:
    """Times count in days since 1970, as they do in Matplotlib."""
    return days_of(labels) if isinstance(labels[0], dt.date) else np.array(labels, float)


def _one_for_each_time(times: np.ndarray, places: np.ndarray) -> np.ndarray:
    return _thinned(places[np.unique(times[places], return_index=True)[1]])


def _thinned(places: np.ndarray) -> np.ndarray:
    return places[np.unique(np.linspace(0, len(places) - 1, min(len(places), MOST_STEPS)).round().astype(np.intp))]


def _within(points: tuple[np.ndarray, np.ndarray], low: float, high: float) -> tuple[np.ndarray, np.ndarray] | None:
    kept = (low <= points[0]) & (points[0] <= high)
    return (points[0][kept], points[1][kept]) if kept.any() else None
