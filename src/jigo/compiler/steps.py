"""The step of a recurrence as the compiler lays it out: in registers if it is small, and otherwise in memory."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from jigo import expr as ex
from jigo.compiler.schedule import REDUCTIONS
from jigo.expr import Expr

# A step is written out element by element if it carries at most so many numbers, in at most so many operations.
MOST_CARRIED, MOST_OPERATIONS = 16, 400
# So many separate series in registers keep the processor as busy as vectors along their steps would.
OVERLAPPED = 4
_AFFINE = (ex.add, ex.subtract, ex.multiply, ex.divide, ex.negative)


class StepLayout:
    """`following` are the carries after the step, each along all the axes of its carry."""

    def __init__(self, recurrence: ex.Recurrence) -> None:
        step = recurrence.step
        self.placeholders = (*step.variables, *step.inputs)
        pairs = zip(step.variables, step.results, strict=True)
        self.following = [Expr(ex.held, (result,), carry.axes) for carry, result in pairs]
        self.nodes = [*recurrence.nodes, *self.following]
        self.fits_registers = (
            sum(x.size for x in step.variables) <= MOST_CARRIED
            and sum(x.size for x in recurrence.nodes) <= MOST_OPERATIONS
            and all(_can_be_written_out(x) for x in recurrence.nodes if x.args)
        )

    @cached_property
    def affine(self) -> tuple[Expr, Expr] | None:
        """The slope and the offset, if each element of its one carry is an affine function of itself alone."""
        if len(self.following) > 1 or not all(x.op in _AFFINE for x in self.nodes[:-1] if x.args):
            return None
        if (form := ex.linear_form(self.following[0].args[0], self.placeholders[:1])) is None:
            return None
        slope = sum((term.coefficient for term in form.terms), ex.ZERO)
        return None if any(x.op is ex.KNOWN for x in ex.walk([slope, form.offset])) else (slope, form.offset)

    def signature(self, number: Mapping[object, int]) -> tuple:
        sizes = [ex.shape_of(x.axes) for x in self.nodes] if self.fits_registers else None
        return [number[x] for x in self.placeholders], [number[x] for x in self.following], sizes


def steps_in(nodes: Sequence[Expr]) -> dict[ex.Recurrence, StepLayout]:
    """Those of the scans among the nodes, and of any scans within them."""
    found: dict[ex.Recurrence, StepLayout] = {}
    for x in nodes:
        if isinstance(x.op, ex.Scan) and (recurrence := x.op.recurrence) not in found:
            found[recurrence] = StepLayout(recurrence)
            found = steps_in(recurrence.nodes) | found
    return found


def has_waiting_steps(root: Expr) -> bool:
    """Whether a scan of a few numbers leaves the processor idle, so that other positions can share its loop."""
    steps = steps_in(ex.walk([root])).values()
    return any(x.fits_registers and not x.affine and sum(y.size for y in x.following) < OVERLAPPED for x in steps)


def _can_be_written_out(x: Expr) -> bool:
    """Whether the elements that each of its own reads are known while compiling."""
    if x.op in (ex.TAKE, ex.SCATTER):
        return x.args[1].op is ex.CONSTANT or ex.is_positions(x.args[1])
    return isinstance(x.op, ex.Op) or x.op in REDUCTIONS
