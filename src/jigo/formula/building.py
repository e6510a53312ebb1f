"""The model of a formula, with priors that take their scale from the data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy.special import logit

from jigo import expr as ex
from jigo.distributions import Censored, Distribution, HalfNormal, Normal, Truncated
from jigo.formula.design import INTERCEPT, Design
from jigo.formula.families import FAMILIES, LOG_ODDS
from jigo.formula.imputing import declare_imputed
from jigo.formula.pilot import Response
from jigo.formula.predictor import Declarations, LinearPredictor
from jigo.formula.response import CENSORING, UP_TO
from jigo.formula.scales import WIDTH, rounded, spreads
from jigo.formula.syntax import Node
from jigo.formula.transforms import computed
from jigo.model import Symbol, model, observe, plate

MOST_OUTCOMES = 50
CUTPOINTS, GAPS = "(Mean cutpoint at means)", "(Gaps between cutpoints)"
# Predictors may explain nearly all of the response's spread, which leaves a second parameter far from typical.
SECOND_INTERCEPT_SD = 5


class Builder:
    """`names` says what `model` reports. Without `widen`, the default priors follow from the columns' sds alone."""

    def __init__(
        self, design: Design, family: str, link: str, priors: Mapping[str, Distribution], widen: bool = True
    ) -> None:
        formula = self._formula = design.formula
        self._design, self._family, self._link, terms = design, FAMILIES[family], link, formula.terms
        if not (terms.fixed or terms.groups or terms.alone):
            raise formula.response.error("The formula leaves nothing to estimate. Add a term, or 1.")
        self._offset = sum((design.number(node).values for node in terms.offsets), np.zeros(design.table.rows))
        self._spread, self._notes = 1.0, list[str]()
        self._scale: tuple[float, float] | None = None
        responses = self._by_outcome() if self._family.is_labelled else {"": self._on_its_scale()}
        self._means = [LinearPredictor(design, terms, x, prefix, self._scale) for prefix, x in responses.items()]
        self._second = {name: self._second_predictor(name) for name in formula.second}
        self._declared = Declarations(
            priors, [x for each in (*self._means, *self._second.values()) for x in each.coefficients]
        )
        self._declared.names["notes"] += self._notes
        for predictor, response in zip(self._means, responses.values(), strict=True):
            if response.link == "identity" and self._is_all_noise and not self._declared.has(self._extra_name("sigma")):
                self._require_noise(predictor, response.y - response.offset)
            if widen:
                self._widen(predictor, response, is_plain=family == "normal")

        def regression() -> None:
            observe(design.symbol(formula.name), self._recorded(self._likelihood()))
            declare_imputed(design, self._declared)

        self.model, self.names = model(regression), self._declared.names
        self._declared.require_all_used()

    @property
    def _is_all_noise(self) -> bool:
        """Whether the response's scatter about its predictors is all that is known of its spread."""
        return not self._formula.left.se and "zero" not in self._family.extras and not self._formula.imputed

    def _on_its_scale(self) -> Response:
        """The response as the scales and the pilot fit see it: numbers on an identity link, or else counts."""
        formula, rows, family = self._formula, self._design.rows, self._family
        y, trials = rows[formula.name], rows[formula.trials] if formula.trials else 1.0
        if family.scale is None:
            link = "log" if self._link == "log" else "logit"
            if not y.any() or (link == "logit" and (y == trials).all()):
                self._notes.append(f"{formula.name} never varies, so the priors decide much of it.")
            return Response(link, y, trials, self._offset)
        y = np.where(rows[CENSORING] == 2, (y + rows[UP_TO]) / 2, y) if UP_TO in rows else y
        with np.errstate(all="ignore"):
            y = {"identity": np.asarray, "log": np.log, "logit": logit}[family.scale](y) - self._offset  # type: ignore[operator]
        self._require_support(is_inside := np.isfinite(y))
        level, self._spread = y[is_inside].mean(), y[is_inside].std()
        if formula.left.se:
            self._spread = math.hypot(self._spread, self._design.number(formula.left.se).values.mean())
        if np.ptp(y[is_inside]) == 0 and not formula.left.se:
            raise formula.response.error("The response never varies, so nothing can explain it. Add other rows.")
        # What was recorded varies less than what lies behind it.
        if CENSORING in rows:
            self._spread /= max(np.mean(abs(rows[CENSORING]) != 1), 0.05)
        if formula.left.lower or formula.left.upper:
            self._spread *= 3
        self._scale = level, self._spread
        return Response("identity", np.where(is_inside, y, level), 1.0, np.zeros(len(y)))

    def _require_support(self, is_inside: np.ndarray) -> None:
        formula, y = self._formula, self._design.rows[self._formula.name]
        is_allowed = is_inside | ((y == 0) & ("zero" in self._family.extras))
        if CENSORING in self._design.rows:
            is_allowed |= (y == 0) & (self._design.rows[CENSORING] == 1)
        if not is_inside.any() or not is_allowed.all():
            row = is_allowed.argmin()
            remedy = 'above 0. For amounts with zeros, use family="hurdle_gamma" or "hurdle_lognormal"'
            if self._family.holds == "shares":
                remedy = "strictly between 0 and 1. For successes out of trials, write y | trials(n)"
            elif "zero" in self._family.extras:
                remedy = "at least 0, and some above it"
            raise formula.response.error(f"{formula.name} is {y[row]:g} in row {row}, but its values must be {remedy}.")

    def _by_outcome(self) -> dict[str, Response]:
        """For ranks, the steps up as successes. For labels, each against the first."""
        formula = self._formula
        keys = self._design.table.keys(formula.name)
        codes, self._outcomes = keys.codes, list(keys.labels)
        if not 2 <= (count := len(self._outcomes)) <= MOST_OUTCOMES:
            raise formula.response.error(
                f"This family takes 2 to {MOST_OUTCOMES} outcomes, and the rows have {count:,}."
            )
        if self._family.holds == "ranks":
            if () not in formula.terms.fixed:
                raise formula.response.error("The cutpoints are its intercepts, so the formula cannot leave those out.")
            return {"": Response("logit", 1.0 * codes, count - 1.0, self._offset)}
        self._design.references[formula.name] = self._outcomes[0]
        return {
            f"{label}:": Response("logit", 1.0 * (codes == at), 1.0 * ((codes == at) | (codes == 0)), self._offset)
            for at, label in enumerate(self._outcomes)
            if at
        }

    def _second_predictor(self, name: str) -> LinearPredictor:
        extra, terms, zeros = self._family.extras[name], self._formula.second[name], np.zeros(len(self._offset))
        if not (terms.fixed or terms.groups or terms.alone):
            raise self._formula.response.error(f"The formula of {name} leaves nothing to estimate. Add a term, or 1.")
        offset = sum(self._design.number(node).values.mean() for node in terms.offsets)
        level = (math.log if extra.link == "log" else logit)(extra.typical(self._spread)) - offset
        found = LinearPredictor(self._design, terms, Response(extra.link, zeros, 1.0, zeros), f"{name}:", (level, 1))
        found.scales.widen_for_outliers()
        if extra.link == "log" and found.columns and found.columns[0].name == INTERCEPT:
            found.scales.fixed[0] = max(found.scales.fixed[0], SECOND_INTERCEPT_SD)
        return found

    def _widen(self, predictor: LinearPredictor, response: Response, is_plain: bool) -> None:
        link, y, trials, _ = response
        if not is_plain:
            predictor.scales.widen_for_outliers()
        # No least-squares estimate can pass one unit for each spread, so those need no pilot fit. The model itself
        # says what is wrong with counts that are impossible.
        most = trials if link == "logit" else np.inf
        is_needed = bool(self._formula.terms.groups) if link == "identity" else ((y >= 0) & (y <= most)).all()
        if is_needed and not self._notes and (predictor.columns or self._formula.terms.groups):
            predictor.scales.widen_for_effects()

    def _require_noise(self, predictor: LinearPredictor, y: np.ndarray) -> None:
        """An exact fit leaves sigma no proper posterior. A few rows are enough to rule that out."""
        count, values = len(predictor.columns), [*(x.values for x in predictor.columns if x.symbol is not None), y]
        tables = (np.array([x[:rows] for x in values]).T for rows in (2 * len(values) + 50, len(y)))
        if len(y) > count and all(spreads(x, len(values) == count, False)[1][-1] for x in tables):
            raise self._formula.response.error(
                "The predictors give the response exactly, which leaves no noise to estimate. Drop any that is "
                "computed from it."
            )

    def _likelihood(self) -> Any:
        family, left, declared = self._family, self._formula.left, self._declared
        etas = [each.declare(declared, has_level=family.holds != "ranks") for each in self._means]
        if family.holds == "ranks":
            mean, cutpoints = self._cutpoints(self._means[0])
            return family.likelihood(etas[0] - mean, cutpoints, self._link)
        if family.holds == "labels":
            return family.likelihood(dict(zip(self._outcomes, [0.0, *etas], strict=True)))
        extras = {name: self._extra(name) for name in family.extras if name != "sigma" or left.has_sigma}
        if left.se:
            se = self._design.number(left.se).symbol
            assert se is not None
            extras["sigma"] = ex.sqrt(se**2 + extras["sigma"] ** 2) if left.has_sigma else se
        trials = [self._design.symbol(left.trials)] if left.trials else []
        return family.likelihood(
            LOG_ODDS[self._link](etas[0]) if self._link in LOG_ODDS else etas[0], *trials, **extras
        )

    def _cutpoints(self, predictor: LinearPredictor) -> tuple[Symbol, list[Any]]:
        """Their mean, and how far each lies from it. The mean is then an intercept, which moves with any groups."""
        reach = [sd * x.values.std() for sd, x in zip(predictor.scales.fixed, predictor.columns, strict=True)]
        sd = rounded(max(2 * WIDTH, *reach, *(each.max() for each in predictor.scales.varying)))
        mean, places = self._declared.prior(CUTPOINTS, Normal(round(self._offset.mean(), 1), sd)), list[Any]([0.0])
        if inner := self._outcomes[1:-1]:
            gaps = self._declared.prior(GAPS, HalfNormal(sd), plate("inner outcomes", inner))
            places = list(accumulate((gaps[label] for label in inner), initial=0.0))
        middle = sum(places) / len(places)
        for (a, b), place in zip(pairwise(self._outcomes), places, strict=True):
            self._declared.derived(f"cutpoint({a}|{b})", mean + predictor.shift + (place - middle), "spreads")
        return mean, [place - middle for place in places]

    def _extra(self, name: str) -> Symbol:
        extra = self._family.extras[name]
        if name in self._second:
            return (ex.exp if extra.link == "log" else ex.logistic)(self._second[name].declare(self._declared))
        spread = self._means[0].scales.noise if name == "sigma" else self._spread
        return self._declared.prior(self._extra_name(name), extra.prior(spread), role="spreads")

    def _extra_name(self, name: str) -> str:
        return (
            f"({name})" if name in (self._formula.name, *self._formula.imputed, *self._means[0].coefficients) else name
        )

    def _recorded(self, likelihood: Any) -> Distribution:
        """As truncation and censoring let it be seen."""
        left, design = self._formula.left, self._design

        def bound(node: Node | None) -> Any:
            return node and (design.number(node).symbol if node.columns() else float(computed(node, str, str)))

        if left.lower or left.upper:
            likelihood = Truncated(likelihood, lower=bound(left.lower), upper=bound(left.upper))
            self._declared.note(f"Coefficients and effects describe {self._formula.name} before it was truncated.")
        if CENSORING not in design.rows or not (kinds := design.rows[CENSORING]).any():
            return likelihood
        marks = {name: design.symbol(CENSORING) == code for name, code in (("right", 1), ("left", -1)) if code in kinds}
        count = np.count_nonzero(kinds)
        self._declared.note(
            f"{count:,} row{' is' if count == 1 else 's are'} censored. All figures are of true values."
        )
        return Censored(likelihood, **marks, up_to=design.symbol(UP_TO) if 2 in kinds else None)
