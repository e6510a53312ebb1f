"""An expression as a function of some placeholders, with all that does not depend on them lifted out."""

from __future__ import annotations

from collections.abc import Sequence

from jigo.expr.axis_ops import SCATTER, TAKE, scatter
from jigo.expr.graph import Axis, Expr, placeholder, walk
from jigo.expr.primitive import CONSTANT, KNOWN
from jigo.records import record


def is_positions(x: Expr) -> bool:
    """Whether x only counts along its axis."""
    return x.op is KNOWN and len(x.axes) == 1 and vars(x.axes[0]).get("positions") is x


@record
class Function:
    """`results` in terms of the placeholders `variables` and `inputs`, and of no unknown."""

    variables: tuple[Expr, ...]
    inputs: tuple[Expr, ...]
    results: tuple[Expr, ...]

    def __call__(self, variables: Sequence[Expr], inputs: Sequence[Expr]) -> list[Expr]:
        """The results for these values, which may run along further axes."""
        done = dict(zip((*self.variables, *self.inputs), (*variables, *inputs), strict=True))
        for x in walk(self.results):
            args = [done[arg] for arg in x.args]
            if x.op is SCATTER:
                further = (axis for axis in args[0].axes if axis not in x.args[0].axes)
                done[x] = scatter(args[0], x.detail, args[1], (*x.axes, *further))
            elif x not in done:
                done[x] = x.op.rebuild(x, args) if args else x
        return [done[x] for x in self.results]

    def key(self) -> tuple:
        """Equal for two functions that do the same thing."""
        number = {x: at for at, x in enumerate(walk([*self.variables, *self.inputs, *self.results]))}
        nodes = (
            (x.op, x.axes, x.detail if x.args else None if x.unknowns else x, *map(number.get, x.args)) for x in number
        )
        return len(self.variables), len(self.inputs), tuple(map(number.get, self.results)), *nodes


def lifted(
    results: Sequence[Expr], variables: Sequence[Expr], along: Axis | None = None
) -> tuple[Function, list[Expr]]:
    """The results as a function of the variables, and the values of its inputs: their largest parts with no variable.

    With `along`, the function is that of one place along that axis, and so has no such axis.
    """
    own, inputs = frozenset(variables), dict[Expr, Expr]()

    def axes_of(x: Expr) -> tuple[Axis, ...]:
        return tuple(axis for axis in x.axes if axis is not along)

    def inner(x: Expr) -> Expr:
        if x not in done:
            if x.op is CONSTANT or (is_positions(x) and along not in x.axes):
                return x
            done[x] = inputs[x] = placeholder("input", axes_of(x))
        return done[x]

    done = {x: placeholder(x.detail, axes_of(x)) for x in variables}
    for x in walk(results, lambda x: () if own.isdisjoint(x.unknowns) else x.args):
        if x.args and not own.isdisjoint(x.unknowns):
            args = (inner(x.args[0]), x.args[1]) if x.op in (TAKE, SCATTER) else tuple(map(inner, x.args))
            done[x] = Expr(x.op, args, axes_of(x), x.detail)  # as it stands: it has been simplified already
    outputs = tuple(map(inner, results))
    return Function(tuple(done[x] for x in variables), tuple(inputs.values()), outputs), list(inputs)
