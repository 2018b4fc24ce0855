"""The SQLite extension in the stock shell, against what the command stored."""

import subprocess

import pytest
from harness import BINARY, tickrank
from stored import execute, market, write

# In SQL, and as a formula.
CALLS = {
    "sma(close, 13)": None,
    "sum(volume, 5)": None,
    "ema(close, 20)": None,
    "wma(close, 7)": None,
    "stddev(close, 10, 1)": None,
    "rsi(close)": None,
    "ret(close, 3)": None,
    "macd_signal(close, 5, 9, 4)": None,
    "bb_upper(close, 10, 1.5)": None,
    "corr(close, volume, 10)": None,
    "quantile(close, 9, 0.25)": None,
    "bars_since(close > open)": None,
    "ema(nullif(max(close - open, 0), 0), 3)": "ema(close > open ? close - open : null, 3)",
    "atr(high, low, close, 14)": "atr(14)",
    "vwma(close, volume, 6)": "vwma(close, 6)",
    "obv(close, volume)": "obv()",
    "sar(high, low)": "sar()",
}
WINDOW = "window w as (partition by symbol order by time)"


def shell(db, sql, fails=False, before=""):
    command = ["sqlite3", "-bail", db, f".load {BINARY.parent / 'tickrank'}", before, sql]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert bool(done.returncode) == fails, done.stderr
    return (done.stderr if fails else done.stdout).strip()


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    bars = write(folder / "a.csv", *market("--symbols=30", "--rows=9000", "--bar=1d", "--gaps=0.1"))
    formulas = [f"-if{i}={formula or sql}" for i, (sql, formula) in enumerate(CALLS.items())]
    formulas += ["-ir=rank(-ret(close,5))", "-ig=zscore(f0/f2)"]
    tickrank("run", bars, *formulas, "--tz=Asia/Tokyo", "--db", folder / "a.db")
    return folder / "a.db"


def assert_same_bits(db, select):
    """`select` gives the columns `got` and `wanted`."""
    counts = shell(db, f"select count(wanted), sum(got is not wanted) from ({select})")
    defined, different = map(int, counts.split("|"))
    assert defined > 1000 and different == 0


@pytest.mark.parametrize(("number", "call"), list(enumerate(CALLS)))
def test_window_functions_give_the_commands_bits(db, number, call):
    assert_same_bits(db, f"select {call} over w got, f{number} wanted from results {WINDOW}")


@pytest.mark.parametrize(
    ("formula", "column"),
    [("rank(-ret(close, 5))", "r"), ("a = sma(close, 13); # a; note\n zscore(a / f2)", "g")],
)
def test_the_table_function_gives_the_commands_bits(db, formula, column):
    source = f"tickrank('results', '{formula}')"
    joined = f"{source} join results using (time, time_ns, symbol)"
    assert_same_bits(db, f"select value got, {column} wanted from {joined}")
    assert shell(db, f"select count(*) from {joined}") == shell(db, "select count(*) from results")


def test_the_table_function_keeps_the_days_of_a_calendar(tmp_path):
    db, sessions = tmp_path / "a.db", tmp_path / "sessions.csv"
    sessions.write_text("2024-06-04,18:30,17:00\n2024-06-05,18:30,17:00\n")
    text = "time,price,size\n" + "".join(f"2024-06-04 {h}:45,1,1\n" for h in [15, 16, 18, 19])
    tickrank("run", "-", "--bar=1h", "--calendar", sessions, "--db", db, input=text)
    sums = shell(db, "select value from tickrank('results', 'session_sum(volume)')")
    assert sums.split() == ["1.0", "2.0", "1.0", "2.0"]


def test_raw_ticks_that_tie_need_a_frame_of_rows(tmp_path):
    db = tmp_path / "a.db"
    text = "time,symbol,price\n" + "".join(f"2024-01-02 10:00:00,A,{p}\n" for p in [1, 2, 6])
    tickrank("run", "-", "--db", db, input=text)
    assert shell(db, "select value from tickrank('results', 'sma(close, 2)')") == "1.5\n4.0"
    assert "--bar" in shell(db, "select * from tickrank('results', 'rank(close)')", fails=True)
    select = "select sma(close, 2) over (order by time {}) from results"
    assert "tie" in shell(db, select.format(""), fails=True)
    assert shell(db, select.format("rows unbounded preceding")) == "1.5\n4.0"


def test_both_kinds_agree_with_the_command_on_real_data(data, tmp_path):
    db = tmp_path / "a.db"
    tickrank("run", data / "sp500", "--db", db)
    recent = "(select * from results where symbol < 'B')"
    assert_same_bits(db, f"select sma(close, 50) over w got, slow wanted from {recent} {WINDOW}")
    source = "tickrank('results', 'rank(-(sma(close,13)/sma(close,50)-1))')"
    assert_same_bits(
        db, f"select value got, r wanted from {source} join results using (time_ns, symbol)"
    )


def test_imported_text_is_read_and_sqlites_own_functions_remain(db):
    values = "(select 1 t, '0.1' x union select 2, '' union select 3, '0.2')"
    select = f"select sum(x, 2) over w = 0.3, sum(t) over w from {values} window w as (order by t)"
    assert shell(db, select) == "|1\n|3\n1|6"


@pytest.mark.parametrize(
    ("select", "said"),
    [
        ("ema(close, 5) over (w rows 4 preceding)", "must start at the partition's first row"),
        ("ema(close, 5) over (w rows between unbounded preceding and 1 following)", "past the"),
        ("ema(close, 5) over (partition by symbol)", "past the"),
        ("ema(close, 5) over (w rows unbounded preceding exclude current row)", "EXCLUDE"),
        ("ema(close, 5)", "needs a window"),
        ("ema(close, 0) over w", "must be a window"),
        ("ema(close, volume % 9 + 1) over w", "one number throughout"),
        ("ema(symbol, 5) over w", "argument 1 is not a number"),
        ("(select 1 from tickrank('absent', 'close'))", "named 'absent'"),
        ("(select 1 from tickrank('results', 'smma3(close)'))", "smma3"),
        ("(select 1 from tickrank('results'))", "needs a run's name and a formula"),
        ("(select 1 from tickrank('results', null))", "must be text"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(db, select, said):
    assert said in shell(db, f"select {select} from results {WINDOW}", fails=True)


def test_a_view_that_reads_itself_is_refused(tmp_path):
    db = tmp_path / "a.db"
    tickrank("run", "-", "--db", db, input="date,close\n2024-01-02,1\n")
    execute(db, "drop view results; create view results as select * from tickrank('results', '1')")
    assert "may not call" in shell(db, "select * from results", fails=True)


def test_the_table_function_takes_or(db):
    wanted = "symbol = 'AAB' or time = '2024-02-01' or time_ns < 0"
    count = shell(db, f"select count(*) from tickrank('results', 'close') where {wanted}")
    assert count == shell(db, f"select count(*) from results where {wanted}") != "0"


@pytest.mark.parametrize(
    "match",
    [
        "a.time_ns = b.time_ns and a.symbol = b.symbol",
        "a.time = b.time and a.symbol = b.symbol",
        "a.time_ns || '' = b.time_ns and lower(a.symbol) = b.symbol collate nocase"
        " and a.time < '2024-01-05'",
        "b.time_ns = a.time_ns + 86400000000000 and b.symbol in ('AAC', 'none', 'AAD')",
    ],
)
def test_two_calls_are_joined_by_lookups(db, match):
    def totals(a, b):
        columns = "count(*), max(a.value - b.value), total(a.value > b.value)"
        return f"select {columns} from {a} a cross join {b} b on {match}"

    calls = totals("tickrank('results', 'close')", "tickrank('results', 'open')")
    views = [f"(select time, time_ns, symbol, {it} value from results)" for it in ("close", "open")]
    *got, work = shell(db, calls, before=".stats vmstep").splitlines()
    assert got == [shell(db, totals(*views))]
    # A scan of the inner side for each outer row would take thousands of steps a row.
    assert int(work.split()[-1]) < 500 * 9000
