"""Whether a graph implies a claim, and how sure that is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from jigo.display import Block, Document, Maths, Paragraph
from jigo.display.latex import GREEK
from jigo.display.view import View
from jigo.errors import JigoError
from jigo.reasoning.claims.counterexample import Counterexample, search
from jigo.reasoning.claims.parsing import parse
from jigo.reasoning.claims.proof import Prover
from jigo.reasoning.claims.repair import missing_independences
from jigo.reasoning.deriving import MOST_VARIABLES
from jigo.reasoning.formulas import Equation, Expression, Marginalised, P, Ratio, Separation, product
from jigo.reasoning.independence import relevant
from jigo.reasoning.members import unrolled
from jigo.reasoning.network import Names, Network, repeated


@dataclass(frozen=True, repr=False)
class ClaimVerdict(View):
    """True if the claim holds. `status` is "proved", "numerically confirmed" or "refuted".

    A refuted claim has a `counterexample`, and would hold given the independences in `missing`, if any were found.
    """

    claim: Equation
    status: str
    trials: int = 0
    counterexample: Counterexample | None = None
    missing: Sequence[Separation] = ()

    def __bool__(self) -> bool:
        return self.status != "refuted"

    def _shown(self) -> Document:
        return Document(self._blocks())

    def _blocks(self) -> Iterator[Block]:
        yield Maths(str(self.claim))
        if self.status == "proved":
            yield Paragraph("Yes, proved: written in the graph's own factors, the two sides cancel.")
        elif self.counterexample is None:
            yield Paragraph(f"Yes, but only numerically confirmed, on {self.trials} sets of random probability tables.")
        else:
            repair = f" It would hold if {' and '.join(map(str, self.missing))}." * bool(self.missing)
            yield Paragraph(f"No, the graph does not imply it.{repair}")
            yield self.counterexample


def check(network: Network, text: str) -> ClaimVerdict:
    network, claim = _resolved(network, parse(text))
    prover = Prover(network)
    is_proved = prover.proves(claim)
    # A deterministic node makes some events impossible, and cancelling can hide a division by zero.
    if is_proved and not network.of_kind("deterministic"):
        return ClaimVerdict(claim, "proved")
    counterexample, trials = search(network, claim)
    if counterexample is None:
        return ClaimVerdict(claim, "proved" if is_proved else "numerically confirmed", trials)
    return ClaimVerdict(
        claim, "refuted", trials, counterexample, [] if is_proved else missing_independences(prover, claim)
    )


def _resolved(network: Network, claim: Equation) -> tuple[Network, Equation]:
    """The graph on which to check, and the claim in its nodes, with the conditions that go without saying."""
    if not claim.terms or (claim.proportional and not claim.varying):
        raise JigoError(f"The claim {claim} is about no variable. Put a probability such as p(a | b) on its left.")
    parts = [*claim.left.walk(), *claim.right.walk()]
    written = [name for part in parts for name in (part.over if isinstance(part, Marginalised) else part.free)]
    spellings = {GREEK.get(name, name): name for name in network.nodes}
    meant = {name: name if name in network.nodes else spellings.get(GREEK.get(name, name), name) for name in written}
    network, nodes = unrolled(network, meant.values())
    named = {node for each in nodes.values() for node in each}
    network = network.substituted(keep=named)
    if (size := len(network.above(named))) > MOST_VARIABLES:
        raise JigoError(
            f"A claim may involve {MOST_VARIABLES:,} variables with their ancestors, and this one has {size:,}. "
            "Write repeated variables once, in a plate."
        )
    # A claim that names a factor says for itself where the factors are given.
    adds_factors = named.isdisjoint(network.of_kind("factor"))

    def expand(names: Names) -> Names:
        return tuple(node for name in names for node in nodes[meant[name]])

    def term(written: P) -> P:
        of, given = expand(written.of), expand(written.given)
        if (twice := repeated(of + given)) is not None:
            place = "on both sides of the bar" if twice in of and twice in given else "repeated"
            raise JigoError(f"In {written}, {twice!r} is {place}. Name it once.")
        network.refuse_predictors(of)
        conditions = network.with_always(of, given, adds_factors)
        # Adding one that the claim names elsewhere would turn p(y | x) = p(y) into a truism.
        for name in sorted(named.intersection(relevant(network, of, conditions)[0]).difference(given)):
            raise JigoError(
                f"{written} depends on the predictor {name!r}, which has no distribution to average over. "
                "Give it as a condition there too, or leave it out of the whole claim."
            )
        return P(of, conditions)

    left, right = (_rebuilt(side, term, expand) for side in (claim.left, claim.right))
    return network, Equation(left, right, claim.proportional)


def _rebuilt(formula: Expression, term: Callable[[P], P], expand: Callable[[Names], Names]) -> Expression:
    if isinstance(formula, P):
        return term(formula)
    parts = [_rebuilt(part, term, expand) for part in formula.parts]
    if not isinstance(formula, Marginalised):
        return Ratio(*parts) if isinstance(formula, Ratio) else product(parts)
    marginal = Marginalised(parts[0], expand(formula.summed), expand(formula.integrated))
    absent = [name for name in marginal.over if name not in marginal.body.free]
    if (name := absent[0] if absent else repeated(marginal.over)) is not None:
        fault = "though what is inside does not depend on it" if absent else "twice"
        raise JigoError(f"{formula} runs over {name!r} {fault}. Take that variable off the sum or integral.")
    return marginal
