"""Formulas in probabilities, and how they are written as text and as LaTeX."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from jigo.display.latex import latex_name
from jigo.display.text import visible
from jigo.reasoning.network import Names

# A name that a claim can hold without quotes.
BARE_NAME = r"\w[\w.′]*(\[[^\[\]]+\])?"


def spelt(names: Iterable[str]) -> str:
    return ", ".join(
        visible(name if re.fullmatch(BARE_NAME, name) else json.dumps(name, ensure_ascii=False)) for name in names
    )


def _typeset(names: Iterable[str]) -> str:
    return ", ".join(map(latex_name, names))


class Expression(ABC):
    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def latex(self) -> str:
        """For maths mode."""

    @property
    @abstractmethod
    def parts(self) -> tuple[Expression, ...]: ...

    @abstractmethod
    def map(self, change: Callable[[P], Expression]) -> Expression:
        """With each probability changed, from left to right."""

    def walk(self) -> Iterator[Expression]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def terms(self) -> list[P]:
        return [part for part in self.walk() if isinstance(part, P)]

    @property
    def free(self) -> Names:
        """The variables of which it is a function."""
        return tuple(dict.fromkeys(name for part in self.parts for name in part.free))

    def __repr__(self) -> str:
        return str(self)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"


@dataclass(frozen=True, repr=False)
class P(Expression):
    """p(of | given)."""

    of: Names
    given: Names = ()

    def __str__(self) -> str:
        return f"p({spelt(self.of)}{' | ' * bool(self.given)}{spelt(self.given)})"

    def latex(self) -> str:
        return "p(" + _typeset(self.of) + r" \mid " * bool(self.given) + _typeset(self.given) + ")"

    @property
    def parts(self) -> tuple[Expression, ...]:
        return ()

    def map(self, change: Callable[[P], Expression]) -> Expression:
        return change(self)

    @property
    def free(self) -> Names:
        return self.of + self.given


@dataclass(frozen=True, repr=False)
class Product(Expression):
    factors: tuple[Expression, ...]

    def __str__(self) -> str:
        return " ".join(str(each) if _is_closed(each) else f"({each})" for each in self.factors) or "1"

    def latex(self) -> str:
        return (
            r"\, ".join(each.latex() if _is_closed(each) else rf"\left({each.latex()}\right)" for each in self.factors)
            or "1"
        )

    @property
    def parts(self) -> tuple[Expression, ...]:
        return self.factors

    def map(self, change: Callable[[P], Expression]) -> Expression:
        return product(each.map(change) for each in self.factors)


@dataclass(frozen=True, repr=False)
class Ratio(Expression):
    numerator: Expression
    denominator: Expression

    def __str__(self) -> str:
        numerator = (
            self.numerator
            if _is_closed(self.numerator) or isinstance(self.numerator, Product)
            else f"({self.numerator})"
        )
        return f"{numerator} / {self.denominator if _is_closed(self.denominator) else f'({self.denominator})'}"

    def latex(self) -> str:
        return rf"\frac{{{self.numerator.latex()}}}{{{self.denominator.latex()}}}"

    @property
    def parts(self) -> tuple[Expression, ...]:
        return self.numerator, self.denominator

    def map(self, change: Callable[[P], Expression]) -> Expression:
        return Ratio(self.numerator.map(change), self.denominator.map(change))


@dataclass(frozen=True, repr=False)
class Marginalised(Expression):
    """The body, summed over some variables and integrated over others."""

    body: Expression
    summed: Names = ()
    integrated: Names = ()

    @property
    def over(self) -> Names:
        return self.summed + self.integrated

    def __str__(self) -> str:
        sums = f"Σ_{{{spelt(self.summed)}}} " if len(self.summed) > 1 else f"Σ_{spelt(self.summed)} " * len(self.summed)
        ends = "".join(f" d{' ' * (len(name) > 1)}{spelt([name])}" for name in self.integrated)
        return f"{sums}{'∫ ' * bool(ends)}{self.body}{ends}"

    def latex(self) -> str:
        sums = rf"\sum_{{{_typeset(self.summed)}}} " * bool(self.summed)
        ends = "".join(rf"\, \mathrm{{d}}{latex_name(name)}" for name in self.integrated)
        return sums + r"\int " * bool(ends) + self.body.latex() + ends

    @property
    def parts(self) -> tuple[Expression, ...]:
        return (self.body,)

    def map(self, change: Callable[[P], Expression]) -> Expression:
        return replace(self, body=self.body.map(change))

    @property
    def free(self) -> Names:
        return tuple(name for name in self.body.free if name not in self.over)


@dataclass(frozen=True, repr=False)
class Equation:
    """If `proportional`, the sides differ by a factor that is constant in what the left is a probability of."""

    left: Expression
    right: Expression
    proportional: bool = False

    @property
    def varying(self) -> Names:
        return tuple(name for name in self.left.free if any(name in term.of for term in self.left.terms))

    @property
    def terms(self) -> list[P]:
        return self.left.terms + self.right.terms

    def map(self, change: Callable[[P], Expression]) -> Equation:
        return Equation(self.left.map(change), self.right.map(change), self.proportional)

    def __repr__(self) -> str:
        return f"{self.left} {'∝' if self.proportional else '='} {self.right}"

    def latex(self) -> str:
        """For maths mode."""
        return self.left.latex() + (r" \propto " if self.proportional else " = ") + self.right.latex()

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"


class Separation(NamedTuple):
    """The statement left ⊥ right | given."""

    left: Names
    right: Names
    given: Names = ()

    def __repr__(self) -> str:
        return f"{spelt(self.left)} ⊥ {spelt(self.right)}{' | ' * bool(self.given)}{spelt(self.given)}"

    def latex(self) -> str:
        return (
            rf"{_typeset(self.left)} \perp {_typeset(self.right)}" + r" \mid " * bool(self.given) + _typeset(self.given)
        )


def product(factors: Iterable[Expression]) -> Expression:
    flat = [part for each in factors for part in (each.factors if isinstance(each, Product) else [each])]
    return flat[0] if len(flat) == 1 else Product(tuple(flat))


def _is_closed(formula: Expression) -> bool:
    """Whether its end is clear without brackets."""
    return isinstance(formula, P) or (isinstance(formula, Marginalised) and not formula.summed)
