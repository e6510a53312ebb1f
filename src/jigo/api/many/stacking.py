"""Closed forms for all groups in one pass.

The stacked model is the user's own, with each unknown declared once for each group, and nothing shared between groups.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from jigo.api.many.groups import Groups
from jigo.api.posterior import Posterior
from jigo.errors import JigoError
from jigo.expr import Op
from jigo.model import Model, Plate, Statement, Symbol, bind, family_tree
from jigo.planner import make_plan
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.model_fit import Fit, Settings
from jigo.posterior.summary import COLUMNS
from jigo.storage.updating import record_of

SummaryColumns = dict[str, list]

KEY = "fit_each's group"  # no argument of a function has such a name
# A pass that fails is halved, to find the groups at fault, until this few are left to be fitted one by one.
FEW = 4
_CONSTANTS = ("prior", "number", "listed", "array")
_BY_ROW = (*_CONSTANTS, "column", "matmul", "ufunc", "index", "label", "plate")


def stacked(model: Model) -> Model | None:
    """None where a part of the model could see past its own group: a summary, or labels that come from the data."""
    if any(plate.columns for plate in model.plates.values()) or not all(map(_stacks, model.statements)):
        return None
    key, plate = Symbol("column", detail=KEY), Plate(KEY, columns=(KEY,))
    by_row: dict[Symbol, Symbol] = {}

    def for_groups(statement: Statement) -> Statement:
        if statement.kind != "observe":
            return replace(statement, per=(plate, *statement.per)) if statement.kind == "prior" else statement
        for x in statement.symbols:
            by_row.setdefault(x, x[key] if x.op == "prior" else Symbol(x.op, [by_row[a] for a in x.args], x.detail))
        assert statement.distribution is not None
        return replace(statement, distribution=statement.distribution.map(lambda _, __, x: by_row[x]))

    return Model(model.name, tuple(map(for_groups, model.statements)))


def _stacks(statement: Statement) -> bool:
    families = list(family_tree(statement.distribution))
    if statement.kind == "factor" or statement.ordered or any(each.name == "row" for each in statement.per):
        return False
    # A flat prior may be improper in one group alone, and a vector's axis may be mistaken for the groups'.
    has_vectors = any(each.rank or any(p.rank for p, _ in each.parameters()) for each in families)
    if statement.kind == "prior" and (has_vectors or not all(each.proper for each in families)):
        return False
    forms = _BY_ROW if statement.kind == "observe" else _CONSTANTS
    return all(
        all(arg.op != "label" for arg in x.args) if isinstance(x.op, Op) else x.op in forms for x in statement.symbols
    )


def passes(model: Model, groups: Groups, first: int, end: int, prob: float) -> Iterator[tuple[range, SummaryColumns]]:
    """Runs of the groups that the stacked model solves, each with its summary, which gains a column of `number`s."""
    if (summary := one_pass(model, groups, first, end, prob)) is not None:
        yield range(first, end), summary
    elif end - first > FEW:
        middle = (first + end) // 2
        yield from passes(model, groups, first, middle, prob)
        yield from passes(model, groups, middle, end, prob)


def one_pass(model: Model, groups: Groups, first: int, end: int, prob: float) -> SummaryColumns | None:
    try:
        bound = bind(model, groups.rows(first, end) | {KEY: groups.owners(first, end)})
        plan = make_plan(bound.joint)
        if plan.integrated or plan.sampled.unknowns:
            return None
        graph = DrawGraph(bound.joint.unknowns, np.random.SeedSequence(0), (1, 1), plan.rewrite)
        posterior = Posterior(Fit(bound, record_of(bound), Settings(), plan, (), plan.notes, graph))
        summary: SummaryColumns = {name: [] for name in ("number", *COLUMNS)}
        for name, quantity in posterior.items():
            if quantity.plates[:1] != (KEY,):
                return None
            # An element at a time, since a Gaussian block gives each its own formula.
            for label in product(*(quantity.labels[1:] if quantity.plates[1:] else ())):
                element, count = quantity[(slice(None), *label)], end - first
                if element.method == "monte carlo":
                    return None
                found = element.summary(prob).to_dict()
                found["number"], found["variable"] = list(range(first, end)), [name] * count
                found["label"] = [label if label[1:] else label[0] if label else None] * count
                for column, cells in found.items():
                    summary[column] += cells
    except JigoError:
        return None
    return summary
