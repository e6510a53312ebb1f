import datetime as dt

import numpy as np
import pandas as pd
import pytest

import jigo as jg
from jigo.formula.design import Design
from jigo.formula.families import FAMILIES
from jigo.formula.formula import Formula
from jigo.formula.loading import first_rows

X = np.array([1.0, 2, 4, 8, 3, 5])
DATA = {"y": X[::-1], "x": X, "z": X % 3, "w": -X, "a": list("pqrpqr"), "b": list("uuuvvv"), "n": [3, 1, 2] * 2}
DATA |= {"unit price": X, "地域": list("東西東西東西")}


def design(text, data=DATA):
    formula, rows = first_rows(lambda columns=(): Formula(text, None, columns), data, FAMILIES["normal"])
    return {x.name: x.values for x in Design(formula, rows).columns(formula.terms.fixed)}


@pytest.mark.parametrize(
    ("right", "names"),  # as R's model.matrix names and orders them
    [
        ("x * a", "(Intercept) x aq ar x:aq x:ar"),
        ("a * b", "(Intercept) aq ar bv aq:bv ar:bv"),
        ("x:z + w", "(Intercept) w x:z"),
        ("0 + a + b", "ap aq ar bv"),
        ("x + b - 1", "x bu bv"),
        ("-1 + a:b", "ap:bu aq:bu ar:bu ap:bv aq:bv ar:bv"),
        ("b / x", "(Intercept) bv bu:x bv:x"),
        ("(x + z + w)^2 - z:x", "(Intercept) x z w x:w z:w"),
        ("x + x + offset(z)", "(Intercept) x"),
        ("x + (z - x)", "(Intercept) x z"),
        ("x + z + w - (z - w)", "(Intercept) x w"),
        ("x * z + (-x)", "(Intercept) x z x:z"),
        ("x + (b - 1)", "x bu bv"),
        ("x - 1 - (z - 1)", "(Intercept) x"),
        ("x * (z - 1)", "x z x:z"),
        ("w + (x + z - x):w", "(Intercept) w z:w"),
        ("factor(n)", "(Intercept) factor(n)2 factor(n)3"),
        ("C(a, ref='q')", "(Intercept) C(a)p C(a)r"),
        ("地域\u3000+ I(x ^ 2)", "(Intercept) 地域西 I(x^2)"),
    ],
)
def test_terms_expand_as_in_r(right, names):
    assert list(design(f"y ~ {right}")) == names.split()


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("log(`unit price` + 1)", np.log(X + 1)),
        ("I(-x^2)", -(X**2)),
        ("I(x^2^-1)", np.sqrt(X)),
        ("I(x/1e3 - 2 * z)", X / 1000 - 2 * (X % 3)),
        ("scale(sqrt(x))", (X**0.5 - np.mean(X**0.5)) / np.std(X**0.5, ddof=1)),
        ("center(x):exp(z)", (X - X.mean()) * np.exp(X % 3)),
        ("I(x >= 4)", X >= 4),
        ("sin(2 * pi * x/12)", np.sin(np.pi * X / 6)),
        ('I(("q" == a) + (b == "v"))', [0, 1, 0, 1, 2, 1]),
        ('I(a != "q")', [1, 0, 1] * 2),
    ],
)
def test_transforms(term, expected):
    np.testing.assert_allclose(design(f"y ~ 0 + {term}")[term], expected)


def test_group_terms():
    groups = Formula("y ~ (x | a/b) + (0 + z || n)").terms.groups
    found = [([len(term) for term in x.terms], [key.value for key in x.keys], x.is_correlated) for x in groups]
    assert found == [([0, 1], ["a"], True), ([0, 1], ["a", "b"], True), ([1], ["n"], False)]


def test_a_group_is_the_same_in_factor_and_counts_once():
    [first, second] = Formula("y ~ (1 | factor(a)/C(b)) + (1 | factor(a)/C(b))").terms.groups
    assert (first.name, second.name) == ("a", "a:b")


def test_a_repeated_offset_counts_once():
    rows = {"k": [3, 9, 20, 8], "t": [1, 2, 5, 2]}
    fit = jg.regress("k ~ offset(log(t)) + (1 + offset(log( t )))", rows, "poisson")
    assert fit["(Intercept)"].mean() == pytest.approx(np.log(40 / 10), abs=0.02)


def test_a_column_named_pi_wins(tmp_path):
    pd.DataFrame(DATA | {"pi": X % 2}).to_csv(tmp_path / "a.csv")
    np.testing.assert_allclose(design("y ~ I(pi * x)", tmp_path / "a.csv")["I(pi * x)"], X % 2 * X)
    fit = jg.regress("n ~ 0 + I(pi * x)", DATA)  # and one that turns up later does not
    assert fit.predict({"x": 1, "pi": 0})["n"].mean() == pytest.approx(np.pi * fit["I(pi * x)"].mean())


@pytest.mark.parametrize(
    ("formula", "more", "names"),
    [
        ("y ~ a + aq", {"aq": X}, "a[q] ar aq"),
        ("y ~ a + aq", {"a": ["p", "qv"] * 3, "aq": list("uuuvvv")}, "a[qv] aq[v]"),
        ("y ~ x:b + x:bv", {"bv": X % 3}, "x:bu x:b[v] x:bv"),
        ("bv ~ b", {"bv": X}, "b[v]"),
        ("y ~ x:z + `x:z`", {"x:z": -X}, "`x:z` x:z"),
    ],
)
def test_names_that_would_collide_are_told_apart(formula, more, names):
    assert list(design(formula, DATA | more))[1:] == names.split()


def test_categoricals_keep_their_order_and_dates_are_days():
    days = [dt.date(1970, 1, day) for day in (2, 3, 11)]
    found = design("y ~ k + d", pd.DataFrame({"y": X[:3], "k": pd.Categorical([1, 2, 1], [3, 2, 1]), "d": days}))
    assert {name: list(x) for name, x in found.items()} == {"(Intercept)": [1] * 3, "k1": [1, 0, 1], "d": [1, 2, 10]}


@pytest.mark.parametrize(
    ("marked", "problem"),  # » marks the place
    [
        ("y ~ x + »", "belongs here"),
        ("y ~ x »z", "operator"),
        ("y ~ log(x»", "bracket is missing"),
        ("y ~ x »| a", "needs brackets"),
        ("y ~ x »~ z", "only one"),
        ("y + x»", "needs a ~"),
        ("y ~ »`x", "never closed"),
        ("y ~ x »$ z", "no meaning"),
        ("y ~ x + »unit_price", "Did you mean 'unit price'"),
        ("y ~ x»^2", r"I\(x\^2\)"),
        ("y ~ »2 * x", "inside I"),
        ("y ~ »lg(x)", "Did you mean 'log'"),
        ("y ~ »__import__(x)", "cannot use"),
        ("y ~ x + »log(z)", "-inf in row 4"),
        ("y ~ »log(a)", "must hold numbers"),
        ("y ~ C(a, »'s')", "no label 's'"),
        ("y ~ (1 | »log(x))", "column of labels"),
        ("y ~ (1 | a) + (x | »a)", "twice"),
        ("y ~ x + »pi", "no column 'pi'"),
        ("y ~ x:»offset(z)", "cannot be crossed"),
        ("y ~ x + offset(z) - »offset(z)", "taken away"),
        ("y ~ x + »y", "own predictors"),
        ("»w ~ z + x", "exactly"),
        ("y ~ log(»scale(0 * x + 0.1))", "never varies"),
        ("»a ~ x", "yes and no"),
        ("»log(w) ~ x", "nan in row 0"),
    ],
)
def test_a_bad_formula_is_pointed_at(marked, problem):
    with pytest.raises(jg.JigoError, match=problem) as caught:
        jg.regress(marked.replace("»", ""), DATA)
    assert str(caught.value).splitlines()[-1] == " " * (4 + marked.index("»")) + "^"


def test_a_huge_expansion_is_refused_at_once():
    with pytest.raises(jg.JigoError, match="more than 500"):
        Formula("y ~ " + "*".join(f"x{i}" for i in range(40)))
