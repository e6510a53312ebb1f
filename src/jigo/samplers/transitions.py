"""What a run of the sampler gives back."""

from collections.abc import Sequence
from dataclasses import fields
from enum import IntEnum

import numpy as np

from jigo.records import record


class Ending(IntEnum):
    """Why a trajectory stopped growing."""

    TURNED = 0
    MAX_DEPTH = 1
    DIVERGED = 2  # the error in energy was too large
    OUTSIDE = 3  # the density was zero
    INVALID = 4  # the density or its gradient was not a number


@record
class Transitions:
    """Arrays shaped (chain, draw), and `position` shaped (chain, draw, dimension)."""

    position: np.ndarray
    log_density: np.ndarray
    energy: np.ndarray
    steps: np.ndarray  # of the leapfrog, each one gradient
    depth: np.ndarray
    acceptance: np.ndarray
    ending: np.ndarray

    @staticmethod
    def concatenate(runs: Sequence["Transitions"]) -> "Transitions":
        """Successive runs of the same chains, as one."""
        return Transitions(
            *(np.concatenate([getattr(run, f.name) for run in runs], axis=1) for f in fields(Transitions))
        )
