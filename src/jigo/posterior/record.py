"""All that a posterior knows of its data, as plain arrays, labels, numbers and text."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from jigo.records import record
from jigo.tables.stored import Columns


@dataclass(frozen=True)
class Batch:
    """One table that a posterior was given: the id that came with it, if any, and its number of rows."""

    id: str | None
    rows: int


@record
class Statistics:
    """What is kept of one response in place of its rows.

    Each of `arrays` has an entry for each pseudo-row, and `arrays["cell"]` names that one's row of the record.
    `log_constant` is the part of the rows' log likelihood that has no unknown in it. `digest` is a hash of the
    response's values, in any order, below 2⁶⁴.
    """

    arrays: dict[str, np.ndarray]
    log_constant: float
    digest: int


@record
class Record:
    """Without `counts`, the columns hold every row. With them, row i is one example of a cell of counts[i] rows.

    `frozen` holds the summaries of the first fit, by their places in `splitting.summaries_of(model)`, and each
    timeline's step, by its name. `groups` holds each second table, by its key column.
    """

    columns: Columns
    frozen: dict[int | str, np.ndarray]
    batches: tuple[Batch, ...] = ()
    counts: np.ndarray | None = None
    statistics: dict[str, Statistics] = field(default_factory=dict)
    groups: dict[str, Columns] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(batch.rows for batch in self.batches)
