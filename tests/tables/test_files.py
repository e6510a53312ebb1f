"""Files as people save them, against the values that were typed."""

import datetime as dt
import json
import zipfile

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import jigo as jg
from jigo.tables import read_table

CLEAN = "store,visitors,spend\n007,1200,1234.5\nNA,35,0.25\nMünchen,900,7\n"
ROWS = [("007", 1200, 1234.5), ("NA", 35, 0.25), ("München", 900, 7)]
NAMES = ("store", "visitors", "spend")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


def rows_of(path, content=None, **how):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(jg.read(path, **how), ["spend"], ["store"], ["visitors"])
    keys = table.keys("store")
    return list(
        zip([keys.labels[x] for x in keys.codes], table.numbers("visitors"), table.numbers("spend"), strict=True)
    )


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(each) for each in ("utf-8", "utf-8-sig")),
        *(CLEAN.replace("\n", each) for each in ("\r\n", "\r", ",\n")),
        *(CLEAN.replace(",", each) for each in ("\t", ";", ", ")),
        CLEAN.replace("ü", "u\u0308").replace("store,visitors", " Store ,VISITORS").replace("35", "３５") + "\n,,\n",
        CLEAN.replace("1200,1234.5", '"1,200","1,234.5"'),
        "store;visitors;spend\n007;1.200;1.234,5\nNA;35;0,25\nMünchen;900;7\n",
        "store;visitors;spend\n007;1\u00a0200;1 234,5\nNA;35;0,25\nMünchen;900;7\n",
    ],
)
def test_a_saved_file_reads_as_a_clean_one(content, path):
    assert rows_of(path, content) == ROWS


WESTERN = "São Paulo,Málaga,Bär,Zürich,Mon–Fri,ÅRHUS,CONCEIÇÃO,Conceição,Straße,McDonald’s,l’étang,Škoda,20°C,Écully"
JAPANESE = "東京,大阪,札幌,渋谷,男,A店,1月,はい,テスト,ﾄｳｷｮｳ,檜原,iPhone無料,京都,千葉,東"


@pytest.mark.parametrize("label", [*WESTERN.split(","), *JAPANESE.split(","), "да", "€10", "+AGE-", "~{x~}"])
def test_utf8_is_read_as_it_is(label, path):
    assert rows_of(path, CLEAN.replace("München", label))[2][0] == label


@pytest.mark.parametrize("repeats", [1, 300])
@pytest.mark.parametrize(
    ("labels", "encoding", "name"),
    [
        *(([each], "cp1252", "Windows-1252") for each in WESTERN.split(",")),
        *((each.split(), "cp932", "Shift_JIS") for each in ("男 女", "東京 大阪", "はい いいえ", "A店 B店", "渋谷")),
        (["München", "東京"], "utf-16", "UTF-16"),
        (["a"], "utf-16", "UTF-16"),
    ],
)
def test_another_encoding_is_read_and_named(labels, encoding, name, repeats, path):
    text = "store,visitors,spend\n" + "".join(f"{label},1,2\n" for label in labels) * repeats
    with pytest.warns(jg.JigoWarning, match=f"as {name}.*encoding='{encoding}'"):
        assert [row[0] for row in rows_of(path, text.encode(encoding))] == labels * repeats


def test_an_encoding_that_is_given_is_used_in_silence(path):
    assert rows_of(path, CLEAN.replace("München", "Омск").encode("cp1251"), encoding="cp1251")[2][0] == "Омск"
    with pytest.raises(jg.JigoError, match="not text in utf-8"):
        rows_of(path, encoding="utf-8")


def test_bytes_that_are_no_text_are_refused(path):
    with pytest.raises(jg.JigoError, match="not text"):
        rows_of(path, np.random.default_rng(0).bytes(5000))


def test_skipped_lines_are_counted(path):
    with pytest.warns(jg.JigoWarning, match="Read 3 rows .* 2 lines above the header and 2 empty rows"):
        assert rows_of(path, "Spend, by store\n\n" + CLEAN.replace("NA", ",,\n \nNA")) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("store;visitors;spend\na;5;2\nb;6;1.234\n", r"line 3, column 'spend': '1.234' could be either.*--decimal"),
        ('store,visitors,spend\na,5,"1,234"\n', r"line 2, column 'spend': '1,234' could be either"),
        ("store\tvisitors\tspend\na\t1.000\t2\n", r"line 2, column 'visitors': '1.000' could be either"),
        ("store;visitors;spend\na;5;1.5\nb;6;2,5\n", r"line 3, column 'spend': '2,5' is no number where"),
        ('store,visitors,spend\n"a\nb",5,1\n\nc,6,5%\n', r"line 5, column 'spend': '5%' is not a number"),
        (CLEAN + "b,1,000,2\n", "line 5 has 4 cells, but the header has 3"),
        (CLEAN + "Source: till\n", "line 5 has 1 cell,"),
        (CLEAN + '"b,1,2\nc,1,2\n', "line 5: .* quotes"),
        (CLEAN + "All,2135,1241.75\n", r"line 5, column 'store': 'All' .* sum .* 'visitors'.*--totals drop"),
        (CLEAN.replace("007", ",2135,\n007"), r"line 2, column 'store': '' looks like a row of totals"),
        (CLEAN + "Total,2000,1\n", "'Total' looks like a row of totals"),
        (CLEAN.replace("spend", "spend,spend"), "2 columns named 'spend'"),
        (CLEAN.replace("spend", "spent"), "no column 'spend'. Did you mean 'spent'"),
        ("", "is empty"),
    ],
)
def test_a_refusal_names_the_cause_and_the_place(content, message, path):
    with pytest.raises(jg.JigoError, match=message):
        rows_of(path, content)


def test_each_ambiguity_has_a_way_on(path):
    text = "store;visitors;spend\na;1,000;1.234\n"
    assert rows_of(path, text, decimal=".") == [("a", 1000, 1.234)]
    assert rows_of(path, text.replace("1,000", "1.000"), decimal=",") == [("a", 1000, 1234)]
    assert rows_of(path, CLEAN + "All,2135,3\n", totals="keep") == [*ROWS, ("All", 2135, 3)]
    with pytest.warns(jg.JigoWarning, match=r"1 row of totals \(line 5\)"):
        assert rows_of(path, totals="drop") == ROWS
    assert len(rows_of(path, CLEAN + "NA,2135,3\n")) == 4  # no label of its own
    assert len(rows_of(path, "store,visitors,spend\na,0,0\nb,1,1\nc,1,1\n")) == 3  # one other is no sum


def test_a_model_says_which_columns_are_counts(path):
    @jg.model
    def rate(visitors, buyers):
        jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(1, 1))))

    path.write_text('visitors,buyers\n"2,000","1,000"\n1,Yes\n1,FALSE\n1,no\n')
    assert jg.fit(rate, path)["p"].distribution == jg.Beta(1002, 1003)


def test_columns_of_no_stated_kind(path):
    path.write_text("id,x,kind,dirty\n007,1.5,a,1\n12,NA,b,2\n13,2,7,oops\n")
    table = read_table(path, either=["id", "x", "kind", "z"], optional=["z"])
    assert (list(table.keys("id").labels), list(table.keys("kind").labels)) == (["007", "12", "13"], ["7", "a", "b"])
    np.testing.assert_equal(table.numbers("x", missing=True), [1.5, np.nan, 2])
    with pytest.raises(jg.JigoError, match="line 4, column 'dirty'"):
        read_table(path, either=["dirty"])


def workbook(path, sheets):
    """As OpenDocument, the shortest of calamine's formats to write by hand."""

    def cell(x):
        kind, key = ("string", "string-value") if isinstance(x, str) else ("float", "value")
        kind, key = ("date", "date-value") if isinstance(x, dt.date) else (kind, key)
        return f'<table:table-cell office:value-type="{kind}" office:{key}="{x}"/>'

    def table(name, rows):
        body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{body}</table:table>'

    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f"<office:body>{''.join(table(*each) for each in sheets.items())}</office:body>")
    return path


def test_workbooks_json_lines_and_parquet(tmp_path):
    path, day = tmp_path / "a.ods", dt.date(2024, 1, 31)
    assert rows_of(workbook(path, {"notes": [["hello"]], "data": [NAMES, *ROWS]})) == ROWS
    with pytest.raises(jg.JigoError, match="--sheet one"):
        rows_of(workbook(path, {"one": [NAMES, (day, 1, 1.234)], "two": [NAMES, (7, "1,000", 1)]}))
    assert rows_of(path, sheet="one") + rows_of(path, sheet="two") == [(day, 1, 1.234), (7, 1000, 1)]
    with pytest.raises(jg.JigoError, match="cannot be read as a workbook"):
        rows_of(tmp_path / "a.xlsx", CLEAN)
    records = [dict(zip(("Store", *NAMES[1:]), row, strict=True)) for row in ROWS]
    assert rows_of(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records))) == ROWS
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    assert rows_of(tmp_path / "a.parquet") == ROWS


def test_negatives_and_error_cells_as_accounts_have_them(path):
    path.write_text('x,y\n(12.75),1\n12.75-,1\n"(1,200.50)",1\n▲3,1\n#DIV/0!,1\n#N/A,1\n\u200e7,1\n', encoding="utf-8")
    found = read_table(path, either=["x"]).numbers("x", missing=True)
    np.testing.assert_equal(found, [-12.75, -12.75, -1200.5, -3, np.nan, np.nan, 7])


@pytest.mark.parametrize("cells", [["(1)", "(2)", "(3)"], ["18-24", "25-64", "65-"]])
def test_labels_that_look_like_such_negatives(cells):
    assert read_table({"x": cells}, either=["x"]).kind("x") == "labels"


@pytest.mark.parametrize("unseen", ["\u200b", "\ufeff", "\xad", "\x07", "\0", "\x1b[0m", "\u202c"])
def test_labels_that_differ_in_characters_that_cannot_be_seen(unseen):
    data = {"shop": [f"Nara{unseen}", "Kobe", "Nara"]}
    with pytest.raises(jg.JigoError, match="labels='merge'"):
        read_table(data, keys=["shop"]).keys("shop")
    assert read_table(jg.read(data, labels="merge"), keys=["shop"]).keys("shop").labels == ["Kobe", "Nara"]


@pytest.mark.parametrize(("cells", "line"), [(["2026-01-03", "2026-01-04", "soon"], 5), (["4 kg", "5 kg", "6 kg"], 3)])
def test_a_faulty_date_or_a_unit_is_given_by_its_line(cells, line, path):
    path.write_text("y,x\n,3\n" + "".join(f"{y},{x}\n" for y, x in enumerate(cells)))
    with pytest.raises(jg.JigoError, match=rf"line {line} of .*a\.csv"):
        jg.regress("y ~ x", path)


@pytest.mark.parametrize(("cells", "problem"), [(["(5%)", "(3%)", "2%"], "unit '%'"), (["1 Apr", "2 Apr"], "no year")])
def test_text_that_is_no_category(cells, problem):
    with pytest.raises(jg.JigoError, match=problem):
        read_table({"x": cells}, either=["x"]).kind("x")


@pytest.mark.parametrize("day", [2026, 46025, 20260103])
def test_a_number_that_was_meant_as_a_date_is_no_count_of_days(day):
    fit = jg.regress("y ~ day", {"y": [1, 3, 2, 5], "day": [f"2026-01-0{x}" for x in range(1, 5)]})
    with pytest.raises(jg.JigoError, match="no date"):
        fit.predict({"day": day})
