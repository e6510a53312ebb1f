"""What the feature benchmark measures. Calls are parted by semicolons, and name what `inputs` defines."""

import re

FIT = """str(post.summary()); post.summary().to_dict(); post.to_frame("pyarrow"); str(post.explain()); a.interval()
a.hpd(); a.mode(); (a.median(), a.variance(), a.quantile([0.1, 0.9]), a.cdf(0.2), a.sf(0.2)); a.estimate("absolute")
a.expected_loss(0.2, jg.LinearLoss(under=3, over=1)); jg.prob(a > 0.2); a.draws; new.mean(); new.sd(); new.interval()
new.expected().interval(); new.sum().interval(); new.variance_split(); post.predict(data).summary().to_dict()
post.log_predictive(data); post.check(np.std); post.log_evidence(); post.loo(); post.sensitivity()
post.derive_prediction(); post.update(more, seed=1); post.plot().png(); post.report("r.html"); post.save("f.jigo")
jg.load("f.jigo"); post.to_arviz(); jg.simulate(model, data, seed=1).table(); jg.simulate(model, data).truth()
str(jg.plan(model, data))"""
PEAKS = "; post.map(); post.mle(); post.bic()"  # a hierarchy has none
PLATE = "; a.chance_best(); a.ranks()"
ANALYSIS = """str(post); post.to_dict(); post.to_frame("pyarrow"); post.code(); str(post.explain()); post.plot().png()
post.report("r.html"); post.save("f.jigo"); post.rows_to_judge(more); post.update(more, seed=1)"""
COLUMNS = "--successes wins --trials trials"

# Batches of n members, whose parameters u and v lie between 1 and 9.
FAMILIES = """Normal(u, v); StudentT(u, 0, v); Cauchy(u, v); Laplace(u, v); Logistic(u, v); Flat(); HalfNormal(u)
HalfCauchy(u); HalfStudentT(u, v); LogNormal(u, v); Gamma(u, rate=v); InverseGamma(u, v); Exponential(rate=u)
Weibull(u, v); Pareto(u, v); Beta(u, v); Uniform(-u, v); Bernoulli(u / 10); Binomial(100, u / 10); Poisson(u * v)
NegativeBinomial(mean=u, dispersion=v); BetaBinomial(100, u, v); Categorical(logits=np.c_[u, v, u - v])
DiscreteUniform(0, u // 1); OrderedLogistic(u, [2, 4, 6]); Dirichlet(np.c_[u, v, u])
Multinomial(20, np.c_[u, v] / (u + v)[:, None]); MultivariateNormal(np.c_[u, v], cov=[[2, 1], [1, 2]])
Mixture([0.3, 0.7], [jg.Normal(u, 1), jg.Gamma(v, rate=1)]); Truncated(jg.Normal(u, v), lower=0)
Censored(jg.Weibull(u, v), upper=5); ZeroInflated(jg.Poisson(u), zero=0.2); Hurdle(jg.Gamma(u, rate=v), zero=0.2)"""
TABLES = 'data, in_pandas, in_polars, in_polars.lazy(), in_polars.to_arrow(), "t.csv", "t.parquet", "t.jsonl", "t.xlsx"'


def split(script):
    return [call.strip() for call in re.split("[;\n]", script)]


# Each subject's large size, what that counts, and its calls. The first call is the fit.
SUBJECTS = {
    "exact": (
        500,
        "rows",
        f"""post = fit(rates); {FIT}{PEAKS}{PLATE}; new.probabilities(); new.sum(by="g").mean()
        post.predict(data).plot().png(); post.check(np.std).plot().png()""",
    ),
    "hierarchy": (1200, "rows", f'post = fit(hierarchy); {FIT}{PLATE}; post.shrinkage("a")'),
    "sampled": (
        400,
        "rows",
        f"""post = fit(counts); {FIT}{PEAKS}; post.normality(); post.bayes_factor(a > 1).probability()
        post.bayes_factor(post["c"] == 0).curve("c", [0.5, 2])""",
    ),
    "processes": (2000, "rows", "post = fit(steps); post.lfo(start=post['a'].labels[-2]); post.plot('y')"),
    "recurrences": (
        2000,
        "steps",
        """post = fit(recurrent); post["state"].mean(); post.most_likely_path("state")
        post.predict({"t": n + np.arange(28), "x": 0})["y"].interval()""",
    ),
    "incomplete": (
        2000,
        "rows",
        """post = fit(survival); post.check(np.mean); post.loo(); post.predict(data)["wins"].mean()
        post = fit(imputing, data | {"x": np.where(data["z"] > 1, np.nan, data["x"])}); post["x"].mean(); post.loo()
        fit(by_size, jg.join(data, {"g": np.arange(n), "size": u}, on="g"))""",
    ),
    "predictions": (3000, "new rows", "post = fit(robust, table(500)); new.mean(); new.sd(); new.interval()"),
    "methods": (
        100,
        "rows",
        """fit(statements); fit(robust, method="nuts"); fit(hierarchy, method="gibbs"); fit(robust, method="metropolis")
        fit(robust, method="laplace"); jg.fit_each(jg.model(robust), data, by="g", seed=1).to_frame("pyarrow")""",
    ),
    "rates": (2000, "rows", f'post = jg.rates(data, successes="wins", trials="trials", by="g"); {ANALYSIS}'),
    "counts": (1000, "rows", f'post = jg.counts(data, events="k", by="g"); {ANALYSIS}'),
    "means": (2000, "rows", f'post = jg.means(data, value="y", by="g"); {ANALYSIS}'),
    "abtest": (10_000, "rows", f'post = jg.abtest(data, arm="arm", control="A", value="y"); {ANALYSIS}'),
    "experiment": (
        4000,
        "rows",
        f"""post = jg.experiment(data, arm="arm", control="A", goals=jg.Metric("y"), guardrails="k", covariates="x")
        {ANALYSIS}; post.batch_figures(more); str(jg.abtest(data, arm="arm", control="A", value="y", by="wins"))
        str(jg.plan_test(post, visitors_per_day=500)); str(jg.plan_test(baseline=0.05, lift=0.1, visitors_per_day=n))
        str(jg.allocate(post)); str(jg.allocate(jg.rates(data, successes="wins", trials="trials", by="g"), top=2))""",
    ),
    "regress": (1000, "rows", f'post = jg.regress("y ~ x + (1 | g)", data); {ANALYSIS}; post.predict(data)'),
    "effects": (
        1000,
        "rows",
        """post = jg.regress("k ~ s(x) + arm + (1 | g)", data, "poisson"); post.effect("x").mean(); str(post)
        post.average("arm").interval(); post.loo(); jg.log_ndtr(data["x"])
        jg.fit_each("y ~ x", data, by="arm").to_dict()""",
    ),
    "forecast": (
        4000,
        "rows",
        """post = jg.forecast(shops(n), value="k", time="t", by="g", horizon=14); str(post); post.to_dict(); post.code()
        post.prediction.sum(by="g").named("total").interval(); post.plot().png(); post.report("r.html")
        post.save("f.jigo"); jg.load("f.jigo"); post.backtest(1)
        str(jg.impact(shops(n), value="k", time="t", by="g", treated=0, start=90))""",
    ),
    "choices": (
        1000,
        "rows",
        """post = fit(rate); other = fit(rates); jg.bayes_factor(post, other); jg.compare(dict(a=post, b=other))
        jg.model_average(dict(a=post, b=other)).predict(data)["wins"].mean(); jg.decide(utility=other["a"]).to_dict()
        jg.fit_each(model, data, by="g").to_dict(); jg.prior_from_past(data, successes="wins", trials="trials")
        jg.prior_from_range(jg.Beta, 0.05, 0.2); jg.prior_from_mean(jg.Beta, 0.1, n)
        jg.proportion_interval(data["wins"], 50); jg.rate_interval(data["k"]); jg.mean_interval(data["y"])
        jg.Gamma(u, rate=v).hpd(); jg.Gamma(u, rate=v).expectation(np.log); jg.Gamma(u, rate=v).isf(1e-20)""",
    ),
    "families": (
        10_000,
        "members",
        "; ".join(f"ask(jg.{each})" for each in split(FAMILIES))
        + "; jg.LKJ(2).logpdf(np.eye(2) + (1 - np.eye(2)) * u[:, None, None] / 10)",
    ),
    "tables": (
        10_000,
        "rows",
        "; ".join(f"fit(hierarchy, {each})" for each in [*TABLES.split(", "), 'jg.read("t.csv", totals="drop")']),
    ),
    "chains": (
        1000,
        "draws",
        """jg.metropolis(lambda x: -x * x, 0.0, jg.RandomWalk(), draws=n, seed=1, check=False)
        jg.metropolis(lambda x: -x * x, 0.0, jg.UniformWindow(2), draws=n, seed=1, check=False)
        jg.metropolis(lambda x: -x * x, 0.0, jg.Independence(jg.Cauchy(0, 1)), draws=n, seed=1, check=False)
        walk = jg.Proposal(lambda x, rng: x + rng.normal(), lambda y, x: 0.0)
        jg.metropolis(lambda x: -x * x, 0.0, walk, draws=n, seed=1, check=False)
        jg.gibbs({"x": lambda s: jg.Normal(0, 1)}, {"x": 0}, draws=n, seed=1, check=False)
        jg.risk(lambda m: jg.Normal(m, 1), np.median, at=0, size=25, simulations=n)
        jg.bayes_risk(lambda p: jg.Binomial(n // 10, p), lambda x: 10 * x / n, jg.Beta(1, 1))
        jg.coverage(lambda p: jg.Binomial(n, p), lambda x: jg.proportion_interval(x, n, "wilson"), 0.1)
        jg.calibrate(jg.model(rate), {"trials": 20}, simulations=max(n // 100, 20), seed=1)""",
    ),
    "graphs": (
        40,
        "nodes",
        """graph = jg.Graph({f"v{i}": [f"v{i - 1}"][:i] for i in range(n)}); graph.independent("v0", "v9", ["v5"])
        graph.derive("v9", given=["v0"]).latex(); graph.check("p(v9 | v0, v8) = p(v9 | v8)"); graph.factorisation()
        graph.markov_blanket("v5"); graph.full_conditional("v5"); graph.dot(); graph.mermaid()
        small = jg.Graph({f"v{i}": [f"v{i // 2}"][:i] for i in range(n // 4)}); small.svg(); small.png()
        small.draw("g.svg"); jg.Graph.of(jg.model(hierarchy))
        chain = jg.MarkovChain.metropolis(u, np.full((n, n), 1 / n)); chain.stationary_distribution()
        chain.stationary_distributions(); chain.after(1000, 0); chain.satisfies_detailed_balance()
        (chain.closed_classes, chain.is_irreducible, chain.period, chain.is_aperiodic)""",
    ),
    "commands": (
        2000,
        "rows",
        f"""jigo("rates t.csv {COLUMNS} --by g --save f.jigo"); jigo("show f.jigo --json"); jigo("predict f.jigo t.csv")
        jigo("update f.jigo more.csv"); jigo("counts t.csv --events k"); jigo("means t.csv --value y --by arm")
        jigo("abtest t.csv --arm arm --control A {COLUMNS}"); jigo("fit m.py t.csv")
        jigo("regress 'y ~ x' t.csv --save a.jigo"); jigo("regress 'y ~ 1' t.csv --save b.jigo")
        jigo("effect a.jigo x"); jigo("compare a.jigo b.jigo"); jigo("fit-each 'y ~ x' t.csv --by arm")
        jigo("experiment t.csv --arm arm --control A --goals y --guardrails k"); jigo("allocate f.jigo --floor 0.001")
        jigo("plan-test t.csv --value y --lift 0.05 --visitors-per-day 500")
        jigo("forecast shops.csv --value k --time t --by g --horizon 14")
        jigo("impact shops.csv --value k --time t --by g --treated 0 --start 90")
        jigo("derive 'a -> b' a --given b"); jigo("warm")""",
    ),
}
