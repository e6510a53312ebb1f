"""From a user's table to the rows of a regression. What each column holds is for `jigo.tables` to say."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from jigo.analyses.regression.dates import with_dates
from jigo.analyses.regression.formula import Formula
from jigo.analyses.regression.rows import Readings, Rows, numbering_rows
from jigo.analyses.regression.syntax import Node
from jigo.analyses.regression.transforms import compared_label, computed, require_finite
from jigo.errors import MissingColumn
from jigo.tables import Keys, Kind, Labels, read_table
from jigo.tables.dates import days_of

_OUTCOMES = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def first_rows(text: str, trials: str | None, data: Any, family: str) -> tuple[Formula, Rows]:
    """The formula too, since its pi may turn out to be a column."""
    formula = Formula(text, trials)
    if "pi" in text and _names(with_column := Formula(text, trials, ["pi"])) != _names(formula):
        with suppress(MissingColumn):
            return with_column, read_rows(with_column, data, family, {})
    return formula, read_rows(formula, data, family, {})


def read_rows(formula: Formula, data: Any, family: str, like: Readings, is_new: bool = False) -> Rows:
    """The rows that have a response, read `like` the earlier ones. New rows, to predict, need none."""
    names = [x for x in _names(formula, is_new) if not like or x in like or x == formula.trials]
    keys, counts = [x for x in names if x in formula.labelled], [x for x in _counts(formula, family) if x in names]
    either = [x for x in names if x not in keys]
    with _pointing_at([*formula.observed, *formula.predictors]):
        table = read_table(
            {} if data is None else data, keys=keys, counts=counts, either=either, like=like, is_new=is_new
        )
    readings, given, places, found = dict(like), table.rows, np.arange(table.rows), dict[str, Any]()

    def column(name: str, missing: bool = False) -> Any:
        if name not in like and name in keys and Node("column", value=name) in formula.variables:
            table.kind(name)  # a term of its own too, so it must not be left open whether it holds dates or amounts
        if name not in like or (like[name] and not is_new):
            readings[name] = table.reading(name, as_key=name in keys)
        kind = reading.kind if (reading := readings[name]) else Kind.TIMES
        read = table.numbers if kind == Kind.NUMBERS else table.keys if kind == Kind.LABELS else table.days
        return read(name, missing)

    if not is_new:
        rules = table.rules  # Yes and yes are one outcome, so they need no option
        table.rules = rules if formula.labelled & {x.value for x in formula.observed} else rules._replace(labels="keep")
        observed = {x.value: column(x.value, missing=True) for x in formula.observed}
        table.rules = rules
        y = found[formula.name] = _response(formula.response, observed, readings)
        if formula.failures and formula.trials:
            y = found[formula.trials] = y + _response(formula.failures, observed, readings)
        if len(places := np.flatnonzero(~np.isnan(y))) < given:
            table, found = table.taken(places), {name: x[places] for name, x in found.items()}
    with numbering_rows(places):
        for node in (x for x in dict.fromkeys(formula.predictors) if x.value in names):
            values = column(node.value)
            if node.value in found and not np.array_equal(values, found[node.value]):
                raise node.error(f"The formula makes its own {node.value} from the response. Rename this column.")
            found[node.value] = values
        if formula.trials in names:
            found[formula.trials] = table.numbers(formula.trials)
    return Rows(found, readings, places, given)


def _names(formula: Formula, is_new: bool = False) -> list[str]:
    nodes = [*([] if is_new else formula.observed), *formula.predictors]
    trials = [formula.trials] if formula.trials and (is_new or not formula.failures) else []
    return list(dict.fromkeys([*(x.value for x in nodes), *trials]))


def _counts(formula: Formula, family: str) -> list[str]:
    """The columns in which 1,000 is a thousand."""
    is_count = family in ("binomial", "poisson", "negative_binomial") and formula.response.op == "column"
    return [*(x.value for x in formula.observed if is_count), *filter(None, [formula.trials])]


@contextmanager
def _pointing_at(columns: list[Node]) -> Iterator[None]:
    try:
        yield
    except MissingColumn as error:
        node = next((x for x in columns if f"no column {x.value!r}" in str(error)), None)
        raise MissingColumn(str(node.error(str(error)) if node else error)) from None


def _response(node: Node, columns: dict[str, Any], readings: Readings) -> np.ndarray:
    """NaN where it is missing."""
    node = with_dates(node, readings)
    compared = [pair for part in node.walk() if (pair := compared_label(part))]
    gaps = np.any([x.codes < 0 if isinstance(x, Keys) else np.isnan(x) for x in columns.values()], axis=0)

    def labels(name: str) -> np.ndarray:
        keys = columns[name]
        Labels({label for column, label in compared if column == name}).check_new(keys.labels, name)
        return np.array([*keys.labels, None], object)[keys.codes]

    def numbers(name: str) -> np.ndarray:
        if not isinstance(keys := columns[name], Keys):
            return keys
        if keys.labels and isinstance(keys.labels[0], dt.date):
            return np.append(days_of(keys.labels), np.nan)[keys.codes]
        outcomes = [_OUTCOMES.get(x.strip().lower()) if isinstance(x, str) else x for x in keys.labels]
        if odd := [x for x, y in zip(keys.labels, outcomes, strict=True) if y is None]:
            raise node.error(
                f"The response must be numbers or yes and no, but has {odd[0]!r}. For the chance of one label, write "
                f'I({name} == "label").'
            )
        return np.array([*outcomes, np.nan], float)[keys.codes]

    with np.errstate(all="ignore"):
        values = np.array(computed(node, numbers, labels), float)
    require_finite(node, np.where(gaps, 0, values))
    return np.where(gaps, np.nan, values)
