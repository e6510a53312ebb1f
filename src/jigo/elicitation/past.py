"""A prior for a new case from past ones: the population of a hierarchical model, matched to one family.

Each model has a mean and a spread between cases, under weak priors that take their units from the table.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from jigo.api import fit
from jigo.distributions import (
    Beta,
    Binomial,
    Gamma,
    HalfCauchy,
    HalfNormal,
    Mixture,
    Normal,
    Poisson,
    StudentT,
    Uniform,
    Univariate,
)
from jigo.distributions.arguments import checked
from jigo.distributions.parameters import COUNT, NON_NEGATIVE, POSITIVE, REAL, Domain, written
from jigo.elicitation.ranges import prior_from_range
from jigo.errors import JigoError
from jigo.expr import exp
from jigo.model import ROWS, Model, Symbol, model, observe, prior
from jigo.tables import Table, read_table

# The family shares this central interval with the population. Moments would follow its far tails.
MATCHED = 0.9
# For each of four chains. They leave an error of about 0.005 sd in each end of that interval.
_DRAWS = 50_000
# On the log or logit scale, where 2.5 is a factor of 12.
_SD_OF_MEAN = 2.5
# The heaviest tail that has a variance, and one that is all but Normal.
LEAST_DF, MOST_DF = 2, 50
# Close enough to sum the lightest tail, and far enough to reach a thousand times the scale.
_VARIANCES = np.exp(np.arange(-2.4, 14, 0.4)).tolist()
# New cases for each draw, which makes as many as `_DRAWS` do.
_CASES = 50


def prior_from_past(
    data: Any,
    *,
    successes: str | None = None,
    trials: str | None = None,
    events: str | None = None,
    exposure: str | None = None,
    value: str | None = None,
    se: str | None = None,
    tails: bool = False,
    seed: Any = 0,
) -> Univariate:
    """The prior for a new case like those in a table with one row for each past result.

    Name one pair of columns: `successes` and `trials` give a Beta, `events` and `exposure` a Gamma,
    and `value` and its standard error `se` a Normal. The prior leaves out the results' sampling
    noise, and takes in the uncertainty about the population that they come from. With `tails`,
    values give a StudentT, whose tails are as heavy as the results show.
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
    if tails and kind is not _effect:
        raise JigoError("tails=True is for value= and se=. Drop it.")
    table = read_table(data, columns)
    return _effect(table, columns, seed, tails) if tails else kind(table, columns, seed)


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


def _effect(table: Table, names: list[str], seed: Any, tails: bool = False) -> Univariate:
    x, se = _informative(*_columns(table, names, REAL, POSITIVE))
    # A result that is mostly noise has little say in the units.
    noise = np.median(se)
    weights = 1 / (1 + (se / noise) ** 2)
    centre = np.average(x, weights=weights)
    unit = noise * np.sqrt(1 + np.average(((x - centre) / noise) ** 2, weights=weights))
    if tails:
        heavy = _student_t((x - centre) / unit, se / unit, seed)
        return StudentT(heavy.df, centre + unit * heavy.loc, unit * heavy.scale)

    @model
    def past(result: Symbol, size: Symbol) -> None:
        case = prior("case", Normal(prior("mean", Normal(0, 100)), prior("spread", HalfCauchy(1))), per=ROWS)
        observe(result, Normal(case, size))

    found = prior_from_range(Normal, *_new_case(past, (x - centre) / unit, se / unit, seed), MATCHED)
    return Normal(centre + unit * found.mean(), unit * found.sd())


def _student_t(result: np.ndarray, se: np.ndarray, seed: Any) -> StudentT:
    """A Student's t is a Normal whose variance is InverseGamma(df/2, df/2). On a grid of such variances, each past
    case sums out, and three unknowns are left.
    """

    @model
    def past(result: Symbol, size: Symbol) -> None:
        mean, spread = prior("mean", Normal(0, 100)), prior("spread", HalfCauchy(1))
        df = 1 / prior("tail", Uniform(1 / MOST_DF, 1 / LEAST_DF))
        weights = [exp(-df / 2 * (math.log(v) + 1 / v - 1)) for v in _VARIANCES]
        parts = [Normal(mean, variance=size**2 + v * spread**2) for v in _VARIANCES]
        observe(result, Mixture([each / sum(weights) for each in weights], parts))

    posterior = fit(past, {"result": result, "size": se}, seed=seed)
    mean, spread, tail = (posterior[name].draws.ravel() for name in ("mean", "spread", "tail"))
    cases = StudentT(1 / tail, mean, spread).sample(_CASES, seed)
    lower, upper = np.quantile(cases, [(1 - MATCHED) / 2, (1 + MATCHED) / 2])
    return prior_from_range(StudentT, lower, upper, MATCHED, df=1 / tail.mean())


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
