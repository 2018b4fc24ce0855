"""The product's kernels on data that is already on a device, through timer.c."""

import ctypes
import os
import time
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, c_char_p, c_double, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

library = ctypes.CDLL(os.environ["TICKRANK_TIMER"])
SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "bench_device": (c_void_p, [c_char_p]),
    "tr_device_name": (c_char_p, [c_void_p]),
    "bench_copy_bandwidth": (c_double, [c_void_p, c_size_t]),
    "bench_market_new": (c_void_p, [*[c_size_t] * 3, POINTER(c_char_p), POINTER(c_void_p)]),
    "bench_market_free": (None, [c_void_p]),
    "bench_job_new": (c_void_p, [c_void_p, c_void_p, POINTER(c_char_p), c_size_t]),
    "bench_job_free": (None, [c_void_p]),
    "bench_job_run": (c_double, [c_void_p]),
    "bench_job_read": (None, [c_void_p, c_size_t, c_size_t, c_void_p]),
}
for function, (result, arguments) in SIGNATURES.items():
    getattr(library, function).restype = result
    getattr(library, function).argtypes = arguments


def texts(values: Sequence[str]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * len(values))(*(value.encode() for value in values))


def best_seconds(work: Callable[[], object], runs: int = 7) -> float:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


class Device:
    def __init__(self, kind: str) -> None:
        self.handle = library.bench_device(kind.encode())
        self.name: str = library.tr_device_name(self.handle).decode()

    def copy_bandwidth(self, size: int) -> float:
        return float(library.bench_copy_bandwidth(self.handle, size))


class Market:
    """Each field has a row for each bar, and a column for each symbol."""

    def __init__(self, fields: Mapping[str, Matrix]) -> None:
        self.bars, self.symbols = fields["close"].shape
        matrices = [np.ascontiguousarray(matrix) for matrix in fields.values()]
        addresses = (c_void_p * len(fields))(*(matrix.ctypes.data for matrix in matrices))
        self.handle = library.bench_market_new(
            self.symbols, self.bars, len(fields), texts(list(fields)), addresses
        )

    def __del__(self) -> None:
        library.bench_market_free(self.handle)


class Job:
    def __init__(
        self, device: Device, market: Market, formulas: Sequence[str], dialect: str = ""
    ) -> None:
        settings = ["dialect", dialect] if dialect else []
        for number, formula in enumerate(formulas):
            settings += ["indicator", f"f{number}={formula}"]
        self.market = market
        self.handle = library.bench_job_new(
            device.handle, market.handle, texts(settings), len(settings)
        )

    def __del__(self) -> None:
        library.bench_job_free(self.handle)

    def seconds(self, runs: int = 7) -> float:
        """The best of several runs."""
        return min(float(library.bench_job_run(self.handle)) for _ in range(runs))

    def result(self, formula: int, last_bars: int | None = None) -> Matrix:
        out = np.empty((last_bars or self.market.bars, self.market.symbols))
        library.bench_job_read(self.handle, formula, out.size, out.ctypes.data)
        return out
