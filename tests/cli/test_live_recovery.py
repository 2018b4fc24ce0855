"""What `live` keeps through kills, stops, rebuilds, held readers and lost files."""

import json
import random
import re
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from harness import query
from live_market import PATIENCE, RANKED, SERIES, generate, part, table, wait_for

MINUTES = ["--bar", "1m", "-i", "m=sma(close,2)"]


def listen(subscriber, seconds):
    """A socket subscribes again after a reconnection only while it is being used."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if not subscriber.poll(left * 1000):
            return
        topic, body = subscriber.recv_multipart()
        if topic.startswith(b"row|"):
            yield json.loads(body)


@pytest.mark.parametrize(
    "kills, late, options",
    [(50, "90s", ["--bar", "1m", *RANKED]), (15, "0", SERIES)],
    ids=["bars", "ticks"],
)
def test_kills_end_in_the_same_database_and_contradict_nothing(market, kills, late, options):
    ticks = generate(market.folder, "--symbols", 20, "--rows", 60000)
    expected = market.batch(ticks, *options)
    options = [*options, "--late", late, "--checkpoint", "30ms"]
    rng = random.Random(kills)
    market.start(*options, replay=True)
    subscriber = market.subscribe("row|")
    sender = market.replay(ticks, speed=390 * 60 // (kills // 6))
    recoveries = 0
    published = []
    for _ in range(kills):
        published += listen(subscriber, rng.uniform(0, 0.2))
        market.kill()
        if rng.random() < 0.3:
            market.start(*options, replay=True, wait=False)
            time.sleep(rng.uniform(0, 0.03))
            market.kill()
        market.start(*options, replay=True)
        recoveries += "checkpoint and 0 later" not in market.said()
    assert sender.wait(PATIENCE) == 0
    market.stop()

    assert recoveries > 0
    assert table(market.db) == expected
    assert query(market.db, "pragma integrity_check") == [("ok",)]
    assert market.rows("select count(*) from results_late") == [(0,)]
    histories = {}
    for symbol, *values in market.rows("select symbol, time, close, m, e, s from results"):
        histories.setdefault(symbol, []).append(values)
    assert len(published) > 100
    for row in published:
        stored = histories[row["symbol"]][row["seq"] - 1]
        assert [row[name] for name in ("time", "close", "m", "e", "s")] == stored


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_open_bar_and_late_ticks_survive_a_restart(market, device, how):
    market.start(*MINUTES, "--late", "5s", device=device)
    market.send("10:00:01,A,1,1", "10:01:06,A,5,1", "10:02:01,A,7,1", "10:00:02,A,9,1")
    market.wait_for_rows(1, "results_late")
    market.kill() if how == signal.SIGKILL else market.stop(how)
    assert market.rows("select close from results") == [(1,)]

    market.start("--late", "5s")
    market.send("10:01:59,A,3,2", "10:03:05,A,1,1")
    market.wait_for_rows(3)
    assert market.rows("select open, close, volume, m from results") == [
        (1, 1, 1, None),
        (5, 3, 3, 2),
        (7, 7, 1, 5),
    ]
    assert market.rows("select price from results_late") == [(9,)]


def test_changed_formulas_need_a_rebuild_which_uses_the_warm_up_and_the_journal(market):
    ticks = generate(market.folder, "--symbols", 8, "--rows", 6000)
    history = part(ticks, 0, 2000, "history.csv")
    market.play(part(ticks, 1500, None, "feed.csv"), *MINUTES, "--warm", history)
    before = table(market.db)
    assert "--rebuild" in market.refusal("--bar", "1m", *RANKED)
    assert "clse" in market.refusal("--rebuild", "-i", "m=clse", status=2)
    assert table(market.db) == before

    # The history has grown over the journal's start, and the bars are longer.
    part(ticks, 0, 4000, "history.csv")
    market.start("--rebuild", "--bar", "5m", *RANKED)
    market.kill()
    market.start()
    market.stop()
    assert table(market.db) == market.batch(ticks, "--bar", "5m", *RANKED)


@pytest.mark.parametrize("bar, limit, full", [("1h", 2e6, ".ticks"), ("1s", 4e6, "live.db:")])
def test_a_file_that_cannot_grow_stops_it_and_loses_nothing(market, bar, limit, full):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))

    ticks = generate(market.folder, "--symbols", 20, "--rows", 100000)
    options = ["--bar", bar, *RANKED]
    market.start(*options, replay=True, before=limit_files)
    sender = market.replay(ticks)
    assert full in market.finish(status=1)
    market.start(*options, replay=True)
    assert sender.wait(PATIENCE) == 0
    market.stop()
    assert table(market.db) == market.batch(ticks, *options)


def test_a_first_batch_that_missed_the_journal_is_fetched_again(market):
    ticks = generate(market.folder, "--symbols", 4, "--rows", 500)
    market.start(*SERIES, replay=True)
    obstacle = market.journal / f"{0:020}.ticks"
    obstacle.mkdir()
    sender = market.replay(ticks)
    market.finish(status=1)
    obstacle.rmdir()
    market.start(*SERIES, replay=True)
    assert sender.wait(PATIENCE) == 0
    market.stop()
    assert table(market.db) == market.batch(ticks, *SERIES)


@pytest.fixture
def played(market):
    ticks = generate(market.folder, "--symbols", 4, "--rows", 2000)
    market.play(ticks, *MINUTES)
    return table(market.db)


def test_a_lost_database_is_rebuilt_from_the_journal_only_on_request(market, played):
    market.db.unlink()
    assert "--rebuild" in market.refusal(*MINUTES)
    market.start(*MINUTES, "--rebuild")
    assert table(market.db) == played


def test_a_lost_journal_loses_no_stored_row(market, played):
    shutil.rmtree(market.journal)
    assert "no journal" in market.refusal(*MINUTES, "--rebuild")
    market.start(*MINUTES)
    assert "the journal lacks its last" in market.said()
    market.send("22:00:00,AAA,1,1", "22:02:00,AAA,1,1")
    market.wait_for_rows(len(played) + 1)
    market.kill()
    market.start()
    assert table(market.db)[:-1] == played


def test_a_damaged_journal_is_named_and_changes_nothing(market, played):
    (segment,) = market.journal.iterdir()
    content = bytearray(segment.read_bytes())
    content[len(content) // 2] ^= 1
    segment.write_bytes(content)
    said = market.refusal(*MINUTES, "--rebuild")
    assert segment.name in said and "damaged at byte" in said
    assert table(market.db) == played


def test_replace_starts_again(market, played):
    assert played
    market.start("--replace", "-i", "twice=2*close")
    market.send("10:00:00,A,4")
    market.wait_for_rows(1)
    market.kill()
    market.start()
    assert market.rows("select symbol, twice from results") == [("A", 8)]


def test_a_second_writer_is_refused(market):
    market.start(*MINUTES)
    assert "results" in market.refusal(*MINUTES)


def test_retain_bounds_the_results_and_the_journal(market):
    market.start(*MINUTES, "--retain", "16m")
    rows = market.subscribe("row|A|")
    for minute in range(60):
        market.send(f"10:{minute:02}:30,A,{minute},1")
        while minute and not rows.recv_multipart()[0].startswith(b"row|"):
            pass
    market.stop()
    kept = [(minute, minute - 0.5) for minute in range(44, 59)]
    assert market.rows("select close, m from results") == kept
    assert 17 <= len(market.batch(market.journal, *MINUTES)) <= 21

    assert "--retain" in market.refusal(*MINUTES, "--rebuild")
    market.start(*MINUTES, "-i", "x=-m", "--rebuild", "--retain", "16m")
    assert "no longer has" in market.said()
    assert market.rows("select close, -x from results") == kept


def test_a_held_read_transaction_blocks_nothing_and_is_reported(market):
    wide = [f"-if{i}=close/{i + 3}" for i in range(60)]
    market.start(*wide, "--late", 0)
    market.send("10:00:00,A,1")
    market.wait_for_rows(1)
    with closing(sqlite3.connect(market.db)) as reader:
        reader.execute("begin")
        assert reader.execute("select count(*) from results").fetchall() == [(1,)]
        for second in range(100):
            market.feed.send_string("\n".join([f"{1704205800 + second},A,1.07"] * 1000))
        status = market.status(lambda status: any("WAL" in w for w in status["warnings"]))
        assert status["wal_bytes"] > 30 << 20
        market.wait_for_rows(100001)
        assert reader.execute("select count(*) from results").fetchall() == [(1,)]
    market.send("20:00:00,A,1")
    market.status(lambda status: not any("WAL" in w for w in status["warnings"]))


def wait_until_blocked(process):
    """Until it has slept through two heartbeats without waking. An idle process wakes for each
    one, and a process that is only short of CPU time is not asleep."""
    last_seen, since = None, None

    def has_overslept():
        nonlocal last_seen, since
        status = Path(f"/proc/{process.pid}/status").read_text()
        seen = re.findall(r"^(?:State|voluntary_ctxt_switches):\s*(\w+)", status, re.M)
        if seen != last_seen or seen[0] != "S":
            last_seen, since = seen, time.monotonic()
        return time.monotonic() - since > 2

    wait_for(has_overslept, "the process to block")


def test_a_blocked_database_holds_back_the_feed_and_loses_nothing(market):
    market.start(*[f"-if{i}=close+{i}" for i in range(60)], "--late", 0)
    market.send("10:00:00,A,1")
    market.wait_for_rows(1)
    with closing(sqlite3.connect(market.db, timeout=PATIENCE)) as other_writer:
        other_writer.execute("begin immediate")
        for second in range(300):
            market.feed.send_string("\n".join([f"{1704205800 + second},A,1"] * 1000))
        wait_until_blocked(market.live)
        journalled = sum(segment.stat().st_size for segment in market.journal.iterdir())
        assert journalled < 300_000 * 44
    market.wait_for_rows(300001)
    wait_for(lambda: "the database is behind" in market.said())


def test_endless_new_symbols_are_counted_and_the_limit_survives_a_kill(market):
    options = [*MINUTES, "--max-symbols", 500]
    for minute in range(2):
        market.start(*options)
        market.send(f"10:0{minute}:01,KNOWN,1")
        market.send(*[f"10:0{minute}:02,N{minute}_{i},1" for i in range(5000)])
        market.send(f"10:0{minute + 1}:01,KNOWN,2")
        status = market.status(lambda status: status["messages"] == 5002)
        assert (status["symbols"], status["over_limit"]) == (500, [4501, 5000][minute])
        market.wait_for_rows(500 + minute)
        market.kill()
    assert market.rows("select count(*), count(distinct symbol) from results") == [(501, 500)]


@pytest.mark.parametrize(
    "options",
    [
        ["--bar", "1s", "--fill", "previous", "--stale", 3],
        ["--bar", "1h", "--hours", "9:30-16:00"],
        [],
    ],
    ids=["fill", "hours", "ticks"],
)
def test_wild_times_are_all_accounted_for_and_the_journal_gives_the_same_rows(market, options):
    rng = random.Random(len(options))
    options = [*options, *SERIES]
    now = 1704205800 * 10**9
    malformed = 0
    for _ in range(2):
        market.start(*options, "--late", "2s", "--checkpoint", "5ms")
        for _ in range(1500):
            now += rng.choices([0, 10**8, 10**12, 10**15], [300, 700, 10, 1])[0]
            wild = rng.choice([2**63 - 1, 2**62, -(2**63) + 1, 10**18, now + 10**16])
            stamp = rng.choices([now, now - rng.randrange(4 * 10**9), wild], [80, 19, 1])[0]
            market.feed.send_string(f"{stamp},S{rng.randrange(5)},{rng.randrange(999) / 8},1")
        status = market.status(lambda status: status["messages"] == 1500)
        malformed += status["malformed"]
        market.kill()
    counted = [status[name] for name in ("accepted", "late", "ahead", "doubted")]
    assert sum(counted) + malformed == 3000 and min(counted[:3]) > 0
    market.start()
    market.stop()
    assert market.rows("select count(*) from results_late") == [(counted[1] + counted[2],)]
    stored = table(market.db)
    batch = market.batch(market.journal, *options)
    assert stored == batch[: len(stored)] and len(stored) > max(len(batch) - 40, 10)
