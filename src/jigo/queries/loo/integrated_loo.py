"""A unit's likelihood at each draw of the shared unknowns, with the unit's own effects integrated out.

A unit is the row or the group that is left out. The posterior's draws of its own effects, such as its intercept, were
fitted to its rows, and no reweighting can undo that. So those effects are drawn afresh, from their prior and from a
Student's t that follows their posterior, and the likelihood is averaged with importance weights. This is integrated
importance sampling (Li, Qiu, Zhang and Feng, 2016).

Leaving out needs the reciprocal of that average. The posterior's own draw takes the place of one fresh draw, which
makes the reciprocal unbiased however few draws there are.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, gammaln

from jigo import expr as ex
from jigo.distributions import MultivariateNormal, Univariate
from jigo.distributions.vector.multivariate import Multivariate
from jigo.engine import draws_of
from jigo.engine.batches import Evaluator, Values
from jigo.expr import Axis, Expr
from jigo.model import Variable
from jigo.numerics.blas import one_blas_thread
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import BLOCK
from jigo.queries.loo.ownership import SHARED

# Fresh draws for each posterior draw, on the first try and on later ones. Every fourth is from the prior.
TRIES, PRIOR_EVERY = (8, 32, 128), 4
# A try succeeds if the posterior's own draw holds at most MOST_SHARE of the weight. Past HOPELESS, none follows.
MOST_SHARE, HOPELESS = 0.25, 0.9
# The fresh draws have missed where they hold under MISSED of the weight. The rates of misses, summed over the
# units, bound the bias of the total.
MISSED, MOST_BIAS = 0.01, 0.02
DEGREES = 6  # of freedom, of the t
# The t's centre is a regression on the shared unknowns, which needs so many draws for each predictor.
DRAWS_PER_PREDICTOR, MOST_PREDICTORS = 25, 100


@one_blas_thread()
@np.errstate(all="ignore")
def integrated_likelihoods(
    unknowns: Sequence[Variable],
    owners: Mapping[Expr, np.ndarray],
    likelihood: tuple[Expr, Axis],
    units: np.ndarray,
    wanted: np.ndarray,
    graph: DrawGraph,
    seed: np.random.SeedSequence,
) -> np.ndarray:
    """Logs shaped (draw, wanted unit), and NaN where the integral is out of reach. `units` has one for each row."""
    logs, variables = np.full((graph.count, len(wanted)), np.nan), [each for each in unknowns if each.value in owners]
    is_pending = np.ones(len(wanted), bool)
    for each in variables:  # a flat prior leaves nothing to predict from
        is_pending &= each.distribution.proper | ~np.isin(wanted, owners[each.value])
    values = {x: graph.draws(x, x.axes) for x in owners}
    predictors = _predictors(values, owners, graph.count)
    for fresh in TRIES:
        if not len(pending := np.flatnonzero(is_pending)):
            break
        effects = _Effects(variables, owners, likelihood, units, wanted[pending], graph)
        found, shares, misses = effects.integrated(values, predictors, fresh, seed)
        is_sound = (shares <= MOST_SHARE) & (misses <= max(MOST_BIAS / len(wanted), 1 / graph.count))
        logs[:, pending[is_sound]] = found[:, is_sound]
        is_pending[pending] = ~is_sound & (shares < HOPELESS)
    return logs


def _predictors(values: Values, owners: Mapping[Expr, np.ndarray], count: int) -> np.ndarray:
    """A constant, the shared unknowns from the smallest up, and their products if there is room."""
    most = min(count // 2 // DRAWS_PER_PREDICTOR, MOST_PREDICTORS)
    parts = [values[x][:, owners[x] == SHARED][:, :most] for x in sorted(values, key=lambda x: x.size)]
    z = np.hstack([np.empty((count, 0)), *parts])[:, :most]
    z = np.where((z > 0).all(0), np.log(z), z)
    z = np.nan_to_num((z - z.mean(0)) / z.std(0)).clip(-4, 4)
    i, j = (each[: most - z.shape[1]] for each in np.tril_indices(z.shape[1]))
    return np.hstack([np.ones((count, 1)), z, z[:, i] * z[:, j]])


class _Effects:
    """The own elements of some units. The t proposes the `smooth` ones, and the rest always come from their prior."""

    def __init__(
        self,
        variables: Sequence[Variable],
        owners: Mapping[Expr, np.ndarray],
        likelihood: tuple[Expr, Axis],
        units: np.ndarray,
        wanted: np.ndarray,
        graph: DrawGraph,
    ) -> None:
        self.masks = {x: mask for x, each in owners.items() if (mask := np.isin(each, wanted)).any()}
        self.variables, self.axis = [each for each in variables if each.value in self.masks], Axis("unit", len(wanted))
        smooth = [each for each in self.variables if _is_smooth(each)]
        self.smooth = [each.value for each in smooth]
        self.unit_of = np.searchsorted(wanted, np.concatenate([[], *(owners[x][self.masks[x]] for x in self.smooth)]))

        def by_unit(term: Expr, axes: Sequence[Axis], owner: np.ndarray) -> Expr:
            places = np.nonzero(np.isin(owner, wanted)) if axes else ()
            some = Axis("element", len(places[0]) if axes else 1)
            for axis, place in zip(axes, places, strict=True):
                [term] = ex.restrict([term], axis, ex.known(place, [some]))
            index = ex.known(np.searchsorted(wanted, np.ravel(owner[places])), [some])
            return ex.scatter(term, self.axis, index, [self.axis])

        prior = ex.ZERO
        for each in smooth:
            family, x = each.distribution, each.value
            assert isinstance(family, Univariate | Multivariate)
            term = ex.as_expr(ex.where(family.contains(x), each.term().log_density, -np.inf))
            owner = ex.align(owners[x], x.axes, each.axes)
            prior += by_unit(term, each.batch, owner[..., 0] if family.rank else owner)
        roots = [by_unit(likelihood[0], [likelihood[1]], units), prior]
        self._evaluator = Evaluator(roots, graph.count * TRIES[0], graph.may_compile)
        self._widest = max(x.size for x in ex.walk(roots) if x.op is ex.UNKNOWN or x in roots)

    def integrated(
        self, values: Values, predictors: np.ndarray, fresh: int, seed: np.random.SeedSequence
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihoods. Then by unit, the own draws' mean share of the weight, and the rate of misses."""
        count, rng = len(predictors), np.random.default_rng(seed.spawn(1)[0])
        points, halves = self._points(values, count), (slice(0, count // 2), slice(count // 2, count))
        logs, step = np.empty((count, self.axis.size)), BLOCK // self._widest + 1
        shares, misses = np.zeros((2, self.axis.size))
        for half, other in (halves, halves[::-1]):  # a t that had seen a draw would favour it
            t = _Student(points[other], predictors[other], self.unit_of, self.axis.size)
            for start in range(half.start, half.stop, step):
                span = slice(start, min(start + step, half.stop))
                given, centre = {x: each[span] for x, each in values.items()}, predictors[span] @ t.coefficients
                own, chance_of_t = self._weighed(given, t, centre)
                is_of_t, total = rng.random(own.shape) < chance_of_t, own
                for number in range(fresh):
                    proposed = t.draw(centre, rng) if number % PRIOR_EVERY else None
                    weight, _ = self._weighed(self._redrawn(given, proposed, len(centre), seed), t, centre)
                    if number < 2:  # the own draw stands for one from the part that it might have come from
                        weight = np.where(is_of_t == bool(number), -np.inf, weight)
                    total = np.logaddexp(total, weight)
                logs[span] = total - math.log(fresh)
                shares += np.exp(own - total).sum(0)
                misses += (own - total > math.log1p(-MISSED)).sum(0)
        return logs, shares / count, misses / count

    def _points(self, values: Values, count: int) -> np.ndarray:
        return np.hstack([np.empty((count, 0)), *(values[x][:, self.masks[x]] for x in self.smooth)])

    def _redrawn(self, given: Values, proposed: np.ndarray | None, count: int, seed: np.random.SeedSequence) -> Values:
        values, at = dict(given), 0
        for variable in self.variables:
            x, mask = variable.value, self.masks[variable.value]
            values[x] = np.array(given[x])
            if proposed is not None and x in self.smooth:
                values[x][:, mask] = proposed[:, at : (at := at + int(mask.sum()))]
            else:
                parents = {each: values[each] for each in variable.parents}
                values[x][:, mask] = draws_of(variable, parents, count, seed.spawn(1)[0], may_compile=False)[:, mask]
        return values

    def _weighed(self, values: Values, t: _Student, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log of likelihood × prior / proposal, and the chance that the t gave these effects."""
        likelihood, prior = (each.reshape(len(each), -1) for each in self._evaluator(values))
        odds = t.log_density(self._points(values, len(centre)) - centre) - prior + math.log(PRIOR_EVERY - 1)
        weight = likelihood - np.logaddexp(0, odds) + math.log(PRIOR_EVERY)
        return np.where(np.isnan(weight), -np.inf, weight), expit(odds)


def _is_smooth(variable: Variable) -> bool:
    family = variable.distribution
    return not (family.discrete or variable.ordered) and (not family.rank or isinstance(family, MultivariateNormal))


class _Student:
    """For each unit, a t about the regression of its elements on the predictors. Units of one size are stacked."""

    def __init__(self, points: np.ndarray, predictors: np.ndarray, unit_of: np.ndarray, count: int) -> None:
        self.coefficients, self._count = np.linalg.pinv(predictors, 1e-8) @ points, count
        residuals, sizes = points - predictors @ self.coefficients, np.bincount(unit_of, minlength=count)
        order, self._stacks = np.argsort(unit_of, kind="stable"), []
        for size in np.unique(sizes[sizes > 0]):
            units = np.flatnonzero(sizes == size)
            columns = order[(sizes.cumsum() - sizes)[units, None] + np.arange(size)]
            own = residuals.T[columns]
            covariance, trust = own @ own.mT / len(points), len(points) / (len(points) + 4 * size)
            covariance *= trust + (1 - trust) * np.eye(size)
            root = np.linalg.cholesky(covariance + 1e-300 * np.eye(size))
            constant = gammaln((DEGREES + size) / 2) - gammaln(DEGREES / 2) - size / 2 * math.log(DEGREES * math.pi)
            constant -= np.log(np.diagonal(root, axis1=1, axis2=2)).sum(1)
            self._stacks.append((units, columns, root, np.linalg.inv(root), constant))

    def draw(self, centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        found = centre.copy()
        for units, columns, root, _, _ in self._stacks:
            z = rng.standard_normal((*columns.shape, len(centre)))
            found.T[columns] += root @ z / np.sqrt(rng.chisquare(DEGREES, (len(units), 1, len(centre))) / DEGREES)
        return found

    def log_density(self, residuals: np.ndarray) -> np.ndarray:
        found = np.zeros((len(residuals), self._count))
        for units, columns, _, inverse, constant in self._stacks:
            squares = ((inverse @ residuals.T[columns]) ** 2).sum(1).T
            found[:, units] = constant - (DEGREES + columns.shape[1]) / 2 * np.log1p(squares / DEGREES)
        return found
