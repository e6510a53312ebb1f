"""The one recurrence whose steps can share a vector: yₜ = slopeₜ·yₜ₋₁ + offsetₜ, with one carry.

Such steps compose, so a vector of n of them takes log₂ n rounds (Hillis and Steele, 1986). That covers running sums,
carry-over, smoothing and GARCH, and the gradient of most other scans of one number.
"""

from jigo import expr as ex
from jigo.compiler.ir import Lanes
from jigo.expr import Value


def shifted(x: Lanes, by: int, fill: Value, reverse: bool) -> Lanes:
    """Each lane takes that of `by` steps earlier, or `fill` where there is none."""
    sources = [lane + by if reverse else lane - by for lane in range(x.width)]
    numbers = x.code.lane_numbers(x.width)
    has_source = numbers.binary("icmp slt", x.width - by, "i1") if reverse else numbers.binary("icmp sge", by, "i1")
    return ex.where(has_source, x.shuffle([source % x.width for source in sources]), fill)


def after_each_step(slope: Lanes, offset: Lanes, before: Lanes, reverse: bool) -> Lanes:
    """From the carry before the first of a vector's steps."""
    by = 1
    while by < offset.width:
        offset = offset + slope * shifted(offset, by, 0, reverse)
        slope, by = slope * shifted(slope, by, 1, reverse), 2 * by
    return offset + slope * before
