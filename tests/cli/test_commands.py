"""The command as a user runs it, in a copy of the examples folder."""

import csv
import inspect
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import jigo as jg
from jigo.cli import main
from jigo.cli.arguments import COMMANDS, parser

ROOT = Path(__file__).parents[2]
ABTEST = "abtest test.csv --arm variant --control A --successes buyers --trials visitors --prior 'Beta(1, 1)'"
MODEL = """import jigo as jg
print("loading")
@jg.model
def rates(store, visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(1, 1), per=store)[store]))
"""


@pytest.fixture
def jigo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    Path("model.py").write_text(MODEL)

    def run(line, code=0, piped=""):
        line, _, path = line.partition(" < ")
        monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(path).read_bytes() if path else piped.encode()))
        )
        found, printed = main(shlex.split(line)), capsys.readouterr()
        assert found == code, printed.err
        assert bool(printed.out) == (code == 0)
        return json.loads(printed.out, parse_constant=pytest.fail) if "--json" in line and not code else printed

    return run


def test_the_examples_of_the_docs(jigo):
    lines = re.findall(r"^jigo (.*)", (ROOT / "docs/command-line.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert {line.split()[0] for line in lines} == COMMANDS.keys() - {"fit", "warm"}
    for line in lines:
        assert not jigo(line).err


@pytest.mark.long
def test_the_examples_of_the_help(jigo):
    jigo("regress 'orders ~ 1' orders.csv --family poisson --save plain.jigo")
    for name, (_, example, *_) in COMMANDS.items():
        assert example in jigo(f"{name} --help").out
        assert not jigo(f"{name} {example}").err


@pytest.mark.parametrize("name", ["rates", "counts", "means", "abtest", "experiment", "plan-test", "regress"])
def test_the_flags_are_the_options_of_the_call(name):
    flags = {flag.lstrip("-").replace("-", "_") for flag in COMMANDS[name][2]}
    assert flags == set(inspect.signature(getattr(jg, name.replace("-", "_"))).parameters)
    assert parser().parse_args([name, *shlex.split(COMMANDS[name][1])]).data.endswith(".csv")


def test_the_chance_that_b_beats_a(jigo):
    assert jigo(f"{ABTEST} --json")["table"][1]["chance_beats_control"] == approx(0.92318, abs=5e-6)
    text = 'Test 1\nVariant,Visitors,Buyers\n0,"1,000",100\n1,400,50\n1,600,70\nAll,2000,220\n'
    piped = ABTEST.replace("test.csv", "-").replace("control A", "control 0")
    assert "line 6" in jigo(piped, 2, text).err
    found = jigo(f"{piped} --totals drop --shares 0=0.5 1=0.5 --json", 0, text)
    assert found["table"][1]["chance_beats_control"] == approx(0.92318, abs=5e-6)
    assert "1 line above the header and 1 row of totals" in found["warnings"][0]


def test_a_model_is_fitted_updated_and_asked(jigo):
    assert jigo("fit model.py --save a.jigo", piped="store,visitors,buyers\n007,8,2\n12,2,2\n").err == "loading\n"
    more = "store,visitors,buyers\n12,4,1\n"
    assert "not saved" in jigo("update a.jigo", piped=more).err
    jigo("update a.jigo --batch 2 --save a.jigo", piped=more)
    assert "already" in jigo("update a.jigo --batch 2 --save a.jigo", 2, more).err
    assert {row["label"]: row["mean"] for row in jigo("show a.jigo --json")["table"]} == approx({"007": 0.3, "12": 0.5})
    assert jigo("predict a.jigo --json", piped="store,visitors\n12,10\n")["table"][0]["mean"] == approx(5)


def test_labels_stay_text(jigo):
    labels = ["=1+1", "@x", "\x1b[31m[red]é"]
    rows = "store,visitors,buyers\n" + "".join(f"{label},8,2\n" for label in labels)
    assert r"\x1b[31m[red]é" in jigo("fit model.py --csv out.csv", piped=rows).out
    with open("out.csv", encoding="utf-8-sig") as file:
        assert {row["label"] for row in csv.DictReader(file)} == {"'=1+1", "'@x", labels[2]}


def test_a_derivation(jigo):
    expected = jg.Graph({"t": [], "D": ["t"], "x": [], "y": ["t", "x"]}).derive("y", given=["x", "D"])
    assert jigo("derive 't -> D; t, x -> y' y --given x D --json")["result"] == str(expected.result)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("rates test.csv", "--successes"),
        ("rates nowhere.csv --successes buyers", "No file matches"),
        ("rates --successes buyers", "is empty"),
        ("rates --successes buyer test.csv --json", "Did you mean 'buyers'"),
        (ABTEST.replace("Beta(1, 1)", 'open("ran", "w")'), "prior"),
        (f"{ABTEST} --shares A", "NAME=VALUE"),
        (f"{ABTEST} --save nowhere/a.jigo", "cannot write"),
        (f"{ABTEST} --csv test.csv", "would overwrite"),
        ("fit test.csv", "no Python file"),
        ("fit model.py:other test.csv", "The models in model.py are rates"),
        ("fit broken.py test.csv", "broken.py, line 2: NameError"),
        ("show test.csv", "test.csv"),
        ("derive 'a <- b' a", "not a chain of arrows"),
    ],
)
def test_a_mistake_gets_a_message(line, message, jigo):
    Path("broken.py").write_text("\nmodel\n")
    assert message in jigo(line, 2).err
    assert not Path("ran").exists()


def test_a_failed_fit_has_its_own_code(jigo, monkeypatch):
    def fail(*_):
        raise jg.ConvergenceError("stuck")

    monkeypatch.setattr("jigo.cli.commands.fit", fail)
    assert "stuck" in jigo("fit model.py stores.csv --save a.jigo", 3).err
    assert not Path("a.jigo").exists()


def test_help_is_light_and_a_closed_pipe_is_quiet():
    code = "import sys; from jigo.cli import main; code = main(['abtest', '-h']); assert 'numpy' not in sys.modules"
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-Ec", f"{code}; sys.exit(code)"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_regression_is_asked_for_effects_and_compared(jigo):
    fit = jg.regress("orders ~ price * weekend", "orders.csv", sigma="~ price", seed=1)
    jigo("regress 'orders ~ price * weekend' orders.csv --formulas 'sigma ~ price' --seed 1 --save a.jigo")
    asked = {
        "price --between 5 6 --ratio --by weekend": fit.effect("price", (5, 6), ratio=True, by="weekend"),
        "weekend --at price=8": fit.effect("weekend", at={"price": 8}),
        "weekend --values": fit.average("weekend"),
        "price --values 5 9.5": fit.average("price", [5, 9.5]),
    }
    for line, expected in asked.items():
        rows = jigo(f"effect a.jigo {line} --prob 0.8 --json")["table"]
        assert [row["lower"] for row in rows] == approx(np.ravel(expected.interval(0.8)[0]))
    for line in ("cost", "price --between 5 dear", "price --values 5 --ratio"):
        jigo(f"effect a.jigo {line}", 2)
    jigo("regress 'orders ~ 1' orders.csv --seed 1 --save b.jigo")
    a, b = jigo("compare a.jigo b.jigo --json")["table"]
    assert (a["model"], a["loo"]) == ("a.jigo", approx(float(fit.loo())))
    assert b["loo"] == approx(float(jg.regress("orders ~ 1", "orders.csv", seed=1).loo()))
    rows = jigo("fit-each 'orders ~ price' orders.csv --by store --json")["table"]
    expected = jg.fit_each("orders ~ price", "orders.csv", by="store").to_dict()
    assert [row["mean"] for row in rows] == approx(expected["mean"])


def test_a_regression_reads_thousands_in_its_counts(jigo):
    line = "regress 'p(y, n) ~ 1' --family binomial --seed 1 --json"
    found = jigo(f"{line} --save a.jigo", piped='y,n\n"1,000","4,000"\n200,800\n')
    assert found["table"][0]["estimate"] == approx(-1.0986, abs=0.01)  # log(1/3)
    found = jigo("update a.jigo --json", piped='y,n\n"3,600","4,800"\n')
    assert found["table"][0]["estimate"] == approx(0, abs=0.01)


def test_a_bad_row_of_a_file_is_named(jigo):
    told = jigo("rates --successes k --trials n --by store", 2, piped="store,k,n\na,1,4\nb,5,4\n").err
    assert "In data row 2 (store 'b'), k is 5 in 4." in told
