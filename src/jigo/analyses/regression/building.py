"""The model of a formula, with priors that take their scale from the data."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from jigo import distributions as families
from jigo.analyses.regression.design import INTERCEPT, Design, DesignColumn
from jigo.analyses.regression.formula import Formula
from jigo.analyses.regression.pilot import Response
from jigo.analyses.regression.scales import WIDTH, Scales, spreads
from jigo.analyses.regression.terms import Group
from jigo.distributions import Distribution, HalfNormal, Normal
from jigo.errors import JigoError
from jigo.model import Symbol, derived, model, observe, plate, prior
from jigo.planner import listed
from jigo.tables.labels import suggestion

CENTRED = "(Intercept at means)"


class Builder:
    """`model` reports `coefficients` (`indicators` are those of 0 or 1), `spreads`, and the groups' `effects`.

    `given` names the priors that the user chose. Without `widen`, the others follow from the columns' sds alone.
    """

    def __init__(
        self,
        formula: Formula,
        design: Design,
        family: str,
        link: str,
        priors: Mapping[str, Distribution],
        widen: bool = True,
    ) -> None:
        self._formula, self._design, self._family, self._link = formula, design, family, link
        self.spreads, self.effects, self.notes, self.given = list[str](), list[str](), list[str](), list[str]()
        self._columns = design.columns(formula.terms.fixed)
        self._varying = [design.columns(group.terms) for group in formula.terms.groups]
        if not self._columns and not self._varying:
            raise formula.response.error("The formula leaves nothing to estimate. Add a term, or 1.")
        self.coefficients = [each.name for each in self._columns]
        self.indicators = [each.name for each in self._columns if np.isin(each.values, (0, 1)).all()]
        self._priors, self._used = {self._key(name): each for name, each in priors.items()}, list[str]()
        self._scales = self._default_scales(widen)

        def regression() -> None:
            self._declare()

        self.model = model(regression)
        if unused := [name for name in priors if self._key(name) not in map(self._key, self._used)]:
            raise JigoError(f"This model has no prior {unused[0]!r}. {suggestion(unused[0], self._used, 'priors')}")

    def _default_scales(self, widen: bool) -> Scales:
        formula, design, link = self._formula, self._design, self._link
        y, trials = design.rows[formula.name], design.rows[formula.trials] if formula.trials else 1.0
        offset = sum((design.number(node).values for node in formula.terms.offsets), np.zeros(len(y)))
        if link == "identity" and np.ptp(y - offset) == 0:
            raise formula.response.error("The response never varies, so nothing can explain it. Add other rows.")
        if link == "identity" and self._extra_name("sigma") not in self._priors:
            self._require_noise(y - offset)
        if is_constant := link != "identity" and (not y.any() or (link == "logit" and (y == trials).all())):
            self.notes.append(f"{formula.name} never varies, so the priors decide much of it.")
        codes = [design.table.keys(group.name).codes for group in formula.terms.groups]
        groups = list(zip(codes, self._varying, strict=True))
        has_level = any(all(map(design.is_category, term)) for term in formula.terms.fixed)
        scales = Scales(Response(link, y, trials, offset), self._columns, groups, has_level)
        if widen and self._family != "normal":
            scales.widen_for_outliers()
        # No least-squares estimate can pass one unit for each spread, so those need no pilot fit. The model itself
        # says what is wrong with counts that are impossible.
        is_possible = link == "identity" or ((y >= 0) & (y <= (trials if link == "logit" else np.inf))).all()
        if widen and (link != "identity" or groups) and is_possible and not is_constant:
            scales.widen_for_effects()
        return scales

    def _declare(self) -> None:
        formula, design = self._formula, self._design
        parts = self._fixed()
        for each in zip(formula.terms.groups, self._varying, self._scales.varying, strict=True):
            parts += self._group(*each)
        predictor = reduce(operator.add, parts + [design.number(node).symbol for node in formula.terms.offsets])
        observe(design.symbol(formula.name), self._likelihood(predictor, self._scales.noise))

    def _require_noise(self, y: np.ndarray) -> None:
        """An exact fit leaves sigma no proper posterior. A few rows are enough to rule that out."""
        count, values = len(self._columns), [*(x.values for x in self._columns if x.symbol is not None), y]
        tables = (np.array([x[:rows] for x in values]).T for rows in (2 * len(values) + 50, len(y)))
        if len(y) > count and all(spreads(x, len(values) == count, False)[1][-1] for x in tables):
            raise self._formula.response.error(
                "The predictors give the response exactly, which leaves no noise to estimate. Drop any that is "
                "computed from it."
            )

    def _fixed(self) -> list[Any]:
        scales = self._scales
        if any(len(term) > 1 for term in self._formula.terms.fixed):
            self.notes.append(
                "Where terms interact, the effect of one alone is where the others are 0 or at reference."
            )
        if scales.aliased:
            self.notes.append(
                f"{listed(scales.aliased)} did not vary apart from the other terms, so only the priors tell those "
                "coefficients apart."
            )
        slopes = [(name, x, values) for name, x, values, _ in self._columns if x is not None]
        has_intercept = len(slopes) < len(self._columns)
        # The default prior is on the response at the predictors' means, where something is known of it.
        is_centred = has_intercept and slopes and INTERCEPT not in self._priors
        parts: list[Symbol] = []
        if has_intercept:
            level = round(scales.level, 1 - math.floor(math.log10(scales.unit)))
            parts.append(self._prior(CENTRED if is_centred else INTERCEPT, Normal(level, _rounded(scales.fixed[0]))))
        shifts: list[Symbol] = []
        for (name, x, values), sd in zip(slopes, scales.fixed[has_intercept:], strict=True):
            b, mean = self._prior(name, Normal(0, _rounded(sd))), x.mean()
            is_shifted = is_centred and abs(values.mean()) > 1e-9 * values.std()  # scale(x) is centred already
            parts.append(b * (x - mean) if is_shifted else b * x)
            shifts += [b * mean] if is_shifted else []
        if is_centred:
            derived(INTERCEPT, reduce(operator.sub, shifts, parts[0]))
        return parts

    def _group(self, group: Group, columns: list[DesignColumn], scales: np.ndarray) -> list[Any]:
        by, key = group.name, self._design.symbol(group.name)
        terms = ["1" if each.symbol is None else each.name for each in columns]
        names = [f"{term}|{by}" for term in terms]
        if repeated := [name for name in names if name in self.effects]:
            raise group.keys[0].error(
                f"The formula has ({repeated[0]}) twice. For a slope alone, write (0 + x | {by})."
            )
        if (count := len(self._design.table.keys(by).labels)) < 3:
            self.notes.append(f"The rows have {count} of {by}, too few to show how they differ: the prior decides.")
        if terms[:1] == ["1"] and (far := [x.name for x in columns[1:] if abs(x.values.mean()) > 10 * x.values.std()]):
            self.notes.append(f"(1|{by}) is where {far[0]} is 0, far from the data. center({far[0]}) is more apt.")
        sds = [self._prior(f"sd({x})", HalfNormal(_rounded(scale))) for x, scale in zip(names, scales, strict=True)]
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
            self.spreads.append(self._extra_name(name))
            return self._prior(self.spreads[-1], default)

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

    def _extra_name(self, name: str) -> str:
        return f"({name})" if name in (self._formula.name, *self.coefficients) else name

    def _prior(self, name: str, default: Distribution, per: Any = None) -> Symbol:
        self._used.append(name)
        self.given += [name] * (self._key(name) in self._priors)
        return prior(name, self._priors.get(self._key(name), default), per)

    def _key(self, name: str) -> str:
        """A prior's name may be spaced and quoted freely, unless that makes it another coefficient's."""
        if name in self.coefficients:
            return name
        loose = _loosely(name)
        alike = [each for each in self.coefficients if _loosely(each) == loose]
        return alike[0] if len(alike) == 1 else INTERCEPT if loose == "Intercept" else loose


def _loosely(name: str) -> str:
    return str(name).replace(" ", "").replace("`", "")


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
