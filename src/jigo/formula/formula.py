"""A whole formula: its response, its terms, any second formulas, and the columns that they name."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from jigo.formula.expansion import Terms, terms_of
from jigo.formula.response import LeftSide
from jigo.formula.syntax import Node, parse
from jigo.formula.terms import TERMS
from jigo.formula.transforms import CATEGORIES, compared_label


class Formula:
    """`terms` are those of the mean, and `second` has those of any other parameter, by its name.

    `variables` are the factors of all ordinary terms, and `calls` has the `CallTerm` of each that is, or stands alone
    as, one of the `TERMS`. As in R, pi is the number, unless the table's `columns` have one of that name. A formula
    that `is_fitted` may come from a file of format 1, which passed over a subtracted offset and an empty crossing.
    """

    def __init__(
        self,
        text: str,
        trials: str | None = None,
        columns: Container[str] = (),
        is_fitted: bool = False,
        second: Mapping[str, str] | None = None,
    ) -> None:
        def with_pi(node: Node) -> Node:
            return node if "pi" in columns else _with_pi(node)

        def expanded(parts: list[tuple[bool, Node]]) -> Terms:
            return terms_of([(is_added, with_pi(x)) for is_added, x in parts], is_fitted)

        left, parts = parse(text)
        assert left is not None
        self.left, self.terms = LeftSide(with_pi(left), trials), expanded(parts)
        self.second = {name: expanded(parse(each, has_response=False)[1]) for name, each in (second or {}).items()}
        self.response, self.name, self.trials = self.left.node, self.left.node.name, self.left.trials
        sides = [self.terms, *self.second.values()]
        self.groups = [group for side in sides for group in side.groups]
        products = [term for each in (*(x.fixed for x in sides), *(x.terms for x in self.groups)) for term in each]
        self.variables = list(
            dict.fromkeys([*(x for term in products for x in term), *(x for s in sides for x in s.alone)])
        )
        self.calls = {node: TERMS[node.value](node) for node in self.variables if node.calls(*TERMS)}
        self.imputed = list(dict.fromkeys(_imputed(node) for node in self.variables if node.calls("mi")))
        self.keys = [key for group in self.groups for key in group.keys]
        others = [*(x for side in sides for x in side.offsets), *self.left.known]
        self.predictors = _columns([*self.variables, *others, *self.keys])
        # The columns that it uses as labels whatever they hold, and those that it may use as numbers.
        plain = [x for x in (*self.variables, *others) if x not in self.calls]
        marks = filter(None, [self.left.weights, self.left.censoring])
        inner = [part for node in (self.response, *marks, *plain) for part in node.walk()]
        as_labels = _columns(part for part in inner if part.calls(*CATEGORIES) or compared_label(part))
        self.labelled = {x.value for x in (*self.keys, *as_labels, *(x for t in self.calls.values() for x in t.keys))}
        measures = [
            *(x for x in plain if not x.calls(*CATEGORIES)),
            *(x for t in self.calls.values() for x in t.inputs),
        ]
        self.measured = list(dict.fromkeys(x.value for x in _columns(measures)))
        if repeated := [x for x in self.predictors if x == self.response]:
            raise repeated[0].error("The response cannot be one of its own predictors.")
        filled = _columns(x for x in (*self.variables, *others, *self.keys) if not x.calls("mi"))
        if bare := [x for x in filled if x.value in self.imputed]:
            raise bare[0].error(f"Elsewhere this is mi({bare[0].name}). Write it so in every term, with no function.")


def _columns(nodes: Iterable[Node]) -> list[Node]:
    return [x for node in nodes for x in node.columns()]


def _imputed(node: Node) -> str:
    if [x.op for x in node.args] != ["column"]:
        raise node.error("mi() takes one column, as it is. Compute any function of it beforehand.")
    return node.args[0].value


def _with_pi(node: Node, is_arithmetic: bool = False) -> Node:
    if is_arithmetic and node.op == "column" and node.value == "pi":
        return replace(node, op="value", value=math.pi)
    is_arithmetic |= node.op == "call" and not node.calls(*CATEGORIES, "p", "prop", "cbind", "trials")
    return replace(node, args=tuple(_with_pi(arg, is_arithmetic) for arg in node.args))
