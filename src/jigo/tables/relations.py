"""What Parquet and big text files share while they stay on disk, as DuckDB relations."""

import glob
import os
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import duckdb
import numpy as np

from jigo.errors import JigoError
from jigo.memory import memory_limit
from jigo.tables.columns import Coded
from jigo.tables.numbers import to_amounts
from jigo.tables.totals import HEAD, STEMS, Texts, Total, require_room, summable, totals_in, usual_size


def connect() -> Any:
    # A group-by that outgrows memory spills, and not into the working folder.
    spill = os.path.join(tempfile.gettempdir(), f"jigo-{os.urandom(8).hex()}")
    limit = f"{max(memory_limit() * 4 // 5, 100_000_000)}B"  # DuckDB's own share, and room for its buffers
    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": spill, "memory_limit": limit}
    )


def quoted(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def scanned(connection: Any, function: str, paths: Iterable[str], options: str, virtual: str) -> Any:
    """The files' columns, and then some `virtual` ones. DuckDB 1 gives those only to a query."""
    listed = ", ".join(quoted(glob.escape(os.path.abspath(path))) for path in paths)
    return connection.sql(f"SELECT *, {virtual} FROM {function}([{listed}], hive_partitioning = false, {options})")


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
    `labels` and `numbers` have the SQL of each column, and `written` that of text which may be amounts of money.
    """

    def __init__(
        self,
        relation: Any,
        labels: Mapping[str, str],
        numbers: Mapping[str, str],
        keys: Collection[str],
        files: int,
        written: Mapping[str, str] | None = None,
    ) -> None:
        self._written, self._spelt = written or {}, set[str]()
        self._labels, self._numbers, self._keys, self._files = labels, numbers, keys, files
        head, values = self._columns(relation.limit(HEAD))
        self.has_found = bool(totals_in(head, values, keys, files))
        self.counts = {name: x.counts() for name, x in head.items()}
        self.summable = {
            numbers[name]: np.nan_to_num(values[name], posinf=0, neginf=0)
            for name in summable(values)
            if name not in self._spelt
        }

    def may_hint(self, name: str, is_long: bool, is_text: bool = True) -> str:
        """SQL that is true wherever a label `hints`, and that DuckDB answers from a Parquet file's dictionaries.

        Of a long table, the columns that are no keys are read only beside a number above 99 in 100 of the first.
        """
        x = self._labels[name]
        tests = [f"{x} < '!'", *(f"contains(lower({x}), '{stem}')" for stem in STEMS)] * is_text
        large = [f"abs({field}::DOUBLE) > {usual_size(each)}" for field, each in self.summable.items()]
        gate = f"({' OR '.join(large)}) AND " * bool(is_long and large and name not in self._keys)
        return f"{gate}({' OR '.join([f'{x} IS NULL', *tests])})"

    def totals(self, relation: Any, rows: int, path: str) -> list[Total]:
        """In the relation of one file."""
        require_room(rows, len(self._labels) + len(self._numbers), path)
        return totals_in(*self._columns(relation), self._keys, self._files)

    def _columns(self, relation: Any) -> tuple[dict[str, Texts], dict[str, np.ndarray]]:
        from pyarrow import compute

        fields = [f"coalesce(CAST({x} AS VARCHAR), '')" for x in (*self._labels.values(), *self._written.values())]
        fields += [f"coalesce(CAST({x} AS DOUBLE), 'NaN')" for x in self._numbers.values()]
        columns = relation.select(", ".join(f"{x} AS c{i}" for i, x in enumerate(fields))).to_arrow_table().columns
        coded = (compute.utf8_trim_whitespace(x).dictionary_encode().combine_chunks() for x in columns)
        texts = (Texts(x.indices.to_numpy(), x.dictionary.to_pylist()) for x in coded)
        labels, written = ({name: next(texts) for name in names} for names in (self._labels, self._written))
        numbers = {
            name: x.to_numpy() for name, x in zip(self._numbers, columns[len(labels) + len(written) :], strict=True)
        }
        for name, x in written.items():
            if name in numbers and not np.isnan(numbers[name]).any():
                continue
            with suppress(JigoError):  # which the fit will give, unless they are labels
                values, currency = to_amounts(Coded(*x, ordered=False, is_raw=True), name, None, False, ())
                if np.isnan(numbers[name]).sum() > np.isnan(values).sum() if name in numbers else currency:
                    numbers[name] = values
                    self._spelt.add(name)
        return labels, numbers
