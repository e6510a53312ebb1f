"""A claim's text, read as an equation. It is never run as code."""

from __future__ import annotations

import json
import re
from functools import cache

from lark import Lark, Token, Transformer_NonRecursive, UnexpectedInput, v_args

from jigo.display.text import visible, width
from jigo.errors import JigoError
from jigo.reasoning.formulas import BARE_NAME, Equation, Expression, Marginalised, P, Ratio, product
from jigo.reasoning.network import Names

MOST_CHARACTERS = 20_000
MOST_INTEGRALS = 30
MOST_DEPTH = 50

# A sum reaches as far right as it can, and "a / b c" is refused, since people read it in two ways.
_GRAMMAR = rf"""
start: formula RELATION formula
?formula: factors | factors "/" (factor | sum) -> ratio | factors "*"? sum -> product | sum
factors: factor ("*"? factor)* -> product
?factor: _P "(" names [_BAR names] ")" -> probability
    | _INTEGRAL formula differentials -> integral
    | "(" formula ")" | "[" formula "]"
    | "1" -> product
sum: _SUM bound formula
differentials: ("d" bound)+
bound: name -> names | "{{" names "}}" | "(" names ")"
names: name ("," name)*
name: NAME | QUOTED
RELATION: "=" | "∝" | "propto"
_P: "p" | "P"
_BAR: "|" | "∣"
_INTEGRAL: "int" | "∫"
_SUM: /(sum|Σ|∑)_?/
NAME: /{BARE_NAME}/
QUOTED: /"([^"\\\x00-\x1f]|\\["\\\/bfnrt]|\\u[0-9a-fA-F]{{4}})+"/
%ignore /\s+/
"""


def parse(text: str) -> Equation:
    if not isinstance(text, str):
        raise JigoError(f'A claim is text, such as "p(a, b) = p(a) p(b)", not a {type(text).__name__}.')
    if len(text) > MOST_CHARACTERS or len(re.findall(r"∫|\bint\b", text)) > MOST_INTEGRALS:
        raise JigoError(
            f"A claim may have {MOST_CHARACTERS:,} characters and {MOST_INTEGRALS} integral signs. "
            "One sign serves for several variables, as in int … da db."
        )
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        at = error.pos_in_stream
        raise _unreadable(text, at if at is not None and at >= 0 else len(text)) from None
    depths: dict[int, int] = {}
    for branch in tree.iter_subtrees():
        depths[id(branch)] = 1 + max((depths.get(id(child), 0) for child in branch.children), default=0)
    if depths[id(tree)] > 2 * MOST_DEPTH:
        raise JigoError(f"A claim may nest about {MOST_DEPTH} brackets, sums and integrals. Check it in parts.")
    return _ClaimBuilder().transform(tree)


@cache
def _parser() -> Lark:
    # Earley, since only the end of "∫ … ∫ … da db" tells which integral a differential closes.
    return Lark(_GRAMMAR, parser="earley")


def _unreadable(text: str, at: int) -> JigoError:
    before, after = visible(text[max(at - 60, 0) : at]), visible(text[at : at + 30])
    problem = f"cannot be read at character {at + 1}" if at < len(text) else "ends too soon"
    return JigoError(
        f"The claim {problem}:\n    {before}{after}\n    {' ' * width(before)}^\n"
        "Write it like p(y | D) = int p(y | theta) p(theta | D) d theta, with sum_z for a sum, propto for ∝, "
        "a space before each differential, brackets round a denominator of several factors, "
        "and double quotes round an unusual name."
    )


@v_args(inline=True)
class _ClaimBuilder(Transformer_NonRecursive):
    def start(self, left: Expression, relation: Token, right: Expression) -> Equation:
        return Equation(left, right, proportional=relation != "=")

    def ratio(self, numerator: Expression, denominator: Expression) -> Expression:
        return Ratio(numerator, denominator)

    def product(self, *factors: Expression) -> Expression:
        return product(factors)

    def probability(self, of: Names, given: Names | None) -> Expression:
        return P(of, given or ())

    def integral(self, body: Expression, over: Names) -> Expression:
        return Marginalised(body, integrated=over)

    def sum(self, over: Names, body: Expression) -> Expression:
        return Marginalised(body, summed=over)

    def differentials(self, *groups: Names) -> Names:
        return tuple(name for group in groups for name in group)

    bound = differentials

    def names(self, *names: str) -> Names:
        return names

    def name(self, token: Token) -> str:
        return json.loads(token) if token.type == "QUOTED" else str(token)
