"""What a fit gives back."""

from __future__ import annotations

import os
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jigo.display import Document
from jigo.engine import Solution
from jigo.errors import JigoError
from jigo.model import BoundModel, Model
from jigo.planner import Plan
from jigo.posterior.explaining.explanation import explanation, how_it_was_solved
from jigo.posterior.export import data_tree
from jigo.posterior.history import Batch, Record, record_of
from jigo.posterior.history.updating import bound_after, earlier_draws, with_rows
from jigo.posterior.quantity import Quantity
from jigo.posterior.results import Results
from jigo.posterior.seeds import seed_sequence
from jigo.posterior.world import World

# What only one or two methods need is imported by them, to keep it out of the time to a first answer.
if TYPE_CHECKING:
    from jigo.posterior.asymptotics import BIC, LargeSample, MaximumLikelihood, Normality
    from jigo.posterior.comparison import LOO
    from jigo.posterior.evidence import BayesFactor, Evidence
    from jigo.posterior.evidence.hypothesis import Hypothesis
    from jigo.posterior.evidence.sensitivity import Sensitivity
    from jigo.posterior.explaining.shrinkage import Shrinkage
    from jigo.posterior.predicting.checking import Check, Statistic
    from jigo.posterior.predicting.prediction import Prediction
    from jigo.posterior.predicting.scoring import LogPredictive
    from jigo.reasoning import Derivation


class Settings(NamedTuple):
    """How a fit was asked for, which its updates follow."""

    chains: int = 4
    draws: int = 1000
    method: str = "auto"
    check: bool = True


class Posterior(Results):
    """`post[name]` is the Quantity of an unknown or of a derived quantity."""

    _settings = Settings()

    def __init__(self, bound: BoundModel, plan: Plan, solution: Solution, world: World) -> None:
        super().__init__(list(bound.reported))
        self._bound, self._plan, self._solution, self._world = bound, plan, solution, world

    @property
    def model(self) -> Model:
        return self._bound.model

    @property
    def missing(self) -> dict[str, int]:
        """For each response, the rows in which it was missing, and so said nothing."""
        return dict(self._bound.missing)

    @property
    def history(self) -> list[Batch]:
        """The tables that it was given, in order: each has an `.id`, or None, and a number of `.rows`."""
        return list(self._record.batches)

    @cached_property
    def _record(self) -> Record:
        """What `_bound` was bound to. An update, or a fit of a file, sets it."""
        return record_of(self._bound)

    def update(self, rows: Any, seed: Any = None, batch: Any = None) -> Posterior:
        """The posterior of one fit to the earlier rows and these. A `batch` id that it has already is an error."""
        from jigo.posterior.fitting import fitted

        bound, record = bound_after(self.model, self._record, rows, batch)
        return fitted(bound, self._settings, seed, record, partial(earlier_draws, self._bound, self._world))

    def _with_rows(self, rows: Any, purpose: str) -> BoundModel:
        return with_rows(self._bound, self._record, rows, purpose)

    @property
    def divergences(self) -> int:
        sampled = self._solution.sampled
        return int(sampled.verdict.divergent.sum()) if sampled else 0

    def map(self) -> dict[str, Any]:
        """The joint MAP: the unknowns where their density, on the scale on which they were declared, is greatest.

        Each is a float, or an array in label order.
        """
        from jigo.posterior.deciding.joint_mode import joint_mode

        found = joint_mode(self._bound.joint, self._plan.rewrite, self._world)
        for name in found.keys() & (outcomes := self._bound.layout.outcomes).keys():
            found[name] = np.fromiter(outcomes[name].labels, object)[found[name].astype(np.intp), ...]
        return {name: values if values.ndim else values.item() for name, values in found.items()}

    def predict(self, data: Any = None, seed: Any = None, plug_in: str | None = None) -> Prediction:
        """The responses on new rows, which need only the predictors. Separate calls have separate noise.

        `plug_in` takes the unknowns to be known, at their "map", "mean" or "median", for comparison.
        """
        from jigo.posterior.deciding.joint_mode import joint_mode
        from jigo.posterior.predicting.prediction import Prediction

        if plug_in not in (None, "map", "mean", "median"):
            raise JigoError(f'plug_in is {plug_in!r}, but must be "map", "mean" or "median".')
        plugged = joint_mode(self._bound.joint, self._plan.rewrite, self._world) if plug_in == "map" else None
        if plug_in in ("mean", "median"):
            if labelled := [each.name for each in self._bound.joint.unknowns if self[each.name]._outcomes]:
                raise JigoError(f"{labelled[0]} is valued in labels, so it has no {plug_in} to plug in. Drop plug_in.")
            plugged = {each.name: getattr(self[each.name], plug_in)() for each in self._bound.joint.unknowns}
        prediction = Prediction(self._bound, self._world, {} if data is None else data, self._seed(seed, 1), plugged)
        if plug_in is None and not self._bound.layout.outcomes:
            prediction._plug_in = partial(self.predict, data, 0, "mean")
        return prediction

    def derive_prediction(
        self, response: str | list[str] | None = None, new: str | list[str] | None = None
    ) -> Derivation:
        """Why a prediction is the integral that it is, step by step. `new` names plates in which the row is new."""
        from jigo.reasoning import derive_prediction

        return derive_prediction(self.model, response or (), new or ())

    def log_predictive(self, data: Any, seed: Any = None) -> LogPredictive:
        """The log density that the posterior gives to the responses of new rows: of each row, and of all together."""
        from jigo.posterior.predicting.scoring import log_predictive

        return log_predictive(self._bound, self._world, data, self._seed(seed, 4))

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
        from jigo.posterior.predicting.checking import check

        bound = self._with_rows(rows, "A predictive check")
        return check(bound, self._world, statistic, response, by, draws, self._seed(seed, purpose=3))

    def log_evidence(self, given: Quantity | None = None) -> Evidence:
        """The log marginal likelihood, with its `.error` and `.method`. `given` holds the prior to an event."""
        from jigo.posterior.evidence import Evidence

        return Evidence(self._hypothesis if given is None else self._hypothesis.given(given))

    def bayes_factor(self, hypothesis: Quantity, against: Any = None) -> BayesFactor:
        """For an event such as `post["b"] > 0` or `post["b"] == 0`, against its opposite, another event or a fit."""
        from jigo.posterior.evidence.factors import BayesFactor, hypothesis_of

        first = self._hypothesis.given(hypothesis)
        if isinstance(against, Quantity):
            return BayesFactor(first, self._hypothesis.given(against))
        return BayesFactor(first, first.opposite() if against is None else hypothesis_of(against))

    def mle(self) -> MaximumLikelihood:
        """The maximum-likelihood fit, with its `.estimates` and standard `.errors`."""
        return self._large_sample.mle()

    def bic(self) -> BIC:
        """−2 log L̂ + k log n, which converts with float()."""
        return self._large_sample.bic()

    def normality(self, rows: Any = None) -> Normality:
        """For each unknown, whether a credible interval may be read as a confidence interval."""
        from jigo.posterior.asymptotics import LargeSample

        bound = self._with_rows(rows, "A check of normality")
        large = self._large_sample if bound is self._bound else LargeSample(bound, self._hypothesis.solved)
        return large.normality(self)

    def loo(self, by: Any = None, refits: int | None = None, rows: Any = None) -> LOO:
        """How well each row is predicted by all the others. `by`, a column of the fitted table, leaves out its groups.

        `refits` is the most that may be made: by default 10 if each runs a sampler, and else 200.
        `rows` is the fitted table, if only statistics were kept.
        """
        from jigo.posterior.comparison import leave_out

        return leave_out(self._with_rows(rows, "LOO"), self._hypothesis.solved, by, refits)

    @cached_property
    def _large_sample(self) -> LargeSample:
        from jigo.posterior.asymptotics import LargeSample

        return LargeSample(self._bound, self._hypothesis.solved, self._record)

    def sensitivity(self) -> Sensitivity:
        """Which priors the posterior is sensitive to, and which of them conflict with the data."""
        from jigo.posterior.evidence.sensitivity import Sensitivity

        return Sensitivity(self._hypothesis.solved)

    @cached_property
    def _hypothesis(self) -> Hypothesis:
        from jigo.posterior.evidence.hypothesis import Hypothesis
        from jigo.posterior.evidence.solved import Solved

        solved = Solved(self._bound.joint, self._plan, self._solution, self._world)
        return Hypothesis(self.model.name, self._bound, solved, record=self._record)

    def _seed(self, seed: Any, purpose: int) -> np.random.SeedSequence:
        return self._world.seed.spawn(1)[0] if seed is None else seed_sequence(seed, purpose)

    def explain(self) -> Document:
        """Each step that was taken or declined, and how accurate the answer is."""
        return explanation(self._bound, self._plan, self._solution, self)

    def shrinkage(self, name: str) -> Shrinkage:
        """For each group of a hierarchy: its raw estimate, its pooled one, and the weight on the population."""
        from jigo.posterior.explaining.shrinkage import shrinkage

        return shrinkage(self, name)

    def plot(self, name: str | None = None, kind: str | None = None, **options: Any) -> Any:
        """A Matplotlib Figure of one variable, or of the first few.

        `kind` is "overview", "density", "intervals", "shrinkage", "trace", "bands" (which `x=` implies) or "updates"
        (which `earlier=`, a list of the earlier posteriors, implies).
        """
        from jigo.display.plots import plot_of
        from jigo.posterior.pictures import fit_kinds

        return plot_of(fit_kinds(self, name), kind, "a posterior", **options)

    def report(self, path: str | os.PathLike) -> None:
        """Write one self-contained HTML page: the answer, plots, priors, method and checks, but no rows."""
        from jigo.posterior.pictures import report_fit

        report_fit(self, path)

    def save(self, path: str | os.PathLike) -> None:
        """Write the model, its data or their statistics, and the results to one file, which `jg.load` reads."""
        from jigo.posterior.saving import save

        save(self, path)

    def __reduce__(self) -> tuple:
        from jigo.posterior.saving.contents import contents_of, restore

        return restore, (contents_of(self),)

    def to_arviz(self) -> Any:
        """An xarray.DataTree in ArviZ's layout."""
        return data_tree(self)

    def _quantity(self, name: str) -> Quantity:
        if name in self.model.responses:
            raise self._no_such(name, f'It was observed. For new values of it, use post.predict(rows)["{name}"].')
        if name not in self._bound.reported:
            raise self._no_such(name)
        return Quantity(self._bound.reported[name], self._world)

    def _about(self) -> tuple[str, list[str]]:
        rows = self._bound.layout.axes["row"].size
        notes = [
            f"{name} is missing in {count:,} row{'s' * (count != 1)}, which add{'s' * (count == 1)} nothing about it."
            for name, count in self.missing.items()
            if count
        ]
        title = f"Posterior of {self.model.name}, from {rows:,} row{'s' * (rows != 1)}"
        return title, [*how_it_was_solved(self._solution, self._world.shape), *notes]
