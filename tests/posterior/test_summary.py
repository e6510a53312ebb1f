import datetime as dt

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg


@jg.model
def rates(g, n, y):
    p = jg.prior("p", jg.Beta(1, 1), per=g)
    jg.observe(y, jg.Binomial(n, p[g]))


@pytest.mark.parametrize(
    "labels", [["東京", "<b>[red]"], [10, 2], [dt.date(2024, 2, 1), dt.date(2023, 1, 1)], [True, False]]
)
def test_exact_figures_by_label(labels):
    summary = jg.fit(rates, {"g": labels, "n": 10, "y": [1, 7]}).summary(prob=0.8)
    table, law = summary.to_dict(), stats.beta([8, 2], [4, 10])
    assert table["label"] == labels[::-1]
    assert table["method"] == ["exact"] * 2
    for name, expected in {"mean": law.mean(), "sd": law.std(), "lower": law.ppf(0.1), "upper": law.ppf(0.9)}.items():
        assert table[name] == approx(expected)
    assert all(f"p[{label}]" in str(summary) for label in labels)
    assert "<b>" not in summary._repr_html_()


def test_sampled_figures_carry_their_diagnostics():
    post = jg.fit(rates, {"g": ["a", "b"], "n": 10, "y": [1, 7]}, method="nuts", seed=1)
    table = post.summary().to_frame()
    assert np.all(abs(table["mean"] - [2 / 12, 8 / 12]) < 4.5 * table["mcse"])
    assert np.all((table["rhat"] < 1.01) & (table["ess_bulk"] >= 400) & (table["ess_tail"] >= 400))
    assert "r-hat" in str(post)


def test_a_long_plate_shows_its_ends_and_exports_everything():
    summary = jg.fit(rates, {"g": range(100), "n": 100, "y": range(100)}).summary()
    assert all(text in str(summary) for text in ("p[0]", "p[99]", "88 more"))
    assert summary.to_dict()["mean"] == approx(np.arange(1, 101) / 102)


@pytest.mark.parametrize("sizes", [(2, 500), (500, 2), (30, 30), (2, 3, 50)])
def test_crossed_plates_are_cut_short_too(sizes):
    model = jg.model(
        lambda: jg.prior("u", jg.Normal(0, 1), per=tuple(jg.plate(f"k{i}", n) for i, n in enumerate(sizes)))
    )
    text = str(jg.fit(model, {}, draws=10).summary())
    assert text.count("u[") <= 24
    assert f"u[{', '.join(str(n - 1) for n in sizes)}]" in text
    assert f"{np.prod(sizes) - text.count('u['):,} more" in text


def test_a_moment_that_does_not_exist_is_not_made_up():
    table = jg.fit(jg.model(lambda: jg.prior("c", jg.Cauchy(0, 1))), {}).summary().to_dict()
    assert not np.isfinite(table["mean"] + table["sd"]).any()
    assert table["upper"] == approx([stats.cauchy.ppf(0.975)])


def test_outcomes_are_summarised_by_their_probabilities():
    model = jg.model(lambda y: jg.observe(y, jg.Categorical({"b": 0.9, "a": 0.1})))
    summary = jg.fit(model, {"y": "a"}, seed=1).predict({"y": ["a"] * 40}).summary()
    table = summary.to_dict()
    assert table["variable"][::40] == ["y == 'b'", "y == 'a'"]
    assert table["mean"][::40] == approx([0.9, 0.1], abs=0.025)
    assert "y[39] == 'a'" in str(summary)


def test_nothing_to_summarise():
    post = jg.fit(rates, {"g": [], "n": [], "y": []})
    assert "0 rows" in str(post)
    bare = jg.fit(jg.model(lambda y: jg.observe(y, jg.Normal(0, 1))), {"y": 1})
    assert list(bare.summary().to_frame().columns) == list(post.summary().to_frame().columns)
    assert "1 row" in str(bare)


def test_mistaken_requests():
    post = jg.fit(rates, {"g": "a", "n": 1, "y": [1, None]})
    assert "y is missing in 1 row" in str(post)
    for request, words in [
        (lambda: post.summary(prob=95), "0.95"),
        (lambda: post.summary(0.9), "prob="),
        (lambda: post["P"], "Did you mean 'p'"),
        (lambda: post["y"], "predict"),
        (lambda: post.summary().to_frame("excel"), "polars"),
    ]:
        with pytest.raises(jg.JigoError, match=words):
            request()
