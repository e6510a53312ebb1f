"""Proving an identity, by writing both sides in the graph's own factors and cancelling.

Each p(a | b) is p(a, b) / p(b), and each of those is a sum of products of factors. Three moves bring
that to a normal form: a factor sums to one over its own variable, a constant leaves a sum, and sums
within sums are joined. All are exact, so sides with one normal form are equal. The converse can fail.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import networkx as nx

from jigo.reasoning.formulas import Equation, Expression, Marginalised, P, Ratio
from jigo.reasoning.network import Network


class _Multiplicand(NamedTuple):
    """The factor of the node `owner`, or else the sum of `body` over some variables."""

    free: frozenset[str]
    owner: str | None = None
    over: frozenset[str] = frozenset()
    body: frozenset = frozenset()


# A product of atoms, each with its power.
_Monomial = Mapping[_Multiplicand, int]


class Prover:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._joints: dict[frozenset[str], _Monomial] = {}

    def proves(self, claim: Equation) -> bool:
        rest = self._normal(Ratio(claim.left, claim.right))
        return all(atom.free.isdisjoint(claim.varying) for atom in rest) if claim.proportional else not rest

    def _normal(self, formula: Expression) -> _Monomial:
        if isinstance(formula, P):
            if len(formula.of) == 1 and set(formula.given) == set(self._network.parents[formula.of[0]]):
                return {_Multiplicand(frozenset(formula.free), formula.of[0]): 1}
            return _times([self._joint(frozenset(formula.free))], self._joint(frozenset(formula.given)))
        if isinstance(formula, Ratio):
            return _times([self._normal(formula.numerator)], self._normal(formula.denominator))
        if isinstance(formula, Marginalised):
            return _summed(self._normal(formula.body), set(formula.over))
        return _times(map(self._normal, formula.parts))

    def _joint(self, names: frozenset[str]) -> _Monomial:
        if names not in self._joints:
            above, parents = self._network.above(names), self._network.parents
            factors = {_Multiplicand(frozenset([name, *parents[name]]), name): 1 for name in above}
            self._joints[names] = _summed(factors, above - names)
        return self._joints[names]


def _times(factors: Iterable[_Monomial], divisor: _Monomial | None = None) -> dict[_Multiplicand, int]:
    powers: Counter[_Multiplicand] = Counter()
    for factor in factors:
        powers.update(factor)
    powers.subtract(divisor or {})
    return {atom: power for atom, power in powers.items() if power}


def _summed(body: _Monomial, over: set[str]) -> _Monomial:
    powers = dict(body)
    while inner := _joinable(powers, over):
        powers, over = _times([powers, dict(inner.body)], {inner: 1}), over | inner.over
    uses = Counter(name for atom in powers for name in atom.free)
    while ones := [atom for atom in powers if atom.owner in over and uses[atom.owner] == powers[atom] == 1]:
        for atom in ones:
            del powers[atom]
            uses.subtract(atom.free)
            over = over - {atom.owner}
    shared = nx.Graph()
    shared.add_nodes_from(over)
    shared.add_edges_from((atom, name) for atom in powers for name in atom.free & over)
    sums = []
    for part in nx.connected_components(shared):
        names, atoms = frozenset(part & over), {atom: powers.pop(atom) for atom in part - over}
        free = frozenset().union(*(atom.free for atom in atoms)) - names
        sums.append({_Multiplicand(free, None, names, frozenset(atoms.items())): 1})
    return _times([powers, *sums])


def _joinable(powers: _Monomial, over: set[str]) -> _Multiplicand | None:
    """A sum that can join the one around it, since no other factor uses the variables that it binds."""
    taken = over.union(*(atom.free for atom in powers))
    inner = (atom for atom, power in powers.items() if atom.over and power == 1 and atom.free & over)
    return min((atom for atom in inner if taken.isdisjoint(atom.over)), key=lambda a: sorted(a.over), default=None)
