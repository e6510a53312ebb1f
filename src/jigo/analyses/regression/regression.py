"""`jg.regress`, and what it gives back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.analysis import Analysis, Refit
from jigo.analyses.priors import as_prior
from jigo.analyses.regression.families import FAMILIES, family_named
from jigo.analyses.wording import left_out
from jigo.api import Posterior
from jigo.api.fitting import fit
from jigo.display import Grid, format_number
from jigo.distributions import Distribution
from jigo.errors import JigoError
from jigo.storage.updating import Batch
from jigo.tables import Keys, Kind, Labels
from jigo.tables.labels import suggestion
from jigo.tables.stored import taken

if TYPE_CHECKING:
    from jigo.analyses.regression.design import Design
    from jigo.analyses.regression.formula import Formula
    from jigo.analyses.regression.rows import Rows
    from jigo.display.plots import Kinds, Panel

MOST_READ = 3


def regress(
    formula: str,
    data: Any,
    family: str | None = None,
    *,
    priors: Mapping[str, Any] | None = None,
    trials: str | None = None,
    prob: float = 0.95,
    seed: Any = None,
    draws: int = 1000,
) -> Regression:
    """Fit a formula such as "orders ~ log(price) + weekend + (1 | store)".

    `family` is "normal" unless there are `trials`. `priors` replaces any of the printed priors, by name.
    """
    # The parser imports pandas, which nothing else needs.
    from jigo.analyses.regression.formula import Formula
    from jigo.analyses.regression.reading import first_rows

    family = family_named(family, Formula(formula, trials).trials is not None)
    if not (isinstance(prob, float) and 0 < prob < 1):
        raise JigoError(f"prob is {prob!r}, but must be strictly between 0 and 1. Write 0.95 for 95%.")
    if not isinstance(priors or {}, Mapping):
        raise JigoError(f'priors is {priors!r}, but must be a dict by name, such as {{"price": jg.Normal(0, 1)}}.')
    given = {name: as_prior(each, f"The prior of {name}") for name, each in (priors or {}).items()}
    parsed, rows = first_rows(formula, trials, data, family)
    if not len(rows):
        raise parsed.response.error("No row has a response, and the priors take their scale from it. Add rows.")
    options = {"formula": formula, "family": family, "trials": trials, "prob": prob}
    posterior, state = _fitted(parsed, rows, options, given, draws, seed)
    return Regression(posterior, options, state, [Batch(None, rows.given)])


def _fitted(
    formula: Formula,
    rows: Rows,
    options: Mapping[str, Any],
    priors: Mapping[str, Distribution],
    draws: int,
    seed: Any,
) -> tuple[Posterior, dict[str, Any]]:
    """A first fit or an update: all that is not in the arguments is worked out from the rows."""
    from jigo.analyses.regression.building import Builder
    from jigo.analyses.regression.design import Design
    from jigo.analyses.regression.rows import numbering_rows

    with numbering_rows(rows.places, earlier=len(rows) - len(rows.places)):
        design = Design(formula, rows)
        built = Builder(formula, design, options["family"], FAMILIES[options["family"]][1], priors)
        posterior = fit(built.model, design.rows, seed, draws=draws)
    names = ("coefficients", "indicators", "spreads", "effects", "notes", "given")
    state = {name: getattr(built, name) for name in names} | rows.plain()
    state |= {"references": design.references, "predictors": _predictors(formula, design), "draws": draws}
    return posterior, state | {"count": len(rows), "is_whole": True}


class Regression(Analysis):
    """`fit["log(price)"]` is a coefficient, `fit["1|store"]` the stores' effects and `fit["sd(1|store)"]` their sd."""

    kind = "regress"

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
        """The table that the model was fitted to, which the model of `code()` takes too."""
        if not self._state["is_whole"]:
            raise JigoError("The file of this regression did not keep its rows. Run regress on the table again.")
        return self._kept.for_model(self._formula)

    @cached_property
    def columns(self) -> dict[str, list]:
        names, keys = self._state["coefficients"] + self._state["spreads"], ("estimate", "sd", "lower", "upper")
        rows = [(x.mean(), x.sd(), *x.interval(self.options["prob"]), x.sf(0)) for x in map(self.__getitem__, names)]
        return {"term": names} | {
            key: [float(x[at]) for x in rows] for at, key in enumerate((*keys, "chance_positive"))
        }

    @property
    def figures(self) -> dict[str, Any]:
        groups = {}
        for name in self._state["effects"]:
            effect = self[name]
            rows = zip(effect.labels, effect.mean(), *effect.interval(self.options["prob"]), strict=True)
            groups[name] = [dict(zip(("label", "estimate", "lower", "upper"), row, strict=True)) for row in rows]
        link = FAMILIES[self.options["family"]][1]
        about = {"rows": self._row_count, "link": link, "references": self._state["references"]}
        return about | {"conflicts": self.conflicts, "groups": groups}

    @cached_property
    def conflicts(self) -> dict[str, str]:
        """For each prior that the data conflict with, whether they point "higher" or "lower"."""
        from jigo.analyses.regression.conflict import conflict

        spreads = self._state["spreads"]
        names = [x.name for x in self.posterior.model.statements if x.kind == "prior" and not x.per]
        sides = {name: conflict(self.priors[name], self[name], name in spreads) for name in names}
        return {name: "higher" if side > 0 else "lower" for name, side in sides.items() if side}

    @property
    def reading(self) -> str:
        title, link = FAMILIES[self.options["family"]]
        slopes = [row for row in self._rows()[: len(self._state["coefficients"])] if row["term"] != "(Intercept)"]
        clear = sorted((x for x in slopes if x["lower"] * x["upper"] > 0), key=lambda x: -abs(x["estimate"]) / x["sd"])
        sentences = [self._effect(row, link) for row in clear[:MOST_READ]]
        if more := len(clear[MOST_READ:]):
            sentences.append(f"{more} more {'has' if more == 1 else 'have'} a clear direction.")
        if unclear := [row["term"] for row in slopes if row not in clear]:
            names = ", ".join(unclear) if len(unclear) <= MOST_READ else f"{len(unclear)} terms"
            sentences.append(f"The direction is uncertain for {names}.")
        held = " Each effect holds the other terms fixed." * (len(slopes) > 1)
        about = f"{title} regression of {self.response} on {self._row_count:,} rows.{held}"
        return " ".join([*self._conflict_sentences, *sentences, about])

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

    def _effect(self, row: dict[str, Any], link: str) -> str:
        figures, error = [row["estimate"], row["lower"], row["upper"]], row["sd"]
        if link == "identity" or max(map(abs, figures)) > 20:
            scale = {"identity": "", "log": "the log of ", "logit": "the log odds of "}[link]
            change = f"a change in {scale}{self.response} of"
        else:
            figures = [math.exp(each) for each in figures]
            change, error = f"{'the odds of ' * (link == 'logit')}{self.response} multiplied by", error * figures[1]
        middle, lower, upper = (format_number(each, error) for each in figures)
        interval = f"{100 * self.options['prob']:g}% interval {lower} to {upper}"
        subject = row["term"] if row["term"] in self._state["indicators"] else f"One unit more of {row['term']}"
        return f"{subject} goes with {change} {middle} ({interval})."

    @property
    def tables(self) -> list[Grid]:
        tail, count = 50 * (1 - self.options["prob"]), len(self._state["coefficients"])
        headers = ["", "estimate", "sd", f"{tail:g}%", f"{100 - tail:g}%"]
        cells = [
            [row["term"], *(format_number(row[key], row["sd"]) for key in ("estimate", "sd", "lower", "upper"))]
            for row in self._rows()
        ]
        signed = [[*each, f"{row['chance_positive']:.3f}"] for each, row in zip(cells, self._rows(), strict=True)]
        scale = {"identity": "", "log": ", on the log scale", "logit": ", in log odds"}
        title = f"Coefficients{scale[FAMILIES[self.options['family']][1]]}"
        grids = [Grid([*headers, "P(> 0)"], signed[:count], title), Grid(headers, cells[count:], "Variation")]
        return [grid for grid in grids if grid.rows]

    @property
    def notes(self) -> list[str]:
        references = [f"The reference level of {name} is {level}." for name, level in self._state["references"].items()]
        dates = [f"{name} counts days since 1970." for name in self._dates]
        spans = [f"{name} counts days." for name, x in self._kept.readings.items() if x and x.kind == Kind.DURATIONS]
        count = sum(batch.rows for batch in self.history) - self._row_count
        return [*left_out({f"with no {self.response}": count}), *references, *dates, *spans, *self._state["notes"]]

    def _plots(self) -> Kinds:
        from jigo.analyses.regression.pictures import regression_kinds

        return regression_kinds(self, self._state["coefficients"], self._dates)

    def _report_panels(self) -> list[Panel]:
        from jigo.posterior.plots import interval_panel

        own = [make(points=False) if kind == "bands" else make() for kind, make in self._plots().items()]
        effects = [interval_panel(self[name].marginals, line=0) for name in self._state["effects"][:MOST_READ]]
        return [*(panel for each in own for panel in each), *effects]

    def _refit(self, data: Any, seed: Any) -> Refit:
        more, posterior, state = self._read(data), self.posterior, self._state
        if len(more) and state["is_whole"]:
            priors = {x.name: x.distribution for x in posterior.model.statements if x.distribution}
            given, rows = {name: priors[name] for name in state["given"]}, more.after(self._kept)
            posterior, state = _fitted(self._formula, rows, self.options, given, state["draws"], seed)
        elif len(more):
            from jigo.analyses.regression.migration import updated

            posterior, state = updated(posterior, state, more, self._in_this_model(more), seed)
        return Refit(posterior, state, more.given, bool(len(more)))

    def _read(self, data: Any, is_new: bool = False) -> Rows:
        from jigo.analyses.regression.reading import read_rows

        return read_rows(self._formula, data, self.options["family"], self._kept.readings, is_new)

    def _new_rows(self, data: Any) -> Any:
        return self._in_this_model(self._read(data, is_new=True))

    def rows_to_judge(self, data: Any) -> dict[str, Any]:
        """The fit says nothing of a new level, or of another value of a predictor that has never varied."""
        given = self._read(data)
        is_known = np.ones(len(given), bool)
        for name, each in self.predictors.items():
            if "levels" in each:
                is_known &= ~_is_unseen(given.columns[name], each["levels"])
            elif each["role"] == "predictor" and "low" in each and each["low"] == each["high"]:
                is_known &= given.columns[name] == each["low"]
        return replace(given, columns=taken(given.columns, np.flatnonzero(is_known))).for_model(self._formula)

    def _in_this_model(self, given: Rows) -> dict[str, Any]:
        rows = given.for_model(self._formula)
        for name, levels in ((name, x["levels"]) for name, x in self.predictors.items() if "levels" in x):
            if (is_unseen := _is_unseen(keys := given.columns[name], levels)).any():
                label = keys.labels[keys.codes[row := is_unseen.argmax()]]
                raise JigoError(
                    f"Column {name!r} has {label!r} in row {given.places[row]}, a level that the fit never saw, so it "
                    f"has no coefficient. {suggestion(label, levels, 'levels')} To allow new ones, fit (1 | {name})."
                )
        return rows

    @cached_property
    def _formula(self) -> Formula:
        from jigo.analyses.regression.formula import Formula

        return Formula(self.options["formula"], self.options["trials"], self._state["readings"], is_fitted=True)

    @cached_property
    def _kept(self) -> Rows:
        from jigo.analyses.regression.rows import Rows

        return Rows.of(self._state)

    @property
    def _dates(self) -> list[str]:
        """The columns that count days since 1970."""
        kept, formula = self._kept, self._formula
        names = dict.fromkeys([*(x.value for x in formula.observed), *formula.measured])
        found = [x for x in names if x in kept.readings and not (x in kept.columns and kept.is_category(x))]
        return [name for name in found if (reading := kept.readings[name]) is None or reading.holds_times]

    @property
    def _row_count(self) -> int:
        return self._state["count"]


def _is_unseen(keys: Keys, levels: list) -> np.ndarray:
    return Labels(levels).positions(keys.labels)[keys.codes] < 0


def _predictors(formula: Formula, design: Design) -> dict[str, dict[str, Any]]:
    """Dates are in days since 1970. The typical label is the commonest, and the typical number the lower median."""
    roles = {formula.trials: "trials"} if formula.trials else {}
    roles |= {x.value: "offset" for x in formula.predictors} | {key.value: "group" for key in formula.keys}
    roles |= {x.value: "predictor" for node in formula.variables for x in node.columns()}
    found: dict[str, dict[str, Any]] = {}
    for name, role in roles.items():
        if isinstance(design.kept.columns[name], Keys):
            keys = design.table.keys(name)
            found[name] = {"role": role, "typical": keys.labels[np.bincount(keys.codes).argmax()]}
        else:
            low, typical, high = np.quantile(design.table.numbers(name), [0, 0.5, 1], method="lower").tolist()
            found[name] = {"role": role, "typical": typical, "low": low, "high": high}
        if name in design.levels:
            found[name]["levels"] = design.levels[name]
    return found
