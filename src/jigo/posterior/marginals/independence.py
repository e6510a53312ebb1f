"""Whether formulas of a posterior's unknowns are independent, from the elements on which they rest."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr
from jigo.model import parameters_of
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import DrawSource


def are_independent(formulas: Sequence[Expr], graph: DrawGraph) -> bool:
    """Of resolved formulas, element by element."""
    for a, b in itertools.combinations([_reach(x, graph) for x in formulas], 2):
        for mine, theirs in ((a[source], b[source]) for source in a.keys() & b.keys()):
            if mine is None or theirs is None:
                return False
            if any(ex.decided(ex.equal(i, j)) is not False for (i,) in mine for (j,) in theirs):
                return False
    return True


def shared_along(x: Expr, axis: Axis, graph: DrawGraph) -> list[DrawSource]:
    """The sources that may tie together the elements of a resolved x, which is per `axis`."""

    def is_shared(reads: ex.Reads) -> bool:
        if reads is None or any(number.axes != (axis,) for (number,) in reads):
            return True
        numbers = np.stack([number.detail for (number,) in reads])
        owners = np.broadcast_to(np.arange(axis.size), numbers.shape)
        return len(np.unique(numbers)) < len(np.unique(numbers * axis.size + owners))

    return [source for source, reads in _reach(x, graph).items() if axis.size > 1 and is_shared(reads)]


def _reach(root: Expr, graph: DrawGraph) -> dict[DrawSource, ex.Reads]:
    """The members of each source on which one element of `root` rests, directly or through their children."""

    def parents(x: Expr) -> list[Expr]:
        return list(variable.parents) if (variable := graph.variable(x)) else []

    found: dict[Expr, dict[DrawSource, ex.Reads]] = {}
    for x in ex.walk(root.unknowns, parents):
        found[x] = {}
        if variable := graph.variable(x):
            parameters = [ex.as_expr(each) for each in parameters_of(variable.distribution)]
            for source, reads in ex.reads_of(parameters, {each: found[each] for each in variable.parents}).items():
                # Every element of one draw of a vector rests on all that its parameters read.
                is_by_member = reads is not None and all(set(number.axes) <= set(variable.batch) for (number,) in reads)
                found[x][source] = reads if is_by_member else None
        found[x][graph.sources[x]] = _members(x, graph.sources[x])
    return ex.reads_of([root], found)


def _members(x: Expr, source: DrawSource) -> ex.Reads:
    """Members of a source are independent, given its parents."""
    variable, part = source.variable, source.part
    if (variable and not variable.ordered) or (part and part.plate is not None):
        return ((ex.numbered(variable.batch if variable else x.axes),),)
    return None
