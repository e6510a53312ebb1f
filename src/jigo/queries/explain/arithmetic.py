"""A conjugate update worked in numbers: what the prior is worth, and the weighted average that results."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

import numpy as np

from jigo import expr as ex
from jigo.display import Block, Maths, Paragraph, format_number
from jigo.model import Variable
from jigo.model.labelled import element_name
from jigo.planner import Pooling
from jigo.posterior.model_fit import Fit, marginals_of

MOST_WORKED = 4


def worked_update(variable: Variable, fit: Fit) -> Iterator[Block]:
    """For a single unknown or the first labels of a plate. Nothing, if the update depends on other unknowns."""
    conditional = fit.graph.variable(variable.value)
    if conditional is None or conditional.parents or variable.parents:
        return
    if not variable.batch:
        yield Maths(f"{variable.name} | data ~ {marginals_of(fit, variable.name).family}")
    if not variable.distribution.proper:
        yield Paragraph("A flat prior is worth no data, so the data alone decide.")
    if pooling := fit.plan.rewrite.pooling.get(variable.value):
        yield from _averages(variable, pooling, _unit(variable, pooling, fit))


def _averages(variable: Variable, pooling: Pooling, unit: str) -> Iterator[Block]:
    figures = (pooling.prior_mean, pooling.prior_size, pooling.raw, pooling.data_size)
    columns = [ex.array(ex.as_expr(x), variable.axes) for x in figures]
    for index in islice(np.ndindex(ex.shape_of(variable.axes)), MOST_WORKED):
        prior_mean, prior_size, raw, data_size = (float(column[index]) for column in columns)
        both, place = prior_size + data_size, element_name(variable.name, variable.axes, index)
        if not any(index):
            yield Paragraph(
                f"{f'For {place}, the' if index else 'The'} prior is worth {_neat(prior_size)} {unit}, and the data "
                f"{_neat(data_size)}. The posterior mean is the average of the prior's mean and the data's own "
                "estimate, weighted in that proportion:"
            )
        average = f"{_neat(prior_mean)}, the prior's mean, for want of data"
        if data_size > 0:
            average = (
                f"{_neat((prior_size * prior_mean + data_size * raw) / both)} = "
                f"{_neat(prior_size / both)} × {_neat(prior_mean)} + {_neat(data_size / both)} × {_neat(raw)}"
            )
        yield Maths(f"{place}: {average}" if index else average)
        if unit == "units of precision" and not index:
            yield Paragraph("A precision is 1/variance, and precisions add:")
            yield Maths(f"{_neat(both)} = {_neat(prior_size)} + {_neat(data_size)}")
    if (more := variable.value.size - MOST_WORKED) > 0:
        yield Maths(f"and {more:,} more")


def _unit(variable: Variable, pooling: Pooling, fit: Fit) -> str:
    """The column that counts the trials or measures the exposure, as the unit of a prior's worth."""
    children = {each.name for each in fit.joint.children(variable)}
    families = [each.distribution for each in fit.bound.model.statements if each.name in children]
    if len(families) != 1 or (family := families[0]) is None:
        return pooling.unit
    size = family.given.get("rate" if family.family == "Poisson" else "n")
    parts = [] if size is None else size.args if size.op is ex.multiply else [size]
    columns = [part.detail for part in parts if part.op == "column"]
    is_plain = len(columns) == 1 and all(part.op in ("column", "prior", "index") for part in parts)
    return columns[0] if is_plain and not variable.distribution.family.startswith("Inverse") else pooling.unit


def _neat(x: float) -> str:
    """A short decimal if one is exact, else a small fraction if one is, else a rounded figure."""
    if abs(float(f"{x:.4g}") - x) <= 1e-14 * abs(x) or x.is_integer():
        return f"{x:,.12g}"
    fraction = Fraction(x).limit_denominator(100)
    if abs(fraction.numerator) <= 100 and abs(fraction - Fraction(x)) <= 1e-13 * abs(x):
        return str(fraction)
    return format_number(x, min(abs(x) / 100, 1))
