"""Answers the engine when it opens an input: with a frame that was lent, or with pyarrow's files.

Text needs no pyarrow, so this imports it only for those."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from ctypes import c_bool, c_char, c_int, c_size_t, c_uint64, c_void_p
from itertools import count
from typing import TYPE_CHECKING

from ._errors import Error, UsageError
from ._library import callback, library, printable

if TYPE_CHECKING:
    import pyarrow as pa

    from ._tables import Source

# Writers put the codec before or after: part-0.snappy.parquet, df.parquet.gzip.
CODEC = r"(\.(snappy|gz|gzip|zst|zstd|lz4|br|brotli))?"
EXTENSION = re.compile(rf"{CODEC}\.(parquet|parq|pqt?|feather|arrow|ipc){CODEC}$", re.I)
TEXT = re.compile(r"\.(csv|tsv|txt|jsonl|ndjson|zip)(\.\w+)?$", re.I)
FEATHER_MAGIC = b"ARROW1"


class _Table(ctypes.Structure):
    """py_table."""

    _fields_ = (
        ("schema", c_void_p * 9),
        ("row_count", c_uint64),
        ("next", c_void_p),
        ("close", c_void_p),
        ("context", c_void_p),
        ("skipped", c_char * 512),
    )


_lent: ContextVar[dict[tuple[str, bool], Source]] = ContextVar("lent")
_numbers = count(1)
_sources: dict[int, Source] = {}
_batches: dict[int, Iterator[pa.RecordBatch]] = {}


@contextmanager
def lending(tables: dict[tuple[str, bool], Source]) -> Iterator[None]:
    """Meanwhile this thread's engine takes each out, by its path and whether it is to be joined."""
    token = _lent.set(tables)
    try:
        yield
    finally:
        _lent.reset(token)


def magic_of(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(len(FEATHER_MAGIC))
    except OSError:
        return b""


def _is_columnar(path: str) -> bool:
    if not os.path.isfile(path) or library.py_is_database(os.fsencode(path)):
        return False
    return bool(EXTENSION.search(path)) or magic_of(path).startswith((b"PAR1", FEATHER_MAGIC))


def _walk(folder: str, outer: tuple[str, ...] = ()) -> Iterator[str]:
    """Follows links, as the engine does. Names that start with . or _ are bookkeeping."""
    if (real := os.path.realpath(folder)) in outer:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda it: (it.is_dir(), it.name))
    except OSError as error:
        raise Error(f"{folder}: {error.strerror}") from None
    for entry in entries:
        if entry.name[0] not in "._":
            yield from _walk(entry.path, (*outer, real)) if entry.is_dir() else [entry.path]


def _is_part(path: str) -> bool:
    """Hive and Athena give a folder's Parquet files no extension. One that is unreadable may be."""
    if "." in os.path.basename(path):
        return bool(EXTENSION.search(path))
    return _is_columnar(path) or not os.access(path, os.R_OK, effective_ids=True)


def find_files(paths: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The Parquet and Feather files, each after its input, and the text files beside them."""
    files, others = [], []
    texts: list[str] = []
    for path in paths:
        inside = list(_walk(path)) if os.path.isdir(path) else []
        found = [path] if _is_columnar(path) else list(filter(_is_part, inside))
        files += [(path, file) for file in found]
        texts += filter(TEXT.search, inside)
        others += [path] * (not found)
    if files and others:
        raise UsageError(
            f"{others[0]} is not Parquet or Feather, and others are: read them in separate runs"
        )
    return files, texts


@callback(c_void_p, c_bool, c_int, c_void_p)
def _next(number: int, rewinds: bool, column: int, out: int) -> None:
    if rewinds:
        _batches[number] = _sources[number].read(None if column < 0 else column)
    if (batch := next(_batches[number], None)) is not None:
        batch._export_to_c(out)


@ctypes.CFUNCTYPE(None, c_void_p)
def _close(number: int) -> None:
    _batches.pop(number, None)
    del _sources[number]


@callback(c_void_p, c_size_t, c_void_p)
def _open(request: int, size: int, out: int) -> None:
    words = os.fsdecode(ctypes.string_at(request, size)).split("\0")[:-1]
    pairs = list(zip(words[::2], words[1::2], strict=True))
    paths, reading = [value for name, value in pairs if name == "input"], dict(pairs)
    table = _Table.from_address(out)
    source = _lent.get({}).pop((paths[0], "is-table" in reading), None) if paths else None
    if source is None:
        files, texts = find_files(paths)
        if not files:
            return
        from ._parquet import open_files

        source = open_files(files, reading)
        if texts:
            warning = (
                f"text files skipped beside Parquet or Feather: {len(texts)}, such as {texts[0]}"
            )
            table.skipped = printable(warning, 500)
    source.schema._export_to_c(out)
    table.row_count, table.context = source.row_count, next(_numbers)
    table.next, table.close = ctypes.cast(_next, c_void_p), ctypes.cast(_close, c_void_p)
    _sources[table.context] = source


library.py_offer_tables(_open)
