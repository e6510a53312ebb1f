"""What proves a rewrite, and a generator of small models to prove it on."""

import numpy as np
import pytest

import jigo as jg
from jigo import expr as ex
from jigo.model import bind, scattered_points
from jigo.planner import make_plan

POINTS = 4


def _prove(joint, rewrite):
    """p(removed, rest) = p(rest) · p(removed | rest) at scattered points, on the same supports."""
    values = scattered_points(joint.unknowns, POINTS)
    noises = [each.value for each in rewrite.recovered if each.value not in values]
    log_jacobian = 0
    if noises:
        sizes = np.cumsum([x.size for x in noises])

        def with_noise(noise):
            parts = zip(noises, np.split(noise, sizes[:-1], axis=1), strict=True)
            point = values | {x: part.reshape(POINTS, *ex.shape_of(x.axes)) for x, part in parts}
            for x, definition in reversed(rewrite.definitions.items()):
                point[x] = ex.evaluate(definition, point, x.axes)
            return point

        def defined(noise):
            point = with_noise(noise)
            return np.column_stack([point[x].reshape(POINTS, -1) for x in rewrite.definitions])

        noise = np.random.default_rng(0).standard_normal((POINTS, sizes[-1]))
        columns = [defined(noise + unit) - defined(noise) for unit in np.eye(sizes[-1])]  # the map is affine
        values, log_jacobian = with_noise(noise), np.linalg.slogdet(np.stack(columns, axis=-1))[1]

    kept = {each.value for each in rewrite.joint.unknowns}
    assert rewrite.joint.log_density().unknowns <= kept
    for each in rewrite.recovered:
        assert all(x in kept or x in rewrite.definitions for x in each.parents), "it is drawn before its parents"
        kept.add(each.value)
        for prior in (v for v in joint.unknowns if v.value is each.value):
            for before, after in zip(prior.distribution.support(), each.distribution.support(), strict=True):
                assert np.array_equal(*(ex.evaluate(ex.as_expr(x), values, each.axes) for x in (before, after)))
    whole = ex.evaluate(joint.log_density(), values) + log_jacobian
    parts = ex.evaluate(rewrite.joint.adding(*(each.term() for each in rewrite.recovered)).log_density(), values)
    assert np.isfinite(whole).any()
    np.testing.assert_allclose(parts, whole, rtol=1e-9, atol=1e-9)


@pytest.fixture
def prove():
    return _prove


@pytest.fixture
def planned():
    """Plans a model function, proves the plan, and gives the names of the unknowns that are left."""

    def left(function, data):
        joint = bind(jg.model(function), data).joint
        rewrite = make_plan(joint).rewrite
        _prove(joint, rewrite)
        return {each.name for each in rewrite.joint.unknowns}

    return left


def _shares(draws, cuts):
    """The share of draws below each cut, and its standard error from the means of 10 batches in each chain."""
    usable = draws[:, : draws.shape[1] // 10 * 10]
    batches = (usable[..., None] <= cuts).reshape(10 * len(draws), -1, *cuts.shape).mean(1)
    return batches.mean(0), batches.std(0, ddof=1) / np.sqrt(len(batches))


def _agrees_with_nuts(model, data, seed):
    auto, nuts = (jg.fit(model, data, seed=seed, draws=2000, method=method) for method in ("auto", "nuts"))
    assert {"exact", "quadrature_error", "diagnostics"} & set(auto.explain().codes)
    names = [each.name for each in model.statements if each.kind == "prior" and each.distribution.rank < 2]
    quantities = [(auto[name], nuts[name]) for name in names]
    # A sum over everything is wrong if the marginals are right but their dependence is not.
    sides = zip(*quantities, strict=True)
    quantities.append([sum(jg.logistic(q).sum() if q.shape else jg.logistic(q) for q in side) for side in sides])
    levels = np.array([0.15, 0.5, 0.85])
    for planned, plain in quantities:
        cuts = np.moveaxis(np.asarray(planned.quantile(levels)), 0, -1)
        (own, own_error), (other, other_error) = _shares(planned.draws, cuts), _shares(plain.draws, cuts)
        # Six errors: with 39 degrees of freedom, that is passed by chance once in two million.
        assert (np.abs(own - other) <= 6 * np.hypot(own_error, other_error)).all(), planned.name
        if planned.method != "monte carlo":
            assert (np.abs(other - levels) <= 6 * other_error).all(), planned.name


@pytest.fixture
def agrees_with_nuts():
    return _agrees_with_nuts


class _Random:
    """A model made of random choices. Its spreads stay clear of 0, so that plain NUTS is a fair judge."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *options):
        """Calls the option that it picks, if that is a function."""
        option = options[self.rng.integers(len(options))]
        return option() if callable(option) else option

    def sometimes(self, chance):
        return self.rng.random() < chance

    def table(self):
        rng, n = self.rng, self.pick(7, 16, 40, 70)
        g, h = (rng.permutation(n) % self.pick(2, 3, 5) for _ in range(2))
        x = self.pick(rng.normal(size=n), rng.integers(0, 3, n) - 0.5)
        trials = rng.integers(1, 9, n)
        data = {
            "g": g,
            "h": h,
            "x": x,
            "X": rng.normal(size=(n, 2)),
            "w": self.pick(rng.uniform(0.5, 2, n), 1.0 + h),
            "n": trials,
            "k": rng.binomial(trials, 0.3),
            "hit": rng.integers(0, 2, n),
            "c": rng.poisson(2, n),
            "y": 0.5 + 0.4 * x + 0.3 * g + rng.normal(size=n),
            "t": rng.gamma(2, 0.6, n),
            "kind": rng.integers(0, 3, n),
            "M": np.array([rng.multinomial(m, [0.5, 0.3, 0.2]) for m in trials]),
        }
        if self.sometimes(0.2):
            for name in ("y", "k", "c", "t"):
                data[name] = np.where(np.arange(n) == 3, np.nan, data[name])
        return data

    def statements(self, g, h, x, X, w, n, k, hit, c, y, t, kind, M):
        columns = dict(locals())
        parts = [self.linear, self.linear, self.linear, self.chance, self.rate, self.shares]
        chosen = dict.fromkeys(parts[i] for i in self.rng.integers(len(parts), size=self.pick(1, 1, 1, 2)))
        for part in chosen:
            last = part(**{name: value for name, value in columns.items() if name != "self"})
        if self.sometimes(0.1):
            jg.factor("tilt", -0.01 * last**2)
        if self.sometimes(0.15):
            jg.prior("unused", jg.Normal(last, 1), per=jg.rows)

    def spread(self, name):
        return jg.prior(name, self.pick(jg.LogNormal(-0.3, 0.2), jg.Gamma(20, rate=25)))

    def keyed(self, name, distribution, key):
        """One unknown, or one for each label."""
        return jg.prior(name, distribution, per=key)[key] if self.sometimes(0.6) else jg.prior(name, distribution)

    def linear(self, g, h, x, X, w, y, t, **_):
        pick, scaled = self.pick, self.sometimes(0.3)
        variance = pick(
            lambda: jg.prior("s2", jg.InverseGamma(4, 3)),
            lambda: 1 / jg.prior("precision", jg.Gamma(4, rate=4)),
            lambda: self.spread("sigma") ** 2,
            *(() if scaled else (0.8, w, lambda: jg.prior("s2", jg.InverseGamma(6, 5), per=h)[h])),
        )
        unit = variance if scaled else 1

        def normal():
            return jg.Normal(pick(0, 0.5), variance=pick(1, 4) * unit)

        two_normals = jg.Mixture([0.4, 0.6], [jg.Normal(0, 1), jg.Normal(1, 1.5)])
        others = (jg.StudentT(5, 0, 2), jg.HalfNormal(2), jg.Truncated(jg.Normal(0, 1), upper=1), jg.Uniform(-1, 2))
        mean = jg.prior("a", pick(normal, normal, normal, jg.Flat(), two_normals, *others))

        def effect(name, key):
            population = pick(
                normal,
                lambda: jg.Normal(0, self.spread(f"sd_{name}")),
                lambda: jg.Normal(jg.prior(f"mu_{name}", pick(normal, jg.Logistic(0, 0.5))), self.spread(f"sd_{name}")),
                lambda: jg.Normal(0, variance=jg.prior(f"s2_{name}", jg.InverseGamma(12, 8))),
            )
            return jg.prior(name, population, per=key)[key]

        def correlated():
            term = jg.plate("term", ["level", "slope"])
            population = pick(
                jg.MultivariateNormal([0, 0.3], cov=unit * np.array([[1, 0.5], [0.5, 2]])),
                lambda: jg.MultivariateNormal(
                    0,
                    sd=jg.prior("sds", jg.LogNormal(-0.3, 0.2), per=term),
                    corr=jg.prior("corr", jg.LKJ(8), per=term),
                ),
            )
            u = jg.prior("uv", population, per=(g, term))
            return u[g, "level"] + u[g, "slope"] * x

        def contrast():
            skill = jg.prior("skill", normal(), per=jg.plate("team", g, h))
            return skill[g] - skill[h]

        terms = [
            lambda: jg.prior("b", pick(normal, jg.Flat(), jg.Logistic(0, 1))) * (x + w),
            lambda: X @ jg.prior("B", pick(normal, normal, jg.Logistic(0, 1)), per=X.columns),
            lambda: effect("u", g),
            lambda: effect("v", g) * x,
            lambda: effect("crossed", h),
            lambda: jg.prior("cell", normal(), per=(g, h))[g, h],
            lambda: jg.prior("gain", normal()) * jg.prior("decay", jg.Beta(8, 8)) ** w,
            correlated,
            contrast,
        ]
        is_team = self.sometimes(0.1)  # a key belongs to one plate
        pool = [0, 1, 6, 8] if is_team and "s2" not in repr(variance) else range(8)
        for number in self.rng.choice(pool, pick(0, 1, 1, 2, 3), replace=False):
            mean = mean + terms[number]()
        sd = variance**0.5
        pick(
            lambda: jg.observe(y, jg.Normal(mean, variance=variance)),
            lambda: jg.observe(y, jg.Normal(mean, precision=w / variance)),
            lambda: jg.observe(y, jg.Normal(1 - 2 * mean, sd)),
            lambda: jg.observe(y, jg.Normal(mean, sd)),
            lambda: jg.observe(y, pick(jg.StudentT(6, mean, sd), jg.Truncated(jg.Normal(mean, sd), lower=-6))),
        )
        return mean

    def chance(self, g, h, n, k, hit, **_):
        def population():
            m, size = jg.prior("m", jg.Beta(6, 10)), self.pick(12, lambda: jg.prior("size", jg.Gamma(20, rate=1.5)))
            return jg.Beta(m * size, (1 - m) * size)

        two_betas = jg.Mixture([0.3, 0.7], [jg.Beta(2, 5), jg.Beta(3, 3)])
        cut = (jg.Truncated(jg.Beta(2, 3), lower=0.25), jg.Uniform(0.1, 0.45))
        p = self.keyed("p", self.pick(jg.Beta(2, 3), jg.Uniform(0, 1), two_betas, *cut, population, population), g)
        jg.observe(k, jg.Binomial(n, self.pick(p, p, p, 1 - p, 0.9 * p, p * p)))
        if self.sometimes(0.3):
            jg.observe(hit, self.pick(jg.Bernoulli(p), jg.Bernoulli(1 - p), jg.Bernoulli(logit=p)))
        return p

    def rate(self, g, h, w, c, t, **_):
        def population():
            return jg.Gamma(self.pick(4, lambda: 6 * self.spread("shape")), rate=jg.prior("beta", jg.Gamma(9, rate=3)))

        two_gammas = jg.Mixture([0.5, 0.5], [jg.Gamma(3, rate=2), jg.Exponential(rate=0.5)])
        priors = (jg.Gamma(3, scale=0.5), jg.Exponential(rate=1), jg.InverseGamma(4, 3), two_gammas, population)
        r = self.keyed("r", self.pick(*priors, jg.Truncated(jg.Gamma(2, rate=1), lower=0.5, upper=2)), g)
        rate = self.pick(r, r * w, r / w, w / r, r + 0.5, lambda: r * self.keyed("boost", jg.Gamma(9, rate=9), h))
        is_counted = self.sometimes(0.7)
        if is_counted:
            jg.observe(c, self.pick(jg.Poisson(rate), jg.Poisson(rate), jg.ZeroInflated(jg.Poisson(rate), zero=0.1)))
        if not is_counted or self.sometimes(0.3):
            waits = (jg.Exponential(rate=rate), jg.Gamma(2, rate=rate), jg.Gamma(w, scale=r), jg.Gamma(r, rate=r))
            jg.observe(t, self.pick(*waits, jg.LogNormal(0, r**0.5)))
        return r

    def shares(self, g, n, kind, M, **_):
        counted = self.sometimes(0.5)
        label = M.columns if counted else jg.plate("label", 3)
        if self.sometimes(0.4):
            share = jg.prior("share", jg.Dirichlet(self.pick(2, [1, 2, 3])), per=label)
            p, one = share, share[0]
        else:
            alpha = self.pick(2, lambda: 12 * jg.prior("overall", jg.Dirichlet(8), per=label))
            share = jg.prior("share", jg.Dirichlet(alpha), per=(g, label))
            p, one = share[g], share[g, 0]
        jg.observe(*((M, jg.Multinomial(n, p)) if counted else (kind, jg.Categorical(p))))
        return one


def _random_model(seed):
    maker = _Random(seed)
    data = maker.table()
    return jg.model(maker.statements), data


@pytest.fixture
def random_model():
    return _random_model
