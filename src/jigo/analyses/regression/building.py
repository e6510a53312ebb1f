"""The model of a formula, with priors that take their scale from the data."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import logsumexp

from jigo import distributions as families
from jigo.analyses.regression.design import INTERCEPT, Column, Design, spreads
from jigo.analyses.regression.formula import Formula
from jigo.analyses.regression.terms import Group
from jigo.distributions import Distribution, HalfNormal, Normal
from jigo.errors import JigoError
from jigo.model import Symbol, derived, model, observe, plate, prior
from jigo.planner import listed
from jigo.tables.labels import suggestion

CENTRED = "(Intercept at means)"
# A coefficient's prior sd, in units of the response for each spread of its column.
WIDTH = 2.5


class Builder:
    """`model` reports `coefficients` (`indicators` are those of 0 or 1), `spreads`, and the groups' `effects`."""

    def __init__(
        self, formula: Formula, design: Design, family: str, link: str, priors: Mapping[str, Distribution]
    ) -> None:
        self._formula, self._design, self._family, self._link = formula, design, family, link
        self._given, self._used = {_loosely(name): each for name, each in priors.items()}, list[str]()
        self.coefficients, self.spreads, self.effects, self.notes = list[str](), list[str](), list[str](), list[str]()
        self._seen = ~np.isnan(design.rows[formula.name])
        if not self._seen.any():
            raise formula.response.error("No row has a response, and the priors take their scale from it. Add rows.")

        def regression() -> None:
            self._declare()

        self.model = model(regression)
        if unused := [name for name in priors if _loosely(name) not in map(_loosely, self._used)]:
            raise JigoError(f"This model has no prior {unused[0]!r}. {suggestion(unused[0], self._used, 'priors')}")

    def _declare(self) -> None:
        formula, design = self._formula, self._design
        offsets = [design.number(node) for node in formula.terms.offsets]
        level, unit = self._level_and_unit(sum((each.values[self._seen] for each in offsets), np.zeros(1)))
        # Without an intercept, or categories that stand for one, the other terms must reach the response's level.
        has_level = any(all(map(design.is_category, term)) for term in formula.terms.fixed)
        spread = unit if has_level else math.hypot(level, unit)
        columns = design.columns(formula.terms.fixed)
        if self._link == "identity" and "sigma" not in self._given:
            self._require_noise(columns, design.rows[formula.name] - sum(each.values for each in offsets))
        parts = self._fixed(columns, level, unit)
        parts += [part for group in formula.terms.groups for part in self._varying(group, spread)]
        if not parts:
            raise formula.response.error("The formula leaves nothing to estimate. Add a term, or 1.")
        predictor = reduce(operator.add, parts + [each.symbol for each in offsets])
        observe(design.symbol(formula.name), self._likelihood(predictor, spread))

    def _level_and_unit(self, offset: np.ndarray) -> tuple[float, float]:
        """Where the response lies on the scale of the link, and what is a large change there."""
        formula, rows = self._formula, self._design.rows
        y = rows[formula.name][self._seen]
        if self._link == "identity":
            if np.ptp(y - offset) == 0:
                raise formula.response.error("The response never varies, so nothing can explain it. Add other rows.")
            return (y - offset).mean(), (y - offset).std()
        total, trials = abs(y).sum(), np.nansum(rows[formula.trials]) if formula.trials else len(y)
        if total == 0 or (total == trials and self._link == "logit"):
            self.notes.append(f"{formula.name} never varied in the first fit, so the priors decide much of it.")
        if self._link == "log":
            return math.log(total + 0.5) - logsumexp(np.broadcast_to(offset, y.shape)), 1
        return math.log((total + 0.5) / (abs(trials - total) + 0.5)) - offset.mean(), 1

    def _require_noise(self, columns: list[Column], y: np.ndarray) -> None:
        """An exact fit leaves sigma no proper posterior. A few rows are enough to rule that out."""
        seen, values = np.flatnonzero(self._seen), [*(x.values for x in columns if x.symbol is not None), y]
        tables = (np.array([x[rows] for x in values]).T for rows in (seen[: 2 * len(values) + 50], seen))
        if len(seen) > len(columns) and all(spreads(x, len(values) == len(columns), False)[1][-1] for x in tables):
            raise self._formula.response.error(
                "The predictors give the response exactly, which leaves no noise to estimate. Drop any that is "
                "computed from it."
            )

    def _fixed(self, columns: list[Column], level: float, unit: float) -> list[Any]:
        self.coefficients += [each.name for each in columns]
        self.indicators = [each.name for each in columns if np.isin(each.values, (0, 1)).all()]
        if any(len(term) > 1 for term in self._formula.terms.fixed):
            self.notes.append(
                "Where terms interact, the effect of one alone is where the others are 0 or at reference."
            )
        slopes = [(name, x, values) for name, x, values in columns if x is not None]
        has_intercept = len(slopes) < len(columns)
        sizes = self._spreads(columns[has_intercept:], has_intercept, is_noted=True)
        reach = WIDTH * (unit if has_intercept else math.hypot(level, unit))
        # The default prior is on the response at the predictors' means, where something is known of it.
        is_centred = has_intercept and slopes and _loosely(INTERCEPT) not in self._given
        default = Normal(round(level, 1 - math.floor(math.log10(unit))), _rounded(reach))
        parts = [self._prior(CENTRED if is_centred else INTERCEPT, default)] if has_intercept else []
        shifts: list[Symbol] = []
        for (name, x, values), size in zip(slopes, sizes, strict=True):
            b, mean = self._prior(name, Normal(0, _rounded(reach / size))), x.mean()
            is_shifted = is_centred and abs(values.mean()) > 1e-9 * values.std()  # scale(x) is centred already
            parts.append(b * (x - mean) if is_shifted else b * x)
            shifts += [b * mean] if is_shifted else []
        if is_centred:
            derived(INTERCEPT, reduce(operator.sub, shifts, parts[0]))
        return parts

    def _varying(self, group: Group, unit: float) -> list[Any]:
        by = ":".join(key.value for key in group.keys)
        key, columns = self._design.symbol(by), self._design.columns(group.terms)
        terms = ["1" if each.symbol is None else each.name for each in columns]
        names = [f"{term}|{by}" for term in terms]
        if repeated := [name for name in names if name in self.effects]:
            raise group.keys[0].error(
                f"The formula has ({repeated[0]}) twice. For a slope alone, write (0 + x | {by})."
            )
        if (count := len(self._design.table.keys(by).labels)) < 3:
            self.notes.append(f"The first fit had {count} of {by}, too few to show how they differ: the prior decides.")
        if terms[:1] == ["1"] and (far := [x.name for x in columns[1:] if abs(x.values.mean()) > 10 * x.values.std()]):
            self.notes.append(f"(1|{by}) is where {far[0]} is 0, far from the data. center({far[0]}) is more apt.")
        sizes = self._spreads(columns, centre=False)
        sds = [self._prior(f"sd({x})", HalfNormal(_rounded(unit / size))) for x, size in zip(names, sizes, strict=True)]
        self.spreads += [f"sd({name})" for name in names]
        self.effects += names
        if len(columns) < 2 or not group.is_correlated:
            effects = [prior(name, Normal(0, sd), per=key) for name, sd in zip(names, sds, strict=True)]
        else:
            whole = f"{' + '.join(terms)}|{by}"
            along = plate(f"terms of {whole}", terms)
            corr = self._prior(f"cor({whole})", families.LKJ(2), along)
            joint = prior(whole, families.MultivariateNormal(0, sd=sds, corr=corr), per=(key, along))
            effects = [derived(name, joint[:, term]) for name, term in zip(names, terms, strict=True)]
            for a, b in ((a, b) for at, b in enumerate(terms) for a in terms[:at]):
                self.spreads.append(f"cor({a}, {b}|{by})")
                derived(self.spreads[-1], corr[a, b])
        return [u[key] if x.symbol is None else u[key] * x.symbol for u, x in zip(effects, columns, strict=True)]

    def _likelihood(self, predictor: Symbol, unit: float) -> Distribution:
        def extra(name: str, default: Distribution) -> Symbol:
            if name in (self._formula.name, *self.coefficients):
                name = f"({name})"
            self.spreads.append(name)
            return self._prior(name, default)

        match self._family:
            case "normal":
                return Normal(predictor, extra("sigma", HalfNormal(_rounded(WIDTH * unit))))
            case "student_t":
                sigma = extra("sigma", HalfNormal(_rounded(WIDTH * unit)))
                return families.StudentT(extra("nu", families.Gamma(2, rate=0.1)), predictor, sigma)
            case "bernoulli":
                return families.Bernoulli(logit=predictor)
            case "binomial":
                return families.Binomial(self._design.symbol(self._formula.trials), logit=predictor)
            case "poisson":
                return families.Poisson(log_rate=predictor)
        dispersion = extra("dispersion", families.LogNormal(1.5, 2))
        return families.NegativeBinomial(mean=np.exp(predictor), dispersion=dispersion)

    def _spreads(self, columns: list[Column], centre: bool, is_noted: bool = False) -> np.ndarray:
        if not columns:
            return np.empty(0)
        values = np.array([each.values[self._seen] for each in columns], float).T
        sizes, is_aliased = spreads(values, centre, by_range=self._link != "identity")
        if is_noted and (aliased := [each.name for each, flag in zip(columns, is_aliased, strict=True) if flag]):
            self.notes.append(
                f"In the first fit, {listed(aliased)} did not vary apart from the other terms, so only the priors "
                "tell those coefficients apart."
            )
        return sizes

    def _prior(self, name: str, default: Distribution, per: Any = None) -> Symbol:
        self._used.append(name)
        return prior(name, self._given.get(_loosely(name), default), per)


def _loosely(name: str) -> str:
    name = str(name).replace(" ", "").replace("`", "")
    return INTERCEPT if name == "Intercept" else name


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
