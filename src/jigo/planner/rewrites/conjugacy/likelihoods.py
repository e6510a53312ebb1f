"""What each likelihood says of an unknown v: the statistics of a form, row by row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import (
    Bernoulli,
    Binomial,
    Categorical,
    Censored,
    Exponential,
    Gamma,
    Multinomial,
    Normal,
    Poisson,
)
from jigo.distributions.formulas import log_choose
from jigo.expr import Axes, Expr, Term
from jigo.model import Factor, Variable
from jigo.planner.rewrite import Declined, kind_of
from jigo.planner.rewrites.conjugacy.forms import CHANCE, INVERSE_RATE, MEAN, RATE, SHARES, Form
from jigo.records import record
from jigo.statistics.factors import Case, Squares


@record
class Message:
    """Along `axes`, the log likelihood is the log of the form in `element` of v, plus `constant`.

    The constant is None for a form that is 1 at its mode: it is then the log likelihood there.
    `words` name the statistics' sums, for explanations.
    """

    element: Term
    axes: Axes
    statistics: tuple[Expr, ...]
    constant: Expr | None
    words: tuple[str, ...]


def message(child: Variable | Factor, v: Expr, form: Form) -> Message:
    if isinstance(child, Case) and child.observation:
        whole, holds = message(child.observation, v, form), child.holds
        constant = None if whole.constant is None else ex.weigh(holds, whole.constant)
        return replace(whole, statistics=tuple(ex.weigh(holds, x) for x in whole.statistics), constant=constant)
    family = type(child.distribution if isinstance(child, Variable) else child)
    if (family, form) not in LIKELIHOODS:
        is_formula = isinstance(child, Factor) and not child.is_guard
        reason = f"it enters the term for {child.name} in another way" if is_formula else kind_of(child)
        raise Declined("other_likelihood", reason)
    return LIKELIHOODS[family, form](child, v)


# How a parameter may depend on v.


def _alone(child: Variable | Factor, v: Expr, *others: Expr) -> None:
    if any(v in ex.as_expr(each).unknowns for each in others):
        raise Declined("in_two_parameters", f"it enters another parameter of {child.name}")


def _affine(child: Variable, v: Expr, parameter: Expr) -> tuple[Term, Expr]:
    """The parameter as c·v + offset, for one element of v."""
    form = ex.linear_form(parameter, [v])
    if form is None or len(form.terms) != 1 or form.terms[0].summed:
        raise Declined("not_linear", f"a row of {child.name} is not linear in one element of it")
    return form.terms[0], form.offset


def _multiple(child: Variable | Factor, v: Expr, parameter: Expr, power: int) -> Term:
    """The parameter as c·v^power, for one element of v."""
    powers = ex.powers_of(parameter)
    bases = [base for base in powers.exponents if v in base.unknowns]
    if len(bases) != 1 or powers.exponents[bases[0]] != power or (element := ex.element_of(bases[0])) is None:
        raise Declined(
            "not_proportional",
            f"the rate or precision of {child.name} is not proportional to {'it' if power > 0 else 'its inverse'}",
        )
    return replace(element, coefficient=powers.coefficient * powers.product(skipping=bases[0]))


def _is(x: Expr, value: Expr | float) -> bool:
    return not x.unknowns and bool(ex.decided(ex.equal(x, value)))


# The likelihoods.


def _trials(child: Variable, v: Expr) -> Message:
    family: Any = child.distribution
    _alone(child, v, family.n)
    element, offset = _affine(child, v, family.p)
    counts, words = (child.value, family.n - child.value), ("successes", "failures")
    if _is(offset, 1) and _is(element.coefficient, -1):
        counts, words = counts[::-1], words[::-1]
    elif not (_is(offset, 0) and _is(element.coefficient, 1)):
        raise Declined("transformed_chance", f"the chance in {child.name} is not the unknown itself")
    constant = log_choose(family.n, child.value) if isinstance(family, Binomial) else ex.ZERO
    return Message(element, child.axes, counts, constant, words)


def _poisson(power: int) -> Callable[[Variable, Expr], Message]:
    def read(child: Variable, v: Expr) -> Message:
        family: Any = child.distribution
        element, y = _multiple(child, v, family.rate, power), child.value
        c = element.coefficient
        return Message(element, child.axes, (y, c), ex.weigh(y, ex.log(c)) - ex.lgamma(y + 1), ("events", "exposure"))

    return read


def _waiting(power: int) -> Callable[[Variable, Expr], Message]:
    def read(child: Variable, v: Expr) -> Message:
        family: Any = child.distribution
        shape, y = family.shape if isinstance(family, Gamma) else ex.ONE, child.value
        _alone(child, v, shape)
        element = _multiple(child, v, family.rate, power)
        c = element.coefficient
        constant = shape * ex.log(c) + ex.weigh(shape - 1, ex.log(y)) - ex.lgamma(shape)
        words = ("Σ shape" if isinstance(family, Gamma) else "n", f"Σ {child.name}")
        return Message(element, child.axes, (shape, c * y), constant, words)

    return read


def _censored_waiting(power: int) -> Callable[[Variable, Expr], Message]:
    """An Exponential wait that is not yet over adds its time, and no event."""

    def read(child: Variable, v: Expr) -> Message:
        family: Any = child.distribution
        window = family.window(child.value)
        is_over = ex.equal(window.lower, window.upper)
        is_waiting = ex.equal(window.upper, np.inf) & (window.lower >= 0)
        if not isinstance(family.base, Exponential) or not ex.decided(is_over | is_waiting):
            raise Declined("other_likelihood", kind_of(child))
        element = _multiple(child, v, family.base.rate, power)
        c, words = element.coefficient, ("uncensored rows", f"Σ {child.name}")
        return Message(element, child.axes, (is_over, c * child.value), ex.weigh(is_over, ex.log(c)), words)

    return read


def _spread(power: int) -> Callable[[Variable | Squares, Expr], Message]:
    def read(child: Variable | Squares, v: Expr) -> Message:
        if isinstance(child, Variable):
            family: Any = child.distribution
            child = Squares.of(child.name, ex.ONE, (child.value - family.loc) ** 2, family.precision, child.axes)
        _alone(child, v, child.squares)
        element = _multiple(child, v, child.precision, power)
        c = element.coefficient
        constant = child.count * (0.5 * ex.log(c) - ex.LOG_SQRT_2PI)
        return Message(
            element, child.axes, (child.count / 2, c * child.squares / 2), constant, ("n/2", "Σ residual²/2")
        )

    return read


def _location(child: Variable, v: Expr) -> Message:
    family: Any = child.distribution
    _alone(child, v, family.precision)
    element, offset = _affine(child, v, family.loc)
    weight = family.precision * element.coefficient
    statistics = (weight * element.coefficient, weight * (child.value - offset))
    return Message(element, child.axes, statistics, None, ("data precision",))


def _outcomes(child: Variable, v: Expr) -> Message:
    family: Any = child.distribution
    axis, y = family.axis, child.value
    element = ex.element_of(family.given["p"]) if "p" in family.given else None
    if element is None or axis not in v.axes or element.places[v.axes.index(axis)] is not axis.positions:
        raise Declined("transformed_chance", f"the chances in {child.name} are not the unknown itself")
    if isinstance(family, Categorical):
        return Message(element.map(lambda x: ex.take(x, axis, y)), child.axes, (ex.ONE,), ex.ZERO, ("counts",))
    _alone(child, v, family.n)
    return Message(element, child.axes, (y,), ex.lgamma(family.n + 1) / axis.size - ex.lgamma(y + 1), ("counts",))


LIKELIHOODS: dict[tuple[type, Form], Callable[[Any, Expr], Message]] = {
    (Bernoulli, CHANCE): _trials,
    (Binomial, CHANCE): _trials,
    (Categorical, SHARES): _outcomes,
    (Multinomial, SHARES): _outcomes,
    (Normal, MEAN): _location,
    **{
        (family, form): read(power)
        for family, read in (
            (Poisson, _poisson),
            (Exponential, _waiting),
            (Gamma, _waiting),
            (Censored, _censored_waiting),
            (Normal, _spread),
            (Squares, _spread),
        )
        for form, power in ((RATE, 1), (INVERSE_RATE, -1))
    },
}
