"""Independence proposals for a few elements of θ: mixtures of skewed Normals, for many branches at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from jigo.records import record

# The smaller, the heavier the tails. They fall more slowly than any exponential, as the log of a spread's cannot.
TAILS = 2.5
# Neither tail is narrower than this share of both.
LEAST_SIDE = 0.05
# This share of proposals is wider by the second number, which bounds the weights where the fit is too narrow.
DEFENSIVE, WIDER = 0.04, 3.0
# Further components are fitted to these shares of the draws, where the proposal is thinnest, and each gets the last.
THINNEST, ADDED_SHARE = (0.2, 0.03), 0.15


@record
class SkewedNormal:
    """centre + scale·sinh(w / TAILS) in each element, where w is Normal(mean, root·rootᵀ): Johnson's (1949) Sᵤ.

    Arrays are shaped (unit, element), and points (…, unit, element).
    """

    centre: np.ndarray
    scale: np.ndarray
    mean: np.ndarray
    root: np.ndarray

    @staticmethod
    def about(mode: np.ndarray, covariance: np.ndarray) -> SkewedNormal:
        sd = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        return SkewedNormal(mode, TAILS * sd, np.zeros_like(mode), np.linalg.cholesky(covariance) / sd[..., None])

    @staticmethod
    def fitted(points: np.ndarray) -> SkewedNormal:
        """Each element's sorted values are regressed on the quantiles of its two exponentials."""
        count, _, width = points.shape
        scores = special.ndtri((np.arange(count) + 0.5) / count) / TAILS
        basis = np.column_stack([np.exp(scores), -np.exp(-scores)])
        sides = np.tensordot(np.linalg.pinv(basis - basis.mean(0)), np.sort(points, axis=0) - points.mean(0), 1)
        both = np.maximum(sides.sum(0), 1e-300)
        up = (sides[0] / both).clip(LEAST_SIDE, 1 - LEAST_SIDE) * both
        down = both - up
        centre, scale = points.mean(0) - (up - down) * basis[:, 0].mean(), 2 * np.sqrt(up * down)
        w = TAILS * np.arcsinh((points - centre) / scale)
        deviations = (w - w.mean(0)).transpose(1, 0, 2)
        covariance = deviations.transpose(0, 2, 1) @ deviations / count + 0.01 * np.eye(width)
        return SkewedNormal(centre, scale, w.mean(0), np.linalg.cholesky(covariance))

    def widened(self, factor: float) -> SkewedNormal:
        return replace(self, root=factor * self.root)

    def points(self, noise: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * np.sinh((self.mean + np.einsum("uij,...uj->...ui", self.root, noise)) / TAILS)

    def log_density(self, points: np.ndarray, widths: Sequence[float] = (1.0,)) -> list[np.ndarray]:
        """As it is when widened by each of `widths`."""
        gaps, width = points - self.centre, points.shape[-1]
        w = TAILS * np.arcsinh(gaps / self.scale) - self.mean
        squares = np.square(np.einsum("uij,...uj->...ui", np.linalg.inv(self.root), w)).sum(-1)
        slopes = np.hypot(self.scale, gaps) * np.diagonal(self.root, axis1=1, axis2=2) * (np.sqrt(2 * np.pi) / TAILS)
        volume = np.log(slopes).sum(-1)
        return [-0.5 * squares / each**2 - width * np.log(each) - volume for each in widths]


@record
class ThetaProposal:
    """One component for each mode, and perhaps some for tails."""

    components: Sequence[SkewedNormal]
    shares: np.ndarray

    def draw(self, random: np.random.Generator, shape: tuple[int, ...], defensive: float = DEFENSIVE) -> np.ndarray:
        first, *others = self.components
        noise = random.standard_normal((*shape, *first.centre.shape))
        noise[random.random(noise.shape[:-1]) < defensive] *= WIDER
        points = first.points(noise)
        if others:
            chosen = random.choice(len(self.shares), noise.shape[:-1], p=self.shares)
            for k, each in enumerate(others, 1):
                points = np.where(chosen[..., None] == k, each.points(noise), points)
        return points

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce(self._by_component(points), axis=0)

    def _by_component(self, points: np.ndarray) -> np.ndarray:
        pairs = (each.log_density(points, (1, WIDER)) for each in self.components)
        mixed = (np.logaddexp(usual + np.log1p(-DEFENSIVE), wide + np.log(DEFENSIVE)) for usual, wide in pairs)
        return np.array([each + np.log(share) for each, share in zip(mixed, self.shares, strict=True)])

    def refitted(self, points: np.ndarray, random: np.random.Generator) -> ThetaProposal:
        """To draws shaped (draw, unit, element). A few of its own join them, in case the chains have hardly moved."""
        nearest = self._by_component(points[:, :1]).argmax(0)[:, 0] if len(self.shares) > 1 else np.zeros(len(points))
        components, width = [], points.shape[2]
        for k, old in enumerate(self.components):
            own = points[nearest == k]
            spare = old.points(random.standard_normal((2 * width + 2, *old.centre.shape)))
            is_enough = len(own) > 10 * width
            components.append(SkewedNormal.fitted(np.concatenate([own, spare])).widened(1.05) if is_enough else old)
        visits = np.bincount(nearest.astype(int), minlength=len(components)) / len(points)
        return ThetaProposal(components, (self.shares + visits) / 2)

    def extended(self, points: np.ndarray) -> ThetaProposal:
        """With components where the draws show it to be too thin, as in Raftery and Bao (2010)."""
        thinnest = np.take_along_axis(points, self.log_density(points).argsort(0)[..., None], 0)
        if not (counts := [count for share in THINNEST if (count := int(share * len(points))) > 10 * points.shape[2]]):
            return self
        noise = self.components[0].scale * 0.05 * np.random.default_rng(0).standard_normal(points.shape)  # parts ties
        added = [SkewedNormal.fitted((thinnest + noise)[:count]).widened(1.2) for count in counts]
        shares = np.append(self.shares * (1 - ADDED_SHARE * len(added)), [ADDED_SHARE] * len(added))
        return ThetaProposal([*self.components, *added], shares)
