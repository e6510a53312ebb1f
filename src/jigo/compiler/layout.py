"""Where a kernel's arrays lie, and the table through which it learns sizes and places at run time.

An array is cut along its main axis into blocks of one vector's length, and the last block is
padded. Each block holds one vector for every element of the other axes, so a loop along the main
axis reads memory straight through, even for a matrix.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.compiler.schedule import LOG_PRODUCT, by_length, find_sinks, is_reduction
from jigo.compiler.steps import steps_in
from jigo.expr import Axis, Expr, is_positions
from jigo.expr.sizes import is_any_size

# A loop along a long axis works on several registers at once, which hides the latency of polynomials.
REGISTERS = 2
LONG_AXIS = 128
# An inner axis this short is unrolled, and its size is then part of the code.
UNROLLED_AXIS = 32
UNROLLED_NEST = 64

ALIGNMENT = 8  # doubles in a cache line


class KernelLayout:
    """The nodes of a scalar and of some arrays, such as its gradient, and a slot for each thing that can vary."""

    def __init__(self, outputs: Sequence[Expr], unknowns: Sequence[Expr], width: int) -> None:
        self.outputs, self.unknowns, self.width = outputs, unknowns, width
        outer = ex.walk([*unknowns, *outputs])
        self.steps = steps_in(outer)
        self.nodes = list(dict.fromkeys([*outer, *(x for step in self.steps.values() for x in step.nodes)]))
        self.axes = by_length(list({axis for x in self.nodes for axis in x.axes}))
        self.unrolled = _unrolled_axes(self.nodes)
        self.sinks = find_sinks(outer, outputs, self.unrolled)
        in_memory = [step for step in self.steps.values() if not step.fits_registers]
        self.step_sinks = {step: find_sinks(step.nodes, step.following, self.unrolled) for step in in_memory}
        sinks = [*self.sinks, *(x for each in self.step_sinks.values() for x in each)]
        given = [x for step in in_memory for x in step.placeholders]
        indices = dict.fromkeys(x.args[1] for x in self.nodes if x.op in (ex.TAKE, ex.SCATTER))
        numbers = {arg for x in self.nodes for arg in (x.args[:1] if x.op in (ex.TAKE, ex.SCATTER) else x.args)}
        numbers.update(outputs)
        entries: list[tuple[str, Any]] = [("size", axis) for axis in self.axes]
        entries += [("position", x) for x in unknowns]
        entries += [("output", number) for number in range(1, len(outputs))]
        entries += [("index", x) for x in indices if x.op is ex.KNOWN and not is_positions(x)]
        entries += [("data", x) for x in self.nodes if x.op is ex.KNOWN and x in numbers]
        entries += [("scratch", x) for x in (*unknowns, *given, *sinks) if x.axes]
        entries += [("partial", x) for x in sinks if is_reduction(x)]
        self.slots = {entry: slot for slot, entry in enumerate(entries)}

    def lanes(self, axis: Axis) -> int:
        return self.width * (REGISTERS if is_long(axis) else 1)

    def signature(self) -> str:
        """All that the code depends on: equal signatures can share one kernel."""
        number: dict[object, int] = {each: i for i, each in enumerate((*self.axes, *self.nodes))}
        order = ex.in_order(self.axes)
        axes = [
            (self.lanes(axis), is_long(axis), axis in self.unrolled and axis.size, order.index(axis))
            for axis in self.axes
        ]
        nodes = [
            (
                x.op,
                x.detail if x.op is ex.CONSTANT else is_positions(x) if not x.args else number.get(x.detail),
                *map(number.get, (*x.args, *x.axes)),
                *([self.steps[x.op.recurrence].signature(number)] if isinstance(x.op, ex.Scan) else ()),
            )
            for x in self.nodes
        ]
        return repr((self.width, axes, nodes, [number[x] for x in self.outputs], len(self.unknowns)))

    def pack(self) -> tuple[np.ndarray, int]:
        """The table followed by the data, and the number of doubles of scratch."""
        table = np.zeros(len(self.slots), np.int64)
        arrays: list[tuple[int, str, Expr]] = []
        end, scratch, position, output = _aligned(len(table)), 0, 0, 0
        for (kind, x), slot in self.slots.items():
            if isinstance(x, Axis):
                table[slot] = x.size
            elif kind == "position":
                table[slot], position = position, position + x.size
            elif kind == "output":
                table[slot], output = output, output + self.outputs[x].size
            elif kind in ("scratch", "partial"):
                size = self.padded(x) if kind == "scratch" else x.size * self.width * (1 + (x.op is LOG_PRODUCT))
                table[slot], scratch = scratch, scratch + _aligned(size)
            else:
                arrays.append((end, kind, x))
                table[slot], end = end, end + _aligned(self.padded(x))
        arena = aligned_zeros(end)
        arena[: len(table)].view(np.int64)[:] = table
        for start, kind, x in arrays:
            self._store(x, arena[start:].view(np.int32 if kind == "index" else float)[: self.padded(x)])
        return arena, scratch

    def padded(self, x: Expr) -> int:
        if not x.axes:
            return 1
        main, *inner = by_length(x.axes)
        return -(-main.size // self.lanes(main)) * self.lanes(main) * math.prod(ex.shape_of(inner))

    def _store(self, x: Expr, into: np.ndarray) -> None:
        if len(x.axes) <= 1 and x.size:
            into[: x.size] = x.detail
            into[x.size :] = into[x.size - 1]  # padding repeats the last row, so it stays valid
        elif x.size:
            axes = by_length(x.axes)
            lanes, rows = self.lanes(axes[0]), ex.array(x, axes).reshape(axes[0].size, -1)
            blocks = into.reshape(-1, rows.shape[1], lanes).transpose(0, 2, 1)
            whole, rest = divmod(len(rows), lanes)
            blocks[:whole] = rows[: whole * lanes].reshape(whole, lanes, rows.shape[1])
            blocks[whole:] = rows[-1]
            blocks[whole:, :rest] = rows[whole * lanes :]


def is_long(axis: Axis) -> bool:
    return axis.size >= LONG_AXIS or is_any_size(axis)


def aligned_zeros(size: int) -> np.ndarray:
    spare = np.zeros(size + ALIGNMENT)
    return spare[-spare.ctypes.data // 8 % ALIGNMENT :][:size]


def _aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def _unrolled_axes(nodes: Sequence[Expr]) -> set[Axis]:
    nests = {by_length(x.axes)[1:] for x in nodes if len(x.axes) > 1}
    rolled = {axis for nest in nests if math.prod(ex.shape_of(nest)) > UNROLLED_NEST for axis in nest}
    return {axis for nest in nests for axis in nest if axis.size <= UNROLLED_AXIS} - rolled
