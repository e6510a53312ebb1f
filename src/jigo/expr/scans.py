"""Recurrences along an axis: yₜ = step(yₜ₋₁), where the step may use anything else at t.

The step is a closed `Function` of the carries. All that does not depend on them is an argument of the node, and so is
computed outside the loop, in vectors. The gradient is a scan the other way, over the stored carries.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np

from jigo.errors import JigoError
from jigo.expr import ops
from jigo.expr.algebra import rename
from jigo.expr.axis_ops import SCATTER, TAKE, take, total
from jigo.expr.differentiation import pulled_back, selects
from jigo.expr.evaluation import MachineCode, evaluate_nodes, operands
from jigo.expr.functions import Function, lifted
from jigo.expr.graph import ZERO, Axes, Axis, Expr, as_expr, build, in_order, placeholder, shape_of, walk, without, work
from jigo.expr.operand import Value
from jigo.expr.primitive import Access, SharingOp, align
from jigo.expr.simplify import substitute

# Along an axis this short a running sum is a product with a matrix, in which the planner can see that it is linear.
SHORT_SUM = 32
# Steps that wait on each other cannot share a vector, so each costs about as much as this many operations that can.
SERIAL_COST = 4
# NumPy calls in all, past which a loop is worth compiling.
MOST_NUMPY_CALLS = 1000


class Recurrence:
    """A step along an axis, and a primitive for each of its carries as it is before, and after, each step."""

    _living: ClassVar[WeakValueDictionary[tuple, Recurrence]] = WeakValueDictionary()

    def __init__(self, step: Function, axis: Axis, reverse: bool) -> None:
        self.step, self.axis, self.reverse = step, axis, reverse
        self.carries, self.nodes = step.variables, walk([*step.variables, *step.inputs, *step.results])
        self.ops = {(k, lagged): Scan(self, k, lagged) for k in range(len(self.carries)) for lagged in (False, True)}

    @classmethod
    def of(cls, step: Function, axis: Axis, reverse: bool) -> Recurrence:
        """The one that does this."""
        return cls._living.setdefault((step.key(), axis, reverse), cls(step, axis, reverse))

    def axes_of(self, number: int) -> Axes:
        return in_order((*self.carries[number].axes, self.axis))

    def output(self, number: int, lagged: bool, args: Sequence[Expr]) -> Expr:
        """`args` are the starts, and then the step's inputs."""
        return build(self.ops[number, lagged], tuple(args), self.axes_of(number), self.axis)

    @cached_property
    def mixed(self) -> Axes:
        """The axes along which a carry may come to depend on other places than its own."""
        accesses = [(x, x.op.reads(x)) for x in self.nodes if x.args]
        gathered = (x.detail for x, access in accesses if access.gather is not None)
        return in_order((*gathered, *(axis for _, access in accesses for axis in access.across)))

    @cached_property
    def _order(self) -> list[Expr]:
        return walk(self.step.results, operands)

    def advanced(self, carries: Sequence[np.ndarray], inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """One step, on arrays shaped (batch, *the axes of their placeholders)."""
        values = dict(zip((*self.carries, *self.step.inputs), (*carries, *inputs), strict=True))
        results = zip(evaluate_nodes(self._order, self.step.results, values), self.step.results, strict=True)
        return [
            _spread(found, result.axes, carry.axes)
            for (found, result), carry in zip(results, self.carries, strict=True)
        ]

    def run(self, args: Sequence[Expr], values: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each carry after each step, shaped (batch, *its axes with the steps)."""
        count, axis = len(self.carries), self.axis
        values = [
            _spread(value, arg.axes, arg.axes) if np.ndim(value) == len(arg.axes) else value
            for arg, value in zip(args, values, strict=True)
        ]
        batch = max(map(len, values))
        if MachineCode.evaluate and axis.size * len(self.nodes) > MOST_NUMPY_CALLS:
            given = [placeholder("input", arg.axes) if arg.unknowns else arg for arg in args]
            nodes = [Expr(self.ops[k, False], tuple(given), self.axes_of(k), axis) for k in range(count)]
            return MachineCode.evaluate(nodes, {x: v for x, v in zip(given, values, strict=True) if x.unknowns})
        state = [_spread(v, arg.axes, carry.axes) for v, arg, carry in zip(values, args, self.carries, strict=False)]
        by_step = [
            np.moveaxis(value, 1 + arg.axes.index(axis), 0) if axis in arg.axes else [value] * axis.size
            for arg, value in zip(args[count:], values[count:], strict=True)
        ]
        found = [np.empty((axis.size, batch, *shape_of(carry.axes))) for carry in self.carries]
        for t in range(axis.size)[:: -1 if self.reverse else 1]:
            state = self.advanced(state, [each[t] for each in by_step])
            for kept, value in zip(found, state, strict=True):
                kept[t] = value
        return [np.moveaxis(each, 0, 1 + self.axes_of(k).index(axis)) for k, each in enumerate(found)]


def _spread(values: np.ndarray, axes: Axes, to: Axes) -> np.ndarray:
    """Shaped (batch, *to), whether or not they had a batch."""
    values = np.asarray(values)
    values = values[None] if values.ndim == len(axes) else values
    return values if axes == to else np.broadcast_to(align(values, axes, to), (len(values), *shape_of(to)))


class Scan(SharingOp):
    """Carry `number` of a recurrence after each step or, if `lagged`, before it. There is one for each recurrence, so
    none is in the table of primitives."""

    def __init__(self, recurrence: Recurrence, number: int, lagged: bool) -> None:
        self.recurrence, self.number, self.lagged = recurrence, number, lagged
        self.name = f"{'reverse ' * recurrence.reverse}scan {number}{' lagged' * lagged}"
        self.is_smooth = all(x.op.is_smooth for x in recurrence.nodes if x.args)
        self.selects = any(selects(x) for x in recurrence.nodes if x.args)

    def evaluate(self, x: Expr, inputs: Sequence[np.ndarray], shared: dict[Any, Any] | None = None) -> np.ndarray:
        recurrence, shared = self.recurrence, {} if shared is None else shared
        if (key := (recurrence, x.args)) not in shared:
            shared[key] = recurrence.run(x.args, inputs)
        found = shared[key][self.number]
        if self.lagged:
            dimension = 1 + x.axes.index(x.detail)
            found = np.roll(found, -1 if recurrence.reverse else 1, dimension)
            start = _spread(inputs[self.number], x.args[self.number].axes, without(x.axes, x.detail))
            np.moveaxis(found, dimension, 0)[-recurrence.reverse] = start
        has_batch = any(np.ndim(value) > len(arg.axes) for arg, value in zip(x.args, inputs, strict=True))
        return found if has_batch else found[0]

    def rebuild(self, x: Expr, args: Sequence[Expr]) -> Expr:
        recurrence, count = self.recurrence, len(self.recurrence.carries)
        if any(new.axes != old.axes for new, old in zip(args, x.args, strict=True)):
            step = recurrence.step
            recurrence, args = _closed(lambda c: step(c, args[count:]), args[:count], x.detail, recurrence.reverse)
        return recurrence.output(self.number, self.lagged, args)

    def reads(self, x: Expr) -> Access:
        return Access(across=(x.detail, *self.recurrence.mixed))

    def place_by_place(self, x: Expr, axis: Axis) -> bool:
        """Separate series are, unless the step itself holds something for each."""
        held = (y for y in self.recurrence.nodes if y.op is SCATTER or not y.unknowns)
        return axis not in self.reads(x).across and all(axis not in y.axes for y in held)

    def cost(self, x: Expr) -> int:
        return SERIAL_COST * (x.size + x.detail.size * work(self.recurrence.step.results))

    def pull_back(self, x: Expr, adjoint: Expr) -> Sequence[Expr]:
        """With μₜ the gradient in the carries before step t, μₜ = Jₜᵀ·μₜ₊₁, plus what the adjoint adds at t."""
        recurrence, axis, count = self.recurrence, x.detail, len(self.recurrence.carries)
        carries = [placeholder("carry", recurrence.axes_of(k)) for k in range(count)]
        inputs = [placeholder("input", arg.axes) if arg.unknowns else arg for arg in x.args[count:]]
        results = recurrence.step(carries, inputs)
        stored = {carry: recurrence.output(k, True, x.args) for k, carry in enumerate(carries)}
        stored |= {each: arg for each, arg in zip(inputs, x.args[count:], strict=True) if arg.unknowns}

        def with_adjoint(parts: Sequence[Expr], holds: bool) -> list[Expr]:
            return [part + adjoint if holds and k == self.number else part for k, part in enumerate(parts)]

        def through_step(later: Sequence[Expr], wanted: Sequence[Expr]) -> list[Expr]:
            seeds: dict[Expr, Expr] = {}
            for carry, result, seed in zip(carries, results, with_adjoint(later, not self.lagged), strict=True):
                seed = total(seed, *(each for each in carry.axes if each not in result.axes and each is not axis))
                # A result that is the same at every step still has an adjoint of its own at each.
                seeds[result] = seeds.get(result, ZERO) + (
                    seed if axis in result.axes or wanted is carries else total(seed, axis)
                )
            return substitute(pulled_back(seeds, wanted), stored)

        backward, args = _closed(
            lambda later: with_adjoint(through_step(later, carries), self.lagged),
            [ZERO] * count,
            axis,
            not recurrence.reverse,
            [each.axes for each in carries],
        )
        first = axis.size - 1 if recurrence.reverse else 0
        of_starts = [
            total(take(backward.output(k, False, args), axis, first), *(a for a in carry.axes if a not in start.axes))
            if start.unknowns
            else ZERO
            for k, (start, carry) in enumerate(zip(x.args, recurrence.carries, strict=False))
        ]
        free = [each for each in inputs if each.unknowns]
        of_inputs = dict(
            zip(free, through_step([backward.output(k, True, args) for k in range(count)], free), strict=True)
        )
        return [*of_starts, *(of_inputs.get(each, ZERO) for each in inputs)]


ScanStep = Callable[[Sequence[Expr]], Sequence[Value]]


def scan(
    step: ScanStep, starts: Sequence[Value], axis: Axis, reverse: bool = False, lagged: bool = False
) -> list[Expr]:
    """Each carry after each step along `axis` or, if `lagged`, before it. The starts do not run along the axis.

    `step` gives the carries after every step at once, from those before it. It is called more than once.
    """
    if not axis.size:
        return [ZERO] * len(starts)
    recurrence, args = _closed(step, list(map(as_expr, starts)), axis, reverse)
    return [recurrence.output(k, lagged, args) for k in range(len(starts))]


def _closed(
    step: ScanStep, starts: Sequence[Expr], axis: Axis, reverse: bool, axes: Sequence[Axes] = ()
) -> tuple[Recurrence, list[Expr]]:
    """A recurrence and its arguments. A carry runs along every axis that its start or its result does."""
    axes = axes or [in_order((*start.axes, axis)) for start in starts]
    while True:
        carries = [placeholder("carry", each) for each in axes]
        results = list(map(as_expr, step(carries)))
        wider = [in_order(carry.axes + result.axes) for carry, result in zip(carries, results, strict=True)]
        if wider == list(axes):
            break
        axes = wider
    for x in walk(results, lambda x: () if x.unknowns.isdisjoint(carries) else x.args):
        is_keyed = x.op in (TAKE, SCATTER) and axis in x.args[1].axes
        if x.args and (x.detail is axis or is_keyed) and not x.unknowns.isdisjoint(carries):
            raise JigoError(
                f"A step sees only the step before it, so it cannot sum, lag or index its own value along {axis.name}. "
                "Carry what it needs from earlier steps in a tuple."
            )
    function, inputs = lifted(results, carries, axis)
    return Recurrence.of(function, axis, reverse), [*starts, *inputs]


def lag(x: Value, axis: Axis, steps: int = 1, fill: Value = 0) -> Expr:
    """x of `steps` places before along `axis`, or `fill` where there is none."""
    earlier = axis.positions - steps
    return ops.where(earlier < 0, fill, take(x, axis, ops.maximum(earlier, 0)))


def cumulative(x: Expr, axis: Axis) -> Expr:
    """Running sums along `axis`."""
    if axis.size <= SHORT_SUM:
        spare = Axis(axis.name, axis.size) if axis.twin in x.axes else axis.twin
        return total(ops.weigh(spare.positions <= axis.positions, rename(x, axis, spare)), spare)
    return scan(lambda before: [before[0] + x], [0], axis)[0]
