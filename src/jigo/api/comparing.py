"""The calls that take several posteriors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from jigo.api.posterior import Posterior, hypothesis_of, posterior_in
from jigo.errors import JigoError
from jigo.posterior.arguments import require_count
from jigo.queries.averaging import ModelAverage
from jigo.queries.compare import Comparison, Future
from jigo.queries.evidence.bayes_factor import BayesFactor
from jigo.queries.loo.loo import timeline_columns


def _posteriors(fits: Any) -> Any:
    is_several = isinstance(fits, Mapping) and not isinstance(fits, Posterior)
    return {name: posterior_in(each) for name, each in fits.items()} if is_several else fits


def bayes_factor(first: Any, second: Any) -> BayesFactor:
    """The evidence for one fit against another to the same data. Either may be a `post.log_evidence(given=…)`."""
    return BayesFactor(hypothesis_of(first), hypothesis_of(second))


def model_average(fits: Mapping[str, Posterior], prior: Mapping[str, float] | None = None) -> ModelAverage:
    """The posterior probability of each named fit. `prior` gives their prior odds, by default even."""
    fits = _posteriors(fits)
    if not isinstance(fits, Mapping) or not fits or not all(isinstance(each, Posterior) for each in fits.values()):
        raise JigoError('jg.model_average takes fits by name, as in jg.model_average({"null": post0, "free": post1}).')
    return ModelAverage({name: each.fit for name, each in fits.items()}, prior)


def compare(
    fits: Mapping[str, Posterior],
    by: Any = None,
    refits: int | None = None,
    rows: Any = None,
    future: bool | None = None,
    ahead: int = 1,
    start: Any = None,
    time: Any = None,
) -> Comparison:
    """Fits to the same rows, given by name. `by`, `refits` and `rows` are those of `post.loo`.

    `future` leaves out the future in place of each row, with the `ahead`, `start` and `time` of `post.lfo`. It is the
    default where a model has a timeline, unless `by` is given.
    """
    fits = _posteriors(fits)
    is_named = isinstance(fits, Mapping) and all(isinstance(name, str) for name in fits)
    if not is_named or isinstance(fits, Posterior) or len(fits) < 2:
        raise JigoError('compare takes two or more fits by name, as in jg.compare({"line": post1, "curve": post2}).')
    for each in fits.values():
        if not isinstance(each, Posterior):
            raise JigoError(f"compare takes fits, as jg.fit gives them, but got a {type(each).__name__}.")
    require_count("ahead", ahead, 1)
    is_asked = ahead != 1 or start is not None or time is not None
    if future is None:
        future = is_asked or (by is None and any(timeline_columns(each.fit.bound) for each in fits.values()))
    if (future and by is not None) or (is_asked and not future):
        raise JigoError("compare leaves out either rows and groups (by=) or the future (ahead=, start=, time=).")
    options = Future(ahead, start, time) if future else None
    return Comparison({name: each.fit for name, each in fits.items()}, by, refits, rows, options)
