"""Immutable expressions over named axes: ops, simplification, gradients and NumPy evaluation."""

from jigo.expr.algebra import (
    WHITEN,
    broadcast,
    cholesky,
    diagonal,
    dot,
    identity,
    log_det,
    log_sum_exp,
    matmul,
    matvec,
    rename,
    stack,
    transpose,
    whiten,
)
from jigo.expr.axis_ops import LARGEST, SCATTER, TAKE, TOTAL, along, largest, restrict, scatter, take, total
from jigo.expr.dependence import Readers, Reads, Subscripts, elements_read, place_read, readers_of, reads_of
from jigo.expr.differentiation import gradient
from jigo.expr.evaluation import MachineCode, Values, array, evaluate, evaluate_all, unflattened
from jigo.expr.flattening import flattened, is_flattening, is_worth_flattening, take_all
from jigo.expr.foreign import Foreign, foreign_in
from jigo.expr.functions import Function, is_positions, lifted
from jigo.expr.gathering import concatenated, gathered, with_takes_inside
from jigo.expr.graph import (
    ONE,
    ZERO,
    Axes,
    Axis,
    Expr,
    as_expr,
    constant,
    in_order,
    known,
    numbered,
    placeholder,
    shape_of,
    unknown,
    walk,
    work,
)
from jigo.expr.incomplete import log_beta_lower, log_gamma_lower, log_gamma_upper
from jigo.expr.linear import Linear, Term, element_of, linear_form, placed, summands
from jigo.expr.operand import Op, Operand, Value
from jigo.expr.ops import (
    CONDITIONS,
    absolute,
    add,
    divide,
    equal,
    exp,
    expm1,
    floor,
    held,
    less,
    less_equal,
    log,
    log1mexp,
    log1p,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logistic,
    maximum,
    minimum,
    multiply,
    negative,
    power,
    softplus,
    sqrt,
    subtract,
    weigh,
    where,
)
from jigo.expr.picks import as_pick, at_outcomes, is_whole, pick
from jigo.expr.powers import Powers, positive_powers_of, powers_of
from jigo.expr.primitive import CONSTANT, KNOWN, UNKNOWN, Access, AxisOp, Primitive, align
from jigo.expr.ranges import Range, value_range
from jigo.expr.scans import Recurrence, Scan, cumulative, lag, scan
from jigo.expr.simplify import branch, decided, rebuild, substitute
from jigo.expr.special import (
    LOG_SQRT_2PI,
    digamma,
    lgamma,
    log1pmx,
    log_ndtr,
    stirling,
    stirling_derivative,
)
