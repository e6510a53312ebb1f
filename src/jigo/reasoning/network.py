"""A checked directed acyclic graph of variables, some of which repeat along plates."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal, NamedTuple

from jigo.errors import JigoError
from jigo.extras import optional_import

MOST_NODES = 20_000
MOST_EDGES = 200_000

Names = tuple[str, ...]


class Pick(NamedTuple):
    """Which members of one of a parent's plates each member of the child reads.

    The "same" one, "any" of them, the one labelled `value`, or the one named by the key column
    `value`, which runs along the child's plate `within`.
    """

    how: Literal["same", "any", "label", "key"]
    value: str = ""
    within: str = ""


SAME, ANY = Pick("same"), Pick("any")


class Link(NamedTuple):
    """One use of a parent, with a pick for each of its plates."""

    parent: str
    picks: tuple[Pick, ...] = ()


@dataclass(frozen=True)
class NetworkNode:
    """An "input" is a column that a model reads and gives no distribution; a "factor" is a term of the likelihood.

    `tied` is the plate whose members are drawn together: in order, or as one vector.
    """

    name: str
    links: tuple[Link, ...] = ()
    kind: Literal["random", "deterministic", "input", "factor"] = "random"
    plates: Names = ()
    observed: bool = False
    discrete: bool = False
    tied: str | None = None

    @property
    def parents(self) -> Names:
        return tuple(dict.fromkeys(link.parent for link in self.links))


class Network:
    """`labels` holds the labels of those plates that have fixed ones."""

    def __init__(self, nodes: Sequence[NetworkNode], labels: Mapping[str, Collection] | None = None) -> None:
        check_size(len(nodes), sum(len(node.links) for node in nodes))

        nx = optional_import("networkx", "graphs")
        self.labels = labels or {}
        self.nodes = {node.name: node for node in nodes}
        if (twice := repeated(node.name for node in nodes)) is not None:
            raise JigoError(f"The name {twice!r} is repeated in this graph. Give each variable its own name.")
        self.parents = {node.name: node.parents for node in nodes}
        self.dag = nx.DiGraph()
        self.dag.add_nodes_from(self.nodes)
        for name, parents in self.parents.items():
            for parent in parents:
                if parent not in self.nodes:
                    raise self.unknown(parent, f", which {name!r} has as a parent")
                self.dag.add_edge(parent, name)
        written = {name: at for at, name in enumerate(self.nodes)}
        try:
            self.rank = {name: at for at, name in enumerate(nx.lexicographical_topological_sort(self.dag, written.get))}
        except nx.NetworkXUnfeasible:
            cycle = [parent for parent, _ in nx.find_cycle(self.dag)]
            raise JigoError(
                f"The graph has a cycle: {' → '.join(map(repr, [*cycle, cycle[0]]))}. "
                "No variable can be its own ancestor, so remove one of these edges."
            ) from None

    def unknown(self, name: str, where: str = "") -> JigoError:
        close = get_close_matches(name, self.nodes, n=1)
        listed = ", ".join(map(repr, list(self.nodes)[:12])) + ", …" * (len(self.nodes) > 12)
        remedy = f"Did you mean {close[0]!r}?" if close else f"Its variables are {listed}."
        return JigoError(f"The graph has no variable {name!r}{where}. {remedy}")

    def of_kind(self, kind: str) -> Names:
        return tuple(name for name, node in self.nodes.items() if node.kind == kind)

    def key_picks(self) -> list[tuple[str, Pick]]:
        """Each use of a key column, with the plate whose members it names."""
        links = (link for node in self.nodes.values() for link in node.links)
        pairs = (pair for link in links for pair in zip(self.nodes[link.parent].plates, link.picks, strict=True))
        return [(plate, pick) for plate, pick in pairs if pick.how == "key"]

    def in_order(self, names: Iterable[str]) -> Names:
        """With each parent before its children."""
        return tuple(sorted(names, key=self.rank.__getitem__))

    def above(self, names: Iterable[str]) -> set[str]:
        """These nodes and their ancestors."""
        import networkx as nx

        return set().union(*nx.bfs_layers(self.dag.reverse(copy=False), list(names)))

    def below(self, names: Iterable[str]) -> set[str]:
        """These nodes and their descendants."""
        import networkx as nx

        return set().union(*nx.bfs_layers(self.dag, list(names)))

    def determined_by(self, given: Iterable[str]) -> set[str]:
        """These nodes, and the deterministic ones that can be computed from them."""
        known = set(given)
        for name in self.in_order(self.of_kind("deterministic")):
            if known.issuperset(self.parents[name]):
                known.add(name)
        return known

    def with_always(self, target: Names, given: Names, factors: bool = True) -> Names:
        """These conditions, and those that go without saying: the factors, and the inputs that matter."""
        named = {*target, *given}
        given += tuple(name for name in self.of_kind("factor") if factors and name not in named)
        above = self.above(target + given) - named
        return given + tuple(name for name in self.of_kind("input") if name in above)

    def refuse_predictors(self, names: Iterable[str]) -> None:
        for name in names:
            if self.nodes[name].kind == "input":
                raise JigoError(
                    f"{name!r} is a predictor, to which the model gives no distribution. Use it as a condition."
                )

    def substituted(self, keep: Collection[str]) -> Network:
        """With each deterministic node outside `keep` replaced by its parents."""
        gone = set(self.of_kind("deterministic")).difference(keep)
        if not gone:
            return self
        parents: dict[str, Names] = {}
        for name in self.rank:
            sources = (source for each in self.parents[name] for source in (parents[each] if each in gone else [each]))
            parents[name] = tuple(dict.fromkeys(sources))
        kept = (node for name, node in self.nodes.items() if name not in gone)
        return Network([replace(node, links=tuple(map(Link, parents[node.name])), plates=()) for node in kept])


def check_size(nodes: int, edges: int) -> None:
    if nodes > MOST_NODES or edges > MOST_EDGES:
        raise JigoError(
            f"A graph may have {MOST_NODES:,} nodes and {MOST_EDGES:,} edges, and this one has more. "
            "Write repeated variables once, in a plate, and name only the members that the question needs."
        )


def repeated(names: Iterable[str]) -> str | None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None


def as_names(names: str | Iterable[str] | None, what: str) -> Names:
    """One name or several, as a user gave them."""
    if names is None:
        return ()
    listed = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
    for name in listed:
        if not isinstance(name, str) or not name:
            raise JigoError(f"Give {what} by name, as text, such as 'theta' or ['x', 'D'], not as {name!r}.")
    if (twice := repeated(listed)) is not None:
        raise JigoError(f"The name {twice!r} is repeated in {what}. Give it once.")
    return tuple(sorted(listed)) if isinstance(names, set | frozenset) else listed
