"""The views of a tear sheet, against empyrical, pandas and SciPy."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import tickrank as package
from harness import query
from numpy.testing import assert_allclose
from portfolios import backtest, make_market, read, save
from scipy import stats

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

PORTFOLIOS = ["best", "benchmark", "walk_forward"]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    path = save(make_market(seed=2, days=700), folder / "in.csv")
    options = ["--score", "ret(close,w)", "--top", 3, "--bottom", 1, "--every", 5, "--cost-bps", 20]
    return backtest(
        folder / "out.db", path, *options, "--param", "w=5:60:5", "--walk-forward=99:80"
    )


def returns_of(db, portfolio):
    """From the views of equity alone: the portfolio's returns, and the benchmark's beside them."""
    summary = read(db, "backtest_summary").set_index("portfolio")
    view = f"equity WHERE set_id = {summary.set_id.best}" if portfolio == "best" else portfolio
    equity, benchmark = (
        read(db, f"backtest_{name}").set_index("time").equity for name in (view, "benchmark")
    )
    curves = pd.DataFrame({"own": equity, "benchmark": benchmark})[summary.start[portfolio] :]
    curves.iloc[0, 0] = 1
    returns = curves.set_axis(pd.to_datetime(curves.index)).pct_change()[1:]
    return returns.own, returns.benchmark


def prices(tmp_path, closes, step="D"):
    times = pd.date_range("2024-01-01", periods=len(closes), freq=step)
    return save(pd.DataFrame({"time": times, "symbol": "A", "close": closes}), tmp_path / "in.csv")


def test_returns_give_the_statistics(sweep):
    import empyrical

    returns = read(sweep, "backtest_returns")
    stored = pd.concat([read(sweep, "backtest"), read(sweep, "backtest_summary")])
    stored = stored.set_index(stored.portfolio.fillna(stored.set_id))
    groups = list(returns.groupby("set_id")) + list(returns.groupby("portfolio"))
    assert len(groups) == 10 + 2
    for key, rows in groups:
        assert len(rows) == stored.bars["walk_forward" if key == "walk_forward" else "best"]
        assert empyrical.sharpe_ratio(rows.net_return) == pytest.approx(stored.sharpe[key], 1e-9)
        assert (rows.net_return + 1).prod() == pytest.approx(stored.final_equity[key], 1e-12)
        if key in PORTFOLIOS:
            assert_allclose(rows.benchmark_return, returns_of(sweep, key)[1], atol=1e-15)


@pytest.mark.parametrize("portfolio", PORTFOLIOS)
def test_risk(sweep, portfolio):
    import empyrical

    own, benchmark = returns_of(sweep, portfolio)
    expected = {
        "alpha": empyrical.alpha(own, benchmark),
        "beta": empyrical.beta(own, benchmark),
        "correlation": own.corr(benchmark),
        "tracking_error": empyrical.annual_volatility(own - benchmark),
        "information_ratio": empyrical.excess_sharpe(own, benchmark) * 252**0.5,
        "calmar": empyrical.calmar_ratio(own),
        "skewness": stats.skew(own),
        "excess_kurtosis": stats.kurtosis(own),
        "value_at_risk": empyrical.value_at_risk(own),
        "expected_shortfall": empyrical.conditional_value_at_risk(own),
    }
    if portfolio == "benchmark":
        expected["information_ratio"] = np.nan
    stored = read(sweep, "backtest_risk").set_index("portfolio").loc[portfolio, list(expected)]
    assert stored.to_dict() == pytest.approx(expected, rel=1e-9, nan_ok=True)

    rolling = read(sweep, f"backtest_rolling WHERE portfolio = '{portfolio}'")
    assert list(pd.to_datetime(rolling.time)) == list(own.index[125:])
    assert_allclose(rolling.sharpe, empyrical.roll_sharpe_ratio(own, window=126), rtol=1e-9)
    assert_allclose(rolling.volatility, empyrical.roll_annual_volatility(own, window=126), 1e-9)
    assert_allclose(rolling.beta, empyrical.roll_beta(own, benchmark, window=126), rtol=1e-9)

    for view, period in [("years", "yearly"), ("months", "monthly")]:
        stored = read(sweep, f"backtest_{view} WHERE portfolio = '{portfolio}' ORDER BY 2")
        assert_allclose(stored.net_return, empyrical.aggregate_returns(own, period), rtol=1e-9)
    [(deepest,)] = query(
        sweep, "SELECT min(depth) FROM backtest_drawdowns WHERE portfolio = ?", portfolio
    )
    assert deepest == pytest.approx(empyrical.max_drawdown(own), 1e-9)


def probabilistic_sharpe(returns, threshold):
    """Bailey and López de Prado's formulas, whose ratios are for one bar."""
    ratio = returns.mean() / returns.std()
    skewness, kurtosis = stats.skew(returns), stats.kurtosis(returns, fisher=False)
    spread = np.sqrt(1 - skewness * ratio + (kurtosis - 1) / 4 * ratio**2)
    return stats.norm.cdf((ratio - threshold) * np.sqrt(len(returns) - 1) / spread)


def test_the_deflated_sharpe_ratio(sweep):
    ratios = read(sweep, "backtest").sharpe / 252**0.5
    count, gamma = len(ratios), np.euler_gamma
    bounds = stats.norm.ppf([1 - 1 / count, 1 - 1 / (count * np.e)])
    chance = ratios.std() * ((1 - gamma) * bounds[0] + gamma * bounds[1])
    own, _ = returns_of(sweep, "best")
    sql = """SELECT trials, chance_sharpe, probabilistic_sharpe, deflated_sharpe
             FROM backtest_risk WHERE deflated_sharpe NOT NULL"""
    expected = 12, chance * 252**0.5, *(probabilistic_sharpe(own, x) for x in (0, chance))
    assert query(sweep, sql) == [pytest.approx(expected, rel=1e-9)]


def test_drawdowns_and_their_lengths(tmp_path):
    path = prices(tmp_path, [8, 4, 8, 16, 16, 8, 2, 4, 32, 24], "2D")
    db = backtest(tmp_path / "out.db", path, "--signal", 1, "--lag", 0)
    assert query(db, "SELECT * FROM backtest_drawdowns WHERE portfolio = 'best'") == [
        ("best", "2024-01-09", "2024-01-13", "2024-01-17", -0.875, 4, 8),
        ("best", "2024-01-01", "2024-01-03", "2024-01-05", -0.5, 2, 4),
        ("best", "2024-01-17", "2024-01-19", None, -0.25, 1, 2),
    ]


def test_rolling_windows_are_thinned_and_forget_a_spike(tmp_path):
    """Ten wild minutes, and then a flat price. A running sum would leave some deviation behind."""
    path = prices(tmp_path, [1, 900, 3, 7e4, 2, 11, 5e3, 1, 13, 7] + [7] * 12000, "min")
    db = backtest(tmp_path / "out.db", path, "--signal", 1, "--periods-per-year", 40)
    rolling = read(db, "backtest_rolling WHERE portfolio = 'best'")
    assert 5000 < len(rolling) <= 10000
    assert rolling.time.iloc[-1] == read(db, "backtest_summary").end[0]
    assert rolling.volatility[0] > 100
    assert set(rolling.volatility[15:]) == {0}
    assert rolling.sharpe[15:].isna().all()


def test_a_ruin_and_a_run_too_short_to_measure(tmp_path):
    db = backtest(tmp_path / "out.db", prices(tmp_path, [4, 2, 8, 9]), "--weight", 3, "--lag", 0)
    assert query(db, "SELECT net_return FROM backtest_returns") == [(-1,), (0,), (0,)]
    assert query(db, "SELECT depth, recovery FROM backtest_drawdowns")[-1] == (-1, None)
    db = backtest(tmp_path / "out.db", prices(tmp_path, [4, 2]), "--weight", 1, "--lag", 0)
    assert set(query(db, "SELECT beta, skewness, value_at_risk FROM backtest_risk")) == {
        (None, None, -0.5)
    }


def test_views_need_no_optional_function(sweep):
    used = set()

    def note(action, _, function, *rest):
        if action == sqlite3.SQLITE_FUNCTION:
            used.add(function)
        return sqlite3.SQLITE_OK

    views = query(sweep, "SELECT name FROM sqlite_master WHERE name GLOB 'backtest*'")
    with closing(sqlite3.connect(sweep)) as connection:
        connection.set_authorizer(note)
        for (view,) in views:
            connection.execute(f"SELECT * FROM {view}").fetchall()
    core = "abs avg coalesce count ifnull lag max min nullif round substr sum total"
    assert "substr" in used and used <= set(core.split())


@pytest.mark.filterwarnings("ignore::tickrank.InputWarning")
def test_python_has_each_view(tmp_path):
    db, rows = tmp_path / "out.db", make_market(seed=4, gaps=0)
    groups = tmp_path / "groups.csv"
    groups.write_text("symbol,kind\nS1,one\n")
    options = {"signal": "x * k", "param": {"k": [-1, 1]}, "groups": f"kind={groups}:kind"}
    result = package.backtest(rows, **options, db=db, device="scalar")
    views = query(db, "SELECT substr(name, 10) FROM sqlite_master WHERE name GLOB 'backtest_*'")
    assert len(views) >= 21
    for (view,) in views:
        stored = read(db, f"backtest_{view}")
        times = stored.columns.intersection(["time", "time_ns", "entry_time", "exit_time"])
        stored = stored.drop(columns=times)
        frame = getattr(result, view)[stored.columns]
        assert frame.isna().equals(stored.isna())
        assert frame.astype(object).fillna(0).equals(stored.astype(object).fillna(0))


@pytest.mark.parametrize(
    "options",
    [
        "--entry x>0 --short-entry x<-1 --trail 3% --borrow-bps 500 --benchmark S1",
        "--entry x>k --stop 3% --param k=0,1 --walk-forward 30:20",
        "--signal x --at open",
        "--score x --top 2 --gaps hold --every 1w --start 2024-02-01",
    ],
)
def test_returns_give_the_statistics_in_every_model(tmp_path, options):
    rows = make_market(seed=8)
    path = save(rows.assign(open=rows.close + rows.x.fillna(0)), tmp_path / "in.csv")
    db = backtest(tmp_path / "out.db", path, *options.split(), "--cost-bps", 20)
    returns, summary = read(db, "backtest_returns"), read(db, "backtest_summary")
    series = {key: rows.net_return for key, rows in returns.groupby("portfolio")}
    series["benchmark"] = returns.benchmark_return[returns.portfolio == "best"]
    depths = dict(query(db, "SELECT portfolio, min(depth) FROM backtest_drawdowns GROUP BY 1"))
    years = read(db, "backtest_years").groupby("portfolio").net_return
    for row in summary.itertuples():
        own = series[row.portfolio]
        assert len(own) == row.bars
        assert own.mean() / own.std() * 252**0.5 == pytest.approx(row.sharpe, 1e-9)
        assert depths[row.portfolio] == pytest.approx(row.max_drawdown, 1e-9)
        assert (years.get_group(row.portfolio) + 1).prod() == pytest.approx(row.final_equity, 1e-9)
