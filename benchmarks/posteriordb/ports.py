"""What a port is, and the models that have none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import jigo as jg

UNWRITTEN = {
    "lotka_volterra": "a differential equation",
    "one_comp_mm_elim_abs": "a differential equation",
    "sir": "a differential equation",
    "soil_incubation": "a differential equation",
    "kronecker_gp": "a covariance that is the Kronecker product of two unknown matrices",
}
POSITIVE = jg.Truncated(jg.Flat(), lower=0)


class Port(NamedTuple):
    """`build` takes the posterior's data, and gives the model's function and its table.

    `names` are the variables that are scored, as the Stan program calls them. `covers` holds patterns for the other
    models that need nothing more of the language. `relabel` makes either side's draws free of label switching.
    `departs` says how the port differs from the program, if that changes the posterior.
    """

    posterior: str
    build: Callable
    names: list[str]
    covers: list[str]
    relabel: Callable
    departs: str


PORTS: dict[str, Port] = {}


def port(posterior, names, covers="", relabel=dict, departs=""):
    def register(build):
        PORTS[posterior.split("-")[1]] = Port(posterior, build, names.split(), covers.split(), relabel, departs)
        return build

    return register


def long(matrix, row, column, value):
    """A table with one row for each cell. Its labels count from 1, as Stan's do."""
    i, j = np.indices(matrix.shape) + 1
    return {row: i.ravel(), column: j.ravel(), value: matrix.ravel()}


def numbered(count):
    return np.arange(1, count + 1)


def with_ones(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def logit(p):
    return jg.log(p / (1 - p))


def sorted_by(name):
    """Puts each draw's components, which run along the last dimension, in the order of one variable."""
    return lambda draws: {key: np.take_along_axis(x, draws[name].argsort(-1), -1) for key, x in draws.items()}
