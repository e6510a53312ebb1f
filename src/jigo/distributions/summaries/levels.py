"""The region where a density is above the level that leaves it a given probability."""

import numpy as np

from jigo.distributions.summaries.pieces import Pieces
from jigo.distributions.summaries.profile import Profile
from jigo.numerics.roots import find_roots

# Log densities that differ by less than this are one plateau.
_FLAT = 1e-8


def around_one_mode(profile: Profile, which: np.ndarray, prob: np.ndarray) -> Pieces:
    """One piece for each member, by Newton's method on both ends. Members that do not settle are left out."""
    ends = profile.quantiles(which, np.stack([1 - prob, 1 + prob]) / 2).astype(float)
    bounds = np.stack([profile.lower[which], profile.upper[which]])
    log_densities, rims = profile.log_density(which, ends), profile.inner_ends(which)
    at_rims = np.where(np.isinf(rims), -np.inf, profile.log_density(which, np.where(np.isinf(rims), ends, rims)))
    is_done = np.zeros(len(which), dtype=bool)
    is_flat = np.ptp(np.concatenate([log_densities, at_rims]), axis=0) < _FLAT
    if is_flat.any():
        p = prob[is_flat]
        ends[:, is_flat] = bounds[0, is_flat] + np.diff(bounds[:, is_flat], axis=0) * [(1 - p) / 2, (1 + p) / 2]
        is_done |= is_flat

    # A region starts at an end of the support if the density there is as high as at its other end.
    for side in (0, 1):
        if len(mine := np.flatnonzero(~is_done & (at_rims[side] >= log_densities.min(0) - 40))):
            p = prob[mine]
            other = profile.of(which[mine]).inverse_cdf(*((1 - p, p) if side else (p, 1 - p))) + 0 * p
            holds = at_rims[side, mine] >= profile.log_density(which[mine], np.clip(other, *rims[:, mine]))
            ends[side, mine[holds]], ends[1 - side, mine[holds]] = bounds[side, mine[holds]], other[holds]
            is_done[mine[holds]] = True

    open_ = np.flatnonzero(~is_done)
    for _ in range(25):
        if not len(open_):
            break
        x, members, outward = ends[:, open_], which[open_], np.c_[[-1.0, 1.0]]
        # Each end moves in the log of its distance from the bound, so it cannot pass that.
        room, width = np.abs(bounds[:, open_] - x), x[1] - x[0]
        scale = np.minimum(room, width)
        here, near = profile.log_density(members, x), x - 1e-6 * outward * scale
        derivatives = (profile.log_density(members, near) - here) / (near - x)
        density = np.exp(here + profile.log_stretch(members, x))
        short = prob[open_] - np.diff(profile.cdf(members, x), axis=0)[0]
        determinant = density[1] * derivatives[0] - density[0] * derivatives[1]
        steps = (short * derivatives[::-1] + (here[1] - here[0]) * density[::-1]) / determinant
        moves = np.clip(steps * outward, -0.3 * width, width)
        bent = np.where(np.isinf(room), moves, -room * np.expm1(-np.clip(moves / room, -3, 20)))
        ends[:, open_] = x + outward * bent
        is_settled = (np.abs(steps) <= 1e-5 * scale).all(0)
        is_done[open_[is_settled]] = True
        open_ = open_[~is_settled & np.isfinite(steps).all(0)]
    return Pieces(which, *ends).where(is_done)


def above_a_level(profile: Profile, which: np.ndarray, prob: np.ndarray) -> Pieces:
    """For any shape of density. The level is the root of the probability that it leaves out."""
    x, log_densities = profile.landscape(which)

    def above(level: np.ndarray, columns: np.ndarray) -> tuple[Pieces, np.ndarray, np.ndarray]:
        """The pieces by place in `columns`, the probability in them, and how fast that falls with the level."""
        is_in = np.pad(log_densities[:, columns] >= level, ((1, 1), (0, 0)))
        place, cell = np.nonzero((is_in[1:] != is_in[:-1]).T)
        members = which[columns[place]]
        ends, rates = np.where(cell == 0, profile.lower[members], profile.upper[members]), np.zeros(len(cell))
        inner = (cell > 0) & (cell < len(x))
        sides = (cell[inner] - np.c_[[1, 0]], columns[place[inner]])
        crossed = level[place[inner]]
        ends[inner], derivatives = _crossings(
            profile, members[inner], x[sides], log_densities[sides] - crossed, crossed
        )
        rates[inner] = np.nan_to_num(np.exp(crossed + profile.log_stretch(members[inner], ends[inner])) / derivatives)
        below = profile.cdf(members, ends) if len(ends) else ends
        held = np.bincount(place[::2], below[1::2] - below[::2], len(columns))
        return Pieces(place[::2], ends[::2], ends[1::2]), held, np.bincount(place, rates, len(columns))

    def shortfall(level: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, held, rate = above(level, columns)
        return (prob[columns] - held) / small[columns], rate / small[columns]

    small, everyone = np.clip(np.minimum(prob, 1 - prob), 1e-4, 1), np.arange(len(which))
    cells = np.diff(profile.cdf(which, x), axis=0)
    lows = np.minimum(log_densities[1:], log_densities[:-1])
    order = np.argsort(-lows, axis=0)
    needed = (np.cumsum(np.take_along_axis(cells, order, 0), axis=0) < prob).sum(0)
    start = lows[order[np.minimum(needed, len(order) - 1), everyone], everyone]
    maximum = np.minimum(log_densities.max(0), 1e4)
    level = find_roots(
        shortfall, maximum - 2e4, maximum + 1, np.where(np.isfinite(start), start, maximum - 3), tolerance=1e-9
    )

    pieces, held, _ = above(level, everyone)
    is_off = np.abs(held - prob) > 1e-7 * small
    found = [pieces.where(~is_off[pieces.member])]
    if len(off := np.flatnonzero(is_off)):
        (inner, least, _), (outer, most, _) = (above(level[off] + shift, off) for shift in (_FLAT, -_FLAT))
        share = np.nan_to_num(np.clip((prob[off] - least) / (most - least), 0, 1), nan=1)
        filled = _partly_filled(inner, outer, share, profile.lower[which[off]], profile.upper[which[off]])
        found.append(filled._replace(member=off[filled.member]))
    pieces = Pieces.joined(found)
    return pieces._replace(member=which[pieces.member])


def _crossings(
    profile: Profile, which: np.ndarray, cells: np.ndarray, excess: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where in each cell the log density crosses the level, and its steepness there."""
    (low, high), sign = cells, np.where(excess[1] > excess[0], 1.0, -1.0)
    steepness = np.full(len(low), np.inf)

    def rise(x: np.ndarray, open_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        members, width = which[open_], high[open_] - low[open_]
        room = np.minimum(x - profile.lower[members], profile.upper[members] - x)
        step = np.maximum(1e-6 * np.minimum(width, room), 4 * np.spacing(np.abs(x)))
        step = np.copysign(step, low[open_] + width / 2 - x)
        here, near = sign[open_] * (profile.log_density(members, np.stack([x, x + step])) - level[open_])
        steepness[open_] = (near - here) / (x + step - x)
        return here, steepness[open_]

    share = np.clip(np.nan_to_num(excess[0] / (excess[0] - excess[1]), nan=0.5), 0.01, 0.99)
    roots = np.clip(find_roots(rise, low, high, low + share * (high - low), tolerance=1e-9), low, high)
    is_jump = high <= np.nextafter(low, np.inf)
    return np.where(is_jump, np.where(sign > 0, high, low), roots), np.where(is_jump, np.inf, np.abs(steepness))


def _partly_filled(inner: Pieces, outer: Pieces, share: np.ndarray, least: np.ndarray, most: np.ndarray) -> Pieces:
    """The inner pieces, and the same share of each plateau that the outer ones add, in as few pieces as can be."""
    rows = list(zip(*inner, strict=True))
    for member, lower, upper in zip(*outer, strict=True):
        mine = inner.where((inner.member == member) & (inner.upper >= lower) & (inner.lower <= upper))
        if not len(mine.member):
            # It is centred, unless it lies at one end of the support, where there may be a pole.
            spare, lean = (
                (upper - lower) * (1 - share[member]),
                int(upper == most[member]) - int(lower == least[member]),
            )
            rows.append((member, lower + spare * (1 + lean) / 2, upper - spare * (1 - lean) / 2))
            continue
        rows.append((member, mine.lower[0] - share[member] * np.nan_to_num(mine.lower[0] - lower), mine.lower[0]))
        for start, stop in zip(mine.upper, [*mine.lower[1:], upper], strict=True):
            rows.append((member, start, start + share[member] * np.nan_to_num(stop - start)))
    return Pieces(*map(np.array, zip(*rows, strict=True))).merged()
