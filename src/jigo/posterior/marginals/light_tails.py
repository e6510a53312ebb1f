"""The moments that a formula must have because its priors do, since a bounded likelihood cannot make a tail heavier.

Draws alone cannot tell a heavy tail from a rare and wide component, such as a second mode or a flag that is seldom off.

A tail is bounded by two indices. With a Pareto index ξ, every moment of order below 1/ξ is finite. With a Weibull index
θ, P(|X| > x) falls at least as exp(−c x^(1/θ)). In either, a sum has the greater index of its terms, a product has at
most the sum of its factors' (by Hölder's inequality), and a power scales it. Infinity means that nothing is known.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo import distributions as families, expr as ex
from jigo.distributions import Distribution
from jigo.distributions.composite.composite import Composite
from jigo.expr import Expr, Value
from jigo.model import parameters_of
from jigo.posterior.draw_graph import DrawGraph

TailIndices = np.ndarray  # ξ and θ
BOUNDED, NORMAL, EXPONENTIAL, ANY = np.array([[0, 0], [0, 0.5], [0, 1], [np.inf, np.inf]])

_NO_HEAVIER = (ex.absolute, ex.floor, ex.maximum, ex.minimum, ex.softplus, ex.logaddexp, ex.LARGEST)
_SHIFTS = ("mean", "drift")
# Families that are a location plus a scale times some noise.
_NOISES: dict[type, TailIndices] = {
    families.Normal: NORMAL,
    families.HalfNormal: NORMAL,
    families.Laplace: EXPONENTIAL,
    families.Logistic: EXPONENTIAL,
    families.Exponential: EXPONENTIAL,
}
_PARETO_SHAPES: dict[type, str] = {
    families.StudentT: "df",
    families.HalfStudentT: "df",
    families.InverseGamma: "shape",
    families.Pareto: "shape",
}


def finite_order(root: Expr, graph: DrawGraph) -> float:
    """Every moment of a lower order than this is finite. It is 0 where the priors prove nothing."""
    with np.errstate(divide="ignore"):
        return float(1 / _Tails(root, graph).of(root)[0])


class _Tails:
    def __init__(self, root: Expr, graph: DrawGraph) -> None:
        self._graph, self._known = graph, dict[Expr, TailIndices]()
        for x in ex.walk([root], self._inputs):  # in order, or a long formula would overflow the stack
            self.of(x)

    def _inputs(self, x: Expr) -> Sequence[Expr]:
        if x in self._graph.declared:
            return list(map(ex.as_expr, parameters_of(self._graph.declared[x].distribution)))
        return x.args if x.unknowns else ()

    def of(self, value: Value) -> TailIndices:
        if (x := ex.as_expr(value)) not in self._known:
            variable = self._graph.declared.get(x)
            if variable:
                self._known[x] = ANY  # where it depends on its own past, nothing is known of that
            self._known[x] = self._of_family(variable.distribution) if variable else self._of_formula(x)
        return self._known[x]

    def _of_sum(self, *terms: Value) -> TailIndices:
        return np.max([BOUNDED, *map(self.of, terms)], 0)

    def _of_formula(self, x: Expr) -> TailIndices:
        op, args = x.op, x.args
        if not x.unknowns or op in (ex.logistic, *ex.CONDITIONS):
            return BOUNDED
        if op.is_linear or op in _NO_HEAVIER or op is ex.where:
            return self._of_sum(*args[op is ex.where :])
        if op in (ex.multiply, ex.weigh, ex.divide):
            return self.of(args[0]) + (self._of_reciprocal if op is ex.divide else self.of)(args[1])
        if op is ex.sqrt:
            return self.of(args[0]) / 2
        if op is ex.power and args[1].op is ex.CONSTANT and (power := args[1].detail):
            return abs(power) * (self.of if power > 0 else self._of_reciprocal)(args[0])
        if op in (ex.exp, ex.expm1):
            return BOUNDED if self._ends(args[0])[1] < np.inf else _exponentiated(self.of(args[0]))
        return ANY

    def _of_reciprocal(self, x: Expr) -> TailIndices:
        lower, upper = self._ends(x)
        if lower > 0 or upper < 0:
            return BOUNDED
        if x.op in (ex.sqrt, ex.TAKE):
            return self._of_reciprocal(x.args[0]) / (2 if x.op is ex.sqrt else 1)
        family = self._graph.declared[x].distribution if x in self._graph.declared else None
        if isinstance(family, families.Gamma):
            return self._pareto(family.given["shape"]) + self.of(family.rate)
        if x.op is ex.exp:
            return _exponentiated(self.of(x.args[0]))
        return self.of(x) if isinstance(family, families.LogNormal) else ANY

    def _of_family(self, family: Any) -> TailIndices:
        kind, given = type(family), family.given
        if (between := self._of_sum_of_ends(family)) is not None:
            return between
        if isinstance(family, Composite):
            bounds = [given[side] for side in ("lower", "upper") if side in given]
            return np.max([self._of_sum(*bounds), *map(self._of_family, family.components())], 0)
        if kind is families.LogNormal:
            return _exponentiated(np.maximum(self.of(given["mu"]), self.of(given["sigma"]) + NORMAL))
        if kind is families.Poisson:
            return np.maximum(self.of(family.mean_formula()), EXPONENTIAL)
        if kind is families.NegativeBinomial:
            return self.of(given["mean"]) + self._of_reciprocal(ex.as_expr(given["dispersion"])) + EXPONENTIAL
        if isinstance(family, families.MultivariateNormal | families.GaussianField):
            if ex.as_expr(given.get("coefficients", 0)).unknowns:
                return ANY  # an AR's variance has no bound near a unit root
            shifts = self._of_sum(*(given[name] for name in _SHIFTS if name in given))
            spreads = self._of_sum(*(each for name, each in given.items() if name not in _SHIFTS))
            return np.max([shifts, spreads + NORMAL, *map(self._of_family, family.components())], 0)
        if (noise := self._noise(family)) is None:
            return ANY
        scale = given["scale"] if "scale" in given else 1 / given["rate"] if "rate" in given else family.scale
        return np.maximum(self.of(getattr(family, "loc", 0)), self.of(scale) + noise)

    def _of_sum_of_ends(self, family: Distribution) -> TailIndices | None:
        """A family whose support has two ends is no heavier than they are."""
        ends = list(map(ex.as_expr, family.support()))
        return self._of_sum(*ends) if all(x.unknowns or np.isfinite(x.detail).all() for x in ends) else None

    def _noise(self, family: Distribution) -> TailIndices | None:
        if (kind := type(family)) in _PARETO_SHAPES:
            return self._pareto(family.given[_PARETO_SHAPES[kind]])
        if kind is families.Gamma:
            return np.maximum(self.of(family.given["shape"]), EXPONENTIAL)
        if kind is families.Weibull and (least := self._ends(family.given["shape"])[0]) > 0:
            return EXPONENTIAL / least
        return _NOISES.get(kind)

    def _pareto(self, shape: Value) -> TailIndices:
        return np.array([1 / least, np.inf]) if (least := self._ends(shape)[0]) > 0 else ANY

    def _ends(self, value: Value) -> tuple[float, float]:
        if not (x := ex.as_expr(value)).unknowns <= self._graph.declared.keys():
            return -np.inf, np.inf
        lower, upper = self._graph.ends(x, x.axes)
        return lower.min(initial=np.inf), upper.max(initial=-np.inf)


def _exponentiated(indices: TailIndices) -> TailIndices:
    """Only a tail that is lighter than an Exponential's gives e^X every moment."""
    return BOUNDED if not indices[1] else np.array([0, np.inf]) if indices[1] < 1 else ANY
