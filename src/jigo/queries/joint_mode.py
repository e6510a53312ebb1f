"""The joint MAP: closed forms by their formulas, Normal blocks at their means, and a search for the rest."""

from __future__ import annotations

from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import (
    Beta,
    Dirichlet,
    Gamma,
    GaussianField,
    InverseGamma,
    MultivariateNormal,
    Normal,
    Univariate,
)
from jigo.distributions.processes.sparse_normal import SparseNormal
from jigo.distributions.stepwise import HiddenChain, Stepwise
from jigo.engine import concrete
from jigo.engine.joint_mode import Unbounded, joint_maximum
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint, Variable, free_all
from jigo.planner import Rewrite
from jigo.posterior.draw_graph import expanded
from jigo.posterior.model_fit import Fit

DRAWS = 32  # of the posterior, among which the search picks its starts
# Free coordinates on the way to an end. The last three are evenly spaced.
LADDER = np.array([2.0, 4, 6, 9, 12, 16, 20])


def map_estimate(fit: Fit) -> dict[str, Any]:
    """The joint mode as a user reads it: floats for single numbers, and labels for outcomes."""
    found = joint_mode(fit)
    for each in (x for x in fit.joint.unknowns if isinstance(x.distribution, GaussianField)):  # from a process's state
        value, state = fit.bound.reported[each.name], ex.known(found[each.name], each.axes)
        found[each.name] = ex.array(ex.substitute([value.expr], {each.value: state})[0], value.axes)
    for name in found.keys() & (outcomes := fit.bound.layout.outcomes).keys():
        found[name] = np.fromiter(outcomes[name].labels, object)[found[name].astype(np.intp), ...]
    return {name: values if values.ndim else values.item() for name, values in found.items()}


def joint_mode(fit: Fit) -> dict[str, np.ndarray]:
    """Each unknown by name, along its plates."""
    joint, rewrite, graph = fit.joint, fit.plan.rewrite, fit.graph
    settled = _normal_means(joint, rewrite) | _lone_modes(joint, rewrite)
    rest = [each for each in joint.unknowns if each.value not in settled]
    point: dict[Expr, np.ndarray] = {}  # each unknown shaped (1, *its axes)
    if rest:
        for variable in (each for each in rest if each.distribution.discrete):
            raise JigoError(f"{variable.name} is discrete, so the joint MAP cannot be searched for. Use its mode().")
        chosen = graph.thinned(DRAWS)
        draws = {each.value: graph.draws(each.value, each.value.axes)[chosen] for each in rest}
        typical = {x: each[:1] for x, each in draws.items()}
        narrow = _collapsed(joint, rewrite, typical | {x: ex.evaluate(y, typical, x.axes) for x, y in settled.items()})
        terms = tuple(each.term() for each in joint.unknowns if each.value in settled)
        point = joint_maximum(
            Joint(tuple(rest), joint.observations, joint.factors + terms).substitute(settled),
            draws,
            narrow,
            graph.may_compile,
        )
    point |= {x: ex.evaluate(formula, point, x.axes) for x, formula in settled.items()}
    return {each.name: np.array(ex.align(point[each.value][0], each.value.axes, each.axes)) for each in joint.unknowns}


def _normal_means(joint: Joint, rewrite: Rewrite) -> dict[Expr, Expr]:
    """The unknowns whose modes are their conditional means, as formulas of the others.

    That holds for a Normal conditional so long as it moves nothing but the means of others like it.
    """
    means: dict[Expr, Expr] = {}
    pinned: set[Expr] = set()  # those on which some conditional's density at its mode depends

    for variable in reversed(rewrite.recovered):
        family = variable.map(lambda x: expanded(ex.as_expr(x), rewrite.definitions)).distribution
        is_normal = isinstance(family, Normal | MultivariateNormal) and not variable.ordered
        if is_normal and variable.value not in pinned:
            means[variable.value] = ex.as_expr(family.given["mean"])
        if isinstance(family, SparseNormal) and family.axis and not variable.parents:
            gaussian = family.system.gaussians.at(ex.array(family.given["multipliers"], [family.axis]))
            means[variable.value] = ex.known(gaussian.mean(), variable.axes)
        is_free = variable.value in means
        pinned.update(*(x.unknowns for name, x in family.given.items() if not (is_free and name == "mean")))
        pinned.update(*(each.unknowns for part in family.components() for each in part.given.values()))
    declared = {each.value for each in joint.unknowns}
    found = {
        x: expanded(x, {**rewrite.definitions, **means}) for x in declared if x in means or x in rewrite.definitions
    }
    is_sound = all(formula.unknowns <= declared - found.keys() for formula in found.values())
    return found if is_sound else {}


def _lone_modes(joint: Joint, rewrite: Rewrite) -> dict[Expr, Expr]:
    """The modes of the closed forms that are independent of all else."""
    parents = frozenset().union(
        *(each.parents for each in rewrite.recovered), *(x.unknowns for x in rewrite.definitions.values())
    )
    declared, modes = {each.value for each in joint.unknowns}, {}
    for variable in rewrite.recovered:
        if variable.value in declared - parents and not variable.parents and not variable.ordered:
            if isinstance(variable.distribution, Stepwise):
                if isinstance(variable.distribution, HiddenChain):
                    modes[variable.value] = variable.distribution.likeliest()
                continue
            family = concrete(variable.distribution, {}, variable.batch)
            _refuse_spike(variable, {})
            if isinstance(family, Univariate | Dirichlet):
                try:
                    mode = family.mode()
                except JigoError:
                    raise JigoError(
                        f"There is no joint MAP: {variable.name} has no single mode. Use its mean()."
                    ) from None
                modes[variable.value] = ex.known(np.asarray(mode, dtype=float)[0], variable.axes)
    return modes


def _refuse_spike(variable: Variable, point: ex.Values) -> None:
    """A conditional such as Beta(½, 20) is infinite at an end."""
    if isinstance(variable.distribution, Stepwise):
        return
    family = concrete(variable.distribution, point, variable.batch)
    with np.errstate(all="ignore"):
        if isinstance(family, Univariate) and not family.discrete:
            has_spike = any(
                np.any(family.guarded_log_density(np.asarray(end, float)) == np.inf) for end in family.support()
            )
        else:
            has_spike = isinstance(family, Dirichlet) and bool(np.any(family.given["alpha"] < 1))
    if has_spike:
        raise Unbounded(f"{variable.name} goes to an end of its range")


def _collapsed(joint: Joint, rewrite: Rewrite, point: dict[Expr, np.ndarray]) -> list[dict[Expr, np.ndarray]]:
    """Takes each parameter of a population to its ends, with the members at the population's centre.

    A search would stop at a local mode on the way there. So this raises if the density keeps rising, and
    else gives the highest point of each path, as a start.
    """
    freed, log_density, starts = free_all(joint.unknowns), joint.log_density(), []
    for parent in joint.unknowns:
        members = [each for each in joint.unknowns if parent.value in each.parents]
        to_value = freed[parent.value]
        if (
            not members
            or parent.distribution.rank
            or to_value.value.unknowns != {to_value.free}
            or to_value.value is to_value.free
        ):
            continue
        for sign in (-1, 1):
            far = sign * LADDER.reshape(-1, *(1 for _ in parent.value.axes))
            moved = point | {
                parent.value: ex.evaluate(
                    to_value.value, {to_value.free: far + np.zeros(point[parent.value].shape)}, parent.value.axes
                )
            }
            for each in rewrite.recovered:
                if parent.value in each.parents and each.parents <= moved.keys():
                    _refuse_spike(each, moved)
            moved |= {each.value: centre for each in members if (centre := _centre(each, moved)) is not None}
            log_densities = np.broadcast_to(ex.evaluate(log_density, moved), len(LADDER))
            low, middle, high = log_densities[-3:]
            if best := int(np.nan_to_num(log_densities, nan=-np.inf).argmax()):
                starts.append({x: each[[min(best, len(each) - 1)]] for x, each in moved.items()})
            if np.isfinite([low, middle]).all() and high - middle > max(0.1, 0.8 * (middle - low)) and middle > low:
                end = "its lower end" if sign < 0 else "its upper end"
                names = ", ".join(each.name for each in members)
                raise Unbounded(f"{parent.name} goes to {end} and the spread of {names} goes to zero")
    return starts


def _centre(variable: Variable, point: ex.Values) -> np.ndarray | None:
    if isinstance(variable.distribution, Stepwise):
        return None
    if isinstance(variable.distribution, GaussianField):
        from jigo.planner.block.conditional import prior_modes

        return prior_modes(variable, point)
    family = concrete(variable.distribution, point, variable.batch)
    with np.errstate(all="ignore"):
        if isinstance(family, MultivariateNormal):
            centre = family.location
        elif isinstance(family, Dirichlet):
            centre = family.given["alpha"] / family.given["alpha"].sum(-1, keepdims=True)
        elif isinstance(family, Beta | Gamma | InverseGamma):
            centre = family.mean_formula()
        elif isinstance(family, Univariate) and not family.discrete:
            centre = family.inverse_cdf(np.array(0.5), np.array(0.5))
        else:
            return None
    return ex.align(
        np.broadcast_to(centre, (len(LADDER), *ex.shape_of(variable.axes))), variable.axes, variable.value.axes
    )
