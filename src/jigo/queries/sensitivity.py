"""Which priors a posterior is sensitive to, by power-scaling (Kallioinen, Paananen, Bürkner and Vehtari, 2024).

Raise a prior to the power α. The derivative of any posterior mean in log α is then its covariance with the log
prior, so no refit is needed. Where the paper takes a distance between cdfs, this takes the change in the mean
and spread of each unknown's normal scores, which no reparameterisation alters and no heavy tail upsets.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields

import numpy as np
from scipy.special import ndtri

from jigo import expr as ex
from jigo.display import Grid
from jigo.errors import JigoError
from jigo.expr import Axes, Expr
from jigo.model import Joint, Variable
from jigo.model.labelled import element_name
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.marginals import with_plenty
from jigo.posterior.model_fit import Fit, require_passed
from jigo.posterior.ranking import mid_ranks
from jigo.posterior.report import Report

# A prior matters if doubling its weight moves a posterior by this many sds, or narrows it by this share.
NOTABLE = 0.1
# The chance of finding a conflict with a prior from which the truth was drawn.
FALSE_ALARM = 0.05
# Below this share of a posterior's precision, or this near to all of it, a prior's weight is too noisy to divide by.
LEAST_WEIGHT = 0.005
BATCHES = 20


@dataclass(frozen=True)
class Influence:
    """What doubling a prior's weight does, to first order, to `unknown`, which is the one that it affects most.

    `shift` is in posterior sds, and `spread` is the change in the log of the sd. `error` is that of either.
    """

    prior: str
    unknown: str
    shift: float
    spread: float
    error: float
    reading: str


class Sensitivity(Report):
    """`report[name]` is a prior's Influence. `sensitive` names the priors that matter, `conflicts` among them."""

    def __init__(self, fit: Fit) -> None:
        require_passed(fit)
        self._is_approximate = fit.graph.is_approximate
        joint = fit.joint
        priors = [each for each in joint.unknowns if each.value.size and not _is_population(each, joint)]
        unknowns = [each for each in joint.unknowns if each.value.size]
        graph = with_plenty(fit.graph, [each.value for each in unknowns], copies=32) if unknowns else fit.graph
        scores = {each: _normal_scores(graph.draws(each.value, each.axes)) for each in unknowns}
        self._rows = {each.name: _influence(each, graph, scores) for each in priors}
        self.sensitive = [name for name, each in self._rows.items() if each.reading != "little influence"]
        self.conflicts = [name for name, each in self._rows.items() if each.reading == "conflicts with the data"]

    def __getitem__(self, name: str) -> Influence:
        if name not in self._rows:
            raise JigoError(f"There is no prior {name!r} here. Those of {', '.join(self._rows) or 'none'} were scaled.")
        return self._rows[name]

    def to_dict(self) -> dict[str, list]:
        return {field.name: [asdict(each)[field.name] for each in self._rows.values()] for field in fields(Influence)}

    def _grid(self) -> Grid:
        rows = [
            [each.prior, each.unknown, f"{each.shift:+z.2f}", f"{each.spread:+z.0%}", each.reading]
            for each in self._rows.values()
        ]
        notes = ["A conflict is a prior that lies far from what the data say. Check both."] * bool(self.conflicts)
        notes += ["APPROXIMATE (Laplace), as the fit is."] * self._is_approximate
        headers = ["prior", "affects most", "shift in sds", "change in sd", "reading"]
        return Grid(headers, rows, "What doubling the weight of each prior does to the posterior", notes)


def _is_population(variable: Variable, joint: Joint) -> bool:
    """Whether its distribution is learnt from the data, as that of group effects is. Scaling by the noise is not."""
    seen = frozenset().union(*(each.parents for each in joint.without(joint.unknowns)))
    return not variable.parents <= seen


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Shaped (draw, element), with mean 0 and sd 1 unless constant. Equal values get equal scores."""
    ranks, _ = mid_ranks(np.ascontiguousarray(draws.reshape(len(draws), -1).T))
    table = ndtri(np.arange(1, 2 * len(draws)) / (2 * len(draws)))  # for the ranks 1, 1½, 2, …
    scores = table[(2 * ranks - 2).astype(np.intp)]
    scores -= scores.mean(1, keepdims=True)
    return (scores / scores.std(1, keepdims=True).clip(1e-9)).T


def _derivatives(z: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """By element: d(mean)/d(log α), d(log sd)/d(log α), and the larger of their errors, by batch means."""
    parts = zip(np.array_split(z, BATCHES), np.array_split(log_prior - log_prior.mean(0), BATCHES), strict=True)
    batches = np.array([[(x * p).mean(0), ((x * x - 1) * p).mean(0) / 2] for x, p in parts])
    return np.vstack([batches.mean(0), batches.std(0, ddof=1).max(0) / math.sqrt(BATCHES)])


def _influence(prior: Variable, graph: DrawGraph, scores: dict[Variable, np.ndarray]) -> Influence:
    term = prior.term()
    by_label = _finite_draws(term.log_density, term.axes, graph)
    own = _derivatives(scores[prior], by_label.repeat(prior.value.size // by_label.shape[1], axis=1))
    total = by_label.sum(1, keepdims=True)
    # Along a long plate the other labels' terms are mostly noise, so each label's own is a candidate too.
    found = [(each, _derivatives(z, total)) for each, z in scores.items()] + [(prior, own)]
    noise = -ndtri(FALSE_ALARM / 2 / sum(z.shape[1] for z in scores.values()))
    size, name, derivatives = max(_largest(found, noise), key=lambda each: each[0])
    shift, spread, error = (math.log(2) * derivatives).tolist()
    # A power of a skewed prior drifts to one side even with no data, and its power in free coordinates to the other.
    freed = own + _derivatives(scores[prior], _finite_draws(_log_stretch(prior), prior.axes, graph)) * [[1], [1], [0]]
    if np.any(_conflicts(own) & _conflicts(freed) & (own[0] * freed[0] > 0)) and not prior.distribution.discrete:
        reading = "conflicts with the data"
    else:
        reading = "shapes the posterior" if size * math.log(2) > NOTABLE else "little influence"
    return Influence(prior.name, name, shift, spread, error, reading)


def _finite_draws(log: Expr, axes: Axes, graph: DrawGraph) -> np.ndarray:
    """Shaped (draw, element). One that rounded on to the end of its range counts as the most extreme of the rest."""
    draws = graph.draws(log, axes).reshape(graph.count, -1)
    finite = np.where(np.isfinite(draws), draws, np.nan)
    return np.nan_to_num(draws.clip(np.fmin.reduce(finite), np.fmax.reduce(finite)))


def _log_stretch(variable: Variable) -> Expr:
    """The log Jacobian of the log or logit that frees it, up to a constant."""
    ends = map(ex.as_expr, variable.distribution.support())
    return sum((ex.where(abs(end) < np.inf, ex.log(abs(variable.value - end)), 0) for end in ends), ex.ZERO)


def _largest(found: list[tuple[Variable, np.ndarray]], noise: float) -> Iterator[tuple[float, str, np.ndarray]]:
    """For each unknown, the element with the greatest effect once so many errors are taken off."""
    for variable, derivatives in found:
        sizes = np.abs(derivatives[:2]).max(0) - noise * derivatives[2]
        k = int(sizes.argmax())
        place = list(map(int, np.unravel_index(k, ex.shape_of(variable.axes))))
        yield sizes[k], element_name(variable.name, variable.axes, place) if place else variable.name, derivatives[:, k]


def _conflicts(own: np.ndarray) -> np.ndarray:
    """By element, whether prior and likelihood lie further apart than their widths allow.

    For Normals, where the prior has the share w of the precision, the derivatives are −w/2 for the log sd and
    z·√(w·(1 − w)) for the mean, where z is the estimate's z-score under the prior predictive distribution.
    """
    shift, spread, error = own
    weight = (-2 * spread).clip(LEAST_WEIGHT, 1 - LEAST_WEIGHT)
    pull = np.abs(shift) - 2 * error
    is_far = pull > -ndtri(FALSE_ALARM / 2 / len(shift)) * np.sqrt(weight * (1 - weight))
    return is_far & (pull * math.log(2) > NOTABLE)
