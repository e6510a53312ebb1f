"""`jigo update` stops at a batch in other units, and at no ordinary one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jigo as jg
from jigo.cli import main

ARMS = {"arm": "g", "control": "a"}


@jg.model
def demand(g, k):
    jg.observe(k, jg.Poisson(jg.prior("rate", jg.Gamma(1, rate=0.001), per=g)[g]))


@jg.model
def gain(centred):
    jg.observe(centred, jg.Normal(jg.prior("mean", jg.Normal(0, 10)), jg.prior("sd", jg.HalfNormal(10))))


# Each fit, and the column whose units change.
CASES = {
    "own counts": (lambda rows: jg.fit(demand, rows), "k"),
    "own values about 0": (lambda rows: jg.fit(gain, rows), "centred"),
    "rates": (lambda rows: jg.rates(rows, successes="k", trials="n", by="g", seed=0), "n"),
    "counts": (lambda rows: jg.counts(rows, events="k", exposure="n"), "k"),
    "means": (lambda rows: jg.means(rows, value="y", by="g", seed=0), "y"),
    "skewed means": (lambda rows: jg.means(rows, value="spend"), "spend"),
    "revenue": (lambda rows: jg.abtest(rows, **ARMS, value="spend"), "spend"),
    "orders": (lambda rows: jg.abtest(rows, **ARMS, value="order"), "order"),
    "response": (lambda rows: jg.regress("y ~ x + g", rows), "y"),
    "predictor": (lambda rows: jg.regress("y ~ x", rows), "x"),
}


def table(seed, size=400, drift=1):
    random = np.random.default_rng(seed)
    x, order = random.uniform(1, 3, size), drift * random.lognormal(3, 1.3, size)
    rows = {"g": np.resize(["a", "b"], size), "x": x, "y": drift * random.normal(10 + 4 * x), "order": order}
    rows |= {"spend": order * (random.random(size) < 0.3), "centred": random.normal(0, drift, size)}
    return pd.DataFrame(rows | {"n": 100_000, "k": random.poisson(drift * random.gamma(20, 100, size))})


@pytest.fixture
def update(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(rows, *flags):
        rows.to_csv("batch.csv", index=False)
        before = Path("a.jigo").read_bytes()
        code = main(["update", "a.jigo", "batch.csv", "--save", "a.jigo", "--seed", "0", *flags])
        assert (Path("a.jigo").read_bytes() == before) == bool(code)
        Path("a.jigo").write_bytes(before)
        return code, capsys.readouterr().err

    return run


@pytest.mark.parametrize("case", CASES)
def test_only_a_wild_batch_is_stopped(case, update):
    fit, column = CASES[case]
    fit(table(0)).save("a.jigo")
    for seed, size in enumerate((1, 3000), 1):
        assert update(table(seed, size, drift=1.3)) == (0, "")
    batch = table(3, 200)
    code, told = update(batch.assign(**{column: batch[column] * 100}))
    assert code == 2 and "wildly improbable" in told and "--accept-improbable" in told


def test_smaller_units_are_stopped_and_a_flag_accepts_them(update):
    jg.abtest(table(0), **ARMS, value="spend").save("a.jigo")
    batch = table(1).assign(spend=lambda rows: rows.spend / 100)
    assert update(batch)[0] == 2
    assert update(batch, "--accept-improbable") == (0, "")


def test_a_quiet_start_is_no_reason_to_stop(update):
    jg.abtest(table(0, 20).assign(spend=0), **ARMS, value="spend").save("a.jigo")
    assert update(table(1).assign(spend=lambda rows: 1000 * rows.spend)) == (0, "")
    jg.regress("y ~ on", table(0).assign(on=0)).save("a.jigo")
    assert update(table(1).assign(on=1, y=lambda rows: rows.y + 900))[0] == 0


def test_an_empty_file_leaves_its_id_free(update, capsys):
    jg.fit(demand, table(0)).save("a.jigo")
    table(1)[:0].to_csv("batch.csv", index=False)
    assert main(["update", "a.jigo", "batch.csv", "--save", "a.jigo", "--batch", "tuesday"]) == 0
    assert "still free" in capsys.readouterr().err
    assert update(table(1), "--batch", "tuesday") == (0, "")
