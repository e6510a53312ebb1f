"""`jg.fit_each` of a model or of a formula. A formula gives each group the regression that its rows alone would."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jigo import api
from jigo.model import Model


def fit_each(
    model: Model | str,
    data: Any,
    by: str | Sequence[str],
    executor: Any = None,
    seed: Any = None,
    *args: Any,
    **options: Any,
) -> api.Fits:
    """A separate fit to the rows of each label of `by`. `executor` is a concurrent.futures executor or a Dask client.

    With a model, the other options are those of `fit`, and `prob` for the table of results. With a formula, they are
    those of `regress`.
    """
    if not isinstance(model, str):
        return api.fit_each(model, data, by, executor, seed, *args, **options)
    from jigo.analyses.regression.groups import regress_each

    return regress_each(model, data, by, executor, seed, *args, **options)
