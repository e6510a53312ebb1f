"""Metropolis-Hastings and Gibbs sampling on functions that the user wrote, with no model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jigo.api.posterior import ChainPosterior
from jigo.errors import ConvergenceError, JigoError
from jigo.limits import MOST_NUMBERS
from jigo.markov import Independence, Proposal, RandomWalk, UniformWindow
from jigo.markov.proposals import numbers, written
from jigo.model import Model
from jigo.posterior.arguments import MOST_CHAINS, require_count, seed_sequence
from jigo.posterior.chain_fit import ChainFit


def metropolis(
    log_density: Callable[[Any], Any],
    start: Any = None,
    proposal: RandomWalk | UniformWindow | Independence | Proposal | None = None,
    *,
    draws: int = 1000,
    burn_in: int = 1000,
    thin: int = 1,
    chains: int | None = None,
    starts: Any = None,
    seed: Any = None,
    check: bool = True,
) -> ChainPosterior:
    """Sample a log density that is known up to a constant. The result's variable is "x".

    `start` is a number or a vector for all chains (four by default), and `starts` has one for each.
    The default proposal is `RandomWalk()`, which adapts. `draws` is per chain, and a minimum: it goes
    on until it passes its checks, or raises ConvergenceError. With `check=False` it stops at `draws`.
    """
    if isinstance(log_density, Model):
        raise JigoError(
            'jg.metropolis takes a log density. For a model, call jg.fit(model, data, method="metropolis").'
        )
    if not callable(log_density):
        raise JigoError(f"log_density is {log_density!r}, but must be a function of one point.")
    points = numbers(_each_start(start, starts, chains), "starts") if start is None else numbers(start, "The start")
    if start is not None:
        points = np.array(_each_start(points, starts, chains))
    if points.ndim > 2:
        raise JigoError(f"The start {written(points[0])} must be a number or a vector. Flatten it.")
    _require_counts(draws, burn_in, thin, points.size)
    proposal = RandomWalk() if proposal is None else proposal
    if not isinstance(proposal, RandomWalk | UniformWindow | Independence | Proposal):
        raise JigoError(
            f"proposal is {proposal!r}, but must be jg.RandomWalk(sd), jg.UniformWindow(half_width), "
            "jg.Independence(distribution) or jg.Proposal(draw, log_density)."
        )
    if proposal.shape not in ((), points.shape[1:]):
        raise JigoError(f"{proposal} moves points of shape {proposal.shape}, but the start is {written(points[0])}.")

    from jigo.engine.user_functions.running import run_metropolis  # with it comes numba

    for_chains, for_graph = seed_sequence(seed).spawn(2)
    found = run_metropolis(log_density, points, proposal, for_chains, draws, burn_in, thin, check)
    return _right_or_refused(
        ChainFit("Metropolis-Hastings", *found, bool(np.all(points == points[0])), for_graph), check
    )


def gibbs(
    conditionals: Mapping[str, Callable[..., Any]],
    start: Mapping[str, Any] | None = None,
    *,
    draws: int = 1000,
    burn_in: int = 500,
    thin: int = 1,
    chains: int | None = None,
    starts: Sequence[Mapping[str, Any]] | None = None,
    seed: Any = None,
    check: bool = True,
) -> ChainPosterior:
    """Sweep through full conditionals, by name and in order. The other options are those of `metropolis`.

    A conditional is `f(state)`, which returns a distribution, or `f(state, rng)`, which draws a value.
    `state` maps each name to its latest value, a number or an array, and `start` is such a mapping.
    """
    if not (isinstance(conditionals, Mapping) and conditionals and all(isinstance(k, str) for k in conditionals)):
        raise JigoError('jg.gibbs takes a dict of functions by name, such as {"x": lambda s: jg.Normal(s["y"], 1), …}.')
    states = _each_start(start, starts, chains)
    for state in states:
        if not isinstance(state, Mapping) or state.keys() != conditionals.keys():
            raise JigoError(f"A start is {state!r}, but must be a dict with just the names {list(conditionals)}.")
    flat = [[numbers(state[name], f"The start of {name}").ravel() for name in conditionals] for state in states]
    points = [np.concatenate(each) for each in flat]
    _require_counts(draws, burn_in, thin, sum(map(len, points)))

    from jigo.engine.user_functions.running import run_gibbs  # with it comes numba

    for_chains, for_graph = seed_sequence(seed).spawn(2)
    found = run_gibbs(conditionals, states, for_chains, draws, burn_in, thin, check)
    # The first conditional overwrites its own start unread, so starts that differ only there are one.
    read = [point[len(flat[0][0]) :] for point in points]
    one_start = all(np.array_equal(each, read[0]) for each in read)
    return _right_or_refused(ChainFit("Gibbs sampling", *found, one_start, for_graph), check)


def _each_start(start: Any, starts: Any, chains: int | None) -> list[Any]:
    if (start is None) == (starts is None):
        raise JigoError("Give either start, which is one point for all chains, or starts, with one for each.")
    if starts is not None and not (isinstance(starts, list | tuple | range) or np.ndim(starts)):
        raise JigoError(f"starts is {starts!r}, but must be a list with one point for each chain.")
    count = chains if chains is not None else 4 if starts is None else len(starts)
    require_count("The number of chains", count, 1, MOST_CHAINS)
    if starts is not None and len(starts) != count:
        raise JigoError(f"There are {len(starts)} starts for chains={count}. Give one for each, or leave chains out.")
    return [start] * count if starts is None else list(starts)


def _require_counts(draws: int, burn_in: int, thin: int, width: int) -> None:
    for name, count, least in (("draws", draws, 1), ("burn_in", burn_in, 0), ("thin", thin, 1)):
        require_count(name, count, least, MOST_NUMBERS)
    if draws * width > MOST_NUMBERS:
        raise JigoError(f"The draws would hold {draws * width:,} numbers, more than {MOST_NUMBERS:,}. Thin them.")


def _right_or_refused(fit: ChainFit, check: bool) -> ChainPosterior:
    posterior, checked = ChainPosterior(fit), fit.checked
    if check and checked.complaint:
        raise ConvergenceError(
            f"{fit.method} failed its checks after {fit.shape[1]:,} draws in each chain: "
            f"{checked.complaint}. {checked.remedy} The draws are in this error's .posterior, for diagnosis only.",
            posterior,
            checked.fault,
        )
    return posterior
