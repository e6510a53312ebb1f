"""What a solver is given: a joint density, and what is known of it before any chain starts."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.retry import Progress
from jigo.engine.survey import Survey
from jigo.model import Joint
from jigo.planner.coordinates.standardised import Unstandardised
from jigo.records import record


@record
class Problem:
    """`earlier` holds an earlier fit's draws, from which chains may start.

    Each property is worked out when a solver first asks for it, and no solver changes one.
    """

    form: Unstandardised
    method: str
    seed: np.random.SeedSequence
    progress: Progress
    earlier: Values | None = None

    @property
    def joint(self) -> Joint:
        return self.form.joint

    @property
    def is_planned(self) -> bool:
        """Whether the engine may choose coordinates. If not, it takes the model as it is written."""
        return self.method == "auto"

    @property
    def dimension(self) -> int:
        return sum(each.dimension for each in self.joint.unknowns)

    @property
    def has_discrete(self) -> bool:
        return any(each.distribution.discrete for each in self.joint.unknowns)

    def new_seed(self) -> np.random.SeedSequence:
        return self.seed.spawn(1)[0]

    @cached_property
    def survey(self) -> Survey:
        survey = Survey(self.joint, self.is_planned, self.new_seed())
        survey.earlier = self.earlier
        return survey
