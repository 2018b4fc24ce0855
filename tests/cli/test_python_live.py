"""The Python package's Engine and subscribe."""

import json
import threading
import warnings

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tickrank as tr
import zmq
from harness import tickrank
from live_market import PATIENCE, generate
from python_rows import FORMULAS, assert_same, by_command, flags


@pytest.fixture
def ticks(tmp_path):
    path = generate(tmp_path, "--symbols", 6, "--rows", 3000, "--span", "40m")
    frame = pd.read_csv(path)
    return frame.assign(time=pd.to_datetime(frame.time, format="ISO8601", utc=True))


def test_pieces_across_a_restore_give_the_commands_rows(ticks, tmp_path, device):
    expected = by_command(tmp_path, tmp_path / "ticks.csv", "--bar", "1m", *flags(FORMULAS))
    with tr.Engine(FORMULAS, bar="1m", device="scalar") as first:
        parts = [first.push(ticks[begin:end]) for begin, end in [(0, 1), (1, 1), (1, 1234)]]
        state = first.save()
    second = tr.Engine(FORMULAS, bar="1m", device=device, frame="pandas")
    second.restore(state)
    parts += [second.push(ticks[begin : begin + 400]) for begin in range(1234, len(ticks), 400)]
    assert_same(pd.concat([*parts, second.finish()]), expected)
    with pytest.raises(tr.UsageError, match="closed"):
        first.push(ticks)


def test_small_pieces_of_any_layout_give_the_commands_rows(ticks, tmp_path):
    expected = by_command(tmp_path, tmp_path / "ticks.csv", "--bar", "1m", *flags(FORMULAS))
    layouts = [
        lambda rows: rows,
        lambda rows: pa.table(rows[rows.columns[::-1]].reset_index(drop=True)),
        lambda rows: pa.Table.from_batches(pa.table(rows).to_batches(7)),
        lambda rows: rows.assign(symbol=pd.Categorical(rows.symbol, rows.symbol.unique())),
        lambda rows: pl.from_arrow(pa.table(rows)).sort("symbol", maintain_order=True),
    ]
    engine, parts = tr.Engine(FORMULAS, bar="1m", frame="pandas"), []
    for number, begin in enumerate(range(0, len(ticks), 120)):
        piece = layouts[number // 5](ticks[begin : begin + 120].reset_index(drop=True))
        if number % 5 == 3:
            with pytest.raises(tr.Error, match="out of order"):
                engine.push(layouts[number // 5](ticks[:120]))
        if number % 5 == 0:
            engine.push(piece[:0])
        parts.append(engine.push(piece))
    assert_same(pd.concat([*parts, engine.finish()]), expected)


def test_each_piece_has_its_own_warnings_and_its_own_empty_frame(ticks):
    engine = tr.Engine(FORMULAS, bar="1d")
    engine.push(ticks[:200])
    holed = ticks[400:600].assign(price=ticks.price.mask(ticks.index == 450))
    engine.push(ticks[200:400]).insert(0, "mine", 1)
    with pytest.warns(tr.InputWarning, match="no price: 1"):
        engine.push(holed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert "mine" not in engine.push(ticks[600:800])


def test_numbers_in_text_are_judged_piece_by_piece(ticks):
    engine = tr.Engine({}, bar="1d")
    for begin, price in [(0, "1.5"), (200, "1.5"), (400, "2,5")]:
        engine.push(ticks[begin : begin + 200].assign(price=price))
    assert set(engine.finish().close) == {2.5}


def tick_piece(second, rows, columns):
    """Each column repeats its values. A timestamp column lets the engine keep its reader."""
    times = pa.array([(1704205800 + second) * 10**9] * rows, pa.timestamp("ns", "UTC"))
    columns = {"symbol": ["A"], "price": [10.5], **columns}
    table = {
        name: pa.array(cells * (rows // len(cells)), pa.string() if None in cells else None)
        for name, cells in columns.items()
    }
    return pa.table({"time": times, **table})


@pytest.mark.parametrize("rows", [2, 200])
@pytest.mark.parametrize(
    ("formula", "telling", "dull", "expected"),
    [
        ("tick_sum(size*side)", {"size": [1, -3]}, {"size": [2]}, 4),
        ("volume", {"tick_volume": [1], "volume": [5]}, {"tick_volume": [1], "volume": [0]}, 10),
        ("volume", {"size": [2], "type": ["trade", "bid"]}, {"size": [2], "type": [None]}, 8),
        ("tick_sum(cond=='X')", {"cond": ["X", "Y"]}, {"cond": [None]}, 1),
        ("tick_sum(cond=='7')", {"cond": ["X", "Y"]}, {"cond": ["7"]}, 3),
    ],
)
def test_a_piece_is_read_as_the_earlier_ones_were(rows, formula, telling, dull, expected):
    first = tr.Engine({"x": formula}, bar="1h")
    first.push(tick_piece(0, rows, telling))
    first.push(tick_piece(1, rows, dull))
    second = tr.Engine({"x": formula}, bar="1h")
    second.restore(first.save())
    for number, columns in enumerate([dull, telling, dull], 2):
        second.push(tick_piece(number, rows, columns))
    assert second.finish()["x"].to_pylist() == [expected * rows]


def test_sides_may_first_show_after_large_pieces():
    engine = tr.Engine({"x": "tick_sum(side)"}, bar="1h")
    for number, side in enumerate([None, None, "buy"]):
        engine.push(tick_piece(number, 200, {"side": [side]}))
    assert engine.finish()["x"].to_pylist() == [200]


def test_a_refused_piece_shows_nothing_of_the_later_ones():
    engine = tr.Engine({"x": "tick_sum(pe)"}, bar="1h")
    engine.push(tick_piece(0, 2, {"pe": ["1"]}))
    with pytest.raises(tr.Error, match="lacks"):
        engine.push(tick_piece(1, 2, {"pe": ["junk"]}))
    engine.push(tick_piece(2, 2, {"pe": ["2"]}))
    assert engine.finish()["x"].to_pylist() == [6]


def day(date, **closes):
    return pd.DataFrame({"date": pd.Timestamp(date), "symbol": [*closes], "close": closes.values()})


def test_refusals_leave_the_engine_as_it_was():
    engine = tr.Engine({"s": "sum(close,2)"})
    assert engine.push(day("2024-01-02", A=0.1, B=5)).empty
    assert engine.flush("2024-01-03").symbol.tolist() == ["A", "B"]
    state = engine.save()
    with pytest.raises(tr.Error, match="out of order"):
        engine.push(pd.concat([day("2024-01-04", A=9), day("2024-01-01", A=9)]))
    with pytest.raises(tr.Error, match="takes bars by date"):
        engine.push(day("2024-01-03 10:00", A=9))
    for damaged in (b"", state[:20] + b"?" + state[21:], state[:-3]):
        with pytest.raises(tr.Error):
            engine.restore(damaged)
    engine.push(day("2024-01-03", A=0.2, B=6))
    assert engine.finish().s.tolist() == [0.3, 11]


def test_kind_settles_a_first_bar_at_midnight():
    engine = tr.Engine({"s": "sum(close,2)"}, kind="bars")
    engine.push(day("2024-01-02 00:00", A=1))
    engine.push(day("2024-01-02 00:01", A=2))
    assert engine.finish().s.tolist() == [3]


@pytest.fixture
def lossy(market):
    """Starts a relay of the published messages that drops some, and gives its endpoint."""
    stop, threads = threading.Event(), []

    def start(drops):
        inner, outer = market.open_socket(zmq.XSUB), market.open_socket(zmq.XPUB)
        outer.xpub_verbose = True
        inner.rcvhwm = outer.sndhwm = 0
        inner.connect(market.published)
        outer.bind(market.published + "2")

        def relay():
            while not stop.is_set():
                ready = zmq.select([inner, outer], [], [], 0.05)[0]
                if outer in ready:
                    inner.send(outer.recv())
                if inner in ready:
                    topic, body = inner.recv_multipart()
                    if topic not in (b"top|", b"row|A|") or not drops(json.loads(body)["seq"]):
                        outer.send_multipart([topic, body])

        threads.append(threading.Thread(target=relay))
        threads[-1].start()
        return market.published + "2"

    yield start
    stop.set()
    for thread in threads:
        thread.join()


def follow(endpoint, *topics, **options):
    """Returns once the engine knows of the subscription."""
    subscription = tr.subscribe(endpoint, *topics, "status|", timeout=PATIENCE, **options)
    assert next(subscription).topic == "status|"
    return subscription


def take(subscription, count):
    results = (message for message in subscription if message.topic != "status|")
    return [next(results) for _ in range(count)]


def minutes(market, first, last):
    market.send(*(f"10:{minute:02}:00,A,{minute}" for minute in range(first, last + 1)))


LIVE = ["--bar", "1m", "--late", "0", "-i", "r=rank(-close)"]


def test_snapshots_come_once_and_gaps_are_filled(market, lossy):
    market.start(*LIVE)
    minutes(market, 1, 3)
    market.wait_for_rows(2)
    with tr.subscribe(lossy(lambda seq: seq in (4, 5, 8)), timeout=PATIENCE) as tops:
        first = next(tops)
        assert (first.topic, first.seq, first.snapshot) == ("top|", 2, True)
        with tr.subscribe(market.published, "top|", "block|", timeout=PATIENCE) as other:
            block = {message.topic: message for message in take(other, 2)}["block|"]
        assert block["rows"].select(["symbol", "close", "r"]).to_pylist() == [
            {"symbol": "A", "close": 2, "r": 1}
        ]
        # Only the heartbeat can show that the last one is missing.
        minutes(market, 4, 9)
        later = take(tops, 6)
        assert [(top.seq, top["rows"][0]["close"]) for top in later] == [
            (minute, minute) for minute in range(3, 9)
        ]
        assert tops.lost == 0


def test_messages_that_are_gone_are_counted(market, lossy):
    count = 60_000
    market.start("-i", "c=close", "--history", 1)
    rows = follow(lossy(lambda seq: 1 < seq < count), "row|A|")
    with rows:
        for _ in range(count // 1000):
            market.feed.send_string("2024-01-02T10:00:00,A,5\n" * 1000)
        with pytest.warns(tr.GapWarning, match=r"row\|A\|: lost \d+ of the messages from 2 "):
            seqs = [message.seq for message in take(rows, 2)]
        assert seqs == [1, 2 + rows.lost]
        rest = take(rows, count - seqs[1])
    assert [message.seq for message in rest] == list(range(seqs[1] + 1, count + 1))


def test_keys_and_timeouts(market, tmp_path):
    tickrank("keys", "server", "alice", cwd=tmp_path)
    market.start(*LIVE, "--key", tmp_path / "server.key_secret", "--allow", tmp_path / "alice.key")
    keys = {"key": tmp_path / "alice.key_secret", "server_key": tmp_path / "server.key"}
    follow(market.published, **keys).close()
    with tr.subscribe(market.published, "status|", timeout=1.5) as keyless:
        pytest.raises(TimeoutError, next, keyless)
    with pytest.raises(tr.UsageError, match="cannot connect to 'nowhere'"):
        tr.subscribe("nowhere")
