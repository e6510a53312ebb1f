import numpy as np
import pytest
from scipy import stats

import jigo as jg


@jg.model
def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(6, 14))))


@jg.model
def shops(shop, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 5)), 1), per=shop)
    jg.observe(y, jg.Normal(a[shop], 2))


@jg.model
def line(x, z, y):
    jg.observe(y, jg.Normal(jg.prior("b", jg.Normal(0, 1)) * x + z, 1))


POINTS = {"x": [1.0, 2, 3], "z": [0.0, 1, 5], "y": [2.0, 5, 11]}


@pytest.fixture(scope="module")
def post():
    return jg.fit(page, {"visitors": 20, "buyers": 2}, seed=1, batch="monday")


def lines(figure):
    return {each.get_label(): each.get_data() for each in figure.axes[0].lines}


def labels(figure):
    return [each.get_text() for each in figure.axes[0].get_yticklabels()]


def test_prior_likelihood_and_posterior(post):
    drawn = lines(post.plot())
    x = drawn["posterior"][0]
    assert drawn["posterior"][1] == pytest.approx(stats.beta.pdf(x, 8, 32))
    assert drawn["prior"][1] == pytest.approx(stats.beta.pdf(x, 6, 14))
    ratio = (drawn["likelihood"][1] / stats.binom.pmf(2, 20, x))[x > 0.02]
    assert ratio == pytest.approx(ratio[0])


def test_a_simulation_or_a_prediction_has_no_likelihood():
    simulated = jg.simulate(line, {"x": 1, "z": 0})
    assert len(lines(simulated["b"].plot())) == len(lines(simulated["y"].plot())) == 1


def test_a_density_from_draws():
    @jg.model
    def three():
        jg.prior("u", jg.LogNormal(0, 0.2), per=jg.plate("k", [0, 1, 2]))

    u = jg.simulate(three, seed=1)["u"]
    product = u[0] * u[1] * u[2]
    assert product.method == "monte carlo"
    [(x, y)] = lines(product.plot()).values()
    assert y == pytest.approx(stats.lognorm.pdf(x, 0.2 * np.sqrt(3)), abs=0.08)


def test_fifty_thousand_labels_show_their_ends():
    @jg.model
    def ads(ad, clicks):
        jg.observe(clicks, jg.Poisson(jg.prior("rate", jg.Gamma(1, rate=1), per=ad)[ad]))

    figure = jg.fit(ads, {"ad": np.arange(50_000), "clicks": np.arange(50_000)}).plot()
    shown = [*range(49_999, 49_987, -1), *range(11, -1, -1)]
    assert labels(figure) == [*map(str, shown[:12]), "⋮ 49,976 more", *map(str, shown[12:])]
    assert lines(figure)["estimate"][0] == pytest.approx(stats.gamma.median(np.add(shown, 1), scale=0.5))


def test_shrinkage():
    fit = jg.fit(shops, {"shop": ["a", "b", "b"], "y": [-3.0, 4, 6]}, seed=1)
    figure = fit.plot(kind="shrinkage")
    assert labels(figure) == ["b", "a"]
    assert lines(figure)["raw"][0] == pytest.approx([5, -3])
    assert lines(figure)["pooled"][0] == pytest.approx(fit["a"].mean()[::-1])


def test_a_prediction_against_its_plug_in(post):
    figure = post.predict({"visitors": 100}).plot()
    x, y = lines(figure)["plug-in"]
    assert y == pytest.approx(stats.binom.pmf(x, 100, 0.2))
    assert [bar.get_height() for bar in figure.axes[0].patches] == pytest.approx(stats.betabinom.pmf(x, 100, 8, 32))
    assert lines(post.predict({"visitors": [10, 100]}).plot())["plug-in"][0] == pytest.approx([2, 20])


def test_bands():
    fit = jg.fit(line, POINTS)
    figure = fit.plot(x="x", over=(1, 4))
    x, y = lines(figure)["expected"]
    assert y == pytest.approx(28 / 15 * x + 1)  # b ~ Normal(Σx(y − z) / (Σx² + 1), variance 1/15), and z is 1
    tops = [each.get_paths()[0].vertices[:, 1].max() for each in figure.axes[0].collections]
    assert tops == pytest.approx(y[-1] + stats.norm.ppf(0.975) * np.sqrt([16 / 15, 16 / 15 + 1]))
    assert list(lines(figure)["data"][1]) == POINTS["y"]
    held = fit.plot(x="x", at={"z": 7}, over=(0, 4), points=False)
    assert "data" not in lines(held)
    assert lines(held)["expected"][1][0] == pytest.approx(7)


def test_traces_and_ranks(post):
    left, right = post.plot(kind="trace").axes
    assert np.array_equal([each.get_ydata() for each in left.lines], post["p"].draws)
    ranks = stats.rankdata(post["p"].draws).reshape(4, -1)
    assert right.patches[0].get_data().values[0] == pytest.approx(np.mean(ranks[0] <= 200))


def test_checks():
    fit = jg.fit(line, POINTS, seed=1)
    assert lines(fit.check(np.max).plot())["observed"][0] == [11, 11]
    figure = fit.check(np.max, by=["p", "q", "q"]).plot()
    assert dict(zip(labels(figure), lines(figure)["observed"][0], strict=True)) == {"p": 2, "q": 11}


def test_updates(post):
    figure = post.update({"visitors": 50, "buyers": 1}, batch="tuesday").plot(earlier=[post])
    assert lines(figure)["median"][1] == pytest.approx(stats.beta.median([8, 9], [32, 81]))
    assert [each.get_text() for each in figure.axes[0].get_xticklabels()] == ["monday", "tuesday"]


def test_a_bayes_factor_by_width():
    fit = jg.fit(line, {"x": 1, "z": 0, "y": 2}, seed=1)
    x, y = fit.bayes_factor(fit["b"] == 0).curve("b", [4, 1]).plot().axes[0].lines[0].get_data()
    assert 10 ** np.array(y, float) == pytest.approx(stats.norm.pdf(2) / stats.norm.pdf(2, 0, np.hypot(1, [1, 4])))
    assert list(x) == [1, 4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "shrinkage"}, "nothing to show"),
        ({"kind": "updates"}, "takes earlier=, label="),
        ({"kind": "bands"}, r"x= one of \['x', 'z'\]"),
        ({"x": "x", "at": {"w": 1}}, "cannot hold 'w'"),
        ({"colour": "red"}, "takes no options"),
        ({"name": "c"}, "no variable 'c'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.fit(line, POINTS).plot(**options)
