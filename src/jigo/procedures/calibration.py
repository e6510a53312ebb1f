"""Simulation-based calibration: whether fits of data simulated from the prior rank the truth uniformly.

Given its data, the truth is itself a draw from the posterior (Talts et al., 2018). The log likelihood is
ranked too, since a fit that ignored the data would rank each unknown rightly (Modrák et al., 2023).
"""

from __future__ import annotations

import warnings
from itertools import compress
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.api import Posterior, fit
from jigo.display import progress
from jigo.distributions.arguments import checked_number
from jigo.distributions.parameters import Domain
from jigo.errors import JigoError, JigoWarning
from jigo.model import Joint, Model, Variable
from jigo.model.binding import require_model
from jigo.posterior.arguments import seed_sequence
from jigo.posterior.by_label import element_labels, element_text
from jigo.procedures.models import require_observed
from jigo.procedures.uniformity import Calibration, Refusal, ranks_among
from jigo.queries.predict.simulation import Simulation, simulate
from jigo.tables import read

# A fit that passes its checks has 400 effective draws, so this many, evenly spaced, are as good as independent.
RANKED_DRAWS = 99
_SIMULATIONS = Domain("a whole number from 10 to 1,000,000", 10, 1e6, True, True, whole=True)
_FALSE_ALARM = Domain("a probability between 0 and 1", 0, 1, False, False)


def calibrate(
    model: Model,
    data: Any = None,
    *,
    method: str = "auto",
    simulations: int = 200,
    rows: int | None = None,
    chains: int = 4,
    draws: int = 1000,
    false_alarm: float = 0.01,
    seed: Any = None,
) -> Calibration:
    """Test that `jg.fit` gets this model right, on data simulated from its prior for the predictors in `data`.

    `rows` is as in `jg.simulate`, and `method`, `chains` and `draws` as in `jg.fit`. Right fits fail
    with a chance of at most `false_alarm`, over all quantities together.
    """
    _require_generative(model)
    count = int(checked_number(simulations, "simulations", _SIMULATIONS))
    false_alarm = checked_number(false_alarm, "false_alarm", _FALSE_ALARM)
    rng, ranks, refusals = np.random.default_rng(seed_sequence(seed)), [], []
    # The fits meet extreme data on purpose, so their warnings become one note.
    with progress() as report, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", JigoWarning)
        for done in range(count):
            report("calibrating", done, count)
            simulation = simulate(model, data, draws=1, seed=rng, rows=rows)
            table = simulation.table()
            try:
                posterior = fit(model, read(table, totals="keep"), seed=rng, chains=chains, draws=draws, method=method)
            except JigoError as error:
                refusals.append(Refusal(str(error), table, simulation.truth()))
            else:
                ranks.append(ranks_among(_truth_and_draws(simulation, posterior), rng))
    if len(ranks) < 2:
        raise JigoError(f"{len(refusals):,} of the {count:,} fits were refused. The first said: {refusals[0].reason}")
    names = [*(name for each in posterior.fit.joint.unknowns for name in _names(each)), "log likelihood"]
    title = f'Calibration of {model.name} with method="{method}"'
    warned = [f"Some fits warned: {each.message}" for each in caught[:1]]
    return Calibration(title, dict(zip(names, np.transpose(ranks), strict=True)), false_alarm, refusals, warned)


def _require_generative(model: Model) -> None:
    require_model(model)
    require_observed(model)
    if not (priors := [each for each in model.statements if each.kind == "prior"]):
        raise JigoError(f"{model.name} has no unknowns to calibrate. Declare one with jg.prior.")
    for each in priors:
        if each.distribution and not each.distribution.proper:
            raise JigoError(f"The prior of {each.name} is improper, so no truth can be drawn. Give it a proper one.")


def _truth_and_draws(simulation: Simulation, posterior: Posterior) -> np.ndarray:
    """A column for each quantity: the truth, and then the thinned draws."""
    joint, graph = posterior.fit.joint, posterior.graph
    kept = graph.thinned(RANKED_DRAWS)
    values, columns = {}, []
    for each in joint.unknowns:
        true = simulation.states.get(each.name) or simulation[each.name].marginals.value
        both = np.concatenate([simulation.graph.draws(true.expr, true.axes), graph.draws(each.value, each.axes)[kept]])
        values[each.value] = ex.align(both, each.axes, each.value.axes)
        columns.append(both[:, _is_ranked(each)])
    likelihood = ex.evaluate(Joint((), joint.observations).log_density(), values, ())
    return np.column_stack([*columns, np.broadcast_to(likelihood, len(kept) + 1)])


def _is_ranked(variable: Variable) -> np.ndarray:
    """Every element, but only one triangle of a correlation matrix."""
    every = np.ones(ex.shape_of(variable.axes), bool)
    return np.triu(every, 1) if variable.distribution.rank == 2 else every


def _names(variable: Variable) -> list[str]:
    labels = compress(element_labels(variable.axes), _is_ranked(variable).flat)
    return [element_text(variable.name, label) for label in labels]
