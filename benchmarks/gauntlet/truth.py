"""True posterior means and tail probabilities, from a grid. Nothing here uses jigo.

Each continuous unknown is written as prior.ppf(Φ(u)), and integrated over a standard Normal u by Gauss-Legendre
rules on cells. A few coarse passes move the cells to where the mass is. The last two share their cells and differ in
their rule, and what they differ by is the grid's error. A discrete unknown is summed over.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special as sp, stats as st

REACH = 13  # of u: data may pull an unknown this many prior sds from home
CELLS = (0, 100, 48, 20)  # along each axis, by the number of continuous axes
TAILS = (0.05, 0.95)


class Truth(NamedTuple):
    """`below` maps points near the 5% and 95% quantiles to P(X ≤ point). `error` is in sds, of X or of an event."""

    mean: float
    sd: float
    below: dict
    error: float


class Linear(NamedTuple):
    """A log likelihood with coefficients integrated out, and each one's conditional mean and sd."""

    log_likelihood: np.ndarray
    coefficients: dict


def linear(y, sd, **terms):
    """y ~ Normal(Σ coefficient × column, sd), where each term is (column, prior mean, prior sd)."""
    columns, means, sds = zip(*terms.values(), strict=True)
    residual = (y - sum(column * mean for column, mean in zip(columns, means, strict=True))) / sd
    residual, *scaled = np.broadcast_arrays(residual, *(c * s / sd for c, s in zip(columns, sds, strict=True)))
    # Gram-Schmidt on the rows stacked over the identity, which keeps its digits when sd is tiny.
    count, shape = len(terms), residual.shape[:-1]
    units = np.broadcast_to(np.eye(count + 1, count), (*shape, count + 1, count))
    vectors = [np.concatenate([each, units[..., at, :]], -1) for at, each in enumerate([*scaled, residual])]
    total, variance = -np.broadcast_to(np.log(sd), residual.shape).sum(-1, keepdims=True), 0
    for at in range(count):
        length = np.sqrt((vectors[at] ** 2).sum(-1, keepdims=True))
        unit = vectors[at] / length
        total, variance = total - np.log(length), variance + unit[..., -count:] ** 2
        vectors[at + 1 :] = [each - unit * (unit * each).sum(-1, keepdims=True) for each in vectors[at + 1 :]]
    left = vectors[-1]
    coefficients = {
        name: (mean - scale * left[..., at - count, None], scale * np.sqrt(variance[..., at, None]))
        for at, (name, mean, scale) in enumerate(zip(terms, means, sds, strict=True))
    }
    return Linear(total - (left**2).sum(-1, keepdims=True) / 2, coefficients)


def groups(log_likelihood, low, high, cdf):
    """Each group's log likelihood, with its effect integrated out over a population whose cdf is given.

    The likelihoods are negligible outside low to high. 600 cells of width h add h²/12 to each one's variance.
    """
    edges = np.linspace(low, high, 601)
    likelihood = np.exp(log_likelihood((edges[1:, None] + edges[:-1, None]) / 2))
    return np.log(np.diff(cdf(edges), axis=-1) @ likelihood)


def normal(y, mean, sd):
    return -(((y - mean) / sd) ** 2) / 2 - np.log(sd)


def student(y, df, mean, scale):
    constant = -sp.betaln(df / 2, 0.5) - np.log(df) / 2 - np.log(scale)
    return constant - (df + 1) / 2 * np.log1p(((y - mean) / scale) ** 2 / df)


def poisson(y, rate):
    return y * np.log(rate) - rate - sp.gammaln(y + 1)


def binomial(y, n, p):
    return sp.xlogy(y, p) + sp.xlog1py(n - y, -p)


def logit_binomial(y, n, logit):
    return y * logit - n * np.logaddexp(0, logit)


def truths(priors, log_likelihood, breaks, fineness=1):
    """Of each unknown whose name has no leading underscore, and of each coefficient of a `Linear`.

    `log_likelihood` takes the unknowns as arrays with a last axis of length 1, and gives terms along that axis.
    `breaks` gives, for some unknowns, points at which cells must end: jumps, kinks, or a comb for narrow modes.
    """
    continuous = [name for name, prior in priors.items() if not _is_discrete(prior)]
    cells = round(CELLS[len(continuous)] * fineness)
    fixed = {name: sp.ndtri(priors[name].cdf(breaks.get(name, []))) for name in continuous}
    edges = dict.fromkeys(continuous, _placed(np.array([-REACH, REACH]), None, cells))
    for _ in range(7):
        _, mass, _ = _weighed(priors, log_likelihood, edges, 2)
        for name in continuous:
            in_cells = _marginal(mass, list(priors).index(name)).reshape(-1, 2).sum(1)
            edges[name] = np.union1d(_placed(edges[name], in_cells, cells), fixed[name][np.isfinite(fixed[name])])
    fine = _figures(priors, edges, *_weighed(priors, log_likelihood, edges, 4), {})
    coarse = _figures(priors, edges, *_weighed(priors, log_likelihood, edges, 3), fine)
    for name, truth in fine.items():
        gaps = [abs(p - coarse[name].below[at]) / np.sqrt(p * (1 - p)) for at, p in truth.below.items()]
        fine[name] = truth._replace(error=max([abs(truth.mean - coarse[name].mean) / truth.sd, *gaps]))
    return fine


def _is_discrete(prior):
    return isinstance(prior.dist, st.rv_discrete)


def _value(prior, u):
    return np.where(u < 0, prior.ppf(sp.ndtr(u)), prior.isf(sp.ndtr(-u)))


def _placed(edges, mass, cells):
    """Edges whose spacing follows the cube root of the density, with some kept for the prior and for the far tails."""
    u = np.union1d(edges, np.linspace(-REACH, REACH, 201))
    share = 0.1 * (u + REACH) / (2 * REACH) + 0.1 * sp.ndtr(u / 2)
    if mass is not None:
        padded = np.pad(mass, 1)  # a coarse pass may have put a cell's mass next door
        wanted = np.cbrt((mass + 0.02 * (padded[2:] + padded[:-2])) * np.diff(edges) ** 2)
        share = share + np.interp(u, edges, np.r_[0, wanted.cumsum()] / wanted.sum())
    return np.interp(np.linspace(share[0], share[-1], cells + 1), share, u)


def _weighed(priors, log_likelihood, edges, order):
    points, weights = np.polynomial.legendre.leggauss(order)
    nodes, log_weights = {}, []
    for name, prior in priors.items():
        if _is_discrete(prior):
            nodes[name] = np.arange(prior.support()[0], prior.isf(1e-14) + 1)
            log_weights.append(prior.logpmf(nodes[name]))
        else:
            half = np.diff(edges[name])[:, None] / 2
            u = (edges[name][:-1, None] + half * (1 + points)).ravel()
            nodes[name] = _value(prior, u)
            log_weights.append(np.log(half * weights).ravel() - u * u / 2)
    first, *others = (each[..., None] for each in np.ix_(*nodes.values()))
    total = sum(np.ix_(*log_weights)) + np.zeros([len(each) for each in nodes.values()])
    conditionals = {}
    step = max(1, 5000 // total[0].size)
    for at in range(0, len(first), step):
        with np.errstate(all="ignore"):
            terms = log_likelihood(*[first[at : at + step], *others])
        if isinstance(terms, Linear):
            for name, pair in terms.coefficients.items():
                both = conditionals.setdefault(name, np.empty((2, *total.shape)))
                both[0, at : at + step], both[1, at : at + step] = (each[..., 0] for each in pair)
            terms = terms.log_likelihood
        total[at : at + step] += np.where(abs(terms) < 1e100, terms, -np.inf).sum(-1)  # overflow is in the far tails
    return nodes, sp.softmax(total), conditionals


def _marginal(mass, axis):
    return np.moveaxis(mass, axis, 0).reshape(mass.shape[axis], -1).sum(1)


def _figures(priors, edges, nodes, mass, conditionals, earlier):
    found = {}
    for axis, (name, values) in enumerate(nodes.items()):
        weights = _marginal(mass, axis)
        ends = values if name not in edges else _value(priors[name], edges[name][1:])
        below = weights.cumsum().reshape(len(ends), -1)[:, -1]
        nearest = [np.nanargmin(abs(sp.ndtri(below.clip(0, 1)) - sp.ndtri(tail))) for tail in TAILS]
        usable = {ends[at]: below[at] for at in nearest if 0.01 < below[at] < 0.99}
        if name in earlier:
            usable = {point: below[ends.searchsorted(point)] for point in earlier[name].below}
        mean = weights @ values
        found[name] = Truth(mean, np.sqrt(weights @ (values - mean) ** 2), usable, np.nan)
    kept = mass > 1e-13
    for name, (means, sds) in conditionals.items():
        found[name] = _normal_mixture(mass[kept], means[kept], sds[kept], earlier.get(name))
    return {name: truth for name, truth in found.items() if not name.startswith("_")}


def _normal_mixture(weights, means, sds, earlier):
    def cdf(x):
        return weights @ sp.ndtr((x - means) / sds)

    mean = weights @ means
    sd = np.sqrt(weights @ ((means - mean) ** 2 + sds**2))
    if earlier:
        points = earlier.below
    else:
        points = [
            optimize.brentq(lambda x, q=q: cdf(x) - q, mean - 5 * sd, mean + 5 * sd, xtol=sd / 999) for q in TAILS
        ]
    return Truth(mean, sd, {point: cdf(point) for point in points}, np.nan)
