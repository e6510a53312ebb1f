"""The most likely path of a hidden chain."""

from __future__ import annotations

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.stepwise import HiddenChain
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.posterior.drawing import MOST_AT_ONCE
from jigo.posterior.model_fit import Fit

MOST_DRAWS, MOST_ROUNDS = 500, 20


def most_likely_path(fit: Fit, name: str) -> np.ndarray:
    """For each series, by Viterbi's algorithm.

    With other unknowns, a path's chance is its average over their draws. Each round of EM raises that: it weighs the
    draws by the chance that they give the path, and finds the best path under their weighted mean log chances.
    """
    graph, named = fit.graph, {each.name: each.value for each in fit.joint.unknowns}
    variable = graph.variable(named[name]) if named.get(name) in graph.sources else None
    if variable is None or not isinstance(chain := variable.distribution, HiddenChain):
        raise JigoError(
            f"{name!r} is not a discrete jg.Process that the fit summed out, so it has no most likely path. "
            "post.explain() says how each unknown was solved."
        )
    logs, moves = chain.given["logs"], chain.given["moves"]
    chosen = graph.thinned(max(min(MOST_DRAWS, MOST_AT_ONCE // max(logs.size, moves.size)), 1))
    values = {x: graph.draws(x, x.axes)[chosen] for x in variable.parents}
    draw = ex.Axis("draw", len(chosen) if values else 1)

    def by_draw(x: Expr) -> Expr:
        return ex.known(np.broadcast_to(ex.evaluate(x, values), (draw.size, *ex.shape_of(x.axes))), (draw, *x.axes))

    tables, weights, path = (by_draw(logs), by_draw(moves)), ex.constant(1 / draw.size), np.zeros(0)
    for _ in range(MOST_ROUNDS):
        logs, moves = (ex.total(ex.weigh(weights, each), draw) for each in tables)
        found = HiddenChain(logs, moves, chain.time, chain.state, chain.lower, is_mixing=False).likeliest()
        before, path = path, ex.array(found, variable.axes)
        if not values or np.array_equal(before, path):
            break
        chances = ex.evaluate(chain.log_density(found), values, variable.batch)
        weights = ex.known(special.softmax(chances, 0), (draw, *variable.batch))
    outcomes = fit.bound.layout.outcomes.get(name)
    return np.fromiter(outcomes.labels, object)[path.astype(np.intp)] if outcomes else path.astype(np.int64)
