"""Conditional independence by d-separation, with the paths that are the reason for it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from jigo.display import Block, Document, Maths, Paragraph
from jigo.display.view import View
from jigo.reasoning.formulas import Separation, spelt
from jigo.reasoning.network import Names, Network

_PATHS_SHOWN = 4
# A node, and the way in which a path was going when it came there: "up" an edge or "down" one.
_Visit = tuple[str, str]
_START = ("", "start")


class IndependenceVerdict(View):
    """True if the graph implies the independence. If it does not, `path` is an open path between the two sides."""

    def __init__(self, network: Network, statement: Separation, always: Names = ()) -> None:
        self.statement = statement
        self._network, self._always = network, always
        # Whatever can be computed from the conditions is a condition too.
        self._known = network.determined_by(statement.given + always)
        self._left, self._right = ([name for name in side if name not in self._known] for side in statement[:2])
        self.path = _open_path(network, self._left, self._right, self._known)

    def __bool__(self) -> bool:
        return self.path is None

    def _shown(self) -> Document:
        if self.path is None:
            return Document([Paragraph(f"{self.statement} holds."), *self._why_blocked()])
        reasons = [reason for at in range(len(self.path)) if (reason := self._why_open(self.path, at))]
        if len(self.path) == 2 and not reasons:
            reasons = ["Nothing can block an edge."]
        elif not reasons:
            reasons = ["It has no collider, and nothing on it is given."]
        verdict = Paragraph(f"{self.statement} does not follow from the graph. This path is open:")
        return Document([verdict, Maths(self._drawn(self.path)), Paragraph(" ".join(reasons))])

    def _why_open(self, path: Names, at: int) -> str:
        import networkx as nx

        name, nodes = path[at], self._network.nodes
        if at and nodes[name].tied and name.partition("[")[0] == path[at - 1].partition("[")[0]:
            return f"{spelt(path[at - 1 : at + 1])} are drawn together, in order or as one vector."
        if not self._is_collider(path, at):
            return ""
        if nodes[name].kind == "factor":
            return f"{spelt([name])} is a factor, which is an observed collider of all that it mentions."
        if name in self._known:
            return f"{spelt([name])} is a collider, and is {self._how_known(name)}."
        seen = next(child for _, child in nx.bfs_edges(self._network.dag, name) if child in self._known)
        return f"{spelt([name])} is a collider, and its descendant {spelt([seen])} is {self._how_known(seen)}."

    def _why_blocked(self) -> Iterator[Block]:
        import networkx as nx

        if fixed := [name for side in self.statement[:2] for name in side if name in self._known]:
            yield Paragraph(f"What is given determines {spelt(fixed)}, and a constant is independent of everything.")
        if not self._left or not self._right:
            return
        skeleton, end = nx.Graph(self._network.dag.edges), ("", "end")
        skeleton.add_edges_from([*((_START, name) for name in self._left), *((name, end) for name in self._right)])
        lines: list[Block] = []
        while len(lines) < _PATHS_SHOWN and nx.has_path(skeleton, _START, end):
            path = tuple(nx.shortest_path(skeleton, _START, end)[1:-1])
            at = next(at for at in range(1, len(path) - 1) if self._blocks(path, at))
            why = (
                self._how_known(path[at]) if path[at] in self._known else "a collider with nothing given at or below it"
            )
            lines.append(Maths(f"{self._drawn(path)}    {spelt([path[at]])} is {why}"))
            skeleton.remove_edge(path[at], path[at + 1])
        yield Paragraph("Every path between them is blocked, as these are:" if lines else "No path joins them.")
        yield from lines

    @cached_property
    def _opened(self) -> set[str]:
        return self._network.above(self._known)

    def _is_collider(self, path: Names, at: int) -> bool:
        parents = self._network.parents[path[at]]
        return 0 < at < len(path) - 1 and path[at - 1] in parents and path[at + 1] in parents

    def _blocks(self, path: Names, at: int) -> bool:
        return path[at] not in self._opened if self._is_collider(path, at) else path[at] in self._known

    def _how_known(self, name: str) -> str:
        if name in self.statement.given:
            return "given"
        return "always given" if name in self._always else "determined by what is given"

    def _drawn(self, path: Names) -> str:
        arrows = (" → " if self._network.dag.has_edge(a, b) else " ← " for a, b in pairwise(path))
        return spelt(path[:1]) + "".join(arrow + spelt([name]) for arrow, name in zip(arrows, path[1:], strict=True))


def relevant(network: Network, target: Names, given: Names) -> tuple[Names, set[str]]:
    """The conditions that p(target | given) depends on, and the other ancestors that open paths reach."""
    reached = {name for (name, _), _ in _open_walks(network, target, (), set(given))}
    return tuple(name for name in given if name in reached), reached.difference(target, given)


def _open_path(network: Network, left: list[str], right: list[str], known: set[str]) -> Names | None:
    ends, came_from = set(right), {}
    for visit, before in _open_walks(network, left, right, known):
        came_from[visit] = before
        if visit[0] in ends:
            path = []
            while visit != _START:
                path.append(visit[0])
                visit = came_from[visit]
            return tuple(reversed(path))
    return None


def _open_walks(
    network: Network, left: Sequence[str], right: Sequence[str], known: set[str]
) -> Iterator[tuple[_Visit, _Visit]]:
    """Each visit that an open path from `left` makes, nearest first, with the visit before it.

    This is the Bayes ball (Shachter, 1998). networkx has it too, but gives only the verdict, with no path.
    """
    # An open path never leaves the ancestors of its ends and of the conditions.
    opened = network.above(known)
    inside = opened | network.above([*left, *right])
    queue, seen = deque(((name, "up"), _START) for name in left), set()
    while queue:
        visit, before = queue.popleft()
        if visit in seen:
            continue
        seen.add(visit)
        yield visit, before
        name, way = visit
        if (name in opened) if way == "down" else (name not in known):
            queue.extend(((parent, "up"), visit) for parent in network.parents[name])
        if name not in known:
            queue.extend(((child, "down"), visit) for child in network.dag.successors(name) if child in inside)
