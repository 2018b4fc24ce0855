"""Files that releases wrote must open and append for ever. tests/formats/make.sh makes them."""

import shutil

import pandas as pd
import pyarrow.csv
import pytest
import tickrank as package
from harness import ROOT, query, tickrank
from live_market import table
from stored import rows

SAMPLES = sorted(path.parent for path in (ROOT / "tests" / "formats").glob("*/stored.db"))
PAPER = sorted((ROOT / "tests" / "formats").glob("*/*.txt"))
RUNS = {
    "ticks": ("ticks.csv", []),
    "minutes": ("ticks.csv", ["-ir=rank(a)", "--bar=1m", "--fill=previous"]),
    "days": ("bars.csv", ["-ir=rank(a)"]),
}
MINUTES = ["-ir=rank(a)", "--bar=1m"]
TICKS_TAKEN = 139
SWEEP = ["--score=ret(close,w)", "--top=1", "--param=w=1:4", "--cost-bps=5", "--walk-forward=10:5"]


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "sample")


def test_the_current_format_has_a_sample(tmp_path):
    tickrank("run", "-", "--db", tmp_path / "a.db", input="date,close\n2024-01-02,1\n")
    ((version,),) = query(tmp_path / "a.db", "pragma user_version")
    assert str(version) in [path.name for path in SAMPLES]


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_appends_to_the_bits_of_a_new_one(sample, name):
    source, options = RUNS[name]
    before = rows(sample / "stored.db", name)
    tickrank("run", source, "--db=stored.db", "--name", name, "--append", cwd=sample)
    tickrank("run", source, "--db=new.db", "-f", "formulas.tr", *options, cwd=sample)
    after = rows(sample / "stored.db", name)
    assert after == rows(sample / "new.db")
    assert 50 < len(before) < len(after) and before[:50] == after[:50]


def test_a_stored_history_is_read_and_added_to(sample):
    lines = (sample / "bars.csv").read_text().splitlines(keepends=True)
    expected = tickrank("run", sample / "bars.csv").stdout
    first = tickrank("run", sample / "stored.db").stdout
    assert first.count("\n") == 61 and expected.startswith(first)
    tickrank("import", "-", "--db", sample / "stored.db", input="".join([lines[0], *lines[61:]]))
    assert tickrank("run", sample / "stored.db").stdout == expected


def assert_minutes_match_pandas(sample, closes, averages):
    """Both are in order of time and symbol."""
    ticks = pd.read_csv(sample / "ticks.csv", parse_dates=["time"])
    expected = ticks.groupby([ticks.time.dt.floor("min"), "symbol"]).price.last()
    means = expected.groupby("symbol").transform(lambda series: series.rolling(3).mean())
    assert list(closes) == list(expected)[-len(closes) :]
    assert list(averages) == pytest.approx(list(means)[-len(closes) :], rel=1e-14, nan_ok=True)


def test_a_killed_live_run_recovers_and_goes_on(sample, market):
    market.db, journal = sample / "live.db", sample / "live.db.journal"
    header, *ticks = (sample / "ticks.csv").read_text().splitlines(keepends=True)
    taken = tickrank("run", "-", input="".join([header, *ticks[:TICKS_TAKEN]])).stdout
    assert tickrank("run", journal).stdout == taken
    before = table(market.db)
    (sample / "rest.csv").write_text("".join([header, *ticks[TICKS_TAKEN:]]))
    market.play(sample / "rest.csv")
    after = table(market.db)
    assert 0 < len(before) < len(after) and after[: len(before)] == before
    options = ["-f", sample / "formulas.tr", *MINUTES]
    assert after == market.batch(sample / "ticks.csv", *options) == market.batch(journal, *options)
    stored = pd.DataFrame(query(market.db, "select close, a from results order by time_ns, symbol"))
    assert_minutes_match_pandas(sample, stored[0], stored[1])


@pytest.mark.parametrize("made", PAPER, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_killed_paper_trading_ends_in_the_rows_of_a_backtest(made, tmp_path, market):
    sample = shutil.copytree(made.parent, tmp_path / "sample")
    market.db = sample / f"{made.stem}.db"
    header, *ticks = (sample / "ticks.csv").read_text().splitlines(keepends=True)
    (sample / "rest.csv").write_text("".join([header, *ticks[TICKS_TAKEN:]]))
    before = query(market.db, "select * from results_trades")
    market.play(sample / "rest.csv")
    options = ["-f", "paper.tr", "--bar=1m", *made.read_text().split(), "--db=whole.db"]
    tickrank("backtest", "ticks.csv", *options, cwd=sample)
    for view in ("equity", "benchmark", "round_trips", "trades"):
        after = query(market.db, f"select * from results_{view}")
        assert after == query(sample / "whole.db", f"select * from backtest_{view}"), view
    assert 0 < len(before) < len(after)


def test_a_saved_engine_goes_on(sample, device):
    formulas = (sample / "formulas.tr").read_text() + "r = rank(a)"
    ticks = pyarrow.csv.read_csv(sample / "ticks.csv")
    with package.Engine(formulas, bar="1m", device=device) as engine:
        engine.restore((sample / "engine.state").read_bytes())
        rest = engine.push(ticks[TICKS_TAKEN:]).to_pylist() + engine.finish().to_pylist()
    whole = package.run(ticks, formulas, bar="1m", device="scalar").to_pylist()
    open_bar = ticks["time"][TICKS_TAKEN - 1].as_py().replace(second=0, microsecond=0)
    assert len(rest) > 30 and rest == [row for row in whole if row["time"] >= open_bar]
    assert_minutes_match_pandas(sample, *([row[name] for row in rest] for name in ("close", "a")))


def test_a_stored_shard_merges_with_a_new_one(sample):
    tickrank("backtest", "bars.csv", *SWEEP, "--shard=2/2", "--db=second.db", cwd=sample)
    tickrank("merge", "shard.db", "second.db", "--db=merged.db", cwd=sample)
    tickrank("backtest", "bars.csv", *SWEEP, "--db=whole.db", cwd=sample)
    views = query(sample / "whole.db", "select name from sqlite_master where name glob 'backtest*'")
    assert len(views) >= 8
    for (view,) in views:
        merged, whole = (
            query(sample / db, f"select * from {view}") for db in ("merged.db", "whole.db")
        )
        assert whole or "group" in view
        assert sorted(merged, key=repr) == sorted(whole, key=repr)
