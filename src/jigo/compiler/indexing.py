"""Reading and adding through an index: `a[key]` and its gradient."""

from collections.abc import Callable, Sequence
from functools import partial

from jigo import expr as ex
from jigo.compiler.ir import Lanes
from jigo.compiler.memory import Integer, Memory, Place, VectorStart
from jigo.compiler.schedule import main_axis
from jigo.expr import Axis, Expr, is_positions


def fold(values: Lanes, width: int, combine: Callable[[Lanes, Lanes], Lanes] = Lanes.__add__) -> Lanes:
    """A vector reduced to `width` lanes."""
    while values.width > width:
        half = values.width // 2
        values = combine(values.shuffle(range(half)), values.shuffle(range(half, 2 * half)))
    return values


class Indexed:
    """The elements of `array` that one vector of a loop reaches, with `index` choosing along `axis`."""

    def __init__(self, memory: Memory, array: Expr, axis: Axis, index: Expr, place: Place) -> None:
        self.memory, self.code = memory, memory.code
        self.array, self.axis, self.index, self.place = array, axis, index, place
        self.along = next((each for each, at in place.items() if isinstance(at, VectorStart)), None)
        self.width = memory.layout.lanes(self.along) if self.along else 1
        self.by_index = self.along in index.axes
        self.by_place = self.along is not axis and self.along in array.axes

    def read(self) -> Lanes:
        if width := self._run():
            return self.memory.load(self._address(None), width)

        def one_by_one() -> list[Lanes]:
            name, kind = "poison", f"<{self.width} x double>"
            for lane in range(self.width):
                element = self.code.value(f"load double, ptr {self._address(lane)}")
                name = self.code.value(f"insertelement {kind} {name}, double {element}, i32 {lane}")
            return [Lanes(self.code, name, self.width)]

        def neighbours(width: int) -> list[Lanes]:
            return [self.code.lanes(self.memory.load(self._address(0), width), self.width)]

        return self._either(neighbours, one_by_one)[0]

    def add(self, values: Lanes) -> None:
        def accumulate(lane: int | None, part: Lanes) -> list[Lanes]:
            pointer = self._address(lane)
            self.memory.store(pointer, self.memory.load(pointer, part.width) + part)
            return []

        def one_by_one() -> list[Lanes]:
            for lane in range(self.width):
                accumulate(lane, values.shuffle([lane]))
            return []

        if width := self._run():
            accumulate(None, fold(values, width))
        else:
            self._either(lambda width: accumulate(0, fold(values, width)), one_by_one)

    def _run(self) -> int:
        """How many neighbours in memory the lanes reach: 1, a whole vector, or 0 if they are scattered."""
        if not (self.by_index or self.by_place):
            return 1
        main = main_axis(self.array.axes)
        assert main is not None
        if self.by_index:
            whole = not self.by_place and is_positions(self.index) and main is self.axis
        else:
            whole = main is self.along
        return self.width if whole and self.memory.layout.lanes(main) == self.width else 0

    def _either(
        self, neighbours: Callable[[int], Sequence[Lanes]], mixed: Callable[[], Sequence[Lanes]]
    ) -> Sequence[Lanes]:
        """In sorted rows most vectors hold one key, which makes a gather one load and a scatter one sum.

        In a table of each store on each day, the second key counts upwards, and so reaches a whole vector.
        """
        if self.by_place or is_positions(self.index) or self.width < 4:
            return mixed()
        keys = self.code.value(f"load <{self.width} x i32>, ptr {self._index_address(0)}, align 4")
        vector = Lanes(self.code, keys, self.width, "i32")
        steps = vector.binary("sub", vector.shuffle([0] * self.width))

        def not_one_key() -> Sequence[Lanes]:
            if len(self.array.axes) > 1:
                return mixed()
            uneven = steps.binary("icmp ne", self.code.lane_numbers(self.width, "i32"), "i1")
            return self.code.choose(uneven.any(), mixed, partial(neighbours, self.width))

        return self.code.choose(steps.binary("icmp ne", 0, "i1").any(), not_one_key, partial(neighbours, 1))

    def _index_address(self, lane: int) -> str:
        offset = self.memory.add(self.memory.offset(self.index, self.place), lane if self.by_index else 0)
        return self.memory.at(self.memory.start["index", self.index], offset, "i32")

    def _address(self, lane: int | None) -> str:
        """The address for one lane or, with None, for the whole run."""
        place = dict(self.place)
        if lane is not None and self.along and (self.by_place or is_positions(self.index)):
            last = self.memory.add(self.memory.size(self.along), -1)  # padded lanes must stay in bounds
            callee = self.code.declare("i64", "llvm.smin.i64", ["i64", "i64"])
            row = self.memory.add(place[self.along], lane)
            place[self.along] = self.code.pure(f"call {callee}(i64 {row}, i64 {last})")
        chosen: Integer
        if self.index.op is ex.CONSTANT:
            chosen = int(self.index.detail)
        elif is_positions(self.index):
            chosen = place[self.index.axes[0]]
        else:
            key = self.code.pure(f"load i32, ptr {self._index_address(lane or 0)}")
            chosen = self.code.pure(f"zext i32 {key} to i64")
        return self.memory.address(self.array, {**place, self.axis: chosen})
