"""A long sum of softpluses with one logarithm in all, in place of one for each row.

softplus(u) = max(u, 0) + log(1 + exp(−|u|)), and the sum of those logs is the log of a product. Each factor is rounded
by 10⁻¹⁶, which is nothing to a log density, though it would be much to a tiny sum. So only densities are rewritten.
The product is finite whatever u is, so the other terms must carry any infinity or NaN.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.compiler.layout import is_long
from jigo.compiler.schedule import LOG_PRODUCT
from jigo.expr import Expr

_SUMS = (ex.add, ex.subtract, ex.negative)


def with_products(log_density: Expr) -> Expr:
    """For the compiler alone: the result has nodes that cannot be differentiated, or evaluated by NumPy."""
    done: dict[Expr, Expr] = {}
    for x in ex.walk([log_density], _summands):
        if x.op is ex.TOTAL and is_long(x.detail):
            done[x] = _as_product(x)
        else:
            done[x] = ex.rebuild(x, [done[arg] for arg in x.args]) if _summands(x) else x
    return done[log_density]


def _summands(x: Expr) -> Sequence[Expr]:
    return x.args if x.op in _SUMS else ()


def _is_atom(x: Expr) -> bool:
    return not (x.op in _SUMS or (x.op in (ex.multiply, ex.weigh) and not all(arg.unknowns for arg in x.args)))


def _as_product(x: Expr) -> Expr:
    if not any(y.op in (ex.softplus, ex.logaddexp) for y in ex.walk(x.args, lambda y: () if _is_atom(y) else y.args)):
        return x
    form, axis = ex.linear_form(x.args[0], x.unknowns, _is_atom), x.detail
    if form is None or not all(np.isfinite(term.coefficient.detail).all() for term in form.terms):
        return x
    # For each u, the weights of softplus(u) and softplus(−u). A Bernoulli has both, and they add up to one.
    weights: dict[Expr, list[Expr]] = defaultdict(lambda: [ex.ZERO, ex.ZERO])
    rest, logs = form.offset, ex.ZERO
    for term in form.terms:
        atom, weight = term.atom, term.coefficient
        if atom.op is ex.softplus and atom.axes:
            is_negated = atom.args[0].op is ex.negative
            weights[-atom.args[0] if is_negated else atom.args[0]][is_negated] += weight
        elif atom.op is ex.logaddexp and atom.axes and (common := _common(weight)) is not None:
            rest += ex.weigh(weight, ex.maximum(*atom.args))
            logs += common * Expr(LOG_PRODUCT, (atom.args[0] - atom.args[1],), (), axis)
        else:
            rest += ex.weigh(weight, atom)
    for u, (above, below) in weights.items():
        if (common := _common(above + below)) is None:
            return x
        ramp = ex.weigh(ex.where(u < 0, -below, above), u)
        rest += ex.where(ex.equal(u, u), ramp, u) if ramp.op is ex.weigh else ramp  # a weight of 0 must not hide NaN
        logs += common * Expr(LOG_PRODUCT, (u,), (), axis)
    return x if logs is ex.ZERO else ex.total(rest, axis) + logs


def _common(weight: Expr) -> Expr | None:
    """The weight of every row, if they all have the same."""
    return None if np.ptp(weight.detail) else ex.known(np.ravel(weight.detail)[0])
