"""From a model and a table to a posterior."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any

from jigo.display import Document
from jigo.engine import Earlier, solve
from jigo.errors import ConvergenceError, JigoError, JigoWarning
from jigo.model import BoundModel, Model
from jigo.numerics.blas import one_blas_thread
from jigo.planner import make_plan
from jigo.posterior.explaining.explanation import explanation, invalid_evaluations
from jigo.posterior.history import Record
from jigo.posterior.history.updating import bound_first
from jigo.posterior.posterior import Posterior, Settings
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
    batch: Any = None,
) -> Posterior:
    """The posterior of a model on a table, a Parquet or CSV path, or a lazy query. `batch` is its id, for `update`.

    `draws` is per chain, and a minimum: a sampler goes on until it passes its checks, or raises
    ConvergenceError. With `check=False` it stops at `draws`, and the summary says if it failed.
    `method="laplace"` gives a Normal approximation, which is labelled wherever it shows.
    """
    settings = checked_settings(chains, draws, method, check)
    bound, record = bound_first(model, data, batch)
    return fitted(bound, settings, seed, record)


def checked_settings(chains: int, draws: int, method: str, check: bool) -> Settings:
    for name, count, most in (("chains", chains, MOST_CHAINS), ("draws", draws, MOST_NUMBERS)):
        if not isinstance(count, Integral) or not 1 <= count <= most:
            raise JigoError(f"{name} is {count!r}, but must be a whole number from 1 to {most:,}.")
    return Settings(chains, draws, method, bool(check))


def fitted(
    bound: BoundModel, settings: Settings, seed: Any, record: Record | None = None, earlier: Earlier | None = None
) -> Posterior:
    """`record` is what was bound, unless that was a plain table."""
    chains, draws, method, check = settings
    for_solvers, for_world = seed_sequence(seed).spawn(2)
    with one_blas_thread():
        steps = make_plan(bound.joint, method)
        if (numbers := chains * draws * sum(each.value.size for each in steps.sampled.unknowns)) > MOST_NUMBERS:
            raise JigoError(
                f"The draws would hold {numbers:,} numbers, more than {MOST_NUMBERS:,}. Ask for fewer draws."
            )
        solution = solve(steps, chains, draws, for_solvers, check, earlier)
    sampled = solution.sampled
    shape = sampled.verdict.divergent.shape if sampled else (chains, draws)
    posterior = Posterior(
        bound, steps, solution, World(bound.joint.unknowns, steps.rewrite, solution, shape, for_world)
    )
    posterior._settings = settings
    if record:
        posterior._record = record
    if sampled and check and not sampled.verdict.passes:
        raise ConvergenceError(
            f"The fit failed its checks after {shape[1]:,} draws in each chain: {sampled.verdict.complaint}. "
            f"{sampled.verdict.remedy} The draws are in this error's .posterior, for diagnosis only.",
            posterior,
        )
    if invalid := invalid_evaluations(solution):
        warnings.warn(invalid, JigoWarning, stacklevel=3)
    return posterior


def plan(model: Model, data: Any, method: str = "auto") -> Document:
    """What `fit` would do and why, without doing it."""
    bound, _ = bound_first(model, data)
    return explanation(bound, make_plan(bound.joint, method))
