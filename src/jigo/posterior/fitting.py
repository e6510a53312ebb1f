"""From a model and a table to a posterior."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any

from jigo.display import Document
from jigo.engine import solve
from jigo.errors import ConvergenceError, JigoError, JigoWarning
from jigo.model import Model, bind
from jigo.planner import make_plan
from jigo.posterior.explanation import explanation, invalid_evaluations
from jigo.posterior.posterior import Posterior
from jigo.posterior.seeds import seed_sequence
from jigo.posterior.world import MOST_NUMBERS, World

MOST_CHAINS = 1024


def fit(
    model: Model,
    data: Any,
    seed: Any = None,
    chains: int = 4,
    draws: int = 1000,
    method: str = "auto",
    check: bool = True,
) -> Posterior:
    """The posterior of a model on a table.

    `draws` is per chain, and a minimum: a sampler goes on until it passes its checks, or raises
    ConvergenceError. With `check=False` it stops at `draws`, and the summary says if it failed.
    """
    for name, count, most in (("chains", chains, MOST_CHAINS), ("draws", draws, MOST_NUMBERS)):
        if not isinstance(count, Integral) or not 1 <= count <= most:
            raise JigoError(f"{name} is {count!r}, but must be a whole number from 1 to {most:,}.")
    for_solvers, for_world = seed_sequence(seed).spawn(2)
    bound = bind(model, data)
    steps = make_plan(bound.joint, method)
    if (numbers := chains * draws * sum(each.value.size for each in steps.sampled.unknowns)) > MOST_NUMBERS:
        raise JigoError(f"The draws would hold {numbers:,} numbers, more than {MOST_NUMBERS:,}. Ask for fewer draws.")
    solution = solve(steps, chains, draws, for_solvers, check)
    sampled = solution.sampled
    shape = sampled.verdict.divergent.shape if sampled else (chains, draws)
    posterior = Posterior(
        bound, steps, solution, World(bound.joint.unknowns, steps.rewrite, solution, shape, for_world)
    )
    if sampled and check and not sampled.verdict.passes:
        raise ConvergenceError(
            f"The fit failed its checks after {shape[1]:,} draws in each chain: {sampled.verdict.complaint}. "
            f"{sampled.verdict.remedy} The draws are in this error's .posterior, for diagnosis only.",
            posterior,
        )
    if invalid := invalid_evaluations(solution):
        warnings.warn(invalid, JigoWarning, stacklevel=2)
    return posterior


def plan(model: Model, data: Any, method: str = "auto") -> Document:
    """What `fit` would do and why, without doing it."""
    bound = bind(model, data)
    return explanation(bound, make_plan(bound.joint, method))
