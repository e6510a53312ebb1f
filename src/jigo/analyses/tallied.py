"""An analysis of one result by group. It keeps totals, and an update is one fit to them under the first priors."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

import jigo as jg
from jigo.analyses.analysis import Analysis
from jigo.analyses.measures import MEASURES, Chance, Measure, Priors, Revenue
from jigo.analyses.priors import as_prior
from jigo.analyses.rows import Tally, read
from jigo.analyses.wording import percent
from jigo.display import format_number
from jigo.distributions import Univariate
from jigo.distributions.arguments import LEVEL, checked_number
from jigo.distributions.parameters import written
from jigo.errors import JigoError
from jigo.model import Symbol
from jigo.posterior import Quantity
from jigo.posterior.history import Batch
from jigo.posterior.history.updating import batch_id, is_lazy
from jigo.tables import Labels, Table
from jigo.tables.columns import Coded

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
_OF_REVENUE = {"buyers", "average_order", "shape"}


class Tallied(Analysis):
    """`state` has the `measure`'s name, its `tally`, the frozen `priors`, the rows `left_out` and the `batches`."""

    key_option: ClassVar[str]

    @classmethod
    def of(cls, data: Any, measure: type[Measure], options: dict[str, Any], seed: Any, **state: Any) -> Self:
        checked_number(options["prob"], "prob", LEVEL)
        if options["best"] not in ("highest", "lowest"):
            raise JigoError(f'best is {options["best"]!r}, but must be "highest" or "lowest".')
        for name in ("prior", "lift_prior"):
            if options.get(name) is not None:
                options[name] = str(_checked_prior(options[name], name, measure))
        options = {name: value for name, value in options.items() if value is not None}
        state = {"measure": measure.__name__, "priors": {}, "left_out": {}, "batches": [], **state}
        return cls(None, options, state).update(data, seed)  # type: ignore[arg-type]

    def update(self, rows: Any, seed: Any = None, batch: Any = None) -> Self:
        name = batch_id(batch, self.history)
        tally, left_out, count = self._tally_of(rows)
        if "tally" in self._state:
            tally = self._measure.tally.extended(tally, self._key or "")
        if not tally.size.any():
            raise JigoError(
                f"The data has {count:,} row{'s' * (count != 1)}, and none with a result. Check its columns."
            )
        measure = self._family(tally, *self._model_columns[1:])
        state = self._state | {
            "tally": asdict(measure.kept),
            "priors": self._state["priors"] or {name: str(each) for name, each in measure.default_priors().items()},
            "left_out": {why: self._state["left_out"].get(why, 0) + number for why, number in left_out.items()},
            "batches": [*self._state["batches"], [name, count]],
        }
        found = type(self)(self.posterior, self.options, state)
        found._fit(seed)
        return found

    def _fit(self, seed: Any) -> None:
        key, kept = self._model_columns[0], self._measure.kept
        priors = {name: as_prior(text) for name, text in self._state["priors"].items()}

        def declare() -> None:
            self._declare(jg.column(key) if key else None, priors)

        declare.__name__ = self.kind
        labels = {key: Coded(kept.code, kept.labels, ordered=True)} if key else {}
        self.posterior = jg.fit(jg.model(declare), labels | self._measure.data(), seed=seed)

    @abstractmethod
    def _declare(self, key: Symbol | None, priors: Priors) -> None:
        """The statements of the model."""

    @property
    def history(self) -> list[Batch]:
        return [Batch(*each) for each in self._state["batches"]]

    @property
    def data(self) -> dict[str, Any]:
        """The table that the model was fitted to, which the model of `code()` takes too."""
        key, kept = self._model_columns[0], self._measure.kept
        return ({key: [kept.labels[at] for at in kept.code]} if key else {}) | self._measure.data()

    @property
    def notes(self) -> list[str]:
        counts = self._state["left_out"].items()
        dropped = [f"{n:,} row{'s' * (n != 1)} {why} {'was' if n == 1 else 'were'} left out." for why, n in counts if n]
        return dropped + self._measure.notes

    @property
    def _key(self) -> str | None:
        return self.options.get(self.key_option)

    @property
    def _family(self) -> type[Measure]:
        return MEASURES[self._state["measure"]]

    @cached_property
    def _measure(self) -> Measure:
        return self._family(Tally(**self._state["tally"]), *self._model_columns[1:])

    @cached_property
    def _model_columns(self) -> list[str]:
        """What the model calls the key, the result and the size: the user's names, where those are free."""
        taken, names = RESERVED | (_OF_REVENUE if self._family is Revenue else set()), []
        for name in (self._key or "", *(self.options.get(each, each) for each in self._family.options)):
            while name in taken:
                name += "_"
            names.append(name)
            taken = taken | {name}
        return names

    def _read(self, data: Any, numbers: Sequence[str]) -> Table:
        earlier = Labels(self._state["tally"]["labels"]) if "tally" in self._state else None
        counts = [self.options.get(job, "") for job in ("successes", "trials", "events")]
        return read(data, numbers, {self._key: earlier} if self._key else {}, counts)

    def _tally_of(self, data: Any) -> tuple[Tally, dict[str, int], int]:
        """The usable rows, how many were left out for each reason, and how many there were."""
        family = self._family
        names = [self.options[each] for each in family.options if each in self.options]
        given = [self._key, *names] if self._key else names
        if family.options[0] not in self.options or not all(isinstance(name, str) for name in given):
            raise JigoError(f'{self.kind} takes the names of columns, as in {family.options[0]}="my column".')
        if len(set(given)) < len(given):
            raise JigoError(f"One column has two jobs among {given}. Name a different column for each.")
        table = self._read(data, names)
        columns = [table.numbers(name, missing=True) for name in names]
        keys = table.keys(self._key, missing=True) if self._key else None
        codes, labels = (keys.codes, list(keys.labels)) if keys else (np.zeros(table.rows, np.intp), ["all"])

        def at(row: np.intp) -> str:
            """A file's rows count from 1, and its label finds a row that comes after skipped lines."""
            if not is_lazy(data):
                return f"row {row}"
            return f"data row {row + 1}" + (
                f" ({self._key} {labels[codes[row]]!r})" if keys and codes[row] >= 0 else ""
            )

        for name, values, domain in zip(names, columns, family.domains, strict=False):
            if (bad := ~np.isnan(values) & ~domain.contains(values)).any():
                row = bad.argmax()
                raise JigoError(f"Column {name!r} is {written(values[row])} in {at(row)}, but must be {domain.words}.")
        result, size = [*columns, np.ones(table.rows)][:2]
        if (bad := family.breaks_rule(result, size)).any():
            row = bad.argmax()
            raise JigoError(
                f"In {at(row)}, {names[0]} is {written(result[row])} in {written(size[row])}. {family.rule}"
            )
        reasons = {f"with no {name}": np.isnan(values) for name, values in zip(names, columns, strict=True)}
        reasons |= {f"with no {self._key}": codes < 0, f"with 0 {names[-1]}": size == 0}
        kept, left_out = np.ones(table.rows, bool), {}
        for why, applies in reasons.items():
            left_out[why] = int((kept & applies).sum())
            kept &= ~applies
        used, codes = np.unique(codes[kept], return_inverse=True)
        figures = family.tallied(result[kept], size[kept])
        return Tally([labels[code] for code in used], codes, *figures, np.zeros(len(codes))), left_out, table.rows

    def _model_rows(self, data: Any, is_new: bool = False) -> Any:
        key, _, size = self._model_columns
        given = self.options.get(self._family.options[1])
        data = {} if data is None else data
        if given is None and not is_lazy(data) and (name := self._family.options[1]) in Table(data, [], [name]):
            given = name
        table = self._read(data, [given] if given else [])
        rows: dict[str, Any] = {size: table.numbers(given) if given else 1}
        if self._key:
            keys = table.keys(self._key)
            rows[key] = Coded(keys.codes, list(keys.labels), ordered=False)
            if self._family is Revenue:
                known = Labels(self._measure.totals.labels)
                places = np.array([known.locate(label, self._key) for label in keys.labels], np.intp)
                rows["shape"] = self._measure.data()["shape"][places[keys.codes]]
        return rows

    def _shown(self, value: float, resolution: float | None = None) -> str:
        """A value of the measure, with enough digits to see a change of `resolution`."""
        if self._family is Chance:
            return percent(value, resolution)
        return format_number(value, resolution) if np.isfinite(value) else "–"

    @property
    def _subject(self) -> str:
        result, size = (self.options.get(each) for each in self._family.options)
        if self._family.name != "rate":
            return f"mean {result}"
        return f"rate of {result}" + (f" {'among' if self._family is Chance else 'per unit of'} {size}" if size else "")

    def _range(self, lower: str, upper: str) -> str:
        return f"{100 * self.options['prob']:g}% interval {lower} to {upper}"

    @property
    def _tails(self) -> list[str]:
        tail = 50 * (1 - self.options["prob"])
        return [f"{tail:g}%", f"{100 - tail:g}%"]


def _checked_prior(given: Any, name: str, measure: type[Measure]) -> Univariate:
    prior = as_prior(given, name)
    lower, upper = (-np.inf, np.inf) if name == "lift_prior" else (0, 1) if measure is Revenue else measure.bounds
    if not isinstance(prior, Univariate) or prior.has_atoms or prior.batch_shape:
        raise JigoError(f"{name} is {prior}, but must be a density of one number.")
    if prior.support()[0] < lower or prior.support()[1] > upper:
        raise JigoError(f"{name} is {prior}, but a rate lies from {lower:g} to {upper:g}. Use a Beta or a Gamma.")
    return prior


def centre(quantity: Quantity) -> Any:
    """The mean, or the median where a tail is too heavy to have one."""
    mean = quantity.mean()
    return mean if np.isfinite(mean).all() else np.where(np.isfinite(mean), mean, quantity.median())
