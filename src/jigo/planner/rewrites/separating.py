"""An observation's complete rows, set apart from those that are censored or lack a predictor.

The complete rows can then be compressed, and the dearer formulas are computed only for the rows that need them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Censored
from jigo.model import Joint, Variable, parameters_of
from jigo.model.bound import on_rows
from jigo.model.gaps import gaps_in
from jigo.planner.rewrite import Rewrite


def separate_rows(joint: Joint) -> Rewrite:
    parts = (part for each in joint.observations for some in _by_gaps(each) for part in _by_censoring(some))
    return Rewrite(replace(joint, observations=tuple(parts)))


def _by_gaps(observation: Variable) -> list[Variable]:
    gaps = gaps_in(parameters_of(observation.distribution), observation.axes[0])
    return [observation] if gaps is None else _by_kind(observation, gaps)


def _by_censoring(observation: Variable) -> Iterator[Variable]:
    family = observation.distribution
    if not isinstance(family, Censored) or _has_unknown_bounds(family):
        yield observation
        return
    window = family.window(observation.value)
    lower, upper = (ex.array(ex.as_expr(end), observation.axes) for end in (window.lower, window.upper))
    for part in _by_kind(observation, (lower < upper) * (1 + np.isinf(lower) + 2 * np.isinf(upper))):
        assert isinstance(part.distribution, Censored)
        window = part.distribution.window(part.value)
        is_exact = ex.decided(ex.equal(window.lower, window.upper))
        yield replace(part, distribution=part.distribution.base) if is_exact else part


def _has_unknown_bounds(family: Censored) -> bool:
    return any(bound.unknowns for bound in family.given.values())


def _by_kind(observation: Variable, kinds: np.ndarray) -> list[Variable]:
    present = np.unique(kinds)
    return [observation] if len(present) < 2 else [on_rows(observation, kinds == kind) for kind in present]
