"""Models with effects for groups, items, neighbours or a smooth curve."""

import numpy as np

import jigo as jg

from .ports import long, numbered, port
from .regressions import dog_trials


@port("eight_schools-eight_schools_noncentered", "theta mu tau", "eight_schools_*")
def schools(d):
    def model(sigma, y):
        population = jg.Normal(jg.prior("mu", jg.Normal(0, 5)), jg.prior("tau", jg.HalfCauchy(5)))
        jg.observe(y, jg.Normal(jg.prior("theta", population, per=jg.rows), sigma))

    return model, vars(d)


@port("radon_mn-radon_variable_intercept_slope_noncentered", "alpha beta sigma_alpha sigma_beta", "radon_* rats_model")
def varying_slopes(d):
    def model(county_idx, floor_measure, log_radon):
        def by_county(name):
            population = jg.Normal(
                jg.prior(f"mu_{name}", jg.Normal(0, 10)), jg.prior(f"sigma_{name}", jg.HalfNormal(1))
            )
            return jg.prior(name, population, per=county_idx)[county_idx]

        mean = by_county("alpha") + by_county("beta") * floor_measure
        jg.observe(log_radon, jg.Normal(mean, jg.prior("sigma_y", jg.HalfNormal(1))))

    return model, vars(d)


@port("pilots-pilots", "a b mu_a mu_b sigma_a sigma_b sigma_y")
def crossed_effects(d):
    def effect(name, key):
        centre, sd = jg.prior(f"mu_{name}", jg.Normal(0, 1)), jg.prior(f"sigma_{name}", jg.Uniform(0, 100))
        return jg.prior(name, jg.Normal(10 * centre, sd), per=key)[key]

    def model(group_id, scenario_id, y):
        mean = effect("a", group_id) + effect("b", scenario_id)
        jg.observe(y, jg.Normal(mean, jg.prior("sigma_y", jg.Uniform(0, 100))))

    return model, vars(d)


@port("election88-election88_full", "beta sigma_a sigma_b sigma_c sigma_d sigma_e")
def crossed_logistic(d):
    def effect(name, key):
        return jg.prior(name, jg.Normal(0, jg.prior(f"sigma_{name}", jg.Uniform(0, 100))), per=key)[key]

    def model(X, age, edu, age_edu, state, region_full, y):
        person = effect("a", age) + effect("b", edu) + effect("c", age_edu)
        place = effect("d", state) + effect("e", region_full)
        jg.observe(y, jg.Bernoulli(logit=X @ jg.prior("beta", jg.Normal(0, 100), per=X.columns) + person + place))

    return model, vars(d) | {"X": np.c_[np.ones(d.N), d.black, d.female, d.v_prev_full, d.female * d.black]}


@port("GLMM_data-GLMM1_model", "alpha mu_alpha sd_alpha", "GLMM_Poisson_model")
def counts_by_site(d):
    def model(obssite, obs):
        population = jg.Normal(jg.prior("mu_alpha", jg.Normal(0, 10)), jg.prior("sd_alpha", jg.Uniform(0, 5)))
        jg.observe(obs, jg.Poisson(jg.exp(jg.prior("alpha", population, per=obssite)[obssite])))

    return model, vars(d)


@port("seeds_data-seeds_centered_model", "alpha0 alpha1 alpha2 alpha12 b sigma", "seeds_* surgical_model")
def overdispersed_trials(d):
    def model(x1, x2, N, n):
        a0, a1, a2, a12 = (jg.prior(name, jg.Normal(0, 1)) for name in ("alpha0", "alpha1", "alpha2", "alpha12"))
        own = jg.prior("c", jg.Normal(0, jg.prior("sigma", jg.HalfCauchy(1))), per=jg.rows)
        centred = jg.derived("b", own - own.mean())
        jg.observe(n, jg.Binomial(N, logit=a0 + a1 * x1 + a2 * x2 + a12 * x1 * x2 + centred))

    return model, vars(d)


@port("dogs-dogs_nonhierarchical", "mu_logit_ab sigma_logit_ab")
def correlated_effects(d):
    def model(dog, shocks, escapes, y):
        kind = jg.plate("kind", ["shock", "escape"])
        population = jg.MultivariateNormal(
            jg.prior("mu_logit_ab", jg.Logistic(0, 1), per=kind),
            sd=jg.prior("sigma_logit_ab", jg.HalfNormal(1), per=kind),
            corr=jg.prior("corr", jg.LKJ(2), per=kind),
        )
        kept = jg.logistic(jg.prior("u", population, per=(dog, kind)))
        jg.observe(y, jg.Bernoulli(kept[dog, "shock"] ** shocks * kept[dog, "escape"] ** escapes))

    return model, dog_trials(d)


@port("loss_curves-losscurve_sislob", "omega theta LR mu_LR sd_LR loss_sd")
def loss_curves(d):
    def model(cohort, premium, age, loss):
        shape, scale = jg.prior("omega", jg.LogNormal(0, 0.5)), jg.prior("theta", jg.LogNormal(0, 0.5))
        population = jg.LogNormal(jg.prior("mu_LR", jg.Normal(0, 0.5)), jg.prior("sd_LR", jg.LogNormal(0, 0.5)))
        in_the_end = premium * jg.prior("LR", population, per=cohort)[cohort]
        noise = premium * jg.prior("loss_sd", jg.LogNormal(0, 0.7))
        jg.observe(loss, jg.Normal(in_the_end * (1 - jg.exp(-((age / scale) ** shape))), noise))

    rows = {"cohort": d.cohort_id, "age": d.t_value[d.t_idx - 1], "loss": d.loss}
    return model, jg.join(rows, {"cohort": numbered(d.n_cohort), "premium": d.premium}, on="cohort")


@port("irt_2pl-irt_2pl", "sigma_theta sigma_a sigma_b mu_b a b theta", "lsat_model")
def item_response(d):
    def model(item, person, y):
        def spread(name):
            return jg.prior(f"sigma_{name}", jg.HalfCauchy(2))

        skill = jg.prior("theta", jg.Normal(0, spread("theta")), per=person)
        sharpness = jg.prior("a", jg.LogNormal(0, spread("a")), per=item)
        hardness = jg.prior("b", jg.Normal(jg.prior("mu_b", jg.Normal(0, 5)), spread("b")), per=item)
        jg.observe(y, jg.Bernoulli(logit=sharpness[item] * (skill[person] - hardness[item])))

    return model, long(d.y, "item", "person", "y")


@port("sat-hier_2pl", "mu tau xi theta")
def correlated_items(d):
    def model(ii, jj, y):
        trait = jg.plate("trait", ["sharpness", "hardness"])
        population = jg.MultivariateNormal(
            jg.prior("mu", jg.Normal(0, [1, 5]), per=trait),
            sd=jg.prior("tau", jg.Exponential(rate=0.1), per=trait),
            corr=jg.prior("corr", jg.LKJ(4), per=trait),
        )
        item, skill = jg.prior("xi", population, per=(ii, trait)), jg.prior("theta", jg.Normal(0, 1), per=jj)
        jg.observe(y, jg.Bernoulli(logit=jg.exp(item[ii, "sharpness"]) * (skill[jj] - item[ii, "hardness"])))

    return model, vars(d)


def answers_and_people(d):
    W = np.c_[d.W[:, 0], (d.W[:, 1:] - d.W[:, 1:].mean(0)) / (2 * d.W[:, 1:].std(0, ddof=1))]
    return jg.join({"item": d.ii, "person": d.jj, "y": d.y}, {"person": numbered(d.J), "W": W}, on="person")


def explained_skill(item, person, W):
    slopes = jg.prior("lambda_adj", jg.StudentT(3, 0, 1), per=W.columns)
    skill = jg.prior("theta", jg.Normal(W.per(person) @ slopes, 1), per=person)
    return jg.prior("alpha", jg.LogNormal(1, 1), per=item)[item] * skill[person]


@port("fims_Aus_Jpn_irt-2pl_latent_reg_irt", "alpha beta lambda_adj theta")
def skill_by_covariates(d):
    def model(item, person, W, y):
        hardness = jg.prior("beta", jg.ZeroSumNormal(3), per=item)
        jg.observe(y, jg.Bernoulli(logit=explained_skill(item, person, W) - hardness[item]))

    return model, answers_and_people(d)


@port("timssAusTwn_irt-gpcm_latent_reg_irt", "alpha lambda_adj theta", "grsm_latent_reg_irt")
def partial_credit(d):
    def model(item, person, W, levels, steps, y):
        level, is_step = steps.columns, steps.per(item)
        free = jg.prior("free", jg.Normal(0, 3), per=(item, level))
        hardness = is_step * (free - (is_step * free).sum() / is_step.sum())
        scores = jg.cumsum(steps * explained_skill(item, person, W) - hardness[item], along=level)
        jg.observe(y, jg.Categorical(logits=scores, levels=levels))

    best = np.array([d.y[d.ii == item].max() for item in numbered(d.I)])
    credit = np.arange(best.max() + 1)
    items = {"item": numbered(d.I), "levels": best + 1, "steps": (credit > 0) & (credit <= best[:, None])}
    return model, jg.join(answers_and_people(d), items, on="item")


@port("bones_data-bones_model", "theta")
def graded_response(d):
    def model(child, delta, cutpoints, ncat, grade):
        age = jg.prior("theta", jg.Normal(0, 36), per=child)
        jg.observe(grade, jg.OrderedLogistic(delta * age[child], cutpoints, levels=ncat))

    rows = long(np.where(d.grade > 0, d.grade - 1, np.nan), "child", "bone", "grade")
    bones = {"bone": numbered(d.nInd), "delta": d.delta, "cutpoints": d.delta[:, None] * d.gamma, "ncat": d.ncat}
    return model, jg.join(rows, bones, on="bone")


@port("traffic_accident_nyc-bym2_offset_only", "beta0 sigma rho")
def neighbours(d):
    def model(area, E, y):
        share, sigma = jg.prior("rho", jg.Beta(0.5, 0.5)), jg.prior("sigma", jg.HalfNormal(1))
        alone = jg.prior("alone", jg.Normal(0, sigma * jg.sqrt(1 - share)), per=area)
        field = jg.ICAR(np.c_[d.node1, d.node2], sigma * jg.sqrt(share / d.scaling_factor))
        effect = alone + jg.prior("shared", field, per=area)
        jg.observe(y, jg.Poisson(E * jg.exp(jg.prior("beta0", jg.Normal(0, 1)) + effect[area])))

    return model, vars(d) | {"area": numbered(d.N)}


def smooth(x):
    kernel = jg.SquaredExponential(jg.prior("alpha", jg.HalfNormal(2)), jg.prior("rho", jg.Gamma(25, rate=4)))
    return jg.prior("f", jg.GaussianProcess(kernel), per=x)[x]


@port("gp_pois_regr-gp_regr", "rho alpha sigma")
def smooth_mean(d):
    def model(x, y):
        jg.observe(y, jg.Normal(smooth(x), variance=jg.prior("sigma", jg.HalfNormal(1))))

    return model, vars(d)


@port("gp_pois_regr-gp_pois_regr", "rho alpha f")
def smooth_rate(d):
    def model(x, k):
        jg.observe(k, jg.Poisson(jg.exp(smooth(x))))

    return model, vars(d)


@port("state_wide_presidential_votes-hierarchical_gp", "mu tot_var prop_var")
def curves_within_curves(d):
    def model(state, region, slot, year, y):
        shares = jg.prior("prop_var", jg.Dirichlet([2] * 17), per=jg.plate("part", numbered(17)))
        sd = jg.sqrt(17 * shares * jg.prior("tot_var", jg.Gamma(3, rate=3)))

        def curve(name, key, part, scale):
            kernel = jg.SquaredExponential(sd[part], jg.prior(f"length of {name}", jg.Weibull(30, scale)))
            return jg.prior(name, jg.GaussianProcess(kernel), per=(key, year))[key, year]

        def effect(key, spread):
            return jg.prior(f"by {key}", jg.Normal(0, spread), per=key)[key]

        mean = jg.prior("mu", jg.Normal(0.5, 0.5))
        mean += effect(year, sd[1]) + effect(region, sd[2]) + effect(state, sd[slot.per(state)])
        mean += curve("slow region", region, 13, 8) + curve("slow state", state, 14, 8)
        mean += curve("fast region", region, 15, 3) + curve("fast state", state, 16, 3)
        jg.observe(y, jg.Normal(mean, sd[17]))

    rows = {"state": d.state_ind, "region": d.region_ind, "year": d.year_ind, "y": d.y}
    return model, jg.join(rows, {"state": numbered(d.N_states), "slot": d.state_region_ind + 2}, on="state")
