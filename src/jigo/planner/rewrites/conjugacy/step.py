"""An unknown whose every child matches its prior, integrated out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from jigo import expr as ex
from jigo.display import Maths
from jigo.distributions import Beta, Distribution, Flat, HalfNormal, Mixture, Normal, Truncated, Uniform
from jigo.expr import Expr
from jigo.model import Factor, Joint, Variable
from jigo.planner.block.division import sampled_block
from jigo.planner.rewrite import Declined, Note, Pooling, Rewrite, has_unsolved_child, kind_of, listed
from jigo.planner.rewrites.conjugacy.forms import MEAN, PRIORS, RATE, Form, Update, mean_of
from jigo.planner.rewrites.conjugacy.likelihoods import message
from jigo.planner.rewrites.prune import prune
from jigo.planner.split import links
from jigo.records import record

STEP = "Conjugate update"


@record
class ConjugateConditional:
    """An unknown given its children, and their density with it integrated out."""

    variable: Variable
    marginal: Sequence[Factor]
    rule: str
    pooling: Pooling | None


def eliminate_pairs(joint: Joint) -> Rewrite:
    result = Rewrite(joint)
    for variable in reversed(joint.unknowns):
        found = _eliminated(result.joint, variable)
        if not (found.recovered and _is_in_a_block(result.joint, variable)):
            result = result.then(found)
    return result


def _is_in_a_block(joint: Joint, variable: Variable) -> bool:
    """Whether it shares rows with a Gaussian block that will be sampled. Removing it would tie those rows together."""
    others = frozenset().union(*map(links, joint.children(variable))) - {variable.value}
    found = any(x.size > 1 for x in others) and sampled_block(joint)
    return bool(found and not others.isdisjoint(x for x in found[0].unknowns if x.size > 1))


def _eliminated(joint: Joint, variable: Variable) -> Rewrite:
    children, name = joint.children(variable), variable.name
    if not children:  # it cancelled out of them
        return prune(joint)
    try:
        if child := next((each for each in children if each in joint.unknowns), None):
            raise has_unsolved_child(child)
        found = conditional(variable, children)
    except Declined as reason:
        return Rewrite(joint, [reason.note(STEP, variable.value)])
    given = [each.name for each in joint.unknowns if each.value in found.variable.parents]
    note = Note(
        STEP,
        f"The {_kind(variable.distribution)} prior of {name} is conjugate to {listed(each.name for each in children)}. "
        f"So {f'given {listed(given)} ' if given else ''}its posterior is exactly {_kind(found.variable.distribution)}"
        f"{', label by label' * bool(variable.batch)}:",
        detail=lambda: [Maths(found.rule)],
        about=variable.value,
        code="conjugate_update",
    )
    smaller = joint.without([variable, *children]).adding(*found.marginal)
    return Rewrite(smaller, [note], [found.variable], pooling={variable.value: found.pooling} if found.pooling else {})


def _kind(family: Distribution) -> str:
    """Such as "Beta", "truncated Beta" or "Beta-mixture"."""
    parts = "-".join(dict.fromkeys(map(_kind, family.components())))
    return family.family if not parts else f"truncated {parts}" if isinstance(family, Truncated) else f"{parts}-mixture"


def conditional(variable: Variable, children: Sequence[Variable | Factor]) -> ConjugateConditional:
    """Raises Declined unless the prior is conjugate to every child."""
    if variable.ordered:
        raise Declined("ordered", kind_of(variable))
    v, name = variable.value, listed(each.name for each in children)
    is_mean = any(isinstance(each, Variable) and isinstance(each.distribution, Normal) for each in children)
    prior = _respelled(variable.distribution, is_mean)
    form = _form_of(prior)
    try:
        messages = [message(child, v, form) for child in children]
    except Declined as reason:
        if isinstance(variable.distribution, HalfNormal):  # nearly always a spread, and not meant as a mean
            raise Declined("no_conjugate_prior", "its HalfNormal prior has no conjugate update in this role") from None
        raise Declined(
            reason.code, f"its {_kind(variable.distribution)} prior is conjugate as {form.role}, but {reason}"
        ) from None
    statistics = [
        sum(
            (ex.placed(x, each.axes, v.axes, each.element.places) for x, each in zip(column, messages, strict=True)),
            ex.ZERO,
        )
        for column in zip(*(each.statistics for each in messages), strict=True)
    ]
    if form is MEAN and not _is_normal(prior) and not ex.decided(statistics[0] > 0):
        raise Declined("flat_without_data", "its flat prior may be all that some label has")
    update = _updated(prior, form, statistics)
    marginal = [Factor(name, update.log_expectation, variable.batch)]
    for child, each in zip(children, messages, strict=True):
        if each.constant is None:
            marginal.append(child.term().map(lambda x: ex.substitute([x], {v: mean_of(*statistics)})[0]))
        else:
            marginal.append(Factor(child.name, each.constant, each.axes))
    words = [" + ".join(dict.fromkeys(column)) for column in zip(*(each.words for each in messages), strict=True)]
    pooling = update.pooling
    if pooling and form is RATE:
        pooling = replace(pooling, unit=f"units of {words[1]}")
    return ConjugateConditional(
        replace(variable, distribution=update.posterior), marginal, form.rule.format(*words), pooling
    )


def _respelled(prior: Distribution, is_mean: bool) -> Distribution:
    """The same prior, as a member or a truncation of a family in the table, where it is one."""
    if isinstance(prior, HalfNormal):
        return _truncated(Normal.unchecked(mean=ex.ZERO, sd=prior.scale), {"lower": ex.ZERO})
    if isinstance(prior, Uniform) and is_mean:
        return _truncated(Flat(), prior.given)
    if isinstance(prior, Uniform) and ex.decided((prior.lower >= 0) & (prior.upper <= 1)):
        flat = Beta.unchecked(a=ex.ONE, b=ex.ONE)
        return flat if ex.decided((prior.lower <= 0) & (prior.upper >= 1)) else _truncated(flat, prior.given)
    if isinstance(prior, Mixture | Truncated):
        return prior.with_components([_respelled(each, is_mean) for each in prior.components()])
    return prior


def _truncated(base: Distribution, bounds: dict[str, Expr]) -> Truncated:
    return Truncated.unchecked(**bounds).with_components([base])


def _is_normal(prior: Distribution) -> bool:
    return all(map(_is_normal, prior.components())) and not isinstance(prior, Flat)


def _form_of(prior: Distribution) -> Form:
    if isinstance(prior, Mixture | Truncated) and len(forms := set(map(_form_of, prior.components()))) == 1:
        return forms.pop()
    if type(prior) not in PRIORS:
        raise Declined("no_conjugate_prior", f"no likelihood is conjugate to its {_kind(prior)} prior")
    return PRIORS[type(prior)]


def _updated(prior: Distribution, form: Form, statistics: Sequence[Expr]) -> Update:
    if not isinstance(prior, Mixture | Truncated):
        return form.update(prior, *statistics)
    updates = [_updated(each, form, statistics) for each in prior.components()]
    posterior = prior.with_components([each.posterior for each in updates])
    if isinstance(prior, Truncated) and isinstance(posterior, Truncated):
        return Update(posterior, updates[0].log_expectation + posterior.log_kept() - prior.log_kept())
    # Each component's weight grows with how well it foresaw the data.
    assert isinstance(prior, Mixture)
    axis = prior.along
    logs = [ex.log(prior.pick(prior.weights, k)) + each.log_expectation for k, each in enumerate(updates)]
    log_sum = reduce(ex.logaddexp, logs)
    posterior.given = {"weights": ex.stack([ex.exp(each - log_sum) for each in logs], axis)}
    return Update(posterior, log_sum)
