"""Formulas on data that comes a piece at a time."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import threading
from collections.abc import Callable
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from ._errors import Error, UsageError, warn
from ._frames import Data, Frame, FrameKind, to_data
from ._library import library, role_of
from ._native import Call, to_c_text
from ._options import EngineOptions, Formulas, settings_of, to_settings, to_text
from ._results import Shape
from ._tables import Source, is_timed

if TYPE_CHECKING:
    from typing import Self

    from typing_extensions import Unpack

KINDS = {None: -1, "ticks": 0, "bars": 1, "daily": 2}
NO_ROWS = pa.schema({"time": pa.timestamp("ns", "UTC"), "symbol": pa.large_string()})
# So many rows take milliseconds, and Ctrl-C can wait for them. A thread would cost far more.
MOST_QUICK_ROWS = 1 << 16


def _types_tell_format(schema: pa.Schema, columns: str) -> bool:
    """Times and numbers in text may be written another way in the next piece."""

    def is_plain(field: pa.Field) -> bool:
        if pa.types.is_floating(field.type) or pa.types.is_integer(field.type):
            return True
        is_label = role_of(field.name) in ("symbol", "") and field.name not in columns
        return is_label or is_timed(field.type) or f"symbol={field.name}" in columns.split(",")

    return any(map(is_timed, schema.types)) and all(map(is_plain, schema))


def _as_small_batch(table: Source | None) -> pa.RecordBatch | None:
    if not table or not 0 < table.row_count <= MOST_QUICK_ROWS:
        return None
    batches = list(table.read(None))
    if len(batches) > 1:
        with contextlib.suppress(pa.ArrowException):
            batches = pa.Table.from_batches(batches).combine_chunks().to_batches()
    return batches[0] if len(batches) == 1 else None


class _Handle:
    """Frees the engine when the last call that uses it has ended."""

    def __init__(self, pointer: int) -> None:
        self._as_parameter_ = ctypes.c_void_p(pointer)

    def __del__(self, free: Callable[[object], None] = library.py_engine_free) -> None:
        free(self._as_parameter_)


class Engine:
    """Gives the rows of `run`, bit for bit, for data that is pushed in pieces.

    The first push fixes the fields and compiles the formulas. It also shows whether rows are
    ticks, bars or daily bars, unless `kind` says so.
    """

    def __init__(
        self,
        formulas: Formulas | None = None,
        *,
        kind: Literal["ticks", "bars", "daily"] | None = None,
        frame: FrameKind | None = None,
        **options: Unpack[EngineOptions],
    ) -> None:
        if kind not in KINDS:
            raise UsageError(f"kind needs 'ticks', 'bars' or 'daily', not {kind!r}")
        settings = to_settings(formulas, options, EngineOptions)
        self._reading = settings_of("reading", settings)
        own = settings_of("engine", settings)
        self._frame = frame
        self._shape = Shape.of(Data(None, []), frame, dict(settings).get("tz"))
        self._last = Data(None, [])  # the last push, without its rows
        self._is_typed = False
        self._empty: tuple[object, Frame] = (None, None)
        self._has_started = False
        self._fills = "fill" in dict(own)
        self._lock = threading.Lock()
        self._handle: _Handle | None = _Handle(Call(own).run(library.py_engine_new, KINDS[kind]))

    def _check_open(self) -> None:
        if self._handle is None:
            raise UsageError("the engine was closed or interrupted")

    @property
    def _is_quick(self) -> bool:
        """The first push compiles, and one row after a gap may fill millions of bars."""
        return self._has_started and not self._fills

    def _run(
        self, call: Call, function: Callable[..., Any], *arguments: object, is_quick: bool = False
    ) -> Call:
        """The caller holds the lock."""
        self._check_open()
        try:
            (call.run if is_quick else call.run_long)(function, self._handle, *arguments)
        except Error:
            raise
        except BaseException:
            # Rows may have been taken whose results nobody will get.
            self._handle = None
            raise
        return call

    def _rows_of(self, call: Call) -> Frame:
        table = call.take()
        if table is None or len(table):
            return self._shape.frame(NO_ROWS.empty_table() if table is None else table)
        # Most small pushes finish no bar, and an empty frame takes as long to make as any.
        if (made_for := (self._shape, table.schema)) != self._empty[0]:
            self._empty = made_for, self._shape.frame(table)
        empty = self._empty[1]
        return empty if isinstance(empty, pa.Table) else copy.deepcopy(empty)

    def _to_data(self, data: Any) -> Data:
        last = self._last
        if isinstance(data, pa.Table) and last.kind == "arrow" and data.schema == last.schema:
            return Data(Source.of_table(data), last.inputs, last.schema)
        return to_data(data, self._reading)

    def _meet(self, source: Data) -> None:
        if source.table and (source.kind, source.schema) == (self._last.kind, self._last.schema):
            return
        self._shape = Shape.of(source, self._frame, self._shape.zone)
        self._last = Data(None, source.inputs, source.table and source.schema, source.kind)
        columns = dict(self._reading).get("columns", "")
        self._is_typed = bool(source.table) and _types_tell_format(source.schema, columns)

    def _push_batch(self, call: Call, batch: pa.RecordBatch) -> None:
        schema, array = (ctypes.c_void_p * 9)(), (ctypes.c_void_p * 10)()
        self._check_open()
        batch._export_to_c(ctypes.addressof(array), ctypes.addressof(schema))
        self._run(call, library.py_engine_push_batch, schema, array, self._is_typed, is_quick=True)

    def push(self, data: Any) -> Frame:
        """Takes rows in any order, and gives those of the bars that later rows have now finished.

        Data with a row of a finished bar is refused whole, and the engine goes on as before.
        With `late`, such rows are left out and counted instead.
        """
        source = self._to_data(data)
        with self._lock:
            self._meet(source)
            table = source.table
            call = Call(source.inputs + self._reading, table)
            if table and not table.row_count:
                self._run(call, library.py_engine_flush, b"1678-01-01", is_quick=self._is_quick)
            elif self._is_quick and (batch := _as_small_batch(table)) is not None:
                self._push_batch(call, batch)
            else:
                self._run(call, library.py_engine_push)
                self._has_started = True
            warn(call.notes)
            return self._rows_of(call)

    def flush(self, now: str | date | int) -> Frame:
        """Says that no row before `now` will follow, and gives the bars that have ended by then."""
        time = to_c_text(to_text(now))
        with self._lock:
            call = self._run(Call([]), library.py_engine_flush, time, is_quick=self._is_quick)
            return self._rows_of(call)

    def preview(self) -> Frame:
        """The rows that the open bar would give if it closed now. It changes nothing."""
        with self._lock:
            call = self._run(Call([]), library.py_engine_preview, is_quick=self._is_quick)
            return self._rows_of(call)

    def finish(self) -> Frame:
        """Ends the input: gives the last bar, and warns of what the engine left out."""
        with self._lock:
            rows = self._rows_of(self._run(Call([]), library.py_engine_flush, None))
            warn(self._run(Call([]), library.py_engine_warn).notes)
            return rows

    def save(self) -> bytes:
        """Every window and the open bar."""
        state, size = ctypes.c_void_p(), ctypes.c_size_t()
        with self._lock:
            self._run(Call([]), library.py_engine_save, ctypes.byref(state), ctypes.byref(size))
            return bytes((ctypes.c_char * size.value).from_address(state.value or 0))

    def restore(self, state: bytes) -> None:
        """Goes on from what an engine with the same formulas saved, on any device."""
        with self._lock:
            self._run(Call([]), library.py_engine_restore, bytes(state), len(state))

    def close(self) -> None:
        """Frees the device now, rather than when the engine is collected."""
        with self._lock:
            self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
