"""Regressions from files of format 1, which kept the model's columns or only their statistics, and no rows besides."""

from __future__ import annotations

import ast
import datetime as dt
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from jigo.api import Posterior
from jigo.errors import JigoError
from jigo.formula.building import Builder
from jigo.formula.design import INTERCEPT, Design
from jigo.formula.families import FAMILIES
from jigo.formula.formula import Formula
from jigo.formula.rows import Rows, numbering_rows
from jigo.tables import Keys, Kind, Reading, Table
from jigo.tables.columns import Coded
from jigo.tables.stored import taken

# One part of a combined label. A part with a colon of its own is quoted.
_PART = re.compile(r"""(?:^|:)('(?:\\.|[^'\\])*'(?=:|$)|"(?:\\.|[^"\\])*"(?=:|$)|[^:]*)""")
_FROZEN = (
    "This was updated under the priors, levels and means of its first batch, as an earlier jigo saved them. "
    "To work them out from all the rows, run regress on the whole table."
)


def migrated(posterior: Posterior, options: Mapping[str, Any], state: Mapping[str, Any]) -> dict[str, Any]:
    """Where the file has only statistics, the rows are its examples of each cell, and `is_whole` is false."""
    kinds, record = state["kinds"], posterior.fit.record
    formula, columns = Formula(options["formula"], options["trials"], kinds, True), dict[str, Any](record.columns)
    for group in (x for x in formula.terms.groups if len(x.keys) > 1):
        columns = _split(columns.pop(group.name), {key.value: kinds[key.value][0] for key in group.keys}) | columns
    readings: dict[str, Reading | None] = {}
    for name, kind in kinds.items():
        if isinstance(kind, list):
            readings[name] = Reading(Kind.LABELS, list(getattr(columns.get(name), "labels", kind)))
        else:
            readings[name] = None if kind == "date" else Reading(Kind.NUMBERS)
    places = np.flatnonzero(~np.isnan(columns[formula.name]))
    rows = Rows(taken(columns, places), readings, places, 0)
    given = None
    if record.counts is None and all(x.value in columns for x in formula.predictors):
        first = replace(rows, columns=taken(columns, places[places < posterior.history[0].rows]))
        with suppress(JigoError):  # a formula that is now refused goes on under its saved model
            given = _chosen_priors(posterior, formula, first, options["family"])
    return (
        {name: each for name, each in state.items() if name != "kinds"}
        | rows.plain()
        | {
            "is_whole": given is not None,
            "given": given or [],
            "count": sum(each.rows for each in posterior.history) - posterior.missing[formula.name],
            "draws": posterior.fit.settings.draws,
        }
    )


def _split(keys: Keys, examples: Mapping[str, Any]) -> dict[str, Keys]:
    """The columns that made labels such as "north:7", each of its example's type."""
    parts = [_PART.findall(str(label)) for label in keys.labels]
    found = {}
    for (name, example), words in zip(examples.items(), zip(*parts, strict=True), strict=True):
        cells = [ast.literal_eval(x) if ":" in x else x for x in words]
        if not isinstance(example, str):
            cells = list(map(dt.datetime.fromisoformat if isinstance(example, dt.date) else ast.literal_eval, cells))
        own = Table({name: Coded(keys.codes, cells, ordered=False)}, [name])
        found[name] = own.keys(name)
    return found


def _chosen_priors(posterior: Posterior, formula: Formula, first: Rows, family: str) -> list[str]:
    """The file does not say which priors the user chose. They are those that its first batch would not have given."""
    saved = {x.name: x.distribution for x in posterior.model.statements if x.kind == "prior" and x.distribution}
    own = {INTERCEPT: saved[INTERCEPT]} if INTERCEPT in saved and len(formula.terms.fixed) > 1 else {}
    model = Builder(Design(formula, first), family, FAMILIES[family].links[0], own, widen=False).model
    defaults = {x.name: str(x.distribution) for x in model.statements if x.kind == "prior" and x.name not in own}
    return [*own, *(name for name, each in saved.items() if defaults.get(name, str(each)) != str(each))]


def updated(
    posterior: Posterior, state: dict[str, Any], more: Rows, columns: dict[str, Any], seed: Any
) -> tuple[Posterior, dict[str, Any]]:
    """From its statistics and more rows, under its own model, to which those rows are `columns`."""
    predictors = dict(state["predictors"])
    with numbering_rows(more.places):
        posterior = posterior.update(columns, seed)
    for name, each in predictors.items():
        if "low" in each:
            low, high = np.min(columns[name], initial=each["low"]), np.max(columns[name], initial=each["high"])
            predictors[name] = each | {"low": float(low), "high": float(high)}
    state = state | replace(Rows.of(state), readings=more.readings).plain() | {"predictors": predictors}
    state |= {"count": state["count"] + len(more)}
    return posterior, state | {"notes": list(dict.fromkeys([*state["notes"], _FROZEN]))}
