"""Elementwise nodes, simplified as they are built, and built again on other arguments.

Whatever depends on data alone is computed here, once. Every rule holds in floats, at infinities
and NaN too, or differs only by being more accurate.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jigo.expr import ops
from jigo.expr.axis_ops import TAKE, TOTAL, take
from jigo.expr.flattening import is_flattening
from jigo.expr.graph import ONE, ZERO, Expr, PlaceholderName, constant, folded, in_order, recall, remember, walk
from jigo.expr.operand import Op, Value
from jigo.expr.primitive import CONSTANT, UNKNOWN
from jigo.expr.special import log_ndtr

_MINUS_ONE = constant(-1)


def elementwise(op: Op, *args: Expr) -> Expr:
    rule = _RULES.get(op)
    if rule and (simpler := rule(*args)) is not None:
        return simpler
    key = (op, *[arg.serial for arg in args])
    if (found := recall(key)) is not None:
        return found
    axes = args[0].axes
    for arg in args:
        if arg.op is TAKE and _commutes_with(arg, args):
            inside = elementwise(op, *(each.args[0] if each.axes else each for each in args))
            return take(inside, arg.detail, arg.args[1])
        if arg.axes and arg.axes != axes:
            axes = in_order(axes + arg.axes) if axes else arg.axes
    return remember(key, folded(Expr(op, args, axes)))


Expr.elementwise = staticmethod(elementwise)


def _commutes_with(taken: Expr, args: Sequence[Expr]) -> bool:
    """Whether f(a[key], b[key]) can be f(a, b)[key]: done once for each label, not for each row."""
    index = taken.args[1]
    return bool(index.axes) and all(
        not arg.axes or (arg.op is TAKE and arg.args[1] is index and arg.args[0].axes == (taken.detail,))
        for arg in args
    )


def rebuild(x: Expr, args: Sequence[Expr]) -> Expr:
    """The node x on other arguments."""
    return x.op.rebuild(x, args)


def substitute(roots: Sequence[Expr], replacements: Mapping[Expr, Expr]) -> list[Expr]:
    """The expressions with some unknowns, or some parts that hold unknowns, replaced."""
    replaced = frozenset().union(*(x.unknowns for x in replacements))
    done = dict(replacements)
    for x in walk(roots, lambda x: () if x in done or replaced.isdisjoint(x.unknowns) else x.args):
        if x not in done:
            done[x] = x if not x.args or replaced.isdisjoint(x.unknowns) else rebuild(x, [done[arg] for arg in x.args])
    return [done[x] for x in roots]


def decided(condition: Value) -> bool | None:
    """True or False where a condition is already known to be that everywhere, else None."""
    if isinstance(condition, Expr):
        if condition.unknowns:
            return None
        condition = condition.detail
    elif not isinstance(condition, bool | float | np.ndarray | np.generic):
        return None
    holds = np.count_nonzero(condition)
    return True if holds == np.size(condition) else False if holds == 0 else None


def branch(condition: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
    """`where`, but a side that the data rule out is never built. Its shape is not kept either."""
    verdict = decided(condition)
    if verdict is None:
        return ops.where(condition, if_true(), if_false())
    return if_true() if verdict else if_false()


def _is(x: Expr, value: float) -> bool:
    return x.op is CONSTANT and x.detail == value


def _one_plus(x: Expr) -> Expr | None:
    """a, if x is 1 + a."""
    if x.op is ops.add:
        a, b = x.args
        return b if a is ONE else a if b is ONE else None
    return -x.args[1] if x.op is ops.subtract and x.args[0] is ONE else None


def _add(a: Expr, b: Expr) -> Expr | None:
    if a is ZERO or b is ZERO:
        return b if a is ZERO else a
    if a.op is ops.negative:
        a, b = b, a
    return a - b.args[0] if b.op is ops.negative else None


def _subtract(a: Expr, b: Expr) -> Expr | None:
    if a is ZERO or b is ZERO:
        return a if b is ZERO else -b
    if a is ONE and b.op is ops.logistic:
        return ops.logistic(-b.args[0])
    return a + b.args[0] if b.op is ops.negative else None


def _multiply(a: Expr, b: Expr) -> Expr | None:
    for first, second in ((a, b), (b, a)):
        if first is ONE:
            return second
        if first is _MINUS_ONE:
            return -second
        if first.op is ops.negative:
            return -(first.args[0] * second)
    return None


def _divide(a: Expr, b: Expr) -> Expr | None:
    if b is ONE:
        return a
    rest = _one_plus(b)
    if rest is not None and rest.op is ops.exp:
        return ops.logistic(rest.args[0]) if a is rest else a * ops.logistic(-rest.args[0])
    if a is not ONE and a.unknowns | b.unknowns and (b.op is TAKE or len(b.axes) < len(a.axes)):
        return a * (1 / b)  # one division, in place of one for each row
    return None


def _power(a: Expr, b: Expr) -> Expr | None:
    if b.op is not CONSTANT or not a.unknowns:
        return None
    k = b.detail
    if k < 0 and (k == -0.5 or k.is_integer()):
        return 1 / a**-k
    if k == 0.5:
        return ops.sqrt(a)
    if k.is_integer():
        half = a ** (k // 2) if k else ONE
        return half * half * (a if k % 2 else 1)
    return None


def _log(a: Expr) -> Expr | None:
    if a.op is ops.exp:
        return a.args[0]
    if a.op is ops.logistic:
        return -ops.softplus(-a.args[0])
    if a.op is ops.sqrt:
        return 0.5 * ops.log(a.args[0])
    if a.op in (ops.multiply, ops.divide) and any(map(_is_positive, a.args)):
        first, second = map(ops.log, a.args)
        return first + second if a.op is ops.multiply else first - second
    rest = _one_plus(a)
    return None if rest is None else ops.log1p(rest)


def _is_positive(x: Expr) -> bool:
    if not x.unknowns:
        return bool(np.all((x.detail > 0) & np.isfinite(x.detail)))
    if x.op is TAKE or is_flattening(x):
        return _is_positive(x.args[0])
    return x.op in (ops.exp, ops.logistic) or (x.op is ops.multiply and all(map(_is_positive, x.args)))


def _log1p(a: Expr) -> Expr | None:
    if a.op is ops.exp:
        return ops.softplus(a.args[0])
    if a.op is ops.negative and a.args[0].op is ops.logistic:
        return -ops.softplus(a.args[0].args[0])
    if a.op is ops.negative and a.args[0].op is ops.exp and (inner := a.args[0].args[0]).op is log_ndtr:
        return log_ndtr(-inner.args[0])
    return None


def _where(condition: Expr, a: Expr, b: Expr) -> Expr | None:
    verdict = decided(condition)
    return a if verdict or a is b else None if verdict is None else b


def _weigh(weight: Expr, x: Expr) -> Expr | None:
    verdict = decided(weight)
    if verdict is False:
        return ZERO
    return weight * x if verdict or _is_finite(x) else None


def _is_finite(x: Expr) -> bool:
    """Whether x is finite whenever its unknowns are."""
    if not x.unknowns:
        return bool(np.isfinite(x.detail).all())
    if x.op in (ops.negative, ops.softplus, ops.add, ops.subtract, ops.multiply, TAKE, TOTAL):
        return all(y.op in _FINITE or is_flattening(y) or (not y.args and _is_finite(y)) for y in walk([x]))
    return not isinstance(x.detail, PlaceholderName) if x.op is UNKNOWN else x.op in ops.CONDITIONS


_FINITE = {ops.negative, ops.softplus, ops.logistic, ops.add, ops.subtract, ops.multiply, TAKE, TOTAL}


def _logical(absorbing: bool) -> Callable[[Expr, Expr], Expr | None]:
    def rule(a: Expr, b: Expr) -> Expr | None:
        for first, second in ((a, b), (b, a)):
            if second.unknowns and (verdict := decided(first)) is not None:
                if verdict == absorbing:
                    return constant(absorbing)
                if second.op in ops.CONDITIONS:
                    return second
        return None

    return rule


_RULES: dict[Op, Callable[..., Expr | None]] = {
    ops.add: _add,
    ops.subtract: _subtract,
    ops.multiply: _multiply,
    ops.divide: _divide,
    ops.power: _power,
    ops.negative: lambda a: a.args[0] if a.op is ops.negative else None,
    ops.log: _log,
    ops.log1p: _log1p,
    ops.where: _where,
    ops.maximum: lambda a, b: b if _is(a, -np.inf) else a if _is(b, -np.inf) else None,
    ops.minimum: lambda a, b: b if _is(a, np.inf) else a if _is(b, np.inf) else None,
    ops.weigh: _weigh,
    ops.logical_and: _logical(absorbing=False),
    ops.logical_or: _logical(absorbing=True),
}
