"""Every step proves itself on random models, and the planned fit agrees with plain NUTS."""

import numpy as np
import pytest

from jigo import expr as ex
from jigo.model import bind
from jigo.planner import Density, Rewrite, by_label, group_effects, make_plan
from jigo.planner.coordinates.centring import StandIn
from jigo.planner.pipeline import STEPS
from jigo.planner.separable import is_separable
from jigo.planner.split import only, split


def seeds(quick, long):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(quick, long))]


@pytest.mark.parametrize("seed", seeds(120, 1500))
def test_each_step_and_the_whole_plan_keep_the_joint_density(seed, random_model, prove):
    joint = bind(*random_model(seed)).joint
    rewrite = Rewrite(joint)
    for step in STEPS:
        later = step(rewrite.joint)
        if later.joint is not rewrite.joint:
            prove(rewrite.joint, later)
        rewrite = rewrite.then(later)
    prove(joint, make_plan(joint).rewrite)

    left = rewrite.joint
    parts = [*split(left), only(left, [])]
    assert sorted(id(term) for part in parts for term in part) == sorted(map(id, left))
    assert all(part.log_density().unknowns <= {each.value for each in part.unknowns} for part in parts)


def free_numbers(variable, values):
    """The elements that its density is with respect to."""
    values = ex.align(values, variable.value.axes, variable.axes)
    if variable.distribution.rank == 2:
        values = values[(..., *np.tril_indices(values.shape[-1], -1))]
    elif variable.dimension < variable.value.size:
        values = values[..., 1:]
    return values.reshape(len(values), -1)


@pytest.mark.parametrize("is_planned", [False, True])
@pytest.mark.parametrize("seed", seeds(25, 400))
def test_a_density_is_the_plain_sum_and_a_jacobian_under_any_centring(seed, is_planned, random_model):
    joint, rng = bind(*random_model(seed)).joint, np.random.default_rng(seed)
    joint = make_plan(joint).rewrite.joint if is_planned else joint

    def centring(effect):
        first, second = (ex.known(each, effect.value.axes) for each in rng.random((2, *ex.shape_of(effect.value.axes))))
        return first if effect.distribution.rank or seed % 2 else StandIn(first, second)

    density = Density(joint, {each.value: centring(each) for each in group_effects(joint)})
    position, step = rng.uniform(-1, 1, (1, density.dimension)), 1e-5 * np.eye(density.dimension)

    def numbers(positions):
        values = density.unknowns_at(positions)
        return np.column_stack([free_numbers(each, values[each.value]) for each in joint.unknowns])

    log_jacobian = 0
    if joint.unknowns:
        log_jacobian = np.linalg.slogdet((numbers(position + step) - numbers(position - step)) / 2e-5)[1]
    plain = ex.evaluate(joint.log_density(), density.unknowns_at(position))
    merged = ex.evaluate(density.log_density, density.split(position))
    np.testing.assert_allclose(merged, plain + log_jacobian, rtol=1e-9, atol=1e-7)


def test_a_separable_plate_has_one_density_for_each_label(random_model):
    found = 0
    for seed in range(120):
        for part in filter(is_separable, split(make_plan(bind(*random_model(seed)).joint).rewrite.joint)):
            density, found = Density(part), found + 1
            [free] = density.free
            # Row 0 is a point, and row j + 1 is that point with label j moved.
            points = 0.3 + np.vstack([np.zeros(free.size), np.eye(free.size)])
            each = ex.evaluate(by_label(density.terms, free), {free: points}, free.axes)
            whole = ex.evaluate(density.log_density, {free: points})
            np.testing.assert_allclose(each[1:] - each[0], np.diag(whole[1:] - whole[0]), atol=1e-9)
    assert found >= 5


@pytest.mark.parametrize("seed", seeds(4, 300))
def test_the_planned_fit_agrees_with_nuts(seed, random_model, agrees_with_nuts):
    agrees_with_nuts(*random_model(seed), seed)
