"""A model's graph, read from its formulas without any data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import ROWS, Model, Statement, Symbol, family_tree
from jigo.model.history import lagged_responses
from jigo.model.symbols import plates_of
from jigo.reasoning.network import ANY, SAME, Link, Names, Network, NetworkNode, Pick

ROW = ROWS.name


def network_of(model: Model) -> Network:
    if lagged := lagged_responses(model):
        raise JigoError(
            f"{lagged[0]} depends on its own past, or on another response's, and a graph here has one node for all its "
            "rows. Write the graph for a few steps, with jg.Graph({…})."
        )
    reader = _Reader(model)
    nodes = [reader.node(statement) for statement in model.statements]
    read = dict.fromkeys(parent for node in nodes for parent in node.parents)
    inputs = [
        NetworkNode(name, (), "input", reader.plates[name], observed=True) for name in read if name in reader.inputs
    ]
    labels = {name: plate.labels for name, plate in model.plates.items() if plate.labels is not None}
    return Network([*inputs, *nodes], labels)


class _Reading(NamedTuple):
    """The plates along which a formula runs, and the members of variables that it reads."""

    plates: Names = ()
    links: tuple[Link, ...] = ()


class _Reader:
    def __init__(self, model: Model) -> None:
        self.model, self.inputs = model, set[str]()
        self.plates: dict[str, Names] = {}
        self._kinds = {statement.name: statement.kind for statement in model.statements}
        self._matrices = {plate.matrix: name for name, plate in model.plates.items() if plate.matrix}
        self._readings: dict[Symbol, _Reading] = {}

    def node(self, statement: Statement) -> NetworkNode:
        name, formula, distribution = statement.name, statement.formula, statement.distribution
        if formula is not None:
            plates, links = self._read(formula)
            self.plates[name] = plates
            if statement.kind == "factor":
                return NetworkNode(name, links, "factor", plates, observed=True)
            # Later statements that use this formula get the derived quantity as their parent.
            if formula.args:
                self._readings[formula] = self._whole(name)
            return NetworkNode(name, links, "deterministic", plates)
        assert distribution is not None
        is_prior = statement.kind == "prior"
        plates = self.plates[name] = tuple(plate.name for plate in statement.per) if is_prior else (ROW,)
        is_joint = statement.ordered or (distribution.rank and plates and plates[-1] != ROW)
        tied = plates[-1] if is_joint else None
        parameters = [value for each in family_tree(distribution) for value in each.given.values()]
        reading = _joined(map(self._read, parameters))
        links = self._across(reading.links, [plate for plate in reading.plates if plate not in plates or plate == tied])
        return NetworkNode(name, links, "random", plates, not is_prior, distribution.discrete, tied)

    def _read(self, root: Symbol) -> _Reading:
        for x in ex.walk([root], lambda x: () if x in self._readings else x.args):
            if x not in self._readings:
                rule = getattr(self, f"_{x.op}", None) if isinstance(x.op, str) else None
                args = [self._readings[arg] for arg in x.args]
                self._readings[x] = rule(x, *args) if rule else _joined(args)
        return self._readings[root]

    def _whole(self, name: str) -> _Reading:
        return _Reading(self.plates[name], (Link(name, (SAME,) * len(self.plates[name])),))

    def _prior(self, x: Symbol) -> _Reading:
        return self._whole(x.detail)

    def _column(self, x: Symbol) -> _Reading:
        name = x.detail
        if self._kinds.get(name) != "observe":
            name += "_column" * (name in self._kinds)
            self.inputs.add(name)
        self.plates[name] = (ROW,)
        own = [self._matrices[x.detail]] if x.detail in self._matrices else []
        return _Reading((ROW, *own), self._whole(name).links)

    def _index(self, x: Symbol, array: _Reading, *keys: _Reading) -> _Reading:
        plates, links = list(array.plates), array.links
        indexed = list(zip([plate for plate in plates if plate != ROW], x.args[1:], keys, strict=False))
        for plate, key, reading in indexed:
            if key.op != "plate":
                links = self._repicked(links, [plate], lambda pick, key=key: _pick_of(key) if pick == SAME else ANY)
                at = plates.index(plate)
                plates[at : at + 1] = reading.plates
        both = _joined([_Reading((), links), *keys])
        return _Reading(_rows_first([*plates, *both.plates]), both.links)

    def _per(self, x: Symbol, column: _Reading, *others: _Reading) -> _Reading:
        plates = (*(plate.name for plate in plates_of(x)), *(plate for plate in column.plates if plate != ROW))
        return _Reading(plates, self._across(column.links, [ROW]) + _joined(others).links)

    def _scan(self, x: Symbol, *parts: _Reading) -> _Reading:
        """A step reads earlier steps, and what it carries may mix any of its plates."""
        plates, links = _joined([*parts, _Reading((x.detail.name,))])
        return _Reading(plates, self._across(links, plates if x.op == "scan" else [x.detail.name]))

    _lag = _cumsum = _scan

    def _matmul(self, x: Symbol, a: _Reading, b: _Reading) -> _Reading:
        left, right = ([plate for plate in each.plates if plate != ROW] for each in (a, b))
        # With no plate in common, one side is a list or an undeclared matrix, which takes the other's plate.
        guess = right[-1:] if ROW in b.plates else right[:1] or left[-1:]
        over = [plate for plate in left if plate in right][-1:] or guess
        plates = [plate for plate in a.plates + b.plates if plate not in over]
        return _Reading(_rows_first(plates), self._across(a.links + b.links, over))

    def _summary(self, x: Symbol, value: _Reading) -> _Reading:
        plate = x.detail[1]
        over = [plate.name] if plate else [ROW] if ROW in value.plates else value.plates
        plates = tuple(each for each in value.plates if each not in over)
        # A summary of the data is frozen at the first fit, so it is a constant.
        is_frozen = ROW not in plates and not any(each.op == "prior" for each in ex.walk([x]))
        return _Reading(plates, () if is_frozen else self._across(value.links, over))

    def _across(self, links: Iterable[Link], plates: Sequence[str]) -> tuple[Link, ...]:
        return self._repicked(links, plates, lambda _: ANY)

    def _repicked(self, links: Iterable[Link], plates: Sequence[str], change: Callable) -> tuple[Link, ...]:
        """With a change to each pick that varies along one of `plates`."""

        def changed(link: Link) -> Link:
            along = (
                own if pick == SAME else pick.within
                for own, pick in zip(self.plates[link.parent], link.picks, strict=True)
            )
            picks = (change(pick) if plate in plates else pick for plate, pick in zip(along, link.picks, strict=True))
            return Link(link.parent, tuple(picks))

        return tuple(dict.fromkeys(map(changed, links)))


def _pick_of(key: Symbol) -> Pick:
    if key.op == "label":
        return Pick("label", str(key.detail))
    if key.op == "column":
        return Pick("key", key.detail, ROW)
    if key.op == "per" and key.args[0].op == "column":
        return Pick("key", key.args[0].detail, key.detail.name)
    return ANY


def _joined(readings: Iterable[_Reading]) -> _Reading:
    parts = list(readings)
    widest_first = sorted(parts, key=lambda part: -len(part.plates))
    links = dict.fromkeys(link for part in parts for link in part.links)
    return _Reading(_rows_first(plate for part in widest_first for plate in part.plates), tuple(links))


def _rows_first(plates: Iterable[str]) -> Names:
    return tuple(sorted(dict.fromkeys(plates), key=lambda plate: plate != ROW))
