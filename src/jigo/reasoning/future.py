"""A model's graph with one more row, which is yet to be seen."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from jigo.errors import JigoError
from jigo.model import ROWS, Model
from jigo.reasoning.network import ANY, SAME, Link, Names, Network, NetworkNode


def with_future(network: Network, model: Model, new: Names) -> tuple[Network, dict[str, str]]:
    """The larger graph, and the name of each variable's copy. The row is in a new member of each plate in `new`."""
    if not model.responses:
        raise JigoError(f"The model {model.name} observes nothing, so it has no future observation. Call jg.observe.")
    for plate in new:
        if plate not in model.plates:
            raise JigoError(f"The model has no plate {plate!r}. Its plates are {', '.join(map(repr, model.plates))}.")
    future = _Future(network, model, _with_inner(network, {ROWS.name, *new}))
    copies: dict[str, NetworkNode] = {}
    waiting = list(model.responses)
    while waiting:
        if (name := waiting.pop()) not in copies:
            copies[name] = future.copy(network.nodes[name])
            waiting += [parent for parent in network.parents[name] if future.names[parent] in copies[name].parents]
    added = [copies[name] for name in network.nodes if name in copies]
    return Network([*network.nodes.values(), *added], network.labels), future.names


def _with_inner(network: Network, plates: set[str]) -> set[str]:
    """These plates and those nested in them, since a row of a new state is of a new county too."""
    inner = {pick.within for plate, pick in network.key_picks() if plate in plates}
    return plates if inner <= plates else _with_inner(network, plates | inner)


class _Future:
    def __init__(self, network: Network, model: Model, new: set[str]) -> None:
        self._network, self._model, self._new = network, model, new
        self._improper = {each.name for each in model.statements if each.distribution and not each.distribution.proper}
        suffix = "_new"
        while any(name + suffix in network.nodes for name in network.nodes):
            suffix += "_"
        self.names = {name: name + suffix for name in network.nodes}

    def copy(self, node: NetworkNode) -> NetworkNode:
        if node.tied in self._new or node.name in self._improper:
            plate = next(plate for plate in reversed(node.plates) if plate in self._new)
            raise JigoError(
                f"The prior of {node.name} gives a new {plate} no population to come from. "
                f"Give it a proper prior that is the same for every {plate}."
            )
        links = tuple(dict.fromkeys(each for link in node.links for each in self._links(link)))
        plates = tuple(plate for plate in node.plates if plate not in self._new)
        return replace(node, name=self.names[node.name], links=links, plates=plates, observed=node.kind == "input")

    def _links(self, link: Link) -> Iterator[Link]:
        """A copy's uses of this parent: its old members, its new one, or both."""
        parent = self._network.nodes[link.parent]
        pairs = list(zip(parent.plates, link.picks, strict=True))
        may_be_new, may_be_old = False, True
        for plate, pick in pairs:
            if plate in self._new and pick.how != "label":
                # Of two teams in a match, only one need be new.
                is_new = pick == SAME or (pick.how == "key" and len(self._model.plates[plate].columns) < 2)
                is_new |= parent.kind == "input"
                may_be_new |= is_new or plate != ROWS.name
                may_be_old &= not is_new
        picks = [(plate, ANY if pick.within in self._new else pick) for plate, pick in pairs]
        if may_be_old:
            yield Link(link.parent, tuple(pick for _, pick in picks))
        if may_be_new:
            yield Link(self.names[link.parent], tuple(pick for plate, pick in picks if plate not in self._new))
