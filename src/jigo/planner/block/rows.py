"""Terms of the density that are not Gaussian in the block, each as a function of a few affine predictors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Cauchy, Distribution, Mixture, Parameter, StudentT
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.distributions.parameters import REAL
from jigo.expr import Axes, Axis, Expr
from jigo.model import Factor, Variable, family_tree
from jigo.planner.rewrite import Declined
from jigo.records import record

# Each is monotone in one argument while the others stay still.
_MONOTONE = {ex.add, ex.subtract, ex.multiply, ex.divide, ex.negative, ex.where, ex.sqrt, ex.exp, ex.expm1, ex.log}
_MONOTONE |= {ex.log1p, ex.logistic, ex.softplus, ex.log_ndtr}
_PREDICTORS = np.sinh(np.linspace(-15, 15, 6001))  # among which a row's best is sought


@record
class BlockRows:
    """`log_density`, along `axes`, reads the block only through new unknowns, which stand for `predictors`.

    Each of those runs along `axes`, and perhaps a short axis of its own. The last few may hold none of the block, as
    cutpoints do, and only shift the others. With `is_plain`, each parameter is monotone in one predictor, so the rows
    are not apt to give the block several modes. Their curvature varies with the other unknowns about as `stiffness`.
    """

    axes: Axes
    predictors: dict[Expr, Expr]
    log_density: Expr
    is_plain: bool
    is_coupled: bool  # a location and a scale are not: on average, their cross derivative is 0
    has_heavy_tails: bool
    stiffness: Expr = ex.ONE

    def own_axes(self, predictor: Expr) -> Axes:
        return tuple(axis for axis in predictor.axes if axis not in self.axes)


def rows_of(term: Variable | Factor, block: frozenset[Expr], others: Callable[[], ex.Values]) -> BlockRows:
    """`others` gives any one value of the unknowns outside the block."""
    found: dict[Expr, Expr] = {}
    is_plain = isinstance(term, Variable) and not any(isinstance(f, Mixture) for f in family_tree(term.distribution))
    axes = term.batch if isinstance(term, Variable) else term.axes

    def predictor(x: Expr) -> Expr:
        return found.setdefault(x, ex.unknown(term.name, (*axes, *x.axes)))

    def lifted(x: Expr, takes: Sequence[tuple[Axis, Expr]] = ()) -> Expr:
        """f(a)[key] is computed for each label, but its predictor is a[key]."""
        nonlocal is_plain
        if block.isdisjoint(x.unknowns) or ex.linear_form(x, block):
            for axis, index in takes:
                x = ex.take(x, axis, index)
            return x if block.isdisjoint(x.unknowns) else predictor(x)
        if x.op is ex.TAKE:
            return lifted(x.args[0], [(x.detail, x.args[1]), *takes])
        if not x.op.commutes_with_take:
            raise Declined("not_by_row", f"{term.name} reads it through a {x.op}")
        is_plain &= x.op in _MONOTONE and sum(not block.isdisjoint(arg.unknowns) for arg in x.args) == 1
        return ex.rebuild(x, [lifted(arg, takes) for arg in x.args])

    def parameter(_: Distribution, kind: Parameter, x: Expr) -> Expr:
        return predictor(x) if kind.domain is REAL and x.unknowns and block.isdisjoint(x.unknowns) else lifted(x)

    family = term.distribution if isinstance(term, Variable) else None
    if not isinstance(term, Variable):
        log_density = lifted(term.log_density)
    elif isinstance(family, Symmetric) and block.isdisjoint(family.scale.unknowns):
        # In units of the scale, one stand-in serves whatever the scale is.
        standardised = lifted((term.value - family.loc) / family.scale)
        log_density = family.map(lambda _, __, x: lifted(x) if x is not family.loc else x).standard_log_density(
            standardised
        )
    else:
        log_density = term.distribution.map(parameter).log_density(term.value)
    predictors = sorted(found.items(), key=lambda pair: block.isdisjoint(pair[0].unknowns))
    is_coupled, is_heavy = not isinstance(family, Symmetric), isinstance(family, StudentT | Cauchy)
    rows = BlockRows(axes, {new: x for x, new in predictors}, log_density, is_plain, is_coupled, is_heavy)
    has_a_spread = len(found) == 1 and len(log_density.unknowns) > 1 and is_coupled
    if isinstance(term, Variable) and has_a_spread and is_plain and not (term.distribution.rank or term.value.unknowns):
        return replace(rows, stiffness=_stiffness(term, block, others()))
    return rows


@np.errstate(all="ignore")
def _stiffness(term: Variable, block: frozenset[Expr], others: ex.Values) -> Expr:
    """The curvature of a typical row at its best predictor, such as a Gamma's shape. It is 1 if there is no best."""
    u, responses = ex.unknown(term.name), ex.array(term.value)

    def typical(x: Expr) -> Expr:
        if block.isdisjoint(x.unknowns):
            return x if x.unknowns or not x.axes else ex.known(np.median(ex.array(x)))
        if ex.linear_form(x, block):
            return u
        return typical(x.args[0]) if x.op is ex.TAKE else ex.rebuild(x, [typical(arg) for arg in x.args])

    response = ex.known(responses[responses >= responses.mean()].min(initial=responses.max()))
    whole = term.distribution.map(lambda _, __, x: typical(x)).log_density(response)
    log_density = sum((x for x in ex.summands(whole) if u in x.unknowns), ex.ZERO)
    [held] = ex.substitute([log_density], {x: ex.known(others[x].flat[0]) for x in log_density.unknowns - {u}})
    if held.axes or not held.unknowns:
        return ex.ONE
    logs = np.nan_to_num(ex.evaluate(held, {u: _PREDICTORS}), nan=-np.inf, neginf=-np.inf)
    near = np.flatnonzero(logs > logs.max() - 0.5)
    if len(near) < 3 or near[0] == 0 or near[-1] == len(logs) - 1:
        return ex.ONE
    best, step = _PREDICTORS[logs.argmax()], np.ptp(_PREDICTORS[near]) / 8
    below, at, above = (ex.substitute([log_density], {u: ex.known(best + k * step)})[0] for k in (-1, 0, 1))
    found = by_label = ex.maximum(abs(2 * at - below - above), 1e-12)
    while by_label.op is ex.TAKE:
        by_label = by_label.args[0]
    return found if set(by_label.axes).isdisjoint(term.batch) else ex.ONE  # one for each row would be dear
