import numpy as np
import pytest

import jigo as jg

Z = jg.Normal(0, 1)


def test_two_stores(stores):
    graph = jg.Graph.of(stores)
    assert not graph.independent("rate[A]", "rate[B]")
    assert not graph.independent("rate[A]", "rate[B]", given="mu")
    assert graph.independent("rate[A]", "rate['B']", given=["mu", "tau"])
    assert graph.independent("rate[A]", "rate[B]", given=["mu", "tau", "y"])
    assert graph.independent("rate[A]", "y[store=B]", given=["mu", "tau"])
    assert not graph.independent("rate[A]", "y[3]", given=["mu", "tau"])
    assert graph.markov_blanket("rate[A]") == ["store", "mu", "tau", "y[store=A]"]
    assert graph.check(str(graph.derive("rate[A]", given="y").result)).status == "proved"


def test_members_agree_with_the_graph_written_out_in_full():
    @jg.model
    def crossed(store, item, y):
        a = jg.prior("a", jg.Normal(jg.prior("mu", Z), 1), per=store)
        c = jg.prior("c", Z, per=item)
        u = jg.prior("u", jg.Normal(a, 1), per=(store, item))
        jg.observe(y, jg.Normal(u[store, item] + c[item], 1))

    full = {"mu": []} | {f"a[{s}]": ["mu"] for s in "ABC"} | {f"c[{i}]": [] for i in "pqr"}
    for s in "ABC":
        for i in "pqr":
            full |= {f"u[{s}, {i}]": [f"a[{s}]"], f"y[store={s}, item={i}]": [f"u[{s}, {i}]", f"c[{i}]"]}
    names = [name for name in full if "C" not in name and "r]" not in name]
    graph, written, rng, verdicts = jg.Graph.of(crossed), jg.Graph(full), np.random.default_rng(0), []
    for _ in range(150):
        chosen = rng.permutation(names).tolist()
        wholes = [each for each in "acuy" if rng.random() < 0.2 and each not in (chosen[0][0], chosen[1][0])]
        given = [name for name in chosen[2 : rng.integers(2, 7)] if name[0] not in wholes]
        verdicts.append(bool(graph.independent(*chosen[:2], given + wholes)))
        assert verdicts[-1] == bool(written.independent(*chosen[:2], given + [n for n in full if n[0] in wholes]))
    assert 30 < sum(verdicts) < 130


def test_members_that_are_drawn_together():
    @jg.model
    def m(store):
        k = jg.plate("k", 3)
        jg.prior("free", Z, per=k)
        jg.prior("cuts", Z, per=k, ordered=True)
        jg.prior(
            "u", jg.MultivariateNormal(0, sd=jg.prior("sd", jg.HalfNormal(1), per=k), corr=np.eye(3)), per=(store, k)
        )

    graph = jg.Graph.of(m)
    answer = graph.independent("cuts[0]", "cuts[2]")
    assert not answer and "drawn together" in str(answer) and graph.independent("free[0]", "free[2]")
    assert not graph.independent("u[A, 0]", "u[A, 1]", "sd") and graph.independent("u[A]", "u[B]", "sd")
    assert not graph.independent("u[A, 0]", "sd[1]", "u[A, 1]")


def test_sums_products_labels_and_nested_groups():
    @jg.model
    def m(X, state, county, y, z):
        s, b = jg.prior("s", Z, per=state), jg.prior("b", Z, per=X.columns)
        a = jg.prior("a", jg.Normal(s[state.per(county)], 1), per=county)
        jg.observe(y, jg.Normal(X @ b + a[county], 1))
        jg.observe(z, jg.Normal(s.sum(), 1))
        jg.derived("first", 2 * s["MN"])

    graph = jg.Graph.of(m)
    assert not graph.independent("b[0]", "b[1]", "y") and not graph.independent("s[MN]", "s[WI]", "z")
    assert graph.independent("s[MN]", "s[WI]", "a") and not graph.independent("a[A]", "a[B]")
    assert graph.independent("first", "s[WI]") and not graph.independent("first", "s[MN]")


def test_plates_of_a_dict():
    graph = jg.Graph({"m": [], "t": ["m"], "y": ["t"], "all": ["y"]}, plates={"i": ["t", "y"]})
    assert graph.independent("y[1]", "y[2]", "m") and not graph.independent("y[1]", "y[2]", ["m", "all"])


def test_bad_members(stores):
    graph = jg.Graph.of(stores)
    with pytest.raises(jg.JigoError, match="both sides"):
        graph.independent("rate[A]", "mu", given="rate")
    with pytest.raises(jg.JigoError, match="which row has which store"):
        graph.independent("y[0]", "y[store=A]")
    with pytest.raises(jg.JigoError, match="no label '7'"):
        jg.Graph.of(jg.model(lambda: jg.prior("a", Z, per=jg.plate("k", 2)))).independent("a[0]", "a[7]")


def test_a_label_may_name_its_plate(stores):
    graph = jg.Graph.of(stores)
    assert not graph.independent("rate[store=A]", "y[store=A]", ["mu", "tau"])
    with pytest.raises(jg.JigoError, match="both sides"):
        graph.independent("rate[store=A]", "rate[A]")


@pytest.mark.parametrize(
    ("name", "message"),
    [("y[A]", "write 'y.store=A.'"), ("y[shop=A]", "each of row, store"), ("y[store=A, store=B]", "at most one")],
)
def test_a_misnamed_group_is_not_taken_for_a_row(stores, name, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.Graph.of(stores).independent("rate[A]", name)


def test_a_member_of_the_second_plate_reads_back():
    graph = jg.Graph({"c": [], "u": ["c"]}, plates={"store": "u", "item": ["c", "u"]})
    assert graph.markov_blanket("c[p]") == ["u[item=p]"]
    assert graph.check(str(graph.full_conditional("c[p]"))).status == "proved"
    assert graph.independent("c[p]", "u[other item]")
