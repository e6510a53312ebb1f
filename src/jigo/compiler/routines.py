"""The primitives along an axis that fuse with no loop. Each routine reads its arguments from memory, and stores x."""

from collections.abc import Callable

from jigo import expr as ex
from jigo.compiler.memory import Integer, Memory, Place, VectorStart
from jigo.compiler.schedule import by_length
from jigo.expr import Expr


def _whiten(memory: Memory, w: Expr) -> None:
    """The inverse Cholesky factor W of a matrix C, by elimination in place on vectors of rows.

    The row operations that make C upper triangular make I into W, whose column k takes the place of C's.
    Step k takes multiples of row k from the rows below it, and then divides it by the root of its pivot.
    """
    matrix, axis, code = w.args[0], w.detail, memory.code
    size, lanes = memory.size(axis), memory.layout.lanes(axis) if by_length(w.axes)[0] is axis else 1
    numbers = code.lane_numbers(lanes)

    def block_of(row: Integer) -> str:
        return code.pure(f"and i64 {row}, {-lanes}")

    def one_matrix(place: Place) -> None:
        def at(i: Integer, j: Integer, x: Expr = w) -> str:
            return memory.address(x, {**place, axis: i, axis.twin: j})

        def rows_from(start: str) -> str:
            return VectorStart(start) if lanes > 1 else start

        def copy(start: str) -> None:
            i = rows_from(start)
            memory.count(0, size, lambda j: memory.store(at(i, j), memory.load(at(i, j, matrix), lanes)))

        def step(k: str) -> None:
            scale, last = 1 / ex.sqrt(memory.load(at(k, k))), block_of(memory.add(size, -1))

            def eliminate(back: str) -> None:  # from the last rows up, so that row k changes last
                i = rows_from(code.pure(f"sub i64 {last}, {back}"))
                pivot = code.scalar(code.pure(f"sub i64 {k}, {i}"), "i64")
                is_below, is_pivot = (numbers.binary(f"icmp {test}", pivot, "i1") for test in ("sgt", "eq"))
                multiple = ex.where(is_below, memory.load(at(i, k), lanes) * scale * scale, 0)
                kept = ex.where(is_pivot, scale, 1)

                def update(j: str) -> None:
                    memory.store(at(i, j), kept * memory.load(at(i, j), lanes) - multiple * memory.load(at(k, j)))

                memory.count(0, size, update)
                memory.store(at(i, k), ex.where(is_pivot, scale, 0 - multiple))

            memory.count(0, memory.add(code.pure(f"sub i64 {last}, {block_of(k)}"), 1), eliminate, step=lanes)
            memory.count(0, block_of(k), lambda i: memory.store(at(rows_from(i), k), code.lanes(0, lanes)), step=lanes)

        memory.count(0, size, copy, step=lanes)
        memory.count(0, size, step)

    memory.each([each for each in w.axes if each not in (axis, axis.twin)], {}, one_matrix)


def call_back(memory: Memory, x: Expr) -> None:
    """A foreign function, at the address that its second argument holds."""
    if len(x.axes) > 1:
        raise x.op.lacks("machine code along a further axis")
    inputs, address, outputs = (memory.address(each, {each.axes[0]: 0}) for each in (*x.args, x))
    code = memory.code
    function = code.value(f"inttoptr i64 {code.value(f'fptoui double {memory.load(address).lane(0)} to i64')} to ptr")
    code.effect(f"call void {function}(ptr {inputs}, ptr {outputs})")


ROUTINES: dict[ex.Primitive, Callable[[Memory, Expr], None]] = {ex.WHITEN: _whiten}
