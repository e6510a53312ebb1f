"""Addresses, loads, stores and counted loops, as IR over a KernelLayout."""

from collections.abc import Callable, Mapping, Sequence

from jigo import expr as ex
from jigo.compiler.ir import IRFunction, Lanes
from jigo.compiler.layout import KernelLayout
from jigo.compiler.schedule import by_length
from jigo.expr import Axis, Expr

# A number known while compiling, or the name of an i64 register.
Integer = int | str
Place = Mapping[Axis, Integer]


class VectorStart(str):
    """The register that holds the start of a whole vector along an axis."""


class Memory:
    def __init__(self, code: IRFunction, layout: KernelLayout) -> None:
        self.code, self.layout = code, layout
        # Read once, at the entry, so that every later block can use them.
        self._entries = {
            entry: code.pure(f"load i64, ptr {self.at('%data', slot)}") for entry, slot in layout.slots.items()
        }
        bases = {"data": "%data", "index": "%data", "scratch": "%scratch", "partial": "%scratch"}
        self.start = {
            entry: self.at(bases[entry[0]], offset) for entry, offset in self._entries.items() if entry[0] in bases
        }

    def size(self, axis: Axis) -> Integer:
        return axis.size if axis in self.layout.unrolled else self._entries["size", axis]

    def input(self, unknown: Expr) -> str:
        return self.at("%position", self._entries["position", unknown])

    def output(self, number: int) -> str:
        return self.at("%output", self._entries["output", number])

    def add(self, a: Integer, b: Integer) -> Integer:
        if isinstance(a, int) and isinstance(b, int):
            return a + b
        return a if b == 0 else b if a == 0 else self.code.pure(f"add nsw i64 {a}, {b}")

    def times(self, a: Integer, b: Integer) -> Integer:
        if isinstance(a, int) and isinstance(b, int):
            return a * b
        return 0 if 0 in (a, b) else a if b == 1 else b if a == 1 else self.code.pure(f"mul nsw i64 {a}, {b}")

    def at(self, pointer: str, offset: Integer, kind: str = "double") -> str:
        return self.code.pure(f"getelementptr {kind}, ptr {pointer}, i64 {offset}")

    def flat(self, axes: Sequence[Axis], place: Place) -> tuple[Integer, Integer]:
        """A place's number in row-major order, and how many places there are."""
        number: Integer = 0
        count: Integer = 1
        for axis in axes:
            number = self.add(self.times(number, self.size(axis)), place[axis])
            count = self.times(count, self.size(axis))
        return number, count

    def offset(self, x: Expr, place: Place) -> Integer:
        if len(x.axes) <= 1:
            return place[x.axes[0]] if x.axes else 0
        main, *inner = by_length(x.axes)
        lanes, row = self.layout.lanes(main), place[main]
        within: Integer = 0
        if isinstance(row, int):
            within, row = row % lanes, row - row % lanes
        elif not isinstance(row, VectorStart):
            within, row = self.code.pure(f"and i64 {row}, {lanes - 1}"), self.code.pure(f"and i64 {row}, {-lanes}")
        number, count = self.flat(inner, place)
        return self.add(self.add(self.times(row, count), within), self.times(number, lanes))

    def address(self, x: Expr, place: Place) -> str:
        return self.at(self.start["data" if x.op is ex.KNOWN else "scratch", x], self.offset(x, place))

    def load(self, pointer: str, width: int = 1) -> Lanes:
        return Lanes(self.code, self.code.value(f"load <{width} x double>, ptr {pointer}, align 8"), width)

    def store(self, pointer: str, value: Lanes) -> None:
        self.code.effect(f"store {value.real}, ptr {pointer}, align 8")

    def copy(self, to: str, source: str, count: Integer) -> None:
        callee = self.code.declare("void", "llvm.memcpy.p0.p0.i64", ["ptr", "ptr", "i64", "i1"])
        self.code.effect(f"call {callee}(ptr {to}, ptr {source}, i64 {self.times(count, 8)}, i1 false)")

    def count(
        self,
        start: Integer,
        stop: Integer,
        body: Callable[..., Sequence[Lanes] | None],
        state: Sequence[Lanes] = (),
        step: int = 1,
    ) -> list[Lanes]:
        """`for i in range(start, stop, step): state = body(i, *state)`."""

        def advance(current: Sequence[Lanes]) -> list[Lanes]:
            following = body(current[0].name, *current[1:]) or ()
            return [Lanes(self.code, str(self.add(current[0].name, step)), 0, "i64"), *following]

        def goes_on(current: Sequence[Lanes]) -> str:
            return self.code.value(f"icmp slt {current[0]}, {stop}")

        return self.code.repeat([Lanes(self.code, str(start), 0, "i64"), *state], goes_on, advance)[1:]

    def each(self, axes: Sequence[Axis], place: Place, body: Callable[[Place], None]) -> None:
        """Run `body` at every place along `axes`, one element at a time."""
        if not axes:
            body(place)
        elif axes[0] in self.layout.unrolled:
            for i in range(axes[0].size):
                self.each(axes[1:], {**place, axes[0]: i}, body)
        else:
            self.count(0, self.size(axes[0]), lambda i: self.each(axes[1:], {**place, axes[0]: i}, body))
