"""All the modes laid on top of each other, so that one sampler crosses between them at every draw.

Mode k maps z to xₖ = meanₖ + rootₖ·z, and claims the share rₖ(x) of the density p at each point,
where the shares sum to 1. Then p(xₖ)·rₖ(xₖ)·|rootₖ| is a density on (z, k) under which xₖ has
exactly the distribution p, however poorly the modes were fitted. Its sum over k has one mode, and is what
gets sampled; k is drawn afterwards. This is the Warp-U transformation of Wang, Jones and Meng (2022).
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.compiler import Kernel, compile_kernel
from jigo.engine.compiled import Compiled
from jigo.engine.modes.weighing import DEGREES, Mode
from jigo.expr import Axis, Expr
from jigo.planner import Density

BLOCK = 256  # draws


class WarpU:
    def __init__(self, density: Density, modes: Sequence[Mode]) -> None:
        self.modes, self._size = modes, density.dimension
        self._own, self._other = Axis("mode", len(modes)), Axis("other mode", len(modes))
        self._row, self._column = Axis("coordinate", self._size), Axis("standard coordinate", self._size)
        z = ex.unknown("z", [self._column])
        means = ex.known([mode.mean for mode in modes], [self._own, self._row])
        x = means + self._times([mode.root for mode in modes], self._own, z)

        ends = np.cumsum([free.size for free in density.free])
        places = (
            np.arange(end - f.size, end).reshape(ex.shape_of(f.axes)) for f, end in zip(density.free, ends, strict=True)
        )
        pieces = {f: ex.take(x, self._row, ex.known(at, f.axes)) for f, at in zip(density.free, places, strict=True)}
        claimed = ex.at_outcomes([density.log_density], pieces)[0] + self._log_claim(x, z)
        terms = _or_nothing(claimed + ex.known([m.log_volume for m in modes], [self._own]))
        self.work = len(modes) * density.work
        self.kernel = compile_kernel(_or_nothing(ex.log_sum_exp(terms, self._own)), [z])
        self._terms = Kernel(ex.ZERO, [terms], [z])

    def has_edges(self, compiled: Compiled, random: np.random.Generator) -> bool:
        """Whether some mode ends at a wall. The sum then has steps in it, which gradients know nothing of."""
        probes = [mode.at(random.normal(size=(100, self._size))) for mode in self.modes]
        return bool(np.isinf(compiled.log_densities(np.array(probes))).mean(1).max() > 0.02)

    def starts(self, count: int, random: np.random.Generator) -> np.ndarray:
        """One from each mode in turn, so that chains would disagree if the modes failed to line up."""
        modes = (self.modes[i % len(self.modes)] for i in range(count))
        return np.array([mode.standardised(mode.start(random)) for mode in modes])

    def positions(self, z: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """For each z, a draw of k, by Gumbel's trick, and then xₖ."""
        flat = z.reshape(-1, self._size)
        terms = (self._terms.each(flat[at : at + BLOCK])[:, :-1] for at in range(0, len(flat), BLOCK))
        chosen = np.concatenate([(each + random.gumbel(size=each.shape)).argmax(1) for each in terms])
        x = np.empty_like(flat)
        for k in np.unique(chosen):
            x[chosen == k] = self.modes[k].at(flat[chosen == k])
        return x.reshape(z.shape)

    def _times(self, roots: Sequence[np.ndarray], along: Axis, vector: Expr) -> Expr:
        """Each mode's root times a vector along the columns."""
        if all(each.ndim == 1 for each in roots):
            return ex.known(roots, [along, self._row]) * ex.rename(vector, self._column, self._row)
        matrices = [np.diag(each) if each.ndim == 1 else each for each in roots]
        return ex.total(ex.known(matrices, [along, self._row, self._column]) * vector, self._column)

    def _log_claim(self, x: Expr, z: Expr) -> Expr:
        """log rₖ(xₖ), where r is in proportion to each mode's mass times a t density."""
        modes, power = self.modes, -(DEGREES + self._size) / 2
        inverses = [mode.inverse_root for mode in modes]
        offsets = x - ex.known([mode.mean for mode in modes], [self._other, self._row])
        standard = self._times(inverses, self._other, ex.rename(offsets, self._row, self._column))
        weights = [np.log(max(mode.share, 1e-4)) - mode.log_volume for mode in modes]
        every = ex.known(weights, [self._other]) + power * ex.log1p(ex.total(standard * standard, self._row) / DEGREES)
        own = ex.known(weights, [self._own]) + power * ex.log1p(ex.total(z * z, self._column) / DEGREES)
        return own - ex.log_sum_exp(every, self._other)


def _or_nothing(log_density: Expr) -> Expr:
    """NaN in one mode must not spoil the sum."""
    return ex.where(log_density > -np.inf, log_density, -np.inf)
