"""A whole formula: its response, its terms, and the columns that they name."""

from __future__ import annotations

import math
from collections.abc import Container
from dataclasses import replace

from jigo.analyses.regression.syntax import Node, parse
from jigo.analyses.regression.terms import terms_of
from jigo.analyses.regression.transforms import CATEGORIES, compared_label


class Formula:
    """`trials` is a Binomial's column of them. With cbind(successes, failures), it is made of `failures`.

    As in R, pi is the number, unless the table's `columns` have one of that name. A formula that `is_fitted` may come
    from a file of format 1, which passed over a subtracted offset and a crossing with nothing.
    """

    def __init__(
        self, text: str, trials: str | None = None, columns: Container[str] = (), is_fitted: bool = False
    ) -> None:
        self.response, parts = parse(text)
        if "pi" not in columns:
            self.response, parts = _with_pi(self.response), [(is_added, _with_pi(x)) for is_added, x in parts]
        self.terms = terms_of(parts, is_fitted)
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
        # The columns that it uses as labels whatever they hold, and those that it may use as numbers.
        inner = [part for node in (self.response, *self.variables, *self.terms.offsets) for part in node.walk()]
        as_labels = [x for part in inner if part.calls(*CATEGORIES) or compared_label(part) for x in part.columns()]
        self.labelled = {x.value for x in (*self.keys, *as_labels)}
        measures = [node for node in (*self.variables, *self.terms.offsets) if not node.calls(*CATEGORIES)]
        self.measured = list(dict.fromkeys(x.value for node in measures for x in node.columns()))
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

    @property
    def observed(self) -> list[Node]:
        """The columns that the response is made of."""
        return self.response.columns() + (self.failures.columns() if self.failures else [])


def _with_pi(node: Node, is_arithmetic: bool = False) -> Node:
    if is_arithmetic and node.op == "column" and node.value == "pi":
        return replace(node, op="value", value=math.pi)
    is_arithmetic |= node.op == "call" and not node.calls(*CATEGORIES, "p", "prop", "cbind", "trials")
    return replace(node, args=tuple(_with_pi(arg, is_arithmetic) for arg in node.args))
