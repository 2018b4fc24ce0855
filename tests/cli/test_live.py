"""`live` gives what `run` gives, and keeps time as docs/live.md says."""

import os
import random
import subprocess
import time

import pytest
from harness import BINARY, ROOT, query, tickrank
from live_market import (
    DAY,
    RANKED,
    SERIES,
    generate,
    next_message,
    part,
    table,
    wait_for,
)

MINUTES = ["--bar", "1m", "-i", "m=sma(close,2)"]


@pytest.mark.parametrize("options", [["--bar", "10s", *RANKED], SERIES], ids=["bars", "ticks"])
def test_live_equals_run_on_real_ticks(market, data, device, options):
    market.play(data / "nasdaq_ticks.csv", *options, device=device)
    expected = market.batch(data / "nasdaq_ticks.csv", *options)
    assert len(expected) > 3000
    assert table(market.db) == expected


@pytest.mark.parametrize(
    "made, late, options",
    [
        ("--rows 20000", "0", ["--bar", "1m", *RANKED, "-i", "v=vwap"]),
        ("--rows 20000 --skew 0.5", "5m", ["--bar", "1m", *RANKED, "--keep", "r<=5"]),
        ("--rows 900", "1s", ["--bar", "10s", "--fill", "previous", "--stale", 9, *RANKED]),
        ("--rows 20000", "1s", ["--bar", "5m", "--hours", "10:00-15:00", "--tz=-05:00", *RANKED]),
        ("--rows 20000 --bar 1d --gaps 0.1", "1s", [*RANKED, "-i", "a=atr(5)"]),
        ("--rows 20000 --bar 1d", "3d", ["--bar", "1w", *RANKED]),
    ],
    ids=["plain", "keep", "fill", "hours", "daily", "weekly"],
)
def test_live_equals_run_on_generated_markets(market, made, late, options):
    ticks = generate(market.folder, "--symbols", 30, *made.split())
    market.play(ticks, *options, "--late", late)
    expected = market.batch(ticks, *options)
    assert len(expected) > 500
    assert table(market.db) == expected
    assert market.batch(market.journal, *options) == expected


def test_threads_change_nothing_in_a_large_market(market, device):
    ticks = generate(market.folder, "--symbols", 2500, "--rows", 60000, "--span", "6m")
    options = [*MINUTES, "-i", "r=rank(m)", "-i", "v=vwap"]
    market.play(ticks, *options, "--threads", 4, device=device)
    expected = market.batch(ticks, *options, "--threads", 1)
    assert len(expected) > 10000
    assert table(market.db) == expected
    assert market.batch(market.journal, *options) == expected


@pytest.mark.parametrize("options", [["--bar", "1m", *RANKED], SERIES], ids=["bars", "ticks"])
def test_ticks_out_of_order_within_late_act_as_if_sorted(market, options):
    rng = random.Random(3)
    ticks = [
        (1704205800 + i // 4, f"S{rng.randrange(9)}", rng.randrange(9000, 9999) / 100, 1 + i % 7)
        for i in range(6000)
    ]
    ticks.sort(key=lambda tick: tick[0] + rng.uniform(0, 90))
    lines = [",".join(map(str, tick)) for tick in ticks]
    market.start(*options, "--late", "90s", "--clock", "off")
    for line in [*lines, "1704215800,END,1,1"]:
        market.feed.send_string(line)
    path = market.folder / "ticks.csv"
    path.write_text("\n".join(["time,symbol,price,size", *lines]))
    expected = market.batch(path, *options)
    market.wait_for_rows(len(expected))
    assert table(market.db) == expected


def test_without_a_database_it_prints_what_run_prints(market):
    ticks = generate(market.folder, "--symbols", 5, "--rows", 2000)
    market.play(ticks, "--bar", "1m", *RANKED, db=False)
    assert market.output.read_text() == tickrank("run", ticks, "--bar", "1m", *RANKED).stdout


def test_without_a_database_a_stop_prints_the_open_bar(market):
    market.start(*MINUTES, db=False)
    market.send("10:00:01,A,1,1", "10:01:01,A,3,1")
    wait_for(lambda: "10:00:00" in market.output.read_text())
    market.stop()
    assert market.output.read_text().splitlines()[-1].endswith(",A,3,3,3,3,1,2")


def test_raw_ticks_go_out_one_by_one_even_within_one_time(market):
    market.start("-i", "m=sma(close,2)", "--late", 0, "--clock", "off")
    rows = market.subscribe("row|A|")
    for seq, (price, mean) in enumerate([(1, None), (2, 1.5), (4, 3)], 1):
        market.send(f"10:00:00,A,{price}")
        row = next_message(rows, "row|A|")
        assert (row["seq"], row["close"], row["m"]) == (seq, price, mean)
    market.stop()
    assert market.rows("select m from results") == [(None,), (1.5,), (3,)]


def test_late_and_far_future_ticks_are_kept_apart(market):
    market.start(*MINUTES, "--late", "2s")
    market.send("10:00:01,A,1,1", "10:01:01,A,5,1", "10:00:59,A,2,1", "10:01:02,A,6,1")
    market.send("10:00:59.5,B,7,3")
    market.feed.send_string("2099-01-01T00:00:00,A,8,1")
    market.send("10:01:30,A,4,1", "10:02:02,A,9,1")
    market.wait_for_rows(2)
    assert market.rows("select close, volume, m from results") == [(2, 2, None), (4, 3, 3)]
    assert market.rows("select time, symbol, price, size, cause from results_late order by 1") == [
        (f"{DAY} 10:00:59.500", "B", 7, 3, "late"),
        ("2099-01-01 00:00:00", "A", 8, 1, "ahead"),
    ]
    status = market.status(lambda status: status["accepted"] == 6)
    assert (status["late"], status["ahead"], status["closed"]) == (1, 1, f"{DAY} 10:02:00")
    assert status["latency_p99_us"] >= status["latency_p50_us"] > 0
    assert status["top_p50_us"] is None  # nobody has subscribed
    said = market.stop()
    assert "late ticks, whose bar had closed, left out: 1" in said
    assert market.batch(market.journal, *MINUTES)[:2] == table(market.db)


def test_the_heartbeat_times_the_leaders_before_the_whole_bar(market):
    market.start(*MINUTES, "--late", 0)
    tops = market.subscribe("top|")
    market.send("10:00:01,A,1,1", "10:01:01,A,5,1")
    next_message(tops, "top|")
    status = market.status(lambda status: status["rows"] == 1)
    assert status["latency_max_us"] >= status["top_max_us"] == status["top_p50_us"] > 0


def test_the_clock_closes_a_quiet_live_feed(market):
    market.start("--bar", "100ms", "--late", "10ms", "-i", "r=rank(close)")
    tops = market.subscribe("top|")
    now = time.time_ns()
    market.feed.send_string(f"{now},A,2\n{now},B,1")
    assert [row["symbol"] for row in next_message(tops, "top|")["rows"]] == ["B", "A"]


def test_the_clock_does_not_close_old_data(market):
    market.start("--bar", "100ms", "--late", "10ms")
    market.send("10:00:00.01,A,1,1")
    assert market.status(lambda status: status["silence"] and status["ticks"])["rows"] == 0
    market.send("10:00:00.02,A,2,1", "10:00:01,A,3,1")
    market.wait_for_rows(1)
    assert market.rows("select close, volume from results") == [(2, 2)]


def test_malformed_messages_are_counted_and_sampled(market):
    market.start(*MINUTES)
    for i in range(300):
        market.feed.send(b"rubbish \x1b[2J\xff %d" % i)
    market.send("10:00:01,A,1,1", "10:01:01,A,3,1")
    market.wait_for_rows(1)
    assert market.status(lambda status: status["ticks"])["malformed"] == 300
    assert "\x1b" not in market.stop()
    samples = market.rows("select text from results_bad_rows")
    assert len(samples) == 100 and samples[0][0].startswith("rubbish")


def test_an_alert_fires_when_it_becomes_true_and_not_again_after_a_kill(market):
    options = ["--late", 0, "--alert", "high=close>10"]
    market.start(*options)
    alerts = market.subscribe("alert|high|")
    market.send("10:00:01,A,9", "10:00:02,A,11")
    first = next_message(alerts, "alert|high|")
    assert (first["seq"], first["close"]) == (1, 11)
    market.kill()
    market.start(*options)
    alerts = market.subscribe("alert|high|")
    market.send("10:00:03,A,12", "10:00:04,A,8", "10:00:05,A,13")
    while (second := next_message(alerts, "alert|high|")).get("snapshot"):
        pass
    assert (second["seq"], second["close"]) == (2, 13)


@pytest.mark.parametrize("options", [["--bar", "1m", *RANKED], SERIES], ids=["bars", "ticks"])
def test_warm_ticks_that_overlap_the_feed_count_once(market, options):
    ticks = generate(market.folder, "--symbols", 8, "--rows", 6000)
    history = part(ticks, 0, 3333, "history.csv")
    said = market.play(part(ticks, 2000, None, "feed.csv"), *options, "--warm", history)
    assert "ticks that the warm-up input covers, left out: 1333" in said
    assert table(market.db) == market.batch(ticks, *options)


def test_warm_bars_join_a_feed_of_ticks(market):
    ticks = generate(market.folder, "--symbols", 8, "--rows", 6000)
    minutes = tickrank("run", ticks, "--bar", "1m").stdout.splitlines()
    history = market.folder / "minutes.csv"
    early = [line for line in minutes[1:] if line < f"{DAY} 17:02"]
    history.write_text("\n".join([minutes[0], *early]))
    options = ["--bar", "5m", *RANKED, "-i", "a=atr(3)"]
    market.play(part(ticks, 1000, None, "feed.csv"), *options, "--warm", history)
    assert table(market.db) == market.batch(ticks, *options)


@pytest.mark.parametrize(
    "options, status, cause",
    [
        (["--late", "soon"], 2, "--late"),
        (["--clock", "maybe"], 2, "--clock"),
        (["--rebuild", "--replace"], 2, "--replace"),
        (["-i", "m=sma(clse,3)"], 2, "clse"),
        (["-i", "r=rank(close)", "--format", "csv"], 2, "--bar"),
        (["--warm", "absent.csv"], 1, "absent.csv"),
    ],
)
def test_mistakes_are_refused_before_any_tick(market, options, status, cause):
    assert cause in market.refusal(*options, status=status)


def test_a_rank_of_raw_ticks_is_refused_once_ticks_come(market):
    market.start("-i", "r=rank(close)")
    assert "--bar" in market.said()
    market.send("10:00:01,A,1")
    assert "--bar" in market.finish(status=2).partition("tickrank: ")[2]


def test_the_demo_shows_leaders_and_stores_the_day(tmp_path):
    shown = subprocess.run(
        ["sh", ROOT / "tools" / "demo-live.sh", BINARY, tmp_path],
        env={**os.environ, "DEMO_PORT": "5581", "DEMO_SPEED": "15000"},
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    ).stdout
    assert '"topic":"top|"' in shown
    assert query(tmp_path / "live.db", "select count(distinct time) from results") == [(390,)]
