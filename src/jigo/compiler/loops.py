"""A value and its gradient as one function of fused vector loops."""

from collections.abc import Callable, Sequence
from functools import partial

import jigo.compiler.special  # noqa: F401  (its rules)
from jigo import expr as ex
from jigo.compiler.elementary import decay_of, log_of_product, times_factors
from jigo.compiler.indexing import Indexed, fold
from jigo.compiler.ir import IRFunction, Lanes
from jigo.compiler.layout import KernelLayout, is_long
from jigo.compiler.memory import Integer, Memory, Place, VectorStart
from jigo.compiler.recurrences import run_scans
from jigo.compiler.routines import ROUTINES, call_back
from jigo.compiler.schedule import (
    LOG_PRODUCT,
    REDUCTIONS,
    Stage,
    by_length,
    domain,
    is_reduction,
    is_routine,
    main_axis,
    schedule,
)
from jigo.expr import Axis, Expr, Op

NAME = "kernel"
SIGNATURE = f"double @{NAME}(ptr noalias %position, ptr noalias %output, ptr noalias %data, ptr noalias %scratch)"
# The kernel for each row of a batch. A row of the output is the arrays, and then the scalar.
BATCH = f"""
define void @{NAME}_batch(ptr %in, ptr %out, ptr %data, ptr %scratch, i64 %rows, i64 %reads, i64 %writes) nounwind {{
entry:
  br label %row
row:
  %i = phi i64 [0, %entry], [%next, %row]
  %position = phi ptr [%in, %entry], [%next_position, %row]
  %output = phi ptr [%out, %entry], [%next_output, %row]
  %value = call double @{NAME}(ptr %position, ptr %output, ptr %data, ptr %scratch)
  %next_position = getelementptr double, ptr %position, i64 %reads
  %next_output = getelementptr double, ptr %output, i64 %writes
  %last = getelementptr double, ptr %next_output, i64 -1
  store double %value, ptr %last
  %next = add i64 %i, 1
  %goes_on = icmp slt i64 %next, %rows
  br i1 %goes_on, label %row, label %end
end:
  ret void
}}"""


def generate(layout: KernelLayout) -> str:
    """The text of the module."""
    for x in layout.nodes:
        has_code = x.op in ROUTINES or isinstance(x.op, ex.Scan | ex.Foreign)
        if x.op not in Lanes.rules if isinstance(x.op, Op) else is_routine(x) and not has_code:
            raise x.op.lacks("machine code")
    return _Generator(layout).module() + BATCH


class _Generator:
    def __init__(self, layout: KernelLayout) -> None:
        self.layout, self.code = layout, IRFunction()
        self.memory = Memory(self.code, layout)
        self.stored: set[Expr] = set()  # sinks that earlier stages have finished

    def module(self) -> str:
        for x in self.layout.unknowns:
            self._exchange(self.memory.input(x), x, inwards=True)
        self.run(self.layout.sinks)
        value, *arrays = self.layout.outputs
        for number, x in enumerate(arrays, 1):
            self._exchange(self.memory.output(number), x, inwards=False)
        self.code.effect(f"ret double {self.value(value, {}).real.lane(0)}")
        return self.code.module(SIGNATURE)

    def run(self, sinks: Sequence[Expr]) -> None:
        """Compute and store the sinks, stage by stage."""
        for stage in schedule(sinks, self.layout.unrolled):
            if stage.axis:
                self._loop(stage, stage.axis)
            else:
                for x in stage.sinks:
                    if isinstance(x.op, ex.Scan):
                        run_scans(self, x, stage.sinks)
                    elif is_routine(x):
                        ROUTINES.get(x.op, call_back)(self.memory, x)
                    elif x.op is ex.SCATTER:
                        self._clear(x)
                        self._write(x, {}, None)
                    else:
                        self.value(x, {})
                    self.stored.add(x)
            self.stored.update(stage.sinks)

    def _exchange(self, flat: str, x: Expr, inwards: bool) -> None:
        """Copy x between its padded array and the caller's flat one."""
        memory = self.memory

        def ends(place: Place) -> Sequence[str]:
            pair = memory.address(x, place), memory.at(flat, memory.flat(x.axes, place)[0])
            return pair if inwards else pair[::-1]

        if not x.axes and inwards:
            self.code.available[x, ()] = memory.load(flat)
        elif not x.axes:
            memory.store(flat, self.value(x, {}))
        elif len(x.axes) == 1:
            to, source = ends({x.axes[0]: 0})
            memory.copy(to, source, memory.size(x.axes[0]))
        else:
            memory.each(x.axes, {}, lambda place: memory.store(ends(place)[0], memory.load(ends(place)[1])))

    def _loop(self, stage: Stage, axis: Axis) -> None:
        lanes, size = self.layout.lanes(axis), self.memory.size(axis)
        for x in stage.sinks:
            self._clear(x)

        def body(start: str, masked: bool) -> None:
            place = {axis: VectorStart(start)}
            live = self._live(self.code.pure(f"sub i64 {size}, {start}"), lanes) if masked else None
            for x in stage.sinks:
                inner = by_length(domain(x))[1:]
                self._hoist([x.args[0]] if is_reduction(x) or x.op is ex.SCATTER else [x], place, inner)
                self.memory.each(inner, place, partial(self._write, x, live=live))

        tail: Integer = 0
        if is_long(axis):
            tail = self.code.pure(f"and i64 {size}, {-lanes}")
            self.memory.count(0, tail, partial(body, masked=False), step=lanes)
        self.memory.count(tail, size, partial(body, masked=True), step=lanes)
        for x in filter(is_reduction, stage.sinks):
            self.memory.each(x.axes, {}, partial(self._finish, x))

    def _live(self, remaining: str, lanes: int) -> Lanes:
        """Which lanes hold rows, when `remaining` rows are left."""
        return self.code.lane_numbers(lanes).binary("icmp slt", self.code.scalar(remaining, "i64"), "i1")

    def _partial(self, x: Expr, place: Place) -> str:
        """Where a reduction keeps one running result for each lane."""
        offset = self.memory.times(self.memory.flat(x.axes, place)[0], self.layout.width)
        return self.memory.at(self.memory.start["partial", x], offset)

    def _product(self, x: Expr) -> tuple[str, str]:
        """Where a product keeps a mantissa and an exponent for each lane."""
        return (first := self._partial(x, {})), self.memory.at(first, self.layout.width)

    def _held_product(self, x: Expr) -> list[Lanes]:
        return [self.memory.load(pointer, self.layout.width) for pointer in self._product(x)]

    def _clear(self, x: Expr) -> None:
        memory = self.memory
        if x.op is LOG_PRODUCT:
            for pointer, start in zip(self._product(x), (1, 0), strict=True):
                memory.store(pointer, self.code.lanes(start, self.layout.width))
        elif is_reduction(x):
            neutral = self.code.lanes(REDUCTIONS[x.op][1], self.layout.width)
            memory.each(x.axes, {}, lambda place: memory.store(self._partial(x, place), neutral))
        elif x.op is ex.SCATTER:
            main, *inner = by_length(x.axes)
            zeros = self.code.lanes(0, self.layout.lanes(main))

            def block(start: str) -> None:
                memory.each(
                    inner, {main: VectorStart(start)}, lambda place: memory.store(memory.address(x, place), zeros)
                )

            memory.count(0, memory.size(main), block, step=zeros.width)

    def _write(self, x: Expr, place: Place, live: Lanes | None) -> None:
        """One vector's part in the sink x."""
        along = main_axis(domain(x))
        width = self.layout.lanes(along) if along else 1

        def operand(y: Expr, neutral: float | None) -> Lanes:
            values = self.code.lanes(self.value(y, place).real, width)
            return values if live is None or neutral is None else ex.where(live, values, neutral)

        if x.op is LOG_PRODUCT:
            factors = 1 + decay_of(self.code.lanes(self.value(x.args[0], place).real, width))
            factors = fold(factors if live is None else ex.where(live, factors, 1), self.layout.width, ex.multiply)
            mantissa, exponent = self._held_product(x)
            for pointer, part in zip(self._product(x), times_factors(mantissa, exponent, factors), strict=True):
                self.memory.store(pointer, part)
        elif is_reduction(x):
            combine, neutral = REDUCTIONS[x.op]
            part, pointer = fold(operand(x.args[0], neutral), self.layout.width, combine), self._partial(x, place)
            self.memory.store(pointer, combine(self.memory.load(pointer, part.width), part))
        elif x.op is ex.SCATTER:
            Indexed(self.memory, x, x.detail, x.args[1], place).add(operand(x.args[0], 0))
        else:
            self.memory.store(self.memory.address(x, place), operand(x, None))

    def _finish(self, x: Expr, place: Place) -> None:
        if x.op is LOG_PRODUCT:
            result = fold(log_of_product(*self._held_product(x)), 1)
        else:
            result = fold(self.memory.load(self._partial(x, place), self.layout.width), 1, REDUCTIONS[x.op][0])
        if x.axes:
            self.memory.store(self.memory.address(x, place), result)
        else:
            self.code.available[x, ()] = result

    def _inputs(self, x: Expr) -> Sequence[Expr]:
        return () if x in self.stored or x.op is ex.TAKE else x.args

    def _hoist(self, roots: Sequence[Expr], place: Place, inner: Sequence[Axis]) -> None:
        """Compute, ahead of a loop along `inner`, whatever is the same in all its turns."""
        if not self.layout.unrolled.issuperset(inner):
            for x in ex.walk(roots, self._inputs):
                if all(axis in place and axis not in inner for axis in x.axes):
                    self.value(x, place)

    def value(self, root: Expr, place: Place) -> Lanes:
        def key(x: Expr) -> tuple:
            return x, tuple(place[axis] for axis in x.axes)

        def inputs(x: Expr) -> Sequence[Expr]:
            return self._inputs(x) if isinstance(x.op, Op) and key(x) not in self.code.available else ()

        for x in ex.walk([root], inputs):
            if key(x) not in self.code.available:
                value = self._compute(x, place, lambda arg: self.code.available[key(arg)])
                self.code.available[key(x)] = value
        return self.code.available[key(root)]

    def _compute(self, x: Expr, place: Place, computed: Callable[[Expr], Lanes]) -> Lanes:
        if x.op is ex.CONSTANT:
            return self.code.lanes(x.detail, 1)
        if not x.args or x in self.stored:
            main = main_axis(x.axes)
            width = self.layout.lanes(main) if main and isinstance(place[main], VectorStart) else 1
            return self.memory.load(self.memory.address(x, place), width)
        if isinstance(x.op, Op):
            return x.op(*map(computed, x.args))
        if x.op is ex.TAKE:
            return Indexed(self.memory, x.args[0], x.detail, x.args[1], place).read()
        return self._reduce_inner(x, place)

    def _reduce_inner(self, x: Expr, place: Place) -> Lanes:
        """A sum or maximum along an inner axis, lane by lane."""
        (combine, neutral), axis = REDUCTIONS[x.op], x.detail
        main = main_axis(x.axes)
        assert main is not None

        def step(i: Integer, result: Lanes) -> list[Lanes]:
            return [combine(result, self.value(x.args[0], {**place, axis: i}))]

        result = self.code.lanes(neutral, self.layout.lanes(main))
        if axis not in self.layout.unrolled:
            self._hoist(x.args, place, [axis])
            return self.memory.count(0, self.memory.size(axis), step, [result])[0]
        for i in range(axis.size):
            [result] = step(i, result)
        return result
