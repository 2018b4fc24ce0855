"""Vendors' layouts and people's spellings. All rows are made up, in the vendors' forms."""

# ruff: noqa: E501

import gzip
import zipfile
from datetime import datetime

import pytest
from harness import run_csv, tickrank


def ns(text):
    moment = datetime.fromisoformat(text + "+00:00")
    return int(moment.replace(microsecond=0).timestamp()) * 10**9 + moment.microsecond * 1000


def read(path, *options, fields=("close", "volume")):
    rows = run_csv(path, "-i", "_x=close", "--device", "scalar", *options)
    return [
        (
            int(row["time_ns"]),
            row["symbol"],
            *(float(row[f]) if row.get(f) else None for f in fields),
        )
        for row in rows
    ]


def save(tmp_path, text, name="X.csv", encoding="utf-8"):
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


DAY = ns("2024-03-14T00:00:00")
AT = ns("2024-03-14T14:30:00")
OHLCV = ("open", "high", "low", "close", "volume")
BAR = (1204.5, 1219.75, 1198.25, 1210.25, 1250000)
PRICES = "1204.5,1219.75,1198.25,1210.25"

# A header, or none, and one bar: (text, its time, its symbol).
BARS = {
    "yahoo": (
        f"Date,Open,High,Low,Close,Adj Close,Volume\n2024-03-14,{PRICES},600,1250000",
        DAY,
        "X",
    ),
    "yahoo-page": (
        "Date\tOpen\tHigh\tLow\tClose*\tAdj Close**\tVolume\nMar 14, 2024\t1,204.50\t1,219.75\t1,198.25\t1,210.25\t600.00\t1,250,000",
        DAY,
        "X",
    ),
    "yfinance-history": (
        f"Date,Open,High,Low,Close,Volume,Dividends,Stock Splits\n2024-03-14 10:30:00-04:00,{PRICES},1250000,0.0,0.0",
        AT,
        "X",
    ),
    "yfinance-by-ticker": (
        f"Ticker,7203.T,7203.T,7203.T,7203.T,7203.T\nPrice,Open,High,Low,Close,Volume\nDatetime,,,,,\n2024-03-14 14:30:00+00:00,{PRICES},1250000",
        AT,
        "7203.T",
    ),
    "yfinance-reversed": (
        "Volume,Close,Low,High,Open,Price\nA,A,A,A,A,Ticker\n,,,,,Date\n1250000,1210.25,1198.25,1219.75,1204.5,2024-03-14",
        DAY,
        "A",
    ),
    "yfinance-no-index": (
        f"Date,Open,High,Low,Close,Volume\n,A,A,A,A,A\n2024-03-14,{PRICES},1250000",
        DAY,
        "A",
    ),
    "yfinance-new-index": (
        f"Price,Date,Open,High,Low,Close,Volume\nTicker,,A,A,A,A,A\n0,2024-03-14,{PRICES},1250000",
        DAY,
        "A",
    ),
    "yfinance-tuples": (
        "Date,"
        + ",".join(f"\"('{name.title()}', 'A.B')\"" for name in OHLCV)
        + f"\n2024-03-14,{PRICES},1250000",
        DAY,
        "A.B",
    ),
    "units": (
        f"Date,Open,High,Low,Close,Volume\n,USD,USD,USD,USD,shares\n2024-03-14,{PRICES},1250000",
        DAY,
        "X",
    ),
    "coinmarketcap": (
        f"timeOpen,open,high,low,close,volume,timestamp\n2024-03-14T00:00:00.000Z,{PRICES},1250000,2024-03-14T23:59:59.999Z",
        DAY,
        "X",
    ),
    "cryptodatadownload-money-first": (
        f"date,symbol,open,high,low,close,Volume USD,Volume BTC\n2024-03-14,BTC/USD,{PRICES},9,1250000",
        DAY,
        "BTC/USD",
    ),
    "quantmod": (
        f'"AB.Open","AB.High","AB.Low","AB.Close","AB.Volume"\n"2024-03-14",{PRICES},1250000',
        DAY,
        "AB",
    ),
    "pandas-index": (
        f",date,open,high,low,close,volume\n0,2024-03-14,{PRICES},1250000.0",
        DAY,
        "X",
    ),
    "float-date": (f"date,open,high,low,close,volume\n20240314.0,{PRICES},1250000", DAY, "X"),
    "stooq-polish": (
        f"Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen\n2024-03-14,{PRICES},1250000",
        DAY,
        "X",
    ),
    "stooq-intraday": (
        f"<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\nA.US,5,20240314,143000,{PRICES},1250000,0",
        AT,
        "A.US",
    ),
    "nasdaq-old": (
        "Date, Close/Last, Volume, Open, High, Low\n03/14/2024, $1210.25, 1250000, $1204.5, $1219.75, $1198.25",
        DAY,
        "X",
    ),
    "investing-old": (
        '"Date","Price","Open","High","Low","Vol.","Change %"\n"Mar 14, 2024","1,210.25","1,204.50","1,219.75","1,198.25","1.25M","-0.2%"\n\n"","Highest:1,219.75","Lowest:1,198.25","Difference:21.5"',
        DAY,
        "X",
    ),
    "investing-german": (
        '"Datum","Zuletzt","Eröffn.","Hoch","Tief","Vol.","+/- %"\n"14.03.2024","1.210,25","1.204,50","1.219,75","1.198,25","1,25M","0,21%"',
        DAY,
        "X",
    ),
    "investing-french": (
        '"Date","Dernier","Ouv."," Plus Haut","Plus Bas","Vol.","Variation %"\n"14/03/2024","1 210,25","1 204,50","1\u202f219,75","1\u00a0198,25","1,25M","0,21%"',
        DAY,
        "X",
    ),
    "investing-turkish": (
        '"Tarih","Şimdi","Açılış","Yüksek","Düşük","Hac.","Fark %"\n"14.03.2024","1.210,25","1.204,50","1.219,75","1.198,25","1,25M","0,21%"',
        DAY,
        "X",
    ),
    "investing-russian": (
        '"Дата","Цена","Откр.","Макс.","Мин.","Объём","Изм. %"\n"14.03.2024","1.210,25","1.204,50","1.219,75","1.198,25","1,25M","0,21%"',
        DAY,
        "X",
    ),
    "investing-chinese": (
        '"日期","收盘","开盘","高","低","交易量","涨跌幅"\n"2024年3月14日","1,210.25","1,204.50","1,219.75","1,198.25","125万","0.21%"',
        DAY,
        "X",
    ),
    "investing-korean": (
        '"날짜","종가","시가","고가","저가","거래량","변동 %"\n"2024- 03- 14","1,210.25","1,204.50","1,219.75","1,198.25","1.25M","0.21%"',
        DAY,
        "X",
    ),
    "alpha-vantage-pandas": (
        f"date,1. open,2. high,3. low,4. close,5. volume\n2024-03-14,{PRICES},1250000",
        DAY,
        "X",
    ),
    "tradingview": (
        f"time,open,high,low,close,Volume MA,Volume\n1710426600,{PRICES},NaN,1250000",
        AT,
        "X",
    ),
    "cryptodatadownload-hours": (
        f"Timestamps are UTC timezone,https://example.com\nDate,Symbol,Open,High,Low,Close,Volume BTC,Volume USD\n2024-03-14 02-PM,BTCUSD,{PRICES},1250000,9",
        ns("2024-03-14T14:00:00"),
        "BTCUSD",
    ),
    "cryptodatadownload-rounded": (
        f"unix,date,symbol,open,high,low,close,Volume BTC\n1.71043E+12,3/14/2024 14:30,B/U,{PRICES},1250000",
        AT,
        "B/U",
    ),
    "binance-futures": (
        f"open_time,open,high,low,close,volume,close_time,quote_volume,count\n1710426600000,{PRICES},1250000,1710426659999,5,7",
        AT,
        "X",
    ),
    "binance-microseconds": (
        f"1710426600000000,{PRICES},1250000,1710426659999999,5.5,7,1,2,0",
        AT,
        "X",
    ),
    "binance-json": (
        '[[1710426600000,"1204.5","1219.75","1198.25","1210.25","1250000",1710426659999,"5",7,"1","2","0"]]',
        AT,
        "X",
    ),
    "kraken-ohlcvt": (f"1710426600,{PRICES},1250000,12", AT, "X"),
    "kraken-api": (f"1710426600,{PRICES},1209.1,1250000,12", AT, "X"),
    "okx": (
        f"instrument_name,open,high,low,close,vol,vol_ccy,vol_quote,open_time,confirm\nB-U,{PRICES},1250000,1,2,1710426600000,1",
        AT,
        "B-U",
    ),
    "databento-fixed": (
        "ts_event,rtype,publisher_id,instrument_id,open,high,low,close,volume\n1710426600000000000,33,1,5482,1204500000000,1219750000000,1198250000000,1210250000000,1250000",
        AT,
        "5482",
    ),
    "databento-decimal": (
        "ts_event,rtype,publisher_id,instrument_id,open,high,low,close,volume,symbol\n2024-03-14T14:30:00.000000000Z,33,1,5482,1204.500000000,1219.750000000,1198.250000000,1210.250000000,1250000,ESH4",
        AT,
        "ESH4",
    ),
    "databento-json": (
        '{"hd":{"ts_event":"1710426600000000000","rtype":33,"instrument_id":5},"open":"1204500000000","high":"1219750000000","low":"1198250000000","close":"1210250000000","volume":"1250000","symbol":"E"}',
        AT,
        "E",
    ),
    "polygon": (
        "ticker,volume,open,close,high,low,window_start,transactions\nA,1250000,1204.5,1210.25,1219.75,1198.25,1710426600000000000,9",
        AT,
        "A",
    ),
    "polygon-json": (
        '{"T":"A","v":1.25e+06,"vw":1209,"o":1204.5,"c":1210.25,"h":1219.75,"l":1198.25,"t":1710426600000,"n":9}',
        AT,
        "A",
    ),
    "json-document": (
        '[\n {\n  "date": "2024-03-14",\n  "open": 1204.5, "high": 1219.75, "low": 1198.25,\n  "close": 1210.25, "rsi": NaN, "note": "} ]", "volume": 1250000\n }\n]',
        DAY,
        "X",
    ),
    "metatrader4": (f"2024.03.14,14:30,{PRICES},1250000", AT, "X"),
    "metatrader5-real-volume": (
        f"<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>,<VOL>,<SPREAD>\n2024.03.14,{PRICES},77,1250000,1".replace(
            ",", "\t"
        ),
        DAY,
        "X",
    ),
    "dukascopy-local": (
        f"Local time,Open,High,Low,Close,Volume\n14.03.2024 16:30:00.000 GMT+0200,{PRICES},1250000",
        AT,
        "X",
    ),
    "finam-no-header": (f"SBER,1,20240314,143000,{PRICES},1250000", AT, "SBER"),
    "finam-short-year": (
        f"<DATE>;<TIME>;<OPEN>;<HIGH>;<LOW>;<CLOSE>;<VOL>\n14/03/24,14:30,{PRICES},1250000".replace(
            ",", ";"
        ),
        AT,
        "X",
    ),
    "nse-old": (
        f"SYMBOL,SERIES,OPEN,HIGH,LOW,CLOSE,LAST,PREVCLOSE,TOTTRDQTY,TOTTRDVAL,TIMESTAMP,TOTALTRADES,ISIN,\nM&M,EQ,{PRICES},1211,1200,1250000,9,14-MAR-2024,5,INE1,",
        DAY,
        "M&M",
    ),
    "nse-udiff": (
        f"TradDt,BizDt,Sgmt,FinInstrmId,ISIN,TckrSymb,SctySrs,XpryDt,OpnPric,HghPric,LwPric,ClsPric,LastPric,TtlTradgVol,Rmks\n2024-03-14,2024-03-15,CM,1,INE1,ABC,EQ,,{PRICES},1211,1250000,",
        DAY,
        "ABC",
    ),
    "nse-quote": (
        '"Date ","series ","OPEN ","HIGH ","LOW ","PREV. CLOSE ","ltp ","close ","vwap ","VOLUME "\n"14-Mar-2024","EQ","1,204.50","1,219.75","1,198.25","1,200.00","1,211.00","1,210.25","1,209.00","12,50,000"',
        DAY,
        "X",
    ),
    "tdx-minutes": (
        f"600999 示例 1分钟线 不复权\n  日期\t 时间\t 开盘\t 最高\t 最低\t 收盘\t 成交量\t 成交额\n2024/03/14,1430,{PRICES},1250000,9.00\n数据来源:通达信",
        AT,
        "X",
    ),
    "tdx-no-header": (f"2024/03/14,1430,{PRICES},1250000,9.00\n数据来源:通达信", AT, "X"),
    "tushare": (
        f"ts_code,trade_date,open,high,low,close,pre_close,vol,amount\n000001.SZ,20240314,{PRICES},1,1250000,9",
        DAY,
        "000001.SZ",
    ),
    "spaces": (
        f"# time open high low close volume\n2024-03-14 14:30:00  {PRICES.replace(',', '   ')} 1250000",
        AT,
        "X",
    ),
    "markdown": (
        f"| date | open | high | low | close | volume |\n|---|---:|---|---|---|---|\n| 2024-03-14 | {PRICES.replace(',', ' | ')} | 1250000 |",
        DAY,
        "X",
    ),
    "currency": (
        "Datum;Eröffnung;Hoch;Tief;Schluss in EUR;Stücke\n14. März 2024;1.204,50 €;1.219,75 €;1.198,25 EUR;1.210,25 €;1.250.000",
        DAY,
        "X",
    ),
    "swiss": (
        "Date;Open;High;Low;Close (CHF);Volume\n14.3.24;1'204.50;1'219.75;1'198.25;CHF 1'210.25;1'250'000",
        DAY,
        "X",
    ),
    "spreadsheet-days": (
        f"Date,Open,High,Low,Close,Volume\n45365.604166667,{PRICES},1250000",
        AT,
        "X",
    ),
    "unnamed-trailing": (
        f"date,open,high,low,close,volume\n2024-03-14,{PRICES},1250000,7,x",
        DAY,
        "X",
    ),
}


@pytest.mark.parametrize("name", BARS)
def test_a_bar_in_each_layout(tmp_path, name):
    text, time_ns, symbol = BARS[name]
    assert read(save(tmp_path, text), fields=OHLCV) == [(time_ns, symbol, *BAR)]


TICK = AT + 250 * 10**6

# (text, symbol, close, volume) of one tick at 14:30:00.250.
TICKS = {
    "binance-trades": ("3456789012,96.5,2,193,1710426600250,False,True", "X", 96.5, 2),
    "binance-futures": (
        "id,price,qty,quote_qty,time,is_buyer_maker\n3456789012,96.5,2,193,1710426600250,true",
        "X",
        96.5,
        2,
    ),
    "binance-aggtrades": (
        "2345678901,96.5,2,3456789012,3456789013,1710426600250,True,True",
        "X",
        96.5,
        2,
    ),
    "binance-book": (
        "update_id,best_bid_price,best_bid_qty,best_ask_price,best_ask_qty,transaction_time,event_time\n1,96.25,3,96.75,4,1710426600250,1710426600255",
        "X",
        96.5,
        None,
    ),
    "binance-stream": (
        '{"e":"trade","E":1710426600255,"s":"BU","t":3456789012,"p":"96.5","q":"2","T":1710426600250,"m":true}',
        "BU",
        96.5,
        2,
    ),
    "bybit": (
        "timestamp,symbol,side,size,price,tickDirection,trdMatchID,grossValue\n1710426600.25,BU,Buy,2,96.5,PlusTick,a1b2-c3,1.93e+10",
        "BU",
        96.5,
        2,
    ),
    "bybit-spot": ("id,timestamp,price,volume,side\n1,1710426600250,96.5,2,buy,0", "X", 96.5, 2),
    "trade-codes": (
        "id,time,price,size\n0b2f1c1e-9a7d-4c3b-8e55-0f1e2d3c4b5a,1710426600250,96.5,2",
        "X",
        96.5,
        2,
    ),
    "kraken-api": ("1710426600.25,96.5,2,b,m,,77", "X", 96.5, 2),
    "okx": (
        "instrument_name,trade_id,side,price,size,created_time\nB-U,1,buy,96.5,2,1710426600250",
        "B-U",
        96.5,
        2,
    ),
    "okx-old": (
        "trade_id/交易id,side/交易方向,size/数量,price/价格,created_time/成交时间\n1,buy,2,96.5,1710426600250",
        "X",
        96.5,
        2,
    ),
    "tardis-quotes": (
        "exchange,symbol,timestamp,local_timestamp,ask_amount,ask_price,bid_price,bid_amount\nv,B,1710426600250000,1710426600251000,1,96.75,96.25,2",
        "B",
        96.5,
        None,
    ),
    "databento-trade": (
        "ts_recv,ts_event,rtype,publisher_id,instrument_id,action,side,depth,price,size,symbol\n1710426600250000900,1710426600250000000,0,1,5,T,A,0,96500000000,2,E",
        "E",
        96.5,
        2,
    ),
    "databento-order": (
        "ts_recv,ts_event,rtype,action,price,size,bid_px_00,ask_px_00,symbol\n1710426600250000900,1710426600250000000,1,C,90000000000,2,96250000000,96750000000,E\n"
        "1710426600260000900,1710426600260000000,1,R,9223372036854775807,0,9223372036854775807,9223372036854775807,E",
        "E",
        96.5,
        None,
    ),
    "polygon": (
        'ticker,conditions,correction,exchange,id,participant_timestamp,price,sequence_number,sip_timestamp,size,tape,trf_id,trf_timestamp\nA,"12,37",0,8,1,1710426600249000000,96.5,7,1710426600250000000,2,1,0,0',
        "A",
        96.5,
        2,
    ),
    "metatrader-python": (
        "time,bid,ask,last,volume,time_msc,flags\n1710426600,96.25,96.75,0.0,0,1710426600250,6",
        "X",
        96.5,
        0,
    ),
    "dukascopy-node": (
        "timestamp,askPrice,bidPrice,askVolume,bidVolume\n1710426600250,96.75,96.25,1,2",
        "X",
        96.5,
        None,
    ),
    "histdata": ("20240314 143000250,96.250000,96.750000,0", "X", 96.5, 0),
    "no-sizes": ("20240314 143000250;96.5;0", "X", 96.5, 0),
    "short-capitals": ("TIME,LAST,PE,EPS,ROE\n1710426600250,96.5,1,2,3", "X", 96.5, None),
    "kdb": ("date,time,sym,price,size\n2024-03-14,0D14:30:00.250000000,A,96.5,2", "A", 96.5, 2),
    "timedelta": ("date,time,price\n2024-03-14,0 days 14:30:00.250000,96.5", "X", 96.5, None),
    "taq": (
        "DATE,TIME_M,SYM_ROOT,SYM_SUFFIX,SIZE,PRICE\n20240314,14:30:00.25,BRK,B,2,96.5",
        "BRK.B",
        96.5,
        2,
    ),
    "no-offer": (
        "time,bid,ask\n1710426600000,96.25,0\n1710426600250,96.25,96.75",
        "X",
        96.5,
        None,
    ),
    "ninjatrader": ("20240314 143000 2500000;96.5;2", "X", 96.5, 2),
    "digits-clock": (
        "date,time,code,price,size\n20240314,143000250,000001,96.5,2",
        "000001",
        96.5,
        2,
    ),
    "leading-zeros-kept": (
        'time,symbol,price,size\n2024-03-14T14:30:00.25Z,"=""000001""",96.5,2',
        "000001",
        96.5,
        2,
    ),
}


@pytest.mark.parametrize("name", TICKS)
def test_a_tick_in_each_layout(tmp_path, name):
    text, *expected = TICKS[name]
    assert read(save(tmp_path, text)) == [(TICK, *expected)]


def test_metatrader_leaves_out_the_side_that_did_not_move(tmp_path):
    text = (
        "<DATE>,<TIME>,<BID>,<ASK>,<LAST>,<VOLUME>,<FLAGS>\n"
        "2024.03.14,14:30:00.000,1.5,1.7,,,6\n2024.03.14,14:30:01.000,1.6,,,,2\n"
        "2024.03.14,14:30:02.000,,1.8,,,4\n"
    )
    assert [row[2] for row in read(save(tmp_path, text.replace(",", "\t")))] == [1.6, 1.65, 1.7]


@pytest.mark.parametrize(
    ("name", "text", "close"),
    [
        ("20240314_ibm_minute_trade.csv", "37800000,1815000,1816000,1814000,1815200,283", 181.52),
        ("20240314_ibm_Trade_Tick.csv", "37800000,1815200,283,P,2000,0", 181.52),
        (
            "20240314_ibm_Quote_Tick.csv",
            "37000000,1815000,1,0,0,P,1,0\n37800000,0,0,1815400,2,P,1,0",
            181.52,
        ),
        ("20240314_ibm_minute_quote.csv", "37800000,1.1,1.3,1.0,1.2,0,1.2,1.4,1.1,1.3,0", 1.25),
    ],
)
def test_lean_is_read_when_asked_for(tmp_path, name, text, close):
    path = tmp_path / "20240314_trade.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, text)
    assert "--format lean" in tickrank("run", path, status=1).stderr
    options = ("--format", "lean", "--tz", "America/New_York")
    assert read(path, *options, fields=["close"]) == [(AT, "ibm", close)]


@pytest.mark.parametrize(
    ("header", "symbols"),
    [
        ("Date,AAPL,MSFT", ["AAPL", "MSFT"]),
        ("date,000001,600000", ["000001", "600000"]),
        (",7203,6758", ["7203", "6758"]),
        ("Date,COIN,LOW,C,V,T,O", ["COIN", "LOW", "C", "V", "T", "O"]),
        ("Date,BP,AP,XOM,CVX,TS,SHEL,DAY", ["BP", "AP", "XOM", "CVX", "TS", "SHEL", "DAY"]),
        ("Date,NAV,F,GM", ["NAV", "F", "GM"]),
        ("Date,A.Close,B.Close", ["A", "B"]),
        ("Price,Close,Close\nTicker,A,B\nDate,,", ["A", "B"]),
        (",Close,Close\n,A,B\nDate,,", ["A", "B"]),
    ],
)
def test_wide_files_name_their_symbols(tmp_path, header, symbols):
    closes = [100.5 + i for i in range(len(symbols))]
    row = ",".join(map(str, closes))
    path = save(tmp_path, f"{header}\n2024-03-13{',' * len(symbols)}\n2024-03-14,{row}\n")
    assert read(path, fields=["close"]) == sorted(
        (DAY, *pair) for pair in zip(symbols, closes, strict=True)
    )


@pytest.mark.parametrize(
    ("encoding", "header", "symbol"),
    [
        ("utf-8-sig", "date;name;close", "Nestlé"),
        ("utf-16", "date;name;close", "Nestlé"),
        ("utf-16-be", "date;name;close", "Nestlé"),
        ("utf-16-le", "date;name;close", "Nestlé"),
        ("cp1252", "Date;Nom;Clôture", "Société Générale"),
        ("gbk", "日期;名称;收盘价", "贵州茅台"),
        ("gbk", "date;name;close", "贵州茅台"),
        ("cp1251", "Дата;Тикер;Закрытие", "Сбербанк"),
        ("cp932", "日付;コード;終値", "トヨタ"),
    ],
)
def test_encodings(tmp_path, encoding, header, symbol):
    days = [f"{year}-03-14;{symbol};{year}.5\r\n" for year in range(1900, 2025)] * 40
    path = save(tmp_path, f"{header}\r\n{''.join(days)}", encoding=encoding)
    path.write_bytes(gzip.compress(path.read_bytes()))
    rows = read(path, fields=["close"])
    assert (len(rows), rows[-1]) == (125, (DAY, symbol, 2024.5))


@pytest.mark.parametrize(
    ("names", "symbol"),
    [
        (["BTCUSDT-trades-2024-03-13.csv", "BTCUSDT-trades-2024-03-14.csv"], "BTCUSDT"),
        (["BRK.B.TXT", "b/BRK.B.csv"], "BRK.B"),
    ],
)
def test_a_symbol_may_span_files(tmp_path, names, symbol):
    for i, name in enumerate(names):
        save(tmp_path, f"1,96.5,2,193,171042660{i}250,False,True\n", name)
    assert [row[1] for row in read(tmp_path)] == [symbol, symbol]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("prices_2024-03-14.csv", "symbol,close\nA,5", (DAY, "A")),
        ("cm14MAR2024bhav.csv", "symbol,close\nA,5", (DAY, "A")),
        ("2024/03/14/all.csv", "symbol,close\nA,5", (DAY, "A")),
        ("A_20240314.csv", "time,price\n14:30:00,5", (AT, "A")),
        ("2024_03_14-A.csv", "time,price\n143000,5", (AT, "A")),
        ("A/20240314.csv", "time,price\n2:30 PM,5", (AT, "A")),
        ("2024-03-14/A.csv", "time,price\n14:30,5", (AT, "A")),
    ],
)
def test_the_date_may_be_in_the_name(tmp_path, name, text, expected):
    save(tmp_path, text, name)
    assert read(tmp_path, fields=()) == [expected]


@pytest.mark.parametrize(
    ("stem", "text"),
    [
        ("AB-trades-2024-03-14", "1,96.5,2,193,1710426600250,False,True"),
        ("DAT_ASCII_AB_M1_202403", f"20240314 143000,{PRICES},0"),
        ("AB_20240314", "time,price\n14:30:00,5"),
    ],
)
def test_a_file_read_alone_keeps_its_whole_name(tmp_path, stem, text):
    path = save(tmp_path, text, stem + ".csv")
    assert read(path)[0][1] == stem
    assert "--symbol AB" in tickrank("run", path, "--device", "scalar").stderr
    assert read(tmp_path)[0][1] == "AB"
    assert {row[1] for row in read(path, path)} == {"AB"}
