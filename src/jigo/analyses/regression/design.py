"""Terms as the columns of a design: the symbols that the model computes, and their values in the first fit."""

from __future__ import annotations

import itertools
import math
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from jigo import expr as ex
from jigo.analyses.regression.formula import Kinds, require_finite
from jigo.analyses.regression.syntax import Node
from jigo.analyses.regression.terms import MOST_COEFFICIENTS, TOO_MANY, Term
from jigo.analyses.regression.transforms import CATEGORIES, computed
from jigo.errors import JigoError
from jigo.model import Frame, Model, Statement, Symbol, table
from jigo.model.formulas import Formulas
from jigo.tables import Labels, Table

INTERCEPT = "(Intercept)"


class Column(NamedTuple):
    """The intercept has no symbol."""

    name: str
    symbol: Symbol | None
    values: np.ndarray


class Design:
    def __init__(self, rows: dict[str, Any], kinds: Kinds) -> None:
        self.rows, self.kinds, self.table = rows, kinds, Table(rows, list(rows))
        self.references: dict[str, Any] = {}
        self.levels: dict[str, list] = {}
        self.symbol = cache(lambda name: Symbol("column", detail=name))
        self.number, self._categories = cache(self._number), cache(self._coded)

    def columns(self, terms: list[Term]) -> list[Column]:
        """As in R, a category leaves out its reference level where an earlier term stands for that level."""
        found: list[Column] = []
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
        return found

    def is_category(self, node: Node) -> bool:
        return node.calls(*CATEGORIES) or (node.op == "column" and isinstance(self.kinds[node.value], list))

    def _ones(self) -> Column:
        return Column(INTERCEPT, None, np.ones(self.table.rows))

    def _number(self, node: Node) -> Column:
        if not node.columns():
            raise node.error("This needs a column in it.")
        symbol = computed(node, self.symbol, self.table.rows)
        for part in node.walk():  # rounding leaves a constant with a tiny sd
            if part.calls("scale") and np.ptp(self.number(part.args[0]).values) == 0:
                raise part.error("This never varies, so it cannot be scaled. Leave it out.")
        frame = Frame(Model(node.name, (Statement("derived", node.name, formula=symbol),)), self.rows)
        try:
            value = Formulas(frame, dict[str, Any]().__getitem__, ()).value(symbol)
        except JigoError as error:
            raise node.error(str(error)) from None
        require_finite(node, values := ex.array(value.expr, value.axes))
        return Column(node.name, symbol, values)

    def _dummies(self, node: Node, has_reference: bool) -> list[Column]:
        name, levels, symbol, codes = self._categories(node)
        if has_reference:
            self.references[name] = levels[0]
        return [Column(f"{name}{levels[at]}", symbol == at, codes == at) for at in range(has_reference, len(levels))]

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


def _product(a: Column, b: Column) -> Column:
    assert a.symbol is not None
    return Column(f"{a.name}:{b.name}", a.symbol * b.symbol, a.values * b.values)


def spreads(values: np.ndarray, centre: bool, by_range: bool) -> tuple[np.ndarray, np.ndarray]:
    """How far each column varies apart from the others, and whether it does not at all: then, how far it varies.

    A prior of so many units per spread is as weak for x and x² as for unrelated columns. `by_range` counts a
    column of two values as if each were as common as the other.
    """
    span, largest = np.ptp(values, axis=0), abs(values).max(axis=0)
    is_flat = (span if centre else largest) <= 1e-14 * largest
    shifted = np.where(is_flat, 0, values - values.mean(axis=0) * centre)
    size = np.where(is_flat, np.where(largest > 0, largest, 1), np.sqrt((shifted**2).mean(axis=0)))
    _, singular, directions = np.linalg.svd(np.linalg.qr(shifted / (size * math.sqrt(len(values))), mode="r"))
    rank = (singular > 1e-11).sum()
    is_aliased = (directions[rank:] ** 2).sum(axis=0) > 1e-8
    inflation = ((directions[:rank] / singular[:rank, None]) ** 2).sum(axis=0)
    if by_range:
        is_binary = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
        size = np.where(is_binary, np.maximum(size, span / 2), size)
    return size / np.sqrt(np.where(is_aliased, 1, inflation)), is_aliased
