"""Analyses that format 1 saved, from the rows below. Never write them again: a failure here is the code's fault."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jigo as jg

Y = [0, 12.5, 30, 0, 8, 0, 0, 41, 19, 7, 0, 22]
ROWS = pd.DataFrame({"g": list("ab") * 6, "k": [3, 1, 4, 1, 5, 2, 2, 6, 5, 3, 5, 0], "n": [20, 10] * 6, "y": Y})
ROWS = ROWS.assign(z=ROWS.y - 10, se=2)
MORE = pd.DataFrame({"g": ["a", "b"], "k": [4, 2], "n": [20, 10], "y": [15, 0], "z": [5, -10], "se": 2})
# What the release that saved them gave.
ESTIMATES = {
    "rates": [0.2258065, 0.2049180],
    "counts": [0.2119064],
    "means": [3.749963, -0.4999466],
    "errors": [3.749973, -0.4999735],
    "conversions": [0.2049180, 0.2258065],
    "events": [4.274645, 2.340896],
    "revenue": [15.78686, 18.27041],
}


def load(name):
    return jg.load(Path(__file__).parent / "format-1" / f"{name}.jigo")


@pytest.mark.parametrize("name", ESTIMATES)
def test_it_opens_predicts_and_updates(name, tmp_path):
    saved = load(name)
    assert saved.columns["estimate"] == pytest.approx(ESTIMATES[name], rel=1e-5)
    assert str(saved) and saved.predict(MORE, seed=0).summary()
    saved.update(MORE, seed=1).save(tmp_path / "a.jigo")
    found = jg.load(tmp_path / "a.jigo")
    whole = getattr(jg, saved.kind)(pd.concat([ROWS, MORE]), **saved.options, seed=1)
    assert found.columns["raw"] == pytest.approx(whole.columns["raw"])
    # Revenue's skewness was not saved.
    assert found.columns["upper"] == pytest.approx(whole.columns["upper"], rel=0.05 if name == "revenue" else 1e-5)


def test_its_history_and_notes_stay():
    saved = load("rates")
    assert [(each.id, each.rows) for each in saved.history] == [(None, 12), ("x", 1)]
    assert saved.notes == ["1 row with no n was left out."]


def test_a_measured_lift():
    found = load("lift").update({"arm": "variant", "lift": 0.04, "se": 0.01})
    assert (found["lift"]["variant"].mean(), found["lift"]["variant"].sd()) == pytest.approx((0.02, 0.01 / np.sqrt(3)))
