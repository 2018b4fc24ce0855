"""Rows of the package's frames and of the command's databases, in one form that keeps every bit."""

import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
from harness import tickrank

FORMULAS = {"fast": "sma(close,3)", "e": "ema(close,5)", "r": "rank(-(fast/e-1))"}


def flags(formulas):
    return [word for name, text in formulas.items() for word in ("-i", f"{name}={text}")]


def stored(db, view="results"):
    with closing(sqlite3.connect(db)) as connection:
        frame = pd.read_sql(f"select * from {view}", connection)
    return frame.drop(columns="time_ns", errors="ignore")


def by_command(folder, *arguments):
    db = folder / "command.db"
    tickrank("run", *arguments, "--db", db, "--replace", "--device", "scalar")
    return stored(db)


def plain(frame):
    if not isinstance(frame, pd.DataFrame):
        frame = pa.table(frame).to_pandas(date_as_object=False)
    if "time" in frame:
        frame = frame.assign(time=pd.to_datetime(frame.time, format="ISO8601", utc=True))
        frame = frame.assign(time=frame.time.dt.as_unit("ns"))
    keys = ["set_id", "horizon", "quantile", "fold", "portfolio", "time", "symbol"]
    return frame.sort_values([key for key in keys if key in frame], ignore_index=True)


def assert_same(frame, expected):
    """SQLite has one zero, so only the sign of 0 may differ."""
    assert len(expected) > 0
    got, expected = plain(frame), plain(expected)
    expected = expected.astype({name: float for name in expected if expected[name].isna().all()})
    pd.testing.assert_frame_equal(got, expected, check_exact=True, check_dtype=False)
