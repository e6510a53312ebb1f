"""How far a posterior is from the Bernstein–von Mises Normal: the maximum-likelihood estimate and its error."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from jigo import expr as ex
from jigo.diagnostics import diagnose
from jigo.display import Grid, format_number
from jigo.engine.laplace_fit import differences
from jigo.errors import JigoError
from jigo.model import BoundModel
from jigo.posterior.by_label import element_text
from jigo.posterior.drawing import runs
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.model_fit import Fit, marginals_of, require_passed
from jigo.posterior.report import MOST_SHOWN, Report, left_out
from jigo.queries.large_sample.counting import counts_trials, irregularity, sample_size
from jigo.queries.large_sample.mle import LikelihoodMode, elements, likelihood_mode
from jigo.queries.predict.log_predictive import likelihood_by_row
from jigo.storage.updating.updating import with_rows

# The greatest gap between the two distribution functions, and where it is sought, in standard errors.
MOST_DISTANCE, PLACES = 0.05, np.linspace(-3, 3, 25)
# Standard errors between an estimate and the end of its range.
LEAST_ROOM = 3
# A sample is small with fewer observations than the first, or fewer effective rows behind a sandwich sd (White, 1982).
FEWEST, FEWEST_EFFECTIVE = 30, 5
# The largest ratio of sandwich sd to posterior sd that passes, and the chance that noise alone fails some element.
MOST_RATIO, FALSE_ALARM = 1.1, 0.003


class Normality(Report):
    """For each unknown by name: `holds`, whether a credible interval may be read as a confidence interval.

    `distance` is the greatest gap between the posterior's distribution function and the Normal's. `sandwich` is the
    sd that the estimate has if rows are independent, even under a wrong model. It is NaN where too few rows bear on it.
    """

    def __init__(self, fit: Fit, rows: Any) -> None:
        bound = with_rows(fit.bound, fit.record, rows, "A check of normality")
        if reason := irregularity(bound.joint):
            raise JigoError(
                f"No credible interval here need be a confidence interval, since {reason}. "
                "Measure the coverage with jg.coverage."
            )
        if fit.graph.is_approximate:
            raise JigoError('This fit is Normal by construction. Fit again without method="laplace".')
        require_passed(fit)
        mode = likelihood_mode(fit) if bound is fit.bound else LikelihoodMode(bound.joint, fit.graph)
        size, _ = sample_size(bound)
        errors = np.where(mode.is_regular, mode.errors, np.nan)
        quantities = [marginals_of(fit, each.name) for each in mode.unknowns]
        centres, spreads = mode.by_name(mode.estimates).values(), mode.by_name(errors).values()
        figures = [_marginal(*each) for each in zip(quantities, centres, spreads, strict=True)]
        sd, distance, noise, room = np.concatenate([np.zeros((4, 0)), *figures], axis=1)
        with np.errstate(all="ignore"):
            sandwich, sandwich_noise, effective = _sandwich(bound, mode)
            gap = np.log(sandwich / sd)
            is_told = (effective >= FEWEST_EFFECTIVE) & (sandwich > 1e-3 * sd)
            allowed = -ndtri(FALSE_ALARM / 2 / max(len(sd), 1)) * np.hypot(sandwich_noise, noise)
            # A strong prior also narrows the posterior, which is no fault of the model.
            least = np.minimum(np.abs(gap), np.abs(np.log(sandwich / errors)))
            differs = (least > np.maximum(allowed, np.log(MOST_RATIO))) & (is_told | (gap > 0))
        is_totalled = all(map(counts_trials, bound.joint.observations))
        verdicts = {
            "yes: it is a constant": errors == 0,
            "no: the likelihood has no smooth peak": ~mode.is_regular,
            "no: near a boundary": room < LEAST_ROOM * errors,
            "no: the sandwich sd differs": differs & (size >= FEWEST),
            "no: small sample": (size < FEWEST) | ~(is_told | is_totalled),
            "no: far from the Normal": ~(distance <= MOST_DISTANCE + noise),
            "yes, if trials are independent": ~is_told,
        }
        verdict = np.select(list(verdicts.values()), list(verdicts), "yes")
        sandwich = np.where(mode.is_regular & (is_told | differs), sandwich, np.nan)
        estimates = np.where(mode.is_regular, mode.estimates, np.nan)
        columns = {"estimate": estimates, "error": errors, "sd": sd, "sandwich": sandwich, "distance": distance}
        self._name = bound.model.name
        self._columns = elements(mode.unknowns) | {k: x.tolist() for k, x in (columns | {"verdict": verdict}).items()}
        self.distance, self.sandwich = mode.by_name(distance), mode.by_name(sandwich)
        self.holds = {name: x > 0 for name, x in mode.by_name(np.char.startswith(verdict, "yes")).items()}

    def to_dict(self) -> dict[str, list]:
        return dict(self._columns)

    def _grid(self) -> Grid:
        rows = [
            [element_text(name, label), *("–" if np.isnan(x) else format_number(x) for x in figures), verdict]
            for name, label, *figures, verdict in zip(*self._columns.values(), strict=True)
        ]
        if len(rows) > MOST_SHOWN:
            rows.sort(key=lambda row: row[-1].startswith("yes"))
        notes = left_out(len(rows))
        if any("sandwich" in row[-1] for row in rows):
            notes.append("Where the sandwich sd differs, the model has the spread of the data wrong. Widen the family.")
        headers = ["", "estimate", "std. error", "posterior sd", "sandwich sd", "distance", "a confidence interval?"]
        return Grid(headers, rows[:MOST_SHOWN], f"Posterior of {self._name}, against its large-sample Normal", notes)


def _marginal(quantity: Marginals, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """For each element: its sd, its distance, the Monte Carlo noise in those, and the room to its nearer bound."""
    places = PLACES.reshape(-1, *(1 for _ in quantity.shape))
    below = quantity.ask("cdf", np.nan_to_num(centre + spread * places))
    distance = np.where(np.isnan(spread), np.nan, np.abs(below - ndtr(places)).max(0))
    noise = np.nan_to_num(diagnose(quantity.draws()).ess_bulk ** -0.5) if quantity.method == "monte carlo" else 0
    lower, upper = quantity.graph.ends(quantity.value.expr, quantity.value.axes)
    figures = np.broadcast_arrays(quantity.sd(), distance, noise, np.minimum(centre - lower, upper - centre))
    return np.reshape(figures, (4, -1))


def _sandwich(bound: BoundModel, mode: LikelihoodMode) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each element: the sandwich sd, the standard error of its log, and the effective number of rows in it.

    A row's influence on the estimate is its score times the inverse curvature. Their squares add up to the variance.
    """
    (terms, rows), is_smooth = likelihood_by_row(bound), mode.normal.is_smooth
    values = mode.density.unknowns_at(mode.normal.nudged()[np.tile(is_smooth, 2)])
    squares, fourths = np.zeros((2, len(mode.errors)))
    for _, some in runs(rows, 2 * len(mode.errors)) if is_smooth.any() else ():
        scores = differences(ex.evaluate(ex.restrict([terms], rows, some)[0], values, some.axes))
        influence = np.square(scores.T @ (mode.loadings[is_smooth] / mode.errors))
        squares, fourths = squares + influence.sum(0), fourths + np.square(influence).sum(0)
    count = max((each.axes[0].size for each in bound.joint.observations), default=0)
    effective = squares**2 / fourths
    return mode.errors * np.sqrt(squares * count / max(count - mode.dimension, 1)), 0.5 / np.sqrt(effective), effective
