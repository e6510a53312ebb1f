"""The keywords that `jg.forecast` and `jg.impact` share, checked, as the plain values that a saved file holds."""

from __future__ import annotations

import datetime as dt
from numbers import Real
from typing import Any

import numpy as np

from jigo.analyses.forecasting.calendar import DAYS_IN, events_of, holidays_in, zone_named
from jigo.analyses.forecasting.likelihoods import DESCRIPTIONS
from jigo.errors import JigoError
from jigo.model.timelines import checked_every
from jigo.posterior.arguments import require_choice, require_count, require_prob

CHOICES = {
    "missing": ["unknown", "zero"],
    "outliers": ["drop", "keep"],
    "method": ["nested_laplace", "auto"],
    "stamp": ["start", "end"],
    "likelihood": list(DESCRIPTIONS),
}


def checked(**options: Any) -> dict[str, Any]:
    options["predictors"] = listed(options["predictors"])
    given = [(name, options[name]) for name in ("value", "time", "by", "censored")]
    given = [(name, x) for name, x in given if x is not None or name in ("value", "time")]
    given += [("predictors", each) for each in options["predictors"]]
    for at, (name, column) in enumerate(given):
        if not isinstance(column, str):
            raise JigoError(f"{name} is {column!r:.60}, but must be the name of one column.")
        for other in (other for other, same in given[:at] if same == column):
            raise JigoError(f"{other} and {name} both name the column {column!r}. Each needs one of its own.")
    for name, choices in CHOICES.items():
        if options[name] is not None or name not in ("likelihood", "stamp"):
            require_choice(name, options[name], choices)
    require_prob(options["prob"])
    require_count("draws", options["draws"], 100, 100_000)
    if options["holidays"] is not None:
        holidays_in(options["holidays"])
    if options["zone"] is not None:
        zone_named(options["zone"])
    if isinstance(every := checked_every(options["every"]), tuple):
        options["every"] = dict([every])
    seasons = None if options["seasons"] is None else list(dict.fromkeys(listed(options["seasons"])))
    for each in seasons or ():
        if not (each in DAYS_IN if isinstance(each, str) else isinstance(each, Real) and 2 <= float(each) < np.inf):
            raise JigoError(
                f'seasons has {each!r}, but each must be "day", "week", "year", or a period of 2 steps or more.'
            )
    return options | {"seasons": seasons, "events": events_of(options["events"])}


def listed(given: Any) -> list:
    """One, or several, as a list of plain values."""
    several = [] if given is None else [given] if isinstance(given, str | Real | dt.date) else given
    return [each.item() if isinstance(each, np.generic) else each for each in several]
