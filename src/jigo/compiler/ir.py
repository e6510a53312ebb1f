"""A function of LLVM IR, written as text, and the vector values inside it."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from jigo.expr import Op, Operand, Value
from jigo.records import record


@record
class Lanes(Operand):
    """A vector register: `width` lanes of "double", of "i64" or of "i1" (a condition).

    Operators and ops on it emit instructions, by the entry for the op in `rules`. A number, or a
    value of width 1, is repeated in every lane.
    """

    code: IRFunction
    name: str
    width: int
    kind: str = "double"

    rules: ClassVar[dict[Op, Callable[..., Lanes]]] = {}

    @property
    def type(self) -> str:
        return f"<{self.width} x {self.kind}>" if self.width else self.kind  # width 0 is a loop counter

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def apply(self, op: Op, args: Sequence[Value]) -> Lanes:
        width = max(arg.width for arg in args if isinstance(arg, Lanes))
        return Lanes.rules[op](*(self.code.lanes(arg, width) for arg in args))

    def new(self, instruction: str, kind: str | None = None) -> Lanes:
        """The result of a pure instruction, of this width and by default of this kind."""
        return Lanes(self.code, self.code.pure(instruction), self.width, kind or self.kind)

    def like(self, value: Value) -> Lanes:
        """A number in every lane, of this width and kind."""
        return self.code.lanes(value, self.width, self.kind)

    def binary(self, instruction: str, other: Value, kind: str | None = None) -> Lanes:
        return self.new(f"{instruction} {self}, {self.like(other).name}", kind)

    def cast(self, instruction: str, kind: str) -> Lanes:
        return self.new(f"{instruction} {self} to <{self.width} x {kind}>", kind)

    def intrinsic(self, name: str, *others: Value) -> Lanes:
        """llvm.`name` on doubles."""
        args = [self, *map(self.like, others)]
        callee = self.code.declare(self.type, f"llvm.{name}.v{self.width}f64", [self.type] * len(args))
        return self.new(f"call {callee}({', '.join(map(str, args))})")

    @property
    def real(self) -> Lanes:
        """As doubles: a condition is 0 or 1."""
        if self.kind == "double":
            return self
        one, zero = (self.code.lanes(number, self.width) for number in (1, 0))
        return self.new(f"select {self}, {one}, {zero}", "double")

    @property
    def truth(self) -> Lanes:
        """As a condition: a double is true unless it is 0."""
        return self if self.kind == "i1" else self.binary("fcmp une", 0, "i1")

    def shuffle(self, places: Sequence[int]) -> Lanes:
        mask = f"<{len(places)} x i32> <{', '.join(f'i32 {place}' for place in places)}>"
        name = self.code.pure(f"shufflevector {self}, {self.type} poison, {mask}")
        return Lanes(self.code, name, len(places), self.kind)

    def lane(self, place: int) -> str:
        return self.code.pure(f"extractelement {self}, i32 {place}")

    def any(self) -> str:
        """The scalar i1 that says whether the condition holds in some lane."""
        bits = self.code.pure(f"bitcast {self} to i{self.width}")
        return self.code.pure(f"icmp ne i{self.width} {bits}, 0")


class IRFunction:
    """Instructions in order. A pure one that is already in scope is not written again."""

    def __init__(self) -> None:
        self.lines: list[str] = ["entry:"]
        self.block = "entry"
        self.declarations: dict[str, None] = {}
        # Whatever has been computed where the next instruction goes, by any hashable key.
        self.available: dict[Any, Any] = {}
        self._count = 0

    def module(self, signature: str) -> str:
        return "\n".join([*self.declarations, f"define {signature} nounwind {{", *self.lines, "}"])

    def declare(self, result: str, name: str, parameters: Sequence[str]) -> str:
        self.declarations[f"declare {result} @{name}({', '.join(parameters)})"] = None
        return f"{result} @{name}"

    def fresh(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def effect(self, instruction: str) -> None:
        self.lines.append(instruction)

    def value(self, instruction: str) -> str:
        name = self.fresh()
        self.lines.append(f"{name} = {instruction}")
        return name

    def pure(self, instruction: str) -> str:
        if instruction not in self.available:
            self.available[instruction] = self.value(instruction)
        return self.available[instruction]

    def lanes(self, value: Value, width: int, kind: str = "double") -> Lanes:
        if isinstance(value, Lanes):
            return value if value.width == width else value.shuffle([0] * width)
        text = "0x" + struct.pack(">d", value).hex() if kind == "double" else str(int(value))
        return Lanes(self, f"splat ({kind} {text})", width, kind)

    def lane_numbers(self, width: int, kind: str = "i64") -> Lanes:
        """0, 1, 2, …"""
        return Lanes(self, f"<{', '.join(f'{kind} {lane}' for lane in range(width))}>", width, kind)

    def scalar(self, name: str, kind: str = "double") -> Lanes:
        """A scalar register as one lane."""
        return Lanes(self, self.pure(f"insertelement <1 x {kind}> poison, {kind} {name}, i32 0"), 1, kind)

    def _enter(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    @contextmanager
    def _scope(self) -> Iterator[None]:
        outer, self.available = self.available, dict(self.available)
        yield
        self.available = outer

    def repeat(
        self,
        state: Sequence[Lanes],
        goes_on: Callable[[Sequence[Lanes]], str],
        step: Callable[[Sequence[Lanes]], Sequence[Lanes]],
    ) -> list[Lanes]:
        """`while goes_on(state): state = step(state)`, where `goes_on` gives a scalar i1."""
        head, body, end = (self.fresh(name) for name in ("head", "body", "end"))
        before = self.block
        self.effect(f"br label %{head}")
        self._enter(head)
        phis = len(self.lines)
        current = [Lanes(self, self.fresh(), each.width, each.kind) for each in state]
        with self._scope():
            self.effect(f"br i1 {goes_on(current)}, label %{body}, label %{end}")
            self._enter(body)
            following = step(current)
            self.effect(f"br label %{head}")
        self.lines[phis:phis] = [
            f"{now.name} = phi {now.type} [{first.name}, %{before}], [{later.name}, %{self.block}]"
            for now, first, later in zip(current, state, following, strict=True)
        ]
        self._enter(end)
        return current

    def choose(
        self, condition: str, if_true: Callable[[], Sequence[Lanes]], if_false: Callable[[], Sequence[Lanes]]
    ) -> list[Lanes]:
        """A branch on a scalar i1, whose sides give like values."""
        yes, no, end = (self.fresh(name) for name in ("yes", "no", "end"))
        self.effect(f"br i1 {condition}, label %{yes}, label %{no}")
        sides = []
        for block, side in ((yes, if_true), (no, if_false)):
            self._enter(block)
            with self._scope():
                sides.append((side(), self.block))
            self.effect(f"br label %{end}")
        self._enter(end)
        (first, first_block), (second, second_block) = sides
        return [
            Lanes(
                self,
                self.value(f"phi {a.type} [{a.name}, %{first_block}], [{b.name}, %{second_block}]"),
                a.width,
                a.kind,
            )
            for a, b in zip(first, second, strict=True)
        ]
