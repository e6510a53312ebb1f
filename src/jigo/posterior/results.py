"""Quantities by name: what a posterior and a prediction both are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jigo.errors import JigoError
from jigo.posterior.export import draws_frame
from jigo.posterior.quantity import Quantity
from jigo.posterior.summary import Summary
from jigo.posterior.world import World
from jigo.tables.labels import suggestion


class UnknownName(JigoError, KeyError):
    __str__ = JigoError.__str__


class Results(Mapping[str, Quantity]):
    _world: World

    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)
        self._quantities: dict[str, Quantity] = {}

    def _quantity(self, name: str) -> Quantity:
        raise NotImplementedError

    def _about(self) -> tuple[str, list[str]]:
        """A title for its summary, and notes to go under it."""
        raise NotImplementedError

    def __getitem__(self, name: str) -> Quantity:
        if name not in self._quantities:
            self._quantities[name] = self._quantity(name)
        return self._quantities[name]

    def _no_such(self, name: object, hint: str = "") -> UnknownName:
        return UnknownName(f"There is no variable {name!r} here. {hint or suggestion(name, self._names, 'variables')}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    __eq__, __hash__ = object.__eq__, object.__hash__  # type: ignore[assignment]

    def summary(self, *names: str, prob: float = 0.95) -> Summary:
        """A table of the named variables, by default of all."""
        if wrong := [name for name in names if not isinstance(name, str)]:
            raise JigoError(f'summary takes names, not {wrong[0]!r}. Write summary("a", "b", prob=0.9).')
        return Summary([self[name] for name in names or self._names], prob, *self._about())

    def to_frame(self, backend: str = "pandas") -> Any:
        """The draws as a "pandas", "polars" or "pyarrow" table: a row for each draw, a column for each element."""
        return draws_frame(self, self._world.shape, backend)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
