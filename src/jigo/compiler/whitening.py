"""The inverse Cholesky factor of a matrix, as scalar loops."""

from jigo import expr as ex
from jigo.compiler.ir import Lanes
from jigo.compiler.memory import Integer, Memory, Place
from jigo.expr import Expr


def whiten(memory: Memory, w: Expr) -> None:
    """Row by row: with lⱼ = Σₖ Wⱼₖ·Cᵢₖ for j < i, Wᵢ = (eᵢ − Σⱼ lⱼ·Wⱼ) / √(Cᵢᵢ − Σⱼ lⱼ²)."""
    matrix, axis = w.args[0], w.detail
    zero, size = memory.code.lanes(0, 1), memory.size(axis)

    def one_matrix(place: Place) -> None:
        def get(x: Expr, i: Integer, j: Integer) -> Lanes:
            return memory.load(memory.address(x, {**place, axis: i, axis.twin: j}))

        def put(i: Integer, j: Integer, value: Lanes) -> None:
            memory.store(memory.address(w, {**place, axis: i, axis.twin: j}), value)

        def row(i: str) -> None:
            def project(j: str, rest: Lanes) -> list[Lanes]:
                stop = memory.add(j, 1)
                [along] = memory.count(0, stop, lambda k, part: [part + get(w, j, k) * get(matrix, i, k)], [zero])
                memory.count(0, stop, lambda k: put(i, k, get(w, i, k) - along * get(w, j, k)))
                return [rest - along * along]

            memory.count(0, size, lambda k: put(i, k, zero))
            put(i, i, zero + 1)
            [rest] = memory.count(0, i, project, [get(matrix, i, i)])
            scale = 1 / ex.sqrt(rest)
            memory.count(0, size, lambda k: put(i, k, get(w, i, k) * scale))

        memory.count(0, size, row)

    memory.each([each for each in w.axes if each not in (axis, axis.twin)], {}, one_matrix)
