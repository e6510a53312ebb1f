"""Gaussian unknowns given all the others: one sparse Normal vector, and the integral of their density."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import GaussianForm
from jigo.distributions.processes.sparse_normal import Densities, SparseNormal, SparseSystem
from jigo.expr import Axis, Expr
from jigo.model import Variable
from jigo.numerics.sparse import batches
from jigo.planner.block.jacobian import jacobian

# An operation in a sparse factorisation, or on an entry of its rows, costs about as much as this many in vectors.
SPARSE_COST = 10


def form_of(variable: Variable) -> GaussianForm:
    form = variable.distribution.gaussian_form(variable.value, variable.batch)
    assert form is not None
    return form


def densities_of(variables: Iterable[Variable]) -> Densities:
    densities = defaultdict[str, list](list)
    for each in variables:
        densities[each.name] += [(residual, each.batch) for residual in form_of(each).residuals]
    return dict(densities)


def conditional(name: str, densities: Densities, unknowns: Sequence[Expr], extends: bool = False) -> Variable:
    """The elements of the unknowns in turn, as one variable. What says nothing of them is left out if it `extends`."""
    found = jacobian((each for some in densities.values() for each in some), unknowns)
    design = found.design.reading_x() if extends else found.design
    used, numbers = np.unique(design.multiplier, return_inverse=True)
    along, axis = Axis("multiplier", len(used)), Axis("element", design.size)
    system = SparseSystem(replace(design, multiplier=numbers), densities, extends)
    family = SparseNormal.of(system, ex.concatenated(found.multipliers, used, along), along)
    return Variable(name, ex.unknown(name, [axis]), (axis,), family)


def as_parts_of(whole: Expr, unknowns: Sequence[Expr]) -> dict[Expr, Expr]:
    """The unknowns, from the vector that `conditional` made of them."""
    starts = np.cumsum([0, *(x.size for x in unknowns)]).tolist()
    return {
        x: ex.take(whole, whole.axes[0], start + ex.numbered(x.axes)) if x.size else ex.ZERO
        for x, start in zip(unknowns, starts, strict=False)
    }


def work_of(system: SparseSystem) -> float:
    """In one factorisation."""
    return SPARSE_COST * (system.gaussians.pattern.work + len(system.gaussians.equations.among.data))


def log_integral(family: SparseNormal) -> Expr:
    """Of exp(−½‖residuals‖²) over the vector."""
    assert family.axis is not None
    gaussians, along, one, work = family.system.gaussians, family.axis, Axis("one", 1), work_of(family.system)
    gradient = ex.Foreign(partial(batches.gradients, gaussians), along, along, 3 * work)
    function = ex.Foreign(partial(batches.log_integrals, gaussians), along, one, work, gradient)
    return ex.total(function(family.given["multipliers"]), one)


def prior_modes(process: Variable, parents: ex.Values) -> np.ndarray:
    """Shaped (batch, *the axes of its value). Where the prior is flat, one of its modes."""
    from scipy.sparse.linalg import lsqr

    found = jacobian(densities_of([process])[process.name], [process.value])
    matrices = map(found.design.at, found.multipliers_at(parents))
    modes = [lsqr(each[:, :-1], -each[:, -1].toarray(), atol=0, btol=0, conlim=0)[0] for each in matrices]
    return np.reshape(modes, (-1, *ex.shape_of(process.value.axes)))
