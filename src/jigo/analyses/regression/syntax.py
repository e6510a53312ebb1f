"""A formula's text as a tree whose nodes know their place. Of formulae, only the scanner and the parser run."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from formulae import expr
from formulae.parser import ParseError, Parser
from formulae.scanner import ScanError, Scanner

from jigo.display.text import visible, width
from jigo.errors import JigoError

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_SPACED = {"+", "-", "*", "==", "!=", "<", "<=", ">", ">=", "=", "|"}


@dataclass(frozen=True)
class Node:
    """`op` is "column", "value", "call" or an operator. `value` is the column's name, the value or the function's."""

    op: str
    args: tuple[Node, ...] = ()
    value: Any = None
    name: str = field(default="", compare=False)
    place: tuple[str, int] = field(default=("", 0), compare=False)

    def error(self, problem: str) -> JigoError:
        return _pointing(*self.place, problem)

    def calls(self, *functions: str) -> bool:
        return self.op == "call" and self.value in functions

    def walk(self) -> list[Node]:
        return [self, *(each for arg in self.args for each in arg.walk())]

    def columns(self) -> list[Node]:
        return [each for each in self.walk() if each.op == "column"]


def parse(formula: str) -> tuple[Node, list[tuple[bool, Node]]]:
    """The response, and the parts of the right-hand side, each with whether it is added or taken away."""
    if not isinstance(formula, str) or not formula.strip():
        raise JigoError(f'The formula is {formula!r}, but must be text such as "y ~ x + (1 | group)". It comes first.')
    scanner = _Scanner(re.sub(r"[^\S\u3000]", " ", formula))
    try:
        tokens = scanner.scan(add_intercept=False)
    except (ScanError, IndexError, ValueError):
        if scanner.start == scanner.current or sum(each.kind == "TILDE" for each in scanner.tokens) > 1:
            raise _pointing(scanner.code, scanner.code.rindex("~"), "A formula has only one ~.") from None
        is_quote = formula[scanner.start] in "`'\""
        problem = "This quote is never closed." if is_quote else "This has no meaning. Put an odd name in `backticks`."
        raise _pointing(scanner.code, scanner.start, problem) from None
    tokens[-1].start = len(formula)
    parser = _Parser(tokens)
    try:
        tree = parser.parse()
        if not parser.at_end():  # formulae would drop the rest
            raise ParseError("An operator such as + is missing here. Put a name with spaces in `backticks`.")
        if not isinstance(tree, expr.Binary) or tree.operator.kind != "TILDE":
            raise ParseError("A formula needs a ~ between the response and the predictors, as in y ~ x.")
        return _node(tree.left, scanner.code), _parts(tree.right, scanner.code)
    except ParseError as error:
        problems = {"|": "A group's term needs brackets, as in (1 | group).", ")": "This bracket does not belong."}
        found = parser.peek()
        raise _pointing(scanner.code, found.start, problems.get(found.lexeme, str(error))) from None
    except RecursionError:
        raise JigoError("The formula nests too deeply. Compute a part of it beforehand, as a column.") from None


def _pointing(formula: str, at: int, problem: str) -> JigoError:
    before = visible(formula[max(at - 60, 0) : at])
    return JigoError(f"{problem}\n    {before}{visible(formula[at : at + 40])}\n    {' ' * width(before)}^")


class _Scanner(Scanner):
    """Adds each token's place, and R's ^, ||, 1e6 and names that begin with _."""

    current: int

    def add_token(self, kind: str, literal: Any = None) -> None:
        super().add_token(kind, literal)
        self.tokens[-1].start = self.start

    def scan_token(self) -> None:
        if number := _NUMBER.match(self.code, self.current):
            self.current = number.end()
            self.add_token("NUMBER", float(number[0]) if set(number[0]) & set(".eE") else int(number[0]))
        elif self.match("^"):
            self.add_token("STAR_STAR")
        elif self.match("|"):
            self.match("|")
            self.add_token("PIPE")
        elif self.match("_"):
            self.identifier()
        elif not self.match("\u3000"):
            super().scan_token()


class _Parser(Parser):
    def multiple_interaction(self) -> Any:
        """As in R, and unlike formulae, -x^2 is -(x^2) and a^b^c is a^(b^c)."""
        if self.match(["PLUS", "MINUS"]):
            return expr.Unary(self.previous(), self.multiple_interaction())
        if self.peek().kind not in ("IDENTIFIER", "BQNAME", "NUMBER", "STRING", "PYTHON_LITERAL", "LEFT_PAREN"):
            raise ParseError("A column, a number or a function belongs here.")
        first = self.current
        left = self.call()
        left.tokens = self.tokens[first : self.current]
        return expr.Binary(left, self.previous(), self.multiple_interaction()) if self.match("STAR_STAR") else left

    def consume(self, kind: str, message: str) -> Any:
        return super().consume(kind, "A closing bracket is missing here.")


def _parts(tree: Any, formula: str) -> list[tuple[bool, Node]]:
    """A loop, since a sum of hundreds of columns is a deep tree."""
    parts = []
    while isinstance(tree, expr.Binary) and tree.operator.lexeme in "+-":
        parts.append((tree.operator.lexeme == "+", _node(tree.right, formula)))
        tree = tree.left
    return [(True, _node(tree, formula)), *reversed(parts)]


def _node(tree: Any, formula: str) -> Node:
    if isinstance(tree, expr.Grouping):
        return _node(tree.expression, formula)
    if isinstance(tree, expr.Binary | expr.Unary):
        sides = [tree.left, tree.right] if isinstance(tree, expr.Binary) else [tree.right]
        op, place = tree.operator.lexeme.replace("**", "^"), (formula, tree.operator.start)
        return Node(op, tuple(_node(side, formula) for side in sides), place=place)
    if isinstance(tree, expr.Assign):
        return Node("=", (_node(tree.value, formula),), tree.name.name.lexeme, place=(formula, tree.name.name.start))
    first, place = tree.tokens[0], (formula, tree.tokens[0].start)
    if isinstance(tree, expr.Call) and tree.tokens[1].lexeme == "(" and not isinstance(tree.callee, expr.Call):
        return Node("call", tuple(_node(arg, formula) for arg in tree.args), first.lexeme, _name(tree.tokens), place)
    if len(tree.tokens) > 1:
        raise _pointing(*place, 'This is no column or function. To pick out a label, write I(column == "label").')
    if isinstance(tree, expr.Literal):
        return Node("value", (), tree.value, first.lexeme, place)
    return Node("column", (), first.lexeme.strip("`"), first.lexeme.strip("`"), place)


def _name(tokens: list[Any]) -> str:
    """Spaced as R prints it: log(x + 1), I(-x^2)."""
    words = [each.lexeme for each in tokens]
    return "".join(
        f" {word} " if word in _SPACED and before not in {*_SPACED, *"(,^/"} else word + " " * (word == ",")
        for before, word in zip(["(", *words], words, strict=False)
    )
