"""A fit in plain words and formulas."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from jigo import expr as ex
from jigo.display import Block, Document, Formula, Heading, Paragraph, format_number
from jigo.engine import Solution
from jigo.model import BoundModel, Variable
from jigo.model.labelled import element_name
from jigo.planner import Density, Note, Plan, Pooling, group_effects, listed, quadrature_notes, sampling_notes
from jigo.posterior.shrinkage import is_hierarchy

if TYPE_CHECKING:
    from jigo.posterior.posterior import Posterior


def explanation(
    bound: BoundModel, plan: Plan, solution: Solution | None = None, posterior: Posterior | None = None
) -> Document:
    """Without a solution, it is the plan alone."""
    blocks: list[Block] = [Heading("Model"), *(Formula(str(each)) for each in bound.model.statements), Heading("Steps")]
    by_value = {each.value: each for each in bound.joint.unknowns}
    notes = [*plan.notes, *(solution.notes if solution else ())]
    if plan.method != "auto":
        blocks.append(Paragraph(f'method="{plan.method}" was asked for, so the model is sampled as it is written.'))
    for note in (each for each in notes if each.taken):
        blocks += [Paragraph(f"{note.step}. {note.text}"), *note.detail()]
        if posterior is not None and note.about in by_value:
            blocks += _update(by_value[note.about], plan.rewrite.pooling.get(note.about), posterior)
    blocks += map(Paragraph, _solvers(plan, solution))
    if declined := [each for each in notes if not each.taken]:
        blocks += [Heading("Declined"), *(Paragraph(f"{each.step}, for {each.text}") for each in declined)]
    if posterior is not None and solution is not None:
        for variable in bound.joint.unknowns:
            if is_hierarchy(posterior, variable):
                blocks += [Heading(f"Pooling in {variable.name}"), posterior.shrinkage(variable.name)]
        blocks += [Heading("Accuracy"), *map(Paragraph, how_it_was_solved(solution, posterior._world.shape))]
    return Document(blocks)


def _solvers(plan: Plan, solution: Solution | None) -> Iterator[str]:
    sampled = solution.sampled if solution else None
    integrated = [each.density for each in solution.integrated] if solution else plan.integrated
    notes = [note for density in integrated for note in quadrature_notes(density)]
    if sampled:
        notes += [*sampled.chains.notes(), *(Note("Repair", f"At first {remedy}.") for remedy in sampled.remedies)]
    elif plan.sampled.unknowns:
        effects = group_effects(plan.sampled) if plan.method == "auto" else ()
        notes += sampling_notes(Density(plan.sampled), "NUTS", dict.fromkeys(each.value for each in effects))
    yield from (f"{note.step}. {note.text}" for note in notes)
    if not notes:
        yield "Nothing is left to integrate or sample."
    elif plan.rewrite.recovered:
        yield "Recover. What was integrated out is drawn from its exact conditional, when it is asked for."


def how_it_was_solved(solution: Solution, shape: tuple[int, int]) -> list[str]:
    """The method and its accuracy, in a line for each solver."""
    lines = [
        f"Quadrature over {listed(each.name for each in part.density.joint.unknowns)}: "
        f"{part.integral.evaluations:,} points, estimated relative error {max(np.max(part.integral.error), 1e-15):.0e}."
        for part in solution.integrated
    ]
    if sampled := solution.sampled:
        figures = sampled.verdict.diagnostics.values()
        rhat = np.fmax.reduce(np.concatenate([each.rhat.ravel() for each in figures]))
        ess = np.fmin.reduce(np.concatenate([np.fmin(each.ess_bulk, each.ess_tail).ravel() for each in figures]))
        divergent = int(sampled.verdict.divergent.sum())
        lines.append(
            f"{sampled.chains.name}: {shape[0]} chain{'s' * (shape[0] != 1)} of {shape[1]:,} draws, {divergent:,} divergent; "
            f"R-hat at most {rhat:.3f}, at least {ess:,.0f} effective draws."
        )
        if not sampled.verdict.passes:
            lines.append(f"FAILED ITS CHECKS, so do not rely on these figures: {sampled.verdict.complaint}.")
    if invalid := invalid_evaluations(solution):
        lines.append(invalid)
    return lines or ["Exact: nothing was approximated. Draws, where they are needed, are independent."]


def invalid_evaluations(solution: Solution) -> str:
    """A warning, if a solver met parameters that were outside their domains."""
    found = [(part.invalid, part.density.joint) for part in solution.integrated]
    found += [(solution.sampled.verdict.invalid, solution.sampled.chains.joint)] if solution.sampled else []
    names = [factor.name for count, joint in found if count for factor in joint.factors if factor.is_guard]
    if not names:
        return ""
    return (
        f"A parameter of {listed(names)} was invalid in {sum(count for count, _ in found):,} evaluations. Such values "
        "count as impossible, which truncates the prior. If that is not meant, keep the parameter in its domain."
    )


def _update(variable: Variable, pooling: Pooling | None, posterior: Posterior) -> Iterator[Block]:
    """A conjugate update in numbers, for a single unknown or for the first labels of a plate."""
    quantity = posterior[variable.name]
    closed = (
        quantity.distribution
        if not variable.parents and not posterior._world.variable(variable.value).parents
        else None
    )  # type: ignore[union-attr]
    if closed is None:
        return
    if not variable.batch:
        yield Formula(f"{variable.name} | data ~ {closed}")
    if pooling is None:
        return
    unit = _unit(variable, pooling, posterior)
    columns = [
        ex.array(ex.as_expr(x), variable.axes)
        for x in (pooling.prior_mean, pooling.prior_size, pooling.raw, pooling.data_size)
    ]
    for number, index in zip(range(4), np.ndindex(quantity.shape), strict=False):
        prior_mean, prior_size, raw, data_size = (float(column[index]) for column in columns)
        both, place = prior_size + data_size, element_name(variable.name, variable.axes, index)
        if number == 0:
            yield Paragraph(
                f"{f'For {place}, the' if index else 'The'} prior is worth {_neat(prior_size)} {unit}, and the data "
                f"{_neat(data_size)}. The posterior mean is the average of the prior's mean and the data's, by those weights:"
            )
        if data_size:
            mean = (prior_size * prior_mean + data_size * raw) / both
            yield Formula(
                f"{f'{place}: ' if index else ''}{_neat(mean)} = {_neat(prior_size / both)} × {_neat(prior_mean)} + "
                f"{_neat(data_size / both)} × {_neat(raw)}"
            )
    if pooling.unit == "units of precision" and not variable.axes:
        yield Formula(f"precisions add: {_neat(both)} = {_neat(prior_size)} + {_neat(data_size)}")


def _unit(variable: Variable, pooling: Pooling, posterior: Posterior) -> str:
    """The column that counts the trials or measures the exposure, as the unit of a prior's worth."""
    children = {each.name for each in posterior._bound.joint.children(variable)}
    [statement, *others] = [each for each in posterior.model.statements if each.name in children]
    assert statement.distribution is not None
    family, given = statement.distribution.family, statement.distribution.given
    size = given.get("n") if pooling.unit == "trials" else given.get("rate") if family == "Poisson" else None
    parts = [] if size is None or others else size.args if size.op is ex.multiply else [size]
    columns = [part.detail for part in parts if part.op == "column"]
    if len(columns) == 1 and all(part.op in ("column", "prior", "index") for part in parts):
        return columns[0]
    return f"units of total {statement.name}" if family in ("Exponential", "Gamma") else pooling.unit


def _neat(x: float) -> str:
    """A short decimal if one is exact, else a small fraction if one is, else four digits."""
    if abs(float(f"{x:.4g}") - x) <= 1e-12 * abs(x):
        return f"{x:,.12g}"
    fraction = Fraction(x).limit_denominator(100)
    return str(fraction) if abs(fraction - Fraction(x)) <= 1e-13 * abs(x) and abs(x) < 1000 else format_number(x)
