"""Windows of doubles against exact arithmetic: the error is within 1e-12 of the size of the terms
that are in the window, whatever has left it."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
import pytest
from formula_runs import compute, save

BOUND = 1e-12


def make_series(kind, n, random):
    length = 3 * n + 200
    noise = random.normal(0, 1, length)
    if kind == "prices":
        return 100 * np.exp(np.cumsum(noise) / 1000)
    if kind == "offset":
        return 1e9 + noise / 1000
    if kind == "steps":
        return np.repeat(random.uniform(0, 1, 4), n + 50)[:length]
    # Blocks start at multiples of n, and take their first value as a shift.
    noise[[n // 3, n]] = [-1e13, 1e17]
    return noise


def save_series(folder, **columns):
    times = pd.date_range("2020-01-01", periods=len(columns["close"]), freq="1min")
    return save(pd.DataFrame({"time": times, **columns}), folder)


class Window:
    """Exact sums over the n values that end at `last`."""

    def __init__(self, totals, last, n):
        self.n = n
        sums = {name: running[last + 1] - running[last + 1 - n] for name, running in totals.items()}
        self.sum = sums["x"]
        self.squares = sums["xx"] - sums["x"] ** 2 / n
        self.products = sums["xy"] - sums["x"] * sums["y"] / n
        self.weighted = sums["ix"] - (last - n) * sums["x"]
        self.slope = (self.weighted - self.sum * (n + 1) / 2) / Fraction(n * (n * n - 1), 12)


def running_totals(x, y):
    x, y = list(map(Fraction, x)), list(map(Fraction, y))
    terms = {
        "x": x,
        "y": y,
        "xx": [value * value for value in x],
        "xy": [a * b for a, b in zip(x, y, strict=True)],
        "ix": [i * value for i, value in enumerate(x)],
    }
    return {name: list(accumulate(values, initial=0)) for name, values in terms.items()}


def expectations(window, x, y):
    """Each formula's exact value, and the size of its terms. Deviations are held to their own."""
    n, size, spread = window.n, np.abs(x).max(), np.ptp(x)
    return {
        f"sum(close,{n})": (window.sum, np.abs(x).sum()),
        f"sma(close,{n})": (window.sum / n, np.abs(x).mean()),
        f"wma(close,{n})": (window.weighted / (n * (n + 1) // 2), size),
        f"slope(close,{n})": (window.slope, spread / n),
        f"var(close,{n})": (window.squares / n, window.squares / n),
        f"stddev(close,{n})": (math.sqrt(window.squares / n), math.sqrt(window.squares / n)),
        f"cov(close,y,{n})": (window.products / n, math.sqrt(window.squares / n) * y.std()),
    }


@pytest.mark.parametrize("kind", ["prices", "offset", "steps", "spikes"])
@pytest.mark.parametrize("n", [3, 200, 8192])
def test_windows_stay_within_the_bound(tmp_path, kind, n):
    random = np.random.default_rng(n)
    x = make_series(kind, n, random)
    y = random.normal(5, 1, len(x))
    totals = running_totals(x, y)
    edges = [block * n + step for block in (1, 2, 3) for step in (-1, 0, 1)]
    expected = {}
    for last in [*edges, *random.integers(n, len(x), 200).tolist()]:
        rows = slice(last + 1 - n, last + 1)
        expected[last] = expectations(Window(totals, last, n), x[rows], y[rows])

    ours = compute(save_series(tmp_path, close=x, y=y), expected[n])
    for last, formulas in expected.items():
        for formula, (exact, size) in formulas.items():
            error = abs(Fraction(ours[formula][last]) - Fraction(exact))
            assert error <= BOUND * size, f"{formula} at {last}: {float(error / (size or 1))}"


@pytest.mark.parametrize("kind", ["prices", "offset", "steps"])
@pytest.mark.parametrize("n", [3, 8192])
def test_recurrences_stay_within_the_bound(tmp_path, kind, n):
    x = make_series(kind, n, np.random.default_rng(n))
    formulas = [f"ema(close,{n})", f"rsi(close,{n})", "cumsum(close)"]
    ours = compute(save_series(tmp_path, close=x), formulas).iloc[-1]

    with localcontext(prec=50):
        x = list(map(Decimal, x))
        changes = [b - a for a, b in pairwise(x)]
        gains = smooth([max(change, Decimal(0)) for change in changes], n, Decimal(1) / n)
        moves = smooth(list(map(abs, changes)), n, Decimal(1) / n)
        exact = [smooth(x, n, Decimal(2) / (n + 1)), 100 * gains / moves, sum(x)]
    assert list(ours[formulas]) == pytest.approx(list(map(float, exact)), rel=BOUND, abs=0)


def smooth(values, n, rate):
    return reduce(lambda mean, x: mean + rate * (x - mean), values[n:], sum(values[:n]) / n)


def test_log_exp_and_power_are_within_a_few_last_digits(tmp_path):
    random = np.random.default_rng(0)
    x = np.r_[np.exp(random.uniform(-740, 709, 1000)), 1 + random.normal(0, 1e-9, 100), 1, 5e-324]
    y = random.uniform(-700, 700, len(x))
    expected = {"log(close)": np.log(x), "exp(y)": np.exp(y), "close^(y/1000)": x ** (y / 1000)}
    ours = compute(save_series(tmp_path, close=x, y=y), expected)
    for formula, theirs in expected.items():
        np.testing.assert_allclose(ours[formula], theirs, rtol=1e-14, err_msg=formula)
