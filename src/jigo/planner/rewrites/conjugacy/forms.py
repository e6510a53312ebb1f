"""The forms that a likelihood can have in an unknown v, each with the prior that matches it.

A form has statistics, which add over rows. `update` gives the posterior and the log of the form's
expectation under the prior, which is the evidence but for the likelihood's constant.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jigo import expr as ex
from jigo.distributions import Beta, Dirichlet, Distribution, Exponential, Flat, Gamma, InverseGamma, Normal
from jigo.distributions.discrete.beta_binomial import BetaBinomial
from jigo.distributions.formulas import log_choose, log_rising_ratio
from jigo.expr import Expr
from jigo.planner.rewrite import Pooling
from jigo.records import record


@record
class Update:
    posterior: Distribution
    log_expectation: Expr
    pooling: Pooling | None = None


@record
class Form:
    """For explanations, `role` is what v must be, and `rule` is the update, with a gap for each statistic."""

    role: str
    rule: str
    update: Callable[..., Update]


def _chance(prior: Beta, successes: Expr, failures: Expr) -> Update:
    """v^successes · (1 − v)^failures."""
    a, b, trials = prior.a, prior.b, successes + failures
    return Update(
        Beta.unchecked(a=a + successes, b=b + failures),
        BetaBinomial.unchecked(n=trials, a=a, b=b).log_density(successes) - log_choose(trials, successes),
        Pooling(a / (a + b), a + b, successes / trials, trials, "trials"),
    )


def _gamma_expectation(shape: Expr, rate: Expr, events: Expr, exposure: Expr) -> Expr:
    return (
        log_rising_ratio(shape, events) + events * ex.log(shape / rate) - (shape + events) * ex.log1p(exposure / rate)
    )


def _rate(prior: Any, events: Expr, exposure: Expr) -> Update:
    """v^events · exp(−exposure·v)."""
    shape, rate = ex.ONE if isinstance(prior, Exponential) else prior.shape, prior.rate
    return Update(
        Gamma.unchecked(shape=shape + events, rate=rate + exposure),
        _gamma_expectation(shape, rate, events, exposure),
        Pooling(shape / rate, rate, events / exposure, exposure, "units of exposure"),
    )


def _inverse_rate(prior: InverseGamma, events: Expr, exposure: Expr) -> Update:
    """The same in 1/v. The prior has a mean only if its shape is above 1."""
    shape, scale = prior.shape, prior.scale
    pooling = Pooling(scale / (shape - 1), 2 * (shape - 1), exposure / events, 2 * events, "degrees of freedom")
    return Update(
        InverseGamma.unchecked(shape=shape + events, scale=scale + exposure),
        _gamma_expectation(shape, scale, events, exposure),
        pooling if ex.decided(shape > 1) else None,
    )


def _mean(prior: Normal | Flat, precision: Expr, weighted: Expr) -> Update:
    """exp(−precision·(v − raw)²/2), where raw = weighted/precision."""
    raw = mean_of(precision, weighted)
    if isinstance(prior, Flat):
        return Update(Normal.unchecked(mean=raw, precision=precision), ex.LOG_SQRT_2PI - 0.5 * ex.log(precision))
    both, gap = prior.precision + precision, raw - prior.loc
    return Update(
        Normal.unchecked(mean=(prior.precision * prior.loc + weighted) / both, precision=both),
        -0.5 * (ex.log1p(precision / prior.precision) + gap * gap * (prior.precision * precision / both)),
        Pooling(prior.loc, prior.precision, weighted / precision, precision, "units of precision"),
    )


def mean_of(precision: Expr, weighted: Expr) -> Expr:
    return ex.where(precision > 0, weighted / precision, 0)


def _shares(prior: Dirichlet, counts: Expr) -> Update:
    """Π vₖ^countsₖ."""
    axis, alpha = prior.along, prior.given["alpha"]
    size, trials = ex.total(alpha, axis), ex.total(counts, axis)
    posterior = Dirichlet.unchecked(alpha=alpha + counts)
    posterior.axis = axis
    each = log_rising_ratio(alpha, counts) + counts * ex.log(alpha / size)
    return Update(
        posterior,
        ex.total(each, axis) - log_rising_ratio(size, trials),
        Pooling(alpha / size, size, counts / trials, trials, "trials"),
    )


CHANCE = Form("the chance in a Bernoulli or Binomial", "Beta(a, b) → Beta(a + {}, b + {})", _chance)
RATE = Form("a rate or a Normal precision", "Gamma(shape, rate) → Gamma(shape + {}, rate + {})", _rate)
INVERSE_RATE = Form(
    "a Normal variance or the inverse of a rate",
    "InverseGamma(shape, scale) → InverseGamma(shape + {}, scale + {})",
    _inverse_rate,
)
MEAN = Form("a Normal mean", "posterior precision = prior precision + {}", _mean)
SHARES = Form("the chances in a Categorical or Multinomial", "Dirichlet(α) → Dirichlet(α + {})", _shares)

PRIORS: dict[type[Distribution], Form] = {
    Beta: CHANCE,
    Gamma: RATE,
    Exponential: RATE,
    InverseGamma: INVERSE_RATE,
    Normal: MEAN,
    Flat: MEAN,
    Dirichlet: SHARES,
}
