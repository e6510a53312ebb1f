"""The quantiles of a composite that a search on its cdf would miss: on atoms, at gaps and in valleys."""

from collections.abc import Sequence

import numpy as np

from jigo.distributions.parts import Atom, SliceOrAtom, Window, log_mass, within
from jigo.distributions.univariate import tie_slack
from jigo.expr import Value


def at_breaks(parts: Sequence[SliceOrAtom], p: np.ndarray, q: np.ndarray) -> Value:
    """The quantiles that fall on an atom or at the start of a gap, and NaN for the others."""
    log_tail = np.log(np.minimum(p, q))
    slack = tie_slack(log_tail)

    def excess(below: Window, above: Window) -> np.ndarray:
        return np.where(p <= q, log_mass(within(parts, below)) - log_tail, log_tail - log_mass(within(parts, above)))

    found: Value = np.nan
    for part in parts:
        x = part.at if isinstance(part, Atom) else part.ends()[1]
        if np.isfinite(x).any():
            reaches = excess(Window(upper=x), Window(lower=x, strict=True)) >= -slack
            starts_short = excess(Window(upper=x, strict=True), Window(lower=x)) <= slack
            found = np.fmin(found, np.where(reaches & starts_short & (part.log_mass() > -np.inf), x, np.nan))
    return found


def balance(parts: Sequence[SliceOrAtom], x: np.ndarray, log_tail: np.ndarray, is_upper: bool) -> tuple[Value, Value]:
    """The logs of a surplus and a deficit, whose difference is the cdf at x less its target.

    A part counts as wholly on the side of x where most of it lies, and its smaller tail corrects that.
    """
    tail = np.exp(log_tail)
    surplus, deficit, wholes = np.full(x.shape, -np.inf), np.full(x.shape, -np.inf), np.zeros(x.shape)
    for part in parts:
        below, above = (part.within(side).log_mass() for side in (Window(upper=x), Window(lower=x, strict=True)))
        is_passed = below > above
        surplus = np.logaddexp(surplus, np.where(is_passed, -np.inf, below))
        deficit = np.logaddexp(deficit, np.where(is_passed, above, -np.inf))
        wholes += np.where(is_passed != is_upper, np.exp(part.log_mass()), 0)
    rest = tail - wholes if is_upper else wholes - tail
    log_rest = np.where(abs(rest) > tail * tie_slack(log_tail), np.log(abs(rest)), -np.inf)
    return (
        np.logaddexp(surplus, np.where(rest > 0, log_rest, -np.inf)),
        np.logaddexp(deficit, np.where(rest < 0, log_rest, -np.inf)),
    )
