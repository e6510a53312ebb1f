"""Where chains start: in each mode in turn if there are several, and otherwise far apart in the one."""

from __future__ import annotations

import numpy as np

from jigo.engine.discrete.starts import likely_draws
from jigo.engine.modes.initial_points import nearby
from jigo.engine.problem import Problem
from jigo.expr import Expr

MATTERS = 1e-3  # the share of the mass that earns a mode a chain


def start_positions(problem: Problem, count: int) -> np.ndarray | None:
    """In `problem.compiled`, or None if any will do."""
    search, random = problem.search, problem.new_random()
    if search is None:
        return None
    if modes := [each for each in problem.modes if each.share * each.doubt > MATTERS]:
        return np.array([modes[i % len(modes)].start(random) for i in range(count)])
    # The search held the spreads still, so it is for the chains to try a range of them.
    points = np.array(search.candidates[0].approaches or [search.candidates[0].position])
    order = np.argsort(points[:, search.held].sum(1), kind="stable")
    if not problem.is_planned and search.held.any():  # as written, the narrowest are in a funnel's neck
        order = order[len(order) // 2 :]
    return points[order[(len(order) * (np.arange(count) + 0.5) / count).astype(int)]]


def start_values(problem: Problem, count: int) -> dict[Expr, np.ndarray]:
    """Of every unknown, the discrete ones too."""
    surrogate, compiled, random = problem.surrogate, problem.compiled, problem.new_random()
    if surrogate and not (len(problem.modes) > 1 or (problem.search and surrogate.shows_every_mode)):
        return likely_draws(problem.joint, count, random)
    positions = start_positions(problem, count)
    values = compiled.unknowns(nearby(compiled, count, random) if positions is None else positions)
    return surrogate.completed(values, count) if surrogate else values
