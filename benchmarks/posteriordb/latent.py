"""Models with discrete unknowns, which the Stan programs sum out by hand."""

import numpy as np

import jigo as jg

from .ports import logit, long, numbered, port, sorted_by

CHANCE = jg.Uniform(0, 1)


@port("Survey_data-Survey_model", "theta")
def unknown_trials(d):
    def model(k):
        jg.observe(k, jg.Binomial(jg.prior("n", jg.DiscreteUniform(1, d.nmax)), jg.prior("theta", CHANCE)))

    return model, vars(d)


@port("Mh_data-Mh_model", "omega mean_p sigma", "M0_model")
def captures(d):
    def model(y):
        own = jg.prior("own", jg.Normal(0, jg.prior("sigma", jg.Uniform(0, 5))), per=jg.rows)
        caught = jg.Binomial(d.T, logit=logit(jg.prior("mean_p", CHANCE)) + own)
        jg.observe(y, jg.ZeroInflated(caught, zero=1 - jg.prior("omega", CHANCE)))

    return model, vars(d)


@port("Mtbh_data-Mtbh_model", "omega mean_p gamma sigma", "Mb_model Mt_model Mth_model")
def capture_histories(d):
    def model(animal, visit, last_time, y):
        exists = jg.prior("exists", jg.Bernoulli(jg.prior("omega", CHANCE)), per=animal)
        own = jg.prior("own", jg.Normal(0, jg.prior("sigma", jg.Uniform(0, 3))), per=animal)
        log_odds = logit(jg.prior("mean_p", CHANCE, per=visit))[visit] + own[animal]
        jg.observe(
            y, jg.Bernoulli(exists[animal] * jg.logistic(log_odds + jg.prior("gamma", jg.Normal(0, 10)) * last_time))
        )

    return model, long(d.y, "animal", "visit", "y") | {"last_time": np.pad(d.y[:, :-1], ((0, 0), (1, 0))).ravel()}


@port("butterfly-multi_occupancy", "alpha beta Omega sigma_uv")
def occupancy(d):
    def model(species, seen):
        trait = jg.plate("trait", ["spread", "visibility"])
        sd, corr = jg.prior("sigma_uv", jg.HalfCauchy(2.5), per=trait), jg.prior("corr", jg.LKJ(2), per=trait)
        u = jg.prior("u", jg.MultivariateNormal(0, sd=sd, corr=corr), per=(species, trait))
        exists = jg.prior("exists", jg.Bernoulli(jg.prior("Omega", jg.Beta(2, 2))), per=species)
        is_there = exists[species] * jg.logistic(jg.prior("alpha", jg.Cauchy(0, 2.5)) + u[species, "spread"])
        sightings = jg.Binomial(d.K, logit=jg.prior("beta", jg.Cauchy(0, 2.5)) + u[species, "visibility"])
        jg.observe(seen, jg.ZeroInflated(sightings, zero=1 - is_there))

    return model, long(np.pad(d.X, ((0, d.S - d.n), (0, 0))), "species", "site", "seen")


@port("low_dim_gauss_mix-low_dim_gauss_mix", "mu sigma theta", "low_dim_* normal_mixture")
def ordered_mixture(d):
    def model(y):
        k, share = jg.plate("k", 2), jg.prior("theta", jg.Beta(5, 5))
        mu, sigma = jg.prior("mu", jg.Normal(0, 2), per=k, ordered=True), jg.prior("sigma", jg.HalfNormal(2), per=k)
        jg.observe(y, jg.Mixture([share, 1 - share], [jg.Normal(mu[0], sigma[0]), jg.Normal(mu[1], sigma[1])]))

    return model, vars(d)


@port("normal_5-normal_mixture_k", "mu sigma theta", relabel=sorted_by("mu"))
def mixture(d):
    def model(y):
        k = jg.plate("k", d.K)
        mu = jg.prior("mu", jg.Normal(0, 10), per=k, ordered=True)  # which only names the components
        sigma = jg.prior("sigma", jg.Uniform(0, 10), per=k)
        which = jg.prior("which", jg.Categorical(jg.prior("theta", jg.Dirichlet([1] * d.K), per=k)), per=jg.rows)
        jg.observe(y, jg.Normal(mu[which], sigma[which]))

    return model, vars(d)


@port("three_men1-ldaK2", "theta", "ldaK5", lambda draws: {"theta": np.sort(draws["theta"], -1)})
def topics(d):
    def model(doc, w):
        topic, word = jg.plate("topic", 2), jg.plate("word", numbered(d.V))
        shares = jg.prior("theta", jg.Dirichlet([1, 1]), per=(doc, topic))
        words = jg.prior("phi", jg.Dirichlet([1] * d.V), per=(topic, word))
        jg.observe(w, jg.Categorical(words[jg.prior("z", jg.Categorical(shares[doc]), per=jg.rows)]))

    return model, vars(d)


def two_states(t, alpha):
    """Each row's hidden state, in a chain whose two rows of transitions have these Dirichlet priors."""
    state = jg.plate("state", 2)
    first, second = (jg.prior(f"theta{k + 1}", jg.Dirichlet(alpha[k]), per=state) for k in (0, 1))
    chain = jg.Process(jg.Bernoulli(0.5), lambda before: jg.Bernoulli(jg.where(before, second[1], first[1])))
    return state, jg.prior("z", chain, per=jg.timeline(t))[t]


@port("hmm_example-hmm_example", "theta1 theta2 mu")
def hidden_chain(d):
    def model(t, y):
        state, z = two_states(t, np.ones((2, 2)))
        mu = jg.prior("mu", jg.Truncated(jg.Normal([3, 10], 1), lower=0), per=state, ordered=True)
        jg.observe(y, jg.Normal(mu[z], 1))

    return model, vars(d) | {"t": numbered(d.N)}


@port("bball_drive_event_0-hmm_drive_0", "theta1 theta2 phi lambda", "hmm_drive_1")
def hidden_chain_with_two_responses(d):
    def model(t, u, v):
        (state, z), rates = two_states(t, d.alpha), jg.Truncated(jg.Normal([0, 3], 1), lower=0)
        jg.observe(u, jg.Exponential(rate=jg.prior("phi", rates, per=state, ordered=True)[z]))
        jg.observe(v, jg.Exponential(rate=jg.prior("lambda", rates, per=state, ordered=True)[z]))

    return model, vars(d) | {"t": numbered(d.N)}


@port(
    "hmm_gaussian_simulated-hmm_gaussian",
    "mu sigma A",
    departs="the program's flat priors are improper where a state is never visited, so the port has wide ones",
)
def hidden_chain_of_many_states(d):
    def model(t, y):
        state, ones = jg.plate("state", d.K), jg.Dirichlet([1] * d.K)
        moves = jg.prior("A", ones, per=(jg.plate("from", d.K), state))
        chain = jg.Process(jg.Categorical(jg.prior("pi1", ones, per=state)), lambda was: jg.Categorical(moves[was]))
        mu = jg.prior("mu", jg.Normal(0, 100), per=state, ordered=True)
        sigma = jg.prior("sigma", jg.HalfNormal(100), per=state)
        z = jg.prior("z", chain, per=jg.timeline(t))[t]
        jg.observe(y, jg.Normal(mu[z], sigma[z]))

    return model, vars(d) | {"t": numbered(d.T)}


@port(
    "iohmm_reg_simulated-iohmm_reg",
    "sigma",
    relabel=sorted_by("sigma"),
    departs="the program's inputs weigh the state that is left, and the port's the state that is entered",
)
def states_driven_by_inputs(d):
    def model(t, u, y):
        state, time = jg.plate("state", d.K), jg.timeline(t)
        w, b = (jg.prior(name, jg.Normal(0, 5), per=(state, u.columns)) for name in "wb")
        start = jg.Categorical(jg.prior("pi1", jg.Dirichlet([1] * d.K), per=state))
        z = jg.prior("z", jg.Process(start, lambda _: jg.Categorical(logits=u.per(time) @ w)), per=time)[t]
        jg.observe(y, jg.Normal((u @ b)[z], jg.prior("sigma", jg.HalfNormal(3), per=state, ordered=True)[z]))

    return model, vars(d) | {"t": numbered(d.T)}
