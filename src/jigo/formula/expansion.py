"""R's algebra of terms: what +, -, :, *, / and ^ make of a formula's right-hand side."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from jigo.formula.syntax import Node
from jigo.formula.terms import TERMS
from jigo.formula.transforms import CATEGORIES

MOST_COEFFICIENTS = 500
TOO_MANY = f"This makes more than {MOST_COEFFICIENTS} coefficients."
_NO_TERM = "This is no term. Arithmetic and comparisons go inside I(), as in I(2 * x) or I(x > 0)."
_NO_KEY = "After | belongs a column of labels, or a:b or a/b of such columns."

# A product of variables. The intercept is the empty one.
FormulaTerm = tuple[Node, ...]


@dataclass
class Group:
    """(terms | keys), where several keys stand for their combinations."""

    terms: list[FormulaTerm]
    keys: FormulaTerm
    is_correlated: bool

    @property
    def name(self) -> str:
        return ":".join(key.value for key in self.keys)


@dataclass
class Terms:
    """`alone` has the terms with priors of their own, such as s(x)."""

    fixed: list[FormulaTerm] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    offsets: list[Node] = field(default_factory=list)
    alone: list[Node] = field(default_factory=list)


def terms_of(parts: Iterable[tuple[bool, Node]], is_lenient: bool = False) -> Terms:
    """As in R, the intercept is implied, and terms of fewer variables come first."""
    expansion, found = _Expansion(is_lenient), Terms()
    for term in expansion.of_sum(parts, is_added=True):
        if not (special := [node for node in term if _is_special(node)]):
            found.fixed.append(term)
        elif len(term) > 1:
            remedy = "Add it on its own, with +." + " For one in each category, give it by=." * special[0].calls(*TERMS)
            raise special[0].error(f"This cannot be crossed with another term. {remedy}")
        elif term[0].calls(*TERMS):
            found.alone.append(term[0])
        elif term[0].calls("offset"):
            found.offsets.append(term[0].args[0])
        else:
            found.groups += _groups(term[0])
    found.fixed = [()] * expansion.has_intercept + sorted(found.fixed, key=len)
    return found


def _is_special(node: Node) -> bool:
    if node.calls(*TERMS):
        return not TERMS[node.value].is_ordinary
    return node.op in ("|", "||") or (node.calls("offset") and len(node.args) == 1)


def _groups(node: Node) -> list[Group]:
    within = terms_of([(True, node.args[0])])
    if within.groups or within.offsets or within.alone or not within.fixed:
        raise node.error("Before | belong 1 or the predictors whose effects vary, as in (1 + x | group).")
    combinations = _Expansion().of(node.args[1], is_added=True)
    if not combinations:
        raise node.args[1].error(_NO_KEY)
    return [Group(within.fixed, tuple(dict.fromkeys(map(_key, keys))), node.op == "|") for keys in combinations]


def _key(node: Node) -> Node:
    """A group is a category already, so factor(g) is g."""
    column = node.args[0] if node.calls(*CATEGORIES) and len(node.args) == 1 else node
    if column.op != "column":
        raise node.error(_NO_KEY)
    return column


class _Expansion:
    """A minus takes terms only from what stands before it in its own brackets, but a 0 or a 1 counts anywhere."""

    def __init__(self, is_lenient: bool = False) -> None:
        self.has_intercept, self._is_lenient = True, is_lenient

    def of_sum(self, parts: Iterable[tuple[bool, Node]], is_added: bool) -> list[FormulaTerm]:
        terms: list[FormulaTerm] = []
        for is_plus, node in parts:
            more = self.of(node, is_added == is_plus)
            terms = _distinct(terms + more, node) if is_plus else _without(terms, more)
        return terms

    def of(self, node: Node, is_added: bool) -> list[FormulaTerm]:
        if _is_special(node) and not (is_added or self._is_lenient):
            raise node.error("This cannot be taken away. Leave it out of the formula.")
        if node.op in ("column", "call", "|", "||"):
            return [(node,)]
        if node.op == "value" and node.value in (0, 1):
            self.has_intercept = is_added == bool(node.value)
            return []
        if node.op in ("+", "-"):
            return self.of_sum([*((True, x) for x in node.args[:-1]), (node.op == "+", node.args[-1])], is_added)
        if node.op not in (":", "*", "/", "^"):
            raise node.error(_NO_TERM)
        left = self._crossed(node.args[0], is_added)
        if node.op == "^":
            order, terms = node.args[1].value, left
            if node.args[0].op in ("column", "call") or not isinstance(order, int) or order < 1:
                raise node.error("Here ^ crosses terms, as in (a + b + c)^2. For a power, write I(x^2).")
            for _ in range(min(order, len(left)) - 1):
                terms = _distinct([a + b for a in left for b in terms], node)
            return terms
        right = self._crossed(node.args[1], is_added)
        if node.op == "/":
            return _distinct([*left, *(sum(left, ()) + b for b in right)], node)
        return _distinct((left + right) * (node.op == "*") + [a + b for a in left for b in right], node)

    def _crossed(self, node: Node, is_added: bool) -> list[FormulaTerm]:
        if (terms := self.of(node, is_added)) or self._is_lenient:
            return terms
        raise node.error(_NO_TERM if node.op == "value" else "This leaves no term to cross. Take it out.")


def _distinct(terms: list[FormulaTerm], node: Node) -> list[FormulaTerm]:
    found: dict[frozenset, FormulaTerm] = {}
    for term in terms:
        found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(found) > MOST_COEFFICIENTS:
            raise node.error(f"{TOO_MANY} Use fewer terms.")
    return list(found.values())


def _without(terms: list[FormulaTerm], dropped: list[FormulaTerm]) -> list[FormulaTerm]:
    unwanted = set(map(frozenset, dropped))
    return [term for term in terms if frozenset(term) not in unwanted]
