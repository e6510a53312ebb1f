"""What is checked before a fit: parameters against their domains, and responses against their supports."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions import Censored, Domain, GaussianField, Univariate
from jigo.distributions.composite.censored import is_marked
from jigo.distributions.parameters import written
from jigo.distributions.stepwise import MarkovProcess
from jigo.distributions.vector.multivariate import Multivariate
from jigo.errors import JigoError
from jigo.expr import Expr, Range
from jigo.model.bound import Factor, Joint, Variable
from jigo.model.constraints import scattered_points, support_of
from jigo.model.labelled import first_place, is_rows, labels_of
from jigo.model.tracing import family_tree
from jigo.tables import Labels

PROBES, MOST_EDGE_ROWS, MOST_STATES_CHECKED = 16, 256, 1000
# Priors that rise this much less often than equal ones do so only in tails that are too thin to integrate.
LEAST_ORDER = 1e-6


class Checks:
    """Takes a model's variables in order. What it cannot settle, it leaves to guards in the density."""

    def __init__(self, unknowns: Sequence[Variable] = ()) -> None:
        self._unknowns: list[Variable] = []
        self._supports: dict[Expr, Range] = {}
        for variable in unknowns:
            self.admit(variable)

    def prior(self, variable: Variable) -> list[Factor]:
        _refuse_atoms(variable)
        guards = self.future(variable)
        if variable.ordered:
            _check_order(variable)
        return guards

    def incomplete_rows(self, rows: Variable) -> list[Factor]:
        """The density and guards of a response's rows whose missing cells were admitted before."""
        family = rows.distribution
        assert isinstance(family, Univariate | Multivariate)
        _refuse_atoms(rows)
        density = ex.as_expr(family.log_density(rows.value))
        if any(end.unknowns or end.axes for end in map(ex.as_expr, family.support())):
            density = ex.where(family.contains(rows.value), density, -np.inf)
        return [*self._parameters(rows), Factor(rows.name, density, rows.batch)]

    def future(self, variable: Variable) -> list[Factor]:
        """For any variable that is yet to be drawn."""
        guards = self._parameters(variable)
        self.admit(variable)
        return guards

    def observation(self, variable: Variable) -> list[Factor]:
        assert isinstance(variable.distribution, Univariate | Multivariate)
        if not variable.distribution.proper:
            raise JigoError(f"{variable.name} is observed with an improper distribution. Use a proper one.")
        guards = self._parameters(variable)
        for part in conjuncts(ex.as_expr(variable.distribution.contains(variable.value))):
            if part.unknowns:
                guards.append(Factor(variable.name, ex.where(part, 0, -np.inf), part.axes, is_guard=True))
            elif not ex.decided(part):
                raise self._outside_support(variable, ex.array(part, variable.batch) == 0)
        if not variable.distribution.discrete:
            self._check_edges(variable)
        return guards

    def _check_edges(self, variable: Variable) -> None:
        """On an end of its support a density may be 0 or infinite, whatever the unknowns are."""
        distribution, rows = variable.distribution, variable.axes[0]
        support = (distribution.base if is_marked(distribution) else distribution).support()
        ends = [end for end in map(ex.as_expr, support) if not end.unknowns]
        ends = [end for end in ends if end.axes or abs(end.detail) < np.inf]
        on_edge = [ex.equal(variable.value, end) for end in ends]
        if not any(each.detail.any() for each in on_edge):
            return
        by_row = ex.array(sum(on_edge, ex.ZERO), variable.axes).reshape(rows.size, -1)
        places = np.flatnonzero(by_row.any(1))[:MOST_EDGE_ROWS]
        some = ex.Axis(rows.name, len(places))
        [density] = ex.restrict([variable.term().log_density], rows, ex.known(places, [some]))
        points = scattered_points(self._ancestors(density), PROBES)
        if (never := ~np.isfinite(ex.evaluate(density, points, [some])).any(0)).any():
            row = places[never.argmax()]
            value = ex.array(variable.value, variable.axes)[row]
            raise JigoError(
                f"{variable.name} is {written(np.asarray(value))} in row {labels_of(rows)[row]}, on the very edge of "
                f"its {distribution.family} distribution, which cannot give that. If the value was rounded, correct "
                "it or use jg.Censored; if zeros really happen, use jg.Hurdle."
            )

    def admit(self, variable: Variable) -> None:
        self._supports[variable.value] = support_of(variable, self._supports)
        self._unknowns.append(variable)

    def _parameters(self, variable: Variable) -> list[Factor]:
        undecided = []
        families = [variable.distribution]
        if isinstance(process := variable.distribution, MarkovProcess):
            self.admit(variable)
            families = list(process.conditionals(_states_before(variable, process)))
        for family in (each for root in families for each in family_tree(root)):
            for parameter, value in family.parameters():
                if not self._stays_in(
                    parameter.domain, value, f"In {variable.name}, {family.family}'s {parameter.name}"
                ):
                    undecided.append(ex.as_expr(parameter.domain.contains(value)))
            for condition, words in family.conditions():
                subject = f"In {variable.name}, {family.family} is not valid"
                if isinstance(family, GaussianField):
                    self._require_throughout(ex.as_expr(condition), subject, words)
                if not self._holds(ex.as_expr(condition), subject, words):
                    undecided.append(condition)
        return [Factor(variable.name, ex.where(valid, 0, np.nan), valid.axes, is_guard=True) for valid in undecided]

    def _stays_in(self, domain: Domain, value: Expr, subject: str) -> bool:
        """True if it provably does; an error if it provably does not."""
        if not value.unknowns:
            if not np.all(valid := domain.contains(np.asarray(value.detail))):
                index, place = first_place(~np.asarray(valid), value.axes)
                raise JigoError(
                    f"{subject} is {np.asarray(value.detail)[index]:.15g}{place}, but must be {domain.words}. "
                    f"Correct {'the data or the formula' if value.axes else 'that value'}."
                )
            return True
        if domain.whole and not all(each.distribution.discrete for each in self._ancestors(value, direct=True)):
            raise JigoError(f"{subject} must be {domain.words}, but depends on a continuous unknown.")
        if domain.whole and not ex.is_whole(value, lambda _: True):
            return False
        if value.size == 0 or domain.contains(np.inf):
            return True
        for coarse in (True, False):
            lower, upper, tight = ex.value_range(value, self._supports, coarse)
            # A bound that is not the only value is merely approached, so it may lie on an open end.
            inside = np.where(lower == upper, domain.contains(lower), (lower >= domain.lower) & (upper <= domain.upper))
            if inside.all():
                return True
        if not tight and self._ends_stay_in(domain, value):
            return True
        never = (lower == upper) | (upper < domain.lower) | (lower > domain.upper) | self._on_bad_data(value, lower)
        if not tight and not (never & ~inside).any():
            return False
        index, place = first_place(~inside if tight else never & ~inside, value.axes)
        raise _leaves_domain(subject, domain, place, lower[index], upper[index], value)

    def _ends_stay_in(self, domain: Domain, value: Expr) -> bool:
        """A formula that is linear in one bounded number, as c + (1 − c)·p is, has its extremes at that number's
        ends.
        """
        for x in (x for x in value.unknowns if not x.axes and x in self._supports):
            ends = [float(end) for end in self._supports[x][:2]]
            if np.isfinite(ends).all() and ex.linear_form(value, frozenset([x])):
                spans = [
                    ex.value_range(ex.substitute([value], {x: ex.constant(end)})[0], self._supports) for end in ends
                ]
                if all(np.all(domain.contains(each.lower) & domain.contains(each.upper)) for each in spans):
                    return True
        return False

    def _on_bad_data(self, value: Expr, lower: np.ndarray) -> np.ndarray:
        """Where a formula is undefined at every probe, as it is on the log of a negative column."""
        if not np.isnan(lower).any():
            return np.asarray(False)
        return ~np.isfinite(ex.evaluate(value, scattered_points(self._ancestors(value), PROBES))).any(0)

    def _holds(self, condition: Expr, subject: str, words: str) -> bool:
        """An identity that holds at scattered points holds everywhere; past an inequality the density is NaN."""
        points = scattered_points(self._ancestors(condition), PROBES) if condition.unknowns else {}
        holds = ex.evaluate(condition, points) != 0
        if (never := ~holds.any(0)).any():
            raise JigoError(f"{subject}{first_place(never, condition.axes)[1]}: {words}.")
        return bool(holds.all())

    def _require_throughout(self, condition: Expr, subject: str, words: str) -> None:
        """A prior that crosses the condition would be cut off there, and no longer be the one that was written."""
        ancestors = self._ancestors(condition)
        for reach in (1, 3, 9):
            points = scattered_points(ancestors, 8 * PROBES, reach) if ancestors else {}
            if (fails := (ex.evaluate(condition, points) == 0).any(0)).any():
                raise JigoError(f"{subject}{first_place(fails, condition.axes)[1]}: {words}.")

    def _ancestors(self, x: Expr, direct: bool = False) -> list[Variable]:
        needed = set(x.unknowns)
        for variable in reversed(self._unknowns):
            if variable.value in needed and not direct:
                needed |= variable.parents
        return [variable for variable in self._unknowns if variable.value in needed]

    def _outside_support(self, variable: Variable, bad: np.ndarray) -> JigoError:
        distribution = variable.distribution
        index, place = first_place(bad, variable.batch)
        value = ex.array(variable.value, variable.axes)[index]
        ends = [ex.as_expr(end) for end in (distribution.base if is_marked(distribution) else distribution).support()]
        lower, upper = (
            "an unknown" if end.unknowns else f"{ex.array(end, variable.axes)[index].flat[0]:.15g}" for end in ends
        )
        if distribution.rank:
            allowed = f"{'counts that sum to n' if distribution.discrete else 'shares that sum to 1'}"
        else:
            allowed = f"{'whole ' * distribution.discrete}numbers from {lower} to {upper}"
        shown = value.tolist() if distribution.rank else f"{value:.15g}"
        return JigoError(
            f"{variable.name} is {shown}{place}, which its {distribution.family} distribution cannot give: "
            f"that takes {allowed}. Correct the data, or choose a family that allows the value."
        )


def _refuse_atoms(variable: Variable) -> None:
    distribution = variable.distribution
    if isinstance(distribution, Univariate) and distribution.has_atoms and not distribution.discrete:
        raise JigoError(
            f"{variable.name} cannot have a {distribution.family} prior, which mixes points with a density. "
            "Use Truncated to bound an unknown, or a Mixture of continuous parts."
        )


def _check_order(variable: Variable) -> None:
    family, name, plate = variable.distribution, variable.name, variable.axes[-1]
    if family.discrete or not isinstance(family, Univariate):
        raise JigoError(f"{name} is ordered, so it needs one continuous distribution for every {plate.name}.")
    if not variable.differs_in_order:
        return
    problem = f"{name} is ordered, and its prior differs by {plate.name}"
    if variable.parents:
        raise JigoError(
            f"{problem}, so the chance of that order would change with the unknowns in it. Give it numbers, or write "
            "it as a first value plus the jg.cumsum of positive steps."
        )
    if any(
        np.ptp(np.nan_to_num(ex.array(ex.as_expr(end), variable.axes)) / 2, axis=-1).any() for end in family.support()
    ):
        raise JigoError(f"{problem} in its bounds. Give every {plate.name} the same bounds.")
    chance = ex.array(variable.log_chance_of_rising, variable.axes[:-1]) + math.lgamma(plate.size + 1)
    if (bad := ~(chance > math.log(LEAST_ORDER))).any():
        raise JigoError(
            f"{problem} in a way that almost never rises{first_place(bad, variable.axes[:-1])[1]}. List the priors "
            "from the lowest value to the highest."
        )


def check_marks(name: str, family: Censored, value: Expr, rows: ex.Axis) -> None:
    """Of a censored response on all its rows, those too in which it is missing."""
    if any(mark.unknowns for mark in family.given.values()):
        raise JigoError(f"In {name}, Censored's right=, left= and up_to= must be data, with no unknown in them.")
    if "up_to" not in family.given:
        return
    starts, ends = ex.array(value, [rows]), ex.array(family.given["up_to"], [rows])
    if (bad := np.isnan(starts) & (ends < np.inf)).any():
        raise JigoError(
            f"{name} is missing in row {bad.argmax()}, where up_to is {ends[bad][0]:.15g}. For a value that is at most "
            "that, give the least that it could be. If nothing is known, make up_to infinite."
        )
    if (bad := ends < starts).any():
        raise JigoError(
            f"{name} is {starts[bad][0]:.15g} in row {bad.argmax()}, but up_to is only {ends[bad][0]:.15g}. "
            f"{name} is where each interval starts, and up_to is where it ends."
        )


def _states_before(variable: Variable, process: MarkovProcess) -> Expr:
    """Each of a few states, so that a fault can name its own. Otherwise the process itself, a step earlier."""
    lower, upper = process.bounds
    if not (process.discrete and upper - lower < MOST_STATES_CHECKED):
        return process.earlier(variable.value)
    labels = process.outcomes.labels if process.outcomes else Labels(range(int(lower), int(upper) + 1))
    return ex.Axis("the state before", len(labels), labels).positions + lower


def conjuncts(condition: Expr) -> Iterator[Expr]:
    """The conditions that must all hold for this one to."""
    parts = ex.walk([condition], lambda x: x.args if x.op is ex.logical_and else ())
    return (x for x in parts if x.op is not ex.logical_and and not _is_finiteness(x))


def _is_finiteness(x: Expr) -> bool:
    return x.op is ex.less and x.args[1].op is ex.CONSTANT and x.args[1].detail == np.inf


def _leaves_domain(subject: str, domain: Domain, place: str, lower: float, upper: float, value: Expr) -> JigoError:
    names = ", ".join(sorted(x.detail for x in value.unknowns))
    if np.isnan(lower) or np.isnan(upper):
        return JigoError(
            f"{subject} can be undefined{place}: it takes the log or root of something that is not positive, or "
            f"divides by 0. Check the data there, and the prior of {names}."
        )
    if lower == upper:
        return JigoError(f"{subject} is {lower:g}{place}, but must be {domain.words}. Correct the data or the formula.")
    remedy = (
        "jg.logistic(…), or a prior such as Beta" if domain.upper == 1 else "jg.exp(…), or a prior such as HalfNormal"
    )
    return JigoError(
        f"{subject} must be {domain.words}, but{place} it ranges from {lower:g} to {upper + 0:g} under the prior of "
        f"{names}. Use {remedy}."
    )


def no_finite_density(joint: Joint, point: Mapping[Expr, np.ndarray]) -> JigoError:
    """The error for a joint density that is nowhere finite, from the first term that is not at `point`."""
    problem = "There is no finite starting point"
    for each in joint:
        term = each.term()
        values = ex.evaluate(term.log_density, point, term.axes)[0]
        if not np.isfinite(values).all():
            index, place = first_place(~np.isfinite(values), term.axes)
            return JigoError(
                f"{problem}: the log density of {term.name} is {values[index]}{place}. Check that the model can "
                "give that value: a rate or an exposure of 0 allows no events, and a negative number has no log."
            )
    names, place = _without_gradient(joint, point)
    return JigoError(
        f"{problem}: the gradient in {names} is not finite{place}. Look for a column that is 0 "
        f"{'there, and stands ' * bool(place)}in a divisor or a log, and give such rows their own value, as in "
        "jg.where(x > 0, top / (1 + (k / x) ** n), 0)."
    )


def _without_gradient(joint: Joint, point: Mapping[Expr, np.ndarray]) -> tuple[str, str]:
    """The unknowns whose gradient is not finite, and the row that first spoils one of its sums."""
    smooth = [each for each in joint.unknowns if not each.distribution.discrete]
    gradients = ex.gradient(joint.log_density(), [each.value for each in smooth])
    found = zip(smooth, ex.evaluate_all(gradients, point), strict=True)
    names = [each.name for each, gradient in found if not np.isfinite(gradient).all()]
    summed = [
        x.args[0] for x in ex.walk(gradients) if x.op in (ex.TOTAL, ex.SCATTER) and any(map(is_rows, x.args[0].axes))
    ]
    bad = ((x, ~np.isfinite(ex.evaluate(x, point)[0])) for x in summed)
    place = next((first_place(flags, x.axes)[1] for x, flags in bad if flags.any()), "")
    return ", ".join(names or [each.name for each in joint.unknowns]), place
