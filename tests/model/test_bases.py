"""Splines and Fourier terms: their values, and that a fit freezes them."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import jigo as jg

X, DATES = np.linspace(2, 8, 25), pd.date_range("2026-01-01", periods=25)


def model(basis, prior=None):
    @jg.model
    def m(x, y):
        matrix = basis(x)
        jg.observe(y, jg.Normal(matrix @ jg.prior("u", prior or jg.Flat(), per=matrix.columns), 0.1))

    return m


def predicted(post, x):
    return post.predict({"x": x})["y"].mean()


def test_a_spline_holds_every_cubic_and_goes_on_straight():
    post = jg.fit(model(jg.spline), {"x": X, "y": X**3})
    assert post["u"].shape == (10,)
    assert predicted(post, [2, 3.3, 7.9, 10, 0]) == approx([8, 3.3**3, 7.9**3, 512 + 2 * 192, 8 - 2 * 12])


def test_its_knots_are_frozen_through_saving_and_updating(tmp_path):
    m = model(lambda x: jg.spline(jg.log(x), size=3, degree=1))
    jg.fit(m, {"x": np.exp([0, 1, 2]), "y": [0, 1, 0]}).save(tmp_path / "a.jigo")
    post = jg.load(tmp_path / "a.jigo").update({"x": np.exp(5), "y": -3})
    assert post["u"].mean() == approx([0, 1, 0], abs=1e-9)


def test_a_walk_along_its_columns_makes_a_penalised_spline():
    walk = jg.GaussianRandomWalk(1e-6, start=jg.Flat())
    assert predicted(jg.fit(model(jg.spline, walk), {"x": X, "y": X}), [2, 8]) == approx([5, 5], abs=1e-6)


@pytest.mark.parametrize("period", [7, dt.timedelta(7)])
def test_a_cycle_of_dates_counts_in_days(period, tmp_path):
    angles = 2 * np.pi * (DATES - pd.Timestamp("1970-01-01")).days.to_numpy() / 7
    pd.DataFrame({"x": DATES, "y": np.sin(angles) + 3 * np.cos(2 * angles)}).to_csv(tmp_path / "a.csv", index=False)
    jg.fit(model(lambda x: jg.fourier(x, period, 2)), tmp_path / "a.csv").save(tmp_path / "a.jigo")
    post = jg.load(tmp_path / "a.jigo")
    assert list(post["u"].labels) == ["sin1", "cos1", "sin2", "cos2"]
    assert post["u"].mean() == approx([1, 0, 0, 3], abs=1e-9)
    assert predicted(post, "2026-12-31") == approx([3])  # a Thursday, as 1970 began


def test_numbers_from_a_file_and_a_timeline_serve_too(tmp_path):
    pd.DataFrame({"x": X, "y": 2 * X}).to_csv(tmp_path / "a.csv", index=False)
    assert predicted(jg.fit(model(jg.spline), tmp_path / "a.csv"), [3.1]) == approx([6.2])

    @jg.model
    def m(x, y):
        matrix = jg.spline(jg.timeline(x), size=4)
        jg.observe(y, jg.Normal((matrix @ jg.prior("u", jg.Flat(), per=matrix.columns))[x], 0.1))

    assert predicted(jg.fit(m, {"x": DATES, "y": np.arange(25)}), "2026-01-31") == approx([30])


@pytest.mark.parametrize(
    ("basis", "x", "message"),
    [
        (jg.spline, [1, 1], "two distinct values"),
        (jg.spline, [1, None], "missing value in row 1"),
        (lambda x: jg.spline(jg.log(x)), [1, 0], "not finite in row 1"),
        (lambda x: jg.spline(x, size=3), X, "size is 3"),
        (lambda x: jg.spline(x * jg.prior("a", jg.Normal(0, 1))), X, "needs one column of data"),
        (lambda x: jg.fourier(x, 0, 1), X, "period is 0"),
        (lambda x: jg.fourier(x, 12, 2), pd.date_range("2020", periods=30, freq="MS"), "for dates it is in days"),
    ],
)
def test_bad_input(basis, x, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.fit(model(basis), {"x": x, "y": 1})
