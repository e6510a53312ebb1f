"""What can be wrong with a sampler's draws, and what was done about it, under codes that stay the same.

The messages may be reworded at any time. Programs and tests should read the codes, which docs/checks.md lists.
"""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jigo.engine.part import Part


class FaultCode(StrEnum):
    """The check that a run failed, or why a solver made none."""

    UNSUITED = "unsuited"
    LOW_ESS = "low_ess"
    HIGH_RHAT = "high_rhat"
    MISSED_MODE = "missed_mode"
    DIVERGENCES = "divergences"
    STUCK_CHAIN = "stuck_chain"
    SHORT_BURN_IN = "short_burn_in"
    LABEL_SWITCHING = "label_switching"  # only in saved fits
    TOO_MANY_MODES = "too_many_modes"
    STUCK_FLAG = "stuck_flag"


# More draws will not cure these, but a change to the sampler may.
NEED_REPAIR = frozenset({FaultCode.DIVERGENCES, FaultCode.STUCK_CHAIN, FaultCode.SHORT_BURN_IN})
# Only a change to the model will cure these.
FINAL = frozenset({FaultCode.TOO_MANY_MODES, FaultCode.STUCK_FLAG})


class Fault(NamedTuple):
    """Why a solver cannot vouch for an answer: a clause, and a sentence that tells the user what to do.

    `part` holds the draws that failed, if it got as far as making some.
    """

    code: FaultCode
    complaint: str
    remedy: str = ""
    part: Part | None = None


class Repair(NamedTuple):
    """A change that the engine made to a run, such as "more_draws" or "smaller_step", and a clause about it."""

    code: str
    text: str

    def __str__(self) -> str:
        return self.text
