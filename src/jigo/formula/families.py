"""The families that a regression can have. Each is one entry of `FAMILIES`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from jigo import distributions as d, expr as ex
from jigo.errors import JigoError
from jigo.formula.response import LeftSide
from jigo.formula.scales import WIDTH, rounded
from jigo.records import record
from jigo.tables.labels import suggestion

# A linear predictor as the log odds of its chance. Neither tail loses digits.
LOG_ODDS: dict[str, Callable[[Any], Any]] = {
    "logit": lambda eta: eta,
    "probit": lambda eta: ex.log_ndtr(eta) - ex.log_ndtr(-eta),
    "cloglog": lambda eta: ex.exp(eta) + ex.log(-ex.expm1(-ex.exp(eta))),
}


class Extra(NamedTuple):
    """A parameter besides the linear predictor, and the link of its own formula.

    Its default `prior`, and its `typical` value, follow from the sd of the response on the family's `scale`.
    """

    words: str
    link: str
    prior: Callable[[float], d.Distribution]
    typical: Callable[[float], float]


def _vague(words: str, typical: Callable[[float], float]) -> Extra:
    """Predictors may explain nearly all of the response's spread, so the prior spans many orders of magnitude."""
    return Extra(words, "log", lambda sd: d.LogNormal(round(math.log(typical(sd)) + 1, 1), 3), typical)


_SIGMA = Extra("the spread", "log", lambda sd: d.HalfNormal(rounded(WIDTH * sd)), lambda sd: sd)
_NU = Extra("nu", "log", lambda _: d.Gamma(2, rate=0.1), lambda _: 10)
_DISPERSION = Extra("dispersion", "log", lambda _: d.LogNormal(1.5, 2), lambda _: 4.5)
_ZERO = Extra("the odds of a zero", "logit", lambda _: d.Beta(1, 1), lambda _: 0.5)
_GAMMA_SHAPE = _vague("shape", lambda sd: 1 / sd + sd**-2)
_PRECISION = _vague("precision", lambda sd: 4 / sd**2)


@record
class RegressionFamily:
    """`likelihood` takes the linear predictor, which is log odds for a chance, then any trials, then the `extras`.

    `holds` is what the response is: "numbers", "amounts", "shares", "counts", "trials", "flags", "ranks" or "labels".
    `scale` is a function of it that the predictors move evenly, if there is one: "identity", "log" or "logit".
    """

    title: str
    holds: str
    links: tuple[str, ...]
    likelihood: Callable[..., d.Distribution]
    extras: Mapping[str, Extra] = field(default_factory=dict)

    @property
    def scale(self) -> str | None:
        return self.links[0] if self.holds in ("numbers", "amounts", "shares") else None

    @property
    def is_labelled(self) -> bool:
        return self.holds in ("ranks", "labels")

    def require_fit(self, name: str, left: LeftSide, second: Iterable[str]) -> None:
        """With the additions of a response, and with the names of the `second` formulas."""
        for each in second:
            if each not in self.extras:
                hint = suggestion(each, self.extras, "other parameters") if self.extras else "It has only a mean."
                raise JigoError(f"regress has no option {each}, and the family {name} has no such parameter. {hint}")
            if each == "sigma" and not left.has_sigma:
                raise left.node.error("The standard errors are all of the noise. For more, write se(…, sigma=TRUE).")
        if left.se and self.holds != "numbers":
            raise left.se.error('Standard errors go with family="normal" or "student_t".')
        if (bound := left.censoring or left.lower or left.upper) and (self.is_labelled or self.holds == "flags"):
            raise bound.error(f"A response of the family {name} cannot be censored or truncated.")
        if left.levels and self.holds != "ranks":
            raise left.node.error('Ordered labels go with family="ordinal".')


def _negative_binomial(eta: Any, dispersion: Any) -> d.Univariate:
    return d.NegativeBinomial(mean=np.exp(eta), dispersion=dispersion)


def _gamma(eta: Any, shape: Any) -> d.Univariate:
    return d.Gamma(shape, rate=shape * np.exp(-eta))


def _ordinal(eta: Any, cutpoints: list, link: str) -> d.Univariate:
    """P(y ≤ k) = F(cₖ − η). Any link's F is a logistic of its log odds."""
    if link == "logit":
        return d.OrderedLogistic(eta, cutpoints)
    return d.OrderedLogistic(0, [LOG_ODDS[link](x - eta) for x in cutpoints])


def _shapes(eta: Any, precision: Any) -> tuple[Any, Any]:
    return precision * ex.logistic(eta), precision * ex.logistic(-eta)


def _with_zeros(kind: Any, title: str, base: RegressionFamily) -> RegressionFamily:
    def likelihood(eta: Any, zero: Any, **extras: Any) -> d.Distribution:
        return kind(base.likelihood(eta, **extras), zero=zero)

    return RegressionFamily(title, base.holds, base.links, likelihood, {**base.extras, "zero": _ZERO})


_F, _SAME, _LOG, _CHANCE = RegressionFamily, ("identity",), ("log",), tuple(LOG_ODDS)
FAMILIES = {
    "normal": _F("Normal", "numbers", _SAME, lambda eta, sigma: d.Normal(eta, sigma), {"sigma": _SIGMA}),
    "student_t": _F(
        "Student-t", "numbers", _SAME, lambda eta, sigma, nu: d.StudentT(nu, eta, sigma), {"sigma": _SIGMA, "nu": _NU}
    ),
    "bernoulli": _F("Binary", "flags", _CHANCE, lambda eta: d.Bernoulli(logit=eta)),
    "binomial": _F("Binomial", "trials", _CHANCE, lambda eta, n: d.Binomial(n, logit=eta)),
    "beta_binomial": _F(
        "Beta-binomial",
        "trials",
        _CHANCE,
        lambda eta, n, precision: d.BetaBinomial(n, *_shapes(eta, precision)),
        {"precision": _PRECISION},
    ),
    "beta": _F(
        "Beta", "shares", _CHANCE, lambda eta, precision: d.Beta(*_shapes(eta, precision)), {"precision": _PRECISION}
    ),
    "poisson": _F("Poisson", "counts", _LOG, lambda eta: d.Poisson(log_rate=eta)),
    "negative_binomial": _F("Negative binomial", "counts", _LOG, _negative_binomial, {"dispersion": _DISPERSION}),
    "gamma": _F("Gamma", "amounts", _LOG, _gamma, {"shape": _GAMMA_SHAPE}),
    "lognormal": _F("Log-normal", "amounts", _LOG, lambda eta, sigma: d.LogNormal(eta, sigma), {"sigma": _SIGMA}),
    "weibull": _F(
        "Weibull",
        "amounts",
        _LOG,
        lambda eta, shape: d.Weibull(shape, np.exp(eta)),
        {"shape": _vague("shape", lambda sd: 1.28 / sd)},
    ),
    "ordinal": _F("Ordinal", "ranks", _CHANCE, _ordinal),
    "categorical": _F("Categorical", "labels", ("logit",), lambda etas: d.Categorical(logits=etas)),
}
FAMILIES |= {
    f"{prefix}_{name}": _with_zeros(kind, f"{title} {words}", FAMILIES[name])
    for prefix, kind, title, names in (
        (
            "zero_inflated",
            d.ZeroInflated,
            "Zero-inflated",
            {"poisson": "Poisson", "negative_binomial": "negative binomial"},
        ),
        ("hurdle", d.Hurdle, "Hurdle", {"gamma": "Gamma", "lognormal": "log-normal"}),
    )
    for name, words in names.items()
}
# As brms and Bambi spell them.
_ALIASES = {"gaussian": "normal", "t": "student_t", "student": "student_t", "cumulative": "ordinal"}


def family_named(given: str | None, has_trials: bool) -> str:
    family = ("binomial" if has_trials else "normal") if given is None else str(given).lower().replace("-", "_")
    family = _ALIASES.get(family, family).replace("negativebinomial", "negbinomial")
    family = family.replace("negbinomial", "negative_binomial")
    if family not in FAMILIES:
        raise JigoError(f"There is no family {given!r}. {suggestion(family, FAMILIES, 'families')}")
    if has_trials and FAMILIES[family].holds != "trials":
        raise JigoError(
            f'Only family="binomial" and "beta_binomial" take trials. For an exposure, add offset(log(column)) to '
            f"{family}."
        )
    if family == "beta_binomial" and not has_trials:
        raise JigoError('family="beta_binomial" needs each row\'s trials, as in "y | trials(n) ~ x".')
    return "bernoulli" if family == "binomial" and not has_trials else family  # as in R


def link_named(given: str | None, family: str) -> str:
    links = FAMILIES[family].links
    if given is not None and given not in links:
        raise JigoError(f"The link of {family} is {' or '.join(map(repr, links))}, and cannot be {given!r}.")
    return given or links[0]
