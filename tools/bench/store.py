"""Whole processes: a small file beside the sqlite3 shell, and an imported history beside CSV."""

import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import NamedTuple


class Seconds(NamedTuple):
    wall: float
    cpu: float


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best_seconds(commands: list[list[str]], folder: Path, repeats: int) -> list[Seconds]:
    """Runs the commands in turns. Command number N writes N.db."""
    best = [Seconds(float("inf"), float("inf"))] * len(commands)
    for _ in range(repeats):
        for number, command in enumerate(commands):
            (folder / f"{number}.db").unlink(missing_ok=True)
            wall, cpu = time.perf_counter(), cpu_of_children()
            subprocess.run(command, cwd=folder, check=True)
            wall, cpu = time.perf_counter() - wall, cpu_of_children() - cpu
            best[number] = Seconds(min(best[number].wall, wall), min(best[number].cpu, cpu))
    return best


def select(db: Path, sql: str) -> list[tuple[object, ...]]:
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql).fetchall()


def generate(tickrank: str, folder: Path, *options: str) -> None:
    with open(folder / "in.csv", "wb") as out:
        subprocess.run([tickrank, "generate", *options], stdout=out, check=True)


def print_row(work: str, ours: Seconds, peer: str, theirs: Seconds) -> None:
    ratios = f"{theirs.wall / ours.wall:.2f}x | {theirs.cpu / ours.cpu:.2f}x"
    print(f"| {work} | {ours.wall:.4f} | {peer} | {theirs.wall:.4f} | {ratios} |", flush=True)


def small_file(tickrank: str, folder: Path) -> None:
    generate(tickrank, folder, "--symbols", "10", "--rows", "1000", "--bar", "1d")
    run = [tickrank, "run", "-q", "in.csv", "--db", "0.db"]
    shell = ["sqlite3", "1.db", ".import --csv in.csv results"]
    ours, theirs = best_seconds([run, shell], folder, 30)
    closes = "select time, symbol, close + 0.0 from results order by 1, 2"
    assert select(folder / "0.db", closes) == select(folder / "1.db", closes)
    print_row("1,000 bars, three formulas", ours, "the sqlite3 shell's .import", theirs)


def split_by_symbol(folder: Path) -> None:
    """A file for each symbol, as vendors deliver bars."""
    header, *lines = (folder / "in.csv").read_text().splitlines(keepends=True)
    files = defaultdict(list)
    for line in lines:
        files[line.split(",", 2)[1]].append(line)
    (folder / "files").mkdir()
    for symbol, own in files.items():
        (folder / "files" / f"{symbol}.csv").write_text(header + "".join(own))


def history(tickrank: str, folder: Path, work: str, text: str, *bar: str) -> None:
    pack = [tickrank, "import", "-q", text, *bar, "--db", "history.db", "--replace"]
    subprocess.run(pack, cwd=folder, check=True)
    run = [tickrank, "run", "-q", "--keep", "r <= 20"]
    commands = [[*run, "history.db", "--db", "0.db"], [*run, text, *bar, "--db", "1.db"]]
    ours, theirs = best_seconds(commands, folder, 10)
    rows = "select * from results order by time_ns, symbol"
    assert select(folder / "0.db", rows) == select(folder / "1.db", rows) != []
    print_row(f"top 20 from an import of {work}", ours, "the same from CSV", theirs)


def main() -> None:
    tickrank = str(Path(sys.argv[1]).resolve())
    print("\n| whole process | seconds | beside | its seconds | ratio | by CPU time |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=Path(tickrank).parent) as name:
        folder = Path(name)
        small_file(tickrank, folder)
        generate(tickrank, folder, "--symbols", "1000", "--rows", "4000000", "--bar", "1m")
        history(tickrank, folder, "4 M bars in one file", "in.csv")
        split_by_symbol(folder)
        history(tickrank, folder, "4 M bars in a file for each symbol", "files")
        generate(tickrank, folder, "--symbols", "1000", "--rows", "10000000", "--span", "1000m")
        history(tickrank, folder, "10 M ticks as one-minute bars", "in.csv", "--bar", "1m")


if __name__ == "__main__":
    main()
