"""Each family and term against R 4, on one simulated table.

`r` is the code that gave a case's estimates and their standard errors. benchmarks/formulas/against_r.py defines its
helpers, and makes the same comparisons on real tables.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import jigo as jg

N = 1000
SOME = np.linspace(1, N, 4).astype(int) - 1


@cache
def table():
    rng = np.random.RandomState(1)
    x, z, g, t = rng.normal(size=N), rng.uniform(-2, 2, N), np.arange(N) % 40, np.arange(N)
    eta, n, is_zero = 0.5 + 0.6 * x, rng.randint(5, 30, N), rng.uniform(size=N) < expit(-1 + 0.7 * z)
    u, v = rng.normal(0, 0.6, 40)[g], rng.normal(0, 0.3, 40)[g]
    share, life = rng.beta(8 * expit(eta), 8 * expit(-eta)), np.exp(eta) * rng.weibull(1.5, N)
    swings = np.zeros(N)
    for at in t[1:]:
        swings[at] = 0.8 * swings[at - 1] + rng.normal(0, 0.6)
    columns = {
        "x": x,
        "z": z,
        "g": g,
        "t": t,
        "n": n,
        "kind": np.where(t % 3 == 1, "b", "a"),
        "y": eta + rng.normal(0, np.exp(0.3 * z)),
        "heavy": eta + rng.standard_t(4, N),
        "flag": 1 * (rng.uniform(size=N) < expit(eta)),
        "wins": rng.binomial(n, expit(eta + u)),
        "share": share,
        "spread": rng.binomial(n, share),
        "count": rng.negative_binomial(3, 3 / (3 + np.exp(eta + 1))),
        "life": life,
        "seen": np.minimum(life, 2.5),
        "floor": np.ceil(life * 2) / 2,
        "rank": np.digitize(eta + u + rng.logistic(size=N), [-1, 0.5, 1.2]),
        "choice": np.array(list("abc"))[np.argmax(np.c_[0 * x, eta, -0.5 * x] + rng.gumbel(size=(N, 3)), 1)],
        "grouped": eta + u + v * x + rng.normal(0, 0.5, N),
        "curved": np.sin(2 * z) * np.where(t % 3 == 1, 2, 1) + rng.normal(0, 0.5, N),
        "surface": np.sin(z) * np.tanh(x) + rng.normal(0, 0.5, N),
        "stepped": np.array([0, 0.4, 1.6, 2])[t % 4] + rng.normal(size=N),
        "series": eta + swings + rng.normal(0, 0.7, N),
        "walk": rng.normal(0, 0.2, N).cumsum() + rng.normal(size=N),
        "gappy": np.where(rng.uniform(size=N) < 0.2, np.nan, x),
    }
    found = pd.DataFrame(columns).assign(level=t % 4, w=1 + t % 3, cut="interval", near=z.round(1))
    return found.assign(rare=~is_zero * found["count"], amount=~is_zero * life, positive=1 + found["count"])


class Case(NamedTuple):
    formula: str
    options: dict
    r: str
    estimates: list
    errors: list


def assert_near(case, means, sds, gap, widening):
    np.testing.assert_array_less(abs(np.subtract(means, case.estimates)), gap * np.array(case.errors))
    np.testing.assert_array_less(0.9, ratios := np.divide(sds, case.errors))
    np.testing.assert_array_less(ratios, widening)


COEFFICIENTS = {
    "normal": Case(
        "y ~ x * kind",
        {},
        "co(lm(y ~ x * kind, d))",
        [0.5843, 0.5639, -0.0637, 0.0965],
        [0.0419, 0.0438, 0.0727, 0.0725],
    ),
    "student_t": Case(
        "heavy ~ x", {"family": "student_t"}, "tmb(heavy ~ x, family = t_family)", [0.5338, 0.5858], [0.0374, 0.0383]
    ),
    "logit": Case(
        "flag ~ x",
        {"family": "bernoulli", "link": "logit"},
        "co(glm(flag ~ x, binomial('logit'), d))",
        [0.5704, 0.624],
        [0.0686, 0.0751],
    ),
    "probit": Case(
        "flag ~ x",
        {"family": "bernoulli", "link": "probit"},
        "co(glm(flag ~ x, binomial('probit'), d))",
        [0.3496, 0.3773],
        [0.0416, 0.0445],
    ),
    "cloglog": Case(
        "flag ~ x",
        {"family": "bernoulli", "link": "cloglog"},
        "co(glm(flag ~ x, binomial('cloglog'), d))",
        [-0.0082, 0.3748],
        [0.0428, 0.0456],
    ),
    "binomial": Case(
        "wins | trials(n) ~ x + (1 | g)",
        {},
        "co(glmer(cbind(wins, n - wins) ~ x + (1 | g), d, binomial))",
        [0.5014, 0.6169],
        [0.103, 0.019],
    ),
    "beta_binomial": Case(
        "spread | trials(n) ~ x",
        {"family": "beta_binomial"},
        "tmb(cbind(spread, n - spread) ~ x, family = betabinomial)",
        [0.4798, 0.5627],
        [0.0274, 0.0296],
    ),
    "beta": Case(
        "share ~ x", {"family": "beta"}, "tmb(share ~ x, family = beta_family)", [0.4915, 0.5742], [0.022, 0.0237]
    ),
    "poisson": Case(
        "count ~ x + offset(log(n))",
        {"family": "poisson"},
        "co(glm(count ~ x + offset(log(n)), poisson, d))",
        [-1.3874, 0.6641],
        [0.0164, 0.0133],
    ),
    "negative_binomial": Case(
        "count ~ x", {"family": "negative_binomial"}, "co(glm.nb(count ~ x, d))", [1.4799, 0.6057], [0.0244, 0.0252]
    ),
    "gamma": Case(
        "life ~ x", {"family": "gamma"}, "tmb(life ~ x, family = Gamma('log'))", [0.3714, 0.5786], [0.0223, 0.0217]
    ),
    "lognormal": Case(
        "seen | cens(life > 2.5) ~ x",
        {"family": "lognormal"},
        "surv(Surv(seen, life <= 2.5) ~ x, dist = 'lognormal')",
        [0.1441, 0.6121],
        [0.0296, 0.0315],
    ),
    "weibull": Case(
        "seen | cens(life > 2.5) ~ x",
        {"family": "weibull"},
        "surv(Surv(seen, life <= 2.5) ~ x, dist = 'weibull')",
        [0.4713, 0.5565],
        [0.0233, 0.0254],
    ),
    "interval": Case(
        "floor | cens(cut, floor + 0.5) ~ x",
        {"family": "weibull"},
        "surv(Surv(floor, floor + 0.5, type = 'interval2') ~ x)",
        [0.8253, 0.4603],
        [0.0155, 0.0131],
    ),
    "left": Case(
        "I(y * (y > 0)) | cens(-(y <= 0)) ~ x",
        {},
        "surv(Surv(pmax(y, 0), y > 0, type = 'left') ~ x, dist = 'gaussian')",
        [0.5762, 0.5907],
        [0.0362, 0.0375],
    ),
    "ordinal logit": Case(
        "rank | weights(w) ~ x",
        {"family": "ordinal", "link": "logit"},
        "co(polr(factor(rank) ~ x, d, w, method = 'logistic', Hess = TRUE))",
        [0.562, -1.4628, -0.1214, 0.5535],
        [0.0442, 0.0578, 0.0461, 0.0476],
    ),
    "ordinal probit": Case(
        "rank | weights(w) ~ x",
        {"family": "ordinal", "link": "probit"},
        "co(polr(factor(rank) ~ x, d, w, method = 'probit', Hess = TRUE))",
        [0.3363, -0.8785, -0.0763, 0.3392],
        [0.0263, 0.0328, 0.0286, 0.0291],
    ),
    "ordinal cloglog": Case(
        "rank | weights(w) ~ x",
        {"family": "ordinal", "link": "cloglog"},
        "co(polr(factor(rank) ~ x, d, w, method = 'cloglog', Hess = TRUE))",
        [0.3876, -1.5434, -0.4664, -0.0085],
        [0.0308, 0.0511, 0.0339, 0.03],
    ),
    "ordinal groups": Case(
        "rank ~ x + (1 | g)",
        {"family": "ordinal"},
        "tail(co(clmm(factor(rank) ~ x + (1 | g), data = d)), 1)",
        [0.5457],
        [0.0645],
    ),
    "categorical": Case(
        "choice ~ x",
        {"family": "categorical"},
        "with(summary(multinom(choice ~ x, d, trace = FALSE)), cbind(c(t(coefficients)), c(t(standard.errors))))",
        [0.4982, 0.5391, 0.1188, -0.5411],
        [0.0829, 0.0927, 0.0905, 0.098],
    ),
    "zero_inflated_poisson": Case(
        "rare ~ x",
        {"family": "zero_inflated_poisson", "zero": "~ z"},
        "tmb(rare ~ x, zi = ~ z, family = poisson)",
        [1.4632, 0.6789, -0.7496, 0.529],
        [0.0212, 0.0164, 0.0772, 0.0685],
    ),
    "zero_inflated_negative_binomial": Case(
        "rare ~ x",
        {"family": "zero_inflated_negative_binomial", "zero": "~ z"},
        "tmb(rare ~ x, zi = ~ z, family = nbinom2)",
        [1.4677, 0.6021, -0.8946, 0.5849],
        [0.0317, 0.0298, 0.0921, 0.0778],
    ),
    "hurdle_gamma": Case(
        "amount ~ x",
        {"family": "hurdle_gamma", "zero": "~ z"},
        "tmb(amount ~ x, zi = ~ z, family = ziGamma('log'))",
        [0.3823, 0.5852, -0.92, 0.5711],
        [0.0272, 0.0263, 0.0745, 0.066],
    ),
    "hurdle_lognormal": Case(
        "amount ~ x",
        {"family": "hurdle_lognormal", "zero": "~ z"},
        "rbind(co(lm(log(amount) ~ x, d[d$amount > 0, ])), co(glm(amount == 0 ~ z, binomial, d)))",
        [0.1042, 0.6028, -0.92, 0.5711],
        [0.0325, 0.0328, 0.0745, 0.066],
    ),
    "sigma": Case(
        "y ~ x",
        {"sigma": "~ z"},
        "tmb(y ~ x, dispformula = ~ z)",
        [0.544, 0.608, -0.0307, 0.2852],
        [0.028, 0.029, 0.0224, 0.0198],
    ),
    "trunc": Case(
        "positive | trunc(lb=1) ~ x",
        {"family": "negative_binomial"},
        "tmb(positive ~ x, family = truncated_nbinom2)",
        [1.6544, 0.5474],
        [0.0223, 0.022],
    ),
    "se": Case(
        "y | se(exp(0.3 * z)) ~ x",
        {},
        "with(summary(lm(y ~ x, d, weights = exp(-0.6 * z))), cbind(coefficients[, 1], sqrt(diag(cov.unscaled))))",
        [0.5434, 0.6088],
        [0.0285, 0.0296],
    ),
    "slopes": Case(
        "grouped ~ x + (x | g)", {}, "co(lmer(grouped ~ x + (x | g), d))", [0.5183, 0.6556], [0.0982, 0.0551]
    ),
    "bs": Case(
        "curved ~ bs(z, df=5)",
        {},
        "co(lm(curved ~ bs(z, df=5), d))",
        [1.2217, -1.3701, -4.3122, 1.8931, -1.1532, -2.3223],
        [0.108, 0.203, 0.135, 0.183, 0.149, 0.156],
    ),
    "ns": Case(
        "curved ~ ns(z, 4)",
        {},
        "co(lm(curved ~ ns(z, 4), d))",
        [1.381, -1.2087, 1.8352, -4.6773, -0.58],
        [0.0785, 0.0964, 0.0961, 0.197, 0.0886],
    ),
    "poly": Case(
        "curved ~ poly(z, 3)",
        {},
        "co(lm(curved ~ poly(z, 3), d))",
        [0.0004, 8.9415, -0.9691, -26.3897],
        [0.0199, 0.63, 0.63, 0.63],
    ),
    "fourier": Case(
        "curved ~ fourier(z, 3, 1)",
        {},
        "co(lm(curved ~ sin(2 * pi * z / 3) + cos(2 * pi * z / 3), d))",
        [0.0051, 1.3409, -0.0153],
        [0.0199, 0.0287, 0.0268],
    ),
    "ar": Case(
        "series ~ x + ar(t)",
        {},
        "with(arima(d$series, c(1, 0, 1), xreg = d$x), cbind(coef, sqrt(diag(var.coef)))[3:4, ])",
        [0.5727, 0.5672],
        [0.0895, 0.0293],
    ),
    "mi": Case(
        "heavy ~ mi(gappy)",
        {},
        "{k <- !is.na(d$gappy); ml(function(p) -sum(dnorm(d$gappy[k], p[3], p[4], TRUE), dnorm(d$heavy, p[1] "
        "+ p[2] * ifelse(k, d$gappy, p[3]), sqrt(p[5]^2 + (!k) * (p[2] * p[4])^2), TRUE)), c(0, 0, 0, 1, "
        "1))[1:2, ]}",
        [0.5593, 0.586],
        [0.0425, 0.0466],
    ),
}
CURVES = {
    "s": Case(
        "curved ~ s(z)",
        {},
        "curve(gam(curved ~ s(z, k = 20), data = d, method = 'REML'))",
        [-1.0816, -0.8205, -0.7341, -1.3648],
        [0.065, 0.0611, 0.063, 0.0606],
    ),
    "s by": Case(
        "curved ~ s(z, by=kind)",
        {},
        "curve(gam(curved ~ kind + s(z, by = kind, k = 20), data = d, method = 'REML'))",
        [-0.7801, -0.6718, -0.5873, -0.9746],
        [0.0651, 0.059, 0.0616, 0.0621],
    ),
    "s of two": Case(
        "surface ~ s(x, z)",
        {},
        "curve(gam(surface ~ s(I(x / sd(x)), I(z / sd(z)), k = 40), data = d, method = 'REML'))",
        [-0.4064, 0.0997, -0.0145, 0.1131],
        [0.0847, 0.0614, 0.0635, 0.0605],
    ),
    "gp": Case(
        "curved ~ gp(near)",
        {},
        "curve(gam(curved ~ s(near, bs = 'gp', m = c(-4, 0.5), k = 40), data = d, method = 'REML'))",
        [-1.191, -0.9279, -0.7565, -1.3348],
        [0.0641, 0.0585, 0.0605, 0.0579],
    ),
    "mo": Case(
        "stepped ~ mo(level)",
        {},
        "curve(lm(stepped ~ factor(level), d))",
        [-0.0751, 0.4038, 1.6358, 1.8362],
        [0.0632, 0.0632, 0.0632, 0.0632],
    ),
    "rw": Case(
        "walk ~ rw(t)",
        {},
        "some(with(KalmanSmooth(d$walk, StructTS(d$walk, 'level')$model0, -1), cbind(smooth, sqrt(c(var)))))",
        [-0.1988, 0.6958, -0.6778, -0.3132],
        [0.389, 0.285, 0.285, 0.389],
    ),
}
QUICK = {
    "normal",
    "probit",
    "beta",
    "weibull",
    "ordinal logit",
    "categorical",
    "hurdle_gamma",
    "se",
    "bs",
    "ns",
    "poly",
    "fourier",
    "s",
    "mo",
}


@pytest.mark.parametrize("name", [x if x in QUICK else pytest.param(x, marks=pytest.mark.long) for x in COEFFICIENTS])
def test_coefficients(name):
    """A posterior mean is within a fraction of a standard error of the mode. R's errors take each spread as known."""
    case = COEFFICIENTS[name]
    columns = jg.regress(case.formula, table(), seed=1, **case.options).columns
    assert_near(case, *(columns[key][: len(case.errors)] for key in ("estimate", "sd")), gap=0.3, widening=1.15)


@pytest.mark.parametrize("name", [x if x in QUICK else pytest.param(x, marks=pytest.mark.long) for x in CURVES])
def test_curves(name):
    """R fixes the smoothness at its best value, and jigo averages over it, with a basis that differs a little."""
    case = CURVES[name]
    fit = jg.regress(case.formula, table(), seed=1, **case.options)
    expected = fit.predict(table().iloc[SOME])[fit.response].expected()
    assert_near(case, expected.mean(), expected.sd(), gap=0.5, widening=1.25)
