"""Terms as the columns of a design: the symbols that the model computes, and their values."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from jigo import expr as ex
from jigo.analyses.regression.dates import with_dates
from jigo.analyses.regression.formula import Formula
from jigo.analyses.regression.rows import Rows
from jigo.analyses.regression.syntax import Node
from jigo.analyses.regression.terms import MOST_COEFFICIENTS, TOO_MANY, FormulaTerm
from jigo.analyses.regression.transforms import CATEGORIES, computed, require_finite
from jigo.errors import JigoError
from jigo.model import Frame, Model, Statement, Symbol, table
from jigo.model.formulas import Formulas
from jigo.tables import Labels, Table

INTERCEPT = "(Intercept)"


class DesignColumn(NamedTuple):
    """The intercept has no symbol. `full_name` sets a level apart from its column, as in q1[2]."""

    name: str
    symbol: Symbol | None
    values: np.ndarray
    full_name: str


class Design:
    def __init__(self, formula: Formula, rows: Rows) -> None:
        self.rows, self._response = rows.for_model(formula), formula.name
        self.table, self.kept = Table(self.rows, list(self.rows)), rows
        self.references: dict[str, Any] = {}
        self.levels: dict[str, list] = {}
        self.symbol = cache(lambda name: Symbol("column", detail=name))
        self.number, self._categories = cache(self._number), cache(self._coded)

    def columns(self, terms: list[FormulaTerm]) -> list[DesignColumn]:
        """As in R, a category leaves out its reference level where an earlier term stands for that level."""
        found: list[DesignColumn] = []
        for at, term in enumerate(terms):
            parts = []
            for node in term:
                rest = set(term) - {node}
                is_covered = any(rest <= set(x) and all(map(self.is_category, set(x) - rest)) for x in terms[:at])
                parts.append(self._dummies(node, is_covered) if self.is_category(node) else [self.number(node)])
            if len(found) + math.prod(map(len, parts)) > MOST_COEFFICIENTS:
                raise term[-1].error(f"{TOO_MANY} Pool a category of many labels, as in (1 | group).")
            crossed = (each[::-1] for each in itertools.product(*parts[::-1]))
            found += [reduce(_product, each) for each in crossed] if term else [self._ones()]
        return _named_apart(found, self._response)

    def is_category(self, node: Node) -> bool:
        return node.calls(*CATEGORIES) or (node.op == "column" and self.kept.is_category(node.value))

    def _ones(self) -> DesignColumn:
        return DesignColumn(INTERCEPT, None, np.ones(self.table.rows), INTERCEPT)

    def _number(self, node: Node) -> DesignColumn:
        if not node.columns():
            raise node.error("This needs a column in it.")

        def numbers(name: str) -> Symbol:
            return self.symbol(self.kept.name_of_numbers(name))

        symbol = computed(with_dates(node, self.kept.readings), numbers, self.symbol, self.table.rows)
        for part in node.walk():  # rounding leaves a constant with a tiny sd
            if part.calls("scale") and np.ptp(self.number(part.args[0]).values) == 0:
                raise part.error("This never varies, so it cannot be scaled. Leave it out.")
        frame = Frame(Model(node.name, (Statement("derived", node.name, formula=symbol),)), self.rows)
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
            DesignColumn(f"{name}{levels[at]}", symbol == at, codes == at, f"{name}[{levels[at]}]")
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
