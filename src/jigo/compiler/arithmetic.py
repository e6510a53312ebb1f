"""The ops that are one instruction, or a few."""

from collections.abc import Callable

from jigo import expr as ex
from jigo.compiler.ir import Lanes
from jigo.expr import Value


def _instruction(text: str, kind: str = "double") -> Callable[[Lanes, Lanes], Lanes]:
    return lambda a, b: a.real.binary(text, b.real, kind)


def select(condition: Lanes, a: Value, b: Value) -> Lanes:
    """`where`, for two values of any one kind."""
    if a.kind != b.kind:
        a, b = a.real, b.real
    return a.new(f"select {condition.truth}, {a}, {b}")


def _negative(a: Lanes) -> Lanes:
    negated = a.real.new(f"fneg {a.real}")
    a.code.available["negated", negated.name] = a.real
    return negated


def _absolute(a: Lanes) -> Lanes:
    # |−a| is |a|, so that f(a) and f(−a) share one exp(−|a|).
    return a.code.available.get(("negated", a.name), a).real.intrinsic("fabs")


def _extreme(comparison: str) -> Callable[[Lanes, Lanes], Lanes]:
    """A maximum or minimum that passes NaN on. llvm.maximum also orders the zeros, which is slow on x86."""

    def rule(a: Lanes, b: Lanes) -> Lanes:
        a, b = a.real, b.real
        return select(ex.equal(a, a), select(a.binary(f"fcmp {comparison}", b, "i1"), a, b), a)

    return rule


Lanes.rules |= {
    ex.add: _instruction("fadd contract"),
    ex.subtract: _instruction("fsub contract"),
    ex.multiply: _instruction("fmul contract"),
    ex.divide: _instruction("fdiv"),
    ex.negative: _negative,
    ex.absolute: _absolute,
    ex.sqrt: lambda a: a.real.intrinsic("sqrt"),
    ex.floor: lambda a: a.real.intrinsic("floor"),
    ex.maximum: _extreme("ogt"),
    ex.minimum: _extreme("olt"),
    ex.less: _instruction("fcmp olt", "i1"),
    ex.less_equal: _instruction("fcmp ole", "i1"),
    ex.equal: _instruction("fcmp oeq", "i1"),
    ex.logical_and: lambda a, b: a.truth.binary("and", b.truth),
    ex.logical_or: lambda a, b: a.truth.binary("or", b.truth),
    ex.logical_not: lambda a: a.truth.binary("xor", 1),
    ex.held: lambda a: a,
    ex.where: select,
    ex.weigh: lambda w, v: ex.where(w, w * v, 0),
}
