"""Every example of the battery, truncated and censored."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

from jigo import distributions as jd, expr as ex
from jigo.compiler import compile_kernel

LEVELS = np.array([0.02, 0.35, 0.8, 0.999])


def bounds_of(d):
    """Bounds that cut something off, and that lie on no atom of a continuous family."""
    lower, upper = d.quantile([0.3, 0.75])
    return (min(lower, upper - 1), upper) if d.discrete else (lower + 0.01, upper + 0.02)


def expectation(d, function, lower, upper):
    """E[function(X); lower ≤ X ≤ upper], from the density alone."""
    if d.discrete:
        x = np.arange(max(lower, d.quantile(1e-30)), min(upper, d.isf(1e-30)) + 1)
        return function(x) @ d.pdf(x)
    atoms = np.unique([x for x in d.support() if d.has_atoms and np.isfinite(x) and lower <= x <= upper])
    cuts = np.unique(np.clip([*d.support(), *d.quantile([0.01, 0.2, 0.5, 0.8, 0.99])], lower, upper))
    pieces = integrate.tanhsinh(lambda x: function(x) * d.pdf(np.nan_to_num(x)), cuts[:-1], cuts[1:], minlevel=4)
    return pieces.integral.sum() + function(atoms) @ d.pdf(atoms)


def test_truncated_is_the_base_given_the_window(d):
    lower, upper = bounds_of(d)
    windows = np.array([[lower, upper], [-np.inf, upper], [lower, np.inf]])
    batch = jd.Truncated(d, lower=windows[:, 0], upper=windows[:, 1])
    kept = np.array([expectation(d, np.ones_like, *each) for each in windows])
    assert_allclose(batch.pdf(upper), d.pdf(upper) / kept, rtol=1e-8)
    x = batch.quantile(LEVELS[:, None])
    below = np.maximum(d.cdf(x) - d.cdf(np.nextafter(windows[:, 0], -np.inf)), 0)
    assert_allclose(batch.cdf(x), below / kept, rtol=1e-8)
    assert_allclose(batch.sf(x), 1 - below / kept, atol=1e-8)
    assert np.all(batch.cdf(x) >= LEVELS[:, None] - 1e-10)
    assert np.all(batch.cdf(x - 1e-9 * abs(x) - 1e-300) <= LEVELS[:, None] + 1e-10)
    # By the Dvoretzky–Kiefer–Wolfowitz bound, a right sampler fails one time in a million.
    shares = (batch.sample((2000, 1), seed=1) <= x).mean(axis=0)
    assert_allclose(shares, batch.cdf(x), atol=np.sqrt(np.log(6e6) / 4000))

    light = d.sf(1e20) < 1e-60
    finite = batch[: 3 if light else 1]
    for window, mass, mean, variance in zip(windows, kept, finite.mean(), finite.variance(), strict=False):
        assert mean == pytest.approx(expectation(d, lambda x: x, *window) / mass, rel=1e-8, abs=1e-10)
        spread = expectation(d, lambda x, mean=mean: (x - mean) ** 2, *window) / mass
        assert variance == pytest.approx(spread, rel=1e-8, abs=1e-12)
    assert light or batch[2].variance() == np.inf


def test_censored_piles_the_tails_on_the_bounds(d):
    lower, upper = bounds_of(d)
    censored = jd.Censored(d, lower=lower, upper=upper)
    piles = np.array([d.cdf(lower), d.sf(np.nextafter(upper, -np.inf))])
    assert_allclose(censored.pdf([lower, upper, lower - 1, upper + 1]), [*piles, 0, 0], rtol=1e-10)
    inside = (lower + 1, upper - 1) if d.discrete else (lower, upper)
    mean = piles @ [lower, upper] + expectation(d, lambda x: x, *inside)
    variance = piles @ (np.array([lower, upper]) - mean) ** 2 + expectation(d, lambda x: (x - mean) ** 2, *inside)
    assert (censored.mean(), censored.variance()) == pytest.approx((mean, variance), rel=1e-8, abs=1e-10)


def bound_total(d, kind):
    """A log likelihood in which some rows have infinite bounds, its unknowns' values, and its plain value."""
    lower, upper = bounds_of(d)
    rows, values = ex.Axis("row", 4), {}
    lowers, uppers = np.array([lower, -np.inf, lower, -np.inf]), np.array([upper, upper, np.inf, np.inf])
    x = np.array([upper, d.median(), lower, d.median()])
    plain = kind(d, lower=lowers, upper=uppers)

    def unknown(name, value, axes=()):
        values[found := ex.unknown(name, axes)] = np.asarray(value)[None]
        return found

    def lift(owner, parameter, value):
        if owner is own:
            # Unknown bounds move with one shift, and the censored values move with them.
            return ex.known(value, [rows]) + shift
        if parameter.rank:
            owner.axis = owner.axis or ex.Axis("element", len(value))
        axes = [owner.axis] * parameter.rank
        is_fixed = parameter.domain.whole or (d.has_atoms and parameter.name in ("lower", "upper"))
        return ex.known(value, axes) if is_fixed else unknown(parameter.name, value, axes)

    own, shift = copy.deepcopy(plain), 0
    own.map(lift)  # the first pass gives the owners their axes
    values.clear()
    shift = 0 if d.has_atoms else unknown("shift", 0.0)
    x = np.where(x == d.median(), x + (0 if d.has_atoms else 1e-3), x)
    return ex.total(own.map(lift).log_density(ex.known(x, [rows]) + shift), rows), values, plain.logpdf(x).sum()


@pytest.mark.parametrize("kind", [jd.Truncated, jd.Censored])
def test_gradient_in_every_parameter(d, kind):
    value, values, expected = bound_total(d, kind)
    assert ex.evaluate(value, values)[0] == pytest.approx(expected, rel=1e-11, abs=1e-12)
    for (unknown, at), slope in zip(values.items(), ex.gradient(value, [*values]), strict=True):
        steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape[1:])
        above, below = (ex.evaluate(value, values | {unknown: at + sign * steps}) for sign in (1, -1))
        assert_allclose(ex.evaluate(slope, values, unknown.axes).ravel(), (above - below) / 2e-6, rtol=1e-5, atol=1e-6)


@pytest.mark.long
@pytest.mark.parametrize("kind", [jd.Truncated, jd.Censored])
def test_machine_code_matches_numpy(d, kind):
    value, values, expected = bound_total(d, kind)
    slopes = [
        ex.evaluate(g, values, u.axes).ravel() for g, u in zip(ex.gradient(value, [*values]), values, strict=True)
    ]
    compiled, gradient = compile_kernel(value, [*values])(np.concatenate([[], *(at.ravel() for at in values.values())]))
    assert compiled == pytest.approx(expected, rel=1e-10, abs=1e-12)
    assert_allclose(gradient, np.concatenate([[], *slopes]), rtol=1e-8, atol=1e-10)
