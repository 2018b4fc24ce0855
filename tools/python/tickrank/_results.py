"""Results on their way back, as the kind of frame that the data was."""

import contextlib
import re
from dataclasses import dataclass, fields
from datetime import datetime
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

import pyarrow as pa

from ._errors import UsageError
from ._frames import Data, Frame, FrameKind
from ._library import role_of
from ._native import Call

# pandas warns of a frame with more arrays than this, so a wider one is copied into one.
MOST_ARRAYS = 90


def _arrow_zone(zone: str | None) -> str | None:
    """Arrow knows an offset only in the form +08:00."""
    if zone is None or zone.upper() in ("Z", "UTC", "GMT"):
        return zone and "UTC"
    offset = re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", zone, re.I)
    return f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}" if offset else zone


def to_numpy(column: pa.ChunkedArray, dtype: str) -> Any:
    """One of the engine's columns where it lies, with NaN for null. It may be written to."""
    import numpy as np

    if not len(column):
        return np.empty(0, dtype)
    [array] = column.chunks
    place = array.buffers()[1].address + array.offset * array.type.byte_width
    layout = {"shape": (len(array),), "typestr": dtype, "data": (place, False), "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=layout, owner=array))


def _wall_clock(times: pa.ChunkedArray) -> pa.ChunkedArray:
    """pyarrow knows only the system's zones, and Python those of the tzdata package too."""
    import numpy as np
    import pyarrow.compute

    with contextlib.suppress(pa.ArrowInvalid):
        return pyarrow.compute.local_timestamp(times)
    zone, instants = ZoneInfo(times.type.tz), to_numpy(times, "<i8")
    seconds, places = np.unique(instants // 1_000_000_000, return_inverse=True)
    offsets = [datetime.fromtimestamp(it, zone).utcoffset() for it in seconds.tolist()]
    return pa.chunked_array([instants.view("M8[ns]") + np.array(offsets, "m8[ns]")[places]])


def _to_pandas(table: pa.Table) -> Frame:
    import pandas as pd

    def convert(column: pa.ChunkedArray) -> Any:
        if pa.types.is_float64(column.type):
            return to_numpy(column, "<f8")
        if pa.types.is_timestamp(column.type) and not column.type.tz and not column.null_count:
            return to_numpy(column, f"<M8[{column.type.unit}]")
        series = column.to_pandas(date_as_object=False)
        return series if pa.types.is_large_string(column.type) else series.copy()

    if table.num_columns > MOST_ARRAYS:
        return table.to_pandas(date_as_object=False)
    return pd.DataFrame({name: convert(table[name]) for name in table.column_names}, copy=False)


@dataclass(frozen=True)
class Shape:
    """What results should be like to sit beside the data that they came from."""

    kind: str
    time: pa.DataType | None
    zone: str | None

    @staticmethod
    def of(data: Data, kind: FrameKind | None, zone: str | None) -> "Shape":
        stamps = [field for field in data.schema or [] if pa.types.is_timestamp(field.type)]
        stamps.sort(key=lambda field: role_of(field.name) not in ("time", "date"))
        return Shape(data.kind, stamps[0].type if stamps else None, _arrow_zone(zone)).as_kind(kind)

    def as_kind(self, kind: FrameKind | None) -> "Shape":
        if kind not in (None, "pandas", "polars", "arrow"):
            raise UsageError(f"frame needs 'pandas', 'polars' or 'arrow', not {kind!r}")
        return Shape(kind or self.kind, self.time, self.zone)

    def ask_of(self, call: Call) -> None:
        """Has the engine write its results as this kind of frame holds them."""
        unit = self.time.unit if self.time and not self.time.tz else None
        if self.kind == "pandas":
            call.set_form("texts", unit or "ms", keeps_nans=True)
        else:
            call.set_form("views" if self.kind == "polars" else "texts", unit, keeps_nans=False)

    def convert_times(self, times: pa.ChunkedArray) -> pa.ChunkedArray:
        like = self.time
        if like is None or (pa.types.is_date(times.type) and like.tz):
            return times
        if pa.types.is_timestamp(times.type):
            if not times.type.tz:
                return times  # dates
            if times.type.tz != (zone := like.tz or self.zone or "UTC"):
                times = times.cast(pa.timestamp("ns", zone))
            if not like.tz and times.type.tz != "UTC":
                times = _wall_clock(times)
        # Bars may start at times that the data's unit cannot hold.
        with contextlib.suppress(pa.ArrowInvalid):
            times = times if times.type == like else times.cast(like)
        return times

    def frame(self, table: pa.Table) -> Frame:
        if "time" in table.column_names:
            table = _put(table, "time", self.convert_times(table["time"]))
        if self.kind == "pandas":
            return _to_pandas(table)
        if self.kind == "polars":
            import polars

            return polars.DataFrame(table)
        return table


def _put(table: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)


def _are_dates(texts: pa.ChunkedArray) -> bool:
    return bool(len(texts)) and len(texts[0].as_py()) == len("YYYY-MM-DD")


def _with_typed_times(view: pa.Table, shape: Shape) -> pa.Table:
    """A view's `time` and `time_ns` become one column of dates or timestamps. A round trip's times
    get the same type, so that it can be joined to its trades."""
    names, instant = set(view.column_names), pa.timestamp("ns", "UTC")
    if {"time", "time_ns"} <= names:
        is_daily = _are_dates(view["time"])
        times = view["time"].cast(pa.date32()) if is_daily else view["time_ns"].cast(instant)
        return _put(view, "time", times).drop_columns("time_ns")
    if {"entry_time", "exit_time", "symbol"} <= names:
        is_daily = _are_dates(view["entry_time"])
        for name in ("entry_time", "exit_time"):
            times = view[name].cast(pa.date32() if is_daily else pa.timestamp("ns"))
            view = _put(view, name, shape.convert_times(times if is_daily else times.cast(instant)))
    return view


Result = TypeVar("Result", bound="Views")


class Views:
    """A dataclass with a field for each view of a study, the main one first, and `devices`. Each
    view is computed when it is first used."""

    @classmethod
    def _of(cls: type[Result], call: Call, shape: Shape, devices: list[str]) -> Result:
        result = object.__new__(cls)
        vars(result).update(devices=tuple(devices), _study=(call, shape))
        return result

    def _names(self: Any) -> list[str]:
        return [field.name for field in fields(self)]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names()}

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._names()})

    # Hidden from type checkers, which would take any name for a view.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Frame:
            if name not in self._names():
                raise AttributeError(f"{type(self).__name__} has no view {name!r}")
            call, shape = self._study
            view = call.view("" if name == self._names()[0] else f"_{name}")
            return vars(self).setdefault(name, shape.frame(_with_typed_times(view, shape)))
