"""What holds for every Univariate family. The examples are in conftest.py."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import jigo as jg
from jigo import distributions, expr as ex
from jigo.compiler import compile_kernel
from jigo.distributions import Univariate
from jigo.errors import JigoError

FORMULAS = ["log_density", "log_cdf", "log_sf"]
BOUNDS = ("lower", "upper")
LEVELS = np.array([0.002, 0.07, 0.31, 0.62, 0.88, 0.997])


def families(parent=Univariate):
    """Every subclass but those that only hold what their own subclasses share."""
    children = [child for child in parent.__subclasses__() if child.__module__.startswith("jigo.")]
    is_family = not children or ("PARAMETERS" in vars(parent) and hasattr(distributions, parent.__name__))
    return set().union(*map(families, children), [parent] if is_family else [])


def atoms(d):
    """The values that have a probability of their own."""
    if d.discrete:
        return np.arange(d.quantile(1e-30), d.isf(1e-30) + 1)
    ends = np.unique([x for x in (*d.support(), 0.0) if np.isfinite(x)])
    return ends[d.cdf(ends) - d.cdf(np.nextafter(ends, -np.inf)) > 1e-9]


def expectation(d, function, up_to=np.inf):
    """E[function(X); X ≤ up_to], from the density alone."""
    points = atoms(d)
    points = points[points <= up_to]
    total = np.sum(function(points) * d.pdf(points))
    if d.discrete:
        return total
    cuts = np.unique(np.minimum([*d.support(), *d.quantile([0.01, 0.2, 0.5, 0.8, 0.99])], up_to))
    pieces = integrate.tanhsinh(lambda x: function(x) * d.pdf(np.nan_to_num(x)), cuts[:-1], cuts[1:], minlevel=5)
    return total + pieces.integral.sum()


def inner_points(d):
    """Points at which the three formulas are finite and smooth."""
    x = np.unique(d.quantile(LEVELS))
    return x[d.sf(x) > 0] if d.discrete else np.setdiff1d(x, atoms(d))


def lifted(d):
    """d on expressions, with each continuous parameter unknown, and the values of those unknowns."""
    values = {}

    def lift(owner, parameter, value):
        if parameter.rank and owner.axis is None:
            owner.axis = ex.Axis("element", len(value))
        axes = [owner.axis] * parameter.rank
        if parameter.domain.whole or not np.isfinite(value).all() or (d.discrete and parameter.name in BOUNDS):
            return ex.known(value, axes)
        unknown = ex.unknown(parameter.name, axes)
        values[unknown] = value[None]
        return unknown

    own = copy.deepcopy(d)
    own.map(lift)  # the first pass gives the owners their axes
    values.clear()
    return own.map(lift), values


def lifted_sum(d, formula, x):
    """A weighted sum of the formula over the points x, which are unknown too if they are continuous."""
    symbolic, values = lifted(d)
    rows = ex.Axis("row", len(x))
    points = ex.known(x, [rows])
    if not d.discrete:
        points = ex.unknown("x", [rows])
        values[points] = x[None]
    weights = ex.known(np.linspace(1, 2, len(x)), [rows])
    return ex.total(weights * getattr(symbolic, formula)(points), rows), values


def gradient_of(value, values):
    slopes = ex.gradient(value, list(values))
    return np.concatenate([[], *(ex.evaluate(g, values, u.axes).ravel() for g, u in zip(slopes, values, strict=True))])


def differences_of(value, values):
    """Central differences of the fourth order."""
    slopes = []
    for unknown, at in values.items():
        for place in np.ndindex(at.shape[1:]):
            step = 1e-6 * (abs(at[0][place]) or 1)
            moved = np.repeat(at, 4, axis=0)
            moved[(slice(None), *place)] += step * np.array([-2, -1, 1, 2])
            slopes.append(ex.evaluate(value, values | {unknown: moved}) @ [1, -8, 8, -1] / (12 * step))
    return np.array(slopes)


def test_every_family_has_an_example(examples):
    # The distributions that only a posterior can have are tested with posteriors.
    public = {each for each in families() if hasattr(jg, each.__name__)}
    assert public <= {type(each) for each in examples}


def test_density_is_normalised(d):
    assert expectation(d, np.ones_like) == pytest.approx(1, rel=1e-9)


def test_cdf_and_sf_follow_from_the_density(d):
    x = d.quantile([0.03, 0.4, 0.9])
    below = np.array([expectation(d, np.ones_like, up_to=each) for each in x])
    assert_allclose(d.cdf(x), below, rtol=1e-9)
    assert_allclose(d.sf(x), 1 - below, atol=1e-9)


def test_values_outside_the_support(d):
    lower, upper = d.support()
    assert_array_equal(d.logpdf([-np.inf, lower - 1, upper + 1, np.inf]), -np.inf)
    assert_array_equal(d.cdf([-np.inf, lower - 1, upper, upper + 1, np.inf]), [0, 0, 1, 1, 1])
    assert_array_equal(d.sf([-np.inf, lower - 1, upper, upper + 1, np.inf]), [1, 1, 0, 0, 0])
    if d.discrete:
        k = d.median()
        assert (d.pdf(k + 0.5), d.cdf(k + 0.5), d.sf(k + 0.5)) == (0, d.cdf(k), d.sf(k))


def test_no_point_gives_nan(d):
    sizes = np.array([0, 5e-324, 1e-300, 1e-160, 1e-20, 1, 1e20, 1e160, 1e300])
    x = np.sort([*-sizes, *sizes, *d.support()])
    assert not np.isnan(d.logpdf(x)).any()
    assert_allclose(d.cdf(x) + d.sf(x), 1, rtol=1e-12)
    assert np.all(np.diff(d.cdf(x)) >= -1e-15)


def test_quantiles_invert_both_tails(d):
    tails = np.array([1e-100, 1e-12, *LEVELS])

    def neighbours(x):
        """The values on either side, as near as the answer can be told from them."""
        return (x - 1, x) if d.discrete else (x - 1e-14 * abs(x) - 1e-300, x + 1e-14 * abs(x) + 1e-300)

    before, after = neighbours(d.quantile(tails))
    assert np.all((d.cdf(before) <= tails * (1 + 1e-10)) & (tails * (1 - 1e-10) <= d.cdf(after)))
    before, after = neighbours(d.isf(tails))
    assert np.all((d.sf(after) <= tails * (1 + 1e-10)) & (tails * (1 - 1e-10) <= d.sf(before)))
    assert_allclose(d.interval(0.9), d.quantile([0.05, 0.95]), rtol=1e-12)
    assert d.median() == pytest.approx(d.quantile(0.5), rel=1e-12)


def test_quantile_of_the_cdf_is_the_point(d):
    x = inner_points(d)
    assert_allclose(d.quantile(d.cdf(x)), x, rtol=1e-10)
    assert_allclose(d.isf(d.sf(x)), x, rtol=1e-10)


@pytest.mark.parametrize("power", [1, 2])
def test_moments(d, power):
    try:
        claimed = d.mean() if power == 1 else d.variance()
    except JigoError:
        claimed = np.inf
    if np.isfinite(claimed):
        centre = 0 if power == 1 else d.mean()
        assert claimed == pytest.approx(expectation(d, lambda x: (x - centre) ** power), rel=1e-8, abs=1e-10)
        assert power == 1 or d.sd() == pytest.approx(np.sqrt(claimed))
    else:
        # A moment exists only if xᵏ P(X > x) tends to 0.
        assert 1e40**power * d.sf(1e40) > 0.5 * 1e20**power * d.sf(1e20) > 0


def test_mode_is_the_peak(d):
    heights = d.pdf(d.quantile(np.linspace(0.001, 0.999, 199)))
    try:
        mode = d.mode()
    except JigoError:
        assert d.has_atoms or np.sum(np.diff(np.sign(np.diff(heights))) != 0) > 1 or np.ptp(heights) == 0
    else:
        assert d.pdf(mode) >= heights.max() * (1 - 1e-9)


def test_draws_follow_the_cdf(d):
    draws = d.sample(20_000, seed=1)
    assert d.contains(draws).all()
    x = d.quantile(np.linspace(0.005, 0.995, 60))
    # By the Dvoretzky–Kiefer–Wolfowitz bound, a right sampler fails one time in a million.
    assert np.abs((draws[:, None] <= x).mean(axis=0) - d.cdf(x)).max() < np.sqrt(np.log(2e6) / (2 * len(draws)))
    assert stats.pearsonr(d.cdf(draws[:-1]), d.cdf(draws[1:])).pvalue > 1e-6
    assert_array_equal(d.sample(5, seed=2), d.sample(5, seed=2))


def test_scalars_give_floats(d):
    x = d.median()
    assert {type(each) for each in (x, d.logpdf(x), d.pdf(x), d.cdf(x), d.sf(x), *d.interval())} == {float}
    assert type(d.sample(seed=1)) is (int if d.discrete else float)


def test_a_batch_answers_as_its_members(d):
    def spread(_, parameter, value):
        fixed = parameter.rank or parameter.domain.whole or parameter.name in BOUNDS
        return np.stack([value, value if fixed else 0.9 * value])

    batch = d.map(spread)
    assert batch.batch_shape == (2,)
    assert batch[0] == d
    x, q = inner_points(d)[:, None], LEVELS[:, None]
    for method, at in [("logpdf", x), ("cdf", x), ("sf", x), ("quantile", q), ("isf", q)]:
        members = np.hstack([getattr(batch[i], method)(at) for i in range(2)])
        assert_allclose(getattr(batch, method)(at), members, rtol=1e-12)
    assert batch.sample((3, 4), seed=1).shape == (3, 4, 2)


def test_is_a_value(d):
    twin = pickle.loads(pickle.dumps(d))
    assert twin == d
    assert hash(twin) == hash(d)
    assert eval(repr(d), {family.__name__: family for family in families()} | {"inf": np.inf}) == d


@pytest.mark.parametrize("formula", FORMULAS)
def test_expressions_match_arrays_and_differences(d, formula):
    x = inner_points(d)
    value, values = lifted_sum(d, formula, x)
    plain = {"log_density": d.pdf, "log_cdf": d.cdf, "log_sf": d.sf}[formula](x)
    assert ex.evaluate(value, values)[0] == pytest.approx(np.linspace(1, 2, len(x)) @ np.log(plain), rel=1e-11)
    assert_allclose(gradient_of(value, values), differences_of(value, values), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("formula", FORMULAS)
def test_guards_keep_nan_out_of_gradients(d, formula):
    lower, upper = d.support()
    x = np.array([-np.inf, lower - 1, d.median(), d.median() + 0.5, upper + 1, np.inf])
    symbolic, values = lifted(d)
    rows = ex.Axis("row", len(x))
    chances = ex.exp(getattr(symbolic, "guarded_" + formula)(ex.known(x, [rows])))
    plain = {"log_density": d.pdf, "log_cdf": d.cdf, "log_sf": d.sf}[formula](x)
    assert_allclose(ex.evaluate(ex.as_expr(chances), values, [rows])[0], plain, rtol=1e-11)
    assert np.isfinite(gradient_of(ex.total(chances, rows), values)).all()


def test_machine_code_matches_numpy(d):
    x = inner_points(d)
    value, values = ex.ZERO, {}
    for formula in FORMULAS:
        term, more = lifted_sum(d, formula, x)
        value, values = value + term, values | more
    position = np.concatenate([[], *(each.ravel() for each in values.values())])
    compiled, slopes = compile_kernel(value, list(values))(position)
    assert compiled == pytest.approx(ex.evaluate(value, values)[0], rel=1e-11)
    assert_allclose(slopes, gradient_of(value, values), rtol=1e-8, atol=1e-10)
