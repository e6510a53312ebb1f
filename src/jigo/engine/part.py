"""What every solver gives back. Code above the engine sees only this, and never asks which solver ran."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from jigo.distributions import Univariate
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.limits import MOST_NUMBERS
from jigo.model import Joint, Variable
from jigo.numerics.estimate import Estimate
from jigo.planner import Note
from jigo.records import record

if TYPE_CHECKING:
    from jigo.engine.verdict import Verdict


@record
class Budget:
    """What a solver is asked for. One that `is_last` has no other to hand over to, and so tries for longer."""

    chains: int
    draws: int
    check: bool
    is_last: bool = True

    def require_room(self, size: int) -> None:
        if (numbers := self.chains * self.draws * size) > MOST_NUMBERS:
            raise JigoError(
                f"The draws would hold {numbers:,} numbers, more than {MOST_NUMBERS:,}. Ask for fewer draws."
            )


@record
class WeightedNodes:
    """Points at which a weighted sum gives a part's expectations, with no Monte Carlo error.

    `coarse` gives fewer points and their weights. `values` turns any points into values of the part's roots.
    """

    points: np.ndarray
    weights: np.ndarray
    coarse: Callable[[], tuple[np.ndarray, np.ndarray]]
    values: Callable[[np.ndarray], dict[Expr, np.ndarray]]


class Part:
    """The posterior of one independent part of a plan: its draws, marginals, log integral and notes.

    Each unknown of `joint` is one of the `roots`, which the part draws, or else is in `definitions`, as a formula of
    the roots and the `variables`. A solver overrides what it can offer, and the defaults say that it cannot.
    """

    joint: Joint
    roots: Sequence[Expr] = ()
    variables: Sequence[Variable] = ()  # unknowns that have a named distribution
    definitions: Mapping[Expr, Expr] = MappingProxyType({})

    shape: tuple[int, int] | None = None  # chains and draws, if it has only those that it made while solving
    plate: Expr | None = None  # its one root, if that has independent labels, each with its own column of nodes
    is_approximate = False  # whether it has an error that no amount of computing would remove
    is_compiled = True  # whether solving it was heavy enough for later formulas to be worth compiling too
    failure: Verdict | None = None  # the check that it failed
    invalid = 0  # evaluations in which a parameter was outside its domain

    def draws(self, seed: np.random.SeedSequence, count: int) -> dict[Expr, np.ndarray]:
        """Joint draws of the roots, each shaped (draw, *its axes). A part with a `shape` gives all that it has."""
        return {}

    def marginal(self, root: Expr, elements: np.ndarray) -> Univariate | None:
        """The distribution of some elements of a root, given by their flat positions, if it needs no draws."""
        return None

    @property
    def nodes(self) -> WeightedNodes | None:
        return None

    def log_integral(self, seed: np.random.SeedSequence) -> Estimate:
        """The log of the integral of `joint` over its unknowns."""
        raise NotImplementedError

    def notes(self) -> Sequence[Note]:
        """How it was solved."""
        return ()

    def accuracy(self) -> Sequence[Note]:
        """How far its figures can be trusted."""
        return ()

    def statistics(self) -> Mapping[str, np.ndarray]:
        """What a sampler recorded about each draw, under ArviZ's names."""
        return {}
