"""Evidence, model probability, BIC and a cross-validation, side by side."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jigo.display import Grid, format_number
from jigo.errors import JigoError
from jigo.planner import listed
from jigo.posterior.model_fit import Fit
from jigo.posterior.report import Report
from jigo.queries.averaging import ModelAverage, approximate_evidence
from jigo.queries.evidence.comparable import in_one_order, require_same_data
from jigo.queries.evidence.hypothesis import log_evidence
from jigo.queries.large_sample.bic import BIC
from jigo.queries.loo.lfo import lfo, times_of
from jigo.queries.loo.loo import FLATTERS, LOO, check_options, error_of_sum, loo as leave_out, timeline_columns
from jigo.storage.updating.updating import with_rows
from jigo.tables.stored import as_data

Result = TypeVar("Result")

# Figures that differ by no more than this are equal, as far as quadrature and a search for a mode can say.
ROUNDING = 1e-6
# Each figure's column, its heading, and the column of its error.
FIGURES = (
    ("log_evidence", "log evidence", "log_evidence_error"),
    ("probability", "probability", "probability_error"),
    ("bic", "BIC", ""),
    ("loo", "LOO", "loo_error"),
    ("loo_difference", "LOO − best", "loo_difference_error"),
    ("lfo", "LFO", "lfo_error"),
    ("lfo_difference", "LFO − best", "lfo_difference_error"),
)


class Future(NamedTuple):
    ahead: int
    start: Any
    time: Any


class Comparison(Report):
    """`comparison[name]` is one fit's figures, with None where one does not apply, and `reasons` says why.

    `best` names the winner by "evidence", "BIC" and "LOO", for those of them that every fit has.
    `tied` lists, for each, the other fits that it cannot tell from its winner. They `disagree` if no fit is best
    or tied by all of them. With `future`, the options of `lfo`, "LFO" takes the place of "LOO".
    """

    def __init__(self, fits: Mapping[str, Fit], by: Any, refits: int | None, rows: Any, future: Future | None) -> None:
        require_same_data(fits)
        check_options(next(iter(fits.values())).bound, by, refits)
        self.reasons: dict[tuple[str, str], str] = {}
        self._held_out, other = ("LFO", "LOO") if future else ("LOO", "LFO")
        self._figures, column = [each for each in FIGURES if not each[1].startswith(other)], self._held_out.lower()
        self._rows: dict[str, dict[str, float | None]] = {
            name: {column: None for figure, _, error in self._figures for column in (figure, error) if column}
            for name in fits
        }
        self._notes = approximate_evidence(fits)
        evidence = self._each(fits, "evidence", log_evidence)
        bic = self._each(fits, "BIC", BIC)
        if future:
            loo = self._each(fits, "LFO", lambda fit: _without_future(fit, fits, future, rows))
        else:
            loo = self._each(fits, "LOO", lambda fit: leave_out(fit, by, refits, rows))
            self._notes += [FLATTERS] * (by is None and any(timeline_columns(each.bound) for each in fits.values()))
        if len(sizes := {each.n for each in bic.values()}) > 1:
            reason = f"The fits count the sample differently (n = {listed(f'{n:,}' for n in sorted(sizes))})."
            self.reasons |= {(name, "BIC"): reason for name in bic}
            bic = {}
        if future and not all(a.labels == b.labels for a, b in pairwise(loo.values())):
            reason = "The fits have different timelines, so their steps cannot be paired. Pass one column as time=."
            self.reasons |= {(name, "LFO"): reason for name in loo}
            loo = {}
        if not future and not all(in_one_order(a.bound, b.bound) for a, b in pairwise(loo.values())):
            reason = "The fits have the rows in different orders, so they cannot be paired. Pass the table as rows=."
            self.reasons |= {(name, "LOO"): reason for name in loo}
            loo = {}

        self._is_weighed = len(evidence) == len(fits)
        average = ModelAverage(fits, None) if self._is_weighed else None
        for name, log in evidence.items():
            self._rows[name] |= {"log_evidence": float(log), "log_evidence_error": log.error}
            if average:
                self._rows[name] |= {
                    "probability": average.probabilities[name],
                    "probability_error": average.errors[name],
                }
        for name, criterion in bic.items():
            self._rows[name]["bic"] = float(criterion)
        for name, own in loo.items():
            # The rows are the same, so what is hard for every model cancels.
            best = max(loo.values(), key=float)
            gaps = own.pointwise - best.pointwise
            error = 0.0 if own is best else math.hypot(error_of_sum(gaps), own.mcse, best.mcse)
            self._rows[name] |= {column: float(own), f"{column}_error": own.error}
            self._rows[name] |= {f"{column}_difference": float(gaps.sum()), f"{column}_difference_error": error}

        scores = {
            "evidence": {name: float(each) for name, each in evidence.items()},
            "BIC": {name: -float(each) for name, each in bic.items()},
            self._held_out: {name: float(each) for name, each in loo.items()},
        }
        self.best = {key: max(each, key=each.__getitem__) for key, each in scores.items() if len(each) == len(fits)}
        self.tied = {
            key: [
                name
                for name in fits
                if name != best and not scores[key][best] - scores[key][name] > self._margin(key, name, best)
            ]
            for key, best in self.best.items()
        }
        leaders = [{best, *self.tied[key]} for key, best in self.best.items()]
        self.disagree = bool(leaders) and not set.intersection(*leaders)

    def _margin(self, key: str, name: str, best: str) -> float:
        """Two errors of the gap between two fits, or else its rounding."""
        own, other = self._rows[name], self._rows[best]
        errors = {
            "evidence": math.hypot(own["log_evidence_error"] or 0, other["log_evidence_error"] or 0),
            self._held_out: own[f"{self._held_out.lower()}_difference_error"] or 0,
        }
        return 2 * errors.get(key, 0) + ROUNDING

    def _each(self, fits: Mapping[str, Fit], column: str, ask: Callable[[Fit], Result]) -> dict[str, Result]:
        found = {}
        for name, fit in fits.items():
            try:
                found[name] = ask(fit)
            except JigoError as error:
                self.reasons[name, column] = str(error)
        return found

    def __getitem__(self, name: str) -> dict[str, float | None]:
        if name not in self._rows:
            raise JigoError(f"There is no fit {name!r} here. The fits are {listed(self._rows)}.")
        return dict(self._rows[name])

    def to_dict(self) -> dict[str, list]:
        rows = list(self._rows.values())
        return {"model": list(self._rows), **{column: [row[column] for row in rows] for column in rows[0]}}

    def _grid(self) -> Grid:
        rows = [
            [name, *(_cell(row[figure], row.get(error), figure == "probability") for figure, _, error in self._figures)]
            for name, row in self._rows.items()
        ]
        notes = [*self._verdicts(), *self._notes]
        notes += [f"{column} of {name}: {reason}" for (name, column), reason in self.reasons.items()]
        notes.append(
            "Probabilities take the models to be equally likely beforehand."
            if self._is_weighed
            else "Probabilities need the evidence of every model."
        )
        return Grid(
            ["", *(heading for _, heading, _ in self._figures)], rows, "Lower BIC is better; else higher is", notes
        )

    def _verdicts(self) -> list[str]:
        winners = {name: [key for key, each in self.best.items() if each == name] for name in self.best.values()}
        choices = "; ".join(f"{name} by {listed(keys)}" for name, keys in winners.items())
        notes = [f"{'They DISAGREE. ' * self.disagree}Best: {choices}."] if winners else []
        if self.disagree:
            notes.append(
                f"Evidence judges a model with its priors, BIC ignores priors, and {self._held_out} asks only how well "
                f"the {'next row' if self._held_out == 'LOO' else 'future'} is predicted."
            )
        for key, names in self.tied.items():
            if names:
                why = "they are equal" if key == "BIC" else "the gap is within two errors"
                notes.append(f"{key[0].upper()}{key[1:]} cannot tell {listed(names)} from {self.best[key]}: {why}.")
        return notes


def _without_future(fit: Fit, fits: Mapping[str, Fit], future: Future, rows: Any) -> LOO:
    """A model with no timeline takes its rows' times from one that has."""
    ahead, start, time = future
    donor = next((each.bound for each in fits.values() if timeline_columns(each.bound)), None)
    if time is None and donor and not timeline_columns(fit.bound):
        if not in_one_order(with_rows(fit.bound, fit.record, rows, "Leaving out the future"), donor):
            raise JigoError("It has no timeline, and its rows are in another order. Fit every model to one table.")
        time = as_data({"time": times_of(donor, None)})["time"]
    return lfo(fit, ahead, start, time, rows)


def _cell(value: float | None, error: float | None, is_chance: bool) -> str:
    if value is None:
        return ""
    text = format_number(value) if is_chance else f"{value:.2f}"
    return f"{text} ± {error:.2f}" if error and np.isfinite(error) and error >= 0.005 else text
