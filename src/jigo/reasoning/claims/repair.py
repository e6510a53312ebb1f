"""The independences that a false claim takes for granted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, combinations, count, islice, product

from jigo.reasoning.claims.proof import Prover
from jigo.reasoning.formulas import Equation, Expression, Marginalised, P, Separation
from jigo.reasoning.network import Names

# Candidates times the claim's number of terms, which is about what each costs.
_BUDGET = 3_000
_CHOICES_PER_TERM = 64


def missing_independences(prover: Prover, claim: Equation) -> list[Separation]:
    """If the claim is proved once p(a | b) becomes p(a | b, c), then a ⊥ c | b is all that it lacks."""
    free = tuple(dict.fromkeys(claim.left.free + claim.right.free))
    scoped = [*_scopes(claim.left, free), *_scopes(claim.right, free)]
    choices = [_additions([name for name in scope if name not in term.free]) for term, scope in scoped]
    # The right side is where an independence is most often used, so it goes first.
    places = [at for at in reversed(range(len(scoped))) if choices[at]]
    candidates = (
        dict(zip(chosen, added, strict=True))
        for size in range(1, len(places) + 1)
        for chosen in combinations(places, size)
        for added in product(*(choices[at] for at in chosen))
    )
    for added in islice(candidates, _BUDGET // max(len(scoped), 1)):
        if prover.proves(_amended(claim, added)):
            return [Separation(scoped[at][0].of, added[at], scoped[at][0].given) for at in sorted(added)]
    return []


def _scopes(formula: Expression, scope: Names) -> Iterator[tuple[P, Names]]:
    """Each probability, with the variables that have a value where it stands."""
    if isinstance(formula, P):
        yield formula, scope
    elif isinstance(formula, Marginalised):
        scope = tuple(dict.fromkeys(scope + formula.over))
    for part in formula.parts:
        yield from _scopes(part, scope)


def _additions(names: list[str]) -> list[Names]:
    subsets = chain.from_iterable(combinations(names, size) for size in range(1, len(names)))
    return [*islice(subsets, _CHOICES_PER_TERM), tuple(names)] if names else []


def _amended(claim: Equation, added: dict[int, Names]) -> Equation:
    places = count()
    return claim.map(lambda term: P(term.of, term.given + added.get(next(places), ())))
