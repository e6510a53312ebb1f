"""Looking for probability tables that fit the graph and break a claim."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from jigo.display import Document, Grid, Paragraph, format_number
from jigo.display.view import View
from jigo.errors import JigoError
from jigo.reasoning.formulas import Equation, Expression, Marginalised, P, Ratio, spelt
from jigo.reasoning.network import Names, Network

MOST_VARIABLES_AT_ONCE = 20
_ROWS_SHOWN = 64
_UNDEFINED = "undefined (it conditions on an impossible event)"
# Relative gaps between the sides: more than rounding can make, and enough to see at a glance.
_REAL, _PLAIN = 1e-9, 0.05


@dataclass(frozen=True, repr=False)
class Counterexample(View):
    """`tables[name]` is indexed by the values of `parents[name]`, then by its own. The sides differ at `point`.

    For a claim of proportion, each side has been scaled to sum to one.
    """

    parents: dict[str, Names]
    tables: dict[str, np.ndarray]
    point: dict[str, int]
    left: float
    right: float
    scaled: bool

    def _shown(self) -> Document:
        states = next(iter(self.tables.values())).shape[-1]
        left, right = (
            _UNDEFINED if np.isnan(x) else format_number(x, 10 * abs(self.left - self.right))
            for x in (self.left, self.right)
        )
        at = f" at {_assigned(self.point, self.point.values())}" * bool(self.point)
        scaled = ", once each is scaled to sum to 1" * self.scaled
        sides = f"the left side is {left} and the right side is {right}{scaled}."
        if sum(table.size // states for table in self.tables.values()) > _ROWS_SHOWN:
            return Document([Paragraph(f"With the tables in .counterexample.tables,{at} {sides}")])
        rows = [
            [
                f"p({spelt([name])}{' | ' * bool(given)}{_assigned(self.parents[name], given)})",
                *map("{:.6g}".format, table[given]),
            ]
            for name, table in self.tables.items()
            for given in np.ndindex(table.shape[:-1])
        ]
        grid = Grid(["", *(f"= {value}" for value in range(states))], rows)
        return Document([Paragraph(f"With these tables,{at} {sides}"), grid])


def search(network: Network, claim: Equation) -> tuple[Counterexample | None, int]:
    """The plainest counterexample that was found, and the number of sets of tables that were tried."""
    names = network.in_order(network.above(name for term in claim.terms for name in term.free))
    noise = 10.0 ** -len(str(10 * len(names)))  # Under one slip is expected among all the variables.
    rng, best, widest, tried = np.random.default_rng(0), None, _REAL, 0
    for states, style in [(2, "tenths")] * 12 + [(2, "or"), (2, "xor")] * 4 + [(3, "tenths")] * 10:
        try:
            tables = {name: _random_table(network, name, states, style, noise, rng) for name in names}
            gap, found = _compare(_TableArithmetic(network, tables, states), claim)
        except _TooLarge:
            if states > 2:
                break
            raise JigoError(
                "This claim needs a numerical test, which would take a table of more than "
                f"{MOST_VARIABLES_AT_ONCE} variables. Check it on a smaller graph, or group variables into one."
            ) from None
        tried += 1
        if gap > widest:
            best, widest = found, gap
        if widest > _PLAIN:
            break
    return best, tried


class _TooLarge(Exception):
    pass


class _Potential(NamedTuple):
    names: Names
    values: np.ndarray

    def on(self, names: Names) -> np.ndarray:
        """The values with an axis for each of `names`, of length one where they do not vary."""
        order = [self.names.index(name) for name in names if name in self.names]
        return np.expand_dims(
            self.values.transpose(order), [at for at, name in enumerate(names) if name not in self.names]
        )


class _TableArithmetic:
    """A probability given an impossible event is NaN, and counts for nothing where its weight is zero."""

    def __init__(self, network: Network, tables: dict[str, np.ndarray], states: int) -> None:
        self.network, self.tables, self.states = network, tables, states

    def value(self, formula: Expression) -> _Potential:
        if isinstance(formula, P):
            return self._divided(self.joint(formula.free), self.joint(formula.given))
        if isinstance(formula, Ratio):
            return self._divided(self.value(formula.numerator), self.value(formula.denominator))
        if isinstance(formula, Marginalised):
            factors = [formula.body] if isinstance(formula.body, P | Ratio | Marginalised) else formula.body.parts
            return self._eliminated(list(map(self.value, factors)), set(formula.over))
        return self._multiplied(list(map(self.value, formula.parts)))

    def sides(self, claim: Equation) -> list[_Potential]:
        """A function that one side alone is given, such as f in p(y | a) = p(y | f), takes its value at a."""
        left, right, parents = set(claim.left.free), set(claim.right.free), self.network.parents
        conditions = (left ^ right).difference(*(term.of for term in claim.terms))
        functions = {
            name: _Potential((*parents[name], name), self.tables[name])
            for name in self.network.of_kind("deterministic")
            if name in conditions and (left | right).issuperset(parents[name])
        }
        sides = (self.value(claim.left), self.value(claim.right))
        return [self._eliminated([side, *functions.values()], set(functions)) for side in sides]

    def names(self, tables: Iterable[_Potential]) -> Names:
        names = tuple(dict.fromkeys(name for table in tables for name in table.names))
        _check_size(self.states, len(names))
        return names

    def joint(self, names: Names) -> _Potential:
        above = self.network.above(names)
        tables = [
            _Potential((*self.network.parents[name], name), self.tables[name]) for name in self.network.in_order(above)
        ]
        return self._eliminated(tables, above.difference(names))

    def _eliminated(self, tables: list[_Potential], over: set[str]) -> _Potential:
        """Sum the variables out one at a time, each time the one that makes the smallest table."""
        around: dict[str, set[str]] = {name: set() for name in self.network.in_order(over)}
        for table in tables:
            for name in over.intersection(table.names):
                around[name].update(table.names)
        while around:
            name = min(around, key=lambda name: len(around[name]))
            names, values = self._multiplied([table for table in tables if name in table.names])
            rest = tuple(each for each in names if each != name)
            tables = [
                *(each for each in tables if name not in each.names),
                _Potential(rest, values.sum(names.index(name))),
            ]
            del around[name]
            for each in around.keys() & rest:
                around[each] = around[each].union(rest) - {name}
        return self._multiplied(tables)

    def _multiplied(self, tables: list[_Potential]) -> _Potential:
        names = self.names(tables)
        values = (table.on(names) for table in tables)
        return _Potential(names, reduce(lambda a, b: np.where((a == 0) | (b == 0), 0, a * b), values, np.array(1.0)))

    def _divided(self, numerator: _Potential, denominator: _Potential) -> _Potential:
        names = self.names([numerator, denominator])
        return _Potential(
            names, numerator.on(names) / np.where(denominator.on(names) == 0, np.nan, denominator.on(names))
        )


def _compare(evaluator: _TableArithmetic, claim: Equation) -> tuple[float, Counterexample]:
    sides = evaluator.sides(claim)
    names = evaluator.names(sides)
    left, right = np.broadcast_arrays(*(side.on(names) for side in sides))
    is_defined = np.isfinite(left) & np.isfinite(right)
    if not is_defined.all() and (is_broken := ~is_defined & (evaluator.joint(names).on(names) > 0)).any():
        return 1, _at_largest(is_broken, evaluator, names, left, right, scaled=False)
    left, right = np.where(is_defined, left, 0), np.where(is_defined, right, 0)
    if claim.proportional:
        axes = tuple(map(names.index, claim.varying))
        totals = [side.sum(axes, keepdims=True) for side in (left, right)]
        left, right = (side / np.where(total == 0, 1, total) for side, total in zip((left, right), totals, strict=True))
    gaps = abs(left - right) / np.where(left + right == 0, 1, np.maximum(left, right))
    return gaps.max(), _at_largest(gaps, evaluator, names, left, right, claim.proportional)


def _at_largest(
    gaps: np.ndarray, evaluator: _TableArithmetic, names: Names, left: np.ndarray, right: np.ndarray, scaled: bool
) -> Counterexample:
    at = np.unravel_index(np.argmax(gaps), np.shape(gaps))
    parents = {name: evaluator.network.parents[name] for name in evaluator.tables}
    point = dict(zip(names, map(int, at), strict=True))
    return Counterexample(parents, evaluator.tables, point, float(left[at]), float(right[at]), scaled)


def _random_table(
    network: Network, name: str, states: int, style: str, noise: float, rng: np.random.Generator
) -> np.ndarray:
    """Tenths are easy to check by hand. A noisy "or" or "xor" of the parents carries a dependence down long paths."""
    shape = (states,) * len(network.parents[name])
    _check_size(states, len(shape) + 1)
    is_function = network.nodes[name].kind == "deterministic"
    if style == "tenths":
        if is_function:
            return np.eye(states)[rng.integers(states, size=shape)]
        return (1 + rng.multinomial(10 - states, rng.dirichlet(np.ones(states), shape))) / 10
    ones = reduce(np.add.outer, [np.arange(2)] * len(shape), np.array(0))
    value = ones % 2 if style == "xor" else np.sign(ones)
    chance = abs(value - rng.integers(1, 10, shape) * noise * (not is_function))
    return np.stack([1 - chance, chance], axis=-1)


def _check_size(states: int, variables: int) -> None:
    if states**variables > 2**MOST_VARIABLES_AT_ONCE:
        raise _TooLarge


def _assigned(names: Iterable[str], values: Iterable[int]) -> str:
    return ", ".join(f"{spelt([name])}={value}" for name, value in zip(names, values, strict=True))
