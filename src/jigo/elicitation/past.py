"""A prior for a new case from past ones: the population of a hierarchical model, matched to one family.

Each model has a mean and a spread between cases, under weak priors that take their units from the table.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from jigo.distributions import Beta, Binomial, Gamma, HalfCauchy, HalfNormal, Normal, Poisson, Univariate
from jigo.distributions.arguments import checked
from jigo.distributions.parameters import COUNT, NON_NEGATIVE, POSITIVE, REAL, Domain, written
from jigo.elicitation.ranges import prior_from_range
from jigo.errors import JigoError
from jigo.expr import exp
from jigo.model import ROWS, Model, Symbol, model, observe, prior
from jigo.posterior import fit
from jigo.tables import Table

# The family shares this central interval with the population. Moments would follow its far tails.
MATCHED = 0.9
# For each of four chains. They leave an error of about 0.005 sd in each end of that interval.
_DRAWS = 50_000
# On the log or logit scale, where 2.5 is a factor of 12.
_SD_OF_MEAN = 2.5


def prior_from_past(
    data: Any,
    *,
    successes: str | None = None,
    trials: str | None = None,
    events: str | None = None,
    exposure: str | None = None,
    value: str | None = None,
    se: str | None = None,
    seed: Any = 0,
) -> Univariate:
    """The prior for a new case like those in a table with one row for each past result.

    Name one pair of columns: `successes` and `trials` give a Beta, `events` and `exposure` a Gamma,
    and `value` and its standard error `se` a Normal. The prior leaves out the results' sampling
    noise, and takes in the uncertainty about the population that they come from.
    """
    names = {_chance: (successes, trials), _rate: (events, exposure), _effect: (value, se)}
    given = [(kind, pair) for kind, pair in names.items() if any(name is not None for name in pair)]
    if len(given) != 1 or not all(isinstance(name, str) for name in given[0][1]):
        raise JigoError(
            "jg.prior_from_past needs the names of one pair of columns: "
            "successes= and trials=, events= and exposure=, or value= and se=."
        )
    [(kind, pair)] = given
    columns = [str(name) for name in pair]
    return kind(Table(data, columns), columns, seed)


def _chance(table: Table, names: list[str], seed: Any) -> Beta:
    x, n = _columns(table, names, COUNT, COUNT)
    _refuse(x > n, x, n, names, "Check that the trials include the successes.")
    x, n = _informative(x, n)
    # Floats are finer near 0 than near 1, so the rarer outcome is the one that is modelled.
    is_common = np.mean(x / n) > 0.5
    x = n - x if is_common else x
    typical = max(np.mean(x / n), 1 / (n.sum() + 2))

    @model
    def past(result: Symbol, size: Symbol) -> None:
        odds = exp(prior("logit_mean", Normal(math.log(typical / (1 - typical)), _SD_OF_MEAN)))
        # 1/a + 1/b = spread², which is about the variance of the logit.
        weight = 1 / prior("spread", HalfNormal(1)) ** 2
        case = prior("case", Beta(weight * (1 + odds), weight * (1 + 1 / odds)), per=ROWS)
        observe(result, Binomial(size, case))

    # Where nearly every case is all or nothing, an end may round on to 0 or 1.
    lower, upper = np.clip(_new_case(past, x, n, seed), 1e-100, 1 - 1e-15)
    found = prior_from_range(Beta, lower, upper, MATCHED)
    return Beta(found.b, found.a) if is_common else found


def _rate(table: Table, names: list[str], seed: Any) -> Gamma:
    x, exposure = _columns(table, names, COUNT, NON_NEGATIVE)
    _refuse((x > 0) & (exposure == 0), x, exposure, names, "Events need an exposure above 0.")
    x, exposure = _informative(x, exposure)
    unit = max(np.mean(x / exposure), 1 / exposure.sum())

    @model
    def past(result: Symbol, size: Symbol) -> None:
        mean = exp(prior("log_mean", Normal(0, _SD_OF_MEAN)))
        shape = 1 / prior("spread", HalfNormal(1)) ** 2
        case = prior("case", Gamma(shape, rate=shape / mean), per=ROWS)
        observe(result, Poisson(case * size))

    lower, upper = _new_case(past, x, exposure * unit, seed)
    return prior_from_range(Gamma, max(lower, 1e-100) * unit, upper * unit, MATCHED)


def _effect(table: Table, names: list[str], seed: Any) -> Normal:
    x, se = _informative(*_columns(table, names, REAL, POSITIVE))
    # A result that is mostly noise has little say in the units.
    noise = np.median(se)
    weights = 1 / (1 + (se / noise) ** 2)
    centre = np.average(x, weights=weights)
    unit = noise * np.sqrt(1 + np.average(((x - centre) / noise) ** 2, weights=weights))

    @model
    def past(result: Symbol, size: Symbol) -> None:
        case = prior("case", Normal(prior("mean", Normal(0, 100)), prior("spread", HalfCauchy(1))), per=ROWS)
        observe(result, Normal(case, size))

    found = prior_from_range(Normal, *_new_case(past, (x - centre) / unit, se / unit, seed), MATCHED)
    return Normal(centre + unit * found.mean(), unit * found.sd())


def _new_case(past: Model, result: np.ndarray, size: np.ndarray, seed: Any) -> tuple[float, float]:
    posterior = fit(past, {"result": result, "size": size}, seed=seed, draws=_DRAWS)
    return posterior.predict({"size": 1})["case"][0].interval(MATCHED)


def _columns(table: Table, names: list[str], *domains: Domain) -> list[np.ndarray]:
    return [checked(table.numbers(name), f"Column {name!r}", each) for name, each in zip(names, domains, strict=True)]


def _refuse(is_bad: np.ndarray, result: np.ndarray, size: np.ndarray, names: list[str], remedy: str) -> None:
    if is_bad.any():
        row = is_bad.argmax()
        raise JigoError(
            f"In row {row}, {names[0]} is {written(result[row])} and {names[1]} is {written(size[row])}. {remedy}"
        )


def _informative(result: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows with any trials or exposure."""
    if (kept := size > 0).sum() < 2:
        raise JigoError(
            f"The table has {kept.sum()} past result{'s' * int(kept.sum() != 1)} with any data, and it takes two to "
            "say how cases differ. Add more, or use jg.prior_from_mean or jg.prior_from_range."
        )
    return result[kept], size[kept]
