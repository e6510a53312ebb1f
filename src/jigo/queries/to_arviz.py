"""A fit as an xarray.DataTree, in the groups that ArviZ reads: posterior, observed_data and sample_stats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.expr import Axes
from jigo.model import Variable
from jigo.model.labelled import labels_of
from jigo.posterior.chain_fit import ChainFit
from jigo.posterior.export import optional_import
from jigo.posterior.model_fit import Fit, marginals_of
from jigo.posterior.quantity import Quantity

_COUNTS = ("chain", "draw")


def data_tree(fit: Fit) -> Any:
    bound, counts = fit.bound, dict(zip(_COUNTS, map(np.arange, fit.graph.shape), strict=True))
    names = {*bound.reported, *bound.model.responses, *_COUNTS}

    def coordinates(axes: Axes, suffix: str = "") -> dict[str, list]:
        dims = [axis.name.replace("′", "_2") + suffix * (axis.name == "row") for axis in axes]
        return {f"{dim}_dim" if dim in names else dim: list(labels_of(x)) for dim, x in zip(dims, axes, strict=True)}

    def observed(each: Variable) -> tuple[np.ndarray, Mapping[str, Any]]:
        values = ex.array(each.value, each.axes)
        if outcomes := bound.layout.outcomes.get(each.name):
            values = np.array(list(outcomes.labels))[values.astype(np.intp)]
        return values, coordinates(each.axes, f"_{each.name}" * bool(bound.missing[each.name]))

    groups = {
        "posterior": {
            name: (
                Quantity(marginals_of(fit, name)).draws,
                counts | coordinates(value.axes, f"_missing_{name}" * (name in bound.imputed)),
            )
            for name, value in bound.reported.items()
        },
        "observed_data": {each.name: observed(each) for each in bound.joint.observations if bound.digests is None},
        "sample_stats": {name: (x, counts) for part in fit.parts for name, x in part.statistics().items()},
    }
    return _tree(groups, {"approximation": "laplace"} if fit.graph.is_approximate else {})


def chains_tree(fit: ChainFit) -> Any:
    def numbered(name: str, draws: np.ndarray) -> tuple[np.ndarray, Mapping[str, Any]]:
        dims = [*_COUNTS, *(f"{name}_dim_{i}" for i in range(draws.ndim - 2))]
        return draws.astype(float), dict(zip(dims, map(np.arange, draws.shape), strict=True))

    groups = {"posterior": fit.checked.values, "sample_stats": fit.statistics()}
    return _tree({title: {k: numbered(k, v) for k, v in group.items()} for title, group in groups.items()}, {})


def _tree(groups: Mapping[str, Any], attributes: Mapping[str, str]) -> Any:
    """From each group's (values, coordinates) by name."""
    xarray = optional_import("xarray")

    def dataset(group: Mapping[str, tuple]) -> Any:
        # A variable cannot have the name of one of its own dimensions.
        arrays = {k + "_" * (k in at): xarray.DataArray(np.array(x), at, list(at)) for k, (x, at) in group.items()}
        return xarray.Dataset(arrays, attrs=attributes)

    return xarray.DataTree.from_dict({title: dataset(group) for title, group in groups.items() if group})
