"""One portfolio at a time, against a simulation in units and cash and against worked examples."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from harness import query, tickrank
from numpy.testing import assert_allclose
from portfolios import backtest, equity_of, make_market, picks, read, save, simulate, wide


@pytest.fixture
def db(tmp_path):
    return tmp_path / "out.db"


def prices(tmp_path, dates=None, **closes):
    frame = pd.DataFrame(closes, dtype=float)
    frame["date"] = pd.bdate_range("2025-03-03", periods=len(frame)) if dates is None else dates
    rows = frame.melt("date", var_name="symbol", value_name="close").dropna()
    return save(rows.sort_values(["date", "symbol"]), tmp_path / "prices.csv")


def signal_weights(x, universe):
    return x.clip(-1, 1).div(universe.sum(axis=1), axis=0)


STRATEGIES = {
    "top": (["--score", "x", "--top", 3], lambda x, _: picks(x, 3)),
    "both": (
        ["--score", "x", "--top", "25%", "--bottom", 2],
        lambda x, _: picks(x, "25%") - picks(-x, 2),
    ),
    "more than there are": (["--score", "x", "--bottom", 50], lambda x, _: -picks(-x, 50)),
    "signal": (["--signal", "x"], signal_weights),
    "weight": (["--weight", "x/8"], lambda x, _: x / 8),
}


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    ("lag", "every", "period", "where"),
    [(1, 1, 1, False), (0, 7, 7, True), (3, "1w", "W", True), (1, "1mo", "M", False)],
)
def test_matches_a_simulation(tmp_path, db, strategy, lag, every, period, where):
    rows = make_market(seed=lag + len(strategy), days=150)
    options, weigh = STRATEGIES[strategy]
    closes = wide(rows, "close")
    universe = wide(rows, "u") == 1 if where else closes.notna()
    backtest(
        db,
        save(rows, tmp_path / "in.csv"),
        *options,
        *["--lag", lag, "--every", every, "--cost-bps", 25, "--start", closes.index[4]],
        *(["--where", "u"] if where else []),
    )
    targets = weigh(wide(rows, "x").where(universe), universe)
    equity, positions = simulate(closes, targets, 4, lag, period, 0.0025)
    assert_allclose(equity_of(db), equity, rtol=1e-12)

    expected = positions.set_index(["time", "symbol"])
    for view, column in [("holdings", "weight"), ("trades", "value")]:
        stored = read(db, f"backtest_{view}").set_index(["time", "symbol"])
        assert stored.index.isin(expected.index).all()
        assert_allclose(
            stored[column].reindex(expected.index).fillna(0), expected[column], 0, 1e-12
        )
        assert (stored.price == closes.ffill().stack().reindex(stored.index)).all()
    result = read(db, "backtest").iloc[0]
    assert result.costs == pytest.approx(0.0025 * positions.value.abs().sum(), rel=1e-12)
    assert result.costs == pytest.approx(read(db, "backtest_trades").cost.sum(), rel=1e-12)
    assert result.final_equity == equity_of(db)[-1]

    tradable = universe & (closes > 0).shift(-lag, fill_value=False)
    benchmark, _ = simulate(closes, tradable.div(tradable.sum(axis=1), axis=0), 4, lag, period)
    assert_allclose(read(db, "backtest_benchmark").equity, benchmark, rtol=1e-12)


def test_statistics_of_a_worked_example(tmp_path, db):
    path = prices(tmp_path, A=[100, 110, 88, 110, 121])
    backtest(db, path, "--weight", 1, "--lag", 0, "--periods-per-year", 8)
    # Returns of 10%, -20%, 25% and 10% have a mean of 6.25% and a variance of 0.035625.
    assert read(db, "backtest").iloc[0].to_dict() == pytest.approx(
        {
            "set_id": 1,
            "final_equity": 1.21,
            "total_return": 0.21,
            "annual_return": 1.21**2 - 1,
            "volatility": (8 * 0.035625) ** 0.5,
            "sharpe": 0.0625 * (8 / 0.035625) ** 0.5,
            "sortino": 0.0625 * (8 / 0.01) ** 0.5,
            "max_drawdown": -0.2,
            "turnover": 2,
            "costs": 0,
        }
    )


def test_a_holding_with_no_bar_leaves_at_its_last_price(tmp_path, db):
    path = prices(tmp_path, A=[10, 12, None, None, 99], B=[5, 5, 5, 6, 6])
    options = ["--score", "close", "--top", 1, "--lag", 0, "--every", 2]
    done = tickrank("backtest", path, *options, "--db", db)
    assert_allclose(equity_of(db), [1, 1.2, 1.2, 1.44, 1.44])
    assert query(db, "SELECT time, symbol, price FROM backtest_trades WHERE forced") == [
        ("2025-03-05", "A", 12)
    ]
    assert "1 holding had no bar" in done.stderr


def test_ruin_is_final(tmp_path, db):
    path = prices(tmp_path, A=[10, 15, 40, 5, 1])
    backtest(db, path, "--weight", -1, "--lag", 0)
    assert list(equity_of(db)) == [1, 0.5, 0, 0, 0]
    assert query(db, "SELECT annual_return, max_drawdown FROM backtest") == [(-1, -1)]
    assert query(db, "SELECT max(time) FROM backtest_trades") == [("2025-03-04",)]


def test_a_price_below_zero_is_a_loss_and_cannot_be_bought(tmp_path, db):
    path = prices(tmp_path, OIL=[20, -10, 0, 10, 20], CASH=[1, 1, 1, 1, 1])
    backtest(db, path, "--weight", 0.5, "--lag", 0)
    assert_allclose(equity_of(db), [1, 0.25, 0.25, 0.25, 0.375])


def test_a_jump_beyond_doubles_in_a_symbol_not_held_changes_nothing(tmp_path, db):
    path = prices(tmp_path, A=[1e-300, 1e300, 1e-300], B=[2, 3, 6])
    backtest(db, path, "--weight", "close > 1 and close < 9", "--lag", 0)
    assert list(equity_of(db)) == [1, 1.5, 3]


@pytest.mark.parametrize(
    ("dates", "periods"),
    [
        (pd.bdate_range("2024-01-01", periods=40), 252),
        (pd.date_range("2024-01-01", periods=40), 365),
        (pd.date_range("2024-01-01", periods=40, freq="W"), 52),
        (pd.date_range("2024-01-01", periods=40, freq="MS"), 12),
        (pd.date_range("2024-01-01 09:00", periods=40, freq="bh"), 8 * 252),
        (pd.date_range("2024-01-01", periods=24 * 14, freq="h"), 24 * 365),
    ],
)
def test_infers_the_bars_in_a_year(tmp_path, db, dates, periods):
    backtest(db, prices(tmp_path, dates, A=np.arange(len(dates)) + 1), "--signal", 1)
    assert query(db, "SELECT DISTINCT periods_per_year FROM backtest_summary") == [(periods,)]


def test_start_and_end_are_local_and_inclusive(tmp_path, db):
    path = prices(tmp_path, pd.date_range("2025-03-03 09:00", periods=48, freq="h"), A=range(1, 49))
    options = ["--tz", "Asia/Tokyo", "--start", "2025-03-03 10:00", "--end", "2025-03-03"]
    backtest(db, path, "--signal", 1, "--lag", 0, *options)
    assert query(db, 'SELECT DISTINCT start, "end" FROM backtest_summary') == [
        ("2025-03-03 01:00:00", "2025-03-03 14:00:00")
    ]
    assert equity_of(db)[-1] == pytest.approx(15 / 2)


def test_a_formula_may_use_names_that_shadow_built_ins(tmp_path, db):
    path = prices(tmp_path, A=[1, 2, 4], B=[3, 3, 3])
    backtest(db, path, "-i", "rank=-close", "--score", "rank", "--top", 1, "--lag", 0)
    assert list(equity_of(db)) == [1, 2, 4]


def test_without_a_database_it_prints_csv_and_leaves_no_file(tmp_path):
    path = prices(tmp_path, A=[100, 110, 88])
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    options = ["--weight", "k", "--param", "k=0.5,1", "--lag", 0]
    done = tickrank("backtest", path, *options, env={"TMPDIR": str(scratch)})
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [float(row["k"]) for row in rows] == [0.5, 1]
    assert_allclose([float(row["final_equity"]) for row in rows], [1.05 * 0.9, 0.88])
    assert "benchmark" in done.stderr
    assert "-12.0%" in done.stderr
    assert not list(scratch.iterdir())


def test_a_stored_run_is_replaced_only_when_asked(tmp_path, db):
    path = prices(tmp_path, A=[1, 2, 4])
    backtest(db, path, "--weight", 1)
    done = tickrank("backtest", path, "--weight", 0, "--db", db, status=1)
    assert "--replace" in done.stderr
    backtest(db, path, "--weight", "sma(close,9)", status=1)
    assert list(equity_of(db)) == [1, 1, 2]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--top 1", 2, "one of --score"),
        ("--signal 1 --weight 1", 2, "one of --score"),
        ("--score close", 2, "--top N"),
        ("--signal 1 --top 1", 2, "go with --score"),
        ("--score close --top 1.5", 2, "number of symbols"),
        ("--score close --top 101%", 2, "percentage"),
        ("--signal 1 --every 0", 2, "--every needs"),
        ("--signal 1 --every 1x", 2, "--every needs"),
        ("--signal 1 --lag -1", 2, "--lag needs"),
        ("--signal 1 --lag 3", 1, "ends before any trade"),
        ("--signal 1 --cost-bps nan", 2, "--cost-bps needs"),
        ("--signal 1 --start 2025-02-30", 2, "--start needs"),
        ("--signal 1 --start 2026-01-01", 1, "after the last bar"),
        ("--signal 1 --end 2020-01-01", 1, "no bar until --end"),
        ("--signal clsoe", 2, "--signal"),
        ("--signal sma(close,4)", 1, "never defined"),
        ("--signal sma(close,w) --param w=2,4", 1, "never defined with w=4"),
        ("--signal sma(close,w) --param w=1,0", 2, "with w=0"),
        ("--signal w --param w", 2, "NAME="),
        ("--signal w --param w=1,", 2, "NAME="),
        ("--signal w --param w=5:1", 2, "step"),
        ("--signal w --param w=1:5:0", 2, "step"),
        ("--signal w --param w=1e999", 2, "NAME="),
        ("--signal w --param w=1:1e15", 2, "more than 10000000"),
        ("--signal w --param w=1:9999 --param v=1:9999", 2, "more than 10000000"),
        ("--signal w --param w=1 --param W=2", 2, "already"),
        ("--signal Sharpe --param Sharpe=1", 2, "column of that name"),
        ("--signal 1 --shard 3/2", 2, "--shard needs"),
        ("--signal 1 --walk-forward 5", 2, "TRAIN:TEST"),
        ("--signal 1 --walk-forward 5:5", 1, "needs more than 6 bars"),
    ],
)
def test_refusals(tmp_path, db, options, status, message):
    path = prices(tmp_path, A=[1, 2, 4])
    done = tickrank("backtest", path, *options.split(), "--db", db, status=status)
    assert message in done.stderr
    assert status == 1 or not db.exists()


def test_ticks_need_bars(tmp_path, db):
    path = tmp_path / "ticks.csv"
    ticks = [("09:30:00", 4), ("09:30:59", 5), ("09:31:10", 6), ("09:32:00", 10)]
    path.write_text("time,symbol,price\n" + "".join(f"2025-03-03 {t},A,{p}\n" for t, p in ticks))
    assert "--bar" in tickrank("backtest", path, "--signal", 1, status=2).stderr
    backtest(db, path, "--signal", "high >= open", "--bar", "1m", "--lag", 0)
    assert_allclose(equity_of(db), [1, 1.2, 2])
