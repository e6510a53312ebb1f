"""Saving, loading and pickling: a whole fit as one tree of plain values, and back."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib.metadata import version
from numbers import Real
from typing import Any

from jigo.errors import JigoError
from jigo.model.plain import model_from, plain_model
from jigo.posterior.chain_fit import ChainFit
from jigo.posterior.model_fit import Fit
from jigo.storage.saving import archive
from jigo.storage.saving.records import plain_record, record_from
from jigo.storage.saving.results import fit_from, plain_results, plain_seed, seed_from
from jigo.storage.saving.witness import require_agreement, witness_of
from jigo.storage.updating import bind_record, condensed


def save(
    fit: Fit | ChainFit, path: str | os.PathLike, analysis: dict[str, Any] | None = None, condense: bool = True
) -> None:
    versions = {name: version(name) for name in ("jigo", "numpy", "scipy")}
    about = {"versions": versions} | ({"analysis": analysis} if analysis else {})
    contents = about | contents_of(fit, condense)
    if contents["kind"] == "fit":
        contents["witness"] = witness_of(
            bind_record(model_from(contents["model"]), record_from(contents["data"])).joint
        )
    archive.write(_checked(path), contents)


def load(path: str | os.PathLike, limit: int, opened: Callable[[Fit | ChainFit, dict[str, Any] | None], Any]) -> Any:
    """What `opened` makes of the fit that `save` wrote, and of the analysis that was saved with it, if any."""
    if not isinstance(limit, Real):
        raise JigoError(f"limit is {limit!r}, but must be a number of bytes, such as 2**36.")
    contents = archive.read(_checked(path), limit)
    try:
        return opened(restore(contents), contents.get("analysis"))
    except archive.MALFORMED as error:
        raise archive.damaged(path, error) from error


def contents_of(fit: Fit | ChainFit, condense: bool = False) -> dict[str, Any]:
    """With `condense`, a fit that needed no sampler keeps statistics in place of its rows, where it has any."""
    if isinstance(fit, ChainFit):
        from jigo.engine.restoring import plain_repairs

        checked = fit.checked
        return {
            "kind": "chains",
            "method": fit.method,
            "draws": dict(checked.values),
            "statistics": dict(checked.statistics),
            "fault": {"complaint": checked.complaint} if checked.complaint else None,
            **plain_repairs(checked.repairs),
            "unjudged": list(checked.unjudged),
            "steps": list(fit.steps),
            "one_start": fit.one_start,
            "seed": plain_seed(fit.graph.seed),
        }
    model, record = fit.bound.model, fit.record
    if condense and not fit.graph.has_sampler:
        record = condensed(model, record)
    return {
        "kind": "fit",
        "model": plain_model(model),
        "data": plain_record(record),
        "results": plain_results(fit),
    }


def restore(plain: dict[str, Any]) -> Fit | ChainFit:
    if plain["kind"] == "chains":
        from jigo.engine.restoring import repairs_from
        from jigo.engine.user_functions.chains import Checked

        complaint = plain["fault"]["complaint"] if plain["fault"] else ""
        checked = Checked(plain["draws"], plain["statistics"], repairs_from(plain), plain["unjudged"], complaint)
        return ChainFit(plain["method"], checked, plain["steps"], plain["one_start"], seed_from(plain["seed"]))
    record = record_from(plain["data"])
    bound = bind_record(model_from(plain["model"]), record)
    if "witness" in plain:
        require_agreement(bound.joint, plain["witness"], plain["versions"]["jigo"])
    return fit_from(bound, record, plain["results"])


def _checked(path: Any) -> str | os.PathLike:
    if not isinstance(path, str | os.PathLike):
        raise JigoError(f'The path is a {type(path).__name__}. Give a file\'s name, such as "fit.jigo".')
    return path
