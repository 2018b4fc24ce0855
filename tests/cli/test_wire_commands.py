"""`replay`, `watch` and `keys`."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import stat
import struct
import subprocess
import termios
import time

import pytest
import zmq
import zmq.auth
from harness import query, tickrank
from live_market import PATIENCE, free_endpoint, generate, next_message, table, wait_for

RANKED = ["--bar", "1m", "-i", "gain=close/open-1", "-i", "r=rank(-gain)"]


@pytest.fixture
def ticks(market):
    return generate(market.folder, "--symbols", 6, "--rows", 3000, "--span", "40m")


def live(market, *options, db="live.db"):
    stored = ["--db", market.folder / db, "--device", "scalar", "--until-end"]
    return market.spawn("live", *RANKED, *stored, *options, stderr=subprocess.PIPE, text=True)


def ended(process):
    said = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0, said
    return said


def replay(market, *options):
    return market.spawn("replay", *options, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("side", ["--from", "--listen"])
@pytest.mark.parametrize(("ours", "theirs"), [("pub", "sub"), ("push", "pull")])
def test_replay_waits_for_a_receiver_that_connects_or_binds(market, ticks, side, ours, theirs):
    sender = replay(market, ticks, "--to", market.replayed, "--socket", ours, "--batch", 7)
    assert "waiting for a receiver" in sender.stderr.readline()
    ended(live(market, side, market.replayed, "--socket", theirs))
    assert "sent 3000 ticks" in ended(sender)
    assert table(market.db) == market.batch(ticks, *RANKED)


def test_replay_finding_its_path_taken_is_no_failed_connection(market, ticks):
    """It is slow enough for `live` to look at its connections meanwhile."""
    receiver = live(market, "--listen", market.published)
    assert "Waiting for ticks" in receiver.stderr.readline()
    ended(replay(market, ticks, "--to", market.published, "--speed", 6000))
    said = ended(receiver)
    assert "Accepted 3000 ticks" in said
    assert "failed" not in said


def test_replay_loses_nothing_for_either_of_two_receivers(market):
    """There are more batches than it keeps at once."""
    ticks = generate(market.folder, "--symbols", 6, "--rows", 10000, "--span", "40m")
    sender = replay(market, ticks, "--to", market.published, "--subscribers", 2, "--batch", 1)
    for receiver in [live(market, "--from", market.published, db=db) for db in "ab"]:
        ended(receiver)
    assert "all acknowledged" in ended(sender)
    assert table(market.folder / "a") == table(market.folder / "b") == market.batch(ticks, *RANKED)


def test_a_named_stream_resumes_after_replay_is_killed(market, ticks):
    market.start(*RANKED, "--until-end", replay=True)
    first = market.replay(ticks, "--stream", "monday", speed=600)
    market.wait_for_rows(12)
    first.kill()
    first.wait()
    assert market.replay(ticks, "--stream", "monday").wait(PATIENCE) == 0
    assert "late" not in market.finish()
    assert table(market.db) == market.batch(ticks, *RANKED)


def test_replay_keeps_every_bit_of_awkward_numbers_and_extra_fields(market):
    path = market.folder / "bars.csv"
    path.write_text(
        "date,symbol,open,close,pe\n"
        "2024-01-02,A,999999999999,0.1234567890123456,\n"
        "2024-01-02,B,0.000000000001,1e300,-3.5\n"
        "2024-01-03,A,-999999999999,5e-324,12\n"
    )
    market.play(path, "--columns", "pe=pe", "-i", "x=pe+0")
    assert query(market.db, "select time, open, close, x from results order by 1, symbol") == [
        ("2024-01-02", 999999999999, 0.1234567890123456, None),
        ("2024-01-02", 1e-12, 1e300, -3.5),
        ("2024-01-03", -999999999999, 5e-324, 12),
    ]


def test_a_plain_subscriber_gets_every_batch_no_sooner_than_it_is_due(market):
    path = market.folder / "slow.csv"
    path.write_text("time,symbol,price\n" + "".join(f"2024-01-02 10:0{i},A,1\n" for i in range(4)))
    subscriber = market.open_socket(zmq.SUB)
    subscriber.subscribe("")
    subscriber.connect(market.replayed)
    before = time.monotonic()
    sender = replay(market, path, "--to", market.replayed, "--speed", 300)
    total = flags = 0
    while not flags & 8:
        flags, _, first, _, count = struct.unpack_from("<H3QI", subscriber.recv(), 6)
        assert first == total
        total += count
        assert time.monotonic() - before >= (total - 1) * 0.2
    assert total == 4
    assert "does not acknowledge" in ended(sender)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "needs --to"),
        (["--to", "ipc://x", "--speed", "0"], "positive number or max"),
        (["--to", "ipc://x", "--socket", "sub"], "pub or push"),
        (["--to", "5555"], "is not an endpoint"),
    ],
)
def test_wrong_usage_of_replay(market, ticks, options, cause):
    assert cause in tickrank("replay", ticks, *options, status=2, cwd=market.folder).stderr


def test_watch_in_a_pipe_prints_json_lines_and_tells_what_it_missed(market):
    server = market.open_socket(zmq.XPUB)
    server.bind(market.published)
    options = ["--topic", "top|", "--count", 3]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    watch = market.spawn("watch", market.published, *options, **pipes)
    server.recv()
    for body in [
        *[b'{"seq":1,"a":"x\\"/"}', b'{"seq":1,"snapshot":true}', b'{"seq":2,\n"a":1}', b"{}"],
        *[b'{"seq":2,"a":"\x1b[2J"}', b'{"a":' + b"[" * 10**6, b"", b'{"seq":2}', b'{"seq":6}'],
    ]:
        server.send_multipart([b"top|", body])
    printed, said = watch.communicate(timeout=PATIENCE)
    assert list(map(json.loads, printed.splitlines())) == [
        {"topic": "top|", "seq": 1, "a": 'x"/'},
        {"topic": "top|", "seq": 2},
        {"topic": "top|", "seq": 6},
    ]
    assert "missed top| 3 to 5" in said
    assert watch.returncode == 0


@pytest.mark.parametrize("how", ["q", signal.SIGINT])
def test_watch_on_a_terminal_draws_the_board_and_gives_the_terminal_back(market, how):
    market.start("--bar", "1m", "--late", "0ms", "-i", "r=rank(-close)")
    for minute in range(9):
        market.send(f"10:0{minute}:00,UP,{10 + minute}", f"10:0{minute}:00,\x1b[2J,{20 - minute}")
    market.wait_for_rows(16)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 12, 60, 0, 0))
    modes = termios.tcgetattr(theirs)
    watch = market.spawn(
        *["watch", market.published],
        stdin=theirs,
        stdout=theirs,
        env={**os.environ, "LC_ALL": "C.UTF-8", "TERM": "xterm"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    shown = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65536))
        return text.encode() in shown

    wait_for(lambda: shows("▁▂▃▄▅▆▇█") and shows("█▇▆▅▄▃▂▁"), "both sparklines")
    os.write(ours, b"q") if how == "q" else watch.send_signal(how)
    assert watch.wait(PATIENCE) == 0
    wait_for(lambda: shows("\x1b[?1049l"))
    assert termios.tcgetattr(theirs) == modes
    assert not shows("\x1b[2J")
    frame = re.sub(r"\x1b\[[?\d]*[a-zA-Z]", "", shown.decode().rpartition("\x1b[H")[2])
    lines = frame.replace("\r", "").split("\n")
    assert lines[0].startswith("2024-01-02 10:07:00  2 symbols by r")
    assert [line.split() for line in lines[3:6]] == [
        ["symbol", "close", "r"],
        ["1", "UP", "17", "1", "▁▂▃▄▅▆▇█"],
        ["2", "?[2J", "13", "2", "█▇▆▅▄▃▂▁"],
    ]
    assert max(map(len, lines)) < 60
    os.close(ours)
    os.close(theirs)


@pytest.fixture
def keys(market):
    """The server's options, with alice and a key that pyzmq made on its list."""
    (market.folder / "allowed").mkdir()
    tickrank("keys", "server", "allowed/alice", "mallory", cwd=market.folder)
    zmq.auth.create_certificates(market.folder / "allowed", "bob")
    return ["--key", market.folder / "server.key_secret", "--allow", market.folder / "allowed"]


def client(market, kind, name):
    socket = market.open_socket(kind)
    if name:
        pair = zmq.auth.load_certificate(market.folder / f"{name}.key_secret")
        socket.curve_publickey, socket.curve_secretkey = pair
        socket.curve_serverkey = zmq.auth.load_certificate(market.folder / "server.key")[0]
    if kind == zmq.SUB:
        socket.subscribe("")
    return socket


def client_options(market, name):
    folder = market.folder
    return ["--key", folder / f"{name}.key_secret", "--server-key", folder / "server.key"]


def test_only_listed_keys_hear_results_or_send_ticks(market, keys, ticks):
    feed = free_endpoint()
    options = ["--listen", feed, "--socket", "pull", "--publish", market.published, *keys]
    engine = live(market, *options)
    strangers = [client(market, zmq.SUB, name) for name in ("mallory", None)]
    bob = client(market, zmq.SUB, "allowed/bob")
    for subscriber in (*strangers, bob):
        subscriber.connect(market.published)
    for name in ("mallory", None):
        sender = client(market, zmq.PUSH, name)
        sender.connect(feed)
        sender.send(b"2024-01-02 14:30:00,FORGED,1")

    def both_were_refused():
        status = next_message(bob, "status|")
        return status["refused"] >= 2 and status["refused_subscribers"] >= 1

    wait_for(both_were_refused)
    watch = market.spawn(
        *["watch", market.published, *client_options(market, "mallory")],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    assert any(b"refused" in line for line in watch.stderr)
    alice = client_options(market, "allowed/alice")
    ended(replay(market, ticks, "--to", feed, "--socket", "push", *alice))
    assert next_message(bob, "top|")["seq"] == 1
    ended(engine)
    watch.terminate()
    assert watch.communicate()[0] == b""
    assert not any(subscriber.poll(0) for subscriber in strangers)
    assert table(market.db) == market.batch(ticks, *RANKED)


def test_replay_serves_a_listed_receiver(market, keys, ticks):
    sender = replay(market, ticks, "--to", market.replayed, *keys)
    ended(live(market, "--from", market.replayed, *client_options(market, "allowed/alice")))
    assert "all acknowledged" in ended(sender)


def test_a_plain_feed_beside_guarded_results(market, keys, ticks):
    options = ["--listen", market.replayed, "--plain-feed", "--publish", market.published]
    engine = live(market, *options, *keys)
    stranger, bob = client(market, zmq.SUB, None), client(market, zmq.SUB, "allowed/bob")
    stranger.connect(market.published)
    bob.connect(market.published)
    next_message(bob, "status|")
    ended(replay(market, ticks, "--to", market.replayed))
    ended(engine)
    assert next_message(bob, "top|")["seq"] == 1
    assert not stranger.poll(0)


def test_keys_are_private_and_never_overwritten(tmp_path):
    tickrank("keys", "a", cwd=tmp_path)
    secret = tmp_path / "a.key_secret"
    public_key, secret_key = zmq.auth.load_certificate(secret)
    assert zmq.curve_public(secret_key) == public_key
    assert zmq.auth.load_certificate(tmp_path / "a.key") == (public_key, None)
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert "File exists" in tickrank("keys", "a", status=1, cwd=tmp_path).stderr
    assert zmq.auth.load_certificate(secret) == (public_key, secret_key)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--key", "server.key_secret"], 2, "--key needs --allow"),
        (["--allow", "allowed"], 2, "--allow needs --key"),
        (["--key", "server.key_secret", "--server-key", "server.key"], 2, "needs --allow"),
        (["--key", "server.key", "--allow", "allowed"], 1, "no secret key"),
        (["--key", "server.key_secret", "--allow", "ticks.csv"], 1, "ticks.csv"),
        (["--key", "server.key_secret", "--allow", "empty"], 1, "no .key file"),
    ],
)
def test_keys_that_would_guard_nothing_are_refused(market, keys, ticks, options, status, cause):
    (market.folder / "empty").mkdir()
    command = ["live", "--listen", market.replayed, "--device", "scalar", *options]
    assert cause in tickrank(*command, status=status, cwd=market.folder).stderr
