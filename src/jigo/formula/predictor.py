"""One linear predictor: its ordinary coefficients, its groups and its other terms, each with a default prior."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from jigo.distributions import LKJ, Distribution, HalfNormal, MultivariateNormal, Normal
from jigo.errors import JigoError
from jigo.formula.design import INTERCEPT, Design, DesignColumn
from jigo.formula.expansion import Group, Terms
from jigo.formula.pilot import Response
from jigo.formula.scales import Scales, rounded
from jigo.model import Symbol, derived, plate, prior
from jigo.planner import listed
from jigo.tables.labels import suggestion

CENTRED = "(Intercept at means)"


class Declarations:
    """The priors of one model, with the user's in place of the defaults.

    `names` lists what the model reports: "coefficients", "spreads" and the groups' "effects". It also has the priors
    that were "given", and "notes".
    """

    def __init__(self, priors: Mapping[str, Distribution], coefficients: Iterable[str]) -> None:
        self.names: dict[str, list[str]] = {x: [] for x in ("coefficients", "spreads", "effects", "given", "notes")}
        self._coefficients, self._asked, self._used = list(coefficients), list(priors), list[str]()
        self._priors = {self._key(name): each for name, each in priors.items()}

    def has(self, name: str) -> bool:
        return self._key(name) in self._priors

    def prior(self, name: str, default: Distribution, per: Any = None, role: str = "", ordered: bool = False) -> Symbol:
        self._used.append(name)
        self.names["given"] += [name] * self.has(name)
        if role:
            self.names[role].append(name)
        return prior(name, self._priors.get(self._key(name), default), per, ordered)

    def derived(self, name: str, value: Any, role: str) -> Symbol:
        self.names[role].append(name)
        return derived(name, value)

    def note(self, text: str) -> None:
        self.names["notes"] += [text] * (text not in self.names["notes"])

    def require_all_used(self) -> None:
        used = set(map(self._key, self._used))
        if unused := [name for name in self._asked if self._key(name) not in used]:
            raise JigoError(f"This model has no prior {unused[0]!r}. {suggestion(unused[0], self._used, 'priors')}")

    def _key(self, name: str) -> str:
        """A prior's name may be spaced and quoted freely, unless that makes it another coefficient's."""
        if name in self._coefficients:
            return name
        loose = _loosely(name)
        alike = [each for each in self._coefficients if _loosely(each) == loose]
        return alike[0] if len(alike) == 1 else INTERCEPT if loose == "Intercept" else loose


def _loosely(name: str) -> str:
    return str(name).replace(" ", "").replace("`", "")


class LinearPredictor:
    """Every name in it starts with `prefix`, such as "sigma:". It is the `Scope` of its terms."""

    def __init__(
        self,
        design: Design,
        terms: Terms,
        response: Response,
        prefix: str = "",
        level_and_unit: tuple[float, float] | None = None,
    ) -> None:
        self._design, self._terms, self._prefix = design, terms, prefix
        self.columns = design.columns(terms.fixed, terms.alone)
        self._varying = [design.columns(group.terms) for group in terms.groups]
        codes = [design.table.keys(group.name).codes for group in terms.groups]
        has_level = any(all(map(design.is_category, term)) for term in terms.fixed)
        groups = list(zip(codes, self._varying, strict=True))
        self.scales = Scales(response, self.columns, groups, has_level, level_and_unit)
        self.unit, self.coefficients = self.scales.noise, [self.named(each.name) for each in self.columns]

    def named(self, name: str) -> str:
        return self._prefix + name

    def prior(self, name: str, default: Distribution, per: Any = None, role: str = "spreads") -> Symbol:
        return self._declared.prior(name, default, per, role)

    def column(self, name: str) -> Symbol:
        return self._design.symbol(name)

    def labels(self, name: str) -> list:
        return list(self._design.table.keys(name).labels)

    def declare(self, declared: Declarations, has_level: bool = True) -> Any:
        """Without `has_level`, something else stands for the intercept, and `shift` is what centring took from it."""
        self._declared, design, terms = declared, self._design, self._terms
        self._take_notes()
        slopes = [each for each in self.columns if each.symbol is not None]
        has_intercept, intercept = len(slopes) < len(self.columns), self.named(INTERCEPT)
        # The default prior is on the response at the predictors' means, where something is known of it.
        is_centred = has_intercept and bool(slopes or terms.alone) and not declared.has(intercept)
        parts, shifts = list[Any](), list[Any]()
        if has_intercept and has_level:
            level = round(self.scales.level, 1 - math.floor(math.log10(self.scales.unit))) + 0.0  # never −0
            name = self.named(CENTRED) if is_centred else intercept
            parts.append(declared.prior(name, Normal(level, rounded(self.scales.fixed[0]))))
            declared.names["coefficients"].append(intercept)
        for x, sd in zip(slopes, self.scales.fixed[has_intercept:], strict=True):
            b, mean = self.prior(self.named(x.name), Normal(0, rounded(sd)), role="coefficients"), design.mean(x)
            is_shifted = is_centred and abs(x.values.mean()) > 1e-9 * x.values.std()  # scale(x) is centred already
            parts.append(b * (x.symbol - mean) if is_shifted else b * x.symbol)
            shifts += [b * mean] if is_shifted else []
        for node in terms.alone:
            term = design.formula.calls[node]
            value, shift = term.declare(self, design.frozen[term.name])
            parts.append(value if is_centred or shift is None else value + shift)
            shifts += [shift] if is_centred and shift is not None else []
        if is_centred and has_level:
            derived(intercept, reduce(operator.sub, shifts, parts[0]))
        self.shift = _total(shifts)
        for each in zip(terms.groups, self._varying, self.scales.varying, strict=True):
            parts += self._group(*each)
        return _total(parts + [design.number(node).symbol for node in terms.offsets])

    def _take_notes(self) -> None:
        if any(len(term) > 1 for term in self._terms.fixed):
            self._declared.note(
                "Where terms interact, the coefficient of one alone is where the others are 0 or at reference."
            )
        if aliased := self.scales.aliased:
            self._declared.note(
                f"{listed(aliased)} did not vary apart from the other terms, so only the priors tell those "
                "coefficients apart."
            )

    def _group(self, group: Group, columns: list[DesignColumn], scales: np.ndarray) -> list[Any]:
        by, key, declared = group.name, self.column(group.name), self._declared
        terms = ["1" if each.symbol is None else each.name for each in columns]
        names = [self.named(f"{term}|{by}") for term in terms]
        if repeated := [name for name in names if name in declared.names["effects"]]:
            raise group.keys[0].error(
                f"The formula has ({repeated[0]}) twice. For a slope alone, write (0 + x | {by})."
            )
        if (count := len(self.labels(by))) < 3:
            declared.note(f"The rows have {count} of {by}, too few to show how they differ: the prior decides.")
        if terms[:1] == ["1"] and (far := [x.name for x in columns[1:] if abs(x.values.mean()) > 10 * x.values.std()]):
            declared.note(f"(1|{by}) is where {far[0]} is 0, far from the data. center({far[0]}) is more apt.")
        sds = [self.prior(f"sd({x})", HalfNormal(rounded(scale))) for x, scale in zip(names, scales, strict=True)]
        declared.names["effects"] += names
        if len(columns) < 2 or not group.is_correlated:
            effects = [prior(name, Normal(0, sd), per=key) for name, sd in zip(names, sds, strict=True)]
        else:
            whole = self.named(f"{' + '.join(terms)}|{by}")
            along = plate(f"terms of {whole}", terms)
            corr = declared.prior(f"cor({whole})", LKJ(2), along)
            joint = prior(whole, MultivariateNormal(0, sd=sds, corr=corr), per=(key, along))
            effects = [derived(name, joint[:, term]) for name, term in zip(names, terms, strict=True)]
            for a, b in ((a, b) for at, b in enumerate(terms) for a in terms[:at]):
                declared.derived(f"cor({self.named(a)}, {b}|{by})", corr[a, b], "spreads")
        return [u[key] if x.symbol is None else u[key] * x.symbol for u, x in zip(effects, columns, strict=True)]


def _total(parts: list[Any]) -> Any:
    return reduce(operator.add, parts) if parts else 0.0
