"""How a procedure behaves over repeated data: risk, coverage and Bayes risk.

An experiment is a function from the true value to the data's distribution, with `size=` for a
sample of several draws. Or it is a model, with `data=` for its predictors (or `size=` rows), `of=`
for the unknown that is estimated and `values=` for others that are fixed; the rest follow their priors.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from jigo.distributions import Univariate
from jigo.distributions.arguments import checked, checked_number
from jigo.distributions.parameters import REAL, Domain
from jigo.errors import JigoError, JigoWarning
from jigo.model import Model
from jigo.posterior.arguments import seed_sequence
from jigo.procedures.averaging import Averager
from jigo.procedures.experiments import DistributionExperiment, Experiment
from jigo.procedures.models import ModelExperiment
from jigo.procedures.outcomes import NEGLECTED
from jigo.procedures.performance import Performance
from jigo.procedures.scoring import Estimator, IntervalRule, Procedure

_SIMULATIONS = Domain("a whole number from 2 to 10,000,000", 2, 1e7, True, True, whole=True)
_SIZE = Domain("a whole number from 1 to 100,000,000", 1, 1e8, True, True, whole=True)


def risk(
    experiment: Any,
    estimator: Callable[[Any], Any],
    at: Any,
    loss: Any = "squared",
    *,
    size: int | None = None,
    data: Any = None,
    of: str | None = None,
    values: Any = None,
    simulations: int | None = None,
    seed: Any = None,
) -> Performance:
    """The expected loss of estimator(data) at each true value in `at`.

    The experiment is a function such as `lambda p: jg.Binomial(20, p)`, or a model. The risk is a
    sum over the outcomes where those are few, and is otherwise simulated.
    """
    source = _experiment(experiment, size, data, of, values)
    return _measure("risk", source, Estimator(estimator, loss), _truths(at), simulations, seed)


def coverage(
    experiment: Any,
    interval: Callable[[Any], Any],
    at: Any,
    *,
    size: int | None = None,
    data: Any = None,
    of: str | None = None,
    values: Any = None,
    simulations: int | None = None,
    seed: Any = None,
) -> Performance:
    """The chance that interval(data) holds the true value, at each one in `at`. The rest is as in `risk`."""
    source = _experiment(experiment, size, data, of, values)
    return _measure("coverage", source, IntervalRule(interval), _truths(at), simulations, seed)


def bayes_risk(
    experiment: Any,
    estimator: Callable[[Any], Any],
    prior: Univariate | None = None,
    loss: Any = "squared",
    *,
    size: int | None = None,
    data: Any = None,
    of: str | None = None,
    values: Any = None,
    simulations: int | None = None,
    seed: Any = None,
) -> Performance:
    """The `risk`, averaged over true values from `prior`. For a model, that is by default its own."""
    if prior is not None and not (
        isinstance(prior, Univariate) and prior.proper and not prior.batch_shape and not prior.has_labels
    ):
        raise JigoError(
            f"The prior is {prior!r}, but must be a proper distribution of one number, such as jg.Beta(1, 1)."
        )
    source = _experiment(experiment, size, data, of, values, prior)
    return _measure("Bayes risk", source, Estimator(estimator, loss), None, simulations, seed)


def _experiment(given: Any, size: Any, data: Any, of: Any, values: Any, prior: Univariate | None = None) -> Experiment:
    size = None if size is None else int(checked_number(size, "size", _SIZE))
    if isinstance(given, Model):
        return ModelExperiment(given, size, data, of, values, prior)
    if any(each is not None for each in (data, of, values)):
        raise JigoError("data=, of= and values= are for a model. Leave them out, or decorate the model with @jg.model.")
    return DistributionExperiment(given, size, prior)


def _truths(at: Any) -> np.ndarray:
    truths = checked(at, "at", REAL)
    if truths.ndim > 1 or not truths.size:
        raise JigoError(f"at has shape {truths.shape}, but must be one true value or a list of them.")
    return truths


def _measure(
    measure: str, source: Experiment, procedure: Procedure, truths: np.ndarray | None, simulations: Any, seed: Any
) -> Performance:
    count = source.SIMULATIONS if simulations is None else int(checked_number(simulations, "simulations", _SIMULATIONS))
    averager = Averager(source, procedure, count, seed_sequence(seed))
    # The procedure meets extreme data on purpose, so its warnings become one note.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", JigoWarning)
        found = [averager.over_prior()] if truths is None else [*map(averager.at, truths.ravel().tolist())]
    values, errors, methods = zip(*found, strict=True)
    notes = {
        "exact": f"Exact: a sum over the outcomes, but for tails of probability under {NEGLECTED:g}.",
        "quadrature": f"A sum over the outcomes, integrated over the prior with an error of about {max(errors):.1g}.",
        "monte carlo": f"From {count:,} simulated sets of data; mcse is the standard error that this leaves.",
    }
    method = max(methods, key=list(notes).index)
    warned = [f"The {procedure.NAME} warned on some data: {each.message}" for each in caught[:1]]
    at = truths if truths is None or truths.ndim else float(truths)
    value, error = (np.array(each) if isinstance(at, np.ndarray) else each[0] for each in (values, errors))
    return Performance(measure, source.name, at, value, error, method, [notes[method], *warned])
