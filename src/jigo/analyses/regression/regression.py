"""`jg.regress`, and what it gives back."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jigo.analyses.analysis import Analysis, Refit
from jigo.analyses.priors import as_prior
from jigo.analyses.regression.residuals import autocorrelation_warning, dates_beside
from jigo.analyses.wording import left_out
from jigo.api import Posterior
from jigo.api.fitting import fit
from jigo.display import Grid, format_number
from jigo.distributions import Distribution
from jigo.errors import JigoError
from jigo.formula.building import Builder
from jigo.formula.design import Design, model_columns
from jigo.formula.families import FAMILIES, RegressionFamily, family_named, link_named
from jigo.formula.formula import Formula
from jigo.formula.loading import first_rows, new_rows, read_rows
from jigo.formula.rows import DATE, Rows, numbering_rows
from jigo.formula.syntax import Node
from jigo.posterior.quantity import Quantity
from jigo.storage.updating import Batch
from jigo.tables import Keys, Kind, Labels
from jigo.tables.labels import suggestion
from jigo.tables.stored import taken

if TYPE_CHECKING:
    from jigo.display.plots import Kinds, Panel

MOST_READ = 3


def regress(
    formula: str,
    data: Any,
    family: str | None = None,
    *,
    link: str | None = None,
    priors: Mapping[str, Any] | None = None,
    trials: str | None = None,
    prob: float = 0.95,
    seed: Any = None,
    draws: int = 1000,
    **formulas: str,
) -> Regression:
    """Fit a formula such as "orders ~ log(price) + s(day) + (1 | store)".

    `family` is "normal" unless there are `trials`. `priors` replaces any of the printed priors, by name. Any other
    parameter of the family may have a formula too, such as `sigma="~ x"` or `zero="~ x"`.
    """
    request = Request.of(formula, family, link, priors, trials, prob, draws, formulas)
    rows, beside = request.read(data)
    return request.fitted(rows, seed, beside)


class Request(NamedTuple):
    """A call of `regress`, checked, but for its table."""

    options: dict[str, Any]
    priors: dict[str, Distribution]
    draws: int

    @staticmethod
    def of(
        formula: str,
        family: str | None = None,
        link: str | None = None,
        priors: Mapping[str, Any] | None = None,
        trials: str | None = None,
        prob: float = 0.95,
        draws: int = 1000,
        formulas: Mapping[str, str] | None = None,
    ) -> Request:
        left = Formula(formula, trials).left
        family = family_named(family, left.trials is not None)
        formulas = {name: text for name, text in (formulas or {}).items() if text is not None}
        FAMILIES[family].require_fit(family, left, formulas)
        if not (isinstance(prob, float) and 0 < prob < 1):
            raise JigoError(f"prob is {prob!r}, but must be strictly between 0 and 1. Write 0.95 for 95%.")
        if not isinstance(priors or {}, Mapping):
            raise JigoError(f'priors is {priors!r}, but must be a dict by name, such as {{"price": jg.Normal(0, 1)}}.')
        given = {name: as_prior(each, f"The prior of {name}") for name, each in (priors or {}).items()}
        options = {"formula": formula, "family": family, "trials": trials, "prob": prob}
        options |= {"link": link_named(link, family)} if link else {}
        return Request(options | ({"formulas": formulas} if formulas else {}), given, draws)

    def parsed(self, columns: Any = (), is_fitted: bool = False) -> Formula:
        options = self.options
        return Formula(options["formula"], options["trials"], columns, is_fitted, options.get("formulas"))

    def read(self, data: Any, besides: list[str] | None = None) -> tuple[Rows, str | None]:
        """Its first rows, and the name of any column of dates that they have beside the formula's."""
        formula, rows = first_rows(self.parsed, data, FAMILIES[self.options["family"]], besides or ())
        if not len(rows):
            raise formula.response.error("No row has a response, and the priors take their scale from it. Add rows.")
        has_dates = any(x and x.holds_times for name, x in rows.readings.items() if name in rows.columns)
        if has_dates or not (found := dates_beside(data, rows.given)):
            return rows, None
        return replace(rows, columns=rows.columns | {DATE: found[1][rows.places]}), found[0]

    def fitted(self, rows: Rows, seed: Any, beside: str | None) -> Regression:
        posterior, state = self.solved(rows, seed)
        state |= {"count": rows.used, "date": beside}
        return Regression(posterior, self.options, state, [Batch(None, rows.given)])

    def solved(self, rows: Rows, seed: Any) -> tuple[Posterior, dict[str, Any]]:
        """A first fit or an update: all that is not in the arguments is worked out from the rows."""
        family = self.options["family"]
        with numbering_rows(rows.places, earlier=len(rows) - len(rows.places)):
            design = Design(self.parsed(rows.readings, is_fitted=True), rows)
            built = Builder(design, family, link_named(self.options.get("link"), family), self.priors)
            posterior = fit(built.model, design.rows, seed, draws=self.draws)
        state = built.names | rows.plain() | {"references": design.references, "predictors": _predictors(design)}
        return posterior, state | {"frozen": design.frozen, "draws": self.draws, "is_whole": True}


class Regression(Analysis):
    """`fit["log(price)"]` is a coefficient, `fit["1|store"]` the stores' effects and `fit["sd(1|store)"]` their sd."""

    kind, keeps_rows = "regress", True

    @classmethod
    def upgraded(cls, posterior: Posterior, options: Mapping[str, Any], state: Mapping[str, Any]) -> Mapping[str, Any]:
        if "rows" in state:
            return state
        from jigo.analyses.regression.migration import migrated

        return migrated(posterior, options, state)

    @property
    def title(self) -> str:
        return f"Regression: {self.options['formula']}"

    @property
    def response(self) -> str:
        """Its name in a prediction."""
        return self.posterior.model.responses[0]

    @property
    def predictors(self) -> dict[str, dict[str, Any]]:
        """For each column that `predict` needs: its `role`, a `typical` value, and `low` and `high` or `levels`."""
        return self._state["predictors"]

    @property
    def data(self) -> dict[str, Any]:
        """The table that the model was fitted to, with any bases. The model of `code()` takes it too."""
        self._require_rows()
        return self.design.rows

    def effect(
        self,
        name: str,
        between: Any = None,
        *,
        by: Any = None,
        at: Mapping[str, Any] | None = None,
        ratio: bool = False,
        chances: bool | None = None,
    ) -> Quantity:
        """How much the expected response changes with a predictor, averaged over the fitted rows.

        For a number it is the slope, for a category each level's difference from the reference, and for a boolean that
        one difference. `between=(a, b)` is from one value to another. `ratio` divides in place of subtracting, and for
        a number is that of one unit more. `by` gives it within each label of a column, and `at` holds other columns
        at one value. `chances` gives it for each outcome of an ordinal response.
        """
        from jigo.analyses.regression.effects import effect

        self._require_rows()
        return effect(self, name, between, by, at, ratio, chances)

    def average(
        self,
        name: str,
        values: Any = None,
        *,
        by: Any = None,
        at: Mapping[str, Any] | None = None,
        chances: bool | None = None,
    ) -> Quantity:
        """The expected response, averaged over the fitted rows, with a predictor set to each of `values` in them all.

        A category's `values` are by default its levels. The other arguments are those of `effect`.
        """
        from jigo.analyses.regression.effects import average

        self._require_rows()
        return average(self, name, values, by, at, chances)

    def _require_rows(self) -> None:
        if not self.is_whole:
            raise JigoError("The file of this regression did not keep its rows. Run regress on the table again.")

    @property
    def reported(self) -> list[str]:
        """The names in its table."""
        return self._state["coefficients"] + self._state["spreads"]

    @cached_property
    def _reported(self) -> dict[str, Quantity]:
        """The coefficients and then the spreads, with a line for each label of those that have labels."""
        found: dict[str, Quantity] = {}
        for name in self.reported:
            own = self[name]
            found |= {f"{name}[{label}]": own[label] for label in own.labels} if own.shape else {name: own}
        return found

    @cached_property
    def columns(self) -> dict[str, list]:
        keys = ("estimate", "sd", "lower", "upper", "chance_positive")
        rows = [(x.mean(), x.sd(), *x.interval(self.options["prob"]), x.sf(0)) for x in self._reported.values()]
        return {"term": list(self._reported)} | {key: [float(x[at]) for x in rows] for at, key in enumerate(keys)}

    @property
    def figures(self) -> dict[str, Any]:
        groups = {}
        for name in self._state["effects"]:
            effect = self[name]
            rows = zip(effect.labels, effect.mean(), *effect.interval(self.options["prob"]), strict=True)
            groups[name] = [dict(zip(("label", "estimate", "lower", "upper"), row, strict=True)) for row in rows]
        about = {"rows": self._row_count, "link": self.link, "references": self._state["references"]}
        return about | {"conflicts": self.conflicts, "groups": groups}

    @cached_property
    def conflicts(self) -> dict[str, str]:
        """For each prior that the data conflict with, whether they point "higher" or "lower"."""
        from jigo.analyses.regression.conflict import conflict

        spreads = self._state["spreads"]
        names = [x.name for x in self.posterior.model.statements if x.kind == "prior" and not x.per]
        # The default prior of a smooth's sd has a heavy tail, so that the data may lie far out in it.
        names = [x for x in names if x in self._state["given"] or self.priors[x].family != "HalfStudentT"]
        sides = {name: conflict(self.priors[name], self[name], name in spreads) for name in names}
        return {name: "higher" if side > 0 else "lower" for name, side in sides.items() if side}

    @cached_property
    def reading(self) -> str:  # type: ignore[override]
        from jigo.analyses.regression.findings import Findings

        findings = Findings(self, self._rows())
        sentences = findings.sentences()
        title = f"{self.family.title} regression of {self.response} on {self._row_count:,} rows."
        held = " Each effect holds the other predictors fixed." * (len(findings) > 1)
        if findings.has_averages and len(self.predictors) > 1:
            held = " Each effect is an average over those rows, with the other predictors as they were."
        warning = autocorrelation_warning(self, self._state.get("date")) if self.is_whole else None
        return " ".join([*self._conflict_sentences, *filter(None, [warning]), *sentences, title + held])

    @property
    def _conflict_sentences(self) -> list[str]:
        if not self.conflicts:
            return []
        sentences = [
            f"The data conflict with the prior of {name}, {self.priors[name]}: they point {side}."
            for name, side in list(self.conflicts.items())[:MOST_READ]
        ]
        if more := len(self.conflicts) - len(sentences):
            sentences.append(f"They conflict with {more} more.")
        return [*sentences, "Check the units, or give a wider prior, before you rely on these figures."]

    @property
    def tables(self) -> list[Grid]:
        tail, count = 50 * (1 - self.options["prob"]), len(self._state["coefficients"])
        headers = ["", "estimate", "sd", f"{tail:g}%", f"{100 - tail:g}%"]
        cells = [
            [row["term"], *(format_number(row[key], row["sd"]) for key in ("estimate", "sd", "lower", "upper"))]
            for row in self._rows()
        ]
        signed = [[*each, f"{row['chance_positive']:.3f}"] for each, row in zip(cells, self._rows(), strict=True)]
        scales = {"identity": "", "logit": ", in log odds"}
        title = "Coefficients" + scales.get(self.link, f", on the {self.link} scale")
        title += "".join(f"; those of {x} on the {self.family.extras[x].link} scale" for x in self.formula.second)
        rest = "Variation and cutpoints" if self.family.holds == "ranks" else "Variation"
        grids = [Grid([*headers, "P(> 0)"], signed[:count], title), Grid(headers, cells[count:], rest)]
        return [grid for grid in grids if grid.rows]

    @property
    def notes(self) -> list[str]:
        references = [f"The reference level of {name} is {level}." for name, level in self._state["references"].items()]
        dates = [f"{name} counts days since 1970." for name in self.dates]
        spans = [f"{name} counts days." for name, x in self.kept.readings.items() if x and x.kind == Kind.DURATIONS]
        count, why = sum(batch.rows for batch in self.history) - self._row_count, f"with no {self.response}"
        if self.formula.left.weights:
            why, spans = f"{why} or no weight", [*spans, f"By their weights, the rows count as {len(self.kept):,}."]
        return [*left_out({why: count}), *references, *dates, *spans, *self._state["notes"]]

    def _plots(self) -> Kinds:
        from jigo.analyses.regression.pictures import regression_kinds

        return regression_kinds(self, self._state["coefficients"])

    def _report_panels(self) -> list[Panel]:
        from jigo.posterior.plots import interval_panel

        own = [make(points=False) if kind == "bands" else make() for kind, make in self._plots().items()]
        effects = [interval_panel(self[name].marginals, line=0) for name in self._state["effects"][:MOST_READ]]
        return [*(panel for each in own for panel in each), *effects]

    def _refit(self, data: Any, seed: Any) -> Refit:
        more, posterior, state = self._read(data), self.posterior, self._state
        if len(more) and self.is_whole:
            priors = {x.name: x.distribution for x in posterior.model.statements if x.distribution}
            request = Request(self.options, {name: priors[name] for name in state["given"]}, state["draws"])
            if DATE in self.kept.columns:
                found = dates_beside(data, more.given, state["date"])
                days = found[1][more.places] if found else np.full(len(more), np.nan)
                more = replace(more, columns=more.columns | {DATE: days})
            posterior, solved = request.solved(more.after(self.kept), seed)
            state = solved | {"count": state["count"] + more.used, "date": state.get("date")}
        elif len(more):
            from jigo.analyses.regression.migration import updated

            posterior, state = updated(posterior, state, more, self.in_this_model(more), seed)
        return Refit(posterior, state, more.given, bool(len(more)))

    def _read(self, data: Any) -> Rows:
        return read_rows(self.formula, data, self.family, self.kept.readings)

    def _new_rows(self, data: Any) -> Any:
        """Rows with no column for a grouping are for its population."""
        keys = [name for name, about in self.predictors.items() if about["role"] == "group"]
        names = [name for name in self.predictors if name not in keys]
        given = new_rows(self.formula, data, self.kept.readings, names, keys)
        if absent := [name for name in keys if name not in given.columns]:
            from jigo.analyses.regression.effects import for_the_population

            given = for_the_population(self, given, absent)
        return self.in_this_model(given)

    def read_values(self, name: str, values: list) -> Any:
        """Some values of one column, as the fitted rows hold it."""
        return new_rows(self.formula, {name: values}, self.kept.readings, [name]).columns[name]

    def as_given(self, name: str, numbers: np.ndarray) -> list:
        """Some of a column's own numbers, as its labels, dates or numbers."""
        from jigo.analyses.regression.effects import numbers_in

        if isinstance(column := self.filled[name], Keys):
            own = numbers_in(Keys(np.arange(len(column.labels)), column.labels, False))
            order = np.argsort(own)
            return [column.labels[at] for at in order[own[order].searchsorted(numbers)]]
        if name not in self.dates:
            return [int(x) if x % 1 == 0 else x for x in numbers.tolist()]
        reading = self.kept.readings[name]
        zone = dt.UTC if reading and reading.kind == Kind.ZONED_TIMES else None
        times = [dt.datetime(1970, 1, 1, tzinfo=zone) + dt.timedelta(x) for x in numbers.tolist()]
        return times if zone or (numbers % 1).any() else [x.date() for x in times]

    def rows_to_judge(self, data: Any) -> dict[str, Any]:
        """The fit says nothing of a new level, or of another value of a predictor that has never varied."""
        given, calls = self._read(data), self.formula.calls.values()
        is_known = np.ones(len(given), bool)
        for name, each in self.predictors.items():
            if "levels" in each:
                is_known &= ~_is_unseen(given.columns[name], each["levels"])
            elif each["role"] == "predictor" and "low" in each and each["low"] == each["high"]:
                is_known &= given.columns[name] == each["low"]
            elif "low" in each and any(not x.is_smooth and x.inputs[:1] == [Node("column", value=name)] for x in calls):
                is_known &= (each["low"] <= given.columns[name]) & (given.columns[name] <= each["high"])
        return self.in_this_model(replace(given, columns=taken(given.columns, np.flatnonzero(is_known))))

    def in_this_model(self, given: Rows) -> dict[str, Any]:
        """Some rows as the columns that its model reads."""
        for name, levels in ((name, x["levels"]) for name, x in self.predictors.items() if "levels" in x):
            if (is_unseen := _is_unseen(keys := given.columns[name], levels)).any():
                label = keys.labels[keys.codes[row := is_unseen.argmax()]]
                raise JigoError(
                    f"Column {name!r} has {label!r} in row {given.places[row]}, a level that the fit never saw, so it "
                    f"has no coefficient. {suggestion(label, levels, 'levels')} To allow new ones, fit (1 | {name})."
                )
        with numbering_rows(given.places):
            return model_columns(self.formula, given, dict(self._state.get("frozen", {})))

    @cached_property
    def formula(self) -> Formula:
        return Request(self.options, {}, 0).parsed(self._state["readings"], is_fitted=True)

    @property
    def family(self) -> RegressionFamily:
        return FAMILIES[self.options["family"]]

    @property
    def link(self) -> str:
        return link_named(self.options.get("link"), self.options["family"])

    @property
    def outcomes(self) -> list:
        """Those of an ordinal or categorical response, in order."""
        return list(self.design.table.keys(self.response).labels) if self.family.is_labelled else []

    @property
    def is_whole(self) -> bool:
        """Whether it has all of its rows, as a file of format 1 may not."""
        return self._state["is_whole"]

    @cached_property
    def kept(self) -> Rows:
        return Rows.of(self._state)

    @cached_property
    def filled(self) -> dict[str, Any]:
        """The kept columns, with one draw from the posterior in each missing cell."""
        columns = dict(self.kept.columns)
        for name in self.posterior.fit.bound.imputed:
            columns[name] = columns[name].copy()
            columns[name][np.isnan(columns[name])] = self[name].draws[0, -1]
        return columns

    @cached_property
    def design(self) -> Design:
        return Design(self.formula, self.kept, self._state.get("frozen"))

    @property
    def dates(self) -> list[str]:
        """The columns that count days since 1970."""
        names = dict.fromkeys([*(x.value for x in self.formula.left.columns), *self.formula.measured])
        return [x for x in names if x in self.dated and not (x in self.kept.columns and self.kept.is_category(x))]

    @property
    def dated(self) -> list[str]:
        """The columns of dates, as numbers or as labels."""
        return [name for name, x in self.kept.readings.items() if x is None or x.holds_times]

    @property
    def _row_count(self) -> int:
        return self._state["count"]


def _is_unseen(keys: Keys, levels: list) -> np.ndarray:
    return Labels(levels).positions(keys.labels)[keys.codes] < 0


def _predictors(design: Design) -> dict[str, dict[str, Any]]:
    """Dates are in days since 1970. The typical label is the commonest, and the typical number the lower median."""
    formula = design.formula
    series = [x.by for x in formula.calls.values() if x.is_process and x.by]
    roles = {formula.trials: "trials"} if formula.trials else {}
    roles |= {x.value: "offset" for x in formula.predictors} | {key.value: "group" for key in (*formula.keys, *series)}
    used = [x for node in formula.variables for x in node.columns() if not any(x is each for each in series)]
    roles |= {x.value: "predictor" for x in used}
    found: dict[str, dict[str, Any]] = {}
    for name, role in roles.items():
        if isinstance(design.kept.columns[name], Keys):
            keys = design.table.keys(name)
            found[name] = {"role": role, "typical": keys.labels[np.bincount(keys.codes).argmax()]}
        else:
            low, typical, high = np.nanquantile(design.kept.columns[name], [0, 0.5, 1], method="lower").tolist()
            found[name] = {"role": role, "typical": typical, "low": low, "high": high}
        if name in design.levels:
            found[name]["levels"] = design.levels[name]
    return found
