"""What the expected response would average over the fitted rows, were one predictor set otherwise in all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.formula.rows import Rows
from jigo.formula.transforms import CATEGORIES, COMPARISONS
from jigo.model import Labelled
from jigo.posterior.by_label import keys_of
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.quantity import Quantity
from jigo.queries.effects import RowExpectation, WeightedRows, averages
from jigo.tables import Keys, Labels
from jigo.tables.dates import days_of
from jigo.tables.labels import suggestion
from jigo.tables.stored import Stored, taken, values_in

if TYPE_CHECKING:
    from jigo.analyses.regression.regression import Regression

# A sample's rows in all of its cases; the fewest distinct ones for any label of `by`; and the rows evaluated at once.
SAMPLE, FEWEST, PIECE = 12_000, 100, 500_000
MOST_CELLS = 2000
# A predictor that acts in steps has its slope taken between this many of its quantiles.
KNOTS = 21

# From a predictor's own values: its values in each case in turn, and a factor for each row's weight.
Intervention = Callable[[Stored], tuple[Stored, Any]]


class Population:
    """The distinct fitted rows, with their shares within each label of `by`, and with the columns of `at` held.

    The predictor `name` tells no rows apart unless `is_relative`, when its new values follow from its own.
    """

    def __init__(
        self,
        fit: Regression,
        name: str,
        by: Any = None,
        at: Mapping[str, Any] | None = None,
        is_relative: bool = False,
        size: int = SAMPLE,
    ) -> None:
        self._fit, self._name, self._size, columns = fit, name, size, fit.filled
        count = len(values_in(columns[fit.response]))
        self.by, groups = self._groups(by, count)
        columns = {x: columns[x] for x in fit.predictors}
        for other, value in (at or {}).items():
            if other == name or other not in columns or np.ndim(value):
                others = suggestion(other, [x for x in columns if x != name], "other columns")
                raise JigoError(f"at= cannot hold {other!r} at {value!r}. It takes one value for each column. {others}")
            columns |= taken({other: fit.read_values(other, [value])}, np.zeros(count, np.intp))
        if (trials := fit.formula.trials) and fit.predictors[trials]["role"] == "trials":
            columns[trials] = np.ones(count)
        cells = np.array([groups, *(values_in(x) for key, x in columns.items() if is_relative or key != name)])
        order = np.lexsort(cells[::-1])
        starts = np.flatnonzero(np.append(True, np.diff(cells[:, order]).any(axis=0)))
        self._columns, self._group = taken(columns, order[starts]), groups[order[starts]]
        self._counts = np.diff(starts, append=count)

    def _groups(self, by: Any, count: int) -> tuple[Axis | None, np.ndarray]:
        if by is None:
            return None, np.zeros(count, np.intp)
        if isinstance(by, str) and by not in self._fit.predictors:
            hint = suggestion(by, self._fit.predictors, "columns")
            raise JigoError(f"The formula has no column {by!r}. {hint} For any other, give by= the column itself.")
        column = self._fit.filled[by] if isinstance(by, str) else by
        if isinstance(by, str) and not isinstance(column, Keys):
            values, codes = np.unique(column, return_inverse=True)
            column = Keys(codes, Labels(self._fit.as_given(by, values)), False)
        keys = column if isinstance(column, Keys) else keys_of(column, count)
        present, codes = np.unique(keys.codes, return_inverse=True)
        return Axis(
            by if isinstance(by, str) else "group", len(present), Labels(keys.labels[x] for x in present)
        ), codes

    def sample(self, cases: int) -> np.ndarray:
        """The same number of rows of each label, where it has them."""
        groups = self.by.size if self.by else 1
        if cases * groups > MOST_CELLS:
            raise JigoError(f"This asks for {cases * groups:,} averages, more than {MOST_CELLS:,}. Use fewer labels.")
        order = np.lexsort((np.random.default_rng(0).random(len(self._group)), self._group))
        ranks = np.arange(len(order)) - self._group.searchsorted(self._group)
        return np.sort(order[ranks < max(self._size // (cases * groups), FEWEST)])

    def weights(self, cases: int) -> np.ndarray:
        """How many fitted rows each row of the sample stands for."""
        return self._counts[self.sample(cases)]

    def rows(self, change: Intervention, cases: int, some: np.ndarray, among: np.ndarray) -> WeightedRows:
        """`some` rows in each case in turn, weighted so that those `among` which they are add to 1 in each cell."""
        group, own = self._group[some], taken(self._columns, some)
        values, factor = change(own[self._name])
        weights = factor * self._counts[some] / np.bincount(self._group[among], self._counts[among])[group]
        columns = taken(own, np.tile(np.arange(len(some)), cases)) | {self._name: values}
        data = self._fit.in_this_model(Rows(columns, self._fit.kept.readings, np.zeros(cases * len(some), int), 0))
        cells = np.add.outer(np.arange(cases) * (self.by.size if self.by else 1), group).ravel()
        return WeightedRows(data, np.tile(weights, cases), cells)

    def averages(self, change: Intervention, cases: int, chances: bool) -> CaseAverages:
        some, everyone = self.sample(cases), np.arange(len(self._group))

        def pieces() -> Iterator[WeightedRows]:
            if len(some) < len(everyone):
                for each in np.array_split(everyone, 1 + cases * len(everyone) // PIECE):
                    yield self.rows(change, cases, each, everyone)

        fit, cells = self._fit, Axis("cell", cases * (self.by.size if self.by else 1))
        totals, own = averages(
            fit.posterior.fit, fit.response, self.rows(change, cases, some, some), pieces(), cells, chances
        )
        outcomes = Axis(fit.response, len(totals), Labels(fit.outcomes)) if chances else None
        return CaseAverages(totals, cells, self.by, outcomes, own)


class CaseAverages:
    """The averages of each case, for each label of `by`, and for each of any `outcomes`."""

    def __init__(
        self, totals: list[Expr], cells: Axis, by: Axis | None, outcomes: Axis | None, own: RowExpectation
    ) -> None:
        self._totals, self._cells, self._by, self._outcomes, self.expectation = totals, cells, by, outcomes, own

    def of(self, case: Any) -> Expr:
        """`case` is a number, or an expression along an axis of cases."""
        cell = case * self._by.size + self._by.positions if self._by else ex.as_expr(case)
        found = [ex.take(x, self._cells, cell) for x in self._totals]
        return ex.stack(found, self._outcomes) if self._outcomes else found[0]

    def quantity(self, x: Expr, name: str, cases: Axis | None = None) -> Quantity:
        return Quantity(Marginals(Labelled(x, self.axes(cases), name), self.expectation.graph))

    def axes(self, cases: Axis | None) -> tuple[Axis, ...]:
        return tuple(x for x in (cases, self._by, self._outcomes) if x is not None)


def set_to(values: Stored) -> Intervention:
    def change(own: Stored) -> tuple[Stored, Any]:
        return taken({"": values}, np.repeat(np.arange(len(values_in(values))), len(values_in(own))))[""], 1.0

    return change


def average(
    fit: Regression, name: str, values: Any, by: Any, at: Any, chances: bool | None, size: int = SAMPLE
) -> Quantity:
    _require_predictor(fit, name)
    values = levels_of(fit, name) if values is None else values
    if values is None:
        raise JigoError(f"{name} holds numbers, so give the values to set it to, as in average({name!r}, [0, 1, 2]).")
    given = list(values) if np.ndim(values) else [values]
    population = Population(fit, name, by, at, size=size)
    found = population.averages(set_to(fit.read_values(name, given)), len(given), wants_chances(fit, chances))
    cases = Axis(name, len(given), Labels(given)) if np.ndim(values) else None
    return found.quantity(found.of(cases.positions if cases else 0), f"average {fit.response}", cases)


def effect(
    fit: Regression,
    name: str,
    between: Any,
    by: Any,
    at: Any,
    ratio: bool,
    chances: bool | None,
    step: float | None = None,
    size: int = SAMPLE,
) -> Quantity:
    """With a `step`, a number's effect is that of so much more of it, in place of its slope."""
    _require_predictor(fit, name)
    if between is not None and (isinstance(between, str) or not np.ndim(between) or len(between) != 2):
        raise JigoError(f"between is {between!r}, but must be two values of {name}: the one before, and the one after.")
    values, cases = levels_of(fit, name) if between is None else list(between), None
    if values is not None:
        if len(values) < 2:
            raise JigoError(f"{name} never varies in the fitted rows, so they show no effect of it.")
        change, count = set_to(fit.read_values(name, values)), len(values)
        if between is None and values != [0, 1]:
            cases = Axis(name, count - 1, Labels(values[1:]))
    else:
        change, count = _moved(fit, name, step or (1 if ratio else None)), 2
    population = Population(fit, name, by, at, is_relative=values is None, size=size)
    found = population.averages(change, count, wants_chances(fit, chances))
    before, after = found.of(0), found.of(cases.positions + 1 if cases else 1)
    return found.quantity(
        after / before if ratio else after - before, f"{'ratio' if ratio else 'effect'} of {name}", cases
    )


def levels_of(fit: Regression, name: str) -> list | None:
    """Those of a category or a boolean, with the reference first."""
    about, column = fit.predictors[name], fit.filled[name]
    if "levels" in about or fit.kept.is_category(name):
        return about.get("levels") or [column.labels[at] for at in np.unique(column.codes)]
    values = numbers_in(column)
    return [0, 1] if np.ptp(values) == 1 and np.isin(values, (0, 1)).all() else None


def numbers_in(column: Stored) -> np.ndarray:
    """Of numbers or dates, which may be held as labels."""
    if not isinstance(column, Keys):
        return values_in(column)
    labels = list(column.labels)
    return (np.array(labels, float) if isinstance(labels[0], int | float) else days_of(labels))[column.codes]


def quantiles_of(column: Stored, count: int) -> Stored:
    """Up to so many of its own values, in order, from the least to the greatest."""
    numbers = numbers_in(column)
    distinct, rows = np.unique(numbers, return_index=True)
    if len(distinct) > count:
        rows = rows[np.unique(distinct.searchsorted(np.quantile(numbers, np.linspace(0, 1, count), method="lower")))]
    return taken({"": column}, rows)[""]


def is_smooth(fit: Regression, name: str) -> bool:
    """Whether the expected response has a slope in it."""
    calls, nodes = fit.formula.calls, [x for x in fit.formula.variables if name in (y.value for y in x.columns())]
    steps = [y for x in nodes for y in x.walk() if y.op in COMPARISONS or y.calls(*CATEGORIES)]
    has_steps = any(y.value == name for x in steps for y in x.columns())
    return not (has_steps or isinstance(fit.filled[name], Keys)) and all(
        calls[x].is_smooth for x in nodes if x in calls
    )


def wants_chances(fit: Regression, chances: bool | None) -> bool:
    has_mean = fit.family.holds != "labels" and all(isinstance(x, int | float) for x in fit.outcomes)
    if chances and not fit.outcomes:
        raise JigoError('chances=True is for family="ordinal" and "categorical". Leave it out.')
    if chances is not None and not (chances or has_mean):
        raise JigoError(f"{fit.response} holds labels, which have no average. Leave out chances=False.")
    return bool(chances) or not has_mean


def _moved(fit: Regression, name: str, step: float | None) -> Intervention:
    """Each row's own value and one a `step` higher or, for a slope, two values about its own."""
    column = fit.filled[name]
    numbers = numbers_in(column)
    if not np.ptp(numbers):
        raise JigoError(f"{name} never varies in the fitted rows, so they show no effect of it.")

    def about_its_own(own: Any) -> tuple[Stored, Any]:
        if step:
            return np.concatenate([own, own + step]), 1.0
        # Short enough for a logarithm's sake, where every value is positive.
        reach = np.minimum(1e-5 * numbers.std(), 1e-3 * own if numbers.min() > 0 else np.inf)
        lower, upper = own - reach, own + reach
        return np.concatenate([lower, upper]), 1 / (upper - lower)

    def between_knots(own: Stored) -> tuple[Stored, Any]:
        places = (numbers_in(knots).searchsorted(numbers_in(own), "right") - 1).clip(max=len(numbers_in(knots)) - 2)
        return taken({"": knots}, np.append(places, places + 1))[""], 1 / np.diff(numbers_in(knots))[places]

    if is_smooth(fit, name):
        return about_its_own
    if step:
        raise JigoError(f"{name} acts in steps, so give the two values to compare, as in between=(1, 2).")
    knots = quantiles_of(column, KNOTS)
    return between_knots


def _require_predictor(fit: Regression, name: Any) -> None:
    names = [x for x, about in fit.predictors.items() if about["role"] == "predictor"]
    if not isinstance(name, str) or name not in names:
        raise JigoError(f"The formula has no predictor {name!r}. {suggestion(name, names, 'predictors')}")


def for_the_population(fit: Regression, given: Rows, keys: Sequence[str]) -> Rows:
    """With a label that the fit never saw in each of these key columns, so that it comes from their population."""
    columns = dict(given.columns)
    for name in keys:
        labels = fit.kept.columns[name].labels
        if isinstance(last := max(labels), bool):
            raise JigoError(f"New rows need {name!r}, since both of its values were in the fit. Add the column.")
        new = (
            "(population)" + "'" * ("(population)" in labels)
            if isinstance(last, str)
            else last + (last - min(labels) or _one(last))
        )
        columns[name] = Keys(np.zeros(max(given.given, not given.columns), np.intp), Labels([new]), False)
    return replace(given, columns=columns)


def _one(label: Any) -> Any:
    return 1 if isinstance(label, int | float) else type(label - label)(days=1)
