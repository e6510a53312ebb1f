"""A joint density held to a hypothesis about its unknowns: a region, or a point."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from jigo import expr as ex
from jigo.distributions import Truncated
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Checks, Factor, Joint, Variable
from jigo.numerics.estimate import Estimate, log_sum
from jigo.posterior.marginals.events import Event
from jigo.posterior.marginals.marginals import with_plenty
from jigo.posterior.marginals.routes import marginal_of
from jigo.posterior.model_fit import Fit, refit
from jigo.queries.evidence.integral import WORST_ERROR, log_integral

# The error in a log probability that is good enough, by method.
ENOUGH = {"exact": 0.0, "quadrature": 1e-4, "monte carlo": 0.05}
# The absolute error of a probability by quadrature, and the least that a closed form holds in full.
QUADRATURE_ERROR, LEAST_EXACT = 1e-6, 1e-290
BATCHES = 32


def log_probability(fit: Fit, event: Expr, name: str) -> Estimate:
    """Where the fit holds too little of the event to tell, the density is integrated again, over the event alone."""
    found = _as_fitted(fit, event)
    if found and found.error <= ENOUGH[found.method]:
        return found
    if (regions := _regions(fit.joint, event)) is not None:
        if not regions:
            return Estimate(-math.inf)
        parts = [log_integral(refit(fit, joint, 100 + k)) for k, joint in enumerate(regions)]
        return log_sum(parts) - log_integral(fit)
    if found and found.error < WORST_ERROR:
        return found
    raise JigoError(
        f"{name} is too improbable for this fit to measure. State it as bounds on an unknown or on a sum or "
        "difference of unknowns, or fit a model whose prior is held to it by jg.Truncated."
    )


def _as_fitted(fit: Fit, event: Expr) -> Estimate | None:
    if marginal := marginal_of(event, (), fit.graph):
        if (p := float(marginal.distribution.mean())) < LEAST_EXACT:
            return None
        is_exact = marginal.method == "exact"
        return (
            Estimate(math.log(p)) if is_exact else Estimate.within(math.log(p), QUADRATURE_ERROR / p, marginal.method)
        )
    holds = with_plenty(fit.graph, [event]).draws(event, ())
    if not holds.any():
        return None
    # Batch means allow for autocorrelation, and for that between two events in the same draws.
    batches = np.array([each.mean() for each in np.array_split(holds, BATCHES)]) / holds.mean() - 1
    errors = {fit: batches / math.sqrt(BATCHES * (BATCHES - 1)), object(): 1 / holds.sum()}
    return Estimate(math.log(holds.mean()), "monte carlo", errors)


def _regions(joint: Joint, formula: Expr) -> list[Joint] | None:
    """Densities whose integrals add up to the joint's over an event, if that bounds one element given the others."""
    event = Event.of(formula)
    pivot = event and _pivot(joint, event.subject)
    if not (event and pivot):
        return None
    variable, mask, coefficient, rest = pivot
    own = _element(variable, mask)
    cuts = sorted({-math.inf, math.inf, *(float(cut.detail) for cut in event.cuts)})
    regions = []
    for low, high in pairwise(cuts):
        inside = np.nextafter(low, high) if low > -math.inf else np.nextafter(high, low)
        if not ex.evaluate(event.formula, {event.stand_in: np.array([inside])})[0]:
            continue
        ends = zip(("lower", "upper") if coefficient > 0 else ("upper", "lower"), (low, high), strict=True)
        bounds = {side: (cut - rest) / coefficient for side, cut in ends if math.isfinite(cut)}
        prior = Truncated.unchecked(**bounds).with_components([own.distribution])
        if ex.decided((kept := ex.as_expr(prior.log_kept())) > -np.inf) is False:
            continue
        smaller, place = _with_element(joint, variable, mask, own.value), joint.unknowns.index(variable) + 1
        unknowns = (*smaller.unknowns[:place], replace(own, distribution=prior), *smaller.unknowns[place:])
        regions.append(replace(smaller, unknowns=unknowns).adding(Factor(own.name, kept)))
    return regions


def is_point(fit: Fit, event: Expr) -> bool:
    """Whether it sets a continuous quantity equal to something, which has probability 0."""
    if event.op is not ex.equal or any(arg.op in ex.CONDITIONS for arg in event.args):
        return False
    return any(not each.distribution.discrete for each in fit.joint.unknowns if each.value in event.unknowns)


def fixed_at(joint: Joint, event: Expr, name: str) -> Joint:
    """With one element set to a number. The other priors stay as they are."""
    pivot = _pivot(joint, event.args[0] - event.args[1])
    if pivot is None or not _is_constant(pivot[3]):
        raise JigoError(
            f"{name} does not set one unknown to a number, so it does not say what prior the others have. "
            "Write that hypothesis as a model of its own, and pass both fits to jg.bayes_factor."
        )
    variable, mask, coefficient, rest = pivot
    value = -ex.substitute([rest], dict.fromkeys(rest.unknowns, ex.ZERO))[0] / coefficient
    lower, upper = map(ex.as_expr, _element(variable, mask).distribution.support())
    if ex.decided((value < lower) | (value > upper)):
        raise JigoError(f"{name} is outside the range of the prior, so it is no hypothesis of this model.")
    fixed = _with_element(joint, variable, mask, value)
    try:
        return checked(fixed)
    except JigoError as error:
        raise JigoError(f"The model is not valid where {name}, so write that as a model of its own. {error}") from None


def _is_constant(rest: Expr) -> bool:
    return all(ex.decided(ex.equal(coefficient, 0)) for coefficient in ex.gradient(rest, list(rest.unknowns)))


def checked(joint: Joint) -> Joint:
    """A joint whose priors have changed, with the guards that it now needs."""
    checks = Checks()
    guards = [guard for each in joint.unknowns for guard in checks.prior(each)]
    guards += [guard for each in joint.observations for guard in checks.observation(each)]
    return replace(joint, factors=(*(each for each in joint.factors if not each.is_guard), *guards))


def _pivot(joint: Joint, subject: Expr) -> tuple[Variable, Expr, float, Expr] | None:
    """The subject as coefficient × one element + the rest. That is of the last unknown in it, and a mask picks it."""
    variable = next(each for each in reversed(joint.unknowns) if each.value in subject.unknowns)
    x, family = variable.value, variable.distribution
    [gradient] = ex.gradient(subject, [x])
    if gradient.unknowns or family.discrete or family.rank or variable.ordered or ex.linear_form(subject, [x]) is None:
        return None
    coefficients = ex.array(gradient, x.axes)
    k = np.abs(coefficients).argmax()
    mask = ex.known((np.arange(x.size) == k).reshape(coefficients.shape).astype(float), x.axes)
    return variable, mask, float(coefficients.flat[k]), ex.substitute([subject], {x: _masked(x, mask, ex.ZERO)})[0]


def _element(variable: Variable, mask: Expr) -> Variable:
    """A new unknown with the prior of one element."""
    places = np.argwhere(ex.array(mask, variable.axes))[0]

    def picked(x: Expr) -> Expr:
        for axis, place in zip(variable.axes, places, strict=True):
            x = ex.take(x, axis, ex.known(place)) if axis in x.axes else x
        return x

    return replace(variable.map(picked), value=ex.unknown(variable.name, ()), axes=())


def _with_element(joint: Joint, variable: Variable, mask: Expr, value: Expr) -> Joint:
    """Nothing depends on the old element any more, so its prior integrates to 1."""
    return joint.substitute({variable.value: _masked(variable.value, mask, value)})


def _masked(x: Expr, mask: Expr, value: Expr) -> Expr:
    return x * (1 - mask) + value * mask if x.axes else value
