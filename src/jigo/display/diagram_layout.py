"""Where the nodes, arrows and plates of a diagram go, in points, with y running down.

Nodes lie in layers, each parent above its children. Nodes with the same plates share a lane, and a
plate's box covers a run of lanes. A linear programme then makes the arrows as upright as it can
while it keeps every box round its own members and clear of all others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from itertools import accumulate, combinations, groupby, islice, pairwise, permutations
from statistics import fmean
from typing import TYPE_CHECKING

import networkx as nx
from scipy.optimize import linprog
from scipy.sparse import dok_array

if TYPE_CHECKING:
    from jigo.display.diagram import Diagram


NODE_HEIGHT = 36
_GAP, _MARGIN, _LABEL, _TALLEST = 16, 10, 15, 400
_SWEEPS = 6

Point = tuple[float, float]


@dataclass(eq=False)
class Box:
    plate: str
    members: set[str]
    lanes: range
    layers: range
    # Boxes within it, or across it, that its edges must clear.
    depth: int = 1
    left: float = 0
    right: float = 0
    top: float = 0
    bottom: float = 0


class DiagramLayout:
    """`routes` holds the points through which each arrow passes, from centre to centre."""

    def __init__(self, diagram: Diagram, widths: Mapping[str, float], measure: Callable[[str], float]) -> None:
        self._widths = widths
        self._layer = _layers(diagram)
        chains = {
            (a, b): [a, *((a, b, at) for at in range(self._layer[a] + 1, self._layer[b])), b] for a, b in diagram.arrows
        }
        self._layer |= {bend: bend[2] for chain in chains.values() for bend in chain[1:-1]}
        self._graph = nx.Graph(pair for chain in chains.values() for pair in pairwise(chain))
        self._graph.add_nodes_from(self._layer)
        lanes = _lanes(diagram)
        self._lane: dict[Hashable, int] = {
            v.name: lanes.index(frozenset(v.plates)) for v in diagram.vertices if v.plates
        }
        self.boxes = self._boxes(lanes)
        self._rows = self._ordered(len(lanes))
        x = self._across(measure)
        y = self._down(x)
        self.centres: dict[str, Point] = {name: (x[name], y[self._layer[name]]) for name in widths}
        self.routes: dict[tuple[str, str], list[Point]] = {}
        for (a, b), chain in chains.items():
            # An arrow runs straight down through each layer that it crosses, so as to miss the nodes there.
            bends = [
                (x[bend], y[self._layer[bend]] + side * NODE_HEIGHT / 2) for bend in chain[1:-1] for side in (-1, 1)
            ]
            self.routes[a, b] = [self.centres[a], *bends, self.centres[b]]
        for box in self.boxes:
            box.left, box.right = x[box, "left"], x[box, "right"]
            box.top = y[box.layers[0]] - NODE_HEIGHT / 2 - box.depth * _MARGIN * 0.7
            box.bottom = y[box.layers[-1]] + NODE_HEIGHT / 2 + box.depth * (_LABEL + 3)

    def _down(self, x: Mapping) -> list[float]:
        """Layers leave room for the boxes between them, and more where a flat arrow would graze other nodes."""
        deepest = max((box.depth for box in self.boxes), default=0)
        pitches = [NODE_HEIGHT + max(36.0, 12 + deepest * (_MARGIN + _LABEL))] * (len(self._rows) - 1)
        for a, b in self._graph.edges:
            upper = min(self._layer[a], self._layer[b])
            pitches[upper] = max(pitches[upper], min(0.55 * abs(x[a] - x[b]), _TALLEST))
        return [0, *accumulate(pitches)]

    def _boxes(self, lanes: list[frozenset[str]]) -> list[Box]:
        boxes = []
        for plate in sorted(set().union(*lanes)):
            for run in _runs(lanes, plate):
                members = {name for name in self._widths if self._lane.get(name) in run}
                layers = [self._layer[name] for name in members]
                boxes.append(Box(plate, members, run, range(min(layers), max(layers) + 1)))
        boxes.sort(key=lambda box: len(box.members))
        for inner, outer in combinations(boxes, 2):
            if inner.members & outer.members:
                outer.depth = max(outer.depth, inner.depth + 1)
        return boxes

    def _ordered(self, lanes: int) -> list[list]:
        """Each layer from left to right, with every node near the mean place of its neighbours."""
        rows: list[list] = [[] for _ in range(max(self._layer.values()) + 1)]
        for item, layer in self._layer.items():
            rows[layer].append(item)
        plated, place = set(self._lane), {}

        def arrange(row: list, wish: Mapping) -> None:
            # What is in no plate goes to the side that it leans to.
            self._lane |= {item: -1 if wish[item] < 0.5 else lanes for item in row if item not in plated}
            row.sort(key=lambda item: (self._lane[item], wish[item]))
            place.update({item: (at + 0.5) / len(row) for at, item in enumerate(row)})

        for row in rows:
            arrange(row, {item: at / len(row) for at, item in enumerate(row)})
        for sweep in range(_SWEEPS):
            step = 1 if sweep % 2 else -1
            for layer in range(len(rows))[::-step]:
                near = {i: [place[n] for n in self._graph[i] if self._layer[n] == layer + step] for i in rows[layer]}
                arrange(rows[layer], {item: fmean(places or [place[item]]) for item, places in near.items()})
        return rows

    def _across(self, measure: Callable[[str], float]) -> dict:
        def half(item: Hashable) -> float:
            return self._widths[item] / 2 if isinstance(item, str) else 0

        # Each (a, b, distance) keeps b at least that far to the right of a.
        apart: list[tuple] = [(a, b, half(a) + half(b) + _GAP) for row in self._rows for a, b in pairwise(row)]
        for box in self.boxes:
            left, right = (box, "left"), (box, "right")
            apart.append((left, right, measure(box.plate) + 2 * _MARGIN))
            for item in (item for layer in box.layers for item in self._rows[layer]):
                if item in box.members:
                    margin = half(item) + box.depth * _MARGIN
                    apart += [(left, item, margin), (item, right, margin)]
                else:
                    pair = (item, left) if self._lane[item] < box.lanes[0] else (right, item)
                    apart.append((*pair, half(item) + _MARGIN))
        for a, b in permutations(self.boxes, 2):
            if a.lanes[-1] < b.lanes[0] and set(a.layers) & set(b.layers):
                apart.append(((a, "right"), (b, "left"), _MARGIN))
            elif a.depth < b.depth and a.members <= b.members:
                apart += [((b, "left"), (a, "left"), _MARGIN), ((a, "right"), (b, "right"), _MARGIN)]
        costs: dict[Hashable, float] = defaultdict(float, dict.fromkeys(self._layer, 0.0))
        for box in self.boxes:
            costs[box, "left"], costs[box, "right"] = -1, 1
        rules = list(apart)
        # Each piece of an arrow costs the distance between two bounds on its ends.
        for piece in self._graph.edges:
            costs[piece, "from"], costs[piece, "to"] = -1, 1
            rules += [rule for end in piece for rule in (((piece, "from"), end, 0), (end, (piece, "to"), 0))]
        index = {key: at for at, key in enumerate(costs)}
        matrix = dok_array((len(rules), len(index)))
        for row, (first, second, _) in enumerate(rules):
            matrix[row, index[first]], matrix[row, index[second]] = 1, -1
        solution = linprog(list(costs.values()), matrix, [-distance for *_, distance in rules])
        return self._centred(dict(zip(index, solution.x, strict=True)), apart)

    def _centred(self, x: dict, apart: list[tuple]) -> dict:
        """Move each node towards the mean of its neighbours, as far as there is room."""
        before, after = defaultdict(list), defaultdict(list)
        for a, b, distance in apart:
            before[b].append((a, distance))
            after[a].append((b, distance))
        for _ in range(_SWEEPS):
            for item in (item for row in self._rows for item in row if self._graph[item]):
                wish = fmean(x[each] for each in self._graph[item])
                wish = max([wish, *(x[a] + distance for a, distance in before[item])])
                x[item] = min([wish, *(x[b] - distance for b, distance in after[item])])
        return x


def _layers(diagram: Diagram) -> dict:
    """Each node below all of its parents, and then as close above its children as it can be."""
    graph = nx.DiGraph()
    graph.add_nodes_from(vertex.name for vertex in diagram.vertices)
    graph.add_edges_from(diagram.arrows)
    layer = {name: at for at, names in enumerate(nx.topological_generations(graph)) for name in names}
    for name in reversed(list(layer)):
        layer[name] = min((layer[child] - 1 for child in graph[name]), default=layer[name])
    return {name: layer[name] for name in graph}


def _lanes(diagram: Diagram) -> list[frozenset[str]]:
    """The sets of plates, in the order that breaks the fewest plates into several boxes."""
    lanes = sorted(dict.fromkeys(frozenset(vertex.plates) for vertex in diagram.vertices if vertex.plates), key=sorted)
    plates = set().union(*lanes)
    orders = map(list, islice(permutations(lanes), 720))
    return min(orders, key=lambda order: sum(len(_runs(order, plate)) for plate in plates))


def _runs(lanes: list[frozenset[str]], plate: str) -> list[range]:
    runs = (list(run) for inside, run in groupby(range(len(lanes)), lambda at: plate in lanes[at]) if inside)
    return [range(run[0], run[-1] + 1) for run in runs]
