"""Finding a short derivation of p(target | given).

The route needs no search. Drop the conditions that do not matter. Bring in the hidden variables on
which the target depends. Turn evidence that lies below the target around by Bayes' rule. Then split
the joint along the graph, and drop from each factor all but its parents.
"""

from __future__ import annotations

from collections.abc import Mapping

from jigo.errors import JigoError
from jigo.reasoning.derivation import Derivation, DerivationStep
from jigo.reasoning.formulas import Equation, Expression, Marginalised, P, Ratio, Separation, product, spelt
from jigo.reasoning.independence import relevant
from jigo.reasoning.network import Names, Network

# The chain rule on n variables writes n²/2 names.
MOST_VARIABLES = 1_000
_SEPARATE_DROPS = 3


def derive(network: Network, target: Names, given: Names, after: Names = ()) -> Derivation:
    """A posterior given `after`, which is part of `given`, is taken as known."""
    work = _Work(network, P(target, given))
    kept, reached = relevant(network, target, given)
    work.drop({work.target: P(target, kept)})
    evidence = _evidence(network, target, kept, reached, after)
    held = tuple(name for name in kept if name not in evidence)
    informed = network.above(held).difference(held)
    # Evidence with no unknown parent is there only as the parent of other evidence.
    passive = {name for name in evidence if reached.union(target).isdisjoint(network.parents[name])}
    hidden = _hidden(
        network, [*target, *(name for name in evidence if name not in passive)], {*target, *kept}, informed
    )
    unknowns = target + hidden
    if len(unknowns + kept) > MOST_VARIABLES:
        raise JigoError(
            f"A derivation may involve {MOST_VARIABLES:,} variables, and this one needs {len(unknowns + kept):,}. "
            "Write repeated variables once, in a plate, or give more conditions."
        )
    work.marginalise(P(target, kept), hidden)
    for joint in work.invert(unknowns, evidence, held):
        work.split(joint, tuple(name for name in joint.of if name in informed))

    def shortest(term: P) -> P:
        if term.of[0] in informed or term.of[0] in passive:
            return P(term.of, relevant(network, term.of, term.given)[0])
        return P(term.of, tuple(name for name in term.given if name in network.parents[term.of[0]]))

    work.drop({term: shortest(term) for term in work.formula.terms})
    work.absorb([term for term in work.formula.terms if term.of[0] in passive])
    return Derivation(work.target, tuple(work.steps))


def _evidence(network: Network, target: Names, given: Names, reached: set[str], after: Names) -> Names:
    """The conditions to turn around. A prediction has none, since it may end in a posterior."""
    if not network.above(given).issuperset(target):
        return ()
    below = network.below(reached.union(target)) - network.above(after)
    return tuple(name for name in given if name in below)


def _hidden(network: Network, start: list[str], named: set[str], informed: set[str]) -> Names:
    """The ancestors of `start`, as far up as those that are named or have a posterior."""
    found: set[str] = set()
    waiting = [name for name in start if name not in informed]
    while waiting:
        parents = set(network.parents[waiting.pop()]) - named - found
        found |= parents
        waiting += parents - informed
    return network.in_order(found)


class _Work:
    """A derivation as it is being written."""

    def __init__(self, network: Network, target: P) -> None:
        self.network, self.target = network, target
        self.formula: Expression = target
        self.steps: list[DerivationStep] = []
        self._proportional = False

    def marginalise(self, term: P, hidden: Names) -> None:
        if hidden:
            summed = tuple(name for name in hidden if self.network.nodes[name].discrete)
            integrated = tuple(name for name in hidden if name not in summed)
            marginal = Marginalised(P(term.of + hidden, term.given), summed, integrated)
            self._step("marginalise", {term: marginal}, f"bring in {spelt(hidden)}")

    def invert(self, unknowns: Names, evidence: Names, held: Names) -> list[P]:
        """Move the evidence to the left of the bar, and return the joints that are left."""
        [term] = self.formula.terms
        if not evidence:
            return [term]
        constant = P(evidence, held)
        if self.network.above(unknowns).isdisjoint(evidence):
            rule, joints, reason = "Bayes", [P(evidence, unknowns + held), P(unknowns, held)], "swap {} with {}"
        else:
            # Evidence that lies between unknowns has no likelihood apart from their prior.
            rule, joints, reason = "product", [P(unknowns + evidence, held)], "join {} with {}"
        reason = reason.format(spelt(unknowns), spelt(evidence)) + _holding(held)
        before = self.formula
        self._step(rule, {term: Ratio(product(joints), constant)}, reason)
        self.formula, self._proportional = before, True
        self._step("normalise", {term: product(joints)}, f"{constant} is constant in {spelt(unknowns)}")
        return joints

    def split(self, joint: P, together: Names) -> None:
        """The chain rule, along the graph. `together` goes first, as one variable."""
        blocks = [together] * bool(together) + [
            (name,) for name in self.network.in_order(set(joint.of) - set(together))
        ]
        if len(blocks) < 2:
            return
        terms: list[P] = []
        before: Names = ()
        for block in blocks:
            terms.append(P(block, before + joint.given))
            before += block
        if len(joint.of) == 2:
            rule, reason = "fix" if joint.given else "product", f"split {spelt(blocks[1])} from {spelt(blocks[0])}"
        else:
            rule, reason = "merge", f"split {spelt(blocks[-1])} from {spelt(before[:-1])}, taken as one"
            reason += ", and so on" * (len(blocks) > 2)
        self._step(rule, {joint: product(reversed(terms))}, reason + _holding(joint.given))

    def drop(self, shorter: Mapping[P, P]) -> None:
        changes = [(old, new) for old, new in shorter.items() if old != new]
        for group in [changes] if len(changes) > _SEPARATE_DROPS else [[change] for change in changes]:
            cited = tuple(Separation(old.of, _without(old.given, new.given), new.given) for old, new in group)
            self._step("drop", dict(group), "; ".join(map(str, cited)), cited)

    def absorb(self, constants: list[P]) -> None:
        if constants:
            reason = f"{product(constants)} is constant in {spelt(self.target.of)}"
            self._step("normalise", dict.fromkeys(constants, product([])), reason)

    def _step(
        self, rule: str, changes: Mapping[P, Expression], reason: str, cited: tuple[Separation, ...] = ()
    ) -> None:
        self.formula = self.formula.map(lambda term: changes.get(term, term))
        self.steps.append(DerivationStep(rule, Equation(self.target, self.formula, self._proportional), reason, cited))


def _holding(held: Names) -> str:
    return f", holding {spelt(held)} fixed" if held else ""


def _without(names: Names, others: Names) -> Names:
    gone = set(others)
    return tuple(name for name in names if name not in gone)
