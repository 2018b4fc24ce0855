"""Backtests and factor reports, against vectorbt, empyrical and Alphalens."""

import numpy as np
import pandas as pd
import pytest
from harness import tickrank
from numpy.testing import assert_allclose
from portfolios import backtest, equity_of, picks, read

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def closes(stocks):
    columns = {
        path.name.removesuffix("_data.csv"): pd.read_csv(
            path, usecols=["date", "close"], index_col="date"
        ).close
        for path in sorted(stocks.glob("*.csv"))
    }
    return pd.DataFrame(columns).sort_index()


def own_bars(closes, function):
    """Windows count a symbol's own bars."""
    return closes.apply(lambda close: function(close.dropna())).reindex_like(closes)


def momentum(closes, window):
    return own_bars(closes, lambda close: close.diff(window) / close.shift(window))


def vectorbt_equity(closes, targets, first_trade, every, cost):
    """Each date is two rows at one price. The first trades to the targets and pays the fees, from a
    free loan. The second shrinks all holdings in proportion to repay that, at no charge."""
    import vectorbt as vbt

    orders = targets.shift(1).where(closes.notna()).fillna(0).assign(loan=-2.0)
    bars = np.arange(len(closes)) - first_trade
    orders[(bars < 0) | (bars % every != 0)] = np.nan
    prices = closes.ffill().bfill().assign(loan=1.0)
    fees = np.zeros((2 * len(closes), prices.shape[1]))
    fees[::2, :-1] = cost
    portfolio = vbt.Portfolio.from_orders(
        prices.to_numpy().repeat(2, axis=0),
        orders.to_numpy().repeat(2, axis=0),
        size_type="targetpercent",
        fees=fees,
        init_cash=1e9,
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
    )
    return portfolio.value().to_numpy()[1::2] / 1e9


def long_and_short(closes):
    scores = momentum(closes, 60)
    options = ["--score", "ret(close,60)", "--top", 30, "--bottom", "10%"]
    return options, picks(scores, 30) - picks(-scores, "10%"), 61, 5


def crossover(closes):
    units = (closes * 10000).round()
    fast, slow = (own_bars(units, lambda x, n=n: x.rolling(n).sum() / n) for n in (10, 50))
    options = ["--signal", "sma(close,10) > sma(close,50)"]
    return options, (fast > slow).div(closes.count(axis=1), axis=0), 50, 1


def neutral(closes):
    scores = momentum(closes, 20)
    options = ["-i", "m=ret(close,20)", "--weight", "(cs_mean(m) - m) / 25"]
    return options, scores.rsub(scores.mean(axis=1), axis=0) / 25, 21, 21


@pytest.mark.parametrize("strategy", [long_and_short, crossover, neutral])
def test_equity_and_statistics(tmp_path, stocks, closes, strategy):
    import empyrical

    options, targets, first_trade, every = strategy(closes)
    db = backtest(tmp_path / "out.db", stocks, *options, "--every", every, "--cost-bps", 10)
    equity = vectorbt_equity(closes, targets, first_trade, every, 0.001)
    assert_allclose(equity_of(db), equity, rtol=1e-9)

    # The first trades' costs count towards the first return.
    returns = pd.Series([1, *equity[first_trade + 1 :]]).pct_change().dropna()
    expected = {
        "total_return": empyrical.cum_returns_final(returns),
        "annual_return": empyrical.annual_return(returns),
        "volatility": empyrical.annual_volatility(returns),
        "sharpe": empyrical.sharpe_ratio(returns),
        "sortino": empyrical.sortino_ratio(returns),
        "max_drawdown": empyrical.max_drawdown(returns),
    }
    assert read(db, "backtest").iloc[0][list(expected)].to_dict() == pytest.approx(
        expected, rel=1e-9
    )


def test_factor_report(tmp_path, stocks, closes):
    from alphalens import performance, utils

    db = tmp_path / "out.db"
    tickrank("factor", stocks, "--score", "ret(close,20)", "--db", db)
    closes = closes.set_axis(pd.to_datetime(closes.index))
    scores = momentum(closes, 20).stack().dropna()
    clean = utils.get_clean_factor_and_forward_returns(
        scores, closes, periods=(1, 5, 10), filter_zscore=None, max_loss=0.05
    )
    ic = performance.factor_information_coefficient(clean).dropna()
    excess, errors = performance.mean_return_by_quantile(clean)
    plain, _ = performance.mean_return_by_quantile(clean, demeaned=False)
    daily, _ = performance.mean_return_by_quantile(clean, by_date=True)

    def check(stored, expected):
        assert_allclose(stored, expected, rtol=1e-9, atol=1e-14)

    for horizon in (1, 5, 10):
        column, only = f"{horizon}D", f"WHERE horizon = {horizon}"
        by_time = read(db, f"factor_ic {only} ORDER BY time_ns")
        assert list(pd.to_datetime(by_time.time)) == list(ic.index)
        check(by_time.ic, ic[column])
        autocorrelation = performance.factor_rank_autocorrelation(clean, horizon)
        check(by_time.autocorrelation, autocorrelation)

        by_quantile = read(db, f"factor_quantiles {only} ORDER BY quantile")
        check(by_quantile.excess_return, excess[column])
        check(by_quantile.std_error, errors[column])
        check(by_quantile.mean_return, plain[column])
        for quantile in range(1, 6):
            rows = read(db, f"factor_returns {only} AND quantile = {quantile} ORDER BY time_ns")
            check(rows.excess_return, daily[column][quantile])
            if quantile != {1: 5, 5: 1, 10: 3}[horizon]:
                continue  # Alphalens is slow at turnover.
            turnover = performance.quantile_turnover(clean.factor_quantile, quantile, horizon)
            check(rows.turnover, turnover)
            check(by_quantile.turnover[quantile - 1], turnover.mean())

        summary = read(db, f"factor {only}").iloc[0]
        check(summary.ic_mean, ic[column].mean())
        check(summary.ic_t, ic[column].mean() / ic[column].sem())
        check(summary.spread, excess[column][5] - excess[column][1])
        check(summary.autocorrelation, autocorrelation.mean())
