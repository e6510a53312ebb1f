"""From warmed-up chains to a `Part` whose draws have passed every check, or to the `Fault` that they failed."""

from __future__ import annotations

from dataclasses import replace

from jigo.engine.faults import Fault
from jigo.engine.part import Budget, Part
from jigo.engine.parts import SampledPart
from jigo.engine.problem import Problem
from jigo.engine.retry import Chains, until_it_passes

FOR_DIAGNOSIS = 100  # draws of a fit that is sure to be refused


def checked(problem: Problem, chains: Chains, budget: Budget) -> Part | Fault:
    survey, form = problem.survey, problem.form
    count = min(budget.draws, FOR_DIAGNOSIS) if budget.check and survey.fault else budget.draws
    found = until_it_passes(chains, count, budget.check, lambda x, run: survey.judge(x, run, form.as_declared(x)))
    part = SampledPart(replace(found, values=form.as_declared(found.values), survey=survey))
    verdict = found.verdict
    return Fault(verdict.fault, verdict.complaint, verdict.remedy, part) if verdict.fault and budget.check else part
