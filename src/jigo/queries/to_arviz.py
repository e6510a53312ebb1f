"""A fit as an xarray.DataTree, in the groups that ArviZ reads."""

from __future__ import annotations

import datetime as dt
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Censored
from jigo.errors import JigoError, JigoWarning
from jigo.expr import Axes
from jigo.extras import optional_import
from jigo.limits import MOST_ELEMENTS
from jigo.model import BoundModel, Variable
from jigo.model.labelled import labels_of
from jigo.planner import listed
from jigo.posterior.arguments import require_choice
from jigo.posterior.by_label import label_text
from jigo.posterior.chain_fit import ChainFit
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.model_fit import Fit, marginals_of, query_seed
from jigo.posterior.quantity import Quantity
from jigo.storage.updating.updating import with_rows
from jigo.tables import Keys
from jigo.tables.stored import Matrix

Array = tuple[np.ndarray, Mapping[str, Any]]  # values, and their coordinates by dimension
Dataset = dict[str, Array]

GROUPS = (
    *("posterior", "sample_stats", "prior", "observed_data", "constant_data"),
    *("log_likelihood", "posterior_predictive", "prior_predictive"),
)
_OF_ROWS, _DRAWN_BY_ROW = GROUPS[3:], GROUPS[5:]
_COUNTS = ("chain", "draw")
PRIOR_DRAWS = 1000


def data_tree(fit: Fit, groups: Collection[str] | None, rows: Any) -> Any:
    groups = [groups] if isinstance(groups, str) else groups
    for name in groups or ():
        require_choice("groups", name, GROUPS)
    needs_rows = rows is not None or any(name in _OF_ROWS for name in groups or ())
    bound = with_rows(fit.bound, fit.record, rows, "This export") if needs_rows else fit.bound
    makers = _Export(fit, bound).makers()
    found = {name: makers[name]() for name in (_affordable(fit, bound) if groups is None else groups)}
    return _tree(found, {"approximation": "laplace"} if fit.graph.is_approximate else {})


def _affordable(fit: Fit, bound: BoundModel) -> list[str]:
    """The groups that this fit has, less those that would take much memory unasked."""
    lacking = {*_OF_ROWS} if bound.digests is not None else set()
    if not all(each.distribution.proper for each in bound.joint.unknowns):
        lacking |= {"prior", "prior_predictive"}
    numbers = fit.graph.count * sum(each.value.size for each in bound.joint.observations)
    if numbers > MOST_ELEMENTS and (large := [name for name in _DRAWN_BY_ROW if name not in lacking]):
        text = f"{listed(large)} are left out, as each would take up to {8e-9 * numbers:.1f} GB. Name them in groups=."
        warnings.warn(text, JigoWarning, stacklevel=4)
        lacking |= {*large}
    return [name for name in GROUPS if name not in lacking]


class _Export:
    def __init__(self, fit: Fit, bound: BoundModel) -> None:
        self.fit, self.bound, self.observations = fit, bound, bound.joint.observations
        self.replicates = [_replicate(each) for each in self.observations]
        self._prior: DrawGraph | None = None

    def makers(self) -> dict[str, Callable[[], Dataset]]:
        fit, graph = self.fit, self.fit.graph
        return {
            "posterior": lambda: {
                name: (
                    Quantity(marginals_of(fit, name)).draws,
                    _counts(graph) | self._coordinates(value.axes, name, True),
                )
                for name, value in fit.bound.reported.items()
            },
            "sample_stats": lambda: {
                name: (x, _counts(graph)) for part in fit.parts for name, x in part.statistics().items()
            },
            "prior": lambda: {each.name: self._drawn(each, self.prior(), True) for each in self.bound.joint.unknowns},
            "observed_data": lambda: {
                each.name: (self._named(each, ex.array(each.value, each.axes)), self._coordinates(each.axes, each.name))
                for each in self.observations
            },
            "constant_data": self._predictors,
            "log_likelihood": lambda: {each.name: self._log_likelihood(each) for each in self.observations},
            "posterior_predictive": lambda: self._replicated(graph.extended(self.replicates, query_seed(fit, 20))),
            "prior_predictive": lambda: self._replicated(self.prior()),
        }

    def prior(self) -> DrawGraph:
        unknowns, seed = self.bound.joint.unknowns, query_seed(self.fit, 21)
        if improper := [each.name for each in unknowns if not each.distribution.proper]:
            raise JigoError(f"Nothing can be drawn from the improper prior of {listed(improper)}. Drop those groups.")
        self._prior = self._prior or DrawGraph((), seed, (1, PRIOR_DRAWS)).extended([*unknowns, *self.replicates], seed)
        return self._prior

    def _replicated(self, graph: DrawGraph) -> Dataset:
        return {each.name: self._drawn(each, graph) for each in self.replicates}

    def _drawn(self, variable: Variable, graph: DrawGraph, is_unknown: bool = False) -> Array:
        draws = graph.draws(variable.value, variable.axes)
        draws = self._named(variable, draws.reshape(*graph.shape, *draws.shape[1:]))
        return draws, _counts(graph) | self._coordinates(variable.axes, variable.name, is_unknown)

    def _log_likelihood(self, observation: Variable) -> Array:
        graph, term = self.fit.graph, observation.term()
        logs = graph.draws(term.log_density, term.axes)
        return logs.reshape(*graph.shape, *logs.shape[1:]), _counts(graph) | self._coordinates(term.axes, term.name)

    def _predictors(self) -> Dataset:
        found: Dataset = {}
        for name, column in self.bound.columns.items():
            if isinstance(column, Keys):
                values, across = _storable([*column.labels, *[None] * bool((column.codes < 0).any())])[column.codes], {}
            elif isinstance(column, Matrix):
                values, across = column.values, {f"{name}_column": column.labels or range(column.values.shape[1])}
            else:
                values, across = column, {}
            if name not in self.bound.model.responses:
                found[name] = values, {self._dimension("row"): range(len(values))} | across
        return found

    def _named(self, variable: Variable, values: np.ndarray) -> np.ndarray:
        outcomes = self.bound.layout.outcomes.get(variable.name)
        return _storable(list(outcomes.labels))[values.astype(np.intp)] if outcomes else values

    def _coordinates(self, axes: Axes, name: str, is_unknown: bool = False) -> dict[str, Any]:
        """A response with gaps has rows of its own, and so have the gaps of a predictor."""
        own = f"{'_missing' * is_unknown}_{name}" if self.bound.missing.get(name) or name in self.bound.imputed else ""
        names = (axis.name.replace("′", "_2") + own * (axis.name == "row") for axis in axes)
        return {self._dimension(dim): labels_of(axis) for dim, axis in zip(names, axes, strict=True)}

    def _dimension(self, name: str) -> str:
        return f"{name}_dim" if name in {*self.bound.reported, *self.bound.model.responses, *_COUNTS} else name


def _replicate(observation: Variable) -> Variable:
    """Where the data mark the censored rows, the model cannot censor others, and gives true values."""
    family = observation.distribution
    family = family.base if isinstance(family, Censored) and family.is_marked else family
    return replace(observation, value=ex.unknown(observation.name, observation.axes), distribution=family)


def _counts(graph: DrawGraph) -> dict[str, Any]:
    return dict(zip(_COUNTS, map(range, graph.shape), strict=True))


def chains_tree(fit: ChainFit) -> Any:
    def numbered(name: str, draws: np.ndarray) -> Array:
        dims = [*_COUNTS, *(f"{name}_dim_{i}" for i in range(draws.ndim - 2))]
        return draws.astype(float), dict(zip(dims, map(range, draws.shape), strict=True))

    groups = {"posterior": fit.checked.values, "sample_stats": fit.statistics()}
    return _tree({title: {k: numbered(k, v) for k, v in group.items()} for title, group in groups.items()}, {})


def _storable(labels: list) -> np.ndarray:
    """In a type that netCDF and Zarr keep: numbers, times in UTC, durations, and else text. None is a gap."""
    kinds = {type(each) for each in labels if each is not None}
    if kinds and kinds <= {dt.date, dt.datetime}:
        naive = (x.astimezone(dt.UTC).replace(tzinfo=None) if getattr(x, "tzinfo", None) else x for x in labels)
        return np.array(list(naive), "datetime64[us]")
    if kinds == {dt.timedelta}:
        return np.array(labels, "timedelta64[us]")
    if kinds <= {bool, int, float} and (numbers := np.array(labels, float if None in labels else None)).dtype != object:
        return numbers
    return np.array(["" if each is None else label_text(each) for each in labels], object)


def _tree(groups: Mapping[str, Dataset], attributes: Mapping[str, str]) -> Any:
    xarray = optional_import("xarray", "arviz")

    def safe(name: str) -> str:
        return name.replace("/", "∕")  # in a tree, netCDF and Zarr, a slash parts the folders

    def array(values: np.ndarray, at: Mapping[str, Any]) -> Any:
        if values.dtype == object:
            values = _storable(values.ravel().tolist()).reshape(values.shape)
        coordinates = {safe(dim): _storable(list(labels)) for dim, labels in at.items()}
        return xarray.DataArray(np.array(values), coordinates, list(coordinates))

    def dataset(group: Dataset) -> Any:
        dims = {dim for _, at in group.values() for dim in at}  # which no variable may be named after
        arrays = {safe(name + "_" * (name in dims)): array(*each) for name, each in group.items()}
        return xarray.Dataset(arrays, attrs=attributes)

    return xarray.DataTree.from_dict({title: dataset(group) for title, group in groups.items() if group})
