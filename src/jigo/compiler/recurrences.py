"""A scan as one loop over its steps, whose code is the same however many they are.

Steps wait on each other, so a vector can hold several only if they are affine (prefixes.py). Otherwise a large step
is a small kernel of its own, whose vectors run along its series, channels or states. A small step stays in registers,
one for each element, and shares its loop with the other small scans along that axis, such as those of other
positions: the processor then overlaps them.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Protocol

from jigo import expr as ex
from jigo.compiler.ir import IRFunction, Lanes
from jigo.compiler.layout import KernelLayout, is_long
from jigo.compiler.memory import Memory, Place, VectorStart
from jigo.compiler.prefixes import after_each_step, shifted
from jigo.compiler.schedule import REDUCTIONS, by_length, main_axis
from jigo.compiler.steps import OVERLAPPED
from jigo.expr import Axes, Axis, Expr
from jigo.expr.axis_ops import scattered_axes

# The elements of some nodes, each by its place along the node's axes.
Registers = dict[tuple[Expr, tuple[int, ...]], Lanes]


class Loops(Protocol):
    """What a scan needs of the generator of the loops around it."""

    code: IRFunction
    layout: KernelLayout
    memory: Memory
    stored: set[Expr]

    def value(self, root: Expr, place: Place) -> Lanes: ...

    def run(self, sinks: Sequence[Expr]) -> None: ...


class _Run:
    """One recurrence on one set of arguments, and those of its outputs that are wanted."""

    def __init__(self, loops: Loops, outputs: Sequence[Expr]) -> None:
        self.loops, self.memory = loops, loops.memory
        self.outputs = [(x, x.op) for x in outputs if isinstance(x.op, ex.Scan)]
        self.recurrence = self.outputs[0][1].recurrence
        self.step, self.axis = loops.layout.steps[self.recurrence], self.recurrence.axis
        given = list(zip(self.step.placeholders, outputs[0].args, strict=True))
        self.varying = [(x, arg) for x, arg in given if self.axis in arg.axes]
        self.fixed = [(x, arg) for x, arg in given if self.axis not in arg.axes]
        is_vector = main_axis(outputs[0].axes) is self.axis and is_long(self.axis)
        is_overlapped = self.step.fits_registers and self.recurrence.carries[0].size >= OVERLAPPED
        self.affine = self.step.affine if is_vector and not is_overlapped else None

    def time(self, count: str) -> str:
        """The place of the step that comes after `count` others."""
        if not self.recurrence.reverse:
            return count
        return self.loops.code.pure(f"sub i64 {self.memory.add(self.memory.size(self.axis), -1)}, {count}")


def run_scans(loops: Loops, first: Expr, stage: Sequence[Expr]) -> None:
    """Store the scan `first`, with the other outputs of its recurrence, and any scans that can share its loop."""
    if first in loops.stored:
        return
    ready: dict[tuple, list[Expr]] = {}
    for x in (first, *(x for x in stage if x is not first and x not in loops.stored)):
        is_ready = all(arg in loops.stored or not arg.args for arg in x.args)
        if isinstance(x.op, ex.Scan) and x.detail is first.detail and is_ready:
            ready.setdefault((x.op.recurrence, x.args), []).append(x)
    runs = [_Run(loops, outputs) for outputs in ready.values()]
    if affine := runs[0].affine:
        _in_vectors((runs := runs[:1])[0], *affine)
    elif runs[0].step.fits_registers:
        _in_registers(runs := [run for run in runs if run.step.fits_registers and not run.affine])
    else:
        _in_memory((runs := runs[:1])[0])
    loops.stored.update(x for run in runs for x, _ in run.outputs)


def _in_vectors(run: _Run, *affine: Expr) -> None:
    loops, memory, code, reverse = run.loops, run.memory, run.loops.code, run.recurrence.reverse
    [carry], lanes, size = run.recurrence.carries, loops.layout.lanes(run.axis), memory.size(run.axis)
    width, last = loops.layout.width, code.pure(f"and i64 {memory.add(size, -1)}, {-lanes}")

    def series(place: Place) -> None:
        fixed = {x: loops.value(arg, place).real for x, arg in run.fixed}

        def block(start: str, before: Lanes, is_partial: bool = False) -> list[Lanes]:
            now = {**place, run.axis: VectorStart(start)}
            values = fixed | {x: loops.value(arg, now).real for x, arg in run.varying}
            for x in ex.walk(affine):
                if x not in values:
                    values[x] = x.op(*map(values.get, x.args)) if isinstance(x.op, ex.Op) else code.lanes(x.detail, 1)
            slope, offset = (code.lanes(values[x], lanes) for x in affine)
            if is_partial:  # the lanes past the end come first, and must change nothing
                left = code.scalar(code.pure(f"sub i64 {size}, {start}"), "i64")
                is_live = code.lane_numbers(lanes).binary("icmp slt", left, "i1")
                slope, offset = ex.where(is_live, slope, 1), ex.where(is_live, offset, 0)
            for first in range(0, lanes, width)[:: -1 if reverse else 1]:  # one register at a time
                own = range(first, first + width)
                after = after_each_step(slope.shuffle(own), offset.shuffle(own), before, reverse)
                for x, op in run.outputs:
                    found = shifted(after, 1, before, reverse) if op.lagged else after
                    memory.store(memory.at(memory.address(x, now), first), found)
                before = after.shuffle([0 if reverse else width - 1])
            return [before]

        if reverse:
            state = block(last, fixed[carry], is_partial=True)
            stop = memory.add(last, 1)
            memory.count(lanes, stop, lambda back, y: block(code.pure(f"sub i64 {last}, {back}"), y), state, lanes)
        else:
            memory.count(0, size, block, [fixed[carry]], lanes)

    memory.each(by_length(carry.axes), {}, series)


def _places(axes: Axes) -> Iterator[dict[Axis, int]]:
    return (dict(zip(axes, at, strict=True)) for at in itertools.product(*(range(axis.size) for axis in axes)))


def _key(x: Expr, place: dict[Axis, int]) -> tuple[Expr, tuple[int, ...]]:
    return x, tuple(place[axis] for axis in x.axes)


def _in_registers(runs: Sequence[_Run]) -> None:
    loops, memory = runs[0].loops, runs[0].memory

    def loaded(given: Sequence[tuple[Expr, Expr]], at: Place) -> Registers:
        return {_key(x, place): loops.value(arg, {**place, **at}).real for x, arg in given for place in _places(x.axes)}

    fixed = [loaded(run.fixed, {}) for run in runs]
    carried = [
        [_key(carry, place) for carry in run.recurrence.carries for place in _places(carry.axes)] for run in runs
    ]

    def step(count: str, *state: Lanes) -> list[Lanes]:
        following, before = [], iter(state)
        for run, constant, keys in zip(runs, fixed, carried, strict=True):
            now = {run.axis: run.time(count)}
            elements = constant | loaded(run.varying, now) | dict(zip(keys, before, strict=False))
            for x in run.step.nodes:
                for place in _places(x.axes) if not x.unknowns or x.args else ():
                    elements[_key(x, place)] = _element(loops, x, place, elements)
            for x, op in run.outputs:
                source = (run.recurrence.carries if op.lagged else run.step.following)[op.number]
                for place in _places(source.axes):
                    memory.store(memory.address(x, {**place, **now}), elements[_key(source, place)])
            following += [elements[_key(x, place)].real for x in run.step.following for place in _places(x.axes)]
        return following

    starts = [constant[key] for constant, keys in zip(fixed, carried, strict=True) for key in keys]
    memory.count(0, memory.size(runs[0].axis), step, starts)


def _element(loops: Loops, x: Expr, place: dict[Axis, int], elements: Registers) -> Lanes:
    def of(arg: Expr, at: dict[Axis, int]) -> Lanes:
        return elements[_key(arg, at)]

    def chosen(at: dict[Axis, int]) -> int:
        index = x.args[1]
        return at[index.axes[0]] if index.axes else int(index.detail)

    if not x.args:  # a constant, or positions
        return loops.code.lanes(place[x.axes[0]] if x.axes else x.detail, 1)
    if isinstance(x.op, ex.Op):
        return x.op(*(of(arg, place) for arg in x.args))
    if x.op is ex.TAKE:
        return of(x.args[0], {**place, x.detail: chosen(place)})
    if x.op is ex.SCATTER:
        kept = {axis: at for axis, at in place.items() if axis is not x.detail}
        terms = ({**at, **kept} for at in _places(tuple(axis for axis in scattered_axes(x) if axis not in kept)))
        parts = [of(x.args[0], at) for at in terms if chosen(at) == place[x.detail]]
        return reduce(ex.add, parts) if parts else loops.code.lanes(0, 1)
    return reduce(REDUCTIONS[x.op][0], [of(x.args[0], {**place, x.detail: i}) for i in range(x.detail.size)])


def _in_memory(run: _Run) -> None:
    loops, memory, carries = run.loops, run.memory, run.recurrence.carries
    scalars = [k for k, carry in enumerate(carries) if not carry.axes]

    def give(x: Expr, source: Expr, at: Place) -> None:
        if x.axes:
            _copy(loops, x, source, x.axes, at)
        else:
            loops.code.available[x, ()] = loops.value(source, at).real

    def step(count: str, *state: Lanes) -> list[Lanes]:
        now = {run.axis: run.time(count)}
        for k, value in zip(scalars, state, strict=True):
            loops.code.available[carries[k], ()] = value
        for x, arg in run.varying:
            give(x, arg, now)
        loops.run(loops.layout.step_sinks[run.step])
        for x, op in run.outputs:
            _copy(loops, x, (carries if op.lagged else run.step.following)[op.number], carries[op.number].axes, now)
        for carry, following in zip(carries, run.step.following, strict=True):
            if carry.axes:
                give(carry, following, {})
        return [loops.value(run.step.following[k], {}).real for k in scalars]

    for x, arg in run.fixed:
        give(x, arg, {})
    memory.count(0, memory.size(run.axis), step, [loops.code.available[carries[k], ()] for k in scalars])
    # Another scan may have the same step.
    loops.stored.difference_update(loops.layout.step_sinks[run.step])


def _copy(loops: Loops, to: Expr, source: Expr, axes: Axes, at: Place) -> None:
    """The elements along `axes`, at a place along the others: in vectors, if both arrays are laid out that way."""
    memory, main = loops.memory, main_axis(axes)

    def element(place: Place) -> None:
        value = loops.value(source, place) if not source.axes else memory.load(memory.address(source, place), width)
        memory.store(memory.address(to, place), value)

    if main and main is main_axis(to.axes) is main_axis(source.axes):
        width, inner = loops.layout.lanes(main), by_length(axes)[1:]
        memory.count(
            0, memory.size(main), lambda i: memory.each(inner, {**at, main: VectorStart(i)}, element), (), width
        )
    else:
        width = 1
        memory.each(by_length(axes), at, element)
