"""Quantities by name: what a posterior and a prediction both are."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.posterior.by_label import element_labels, element_text
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.export import data_frame
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.observed import Observed
from jigo.posterior.quantity import Quantity
from jigo.posterior.summary import Summary
from jigo.tables.labels import suggestion


class UnknownName(JigoError, KeyError):
    __str__ = JigoError.__str__


class Results(Mapping[str, Quantity]):
    """A mapping from name to `Quantity`, all drawn jointly from one `graph`."""

    def __init__(self, names: Sequence[str], graph: DrawGraph, observed: Observed | None = None) -> None:
        self._names, self.graph, self._observed = list(names), graph, observed
        self._quantities: dict[str, Quantity] = {}

    def _marginals(self, name: str) -> Marginals:
        raise NotImplementedError

    @property
    def about(self) -> tuple[str, list[str]]:
        """A title for its summary, and notes to go under it."""
        raise NotImplementedError

    def __getitem__(self, name: str) -> Quantity:
        if name not in self._quantities:
            self._quantities[name] = Quantity(self._marginals(name), self._observed)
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
        return Summary([self[name].marginals for name in names or self._names], prob, *self.about, bool(names))

    def to_frame(self, backend: str = "pandas") -> Any:
        """The draws as a "pandas", "polars" or "pyarrow" table: a row for each draw, a column for each element."""
        chain, draw = np.indices(self.graph.shape).reshape(2, -1)
        columns: dict[str, Any] = {".chain": chain, ".draw": draw}
        if self.graph.is_approximate:
            columns[".approximation"] = ["laplace"] * len(chain)
        for name, quantity in self.items():
            draws = quantity.draws.reshape(len(chain), math.prod(quantity.shape))
            for label, values in zip(element_labels(quantity.marginals.value.axes), draws.T, strict=True):
                if (column := element_text(name, label)) in columns:
                    raise JigoError(f"Two columns would be named {column}. Rename one of them, or use .draws.")
                columns[column] = values.tolist() if values.dtype == object else values
        return data_frame(columns, backend)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
