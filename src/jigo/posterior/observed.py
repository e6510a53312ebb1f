"""The rows behind a quantity, which a plot along a timeline sets beside it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from jigo.expr import Axes
from jigo.model import BoundModel, Frame
from jigo.records import record


@record
class Observed:
    """`new` holds the rows of a prediction. `picks` has, by plate, the one label to which the quantity was indexed."""

    bound: BoundModel
    new: Frame | None = None
    picks: Mapping[str, Any] = field(default_factory=dict)

    def picking(self, labels: Any, before: Axes, after: Axes) -> Observed:
        """After an index has left a quantity with fewer plates."""
        pairs = zip(before, labels if isinstance(labels, tuple) else [labels], strict=False)
        kept = {axis.name for axis in after}
        return replace(self, picks={**self.picks, **{axis.name: at for axis, at in pairs if axis.name not in kept}})
