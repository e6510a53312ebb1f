"""An analysis of one result by group. It keeps a tally, from which each update chooses its model and priors anew."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy import special

import jigo as jg
from jigo.analyses.analysis import Analysis, Refit
from jigo.analyses.measures import MEASURES, Chance, Measure, Priors
from jigo.analyses.migration import from_format_1
from jigo.analyses.priors import checked_options
from jigo.analyses.rows import LONG, UsableRows, is_long, scan_of, usable_rows
from jigo.analyses.wording import (
    counted,
    interval_text,
    left_out,
    percent,
    plural,
    rate_subject,
    tail_headers,
    unit_of,
    words,
)
from jigo.api import Posterior
from jigo.display import format_number
from jigo.errors import JigoError
from jigo.model import Symbol
from jigo.posterior.quantity import Quantity
from jigo.statistics.tally import Tally
from jigo.tables import Keys, Kind, Labels, Reading, Table, read_table
from jigo.tables.columns import Coded
from jigo.tables.stored import appended

if TYPE_CHECKING:
    from jigo.display.plots import Kinds

# The models' own names. A column that has one of them gets an underscore.
RESERVED = {
    "rate",
    "log_rate",
    "mean",
    "average",
    "spread",
    "variation",
    "variance",
    "squares",
    "order",
    "control",
    "lift",
}
# The reading names a prior that moves an estimate further than chance would in this share of analyses.
CONFLICT = 0.01


class TalliedAnalysis(Analysis):
    """`state` has the `labels` and their `spelling`, their `tally`, any `rows` that the `measure` keeps, the results'
    `currency`, and how many rows were `left_out`.
    """

    key_option: ClassVar[str]
    default_unit: ClassVar[str]

    @classmethod
    def of(cls, data: Any, measure: type[Measure], options: dict[str, Any], seed: Any, **state: Any) -> Self:
        options = checked_options(options, measure.bounds)
        none = np.zeros(0, np.intp)
        state |= {"measure": measure.__name__, "labels": [], "spelling": "", "currency": "", "rows": {}}
        return cls.first(data, options, state | {"tally": Tally.of(none, none, none, 0).arrays, "left_out": {}}, seed)

    @classmethod
    def upgraded(cls, posterior: Posterior, options: Mapping[str, Any], state: Mapping[str, Any]) -> Mapping[str, Any]:
        return state if "labels" in state else from_format_1(state, cls.kind)

    def _refit(self, data: Any, seed: Any) -> Refit:
        found, rows, has_results = self, 0, False
        for part, copies, naming_rows in self._parts(data):
            with naming_rows:
                state, given, used = found._added(part, copies, data)
            found = type(self)(self.posterior, self.options, state)
            rows, has_results = rows + given, has_results or used
        if not has_results and not self.history:
            raise JigoError(f"The data has {counted(rows, 'row')}, and none with a result. Check its columns.")
        return Refit(found._fitted(seed), found._state, rows, has_results)

    def _parts(self, data: Any) -> Iterator[tuple[Any, Any, AbstractContextManager]]:
        """A long file or query comes in pieces, whose rows each stand for some copies."""
        keys = {self._key: self._likes.get(self._key)} if self._key else {}
        scan = None if self._family.keeps_rows else scan_of(data, self._names, keys, self._counts(self._names))
        if scan is None or not is_long(scan):
            yield scan.table() if scan else data, 1.0, nullcontext()
            return
        rows, distinct = scan.glance([*keys, *self._names], LONG)
        for piece in scan.pieces(grouped=distinct < rows / 10, labelled=False)():
            yield piece.data, piece.counts, piece.naming_rows()

    def _added(self, data: Any, copies: Any, source: Any) -> tuple[dict[str, Any], int, bool]:
        """The state with these rows too, their number, and whether any has a result."""
        family, earlier = self._family, self._state
        table, labels, places, new = self._rows_of(data, copies, source)
        added = Tally.of(*family.weighted(new.result, new.size), new.code, len(labels), new.copies)
        tally = (self._tally.renumbered(places) + added).merged()
        is_kept = tally.rows > 0
        if self._keeps_empty:
            is_kept[places] = is_kept[new.named] = True
        family = self._measure_for(tally[tally.rows > 0]) if tally.rows.any() else family
        state = earlier | {
            "measure": family.__name__,
            "labels": [label for label, kept in zip(labels, is_kept, strict=True) if kept],
            "spelling": labels.spelling,
            "currency": table.reading(self._names[0]).currency,
            "tally": tally[is_kept].arrays,
            "rows": _joined(earlier["rows"], places, new, is_kept) if family.keeps_rows else {},
            "left_out": {why: earlier["left_out"].get(why, 0) + count for why, count in new.left_out.items()},
        }
        return state, int(np.broadcast_to(copies, table.rows).sum()), bool(len(new.code))

    @property
    def _keeps_empty(self) -> bool:
        """Whether a label stays although none of its rows has a result."""
        return False

    def _measure_for(self, tally: Tally) -> type[Measure]:
        return self._family

    def _fitted(self, seed: Any) -> Posterior:
        key = self._model_columns[0]

        def declare() -> None:
            self._declare(jg.column(key) if key else None, self._measure.default_priors())

        declare.__name__ = self.kind
        code, columns = self._model_table()
        labels = {key: Coded(code, self._labels, ordered=True)} if key else {}
        return jg.fit(jg.model(declare), labels | columns, seed=seed)

    def _model_table(self) -> tuple[np.ndarray, dict[str, Any]]:
        """Each row's label, and the other columns. A label with no data has a row with no response."""
        empty = np.flatnonzero(self._tally.rows == 0)
        columns = {
            name: np.append(values, np.full(len(empty), self._measure.blank.get(name, 1)))
            for name, values in self._measure.data().items()
        }
        return np.append(self._filled[self._measure.code], empty), columns

    @abstractmethod
    def _declare(self, key: Symbol | None, priors: Priors) -> None:
        """The statements of the model."""

    @property
    def estimate(self) -> Quantity:
        """The true value, for each group or arm if there are any. From measured lifts, it is each true lift."""
        return self[self._family.name]

    @property
    def data(self) -> dict[str, Any]:
        """The table that the model was fitted to, which the model of `code()` takes too."""
        key, (code, columns) = self._model_columns[0], self._model_table()
        return ({key: [self._labels[at] for at in code]} if key else {}) | columns

    @property
    def notes(self) -> list[str]:
        return left_out(self._state["left_out"]) + self._measure.notes + self._state.get("notes", [])

    @property
    def _key(self) -> str | None:
        return self.options.get(self.key_option)

    @property
    def _family(self) -> type[Measure]:
        return MEASURES[self._state["measure"]]

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self._state["labels"], self._state["spelling"])

    @cached_property
    def _tally(self) -> Tally:
        return Tally(self._state["tally"], 0)

    @cached_property
    def _filled(self) -> np.ndarray:
        """The places of the labels that have data, which are the measure's groups."""
        return np.flatnonzero(self._tally.rows)

    @cached_property
    def _measure(self) -> Measure:
        _, result, size = self._model_columns
        level = 0 if "independent" in self.options else self._overdispersed
        return self._family(self._tally[self._filled], result, size, self._state["rows"], level)

    @property
    @abstractmethod
    def _overdispersed(self) -> float:
        """The p-value below which the rows are taken to differ by more than chance."""

    def _by_label(self, values: np.ndarray, otherwise: float) -> np.ndarray:
        """A figure of the measure's groups, for every label."""
        found = np.full(len(self._labels), otherwise, float)
        found[self._filled] = values
        return found

    @cached_property
    def _model_columns(self) -> list[str]:
        """What the model calls the key, the result and the size: the user's names, where those are free."""
        taken, names = RESERVED | self._family.reserved, []
        for name in (self._key or "", *(self.options.get(each, each) for each in self._family.options)):
            while name in taken:
                name += "_"
            names.append(name)
            taken = taken | {name}
        return names

    @cached_property
    def _names(self) -> list[str]:
        """The user's columns of the result, and of any size."""
        options = self._family.options
        names = [self.options[each] for each in options if each in self.options]
        given = [self._key, *names] if self._key else names
        if options[0] not in self.options or not all(isinstance(name, str) for name in given):
            raise JigoError(f'{self.kind} takes the names of columns, as in {options[0]}="my column".')
        if len(set(given)) < len(given):
            raise JigoError(f"One column has two jobs among {given}. Name a different column for each.")
        return names

    @property
    def _likes(self) -> dict[str, Reading]:
        """How the earlier rows were read."""
        like = {self._names[0]: Reading(Kind.NUMBERS, currency=self._state["currency"])}
        return like | ({self._key: Reading.of(self._labels)} if self._key and self._labels else {})

    def _counts(self, numbers: Sequence[str]) -> list[str]:
        return [x for job in ("successes", "trials", "events") if (x := self.options.get(job, "")) in numbers]

    def _read(self, data: Any, numbers: Sequence[str], optional: Sequence[str] = (), is_new: bool = False) -> Table:
        keys = [self._key] if self._key else []
        return read_table(data, numbers, keys, self._counts(numbers), (), optional, self._likes, is_new)

    def _rows_of(self, data: Any, copies: Any, source: Any) -> tuple[Table, Labels, np.ndarray, UsableRows]:
        """With the earlier labels and the table's together, and the places of the earlier ones among them."""
        table, count = self._read(data, self._names), len(self._labels)
        keys = Keys(np.zeros(count + table.rows, np.intp), Labels(["all"]), True)
        if self._key:
            joined = appended({self._key: Keys(np.arange(count), self._labels, True)}, table)[self._key]
            assert isinstance(joined, Keys)
            keys = joined
        rows = usable_rows(table, self._names, self._family, self._key, keys.labels, keys.codes[count:], source, copies)
        return table, keys.labels, keys.codes[:count], rows

    def _new_rows(self, data: Any) -> Any:
        key, _, size = self._model_columns
        name = self.options.get(job := self._family.options[1], job)
        needed, optional = ([name], []) if job in self.options else ([], [name])
        table = self._read({} if data is None else data, needed, optional, is_new=True)
        rows: dict[str, Any] = {size: table.numbers(name) if name in table else 1}
        if not self._key:
            return rows | self._constants(np.intp(0))
        keys = table.keys(self._key)
        if self._keeps_empty:  # no population for a new one to come from
            for code in np.unique(keys.codes):
                self._labels.locate(keys.labels[code], self._key)
        constants = self._constants(self._labels.positions(keys.labels)[keys.codes])
        return rows | {key: Coded(keys.codes, keys.labels, ordered=False)} | constants

    def _constants(self, places: Any) -> dict[str, Any]:
        """Those of the labels at these places. A new one, at −1, takes the middle one."""
        found = {name: (values, np.median(values)) for name, values in self._measure.constants.items()}
        return {name: np.append(self._by_label(x, middle), middle)[places] for name, (x, middle) in found.items()}

    def rows_to_judge(self, data: Any) -> dict[str, Any]:
        _, labels, _, new = self._rows_of(data, 1.0, data)
        columns, code = self._measure.judged(new.result, new.size, new.code)
        key = {self._model_columns[0]: Coded(code, labels, ordered=False)} if self._key else {}
        return key | columns | self._constants(self._labels.positions(labels)[code])

    def _conflict(self, subjects: Sequence[str], estimates: Any, raw: Any, errors: Any) -> str:
        """A sentence, if the prior holds an estimate far from its data."""
        distances = np.nan_to_num(abs(np.subtract(estimates, raw)) / errors)
        if (far := distances.max()) < -special.ndtri(CONFLICT / 2 / len(distances)):
            return ""
        return (
            f" The prior conflicts with the data: it holds {subjects[distances.argmax()]} {far:,.1f} standard errors "
            "from what was measured. Check the prior, and the data."
        )

    @property
    def _is_share(self) -> bool:
        return issubclass(self._family, Chance)

    def _shown(self, value: float, resolution: float | None = None) -> str:
        """A value of the measure, with enough digits to see a change of `resolution`."""
        if self._is_share:
            return percent(value, resolution)
        return format_number(value, resolution) if np.isfinite(value) else "–"

    @property
    def _subject(self) -> str:
        if "name" in self.options:
            return self.options["name"]
        result = words(self._names[0])
        if self._family.name != "rate":
            return f"average {result}"
        return rate_subject(result, self._unit, self._is_share)

    @property
    def _unit(self) -> str:
        """What one trial, one unit of exposure or one row is called."""
        if "unit_name" in self.options or self._family.name != "rate" or len(self._names) < 2:
            return self.options.get("unit_name", self.default_unit)
        return unit_of(self._names[1], self._is_share)

    @property
    def _size_header(self) -> str:
        if "unit_name" in self.options:
            return plural(self._unit)
        return self.options.get(self._family.options[1], "rows") if self._family.name == "rate" else "rows"

    @property
    def title(self) -> str:
        return f"The {self._subject}" + f", by {self._key}" * bool(self._key)

    def _plots(self) -> Kinds:
        from jigo.posterior.plots import density_panel, interval_panel

        title, marginals = f"{self._subject[0].upper()}{self._subject[1:]}", self.estimate.marginals
        if not self._key:
            return {"density": lambda: [density_panel(marginals, title, self._is_share)]}
        title = f"{title}, by {self._key}"
        return {"intervals": lambda: [interval_panel(marginals, title, line=self._line, is_share=self._is_share)]}

    @property
    def _line(self) -> float | None:
        """A value that a plot of the estimates marks."""
        return None

    def _posterior_plots(self, name: str | None) -> Kinds:
        from jigo.queries.plots import updates_panel

        def updates(earlier: Sequence[Self], label: Any = ()) -> list:
            return [updates_panel([*earlier, self], name or self.estimate.name, label)]

        # It has no predictor to draw bands along.
        return {k: v for k, v in super()._posterior_plots(name).items() if k != "bands"} | {"updates": updates}

    def _range(self, lower: str, upper: str) -> str:
        return interval_text(self.options["prob"], lower, upper)

    @property
    def _tails(self) -> list[str]:
        return tail_headers(self.options["prob"])


def _joined(earlier: dict[str, np.ndarray], places: np.ndarray, new: UsableRows, is_kept: np.ndarray) -> dict[str, Any]:
    old = earlier or dict.fromkeys(("code", "result", "size"), new.code[:0])
    code = (is_kept.cumsum() - 1)[np.append(places[old["code"]], new.code)]
    return {"code": code, "result": np.append(old["result"], new.result), "size": np.append(old["size"], new.size)}


def centre(quantity: Quantity) -> Any:
    """The mean, or the median where a tail is too heavy to have one."""
    mean = quantity.mean()
    return mean if np.isfinite(mean).all() else np.where(np.isfinite(mean), mean, quantity.median())
