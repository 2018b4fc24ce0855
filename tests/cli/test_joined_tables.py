"""How the tables of --join and --groups are read, and what mistakes with clocks say."""

import gzip
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from harness import tickrank

PRICES = "date,symbol,close,kind\n" + "".join(
    f"2024-03-{day},{symbol},1,x\n" for day in (13, 14) for symbol in "AB"
)
FILINGS = "date,symbol,eps\n2024-03-14,A,1.5\n2024-03-13,B,2\n"


def joined(folder, *options, formula="f.eps", status=0):
    """The formula's values, and what was said."""
    done = tickrank("run", "-", f"-ix={formula}", *options, input=PRICES, cwd=folder, status=status)
    return [line.split(",")[-1] for line in done.stdout.splitlines()[1:]], done.stderr


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (gzip.compress(FILINGS.encode()), ""),
        (
            "Report\n\nTicker;Date;EPS\nA;14.03.2024;1,5\nB;13.03.2024;2\n".encode("utf-16"),
            "passed",
        ),
        (
            b'{"date":"2024-03-14","symbol":"A","eps":1.5}\n{"date":"2024-03-13","symbol":"B","eps":2}',
            "",
        ),
        (b"date,time,symbol,eps\n2024-03-13,16:05,A,1.5\n2024-03-12,16:05,B,2\n", ""),
        (
            b"symbol,filed,eps\nA,2024-03-14,1.5\nB,2024-03-01,9\nB,2024-03-13,2\n",
            "times in 'filed'",
        ),
        (FILINGS.replace("eps\n", "eps\n2024-03-13,B,9\n").encode(), "the last of each was kept"),
    ],
)
def test_tables_are_read_as_any_input_is(tmp_path, content, says):
    (tmp_path / "f").write_bytes(content)
    values, said = joined(tmp_path, "--join", "f=f")
    assert values == ["", "2", "1.5", "2"]
    assert says in said


def test_folders_databases_and_imports_are_tables(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/A.csv").write_text("date,close\n2024-03-14,1.5\n")
    (tmp_path / "folder/B.csv").write_text("date,close\n2024-03-13,2\n")
    tickrank("import", "folder", "--db", "imported.db", cwd=tmp_path)
    with closing(sqlite3.connect(tmp_path / "own.db")) as db:
        for name in ("one", "two"):
            pd.DataFrame(
                {"who": ["A", "B"], "known": ["2024-03-14", "2024-03-13"], "close": [1.5, 2]}
            ).to_sql(name, db, index=False)
    reading = ["--join-read=f=table=two", "--join-read=f=columns=symbol=who,time=known"]
    for options in (["--join=f=folder"], ["--join=f=imported.db"], ["--join=f=own.db", *reading]):
        assert joined(tmp_path, *options, formula="f.close")[0] == ["", "2", "1.5", "2"]


@pytest.mark.parametrize(
    ("cells", "ranks", "doubled"),
    [(("45102010", "45102010.0"), "1.5", "90204020"), (("0110", "110"), "1", None)],
)
def test_numbers_in_groups_are_numbers_and_still_group(tmp_path, cells, ranks, doubled):
    (tmp_path / "g.csv").write_text("symbol,code\nA,{}\nB,{}\n".format(*cells))
    option = "--groups=g=g.csv:code"
    assert joined(tmp_path, option, formula="rank(close, by=g)")[0] == [ranks] * 4
    values, said = joined(tmp_path, option, formula="2 * g", status=0 if doubled else 2)
    assert values == [doubled] * 4 if doubled else "'g' holds text" in said


@pytest.mark.parametrize(
    ("formula", "options", "says"),
    [
        (
            "on(1h, close)",
            [],
            "needs a multiple of the run's bar, which is 1d\n    x=on(1h, close)\n         ^^",
        ),
        ("on(1mo, close)", ["--bar=1w"], "multiple of the run's bar, which is 1w"),
        ("on(1w, on(1d, close))", [], "multiple of the on() around it, which is 1w"),
        ("on(36h, close)", [], "whole days if longer than a day"),
        ("on(5, close)", [], "write on(LENGTH, EXPR)"),
        ("on(1w)", [], "write on(LENGTH, EXPR)"),
        ("on(g, close)", [], "no --join is named 'g'"),
        ("on(f, f.eps / close)", [], "which have no close; use its columns, such as f.eps"),
        ("on(1w, prev(x))", [], "clock"),
        ("ret(close, 1mo)", [], "only on() takes them"),
        ("f.epss", [], "did you mean 'f.eps'?"),
        ("sma(kind, 2)", [], "'kind' holds text, not numbers; group by it"),
        ("kind == 1", [], "'kind' holds text"),
        ("f.eps == 'x'", [], "text is not a value"),
        ("1", ["--join-delay=g=1d"], "with a name from --join"),
        ("1", ["--join-stale=f=-1d"], "--join-stale needs a length of time"),
        ("1", ["--join-read=f=bar=1d"], "the options are columns"),
        ("1", ["--join=f.csv"], "--join needs NAME=INPUT"),
        ("1", ["--join=F=f.csv"], "'F' is already defined"),
    ],
)
def test_mistakes_say_what_to_write(tmp_path, formula, options, says):
    (tmp_path / "f.csv").write_text(FILINGS)
    assert says in joined(tmp_path, "--join=f=f.csv", *options, formula=formula, status=2)[1]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("symbol,quarter,eps\nA,Q1,1\nA,Q2,2\n", "f.csv:3: this is a second row for A"),
        ("date;symbol;eps\n2024-03-14;A;1,500\n", "may separate decimals or thousands"),
        ("date,symbol,eps\n", "no rows"),
        ("2024-03-14,1.5\n2024-03-15,2\n", "it needs a header"),
    ],
)
def test_faults_of_a_table_are_named(tmp_path, content, says):
    (tmp_path / "f.csv").write_text(content)
    assert says in joined(tmp_path, "--join=f=f.csv", status=1)[1]


def test_a_cell_that_is_no_number_matters_only_if_its_column_is_used(tmp_path):
    (tmp_path / "f.csv").write_text("symbol,eps,year\nA,1,1902\nB,2,2013 (1888)\nC,3,1990\n")
    assert joined(tmp_path, "--join=f=f.csv")[0] == ["1", "2", "1", "2"]
    for option, formula in (("--join=f=f.csv", "f.year"), ("--groups=g=f.csv:year", "g + 1")):
        said = joined(tmp_path, option, formula=formula, status=2)[1]
        assert "f.csv:3: '2013 (1888)' in column 'year' is not a number" in said


def test_rows_with_no_number_are_rows_in_a_database_too(tmp_path):
    with closing(sqlite3.connect(tmp_path / "own.db")) as db:
        listing = pd.DataFrame({"symbol": ["A", "B"], "kind": ["x", "y"], "eps": [None, 2]})
        listing.to_sql("listing", db, index=False)
    assert joined(tmp_path, "--join=f=own.db", formula="f.kind == kind")[0] == ["1", "0", "1", "0"]


@pytest.mark.parametrize(
    "option", ["--join=f=f.csv", "--groups=f=f.csv:eps", "--warm=f.csv", "--splits=./f.csv"]
)
def test_results_never_replace_a_file_that_an_option_reads(tmp_path, option):
    (tmp_path / "f.csv").write_text(FILINGS)
    assert "would replace an input" in joined(tmp_path, option, "-o", "f.csv", status=2)[1]
    assert (tmp_path / "f.csv").read_text() == FILINGS


def test_a_table_hides_a_function_of_its_name(tmp_path):
    (tmp_path / "f.csv").write_text(FILINGS)
    assert joined(tmp_path, "--join=day=f.csv", formula="day")[0] == ["", "2", "1.5", "2"]
    assert joined(tmp_path, "--join=day=f.csv", formula="day()")[0] == ["13", "13", "14", "14"]
