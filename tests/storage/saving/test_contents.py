"""A saved fit of every kind answers as it did, under today's planner and under another."""

import copy
import datetime as dt
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from pytest import approx

import jigo as jg
from jigo.engine import retry, sampled_in
from jigo.model.plain import FAMILIES
from jigo.planner import pipeline
from jigo.planner.rewrites.prune import prune
from jigo.storage.saving import results

RNG = np.random.default_rng(0)
X = RNG.normal(size=30)
ROWS = {"g": list("abc") * 10, "x": X, "y": 1 + X + RNG.normal(size=30), "k": RNG.poisson(3, 30), "secret": "hush"}


@jg.model
def demand(k):
    jg.observe(k, jg.Poisson(jg.prior("rate", jg.Gamma(4, rate=2))))


@jg.model
def line(x, y):
    v = jg.prior("v", jg.InverseGamma(2, 1))
    a, b = (jg.prior(name, jg.Normal(0, variance=4 * v)) for name in "ab")
    jg.observe(y, jg.Normal(a + b * (x - x.mean()), variance=v))


@jg.model
def shops(g, x, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 2)), jg.prior("tau", jg.LogNormal(0, 0.3))), per=g)
    jg.observe(y, jg.Normal(a[g] + x, jg.prior("sigma", jg.LogNormal(0, 0.5))))


@jg.model
def spreading(g, x, y):
    a = jg.prior("a", jg.Normal(0, jg.prior("tau", jg.LogNormal(0, 0.3))), per=g)
    log_sd = jg.prior("c", jg.Normal(0, 1)) + jg.prior("d", jg.Normal(0, 0.3)) * x
    jg.observe(y, jg.Normal(a[g], jg.exp(log_sd)))


@jg.model
def mirrored(y):
    m = jg.prior("m", jg.Normal(0.1, 1))
    jg.observe(y, jg.StudentT(jg.prior("df", jg.Gamma(20, rate=2)), m * m - 1, jg.prior("s", jg.LogNormal(0, 0.3))))


@jg.model
def switch(k):
    z = jg.prior("z", jg.Categorical({"low": 0.5, "high": 0.5}))
    jg.observe(k, jg.Poisson(jg.where(z == "high", 3.2, 2.8) * jg.prior("r", jg.LogNormal(0, 0.1))))


KINDS = {
    "conjugate": (demand, "auto"),
    "regression": (line, "auto"),
    "quadrature": (shops, "auto"),
    "nuts and recovery": (spreading, "auto"),
    "modes": (mirrored, "auto"),
    "summed": (switch, "auto"),
    "discrete": (switch, "nuts"),
    "gibbs": (line, "gibbs"),
    "metropolis": (demand, "metropolis"),
    "laplace": (line, "laplace"),
}
NEW = {"g": ["a", "z"], "x": [0.5, 1], "y": [1.0, 2.0], "k": [3, 4]}


def loaded(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(retry, "until_it_passes", None)  # loading must not sample
        return jg.load(path)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_fit_comes_back(kind, tmp_path, monkeypatch):
    model, method = KINDS[kind]
    post = jg.fit(model, ROWS, seed=1, method=method)
    post.save(tmp_path / "fit")
    back, [response] = loaded(tmp_path / "fit", monkeypatch), model.responses
    for name in post:
        assert np.array_equal(back[name].draws, post[name].draws)
    condensed = "Statistics. The 30 rows are kept as fewer, which give the same likelihood.\n\n"
    assert str(back) == str(post) and str(back.explain()).replace(condensed, "") == str(post.explain())
    assert [x for x in back.explain().codes if x != "statistics"] == post.explain().codes
    assert ("several_modes" in back.explain().codes) == (kind == "modes")
    ours, theirs = (each.predict(NEW, seed=2)[response].draws for each in (back, post))
    assert ours == approx(theirs)
    ours, theirs = back.log_evidence(), post.log_evidence()
    assert float(ours) == approx(float(theirs), abs=5 * np.hypot(ours.error, theirs.error) + 1e-9)
    name = list(post)[-1]
    ours, theirs = (each.update(NEW, seed=3)[name] for each in (back, post))
    assert ours.mean() == approx(theirs.mean(), abs=0.25 * theirs.sd())


@pytest.mark.parametrize(
    ("model", "first", "later"),
    [(line, None, (prune,)), (spreading, None, (prune,)), (line, (prune,), None), (spreading, (prune,), None)],
)
def test_a_later_planner_may_leave_other_unknowns_to_sample(model, first, later, tmp_path, monkeypatch):
    usual = pipeline.STEPS
    monkeypatch.setattr(pipeline, "STEPS", first or usual)
    post = jg.fit(model, ROWS, seed=1)
    post.save(tmp_path / "fit")
    monkeypatch.setattr(pipeline, "STEPS", later or usual)
    back = loaded(tmp_path / "fit", monkeypatch)
    assert "loaded" in back.explain().codes
    for name in post:
        assert np.array_equal(back[name].draws, post[name].draws)
    ours, theirs = (each.predict(NEW, seed=2)["y"] for each in (back, post))
    assert ours.mean() == approx(theirs.mean(), abs=0.15)
    ours, theirs = back.log_evidence(), post.log_evidence()
    assert float(ours) == approx(float(theirs), abs=5 * np.hypot(ours.error, theirs.error))
    if first:
        assert np.array_equal(back.to_arviz().sample_stats.energy, post.to_arviz().sample_stats.energy)


def test_a_plate_too_big_to_store_is_recovered(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "MOST_RECOVERED", 0)
    post = jg.fit(spreading, ROWS, seed=1)
    post.save(tmp_path / "fit")
    assert loaded(tmp_path / "fit", monkeypatch)["a"].draws == approx(post["a"].draws)
    monkeypatch.setattr(pipeline, "STEPS", (prune,))
    with pytest.warns(jg.JigoWarning, match="no draws of a"):
        assert jg.load(tmp_path / "fit")["a"].mean() == approx(post["a"].mean(), abs=0.1)


def test_a_failed_fit_stays_failed():
    post = jg.fit(spreading, ROWS, seed=1, draws=20, check=False)
    back = pickle.loads(pickle.dumps(post))
    assert "FAILED" in str(back) and "failed_checks" in back.explain().codes
    assert back.fit.parts[0].failure.fault is post.fit.parts[0].failure.fault is not None


def test_evidence_may_draw_more():
    post = jg.fit(spreading, ROWS, seed=1)
    chains = sampled_in(pickle.loads(pickle.dumps(post)).fit.parts).chains
    more = {x.detail: values for x, values in chains.unknowns(chains.sample(500)).items()}
    assert len(more["c"]) == 2000 and more["c"].mean() == approx(post["c"].mean(), abs=0.2 * post["c"].sd())


def test_chains_on_a_function(tmp_path):
    post = jg.metropolis(lambda x: -x * x / 2, 0.0, draws=100, seed=1)
    post.save(tmp_path / "fit")
    back = jg.load(tmp_path / "fit")
    assert "more_draws" in back.explain().codes and back.explain().codes == post.explain().codes
    assert str(back) == str(post) and str(back.explain()) == str(post.explain())
    assert np.array_equal(back["x"].draws, post["x"].draws)


def test_a_new_process_needs_no_source_and_the_file_has_no_other_column(tmp_path):
    jg.fit(demand, {"k": [3, 1], "secret": ["hush", "hush"]}).save(path := tmp_path / "fit")
    with zipfile.ZipFile(path) as file:
        assert not any(word in file.read(name) for name in file.namelist() for word in (b"hush", b"secret"))
    script = "import jigo, sys; print(jigo.load(sys.argv[1]).update({'k': 2})['rate'].distribution)"
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "Gamma(10, rate=5)"


def test_the_whole_language_survives(tmp_path):
    @jg.model
    def everything(day, X, size, home, away, y):
        term = jg.plate("term", ["$", "é\n"])
        corr = jg.prior("corr", jg.LKJ(2), per=term)
        u = jg.prior("u", jg.MultivariateNormal(0, sd={"$": 1, "é\n": 2}, corr=corr), per=(day, term))
        b = jg.prior("b", jg.Normal(0, [1, 2]), per=X.columns)
        skill = jg.prior("skill", jg.Truncated(jg.Normal(0, 1), lower=-np.inf, upper=2), per=jg.plate("t", home, away))
        level = jg.prior("level", jg.Normal(size.per(day), 1), per=day)
        mean = (
            u[day, "$"] + X @ b + skill[home] - skill[away] + np.sin(size) / X.sd().sum() + level[dt.date(2024, 1, 2)]
        )
        jg.derived("whole", u[:, "$"].sum(day))
        jg.observe(y, jg.Mixture([0.3, 0.7], [jg.Normal(mean, precision=2), jg.Cauchy(0, 1)]))

    days = [dt.date(2024, 1, 1), dt.date(2024, 1, 2)]
    data = {"day": days, "X": {"p": [1, 2], "q": [0, 3]}, "size": [1, 2], "home": [1.5, 2], "away": 3, "y": [0, None]}
    post = jg.fit(everything, data, seed=0, draws=5, chains=1, check=False, method="metropolis")
    post.save(tmp_path / "fit")
    back = jg.load(tmp_path / "fit")
    assert repr(back.model) == repr(everything) == repr(copy.deepcopy(everything))
    assert back["u"].labels == post["u"].labels and back.missing == {"y": 1}
    new = data | {"y": [0.5, 1]}
    assert str(back.log_predictive(new, seed=0)) == str(post.log_predictive(new, seed=0))


def test_every_public_family_is_listed_and_no_other_is_saved():
    public = {name for name, x in dict(vars(jg)).items() if isinstance(x, type) and issubclass(x, jg.Distribution)}
    assert public - {"Distribution"} <= FAMILIES.keys()

    class Mine(jg.Normal):
        pass

    with pytest.raises(jg.JigoError, match="Mine is not one of jigo's families"):
        pickle.dumps(jg.model(lambda y: jg.observe(y, Mine(0, 1))))


def test_a_quantity_can_be_copied_but_not_pickled():
    @jg.model
    def page(visitors, buyers):
        jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(2, 18))))

    p = jg.fit(page, {"visitors": 20, "buyers": 3})["p"]
    assert copy.deepcopy(p).mean() == pytest.approx(5 / 40)
    with pytest.raises(jg.JigoError, match="Pickle the posterior"):
        pickle.dumps(p)
