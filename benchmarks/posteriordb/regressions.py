"""Models with no group effects."""

import numpy as np

import jigo as jg

from .ports import POSITIVE, long, port, with_ones


@port("Rate_2_data-Rate_2_model", "theta1 theta2 delta", "Rate_*")
def two_rates(d):
    def model(n1, k1, n2, k2):
        first, second = jg.prior("theta1", jg.Beta(1, 1)), jg.prior("theta2", jg.Beta(1, 1))
        jg.observe(k1, jg.Binomial(n1, first))
        jg.observe(k2, jg.Binomial(n2, second))
        jg.derived("delta", first - second)

    return model, vars(d)


@port("earnings-logearn_interaction", "beta sigma", "*earn_* *mesquite* nes sesame_*")
def flat_regression(d):
    def model(X, y):
        jg.observe(y, jg.Normal(X @ jg.prior("beta", jg.Flat(), per=X.columns), jg.prior("sigma", POSITIVE)))

    return model, {"X": with_ones(d.height, d.male, d.height * d.male), "y": np.log(d.earn)}


@port("kidiq-kidscore_interaction", "beta sigma", "kidscore_* blr kilpisjarvi radon_pooled radon_county_intercept")
def regression(d):
    def model(X, y):
        beta, sigma = jg.prior("beta", jg.Flat(), per=X.columns), jg.prior("sigma", jg.HalfCauchy(2.5))
        jg.observe(y, jg.Normal(X @ beta, sigma))

    return model, {"X": with_ones(d.mom_hs, d.mom_iq, d.mom_hs * d.mom_iq), "y": d.kid_score}


@port("diamonds-diamonds", "b Intercept sigma")
def correlated_predictors(d):
    def model(X, y):
        slopes = jg.prior("b", jg.Normal(0, 1), per=X.columns)
        mean = jg.prior("Intercept", jg.StudentT(3, 8, 10)) + X @ slopes
        jg.observe(y, jg.Normal(mean, jg.prior("sigma", jg.HalfStudentT(3, 10))))

    return model, {"X": d.X[:, 1:] - d.X[:, 1:].mean(0), "y": d.Y}


@port("wells_data-wells_dae_model", "alpha beta", "wells_* nes_logit_model GLM_Binomial_model dogs dogs_log")
def logistic_regression(d):
    def model(X, switched):
        log_odds = jg.prior("alpha", jg.Flat()) + X @ jg.prior("beta", jg.Flat(), per=X.columns)
        jg.observe(switched, jg.Bernoulli(logit=log_odds))

    return model, {"X": np.c_[d.dist / 100, d.arsenic, d.educ / 4], "switched": d.switched}


@port("GLM_Poisson_Data-GLM_Poisson_model", "alpha beta1 beta2 beta3")
def poisson_regression(d):
    def model(year, C):
        a = jg.prior("alpha", jg.Uniform(-20, 20))
        b1, b2, b3 = (jg.prior(name, jg.Uniform(-10, 10)) for name in ("beta1", "beta2", "beta3"))
        jg.observe(C, jg.Poisson(jg.exp(a + b1 * year + b2 * year**2 + b3 * year**3)))

    return model, vars(d)


@port("dugongs_data-dugongs_model", "alpha beta lambda tau")
def growth_curve(d):
    def model(x, Y):
        top, gap = jg.prior("alpha", jg.Normal(0, 1000)), jg.prior("beta", jg.Normal(0, 1000))
        length = top - gap * jg.prior("lambda", jg.Uniform(0.5, 1)) ** x
        jg.observe(Y, jg.Normal(length, precision=jg.prior("tau", jg.Gamma(1e-4, rate=1e-4))))

    return model, vars(d)


@port("dogs-dogs_hierarchical", "a b")
def learning(d):
    def model(shocks, escapes, y):
        jg.observe(
            y, jg.Bernoulli(jg.prior("a", jg.Uniform(0, 1)) ** shocks * jg.prior("b", jg.Uniform(0, 1)) ** escapes)
        )

    return model, dog_trials(d)


def dog_trials(d):
    rows, shocks = long(d.y, "dog", "trial", "y"), (d.y.cumsum(1) - d.y).ravel()
    return rows | {"shocks": shocks, "escapes": rows["trial"] - 1 - shocks}


@port("ovarian-logistic_regression_rhs", "beta0 tau caux")
def regularised_horseshoe(d):
    def model(x, y):
        overall = jg.prior("tau", jg.HalfStudentT(d.nu_global, 2 * d.scale_global))
        own = jg.prior("lambda", jg.HalfStudentT(d.nu_local, 1), per=x.columns)
        slab = d.slab_scale**2 * jg.prior("caux", jg.InverseGamma(d.slab_df / 2, d.slab_df / 2))
        beta = jg.prior("beta", jg.Normal(0, precision=1 / slab + 1 / (overall * own) ** 2), per=x.columns)
        jg.observe(y, jg.Bernoulli(logit=jg.prior("beta0", jg.Normal(0, d.scale_icept)) + x @ beta))

    return model, vars(d)


@port("mcycle_gp-accel_gp", "Intercept sdgp_1 lscale_1 Intercept_sigma sdgp_sigma_1 lscale_sigma_1")
def basis_functions_for_mean_and_spread(d):
    def curve(basis, frequencies, name):
        sd = jg.prior(f"sdgp_{name}", jg.HalfStudentT(3, 36))
        length = jg.prior(f"lscale_{name}", jg.InverseGamma(1.124909, 0.0177))
        z = jg.prior(f"zgp_{name}", jg.Normal(0, 1), per=basis.columns)
        return basis @ (
            z * sd * jg.sqrt((2 * np.pi) ** 0.5 * length) * jg.exp(-(length**2) * frequencies.ravel() ** 2 / 4)
        )

    def model(Xgp_1, Xgp_sigma_1, Y):
        mean = jg.prior("Intercept", jg.StudentT(3, -13, 36)) + curve(Xgp_1, d.slambda_1, "1")
        spread = jg.prior("Intercept_sigma", jg.StudentT(3, 0, 10)) + curve(Xgp_sigma_1, d.slambda_sigma_1, "sigma_1")
        jg.observe(Y, jg.Normal(mean, jg.exp(spread)))

    return model, vars(d)


@port("mcycle_splines-accel_splines", "Intercept sds_1_1 Intercept_sigma sds_sigma_1_1")
def splines_for_mean_and_spread(d):
    def curve(line, wiggles, name):
        weights = jg.Normal(0, jg.prior(f"sds{name}_1_1", jg.HalfStudentT(3, 36)))
        slopes = jg.prior(f"bs{name}", jg.Flat(), per=line.columns)
        return line @ slopes + wiggles @ jg.prior(f"s{name}", weights, per=wiggles.columns)

    def model(Xs, Zs_1_1, Xs_sigma, Zs_sigma_1_1, Y):
        mean = jg.prior("Intercept", jg.StudentT(3, -13, 36)) + curve(Xs, Zs_1_1, "")
        spread = jg.prior("Intercept_sigma", jg.StudentT(3, 0, 10)) + curve(Xs_sigma, Zs_sigma_1_1, "_sigma")
        jg.observe(Y, jg.Normal(mean, jg.exp(spread)))

    return model, vars(d)


@port("rstan_downloads-prophet", "k m delta beta sigma_obs")
def bending_trend(d):
    def model(t, bends, X, y):
        trend = jg.prior("m", jg.Normal(0, 5)) + jg.prior("k", jg.Normal(0, 5)) * t
        trend += bends @ jg.prior("delta", jg.Laplace(0, d.tau), per=bends.columns)
        beta = jg.prior("beta", jg.Normal(0, d.sigmas), per=X.columns)
        mean = trend * (1 + X @ (beta * d.s_m)) + X @ (beta * d.s_a)
        jg.observe(y, jg.Normal(mean, jg.prior("sigma_obs", jg.HalfNormal(0.5))))

    return model, vars(d) | {"bends": np.maximum(d.t[:, None] - d.t_change, 0)}


@port("mnist_100-nn_rbm1bJ10", "sigma2_alpha sigma2_beta", "nn_*")
def neural_network(d):
    def layer(inputs, plates, name, width):
        variance = jg.prior(f"sigma2_{name}", jg.InverseGamma(0.25, 0.25 * (0.05 / width**2) ** 2))
        weights = jg.prior(name, jg.Normal(0, variance=variance), per=plates)
        return inputs @ weights + jg.prior(f"{name}1", jg.Normal(0, 1), per=plates[1])

    def model(x, y):
        unit, digit = jg.plate("unit", 10), jg.plate("digit", d.K)
        hidden = 2 * jg.logistic(2 * layer(x, (x.columns, unit), "alpha", d.M)) - 1
        scores = layer(hidden, (unit, digit), "beta", 10)
        jg.observe(y, jg.Categorical(logits=jg.where(np.arange(d.K) > 0, scores, 1)))

    return model, {"x": d.x, "y": d.y - 1}
