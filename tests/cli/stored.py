"""What the tests of the store share."""

import sqlite3
from contextlib import closing

from harness import query, tickrank

FORMULAS = ["-i", "a=sma(close,5)", "-i", "e=ema(close,4)"]
RANKED = [*FORMULAS, "-i", "r=rank(-a/e)"]


def market(*options):
    """The header and the lines of a generated market."""
    header, *lines = tickrank("generate", *options).stdout.splitlines(keepends=True)
    return header, lines


def write(path, header, lines):
    path.write_text(header + "".join(lines))
    return path


def rows(db, name="results"):
    """Ticks of one time and symbol stay in their stored order."""
    return sorted(query(db, f'select * from "{name}" order by time_ns'), key=lambda row: row[1:3])


def execute(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)
