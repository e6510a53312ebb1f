"""Models that the rules would allow, but whose answers would not be those that were meant."""

import pandas as pd
import pytest
from pytest import approx

import jigo as jg

PANEL = {"s": list("aaaabb"), "t": [0, 1, 2, 3, 0, 1], "y": [0, 10, 10, 10, 0, 10]}


def lagging(**fill):
    def model(s, t, y):
        time = jg.timeline(t)
        before = jg.lag(y.per(s, time, **fill), along=time, fill=0)[s, t]
        jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 1e-3)) + before, 1))

    return jg.model(model)


@pytest.mark.parametrize("fill", [{}, {"fill": 0}])
def test_a_series_that_ends_early_is_drawn_on_from_its_last_row(fill):
    post = jg.fit(lagging(**fill), PANEL, seed=1)
    ahead = post.predict({"s": ["a", "b", "b", "b"], "t": [4, 2, 3, 4]}, seed=1)["y"]
    assert ahead.mean() == approx(10, abs=0.15) and ahead.variance() == approx([1, 1, 2, 3], rel=0.1)
    for skipping in ({"s": "b", "t": [4]}, {"s": "a", "t": [4, 6]}):
        with pytest.raises(jg.JigoError, match="every step on the way"):
            post.predict(skipping)


def test_a_censored_column_is_no_predictor():
    def chained(x, c, y):
        jg.observe(x, jg.Censored(jg.Normal(0, 1), right=c))
        jg.observe(y, jg.Normal(2 * x + jg.prior("a", jg.Normal(0, 1)), 0.1))

    def lagged(t, c, x):
        before = jg.lag(x.per(time := jg.timeline(t)), along=time, fill=0)[t]
        jg.observe(x, jg.Censored(jg.Normal(jg.prior("a", jg.Normal(0, 1)) * before, 1), right=c))

    for model in (chained, lagged):
        with pytest.raises(jg.JigoError, match="each bound for the value"):
            jg.fit(jg.model(model), {"t": [0, 1, 2], "x": [0, 1, 1], "c": [0, 1, 0], "y": [0, 2, 5]})


def walk(kind, drift=0):
    if kind == "field":
        return jg.GaussianRandomWalk(0.1, start=jg.Normal(0, 1), drift=drift)
    return jg.Process(jg.Normal(0, 1), lambda before: jg.Normal(before + drift, 0.1))


@pytest.mark.parametrize("kind", ["field", "steps"])
def test_a_process_does_not_run_across_series_or_sorted_text(kind):
    def swapped(s, t, y):
        jg.observe(y, jg.Normal(jg.prior("x", walk(kind), per=(jg.timeline(t), s))[t, s], 1))

    def by_name(s, y):
        jg.observe(y, jg.Normal(jg.prior("x", walk(kind), per=s)[s], 1))

    table = pd.DataFrame(PANEL).astype({"s": "category"})
    for model, message in ((swapped, "timeline t last"), (by_name, "ordered categorical")):
        with pytest.raises(jg.JigoError, match=message):
            jg.fit(jg.model(model), table)
    assert jg.fit(jg.model(by_name), table.assign(s=table.s.cat.as_ordered()))["x"].labels == ["a", "b"]


def test_a_gaussian_process_is_no_surface():
    @jg.model
    def surface(lon, lat, y):
        jg.observe(y, jg.Normal(jg.prior("f", jg.GaussianProcess(jg.Matern(1, 2)), per=(lon, lat))[lon, lat], 0.1))

    with pytest.raises(jg.JigoError, match="one column"):
        jg.fit(surface, {"lon": [0, 0.01], "lat": [0, 0.01], "y": [1, 1]})


@pytest.mark.parametrize("kind", ["field", "steps"])
def test_what_a_prior_read_at_a_fitted_step_cannot_change(kind):
    @jg.model
    def driven(t, x, y):
        time = jg.timeline(t)
        jg.observe(y, jg.Normal(jg.prior("level", walk(kind, x.per(time, fill=0)), per=time)[t], 0.1))

    post = jg.fit(driven, {"t": [0, 1, 3], "x": [0, 1, 2], "y": [0, 1, 3]}, seed=1)
    assert post.predict({"t": [2, 3, 4], "x": [0, 2, 5]}, seed=1)["y"].mean() == approx([1, 3, 8], abs=0.05)
    for changed in ({"t": [3], "x": [0]}, {"t": [2], "x": [1]}):
        with pytest.raises(jg.JigoError, match="differs from the fit"):
            post.predict(changed)
