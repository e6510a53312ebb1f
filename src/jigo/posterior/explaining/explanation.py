"""A fit in plain words and formulas."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jigo.display import Block, Document, Formula, Heading, Paragraph
from jigo.engine import Solution
from jigo.model import BoundModel
from jigo.planner import Density, Note, Plan, group_effects, listed, quadrature_notes, sampling_notes

if TYPE_CHECKING:
    from jigo.posterior.posterior import Posterior

_POOLING = Paragraph(
    "Each group's own estimate (raw) is pulled towards the population, and more so where it has little data."
)


def explanation(
    bound: BoundModel, plan: Plan, solution: Solution | None = None, posterior: Posterior | None = None
) -> Document:
    """Without a solution, it is the plan alone."""
    from jigo.posterior.explaining.arithmetic import worked_update
    from jigo.posterior.explaining.shrinkage import is_hierarchy

    blocks: list[Block] = [Heading("Model"), *(Formula(str(each)) for each in bound.model.statements), Heading("Steps")]
    by_value = {each.value: each for each in bound.joint.unknowns}
    notes = [*plan.notes, *(solution.notes if solution else ())]
    if bound.digests:
        rows = bound.layout.axes["row"].size
        blocks.append(Paragraph(f"Statistics. The {rows:,} rows are kept as fewer, which give the same likelihood."))
    if plan.method != "auto":
        done = "approximated" if plan.method == "laplace" else "sampled"
        blocks.append(Paragraph(f'method="{plan.method}" was asked for, so the model is {done} as it is written.'))
    for note in (each for each in notes if each.taken):
        blocks += [Paragraph(f"{note.step}. {note.text}"), *note.detail()]
        if posterior is not None and note.about is not None and note.about in by_value:
            blocks += worked_update(by_value[note.about], posterior)
    blocks += map(Paragraph, _solvers(plan, solution))
    if declined := [each for each in notes if not each.taken]:
        blocks += [Heading("Declined"), *_reasons(declined)]
    if posterior is not None and solution is not None:
        for variable in bound.joint.unknowns:
            if is_hierarchy(posterior, variable):
                blocks += [Heading(f"Pooling in {variable.name}"), _POOLING, posterior.shrinkage(variable.name)]
        blocks += [Heading("Accuracy"), *map(Paragraph, how_it_was_solved(solution, posterior._world.shape))]
    return Document(blocks)


def _reasons(declined: Sequence[Note]) -> list[Paragraph]:
    """One paragraph for all the unknowns that share a reason. A note's text is "names: reason"."""
    subjects: dict[tuple[str, str], list[str]] = {}
    for note in declined:
        subject, _, reason = note.text.partition(": ")
        subjects.setdefault((note.step, reason), []).append(subject)
    return [
        Paragraph(f"{step}, for {'each of ' * (len(names) > 1)}{listed(names)}: {reason}")
        for (step, reason), names in subjects.items()
    ]


def _solvers(plan: Plan, solution: Solution | None) -> Iterator[str]:
    sampled = solution.sampled if solution else None
    integrated = [each.density for each in solution.integrated] if solution else plan.integrated
    notes = [note for density in integrated for note in quadrature_notes(density)]
    if sampled:
        notes += [*sampled.chains.notes(), *(Note("Repair", f"At first {remedy}.") for remedy in sampled.remedies)]
    elif plan.sampled.unknowns and plan.method == "laplace":
        names = listed(each.name for each in plan.sampled.unknowns)
        notes.append(
            Note("Approximate", f"The posterior of {names} is replaced by a Normal with the curvature of its peak.")
        )
    elif plan.sampled.unknowns:
        from jigo.planner.standardised import unstandardised

        form = unstandardised(plan.sampled, plan.method)
        effects = group_effects(form.joint) if plan.method == "auto" else ()
        notes += form.notes()
        sampler = {"gibbs": "Gibbs sweeps", "metropolis": "Metropolis"}.get(plan.method, "NUTS")
        if plan.method != "gibbs" and any(each.distribution.discrete for each in plan.sampled.unknowns):
            sampler += ", with Gibbs steps for the discrete unknowns"
        elif plan.method == "auto":
            sampler += ", or by independence steps if it proves close to Normal"
        notes += sampling_notes(Density(plan.sampled), sampler, dict.fromkeys(each.value for each in effects))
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
            f"{sampled.chains.name}: {shape[0]} chain{'s' * (shape[0] != 1)} of {shape[1]:,} draws, "
            f"{divergent:,} divergent; R-hat at most {rhat:.3f}, at least {ess:,.0f} effective draws."
        )
        if not sampled.verdict.passes:
            lines.append(f"FAILED ITS CHECKS, so do not rely on these figures: {sampled.verdict.complaint}.")
    if solution.approximation:
        lines.append(str(solution.approximation))
    if invalid := invalid_evaluations(solution):
        lines.append(invalid)
    return lines or ["Exact: nothing was approximated. Draws, where they are needed, are independent."]


def invalid_evaluations(solution: Solution) -> str:
    """A warning, if a solver met parameters that were outside their domains."""
    found = [(part.invalid, part.density.joint) for part in solution.integrated]
    found += [(solution.sampled.verdict.invalid, solution.sampled.chains.joint)] if solution.sampled else []
    names = [factor.name for count, joint in found if count for factor in joint.factors if factor.guards_a_parameter]
    if not names:
        return ""
    return (
        f"A parameter of {listed(names)} was invalid in {sum(count for count, _ in found):,} evaluations. Such values "
        "count as impossible, which truncates the prior. If that is not meant, keep the parameter in its domain."
    )
