"""What Parquet and big text files share while they stay on disk, as DuckDB relations."""

import glob
import os
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import duckdb
import numpy as np

from jigo.errors import JigoError
from jigo.memory import memory_limit
from jigo.tables.sources import option
from jigo.tables.totals import STEMS, Texts, Total, hints, summable, totals_in

# In rows: the start of a file, which shows what is usual in it, and how often a usual label occurs there.
HEAD, USUAL = 4096, 10
BYTES_PER_CELL = 50


def connect() -> Any:
    # A group-by that outgrows memory spills, and not into the working folder.
    spill = os.path.join(tempfile.gettempdir(), f"jigo-{os.urandom(8).hex()}")
    limit = f"{max(memory_limit() * 4 // 5, 100_000_000)}B"  # DuckDB's own share, and room for its buffers
    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": spill, "memory_limit": limit}
    )


def literal(path: str) -> str:
    return glob.escape(os.path.abspath(path))


def stacked(parts: Sequence[Any]) -> Any:
    """The rows of each in turn. By halves, since a query's depth has a limit."""
    half = len(parts) // 2
    return stacked(parts[:half]).union(stacked(parts[half:])) if half else parts[0]


def has_a_sum(sizes: Iterable[tuple[str, str]]) -> str:
    """SQL of each column's largest size and sum: whether one row could add up the others, even beside subtotals."""
    return " OR ".join(f"({most} NOT IN (0, 1) AND 4 * {most} >= abs({total}))" for most, total in sizes) or "false"


class Search:
    """For totals in files of one layout. The rule needs a file's whole columns, so cheaper questions come first.

    A total has a label that hints at it and is not usual in these files, or else is a large part of its file's sum.
    `labels` and `numbers` have the SQL of each column.
    """

    def __init__(
        self, relation: Any, labels: Mapping[str, str], numbers: Mapping[str, str], keys: Collection[str], files: int
    ) -> None:
        self._labels, self._numbers, self._keys, self._files = labels, numbers, keys, files
        head, values = self._columns(relation.limit(HEAD))
        self.has_found = bool(totals_in(head, values, keys, files))
        self.counts = {name: dict(zip(x.texts, np.bincount(x.codes).tolist(), strict=True)) for name, x in head.items()}
        self.summable = {numbers[name]: np.nan_to_num(values[name], posinf=0, neginf=0) for name in summable(values)}

    def may_hint(self, name: str, is_long: bool, is_text: bool = True) -> str:
        """SQL that is true wherever a label `hints`, and that DuckDB answers from a Parquet file's dictionaries.

        Of a long table, the columns that are no keys are read only beside a number above 99 in 100 of the first.
        """
        x = self._labels[name]
        tests = [f"{x} < '!'", *(f"contains(lower({x}), '{stem}')" for stem in STEMS)] * is_text
        large = [f"abs({field}::DOUBLE) > {_usual(each)}" for field, each in self.summable.items()]
        gate = f"({' OR '.join(large)}) AND " * bool(is_long and large and name not in self._keys)
        return f"{gate}({' OR '.join([f'{x} IS NULL', *tests])})"

    def suspects(self, name: str, cells: Iterable[str | None]) -> bool:
        """Whether a row with one of these labels could be a total."""
        labels = [(cell or "").strip() for cell in cells]
        return any(self.counts[name].get(x, 0) < USUAL for x in compress(labels, hints(labels)))

    def totals(self, relation: Any, rows: int, path: str) -> list[Total]:
        """In the relation of one file."""
        if rows > HEAD and rows * (len(self._labels) + len(self._numbers)) * BYTES_PER_CELL > memory_limit():
            raise JigoError(
                f"{path} may have rows of totals, and is too large to check in this machine's memory. "
                f"If it has none, use {option('totals', 'keep')}."
            )
        return totals_in(*self._columns(relation), self._keys, self._files)

    def _columns(self, relation: Any) -> tuple[dict[str, Texts], dict[str, np.ndarray]]:
        from pyarrow import compute

        fields = [f"coalesce(CAST({x} AS VARCHAR), '')" for x in self._labels.values()]
        fields += [f"coalesce(CAST({x} AS DOUBLE), 'NaN')" for x in self._numbers.values()]
        columns = relation.select(", ".join(f"{x} AS c{i}" for i, x in enumerate(fields))).to_arrow_table().columns
        coded = (compute.utf8_trim_whitespace(x).dictionary_encode().combine_chunks() for x in columns)
        labels = {
            name: Texts(x.indices.to_numpy(), x.dictionary.to_pylist())
            for name, x in zip(self._labels, coded, strict=False)
        }
        return labels, {name: x.to_numpy() for name, x in zip(self._numbers, columns[len(labels) :], strict=True)}


def _usual(x: np.ndarray) -> float:
    """A column of 0 and 1 has no large number."""
    return 1.0 if np.isin(x, (0, 1)).all() else float(np.quantile(abs(x), 0.99))
