import itertools
import math

import pytest

import jigo as jg
from jigo.reasoning.claims.parsing import parse

PREDICTIVE = "p(y | x, D) = int p(y | x, theta) p(theta | D) d theta"


def test_the_predictive_is_proved_or_refuted(textbook, informative_x):
    assert textbook.check(PREDICTIVE).status == "proved"
    verdict = informative_x.check(PREDICTIVE)
    assert not verdict and list(map(str, verdict.missing)) == ["theta ⊥ x | D"]
    assert "It would hold if theta ⊥ x | D" in str(verdict) and "p(y | x=1, theta=0)" in str(verdict)


def test_the_counterexample_works_out_by_hand(informative_x):
    found = informative_x.check(PREDICTIVE).counterexample
    t, (d, x, y) = found.tables, (found.point[name] for name in ("D", "x", "y"))

    def average(weights):
        return sum(w * t["y"][x, theta, y] for theta, w in enumerate(weights)) / sum(weights)

    assert found.left == pytest.approx(average(t["theta"] * t["D"][:, d] * t["x"][:, x]))
    assert found.right == pytest.approx(average(t["theta"] * t["D"][:, d]))
    assert abs(found.left - found.right) > 0.01


def test_every_derived_step_is_proved_from_its_text(worlds):
    for world in worlds():
        for step in world.graph.derive(*world.groups(1, 0)).steps[-2:]:
            assert world.graph.check(str(step.equation)).status == "proved", (world.parents, step)


@pytest.mark.parametrize("functions", [False, True])
def test_random_claims_are_judged_as_the_tables_judge_them(worlds, functions):
    statuses = []
    for world in worlds(functions):
        a, b, rest = world.groups(1, 1, 0)
        some = [", ".join([*names, *(name for name in rest if world.rng.random() < 0.8)]) for names in (b, [])]
        a, b, rest = map(", ".join, (a, b, rest))
        text = f"p({a} | {rest}) = sum_{{{b}}} p({a} | {some[0]}) p({b} | {some[1]})".replace(" | )", ")")
        verdict = world.graph.check(text)
        # One random function may satisfy a claim by luck, so with those only a yes can be judged.
        if verdict or not functions:
            assert bool(verdict) == world.holds(parse(text)), (world.parents, world.functions, text)
        # A repair must be something that the graph lacks.
        assert not verdict.missing or not all(jg.Graph(world.parents).independent(*each) for each in verdict.missing)
        statuses.append(verdict.status)
    assert min(statuses.count("proved"), statuses.count("refuted")) > len(statuses) / 10


@pytest.mark.parametrize(
    "claim",
    [
        "p(θ | D) ∝ p(D | θ) p(θ)",
        "p(theta | D) propto p(D | theta) * p(theta)",
        "P(theta | D) = p(D | theta) p(theta) / ∫ p(D | theta) p(theta) dθ",
        "p(y) = int int p(y | x, theta) p(x) p(theta) dx dtheta",
        "p(y) = int p(x) int p(y | x, theta) p(theta) d theta dx",
        "p(y) = int p(y | x, theta) p(x) p(theta) d(x, theta)",
        "p(y) = sum_x p(x) Σ_theta p(y | x, theta) p(theta)",
        "int p(y, theta | x) d theta = p(y | x)",
        'sum_y p("y" | x) = 1',
        "p(x, theta) / (p(x) p(theta)) = 1",
    ],
)
def test_true_claims(textbook, claim):
    assert textbook.check(claim).status == "proved"


@pytest.mark.parametrize(
    ("claim", "missing"),
    [
        ("p(y, D) = p(y) p(D)", ["D ⊥ y"]),
        ("p(theta | y, x) = p(theta | y)", ["theta ⊥ x | y"]),
        ("p(theta | D) = p(D | theta) p(theta)", []),
        ("p(theta | D) ∝ p(D | theta)", []),
        ("p(theta | D) = p(D | theta)", []),
    ],
)
def test_false_claims(textbook, claim, missing):
    verdict = textbook.check(claim)
    assert verdict.status == "refuted" and list(map(str, verdict.missing)) == missing


def test_a_yes_without_a_proof_says_so():
    graph = jg.Graph({"a": [], "f": ["a"], "x": ["f"], "y": ["f"]}, deterministic="f")
    verdict = graph.check("p(x | a, f) = p(x | a)")
    assert verdict and verdict.status == "numerically confirmed" and "only numerically" in str(verdict)


def test_a_dependence_at_the_end_of_a_long_chain_is_found():
    noise = {f"e{at}": [] for at in range(60)}
    chain = jg.Graph({f"x{at}": [f"x{at - 1}", f"e{at}"] * (at > 0) for at in range(60)} | noise)
    found = chain.check("p(x59 | x0) = p(x59)").counterexample
    assert not math.isclose(found.left, found.right, rel_tol=0.01) and ".tables" in str(found)


def test_a_claim_too_wide_to_test_is_refused():
    causes = [f"c{at}" for at in range(25)]
    graph = jg.Graph({**dict.fromkeys(causes, ()), "y": causes})
    assert graph.check("p(c0, c1) = p(c0) p(c1)")
    with pytest.raises(jg.JigoError, match="more than 20 variables"):
        graph.check("p(c0 | y) = p(c0)")


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("p(y | x) = p(y | x", "ends too soon"),
        ("p(y) = int p(y, x)", "ends too soon"),
        ("", "ends too soon"),
        ("p(y) = p(y) / p(x) p(x)", "character 20"),
        ("p(y) = print('hello')", "character 9"),
        ("p(y | y) = 1", "both sides of the bar"),
        ("p(y, y) = 1", "repeated"),
        ("p(z) = 1", "no variable 'z'"),
        ("p(y) = int p(y) dx", "does not depend"),
        ("1 = 1", "no variable"),
        ("p(y) = " + "p(x) (" * 200 + "p(y)" + ")" * 200, "nest"),
        ("p(y)" * 6000, "20,000 characters"),
        ("int " * 31, "30 integral signs"),
        (3, "is text"),
    ],
    ids=itertools.count(),
)
def test_bad_claims(textbook, claim, message):
    with pytest.raises(jg.JigoError, match=message):
        textbook.check(claim)


def test_the_error_points_at_the_place(textbook):
    with pytest.raises(jg.JigoError) as error:
        textbook.check("p(y | x) = p(y ; x)")
    _, claim, pointer, _ = str(error.value).splitlines()
    assert claim[pointer.index("^")] == ";"


def test_a_side_that_conditions_on_the_impossible_is_refuted():
    graph = jg.Graph({"a": [], "f": ["a"], "x": ["a"]}, deterministic="f")
    verdict = graph.check("p(x | a) = sum_f p(x | a, f) p(f)")
    assert not verdict and "right side is undefined" in str(verdict)
    assert graph.check("p(x | a) = sum_f p(x | a, f) p(f | a)").status == "proved"


def test_a_function_takes_its_value_at_its_parents():
    graph = jg.Graph({"a": [], "f": ["a"], "u": ["f"], "w": ["a"]}, deterministic="f")
    for claim in ("p(u | a) = p(u | f)", "p(a | u) ∝ p(u | f) p(a)", "p(a | f, u) ∝ p(u | a) p(a | f)"):
        assert graph.check(claim), claim
    for claim in ("p(w | a) = p(w | f)", "p(f | a) = 1", "p(a | f) ∝ p(a)"):
        assert not graph.check(claim), claim


def test_a_greek_letter_may_be_spelt_out():
    assert jg.Graph({"θ": [], "D": ["θ"]}).check("p(D) = int p(D | theta) p(theta) d theta")
