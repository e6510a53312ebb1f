"""Refuses flat priors that the data do not pin down in some direction, since the posterior is then improper."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Bernoulli, Binomial, Flat, GaussianField, MultivariateNormal, Poisson
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.errors import JigoError
from jigo.expr import Axis, Expr, Linear, Op
from jigo.limits import MOST_ELEMENTS
from jigo.model import Factor, Joint, Variable, parameters_of, scattered_points
from jigo.model.labelled import element_name, first_place
from jigo.planner.least_squares import Equations, LinearColumns, stacked, sweep, triangular
from jigo.planner.rewrite import Rewrite, listed
from jigo.tables import Labels

# A column is collinear with others if less than this share of its length is its own. A timestamp
# that varies by seconds keeps 1e-9 of it beside an intercept.
COLLINEAR = 1e-13


def refuse_improper(joint: Joint) -> Rewrite:
    if not all(each.distribution.proper for each in joint.unknowns):
        _check(_with_flat_directions(joint))
    return Rewrite(joint)


def _with_flat_directions(joint: Joint) -> Joint:
    """With a Flat unknown added to each process, for each direction in which its prior says nothing."""
    for each in joint.unknowns:
        if isinstance(field := each.distribution, GaussianField) and not field.proper:
            directions = field.flat_directions()
            count = len(directions)
            own = (Axis("direction", count, Labels(range(count))),) * (count > 1)
            axes = (*each.batch, *own)
            start = Variable(f"the start of {each.name}", ex.unknown(f"the start of {each.name}", axes), axes, Flat())
            shift = ex.total(ex.known(directions if own else directions[0], (*own, field.state)) * start.value, *own)
            joint = joint.substitute({each.value: each.value + shift})
            joint = replace(joint, unknowns=(start, *joint.unknowns))
    return joint


def _check(joint: Joint) -> None:
    improper = [x for x in joint.unknowns if not (x.distribution.proper or x.ordered or x.distribution.rank)]
    if not improper:
        return
    flat = _sliding(joint, [each for each in improper if isinstance(each.distribution, Flat)])
    roots = list(_inputs(joint, flat))
    found = _linear_parts(roots, flat)
    for x in (each.value for each in improper):
        _check_seen(x, found if x in flat else _linear_parts(roots, frozenset([x])))
    columns = LinearColumns(list(found.values()))
    if sum(x.size for x in flat) > 1 and sum(x.size for x in found) * columns.across.size <= MOST_ELEMENTS:
        system = [columns.equations(Linear(ex.ZERO, form.terms), x.axes, ex.ONE) for x, form in found.items()]
        needs_point = any(term.coefficient.unknowns for form in found.values() for term in form.terms)
        _check_rank(system, columns, scattered_points(joint.unknowns, 1) if needs_point else {})
    for variable in (each for each in improper if each.value in flat):
        _check_opposed(variable.value, joint.children(variable))


def _location(variable: Variable) -> Expr | None:
    """The parameter that a variable can move along with, at no cost in density."""
    family = variable.distribution
    if variable.ordered or not isinstance(family, Symmetric | MultivariateNormal):
        return None
    return family.loc if isinstance(family, Symmetric) else family.given["mean"]


def _sliding(joint: Joint, flat: Sequence[Variable]) -> frozenset[Expr]:
    """The flat unknowns, and the populations that are centred on them."""
    values = {each.value for each in flat}
    for variable in joint.unknowns:
        if (location := _location(variable)) is not None and location.unknowns & values:
            values.add(variable.value)
    return frozenset(values)


def _inputs(joint: Joint, sliding: frozenset[Expr]) -> Iterator[Expr]:
    """The expressions through which the density sees the sliding unknowns."""
    for each in joint:
        if not isinstance(each, Variable):
            yield each.log_density
            continue
        location = _location(each) if each.value in sliding else None
        others = parameters_of(each.distribution)
        if location is not None:
            others.remove(location)
            yield location - each.value
        yield from others


def _linear_parts(roots: Sequence[Expr], flat: frozenset[Expr]) -> dict[Expr, Linear]:
    """The largest expressions that are affine in the flat unknowns: the density sees those through these alone."""
    forms: dict[Expr, Linear | None] = {}

    def inputs(x: Expr) -> Sequence[Expr]:
        if flat.isdisjoint(x.unknowns):
            return ()
        forms[x] = ex.linear_form(x, flat)
        return () if forms[x] else x.args

    # For each node, the parts that it reads place by place. So f(a)[key] sees only a[key].
    parts: dict[Expr, list[Expr]] = {}
    whole: list[Expr] = []
    for x in ex.walk(roots, inputs):
        below = list(dict.fromkeys(part for arg in x.args for part in parts.get(arg, ())))
        if x not in forms or forms[x]:
            parts[x] = [x] * (x in forms)
        elif isinstance(x.op, Op):
            parts[x] = below
        elif x.op is ex.TAKE:
            parts[x] = [ex.take(part, x.detail, x.args[1]) for part in below]
        elif ex.is_flattening(x):
            parts[x] = [ex.flattened(part, x.detail) for part in below]
        else:
            whole += below
    whole += (part for root in roots for part in parts.get(root, ()))
    return {x: form for x in dict.fromkeys(whole) if (form := forms.get(x) or ex.linear_form(x, flat))}


def _check_seen(x: Expr, found: dict[Expr, Linear]) -> None:
    rows = ex.ZERO
    for part, form in found.items():
        for term in (each.apart_from(part.axes) for each in form.terms if each.atom is x):
            size = ex.ONE if term.coefficient.unknowns else abs(term.coefficient)
            rows += ex.placed(size, (*part.axes, *term.summed), x.axes, term.places)
    if (unseen := ex.array(rows, x.axes) == 0).any():
        subject = x.detail + first_place(unseen, x.axes)[1]
        raise _improper(subject, "no row says anything of it", "drop that label" if x.axes else "drop it")


def _check_opposed(x: Expr, children: Sequence[Variable | Factor]) -> None:
    """Some row must grow less likely as an element rises without end, and some as it falls."""
    against_rise = against_fall = ex.ZERO
    for child in children:
        if not isinstance(child, Variable) or child.value.unknowns or (link := _link(child)) is None:
            return
        form = ex.linear_form(link[0], [x])
        if form is None or any(term.coefficient.unknowns for term in form.terms):
            return
        for term in form.terms:
            over, ups, downs = (*child.axes, *term.summed), term.coefficient > 0, term.coefficient < 0
            against_rise += ex.placed(ups * link[1] + downs * child.value, over, x.axes, term.places)
            against_fall += ex.placed(downs * link[1] + ups * child.value, over, x.axes, term.places)
    for against, way in ((against_rise, "higher"), (against_fall, "lower")):
        if (free := ex.array(against, x.axes) == 0).any():
            cause = f"the {way} it is the better it fits, as when outcomes are all alike or perfectly separated"
            raise _improper(x.detail + first_place(free, x.axes)[1], cause, "add rows with other outcomes")


def _link(counts: Variable) -> tuple[Expr, Expr] | None:
    """The log odds or log rate, and what is positive in the rows that keep it from rising for ever."""
    family = counts.distribution
    if isinstance(family, Poisson):
        return ex.log(family.rate), ex.ONE
    if not isinstance(family, Bernoulli | Binomial) or ex.as_expr(family.n).unknowns:
        return None
    chance = family.p
    log_odds = family.given.get("logit", chance.args[0] if chance.op is ex.logistic else None)
    return None if log_odds is None else (log_odds, family.n - counts.value)


def _check_rank(system: Sequence[Equations], columns: LinearColumns, point: dict[Expr, np.ndarray]) -> None:
    pivots, rest = sweep(system, columns.groups, passes=2)
    if groups := columns.groups:
        owners = [atom.detail for atom in columns.local for _ in range(atom.size // groups.size)]
        for j, pivot in enumerate(pivots):
            alone = sweep([each.with_only(j) for each in system], groups)[0][0].size
            own, whole = (ex.evaluate(x, point, [groups])[0] for x in (pivot.size, alone))
            if (bad := own <= COLLINEAR**2 * whole).any():
                subject = listed(owners[: j + 1]) + first_place(bad, [groups])[1]
                raise _improper(subject, "the rows there cannot tell these apart", "add rows that can")
    if not columns.across.size:
        return
    lengths = np.linalg.norm(stacked(system, columns.across, point)[0][:, :-1], axis=0)
    r = triangular(*stacked(rest, columns.across, point))[:-1, :-1] / np.where(lengths > 0, lengths, 1)
    if (bad := np.abs(np.diag(r)) <= COLLINEAR).any():
        k = int(bad.argmax())
        names = _column_names(columns, [*np.flatnonzero(np.abs(np.linalg.solve(r[:k, :k], r[:k, k])) > 1e-6), k])
        names += [atom.detail for atom in columns.local] if len(names) == 1 else []
        raise _improper(listed(names), "their predictors are collinear, so no data can tell them apart", "drop one")


def _column_names(columns: LinearColumns, numbers: Iterable[int]) -> list[str]:
    return [
        element_name(atom.detail, atom.axes, list(map(int, np.unravel_index(number - start, ex.shape_of(atom.axes)))))
        for number in numbers
        for atom, start in columns.shared.items()
        if start <= number < start + atom.size
    ]


def _improper(subject: str, cause: str, remedy: str) -> JigoError:
    return JigoError(
        f"The posterior is improper in {subject}: the prior is flat, and {cause}. "
        f"Use a proper prior, such as a wide Normal, or {remedy}."
    )
