"""Which nodes are kept in memory, and which of those share a loop.

Every node is computed in vectors along its longest axis, its *main* axis. A *sink* is a node that
a loop leaves behind: a sum along the main axis, a scatter, or values that another loop reads. All
else stays in registers.
"""

import math
from collections.abc import Collection, Sequence

from jigo import expr as ex
from jigo.expr import Axes, Axis, Expr, walk
from jigo.expr.axis_ops import AxisReduction, scattered_axes
from jigo.records import record

# The compiler's own op, from `products`: the sum along an axis of log(1 + exp(−|x|)).
LOG_PRODUCT = AxisReduction("log product")
_IN_LOOPS = (ex.TOTAL, ex.LARGEST, LOG_PRODUCT, ex.TAKE, ex.SCATTER)
# How each reduction combines two values, and the value that changes nothing.
REDUCTIONS: dict[ex.Primitive, tuple[ex.Op, float]] = {ex.TOTAL: (ex.add, 0.0), ex.LARGEST: (ex.maximum, -math.inf)}


def by_length(axes: Sequence[Axis]) -> Axes:
    return tuple(sorted(axes, key=lambda axis: (-axis.size, axis.serial)))


def main_axis(axes: Sequence[Axis]) -> Axis | None:
    return (axes[0] if len(axes) == 1 else by_length(axes)[0]) if axes else None


def is_routine(x: Expr) -> bool:
    """Whether x joins no loop, but is computed from whole arrays by code of its own, in routines.py."""
    return isinstance(x.op, ex.AxisOp) and x.op not in _IN_LOOPS


def is_reduction(x: Expr) -> bool:
    """Whether x sums or maximises across the lanes of its argument."""
    return x.op in (ex.TOTAL, ex.LARGEST, LOG_PRODUCT) and x.detail is main_axis(x.args[0].axes)


def _is_matrix_product(x: Expr, unrolled: Collection[Axis]) -> bool:
    """Whether x is an inner sum that the loops of its users would repeat, unless an earlier loop stored it."""
    return x.op is ex.TOTAL and len(x.axes) > 1 and x.detail not in unrolled


def domain(x: Expr) -> Axes:
    """The axes over which the loop that computes the sink x runs."""
    if x.op is ex.SCATTER:
        return scattered_axes(x)
    return () if is_routine(x) else x.args[0].axes if is_reduction(x) else x.axes


@record
class Stage:
    """One loop along `axis` for all the sinks or, with no axis, scalar code."""

    axis: Axis | None
    sinks: list[Expr]


def find_sinks(nodes: Sequence[Expr], outputs: Sequence[Expr], unrolled: Collection[Axis]) -> list[Expr]:
    """The sinks among `nodes`, in their order."""
    kept = set(outputs)
    for x in nodes:
        if not x.axes or is_reduction(x) or x.op is ex.SCATTER or is_routine(x) or _is_matrix_product(x, unrolled):
            kept.add(x)
        if x.op is ex.TAKE or is_routine(x):
            kept.update(x.args)
        elif x.args:
            along = main_axis(domain(x))
            kept.update(arg for arg in x.args if main_axis(arg.axes) is not along)
    return [x for x in nodes if x in kept and x.args]


def schedule(sinks: Sequence[Expr], unrolled: Collection[Axis]) -> list[Stage]:
    """Short loops first: a long one waits until nothing else can run, so that it runs the fewest times."""
    along = {x: main_axis(domain(x)) for x in sinks}
    needs = {x: [y for y in walk(x.args, lambda y: () if y in along else y.args) if y in along] for x in sinks}
    done: set[Expr] = set()
    stages, waiting = [], list(sinks)
    while waiting:
        ready = [along[x] for x in waiting if done.issuperset(needs[x])]
        axis = None if None in ready else by_length([each for each in ready if each])[-1]
        stage: dict[Expr, None] = {}
        for x in waiting:
            # Within a loop, a sink may use another that is computed element by element beside it.
            if along[x] is axis and all(y in done or (y in stage and _beside(x, y, axis, unrolled)) for y in needs[x]):
                stage[x] = None
        done.update(stage)
        waiting = [x for x in waiting if x not in stage]
        stages.append(Stage(axis, list(stage)))
    return stages


def _beside(user: Expr, used: Expr, axis: Axis | None, unrolled: Collection[Axis]) -> bool:
    if axis is None:
        return True
    if is_reduction(used) or used.op is ex.SCATTER or _is_matrix_product(used, unrolled):
        return False
    # A take along an inner axis reads only its own rows, which are already written.
    nodes = walk([user], lambda y: () if y is used else y.args)
    return not any(y.op is ex.TAKE and y.args[0] is used and y.detail is axis for y in nodes)
