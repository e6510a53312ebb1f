"""R's algebra of terms: what +, -, :, *, / and ^ make of a formula's right-hand side."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from jigo.analyses.regression.syntax import Node

MOST_COEFFICIENTS = 500
TOO_MANY = f"This makes more than {MOST_COEFFICIENTS} coefficients."

# A product of variables. The intercept is the empty one.
Term = tuple[Node, ...]


@dataclass
class Group:
    """(terms | keys), where several keys stand for their combinations."""

    terms: list[Term]
    keys: Term
    is_correlated: bool


@dataclass
class Terms:
    fixed: list[Term] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    offsets: list[Node] = field(default_factory=list)


def terms_of(parts: Iterable[tuple[bool, Node]]) -> Terms:
    """As in R, the intercept is implied, and terms of fewer variables come first."""
    found = Terms([()])
    for is_added, node in parts:
        _add(found, node, is_added)
    found.fixed.sort(key=len)
    return found


def _add(found: Terms, node: Node, is_added: bool) -> None:
    if node.op in ("+", "-"):
        for arg in node.args:
            _add(found, arg, is_added != (node.op == "-" and arg is node.args[-1]))
    elif node.op in ("|", "||") and is_added:
        within = terms_of([(True, node.args[0])])
        if within.groups or within.offsets or not within.fixed:
            raise node.error("Before | belong 1 or the predictors whose effects vary, as in (1 + x | group).")
        for keys in _expanded(node.args[1]):
            if wrong := [key for key in keys if key.op != "column"]:
                raise wrong[0].error("After | belongs a column of labels, or a:b or a/b of such columns.")
            found.groups.append(Group(within.fixed, keys, node.op == "|"))
    elif node.calls("offset") and is_added and len(node.args) == 1:
        found.offsets.append(node.args[0])
    elif node.op == "value" and node.value in (0, 1):
        found.fixed = [()] * (is_added == bool(node.value)) + [term for term in found.fixed if term]
    elif is_added:
        found.fixed = _distinct(found.fixed + _expanded(node), node)
    else:
        found.fixed = _without(found.fixed, _expanded(node))


def _expanded(node: Node) -> list[Term]:
    if node.op in ("column", "call"):
        return [(node,)]
    if node.op not in ("+", "-", ":", "*", "/", "^") or len(node.args) != 2:
        raise node.error("This is no term. Arithmetic and comparisons go inside I(), as in I(2 * x) or I(x > 0).")
    left = _expanded(node.args[0])
    if node.op == "^":
        order, terms = node.args[1].value, left
        if len(left) == 1 or not isinstance(order, int) or order < 1:
            raise node.error("Here ^ crosses terms, as in (a + b + c)^2. For a power, write I(x^2).")
        for _ in range(min(order, len(left)) - 1):
            terms = _distinct([*terms, *(a + b for a in terms for b in left)], node)
        return terms
    right = _expanded(node.args[1])
    if node.op in "+-":
        return _distinct(left + right, node) if node.op == "+" else _without(left, right)
    if node.op == "/":
        return _distinct([*left, *(sum(left, ()) + b for b in right)], node)
    return _distinct((left + right) * (node.op == "*") + [a + b for a in left for b in right], node)


def _distinct(terms: list[Term], node: Node) -> list[Term]:
    found: dict[frozenset, Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(found) > MOST_COEFFICIENTS:
            raise node.error(f"{TOO_MANY} Use fewer terms.")
    return list(found.values())


def _without(terms: list[Term], dropped: list[Term]) -> list[Term]:
    unwanted = set(map(frozenset, dropped))
    return [term for term in terms if frozenset(term) not in unwanted]
