"""The moves of one chain, in compiled code.

With x = m(θ) + L(θ)⁻ᵀ·z, the density of (θ, z) is f(θ, x)/det L. That only changes variables (Kleppe, 2019), so the
chain is exact whatever m and L are. θ moves with z fixed, which needs no gradient. z moves by split HMC (Shahbaba and
others, 2014), which rotates exactly under a standard Normal, and kicks with the gradient of what that misses.

A *branch* is a label whose part of x and θ is independent of the others', given the *trunk*. Branches move at once,
and each is accepted on its own. Arrays by branch begin with the trunk, which is everything if there are no branches.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from jigo.numerics.sparse.cholesky import NormalEquations, SparseFactor, colour, factorise, pull_back, whiten
from jigo.numerics.sparse.pattern import FactorPattern
from jigo.samplers.compiling import compiled, inner
from jigo.samplers.kernel import KernelAddresses, call
from jigo.samplers.streams import fill_normal, uniform
from jigo.samplers.vectors import copy, dot, shifted, start_of

# A factor this inaccurate still gives good coordinates. Where it also gives the density, it must be as good as that.
ROUGH, ACCURATE = 1e-2, 1e-4
# Past this ratio of an element to its sd, squared, rounding x would change the density.
MOST_RESOLVED = 1e26
DIVERGENT = 1000.0  # an error in energy
# This share of trajectories take shorter steps, which frees a chain from a place where the density bends sharply.
CAREFUL = 0.1


class BlockKernels(NamedTuple):
    """`of_theta` writes its terms by branch, the multipliers and θ's values. The other two read those, and x."""

    of_theta: KernelAddresses
    density: KernelAddresses
    gradient: KernelAddresses
    values_at: int
    x_at: int
    is_exact: bool  # the terms that read x are the squares that are factorised, so they need no kernel


class Sweep(NamedTuple):
    """The part of x that moves while the rest is held. Its first columns are those of the branches in `branch`."""

    pattern: FactorPattern
    equations: NormalEquations
    branch: np.ndarray


class BlockState(NamedTuple):
    theta: np.ndarray
    outputs: np.ndarray  # the trunk's terms in θ, what `of_theta` writes, all of x, and a 1
    densities: np.ndarray  # by branch, the terms that read x
    volumes: np.ndarray  # by branch, −log det L
    x: np.ndarray  # in the sweep's order, and then a 1
    z: np.ndarray
    factor: SparseFactor


class BlockScratch(NamedTuple):
    momentum: np.ndarray
    force: np.ndarray
    gradient: np.ndarray
    gains: np.ndarray  # by branch, the log ratio of a proposal, and then whether it was accepted


class ThetaMoves(NamedTuple):
    """Move m changes the elements `places[start[m]:start[m + 1]]` of θ, to `keeps[m]` times themselves plus a proposal.

    Its units are those from `unit[m]` to `unit[m + 1]`: one, or one for each branch, with equally many elements.
    """

    start: np.ndarray
    places: np.ndarray
    unit: np.ndarray
    keeps: np.ndarray
    proposals: np.ndarray  # (iteration, repeat, element)
    log_proposals: np.ndarray  # (iteration, repeat, unit): their log densities
    log_current: np.ndarray  # by unit, that of the present θ
    accepted: np.ndarray  # by unit, the sum of the chances


@inner
def _factorised(kernels: BlockKernels, sweep: Sweep, state: BlockState) -> None:
    outputs, volumes, branch, sds = state.outputs, state.volumes, sweep.branch, state.factor.sds
    count, size = len(volumes), len(state.z)
    outputs[0] = call(kernels.of_theta, start_of(state.theta), shifted(start_of(outputs), 1))
    tolerance = ACCURATE if kernels.is_exact else ROUGH * count
    multipliers, held = outputs[count:], outputs[kernels.x_at :]
    factorise(sweep.pattern, sweep.equations, multipliers, held, state.factor, tolerance, kernels.is_exact)
    for b in range(count):
        volumes[b] = 0.0
    product, owner = 1.0, 0  # a logarithm for each run of columns, not for each column
    for k in range(size):
        b = branch[k] if k < len(branch) else 0
        if b != owner or not 1e-100 < product < 1e100:
            volumes[owner] += math.log(product)
            product, owner = 1.0, b
        product *= sds[k]
    volumes[owner] += math.log(product)


@inner
def _placed(kernels: BlockKernels, sweep: Sweep, factor: SparseFactor, state: BlockState, count: int) -> None:
    """The first `count` columns of x from z, and all of it copied to where the kernels read it."""
    colour(sweep.pattern, factor, state.z[:count], state.x)
    _exposed(kernels, sweep, state)


@inner
def _exposed(kernels: BlockKernels, sweep: Sweep, state: BlockState) -> None:
    x, order = state.outputs[kernels.x_at :], sweep.pattern.order
    for k in range(len(order)):
        x[order[k]] = state.x[k]


@inner
def _weighed(kernels: BlockKernels, state: BlockState) -> None:
    position = shifted(start_of(state.outputs), kernels.values_at)
    state.densities[0] = call(kernels.density, position, shifted(start_of(state.densities), 1))


@inner
def _proposed(kernels: BlockKernels, sweep: Sweep, now: BlockState, new: BlockState, is_local: bool) -> None:
    """All that follows from new.theta and new.z. If `is_local`, the trunk's x stays as it is now."""
    _factorised(kernels, sweep, new)
    size, branch, factor = len(new.z), sweep.branch, new.factor
    if kernels.is_exact:
        new.densities[0] = -0.5 * factor.pivots[size]
        return
    count = len(branch) if is_local else size
    for k in range(count, size):
        new.x[k] = now.x[k]
    _placed(kernels, sweep, factor, new, count)
    _weighed(kernels, new)
    for k in range(count):
        if not factor.diagonal[k] * new.x[k] * new.x[k] < MOST_RESOLVED:
            new.densities[branch[k] if k < len(branch) else 0] = -np.inf


@inner
def _score(state: BlockState, b: int) -> float:
    return state.outputs[b] + state.densities[b] + state.volumes[b]


@inner
def _assign(target: np.ndarray, source: np.ndarray) -> None:
    copy(start_of(target), start_of(source), len(source))


@inner
def _judged(gains: np.ndarray, accepted: np.ndarray, stream: np.ndarray) -> bool:
    """Turns log ratios into decisions, by branch or, if `accepted` has one place, by their sum. True if any passed."""
    count, has_moved = len(accepted), False
    if count == 1:
        for b in range(1, len(gains)):
            gains[0] += gains[b]
    for i in range(count):
        b = i + (count > 1)
        chance = math.exp(min(gains[b], 0.0)) if gains[b] < np.inf else 0.0
        accepted[i] += chance
        gains[b] = uniform(start_of(stream)) < chance
        has_moved |= gains[b] > 0
    return has_moved


@inner
def _resumed(kernels: BlockKernels, sweep: Sweep, now: BlockState) -> None:
    """All that follows from θ and x, but for the terms that read x."""
    _factorised(kernels, sweep, now)
    x, order = now.outputs[kernels.x_at :], sweep.pattern.order
    for k in range(len(order)):
        now.x[k] = x[order[k]]
    whiten(sweep.pattern, now.factor, now.x, now.z)
    if kernels.is_exact:
        now.densities[0] = -0.5 * now.factor.pivots[len(order)]


@inner
def _adopt_x(
    kernels: BlockKernels, sweep: Sweep, now: BlockState, new: BlockState, is_taken: np.ndarray, is_local: bool
) -> None:
    if is_local:
        for k in range(len(sweep.branch)):
            if is_taken[sweep.branch[k]]:
                now.x[k], now.z[k] = new.x[k], new.z[k]
        for b in range(1, len(is_taken)):
            if is_taken[b]:
                now.densities[b] = new.densities[b]
    else:
        _assign(now.x, new.x)
        _assign(now.z, new.z)
        _assign(now.densities, new.densities)
    _exposed(kernels, sweep, now)


@inner
def _adopt_branches(
    kernels: BlockKernels, sweep: Sweep, now: BlockState, new: BlockState, is_taken: np.ndarray
) -> None:
    """Their columns of the factor, and all else that follows from their θ."""
    now.outputs[0] = call(kernels.of_theta, start_of(now.theta), shifted(start_of(now.outputs), 1))
    for b in range(1, len(is_taken)):
        if is_taken[b]:
            now.volumes[b] = new.volumes[b]
    start, lower, sds = sweep.pattern.start, now.factor.lower, now.factor.sds
    for k in range(len(sweep.branch)):
        if is_taken[sweep.branch[k]]:
            sds[k] = new.factor.sds[k]
            for q in range(start[k], start[k + 1]):
                lower[q] = new.factor.lower[q]


@inner
def _move_theta(
    kernels: BlockKernels,
    sweep: Sweep,
    now: BlockState,
    new: BlockState,
    gains: np.ndarray,
    moves: ThetaMoves,
    m: int,
    proposal: np.ndarray,
    log_proposal: np.ndarray,
    power: float,
    stream: np.ndarray,
) -> None:
    places, first, count = (
        moves.places[moves.start[m] : moves.start[m + 1]],
        moves.unit[m],
        moves.unit[m + 1] - moves.unit[m],
    )
    is_local, width = count > 1, len(places) // count
    _assign(new.theta, now.theta)
    _assign(new.z, now.z)
    for i in places:
        new.theta[i] = moves.keeps[m] * now.theta[i] + proposal[i]
    _proposed(kernels, sweep, now, new, is_local)
    for b in range(len(gains)):
        gains[b] = power * (_score(new, b) - _score(now, b))
    for i in range(count):
        gains[i + is_local] -= power * (log_proposal[first + i] - moves.log_current[first + i])
    if not _judged(gains, moves.accepted[first : first + count], stream):
        return
    for i in range(count):
        if gains[i + is_local]:
            moves.log_current[first + i] = log_proposal[first + i]
            for place in places[i * width : (i + 1) * width]:
                now.theta[place] = new.theta[place]
    _adopt_x(kernels, sweep, now, new, gains, is_local)
    if is_local and len(sweep.branch) < len(now.z):  # the trunk's columns depend on which branches moved
        _resumed(kernels, sweep, now)
    elif is_local:
        _adopt_branches(kernels, sweep, now, new, gains)
    else:
        _assign(now.outputs[: kernels.x_at], new.outputs[: kernels.x_at])
        _assign(now.volumes, new.volumes)
        _assign(now.factor.lower, new.factor.lower)
        _assign(now.factor.sds, new.factor.sds)


@inner
def _move_z(
    kernels: BlockKernels,
    sweep: Sweep,
    now: BlockState,
    new: BlockState,
    scratch: BlockScratch,
    is_local: bool,
    kicks: int,
    power: float,
    accepted: np.ndarray,
    stream: np.ndarray,
) -> float:
    """About a quarter turn of the branches or the trunk, and its error in energy. No kicks make a fresh draw.

    It begins and ends with a rotation, which Casas, Sanz-Serna and Shaw (2022) found the better order.
    """
    p, force, gradient, gains = scratch
    z, branch, order = new.z, sweep.branch, sweep.pattern.order
    begin, end = (0, len(branch)) if is_local else (len(branch), len(z))
    _assign(z, now.z)
    _assign(new.x, now.x)
    _assign(new.outputs[: kernels.x_at], now.outputs[: kernels.x_at])
    fill_normal(start_of(stream), shifted(start_of(p), begin), end - begin)
    for b in range(len(gains)):
        gains[b] = -power * now.densities[b]
    _add_energy(gains, branch, p, z, begin, end, 0.5, power)
    if kicks and uniform(start_of(stream)) < CAREFUL:
        kicks = 2 * kicks + 1
    step = (1.4 + 0.5 * uniform(start_of(stream))) / kicks if kicks else math.pi
    for kick in range(kicks + 1):
        angle = step if 0 < kick < kicks else step / 2
        cos, sin = math.cos(angle), math.sin(angle)
        for k in range(np.uint32(begin), np.uint32(end)):
            z[k], p[k] = cos * z[k] + sin * p[k], cos * p[k] - sin * z[k]
        _placed(kernels, sweep, now.factor, new, end)
        if kick < kicks:
            call(kernels.gradient, shifted(start_of(new.outputs), kernels.values_at), start_of(gradient))
            for k in range(len(order)):
                force[k] = gradient[order[k]]
            pull_back(sweep.pattern, now.factor, force)
            for k in range(np.uint32(begin), np.uint32(end)):
                p[k] += step * power * (force[k] + z[k])
    _weighed(kernels, new)
    for b in range(len(gains)):
        gains[b] += power * new.densities[b]
    _add_energy(gains, branch, p, z, begin, end, -0.5, power)
    error = -gains[1 + int(uniform(start_of(stream)) * (len(gains) - 1))] if is_local else -_total(gains)
    if _judged(gains, accepted, stream):
        _adopt_x(kernels, sweep, now, new, gains, is_local)
    return error if kicks else 0.0


@inner
def _add_energy(
    gains: np.ndarray, branch: np.ndarray, p: np.ndarray, z: np.ndarray, begin: int, end: int, half: float, power: float
) -> None:
    while begin < end:
        b, last = 0, end
        if begin < len(branch):
            b, last = branch[begin], begin + 1
            while last < end and branch[last] == b:
                last += 1
        own_p, own_z, count = shifted(start_of(p), begin), shifted(start_of(z), begin), last - begin
        gains[b] += half * (dot(own_p, own_p, count) + ((1 - power) * dot(own_z, own_z, count) if power < 1 else 0.0))
        begin = last


@inner
def _total(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@compiled
def advance(
    kernels: BlockKernels,
    sweep: Sweep,
    now: BlockState,
    new: BlockState,
    scratch: BlockScratch,
    moves: ThetaMoves,
    kicks: np.ndarray,
    accepted: np.ndarray,
    power: float,
    stream: np.ndarray,
    kept: np.ndarray,
    records: np.ndarray,
    first: int,
    last: int,
    is_weighed: bool,
    is_factorised: bool,
) -> None:
    """Iterations from `first` to `last`, under the density to a `power` times its approximation to the rest of 1.

    `kicks` are for the trunk and the branches, and `accepted` sums the chances of z's moves by branch. A row of
    `records` gets the log density of (θ, z), the worst error in energy so far, θ, and the `kept` outputs. It
    `is_weighed` if the last call left the state as it stands, and `is_factorised` if that was in this sweep.
    """
    size, count, width = len(now.z), len(sweep.branch), len(now.theta)
    if not is_factorised:
        _resumed(kernels, sweep, now)
    if not (kernels.is_exact or is_weighed):
        _weighed(kernels, now)
    _assign(new.outputs, now.outputs)
    for t in range(first, last):
        record = records[t]
        for repeat in range(moves.proposals.shape[1]):
            for m in range(len(moves.keeps)):
                proposal, log_proposal = moves.proposals[t, repeat], moves.log_proposals[t, repeat]
                _move_theta(kernels, sweep, now, new, scratch.gains, moves, m, proposal, log_proposal, power, stream)
        if kernels.is_exact:
            fill_normal(start_of(stream), start_of(now.z), size)
            _placed(kernels, sweep, now.factor, now, size)
            accepted[0] += 1
        for kind in range(2):
            if not kernels.is_exact and (count if kind else size - count):
                own = accepted[1:] if kind else accepted[:1]
                error = _move_z(kernels, sweep, now, new, scratch, kind > 0, kicks[kind], power, own, stream)
                record[1] = max(record[1], error) if error < np.inf else np.inf
        record[0] = -0.5 * dot(start_of(now.z), start_of(now.z), size) if kernels.is_exact else 0.0
        for b in range(len(now.volumes)):
            record[0] += _score(now, b)
        _assign(record[2:], now.theta)
        for i in range(len(kept)):
            record[2 + width + i] = now.outputs[kept[i]]


@compiled
def scores_at(
    kernels: BlockKernels,
    sweep: Sweep,
    now: BlockState,
    new: BlockState,
    thetas: np.ndarray,
    is_local: bool,
    is_mirrored: bool,
    scores: np.ndarray,
) -> None:
    """By branch, the log density of each θ with new.z or, if `is_mirrored`, its mean with that of −z.

    `new` is left at the last of them.
    """
    _assign(new.outputs, now.outputs)
    for i in range(len(thetas)):
        _assign(new.theta, thetas[i])
        _proposed(kernels, sweep, now, new, is_local)
        for b in range(len(new.volumes)):
            scores[i, b] = _score(new, b)
        if is_mirrored:
            for k in range(len(new.z)):
                new.z[k] = -new.z[k]
            _placed(kernels, sweep, new.factor, new, len(sweep.branch) if is_local else len(new.z))
            _weighed(kernels, new)
            for b in range(len(new.volumes)):
                scores[i, b] = (scores[i, b] + _score(new, b)) / 2
