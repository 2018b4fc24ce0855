"""Fails each allocation and OpenCL call in turn, by the path that leads to it. `make sanitize`
builds the command for this, with tests/faults/inject.c, and its sanitizers find leaks."""

import os
import shutil
import subprocess

import pytest
from harness import BINARY, query, tickrank

FAULTY = BINARY.with_name("tickrank-faulty")
pytestmark = pytest.mark.skipif(not FAULTY.exists(), reason="`make sanitize` runs these")

RANKED = ["-i", "a=sma(close,3)+delay(close,2d)+session_sum(close)", "-i", "r=rank(a, by=g)"]
GROUPED = [*RANKED, "--groups", "g=../groups.csv:kind"]
STORED = ["--db", "out.db"]
SWEEP = ["--score", "ret(close,w)", "--top", "1", "--param", "w=1,2", "--walk-forward", "5:3"]
REPLAYED = ["--from", "ipc://feed", "--publish", "ipc://out", "--until-end"]
# Each list shares its record of paths, so a command repeats none that an earlier one has failed.
COMMANDS = {
    "scalar": [
        ["run", "../bars.csv", *GROUPED, "--keep", "r < 2"],
        ["run", "../bars.csv", *STORED, "--append"],
        ["run", "../folder", *STORED, "--replace", "--bar", "1m", "--fill", "previous"],
        ["run", "out.db", "--table", "results", "--histogram", "fast", *STORED, "--name", "again"],
        ["import", "../bars.csv", *STORED, "--name", "history"],
        ["inspect", "../folder"],
        ["backtest", "../bars.csv", *SWEEP, *STORED, "--report", "report.html"],
        ["factor", "../bars.csv", "--score", "close", "--quantiles", "2", *STORED],
        ["profile", "../ticks.csv", "--step", "0.1", "--bar", "1h", *STORED],
        ["live", *REPLAYED, "--bar", "1m", *STORED, "--name", "live"],
    ],
    "cpu": [
        ["run", "../bars.csv", *GROUPED, "--keep", "r < 2"],
        ["backtest", "../bars.csv", *SWEEP],
        ["profile", "../ticks.csv", "--step", "0.1", "--bar", "1h"],
    ],
}


def make_inputs(folder):
    def made(*options):
        return tickrank("generate", "--symbols", 3, *options).stdout.splitlines(keepends=True)

    bars, ticks = made("--bar", "1d", "--rows", 60), made("--rows", 40, "--span", "5m")
    (folder / "bars.csv").write_text("".join(bars))
    (folder / "ticks.csv").write_text("".join(ticks))
    (folder / "groups.csv").write_text("symbol,kind\nAAA,x\nAAB,x\n")
    (folder / "folder").mkdir()
    (folder / "folder" / "a.csv").write_text("".join(ticks[:20]))
    (folder / "folder" / "b.csv").write_text("".join([ticks[0], *ticks[30:], *ticks[20:30]]))
    tickrank("run", "-", "--db", folder / "before.db", input="".join(bars[:31]))


def attempt(folder, command, env):
    work = folder / "work"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    shutil.copy(folder / "before.db", work / "out.db")
    sender = None
    if command[0] == "live":
        replay = [BINARY, "replay", "../ticks.csv", "--to", "ipc://feed", "--speed", "max"]
        sender = subprocess.Popen(replay, cwd=work, stderr=subprocess.DEVNULL)
    try:
        return subprocess.run(
            [FAULTY, *command], cwd=work, env=env, capture_output=True, text=True, timeout=120
        )
    finally:
        if sender:
            sender.kill()
            sender.wait()


def test_each_failure_is_an_error_or_changes_nothing(tmp_path, device):
    make_inputs(tmp_path)
    paths, db = tmp_path / "paths", tmp_path / "work" / "out.db"
    paths.touch()
    before = query(tmp_path / "before.db", "select * from results")
    faults = []
    for command in COMMANDS.get(device, COMMANDS["cpu"]):
        if command[0] not in ("import", "inspect"):
            command = [*command, "--device", device]
        clean = attempt(tmp_path, command, os.environ)
        assert clean.returncode == 0, clean.stderr
        after = query(db, "select * from results")
        start = failed = paths.stat().st_size
        while True:
            done = attempt(tmp_path, command, {**os.environ, "TICKRANK_FAILED_PATHS": str(paths)})
            rows = query(db, "select * from results")
            if done.returncode == 0:
                whole = done.stdout == clean.stdout and rows == after
            else:
                named = "tickrank: " in done.stderr and not done.stderr.endswith(": \n")
                whole = done.returncode == 1 and named and rows in (before, after)
            if not whole or query(db, "pragma integrity_check") != [("ok",)]:
                faults.append(f"{command}: exit {done.returncode}: {done.stderr[:2500]}")
            if paths.stat().st_size == failed:
                break
            failed = paths.stat().st_size
        assert failed > start, command
        print(command[0], (failed - start) // 8, "failures")
    assert not faults, "\n".join(faults)
