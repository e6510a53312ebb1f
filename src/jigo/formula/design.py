"""Terms as the columns of a design: the symbols that the model computes, and their values."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.formula.dates import with_dates
from jigo.formula.expansion import MOST_COEFFICIENTS, TOO_MANY, FormulaTerm
from jigo.formula.formula import Formula
from jigo.formula.rows import Rows
from jigo.formula.syntax import Node
from jigo.formula.terms.term import Frozen
from jigo.formula.transforms import CATEGORIES, computed, require_finite
from jigo.model import Frame, Model, Statement, Symbol, table
from jigo.model.formulas import Formulas
from jigo.tables import Keys, Labels, Table
from jigo.tables.stored import Matrix, as_data, values_in

INTERCEPT = "(Intercept)"


class DesignColumn(NamedTuple):
    """The intercept has no symbol. `full_name` sets a level apart from its column, as in q1[2].

    It comes of `term`. If that is one category, it marks the label `level`.
    """

    name: str
    symbol: Symbol | None
    values: np.ndarray
    full_name: str
    term: FormulaTerm = ()
    level: Any = None


def model_columns(formula: Formula, rows: Rows, frozen: dict[str, Frozen]) -> dict[str, Any]:
    """The table that the model reads, with each term's basis. Terms that are not yet `frozen` learn from these rows."""
    found = rows.for_model(formula)

    def numbers(name: str) -> np.ndarray:
        if rows.is_category(name):
            raise JigoError(f"Column {name!r} must hold numbers here, but holds labels.")
        return values_in(found[rows.name_of_numbers(name)])

    def values(node: Node) -> Any:
        if node.op == "column" and rows.is_category(node.value):
            return found[node.value]
        with np.errstate(all="ignore"):
            require_finite(node, x := computed(with_dates(node, rows.readings), numbers, numbers))
        return x

    for term in formula.calls.values():
        inputs = list(map(values, term.inputs))
        if term.name not in frozen:
            frozen[term.name] = term.learn(inputs)
        if inputs:
            basis, suffixes = term.basis(inputs, frozen[term.name]), term.suffixes(frozen[term.name])
            found |= {term.name + suffix: x for suffix, x in zip(suffixes, basis.T.copy(), strict=False)}
            found |= {} if term.is_ordinary else {term.name: Matrix(basis[:, len(suffixes) :], None)}
    return as_data(found)


class Design:
    """`rows` is the model's table, and `kept` the user's columns from which it is made."""

    def __init__(self, formula: Formula, rows: Rows, frozen: Mapping[str, Frozen] | None = None) -> None:
        self.formula, self.frozen = formula, dict(frozen or {})
        self.rows = model_columns(formula, rows, self.frozen)
        self.table, self.kept = Table(self.rows, list(self.rows)), rows
        self.references: dict[str, Any] = {}
        self.levels: dict[str, list] = {
            term.inputs[0].value: levels
            for term in formula.calls.values()
            if (levels := self.frozen[term.name].get("levels")) and rows.is_category(term.inputs[0].value)
        }
        self.symbol = cache(lambda name: Symbol("column", detail=name))
        self.number, self._categories = cache(self._number), cache(self._coded)
        self._filled = self.rows | {name: self._with_means(name) for name in formula.imputed}

    def columns(self, terms: Sequence[FormulaTerm], alone: Sequence[Node] = ()) -> list[DesignColumn]:
        """As in R, a category leaves out its reference level where an earlier term stands for that level.

        The terms that stand `alone` add any ordinary columns that they have.
        """
        found: list[DesignColumn] = []
        terms = self._with_levels([*terms, *((node,) for node in alone)])
        for at, term in enumerate(terms):
            parts = []
            for node in term:
                rest = set(term) - {node}
                is_covered = any(rest <= set(x) and all(map(self.is_category, set(x) - rest)) for x in terms[:at])
                parts.append(self._dummies(node, is_covered) if self.is_category(node) else self._numbers(node))
            if len(found) + math.prod(map(len, parts)) > MOST_COEFFICIENTS:
                raise term[-1].error(f"{TOO_MANY} Pool a category of many labels, as in (1 | group).")
            crossed = (reduce(_product, each[::-1]) for each in itertools.product(*parts[::-1]))
            found += [each._replace(term=term) for each in crossed] if term else [self._ones()]
        return _named_apart(found, self.formula.name)

    def _with_levels(self, terms: list[FormulaTerm]) -> list[FormulaTerm]:
        """A basis for each label averages about 0, so each label needs a level too, if no term gives it one."""
        calls = [self.formula.calls.get(node) for term in terms for node in term]
        has_level = {x.columns()[0] for term in terms for x in term if len(term) == 1 and self.is_category(x)}
        has_level |= {x.keys[0] for x in self.formula.groups if len(x.keys) == 1}
        keys = dict.fromkeys(x.by for x in calls if x and x.by and x.inputs and x.by not in has_level)
        return [*terms, *((x if self.is_category(x) else Node("call", (x,), "C", place=x.place),) for x in keys)]

    def mean(self, column: DesignColumn) -> Any:
        """A symbol, which the model freezes, unless missing cells would make it an unknown."""
        assert column.symbol is not None
        return float(column.values.mean()) if any(x.calls("mi") for x in column.term) else column.symbol.mean()

    def is_category(self, node: Node) -> bool:
        return node.calls(*CATEGORIES) or (node.op == "column" and self.kept.is_category(node.value))

    def _ones(self) -> DesignColumn:
        return DesignColumn(INTERCEPT, None, np.ones(self.table.rows), INTERCEPT)

    def _with_means(self, name: str) -> np.ndarray:
        """An imputed column, as the scales of the priors see it."""
        node = next(x for x in self.formula.predictors if x.value == name)
        if isinstance(self.kept.columns[name], Keys):
            raise node.error("mi() takes numbers, or true and false. Give missing labels a label of their own.")
        values = self.rows[name]
        if len(np.unique(seen := values[~np.isnan(values)])) < 2:
            raise node.error("This never varies where it is known, so it cannot be inferred elsewhere. Leave it out.")
        return np.nan_to_num(values, nan=seen.mean())

    def _numbers(self, node: Node) -> list[DesignColumn]:
        if not (term := self.formula.calls.get(node)):
            return [self.number(node)]
        names = [term.name + suffix for suffix in term.suffixes(self.frozen[term.name])]
        found = [DesignColumn(name, self.symbol(name), self.rows[name], name) for name in names]
        return [_product(x, by) for by in self._dummies(term.by, False) for x in found] if term.by and found else found

    def _number(self, node: Node) -> DesignColumn:
        if node.calls("mi"):
            return self.number(node.args[0])._replace(name=node.name, full_name=node.name)
        if not node.columns():
            raise node.error("This needs a column in it.")

        def numbers(name: str) -> Symbol:
            return self.symbol(self.kept.name_of_numbers(name))

        symbol = computed(with_dates(node, self.kept.readings), numbers, self.symbol, self.table.rows)
        for part in node.walk():  # rounding leaves a constant with a tiny sd
            if part.calls("scale") and np.ptp(self.number(part.args[0]).values) == 0:
                raise part.error("This never varies, so it cannot be scaled. Leave it out.")
        frame = Frame(Model(node.name, (Statement("derived", node.name, formula=symbol),)), self._filled)
        try:
            value = Formulas(frame, dict[str, Any]().__getitem__, ()).value(symbol)
        except JigoError as error:
            raise node.error(str(error)) from None
        require_finite(node, values := ex.array(value.expr, value.axes))
        return DesignColumn(node.name, symbol, values, f"`{node.name}`" if _is_odd(node) else node.name)

    def _dummies(self, node: Node, has_reference: bool) -> list[DesignColumn]:
        name, levels, symbol, codes = self._categories(node)
        if has_reference:
            self.references[name] = levels[0]
        return [
            DesignColumn(f"{name}{levels[at]}", symbol == at, codes == at, f"{name}[{levels[at]}]", (), levels[at])
            for at in range(has_reference, len(levels))
        ]

    def _coded(self, node: Node) -> tuple[str, Labels, Symbol, np.ndarray]:
        """Its name, its levels with the reference first, and each row's level. A table refuses any other label."""
        column, *options = node.args or [node]
        given = [each.args[0] if each.op == "=" and each.value == "ref" else each for each in options]
        if column.op != "column" or [each.op for each in given] not in ([], ["value"]):
            raise node.error(f'Write {node.value}(column), or {node.value}(column, ref="label").')
        keys = self.table.keys(column.value)
        used = np.unique(keys.codes).tolist()
        if len(used) > MOST_COEFFICIENTS:
            raise node.error(f"{TOO_MANY} Pool it, as in (1 | {column.name}), or convert it if it holds numbers.")
        for each in given:
            try:
                reference = Labels(keys.labels[at] for at in used).locate(each.value, column.value)
            except JigoError as error:
                raise each.error(str(error)) from None
            used.insert(0, used.pop(reference))
        levels = Labels(keys.labels[at] for at in used)
        self.levels[column.value] = list(levels)
        name = column.name if column is node else f"{node.value}({column.name})"
        symbol = table({label: at for at, label in enumerate(levels)})[self.symbol(column.value)]
        return name, levels, symbol, levels.positions(keys.labels)[keys.codes]


def _product(a: DesignColumn, b: DesignColumn) -> DesignColumn:
    assert a.symbol is not None
    return DesignColumn(f"{a.name}:{b.name}", a.symbol * b.symbol, a.values * b.values, f"{a.full_name}:{b.full_name}")


def _is_odd(node: Node) -> bool:
    """Whether it is a column whose name could be taken for a formula."""
    return node.op == "column" and bool(set(node.name) & set(":(|["))


def _named_apart(columns: list[DesignColumn], response: str) -> list[DesignColumn]:
    """R lets two coefficients share a name. Here those that would, or that would share the response's, go by more."""
    uses, found = Counter([response, *(each.name for each in columns)]), dict[str, DesignColumn]()
    for each in columns:
        name = each.name if uses[each.name] == 1 else each.full_name
        while name in found or name == response or (name != each.name and uses[name]):
            name += "'"
        found[name] = each._replace(name=name)
    return list(found.values())
