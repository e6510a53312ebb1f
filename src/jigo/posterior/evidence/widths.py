"""A Bayes factor as a curve over the width of a prior, on which it depends even where the posterior does not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import distributions as families, expr as ex
from jigo.display import Grid, format_number
from jigo.distributions import Distribution, Parameter
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.posterior.evidence.factors import BayesFactor, power_of_e
from jigo.posterior.evidence.hypothesis import Hypothesis
from jigo.posterior.evidence.restriction import checked
from jigo.posterior.report import Report
from jigo.tables.labels import suggestion

# The power of the width to which each parameter is proportional. Beta, Gamma and Dirichlet keep their
# means, and their weight in observations falls as the square of the width.
_SPREADS = {"sd": 1, "scale": 1, "sigma": 1, "variance": 2, "cov": 2, "precision": -2, "rate": -1}
_POWERS: dict[type[Distribution], dict[str, int]] = {
    families.Beta: {"a": -2, "b": -2},
    families.Dirichlet: {"alpha": -2},
    families.Gamma: {"shape": -2, "rate": -2, "scale": 2},
    families.InverseGamma: {"shape": -2, "scale": -2},
}


class Curve(Report):
    """`log` and `error` hold the log Bayes factor and its error at each of `times`, and `factors` holds each whole."""

    def __init__(self, hypotheses: Sequence[Hypothesis], name: str, times: Any) -> None:
        names = [each.name for hypothesis in hypotheses for each in hypothesis.solved.joint.unknowns]
        if name not in names:
            raise JigoError(f"Neither model has a prior called {name!r}. {suggestion(name, names, 'priors')}")
        widths = np.atleast_1d(times)
        if widths.ndim > 1 or widths.dtype.kind not in "iuf" or not (len(widths) and (widths > 0).all()):
            raise JigoError(f"times is {times!r}, but must list positive multiples of the width, such as [0.5, 1, 2].")
        self.name, self.times = name, widths.astype(float)
        self.factors = [BayesFactor(*_widened(hypotheses, name, float(each))) for each in self.times]
        self.log = np.array([each.log for each in self.factors])
        self.error = np.array([each.error for each in self.factors])

    def to_dict(self) -> dict[str, list]:
        readings = [each.reading for each in self.factors]
        return {
            "times": self.times.tolist(),
            "log": self.log.tolist(),
            "error": self.error.tolist(),
            "reading": readings,
        }

    def plot(self) -> Any:
        """A Matplotlib Figure of the factor, with twice its error, against the width."""
        from jigo.display.plots import factor_curve, plot

        return plot(factor_curve(self.factors[0].names, self.name, self.times, self.log, self.error))

    def _grid(self) -> Grid:
        rows = [
            [f"× {times:g}", power_of_e(each.log), f"{each.log:.3f}", format_number(round(each.error, 4)), each.reading]
            for times, each in zip(self.times, self.factors, strict=True)
        ]
        title = f"Bayes factor of {' against '.join(self.factors[0].names)}, by the width of the prior of {self.name}"
        turns = (self.log - 2 * self.error).max() > 0 > (self.log + 2 * self.error).min()
        notes = ["Which hypothesis the data favour depends on the width."] if turns else []
        return Grid(["width", "factor", "log", "error", "reading"], rows, title, notes)


def _widened(hypotheses: Sequence[Hypothesis], name: str, times: float) -> list[Hypothesis]:
    """Two hypotheses about one fit still share one."""
    changed = {each.solved: each.solved for each in hypotheses}
    for number, solved in enumerate(changed):
        unknowns = solved.joint.unknowns
        if times != 1 and any(each.name == name for each in unknowns):
            wider = [replace(x, distribution=_wider(x.distribution, times)) if x.name == name else x for x in unknowns]
            try:
                changed[solved] = solved.variant(checked(replace(solved.joint, unknowns=tuple(wider))), 10 + number)
            except JigoError as error:
                raise JigoError(f"With the prior of {name} {times:g} times as wide: {error}") from None
    return [replace(each, solved=changed[each.solved]) for each in hypotheses]


def _wider(prior: Distribution, times: float) -> Distribution:
    """A Uniform grows about its middle, or from 0 if it begins there. A truncation keeps its bounds."""

    def change(owner: Distribution, parameter: Parameter, value: Expr) -> Expr:
        if isinstance(owner, families.Uniform):
            lower, upper = map(ex.as_expr, owner.support())
            still = ex.ZERO if ex.decided(ex.equal(lower, 0)) else (lower + upper) / 2
            return still + times * (value - still)
        power = _POWERS.get(type(owner), _SPREADS).get(parameter.name)
        return value * times**power if power else value

    wider = prior.map(change)
    if prior.discrete or wider == prior:
        raise JigoError(
            f"A {prior.family} prior has no width to vary. Fit a model for each prior, and compare them with "
            "jg.bayes_factor."
        )
    return wider
