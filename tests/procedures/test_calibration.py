import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.procedures import calibration
from jigo.procedures.uniformity import Calibration, ranks_among


def normal_mean(prior_mean=0.0, noise=1.0):
    @jg.model
    def mean(y):
        jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(prior_mean, 1)), noise))

    return mean


def fit_instead(monkeypatch, model):
    monkeypatch.setattr(calibration, "fit", lambda _, table, **options: jg.fit(model, table, **options))


def test_a_right_fit_passes_and_a_seed_repeats_it():
    result, again = (jg.calibrate(normal_mean(), rows=3, simulations=count, seed=0) for count in (100, 10))
    assert result and result.fits == 100 and not result.refusals and "passed" in str(result)
    assert result.to_dict()["quantity"] == ["mu", "log likelihood"]
    assert np.array_equal(result.ranks["mu"][:10], again.ranks["mu"])


@pytest.mark.parametrize(
    ("wrong", "shape"),
    [({"prior_mean": 1.5}, "biased high"), ({"prior_mean": -1.5}, "biased low"), ({"noise": 0.3}, "too narrow")],
)
def test_a_planted_bias_is_named(monkeypatch, wrong, shape):
    fit_instead(monkeypatch, normal_mean(**wrong))
    result = jg.calibrate(normal_mean(), simulations=60, seed=0)
    assert not result and result.failures["mu"] == shape
    assert "FAILED" in str(result) and shape.capitalize() in result._repr_html_()


def test_only_the_log_likelihood_shows_a_fit_that_ignores_its_data(monkeypatch):
    model = normal_mean()

    def from_the_prior(_, table, **options):
        posterior = jg.fit(model, table, **options)
        posterior.graph.draws = lambda *_: options["seed"].normal(size=posterior.graph.count)
        return posterior

    monkeypatch.setattr(calibration, "fit", from_the_prior)
    assert jg.calibrate(model, rows=10, simulations=60, seed=0).failures == {"log likelihood": "biased low"}


def test_labels_and_labelled_outcomes_are_ranked():
    @jg.model
    def labelled(shop, y):
        kind = jg.prior("kind", jg.Categorical({"slow": 0.7, "fast": 0.3}))
        rate = jg.prior("rate", jg.Gamma(2, rate=1), per=shop)
        jg.observe(y, jg.Poisson(rate[shop] * jg.where(kind == "fast", 2, 1)))

    result = jg.calibrate(labelled, {"shop": ["b", "a", "b"]}, simulations=60, seed=0)
    assert result and list(result.ranks) == ["kind", "rate[a]", "rate[b]", "log likelihood"]


def test_refusals_are_kept_and_reported(monkeypatch):
    def fussy(model, table, **options):
        if table["y"][0] > 0:
            raise jg.ConvergenceError("Stuck.")
        return jg.fit(model, table, **options)

    monkeypatch.setattr(calibration, "fit", fussy)
    result = jg.calibrate(normal_mean(), simulations=80, seed=0)
    assert result.passes  # selecting on the data leaves the ranks uniform
    assert result.fits + len(result.refusals) == 80
    assert all(each.data["y"][0] > 0 and "mu" in each.truth for each in result.refusals)
    assert f"{len(result.refusals)} more refused" in str(result) and "Stuck." in str(result)


def test_ranks_are_uniform_with_ties_and_few_draws():
    rng = np.random.default_rng(0)
    assert stats.kstest(ranks_among(rng.poisson(0.3, (4, 20_000)), rng), "uniform").pvalue > 1e-3


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_false_alarms_keep_to_their_rate_over_all_quantities(correlation):
    rng, trials, rate = np.random.default_rng(0), 1000, 0.1
    scores = np.sqrt(correlation) * rng.normal(size=(trials, 1, 20))
    scores = scores + np.sqrt(1 - correlation) * rng.normal(size=(trials, 5, 20))
    alarms = sum(not Calibration("", dict(zip("abcde", special.ndtr(each), strict=True)), rate) for each in scores)
    assert 0 < alarms <= stats.binom.isf(1e-3, trials, rate)


def test_shapes_and_figures():
    z = special.ndtri((np.arange(400) + 0.5) / 400)
    truths = {"right": z, "wide": z / 2, "both": 2 * z - 1, "split": np.sign(z) * 0.99 + z / 10}
    result = Calibration("", {name: special.ndtr(each) for name, each in truths.items()}, 0.01)
    assert result.failures == {"wide": "too wide", "both": "biased high, too narrow", "split": "misshapen"}
    assert result.to_dict()["shift"][:3] == pytest.approx([0, 0, 1], abs=0.01)
    assert result.to_dict()["spread"][:3] == pytest.approx([1, 0.5, 2], abs=0.01)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (print, {}, "@jg.model"),
        (jg.model(lambda y: jg.observe(y, jg.Normal(jg.prior("m", jg.Flat()), 1))), {}, "m is improper"),
        (jg.model(lambda y: jg.observe(y, jg.Normal(0, 1))), {}, "no unknowns"),
        (jg.model(lambda y: jg.factor("f", y * jg.prior("m", jg.Normal(0, 1)))), {}, "only from jg.observe"),
        (normal_mean(), {"simulations": 1}, "simulations"),
        (normal_mean(), {"false_alarm": 1}, "false_alarm"),
        (normal_mean(), {"method": "magic", "simulations": 10}, "10 of the 10 fits were refused.*magic"),
    ],
)
def test_bad_input(model, options, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.calibrate(model, **options)
