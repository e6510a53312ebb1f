"""Where chains with discrete unknowns start, and where one starts again if it is trapped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions import Multinomial
from jigo.engine.batches import Values, values_of
from jigo.engine.faults import Repair
from jigo.engine.modes.initial_points import prior_draws
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint, Variable, supports_of
from jigo.planner.conditionals import GibbsStep

if TYPE_CHECKING:  # importing them compiles kernels
    from jigo.samplers.gibbs import Sweeps
    from jigo.samplers.gibbs.alternating import Alternating

# Each chain starts from the best of this many draws of the priors, which together hold at most this many numbers.
MOST_CANDIDATES, MOST_NUMBERS = 16, 1 << 18
ABSURD = 1e12  # a draw of a vague prior that is larger than this, or smaller than its inverse, is no place to start
SOME_DRAWS = 16  # from each chain, to estimate its mean log density
NEGLIGIBLE = 50.0  # a shortfall in log mass
FREED = Repair("freed_chains", "the chains that were trapped where there is next to no mass moved to the others")


def flags_of(joint: Joint) -> list[Expr]:
    """The unknowns of 0 or 1 that share a term with a continuous one on the same plates, which they may switch off.

    An effect that is off follows its prior, and may never come near enough to the data for its flag to
    come on. So every other chain starts with all flags on, and holds them while the effects settle.
    """
    return list(dict.fromkeys(flag.value for flag, _ in flagged_effects(joint)))


def flagged_effects(joint: Joint) -> list[tuple[Variable, Variable]]:
    supports = supports_of(joint.unknowns)
    effects = [each for each in joint.unknowns if not each.distribution.discrete]
    return [
        (flag, effect)
        for flag in joint.unknowns
        if flag.distribution.discrete and tuple(supports[flag.value][:2]) == (0, 1)
        for beside in [frozenset().union(*(child.parents for child in joint.children(flag)))]
        for effect in effects
        if effect.value in beside and effect.value.axes == flag.value.axes
    ]


def likely_draws(joint: Joint, chains: int, random: np.random.Generator) -> dict[Expr, np.ndarray]:
    """Each chain takes the likeliest of a few draws from the priors, or else NaN.

    One draw alone may be so far out that sweeps would never bring it back.
    """
    for each in joint.unknowns:
        if isinstance(each.distribution, Multinomial):
            raise JigoError(
                f"{each.name} is a vector of counts with a fixed sum, which no step here can move. "
                "Write it as a Binomial for each count in turn, out of what the earlier ones leave."
            )
    count = int(np.clip(MOST_NUMBERS // max(sum(each.value.size for each in joint.unknowns), 1), 1, MOST_CANDIDATES))
    try:
        values = prior_draws(joint, chains * count, random)
    except (ValueError, OverflowError):  # a vague prior drew a parameter that NumPy will not draw with
        return {each.value: np.full((chains, *ex.shape_of(each.value.axes)), np.nan) for each in joint.unknowns}
    sizes = np.abs(np.concatenate([each.reshape(chains * count, -1) for each in values.values()], axis=1))
    absurd = ((sizes > ABSURD) | ((sizes > 0) & (sizes < 1 / ABSURD))).any(1)
    log_densities = np.where(absurd, -np.inf, np.nan_to_num(_log_densities(joint, values), nan=-np.finfo(float).max))
    best = log_densities.reshape(chains, count).argmax(1) + count * np.arange(chains)
    starts = {x: np.where(absurd[best], np.nan, each[best].T).T for x, each in values.items()}
    for x in flags_of(joint):
        starts[x][::2] = 1
    return starts


def warm_up(sampler: Sweeps | Alternating, joint: Joint, steps: Sequence[GibbsStep]) -> None:
    """First with the flags held, if there are any."""
    flags = set(flags_of(joint))
    if held := [number for number, step in enumerate(steps) if step.unknowns[0].value in flags]:
        sampler.hold(held)
        sampler.warm_up()
        sampler.hold([])
    sampler.warm_up()


def untrapped(joint: Joint, values: Values, chains: int) -> Values | None:
    """New starts, if some chains' draws lie where there is next to no mass. A mode that might matter keeps its own.

    The log mass around a chain is its mean log density plus its entropy. A chain's discrete unknowns are
    credited with the most entropy that they can have, and those of its rivals with none.
    """
    draws = {x: each.reshape(chains, -1, *each.shape[1:]) for x, each in values.items()}
    length = draws[joint.unknowns[0].value].shape[1]
    picks = np.linspace(length // 2, length - 1, SOME_DRAWS).astype(int)
    some = {x: each[:, picks].reshape(chains * SOME_DRAWS, *each.shape[2:]) for x, each in draws.items()}
    least, doubt = _log_densities(joint, some).reshape(chains, -1).mean(1), np.full(chains, NEGLIGIBLE)
    for variable in joint.unknowns:
        late = draws[variable.value][:, length // 2 :].reshape(chains, length - length // 2, -1)
        if variable.distribution.discrete:  # at most that of a sign and a geometric distance from the median
            away = np.abs(late - np.median(late, 1, keepdims=True)).mean(1)
            doubt += (special.entr(away) - special.entr(1 + away) + np.minimum(away, 1) * np.log(2)).sum(1)
        else:
            spreads = late.std(1)
            least += np.log(spreads[:, spreads.any(0)] + 1e-300).sum(1)
            doubt += 2 * variable.dimension  # for the correlations that this overlooks
    best = int(np.nan_to_num(least, nan=-np.inf).argmax())
    if not (trapped := ~(least + doubt >= least[best])).any() or trapped[best]:
        return None
    order = np.arange(chains)
    chosen = np.where(trapped, best * SOME_DRAWS + order % SOME_DRAWS, (order + 1) * SOME_DRAWS - 1)
    return {x: each[chosen] for x, each in some.items()}


def _log_densities(joint: Joint, values: Values) -> np.ndarray:
    with np.errstate(all="ignore"):
        return values_of([joint.log_density()], values, len(values[joint.unknowns[0].value]), may_compile=False)[0]
