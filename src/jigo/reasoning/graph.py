"""jg.Graph: what can be asked of a model's structure alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from jigo.display.diagram import Diagram, Vertex
from jigo.errors import JigoError
from jigo.model import Model
from jigo.model.binding import require_model
from jigo.reasoning.derivation import Derivation
from jigo.reasoning.deriving import derive
from jigo.reasoning.formulas import Equation, Expression, P, Separation, product, spelt
from jigo.reasoning.from_model import network_of
from jigo.reasoning.future import with_future
from jigo.reasoning.independence import IndependenceVerdict
from jigo.reasoning.members import unrolled
from jigo.reasoning.network import ANY, SAME, Link, Names, Network, NetworkNode, as_names, check_size, repeated

if TYPE_CHECKING:
    from jigo.reasoning.claims import ClaimVerdict

Variables = str | Iterable[str]


class Graph:
    """A directed acyclic graph of variables, from a dict of each one's parents or by `Graph.of(model)`.

    `observed` nodes are drawn shaded, `deterministic` ones are functions of their parents, and
    `discrete` ones are summed over. `plates` maps a plate's name to the nodes that repeat along it.
    A question may name a member of a plate, as in "a[Aitkin]".
    """

    def __init__(
        self,
        parents: Mapping[str, Variables],
        *,
        observed: Variables = (),
        deterministic: Variables = (),
        discrete: Variables = (),
        plates: Mapping[str, Variables] | None = None,
    ) -> None:
        if not isinstance(parents, Mapping) or not parents or not isinstance(plates, Mapping | None):
            raise JigoError(
                'jg.Graph takes a dict of each variable\'s parents, such as {"theta": [], "y": ["theta"]}, '
                'and plates as a dict such as {"row": ["y"]}. For a model, use jg.Graph.of(model).'
            )
        check_size(len(parents), 0)
        marks = {"observed": observed, "deterministic": deterministic, "discrete": discrete}
        marked = {mark: set(as_names(names, f"{mark}=")) for mark, names in marks.items()}
        within: dict[str, Names] = {}
        for plate in as_names(plates, "the plates"):
            for name in as_names((plates or {})[plate], f"the plate {plate!r}"):
                within[name] = (*within.get(name, ()), plate)
        nodes, edges = [], 0
        for name in as_names(parents, "the variables"):
            own, names = within.get(name, ()), as_names(parents[name], f"the parents of {name!r}")
            check_size(len(parents), edges := edges + len(names))
            links = tuple(Link(each, tuple(SAME if p in own else ANY for p in within.get(each, ()))) for each in names)
            is_observed, is_function, is_discrete = (name in each for each in marked.values())
            nodes.append(
                NetworkNode(name, links, "deterministic" if is_function else "random", own, is_observed, is_discrete)
            )
        self._network = Network(nodes)
        for name in sorted(set(within).union(*marked.values()).difference(parents)):
            raise self._network.unknown(name)

    @classmethod
    def of(cls, model: Model, future: bool = False, new: Variables = ()) -> Graph:
        """A model's own graph. `future` adds a row that is yet to be seen, whose response y is "y_new".

        `new` names the plates, such as "county", of which that row is a new member.
        """
        require_model(model)
        network, plates = network_of(model), as_names(new, "new=")
        return cls.of_network(with_future(network, model, plates)[0] if future or plates else network)

    @classmethod
    def of_network(cls, network: Network) -> Graph:
        graph = cls.__new__(cls)
        graph._network = network
        return graph

    @property
    def parents(self) -> dict[str, list[str]]:
        return {name: list(parents) for name, parents in self._network.parents.items()}

    @property
    def plates(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for node in self._network.nodes.values():
            for plate in node.plates:
                members.setdefault(plate, []).append(node.name)
        return members

    def factorisation(self) -> Equation:
        """The joint of the random variables, as a product of one factor for each."""
        network = self._network.substituted(keep=())
        inputs = network.of_kind("input")
        names = tuple(name for name in network.rank if network.nodes[name].kind != "input")
        return Equation(P(names, inputs), _factors(network, names))

    def markov_blanket(self, node: Variables) -> list[str]:
        """Its parents, its children and their other parents, looking through deterministic nodes."""
        return list(self._full_conditional(node)[0].given)

    def full_conditional(self, node: Variables) -> Equation:
        """Its distribution given everything else, up to a constant: the factors that mention it."""
        conditional, network, owners = self._full_conditional(node)
        network.refuse_predictors(conditional.of)
        return Equation(conditional, _factors(network, owners), proportional=True)

    def independent(self, left: Variables, right: Variables, given: Variables = ()) -> IndependenceVerdict:
        """Whether the graph implies left ⊥ right | given. The answer is truthy or falsy, and prints its reason.

        A model's factors and predictors are always given, unless the question is about them.
        """
        network, (a, b, conditions) = self._ask({"the left": left, "the right": right, "given=": given}, needed=2)
        inputs = set(network.of_kind("input"))
        if not inputs.isdisjoint(a) and not inputs.isdisjoint(b):
            raise JigoError("The model says nothing of how its predictors are related. Keep them on one side.")
        named = {*a, *b, *conditions}
        always = tuple(name for name in network.of_kind("input") + network.of_kind("factor") if name not in named)
        return IndependenceVerdict(network, Separation(a, b, conditions), always)

    def derive(self, target: Variables, given: Variables = (), after: Variables = ()) -> Derivation:
        """Derive p(target | given), down to the graph's factors and, for a prediction, a posterior.

        `after` names the conditions whose posterior is in hand, so that the rest are an update of it.
        """
        earlier = as_names(after, "after=")
        later = [name for name in as_names(given, "given=") if name not in earlier]
        network, (names, new, old) = self._ask({"the target": target, "given=": later, "after=": earlier})
        network.refuse_predictors(names)
        network = network.substituted(keep={*names, *old, *new})
        return derive(network, names, network.with_always(names, old + new), old)

    def check(self, claim: str) -> ClaimVerdict:
        """Whether the graph implies an identity, such as "p(y | D) = int p(y | theta) p(theta | D) d theta"."""
        from jigo.reasoning.claims import check

        return check(self._network, claim)

    def dot(self) -> str:
        return self._diagram().dot()

    def mermaid(self) -> str:
        return self._diagram().mermaid()

    def svg(self) -> str:
        return self._diagram().picture("svg").decode()

    def png(self) -> bytes:
        return self._diagram().picture("png")

    def draw(self, path: str | PathLike) -> None:
        """Write the graph in plate notation, as .svg, .png, .dot or .mmd (Mermaid)."""
        formats: dict[str, Callable] = {".svg": self.svg, ".png": self.png, ".dot": self.dot, ".mmd": self.mermaid}
        if (suffix := Path(path).suffix.lower()) not in formats:
            raise JigoError(f"A graph cannot be drawn as {str(path)!r}. End the name with {', '.join(formats)}.")
        content = formats[suffix]()
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)

    def __repr__(self) -> str:
        return "\n".join(
            spelt([node.name])
            + f" ← {spelt(node.parents)}" * bool(node.links)
            + f"  (per {spelt(node.plates)})" * bool(node.plates)
            for node in self._network.nodes.values()
        )

    def _repr_svg_(self) -> str | None:
        return self.svg() if self._diagram().is_drawable else None

    def _diagram(self) -> Diagram:
        nodes = self._network.nodes.values()
        vertices = [Vertex(node.name, node.kind, node.observed, node.plates) for node in nodes]
        return Diagram(vertices, list(self._network.dag.edges))

    def _full_conditional(self, node: Variables) -> tuple[P, Network, Iterable[str]]:
        """p(node | its blanket), its graph, and the variables whose factors mention the node."""
        network, [target] = self._ask({"the node": node})
        for name in target:
            if network.nodes[name].kind == "deterministic":
                raise JigoError(
                    f"{name!r} is a function of its parents, with no distribution of its own. Ask about those."
                )
        network = network.substituted(keep=())
        owners = {*target, *(child for name in target for child in network.dag[name])}
        blanket = owners.union(*(network.parents[name] for name in owners)).difference(target)
        return P(target, network.in_order(blanket)), network, owners

    def _ask(self, groups: Mapping[str, Variables], needed: int = 1) -> tuple[Network, list[Names]]:
        """The graph on which to answer, and each group's nodes in it. The first `needed` cannot be empty."""
        asked = {what: as_names(names, what) for what, names in groups.items()}
        for what in list(asked)[:needed]:
            if not asked[what]:
                raise JigoError(f"Name at least one variable as {what}.")
        network, nodes = unrolled(self._network, [name for names in asked.values() for name in names])
        found = {what: tuple(node for name in names for node in nodes[name]) for what, names in asked.items()}
        if (twice := repeated(node for names in found.values() for node in names)) is not None:
            places = " and in ".join(what for what, names in found.items() for name in names if name == twice)
            raise JigoError(f"{twice!r} is in {places}. A variable cannot be on both sides, so name it once.")
        return network, list(found.values())


def _factors(network: Network, names: Iterable[str]) -> Expression:
    return product(P((name,), network.parents[name]) for name in reversed(network.in_order(names)))


def derive_prediction(model: Model, response: Variables = (), new: Variables = ()) -> Derivation:
    """The derivation of a model's posterior predictive, for one more row. `new` is as in `Graph.of`."""
    names = as_names(response, "the response") or tuple(model.responses)
    network, copies = with_future(network_of(model), model, as_names(new, "new="))
    for name in names:
        if name not in model.responses:
            raise JigoError(f"{name!r} is not a response. The model observes {', '.join(model.responses)}.")
    return Graph.of_network(network).derive([copies[name] for name in names], given=model.responses)
