"""Statistics that add up over the rows of each cell, in any order and in any batches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from jigo import expr as ex
from jigo.expr import Expr
from jigo.model import Factor, Variable
from jigo.records import record
from jigo.statistics.factors import Case

Arrays = dict[str, np.ndarray]
DensityTerms = Sequence[Variable | Factor]


class ImpossibleRow(Exception):
    """The row numbered `args[0]` has a likelihood of 0 whatever the unknowns are."""


@record
class Accumulator:
    """A *cell* is a set of rows whose parameters are the same function of the unknowns, but for known factors.

    Each of `arrays` has an entry for each *pseudo-row*, which stands for some rows of the cell `arrays["cell"]`.
    Saved files hold the arrays by name. `log_constant` is the part of the rows' log likelihood with no unknown in it.
    """

    arrays: Arrays
    log_constant: float

    @classmethod
    def of_arrays(cls, cell: np.ndarray, copies: np.ndarray, log_constants: ex.Value, **arrays: np.ndarray) -> Self:
        """A pseudo-row for each row that has any copies. `log_constants` are for one copy."""
        arrays["cell"] = cell
        if not (is_there := copies > 0).all():
            arrays, log_constants = (
                {name: x[is_there] for name, x in arrays.items()},
                np.where(is_there, log_constants, 0),
            )
        if not np.isfinite(total := float((copies * log_constants).sum())):
            raise ImpossibleRow(int(np.argmin(np.isfinite(log_constants))))
        return cls(arrays, total)

    def __add__(self, other: Self) -> Self:
        """The rows of both, which number their cells alike. They take less room once `merged`."""
        arrays = {name: np.concatenate([x, other.arrays[name]]) for name, x in self.arrays.items()}
        return type(self)(arrays, self.log_constant + other.log_constant)

    def renumbered(self, numbers: np.ndarray) -> Self:
        """With cell k as cell numbers[k]. Cells that get the same number are pooled."""
        return replace(self, arrays=self.arrays | {"cell": numbers[self.arrays["cell"]]})

    def merged(self) -> Self:
        """One pseudo-row for each cell, in order."""
        cells, places = np.unique(self.arrays["cell"], return_inverse=True)

        def totals(x: np.ndarray) -> np.ndarray:
            return np.bincount(places, x, len(cells)) if x.ndim == 1 else np.column_stack([*map(totals, x.T)])

        return replace(self, arrays={name: cells if name == "cell" else totals(x) for name, x in self.arrays.items()})

    def terms(self, example: Variable) -> DensityTerms:
        """Once merged, terms that add up to the rows' log likelihood, constant included.

        `example` has one row for each cell, whose parameters are the cell's, with no known factor.
        """
        raise NotImplementedError

    def column(self, name: str, example: Variable) -> Expr:
        """One of the arrays, along the example's axes."""
        return ex.known(values := self.arrays[name], example.axes[: values.ndim])

    def constant(self, example: Variable, included: ex.Value = 0.0) -> Factor:
        """The rows' constant, less those that the pseudo-rows' own density includes."""
        return Factor(example.name, ex.known(self.log_constant - np.sum(included)))


class Repeats(Accumulator):
    """For any family: the rows of a cell are the same in everything, their value too, and so are only counted."""

    @classmethod
    def of(cls, cell: np.ndarray, copies: np.ndarray) -> Self:
        return cls.of_arrays(cell, copies, 0.0, count=copies)

    def terms(self, example: Variable) -> DensityTerms:
        return [Case.of(example, self.column("count", example)), self.constant(example)]
