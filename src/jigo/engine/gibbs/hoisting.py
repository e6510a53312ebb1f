"""Splits a density into the parts that a step changes, and those that it can compute once beforehand."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Set

from jigo import expr as ex
from jigo.expr import Expr
from jigo.model import Factor


def moving_parts(terms: Iterable[Factor], moving: Set[Expr]) -> Iterator[Factor]:
    """The summands that read a moving unknown, each with its common factors in front, where a sum can leave them."""
    stack = [(term.name, term.log_density, term.axes, 1) for term in terms][::-1]
    while stack:
        name, x, axes, sign = stack.pop()
        if moving.isdisjoint(x.unknowns):
            continue
        if x.op is ex.add or x.op is ex.subtract:
            stack += [(name, x.args[1], axes, sign if x.op is ex.add else -sign), (name, x.args[0], axes, sign)]
        elif x.op is ex.negative:
            stack.append((name, x.args[0], axes, -sign))
        elif x.op is ex.TOTAL and x.detail not in axes:
            stack.append((name, x.args[0], (*axes, x.detail), sign))
        else:
            yield Factor(name, sign * _regrouped(x, moving), axes)


def _regrouped(x: Expr, moving: Set[Expr]) -> Expr:
    """(r/σ)·(r/σ) as (1/σ)²·r², if σ is one number that moves."""
    factors, stack = [], [x]
    while stack:
        if (node := stack.pop()).op is ex.multiply and node.axes and not moving.isdisjoint(node.unknowns):
            stack += node.args
        else:
            factors.append(node)
    common = math.prod((each for each in factors if not each.axes), start=ex.ONE)
    return common * math.prod((each for each in factors if each.axes), start=ex.ONE)


def hoisted(root: Expr, moving: Set[Expr]) -> tuple[Expr, dict[Expr, Expr]]:
    """`root` on new unknowns in place of its largest parts that stay as they are, and each of those parts."""
    done: dict[Expr, Expr] = {}
    parts = {}
    for x in ex.walk([root], lambda x: () if moving.isdisjoint(x.unknowns) else x.args):
        if x in moving or not x.unknowns:
            done[x] = x
        elif moving.isdisjoint(x.unknowns):
            done[x] = ex.unknown("fixed", x.axes)
            parts[done[x]] = x
        else:  # not simplified, since the rules take an unknown to be finite and a part need not be
            done[x] = Expr(x.op, tuple(done[arg] for arg in x.args), x.axes, x.detail)
    return done[root], parts
