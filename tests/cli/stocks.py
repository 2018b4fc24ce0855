"""Daily bars for the comparisons with peers: a folder with a file for each symbol."""

import numpy as np
import pandas as pd


def write_stocks(folder, symbols=70, days=260):
    """A seeded market with what real ones have: prices in cents, closes that repeat, late
    listings, delistings and missing days."""
    rng = np.random.default_rng(13)
    dates = pd.bdate_range("2021-01-04", periods=days)
    for number in range(symbols):
        moves = rng.standard_t(4, days) * 0.012 * (rng.random(days) > 0.03)
        close = rng.uniform(10, 400) * np.exp(moves.cumsum())
        start = close * rng.uniform(0.99, 1.01, days)
        prices = {
            "open": start,
            "high": np.maximum(start, close) * rng.uniform(1, 1.02, days),
            "low": np.minimum(start, close) * rng.uniform(0.98, 1, days),
            "close": close,
        }
        bars = pd.DataFrame(prices, dates.rename("date")).round(2)
        bars["volume"] = rng.integers(10**4, 10**7, days)
        match number % 20:
            case 1:
                bars = bars[days // 3 :]
            case 2:
                bars = bars[: -days // 4]
            case 3:
                bars = bars[rng.random(days) > 0.02]
        bars.to_csv(folder / f"S{number:02}_data.csv")
    return folder
