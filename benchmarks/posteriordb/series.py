"""Models that carry something from one step to the next."""

import numpy as np

import jigo as jg

from .ports import POSITIVE, long, numbered, port


@port("arK-arK", "alpha beta sigma")
def autoregression(d):
    def model(past, y):
        mean = jg.prior("alpha", jg.Normal(0, 10)) + past @ jg.prior("beta", jg.Normal(0, 10), per=past.columns)
        jg.observe(y, jg.Normal(mean, jg.prior("sigma", jg.HalfCauchy(2.5))))

    return model, {"past": np.lib.stride_tricks.sliding_window_view(d.y[:-1], d.K)[:, ::-1], "y": d.y[d.K :]}


@port("arma-arma11", "mu phi theta sigma")
def moving_average(d):
    def model(t, y):
        time, mu = jg.timeline(t), jg.prior("mu", jg.Normal(0, 10))
        phi, theta = jg.prior("phi", jg.Normal(0, 2)), jg.prior("theta", jg.Normal(0, 2))
        lagged = jg.lag(y.per(time), along=time, fill=mu)
        forecast = jg.scan(lambda before, last: mu + phi * last + theta * (last - before), mu, lagged, along=time)
        jg.observe(y, jg.Normal(forecast[t], jg.prior("sigma", jg.HalfCauchy(2.5))))

    return model, vars(d) | {"t": numbered(d.T)}


@port("garch-garch11", "mu alpha0 alpha1 beta1")
def volatility(d):
    def model(t, y):
        time, mu, least = jg.timeline(t), jg.prior("mu", jg.Flat()), jg.prior("alpha0", POSITIVE)
        reaction = jg.prior("alpha1", jg.Beta(1, 2))  # with the next, flat on their triangle
        memory = jg.prior("beta1", jg.Uniform(0, 1 - reaction))

        def step(before, shock, day):
            return jg.where(day > 1, least + reaction * shock**2 + memory * before, before)

        shocks = jg.lag(y.per(time) - mu, along=time, fill=0)
        jg.observe(y, jg.Normal(mu, variance=jg.scan(step, d.sigma1**2, shocks, t.per(time), along=time)[t]))

    return model, vars(d) | {"t": numbered(d.T)}


@port("uk_drivers-state_space_stochastic_level_stochastic_seasonal", "beta lambda sigma mu seasonal")
def level_and_season(d):
    def model(t, x, w, y):
        time = jg.timeline(t)
        sd = jg.prior("sigma", jg.HalfStudentT(4, 1), per=jg.plate("source", 3), ordered=True)
        season = jg.prior("seasonal", jg.Seasonal(12, sd[0], start=jg.Flat()), per=time)
        level = jg.prior("mu", jg.GaussianRandomWalk(sd[1], start=jg.Flat()), per=time)
        mean = level[t] + season[t] + jg.prior("beta", jg.Flat()) * x + jg.prior("lambda", jg.Flat()) * w
        jg.observe(y, jg.Normal(mean, sd[2]))

    return model, vars(d) | {"t": numbered(d.n)}


@port("ecdc0401-covid19imperial_v2", "mu kappa y phi tau ifr_noise", "covid19imperial_v3")
def epidemic(d):
    def model(country, day, X, pop, delay, deaths):
        time, ago = jg.timeline(day), delay.columns
        base = jg.Truncated(jg.Normal(3.28, jg.prior("kappa", jg.HalfNormal(0.5))), lower=0)
        cuts = jg.prior("alpha_hier", jg.Gamma(0.1667, rate=1), per=X.columns) - np.log(1.05) / 6
        spread = jg.prior("mu", base, per=country) * jg.exp(-(X.per(country, time) @ cuts))
        seeds = jg.prior("y", jg.Exponential(scale=jg.prior("tau", jg.Exponential(rate=0.03))), per=country)

        def step(before, rate, today):
            """Carries the infections of each day before, and the deaths that those bring today."""
            past, _ = before
            infected = (1 - past.sum(ago) / pop.per(country)) * rate * (past * d.SI).sum(ago)
            new = jg.where(today <= d.N0, seeds, infected)
            return jg.lag(past, along=ago, fill=new), (past * delay.per(country)).sum(ago)

        _, dying = jg.scan(step, (0 * delay.per(country), 0), spread, day.per(time), along=time)
        error = jg.prior("ifr_noise", jg.Truncated(jg.Normal(1, 0.1), lower=0), per=country)
        mean = error[country] * dying[country, day]
        jg.observe(deaths, jg.NegativeBinomial(mean=mean, dispersion=jg.prior("phi", jg.HalfNormal(5))))

    days = numbered(d.N2)
    counted = np.where((d.EpidemicStart[:, None] <= days) & (days <= d.N[:, None]), d.deaths.T, np.nan)
    rows = long(counted, "country", "day", "deaths") | {"X": d.X.reshape(-1, d.P)}
    return model, jg.join(rows, {"country": numbered(d.M), "pop": d.pop, "delay": d.f.T}, on="country")
