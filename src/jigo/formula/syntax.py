"""A formula's text as a tree whose nodes know their place. The parser climbs R's precedences, and runs nothing."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jigo.display.text import visible, width
from jigo.errors import JigoError
from jigo.tables.labels import suggestion

_TOKEN = r"""(?x) \s* (?:
    (?P<number> (?: [0-9]+ \.? [0-9]* | \. [0-9]+ ) (?: [eE] [+-]? [0-9]+ )? ) | (?P<name> [^\W\d] [\w.]* | `[^`]*` )
    | (?P<text> "[^"]*" | '[^']*' ) | (?P<sign> \*\* | \|\| | [<>=!]= | [-+*/^:~|<>=(),\[] )
    | (?P<end> $ ) | (?P<odd> . ) )"""
_COMPARING = ("==", "!=", "<", "<=", ">", ">=")
_BINDING = {"|": 1, "||": 1, **dict.fromkeys(_COMPARING, 2), "+": 3, "-": 3, "*": 4, "/": 4, ":": 5, "^": 7, "**": 7}
_SUM, _SIGN = 3, 6
_SPACED = {"+", "-", "*", "=", "|", *_COMPARING}
_MISPLACED = {
    "|": "A group's term needs brackets, as in (1 | group).",
    "||": "A group's term needs brackets, as in (1 + x || group).",
    ")": "This bracket does not belong.",
    "~": "A formula has only one ~.",
    "[": 'This is no column or function. To pick out a label, write I(column == "label").',
}
# Trees are walked by recursion, which Python limits.
MOST_DEPTH = 200


@dataclass(frozen=True)
class Node:
    """`op` is "column", "value", "call" or an operator. `value` is the column's name, the value or the function's.

    A keyword argument is the operator "=", whose `value` is the keyword.
    """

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

    def arguments(self, *names: str, keywords: tuple[str, ...] = ()) -> dict[str, Node]:
        """A call's, by name. `names` may be given by position too."""
        found = {arg.value: arg.args[0] for arg in self.args if arg.op == "="}
        for arg in self.args:
            if arg.op == "=" and arg.value not in (known := (*names, *keywords)):
                raise arg.error(f"{self.value}() has no {arg.value}=. {suggestion(arg.value, known, 'arguments')}")
        placed, free = [arg for arg in self.args if arg.op != "="], [name for name in names if name not in found]
        if len(placed) > len(free):
            raise placed[len(free)].error(f"This is one too many for {self.value}({', '.join(names)}).")
        return found | dict(zip(free, placed, strict=False))


class Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse(formula: str, has_response: bool = True) -> tuple[Node | None, list[tuple[bool, Node]]]:
    """The response, and the parts of the right-hand side, each with whether it is added or taken away."""
    if not isinstance(formula, str) or not formula.strip():
        example = '"y ~ x + (1 | group)". It comes first' if has_response else '"~ x"'
        raise JigoError(f"The formula is {formula!r}, but must be text such as {example}.")
    parser = _FormulaParser(re.sub(r"[^\S\u3000]", " ", formula))
    try:
        response = parser.expression() if has_response else None
        if not parser.takes("~"):
            if not has_response:
                raise parser.error('A second formula has no response, and starts with ~, as in "~ x".')
            if parser.next.kind == "end":
                raise parser.error("A formula needs a ~ between the response and the predictors, as in y ~ x.")
            raise parser.misplaced()
        parts = [(True, parser.expression(_SUM + 1))]
        while sign := parser.takes("+", "-"):
            parts.append((sign.text == "+", parser.expression(_SUM + 1)))
        if parser.next.kind != "end":
            raise parser.misplaced()
        level = [x for x in (response, *(node for _, node in parts)) if x]
        for _ in range(MOST_DEPTH):
            level = [arg for node in level for arg in node.args]
        if not level:
            return response, parts
    except RecursionError:
        pass
    raise JigoError("The formula nests too deeply. Compute a part of it beforehand, as a column.")


def _pointing(formula: str, at: int, problem: str) -> JigoError:
    before = visible(formula[max(at - 60, 0) : at])
    return JigoError(f"{problem}\n    {before}{visible(formula[at : at + 40])}\n    {' ' * width(before)}^")


class _FormulaParser:
    def __init__(self, formula: str) -> None:
        found = ((str(x.lastgroup), x) for x in re.finditer(_TOKEN, formula))
        self._formula, self._tokens, self._at = formula, [Token(kind, x[kind], x.start(kind)) for kind, x in found], 0

    @property
    def next(self) -> Token:
        if (token := self._tokens[self._at]).kind != "odd":
            return token
        problems = dict.fromkeys("`'\"", "This quote is never closed.") | {".": "Name each column in place of the dot."}
        raise self.error(problems.get(token.text, "This has no meaning. Put an odd name in `backticks`."))

    def takes(self, *signs: str) -> Token | None:
        if (token := self.next).kind != "sign" or token.text not in signs:
            return None
        self._at += 1
        return token

    def error(self, problem: str) -> JigoError:
        return _pointing(self._formula, self._tokens[self._at].start, problem)

    def misplaced(self) -> JigoError:
        if self.next.text in _COMPARING:
            return self.error("A comparison goes inside I(), as in I(x > 0).")
        missing = "An operator such as + is missing here. Put a name with spaces in `backticks`."
        return self.error(_MISPLACED.get(self.next.text, missing))

    def expression(self, least: int = 1) -> Node:
        """As in R, -x^2 is -(x^2), and a^b^c is a^(b^c)."""
        if sign := self.takes("+", "-"):
            left = Node(sign.text, (self.expression(_SIGN),), place=(self._formula, sign.start))
        else:
            left = self._operand()
        while _BINDING.get(self.next.text, 0) >= least and (sign := self.takes(self.next.text)):
            op = sign.text.replace("**", "^")
            left = Node(op, (left, self.expression(_BINDING[op] + (op != "^"))), place=(self._formula, sign.start))
        return left

    def _operand(self) -> Node:
        first, (kind, text, start) = self._at, self.next
        place = (self._formula, start)
        if self.takes("("):
            return self._closed(self.expression())
        if kind in ("sign", "end"):
            raise self.error(_MISPLACED["|"] if text == "|" else "A column, a number or a function belongs here.")
        self._at += 1
        if kind == "number":
            return Node("value", (), int(text) if text.isdigit() and len(text) < 19 else float(text), text, place)
        if kind == "text" or text in ("True", "False"):
            return Node("value", (), text[1:-1] if kind == "text" else text == "True", text, place)
        if not self.takes("("):
            return Node("column", (), text.strip("`"), text.strip("`"), place)
        args = [] if self.next.text == ")" else [self._argument()]
        while self.takes(","):
            args.append(self._argument())
        return Node("call", self._closed(tuple(args)), text, _name(self._tokens[first : self._at]), place)

    def _argument(self) -> Node:
        if (keyword := self.next).kind != "name" or self._tokens[self._at + 1].text != "=":
            return self.expression()
        self._at += 2
        if (value := self.expression()).op == "column" and value.value in ("TRUE", "FALSE"):
            value = Node("value", (), value.value == "TRUE", value.name, value.place)
        return Node("=", (value,), keyword.text, place=(self._formula, keyword.start))

    def _closed(self, inside: Any) -> Any:
        if not self.takes(")"):
            raise self.misplaced() if self.next.text == "[" else self.error("A closing bracket is missing here.")
        return inside


def _name(tokens: list[Token]) -> str:
    """Spaced as R prints it: log(x + 1), I(-x^2)."""
    words = [each.text for each in tokens]
    return "".join(
        f" {word} " if word in _SPACED and before not in {*_SPACED, *"(,^/"} else word + " " * (word == ",")
        for before, word in zip(["(", *words], words, strict=False)
    )
