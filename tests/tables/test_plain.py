"""A big text file gives the result, the warnings or the error that the reader of small ones does."""

import gzip
import warnings

import numpy as np
import pytest

import jigo as jg
from jigo.storage.updating import adding
from jigo.tables import files, plain, read_table

ROWS = "".join(f"u{at},store {at % 7},{at % 5},{at / 8}\n" for at in range(150))
# Odd lines with which a file still stays on disk, then those with which it need not.
PLAIN = ["", "\n", "\n\n\n", "u, a\t,1,2\n", "u,a\u3000,1,2\n", "u,a,NA,\n", "u,a, Yes , 2 \n", "u,a,1.0,1.234\n"]
PLAIN += ['u,"a,""b""",1,2\n', "u,東京,1,-inf\n", "u,Total Wine,1,2\n", "u,,1,2\n", "u,  ,1,1e3\n"]
ODD = ["u,a,1,$5.25\n", 'u,a,"1,200",2\n', 'u,a,1,"1,234"\n', "u,a,1.000,2\n", "u,a,1_000,2\n", "u,a,３,2\n"]
ODD += ["u,a,1,5%\n", ",,,\n", " \n", '"","","",""\n', "Source: till\n", "u,a,1,2,3\n", "u,a,1,2,\n", "u,a,1\n"]
ODD += ['u, "a",1,2\n', 'u,"a\n\nb",1,2\n', 'u,"a,1,2\n', 'u,"a"b,1,2\n', 'u,5" nail,1,2\n', "u,a,1,2\r\n", "u,a,1,2\r"]
ODD += ["id,store,n,x\n", "u,Subtotal,9,2\n", "Subtotal,a,9,2\n", "u,K\udcf6ln,1,2\n", "K\udcf6ln,a,1,2\n"]
ODD += ["u,a,+nan,2\n", "u,a,1,0x1F\n", "u,a,1,1e\n", "u,a,1,- 2\n", "# a note\n"]


@pytest.fixture(autouse=True)
def short_ends(monkeypatch):
    monkeypatch.setattr(files, "END", 100)
    monkeypatch.setattr(plain, "CHUNK", 1000)


def outcome(path, **how):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            table = read_table(jg.read(path, **how), ["x"], ["store"], ["n"])
        except jg.JigoError as error:
            return str(error)
    keys = table.keys("store", missing=True)
    numbers = [table.numbers(name, missing=True, infinite=True) for name in "nx"]
    return list(keys.labels), keys.codes, *numbers, [str(x.message) for x in caught if x.category is jg.JigoWarning]


def write(path, text):
    content = text.encode(errors="surrogateescape")
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


@pytest.mark.parametrize(("name", "after"), [("a.csv", ROWS), ("a.csv.gz", "")], ids=["within", "last, gzipped"])
@pytest.mark.parametrize("line", PLAIN + ODD, ids=ascii)
def test_an_odd_line(line, name, after, tmp_path, monkeypatch):
    path = write(tmp_path / name, f"id,store,n,x\n{ROWS}{line}{after}")
    expected = outcome(path)
    monkeypatch.setattr(files, "BIG", 0)
    if line in PLAIN:
        monkeypatch.delattr(files, "decoded")
    np.testing.assert_equal(outcome(path), expected)


@pytest.mark.parametrize("how", [{}, {"totals": "keep"}, {"totals": "drop"}, {"decimal": "."}], ids=str)
def test_many_files_keep_their_order(how, tmp_path, monkeypatch):
    for at, line in enumerate(["\n", "u,a,1,$5.25\n", "u,b,1,2\n", "u,c,1,2\n"]):
        write(
            tmp_path / f"{at}.csv", f"id,store,n,x\n{ROWS}{line}{ROWS}".replace("\n", "\r\n" if at % 2 == 0 else "\n")
        )
    write(tmp_path / "4.csv", "x,n,store\n1,2,d\n")
    expected = outcome(tmp_path / "*.csv", **how)
    assert len(expected[1]) == 1204
    monkeypatch.setattr(files, "BIG", 0)
    np.testing.assert_equal(outcome(tmp_path / "*.csv", **how), expected)


@pytest.mark.parametrize("first", [4, 10_000], ids=["rows differ", "rows repeat"])
def test_a_fit_that_counts_rows(first, tmp_path, monkeypatch):
    @jg.model
    def rates(store, bought):
        jg.observe(bought, jg.Bernoulli(jg.prior("p", jg.Beta(1, 1), per=store)[store]))

    for module, name, size in ((files, "BIG", 0), (plain, "FIRST", first), (adding, "MOST_ROWS", 10)):
        monkeypatch.setattr(module, name, size)
    for name in ("a.csv", "b.csv.gz"):
        write(tmp_path / name, "note,store,bought\n" + "Dallas,a,1\n,a ,yes\nx,a,0\nx,b,NA\nx,b,1.0\n" * 50)
    rate = jg.fit(rates, tmp_path / "*")["p"]
    assert [rate[store].distribution for store in "ab"] == [jg.Beta(201, 101), jg.Beta(101, 1)]


@pytest.mark.parametrize("text", ["Title\nx,y\n" + "1,2\n" * 999, "x\n" + "1\n\n2\n" * 999, "x,y\n" + "1,\n,2\n" * 999])
def test_a_file_of_numbers_alone(text, tmp_path, monkeypatch):
    def read():
        with warnings.catch_warnings(record=True, action="always") as caught:
            numbers = read_table(tmp_path / "a.csv", ["x"]).numbers("x", missing=True)
        return numbers, sum(each.category is jg.JigoWarning for each in caught)

    write(tmp_path / "a.csv", text)
    expected = read()
    monkeypatch.setattr(files, "BIG", 0)
    np.testing.assert_equal(read(), expected)
