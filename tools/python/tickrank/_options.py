"""The command's options as keywords, and their way to the engine's settings."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal, TypedDict

from ._calendar import exchange_calendar
from ._errors import Error, UsageError
from ._frames import Frame, is_frame
from ._library import library
from ._native import Settings as Settings
from ._side_inputs import KEYWORDS, side_inputs

PathLike = str | os.PathLike[str]
Formulas = Mapping[str, str] | str


class ComputingOptions(TypedDict, total=False):
    formula_file: PathLike | Sequence[PathLike]
    where: str
    tick_filter: str
    groups: Mapping[str, Frame]
    join: Mapping[str, Frame]
    join_delay: Mapping[str, str | timedelta]
    join_stale: Mapping[str, str | timedelta]
    join_read: Mapping[str, Mapping[str, Any]]
    dialect: Literal["alpha101"]
    bar: str | timedelta
    fill: Literal["previous"]
    stale: int
    hours: str
    calendar: PathLike
    week_start: Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
    tz: str
    day_start: str
    device: str | int | Sequence[str | int]
    block_rows: int


class ReadingOptions(TypedDict, total=False):
    symbols: Iterable[str] | str
    columns: Mapping[str, str | int] | Sequence[str] | str
    format: str
    date_order: Literal["dmy", "mdy", "ymd"]
    decimal: Literal["point", "comma"]
    time_unit: Literal["s", "ms", "us", "ns", "excel"]
    epoch_local: bool
    stamp: Literal["start", "end", "date"]
    price: Literal["mid", "trades"]
    keep_zeros: bool
    encoding: str
    symbol: str
    symbol_pattern: str
    table: str
    query: str
    splits: PathLike
    adjusted: bool
    skip_bad: bool
    threads: int


class AlertOptions(TypedDict, total=False):
    alert: Mapping[str, str] | Sequence[str] | str
    cooldown: str | timedelta


class EngineOptions(ComputingOptions, ReadingOptions, AlertOptions, total=False):
    late: str | timedelta
    keep: str


class JobOptions(ComputingOptions, ReadingOptions, total=False):
    kind: Literal["ticks", "bars"]
    start: str | date | int
    end: str | date | int
    db: PathLike
    name: str
    replace: bool


class RunOptions(JobOptions, AlertOptions, total=False):
    keep: str
    histogram: str | Sequence[str]
    append: bool
    warm: Frame | Sequence[Frame]
    warm_columns: Mapping[str, str | int] | Sequence[str] | str
    warm_format: str


class StudyOptions(JobOptions, total=False):
    score: str
    lag: int
    report: PathLike


class FactorOptions(StudyOptions, total=False):
    scores: str | Sequence[str]
    horizons: Iterable[int] | str
    quantiles: int


class SearchOptions(JobOptions, total=False):
    horizon: int
    lag: int
    budget: int
    seed: int
    holdout: str
    finalists: int
    max_correlation: float
    fields: Iterable[str] | str
    functions: Iterable[str] | str
    windows: Iterable[int] | str
    max_size: int
    penalty: float
    islands: int
    shard: tuple[int, int] | str
    report: PathLike


class BacktestOptions(StudyOptions, total=False):
    top: int | str
    bottom: int | str
    signal: str
    weight: str
    every: int | str
    at: Literal["close", "open"]
    gaps: Literal["sell", "hold"]
    max_gap: str | timedelta
    cost_bps: float
    cost: str | float
    borrow_bps: float
    benchmark: PathLike
    chart: str | Sequence[str]
    entry: str
    exit: str
    short_entry: str
    short_exit: str
    stop: str | float
    take: str | float
    trail: str | float
    max_bars: int | str
    max_positions: int | str
    size: str | float
    periods_per_year: float
    param: Mapping[str, Iterable[float] | float | str]
    walk_forward: tuple[int, int] | str
    shard: tuple[int, int] | str
    best: int
    holdings: int


SEPARATORS = {"walk_forward": ":", "shard": "/"}
TAKE_SERIES = ("param", "horizons", "chart", "symbols", "scores", "fields", "functions", "windows")
MAX_FORMULA_FILE_BYTES = 1 << 20


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def to_text(value: Any, separator: str = ",") -> str:
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value / timedelta(milliseconds=1):.15g}ms"
    if isinstance(value, Mapping):
        return separator.join(f"{name}={to_text(item)}" for name, item in value.items())
    return separator.join(map(to_text, value)) if _is_many(value) else str(value)


def _repeats(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [to_text({name: item}) for name, item in value.items()]
    return [to_text(item) for item in value] if _is_many(value) else [to_text(value)]


def _refuse_frames(keyword: str, value: Any) -> None:
    """Their text would be only their columns' names. A series may list an option's values."""
    for item in value.values() if isinstance(value, Mapping) else [value]:
        is_series = not hasattr(item, "columns")
        if is_frame(item) and not (is_series and keyword in TAKE_SERIES):
            raise UsageError(
                f"{keyword} takes no frame or series; only the data, join, groups and warm do"
            )


def _values(keyword: str, value: Any, options: Mapping[str, Any]) -> list[str]:
    """Of an option that may repeat."""
    if keyword in KEYWORDS:
        return side_inputs(keyword, value, options)
    if keyword != "join_read" or not isinstance(value, Mapping):
        return _repeats(value)
    pairs = ((name, *pair) for name, reading in value.items() for pair in reading.items())
    return [f"{name}={key.replace('_', '-')}={to_text(it)}" for name, key, it in pairs if it]


def _read_formulas(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_FORMULA_FILE_BYTES + 1)
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None
    if len(text) > MAX_FORMULA_FILE_BYTES or b"\0" in text:
        raise Error(f"{path}: this is not text of at most 1 MiB")
    return os.fsdecode(text)


def _calendar_settings(name: str, has_zone: bool) -> Settings:
    if Path(name).suffix or Path(name).is_file():
        return [("calendar-text", _read_formulas(name))]
    zone, text = exchange_calendar(name)
    return [("calendar-text", text)] + ([] if has_zone else [("tz", zone)])


def settings_of(taker: Literal["reading", "engine", "merge"], settings: Settings) -> Settings:
    """Those that the engine's table of options gives to `taker`."""
    return [item for item in settings if library.py_option_is_of(item[0].encode(), taker.encode())]


def to_settings(formulas: Formulas | None, options: Mapping[str, Any], known: type) -> Settings:
    """Files of formulas come first, so that the others may use their definitions."""
    if unknown := sorted(options.keys() - known.__annotations__.keys()):
        raise TypeError(f"unknown option {unknown[0]!r}")
    settings = []
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        form = library.py_option_form(name.encode())
        if keyword not in KEYWORDS:
            _refuse_frames(keyword, value)
        if value is None or (form == b"flag" and not value):
            continue
        if form != b"list":
            text = "1" if form == b"flag" else to_text(value, SEPARATORS.get(keyword, ","))
            settings.append((name, text))
            if keyword == "calendar":
                settings += _calendar_settings(text, options.get("tz") is not None)
            continue
        for text in _values(keyword, value, options):
            settings.append((name, text))
            if keyword == "formula_file":
                settings.append(("formula-text", _read_formulas(text)))
    _refuse_frames("formulas", formulas)
    if isinstance(formulas, str):
        settings += [("formula-file", "formulas"), ("formula-text", formulas)]
    elif isinstance(formulas, Mapping):
        settings += [("indicator", text) for text in _repeats(formulas)]
    elif formulas is not None:
        raise UsageError("formulas are a dict of names and expressions, or lines of text")
    return settings
