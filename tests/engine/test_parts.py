"""Every solver's result answers the same questions, and the answers agree with the conjugate formulas."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg
from jigo.engine import solve
from jigo.model import Joint, bind
from jigo.planner import Density, Plan, Rewrite
from jigo.posterior.draw_graph import DrawGraph

EXACT = stats.gamma(2 + 400, scale=1 / 2)
LOG_EVIDENCE = stats.nbinom.logpmf(400, 2, 1 / 2)


@jg.model
def demand(orders):
    jg.observe(orders, jg.Poisson(jg.prior("rate", jg.Gamma(2, rate=1))))


@pytest.mark.parametrize("solver", ["quadrature", "nuts", "metropolis", "gibbs", "laplace"])
def test_a_part_gives_draws_a_log_integral_and_notes(solver):
    joint, (for_solver, for_graph, for_integral) = (
        bind(demand, {"orders": 400}).joint,
        np.random.SeedSequence(0).spawn(3),
    )
    if solver == "quadrature":
        plan = Plan("auto", Rewrite(joint), [Density(joint)], Joint(), ())
    else:
        plan = Plan(solver, Rewrite(joint), (), joint, ())
    [part], _ = solve(plan, 4, 1000, for_solver, check=True)

    graph = DrawGraph(joint.unknowns, for_graph, (4, 1000), parts=[part])
    draws = graph.draws(joint.unknowns[0].value, ())
    # Laplace's Normal sits at the mode of the log rate, log(shape / rate), and not at its mean.
    mean_of_log = np.log(EXACT.mean()) if part.is_approximate else special.digamma(402) - np.log(2)
    assert np.log(draws).mean() == approx(mean_of_log, abs=4 * graph.error_of_mean(np.log(draws)))
    found = part.log_integral(for_integral)
    assert found.value == approx(LOG_EVIDENCE, abs=4 * found.error + 1e-9) and found.error < 0.05
    assert part.failure is None and part.is_approximate == (solver == "laplace")
    assert part.notes() and part.accuracy() and all(note.code for note in (*part.notes(), *part.accuracy()))
