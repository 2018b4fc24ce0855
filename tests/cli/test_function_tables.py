"""The worked tables in the data folder, to the digits that they print."""

from decimal import Decimal

import pandas as pd
import pytest
from formula_runs import compute, save

# Two tables seed their averages with the first value. With a lead of copies of it, so do we.
LEAD = 40

# Table, column, formula, and the first row compared. docs/formulas.md explains each departure.
TABLES = [
    ("adx", "TR", "trange()", 0),
    ("adx", "+DI14", "plus_di(14)", 340),
    ("adx", "-DI14", "minus_di(14)", 340),
    ("adx", "ADX", "adx(14)", 400),
    ("atr", "ATR", "rma(coalesce(trange, high - low), 14)", 13),
    ("bbands", "MiddleBand", "sma(close,20)", 0),
    ("bbands", "20-day Standard Deviation", "stddev(close,20)", 0),
    ("bbands", "HighBand", "bb_upper(close,20,2)", 0),
    ("bbands", "LowBand", "bb_lower(close,20,2)", 0),
    ("cci", "CCI", "cci(20)", 0),
    ("kama", "KAMA", "kama(close,10,2,30)", 10),
    ("macd", "MACD_line", "macd(close,12,26)", 0),
    ("macd", "MACD_signal", "macd_signal(close,12,26,9)", LEAD + 112),
    ("mfi", "MFI", "mfi(14)", 0),
    ("obv", "OBV", "obv()", 0),
    ("percentr", "Williams_%R", "willr(14)", 0),
    ("psar", "SAR", "sar()", 8),
    ("roc", "ROC", "roc(close,12)", 0),
    ("rsi", "RSI", "rsi(close,14)", 0),
    ("soo", "SO", "stoch_k(14,1)", 0),
    ("soo", "SO_SIG", "stoch_d(14,1,3)", 0),
    ("vwap", "vwap", "vwma(typical_price,14)", 13),
    ("wma", "WMA", "wma(close,9)", 8),
]


def read_table(data, name):
    table = pd.read_csv(data / "tables" / f"cs-{name}.csv", dtype=str)
    if name == "psar":
        table["SAR"] = table.psar_up.fillna(table.psar_down)
    if name in ("macd", "rsi"):
        table = pd.concat([table[["Close"]][:1]] * LEAD + [table], ignore_index=True)
    return table


def bars_of(table):
    """Some tables leave out a close or a volume that their indicator never reads."""
    bars = table.filter(["Open", "High", "Low", "Close", "Volume"]).fillna("0")
    return bars.assign(date=pd.date_range("2020-01-01", periods=len(bars)))


@pytest.mark.parametrize(("name", "column", "formula", "first"), TABLES)
def test_table(data, tmp_path, name, column, formula, first):
    table = read_table(data, name)
    ours = compute(save(bars_of(table), tmp_path), [formula])[formula]
    printed = table[column][first:].dropna()
    assert len(printed) >= 8
    for row, text in printed.items():
        unit = 10.0 ** Decimal(text).normalize().as_tuple().exponent
        slack = min(unit, 1) / 2 * (2 if column == "SO_SIG" else 1)  # a mean of rounded values
        assert ours[row] == pytest.approx(float(text), abs=slack, rel=1e-12), row
