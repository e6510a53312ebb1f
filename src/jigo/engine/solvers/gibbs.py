"""Gibbs sweeps: between steps of NUTS where some unknowns are discrete, or alone if they are asked for."""

from __future__ import annotations

from jigo.engine.checked import beyond_one_chain, checked
from jigo.engine.faults import Fault, FaultCode
from jigo.engine.part import Budget, Part
from jigo.engine.problem import Problem


def suits(problem: Problem) -> bool:
    return problem.method == "gibbs" or problem.has_discrete


def solve(problem: Problem, budget: Budget) -> Part | Fault:
    if (flaw := beyond_one_chain(problem)) and not budget.is_last:
        return flaw
    flaw = flaw if flaw and flaw.code is FaultCode.TOO_MANY_MODES else None
    is_mixed = any(each.dimension and not each.distribution.discrete for each in problem.joint.unknowns)
    # Each is imported late, as it loads machine code.
    if is_mixed and problem.method in ("auto", "nuts"):
        from jigo.engine.gibbs.alternating import AlternatingChains

        return checked(problem, AlternatingChains(problem, budget.chains), budget, flaw=flaw)
    from jigo.engine.gibbs.sweeping import GibbsChains

    return checked(problem, GibbsChains(problem, budget.chains), budget, flaw=flaw)
