"""The models, tables and shorthands that the calls of the feature benchmark can name."""

import contextlib
import io
import shlex
import zipfile
from pathlib import Path

import numpy as np

import jigo as jg


def rate(trials, wins):
    jg.observe(wins, jg.Binomial(trials, jg.prior("a", jg.Beta(1, 1))))


def rates(g, trials, wins):
    jg.observe(wins, jg.Binomial(trials, jg.prior("a", jg.Beta(1, 1), per=g)[g]))


def hierarchy(g, x, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 5)), jg.prior("tau", jg.HalfNormal(1))), per=g)
    jg.observe(y, jg.Normal(a[g] + jg.prior("b", jg.Normal(0, 2)) * x, jg.prior("sigma", jg.HalfNormal(1))))


def counts(x, z, k):
    a, b, c = (jg.prior(name, jg.Normal(0, 2)) for name in "abc")
    jg.observe(k, jg.NegativeBinomial(mean=jg.exp(a + b * x + c * z), dispersion=jg.prior("d", jg.LogNormal(1, 1))))


def robust(x, y):
    a, b = (jg.prior(name, jg.Normal(0, 5)) for name in "ab")
    jg.observe(y, jg.StudentT(4, a + b * x, jg.prior("sigma", jg.HalfNormal(1))))


def steps(g, y):
    """Every process, with known spreads."""
    time, start = jg.timeline(g), jg.Normal(0, 5)
    processes = {
        "a": jg.GaussianRandomWalk(0.5, start=start),
        "season": jg.Seasonal(4, 0.1, start=start),
        "ar": jg.AR([0.5, 0.2], 0.3),
        "rough": jg.GaussianProcess(jg.Matern(0.3, 5)),
        "smooth": jg.GaussianProcess(jg.SquaredExponential(0.3, 5)),
        "own": jg.ZeroSumNormal(0.3),
        "near": jg.ICAR([(0, 1), (1, 2)], 0.3),
    }
    mean = sum(jg.prior(name, each, per=time)[g] for name, each in processes.items())
    for name, basis in {"curve": jg.spline(g), "cycle": jg.fourier(g, 7, 2)}.items():
        mean = mean + basis @ jg.prior(name, jg.Normal(0, 1), per=basis.columns)
    jg.observe(y, jg.Normal(mean, 1))


def recurrent(t, x, y):
    """Two hidden states, a stock that carries over, and a response that feeds its own future."""
    time = jg.timeline(t)
    chain = jg.Process(jg.Bernoulli(0.5), lambda before: jg.Bernoulli(0.1 + 0.8 * before))
    decay, a = jg.prior("decay", jg.Beta(2, 2)), jg.prior("a", jg.Normal(3, 1))
    stock = jg.scan(lambda before, now: decay * before + now, 0, x.per(time), along=time)
    past = 0.1 * jg.lag(y.per(time), along=time, fill=0) + 1e-3 * jg.cumsum(x.per(time), along=time)
    jg.observe(y, jg.Normal(a + (stock + past + jg.prior("state", chain, per=time))[t], 1))


def survival(x, z, wins):
    life = jg.LogNormal(
        jg.prior("a", jg.Normal(2, 1)) + jg.prior("b", jg.Normal(0, 1)) * x, jg.prior("s", jg.HalfNormal(1))
    )
    jg.observe(wins, jg.Censored(life, right=(z > 0.5) | (wins < 1)))


def imputing(x, y):
    jg.observe(x, jg.Normal(0, 1))
    mean = jg.prior("a", jg.Normal(0, 5)) + jg.prior("b", jg.Normal(0, 5)) * x
    jg.observe(y, jg.Normal(mean, jg.prior("sigma", jg.HalfNormal(1))))


def by_size(g, size, y):
    jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(jg.prior("b", jg.Normal(0, 1)) * size.per(g), 3), per=g)[g], 1))


def statements(arm, x, y):
    """Every way to say something in a model."""
    b = jg.prior("b", jg.Normal(0, 2), per=jg.plate("term", ["x", "z"]))
    slip = jg.prior("slip", jg.Normal(0, jg.table({"A": 0.5, "B": 1})[arm]), per=jg.rows)
    a = jg.derived("a", jg.logistic(b["x"]))
    bend = jg.where(x > 0, jg.sqrt(jg.maximum(x, 0)), jg.log(jg.exp(jg.minimum(x, 0)) + 1))
    jg.observe(y, jg.Normal(3 + a * bend + b["z"] * jg.column("z") + slip, 1))
    jg.factor("penalty", -(b["z"] ** 4))


def table(size, seed=0):
    """About 20 rows for each group."""
    rng, groups = np.random.default_rng([size, seed]), max(size // 20, 4)
    g, (x, z, noise) = np.arange(size) % groups, rng.normal(size=(3, size))
    effect = rng.normal(0, 0.5, groups)[g]
    wins, k = rng.binomial(50, 1 / (1 + np.exp(1.5 - effect))), rng.poisson(np.exp(1 + 0.3 * x + effect))
    arm = np.where(rng.random(size) < 0.5, "A", "B")
    y, trials = 3 + effect + x + noise, np.full(size, 50)
    return {"g": g, "t": np.arange(size), "x": x, "z": z, "y": y, "trials": trials, "wins": wins, "k": k, "arm": arm}


def shops(size):
    """Series of 100 steps."""
    rng, (g, t) = np.random.default_rng(size), np.divmod(np.arange(max(size // 100, 1) * 100), 100)
    return {"g": g, "t": t, "k": rng.poisson(np.exp(2 + np.sin(g) + rng.normal(0, 0.03, 100).cumsum()[t]))}


def write_csv(columns, path):
    np.savetxt(path, np.column_stack(list(columns.values())), "%s", ",", header=",".join(columns), comments="")


def write_excel(columns, path):
    """The least that makes a workbook, as no dependency writes one."""

    def cell(x):
        return f'<c t="inlineStr"><is><t>{x}</t></is></c>' if isinstance(x, str) else f"<c><v>{x}</v></c>"

    rows = [list(columns), *zip(*(each.tolist() for each in columns.values()), strict=True)]
    cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'.format
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link(kind, "officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link(kind, "worksheet", "sheet.xml"))
        sheets = '<sheets><sheet name="data" sheetId="1" r:id="r"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}">{sheets}</workbook>')
        book.writestr("xl/sheet.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")


def jigo(line):
    from jigo.cli import main

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as told:
        if main(shlex.split(line)):
            raise jg.JigoError(told.getvalue())


def ask(family):
    """Draws, density, cdf and quantile of a batch, as far as its family has them."""
    x = family.sample(seed=1) if family.proper else 0.0
    family.logpdf(x)
    if family.proper and not family.rank:
        family.cdf(x)
        family.quantile(0.9)


class Names(dict):
    """What the calls can name at one size. `new` is a fresh prediction, so that no call rides on another's draws."""

    def __init__(self, size, subject):
        data, (u, v) = table(size), np.random.default_rng(size).uniform(1, 9, (2, size))
        super().__init__(globals(), n=size, data=data, more=table(20, 1), u=u, v=v, fit=self.fit)
        if subject in ("commands", "tables"):
            write_csv(data, "t.csv")
            write_csv(self["more"], "more.csv")
            write_csv(shops(size), "shops.csv")
            Path("m.py").write_text(
                "import jigo as jg\n@jg.model\ndef m(k): jg.observe(k, jg.Poisson(jg.prior('a', jg.Gamma(1, rate=1))))"
            )
        if subject == "tables":
            import pandas
            import polars

            self.update(in_pandas=pandas.DataFrame(data), in_polars=polars.DataFrame(data))
            self["in_polars"].write_parquet("t.parquet")
            self["in_polars"].write_ndjson("t.jsonl")
            write_excel(data, "t.xlsx")

    def fit(self, function, data=None, **options):
        model = jg.model(function)
        self.setdefault("model", model)
        return jg.fit(model, self["data"] if data is None else data, seed=1, **options)

    def __missing__(self, name):
        if name == "new":
            return self["post"].predict(self["data"], seed=1)[self["model"].responses[0]]
        if name == "a":
            return self["post"]["a"]
        raise KeyError(name)
