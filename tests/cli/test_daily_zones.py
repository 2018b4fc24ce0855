"""Daily bars that are written as local midnights meet by their dates, wherever they come from."""

import numpy as np
import pandas as pd
import pytest
from harness import query, run_csv, tickrank

DAYS = pd.bdate_range("2024-02-26", "2024-04-12")
TOKYO, PARIS, LONDON, YORK = "Asia/Tokyo", "Europe/Paris", "Europe/London", "America/New_York"


def closes(seed):
    draw = np.random.default_rng(seed)
    return pd.Series(100 + draw.normal(size=len(DAYS)).cumsum(), DAYS, name="close").round(2)


def write(path, prices, zone):
    if zone == "hours":
        prices = pd.concat([prices.shift(10, "h") + 1, prices.shift(15, "h")]).sort_index()
    elif zone:
        prices = prices.tz_localize(zone)
    prices.to_csv(path, index_label="date")
    return path


def column(rows, name):
    return {(row["time"], row["symbol"]): float(row[name]) for row in rows}


def cells(frame):
    return {(f"{day:%F}", name): value for (day, name), value in frame.stack().dropna().items()}


@pytest.mark.parametrize("zones", [[TOKYO, YORK, LONDON], [LONDON, PARIS]])
@pytest.mark.parametrize("fill", [[], ["--fill=previous"]])
def test_zones_imported_one_at_a_time_are_ranked_together(tmp_path, zones, fill):
    db = tmp_path / "history.db"
    prices = {f"S{i}": closes(i).drop(DAYS[5 + i]) for i in range(len(zones))}
    for (name, series), zone in zip(prices.items(), zones, strict=True):
        tickrank("import", write(tmp_path / f"{name}.csv", series, zone), "--db", db, *fill)
    prices["S0"].iloc[9] = 1
    tickrank("import", write(tmp_path / "S0.csv", prices["S0"].iloc[[9]], zones[0]), "--db", db)
    frame = pd.DataFrame(prices).ffill() if fill else pd.DataFrame(prices)
    rows = run_csv(db, "-i", "r=rank(close)", "--device=scalar")
    assert len(rows) == frame.count().sum()
    assert column(rows, "close") == cells(frame)
    assert column(rows, "r") == cells(frame.rank(axis=1))


def test_an_imported_zone_keeps_its_instants_and_its_weeks(tmp_path):
    db, file = tmp_path / "history.db", write(tmp_path / "A.csv", closes(1), TOKYO)
    tickrank("import", file, "--db", db)
    assert run_csv(db, "--device=scalar")[0]["time"] == "2024-02-25 15:00:00"
    weeks = closes(1).resample("W-MON", closed="left", label="left").last().to_frame("A")
    assert column(run_csv(db, "--bar=1w", "--device=scalar"), "close") == cells(weeks)


def backtest(tmp_path, prices, benchmark, *options, status=0):
    options = ["--signal=1", "--device=scalar", "--db", tmp_path / "out.db", *options]
    return tickrank("backtest", prices, "--benchmark", benchmark, *options, status=status)


@pytest.mark.parametrize("own", [None, TOKYO, YORK, "imported"])
@pytest.mark.parametrize("its", [None, TOKYO, YORK, "hours"])
def test_a_benchmark_gives_each_date_its_own_close(tmp_path, own, its):
    prices = write(tmp_path / "A.csv", closes(1), TOKYO if own == "imported" else own)
    if own == "imported":
        tickrank("import", prices, "--db", prices := tmp_path / "history.db")
    done = backtest(tmp_path, prices, write(tmp_path / "B.csv", closes(2), its))
    got = query(tmp_path / "out.db", "SELECT benchmark_return FROM backtest_returns ORDER BY time")
    assert [value for (value,) in got] == pytest.approx(list(closes(2).pct_change()[2:]))
    assert "--benchmark" not in done.stderr


def test_a_benchmark_east_of_utc_keeps_its_weeks(tmp_path):
    prices = write(tmp_path / "A.csv", closes(1), None)
    backtest(tmp_path, prices, write(tmp_path / "B.csv", closes(2), TOKYO), "--bar=1w")
    got = query(tmp_path / "out.db", "SELECT benchmark_return FROM backtest_returns ORDER BY time")
    weeks = closes(2).resample("W").last()
    assert [value for (value,) in got] == pytest.approx(list(weeks.pct_change()[2:]))


def test_hours_cannot_see_a_benchmarks_close_of_the_day(tmp_path):
    prices = write(tmp_path / "A.csv", closes(1), "hours")
    done = backtest(tmp_path, prices, write(tmp_path / "B.csv", closes(2), YORK), status=1)
    assert "--benchmark: it has daily bars" in done.stderr


def test_a_benchmark_that_ends_early_is_told_of(tmp_path):
    prices = write(tmp_path / "A.csv", closes(1), None)
    done = backtest(tmp_path, prices, write(tmp_path / "B.csv", closes(2)[:5], None))
    assert "--benchmark has no price after 2024-03-01" in done.stderr


@pytest.mark.parametrize("zone", [None, TOKYO, YORK])
def test_daily_history_warms_up_by_its_dates(tmp_path, zone):
    hours = write(tmp_path / "hours.csv", closes(1)[-2:], "hours")
    days = write(tmp_path / "days.csv", closes(1), zone)
    options = ["--bar=1h", "--symbol=A", "--warm", days, "--device=scalar"]
    rows = run_csv(hours, *options, "-i", "m=on(1d, sma(close, 10))", "-i", "d=on(1d, weekday)")
    assert float(rows[0]["m"]) == pytest.approx(closes(1)[-12:-2].mean())
    assert float(rows[0]["d"]) == DAYS[-3].isoweekday()


@pytest.mark.parametrize("zone", [TOKYO, LONDON, YORK, "imported"])
def test_other_clocks_go_by_the_bars_dates(tmp_path, zone):
    prices = write(tmp_path / "A.csv", closes(1), TOKYO if zone == "imported" else zone)
    if zone == "imported":
        tickrank("import", prices, "--db", prices := tmp_path / "history.db")
    table = write(tmp_path / "f.csv", closes(2)[::4], YORK)
    options = [f"--join=f={table}", "--join-delay=f=1d", "--join-stale=f=1d", "--device=scalar"]
    rows = run_csv(prices, *options, "-ie=f", "-id=on(1d, close)", "-iw=on(1w, close)")
    got = pd.DataFrame(rows, DAYS)[["e", "d", "w"]].replace("", "nan").astype(float)
    day = pd.Timedelta("1D")
    filed = closes(2)[::4].shift(1, day).reindex(DAYS, method="ffill", tolerance=day)
    weeks = closes(1).resample("W").last().reindex(DAYS, method="ffill")
    pd.testing.assert_frame_equal(got, pd.DataFrame({"e": filed, "d": closes(1), "w": weeks}))


def test_appends_of_one_day_and_of_an_unfinished_one_keep_the_dates(tmp_path):
    db, options = tmp_path / "out.db", ["-id=on(1d, close)", "--append", "--device=scalar"]
    prices = closes(1).rename({DAYS[-1]: DAYS[-1] + pd.Timedelta("14h")})
    for piece in prices[:9], prices[9:10], prices[10:]:
        tickrank("run", write(tmp_path / "A.csv", piece, TOKYO), "--db", db, *options)
    assert query(db, "SELECT d FROM results ORDER BY time") == [(x,) for x in closes(1)]
