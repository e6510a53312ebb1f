"""A sweep's steps as formulas, in the names that the user gave."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from jigo import expr as ex
from jigo.distributions import Beta, Dirichlet, Flat, Gamma, InverseGamma, Normal, Uniform
from jigo.expr import Expr
from jigo.model import Factor, Joint, Variable
from jigo.planner import Note, listed
from jigo.planner.conditionals import ConjugateStep, DensityStep, GaussianStep, GibbsStep, children_of
from jigo.planner.rewrite import Declined
from jigo.planner.rewrites.conjugacy.forms import PRIORS
from jigo.planner.rewrites.conjugacy.likelihoods import message
from jigo.samplers.gibbs import Action, Instruction

_SIGNS = {ex.add: (" + ", 1), ex.subtract: (" − ", 1), ex.multiply: ("·", 2), ex.weigh: ("·", 2), ex.divide: ("/", 2)}
LONGEST_FORMULA = 40  # nodes


class _Nameless(Exception):
    """A formula holds data that has no name here, or is too long to read."""


def sweep_notes(joint: Joint, steps: Sequence[GibbsStep], instructions: Sequence[Instruction]) -> list[Note]:
    notes = []
    for number, (step, instruction) in enumerate(zip(steps, instructions, strict=True), 1):
        if isinstance(step, DensityStep):
            code, text = _by_density(step, instruction)
        else:
            code, text = "conjugate_draw" if isinstance(step, ConjugateStep) else "gaussian_draw", _exact(joint, step)
        notes.append(Note(f"Step {number}", text, code=code))
    return notes


def _by_density(step: DensityStep, instruction: Instruction) -> tuple[str, str]:
    """The note's code, such as "slice_step" or "collapsed_parallel_slice_step", and its text."""
    names, colours = listed(each.name for each in step.unknowns), instruction.colours
    if instruction.action is Action.ENUMERATE:
        code, how = "enumerated_draw", f"drawn exactly, by weighing its {instruction.count:,} outcomes"
    else:
        kind = "Metropolis" if instruction.count == 1 else "slice"
        code, how = f"{kind.lower()}_step", f"moved by a {kind} step"
    if colours is not None and colours.any():
        code, how = f"chromatic_{code}", f"{how}, in {colours.max() + 1} sets that share no term"
    elif colours is not None:
        code, how = f"parallel_{code}", f"{how}, all labels at once"
    elif instruction.size > 1:
        how += ", one number at a time"
    if step.without:
        code, how = f"collapsed_{code}", f"{how}, with {listed(each.name for each in step.without)} integrated out"
    return code, f"{names} | rest: {how}."


def _exact(joint: Joint, step: ConjugateStep | GaussianStep) -> str:
    variable, *others = step.unknowns
    if isinstance(step, ConjugateStep):
        family, formula = type(step.found.variable.distribution), step.found.rule
    else:
        family, formula = Normal, "one joint Normal, whose precision is prior precision + Xᵀ · noise precision · X"
    if not others and (isinstance(step, ConjugateStep) or isinstance(variable.distribution, Normal | Flat)):
        with suppress(Declined):  # its labels share rows, or only the compressed rows match it
            formula = _posterior(joint, variable, family) + ", for each label" * bool(variable.batch)
    return f"{', '.join(each.name for each in step.unknowns)} | rest ~ {formula}"


def _posterior(joint: Joint, variable: Variable, family: type) -> str:
    """The prior's parameters, and the sums that the table of pairs adds to them."""
    prior: Any = variable.distribution
    sums = [_statistics(child, variable, family) for child in children_of(joint, variable)]
    first, second = ([each[k] for each in sums if k < len(each)] for k in range(2))

    def plus(parameter: str, more: Sequence[str]) -> str:
        value = ex.ONE if isinstance(prior, Uniform) else ex.as_expr(getattr(prior, parameter, 1))
        return " + ".join([_or(value, {}, f"prior {parameter}", 1), *more])

    if family is Normal:
        if not isinstance(prior, Flat):
            first.insert(0, _or(prior.precision, {}, "prior precision", 1))
            if ex.decided(ex.equal(prior.loc, 0)) is not True:
                second.insert(0, _or(prior.precision * prior.loc, {}, "prior precision × prior mean", 1))
        return f"Normal(({' + '.join(second) or 0})/P, precision=P), where P = {' + '.join(first)}"
    if family is Dirichlet:
        return f"Dirichlet({' + '.join([_or(prior.given['alpha'], {}, 'α', 1), *first])})"
    names = {Beta: ("a", "b"), Gamma: ("shape", "rate"), InverseGamma: ("shape", "scale")}[family]
    return f"{family.__name__}({plus(names[0], first)}, {'rate=' * (family is Gamma)}{plus(names[1], second)})"


def _statistics(child: Variable | Factor, variable: Variable, family: type) -> list[str]:
    said = message(child, variable.value, PRIORS[family])
    if family is Dirichlet:
        return [f"counts of {child.name}"]
    names = {child.value: child.name} if isinstance(child, Variable) else {}
    words = (*said.words, "Σ precision × residual")
    is_summed = said.axes != variable.axes and bool(said.axes)

    def summed(x: Expr) -> str:
        if not is_summed:
            return _written(x, names, 1)
        if x.axes:
            return f"Σ {_written(x, names, 2)}".replace("Σ (", "Σ(")
        if x.unknowns:
            return f"n·{_written(x, names, 2)}".replace("n·1/", "n/")
        raise _Nameless

    def either(x: Expr, word: str) -> str:
        try:
            return summed(ex.as_expr(x))
        except _Nameless:
            return word

    return list(map(either, said.statistics, words))


def _or(x: Expr, names: Mapping[Expr, str], otherwise: str, within: float) -> str:
    try:
        return _written(x, names, within)
    except _Nameless:
        return otherwise


def _written(x: Expr, names: Mapping[Expr, str], within: float = 0) -> str:
    """In brackets if it binds less strongly than `within`."""
    if x in names or x.op is ex.UNKNOWN:
        return names.get(x, x.detail)
    if not x.args and not x.axes:
        return f"{float(x.detail):.6g}"
    if x.op is ex.TAKE and x.args[1].axes:
        return f"{_written(x.args[0], names, 3)}[{x.detail.name}]"
    if not isinstance(x.op, ex.Op) or len(ex.walk([x])) > LONGEST_FORMULA:
        raise _Nameless
    if x.op is ex.multiply and x.args[0] is x.args[1]:
        return f"{_written(x.args[0], names, 3)}²"
    if x.op is ex.multiply:  # a division is held as a product with the reciprocal
        for numerator, other in (x.args, x.args[::-1]):
            if other is ex.constant(0.5) or (other.op is ex.divide and other.args[0] is ex.ONE):
                text = f"{_written(numerator, names, 2)}/{_written(other.args[1], names, 2.5) if other.args else 2}"
                return f"({text})" if within > 2 else text
    if x.op not in _SIGNS:
        return f"{x.op}({', '.join(_written(arg, names) for arg in x.args)})"
    sign, strength = _SIGNS[x.op]
    text = _written(x.args[0], names, strength) + sign + _written(x.args[1], names, strength + 0.5 * (sign != "·"))
    return f"({text})" if strength < within else text
