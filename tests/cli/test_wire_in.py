"""What `live` makes of the messages of a feed, over real sockets."""

import asyncio
import json
import struct
import time
from decimal import Decimal

import pytest
import zmq
from harness import query, tickrank
from live_market import free_endpoint, next_message, wait_for
from wire_docs import docs

T0 = 1767225600 * 10**9
END, ACKNOWLEDGE = 8, 16


def start(market, *options):
    """Gives a subscriber to every row of a run of raw ticks."""
    with market.log.open("w") as log:
        market.live = market.spawn(
            *["live", "--publish", market.published, "--db", market.db, "--device", "scalar"],
            *["--late", "0ms", "--max-jump", "5000d", *options],
            stderr=log,
        )
    return market.subscribe("row|")


def feed_for(market, *options, kind=zmq.XPUB, binds=True):
    """A feed that the engine listens to, and a subscriber to its rows."""
    endpoint = free_endpoint()
    feed = market.open_socket(kind)
    feed.reconnect_ivl = 10
    (feed.bind if binds else feed.connect)(endpoint)
    rows = start(market, "--from" if binds else "--listen", endpoint, *options)
    if kind == zmq.XPUB:
        assert feed.recv().startswith(b"\1")
    return feed, rows


def ticks(subscriber, count, *fields):
    rows = [next_message(subscriber, "row|") for _ in range(count)]
    return [
        (int(row["time_ns"]) - T0, row["symbol"], row["close"], *map(row.get, fields))
        for row in rows
    ]


def test_text_messages_of_every_shape(market):
    feed, rows = feed_for(market, "--tz", "Asia/Tokyo")
    feed.send(b"1767225600,A,1.5")
    feed.send_multipart([b"topic", b"1767225601000, B ,2,10\r\n\n2026-01-01 09:00:02,NA,3,\n"])
    feed.send(b'\xef\xbb\xbf"2026-01-01T00:00:03Z","C,""x""",4e-7,"1"\0')
    feed.send(b'{"time_ns":1767225604000000001,"Symbol":"D\\u00e9","price":"5.25","size":null}')
    feed.send(
        b'[{"t":1767225605,"s":"E","p":6,"q":2},{"t":1767225606,"s":"F","bid":0.1,"ask":0.2}]'
    )
    feed.send(b'{"ts":1767225607,"sym":"G","p":0,"last":7}\n{"ts":1767225608,"code":1,"close":-8}')
    feed.send_multipart([b"H", b'{"other":{"price":0},"timestamp":1767225609.5,"price":9}'])
    assert ticks(rows, 10, "volume") == [
        (0, "A", 1.5, None),
        (10**9, "B", 2, 10),
        (2 * 10**9, "NA", 3, None),
        (3 * 10**9, 'C,"x"', 4e-7, 1),
        (4 * 10**9 + 1, "Dé", 5.25, None),
        (5 * 10**9, "E", 6, 2),
        (6 * 10**9, "F", 0.15, None),
        (7 * 10**9, "G", 7, None),
        (8 * 10**9, "1", -8, None),
        (9_500_000_000, "H", 9, None),
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            "time=data.T,symbol=data.s,price=data.book.1.0,iv=iv",
            '{"t":1,"price":0,"data":{"T":1767225600001,"s":"X","book":[[7],[2.5,8]]},"iv":0.3}',
        ),
        ("symbol=1,iv=5,price=2,time=4", "X,2.5,buy,1767225600001,0.3,more"),
    ],
)
def test_columns_name_keys_or_positions_and_add_fields(market, columns, message):
    feed, rows = feed_for(market, "--columns", columns, "-i", "v=iv*2")
    feed.send_string(message)
    assert ticks(rows, 1, "v") == [(10**6, "X", 2.5, 0.6)]


def test_the_real_cryptofeed_backend(market):
    from cryptofeed.backends.zmq import TickerZMQ, TradeZMQ
    from cryptofeed.types import Ticker, Trade

    endpoint = free_endpoint()
    rows = start(market, "--listen", endpoint, "--topic", "COINBASE-")
    port = int(endpoint.rpartition(":")[2])

    async def publish(backend, update, symbol):
        """A PUB drops what it sends before it is connected, so this repeats."""
        backend.start(asyncio.get_running_loop())
        for _ in range(3000):
            await backend(update, 1767225700.0)
            await asyncio.sleep(0.02)
            while rows.poll(0):
                if (row := json.loads(rows.recv_multipart()[1])).get("symbol") == symbol:
                    backend.worker.cancel()
                    return int(row["time_ns"]) - T0, row["close"], row["volume"]
        raise AssertionError("no row came")

    price = Decimal("64000.5")
    trade = Trade("COINBASE", "BTC-USD", "buy", Decimal("0.25"), price, 1767225600.123, id="7")
    quote = Ticker("COINBASE", "ETH-USD", Decimal("3000.1"), Decimal("3000.2"), 1767225601.0)
    assert asyncio.run(publish(TradeZMQ(port=port), trade, "BTC-USD")) == (123e6, 64000.5, 0.25)
    assert asyncio.run(publish(TickerZMQ(port=port), quote, "ETH-USD")) == (1e9, 3000.15, None)


@pytest.mark.parametrize("options", [[], ["--format", "dwx"]])
def test_dwx_quotes_get_their_time_of_arrival(market, options):
    feed, rows = feed_for(market, "-i", "spread=ask-bid", *options)
    before = time.time_ns() - T0
    feed.send(b"EURUSD:|:1.085120;1.085140")
    feed.send(b"US 500 5000.25;5000.75")
    first, second = ticks(rows, 2, "spread")
    assert before <= first[0] <= second[0] <= time.time_ns() - T0
    assert (first[1:3], second[1:]) == (("EURUSD", 1.08513), ("US 500", 5000.5, 0.5))
    assert "2 ticks had no time" in market.stop()


@pytest.mark.parametrize("options", [[], ["--format", "mql5"]])
def test_mql5_ticks_are_pulled_and_its_bars_are_not_taken_for_quotes(market, options):
    feed, rows = feed_for(market, "--socket", "pull", *options, kind=zmq.PUSH)
    message = {"status": "CONNECTED", "symbol": "EURUSD"}
    feed.send_json({**message, "timeframe": "M1", "data": [1767225600, 1.1, 1.3, 1.0, 1.2, 9]})
    feed.send_json({**message, "timeframe": "TICK", "data": [1767225600123, 1.08512, 1.08514]})
    assert ticks(rows, 1) == [(123e6, "EURUSD", 1.08513)]
    assert "the timeframe is not TICK" in market.stop()


def test_openalgo_connects_and_its_day_volume_is_not_a_size(market):
    feed, rows = feed_for(market, binds=False)
    tick = {"ltp": 1520.5, "symbol": "INFY", "exchange": "NSE", "timestamp": 1767225600004}
    feed.send_multipart([b"NSE_INFY_LTP", json.dumps(tick).encode()])
    feed.send_multipart([b"NSE_INFY_QUOTE", json.dumps({**tick, "volume": 9e6}).encode()])
    assert ticks(rows, 2, "volume") == [(4e6, "INFY", 1520.5, None)] * 2


def test_several_endpoints_feed_one_run(market):
    second = market.open_socket(zmq.PUSH)
    second.connect(endpoint := market.published + "-in")
    first, rows = feed_for(market, "--socket", "pull", "--listen", endpoint, kind=zmq.PUSH)
    first.send(b"1767225600,A,1")
    assert ticks(rows, 1) == [(0, "A", 1)]
    second.send(b"1767225601,B,2")
    assert ticks(rows, 1) == [(10**9, "B", 2)]


def test_each_bad_message_is_counted_and_the_good_ones_between_are_used(market):
    feed, rows = feed_for(market, "--max-symbols", "1")
    whole = docs.batch(1, 0, [(T0, "A", 1.0)])
    bad = [
        *[b"", b"hello", b"time,symbol,price", b"1767225600,A", b"1767225600,A,1,2,3"],
        *[b"1767225600,A,1e999", b"1767225600,A,nan", b"1767225600,A,1,many", b"soon,A,1"],
        *[b"1767225600,,1", b'1767225600,"A,1', b"1767225600,A\0B,1", b"A;1"],
        *[b"1767225600," + b"S" * 256 + b",1", b"1767225600,A," + b"1" * (4 << 20)],
        *[b"{", b"{}", b"[]", b"[1]", b'{"symbol":"A","price":1', b'{"a":' + b"[" * 10**5],
        *[b'{"symbol":"A","price":"' + b"\\n" * 10**6 + b'x"}', b"\x1b[2J\xff"],
        *[whole[:20], whole[:-1], whole[:4] + b"\2" + whole[5:]],
        docs.batch(2, 0, [(T0, "A", float("nan"))]),
    ]
    for message in bad:
        feed.send(message)
    feed.send(b"1767225600,A,1\n1767225600,B,2\n1767225601,A,3")
    assert ticks(rows, 2) == [(0, "A", 1), (10**9, "A", 3)]
    status = market.status(lambda status: status["ticks"] == 2)
    assert (status["malformed"], status["over_limit"]) == (len(bad) + 1, 1)
    assert status["last_malformed"] == "a new symbol past --max-symbols: 1767225600,B,2"
    assert "\x1b" not in market.stop()


def test_the_feed_comes_back_after_an_oversized_frame(market):
    feed, rows = feed_for(market)
    feed.send(b"x" * ((16 << 20) + 1))
    assert b"\0" in iter(feed.recv, None)
    assert b"\1" in iter(feed.recv, None)
    feed.send(b"1767225600,A,1")
    assert ticks(rows, 1) == [(0, "A", 1)]
    assert market.status(lambda status: status["ticks"] == 1)["refused"] == 1


def test_the_status_says_why_a_feed_is_silent(market):
    endpoint = free_endpoint()
    start(market, "--from", endpoint)
    assert market.status()["silence"] == "not connected"
    feed = market.open_socket(zmq.XPUB)
    feed.bind(endpoint)
    feed.recv()
    assert market.status(lambda status: status["connections"])["silence"] == "nothing received"
    feed.send(b"hello")
    assert market.status(lambda status: status["messages"])["silence"] == "nothing parsed"
    feed.send(b"1767225600,A,1")
    assert market.status(lambda status: status["ticks"])["silence"] is None


def numbered(first, count, **options):
    made = [(T0 + i, "A", float(i)) for i in range(first, first + count)]
    return docs.batch(77, first, made, **options)


def next_ack(feed):
    while not (frame := feed.recv()).startswith(b"\xffTRA"):
        continue
    _, version, flags, stream, position, _ = struct.unpack("<4s2H3Q", frame)
    assert (version, stream) == (1, 77)
    return flags, position


def test_a_gap_is_asked_for_again_and_repeats_are_dropped(market):
    feed, rows = feed_for(market, "--until-end")
    options = {"flags": ACKNOWLEDGE, "oldest": 0}
    feed.send(numbered(0, 3, **options))
    assert next_ack(feed) == (0, 3)
    feed.send(numbered(5, 2, **options))
    assert next_ack(feed) == (1, 3)
    feed.send(numbered(1, 4, **options))
    assert next_ack(feed) == (0, 5)
    feed.send(numbered(5, 2, flags=ACKNOWLEDGE | END, oldest=0))
    assert next_ack(feed) == (2, 7)
    assert ticks(rows, 7) == [(i, "A", i) for i in range(7)]
    assert "2 numbered ticks came again" in market.finish()
    assert "lost" not in market.said()


@pytest.mark.parametrize("flags", [0, ACKNOWLEDGE])
def test_ticks_that_the_sender_no_longer_has_are_counted_as_lost(market, flags):
    feed, _ = feed_for(market, "--until-end")
    feed.send(numbered(0, 2, flags=flags))
    feed.send(numbered(12, 1, flags=flags | END))
    assert "10 numbered ticks were lost" in market.finish()
    assert query(market.db, "select close from results order by time_ns") == [(0,), (1,), (12,)]


def test_one_stream_does_not_end_another(market):
    feed, rows = feed_for(market, "--until-end", "--bar", "1m")
    feed.send(docs.batch(1, 0, [(T0, "A", 1.0)]))
    feed.send(docs.batch(2, 0, [(T0, "B", 2.0)], flags=END))
    market.status(lambda status: status["ticks"] == 2)
    feed.send(docs.batch(1, 1, [(T0 + 1, "A", 3.0)], flags=END))
    assert ticks(rows, 2) == [(0, "A", 3), (0, "B", 2)]
    market.finish()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--from or --listen"),
        (["--from", "127.0.0.1:5555"], "is not an endpoint"),
        (["--from", "tcp://127.0.0.1:70000"], "is not an endpoint"),
        (["--listen", "ipc://in", "--socket", "req"], "sub or pull"),
        (["--listen", "ipc://in", "--socket", "pull", "--topic", "A"], "--topic needs"),
        (["--listen", "ipc://in", "--format", "fix"], "not 'fix'"),
        (["--listen", "ipc://in", "--columns", "price"], "ROLE=KEY"),
        (["--listen", "ipc://in", "--top", "0"], "--top needs a whole number"),
    ],
)
def test_wrong_usage(tmp_path, options, cause):
    assert cause in tickrank("live", *options, "--device", "scalar", status=2, cwd=tmp_path).stderr


def test_binding_takes_no_ones_socket_and_deletes_no_file(market, tmp_path):
    market.start()
    (tmp_path / "mine").write_text("precious")
    for endpoint, cause in [(market.published, "in use"), ("ipc://mine", "File exists")]:
        options = ["--listen", "ipc://in", "--publish", endpoint, "--device", "scalar"]
        assert cause in tickrank("live", *options, status=1, cwd=tmp_path).stderr
    assert (tmp_path / "mine").read_text() == "precious"
    assert wait_for(market.status)
