"""A whole formula, and a user's table as the columns that its model reads."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from jigo.analyses.regression.syntax import Node, parse
from jigo.analyses.regression.terms import MOST_COEFFICIENTS, terms_of
from jigo.analyses.regression.transforms import CATEGORIES, compares_label, computed
from jigo.errors import JigoError, MissingColumn
from jigo.posterior.history.updating import is_lazy
from jigo.tables import Keys, Labels, Table
from jigo.tables.scans import Scan
from jigo.tables.stored import as_data

_OUTCOMES = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_EPOCH = dt.datetime(1970, 1, 1)

# How each column was read at the first fit: as "number", as "date", or as labels, of which this holds an example.
Kinds = Mapping[str, Any]


class Formula:
    """`trials` is a Binomial's column of them. With cbind(successes, failures), it is made of `failures`."""

    def __init__(self, text: str, trials: str | None = None) -> None:
        self.response, parts = parse(text)
        self.terms = terms_of(parts)
        self.trials = trials
        self.failures: Node | None = None
        self._take_trials(self.response)
        self.name = self.response.name
        if self.response.op not in ("column", "call") or not self.response.columns():
            raise self.response.error("Before ~ belongs one column, or a function of columns such as log(y).")
        groups = self.terms.groups
        terms = [*self.terms.fixed, *(term for group in groups for term in group.terms)]
        self.variables = list(dict.fromkeys(variable for term in terms for variable in term))
        self.keys = [key for group in groups for key in group.keys]
        self.predictors = [x for node in (*self.variables, *self.terms.offsets, *self.keys) for x in node.columns()]
        if repeated := [x for x in self.predictors if x == self.response]:
            raise repeated[0].error("The response cannot be one of its own predictors.")

    def _take_trials(self, left: Node) -> None:
        if left.calls("p", "prop", "cbind") and len(left.args) == 2:
            self.response, total = left.args
        elif left.op == "|" and left.args[1].calls("trials") and len(left.args[1].args) == 1:
            self.response, total = left.args[0], left.args[1].args[0]
        else:
            return
        if self.trials is not None:
            raise left.error("The trials are given here and in trials= too. Give them once.")
        if left.calls("cbind"):
            if total.op != "-" or total.args[1:] != (self.response,):
                self.trials, self.failures = "trials", total
                return
            total = total.args[0]
        if total.op != "column":
            raise total.error("The trials must be a column. Add one to the data.")
        self.trials = total.value

    def first_rows(self, data: Any, family: str) -> tuple[dict[str, Any], Kinds]:
        """The model's columns, and how they were read."""
        nodes = [*self._observed(), *self.predictors]
        names = list(dict.fromkeys([*(x.value for x in nodes), *self._counted(is_new=False)]))
        labelled = {key.value for key in self.keys} | {
            x.value for node in (self.response, *self.variables) for x in _labelled(node)
        }
        with _pointing_at(nodes):
            table = Table(_read(data, names, dict.fromkeys(labelled), self._counts(family), names), names)
        kinds = {name: _kind(table, name, name in labelled) for name in names}
        return self._columns(table, kinds, is_new=False), kinds

    def rows(self, data: Any, family: str, kinds: Kinds, is_new: bool) -> dict[str, Any]:
        """More rows, read as the first were. New ones need no response."""
        nodes = [*([] if is_new else self._observed()), *self.predictors]
        names = list(dict.fromkeys([*(x.value for x in nodes), *self._counted(is_new)]))
        found = {name: kinds.get(name, "number") for name in names}
        keys = {x: Labels(kind) if isinstance(kind, list) else None for x, kind in found.items() if kind != "number"}
        table = Table(_read({} if data is None else data, names, keys, self._counts(family)), names)
        return self._columns(table, found, is_new)

    def _counts(self, family: str) -> list[str]:
        """The columns in which 1,000 is a thousand."""
        is_count = family in ("binomial", "poisson", "negative_binomial") and self.response.op == "column"
        return [*(x.value for x in self._observed() if is_count), *self._counted(is_new=True)]

    def _observed(self) -> list[Node]:
        return self.response.columns() + (self.failures.columns() if self.failures else [])

    def _counted(self, is_new: bool) -> list[str]:
        return [self.trials] if self.trials and (is_new or not self.failures) else []

    def _columns(self, table: Table, kinds: Kinds, is_new: bool) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name in dict.fromkeys(x.value for x in self.predictors):
            if kinds[name] == "number":
                found[name] = table.numbers(name)
            else:
                found[name] = _days(table.keys(name), name) if kinds[name] == "date" else table.keys(name)
        for keys in (group.keys for group in self.terms.groups if len(group.keys) > 1):
            found[":".join(key.value for key in keys)] = _combined([found[key.value] for key in keys])
        found |= {name: table.numbers(name, missing=not is_new) for name in self._counted(is_new)}
        if not is_new:
            y = found[self.name] = _response(self.response, table, kinds)
            if self.trials:
                if self.failures:
                    found[self.trials] = y + _response(self.failures, table, kinds)
                    y[np.isnan(found[self.trials])] = np.nan
                found[self.trials] = np.where(np.isnan(y), 0, found[self.trials])
        return as_data(found)


def _read(
    data: Any, names: list[str], keys: Mapping[str, Labels | None], counts: list[str], either: Sequence[str] = ()
) -> Any:
    return Scan(data, names, keys, counts, either).table() if is_lazy(data) and names else data


@contextmanager
def _pointing_at(columns: list[Node]) -> Iterator[None]:
    try:
        yield
    except MissingColumn as error:
        node = next((x for x in columns if f"no column {x.value!r}" in str(error)), None)
        raise MissingColumn(str(node.error(str(error)) if node else error)) from None


def _labelled(node: Node) -> list[Node]:
    """The columns that it uses as labels, whatever they hold."""
    return [x for part in node.walk() if part.calls(*CATEGORIES) or compares_label(part) for x in part.columns()]


def _kind(table: Table, name: str, is_labelled: bool) -> Any:
    with suppress(JigoError):
        values = table.numbers(name, missing=True, infinite=True)
        is_varied = len(np.unique(values[: 10 * MOST_COEFFICIENTS])) > MOST_COEFFICIENTS
        if not is_labelled and (is_varied or not table.keys(name, missing=True).ordered):
            return "number"
    keys = table.keys(name, missing=True)
    is_date = keys.labels and isinstance(keys.labels[0], dt.date) and not (is_labelled or keys.ordered)
    return "date" if is_date else list(keys.labels[:1])


def _days(keys: Keys, name: str) -> np.ndarray:
    """Since 1970, as R counts them. Numbers are such days already."""
    if keys.labels and isinstance(keys.labels[0], int | float):
        return np.array(keys.labels, float)[keys.codes]
    try:
        times = [dt.datetime.fromisoformat(str(label)) for label in keys.labels]
    except ValueError:
        raise JigoError(f"Column {name!r} held dates in the fit. Give dates, or text such as '2024-03-01'.") from None
    return np.array([(t - _EPOCH.replace(tzinfo=t.tzinfo and dt.UTC)) / dt.timedelta(1) for t in times])[keys.codes]


def _combined(parts: list[Keys]) -> Keys:
    """A label such as "north:7" for each combination that occurs."""
    cells, codes = np.unique(np.column_stack([each.codes for each in parts]), axis=0, return_inverse=True)
    words = [[repr(str(x)) if ":" in str(x) else str(x) for x in each.labels] for each in parts]
    return Keys(
        codes, Labels(":".join(each[at] for each, at in zip(words, cell, strict=True)) for cell in cells), False
    )


def _response(node: Node, table: Table, kinds: Kinds) -> np.ndarray:
    """NaN where it is missing."""
    gaps, compared = np.zeros(table.rows, bool), {x.value for x in _labelled(node)}

    def column(name: str) -> np.ndarray:
        if kinds[name] == "number":
            gaps[np.isnan(values := table.numbers(name, missing=True))] = True
            return values
        keys = table.keys(name, missing=True)
        gaps[keys.codes < 0] = True
        if name in compared:
            Labels({x.args[1].value for x in node.walk() if compares_label(x)}).check_new(keys.labels, name)
            return np.array([*keys.labels, None], object)[keys.codes]
        outcomes = [_OUTCOMES.get(x.strip().lower()) if isinstance(x, str) else x for x in keys.labels]
        if odd := [x for x, y in zip(keys.labels, outcomes, strict=True) if not isinstance(y, int | float)]:
            raise node.error(
                f"The response must be numbers or yes and no, but has {odd[0]!r}. For the chance of one label, write "
                f'I({name} == "label").'
            )
        return np.array([*outcomes, np.nan], float)[keys.codes]

    with np.errstate(all="ignore"):
        values = np.array(computed(node, column), float)
    require_finite(node, np.where(gaps, 0, values))
    return np.where(gaps, np.nan, values)


def require_finite(node: Node, values: np.ndarray) -> None:
    if (bad := ~np.isfinite(values)).any():
        row = bad.argmax()
        raise node.error(f"{node.name or 'This'} is {values[row]} in row {row}. Correct that row, or the formula.")
