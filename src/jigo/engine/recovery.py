"""Draws of a variable, from draws of the unknowns that it depends on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions import Distribution, GaussianField, Parameter
from jigo.distributions.stepwise import Stepwise
from jigo.engine.batches import Evaluator, Values, in_pieces
from jigo.expr import Axis, Expr
from jigo.model import Variable, parameters_of


def concrete(distribution: Distribution, values: Values, batch: Sequence[Axis]) -> Distribution:
    """A bound distribution as a plain one, whose batch is shaped (draw, *batch)."""
    roots = _roots(distribution)
    return _with_arrays(distribution, dict(zip(roots, ex.evaluate_all(roots, values), strict=True)), batch)


def draws_of(
    variable: Variable,
    parents: Values,
    count: int,
    seed: np.random.SeedSequence,
    may_compile: bool = True,
    then: Expr | None = None,
) -> np.ndarray:
    """`count` draws, shaped (count, *the axes of its value), one for each draw of its parents.

    With `then`, a formula of the variable and of `parents`, only that formula's draws are kept.
    """
    if isinstance(family := variable.distribution, Stepwise):
        found = family.draws(variable.axes, parents, count, np.random.Generator(np.random.SFC64(seed)))
        return ex.align(found, variable.axes, variable.value.axes)
    if variable.differs_in_order:
        from jigo.distributions.rising import rising_draws

        rising = rising_draws(variable.plain_prior(), np.random.default_rng(seed), count)
        return ex.align(rising, variable.axes, variable.value.axes)
    if isinstance(variable.distribution, GaussianField):  # it is drawn through its sparse precision
        from jigo.planner.block.conditional import conditional, densities_of

        flat = conditional(variable.name, densities_of([variable]), [variable.value])
        return draws_of(flat, parents, count, seed, may_compile).reshape(count, *ex.shape_of(variable.value.axes))
    evaluator = Evaluator(_roots(variable.distribution), count, may_compile)

    def piece(number: int, length: int, values: Values) -> list[np.ndarray]:
        stream = np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, number))
        arrays = dict(zip(evaluator.roots, evaluator(values), strict=True))
        with np.errstate(all="ignore"):
            draws = _with_arrays(variable.distribution, arrays, variable.batch).draw(
                np.random.Generator(np.random.SFC64(stream)), (length, *ex.shape_of(variable.batch))
            )
        draws = ex.align(np.sort(draws, axis=-1) if variable.ordered else draws, variable.axes, variable.value.axes)
        return [draws if then is None else ex.evaluate(then, {**values, variable.value: draws})]

    return in_pieces(piece, parents, count, [variable.value if then is None else then], variable.value.size)[0]


def _roots(distribution: Distribution) -> list[Expr]:
    return list(dict.fromkeys(map(ex.as_expr, parameters_of(distribution))))


def _with_arrays(distribution: Distribution, arrays: Mapping[Expr, np.ndarray], batch: Sequence[Axis]) -> Distribution:
    def array(owner: Distribution, parameter: Parameter, value: Expr) -> np.ndarray:
        x = ex.as_expr(value)
        axes = (*batch, *((owner.axis, owner.axis.twin)[: parameter.rank] if owner.axis else ()))
        return np.broadcast_to(ex.align(arrays[x], x.axes, axes), (len(arrays[x]), *ex.shape_of(axes)))

    return distribution.map(array)
