"""Proofs of concavity, by the composition rules of disciplined convex programming (Grant, Boyd and Ye, 2006)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jigo.expr import ops
from jigo.expr.axis_ops import SCATTER, TAKE, TOTAL
from jigo.expr.graph import Expr, walk
from jigo.expr.primitive import UNKNOWN


class Curvature(NamedTuple):
    """What is proved of every element, as a function of all the unknowns. Affine is convex and concave."""

    convex: bool = False
    concave: bool = False
    never_negative: bool = False
    never_positive: bool = False

    @property
    def affine(self) -> bool:
        return self.convex and self.concave

    def negated(self) -> "Curvature":
        return Curvature(self.concave, self.convex, self.never_positive, self.never_negative)


def curvature(root: Expr) -> Curvature:
    found: dict[Expr, Curvature] = {}
    for x in walk([root], lambda x: x.args if x.unknowns else ()):
        found[x] = _composed(x, [found[arg] for arg in x.args]) if x.unknowns else _fixed(x)
    return found[root]


def _fixed(x: Expr) -> Curvature:
    values = np.asarray(np.nan if x.args else x.detail)
    return Curvature(True, True, bool((values >= 0).all()), bool((values <= 0).all()))


def _both(a: Curvature, b: Curvature) -> Curvature:
    return Curvature(*(i and j for i, j in zip(a, b, strict=True)))


def _composed(x: Expr, args: Sequence[Curvature]) -> Curvature:
    if x.op is UNKNOWN:
        return Curvature(True, True)
    a, b = args[0], args[-1]
    if x.op is TOTAL or (x.op in (TAKE, SCATTER) and not x.args[1].unknowns):
        return a
    if x.op is ops.negative:
        return a.negated()
    if x.op is ops.add or x.op is ops.subtract:
        return _both(a, b if x.op is ops.add else b.negated())
    if x.op is ops.where and not x.args[0].unknowns:
        return _both(args[1], b)
    if x.op is ops.absolute or (x.op is ops.multiply and x.args[0] is x.args[1]):
        return Curvature(a.affine or (a.convex and a.never_negative) or (a.concave and a.never_positive), False, True)
    if x.op in (ops.multiply, ops.weigh, ops.divide) and not x.args[1].unknowns:
        return _scaled(a, b)
    if x.op in (ops.multiply, ops.weigh) and not x.args[0].unknowns:
        return _scaled(b, a)
    if x.op is ops.divide and not x.args[0].unknowns and x.args[1].op is ops.exp:
        return _scaled(Curvature(curvature(x.args[1].args[0]).concave, False, True), a)
    if x.op in (ops.exp, ops.softplus, ops.expm1, ops.logaddexp, ops.maximum):  # convex and rising
        return Curvature(a.convex and b.convex, False, x.op in (ops.exp, ops.softplus))
    if x.op in (ops.log, ops.log1p, ops.sqrt, ops.minimum):  # concave and rising
        return Curvature(False, a.concave and b.concave, x.op is ops.sqrt)
    return Curvature()


def _scaled(x: Curvature, factor: Curvature) -> Curvature:
    if factor.never_negative:
        return x
    return x.negated() if factor.never_positive else Curvature(x.affine, x.affine)
