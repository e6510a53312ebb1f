"""The names in a question, such as a[Aitkin], and the graph in which they are nodes of their own.

A plate is split into the members that the question names and one block of all the others. Rows are
split likewise by their keys, since a row of one county says nothing directly about another.
"""

from __future__ import annotations

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from jigo.errors import JigoError
from jigo.model import ROWS
from jigo.reasoning.network import Link, Names, Network, NetworkNode, check_size

_MEMBER = re.compile(r"(.+?)\[(.+)\]", re.DOTALL)

# One label for each way in which a node is split, or None for all the labels that were not named.
CellLabels = tuple[str | None, ...]


class Split(NamedTuple):
    """A division of `plate`: by its own labels, or by those of the plate `by` that its column `key` holds."""

    plate: str
    by: str
    key: str = ""


def unrolled(network: Network, names: Iterable[str]) -> tuple[Network, dict[str, Names]]:
    """The graph on which to ask, and the nodes in it for which each name stands."""
    names = list(names)
    if all(name in network.nodes for name in names):
        return network, {name: (name,) for name in names}
    unrolling = _Unrolling(network, names)
    return unrolling.network(), {name: unrolling.select(name) for name in names}


class _Unrolling:
    def __init__(self, network: Network, names: list[str]) -> None:
        self._network = network
        self._keys = dict.fromkeys(Split(pick.within, plate, pick.value) for plate, pick in network.key_picks())
        self._asked = {name: self._parsed(name) for name in names}
        self._named: dict[str, dict[str | None, None]] = defaultdict(dict)
        for _, chosen in self._asked.values():
            for split, label in chosen.items():
                self._named[split.by] |= {} if label is None else {label: None}
        self._values = {plate: self._with_others(plate, labels) for plate, labels in self._named.items()}
        self._splits = {name: self._splits_of(node) for name, node in network.nodes.items()}
        self._size = sum(math.prod(len(self._values[each.by]) for each in splits) for splits in self._splits.values())
        check_size(self._size, 0)

    def network(self) -> Network:
        nodes, edges = [], 0
        for name, node in self._network.nodes.items():
            drawn_together: dict[CellLabels, list[Link]] = defaultdict(list)
            for cell in self._cells(name, {}):
                at = dict(zip(self._splits[name], cell, strict=True))
                links = [Link(each) for link in node.links for each in self._read(link, at)]
                # Members that are drawn together are written as a chain rule: each has all before it as parents.
                earlier = drawn_together[tuple(label for split, label in at.items() if split.plate != node.tied)]
                nodes.append(replace(node, name=self._name(name, cell), links=(*links, *earlier), plates=()))
                earlier.append(Link(nodes[-1].name))
                check_size(self._size, edges := edges + len(nodes[-1].links))
        return Network(nodes)

    def select(self, text: str) -> Names:
        name, chosen = self._asked[text]
        for split in chosen.keys() - self._splits[name]:
            raise JigoError(
                f"Without data, the graph cannot tell which {split.plate} has which {split.key}. "
                f"Name members either by {split.plate} or as in {text!r}, not both."
            )
        if any(label not in self._values[split.by] for split, label in chosen.items()):
            raise JigoError(f"{text!r} is empty, since the question names every label of its plate. Leave it out.")
        return tuple(self._name(name, cell) for cell in self._cells(name, chosen))

    def _parsed(self, text: str) -> tuple[str, dict[Split, str | None]]:
        nodes = self._network.nodes
        if text in nodes:
            return text, {}
        match = _MEMBER.fullmatch(text)
        if not match or match[1] not in nodes:
            raise self._network.unknown(match[1] if match else text)
        node = nodes[match[1]]
        keys = {split.key: split for split in self._keys if split.plate in node.plates}
        ways = {plate: Split(plate, plate) for plate in node.plates} | keys
        parts = [part.strip() for part in next(csv.reader([" ".join(match[2].splitlines())], skipinitialspace=True))]
        if len(node.plates) == 1 and parts[0].partition("=")[0].strip().removeprefix("other ") not in keys:
            parts = [match[2].strip()]
        chosen: dict[Split, str | None] = {}
        for part in parts:
            way, is_keyed, label = (each.strip() for each in part.partition("="))
            is_rest = part.startswith("other ") and part.removeprefix("other ") in ways
            if is_rest:
                way = part.removeprefix("other ")
            elif not (is_keyed and (way in ways or way.isidentifier())):
                way, label = next((plate for plate in node.plates if ways[plate] not in chosen), ""), part
            if way not in ways or ways[way] in chosen:
                per = f"takes at most one label for each of {', '.join(ways)}" if ways else "is in no plate"
                raise JigoError(f"{text!r} names no member: {node.name!r} {per}. Drop or correct {part!r}.")
            if way == ROWS.name and keys and not (is_rest or label.isdecimal()):
                example = f"{node.name}[{next(iter(keys))}={label}]"
                raise JigoError(f"{text!r} is no row, since rows go by number. For a group's rows, write {example!r}.")
            chosen[ways[way]] = None if is_rest else _unquoted(label)
        return node.name, chosen

    def _with_others(self, plate: str, named: Iterable[str | None]) -> list[str | None]:
        named = list(named)
        if plate not in self._network.labels:
            return [*named, None]
        labels, wanted = self._network.labels[plate], set(named)
        for label in labels:
            wanted.discard(str(label))
            if not wanted:
                return named + [None] * (len(named) < len(labels))
        shown = ", ".join(repr(label) for label, _ in zip(labels, range(10), strict=False))
        missing = next(label for label in named if label in wanted)
        raise JigoError(f"The plate {plate!r} has no label {missing!r}. Its labels start with {shown}.")

    def _splits_of(self, node: NetworkNode) -> list[Split]:
        by_key = {split.plate for name, chosen in self._asked.values() if name == node.name for split in chosen}
        own = [Split(plate, plate) for plate in node.plates if plate in self._values]
        plates = [
            plate for plate in node.plates if plate not in self._values and (node.kind != "input" or plate in by_key)
        ]
        return own + [split for split in self._keys if split.plate in plates and split.by in self._values]

    def _cells(self, name: str, chosen: dict[Split, str | None]) -> Iterator[CellLabels]:
        return product(*([chosen[each]] if each in chosen else self._values[each.by] for each in self._splits[name]))

    def _read(self, link: Link, at: dict[Split, str | None]) -> Iterator[str]:
        """The cells of a parent that the child's cell `at` reads."""
        picks = dict(zip(self._network.nodes[link.parent].plates, link.picks, strict=True))
        chosen: dict[Split, str | None] = {}
        for split in self._splits[link.parent]:
            pick = picks[split.plate]
            keyed = Split(pick.within, split.plate, pick.value)
            if pick.how == "same" and split in at:
                chosen[split] = at[split]
            elif pick.how == "key" and not split.key and keyed in at:
                chosen[split] = at[keyed]
            elif pick.how == "label" and not split.key:
                chosen[split] = pick.value if pick.value in self._named[split.by] else None
        return (self._name(link.parent, cell) for cell in self._cells(link.parent, chosen))

    def _name(self, name: str, cell: CellLabels) -> str:
        """A label goes bare only where its place tells its plate, so that the name reads back."""
        plates, parts = self._network.nodes[name].plates, []
        for at, (split, label) in enumerate(zip(self._splits[name], cell, strict=True)):
            way = split.key or split.plate
            is_bare = not split.key and plates[at] == way
            parts.append(f"other {way}" if label is None else label if is_bare else f"{way}={label}")
        return f"{name}[{', '.join(parts)}]" if parts else name


def _unquoted(label: str) -> str:
    return label[1:-1] if len(label) > 1 and label[0] == label[-1] and label[0] in "'\"" else label
