"""Bars through the command, against fractions and pandas."""

import io
import random
from collections import defaultdict
from fractions import Fraction

import pandas as pd
import pytest
from harness import DEVICES, query, run_csv, tickrank

SPELLINGS = {
    "cents": lambda draw: f"{draw.uniform(1, 900):.2f}",
    "eight decimals": lambda draw: f"{draw.uniform(1, 9000):.8f}",
    "any short decimal": lambda draw: f"{draw.randrange(1, 10**12)}e-{draw.randrange(13)}",
    "doubles": lambda draw: repr(draw.uniform(1, 2) * 10.0 ** draw.randrange(-30, 30)),
}


def bars_of(text, *options):
    return run_csv("-", "--device", "scalar", "-i", "w=vwap", *options, input=text)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_volume_and_vwap_are_rounded_once(spelling):
    draw = random.Random(spelling)
    lines, trades = ["time,symbol,price,size"], defaultdict(list)
    for second in range(3600):
        symbol = draw.choice("AAAAAAAABBC")
        price, size = SPELLINGS[spelling](draw), SPELLINGS[spelling](draw)
        minute = f"2024-01-02 10:{second // 60:02}"
        lines.append(f"{minute}:{second % 60:02},{symbol},{price},{size}")
        exact = (lambda text: Fraction(float(text))) if spelling == "doubles" else Fraction
        trades[f"{minute}:00", symbol].append((exact(price), exact(size)))

    bars = bars_of("\n".join(lines), "--bar", "1m")
    assert [(bar["time"], bar["symbol"]) for bar in bars] == sorted(trades)
    tolerance = 3e-16 if spelling == "doubles" else 0
    for bar in bars:
        pairs = trades[bar["time"], bar["symbol"]]
        volume = sum(size for _, size in pairs)
        vwap = sum(price * size for price, size in pairs) / volume
        assert float(bar["volume"]) == pytest.approx(float(volume), rel=tolerance, abs=0)
        assert float(bar["w"]) == pytest.approx(float(vwap), rel=tolerance, abs=0)


@pytest.mark.parametrize(
    ("bar", "rule"), [("30m", "30min"), ("1d", "D"), ("1w", "W-MON"), ("1mo", "MS")]
)
def test_bars_equal_pandas_across_daylight_saving(bar, rule):
    text = tickrank("generate", "--symbols", 1, "--rows", 8000, "--span", "50w", "--epoch").stdout
    ticks = pd.read_csv(io.StringIO(text), converters={"price": float})
    ticks.index = pd.to_datetime(ticks["time"], utc=True).dt.tz_convert("America/New_York")
    groups = ticks.between_time("09:30", "16:00", inclusive="left").resample(
        rule, closed="left", label="left"
    )
    wanted = groups["price"].ohlc().assign(volume=groups["size"].sum()).dropna()

    got = bars_of(text, "--bar", bar, "--tz", "America/New_York", "--hours", "09:30-16:00")
    assert [int(row["time_ns"]) for row in got] == [time.value for time in wanted.index]
    assert [[float(row[name]) for name in wanted] for row in got] == wanted.values.tolist()


def test_threads_change_nothing_in_a_long_file(tmp_path):
    """It is long enough to be digested, and its blocks get a thread of their own."""
    market = ["--symbols", 300, "--rows", 200_000, "--span", "2d"]
    (tmp_path / "t.csv").write_text(tickrank("generate", *market).stdout)
    assert (tmp_path / "t.csv").stat().st_size > 5 << 20
    commands = {
        "results": ["run", "-i", "a=sma(vwap,5)", "-i", "r=rank(a)", "--device", DEVICES[-1]],
        "backtest_equity": ["backtest", "--score", "ret(close,3)", "--top", 5],
    }
    commands["results"] += ["--block-rows", 3000]

    def stored(view, path, threads):
        db = tmp_path / f"{path}.{threads}.out"
        options = ["--bar", "10m", "--threads", threads, "--db", db]
        tickrank(*commands[view], path, *options, cwd=tmp_path)
        return query(db, f"SELECT * FROM {view} ORDER BY time_ns, 3")

    tickrank("import", "t.csv", "--bar", "10m", "--threads", 6, "--db", "h.db", cwd=tmp_path)
    for view in commands:
        alone = stored(view, "t.csv", 1)
        assert len(alone) > 200
        assert stored(view, "t.csv", 6) == alone
    assert stored("backtest_equity", "h.db", 1) == alone


def test_only_local_times_can_occur_twice(tmp_path):
    (tmp_path / "local.csv").write_text("time,symbol,price\n2024-11-03 01:30:00,A,1\n")
    (tmp_path / "zoned.csv").write_text("time,symbol,price\n2024-11-03T05:31:00Z,B,1\n")
    said = tickrank("run", tmp_path, "--bar", "5m", "--tz", "America/New_York").stderr
    assert "occurs twice, read as the first: 1 (2024-11-03 01:30:00)" in said


def test_daily_bars_have_no_hours():
    for options in (["--bar", "1h"], ["--hours", "09:30-16:00"]):
        done = tickrank("run", "-", *options, input="date,symbol,close\n2024-01-02,A,1\n", status=2)
        assert "only dates" in done.stderr


PRICES = "date,symbol,close\n" + "".join(
    f"2024-01-0{day},{symbol},{price}\n"
    for day in (1, 2, 3)
    for symbol, price in (("A", 1), ("B", 2), ("C", 4))
)


def group_ranks(tmp_path, table, status=0):
    (tmp_path / "g.csv").write_bytes(table.encode())
    options = ["--groups", "g=g.csv:sector", "-i", "r=rank(close, by=g)", "--device", "scalar"]
    done = tickrank("run", "-", *options, input=PRICES, cwd=tmp_path, status=status)
    ranks = [line.split(",")[-1] for line in done.stdout.splitlines()[1:]]
    return "".join(rank[:1] or "-" for rank in ranks), done.stderr


@pytest.mark.parametrize(
    "table",
    [
        "symbol,sector\nA,x\nB,y\nC,x",
        '\ufeffName;Ticker;"Sector"\r\n"a;\r\nb"; A ;"x""1"\r\n\r\nb;B;x\r\nc;C;"x""1"\r\n;;\r\n',
        "sector\tsymbol\tDate added\nx\tC\t2030-01-01\ny\tB\t\nx\tA\t\nx\tA\t\n",
    ],
)
def test_group_files_as_people_save_them(tmp_path, table):
    ranks, said = group_ranks(tmp_path, table)
    assert ranks == "112" * 3
    assert "no group" not in said


def test_dated_groups_hold_from_their_day(tmp_path):
    table = "symbol,date,sector\nA,2024-01-03,\nA,2020-01-01,x\nB,20240102,x\nC,2024/01/01,x\n"
    ranks, said = group_ranks(tmp_path, table)
    assert [ranks[:3], ranks[3:6], ranks[6:]] == ["1-2", "123", "-12"]
    assert "2 (B, A)" in said


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("", "empty"),
        ("symbol,sector\n", "no rows"),
        ("symbol,industry\nA,x\n", "g.csv: no column is named 'sector' among (symbol, industry)"),
        ("symbol,sector\nA,x\nB,x,y\n", "g.csv:3: the row has 3 fields, not 2"),
        ("symbol,sector\nA,x\nB\n", "g.csv:3: the row has 1 field, not 2"),
        ('symbol,sector\n"A\n",x\nB,"x\n', "g.csv:4: a quote is never closed"),
        ("symbol,sector\nA,x\nA,y\n", "g.csv:3: line 2 puts A in another group"),
        ('Title\nsymbol,sector\n"B\n",x\nA,x\n\nC,x\nC,x\nA,\n', "g.csv:9: line 5 puts A in"),
        ("symbol,sector,date\nA,x,2023-02-29\n", "g.csv:2: the date '2023-02-29' does not exist"),
        ("Sector list\nsymbol,industry\nA,x\n", "named 'sector' among (symbol, industry)"),
        ("who,sector\nA,x\n", "no column is named 'symbol'"),
    ],
)
def test_faults_of_a_group_file_are_named(tmp_path, table, says):
    assert says in group_ranks(tmp_path, table, status=1)[1]
