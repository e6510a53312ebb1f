"""The labels along a plate, and how to find one."""

import datetime as dt
import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError
from jigo.tables.cells import Label, as_label, identity, kind_of, shown


class Labels(Sequence[Label]):
    """An immutable sequence of distinct labels. It equals a list or tuple of the same labels."""

    __slots__ = ("_labels", "_positions")

    def __init__(self, labels: Iterable[Any] = ()) -> None:
        cells = tuple(labels)
        plain = set(map(type, cells)) <= {str, int}
        self._labels: tuple[Label, ...] = cells if plain else tuple(map(as_label, cells))
        identities = cells if plain else tuple(map(identity, self._labels))
        self._positions = dict(zip(identities, range(len(cells)), strict=True))
        if len(self._positions) < len(cells):
            repeat = next(i for i, key in enumerate(identities) if self._positions[key] != i)
            raise JigoError(f"The label {shown(self[repeat])} is repeated. Give each label once.")

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Label]:
        return iter(self._labels)

    def __getitem__(self, index: Any) -> Any:
        return Labels(self._labels[index]) if isinstance(index, slice) else self._labels[index]

    def __contains__(self, label: object) -> bool:
        return self.position(label) is not None

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Labels):
            return self is other or self._positions == other._positions
        if isinstance(other, list | tuple):
            return list(self._positions) == list(map(identity, other))
        return NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self._positions))

    def __repr__(self) -> str:
        return f"Labels([{_listed(self._labels, 20)}])"

    def position(self, label: Any) -> int | None:
        """Where a label is, or None. A date may be asked for in ISO form, as "2024-03-01"."""
        try:
            found = self._positions.get(identity(as_label(label)))
            if found is None and isinstance(label, str):
                return self._positions.get(as_label(dt.datetime.fromisoformat(label)))
        except (JigoError, ValueError):
            return None
        return found

    def locate(self, label: Any, plate: str) -> int:
        """Where a label is. An unknown one raises, with the nearest labels as a hint."""
        found = self.position(label)
        if found is None:
            raise JigoError(f"{plate} has no label {shown(label)}. {suggestion(label, self, 'labels')}")
        return found

    def positions(self, other: "Labels") -> NDArray[np.intp]:
        """Where each label of `other` is, with -1 for the unknown."""
        return np.array([self._positions.get(key, -1) for key in other._positions], np.intp)

    @staticmethod
    def union(*labels: "Labels", plate: str) -> "Labels":
        """Every label of any of them, sorted."""
        distinct = {identity(label): label for label in chain(*labels)}
        examples = _example_by_kind(distinct.values())
        if len(examples) > 1:
            raise JigoError(f"The labels of {plate} mix {_described(examples)}. Convert its columns to one type.")
        return Labels(distinct[key] for key in sorted(distinct))

    def check_new(self, other: "Labels", column: str) -> None:
        """Raise where a label that is new in `other` looks like a mistake and not like a new group."""
        new = [label for label, at in zip(other, self.positions(other), strict=True) if at < 0]
        if not new or not self:
            return
        kinds = _example_by_kind(self)
        spellings = {loosely(label): label for label in self if isinstance(label, str)}
        for label in new:
            if kind_of(label) not in kinds:
                raise JigoError(
                    f"Column {column!r} held {_described(kinds)} in the fit, but now holds "
                    f"{_described(_example_by_kind([label]))}. Convert it to the type that it had."
                )
            if isinstance(label, str) and (known := spellings.get(loosely(label))) is not None:
                raise JigoError(
                    f"Column {column!r} has the new label {shown(label)}, which differs from {shown(known)} "
                    "only in case or spaces. Spell it as in the fit, or give a new group a distinct name."
                )


def suggestion(wanted: Any, known: Iterable[Any], noun: str) -> str:
    """A sentence that offers the nearest of the known names, or else lists some."""
    names = list(known)
    spellings = {loosely(str(name)): name for name in names}
    if nearest := difflib.get_close_matches(loosely(str(wanted)), spellings):
        return f"Did you mean {' or '.join(shown(spellings[match]) for match in nearest)}?"
    return f"Its {noun} are {_listed(names, 10)}." if names else f"It has no {noun}."


def loosely(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _listed(labels: Sequence[Any], most: int) -> str:
    rest = f", ... ({len(labels)} in all)" if len(labels) > most else ""
    return ", ".join(map(shown, labels[:most])) + rest


def _example_by_kind(labels: Iterable[Label]) -> dict[str, Label]:
    return {kind_of(label): label for label in labels}


def _described(examples: dict[str, Label]) -> str:
    return " and ".join(f"{kind} (such as {shown(label)})" for kind, label in examples.items())
