"""`rates`, `counts` and `means`: one figure, or one for each group."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import jigo as jg
from jigo.analyses.measures import CountByRow, EffectiveChance, Mean, Measure, Measured, Priors, SkewedMean
from jigo.analyses.measures.revenue import has_large_refunds, is_long_tailed
from jigo.analyses.priors import as_prior
from jigo.analyses.tallied import TalliedAnalysis, centre
from jigo.analyses.variances import BORROWED, FEW_GROUPS
from jigo.analyses.wording import amount, chance, counted, spoken, words
from jigo.display import Grid, format_number
from jigo.distributions import Univariate
from jigo.distributions.arguments import checked_number
from jigo.distributions.parameters import POSITIVE, Domain
from jigo.errors import JigoError
from jigo.model import Symbol
from jigo.posterior.report import MOST_SHOWN
from jigo.statistics.tally import Tally
from jigo.tables.columns import Coded

if TYPE_CHECKING:
    from jigo.display.plots import Kinds

_ROWS = Domain("a whole number, 1 or more", 0, whole=True)


class Estimates(TalliedAnalysis):
    key_option = "by"

    @classmethod
    def of(cls, data: Any, measure: type[Measure], options: dict[str, Any], seed: Any, **state: Any) -> Any:
        lower, upper = measure.bounds
        words = "between 0 and 1: write 0.05 for 5%" if measure is EffectiveChance else f"finite, and above {lower:g}"
        domains = {"threshold": Domain(words, lower, upper), "forecast": POSITIVE if measure is CountByRow else _ROWS}
        options |= {k: checked_number(options[k], k, v) for k, v in domains.items() if options[k] is not None}
        if measure is Measured and options["forecast"]:
            raise JigoError("Standard errors do not say how single values vary, so forecast= needs the raw rows.")
        return super().of(data, measure, options, seed)

    @property
    def _overdispersed(self) -> float:
        return 0.001  # so that independent trials are all but always taken at their totals

    @property
    def is_pooled(self) -> bool:
        return bool(self._key and self.options["pool"])

    def _declare(self, key: Symbol | None, priors: Priors) -> None:
        if "prior" in self.options:
            priors["average" if self.is_pooled else "each"] = as_prior(self.options["prior"])
        if key is not None and self.is_pooled:
            value = self._measure.pooled(key, *(jg.prior(name, priors[name]) for name in ("average", "spread")))
        else:
            value = self._measure.separate(key, priors)
        self._measure.observe(value, key, priors, not self.is_pooled)

    @cached_property
    def columns(self) -> dict[str, list]:
        estimate, prob = self.estimate, self.options["prob"]
        found: dict[str, Any] = {
            "label": np.fromiter(self._labels, object),
            "size": self._measure.sizes,
            "raw": self._measure.raw,
        }
        found["estimate"] = np.atleast_1d(centre(estimate))
        found["lower"], found["upper"] = estimate.interval(prob)
        if self.is_pooled:
            found["shrinkage"] = self._measure.shrinkage(self.posterior)
        worth = found["estimate"] * (-1 if self.options["best"] == "highest" else 1)
        order = np.argsort(worth, kind="stable")
        if self._key:
            found["rank"] = np.searchsorted(worth[order], worth) + 1
        if "threshold" in self.options:
            found["chance_above"] = estimate.sf(self.options["threshold"])
        if size := self.options.get("forecast"):
            key, result, name = self._model_columns
            labels = {key: Coded(np.arange(len(self._labels)), self._labels, ordered=False)} if key else {}
            # A total is predicted as that of fewer trials, or as the average of its rows, and then scaled up.
            modelled, scale = self._measure.forecast_size(size)
            ends = scale * np.array(
                self.posterior.predict(labels | self._measure.constants | {name: modelled}, seed=0)[result].interval(
                    prob
                )
            )
            found["forecast"] = size * found["estimate"]
            found["forecast_lower"], found["forecast_upper"] = ends if self._family.name == "mean" else ends.round()
        return {name: np.atleast_1d(values)[order].tolist() for name, values in found.items()}

    def _cells(self, row: dict[str, Any]) -> dict[str, str]:
        step = (row["upper"] - row["lower"]) / 2
        cells = {name: self._shown(row[name], step) for name in ("raw", "estimate", "lower", "upper")}
        cells |= {"label": str(row["label"]), "size": amount(row["size"])}
        styles: dict[str, Any] = {"shrinkage": "{:.0%}".format, "rank": amount, "chance_above": chance}
        for name in ("forecast", "forecast_lower", "forecast_upper"):
            width = row.get("forecast_upper", 0) - row.get("forecast_lower", 0)
            styles[name] = amount if self._family.name == "rate" else lambda x, width=width: format_number(x, width)
        return cells | {name: style(row[name]) for name, style in styles.items() if name in row}

    @property
    def reading(self) -> str:
        [first], count = map(self._cells, self._rows(1)), len(self.columns["label"])
        figure = f"about {first['estimate']} ({self._range(first['lower'], first['upper'])})"
        top, *others = (spoken(self.columns["label"][at], words(self._key or "")) for at in (0, 1 % count, -1))
        whose = f" for {top}" if self._key else ""
        if count > 1:
            last = self._cells({name: values[-1] for name, values in self.columns.items()})
            best, worst = ("highest", "lowest")[:: 1 if self.options["best"] == "highest" else -1]
            parts = [f"Of {count:,} groups, {top} has the {best} estimated {self._subject}: {figure}."]
            parts.append(f"The {worst} is that of {others[1]}, at about {last['estimate']}.")
            second = {name: values[1] for name, values in self.columns.items()}
            if second["upper"] >= self.columns["lower"][0] and second["lower"] <= self.columns["upper"][0]:
                parts.append(f"The intervals of {top} and {others[0]}, which comes next, overlap.")
        else:
            parts = [f"The {self._subject}{whose} is {figure}."]
        if "threshold" in self.options:
            level, likely = self._shown(self.options["threshold"]), sum(p > 0.5 for p in self.columns["chance_above"])
            parts.append(
                f"{likely:,} of {count:,} {'is' if likely == 1 else 'are'} more likely than not to be above {level}."
                if count > 1
                else f"The chance that it is above {level} is {first['chance_above']}."
            )
        if size := self.options.get("forecast"):
            result, ends = (
                words(self.options[self._family.options[0]]),
                (first[f"forecast_{x}"] for x in ("lower", "upper")),
            )
            span = counted(size, self._unit).removeprefix("1 ")
            total = (
                f"about {first['forecast']} {result}"
                if self._family.name == "rate"
                else f"a total {result} of about {first['forecast']}"
            )
            parts.append(f"Over the next {span}{whose}, expect {total} ({self._range(*ends)}).")
        if self.is_pooled and count > 1:
            parts.append("Groups with little data are pulled towards the average.")
        text = " ".join(parts)
        if "prior" not in self.options:
            return text
        subjects = [f"the estimate{f' for {label}' * bool(self._key)}" for label in self._labels]
        return text + self._conflict(subjects, centre(self.estimate), self._measure.raw, self._measure.errors)

    @property
    def tables(self) -> list[Grid]:
        lower, upper = self._tails
        headers = {"label": self._key or "", "size": self._size_header, "lower": lower, "upper": upper}
        headers |= {"forecast_lower": f"from ({lower})", "forecast_upper": f"to ({upper})"}
        headers["chance_above"] = f"above {self._shown(self.options.get('threshold', 0))}"
        rows = [[self._cells(row)[name] for name in row] for row in self._rows(MOST_SHOWN)]
        count = len(self.columns["label"])
        notes = [f"These are the first {MOST_SHOWN} of {count:,} groups."] * (count > MOST_SHOWN)
        return [Grid([headers.get(name, name) for name in self.columns], rows, notes=notes)]

    @property
    def _line(self) -> float | None:
        return self.options.get("threshold")

    def _plots(self) -> Kinds:
        from jigo.display.plots import pulls

        def shrinkage() -> list:
            labels, raw, pooled = (self.columns[name] for name in ("label", "raw", "estimate"))
            return [pulls(f"Raw and pooled {self._subject}", labels, np.array(raw), np.array(pooled), self._is_share)]

        return super()._plots() | ({"shrinkage": shrinkage} if self.is_pooled else {})

    @property
    def _hints(self) -> list[str]:
        return ["For all of them, use .to_frame() or --csv FILE.csv."] * (len(self.columns["label"]) > MOST_SHOWN)


class Rates(Estimates):
    kind, default_unit = "rates", "case"


class Counts(Estimates):
    kind, default_unit = "counts", "period"


class Means(Estimates):
    kind, default_unit = "means", "value"

    def _measure_for(self, tally: Tally) -> type[Measure]:
        if "se" in self.options:
            return Measured
        prior = as_prior(self.options["prior"]) if "prior" in self.options else None
        may_be_negative = has_large_refunds(tally) or (isinstance(prior, Univariate) and prior.support()[0] < 0)
        # Many groups, or small ones, say more of one variance for all than of any group's tail.
        are_slight = self.is_pooled and (len(tally) > FEW_GROUPS or np.median(tally.weight) < BORROWED)
        return Mean if may_be_negative or are_slight or not is_long_tailed(tally.with_zeros()) else SkewedMean


def rates(
    data: Any,
    *,
    successes: str,
    trials: str | None = None,
    by: str | None = None,
    pool: bool = True,
    independent: bool = False,
    prior: Any = None,
    threshold: float | None = None,
    forecast: int | None = None,
    best: str = "highest",
    name: str | None = None,
    unit_name: str | None = None,
    prob: float = 0.95,
    seed: Any = None,
) -> Rates:
    """The share of trials that succeed, overall or `by` group. Without `trials`, each row is one.

    `prior` is on the rate, or on the average of pooled groups. `forecast` is a number of further trials.
    `independent` says that all trials are, so that the spread between rows need not be allowed for.
    `name` and `unit_name` are what the reading calls the figure and one trial.
    """
    return Rates.of(data, EffectiveChance, _options(locals()), seed)


def counts(
    data: Any,
    *,
    events: str,
    exposure: str | None = None,
    by: str | None = None,
    pool: bool = True,
    prior: Any = None,
    threshold: float | None = None,
    forecast: float | None = None,
    best: str = "highest",
    name: str | None = None,
    unit_name: str | None = None,
    prob: float = 0.95,
    seed: Any = None,
) -> Counts:
    """Events for each unit of exposure, overall or `by` group. Without `exposure`, each row is one unit.

    `prior` is on the rate, or on the average of pooled groups. `forecast` is a further exposure. It assumes no change
    over time: for a series, use `jg.forecast`.
    """
    return Counts.of(data, CountByRow, _options(locals()), seed)


def means(
    data: Any,
    *,
    value: str,
    se: str | None = None,
    by: str | None = None,
    pool: bool = True,
    prior: Any = None,
    threshold: float | None = None,
    forecast: int | None = None,
    best: str = "highest",
    name: str | None = None,
    unit_name: str | None = None,
    prob: float = 0.95,
    seed: Any = None,
) -> Means:
    """The mean of raw values, or of estimates with standard errors `se`, overall or `by` group.

    `prior` is on the mean, or on the average of pooled groups. `forecast` is a number of further rows, to total.
    It assumes no change over time: for a series, use `jg.forecast`.
    """
    return Means.of(data, Mean if se is None else Measured, _options(locals()), seed)


def _options(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in ("data", "seed")}
