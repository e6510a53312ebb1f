"""A file's log likelihood at one point, by which a later release knows that it reads the model and data as meant.

Statistics mean something only together with the way that a release splits the model's formulas, and no fixture
can cover every model. So each file carries its own test.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import Joint, scattered_points


def witness_of(joint: Joint) -> dict[str, Any]:
    point = scattered_points(joint.unknowns, 1)
    values = {each.name: ex.align(point[each.value], each.value.axes, each.axes) for each in joint.unknowns}
    return {"values": values, "log_likelihood": _log_likelihood(joint, values)}


def require_agreement(joint: Joint, witness: Mapping[str, Any], version: str) -> None:
    then, now = witness["log_likelihood"], _log_likelihood(joint, witness["values"])
    if np.isfinite(then) and not np.isclose(now, then, rtol=1e-5, atol=1e-3):  # other processors round otherwise
        raise JigoError(
            f"This version of jigo reads the file's model or data differently from jigo {version}, which wrote it: a "
            f"log likelihood of {then:.10g} is now {now:.10g}. Open it with that version, and report this as a fault."
        )


def _log_likelihood(joint: Joint, values: Mapping[str, np.ndarray]) -> float:
    point = {each.value: ex.align(values[each.name], each.axes, each.value.axes) for each in joint.unknowns}
    return float(np.sum(ex.evaluate(joint.without(joint.unknowns).log_density(), point)))
