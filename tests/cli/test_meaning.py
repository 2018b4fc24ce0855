"""What rows mean: trades and quotes, stand-ins, sides, ids and running volumes."""

import csv
import io
import itertools
import json
import random
import sqlite3
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pytest
import tickrank as tr
from harness import query, tickrank

pytestmark = pytest.mark.filterwarnings("ignore::tickrank.InputWarning")

T0 = 1710253800  # 2024-03-12 14:30 UTC
BAR = "open high low close volume"


def save(folder, text, name="in.csv"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text.strip().replace(" | ", "\n") + "\n")
    return folder / name


def read(path, names, *options):
    """Those columns of each result, and the warnings."""
    formula = [] if any(each.startswith("-i") for each in map(str, options)) else ["-ix=1"]
    done = tickrank("run", path, "--device", "scalar", *formula, *options)

    def typed(name, text):
        return text if name in ("time", "symbol") else float(text) if text else None

    rows = csv.DictReader(io.StringIO(done.stdout))
    return [tuple(typed(name, row[name]) for name in names.split()) for row in rows], done.stderr


def cuts(path):
    """The file, and the same with lines so long that threads share them, each with its options."""
    header, *lines = path.read_text().splitlines()
    note = "x" * (5_000_000 // len(lines))
    long = path.with_name("long-" + path.name)
    long.write_text("\n".join([f"{header},note", *(f"{line},{note}" for line in lines)]))
    return [(path, []), (long, ["--threads", 4])]


def ticks(header, *rows):
    """A second apart."""
    return "\n".join([f"time,{header}", *(f"{T0 + i},{row}" for i, row in enumerate(rows))])


MIXED = ticks("price,size,bid,ask", ",,9,10", "10,1,,", "12,3,,", ",,12,15")
TYPED = ticks(
    "Type,value,size", "BEST_BID,9,5", "BEST_ASK,10,5", "Trade,10,1", "Trade,12,3", "ask,15,7",
    "Correction,99,1",
)  # fmt: skip


@pytest.mark.parametrize(
    ("text", "price", "bar"),
    [
        (MIXED, [], (10, 12, 10, 12, 4, 15)),
        (MIXED, ["--price", "trades"], (10, 12, 10, 12, 4, 15)),
        (MIXED, ["--price", "mid"], (9.5, 13.5, 9.5, 13.5, None, 15)),
        (TYPED, [], (10, 12, 10, 12, 4, 15)),
        (TYPED, ["--price", "mid"], (9.5, 12, 9.5, 12, None, 15)),
    ],
)
def test_a_bar_is_made_of_trades_or_of_mids(tmp_path, text, price, bar):
    assert read(save(tmp_path, text), BAR + " a", "--bar", "1m", "-ia=ask", *price)[0] == [bar]


def test_only_a_symbol_that_has_not_traded_takes_mids(tmp_path):
    path = save(tmp_path, MIXED)
    assert read(path, "close")[0] == [(9.5,), (10,), (12,)]
    assert read(path, "close", "--price", "trades")[0] == [(10,), (12,)]
    quotes = save(tmp_path, ticks("bid,ask", "1,2"), "quotes.csv")
    assert "only quotes" in tickrank("run", quotes, "--price", "trades", status=1).stderr


def test_trades_and_quotes_may_lie_in_separate_files(tmp_path):
    save(tmp_path, ticks("symbol,price,size", "A,10,1", "A,11,1"), "day/trades.csv")
    save(tmp_path, ticks("symbol,bid,ask", "A,1,2", "A,50,60"), "day/quotes.csv")
    save(tmp_path, ticks("is_snapshot,side,price,amount", "true,bid,3,1"), "day/book.csv")
    rows, said = read(tmp_path / "day", BAR, "--bar", "1m")
    assert rows == [(10, 11, 10, 11, 2)]
    assert "book.csv: its rows are updates of an order book" in said


def test_stand_ins_are_undefined_and_counted_unless_kept(tmp_path):
    days = ["01,0,0,0,0,0", "02,0,0,0,5,0", "03,4,6,0,5,-1", "04,-2,0,-3,0,7"]
    path = save(
        tmp_path, "date,open,high,low,close,volume\n" + "\n".join(f"2024-03-{d}" for d in days)
    )
    rows, said = read(path, BAR)
    assert rows == [(None, None, None, 5, 0), (4, 6, 0, 5, None), (-2, 0, -3, 0, 7)]
    assert "(see --keep-zeros): 3" in said
    rows, said = read(path, BAR, "--keep-zeros")
    assert rows[:3] == [(0, 0, 0, 0, 0), (0, 0, 0, 5, 0), (4, 6, 0, 5, -1)]
    assert "warning" not in said


@pytest.mark.parametrize(
    ("header", "rows", "options"),
    [
        ("price,size,side", ["5,2,Buy", "5,3,SELL"], []),
        ("price,size,type", ["5,2,b", "5,3,s"], []),
        ("price,qty,is_buyer_maker", ["5,2,False", "5,3,True"], []),
        ("price,qty,isBuyerMaker", ["5,2,0", "5,3,1"], []),
        ("price,amount", ["5,2", "5,-3"], []),
        ("price,size,side", ["5,2,1", "5,3,-1"], []),
        ("price,size,who", ["5,2,sell", "5,3,buy"], ["--columns", "maker_side=who"]),
    ],
)
def test_the_side_is_the_takers(tmp_path, header, rows, options):
    path = save(tmp_path, ticks(header, *rows))
    assert read(path, "volume s", "-is=side", *options)[0] == [(2, 1), (3, -1)]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("time,price,amount | ", []),
        ("time,p,q | ", ["--columns=price=p,volume=q"]),
        ("time,p,q | ", ["--columns=time,price,volume"]),
        ("", ["--columns=time=1,price=2,volume=3"]),
    ],
)
def test_signed_sizes_stay_signed_in_a_piece_with_no_sale(tmp_path, header, options):
    run = ["run", tmp_path / "in.csv", "--device", "scalar", "--db", tmp_path / "out.db"]
    pieces = [(-3, ["-is=side", *options]), (2, ["--append"]), (4, ["--append", *options])]
    for second, (size, more) in enumerate(pieces):
        save(tmp_path, f"{header}{T0 + second},5,{size}")
        tickrank(*run, *more)
    assert query(run[-1], "select s from results order by time_ns") == [(-1,), (1,), (1,)]
    save(tmp_path, f"time,size,price | {T0 + 9},1,5")
    assert "'side'" in tickrank(*run, "--append", "--columns=volume=size", status=1).stderr


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (ticks("last,volume", *(f"5,{v}" for v in (1, 3, 3, 4, 8, 9))), "day_volume=3"),
        (f"time,trade_id,price | {T0},7,5 | {T0},7,5", "trade_id=2"),
        (ticks("close,last", "9,10", "9,11", "9,12"), "--kind ticks"),
        (ticks("side,price,size", "bid,9,1", "ask,10,0"), "order book"),
        (ticks("type,price", "trade,9", "odd lot,10"), "'odd lot' on line 3"),
        (f"time_msc,bid,ask | {T0}000,1,2", "--epoch-local"),
    ],
)
def test_a_hint_names_the_option(tmp_path, text, advice):
    assert advice in read(save(tmp_path, text), "close")[1]


def test_an_id_is_remembered_for_4096_trades_of_the_day(tmp_path):
    ids = ["x", *range(1, 4096), "x", 4096, "x"]
    lines = [f"{T0},{each},5,1" for each in ids] + [f"{T0 + 86400},4096,5,1"]
    path = save(tmp_path, "time,id,price,size\n" + "\n".join(lines))
    rows, said = read(path, "volume", "--bar", "1d", "--columns", "trade_id=id,symbol=-")
    assert rows == [(4098,), (1,)]
    assert "repeating an id: 1" in said


def test_a_running_volume_that_falls_is_stale_or_new(tmp_path):
    path = save(tmp_path, ticks("open,last,total", *(f"4,5,{v}" for v in (0.1, 100.3, 99, 101, 7))))
    rows, said = read(path, "volume", "--columns", "day_volume=total")
    assert rows == [(0.1,), (100.2,), (0,), (0.7,), (7,)]
    assert "fell within a trading day: 2" in said


HEADER = ["time", "symbol", "type", "price", "total", "id", "side"]
ROLES = "trade_id=id,day_volume=total"
COMPUTED = ["--bar", "1h", "--columns", ROLES, "-ib=bid", "-is=side"]
STORED = "select time_ns / 1000000000, symbol, open, close, volume, b, s from results order by 1, 2"


def tape(seed):
    """Two days of rows with repeats, and the bars that they mean."""
    rng = random.Random(seed)
    rows, bars, totals, bids, recent = [], {}, {}, {}, []
    for number in range(600):
        time, symbol = T0 + 200 * number, rng.choice("AB")
        price, day = Decimal(rng.randrange(100, 999)) / 100, time // 86400
        key = (time // 3600 * 3600, symbol)
        again = [row for row in recent[-20:] if row[0] // 86400 == day]
        if rng.random() < 0.2 and again:
            rows.append([time, *rng.choice(again)[1:]])
        elif rng.random() < 0.3 and symbol in {name for _, name in bars}:
            rows.append([time, symbol, "BID", str(price), None, None, None])
            bids[symbol] = float(price)
        else:
            size, side = Decimal(rng.randrange(1, 99)) / 10, rng.choice([1, -1])
            total = totals[symbol, day] = totals.get((symbol, day), 0) + size
            name = str(number) if seed % 2 else f"{rng.getrandbits(128):x}"
            recent.append(
                [time, symbol, "TRADE", str(price), str(total), name, ["", "buy", "sell"][side]]
            )
            rows.append(recent[-1])
            bar = bars.setdefault(key, {"open": float(price), "volume": 0})
            bar.update(close=float(price), volume=bar["volume"] + size, side=side)
        if key in bars:
            bars[key]["bid"] = bids.get(symbol)
    return rows, [
        (*key, bar["open"], bar["close"], float(bar["volume"]), bar["bid"], bar["side"])
        for key, bar in sorted(bars.items())
    ]


def write_rows(path, rows):
    with path.open("w", newline="") as out:
        csv.writer(out).writerows([HEADER, *rows])
    return path


@pytest.mark.parametrize("seed", range(2))
def test_every_source_and_every_cut_gives_the_same_bars(tmp_path, seed):
    rows, expected = tape(seed)
    db, table = tmp_path / "out.db", tmp_path / "in.db"
    with closing(sqlite3.connect(table)) as connection, connection:
        connection.execute(f"create table ticks ({', '.join(HEADER)})")
        connection.executemany("insert into ticks values (?,?,?,?,?,?,?)", rows)
    whole = write_rows(tmp_path / "in.csv", rows)
    for source, threads in [*cuts(whole), (table, [])]:
        tickrank("run", source, *threads, *COMPUTED, "--db", db, "--replace", "--device", "scalar")
        assert query(db, STORED) == expected, source

    frame = pa.table(list(map(list, zip(*rows, strict=True))), HEADER)
    roles = {"trade_id": "id", "day_volume": "total"}
    tr.run(
        frame,
        {"b": "bid", "s": "side"},
        bar="1h",
        columns=roles,
        db=db,
        replace=True,
        device="scalar",
    )
    assert query(db, STORED) == expected

    for begin, end in itertools.pairwise([0, 101, 102, 333, 600]):
        options = ["--append"] if begin else [*COMPUTED, "--replace"]
        tickrank(
            "run", write_rows(whole, rows[begin:end]), *options, "--db", db, "--device", "scalar"
        )
    assert query(db, STORED) == expected


def test_a_feed_gives_those_bars_across_restarts(market):
    rows, expected = tape(0)
    rows.append([rows[-1][0] + 3700, "A", "TRADE", "1", "1", "end", "buy"])
    for begin, end in itertools.pairwise([0, 101, 333, 601]):
        market.start(*COMPUTED, "--max-jump", "5000d")
        for row in rows[begin:end]:
            market.feed.send_string(json.dumps(dict(zip(HEADER, row, strict=True))))
        market.status(lambda status, count=end - begin: status["ticks"] == count)
        market.stop() if begin else market.kill()
    assert query(market.db, STORED) == expected


@pytest.mark.parametrize(
    ("name", "text", "options", "names", "expected"),
    [
        ("a.csv", "permno,date,prc,bidlo,askhi | 7,20240311,-5,-4,6 | 7,20240312,0,0,0", [],
         "close low high", [(5, 4, 6)]),
        ("a.csv", "date,close,volume,average,barCount | 2024-03-11,5,-1,-1,-1",
         ["-ia=average", "-in=barcount"], "volume a n", [(None, None, None)]),
        ("a.csv", "time,BidOpen,BidHigh,BidLow,BidClose | 2024-03-11 10:00,2,4,1,3", [],
         "symbol open high low close", [("a", 2, 4, 1, 3)]),
        ("a.csv", "Date,Crude Oil Open,Crude Oil Close,Volume | 2024-03-11,1,2,9", [],
         "symbol open close volume", [("Crude Oil", 1, 2, 9)]),
        ("a.txt", "Date,Time,Open,High,Low,Last,Volume,NumberOfTrades,BidVolume,AskVolume | "
         "2024/3/12,09:30:00,0,6,5,5,2,1,2,0", ["-is=side", "-ia=ask"], "close s a", [(5, -1, 6)]),
        ("a.csv", "TradingDay,InstrumentID,LastPrice,OpenPrice,ClosePrice,UpdateTime,BidPrice1,"
         "AskPrice1 | 20240312,z,5,4,1.79e308,09:00:01,3,1.79e308", ["-ia=ask"], "time close a",
         [("2024-03-12 09:00:01", 5, None)]),
        ("20240312_es_minute_trade_202403_20240315.csv", "0,5100,5101,5099,5100,3",
         ["--format", "lean"], "time symbol close",
         [("2024-03-12 00:00:00", "es_202403_20240315", 5100)]),
        ("crypto/x/tick/b/20240312_b_tick_trade.csv", "0,70000,1", ["--format", "lean"],
         "symbol close", [("b", 70000)]),
        ("20240312_q_minute_quote.csv", "0,10000,30000,10000,20000,1,20000,40000,20000,30000,1",
         ["--format", "lean"], "open high low close", [(1.5, 3.5, 1.5, 2.5)]),
        ("20240312_q_Quote_Tick.csv", "0,10000,1,10100,1,N,1,0 | 1,90000,1,90100,1,N,1,1",
         ["--format", "lean"], "close", [(1.005,)]),
        ("EURUSD_20240312_quotes.csv", "20240312 000000123,1.09,1.1,0", [], "close", [(1.095,)]),
    ],
)  # fmt: skip
def test_vendors(tmp_path, name, text, options, names, expected):
    assert read(save(tmp_path, text, name), names, *options)[0] == expected


DAYS = [1710201600000, 1710288000000]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        {"s": "ok", "t": DAYS, "c": [5, 6]},
        {"ticker": "A", "results": [{"t": DAYS[0], "c": 5}, {"t": DAYS[1], "c": 6}], "count": 2},
        {"bars": {"A": [{"t": DAYS[0], "c": 5}, {"t": DAYS[1], "c": 6}]}},
        {
            "Meta Data": {"2. Symbol": "A"},
            "Series": {"2024-03-13": {"4. close": "6"}, "2024-03-12": {"4. close": "5"}},
        },
        {"result": {"symbol": "A", "list": [[DAYS[0], 5, 5, 5, 5], [DAYS[1], 6, 6, 6, 6]]}},
        {
            "instrument": "A",
            "candles": [
                {"time": day, "mid": {"c": c}} for day, c in zip(DAYS, (5, 6), strict=True)
            ],
        },
        {"close": dict(zip(DAYS, (5, 6), strict=True))},
        {"price": 6, "history": [{"t": DAYS[0], "c": 5}, {"t": DAYS[1], "c": 6}]},
        {"t": DAYS, "c": [5, 6], "v": [float("nan"), float("-inf")]},
        [{"ticker": "A", "data": {"t": DAYS, "c": [5, 6]}}],
        [{"data": [{"t": day, "c": c, "n": "}]"}]} for day, c in zip(DAYS, (5, 6), strict=True)],
        {"2024-03-12": [{"t": DAYS[0], "c": 5}], "2024-03-13": [{"t": DAYS[1], "c": 6}]},
        {"prices": [{"t": DAYS[0], "c": 5}, {"t": DAYS[1], "c": 6}], "dividends": {DAYS[1]: 1}},
        {"columns": ["close"], "index": DAYS, "data": [[5], [6]]},
    ],
)
def test_a_json_document_gives_its_table(tmp_path, document, indent):
    rows, _ = read(
        save(tmp_path, json.dumps(document, indent=indent), "A.json"), "time symbol close"
    )
    assert [(time[:10], *rest) for time, *rest in rows] == [
        ("2024-03-12", "A", 5),
        ("2024-03-13", "A", 6),
    ]


def test_a_json_record_with_a_price_stays_one_row(tmp_path):
    record = {"time": T0, "price": 5, "fills": [{"time": T0, "price": 4}, {"time": T0, "price": 6}]}
    for text in (json.dumps(record), json.dumps(record, indent=1)):
        rows, said = read(save(tmp_path, text, "A.json"), "close")
        assert rows == [(5,)]
        assert "a record has 'time' several times" in said
    cut = save(tmp_path, json.dumps({"t": DAYS, "c": [5, 6]}, indent=1)[:-4], "A.json")
    assert "not valid JSON" in tickrank("run", cut, status=1).stderr


@pytest.mark.parametrize(("outer", "prefix"), [({}, ""), ({"symbol": 72}, "72.")])
def test_json_tables_side_by_side_stay_apart(tmp_path, outer, prefix):
    document = outer | {"prices": [[DAYS[0], 5]], "volumes": [[DAYS[0], 900]]}
    rows, _ = read(save(tmp_path, json.dumps(document), "A.json"), "symbol close")
    assert rows == [(f"{prefix}prices", 5), (f"{prefix}volumes", 900)]


@pytest.mark.parametrize(
    "documents",
    [
        [{"AA": {DAYS[0]: 1, DAYS[1]: 2}, "BB": {DAYS[1]: 3, DAYS[1] + 86_400_000: 4}}],
        [{"A": {"close": {DAYS[0]: 1}}, "B": {"open": {DAYS[0]: 1}, "close": {DAYS[1]: 1}}}],
        [{"t": DAYS, "c": [5, 6], "v": [1, 2]}, {"t": DAYS, "c": [5, 6], "v": [1]}],
    ],
)
def test_json_columns_that_differ_are_not_paired(tmp_path, documents):
    path = save(tmp_path, "\n".join(map(json.dumps, documents)), "A.json")
    assert "differ in their dates or lengths" in tickrank("run", path, status=1).stderr


@pytest.mark.parametrize("line_end", ["\n", "\r"])
@pytest.mark.parametrize("around", ["%s", "```json\n%s\n```", '# a 12" {[\n\n// b\n%s\n# end {'])
def test_json_tables_may_have_comments_fences_and_any_line_ends(tmp_path, around, line_end):
    a, b = ({"symbol": name, "bars": [{"t": day, "c": 5} for day in DAYS]} for name in "AB")
    for text in (
        json.dumps([a, b], indent=1),
        json.dumps({"data": [a, b]}, indent=1),
        f"{json.dumps(a)}\n# next [\n{json.dumps(b)}",
        f"[ // first\n{json.dumps(a)}, // next {{\n{json.dumps(b)}]",
    ):
        path = save(tmp_path, (around % text).replace("\n", line_end), "in.json")
        assert read(path, "symbol close")[0] == [("A", 5), ("B", 5)] * 2


def test_a_title_above_json_is_named_as_the_cause(tmp_path):
    path = save(tmp_path, "Prices: | " + json.dumps([{"time": T0, "close": 5}], indent=1))
    assert "text before its JSON" in tickrank("run", path, status=1).stderr


def test_a_long_array_of_json_tables_is_read_whole(tmp_path):
    bars = [{"t": T0 + i, "close": i + 1} for i in range(4000)]
    text = json.dumps([{"symbol": name, "bars": bars} for name in "AB"], indent=1)
    rows, _ = read(save(tmp_path, text, "A.json"), "symbol close")
    assert rows == [(name, i + 1) for i in range(4000) for name in "AB"]


def test_details_add_to_a_layout_with_no_header(tmp_path):
    trade = f"7,100.5,2,201,{T0}000,true,true"
    path = save(tmp_path, f"{trade} | {trade}")
    assert "--columns trade_id=1" in read(path, "close")[1]
    assert read(path, "close volume", "--columns", "trade_id=1")[0] == [(100.5, 2)]


@pytest.mark.parametrize("ratio", ["1", "3", "7:3", "1:10"])
def test_the_raw_close_of_one_sided_quotes_is_their_mid(tmp_path, ratio):
    cents = random.Random(1).choices(range(100, 99999), k=200)
    prices = [Decimal(each) / 100 for each in cents]
    rows = [f"{('bid', 'ask')[i % 2]},{price}" for i, price in enumerate(prices)]
    path = save(tmp_path, ticks("type,price", *rows), "A.csv")
    splits = save(tmp_path, f"date,symbol,ratio | 2024-03-14,A,{ratio}", "splits.csv")
    mids = [(float((a + b) / 2),) for a, b in itertools.pairwise(prices)]
    assert read(path, "r", "-ir=raw_close", "--splits", splits)[0] == mids


def test_splits_adjust_a_running_volume(tmp_path):
    path = save(tmp_path, ticks("last,total", "400,100", "400,150"), "A.csv")
    splits = save(tmp_path, "date,symbol,ratio | 2024-03-13,A,4 | soon,A,two", "splits.csv")
    rows, said = read(path, "close volume", "--columns", "day_volume=total", "--splits", splits)
    assert rows == [(100, 400), (100, 200)]
    assert "lines passed over after the splits: 1" in said


def test_types_that_begin_after_the_first_rows_are_obeyed(tmp_path):
    untyped = "".join(f"{T0},,10,1 | " for _ in range(150))
    path = save(tmp_path, f"time,type,price,size | {untyped}{T0},bid,9,100 | {T0},trade,11,1")
    assert read(path, BAR, "--bar=1m")[0] == [(10, 11, 10, 11, 151)]
