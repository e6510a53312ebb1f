"""From a model and a table to a posterior."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from jigo.api.posterior import Posterior, fitted
from jigo.model import Model
from jigo.planner import make_plan
from jigo.posterior.model_fit import Settings
from jigo.storage.updating.updating import bound_first

if TYPE_CHECKING:
    from jigo.queries.explain.explanation import Explanation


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
    settings = Settings(chains, draws, method, check).checked()
    bound, record = bound_first(model, data, batch)
    return fitted(bound, settings, seed, record)


def plan(model: Model, data: Any, method: str = "auto") -> Explanation:
    """What `fit` would do and why, without doing it."""
    from jigo.queries.explain.explanation import explain_plan

    bound, _ = bound_first(model, data)
    return explain_plan(bound, make_plan(bound.joint, method))
