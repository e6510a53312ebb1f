"""What a column is taken to hold, in every container."""

import csv
import datetime as dt
import json
import random

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jigo as jg
from jigo.tables import Kind, Labels, Reading, Table, comparable, read_table

D, T, UTC = dt.date, dt.datetime, dt.UTC


def as_csv(data, folder):
    with open(path := folder / "a.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(data), *zip(*data.values(), strict=True)])
    return path


def as_json_lines(data, folder):
    lines = (json.dumps(dict(zip(data, row, strict=True))) for row in zip(*data.values(), strict=True))
    (path := folder / "a.jsonl").write_text("\n".join(lines))
    return path


def as_parquet(data, folder):
    pl.DataFrame(data).write_parquet(path := folder / "a.parquet")
    return path


CONTAINERS = {
    "dict": lambda data, _: data,
    "numpy": lambda data, _: {name: [np.str_(x) if isinstance(x, str) else x for x in v] for name, v in data.items()},
    "pandas": lambda data, _: pd.DataFrame(data),
    "polars": lambda data, _: pl.DataFrame(data),
    "arrow": lambda data, _: pa.table(data),
    "lazy": lambda data, _: pl.LazyFrame(data),
    "duckdb": lambda data, _: duckdb.from_arrow(pa.table(data)),
    "csv": as_csv,
    "jsonl": as_json_lines,
    "parquet": as_parquet,
}


@pytest.fixture(params=CONTAINERS)
def held(request, tmp_path):
    def table(cells, like=None, **options):
        data = CONTAINERS[request.param]({"x": cells, "other": [0.5] * len(cells)}, tmp_path)
        return read_table(jg.read(data, **options) if options else data, either=["x"], like={"x": like})

    return table


def column(cells, like=None, **options):
    return Table(jg.read({"x": cells}, **options), ["x"], like={"x": like})


def cells_of(table):
    keys = table.keys("x", missing=True)
    return [None if code < 0 else keys.labels[code] for code in keys.codes]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((x, D(2031, 9, 4)) for x in ("2031-09-04", "2031/9/4", "2031.09.04", "2031. 9. 4.", "２０３１／９／４")),
        *((x, D(2031, 9, 4)) for x in ("4 Sep 2031", "4th of September 2031", "04-SEP-31", "04sep2031", "2031-Sep-04")),
        *((x, D(2031, 9, 4)) for x in ("Sept. 4, 2031", "Thursday, September 4th 2031", " 2031-09-04T00:00 ")),
        *((x, D(2031, 9, 4)) for x in ("2031年9月4日", "2031年09月04日(木)", "令和13年9月4日", "2031년 9월 4일")),
        *((x, D(2031, 7, 1)) for x in ("2031-07", "2031/7", "07/2031", "July 2031", "Jul '31", "2031年7月")),
        *((x, D(2031, 7, 1)) for x in ("2031Q3", "Q3 2031", "2031-Q3")),
        *((x, D(2031, 9, 1)) for x in ("2031-W36", "2031-09-01/2031-09-07")),
        *((x, D(1998, 9, 24)) for x in ("24.09.1998", "9/24/1998", "24-9-1998", "9/24/98", "24 Sep 98")),
        *((x, T(2031, 9, 4, 15, 6)) for x in ("2031-09-04T15:06", "2031/9/4 3:06 PM", "Sep 4, 2031 at 3:06p.m.")),
        *(
            (x, T(2031, 9, 4, 15, 6))
            for x in ("2031年9月4日 15時06分", "2031/9/4 午後3:06", "Thu Sep  4 15:06:00 2031")
        ),
        ("2031/9/4 12:06 AM", T(2031, 9, 4, 0, 6)),
        *((x, T(2031, 9, 4, 6)) for x in ("2031-09-04T06", "2031-09-04 06", "20310904T0600")),
        ("20310904T060007Z", T(2031, 9, 4, 6, 0, 7, tzinfo=UTC)),
        ("2031/9/4 12 pm", T(2031, 9, 4, 12)),
        ("24.09.2031 15:06:07,25", T(2031, 9, 24, 15, 6, 7, 250_000)),
        *((x, T(2031, 9, 4, 6, tzinfo=UTC)) for x in ("2031-09-04T06:00:00Z", "2031-09-04 15:00+09:00")),
        *((x, T(2031, 9, 4, 6, tzinfo=UTC)) for x in ("Thu, 04 Sep 2031 02:30:00 -0330", "2031/9/4 6:00 UTC")),
        ("2031/9/4 15:00 GMT+9", T(2031, 9, 4, 6, tzinfo=UTC)),
    ],
)
def test_a_date_as_people_write_it(text, value):
    kind = Kind.DATES if type(value) is D else Kind.ZONED_TIMES if value.tzinfo else Kind.TIMES
    assert cells_of(column([text, None])) == [value, None]
    assert column([text]).kind("x") == kind


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y", "%m-%d-%Y", "%d.%m.%y", "%m/%d/%y", "%b %d, %Y", "%Y年%m月%d日", "%d/%m/%Y %I:%M %p"]
)
def test_every_container_reads_dates_alike(held, spelling):
    rng = random.Random(spelling)
    times = [T(2019, 11, 20) + dt.timedelta(rng.randrange(200), 60 * rng.randrange(1440)) for _ in range(40)]
    times = [x if "%M" in spelling else T(x.year, x.month, x.day) for x in times]
    table = held([x.strftime(spelling) for x in times] + ["N/A"])
    assert table.kind("x") == (Kind.TIMES if "%M" in spelling else Kind.DATES)
    assert_allclose(
        table.days("x", missing=True), [x.replace(tzinfo=UTC).timestamp() / 86400 for x in times] + [np.nan], 1e-14
    )


@pytest.mark.parametrize(
    "cells",
    [
        ["May", "June", "April"],
        ["Mon", "Tue"],
        ["1-2", "3-4", "5-6"],
        ["10.2.1", "10.2.12", "9.11.20"],
        ["007", "012", "100"],
        ["AB-2031-09", "AB-2031-10"],
        ["4411-01", "4411-02"],
        ["18-24", "25-34", "65+"],
        ["20s", "30s", "40s"],
        ["20代", "30代"],
        ["2009-10", "2010-11", "2011-12", "2012-13"],
        ["1st", "2nd", "3rd", "4th"],
        ["3G", "4G", "5G"],
        ["1A", "1B", "2A", "2B"],
        ["$", "$$", "$$$"],
        ["$0-10", "$10-20"],
        ["EUR42", "EUR43"],
        ["09:00", "10:00"],
        ["north", "south", "2031-09-04"],
    ],
)
def test_what_only_looks_like_a_date_or_a_number_is_a_label(held, cells):
    table = held(cells)
    assert table.kind("x") == Kind.LABELS
    assert cells_of(table) == cells


def test_day_and_month_that_cannot_be_told_apart(held):
    cells = ["01/02/2031", "01/03/2031", "01/04/2031"]
    with pytest.raises(jg.JigoError, match=r"'01/02/2031'.*2031-02-01.*dates='dmy'.*2031-01-02.*--dates mdy"):
        held(cells).kind("x")
    assert cells_of(held(cells, dates="dmy")) == [D(2031, month, 1) for month in (2, 3, 4)]
    assert cells_of(held(cells, dates="mdy")) == [D(2031, 1, day) for day in (2, 3, 4)]
    assert cells_of(held(cells)) == cells  # as a key, it needs no meaning
    assert held([*cells, "25/04/2031"], dates="text").kind("x") == Kind.LABELS


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2031/9/4", "2031/9/5", "soon", "2031/9/6"], "row 2: 'soon' is not a date"),
        (["2031-02-27", "2031-02-28", "2031-02-29"], "'2031-02-29' is not a date"),
        (["2031-02-27", "2031-02-28", "2031-03"], "'2031-03' and"),
        (["13/01/2031", "02/03/2031", "01/14/2031"], "'01/14/2031' is no date in the order 'dmy', which '13/01/2031'"),
        (["2031/9/4 10:00 EST", "2031/9/4 11:00 EST"], "EST' is not a date"),
        (["2031-09-04T10:00Z", "2031-09-04T11:00"], "time zone in every row"),
        (["4. März 2031", "5. März 2031"], "März 2031' is not a date"),
        (["Jan-31", "Feb-31"], "a month of 2031, or a day"),
        (["14 Mar 55", "2 May 71"], "1955 or 2055"),
        (["24/04/01", "24/05/01", "24/06/01", "25/01/01"], "dates='ymd'"),
        (["26/01/13", "26/01/14", "26/01/15"], "dates='ymd'"),
        (["5 kg", "7.5 kg"], "unit 'kg'"),
        (["500g", "1kg", "2kg"], "unit 'k?g'"),
        (["12%", "7 %"], "unit '%'"),
        (["5", "6", "7 kg"], "unit 'kg'"),
        (["2 boxes", "7 boxes"], "unit 'boxes'"),
        (["31歳", "45歳"], "unit '歳'"),
        (["$1.2M", "$3M"], "unit 'M'"),
        (["0:41:07", "1:02:55"], "durations or times of day"),
    ],
)
def test_what_is_of_no_sure_kind_is_refused(cells, message):
    with pytest.raises(jg.JigoError, match=message):
        column(cells).kind("x")


def test_a_stray_cell_or_a_unit_in_any_container(held):
    with pytest.raises(jg.JigoError, match="'tbc'"):
        held([f"{day} Oct 2031" for day in range(1, 30)] + ["tbc"]).kind("x")
    with pytest.raises(jg.JigoError, match="unit 'ml'"):
        held(["330 ml", "500 ml"]).kind("x")
    assert cells_of(held(["330 ml", "500 ml"])) == ["330 ml", "500 ml"]


def test_a_later_table_is_read_as_the_first(held):
    first = Reading(**held(["03.01.2031", "20.01.2031"]).reading("x").plain())
    assert cells_of(held(["04.02.2031"], first)) == [D(2031, 2, 4)]
    assert cells_of(held(["2031-02-04"], first)) == [D(2031, 2, 4)]
    for cells, message in ((["04/02/2031"], "told apart"), (["02.14.2031"], "as in the fit"), (["no"], "held dates")):
        with pytest.raises(jg.JigoError, match=message):
            held(cells, first).days("x")
    assert cells_of(held(["02.14.2031"], first, dates="mdy")) == [D(2031, 2, 14)]
    assert cells_of(held(["2031-02-04"], Labels(["2031-02-03"]))) == ["2031-02-04"]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (["2031-09-04T10:00+02:00"], ["2031-09-04 10:00"]),
        (pd.to_datetime(["2031-09-04"]).tz_localize("Asia/Tokyo"), np.array(["2031-09-05"], "datetime64[D]")),
        ([T(2031, 9, 4, 10)], ["2031-09-04T10:00Z"]),
        ([D(2031, 9, 4)], pl.Series([T(2031, 9, 4, tzinfo=UTC)])),
    ],
)
def test_zoned_and_unzoned_times_never_mix(first, later):
    for read in (Table.days, Table.keys):
        with pytest.raises(jg.JigoError, match="zone"):
            read(column(later, column(first).reading("x")), "x")


def test_zoned_times_count_the_hours_that_passed():
    hours = pd.date_range("2031-03-30 00:00", periods=4, freq="h", tz="Europe/Berlin")  # over a clock change
    for cells in (hours, pl.Series(hours), pa.array(hours), [x.isoformat() for x in hours]):
        assert column(cells).kind("x") == Kind.ZONED_TIMES
        assert_allclose(24 * np.diff(column(cells).days("x")), 1)


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h"])
def test_a_period_is_its_start(frequency):
    periods = pd.period_range("2030-11-05 03:00", periods=3, freq=frequency)
    for cells in (periods, list(periods)):
        assert column(cells).kind("x").is_time
        labels = column(cells).keys("x").labels
        assert [pd.Timestamp(x) for x in labels] == list(periods.start_time)
        assert [labels.position(periods[1]), labels.position(str(periods[2]))] == [1, 2]
    assert cells_of(column(periods, Labels([str(periods[0])]))) == list(map(str, periods))


def test_durations_count_days_and_are_nothing_else():
    spans = [dt.timedelta(2, 21600), None, dt.timedelta(hours=-12)]
    texts = [["2 days 06:00:00", "NaT", "-1 days +12:00:00"], ["54:00:00", "", "-1 day, 12:00:00"]]
    for cells in (spans, pd.Series(spans), pl.Series(spans), pa.array(spans), *texts):
        assert column(cells).kind("x") == Kind.DURATIONS
        assert_array_equal(column(cells).days("x", missing=True), [2.25, np.nan, -0.5])
    for read in (Table.numbers, Table.keys):
        with pytest.raises(jg.JigoError, match="by a unit"):
            read(column(spans), "x", missing=True)
    with pytest.raises(jg.JigoError, match="no fixed length"):
        column(np.array([1], "timedelta64[M]")).days("x")
    with pytest.raises(jg.JigoError, match="held dates"):
        column(spans, Reading(Kind.DATES)).days("x", missing=True)


def test_digits_in_place_of_a_date_are_refused():
    with pytest.raises(jg.JigoError, match="20310904"):
        column([20310904], Reading(Kind.DATES)).days("x")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$2,318.50", "-$4.25", "($7.10)", "$-3", "$(8)", " $ 9 ", "12"], [2318.5, -4.25, -7.1, -3, -8, 9, 12]),
        (["¥3,400", "￥980", "2,500円", "▲300円", "\\1,100"], [3400, 980, 2500, -300, 1100]),
        (["2.318,50 €", "-4,25\u00a0€", "1.100 €", "EUR 7"], [2318.5, -4.25, 1100, 7]),
        (["R$ 2.318,50", "R$ 7"], [2318.5, 7]),
        (["CHF 2'318.50", "CHF 4.25-"], [2318.5, -4.25]),
        (["₹2,31,850", "₹700"], [231850, 700]),
        (["£1,250", "N/A"], [1250, np.nan]),
        (["1.5", "2", "-3e2"], [1.5, 2, -300]),
    ],
)
def test_money_and_other_written_numbers(held, cells, values):
    table = held(cells)
    assert table.kind("x") == Kind.NUMBERS
    assert_array_equal(table.numbers("x", missing=True), values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$3.50", "€4.50"], "'€4.50' is in €, but other cells are in \\$"),
        (["€1,250", "€3"], "decimal=','"),
        (["1.250 €", "3 €"], "decimal=','"),
        (["$3.50", "$4.50", "$5.25", "free"], "'free' is not a number"),
        (["$3.50", "$4.50", "($5.25"], "is not a number"),
    ],
)
def test_money_in_doubt_is_refused(held, cells, message):
    with pytest.raises(jg.JigoError, match=message):
        held(cells).numbers("x")


def test_the_decimal_mark_is_given_or_shown_by_another_column(held):
    assert_array_equal(held(["€1,250", "€3"], decimal=",").numbers("x"), [1.25, 3])
    assert_array_equal(Table({"x": ["1.250", "3"], "y": ["0,5", "2"]}, ["x", "y"]).numbers("x"), [1250, 3])


def test_a_later_table_keeps_the_currency():
    with pytest.raises(jg.JigoError, match="was in £"):
        column(["$4"], column(["£3"]).reading("x")).numbers("x")


@pytest.mark.parametrize(
    "cells",
    [
        pd.Categorical(range(900)),
        pd.Categorical(["1.5", "2.5"]),
        pd.Categorical(["2031-09-04"]),
        pl.Series(["1.5", "2.5"], dtype=pl.Categorical),
        pa.array([3, 4]).dictionary_encode(),
        ["1", "2", "3"],
    ],
)
def test_what_was_made_a_category_is_one(cells):
    assert column(cells).kind("x") == Kind.LABELS


@pytest.mark.parametrize("other", ["SAN JOSE", "san jose", "San  Jose", "SanJose", "Ｓan Jose"])
def test_labels_that_look_alike(held, other):
    cells = [other, "Lima", "San Jose", other]
    with pytest.raises(jg.JigoError, match=f"'San Jose' and '{other}'.*labels='merge'.*--labels keep"):
        held(cells).keys("x")
    assert cells_of(held(cells, labels="merge")) == ["San Jose", "Lima", "San Jose", "San Jose"]
    assert cells_of(held(cells, labels="keep")) == cells
    assert cells_of(held(["San Jose"], Labels([other]), labels="merge")) == [other]
    assert cells_of(held(cells, Labels(["San Jose", other]))) == cells


def test_a_merge_needs_one_label_to_merge_with():
    with pytest.raises(jg.JigoError, match="'AA' and 'aa'"):
        column(["Aa"], Labels(["AA", "aa"]), labels="merge").keys("x")


def test_a_categorical_keeps_its_order_when_merged():
    cells = pd.Categorical(["low", "High", "HIGH"], ["low", "HIGH", "High", "top"])
    assert column(cells, labels="merge").keys("x").labels == ["low", "High", "top"]
    assert column(cells[:2]).keys("x").labels == ["low", "HIGH", "High", "top"]  # no row has the other spelling


def test_rows_that_are_left_out_are_not_judged(held):
    table = held(["4 Sep 2031", "never", "5 Sep 2031"]).taken(np.array([True, False, True]))
    assert (table.kind("x"), cells_of(table)) == (Kind.DATES, [D(2031, 9, 4), D(2031, 9, 5)])


def test_a_literal_is_read_as_its_column():
    dates, zoned = column(["03/01/2031", "20/01/2031"]).reading("x"), Reading(Kind.ZONED_TIMES)
    assert {comparable(x, dates, "x") for x in ("04/02/2031", "2031-02-04", "4 Feb 2031")} == {T(2031, 2, 4)}
    assert comparable("2031-02-04 09:00+09:00", zoned, "x") == T(2031, 2, 4, tzinfo=UTC)
    for literal, reading, message in (
        ("2031-02-04", zoned, "which zone"),
        ("2031-02-04T00:00Z", dates, "Leave out the zone"),
        ("04/02/2031", Reading(Kind.DATES), "told apart"),
        (3, dates, "like with like"),
    ):
        with pytest.raises(jg.JigoError, match=message):
            comparable(literal, reading, "x")


def test_a_month_does_not_name_one_of_its_days():
    assert Labels([D(2031, 9, 1), D(2031, 9, 2)]).position("2031-09") is None
    assert Labels([D(2031, 9, 1), D(2031, 10, 1)]).position("2031-09") == 0


def test_options_are_checked():
    for data, options in (({"x": [1]}, {"dates": "dm"}), ({"x": [1]}, {"sheet": "a"}), (3, {"labels": "keep"})):
        with pytest.raises(jg.JigoError):
            jg.read(data, **options)
    with pytest.raises(jg.JigoError, match="2 columns named 'x'"):
        Table(jg.read(pd.DataFrame([[1, 2]], columns=["x", "x"])), ["x"])
