"""A table that stays in its file or its engine, from which rows and counts of rows come back in batches.

Narwhals is imported late, since the rows of a small file are held already and need no engine.
"""

import os
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.records import record
from jigo.tables.cells import shown
from jigo.tables.in_memory import TableSearch
from jigo.tables.kinds import Like, Reading
from jigo.tables.rules import Ruled, Rules
from jigo.tables.sources import Query, Source, Wanted, read
from jigo.tables.table import Table, require_columns
from jigo.tables.totals import HEAD, require_room, summable, suspects, totals_in, usual_size

# The numbers in one batch.
BATCH = 1_000_000
COUNT = "count"


@record
class Piece:
    """Some rows, as a Table takes them, and how many times each occurs."""

    data: dict[str, Any]
    counts: np.ndarray
    frame: Any

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Errors give a row by its values, since its number in a batch says nothing."""

        def described(match: re.Match) -> str:
            if int(match[1]) >= len(self.frame):
                return "an earlier row"
            cells = zip(self.data, self.frame[[int(match[1])]].rows()[0], strict=False)
            return f"the row ({', '.join(f'{name}={shown(cell)}' for name, cell in cells)})"

        try:
            yield
        except JigoError as error:
            raise type(error)(re.sub(r"\brow (\d+)", described, str(error))) from None


# Makes one more pass.
PieceSource = Callable[[], Iterable[Piece]]


class TableScan:
    """The columns `names` of files or of a lazy frame. `keys` are those that hold labels, each with the fit's own.

    The other arguments say what is `Wanted` of a file.
    In queries the columns are called c0, c1, …, so that no name of the user's is ever parsed.
    """

    def __init__(
        self,
        data: Any,
        names: Sequence[str],
        keys: Mapping[str, Like],
        counts: Collection[str] = (),
        either: Collection[str] = (),
        optional: Collection[str] = (),
    ) -> None:
        self._aliases = {name: f"c{i}" for i, name in enumerate(names)}
        data, self.rules = (data.frame, data.rules) if isinstance(data, Query) else (data, Rules())
        self._keys, self._is_text, self._data, self._files = keys, False, data, None
        self._optional, self._either = optional, either
        self.held: dict[str, np.ndarray] | None = None
        if isinstance(data, str | os.PathLike):
            from jigo.tables.files import open_files

            source = data if isinstance(data, Source) else read(data)
            self.rules = Rules(source.dates, source.labels, source.decimal)
            with _reading():
                self._files = files = open_files(source, Wanted(names, keys, counts, either, optional))
            self._aliases = {name: f"c{i}" for i, name in enumerate(files.found.names)}
            self._keys = {name: keys.get(name) for name in files.found.keys}
            self._is_text, self.held = files.is_text, files.held
        self.width = len(self.held) if self.held else sum(map(_width, self._frame.collect_schema().dtypes()))

    @cached_property
    def _frame(self) -> Any:
        import narwhals as nw

        if self._files:
            with _reading():
                return nw.from_native(self._files.relation())
        frame = nw.from_native(self._data)
        available = frame.collect_schema().names()
        self._aliases = {x: alias for x, alias in self._aliases.items() if x in available or x not in self._optional}
        self._keys = {name: like for name, like in self._keys.items() if name in self._aliases}
        require_columns(available, list(self._aliases))
        frame = frame if self.rules.totals == "keep" else self._without_totals(frame)
        available = frame.collect_schema().names()
        return frame.select(**{alias: nw.nth(available.index(x)) for x, alias in self._aliases.items()})

    def _without_totals(self, frame: Any) -> Any:
        """A query is held whole only if it is short, or a label beside an unusually large number hints at a total."""
        import narwhals as nw

        def search(rows: Any) -> TableSearch:
            return TableSearch(rows.to_native(), list(self._aliases), self._keys, self._either, self.rules)

        schema = frame.collect_schema()
        names = schema.names()
        texts = [x for x, dtype in schema.items() if dtype in (nw.String, nw.Categorical, nw.Enum)]
        others = [x for x in texts if x not in self._aliases][
            : 3 + (names[0] in texts and names[0] not in self._aliases)
        ]
        if not texts or not self._aliases:
            return frame
        needed = [x for x in names if x in self._aliases or x in others]
        narrow = frame.select(nw.nth(*map(names.index, needed)))
        rows = self._whole(narrow.head(HEAD))
        if (first := search(rows)).rows == HEAD:
            head, numbers = first.texts(np.arange(HEAD)), first.numbers(written=False)
            column = {name: nw.nth(at) for at, name in enumerate(needed)}
            sizes = {x: usual_size(numbers[x]) for x in summable(numbers) if schema[x].is_numeric()}
            large = [column[x].abs() > size for x, size in sizes.items()]
            beside = narrow.filter(nw.any_horizontal(*large, ignore_nulls=True)) if large else narrow
            labels = [x for x in head if x in texts and (large or x in self._keys)]
            found = self._whole(beside.select(*map(column.get, labels)).unique()) if labels else {}
            is_suspected = any(suspects(found[x].to_list(), head[x].counts()) for x in labels)
            if not is_suspected and not totals_in(head, numbers, self._keys, 0):
                return frame
            require_room(self._whole(narrow.select(nw.len())).item(), len(needed), None)
            rows = self._whole(narrow)
        kept = search(rows).kept()
        return frame if kept is None else rows[kept].lazy(frame.implementation)

    def count(self) -> int:
        if self.held:
            return len(next(iter(self.held.values())))
        import narwhals as nw

        return int(self._whole(self._frame.select(nw.len())).item())

    def glance(self, names: Sequence[str], most: int) -> tuple[int, int]:
        """Of the first `most` rows, how many there are, and how many are distinct in these columns."""
        import narwhals as nw

        counts = (
            self._grouped(self._frame.head(most), names) if names else self._frame.head(most).select(count=nw.len())
        )
        rows, distinct = self._whole(counts.select(rows=nw.col(COUNT).sum(), distinct=nw.len())).rows()[0]
        return int(rows or 0), int(distinct)

    def table(self) -> dict[str, Any]:
        return self._typed(self.held) if self.held else self._piece(self._whole(self._frame)).data

    def has_numbers(self, names: Sequence[str]) -> bool:
        """Whether the engine holds these columns as numbers already, so that it can add them up."""
        import narwhals as nw

        schema = self._frame.collect_schema()
        return all((dtype := schema[self._aliases[name]]).is_numeric() or dtype == nw.Boolean for name in names)

    def queried(self, query: Callable[[Any, Mapping[str, str]], Any]) -> Piece:
        """The result of `query(frame, aliases)`, in Narwhals. Its `data` has those columns that keep their alias."""
        return self._piece(self._whole(query(self._frame, self._aliases)))

    def pieces(self, grouped: bool, labelled: bool) -> PieceSource:
        """`grouped` has the engine count equal rows. With `labelled`, each piece has every label, at a count of 0."""
        import narwhals as nw

        if grouped:  # few, so they are worth holding for all the passes
            whole = self._counted()
            return lambda: [self._piece(whole)]
        frame = self._frame.with_columns(count=nw.lit(1, nw.Int64))
        keys = [self._aliases[name] for name in self._keys]
        # How text is read is settled on all of it: so is a label's spelling, the order in dates, and a decimal mark.
        texts = [x for x, dtype in frame.collect_schema().items() if dtype == nw.String]
        is_open = any(x in texts and self._is_open(like) for x, like in zip(keys, self._keys.values(), strict=True))
        ways = [[nw.col(key) for key in keys]] if keys and (labelled or is_open) else []
        ways += [[_shape(alias)] for alias in texts if alias not in keys]
        found: dict[int, Any] = {}
        for batch in self._batches(frame) if ways else ():
            for at, way in enumerate(ways):
                by = {f"by{i}": each for i, each in enumerate(way)}
                rows = nw.concat([found[at], batch]) if at in found else batch
                found[at] = rows.with_columns(**by).unique(list(by)).drop(*by)
        unseen = [each.with_columns(nw.col(COUNT) * 0) for each in found.values()]
        return lambda: (self._piece(nw.concat([batch, *unseen])) for batch in self._batches(frame))

    def _is_open(self, like: Like) -> bool:
        """Whether the fit leaves it to the new rows to say how a key's text is read."""
        earlier = Reading.of(like) if like else None
        return not earlier or self.rules.labels == "merge" or (earlier.holds_times and not earlier.spelling)

    def _counted(self) -> Any:
        """Each distinct row and its count. Beside a key, a column of 0 and 1 is quicker to sum than to group by."""
        import narwhals as nw

        if self._files and self._files.counted:
            return self._whole(nw.from_native(self._files.counted()))
        schema, keys = self._frame.collect_schema(), [self._aliases[name] for name in self._keys]
        others = [alias for alias in schema if alias not in keys]
        is_parquet = self._files and not self._is_text
        if is_parquet and len(keys) == len(others) == 1 and schema[others[0]].is_integer():
            x, ones = nw.col(others[0]), nw.col("ones").cast(nw.Int64)
            # DuckDB reads these from the files' statistics.
            ends = self._frame.select(rows=nw.len(), given=x.count(), least=x.min(), most=x.max())
            [(rows, given, least, most)] = self._whole(ends).rows()
            if given == rows > 0 and least >= 0 and most <= 1:
                sums = self._whole(self._frame.group_by(keys).agg(rows=nw.len(), ones=x.sum()))
                both = [
                    sums.select(*keys, **{others[0]: nw.lit(value, nw.Int64), COUNT: count})
                    for value, count in enumerate((nw.col("rows") - ones, ones))
                ]
                return nw.concat(both).filter(nw.col(COUNT) > 0).select(*schema, COUNT)
        return self._whole(self._grouped(self._frame, list(self._aliases)))

    def _grouped(self, frame: Any, names: Sequence[str]) -> Any:
        import narwhals as nw

        return frame.group_by([self._aliases[name] for name in names]).agg(count=nw.len())

    def _piece(self, frame: Any) -> Piece:
        data = {
            name: frame.get_column(alias).to_native() for name, alias in self._aliases.items() if alias in frame.columns
        }
        data = self._typed(self._files.restored(data) if self._files else data)
        return Piece(data, frame[COUNT].to_numpy().astype(float) if COUNT in frame.columns else np.empty(0), frame)

    def _typed(self, data: dict[str, Any]) -> dict[str, Any]:
        if self._is_text:
            from jigo.tables.spellings import typed

            keys = {name: like for name, like in self._keys.items() if name in data}
            table = Table(data, list(keys))
            data, line_of = dict(data), self._files and self._files.line_of
            for name, like in keys.items():
                column = typed(table.reader(name).distinct, _was_text(like))
                data[name] = replace(column, line_of=partial(line_of, name)) if line_of else column
        return Ruled(data, self.rules._replace(totals="keep"))  # since any are gone

    def _whole(self, frame: Any) -> Any:
        with _reading():
            return frame.collect(engine="streaming") if frame.implementation.is_polars() else frame.collect()

    def _batches(self, frame: Any) -> Iterator[Any]:
        """Narwhals has no streams, so each engine is asked in its own words."""
        import narwhals as nw

        native, rows = frame.to_native(), max(BATCH // (self.width + 1), 1)
        with _reading():
            if frame.implementation.is_polars():
                batches = native.collect_batches(chunk_size=rows)
            elif frame.implementation.is_dask():
                batches = (part.compute() for part in native.to_delayed())
            else:
                import pyarrow

                batches = (pyarrow.Table.from_batches([batch]) for batch in native.to_arrow_reader(rows))
            yield from (nw.from_native(batch) for batch in batches if len(batch))


def _was_text(like: Like) -> bool:
    return like is not None and Reading.of(like).holds == "text"


def _shape(alias: str) -> Any:
    """A written number with its digits made alike. Numbers of one shape are read in one way."""
    import narwhals as nw

    return nw.col(alias).str.replace_all("^0", "o").str.replace_all("[0-9]", "1")


def _width(dtype: Any) -> int:
    import narwhals as nw

    if isinstance(dtype, nw.Struct):
        return len(dtype.fields)
    return dtype.size if isinstance(dtype, nw.Array) else 10 if isinstance(dtype, nw.List) else 1


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, OSError | EOFError | zlib.error) and "duckdb" not in type(error).__module__:
            raise
        # DuckDB goes on to suggest options of its own, which are not jigo's.
        problem = re.split(r"\s*(?:Possible (?:fixes|solution)|LINE \d)", str(error), flags=re.IGNORECASE)[0]
        raise JigoError(
            f"The data cannot be read. {' '.join(problem.removeprefix('Invalid Input Error:').split())}"
        ) from None
