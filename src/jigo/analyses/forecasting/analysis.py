"""What a forecast and an impact share: the rows that they keep, their draws, and the words for what was chosen."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from jigo.analyses.analysis import Analysis
from jigo.analyses.forecasting.calendar import ANY_HOLIDAY, EVE, MORROW, zone_named
from jigo.analyses.forecasting.likelihoods import DESCRIPTIONS
from jigo.analyses.forecasting.series import Series, read_rows, with_more
from jigo.analyses.readout import Readout
from jigo.analyses.wording import counted, interval_text, left_out, words
from jigo.display import Block, Document, Paragraph, format_number
from jigo.planner import listed
from jigo.posterior.arguments import seed_sequence
from jigo.storage.saving.records import column_from, plain_column
from jigo.tables.stored import Columns

MOST_SHOWN, MOST_NAMED = 30, 3


def kept(columns: Columns) -> dict[str, Any]:
    return {name: plain_column(each) for name, each in columns.items()}


def opened(plain: Mapping[str, Any]) -> Columns:
    return {name: column_from(each) for name, each in plain.items()}


def whole_seed(seed: Any) -> int:
    return int(np.random.default_rng(seed_sequence(seed)).integers(2**62))


def figure(value: float, width: float = 0) -> str:
    """With the digits that an interval of that width calls for."""
    return (
        f"{value:,.0f}"
        if not value % 1 or (abs(value) >= 100 and not 0 < width < 10)
        else format_number(value, width or None)
    )


def some(names: Sequence[Any]) -> str:
    more = len(names) - MOST_NAMED
    return listed([*map(str, names[:MOST_NAMED]), *[f"{more:,} more"] * (more > 0)])


class SeriesAnalysis(Analysis):
    """Its state has the `rows`, the `seed`, the `draws` of the answer and the model's `choices`."""

    def _with_rows(self, data: Any) -> tuple[Columns, int, bool]:
        """All the rows so far, how many of them are new, and whether any of those has a value."""
        earlier = opened(self._state["rows"])
        values = np.asarray((new := read_rows(data, self.options, earlier))[self.options["value"]])
        return with_more(earlier, new), len(values), bool(np.isfinite(values).any())

    @cached_property
    def _series(self) -> Series:
        return Series.of(opened(self._state["rows"]), self.options)

    @property
    def choices(self) -> dict[str, list]:
        """What was made of the series: its `likelihoods`, `seasons`, `events` and `outliers`, and what it lacked."""
        return self._state["choices"]

    @property
    def _is_approximate(self) -> bool:
        return self.options["method"] != "auto"

    def batch_figures(self, data: Any) -> dict[str, tuple[float, float, float]]:
        """A batch's average, and the nearest to it in the range that its series have had."""
        series, by, name = self._series, self.options["by"], self.options["value"]
        rows = read_rows(data, self.options, opened(self._state["rows"]))
        values: Any = rows[name]
        keys: Any = rows.get(by)
        whose = np.append(series.labels.positions(keys.labels), -1)[keys.codes] if by else np.zeros(len(values), int)
        ends = np.stack([np.fmin.reduce(series.values, axis=1), np.fmax.reduce(series.values, axis=1)])[:, whose]
        if not (is_known := (whose >= 0) & np.isfinite(values + ends[0])).any():
            return {}
        seen, (low, high) = values[is_known].mean(), ends[:, is_known].mean(1)
        # A few small counts, or numbers near 0, may be many times what they have been.
        return {} if low <= seen <= high else {name: (seen, float(np.clip(seen, low, high)), (high - low + 1) / 3)}

    def _step_name(self, count: float = 1) -> str:
        """Such as "28 days"."""
        times = self._series.times
        name = times.step.words(True) if self._series.is_dated else "step"
        return counted(count, name if name.isalpha() else "step")

    def _local(self, time: Any) -> Any:
        zone = self.options["zone"]
        return time.astimezone(zone_named(zone)) if zone and getattr(time, "tzinfo", None) else time

    def _when(self, time: Any) -> str:
        return self._local(time).strftime("%Y-%m-%d %H:%M") if isinstance(time, dt.datetime) else str(time)

    def _estimate(self, draws: np.ndarray) -> str:
        """Such as "120 (95% interval 100 to 141)"."""
        prob = self.options["prob"]
        lower, upper = np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], method="inverted_cdf")
        ends = (figure(x, upper - lower) for x in (lower, upper))
        return f"{figure(draws.mean(), upper - lower)} ({interval_text(prob, *ends)})"

    @property
    def _model_sentence(self) -> str:
        choices, options = self.choices, self.options
        events = [name for name in choices["events"] if name in options["events"]]
        parts = ["a level", "a damped trend", *(f"a {each} season" for each in choices["seasons"])]
        parts += [f"the holidays of {options['holidays']}"] * (ANY_HOLIDAY in choices["events"])
        parts += [counted(len(events), "event")] * bool(events) + list(map(words, options["predictors"]))
        kinds = " or ".join(DESCRIPTIONS[each] for each in choices["likelihoods"])
        families = " or ".join(choices["families"])
        return f"The values are taken as {kinds} ({families}), with {listed(parts)}."

    @property
    def notes(self) -> list[str]:
        series, choices, options = self._series, self.choices, self.options
        notes = left_out(series.left_out)
        if count := series.gaps:
            gaps = self._step_name(count) + ", over all series" * bool(options["by"])
            notes.append(
                f'With no value, and so taken as unknown: {gaps}. If nothing happened then, give missing="zero".'
            )
        if series.filled:
            notes.append(f"With no row, and so taken as 0: {self._step_name(series.filled)}.")
        if count := int(series.is_capped.sum()):
            notes.append(f"Capped, and so taken as a lower bound: {counted(count, 'value')}. The answer has no cap.")
        if times := choices["closed"]:
            notes.append(f"Taken to be 0 where such times have always been 0: {some(list(map(self._when, times)))}.")
        if names := choices["peaks"]:
            notes.append(f"Taken as events, since they stand out each time: {some(names)}.")
        if found := choices["outliers"]:
            places = [
                self._when(time) + f" of {label}" * bool(options["by"] and self.kind == "forecast")
                for label, time in found
            ]
            notes.append(
                f'Left out as outliers: {some(places)}. Name any that recur in events=, or give outliers="keep".'
            )
        for season in choices["seasons_too_long"]:
            notes.append(f"The history is too short for a {season} season, which needs two cycles.")
        if names := [name for name in choices["events_unseen"] if name not in (ANY_HOLIDAY, EVE, MORROW)]:
            notes.append(f"Not in the history, and so taken to be like other holidays or events: {some(names)}.")
        return notes

    def report(self, path: str | os.PathLike) -> None:
        """Write one self-contained HTML page: the answer, plots of the series, and how it was made."""
        Readout.report(self, path)

    @property
    def _appendices(self) -> dict[str, list[Block]]:
        method = "the nested Laplace approximation" if self._is_approximate else "a sampler that passed its checks"
        count = self._state["draws"][..., 0].size
        text = f"{self._model_sentence} The figures rest on {count:,} joint draws, from {method}."
        return {"Method": [Paragraph(text), Paragraph("It cannot foresee a change unlike any in the history.")]}

    @property
    def _document(self) -> Document:
        return Readout._document.fget(self)  # type: ignore[attr-defined]
