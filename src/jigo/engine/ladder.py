"""The solvers, in the order in which they are tried. One that cannot vouch for its answer hands over to the next."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from jigo.engine.faults import Fault
from jigo.engine.impropriety import refuse_infinite_mass
from jigo.engine.part import Budget, Part
from jigo.engine.parts import sampled_in
from jigo.engine.problem import Problem
from jigo.engine.solvers import gibbs, independence, mixture_prior, nuts, tempering
from jigo.limits import MOST_NUMBERS
from jigo.planner import Note, listed


class Solver(NamedTuple):
    """`suits` is a quick look at the problem. A solver that does not suit it is passed over in silence."""

    name: str
    code: str
    suits: Callable[[Problem], bool]
    solve: Callable[[Problem, Budget], Part | Fault]


def _by_block(problem: Problem, budget: Budget) -> Part | Fault:
    from jigo.engine.block import solver  # it loads SciPy's sparse matrices, and more machine code

    return solver.solve(problem, budget)


# Closed forms and quadrature come before these, and leave them only what they could not solve.
LADDER: Sequence[Solver] = (
    Solver("Centring by component", "mixture_prior", mixture_prior.suits, mixture_prior.solve),
    Solver("Gaussian block", "block", lambda problem: problem.block is not None, _by_block),
    Solver("Independence steps", "independence", independence.suits, independence.solve),
    Solver("NUTS", "nuts", nuts.suits, nuts.solve),
    Solver("Gibbs steps", "gibbs", gibbs.suits, gibbs.solve),
    Solver("Tempering", "tempering", tempering.suits, tempering.solve),
)


def descend(problem: Problem, budget: Budget) -> tuple[Part, list[Note]]:
    """The first part that passes its checks or, if none does, the last that was made. The notes say what was tried."""
    if not all(each.distribution.proper for each in problem.joint.unknowns):
        refuse_infinite_mass(problem.compiled, problem.new_random())
    names, notes, part = listed(each.name for each in problem.joint.unknowns), list[Note](), None
    for rung, solver in enumerate(LADDER):
        if not solver.suits(problem):
            continue
        size = sum(each.value.size for each in problem.joint.unknowns)
        if part and budget.chains * budget.draws * size > MOST_NUMBERS:
            break
        if problem.block and solver.solve is _by_block:  # it keeps every draw of only some of the block
            from jigo.engine.block.solver import WATCHED

            size -= max(problem.block[0].size - 2 * WATCHED, 0)
        budget.require_room(size)
        is_last = not any(each.suits(problem) for each in LADDER[rung + 1 :])
        found = solver.solve(problem, replace(budget, is_last=is_last))
        if isinstance(found, Part):
            part = found
            break
        part = found.part or part
        if not is_last:
            code = f"{solver.code}_{found.code}"
            notes.append(Note(solver.name, f"{names}: {found.complaint}.", taken=False, code=code))
    assert part is not None
    sampled = sampled_in([part])
    return part, [*(sampled.checks if sampled else ()), *notes]
