"""--calendar, --week-start and what adds up in longer bars, against pandas and published hours."""

import random

import pandas as pd
import pytest
from harness import query, run_csv, tickrank
from live_market import table

ZONE = "America/New_York"
SESSIONS = [
    ("2024-03-08", "09:30", "16:00"),
    ("2024-03-11", "09:30", "11:30"),
    ("2024-03-11", "13:00", "16:00"),
    ("2024-03-13", "09:30", "13:00"),
]
PLAIN = "date,open,close\n" + "".join(",".join(row) + "\n" for row in SESSIONS)


def bars(tmp_path, text, calendar, *options):
    (tmp_path / "days.csv").write_text(calendar, newline="")
    options = ["--calendar", tmp_path / "days.csv", "--device=scalar", "-i", "x=close", *options]
    return run_csv("-", f"--tz={ZONE}", *options, input=text)


@pytest.fixture(scope="module")
def ticks():
    draw = random.Random(3)
    times = pd.date_range("2024-03-07", "2024-03-15", freq="23min", tz=ZONE)
    return pd.Series([draw.randrange(1, 999) for _ in times], times.rename("time"), name="price")


@pytest.mark.parametrize(
    "calendar",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace(",", ";").replace("\n", "\r\n") + ";;\r\n",
        "".join(f'"{d.replace("-", "")}", {o.lstrip("0")}:00, {c}\n' for d, o, c in SESSIONS[::-1]),
        PLAIN.replace("13:00", "1:00 PM") + "2024-03-12,,\n2024-03-08,10:00,11:00\n",
        "".join(f"3/{int(d[-2:])}/2024\t{o}\t{c}\n" for d, o, c in SESSIONS),
        "2024 sessions\nNYSE,,\n\n```csv\n" + PLAIN + "```\n",
        "".join(f"{d[-2:]}-Mar-24,{o},{c}\n" for d, o, c in SESSIONS),
        ",open,break_start,break_end,close\n"
        "2024-03-08,2024-03-08 14:30:00+00:00,,,2024-03-08 21:00:00+00:00\n"
        "2024-03-11,2024-03-11T13:30Z,2024-03-11T15:30Z,2024-03-11T17:00Z,2024-03-11T20:00Z\n"
        "2024-03-13,2024-03-13 09:30,,,2024-03-13 13:00:00-04:00\n",
    ],
    ids=[
        "plain",
        "spreadsheet",
        "no header",
        "holiday and overlap",
        "month first",
        "titles",
        "month names",
        "schedule",
    ],
)
def test_only_sessions_are_kept_and_filled(tmp_path, ticks, calendar):
    spans = [pd.to_datetime([f"{d} {o}", f"{d} {c}"]).tz_localize(ZONE) for d, o, c in SESSIONS]
    kept = pd.concat(ticks[(ticks.index >= a) & (ticks.index < b)] for a, b in spans)
    filled = kept.resample("10min").last().ffill()
    filled = pd.concat(filled[(filled.index >= a) & (filled.index < b)] for a, b in spans)
    got = bars(tmp_path, ticks.to_csv(), calendar, "--bar=10m", "--fill=previous")
    times = filled.index.tz_convert("UTC").strftime("%F %T")
    assert [(row["time"], float(row["x"])) for row in got] == list(zip(times, filled, strict=True))


def test_daily_bars_are_filled_on_trading_days_alone(tmp_path):
    text = "date,close\n2024-03-08,1\n2024-03-09,9\n2024-03-13,2\n"
    got = bars(tmp_path, text, PLAIN, "--bar=1d", "--fill=previous")
    assert [(row["time"][-2:], row["x"]) for row in got] == [("08", "1"), ("11", "1"), ("13", "2")]


def test_a_session_may_open_on_the_eve(tmp_path):
    clocks = ["10 17:30", "10 18:00", "11 16:59", "11 17:00", "11 19:00"]
    text = "time,price\n" + "".join(f"2024-03-{c},{i}\n" for i, c in enumerate(clocks))
    got = bars(tmp_path, text, "2024-03-11,18:00,17:00\n2024-03-12,18:00,17:00\n", "--bar=1d")
    assert [(row["time"][-2:], row["open"], row["x"]) for row in got] == [
        ("11", "1", "2"),
        ("12", "4", "4"),
    ]


@pytest.mark.parametrize(
    ("calendar", "said"),
    [
        (PLAIN + "2024-02-30,09:30,16:00\n", "days.csv:6: '2024-02-30' is not a date"),
        (PLAIN + "2024-03-14,930,16:00\n", "days.csv:6: '930' is not a time"),
        ("03/04/2024,09:30,16:00\n", "--date-order"),
        ("date,holiday\n2024-03-14,1\n", "days.csv:1: a calendar needs the columns"),
        ("", "no trading day"),
    ],
)
def test_a_bad_calendar_is_explained(tmp_path, calendar, said):
    (tmp_path / "days.csv").write_text(calendar)
    assert said in tickrank("run", "-", "--calendar", tmp_path / "days.csv", status=1).stderr


def test_an_append_keeps_the_calendar_and_says_when_it_runs_out(tmp_path, ticks):
    whole = bars(tmp_path, ticks.to_csv(), PLAIN, "--bar=1h", "--fill=previous")
    store = ["--db", tmp_path / "a.db"]
    bars(tmp_path, ticks[:220].to_csv(), PLAIN, "--bar=1h", "--fill=previous", *store)
    (tmp_path / "days.csv").unlink()
    done = tickrank("run", "-", *store, "--append", "--device=scalar", input=ticks[220:].to_csv())
    assert "after the last session of --calendar: " in done.stderr
    stored = query(store[1], "select time, x from results order by 1")
    assert stored == [(row["time"], float(row["x"])) for row in whole]


def test_live_follows_the_calendar(market, ticks):
    source, days = market.folder / "ticks.csv", market.folder / "days.csv"
    source.write_text(ticks.to_csv())
    days.write_text(PLAIN)
    options = ["--bar=1h", "--fill=previous", f"--tz={ZONE}", "--calendar", days, "-i", "x=close"]
    market.play(source, *options)
    assert table(market.db) == market.batch(source, *options)


def test_python_takes_an_exchange_by_name():
    import tickrank as package

    times = pd.date_range("2024-11-27", "2024-12-03", freq="30min", inclusive="left")
    frame = pd.DataFrame({"time": times, "symbol": "A", "price": 1.0, "size": 1})
    with pytest.warns(package.InputWarning, match="outside the trading hours"):
        got = package.run(frame, {"x": "volume"}, bar="1d", calendar="XNYS", device="scalar")
    # Thanksgiving is a holiday, and the day after it closes at 13:00.
    assert list(got["x"]) == [13, 7, 13]
    with pytest.raises(package.UsageError, match="neither a file nor an exchange"):
        package.run(frame, {"x": "volume"}, calendar="XXXX")


@pytest.mark.parametrize("start", ["sun", "sat", "wed"])
def test_weeks_start_as_asked_and_add_up_turnover(start):
    draw = random.Random(start)
    days = sorted(draw.sample(list(pd.date_range("1969-12-01", "1970-03-01")), 60))
    names = ["close", "volume", "amount", "number_of_trades", "open_interest"]
    cells = [[draw.randrange(1, 999) for _ in names] for _ in days]
    daily = pd.DataFrame(cells, pd.Index(days, name="date"), names)
    weeks = daily.resample(f"W-{start.upper()}", closed="left", label="left")
    expected = weeks.agg({"amount": "sum", "number_of_trades": "sum", "open_interest": "last"})
    formulas = ["-i", "a=amount", "-i", "n=number_of_trades", "-i", "o=open_interest"]
    got = run_csv("-", "--bar=1w", f"--week-start={start}", *formulas, input=daily.to_csv())
    assert [(row["time"], *(float(row[name]) for name in "ano")) for row in got] == [
        (f"{day:%F}", *values) for day, *values in expected.dropna().itertuples()
    ]


@pytest.mark.parametrize(
    ("weekmask", "days"), [("1111100", 252), ("1111001", 252), ("1111101", 313), ("1111110", 313)]
)
def test_a_year_has_as_many_days_as_the_market_trades(tmp_path, weekmask, days):
    dates = pd.bdate_range("2024-01-01", periods=40, freq="C", weekmask=weekmask)
    text = pd.Series(range(1, 41), dates.rename("date"), name="close").to_csv()
    tickrank("backtest", "-", "--signal=1", "--db", tmp_path / "a.db", input=text)
    assert query(tmp_path / "a.db", "select distinct periods_per_year from backtest_summary") == [
        (days,)
    ]
