"""Ambiguous and damaged files, folders and pipes, the reading options, splits and `inspect`."""

import gzip
import random
import resource
from datetime import date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from harness import query, run_csv, tickrank
from test_file_layouts import AT, DAY, ns, read, save

SCALAR = ("-i", "_x=close", "--device", "scalar")


def refusal(path, *options, status=1):
    return tickrank("run", path, *SCALAR, *options, status=status).stderr


def closes(path, *options):
    return [row[2] for row in read(path, *options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Data","Último","Var%"\n"14.03.2024","141.264","0,21%"', 141264),
        ("time,price\n2024-03-14,141.264", 141.264),
        ('date,close\n2024-03-14,"141,264"', 141264),
        ('time,price,conditions\n1710426600,150.125,"12,37"', 150.125),
        ("Datum;Schluss\n14.03.2024;141,264", 141.264),
        ('date,close,volume\n2024-03-14,"141,264","1.500"', 141.264),
        ("date;close\n2024-03-14;(3,50)", -3.5),
        ("date;close\n2024-03-14;−1,5E-3", -0.0015),
    ],
)
def test_the_decimal_mark_follows_the_evidence(tmp_path, text, expected):
    assert closes(save(tmp_path, text)) == [expected]


def test_evidence_may_come_last(tmp_path):
    rows = [f"03/02/2024 {i // 3600:02}:{i // 60 % 60:02}:{i % 60:02};1.500" for i in range(30000)]
    path = save(tmp_path, "\n".join(["time;price", *rows, "13/02/2024 00:00:00;999,5"]))
    assert read(path)[0] == (ns("2024-02-03T00:00:00"), "X", 1500, None)


def test_evidence_may_come_from_a_file_of_the_same_layout(tmp_path):
    save(tmp_path, "date;close\n03/04/2024;1,500", "A.csv")
    save(tmp_path, "date;close\n03/14/2024;2,5", "B.csv")
    assert read(tmp_path, fields=["close"]) == [
        (ns("2024-03-04T00:00:00"), "A", 1.5),
        (DAY, "B", 2.5),
    ]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("date;close\n2024-03-14;141,264", "--decimal comma", (DAY, "X", 141.264)),
        ("Data;Último\n14.03.2024;141.264", "--decimal comma", (DAY, "X", 141264)),
        ("date,close\n03/04/2024,5", "--date-order mdy", (ns("2024-03-04T00:00:00"), "X", 5)),
        ("date,close\n24/03/14,5\n24/03/15,6", "--date-order ymd", (DAY, "X", 5)),
        ("date,close\n200103,5", "--date-order ymd", (ns("2020-01-03T00:00:00"), "X", 5)),
        ("time,close\n45365,5", "--time-unit excel", (DAY, "X", 5)),
        ("date,time,price\n2024-03-14,52200000,5", "--time-unit ms", (AT, "X", 5)),
        ("date,Close (bid),Close (ask)\n2024-03-14,5,6", "--columns close=3", (DAY, "X", 6)),
        ("wann,was,wert\n2024-03-14,A,5", "--columns symbol=was,price=Wert", (DAY, "A", 5)),
        ("7,A,EQ,5,2024-03-14,14:30", "--columns symbol=2+3,price=4,time=5+6", (AT, "A.EQ", 5)),
        ("7,A,5,1710426600", "--columns -,symbol,price,time", (AT, "A", 5)),
        ("date,open,volume\n2024-03-14,5,7", "--columns close=open", (DAY, "X", 5)),
        ("date,a,b,c,d\n" + "2024-03-14,50,52,49,51\n" * 3, "--format wide", (DAY, "a", 50)),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, text, options, expected):
    path = save(tmp_path, text)
    assert options.split()[0] in refusal(path)
    assert read(path, *options.split(), fields=["close"])[0] == expected


def test_epoch_units_may_change_and_may_straddle_1970(tmp_path):
    times = [
        "1710426600",
        "1710426600.5",
        "1710426601000",
        "1710426602000000",
        "1710426603000000007",
    ]
    path = save(tmp_path, "time,price\n" + "".join(f"{time},1\n" for time in times))
    offsets = [0, 5 * 10**8, 10**9, 2 * 10**9, 3 * 10**9 + 7]
    assert [row[0] for row in read(path)] == [AT + offset for offset in offsets]
    path = save(tmp_path, "date,close\n-252374400000,1\n864000000,1\n1710426600000,1")
    assert [row[0] // 10**6 for row in read(path)] == [-252374400000, 864000000, 1710426600000]


def test_local_times_follow_daylight_saving(tmp_path):
    path = save(tmp_path, "time,price\n2024-03-10 01:59:59,1\n2024-03-10 03:00:00,2\n")
    times = [row[0] for row in read(path, "--tz", "America/New_York")]
    assert times == [ns("2024-03-10T06:59:59"), ns("2024-03-10T07:00:00")]


@pytest.mark.parametrize("form", ["s", "s.", "ms", "ns", "local", "offset", "trimmed", "dotted"])
def test_dense_times_match_the_standard_library(tmp_path, form):
    """Neighbouring times take a shortcut. Lord Howe moves its clocks by half an hour."""
    zone = ZoneInfo("Australia/Lord_Howe")
    digits = {"s": 0, "s.": 4, "ms": 3, "local": 0, "trimmed": 2, "dotted": 3}.get(form, 9)
    generator = random.Random(form)
    start = ns("2024-10-05T11:00:00")
    times = sorted(
        start + generator.randrange(6 * 3600 * 10**digits) * 10 ** (9 - digits) for _ in range(3000)
    )

    def spell(time_ns):
        seconds, fraction = time_ns // 10**9, f"{time_ns % 10**9:09}"[:digits]
        local = datetime.fromtimestamp(seconds, zone)
        return {
            "s.": f"{seconds}.{fraction}",
            "local": f"{local:%Y-%m-%d %H:%M:%S}",
            "offset": f"{local:%Y-%m-%dT%H:%M:%S}.{fraction}{local:%z}",
            "trimmed": f"{local:%Y-%m-%d %H:%M:%S}.{fraction}".rstrip("0").rstrip("."),
            "dotted": f"{local:%d.%m.%Y %H:%M:%S}.{fraction} GMT{local:%z}",
        }.get(form, f"{seconds}{fraction}")

    path = save(tmp_path, "time,price\n" + "".join(f"{spell(time)},1\n" for time in times))
    assert [row[0] for row in read(path, "--tz", zone.key)] == times


GOOD = "2024-03-13,A,1,10\n"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-03-14,A,1x2,10", "'1x2' in column 3 (close) is not a number"),
        ("2024-02-30,A,1,10", "does not exist"),
        ("soon,A,1,10", "'soon' is not a date"),
        (",A,1,10", "the time is empty"),
        ("2024-03-14 10:00,A,1,10", "has a time of day"),
        ("2024-03-14,,1,10", "the symbol is empty"),
        (f"2024-03-14,{'A' * 256},1,10", "longer than 255 bytes"),
        ("2024-03-14,A,1", "3 fields, not 4"),
        ("2024-03-14,A,1,204.5,10", "5 fields, not 4"),
        ('2024-03-14,"A,1,10', "never closed"),
        ('2024-03-14,A,"1,5",10', "--decimal"),
        ("2024-03-14,A,#DIV/0!,10", "not a number"),
        ("#VALUE!,A,1,10", "not a date"),
    ],
)
@pytest.mark.parametrize("after", ["", GOOD], ids=["last", "inside"])
def test_a_malformed_row_stops_the_run_or_is_recorded(tmp_path, row, cause, after):
    path = save(tmp_path, f"date,symbol,close,volume\n{GOOD * 150}{row}\n{after}")
    db = tmp_path / "out.db"
    said = refusal(path, "--db", db)
    assert "X.csv:152: " in said and cause in said
    assert not db.exists() or not query(db, "select 1 from sqlite_master where name = 'results'")
    said = tickrank("run", path, *SCALAR, "--db", db, "--skip-bad").stderr
    assert "malformed rows skipped: 1" in said
    [(line, recorded, text)] = query(db, "select line, cause, text from results_bad_rows")
    assert (line, text) == (152, row[:256]) and cause in recorded


@pytest.mark.parametrize(
    "text",
    [
        "date,close,volume\n2024-03-13,1,204.5,7\n2024-03-14,1,210.25,8",
        "date,close\n2024-03-13,12,5\n2024-03-14,12,75",
    ],
)
def test_commas_inside_bare_numbers_are_refused(tmp_path, text):
    assert "X.csv:2: " in refusal(save(tmp_path, text))


def test_a_clock_is_no_epoch_time_when_its_dates_are_unreadable(tmp_path):
    path = save(tmp_path, "date;time;price\n20,161,027;095943;5")
    assert "'20,161,027' is not a date" in refusal(path)


def test_a_row_of_totals_may_add_up_dates(tmp_path):
    path = save(tmp_path, "symbol,date,close\nA,20240313,5\nA,20240314,6\nTotal,40480627,11")
    assert closes(path) == [5, 6]


def test_a_wide_file_may_have_a_column_of_remarks(tmp_path):
    assert closes(save(tmp_path, "date,A,B,D,E,Notes\n2024-03-14,1,2,3,4,quiet")) == [1, 2, 3, 4]


def test_a_damaged_first_row_is_no_title(tmp_path):
    path = save(tmp_path, "17104x6600,96.5,2\n1710426601,96.5,2\n1710426602,96.5,2\n")
    assert "X.csv:1: " in refusal(path)


def test_all_that_is_passed_over_is_counted(tmp_path):
    text = (
        "Prices\nExported,2024-03-15\n\ndate,close\n,USD\n2024-03-12,1\n# a holiday\n"
        "2024-03-13,null\ndate,close\n2024-03-14,1.2\nTotal,2.2\nSource: a broker, 2024\n"
    )
    done = tickrank("run", save(tmp_path, text), *SCALAR)
    assert len(done.stdout.splitlines()) == 3
    for note in [
        "before the data: 3",
        "headers passed over: 2",
        "after the data: 2",
        "no price: 1",
    ]:
        assert note in done.stderr


def test_prose_inside_the_data_is_malformed(tmp_path):
    path = save(tmp_path, "date,close\n2024-03-13,1\nconnection lost\n2024-03-14,1\n")
    assert "X.csv:3: " in refusal(path)


def test_an_unknown_column_of_symbols_gets_a_warning(tmp_path):
    path = save(tmp_path, "time,thing,price\n1710426600,A,1\n1710426601,B,2\n")
    assert "--columns symbol=2" in tickrank("run", path, *SCALAR).stderr


def test_limits_are_refused_by_name(tmp_path):
    path = tmp_path / "X.csv.gz"
    path.write_bytes(
        gzip.compress(f"date,symbol,close,volume\n{GOOD * 200}{'7' * 2**25}".encode(), 1)
    )
    assert "X.csv.gz:202: the line is longer than the limit of 4 MiB" in refusal(path, "--skip-bad")
    assert "65,536 columns" in refusal(save(tmp_path, "1," * 70000))


def test_unrelated_files_in_a_folder_are_named_and_skipped(tmp_path):
    save(tmp_path, "date,close\n2024-03-14,5\n", "in/A.csv")
    others = {
        "README": "1 2\n3 4",
        ".DS_Store": "",
        "VERSION": "1.2",
        "list.csv": "symbol,sector\nA,Energy",
        "a.bin": "\0\1" * 9,
    }
    for name, text in others.items():
        save(tmp_path, text, f"in/{name}")
    (tmp_path / "in" / "loop").symlink_to(tmp_path / "in")
    done = tickrank("run", tmp_path / "in", *SCALAR)
    assert len(done.stdout.splitlines()) == 2
    assert all(f"skipped {tmp_path}/in/{name}" in done.stderr for name in others)
    assert "no rows of numbers" in refusal(tmp_path / "in" / "list.csv")
    save(tmp_path, "date,close\n01/02/2024,5\n", "in/B.csv")
    assert "--date-order" in refusal(tmp_path / "in")


def test_ticks_and_bars_do_not_mix(tmp_path):
    save(tmp_path, "date,close\n2024-03-14,5\n", "A.csv")
    save(tmp_path, "time,price\n1710426600,5\n", "B.csv")
    assert "B.csv holds ticks" in refusal(tmp_path)


def test_files_of_periods_can_share_a_symbol(tmp_path):
    for day in (13, 14):
        save(tmp_path, f"date,close\n2024-03-{day},5\n", f"gold-202403{day}.csv")
    assert "--symbol-pattern" in tickrank("run", tmp_path, *SCALAR).stderr
    assert {row[1] for row in read(tmp_path, "--symbol-pattern", "^(.*)-")} == {"gold"}
    assert {row[1] for row in read(tmp_path, "--symbol", "XAU")} == {"XAU"}


def test_more_files_than_may_be_open(tmp_path):
    for i in range(300):
        save(tmp_path, f"date,close\n2024-03-14,{i}\n2024-03-13,{i}.5\n", f"S{i:03}.csv")
    rows = run_csv(
        tmp_path, *SCALAR, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
    )
    assert [float(row["close"]) for row in rows] == [
        i + half for half in (0.5, 0) for i in range(300)
    ]


def test_a_pipe_is_read_again_after_late_disorder(tmp_path, device):
    generator = random.Random(1)
    times = [1710426600 + i // 3 for i in range(300000)]
    times += [generator.choice(times) for _ in range(50)]
    text = "time,price,note\n" + "".join(f"{time},{i},{'x' * 20}\n" for i, time in enumerate(times))
    db = tmp_path / "out.db"
    formulas = ("-i", "before=delay(close,1)", "--keep", "close - before != 1")
    tickrank("run", "-", *formulas, "--device", device, "--db", db, input=text)
    order = sorted(range(len(times)), key=times.__getitem__)
    breaks = {(now, before) for before, now in pairwise(order) if now - before != 1}
    assert set(query(db, "select close, before from results")) == breaks


def test_other_columns_are_fields(tmp_path):
    path = save(tmp_path, "date,close,Adj Close,P/E Ratio,dayVolume,note\n2024-03-14,5,4,12%,7,x")
    [row] = run_csv(path, "-i", "x=adj_close+p_e_ratio+dayVolume", "--device", "scalar")
    assert row["x"] == "23"


def test_append_reads_as_the_first_pass_did(tmp_path):
    db = tmp_path / "out.db"
    tickrank("run", save(tmp_path, "date;close\n28/02/2024;1,5"), *SCALAR, "--db", db)
    tickrank("run", save(tmp_path, "date;close\n01/03/2024;1.500"), *SCALAR, "--db", db, "--append")
    assert query(db, "select time, close from results") == [
        ("2024-02-28", 1.5),
        ("2024-03-01", 1500),
    ]


def test_splits_adjust_prices_and_volumes_before_their_dates(tmp_path):
    rows = "2024-03-12,A,100.1,30\n2024-03-13,A,25,120\n2024-03-14,A,75,40\n2024-03-12,B,9,1\n"
    path = save(tmp_path, "date,symbol,close,volume\n" + rows)
    assert "A on 2024-03-13" in tickrank("run", path, *SCALAR).stderr
    splits = save(
        tmp_path,
        "date,symbol,ratio\n2024-03-14,A,1:3\n2024-03-13,A,4\n2024-03-13,A,4-for-1\n2024-03-13,Z,2",
        "s.csv",
    )
    done = tickrank("run", path, "-i", "raw=raw_close", "--device", "scalar", "--splits", splits)
    assert [line.split(",")[2:] for line in done.stdout.splitlines()[1:]] == [
        ["A", "75.075", "40", "100.1"],
        ["B", "9", "1", "9"],
        ["A", "75", "40", "25"],
        ["A", "75", "40", "75"],
    ]
    assert "such as Z" in done.stderr and "unadjusted" not in done.stderr
    save(tmp_path, "date,symbol,ratio\n2024-03-14,A,0\n", "s.csv")
    assert "s.csv:2: " in refusal(path, "--splits", splits)
    save(tmp_path, "date,symbol,ratio\n2024-03-13,A,\n2024-03-14,A,2\n", "s.csv")
    assert "no ratio: 1" in tickrank("run", path, *SCALAR, "--splits", splits).stderr
    save(tmp_path, "PAR1", "s.csv")
    assert "a Parquet file: save the splits as CSV" in refusal(path, "--splits", splits)


def test_adjusted_scales_each_bar_by_its_adjusted_close(tmp_path):
    path = save(tmp_path, "Date,Open,Close,Adj Close,Volume\n2024-03-14,90,100,25.1,7\n")
    [row] = run_csv(path, "-i", "raw=raw_close", "--device", "scalar", "--adjusted")
    assert [float(row[name]) for name in ("open", "close", "volume", "raw")] == pytest.approx(
        [22.59, 25.1, 7, 100], rel=1e-15
    )
    assert "adjusted close" in refusal(save(tmp_path, "date,close\n2024-03-14,5"), "--adjusted")


@pytest.mark.parametrize(
    "options",
    [
        "--date-order up",
        "--format nobody",
        "--columns colse=2",
        "--threads 0",
        "--encoding none",
        "--symbol-pattern (",
    ],
)
def test_wrong_options_are_usage_errors(tmp_path, options):
    said = refusal(save(tmp_path, "date,close\n2024-03-14,5"), *options.split(), status=2)
    assert options.split()[1] in said


def test_inspect_shows_the_reading_and_what_is_suspect(tmp_path):
    days = [date(2024, 1, 1) + timedelta(i) for i in range(60) if not 40 <= i < 50]
    rows = [f"{day:%d.%m.%Y};A;10,5;11;10;10,5" for day in days]
    rows[5] = rows[5].replace(";11;10;", ";10;11;")
    rows[30] = rows[30].replace(";11;10;10,5", ";105;10;105")
    text = "\n".join(
        ["Datum;Symbol;Eröffnung;Hoch;Tief;Schluss", *rows, rows[0], "31.02.2024;A;1;1;1;1"]
    )
    shown = " ".join(tickrank("inspect", save(tmp_path, text, encoding="cp1252")).stdout.split())
    for part in [
        "CP1252, semicolons",
        "decimal comma",
        "order dmy",
        "Eröffnung -> open",
        "51 bars",
        "2024-01-01 to 2024-02-29",
        "symbols 1: A",
        "2024-01-01 A 10.5 11 10 10.5",
        "gaps in time: 1 (the longest: from 2024-02-09 to 2024-02-20)",
        "duplicate bars: 1",
        "high below their low: 1 (A at 2024-01-06)",
        "price before: 2 (first: A at 2024-01-31)",
        "X.csv:53",
    ]:
        assert part in shown
    assert (
        "Nothing looks suspect"
        in tickrank("inspect", save(tmp_path, "date,close\n2024-03-14,5")).stdout
    )


@pytest.mark.parametrize("good_rows", [1, 2, 3])
@pytest.mark.parametrize("last", ["2024-03-20,A,1", "2024-03-20,A,1,5,7"])
def test_a_ragged_last_row_does_not_set_a_short_files_width(tmp_path, good_rows, last):
    rows = [f"2024-03-1{day},A,12.5,7" for day in range(good_rows)]
    path = save(tmp_path, "\n".join(["time,symbol,price,size", *rows, last]))
    assert f"X.csv:{good_rows + 2}: the row has" in refusal(path)


@pytest.mark.parametrize(
    ("header", "clock"),
    [("Gmt time", "14:30"), ("Time(UTC+8)", "22:30"), ("Time (GMT-03:30)", "11:00")],
)
def test_a_header_may_give_the_zone(tmp_path, header, clock):
    path = save(tmp_path, f"{header},price\n2024-03-14 {clock}:00,5\n2024-03-14 {clock}:01,6")
    assert [row[0] for row in read(path, "--tz", "Asia/Tokyo")] == [AT, AT + 10**9]
    assert "their header names" in refusal(path, "--tz", "Asia/Tokyo", status=0)


def test_local_times_that_occur_twice_are_counted(tmp_path):
    clocks = ["00:59:59", "01:00:00", "01:59:59", "01:00:00", "02:00:00"]
    for zone, warns in [("", True), ("-04:00", False)]:
        path = save(tmp_path, "time,price\n" + "".join(f"2024-11-03 {c}{zone},5\n" for c in clocks))
        said = refusal(path, "--tz", "America/New_York", status=0)
        assert ("occurs twice" in said) == warns
        assert ("2 as the first and 1 as the second (2024-11-03 01:00:00)" in said) == warns


def test_an_unreadable_clock_is_not_dropped(tmp_path):
    path = save(tmp_path, "date,time,price\n2024-03-14,9:30h,5\n2024-03-14,9:31h,6")
    assert "not a time of day" in refusal(path)
    assert closes(path, "--columns", "time=-") == [6]


def test_a_field_answers_to_its_header(tmp_path):
    header = "time,price,size,Adj Close,Change %,Change $,市盈率,52w High,Open %"
    path = save(tmp_path, f"{header}\n1710426600,1,2,3,4,5,6,7,8")
    names = ["price", "size", "`Adj Close`", "`Change %`", "`Change $`", "市盈率", "_52w_high"]
    options = [part for i, name in enumerate(names) for part in ("-i", f"f{i}={name}")]
    [row] = run_csv(path, *options, "--device", "scalar")
    assert [float(row[f"f{i}"]) for i in range(len(names))] == [1, 2, 3, 4, 5, 6, 7]
    assert "no field 'open'" in tickrank("run", path, "-i", "o=open", status=2).stderr


def test_a_header_with_no_rows_takes_the_kind_of_the_rest(tmp_path):
    db = tmp_path / "out.db"
    for header in ["time,price", "date,price"]:
        blank = save(tmp_path, f"{header}\n", "in/A.csv")
        save(tmp_path, f"{header}\n2024-03-14 14:30:00,5\n", "in/B.csv")
        save(tmp_path, f"{header}\n", "in/C.csv")
        assert read(blank.parent) == [(AT, "B", 5, None)]
        tickrank("run", blank.parent, *SCALAR, "--db", db, "--replace")
        assert "no rows" in refusal(blank, "--db", db, "--append", status=0)
    assert read(save(tmp_path, "time,price\n"), "--bar", "1m") == []


def test_a_size_near_its_price_does_not_turn_trades_into_quotes(tmp_path):
    db = tmp_path / "out.db"
    first = save(tmp_path, "1710426600,100.5,5\n", "in/1/A.csv")
    second = save(tmp_path, "1710426601,100.5,101\n", "in/2/A.csv")
    assert "--format trades" in refusal(tmp_path / "in")
    assert closes(tmp_path / "in", "--format", "trades") == [100.5, 100.5]
    for path in (first, second):
        tickrank("run", path, *SCALAR, "--db", db, "--append")
    assert query(db, "select close, volume from results") == [(100.5, 5), (100.5, 101)]


def test_a_rounded_time_is_named_by_its_own_line(tmp_path):
    path = save(tmp_path, "time,price\n1710374400000,1\n1.71037E+12,1\n")
    assert "'1.71037E+12' on line 3" in refusal(path)


def test_appending_to_adjusted_prices_gets_a_warning(tmp_path):
    path = save(tmp_path, "date,close,adj close\n2024-03-14,10,9\n")
    options = ("--adjusted", "--db", tmp_path / "out.db", "--append")
    assert "keep their adjustment" not in refusal(path, *options, status=0)
    assert "keep their adjustment" in refusal(path, *options, status=0)
