"""What stands before the ~: the response and, after a |, the additions that say how it was recorded."""

from __future__ import annotations

from jigo.formula.syntax import Node
from jigo.tables.labels import suggestion

_ADDITIONS = {"trials": ("n",), "weights": ("w",), "cens": ("flag", "y2"), "se": ("se", "sigma"), "trunc": ("lb", "ub")}
# The model's columns for additions. A row's censoring is -1 on the left, 1 on the right, 2 in an interval, or 0.
CENSORING, UP_TO = "(censoring)", "(up to)"


class LeftSide:
    """`trials` is a Binomial's column of them. With cbind(successes, failures), it is made of `failures`.

    `levels` are those that ordered(y, …) lists. `has_sigma` is false where standard errors are all of the noise.
    """

    def __init__(self, node: Node, trials: str | None) -> None:
        node, given = (node.args[0], _additions(node.args[1])) if node.op == "|" else (node, {})
        self.trials, self.levels = trials, list[object]()
        self.failures: Node | None = None
        self.weights, self.censoring, self.up_to = given.get("w"), given.get("flag"), given.get("y2")
        self.se, self.lower, self.upper = given.get("se"), given.get("lb"), given.get("ub")
        self.has_sigma = not self.se or ("sigma" in given and bool(given["sigma"].value))
        self.node = node
        if node.calls("p", "prop", "cbind") and len(node.args) == 2:
            self.node = node.args[0]
            self._take_trials(node.args[1], is_failures=node.calls("cbind"))
        elif node.calls("ordered"):
            self.node, self.levels = ordered_labels(node)
        if "n" in given:
            self._take_trials(given["n"], is_failures=False)
        if self.node.op not in ("column", "call") or not self.node.columns():
            raise self.node.error("Before ~ belongs one column, or a function of columns such as log(y).")

    def _take_trials(self, total: Node, is_failures: bool) -> None:
        if self.trials is not None:
            raise total.error("The trials are given here and in trials= too. Give them once.")
        if is_failures:
            if total.op != "-" or total.args[1:] != (self.node,):
                self.trials, self.failures = "trials", total
                return
            total = total.args[0]
        if total.op != "column":
            raise total.error("The trials must be a column. Add one to the data.")
        self.trials = total.value

    @property
    def columns(self) -> list[Node]:
        """Those that the response is made of."""
        return _columns(self.node, self.failures)

    @property
    def marks(self) -> list[Node]:
        """The columns that describe a record, and that a new row therefore lacks."""
        return _columns(self.weights, self.censoring, self.up_to)

    @property
    def known(self) -> list[Node]:
        """The additions that a new row has too."""
        return [x for x in (self.se, self.lower, self.upper) if x]


def _columns(*nodes: Node | None) -> list[Node]:
    return [x for node in nodes if node for x in node.columns()]


def _additions(node: Node) -> dict[str, Node]:
    """Their arguments, by name."""
    if node.op == "+" and len(node.args) == 2:
        first, second = map(_additions, node.args)
        if first.keys() & second.keys():
            raise node.args[1].error("This is given twice.")
        return first | second
    if not node.calls(*_ADDITIONS):
        hint = suggestion(node.value, _ADDITIONS, "additions")
        raise node.error(f"After the response and a | belong additions such as weights(w), joined by +. {hint}")
    names = _ADDITIONS[node.value]
    found = node.arguments(*names)
    if not (found if node.calls("trunc") else names[0] in found and found[names[0]].columns()):
        raise node.error("Give lb=, ub= or both." if node.calls("trunc") else f"{node.value}() needs a column.")
    return found


def ordered_labels(node: Node) -> tuple[Node, list[object]]:
    """The column and the labels of a call such as ordered(size, "small", "large")."""
    labels = [x.value for x in node.args[1:] if x.op == "value"]
    if not node.args or node.args[0].op != "column" or len(set(labels)) < len(node.args) - 1:
        raise node.error(f'Write {node.value}(column), or list each label once: {node.value}(column, "low", "high").')
    return node.args[0], labels
