"""The independent parts of a joint density."""

from collections.abc import Iterable, Sequence

from jigo.expr import Expr
from jigo.model import Factor, Joint, Variable

# Integrating out ties an unknown's labels together, so that a sampler must move them one at a time. That is done
# only beside an unknown of at most this many numbers.
MOST_TIED = 32


def links(term: Variable | Factor) -> frozenset[Expr]:
    """The unknowns that one term of the density ties together."""
    return term.parents | term.value.unknowns if isinstance(term, Variable) else term.parents


def connected(variables: Sequence[Variable], ties: Iterable[frozenset[Expr]]) -> list[list[Variable]]:
    """The variables, in sets that no tie joins."""
    part = {each.value: frozenset([each.value]) for each in variables}
    for tie in ties:
        joined = frozenset().union(*(part[x] for x in tie if x in part))
        part |= dict.fromkeys(joined, joined)
    return [[each for each in variables if each.value in values] for values in dict.fromkeys(part.values())]


def only(joint: Joint, unknowns: Sequence[Variable]) -> Joint:
    """The terms that mention these unknowns or, given none, the terms that are constant."""
    values = {each.value for each in unknowns}
    return joint.without([each for each in joint if (links(each).isdisjoint(values) if values else links(each))])


def split(joint: Joint) -> list[Joint]:
    return [only(joint, part) for part in connected(joint.unknowns, map(links, joint))]
