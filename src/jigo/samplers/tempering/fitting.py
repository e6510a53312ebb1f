"""References that resemble some draws, and defend themselves against what those draws may have missed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jigo.numerics.gaussian import Gaussian, lower_root
from jigo.samplers.tempering.reference import MOST_DENSE, Reference, histograms, mixture_of

MOST_CLUSTERS, DRAWS_PER_DIMENSION, ROUNDS = 16, 20, 6
WIDER = 2.5
# The weights that the wider Normal, the defensive product, the hints and the clusters keep, whatever the draws say.
LEAST_WEIGHTS = (0.03, 0.07, 0.05, 0.05)
NEGLIGIBLE = 1e-3  # a weight

Hints = Sequence[tuple[Gaussian, float]]  # Normals where mass may lie, each with a rough share of it


def defensive(draws: np.ndarray, hints: Hints, wide: np.ndarray, random: np.random.Generator) -> Reference:
    """For importance sampling: the draws' own Normal, a wider one, the hints, and a product that reaches the priors.

    `wide` holds points from the priors.
    """
    own = _normal(draws, np.ones(len(draws)))
    normals = [own, Gaussian(own.mean, WIDER * own.root), *(each for each, _ in hints)]
    weights = np.concatenate([[0.25, 0.2], 0.3 * _flattened(hints), [0.45]])
    return mixture_of(normals, _defensive_knots(draws, hints, wide, random)[None], weights)


def fitted(draws: np.ndarray, hints: Hints, wide: np.ndarray, random: np.random.Generator) -> Reference:
    """For tempering: Normals are fitted to one half of the draws, and the other half weighs every component."""
    own, (fitting, weighing) = _normal(draws, np.ones(len(draws))), np.array_split(draws, 2)
    knots = np.stack([histograms(draws), _defensive_knots(draws, hints, wide, random)])
    clusters = _clusters(fitting, knots[:0], random)
    normals = [own, Gaussian(own.mean, WIDER * own.root), *(each for each, _ in hints), *clusters]
    terms = mixture_of(normals, knots, weights := np.ones(len(normals) + 2)).log_terms(weighing)
    densities = np.exp(terms[:, :-1] - terms[:, -1:])
    for _ in range(4 * ROUNDS):
        weights = weights * (densities.T @ (1 / (densities @ weights))) / len(weighing)
    wider, product, hinted, clustered = LEAST_WEIGHTS
    even = np.full(len(clusters), clustered / max(len(clusters), 1))
    weights = 0.8 * weights + np.concatenate([[0, wider], hinted * _flattened(hints), even, [NEGLIGIBLE, product]])
    kept = np.flatnonzero(weights[:-2] > NEGLIGIBLE)
    return mixture_of([normals[k] for k in kept], knots, np.concatenate([weights[kept], weights[-2:]]))


def _flattened(hints: Hints) -> np.ndarray:
    """Their shares, made more even, since they are rough."""
    shares = np.array([share for _, share in hints]) ** 0.25 + 1e-3
    return shares / shares.sum()


def _defensive_knots(draws: np.ndarray, hints: Hints, wide: np.ndarray, random: np.random.Generator) -> np.ndarray:
    some, middle = draws[random.integers(len(draws), size=2 * len(wide))], draws.mean(0)
    points = [some, middle + 2 * WIDER * (some[: len(wide) // 2] - middle), wide]
    points += [each.at(random.normal(size=(-(-len(wide) // len(hints)), len(middle)))) for each, _ in hints]
    return histograms(np.concatenate(points))


def _normal(draws: np.ndarray, weights: np.ndarray) -> Gaussian:
    """A little wider than the weighted draws, and more so if they are few."""
    count, size = weights.sum(), draws.shape[1]
    mean = weights @ draws / count
    rows = (draws - mean) * np.sqrt(weights / count)[:, None]
    sd = np.linalg.norm(rows, axis=0) + 1e-12 * np.abs(mean) + 1e-100
    if size > MOST_DENSE or count < 3 * size:
        return Gaussian(mean, sd)
    return Gaussian(mean, lower_root(np.concatenate([rows, np.diag(1e-9 * sd)])) * np.sqrt(1.05 + 3 * size / count))


def _clusters(draws: np.ndarray, no_knots: np.ndarray, random: np.random.Generator) -> list[Gaussian]:
    """By the EM algorithm. It starts from cells in the draws' ranks, which no scale or outlier distorts."""
    size = draws.shape[1]
    count = min(len(draws) // (DRAWS_PER_DIMENSION * (size + 1)), MOST_CLUSTERS)
    if count < 2:
        return []
    ranks = draws.argsort(0).argsort(0).astype(float)
    centres = ranks[random.choice(len(draws), count, replace=False)]
    shares = np.eye(count)[(np.vecdot(centres, centres) - 2 * ranks @ centres.T).argmin(1)]
    for _ in range(ROUNDS):
        shares = shares[:, shares.sum(0) >= 4 * (size + 1)]
        normals = [_normal(draws[each > 1e-3], each[each > 1e-3]) for each in shares.T]
        terms = mixture_of(normals, no_knots, shares.sum(0)).log_terms(draws)
        shares = np.exp(terms[:, :-1] - terms[:, -1:])
    return normals
