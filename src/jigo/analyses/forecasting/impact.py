"""`jg.impact`, and what it gives back."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from jigo.analyses.analysis import Refit
from jigo.analyses.forecasting.analysis import MOST_SHOWN, SeriesAnalysis, figure, kept, some, whole_seed
from jigo.analyses.forecasting.calendar import local_days, marks_ends
from jigo.analyses.forecasting.options import checked, listed
from jigo.analyses.forecasting.placebos import LEAST_STEPS, Contrast, TotalScale, placebos_of, screened, widening
from jigo.analyses.forecasting.series import Series
from jigo.analyses.wording import chance, counted, interval_text, percent, tail_headers, words
from jigo.display import Block, Grid, format_number
from jigo.errors import JigoError
from jigo.expr import Axis, where
from jigo.posterior.arguments import require_count
from jigo.posterior.drawn import drawn
from jigo.posterior.quantity import Quantity
from jigo.tables import Labels, read_table
from jigo.tables.dates import days_of

if TYPE_CHECKING:
    from jigo.display.plots import Kinds, Panel

# A control must have values at this share of the steps, both before the start and after it.
LEAST_SEEN = 0.8


def impact(
    data: Any,
    *,
    value: str,
    time: str,
    start: Any,
    by: str | None = None,
    treated: Any = None,
    controls: Any = None,
    end: Any = None,
    placebos: int = 8,
    predictors: Sequence[str] | None = None,
    holidays: str | None = None,
    events: Any = None,
    seasons: Sequence[str | float] | None = None,
    likelihood: str | None = None,
    missing: str = "unknown",
    outliers: str = "drop",
    every: Any = None,
    stamp: str | None = None,
    zone: str | None = None,
    method: str = "nested_laplace",
    draws: int = 2000,
    prob: float = 0.95,
    seed: Any = None,
) -> Impact:
    """What the `treated` labels of `by` gained from `start` to `end`, over what they would have done.

    The other labels are the controls, unless `controls` names some. Up to `placebos` controls, and as many earlier
    dates, are put to the same question, and their errors widen the interval. Other keywords are `jg.forecast`'s.
    """
    options = checked(
        value=value,
        time=time,
        by=by,
        predictors=predictors,
        holidays=holidays,
        events=events,
        seasons=seasons,
        likelihood=likelihood,
        missing=missing,
        censored=None,
        outliers=outliers,
        every=every,
        stamp=stamp,
        zone=zone,
        method=method,
        draws=draws,
        prob=prob,
        placebos=placebos,
    )
    require_count("placebos", placebos, 0, 1000)
    options |= {"treated": listed(treated), "controls": None if controls is None else listed(controls)}
    if bool(by) != bool(options["treated"]) or (options["controls"] and not by):
        raise JigoError(
            "Give both by=, the column that tells the series apart, and treated=, some of its labels, or neither."
        )
    return Impact.first(
        data,
        options | {"start": _time(start, "start"), "end": None if end is None else _time(end, "end")},
        {"rows": {}},
        seed,
    )


class Impact(SeriesAnalysis):
    """`effect` is the total gain, `lift` that as a share of the `counterfactual`'s total, and `effects` each step's
    gain.
    """

    kind = "impact"

    def _refit(self, data: Any, seed: Any) -> Refit:
        rows, count, has_values = self._with_rows(data)
        options, seed = self.options, whole_seed(seed)
        series = Series.of(rows, options)
        start, end = _period(series, options)
        series = series.before(end)
        treated, controls, dropped = _roles(series, start, options)
        series, wild = screened(series, controls, start)
        controls = [at for at in controls if at not in wild]
        contrast = Contrast.of(series, treated, controls)
        if (before := len(contrast.cells(0, start))) < LEAST_STEPS or not len(contrast.cells(start, end)):
            raise JigoError(
                f"Every treated series has a value at {before} steps before the start and "
                f"{len(contrast.cells(start, end))} from then on, but an impact needs at least {LEAST_STEPS} and 1. "
                "Check start=, or add rows."
            )
        found, chosen = contrast.counterfactual(start, end, options, seed)
        placebos = placebos_of(series, treated, controls, (start, end), options, seed)
        draws = found.draws.reshape(-1, found.draws.shape[2])
        times = widening(placebos, np.random.default_rng(seed), len(draws))
        wider = TotalScale.of(contrast.total.values).widened(draws, times).reshape(found.draws.shape)
        state = {
            "rows": kept(rows),
            "seed": seed,
            "draws": wider,
            "placebos": placebos,
            "widening": float(np.median(times)),
        }
        about = {"controls": contrast.labels, "controls_closest": chosen, "controls_left_out": dropped}
        about["controls_wild"] = [series.labels[at] for at in wild]
        return Refit(found.posterior, state | {"choices": found.choices | about}, count, has_values)

    def predict(self, data: Any = None, seed: Any = None) -> NoReturn:
        raise JigoError("An impact has no new rows to predict. Add later rows with update, or use jg.forecast.")

    @cached_property
    def _total(self) -> tuple[Series, np.ndarray, np.ndarray]:
        """The treated series as one, and the steps of the period at which it has values, and those."""
        series = self._series
        start, end = _period(series, self.options)
        total = Contrast.of(series.before(end), _positions(series, self.options, "treated"), []).total
        steps = total.seen(start, end).step
        return total, steps, total.values[0, steps]

    @cached_property
    def counterfactual(self) -> Quantity:
        """What the treated series' total would have been at each step."""
        total, steps, _ = self._total
        axis = Axis(self.options["time"], len(steps), Labels(total.times[at] for at in steps))
        return drawn("counterfactual", self._state["draws"], axis, {}, self._is_approximate)

    @cached_property
    def effects(self) -> Quantity:
        return (-self.counterfactual + self._total[2]).named("effects")

    @cached_property
    def effect(self) -> Quantity:
        return self.effects.sum().named("effect")

    @cached_property
    def lift(self) -> Quantity:
        total = self.counterfactual.sum()
        return (self.effect / where(total < 0, -total, total)).named("lift")  # type: ignore[operator]

    @property
    def placebos(self) -> list[dict[str, Any]]:
        """Each one's `kind` ("control" or "date"), `label`, the `lift` that it found, and that in its own `sds`."""
        return self._state["placebos"]

    @property
    def title(self) -> str:
        return f"Impact on {words(self.options['value'])}"

    @cached_property
    def columns(self) -> dict[str, list]:
        effects, actual = self.effects, self._total[2]
        lower, upper = effects.interval(self.options["prob"])
        figures = {
            "actual": actual,
            "counterfactual": actual - effects.median(),
            "estimate": effects.median(),
            "lower": lower,
            "upper": upper,
        }
        return {"time": list(map(self._local, effects.labels))} | {
            name: np.asarray(x).tolist() for name, x in figures.items()
        }

    @cached_property
    def figures(self) -> dict[str, Any]:  # type: ignore[override]
        def summary(x: Quantity) -> dict[str, Any]:
            return dict(
                zip(("estimate", "lower", "upper"), (x.median(), *x.interval(self.options["prob"])), strict=True)
            )

        with np.errstate(all="ignore"):  # a count that would have been 0 has no lift
            found = {"effect": summary(self.effect), "lift": summary(self.lift), "chance_positive": self.effect.sf(0)}
        return found | {"widening": self._state["widening"], "placebos": self.placebos, "choices": self.choices}

    @cached_property
    def reading(self) -> str:  # type: ignore[override]
        options, figures, times, prob = self.options, self.figures, self.effects.labels, self.options["prob"]
        effect, lift, controls = figures["effect"], figures["lift"], self.choices["controls"]
        width = effect["upper"] - effect["lower"]
        gain, lower, upper = (("+" if x > 0 else "") + figure(x, width) for x in effect.values())
        whose = f" of {some(options['treated'])}" if options["treated"] else ""
        whose = (
            f" of {words(options['by'])}{whose[3:]}" if whose and not isinstance(options["treated"][0], str) else whose
        )
        share = ""
        if np.isfinite(list(lift.values())).all() and "any" not in self.choices["likelihoods"]:
            middle, *ends = (percent(x, lift["upper"] - lift["lower"], True) for x in lift.values())
            share = f", or {middle} ({' to '.join(ends)})"
        is_clear = effect["lower"] > 0 or effect["upper"] < 0
        sentences = [
            f"From {self._when(times[0])} to {self._when(times[-1])}, the effect on the "
            f"{words(options['value'])}{whose} was {gain} ({interval_text(prob, lower, upper)}){share}.",
            f"The total was {figure(actual := self._total[2].sum(), width)}, and would have been about "
            f"{figure(actual - effect['estimate'], width)}.",
            "The chance that it rose is "
            f"{chance(figures['chance_positive'])}{'' if is_clear else ', so there may have been no effect'}.",
        ]
        if controls:
            sentences.append(
                f"That rests on its own past and on {counted(len(controls), 'control')}, which must not have been "
                "affected."
            )
        else:
            sentences.append(
                "There are no controls, so this rests on its own past alone, which is much weaker: anything else "
                f"that changed at the same time counts as the effect, and one under {figure(width / 2, width)} cannot "
                "be told from chance."
            )
        kinds = [each["kind"] for each in self.placebos]
        tried = " and ".join(
            counted(kinds.count(x), name)
            for x, name in (("control", "control"), ("date", "earlier date"))
            if x in kinds
        )
        if not tried:
            sentences.append("No placebo was run, so nothing has tested the interval, which may be too narrow.")
        elif (times_wider := self._state["widening"]) > 1.05:
            sentences.append(
                f"Placebos on {tried} erred by more than the model expects, so the interval is {times_wider:.1f} "
                "times its own."
            )
        else:
            sentences.append(f"Placebos on {tried} erred no more than the model expects.")
        return " ".join([*sentences, self._model_sentence])

    @property
    def tables(self) -> list[Grid]:
        rows = [
            [self._when(row["time"]), *(figure(x, row["upper"] - row["lower"]) for x in list(row.values())[1:])]
            for row in self._rows(MOST_SHOWN)
        ]
        more = len(self._total[1]) - MOST_SHOWN
        headers = [self.options["time"], "actual", "would have been", "effect", *tail_headers(self.options["prob"])]
        return [Grid(headers, rows, notes=[f"{more:,} more rows are not shown."] * (more > 0))]

    @property
    def notes(self) -> list[str]:
        notes, (start, end) = super().notes, _period(self._series, self.options)
        if count := end - start - len(self._total[1]):
            notes.append(f"Left out of the effect, since a treated series has no value then: {self._step_name(count)}.")
        if labels := self.choices["controls_left_out"]:
            notes.append(f"Not controls, since they are constant or lack over a fifth of the steps: {some(labels)}.")
        if labels := self.choices["controls_wild"]:
            notes.append(f"Not controls, since they broke away from all the others after the start: {some(labels)}.")
        return notes

    @property
    def _appendices(self) -> dict[str, list[Block]]:
        rows = [
            [x["kind"], self._when(x["label"]), percent(x["lift"], signed=True), format_number(x["sds"])]
            for x in self.placebos
        ]
        tried: list[Block] = [Grid(["placebo", "of", "lift found", "in sds"], rows)] * bool(rows)
        return {"Placebos": tried} | super()._appendices

    def _plots(self) -> Kinds:
        from jigo.analyses.forecasting.pictures import HISTORY, LEAST_STEPS, along

        def panels() -> list[Panel]:
            (total, steps, actual), name, options = self._total, words(self.options["value"]), self.options
            draws = self._state["draws"].reshape(-1, len(steps))
            shown = np.arange(max(steps[0] - max(HISTORY * len(steps), LEAST_STEPS), 0), total.steps)
            title = f"{name}, and what it would have been"
            return [
                along(title, "", total, options, [(steps, draws)], (shown, total.values[0, shown]), "would have been"),
                along("The effect at each step", "", total, options, [(steps, actual - draws)], name="median"),
                along("The effect so far", "", total, options, [(steps, (actual - draws).cumsum(1))], name="median"),
            ]

        return {"impact": panels}


def _time(given: Any, name: str) -> Any:
    """Read as a column of times is."""
    with suppress(ValueError):  # a number from the command line
        given = float(given) if isinstance(given, str) else given
    labels = read_table({name: [given]}, keys=[name]).keys(name).labels
    if isinstance(labels[0], str):
        raise JigoError(f"{name} is {given!r}, but must be a date such as 2026-11-02, or a number if the times are.")
    return labels[0]


def _period(series: Series, options: Mapping[str, Any]) -> tuple[int, int]:
    """Its first step, and the one after its last. A time with no zone is on the local clock."""
    times, found = series.times, []
    for name, side in (("start", "left"), ("end", "right")):
        if (given := options[name]) is None:
            found.append(series.steps)
            continue
        if isinstance(given, dt.date) != series.is_dated:
            raise JigoError(
                f"{name} is {given}, but {options['time']} holds {'dates' if series.is_dated else 'numbers'}. Give "
                "the same."
            )
        if getattr(given, "tzinfo", None) and not getattr(times[0], "tzinfo", None):
            raise JigoError(f"{name} has a time zone, and {options['time']} has none. Give it without.")
        if not series.is_dated:
            places, at = np.array(times, float), given
        else:
            places, [at] = (
                days_of(times) if getattr(given, "tzinfo", None) else local_days(times, options),
                days_of([given]),
            )
            places = places if isinstance(given, dt.datetime) else np.floor(places)  # a date is all of that day
        place = int(places.searchsorted(at, side))  # type: ignore[call-overload]
        # A step that the period only partly covers belongs to it.
        if at not in places and places[0] < at < places[-1] + (places[-1] - places[-2]):
            is_end = isinstance(given, dt.date) and marks_ends(times, options)
            place += (name == "end" and is_end and place < len(places)) - (name == "start" and not is_end)
        found.append(place)
    if not 0 < found[0] < found[1]:
        raise JigoError(
            f"start is {options['start']}, but must be after the first {options['time']}, {times[0]}, and no later "
            f"than {'the last, ' + str(times[-1]) if found[1] == series.steps else 'the end, ' + str(options['end'])}."
        )
    return found[0], found[1]


def _positions(series: Series, options: Mapping[str, Any], name: str) -> list[int]:
    return sorted({series.labels.locate(each, options["by"]) for each in options[name]}) if options["by"] else [0]


def _roles(series: Series, start: int, options: Mapping[str, Any]) -> tuple[list[int], list[int], list]:
    """The treated series, the controls, and the labels of those that cannot be controls."""
    treated = _positions(series, options, "treated")
    if options["controls"] is None or not options["by"]:
        others = sorted(set(range(len(series.labels))) - set(treated))
    elif both := set(others := _positions(series, options, "controls")) & set(treated):
        raise JigoError(
            f"{some([series.labels[at] for at in both])} cannot be both treated and a control. Drop it from one."
        )
    is_seen, wanted = np.isfinite(series.values), np.isfinite(series.values[treated].sum(0))
    is_fit = np.fmax.reduce(series.values[:, :start], axis=1) > np.fmin.reduce(series.values[:, :start], axis=1)
    for part in (slice(start), slice(start, None)):
        is_fit &= (is_seen[:, part] & wanted[part]).sum(1) >= LEAST_SEEN * wanted[part].sum()
    return treated, [at for at in others if is_fit[at]], [series.labels[at] for at in others if not is_fit[at]]
