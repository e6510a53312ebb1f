"""Formulas and merged cells, as the usual libraries write them."""

import zipfile

import openpyxl
import pytest
import xlsxwriter

import jigo as jg
from jigo.tables import read_table

HEADER = ["region", "n", "k"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xlsx"


def saved(path, rows, *merges):
    book = openpyxl.Workbook()
    book.active.append(["=1+1"])
    sheet = book.create_sheet("data & more")
    for row in rows:
        sheet.append(row)
    for each in merges:
        sheet.merge_cells(each)
    book.save(path)
    return path


def rows_of(path, counts=("n", "k")):
    table = read_table(path, counts=counts, either=["region"])
    keys = table.keys("region")
    return list(zip([keys.labels[x] for x in keys.codes], *map(table.numbers, counts), strict=True))


@pytest.mark.parametrize(
    ("row", "column"), [(["b", 9, "=1+2"], "k"), (['="b"', 9, 3], "region"), (['="b"', "=9", "=3"], "n")]
)
def test_a_formula_with_no_result_is_refused(path, row, column):
    with pytest.raises(jg.JigoError, match=f"line 3, column '{column}' has a formula .* Excel"):
        rows_of(saved(path, [HEADER, ["a", 5, 1], row]))


def test_formulas_in_other_columns_do_no_harm(path):
    assert rows_of(saved(path, [[*HEADER, "rate"], ["a", 5, 1, "=C2/B2"]])) == [("a", 5, 1)]


def test_a_result_of_0_stands_where_the_writer_gave_results(path):
    def written(*results):
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, HEADER)
            for row, result in enumerate(results, 1):
                sheet.write_row(row, 0, ["a", 9])
                sheet.write_formula(row, 2, "=D1", None, result)
        return path

    assert rows_of(written(0, 4)) == [("a", 9, 0), ("a", 9, 4)]
    with pytest.raises(jg.JigoError, match="formula"):
        rows_of(written(0, 0))
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(calculated := path.with_stem("b"), "w") as copy:
        for name in book.namelist():  # a spreadsheet clears this flag when it saves
            copy.writestr(name, book.read(name).replace(b'fullCalcOnLoad="1"', b""))
    assert rows_of(calculated) == [("a", 9, 0)] * 2


def test_a_merged_label_belongs_to_each_row(path):
    rows = [HEADER, ["east", 5, 1], [None, 6, 2], [None, 7, 2], ["west", 8, 3], [None, 9, 4]]
    assert [row[0] for row in rows_of(saved(path, rows, "A2:A4", "A5:A6"))] == ["east"] * 3 + ["west"] * 2


def test_a_header_of_two_rows_under_a_merged_title(path):
    saved(path, [["Sales"], ["region", "Results"], [None, "n", "k"], ["a", 5, 1]], "A1:C1", "A2:A3", "B2:C2")
    with pytest.warns(jg.JigoWarning, match="above the header"):
        assert rows_of(path) == [("a", 5, 1)]
    with pytest.warns(jg.JigoWarning, match="above the header"):
        assert rows_of(path, []) == [("a",)]
    with pytest.raises(jg.JigoError, match="'Results' is merged over several columns"):
        rows_of(path, ["Results"])


def test_cells_merged_only_to_widen_a_column(path):
    saved(path, [["region", "n", None, "k"], ["a", 5, None, 1]], "B1:C1", "B2:C2")
    assert rows_of(path) == [("a", 5, 1)]


@pytest.mark.parametrize(("merge", "counts"), [("B2:B3", ["n"]), ("B2:C2", ["n"]), ("B2:C2", ["k"])])
def test_a_merged_number_is_refused(path, merge, counts):
    with pytest.raises(jg.JigoError, match=r"line 2, .* 5\S* is merged .* Unmerge"):
        rows_of(saved(path, [HEADER, ["a", 5, 1], ["b", 6, 2]], merge), counts)


def test_opendocument(tmp_path):
    def written(*rows):
        spaces = " ".join(f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table"))
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in ("".join(map(cell, HEADER)), *rows))
        with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
            book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            book.writestr("META-INF/manifest.xml", "<manifest/>")
            table = f'<table:table table:name="s">{body}</table:table>'
            book.writestr("content.xml", f"<office:body {spaces}>{table}</office:body>")
        return tmp_path / "a.ods"

    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" office:string-value="{text}" {more}/>'

    first = cell("a", 'table:number-rows-spanned="2"') + cell(5, 'table:number-columns-repeated="2"')
    covered = "<table:covered-table-cell/>" + cell(6)
    assert rows_of(written(first, covered + cell(2))) == [("a", 5, 5), ("a", 6, 2)]
    with pytest.raises(jg.JigoError, match="line 3, column 'k' has a formula"):
        rows_of(written(first, covered + '<table:table-cell table:formula="of:=1+1"/>'))
