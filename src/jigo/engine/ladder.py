"""The solvers, in the order in which they are tried. One that cannot vouch for its answer hands over to the next."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from jigo.engine.checked import checked
from jigo.engine.faults import Fault
from jigo.engine.part import Budget, Part
from jigo.engine.problem import Problem
from jigo.planner import Note, listed


class Solver(NamedTuple):
    """`suits` is a quick look at the problem. A solver that does not suit it is passed over in silence."""

    name: str
    code: str
    suits: Callable[[Problem], bool]
    solve: Callable[[Problem, Budget], Part | Fault]


def _by_chains(problem: Problem, budget: Budget) -> Part | Fault:
    from jigo.engine.gibbs.sweeping import GibbsChains, MetropolisWithinGibbs
    from jigo.engine.kernel_chains import MetropolisChains
    from jigo.engine.nuts_chains import NutsChains
    from jigo.engine.planned_chains import PlannedChains

    make: Callable[..., object] = {"auto": PlannedChains, "nuts": NutsChains, "metropolis": MetropolisChains}.get(
        problem.method, GibbsChains
    )
    if problem.has_discrete and problem.method == "metropolis":
        make = MetropolisWithinGibbs
    elif problem.has_discrete and problem.method != "gibbs":
        from jigo.engine.gibbs.alternating import alternating_chains as make
    return checked(problem, make(problem.survey, budget.chains, problem.new_seed(), problem.progress), budget)  # type: ignore[arg-type]


# Closed forms and quadrature come before these, and leave them only what they could not solve.
LADDER: Sequence[Solver] = (Solver("Markov chains", "chains", lambda problem: True, _by_chains),)


def descend(problem: Problem, budget: Budget) -> tuple[Part, list[Note]]:
    """The first part that passes its checks or, if none does, the last that was made. The notes say what was tried."""
    solvers, notes, part = [each for each in LADDER if each.suits(problem)], list[Note](), None
    names = listed(each.name for each in problem.joint.unknowns)
    for solver in solvers:
        found = solver.solve(problem, replace(budget, is_last=solver is solvers[-1]))
        if isinstance(found, Part):
            part = found
            break
        part = found.part or part
        notes.append(Note(solver.name, f"{names}: {found.complaint}.", taken=False, code=f"{solver.code}_{found.code}"))
    assert part is not None
    return part, [*problem.survey.notes(), *notes]
