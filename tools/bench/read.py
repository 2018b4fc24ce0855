"""CSV to typed columns in time order, beside Polars and DuckDB on the same cores."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from math import isclose
from pathlib import Path

import duckdb
import polars

REPEATS = 3
Totals = tuple[int, float]


def with_polars(path: Path) -> Totals:
    """An explicit format is twice as fast as a Datetime in the schema."""
    table = polars.read_csv(path)
    if table["time"].dtype == polars.String:
        times = polars.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.6fZ", cache=False)
        table = table.with_columns(times)
    if not table["time"].is_sorted():
        table = table.sort("time", maintain_order=True)
    return table.height, float(table["price"].sum())


def with_duckdb(path: Path) -> Totals:
    """It keeps no rows and checks no order; the aggregates make it parse every column."""
    sql = "select count(*), sum(price), max(time), max(symbol), max(size) from read_csv(?)"
    rows, prices, *_ = duckdb.execute(sql, [str(path)]).fetchall()[0]
    return rows, prices


def best_of(read: Callable[[Path], Totals], path: Path) -> tuple[float, Totals]:
    runs = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        totals = read(path)
        runs.append((time.perf_counter() - start, totals))
    return min(runs)


def main(tickrank: str, reader: str, rows: str = "10000000") -> None:
    def with_tickrank(path: Path) -> Totals:
        count, prices, _ = subprocess.check_output([reader, path]).split()
        return int(count), float(prices)

    print(f"\n| reading {int(rows):,} ticks | tickrank s | Polars s | DuckDB s | ratio |")
    print("|---|---|---|---|---|")
    for work, options in [("ISO times", []), ("epoch times", ["--epoch"])]:
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            generate = [tickrank, "generate", "--symbols", "1000", "--rows", rows, *options]
            subprocess.run(generate, stdout=file, check=True)
            readers = (with_tickrank, with_polars, with_duckdb)
            results = [best_of(read, Path(file.name)) for read in readers]
        count, prices = results[0][1]
        assert all(n == count and isclose(total, prices) for _, (n, total) in results), results
        ours, *peers = (seconds for seconds, _ in results)
        cells = " | ".join(f"{seconds:.3f}" for seconds in (ours, *peers))
        print(f"| reading {work} | {cells} | {min(peers) / ours:.1f}x |")


if __name__ == "__main__":
    main(*sys.argv[1:])
