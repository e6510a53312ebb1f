"""What can be wrong with a sampler's draws, and what was done about it, under codes that stay the same.

The messages may be reworded at any time. Programs and tests should read the codes, which docs/checks.md lists.
"""

from enum import StrEnum
from typing import NamedTuple


class Fault(StrEnum):
    """The check that a run failed."""

    LOW_ESS = "low_ess"
    HIGH_RHAT = "high_rhat"
    MISSED_MODE = "missed_mode"
    DIVERGENCES = "divergences"
    STUCK_CHAIN = "stuck_chain"
    SHORT_BURN_IN = "short_burn_in"
    LABEL_SWITCHING = "label_switching"
    TOO_MANY_MODES = "too_many_modes"
    STUCK_FLAG = "stuck_flag"


# More draws will not cure these, but a change to the sampler may.
NEED_REPAIR = frozenset({Fault.DIVERGENCES, Fault.STUCK_CHAIN, Fault.SHORT_BURN_IN})
# Only a change to the model will cure these.
FINAL = frozenset({Fault.LABEL_SWITCHING, Fault.TOO_MANY_MODES, Fault.STUCK_FLAG})


class Finding(NamedTuple):
    """A fault, with a clause that describes it and a sentence that tells the user what to do."""

    fault: Fault
    complaint: str
    remedy: str


class Repair(NamedTuple):
    """A change that the engine made to a run, such as "more_draws" or "smaller_step", and a clause about it."""

    code: str
    text: str

    def __str__(self) -> str:
        return self.text
