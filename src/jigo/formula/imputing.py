"""mi(x): a predictor's missing cells are unknowns, once the model also says how its column is distributed.

Each such column is a regression on the complete predictors and on the imputed ones before it: Normal, or logistic if
it holds only 0 and 1. The response informs the missing cells through the main likelihood.
"""

from __future__ import annotations

import numpy as np

from jigo.distributions import Bernoulli, HalfNormal, Normal
from jigo.formula.design import Design
from jigo.formula.expansion import Group, Terms
from jigo.formula.pilot import Response
from jigo.formula.predictor import Declarations, LinearPredictor
from jigo.formula.scales import WIDTH, rounded
from jigo.formula.syntax import Node
from jigo.model import observe


def declare_imputed(design: Design, declared: Declarations) -> None:
    formula = design.formula
    later = [name for name in formula.imputed if np.isnan(design.rows[name]).any()]
    reported = {role: len(declared.names[role]) for role in ("coefficients", "spreads", "effects")}
    for name in list(later):
        variables = dict.fromkeys(x for term in formula.terms.fixed for x in term)
        known = [x for x in variables if not any(each.value in later for each in x.columns())]
        # A smooth or a monotonic term stands here as its columns do, and a group with an intercept of its own.
        known += [x for node in formula.terms.alone for x in formula.calls[node].inputs if x not in known]
        groups = {x.name: Group([()], x.keys, False) for x in formula.terms.groups}
        terms = Terms([(), *((x,) for x in known)], list(groups.values()))
        values, filled = design.rows[name], design.number(Node("column", value=name, name=name)).values
        seen = values[~np.isnan(values)]
        is_flag = np.isin(seen, (0, 1)).all()
        response = Response("logit" if is_flag else "identity", filled, 1.0, np.zeros(len(filled)))
        scale = None if is_flag else (seen.mean(), seen.std())
        eta = LinearPredictor(design, terms, response, f"{name}~", scale).declare(declared)
        if is_flag:
            observe(design.symbol(name), Bernoulli(logit=eta))
        else:
            sigma = declared.prior(f"{name}~sigma", HalfNormal(rounded(WIDTH * seen.std())))
            observe(design.symbol(name), Normal(eta, sigma))
        later.remove(name)
        count = len(values) - len(seen)
        declared.note(f"{name} is missing in {count:,} row{'s' * (count != 1)}, where it is inferred from the rest.")
        declared.note("loo() and the evidence score the inferred columns too, together with the response.")
    for role, count in reported.items():
        del declared.names[role][count:]
