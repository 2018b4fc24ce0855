import csv
import io
import statistics
from collections import Counter
from datetime import date, datetime

import pytest
from harness import tickrank


def generate(*args):
    return list(csv.DictReader(io.StringIO(tickrank("generate", *args).stdout)))


def test_a_seed_decides_the_market():
    assert generate("--rows", 500, "--seed", 7) == generate("--rows", 500, "--seed", 7)
    assert generate("--rows", 500, "--seed", 7) != generate("--rows", 500, "--seed", 8)


def test_ticks_cover_their_span_in_order():
    ticks = generate("--symbols", 30, "--rows", 6000, "--start", "2020-02-29 23:30", "--span", "1h")
    times = [tick["time"] for tick in ticks]
    assert len(ticks) == 6000
    assert times == sorted(times)
    assert times[0].startswith("2020-02-29T23:30:00.")
    assert times[-1].startswith("2020-03-01T00:29:59.")
    assert len({tick["symbol"] for tick in ticks}) == 30
    assert all(float(tick["price"]) >= 1 and int(tick["size"]) >= 1 for tick in ticks)


def test_epoch_times_are_the_same_moments():
    for text, epoch in zip(generate("--rows", 50), generate("--rows", 50, "--epoch"), strict=True):
        moment = datetime.fromisoformat(text["time"].replace("Z", "+00:00"))
        assert int(epoch["time"]) == round(moment.timestamp() * 1e6) * 1000


def test_skew_gives_a_hundredth_of_the_symbols_their_share():
    ticks = generate("--symbols", 500, "--rows", 40000, "--skew", 0.5)
    counts = Counter(tick["symbol"] for tick in ticks)
    assert len(counts) == 500
    assert sum(count for _, count in counts.most_common(5)) == pytest.approx(20000, rel=0.03)


def test_daily_bars_are_consistent_and_on_weekdays():
    bars = generate("--symbols", 4, "--rows", 4000, "--bar", "1d")
    assert set(Counter(bar["time"] for bar in bars).values()) == {4}
    assert {date.fromisoformat(bar["time"]).weekday() for bar in bars} == {0, 1, 2, 3, 4}
    for bar in bars:
        ends = float(bar["open"]), float(bar["close"])
        assert 0 < float(bar["low"]) <= min(ends) <= max(ends) <= float(bar["high"])
    closes = [float(bar["close"]) for bar in bars[::4]]
    returns = [b / a - 1 for a, b in zip(closes, closes[1:], strict=False)]
    assert 0.008 < statistics.pstdev(returns) < 0.04


def test_gaps_leave_bars_out():
    bars = generate("--symbols", 20, "--rows", 3000, "--bar", "1m", "--gaps", 0.25)
    assert len({(bar["time"], bar["symbol"]) for bar in bars}) == 3000
    assert len({bar["time"] for bar in bars}) == pytest.approx(200, rel=0.05)


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["--symbols", "0"], "--symbols needs a whole number"),
        (["--rows", "-5"], "--rows needs a whole number"),
        (["--skew", "nan"], "--skew needs a number from 0 to 0.99"),
        (["--start", "2023-02-29"], "--start needs"),
        (["--bar", "1d", "--skew", "0.5"], "is for ticks"),
        (["--gaps", "0.5"], "needs --bar"),
        (["--bar", "1mo", "--symbols", "1"], "past the year 2262"),
        (["--span", "15000w"], "past the year 2262"),
    ],
)
def test_wrong_requests_are_refused(args, says):
    assert says in tickrank("generate", *args, status=2).stderr
