"""A new results file is hidden until it is whole, and holds what inserts would have stored."""

import bisect
import os
import resource
import signal
import subprocess
from contextlib import contextmanager

import pytest
from harness import BINARY, query, tickrank
from live_market import wait_for
from stored import FORMULAS, market, write

OPTIONS = [*FORMULAS, "-q", "--device=scalar", "--block-rows=5000", "--threads=3"]
ALL = "select * from results order by time_ns, symbol"


@pytest.fixture(scope="module", params=["bars", "ticks"])
def source(request, tmp_path_factory):
    """Symbols come late, so their ids are not in the order of their names."""
    options = ["--bar=1m", "--gaps=0.3"] if request.param == "bars" else []
    lines = market("--symbols=300", "--rows=200000", *options)
    return write(tmp_path_factory.mktemp("new") / "in.csv", *lines)


@pytest.fixture(scope="module")
def inserted(source):
    """An empty file exists, so SQLite fills it."""
    db = source.with_name("inserted.db")
    db.touch()
    tickrank("run", source, *OPTIONS, "--db", db)
    return query(db, ALL)


def assert_whole(db, inserted):
    assert query(db, "pragma integrity_check") == [("ok",)]
    assert query(db, "pragma journal_mode") == [("wal",)]
    assert query(db, ALL) == inserted
    assert os.listdir(db.parent) == [db.name]


@contextmanager
def under_way(db, source):
    """A run that has written pages, and waits for the end of its input."""
    with subprocess.Popen([BINARY, "run", "-", *OPTIONS, "--db", db], stdin=subprocess.PIPE) as run:
        try:
            run.stdin.write(source.read_bytes())
            run.stdin.flush()
            wait_for(lambda: any(it.stat().st_size > 1 << 19 for it in db.parent.glob("*.new")))
            yield run
        finally:
            run.kill()


def test_a_restart_on_disorder_and_an_append(source, inserted, tmp_path_factory, tmp_path):
    header, *lines = source.read_text().splitlines(keepends=True)
    cut = next(i for i in range(50000, 60000) if lines[i][:19] != lines[i - 1][:19])
    first = write(tmp_path_factory.mktemp("in") / "a.csv", header, [*lines[1:cut], lines[0]])
    tickrank("run", first, *OPTIONS, "--db", tmp_path / "a.db")
    tickrank("run", source, "--append", "--db", tmp_path / "a.db")
    assert_whole(tmp_path / "a.db", inserted)


@pytest.mark.parametrize("source", ["bars"], indirect=True)
def test_a_kill_leaves_no_file_or_a_whole_one(source, inserted, tmp_path, signal_at_write):
    db = tmp_path / "a.db"

    def outlives(nth):
        command = [BINARY, "run", source, *OPTIONS, "--db", db]
        done = subprocess.run(command, env=signal_at_write(signal.SIGKILL, nth), timeout=600)
        if done.returncode == 0:
            assert_whole(db, inserted)
        elif db.exists():
            assert query(db, ALL) == inserted
        existed = db.exists()
        db.unlink(missing_ok=True)
        return existed

    assert 10 < bisect.bisect_left(range(1, 512), True, key=outlives) < 511


def test_a_full_disk_leaves_nothing(source, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = tickrank("run", source, *OPTIONS, "--db", tmp_path / "a.db", status=1, preexec_fn=limit)
    assert "a.db: " in done.stderr and "File too large" in done.stderr
    assert not os.listdir(tmp_path)


def test_two_writers_race_to_create_the_file(source, inserted, tmp_path):
    db = tmp_path / "a.db"
    with under_way(db, source) as run:
        assert not db.exists()
        assert "locked" in tickrank("run", source, "--db", db, status=1).stderr
        tickrank("run", source, *OPTIONS, "--db", db, "--name=first")
        run.stdin.close()
        assert run.wait() == 0
    assert query(db, ALL.replace("results", "first")) == inserted
    assert query(db, "select id, name, status from tickrank_runs") == [
        (1, "first", "published"),
        (2, "results", "published"),
    ]
    tickrank("run", source, "--append", "--db", db)
    assert_whole(db, inserted)


def test_the_log_of_a_deleted_file_is_not_taken_for_its_own(source, inserted, tmp_path):
    db = tmp_path / "a.db"
    script = "pragma page_size=16384; pragma journal_mode=wal; create table t as select 1"
    subprocess.run(["sqlite3", db, script, ".system cp a.db-wal log"], cwd=tmp_path, check=True)
    db.unlink()
    with under_way(db, source) as run:
        (tmp_path / "log").rename(tmp_path / "a.db-wal")
        run.stdin.close()
        assert run.wait() == 0
    assert_whole(db, inserted)


@pytest.mark.parametrize(
    "strategy",
    [
        ["--signal=close>delay(close,n)", "--param=n=1,2", "--holdings=2", "--gaps=hold"],
        ["--entry=close>delay(close)", "--max-bars=2", "--max-positions=200"],
    ],
    ids=["in order", "fills out of order"],
)
def test_a_backtests_large_tables_are_those_of_inserts(strategy, tmp_path):
    lines = market("--symbols=300", "--rows=120000", "--bar=1m", "--gaps=0.1")
    source, new, old = write(tmp_path / "in.csv", *lines), tmp_path / "new.db", tmp_path / "old.db"
    old.touch()
    for db in (new, old):
        tickrank("backtest", source, *strategy, "--device=scalar", "--db", db)
    assert query(new, "pragma integrity_check") == [("ok",)]
    for view in ("holdings", "trades", "round_trips"):
        rows = query(new, f"select * from backtest_{view}")
        assert len(rows) > 100 and rows == query(old, f"select * from backtest_{view}")
    assert {"open"} < {reason for *_, reason in rows}
