"""A model as its user wrote it, in plain values, and back. A name selects only from the tables here."""

from __future__ import annotations

from typing import Any

import numpy as np

from jigo import distributions
from jigo.distributions import LKJ, Distribution, GaussianField, deferring_checks
from jigo.errors import JigoError
from jigo.expr import Op
from jigo.model.recurrences import Process
from jigo.model.symbols import ROWS, Plate, Symbol
from jigo.model.tracing import Model, Statement
from jigo.tables import Labels
from jigo.tables.cells import as_label

# Saved files use these names, so none may ever be dropped or change its meaning.
FAMILIES: dict[str, Any] = {
    name: vars(distributions)[name]
    for name in """
    Bernoulli Beta BetaBinomial Binomial Categorical Cauchy Censored Dirichlet DiscreteUniform Exponential Flat Gamma
    HalfCauchy HalfNormal HalfStudentT Hurdle InverseGamma LKJ Laplace LogNormal Logistic Mixture Multinomial
    MultivariateNormal NegativeBinomial Normal OrderedLogistic Pareto Poisson StudentT Tallied Truncated Uniform Weibull
    ZeroInflated AR GaussianProcess GaussianRandomWalk ICAR Seasonal ZeroSumNormal
    """.split()  # noqa: SIM905
} | {"Process": Process}
FORMS = (
    *("column", "prior", "number", "label", "listed", "array", "index", "plate", "matmul", "summary", "per", "ufunc"),
    *("lag", "cumsum", "scan", "tuple", "before", "now", "points", "basis"),
)
ON_A_PLATE = ("plate", "per", "lag", "cumsum", "scan", "now")
OPS: dict[str, Op | str] = {**Op.named, **{name: name for name in FORMS}}
UFUNCS = frozenset(name for name, each in vars(np).items() if isinstance(each, np.ufunc))
SUMMARIES = ("sum", "mean", "sd", "min", "max")
KINDS = ("prior", "observe", "derived", "factor")


def plain_model(model: Model) -> dict[str, Any]:
    """Each symbol and each plate is listed once, and is known by its place in that list."""
    symbols = {x: at for at, x in enumerate(dict.fromkeys(x for each in model.statements for x in each.symbols))}
    plates = {name: at for at, name in enumerate(model.plates)}

    def place(plate: Plate | None) -> int | None:
        return None if plate is None else plates[plate.name]

    def detail(x: Symbol) -> Any:
        if x.op == "summary":
            return [x.detail[0], place(x.detail[1])]
        if x.op in ON_A_PLATE:
            return place(x.detail)
        return plain_labels(x.detail) if x.op == "listed" else as_label(x.detail) if x.op == "label" else x.detail

    def family(each: Distribution) -> dict[str, Any]:
        if FAMILIES.get(each.family) is not type(each):
            raise JigoError(f"{each.family} is not one of jigo's families, so a model with it cannot be saved or sent.")
        settings = {"settings": dict(each.settings)} if isinstance(each, GaussianField) else {}
        return (
            settings
            | {
                "family": each.family,
                "parameters": {name: symbols[x] for name, x in each.given.items()},
                "components": list(map(family, each.components())),
            }
            | ({"size": each.given_size} if isinstance(each, LKJ) else {})
        )

    return {
        "name": model.name,
        "plates": [
            {"name": each.name, "labels": plain_labels(each.labels), "columns": each.columns, "matrix": each.matrix}
            | ({"every": each.every} if each.is_timeline else {})
            for each in model.plates.values()
        ],
        "symbols": [[str(x.op), [symbols[arg] for arg in x.args], detail(x)] for x in symbols],
        "statements": [
            {
                "kind": each.kind,
                "name": each.name,
                "distribution": None if each.distribution is None else family(each.distribution),
                "formula": None if each.formula is None else symbols[each.formula],
                "per": list(map(place, each.per)),
                "ordered": each.ordered,
            }
            for each in model.statements
        ],
    }


def model_from(plain: dict[str, Any]) -> Model:
    plates = list(map(_plate_from, plain["plates"]))
    symbols: list[Symbol] = []

    def plate(place: int | None) -> Any:
        return None if place is None else ROWS if plates[place] == ROWS else plates[place]

    for op, args, detail in plain["symbols"]:
        if op == "summary":
            detail = (_one_of(SUMMARIES, detail[0]), plate(detail[1]))
        elif op in ON_A_PLATE:
            detail = plate(detail)
        elif op in ("listed", "ufunc"):
            detail = labels_from(detail) if op == "listed" else _one_of(UFUNCS, detail)
        symbols.append(Symbol(OPS[_one_of(OPS, op)], [symbols[at] for at in args], detail))

    def family(each: dict[str, Any]) -> Distribution:
        kind = FAMILIES[_one_of(FAMILIES, each["family"])]
        names = [parameter.name for parameter in kind.PARAMETERS]
        given = {_one_of(names, name): symbols[at] for name, at in each["parameters"].items()}
        if kind is LKJ:
            with deferring_checks():
                return LKJ(given["eta"], size=each["size"])
        found = kind.unchecked(**given)
        if isinstance(found, GaussianField):
            found.settings = each["settings"]
        return found.with_components(list(map(family, each["components"]))) if each["components"] else found

    priors, statements = {x.detail: x for x in symbols if x.op == "prior"}, []
    for each in plain["statements"]:
        statement = Statement(
            _one_of(KINDS, each["kind"]),
            each["name"],
            None if each["distribution"] is None else family(each["distribution"]),
            None if each["formula"] is None else symbols[each["formula"]],
            tuple(map(plate, each["per"])),
            each["ordered"],
        )
        if statement.name in priors:
            vars(statement)["unknown"] = priors[statement.name]
        statements.append(statement)
    return Model(plain["name"], tuple(statements))


def _plate_from(plain: dict[str, Any]) -> Plate:
    every = tuple(plain["every"]) if isinstance(plain.get("every"), list) else plain.get("every")
    return Plate(plain["name"], labels_from(plain["labels"]), tuple(plain["columns"]), plain["matrix"], every)


def plain_labels(labels: Labels | None) -> list | None:
    return None if labels is None else list(labels)


def labels_from(plain: list | None) -> Any:
    return None if plain is None else Labels(plain)


def _one_of(table: Any, name: str) -> str:
    if name not in table:
        raise ValueError(f"it names {name!r}, which this version of jigo does not know")
    return name
