"""Runs the built command and reads what it wrote."""

import csv
import io
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TICKRANK_BIN", ROOT / "build" / "tickrank")).resolve()
DATA = Path(os.environ.get("TICKRANK_DATA", ROOT.parent / "shared" / "data")).resolve()
DEVICES = os.environ.get("TICKRANK_TEST_DEVICES", "scalar,cpu").split(",")


def tickrank(*args, status=0, env=None, **options):
    """The finished process, which must have exited with `status`."""
    done = subprocess.run(
        [BINARY, *map(str, args)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert done.returncode == status, f"exit {done.returncode}: {done.stderr}"
    return done


def run_csv(*args, **options):
    """The rows that `tickrank run` prints, as dictionaries of text."""
    return list(csv.DictReader(io.StringIO(tickrank("run", *args, **options).stdout)))


def query(db, sql, *parameters):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql, parameters).fetchall()
