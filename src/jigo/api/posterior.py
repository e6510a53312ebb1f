"""What a fit gives back."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.engine import Earlier
from jigo.errors import ConvergenceError, JigoError, JigoWarning
from jigo.model import BoundModel, Labelled, Model
from jigo.posterior.arguments import seed_sequence
from jigo.posterior.chain_fit import ChainFit
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.model_fit import Fit, Settings, marginals_of, solved
from jigo.posterior.observed import Observed
from jigo.posterior.quantity import Quantity
from jigo.posterior.results import Results
from jigo.queries.explain.accuracy import accuracy_notes, invalid_evaluations
from jigo.storage.updating import Batch, Record, record_of
from jigo.storage.updating.updating import bound_after, earlier_draws

# Each method imports its own query, to keep the others out of the time to a first answer.
if TYPE_CHECKING:
    from jigo.queries.evidence.bayes_factor import BayesFactor
    from jigo.queries.evidence.hypothesis import Evidence, Hypothesis
    from jigo.queries.explain.explanation import Explanation
    from jigo.queries.explain.shrinkage import Shrinkage
    from jigo.queries.large_sample.bic import BIC
    from jigo.queries.large_sample.mle import MaximumLikelihood
    from jigo.queries.large_sample.normality import Normality
    from jigo.queries.loo.lfo import LFO
    from jigo.queries.loo.loo import LOO
    from jigo.queries.predict.log_predictive import LogPredictive
    from jigo.queries.predict.prediction import Prediction
    from jigo.queries.predict.predictive_check import Check, Statistic
    from jigo.queries.sensitivity import Sensitivity
    from jigo.reasoning import Derivation


class Posterior(Results):
    """`post[name]` is the Quantity of an unknown or of a derived quantity. `result` is the record behind it."""

    def __init__(self, result: Fit | ChainFit) -> None:
        names = result.bound.reported if isinstance(result, Fit) else [each.name for each in result.joint.unknowns]
        super().__init__(list(names), result.graph, Observed(result.bound) if isinstance(result, Fit) else None)
        self.result = result

    @property
    def fit(self) -> Fit:
        """The result, for a query that needs a model."""
        if isinstance(self.result, ChainFit):
            raise JigoError(
                f"This needs a model and its data, and {self.result.method} was given only functions. Use the draws, "
                "the quantities and the summary, or write the model with @jg.model and call jg.fit."
            )
        return self.result

    @property
    def model(self) -> Model:
        return self.fit.bound.model

    @property
    def missing(self) -> dict[str, int]:
        """For each response, the rows in which it was missing. If it is a predictor too, `post[name]` holds those."""
        return dict(self.fit.bound.missing)

    @property
    def history(self) -> list[Batch]:
        """The tables that it was given, in order: each has an `.id`, or None, and a number of `.rows`."""
        return list(self.fit.record.batches)

    def update(self, rows: Any, seed: Any = None, batch: Any = None) -> Posterior:
        """The posterior of one fit to the earlier rows and these. A `batch` id that it has already is an error."""
        fit = self.fit
        bound, record = bound_after(self.model, fit.record, rows, batch)
        return fitted(bound, fit.settings, seed, record, partial(earlier_draws, fit.bound, fit.graph))

    @property
    def divergences(self) -> int:
        return sum(int(np.sum(part.statistics().get("diverging", 0))) for part in self.fit.parts)

    def map(self) -> dict[str, Any]:
        """The joint MAP: the unknowns where their density, on the scale on which they were declared, is greatest.

        Each is a float, or an array in label order.
        """
        from jigo.queries.joint_mode import map_estimate

        return map_estimate(self.fit)

    def most_likely_path(self, name: str) -> Any:
        """The likeliest sequence of a discrete `jg.Process`'s states, as an array in label order."""
        from jigo.queries.paths import most_likely_path

        return most_likely_path(self.fit, name)

    def predict(self, data: Any = None, seed: Any = None, plug_in: str | None = None) -> Prediction:
        """The responses on new rows, which need only the predictors. Separate calls have separate noise.

        `plug_in` takes the unknowns to be known, at their "map", "mean" or "median", for comparison.
        """
        from jigo.queries.predict.prediction import predict

        return predict(self.fit, data, seed, plug_in)

    def derive_prediction(
        self, response: str | list[str] | None = None, new: str | list[str] | None = None
    ) -> Derivation:
        """Why a prediction is the integral that it is, step by step. `new` names plates in which the row is new."""
        from jigo.reasoning import derive_prediction

        return derive_prediction(self.model, response or (), new or ())

    def log_predictive(self, data: Any, seed: Any = None, refits: int | None = None) -> LogPredictive:
        """The log density that the posterior gives to the responses of new rows: of each row, and of all together.

        A row that lies too far out for the fit takes a refit. `refits` is the most, with the defaults of `loo`.
        """
        from jigo.queries.predict.log_predictive import log_predictive

        return log_predictive(self.fit, data, seed, refits)

    def check(
        self,
        statistic: Statistic,
        response: str | None = None,
        by: Any = None,
        draws: int = 1000,
        seed: Any = None,
        rows: Any = None,
    ) -> Check:
        """Set `statistic(y)` of the fitted rows against its values on replicates of those rows.

        Rows in which the response is missing are left out of both. `by`, a column of the fitted
        table, takes the statistic within each of its groups. `rows` is that table, if only statistics were kept.
        """
        from jigo.queries.predict.predictive_check import check

        return check(self.fit, statistic, response, by, draws, seed, rows)

    def log_evidence(self, given: Quantity | None = None) -> Evidence:
        """The log marginal likelihood, with its `.error` and `.method`. `given` holds the prior to an event."""
        from jigo.queries.evidence.hypothesis import log_evidence

        return log_evidence(self.fit, given)

    def bayes_factor(self, hypothesis: Quantity, against: Any = None) -> BayesFactor:
        """For an event such as `post["b"] > 0` or `post["b"] == 0`, against its opposite, another event or a fit."""
        from jigo.queries.evidence.bayes_factor import BayesFactor

        whole = hypothesis_of(self)
        first = whole.given(hypothesis)
        if isinstance(against, Quantity):
            return BayesFactor(first, whole.given(against))
        return BayesFactor(first, first.opposite() if against is None else hypothesis_of(against))

    def mle(self) -> MaximumLikelihood:
        """The maximum-likelihood fit, with its `.estimates` and standard `.errors`."""
        from jigo.queries.large_sample.mle import mle

        return mle(self.fit)

    def bic(self) -> BIC:
        """−2 log L̂ + k log n, which converts with float()."""
        from jigo.queries.large_sample.bic import BIC

        return BIC(self.fit)

    def normality(self, rows: Any = None) -> Normality:
        """For each unknown, whether a credible interval may be read as a confidence interval."""
        from jigo.queries.large_sample.normality import Normality

        return Normality(self.fit, rows)

    def loo(self, by: Any = None, refits: int | None = None, rows: Any = None) -> LOO:
        """How well each row is predicted by all the others. `by`, a column of the fitted table, leaves out its groups.

        `refits` is the most that may be made: by default 100 if each runs a sampler, and else 1,000.
        `rows` is the fitted table, if only statistics were kept.
        """
        from jigo.queries.loo.loo import loo

        return loo(self.fit, by, refits, rows)

    def lfo(self, ahead: int = 1, start: Any = None, time: Any = None, rows: Any = None) -> LFO:
        """How well each row is predicted from the past alone: from the rows of `ahead` steps before, and earlier.

        `start` is the first step to be predicted: by default that of the later half, or of the last 100.
        `time`, a column of the fitted table, orders the rows of a model that has no timeline. `rows` is as in `loo`.
        """
        from jigo.queries.loo.lfo import lfo

        return lfo(self.fit, ahead, start, time, rows)

    def sensitivity(self) -> Sensitivity:
        """Which priors the posterior is sensitive to, and which of them conflict with the data."""
        from jigo.queries.sensitivity import Sensitivity

        return Sensitivity(self.fit)

    def explain(self) -> Explanation:
        """Each step that was taken or declined, and how accurate the answer is."""
        from jigo.queries.explain.explanation import explain

        return explain(self.fit)

    def shrinkage(self, name: str) -> Shrinkage:
        """For each group of a hierarchy: its raw estimate, its pooled one, and the weight on the population."""
        from jigo.queries.explain.shrinkage import shrinkage

        return shrinkage(self.fit, self[name].name)

    def plot(self, name: str | None = None, kind: str | None = None, **options: Any) -> Any:
        """A Matplotlib Figure of one variable, or of the first few.

        `kind` is "overview", "density", "intervals", "shrinkage", "trace", "timeline", "bands" (which `x=` implies)
        or "updates" (which `earlier=`, a list of the earlier posteriors, implies).
        """
        from jigo.display.plots import plot_of
        from jigo.queries.plots import fit_kinds

        return plot_of(fit_kinds(self, self.result, name), kind, "a posterior", **options)

    def report(self, path: str | os.PathLike) -> None:
        """Write one self-contained HTML page: the answer, plots, priors, method and checks, but no rows."""
        from jigo.queries.html_report import report_fit

        report_fit(self, self.result, path)

    def save(self, path: str | os.PathLike) -> None:
        """Write the model, its data or their statistics, and the results to one file, which `jg.load` reads."""
        from jigo.storage.saving.contents import save

        save(self.result, path)

    def __reduce__(self) -> tuple:
        from jigo.storage.saving.contents import contents_of

        return _unpickled, (contents_of(self.result),)

    def to_arviz(self, groups: Collection[str] | None = None, rows: Any = None) -> Any:
        """An xarray.DataTree in ArviZ's layout, with these `groups`: by default, all that the fit has.

        `rows` is the fitted table, if only statistics were kept.
        """
        from jigo.queries.to_arviz import chains_tree, data_tree

        return data_tree(self.fit, groups, rows) if isinstance(self.result, Fit) else chains_tree(self.result)

    def _marginals(self, name: str) -> Marginals:
        if name in self.model.responses and name not in self.fit.bound.reported:
            raise self._no_such(name, f'It was observed. For new values of it, use post.predict(rows)["{name}"].')
        if name not in self.fit.bound.reported:
            raise self._no_such(name)
        return marginals_of(self.fit, name)

    @property
    def about(self) -> tuple[str, list[str]]:
        rows, imputed = self.fit.bound.layout.axes["row"].size, self.fit.bound.imputed
        notes = [
            f"{name} is missing in {count:,} row{'s' * (count != 1)}, "
            + ("where it is an unknown." if name in imputed else f"which add{'s' * (count == 1)} nothing about it.")
            for name, count in self.missing.items()
            if count
        ]
        title = f"Posterior of {self.model.name}, from {rows:,} row{'s' * (rows != 1)}"
        return title, [*(note.text for note in accuracy_notes(self.fit)), *notes]


class ChainPosterior(Posterior):
    """What `jg.metropolis` and `jg.gibbs` return. An array's elements are labelled 0, 1, 2, …"""

    result: ChainFit

    @property
    def acceptance_rate(self) -> float:
        """The share of proposals that were accepted after burn-in. A Gibbs sweep accepts them all."""
        return self.result.acceptance_rate

    @property
    def divergences(self) -> int:
        return 0

    def explain(self) -> Explanation:
        """How the chains moved, what was tried, and how far the checks go."""
        from jigo.queries.explain.explanation import explain_chains

        return explain_chains(self.result)

    def _marginals(self, name: str) -> Marginals:
        for variable in self.result.joint.unknowns:
            if variable.name == name:
                return Marginals(Labelled(variable.value, variable.axes, name), self.graph)
        raise self._no_such(name)

    @property
    def about(self) -> tuple[str, list[str]]:
        return f"Posterior by {self.result.method}", [note.text for note in self.result.accuracy()]


def fitted(
    bound: BoundModel, settings: Settings, seed: Any, record: Record | None = None, earlier: Earlier | None = None
) -> Posterior:
    """Solved, and refused if it failed its checks. `record` is what was bound, unless that was a plain table."""
    posterior = Posterior(fit := solved(bound, record or record_of(bound), settings, seed_sequence(seed), earlier))
    for part in fit.parts:
        if settings.check and (failure := part.failure):
            raise ConvergenceError(
                f"The fit failed its checks after {fit.graph.shape[1]:,} draws in each chain: {failure.complaint}. "
                f"{failure.remedy} The draws are in this error's .posterior, for diagnosis only.",
                posterior,
                failure.fault,
            )
    if invalid := invalid_evaluations(fit):
        warnings.warn(invalid, JigoWarning, stacklevel=3)
    return posterior


def posterior_of(result: Fit | ChainFit) -> Posterior:
    return Posterior(result) if isinstance(result, Fit) else ChainPosterior(result)


def posterior_in(given: Any) -> Any:
    """That of an analysis, which goes wherever a posterior does. Anything else stays as it is."""
    return found if isinstance(found := getattr(given, "posterior", None), Posterior) else given


def hypothesis_of(given: Any) -> Hypothesis:
    """That of a posterior, or of the result of its `log_evidence`."""
    from jigo.queries.evidence.hypothesis import Evidence, Hypothesis

    if not isinstance(given := posterior_in(given), Posterior | Evidence):
        raise JigoError(
            f"This compares fits, as jg.fit gives them, but got a {type(given).__name__}. "
            'For a hypothesis within one fit, write post.bayes_factor(post["p"] > 0.1).'
        )
    return given.hypothesis if isinstance(given, Evidence) else Hypothesis.of(given.fit)


def _unpickled(contents: dict[str, Any]) -> Posterior:
    from jigo.storage.saving.contents import restore

    return posterior_of(restore(contents))
