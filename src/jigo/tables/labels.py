"""The labels along a plate, and how to find one."""

import datetime as dt
import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError
from jigo.tables.cells import Label, as_label, as_seen, identity, kind_of, shown
from jigo.tables.rules import option


class Labels(Sequence[Label]):
    """An immutable sequence of distinct labels. It equals a list or tuple of the same labels.

    `spelling`, such as "d.m.y", is how its dates were written. `is_kept`: labels that look alike are meant to differ.
    """

    __slots__ = ("_by_date", "_labels", "_positions", "is_kept", "spelling")
    _labels: tuple[Label, ...]
    _positions: dict[Any, int]

    def __init__(self, labels: Iterable[Any] = (), spelling: str = "", is_kept: bool = False) -> None:
        self.spelling, self.is_kept = spelling, is_kept
        self._by_date: dict[Any, int] | None = None
        if isinstance(labels, Labels):
            self._labels, self._positions = labels._labels, labels._positions
            return
        cells = tuple(labels)
        types = set(map(type, cells))
        plain = types <= {str, int} or (types == {dt.datetime} and {x.tzinfo for x in cells} <= {None, dt.UTC})
        self._labels = cells if plain else tuple(map(as_label, cells))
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
        return Labels(self._labels[index], self.spelling) if isinstance(index, slice) else self._labels[index]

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
        """Where a label is, or None. A date and its text find each other, be it "2024-03-01" or as it was written."""
        try:
            label = as_label(label)
        except JigoError:
            return None
        found = self._positions.get(identity(label))
        if found is not None or not self._labels:
            return found
        if isinstance(label, str) and isinstance(self[0], dt.date):
            return self._position_of_text(label)
        return self._dated().get(identity(label)) if isinstance(label, dt.date) and isinstance(self[0], str) else None

    def _position_of_text(self, text: str) -> int | None:
        from jigo.tables.dates import day_of, read_dates

        for read in (dt.datetime.fromisoformat, lambda x: read_dates([x], str, spelling=self.spelling).values[0]):
            with suppress(JigoError, ValueError):
                time = as_label(read(text))
                # A month is no name for one of its days.
                is_part = day_of(text).is_period and any(0 < (x - time).days < 7 for x in self._times_like(time))
                return None if is_part else self._positions.get(time)
        return None

    def _times_like(self, time: Any) -> Iterator[Any]:
        return (x for x in self._positions if kind_of(x) == kind_of(time))

    def _dated(self) -> dict[Any, int]:
        """The positions of the text labels that are dates, by those dates."""
        from jigo.tables.dates import day_of, read_dates

        if self._by_date is None:
            texts, self._by_date = [x for x in self._labels if isinstance(x, str) and day_of(x).dates], {}
            with suppress(JigoError):
                times = read_dates(texts, str).values
                by_date = {as_label(time): self._positions[x] for time, x in zip(times, texts, strict=True)}
                self._by_date = by_date if len(by_date) == len(texts) else {}
        return self._by_date

    def locate(self, label: Any, plate: str) -> int:
        """Where a label is. An unknown one raises, with the nearest labels as a hint."""
        found = self.position(label)
        if found is None:
            raise JigoError(f"{plate} has no label {shown(label)}. {suggestion(label, self, 'labels')}")
        return found

    def positions(self, other: "Labels") -> NDArray[np.intp]:
        """Where each label of `other` is, with -1 for the unknown."""
        if self and other and {isinstance(self[0], str), isinstance(other[0], str)} == {True, False}:
            return np.array([-1 if (at := self.position(label)) is None else at for label in other], np.intp)
        return np.array([self._positions.get(key, -1) for key in other._positions], np.intp)

    def lacking(self, texts: list[str]) -> list[str]:
        """Those that are not among its labels."""
        return [text for text in texts if text not in self._positions] if self._labels else texts

    @staticmethod
    def union(*labels: "Labels", plate: str) -> "Labels":
        """Every label of any of them, sorted."""
        distinct = {identity(label): label for label in chain(*labels)}
        examples = _example_by_kind(distinct.values())
        if len(examples) > 1:
            raise JigoError(f"The labels of {plate} mix {_described(examples)}. Convert its columns to one type.")
        spelling = next((each.spelling for each in labels if each.spelling), "")
        return Labels((distinct[key] for key in sorted(distinct)), spelling)

    def check_new(self, other: "Labels", column: str) -> None:
        """Raise where a label that is new in `other` looks like a mistake and not like a new group."""
        new = [label for label, at in zip(other, self.positions(other), strict=True) if at < 0]
        if not new or not self:
            return
        kinds = _example_by_kind(self)
        for kind, label in _example_by_kind(reversed(new)).items():
            if kind not in kinds:
                raise changed_type(column, _described(kinds), label)
        for group in () if other.is_kept else alike([*self, *new]):
            if old := [label for label in group if label in self]:
                check_alike(old, [label for label in group if label not in self], column)


def changed_type(column: str, before: str, label: Label) -> JigoError:
    now = _described(_example_by_kind([label]))
    remedy = "Convert it to the type that it had."
    if isinstance(label, dt.date) and before.startswith(("dates", "times")):
        remedy = "Give its times with their zone, as in 2026-01-31 14:30+09:00, in both or in neither."
    return JigoError(f"Column {column!r} held {before} in the fit, but now holds {now}. {remedy}")


def alike(labels: Iterable[Label]) -> list[list[str]]:
    """The groups of distinct labels that differ only in case, spaces or character width."""
    texts = [label for label in labels if isinstance(label, str)]
    loose = loosely("\0".join(texts)).split("\0")  # many times quicker than one by one
    if loose == texts:
        return []
    loose = loose if len(loose) == len(texts) else [loosely(text).replace("\0", "") for text in texts]
    groups = defaultdict(list)
    for key, text in zip(loose, texts, strict=True) if len(set(loose)) < len(texts) else ():
        groups[key].append(text)
    return [distinct for group in groups.values() if len(distinct := list(dict.fromkeys(group))) > 1]


def check_alike(old: Sequence[str], new: Sequence[str], column: str) -> None:
    """Of labels that are `alike`, raise if one that is new is not alone."""
    if not new or len(old) + len(new) < 2:
        return
    found = f"the labels {shown(new[0])} and {shown(new[-1])}, which differ"
    if old:
        found = f"the new label {shown(new[0])}, which differs from {' and '.join(map(shown, old))}"
    merge = f"If they are the same, use {option('labels', 'merge', 'data')}."
    raise JigoError(
        f"Column {column!r} has {found} only in case or spaces, or in the width of characters. "
        f"{merge if len(old) < 2 else 'Spell it as the one that it is.'} "
        f"If they differ, use {option('labels', 'keep', 'data')}."
    )


def suggestion(wanted: Any, known: Iterable[Any], noun: str) -> str:
    """A sentence that offers the nearest of the known names, or else lists some."""
    names = list(known)
    spellings = {loosely(str(name)): name for name in names}
    if nearest := difflib.get_close_matches(loosely(str(wanted)), spellings):
        return f"Did you mean {' or '.join(shown(spellings[match]) for match in nearest)}?"
    return f"Its {noun} are {_listed(names, 10)}." if names else f"It has no {noun}."


def loosely(text: str) -> str:
    return "".join(as_seen(text).casefold().split())


def _listed(labels: Sequence[Any], most: int) -> str:
    rest = f", ... ({len(labels)} in all)" if len(labels) > most else ""
    return ", ".join(map(shown, labels[:most])) + rest


def _example_by_kind(labels: Iterable[Label]) -> dict[str, Label]:
    return {kind_of(label): label for label in labels}


def _described(examples: dict[str, Label]) -> str:
    return " and ".join(f"{kind} (such as {shown(label)})" for kind, label in examples.items())
