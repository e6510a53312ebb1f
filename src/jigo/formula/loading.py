"""From a user's table to the rows of a regression. What each column holds is for `jigo.tables` to say."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from jigo.errors import MissingColumn
from jigo.formula.dates import with_dates
from jigo.formula.families import RegressionFamily
from jigo.formula.formula import Formula
from jigo.formula.response import CENSORING, UP_TO, LeftSide
from jigo.formula.rows import Readings, Rows, numbering_rows
from jigo.formula.syntax import Node
from jigo.formula.terms.monotonic import MonotonicTerm, unranked
from jigo.formula.transforms import compared_label, computed, require_finite
from jigo.tables import Keys, Kind, Labels, Reading, is_lazy, read_table
from jigo.tables.dates import days_of
from jigo.tables.stored import taken
from jigo.tables.table import open_table

_OUTCOMES = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_CENSORED = _OUTCOMES | {"none": 0.0, "right": 1.0, "left": -1.0, "interval": 2.0}
# A row with a weight is repeated, so the weights may add up to this many.
MOST_WEIGHT = 20_000_000


def first_rows(
    parsed: Callable[..., Formula], data: Any, family: RegressionFamily, besides: Sequence[str] = ()
) -> tuple[Formula, Rows]:
    """The formula too, since its pi may turn out to be a column. `parsed` takes the names of such columns."""
    formula = parsed()
    if _names(with_column := parsed(["pi"])) != _names(formula):
        with suppress(MissingColumn):
            return with_column, read_rows(with_column, data, family, {}, besides)
    return formula, read_rows(formula, data, family, {}, besides)


def read_rows(
    formula: Formula, data: Any, family: RegressionFamily, like: Readings, besides: Sequence[str] = ()
) -> Rows:
    """The rows that have a response, read `like` the earlier ones, with any key columns `besides` the formula's."""
    left, names = (
        formula.left,
        [*(x for x in _names(formula) if not like or x in like or x == formula.trials), *besides],
    )
    keys = {*formula.labelled, *besides, *[formula.response.value] * family.is_labelled}
    if family.is_labelled and formula.response.op != "column":
        raise formula.response.error("This family takes a column as it is, with no function of it.")
    reader = _RowReader(formula, data, names, keys, _counts(formula, family), like)
    table, given = reader.table, reader.table.rows
    if not like:
        ranks = [node for node, x in formula.calls.items() if isinstance(x, MonotonicTerm) and not x.levels]
        _require_rankings(data, ranks + [formula.response] * (family.holds == "ranks" and not left.levels))
    if family.is_labelled:
        outcomes = reader.column(formula.name, missing=True)
        found, is_kept = {formula.name: outcomes}, outcomes.codes >= 0
        if family.holds == "ranks" and not left.levels and not outcomes.ordered:
            _require_known_ranks(formula.response, outcomes, like.get(formula.name))
    else:
        found = {formula.name: (y := reader.numbers(formula.response))}
        if left.failures and formula.trials:
            y = found[formula.trials] = y + reader.numbers(left.failures)
        is_kept = ~np.isnan(y)
    if len(places := np.flatnonzero(is_kept)) < given:
        reader.table, found = table.taken(places), taken(found, places)
    with numbering_rows(places):
        for node in (x for x in dict.fromkeys(formula.predictors) if x.value in names):
            values = reader.column(node.value, missing=node.value in formula.imputed)
            if node.value in found and not np.array_equal(values, found[node.value]):
                raise node.error(f"The formula makes its own {node.value} from the response. Rename this column.")
            found[node.value] = values
        found |= {name: reader.column(name) for name in besides if name not in found}
        if formula.trials in names:
            found[formula.trials] = reader.table.numbers(formula.trials)
        if left.censoring:
            found |= _censoring(left, reader, found[formula.name])
        if left.weights:
            repeats = _repeats(left.weights, reader)
            found, places = taken(found, repeats), places[repeats]
    return Rows(found, reader.readings, places, given)


def new_rows(formula: Formula, data: Any, like: Readings, names: Sequence[str], optional: Sequence[str] = ()) -> Rows:
    """These predictors of rows to predict, and those of `optional` that the table has."""
    counts = [x for x in names if x == formula.trials]
    reader = _RowReader(formula, data, names, formula.labelled, counts, like, optional, is_new=True)
    table, found = reader.table, dict[str, Any]()
    for name in (x for x in (*names, *optional) if x in table):
        found[name] = table.numbers(name) if name in counts else reader.column(name, missing=name in formula.imputed)
    return Rows(found, like, np.arange(table.rows), table.rows)


class _RowReader:
    """`readings` says how each column has been read, here or before."""

    def __init__(
        self,
        formula: Formula,
        data: Any,
        names: Sequence[str],
        keys: Collection[str],
        counts: Sequence[str],
        like: Readings,
        optional: Sequence[str] = (),
        is_new: bool = False,
    ) -> None:
        self._formula, self._like, self._is_new, self.readings = formula, like, is_new, dict(like)
        self._keys, either = [x for x in (*names, *optional) if x in keys], [x for x in names if x not in keys]
        counts, data = [x for x in counts if x in names], {} if data is None else data
        with _pointing_at([*formula.left.columns, *formula.left.marks, *formula.predictors]):
            self.table = read_table(data, (), self._keys, counts, either, optional, like, is_new)

    def column(self, name: str, missing: bool = False) -> Any:
        table, like, is_key = self.table, self._like, name in self._keys
        if name not in like and is_key and name in self._formula.measured:
            table.kind(name)  # a term of its own too, so it must not be left open whether it holds dates or amounts
        if name not in like or (like[name] and not self._is_new):
            self.readings[name] = table.reading(name, as_key=is_key)
        kind = reading.kind if (reading := self.readings[name]) else Kind.TIMES
        read = table.numbers if kind == Kind.NUMBERS else table.keys if kind == Kind.LABELS else table.days
        return read(name, missing)

    def numbers(self, node: Node, words: Mapping[str, float] = _OUTCOMES, missing: bool = True) -> np.ndarray:
        """A formula that stands before the ~. Yes and yes are one outcome, so they need no option."""
        names, rules = {x.value for x in node.columns()}, self.table.rules
        self.table.rules = rules if self._formula.labelled & names else rules._replace(labels="keep")
        columns = {name: self.column(name, missing) for name in names}
        self.table.rules = rules
        return _response(node, columns, self.readings, words)


def _censoring(left: LeftSide, reader: _RowReader, y: np.ndarray) -> dict[str, np.ndarray]:
    assert left.censoring is not None
    kinds = reader.numbers(left.censoring, _CENSORED, missing=False)
    if (is_odd := ~np.isin(kinds, (-1, 0, 1, 2)[: 3 + bool(left.up_to)])).any():
        raise left.censoring.error(
            f"This is {kinds[is_odd][0]:g} in row {is_odd.argmax()}, but must be true or 1 where the value is at least "
            'the record, "left" or -1 where it is at most that, and otherwise false or 0. With cens(flag, upper), '
            '"interval" or 2 is a value between the two.'
        )
    if not left.up_to:
        return {CENSORING: kinds}
    up_to = np.where(kinds == 2, reader.numbers(left.up_to), y)
    if (is_odd := ~(up_to >= y)).any():
        raise left.up_to.error(f"In row {is_odd.argmax()}, an interval needs an upper end that is not below its start.")
    return {CENSORING: kinds, UP_TO: up_to}


def _repeats(node: Node, reader: _RowReader) -> np.ndarray:
    weights = reader.numbers(node, missing=False)
    if (is_odd := (weights < 0) | (weights % 1 > 0)).any():
        raise node.error(
            f"Weights count how often a row occurred, so they are whole numbers, unlike {weights[is_odd][0]:g} in row "
            f"{is_odd.argmax()}. For rows of differing precision, write y | se(column), or give sigma a formula."
        )
    if weights.sum() > max(MOST_WEIGHT, len(weights)):
        raise node.error(
            f"The weights add up to more than {MOST_WEIGHT:,}. Give totals instead, as in y | trials(n), or with "
            "offset(log(n)) for counts."
        )
    return np.repeat(np.arange(len(weights)), weights.astype(np.intp))


def _require_rankings(data: Any, nodes: list[Node]) -> None:
    """pandas sorts a categorical's text by itself, unless it is told that the order is a ranking."""
    for node in nodes if not is_lazy(data) else ():
        dtype: Any = getattr(open_table(data)[1](node.columns()[0].value), "dtype", None)
        if not getattr(dtype, "ordered", True) and dtype.categories.dtype.kind not in "iuf":
            raise unranked(node)


def _require_known_ranks(node: Node, outcomes: Keys, earlier: Reading | None) -> None:
    if any(isinstance(x, str) and x not in (earlier.labels if earlier else ()) for x in outcomes.labels):
        raise unranked(node)


def _names(formula: Formula) -> list[str]:
    nodes = [*formula.left.columns, *formula.left.marks, *formula.predictors]
    trials = [formula.trials] if formula.trials and not formula.left.failures else []
    return list(dict.fromkeys([*(x.value for x in nodes), *trials]))


def _counts(formula: Formula, family: RegressionFamily) -> list[str]:
    """The columns in which 1,000 is a thousand."""
    left, is_count = formula.left, family.holds in ("trials", "counts") and formula.response.op == "column"
    nodes = [*left.columns * is_count, *(left.weights.columns() if left.weights else ())]
    return [*(x.value for x in nodes), *filter(None, [formula.trials])]


@contextmanager
def _pointing_at(columns: list[Node]) -> Iterator[None]:
    try:
        yield
    except MissingColumn as error:
        node = next((x for x in columns if f"no column {x.value!r}" in str(error)), None)
        raise MissingColumn(str(node.error(str(error)) if node else error)) from None


def _response(node: Node, columns: dict[str, Any], readings: Readings, words: Mapping[str, float]) -> np.ndarray:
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
        outcomes = [words.get(x.strip().lower()) if isinstance(x, str) else x for x in keys.labels]
        if odd := [x for x, y in zip(keys.labels, outcomes, strict=True) if y is None]:
            raise node.error(
                f"This must be numbers or yes and no, but has {odd[0]!r}. For one label against the rest, write "
                f'I({name} == "label").'
                + ' For all of them, give family="categorical" or "ordinal".'
                * (words is _OUTCOMES)
            )
        return np.array([*outcomes, np.nan], float)[keys.codes]

    with np.errstate(all="ignore"):
        values = np.array(computed(node, numbers, labels), float)
    require_finite(node, np.where(gaps, 0, values))
    return np.where(gaps, np.nan, values)
