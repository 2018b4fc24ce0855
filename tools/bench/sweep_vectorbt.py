"""1,000 crossover pairs over the S&P 500, beside vectorbt and NumPy on the same cores.

tickrank's time is its whole command: reading 505 files, the sweep and the database. The peers start
with the prices in memory and their code compiled, compute each average once, and get a process for
each core. There are no costs, which vectorbt would need twice the rows to charge alike.
"""

import argparse
import multiprocessing
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import vectorbt as vbt

FAST = range(2, 51, 2)
SLOW = range(55, 251, 5)
FIRST_SIGNAL = SLOW[-1] - 1
DATA = Path(os.environ.get("TICKRANK_DATA", Path(__file__).resolve().parents[3] / "shared/data"))

Array = Any
Pair = tuple[int, int]


class Market:
    """The bars from the first trade on, with the averages of the bar before each."""

    def __init__(self, closes: Array) -> None:
        present = ~np.isnan(closes)
        # Windows count a symbol's own bars, and whole units keep equal averages equal.
        order = np.argsort(~present, axis=0, kind="stable")
        packed = np.take_along_axis((closes * 1e4).round(), order, axis=0)
        self.averages = {}
        for window in (*FAST, *SLOW):
            average = np.empty_like(packed)
            np.put_along_axis(average, order, vbt.nb.rolling_mean_nb(packed, window), axis=0)
            self.averages[window] = average[FIRST_SIGNAL:-1]
        shares = present[1:] / present[:-1].sum(axis=1, keepdims=True)
        self.shares = shares[FIRST_SIGNAL:]
        self.prices = pd.DataFrame(closes).ffill().bfill().to_numpy()[FIRST_SIGNAL + 1 :].copy("C")
        self.change = np.diff(self.prices, axis=0) / self.prices[:-1]

    def weights(self, fast: int, slow: int) -> Array:
        return (self.averages[fast] > self.averages[slow]) * self.shares


market: Market


def with_vectorbt(pair: Pair) -> Array:
    # A short sale of a constant price lends the cash that spares it sorting each bar's orders.
    loan = np.ones((len(market.prices), 1))
    portfolio = vbt.Portfolio.from_orders(
        np.hstack([loan, market.prices]),
        np.hstack([-2 * loan, market.weights(*pair)]),
        size_type="targetpercent",
        init_cash=1e9,
        cash_sharing=True,
        group_by=True,
    )
    return summarise(portfolio.value().to_numpy() / 1e9)


def with_numpy(pair: Pair) -> Array:
    gains = np.einsum("ts,ts->t", market.weights(*pair)[:-1], market.change)
    return summarise(np.append(1, np.cumprod(1 + gains)))


def summarise(equity: Array) -> Array:
    gains = np.diff(equity) / equity[:-1]
    drawdown = (equity / np.maximum.accumulate(equity)).min() - 1
    return [equity[-1], gains.mean() / gains.std(ddof=1) * 252**0.5, drawdown]


def clocks() -> Array:
    """Seconds on the wall, and of the processors for this process and its children."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def time_peer(closes: Array, run_pair: Callable[[Pair], Array], step: int) -> tuple[Array, Array]:
    global market
    pairs = [(fast, slow) for fast in FAST for slow in SLOW]
    market = Market(closes)
    run_pair(pairs[0])
    start = clocks()
    market = Market(closes)
    prepared = clocks()
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        answer = pool.map(run_pair, pairs[::step])
    return prepared - start + (clocks() - prepared) * len(pairs) / len(answer), answer


def time_tickrank(binary: str) -> tuple[Array, Array]:
    command = [binary, "backtest", str(DATA / "sp500"), "--signal", "sma(close,f) > sma(close,s)"]
    for name, windows in (("f", FAST), ("s", SLOW)):
        command += ["--param", f"{name}={windows[0]}:{windows[-1]}:{windows.step}"]
    with tempfile.TemporaryDirectory() as folder:
        db = f"{folder}/sweep.db"
        command += ["--device", "cpu", "--holdings", "0", "--db", db, "--replace"]
        seconds = []
        for _ in range(3):
            start = clocks()
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(clocks() - start)
        with closing(sqlite3.connect(db)) as connection:
            sql = "SELECT final_equity, sharpe, max_drawdown FROM backtest ORDER BY set_id"
            return np.min(seconds, axis=0), connection.execute(sql).fetchall()


def read_closes() -> Array:
    columns = [
        pd.read_csv(path, usecols=["date", "close"], index_col="date").close
        for path in sorted((DATA / "sp500").glob("*.csv"))
    ]
    return pd.concat(columns, axis=1, sort=True).to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--step", type=int, default=1, help="give vectorbt only every Nth pair")
    options = parser.parse_args()
    if not (DATA / "sp500").is_dir():
        print(f"Skipped the sweep: no market data at {DATA}; set TICKRANK_DATA.", file=sys.stderr)
        return
    ours, answer = time_tickrank(options.binary)
    closes = read_closes()
    size = f"{closes.shape[1]} symbols x {len(closes):,} bars"
    print(f"\n1,000 crossover pairs, {size}, on {len(os.sched_getaffinity(0))} cores\n")
    print("| | s | processor s | ratio |\n|---|---|---|---|")
    print(f"| tickrank | {ours[0]:.2f} | {ours[1]:.2f} | |")
    scaled = f", scaled from 1 pair in {options.step}" if options.step > 1 else ""
    for name, run_pair, step in (
        (f"vectorbt{scaled}", with_vectorbt, options.step),
        ("NumPy, with no turnover", with_numpy, 1),
    ):
        seconds, theirs = time_peer(closes, run_pair, step)
        np.testing.assert_allclose(answer[::step], theirs, rtol=1e-9)
        ratio = seconds[0] / ours[0]
        print(f"| {name} | {seconds[0]:.2f} | {seconds[1]:.2f} | {ratio:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
