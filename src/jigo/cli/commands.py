"""Each command, as the Python call that it stands for."""

import os
import warnings
import zipfile
from contextlib import suppress
from typing import Any

from jigo import analyses
from jigo.analyses import Readout, load
from jigo.api.fitting import fit
from jigo.api.posterior import Posterior
from jigo.cli import inputs
from jigo.cli.arguments import READING
from jigo.cli.outputs import print_json, tabulated, write_csv
from jigo.errors import JigoError, JigoWarning
from jigo.posterior.arguments import require_prob

Options = dict[str, Any]


def run(options: Options, told: list[str]) -> None:
    """`told` gathers the warnings, which the JSON repeats."""
    command = options.pop("command")
    if command == "warm":
        from jigo.cli.warm import warm

        warm()
        return
    if command == "derive":
        _derive(**options)
        return
    if options.pop("progress", False):
        import logging

        logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
        logging.getLogger("jigo").setLevel(logging.INFO)
    output = {name: options.pop(name, None) for name in ("json", "csv", "report", "save", "explain")}
    read = [*(options.get(name) for name in ("data", "past", "model", "future", "events")), *options.get("fits", ())]
    _check_paths(output, read, options.get("saved"))
    asked = {"prob": options["prob"]} if "prob" in options else {}
    prob = options.pop("prob", 0.95) if command in ("fit", "predict", "effect") else 0.95
    origins = options.pop("backtest", None)
    result = _result(command, options)
    if command == "predict" and isinstance(result, Readout):  # a forecast, whose figures are not yet worked out
        require_prob(prob)
        result.options |= asked
    tested = [] if origins is None else [result.backtest(origins)]
    is_summarised = isinstance(result, Posterior) or (
        command in ("predict", "effect") and not isinstance(result, Readout)
    )
    shown = result.summary(prob=prob) if is_summarised else result
    content: dict[str, Any] = {"analysis": "fit" if command in ("show", "update") else command}
    if output["json"] or output["csv"]:
        content |= result.to_dict() if isinstance(result, Readout) else tabulated(result, shown, prob)
    text = "" if output["json"] else str(shown)
    explanation = {"explanation": str(result.explain())} if output["explain"] else {}
    # The fit is saved last: an update that fails on the way may then be run again.
    if output["csv"]:
        write_csv(content["table"], output["csv"])
    if output["report"]:
        result.report(output["report"])
    if output["save"]:
        result.save(output["save"])
    elif command == "update":
        warnings.warn("The update was not saved. To keep it, add --save FILE.jigo.", JigoWarning, stacklevel=1)
    if output["json"]:
        print_json(content | explanation | {"warnings": told})
    else:
        print(text, *tested, *explanation.values(), sep="\n\n")


def _check_paths(output: Options, read: list[str | None], saved: str | None) -> None:
    """Before a long fit. Only --save may replace an input, and only the saved fit."""
    for flag in ("csv", "report", "save"):
        if path := output[flag]:
            if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
                raise JigoError(f"--{flag} cannot write {path!r}. Name a file in a folder that exists.")
            if os.path.realpath(path) in (os.path.realpath(x) for x in [*read, flag != "save" and saved] if x):
                raise JigoError(f"--{flag} would overwrite {path!r}, which this command uses. Name another file.")
            read = [*read, path]


def _result(command: str, options: Options) -> Any:
    options |= {name: dict(options[name]) for name in ("priors", "shares") if name in options}
    options |= {name: inputs.metrics(options[name], name) for name in ("goals", "guardrails") if name in options}
    options |= dict(options.pop("formulas", ()))
    if command == "show":
        return load(options["saved"])
    if command == "compare":
        from jigo.api.comparing import compare

        return compare({path: load(path) for path in options["fits"]})
    if command == "effect":
        return _effect(load(options.pop("saved")), **options)
    if command == "allocate":
        options |= {name: inputs.limits(options[name], name) for name in ("floor", "cap") if name in options}
        return analyses.allocate(load(options.pop("saved")), **options)
    if command == "plan-test" and ("value" not in options or "baseline" in options):
        if (path := options.pop("data", None)) and not zipfile.is_zipfile(path) and os.path.exists(path):
            raise JigoError(f"{path} is no saved test. To plan from a table, give --value, and no --baseline.")
        test = load(path) if path else None
        return analyses.plan_test(test, **{name: x for name, x in options.items() if f"--{name}" not in READING})
    if "lift" in options and "data" not in options:
        with suppress(KeyError, ValueError):  # else they name columns of standard input
            options |= {"lift": float(options["lift"]), "se": float(options["se"])}
        if isinstance(options["lift"], float):
            return analyses.abtest(**{name: each for name, each in options.items() if f"--{name}" not in READING})
    model = inputs.model(options.pop("model")) if command == "fit" else None
    saved = load(options.pop("saved")) if "saved" in options else None
    with inputs.table(options) as data:
        if model is not None:
            return fit(model, data, **options)
        if command == "predict" and isinstance(saved, Posterior):
            return saved.predict(_new_rows(saved, data), **options)
        if command == "fit-each":
            return analyses.fit_each(options.pop("formula"), data, **options)
        if command == "update":
            return _updated(saved, data, **options)
        if saved is not None:
            return saved.predict(data, **options)
        return getattr(analyses, command.replace("-", "_"))(data=data, **options)


def _updated(saved: Any, data: os.PathLike, accept_improbable: bool = False, **options: Any) -> Any:
    from jigo.cli.surprise import surprise

    if "future" in options and getattr(saved, "kind", None) != "forecast":
        raise JigoError("--future is for a forecast, and this file holds none. Leave it out.")
    reason = obstacle = None
    try:
        reason = None if accept_improbable else surprise(saved, data)
    except JigoError as error:  # if the rows are at fault, the update says so itself
        obstacle = error
    if reason:
        raise JigoError(
            f"These rows are wildly improbable under the fit so far: {reason}. Nothing was saved. Check their units "
            "and columns. If they are right, add --accept-improbable."
        )
    found = saved.update(data, **options)
    if obstacle:
        warnings.warn(f"The rows could not be checked against the fit so far. {obstacle}", JigoWarning, stacklevel=1)
    if "batch" in options and options["batch"] not in (batch.id for batch in found.history):
        warnings.warn(f"No row has a result, so the id {options['batch']!r} is still free.", JigoWarning, stacklevel=1)
    return found


def _effect(fit: Any, name: str, values: list[str] | None = None, at: Any = (), **options: Any) -> Any:
    if getattr(fit, "kind", None) != "regress":
        raise JigoError("This file holds no regression. Give one that jigo regress --save wrote.")
    if values is None:
        return fit.effect(name, at=dict(at), **options)
    if options.keys() & {"between", "ratio"}:
        raise JigoError("--values gives averages, and --between and --ratio give changes. Ask for one or the other.")
    return fit.average(name, values or None, at=dict(at), **options)


def _new_rows(posterior: Posterior, data: os.PathLike) -> Any:
    """Those of the model's columns that the file has."""
    from jigo.storage.updating.scanning import scan_of

    return scan_of(posterior.model, data, posterior.fit.record, optional=posterior.model.columns).table()


def _derive(graph: str, target: list[str], json: bool = False, latex: bool = False, **conditions: list[str]) -> None:
    found = inputs.graph(graph).derive(target, **conditions)
    if json:
        steps = [{"rule": x.rule, "equation": str(x.equation), "reason": x.reason} for x in found.steps]
        print_json({"analysis": "derive", "result": str(found.result), "steps": steps, "latex": found.latex()})
    else:
        print(found.latex() if latex else found)
