"""jobs.py TICKRANK small|large|growth: whole processes, from a CSV file of ticks to SQLite.

`small` and `large` run beside Polars and DuckDB. Files go in TMPDIR: up to 9 GB. Each part has a
process of its own, because a child's peak memory starts at its parent's."""

import importlib.metadata
import math
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from work import WORKS

TICKRANK = str(Path(sys.argv[1]).resolve())
PEERS = ["polars", "duckdb"]
MILLION = 1_000_000


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    said: str


def generate(path: Path, ticks: int, symbols: int, minutes: int, *options: str) -> Path:
    market = ["--rows", str(ticks), "--symbols", str(symbols), "--span", f"{minutes}m", "--epoch"]
    with path.open("w") as file:
        subprocess.run([TICKRANK, "generate", *market, *options], stdout=file, check=True)
    os.sync()
    return path


def measure(command: list[str], db: Path, runs: int) -> Cost:
    """The quickest run. The command's last argument is the database."""
    costs = []
    for _ in range(runs):
        db.unlink(missing_ok=True)
        start = time.perf_counter()
        with subprocess.Popen([*command, str(db)], stderr=subprocess.PIPE, text=True) as child:
            assert child.stderr
            said = child.stderr.read()
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, said
        costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, said))
    return min(costs)


def command(ticks: Path, work: str, top: int, *options: str) -> list[str]:
    formulas = [f"{name}={w.function}({w.field},{w.length})" for name, w in WORKS[work].items()]
    formulas.append("r=rank(1-fast/slow)")
    keep = ["--keep", f"r <= {top}"] if top else []
    flags = [f"--indicator={formula}" for formula in formulas]
    return [TICKRANK, "run", str(ticks), *flags, *keep, *options, "--timings", "--db"]


def rows_of(db: Path, work: str) -> dict[tuple[int, str], list[Any]]:
    columns = ", ".join(["open", "high", "low", "close", "volume", *WORKS[work], "r"])
    with closing(sqlite3.connect(db)) as connection:
        rows = connection.execute(f"SELECT time_ns, symbol, {columns} FROM results")
        return {(time_ns, symbol): values for time_ns, symbol, *values in rows}


def agree(ours: list[Any], theirs: list[Any] | None) -> bool:
    return theirs is not None and all(
        a is b if None in (a, b) else math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-6)
        for a, b in zip(ours, theirs, strict=True)
    )


def check(ours: Path, theirs: Path, work: str) -> None:
    """A few rows may differ: peers break exact ties by their rounding errors."""
    expected, found = rows_of(ours, work), rows_of(theirs, work)
    same = sum(agree(row, found.get(key)) for key, row in expected.items())
    assert same > 0.998 * max(len(expected), len(found)), (theirs, same, len(expected), len(found))


def race(title: str, ticks: Path, work: str, top: int, runs: int) -> str:
    db, cache = ticks.with_name("ours.db"), tempfile.mkdtemp(dir=ticks.parent)
    os.environ.update(XDG_CACHE_HOME=cache, CUDA_CACHE_PATH=cache)
    cold, warm = (measure(command(ticks, work, top, "--bar=1m"), db, n) for n in (1, runs))
    seconds = []
    for peer in PEERS:
        script = [sys.executable, str(Path(__file__).with_name("peer.py"))]
        peer_db = ticks.with_name(f"{peer}.db")
        seconds.append(measure([*script, peer, str(ticks), work, str(top)], peer_db, runs).seconds)
        check(db, peer_db, work)
    cells = " | ".join(f"{value:.2f}" for value in [cold.seconds, warm.seconds, *seconds])
    print(f"| {title} | {cells} | {min(seconds) / warm.seconds:.1f}x |", flush=True)
    return f"{title}:\n{warm.said}"


def start_table() -> None:
    polars, duckdb = (importlib.metadata.version(peer) for peer in PEERS)
    print(f"\nWhole processes on {len(os.sched_getaffinity(0))} cores, in seconds.\n")
    print(f"| job | tickrank, cold | warm | Polars {polars} | DuckDB {duckdb} | ratio |")
    print("|---|---|---|---|---|---|")


def small(folder: Path) -> None:
    ticks = generate(folder / "ticks.csv", 10 * MILLION, 1000, 900)
    start_table()
    whole = race("10 M ticks, every bar stored", ticks, "averages", 0, 3)
    kept = race("10 M ticks, the top 20 stored", ticks, "averages", 20, 3)
    print(f"\n```text\n{whole}{kept}```")


def large(folder: Path) -> None:
    ticks = generate(folder / "ticks.csv", 200 * MILLION, 4096, 3900)
    start_table()
    timings = race("200 M ticks, 20 formulas, the top 20 stored", ticks, "twenty", 20, 2)
    print(f"\n```text\n{timings}```")


def growth(folder: Path) -> None:
    print("\n| market | seconds | peak MiB |\n|---|---|---|")
    db = folder / "ours.db"
    for millions in (1, 10, 100):
        ticks = generate(folder / "ticks.csv", millions * MILLION, 1000, 90 * millions)
        cost = measure(command(ticks, "averages", 0, "--bar=1m"), db, 2)
        print(f"| {millions} M ticks to bars | {cost.seconds:.2f} | {cost.mebibytes:.0f} |")
    # Tick by tick, so that the busy symbols' lanes really are longer.
    for title, skew in (("even", []), ("1% of symbols with half", ["--skew", "0.5"])):
        ticks = generate(folder / "ticks.csv", 10 * MILLION, 1000, 900, *skew)
        formulas = ["-i", "a=sma(close,13)", "-i", "b=ema(close,50)", "--keep", "a > 2 * b"]
        for device in ("scalar", "cpu"):
            cost = measure(
                [TICKRANK, "run", str(ticks), *formulas, "--device", device, "--db"], db, 3
            )
            print(
                f"| 10 M ticks one by one, {title}, `{device}` "
                f"| {cost.seconds:.2f} | {cost.mebibytes:.0f} |"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"small": small, "large": large, "growth": growth}[sys.argv[2]](Path(scratch))
