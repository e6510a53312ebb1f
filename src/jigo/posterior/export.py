"""Results in other libraries' types."""

from __future__ import annotations

import importlib
import itertools
import math
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import Variable
from jigo.model.labelled import labels_of

if TYPE_CHECKING:
    from jigo.posterior.posterior import Posterior
    from jigo.posterior.quantity import Quantity

BACKENDS = ("pandas", "polars", "pyarrow")


def data_frame(columns: Mapping[str, Any], backend: str) -> Any:
    if backend not in BACKENDS:
        raise JigoError(f"backend is {backend!r}, but must be one of {', '.join(map(repr, BACKENDS))}.")
    library = _optional(backend)
    if backend == "pandas":  # as objects, so that whole-number labels beside a None stay whole
        return library.DataFrame(
            {
                k: library.Series(v, dtype=object) if k == "label" and isinstance(v, list) else v
                for k, v in columns.items()
            }
        )
    # A column of these has one type, so labels of several types become text.
    labels = columns.get("label", ())
    if len({type(label) for label in labels} - {type(None)}) > 1 or any(isinstance(label, tuple) for label in labels):
        columns = {**columns, "label": [None if label is None else _text(label) for label in labels]}
    return library.DataFrame(columns) if backend == "polars" else library.table(columns)


def draws_frame(quantities: Mapping[str, Quantity], shape: tuple[int, int], backend: str) -> Any:
    chain, draw = np.indices(shape).reshape(2, -1)
    columns: dict[str, Any] = {".chain": chain, ".draw": draw}
    if any(each._world.is_approximate for each in quantities.values()):
        columns[".approximation"] = ["laplace"] * len(chain)
    for name, quantity in quantities.items():
        draws = quantity.draws.reshape(len(chain), math.prod(quantity.shape))
        for label, values in zip(itertools.product(*map(labels_of, quantity._value.axes)), draws.T, strict=True):
            column = f"{name}[{_text(label)}]" if label else name
            if column in columns:
                raise JigoError(f"Two columns would be named {column}. Rename one of them, or use .draws.")
            columns[column] = values.tolist() if values.dtype == object else values
    return data_frame(columns, backend)


def data_tree(posterior: Posterior) -> Any:
    """The groups that ArviZ reads: posterior, observed_data and, if a sampler ran, sample_stats."""
    xarray = _optional("xarray")
    names = {*posterior, *posterior.model.responses, "chain", "draw"}
    counts = dict(zip(("chain", "draw"), map(np.arange, posterior._world.shape), strict=True))

    def array(values: np.ndarray, axes: tuple, leading: Mapping[str, np.ndarray], suffix: str = "") -> Any:
        dims = [axis.name.replace("′", "_2") + suffix * (axis.name == "row") for axis in axes]
        dims = [f"{dim}_dim" if dim in names else dim for dim in dims]
        coords = {**leading, **{dim: list(labels_of(axis)) for dim, axis in zip(dims, axes, strict=True)}}
        return xarray.DataArray(np.array(values), coords=coords, dims=list(coords))

    def observed(each: Variable) -> Any:
        values = ex.array(each.value, each.axes)
        if outcomes := posterior._bound.layout.outcomes.get(each.name):
            values = np.array(list(outcomes.labels))[values.astype(np.intp)]
        return array(values, each.axes, {}, f"_{each.name}" * bool(posterior.missing[each.name]))

    has_rows = posterior._bound.digests is None
    groups = {
        # A variable cannot have the name of one of its own dimensions.
        "posterior": {
            name + "_" * (name in counts): array(each.draws, each._value.axes, counts)
            for name, each in posterior.items()
        },
        "observed_data": {each.name: observed(each) for each in posterior._bound.joint.observations if has_rows},
    }
    if sampled := posterior._solution.sampled:
        run = sampled.transitions
        statistics = {
            "diverging": sampled.verdict.divergent,
            "lp": run.log_density,
            "energy": run.energy,
            "n_steps": run.steps,
            "tree_depth": run.depth,
            "acceptance_rate": run.acceptance,
        }
        groups["sample_stats"] = {name: array(values, (), counts) for name, values in statistics.items()}
    marks = {"approximation": "laplace"} if posterior._world.is_approximate else {}
    return xarray.DataTree.from_dict({name: xarray.Dataset(x, attrs=marks) for name, x in groups.items() if x})


def _text(label: Any) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _optional(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise JigoError(f"This needs {name}, which is not installed. Run: pip install {name}") from None
