"""What to do about an A/B test. The posterior picks the arm, and the data alone must bear it out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from jigo.records import record

# With no prior, an arm must beat the control with this chance before it is shipped.
EVIDENCE = 0.95


@record
class Advice:
    """`alike` has the arms that can stand in for the control. `evidence` is the chance, with no prior, that the
    best arm beats the control, or that the control beats every other.
    """

    action: str
    alike: list
    evidence: float


def advice(
    best: Any, control: Any, losses: Mapping[Any, float], gains: Mapping[Any, tuple[float, float]], tolerated: float
) -> Advice:
    """`losses` are the posterior's. `gains` has each other arm's raw gain over the control, and its standard error."""
    gain, error = np.transpose(list(gains.values()))
    if not np.isfinite(error).all():
        return Advice("keep testing", [], 0.5)
    # With no prior the gain is Normal(gain, error), and E max(gain, 0) is what keeping the control would lose.
    z = gain / error
    forgone = gain * special.ndtr(z) + error * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    evidence = float(special.ndtr(-z.max() if best == control else z[list(gains).index(best)]))
    can_stay = max(losses[control], forgone.max()) < tolerated
    alike = [arm for arm, risk in zip(gains, forgone - gain, strict=True) if max(losses[arm], risk) < tolerated]
    if can_stay and alike:
        return Advice("equivalent", alike, evidence)
    is_borne_out = can_stay if best == control else losses[best] < tolerated and evidence >= EVIDENCE
    return Advice("ship" if is_borne_out else "keep testing", [], evidence)
