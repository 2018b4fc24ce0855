"""tickrank.Market against the plain functions, which other tests hold to their peers."""

import dataclasses
import gc
import os
import pickle
import random
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.csv
import pytest
import tickrank as tr
from harness import query
from live_market import generate

pytestmark = pytest.mark.filterwarnings("ignore::tickrank.InputWarning")
ARROW = {"frame": "arrow", "device": "scalar"}


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    options = ("--symbols", 12, "--rows", 2400, "--bar", "1d", "--gaps", 0.05)
    return generate(tmp_path_factory.mktemp("days"), *options, name="days.csv")


@pytest.fixture(scope="module")
def names(days):
    return sorted(set(pyarrow.csv.read_csv(days)["symbol"].to_pylist()))


@pytest.fixture(scope="module")
def held(days):
    """One market serves all tests, so each call follows calls of other kinds."""
    return tr.Market(days, **ARROW)


def heard(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **options)
    assert {warning.filename for warning in caught} <= {__file__}
    return result, {str(warning.message) for warning in caught}


def assert_same(ours, plain):
    if isinstance(plain, pa.Table):
        assert ours.equals(plain)
        return
    for view in dataclasses.fields(plain):
        if view.name != "devices":
            assert getattr(ours, view.name).equals(getattr(plain, view.name)), view.name


MOMENTUM = {"score": "ret(close,20)"}
MANY = {f"f{n}": f"zscore(ema(volume,{n}))" for n in range(2, 9)}
CALLS = [
    ("run", {"formulas": {"a": "sma(close,5)", "r": "rank(a/high)"}}),
    ("factor", MOMENTUM),
    ("run", {}),
    ("backtest", {**MOMENTUM, "top": 3, "bottom": 2, "every": "1w", "cost_bps": 5}),
    ("run", {"formulas": MANY, "keep": "f2 > 1", "where": "close > 20"}),
    ("factor", {"formulas": MANY, "scores": "f*", "horizons": [2, 5], "lag": 2}),
    ("factor", {**MOMENTUM, "start": "2024-03-01", "end": "2024-07-01", "where": "volume > 100"}),
    ("backtest", {**MOMENTUM, "top": 3, "start": "2024-03-01", "end": "2024-08-01"}),
    ("run", {"formulas": "k = prev(k, close) + 0.2 * (close - prev(k, close))", "wide": "k"}),
    ("run", {"formulas": "w = on(1w, sma(close, 3))\nd = ret(close, 7d)", "start": "2024-05-01"}),
    ("run", {"formulas": "a = close * weekday", "end": "2024-02-01", "block_rows": 50}),
    ("run", {"formulas": "a = close", "end": "2020-01-01"}),
    ("run", {"formulas": "a = sma(close, 1000)"}),
    ("run", {"formulas": "a = close", "start": "2030-01-01"}),
    ("run", {"formulas": "a = close", "keep": "a < 0"}),
    ("search", {"horizon": 2, "budget": 60, "seed": 1, "windows": [3, 5]}),
    ("backtest", {"signal": "1", "gaps": "hold", "cost": "0.1 / close"}),
    ("backtest", {"entry": "rsi(close,5) < 30", "stop": "3%", "take": "2 * atr(5)"}),
    ("backtest", {"signal": "close > sma(close,n)", "param": {"n": [5, 9]}, "end": "2024-09-01"}),
    ("backtest", {"weight": "0", "holdings": 0}),
    ("backtest", {"signal": "ret(close,n)", "param": {"n": [2, 3]}, "at": "open", "holdings": 2}),
    ("backtest", {"entry": "close > sma(close,n)", "trail": "4%", "param": {"n": [5, 9]}}),
    (
        "backtest",
        {"score": "ret(close,n)", "top": 2, "param": {"n": [5, 9]}, "walk_forward": (40, 20)},
    ),
]


@pytest.mark.parametrize(("command", "options"), CALLS)
def test_a_call_gives_what_the_plain_function_does(days, held, command, options):
    ours, our_warnings = heard(getattr(held, command), **options)
    plain, plain_warnings = heard(getattr(tr, command), days, **options, **ARROW)
    assert_same(ours, plain)
    assert our_warnings == plain_warnings


@pytest.mark.parametrize("seed", range(15))
def test_spans_of_times_give_one_ledgers_bits_and_warnings(seed):
    """Symbols start late, end early, pause for long, and may fall to a price of 0."""
    chance = random.Random(seed)
    rows = []
    for symbol in range(100):
        first, last = sorted(chance.choices(range(-200, 400), k=2))
        pause = chance.randrange(200)
        away = range(pause, pause + chance.choice([0, 0, 0, 1, 2, 3 * seed]))
        days = [day for day in range(200) if symbol < 40 or first <= day <= last]
        close = [chance.uniform(90, 110) * (chance.random() > 0.001) for _ in days]
        rows += [
            (day, f"S{symbol}", it) for day, it in zip(days, close, strict=True) if day not in away
        ]
    days, symbols, close = zip(*sorted(rows), strict=True)
    data = pa.table({"date": pa.array(days, pa.date32()), "symbol": symbols, "close": close})
    rule = [{"score": "ret(close,9)", "top": 9, "bottom": 5}, {"signal": "close > sma(close,30)"}]
    options = {
        **[*rule, {"weight": "(close - 100) / 500", "where": "close > 95"}, {"weight": "-3"}][
            seed % 4
        ],
        "every": chance.choice([1, 3, "1w", "1mo"]),
        "lag": chance.choice([0, 1, 4]),
        "cost_bps": 7,
        "holdings": 0,
    }
    if seed > 11:
        entries = {"entry": "close < 92", "trail": "5%", "benchmark": "S1" if seed % 2 else None}
        options = {**options, "gaps": "hold"} if seed == 12 else entries
    ours = heard(tr.Market(data, threads=7, **ARROW).backtest, **options)
    plain = heard(tr.backtest, data, **options, **ARROW)
    assert ours[1] == plain[1]
    for view in ("sets", "summary", "equity", "benchmark"):
        assert getattr(ours[0], view).equals(getattr(plain[0], view)), view


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("step", ["1D", "1500ms"])
def test_round_trips_have_the_times_of_their_trades(step, zone):
    import pandas as pd

    times = pd.date_range("2024-01-01", periods=6, freq=step, tz=zone)
    market = tr.Market(pd.DataFrame({"time": times, "close": [1.0, 3, 3, 1, 3, 3]}))
    result = market.backtest(signal="close > 2")
    trips = result.round_trips
    assert list(trips.entry_time) == [times[2], times[5]]
    assert trips.exit_time[0] == times[4] and pd.isna(trips.exit_time[1])
    assert trips.entry_time.dtype == trips.exit_time.dtype == result.trades.time.dtype


def test_new_formulas_on_every_device(days, held, device):
    market = tr.Market(pyarrow.csv.read_csv(days), device=device)
    assert (market.symbol_count, market.bar_count) == (12, len(pyarrow.csv.read_csv(days)))
    for command, options in CALLS[:4]:
        assert_same(getattr(market, command)(**options), getattr(held, command)(**options))


def test_tables_of_the_market_and_of_a_call(days, names):
    sectors = {"sector": {name: "ab"[i % 2] for i, name in enumerate(names[1:])}}
    sizes = {"size_": {name: "xyz"[i % 3] for i, name in enumerate(names)}}
    facts = {"f": pa.table({"symbol": names, "eps": [i % 5 + 0.5 for i in range(12)]})}
    more = {"g": pa.table({"symbol": names[2:], "debt": [float(i) for i in range(10)]})}
    market = tr.Market(days, groups=sectors, join=facts, **ARROW)
    score = "rank(f.eps / close, by=sector)"
    for _ in range(2):
        ours = heard(market.factor, score=f"{score} * g.debt", groups=sizes, join=more)
        everything = {"groups": sectors | sizes, "join": facts | more, **ARROW}
        plain = heard(tr.factor, days, score=f"{score} * g.debt", **everything)
        assert_same(ours[0], plain[0])
        assert ours[1] == plain[1] and len(plain[0].groups)
        assert_same(
            market.backtest(score=score, top=2),
            tr.backtest(days, score=score, top=2, groups=sectors, join=facts, **ARROW),
        )
    assert not heard(market.run, "a = close")[1]
    with pytest.raises(tr.UsageError, match="has a table 'f' already"):
        market.run("a = f.eps", join=facts)


def test_formulas_of_ticks_are_given_when_it_is_made(tmp_path):
    ticks = generate(tmp_path, "--symbols", 5, "--rows", 3000, name="ticks.csv")
    options = {"bar": "5m", "tick_filter": "size > 5", "fill": "previous", **ARROW}
    own = {"_n": "tick_count()", "turnover": "tick_sum(price * size)"}
    later = {"a": "tick_sum(price * size) / _n - vwap"}
    market = tr.Market(ticks, own, **options)
    assert_same(market.run(later), tr.run(ticks, own | later, **options))
    for call in (market.factor, lambda score: market.backtest(score=score, top=1)):
        with pytest.raises(tr.UsageError, match="keeps bars, not ticks"):
            call(score="tick_max(size)")
    with pytest.raises(tr.UsageError, match="make bars of them"):
        tr.Market(ticks)


def test_fields_chooses_the_columns_that_are_read(tmp_path):
    rows = [f"2024-01-{day:02},A,{day},{'x' if day == 20 else 1},{day / 2}" for day in range(1, 29)]
    path = tmp_path / "bars.csv"
    path.write_text("\n".join(["date,symbol,close,note,pe", *rows]))
    with pytest.raises(tr.Error, match=r"bars.csv:21: 'x' in column 4"):
        tr.Market(path)
    with pytest.raises(tr.UsageError, match="has no 'eps'"):
        tr.Market(path, fields="pe, eps")
    market = tr.Market(path, fields=["pe"], **ARROW)
    assert market.run("a = close / pe")["a"].to_pylist() == [2] * 28
    with pytest.raises(tr.UsageError, match="note"):
        market.factor(score="note")


def test_results_may_be_stored(days, held, tmp_path):
    calls = {"run": {"formulas": "a = rank(close)"}, "backtest": {**MOMENTUM, "top": 2}}
    for command, options in calls.items():
        getattr(held, command)(**options, db=tmp_path / "ours.db", name=command)
        getattr(tr, command)(days, **options, db=tmp_path / "plain.db", name=command, **ARROW)
    for view in ("run", "backtest_holdings"):
        ours, plain = (
            query(tmp_path / db, f"SELECT * FROM {view}") for db in ("ours.db", "plain.db")
        )
        assert ours == plain and len(plain) > 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bar": "1w"}, "'bar' is fixed when the market is made"),
        ({"device": "cpu"}, "'device' is fixed"),
        ({"symbols": ["A"]}, "'symbols' is fixed"),
        ({"append": True, "db": "x.db"}, "takes no 'append'"),
        ({"warm": "x.csv"}, "takes no 'warm'"),
        ({"formulas": "a = smaa(close, 3)"}, "smaa"),
        ({"start": "2025-01-01", "end": "2024-01-01"}, "after --end"),
    ],
)
def test_what_a_call_cannot_take(held, options, message):
    with pytest.raises(tr.UsageError, match=message):
        held.run(**options)


def test_it_works_on_after_failures_and_an_interruption(days):
    market = tr.Market(days, **ARROW)
    expected = market.factor(**MOMENTUM).ic
    with pytest.raises(tr.Error, match="never defined"):
        market.backtest(score="sma(close,5000)", top=1)
    with pytest.raises(tr.Error, match="no bar until --end"):
        market.factor(**MOMENTUM, end="2001-01-01")
    grid = {"a": range(2, 32), "b": range(2, 32), "c": range(30)}
    # A shell ignores the signal in what it starts in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        market.backtest(signal="ema(close,a) > ema(close,b) + c", gaps="hold", param=grid)
    assert market.factor(**MOMENTUM).ic.equals(expected)


def test_threads_take_turns(held):
    def job(n):
        return held.factor(score=f"ret(close,{n})").horizons

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(job, range(2, 8))) == [job(n) for n in range(2, 8)]


def test_results_outlive_the_market_and_its_file(days, held, tmp_path):
    copy = tmp_path / "copy.csv"
    copy.write_bytes(days.read_bytes())
    with tr.Market(copy, **ARROW) as market:
        copy.unlink()
        result = market.backtest(**MOMENTUM, top=2)
        with pytest.raises(TypeError, match="each process"):
            pickle.dumps(market)
    with pytest.raises(tr.UsageError, match="closed"):
        market.run()
    del market
    gc.collect()
    assert_same(pickle.loads(pickle.dumps(result)), held.backtest(**MOMENTUM, top=2))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_is_refused(held):
    if (child := os.fork()) == 0:
        try:
            held.run()
        except tr.UsageError as error:
            os._exit("after a fork" not in str(error))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
