"""`method="nested_laplace"`: a quick approximation for a model that is mostly a Gaussian block."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from jigo import expr as ex
from jigo.engine.block.target import block_target
from jigo.engine.compile_progress import sampling_progress
from jigo.engine.part import Part
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint
from jigo.numerics.blas import one_blas_thread
from jigo.numerics.estimate import Estimate
from jigo.planner import Note, listed
from jigo.planner.block.division import sampled_block
from jigo.planner.rewrite import Declined
from jigo.samplers.block.approximation import NoApproximation
from jigo.samplers.block.nested import NestedLaplace

_REMEDY = 'Leave out method="nested_laplace".'


class NestedLaplacePart(Part):
    """It is found and drawn from when first asked for, by the fit's seed, so a saved fit holds no draws and opens
    at once.
    """

    shape: tuple[int, int]
    is_approximate = True

    def __init__(self, joint: Joint, chains: int, draws: int) -> None:
        if not (found := sampled_block(joint)):
            raise JigoError(
                "The nested Laplace approximation is for group effects and processes, with a few spreads and no "
                f"discrete unknowns. {_REMEDY}"
            )
        self.joint, self.shape, self._block = joint, (chains, draws), found[0]
        self.roots = [*(each.value for each in self._block.rest.unknowns), *self._block.unknowns]
        self._found = found

    @cached_property
    def _approximation(self) -> NestedLaplace:
        try:
            with one_blas_thread(), sampling_progress():
                return NestedLaplace(block_target(*self._found, is_approximate=True))
        except (Declined, NoApproximation) as reason:
            raise JigoError(f"There is no nested Laplace approximation, since {reason}. {_REMEDY}") from None

    def draws(self, seed: np.random.SeedSequence, count: int) -> dict[Expr, np.ndarray]:
        random = np.random.default_rng(np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, 2**31 + 9)))
        approximation = self._approximation
        with one_blas_thread(), sampling_progress() as report:
            flat = approximation.draws(random, self.shape[0] * self.shape[1], report)
        return dict(zip(self.roots, ex.unflattened(flat, self.roots), strict=True))

    def log_integral(self, seed: np.random.SeedSequence) -> Estimate:
        raise JigoError(f"The evidence needs the true posterior. {_REMEDY}")

    def notes(self) -> Sequence[Note]:
        members, others = (listed(each.name for each in x) for x in (self._block.members, self._block.rest.unknowns))
        text = f"The posterior of {members} ({self._block.size:,} numbers) is replaced by a sparse Normal"
        text += f", given {others}. Those are integrated over." if others else "."
        return [Note("Approximate", text, code="nested_laplace")]

    def accuracy(self) -> Sequence[Note]:
        count = self.shape[0] * self.shape[1]
        return [Note("Accuracy", f"APPROXIMATE (nested Laplace): {count:,} draws.", code="approximate")]
