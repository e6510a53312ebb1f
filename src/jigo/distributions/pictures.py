"""A plain distribution as a plot."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.display import plots
from jigo.errors import JigoError

if TYPE_CHECKING:
    from jigo.distributions.distribution import Distribution


def distribution_kinds(whole: Distribution) -> plots.Kinds:
    """The fitting kind comes first. A vector is shown by the marginal of each element."""
    whole.require_plain("plot")
    vector: Any = whole
    distribution = vector.marginal() if whole.rank else vector
    title, shape = repr(whole), distribution.batch_shape

    def density() -> list[plots.Panel]:
        if shape:
            raise JigoError(f"This {whole.family} has {math.prod(shape):,} members. Pick one, as in d[0].plot().")
        if distribution.has_labels:
            return [plots.chances(title, {label: distribution.pdf(label) for label in vector.labels})]
        return [
            plots.density_panel(
                title, distribution, {"density": plots.shape_of(distribution, plots.window(distribution))}
            )
        ]

    def intervals() -> list[plots.Panel]:
        quantiles = distribution.flattened().quantile(plots.LEVELS[:, None])
        places = plots.ends(quantiles[2])
        is_named = whole.rank == 1 and not whole.batch_shape
        labels = [vector.labels[at] if is_named else tuple(map(int, np.unravel_index(at, shape))) for at in places]
        return [plots.intervals(title, labels, {"": quantiles[:, places]}, quantiles.shape[1])]

    return {"intervals": intervals, "density": density} if shape else {"density": density, "intervals": intervals}
