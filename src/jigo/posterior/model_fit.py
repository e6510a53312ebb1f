"""The record of one fit. Every query is a function of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import field, replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jigo.engine import Earlier, Part, solve
from jigo.errors import JigoError
from jigo.limits import MOST_NUMBERS
from jigo.model import BoundModel, Joint
from jigo.numerics.blas import one_blas_thread
from jigo.planner import Note, Plan, make_plan
from jigo.posterior.arguments import MOST_CHAINS, require_count, seed_sequence
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.record import Record
from jigo.records import record

Found = TypeVar("Found")

# The key of the random streams that queries use, which no draw of the posterior has.
_QUERY_STREAMS = 2**31 + 7


class Settings(NamedTuple):
    """How a fit was asked for, which its updates follow."""

    chains: int = 4
    draws: int = 1000
    method: str = "auto"
    check: bool = True

    def checked(self) -> Settings:
        require_count("chains", self.chains, 1, MOST_CHAINS)
        require_count("draws", self.draws, 1, MOST_NUMBERS)
        return self._replace(check=bool(self.check))


@record
class Fit:
    """A model on its data, the plan for it, what the solvers found, and the graph that gives joint draws.

    `record` is what it keeps of the data. `notes` tell the planner's steps and what the solvers tried; each of the
    `parts` has further notes of its own. `answers` holds the results of the queries marked `once_per_fit`.
    """

    bound: BoundModel
    record: Record
    settings: Settings
    plan: Plan
    parts: Sequence[Part]
    notes: Sequence[Note]
    graph: DrawGraph
    answers: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def joint(self) -> Joint:
        return self.bound.joint


def solved(
    bound: BoundModel, record: Record, settings: Settings, seed: np.random.SeedSequence, earlier: Earlier | None = None
) -> Fit:
    """Plans and solves. A fit that failed its checks is returned too, with the `failure` in its part."""
    chains, draws, method, check = settings
    for_solvers, for_graph = seed.spawn(2)
    with one_blas_thread():
        plan = make_plan(bound.joint, method)
        parts, notes = solve(plan, chains, draws, for_solvers, check, earlier)
    graph = DrawGraph(bound.joint.unknowns, for_graph, (chains, draws), plan.rewrite, parts)
    return Fit(bound, record, settings, plan, parts, [*plan.notes, *notes], graph)


def refit(fit: Fit, joint: Joint, purpose: int) -> Fit:
    """A changed density, such as one with another prior or fewer rows, solved by the default method."""
    changed = solved(replace(fit.bound, joint=joint), fit.record, Settings(), query_seed(fit, purpose))
    require_passed(changed, "a fit that this needs, under a changed prior,")
    return changed


def require_passed(fit: Fit, subject: str = "the fit") -> None:
    for part in fit.parts:
        if failure := part.failure:
            raise JigoError(
                f"This cannot be computed, since {subject} failed its checks: {failure.complaint}. {failure.remedy}"
            )


def query_seed(fit: Fit, purpose: int) -> np.random.SeedSequence:
    """The same for each call, and drawing on it changes nothing else."""
    seed = fit.graph.seed
    return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, _QUERY_STREAMS, purpose))


def call_seed(fit: Fit, seed: Any, purpose: int) -> np.random.SeedSequence:
    """From a user's seed or, with none, a new stream for each call."""
    return fit.graph.seed.spawn(1)[0] if seed is None else seed_sequence(seed, purpose)


def once_per_fit(query: Callable[..., Found]) -> Callable[..., Found]:
    """Keeps a query's result in the fit, for each value of its further arguments."""

    @wraps(query)
    def kept(fit: Fit, *arguments: Any) -> Found:
        if (key := (query, *arguments)) not in fit.answers:
            fit.answers[key] = query(fit, *arguments)
        return fit.answers[key]

    return kept


@once_per_fit
def marginals_of(fit: Fit, name: str) -> Marginals:
    """Those of an unknown or a derived quantity."""
    return Marginals(fit.bound.reported[name], fit.graph)
