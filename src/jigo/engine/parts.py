"""The results of quadrature, of a sampler and of Laplace's approximation, each as a `Part`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from jigo.distributions import Mixture, Univariate
from jigo.distributions.numerical.tabulated import Tabulated
from jigo.engine.part import Part, WeightedNodes
from jigo.engine.quadrature import Integrated
from jigo.expr import Expr
from jigo.model import Joint
from jigo.numerics.estimate import Estimate
from jigo.numerics.quadrature import Unreliable
from jigo.planner import Note, listed, quadrature_notes

if TYPE_CHECKING:
    from jigo.engine.laplace_approximation import Approximation
    from jigo.engine.retry import Sampled

BLOCK = "Gaussian block"  # the name of its chains, which a saved fit keeps


class QuadraturePart(Part):
    """Its roots are the free coordinates over which the density was integrated."""

    def __init__(self, integrated: Integrated) -> None:
        density, self._integral, self.invalid = integrated.density, integrated.integral, integrated.invalid
        self._density, self.joint, self.roots, self.definitions = density, density.joint, density.free, density.values
        self._rough: set[int] = set()  # coordinates whose marginal could not be tabulated, which is slow to find out
        self.plate = density.free[0] if integrated.is_plate else None

    def draws(self, seed: np.random.SeedSequence, count: int) -> dict[Expr, np.ndarray]:
        return self._density.split(self._integral.draw(np.random.default_rng(seed), count))

    def marginal(self, root: Expr, elements: np.ndarray) -> Univariate | None:
        if root is self.plate:
            return Tabulated(self._integral.marginal()).members((root.size,), elements)
        first, wanted = sum(each.size for each in self.roots[: self.roots.index(root)]), np.unique(elements)
        if not self._rough.isdisjoint(first + wanted):
            return None
        try:
            marginals = [Tabulated(self._integral.marginal(first + k)) for k in wanted]
        except Unreliable:
            self._rough.update(first + wanted)
            return None
        if len(marginals) == 1:
            return marginals[0].members(elements.shape, ...)
        # Weights of 0 and 1 give each element its own marginal.
        return Mixture.unchecked(weights=(elements[..., None] == wanted).astype(float)).with_components(marginals)

    @cached_property
    def nodes(self) -> WeightedNodes:
        return WeightedNodes(self._integral.nodes, self._integral.weights, self._integral.coarse, self._density.split)

    def log_integral(self, seed: np.random.SeedSequence) -> Estimate:
        logs = np.atleast_1d(self._integral.log_normaliser)
        return Estimate.within(logs.sum(), self._integral.error * logs.size, "quadrature")

    def notes(self) -> Sequence[Note]:
        return quadrature_notes(self._density)

    def accuracy(self) -> Sequence[Note]:
        text = (
            f"Quadrature over {listed(each.name for each in self.joint.unknowns)}: {self._integral.evaluations:,} "
            f"points, estimated relative error {max(np.max(self._integral.error), 1e-15):.0e}."
        )
        return [Note("Accuracy", text, code="quadrature_error")]


class SampledPart(Part):
    """Its roots are the unknowns themselves."""

    shape: tuple[int, int]

    def __init__(self, sampled: Sampled) -> None:
        self.sampled, self.joint, self.roots = sampled, sampled.chains.joint, list(sampled.values)
        verdict = sampled.verdict
        self.shape, self.invalid = verdict.divergent.shape, verdict.invalid
        self.failure = None if verdict.passes else verdict

    def draws(self, seed: np.random.SeedSequence, count: int) -> dict[Expr, np.ndarray]:
        return dict(self.sampled.values)

    def log_integral(self, seed: np.random.SeedSequence) -> Estimate:
        from jigo.engine.bridging import bridged

        # A saved run has no roots if all that it sampled is now solved exactly.
        return bridged(self.sampled, seed) if self.roots else Estimate(0.0)

    def notes(self) -> Sequence[Note]:
        repairs = (Note("Repair", f"At first {each.text}.", code=each.code) for each in self.sampled.repairs)
        return [*self.sampled.chains.notes(), *repairs]

    def accuracy(self) -> Sequence[Note]:
        verdict, (chains, draws) = self.sampled.verdict, self.shape
        figures = verdict.diagnostics.values()
        rhat = np.fmax.reduce(np.concatenate([each.rhat.ravel() for each in figures]))
        ess = np.fmin.reduce(np.concatenate([np.fmin(each.ess_bulk, each.ess_tail).ravel() for each in figures]))
        text = (
            f"{self.sampled.chains.name}: {chains} chain{'s' * (chains != 1)} of {draws:,} draws, "
            f"{verdict.divergent.sum():,} divergent; R-hat at most {rhat:.3f}, at least {ess:,.0f} effective draws."
        )
        failed = [] if verdict.passes else [failure_note(verdict.complaint)]
        return [Note("Accuracy", text, code="diagnostics"), *failed]

    def statistics(self) -> Mapping[str, np.ndarray]:
        run = self.sampled.transitions
        return {
            "diverging": self.sampled.verdict.divergent,
            "lp": run.log_density,
            "energy": run.energy,
            "n_steps": run.steps,
            "tree_depth": run.depth,
            "acceptance_rate": run.acceptance,
        }


class LaplacePart(Part):
    """Every unknown is a formula of one vector of standard Normals, so marginals often have closed forms."""

    is_approximate, is_compiled = True, False

    def __init__(self, joint: Joint, approximation: Approximation) -> None:
        self.joint, self._approximation = joint, approximation
        self.variables, self.definitions = [approximation.noise], approximation.definitions

    def log_integral(self, seed: np.random.SeedSequence) -> Estimate:
        return self._approximation.log_integral

    def notes(self) -> Sequence[Note]:
        return [laplace_note(self.joint)]

    def accuracy(self) -> Sequence[Note]:
        return [Note("Accuracy", str(self._approximation), code="approximate")]


def laplace_note(joint: Joint) -> Note:
    names = listed(each.name for each in joint.unknowns)
    text = f"The posterior of {names} is replaced by a Normal with the curvature of its peak."
    return Note("Approximate", text, code="laplace")


def failure_note(complaint: str) -> Note:
    return Note("Accuracy", f"FAILED ITS CHECKS, so do not rely on these figures: {complaint}.", code="failed_checks")


def sampled_in(parts: Iterable[Part]) -> Sampled | None:
    """The sampler's own run, if there was one, for saving it and for measuring the sampler."""
    return next((part.sampled for part in parts if isinstance(part, SampledPart)), None)
