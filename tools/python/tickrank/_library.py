"""The engine, with the functions of glue/call.h. ctypes lets go of the GIL for each."""

import ctypes
import os
from collections.abc import Callable
from ctypes import c_bool, c_char, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import lru_cache
from typing import Any

from ._errors import Error, UsageError
from ._system import PACKAGE, supply_what_is_missing

SIGNATURES: dict[str, tuple[Any, ...]] = {
    "py_version": (c_char_p,),
    "py_role": (c_char_p, c_char_p),
    "py_option_form": (c_char_p, c_char_p),
    "py_option_is_of": (c_bool, c_char_p, c_char_p),
    "py_gpus": (c_uint64,),
    "py_offer_tables": (None, c_void_p),
    "py_fail": (c_bool, c_void_p, c_bool, c_char_p),
    "py_is_database": (c_bool, c_char_p),
    "py_main": (c_int, c_int, c_void_p, c_char_p, c_void_p),
    "py_call_new": (c_void_p,),
    "py_call_free": (None, c_void_p),
    "py_set": (c_bool, c_void_p, c_char_p, c_char_p),
    "py_set_form": (None, c_void_p, c_int, c_char, c_bool, c_char_p),
    "py_cancel": (None, c_void_p),
    "py_error": (c_char_p, c_void_p),
    "py_error_is_usage": (c_bool, c_void_p),
    "py_notes": (c_char_p, c_void_p),
    "py_device": (c_char_p, c_void_p),
    "py_take": (c_bool, c_void_p, c_bool, c_void_p),
    "py_release": (None, c_void_p),
    "py_run": (c_bool, c_void_p),
    "py_study": (c_bool, c_void_p, c_char_p, c_char_p, c_bool),
    "py_view": (c_bool, c_void_p, c_void_p, c_char_p),
    "py_check_search": (c_bool, c_void_p, c_void_p),
    "py_market_read": (c_bool, c_void_p),
    "py_market_size": (None, c_void_p, c_void_p),
    "py_market_use": (None, c_void_p, c_void_p, c_bool, c_bool, c_size_t),
    "py_check_sweep": (c_bool, c_void_p, c_void_p),
    "py_engine_new": (c_void_p, c_void_p, c_int),
    "py_engine_free": (None, c_void_p),
    "py_engine_push": (c_bool, c_void_p, c_void_p),
    "py_engine_push_batch": (c_bool, c_void_p, c_void_p, c_void_p, c_void_p, c_bool),
    "py_engine_preview": (c_bool, c_void_p, c_void_p),
    "py_engine_flush": (c_bool, c_void_p, c_void_p, c_char_p),
    "py_engine_warn": (c_bool, c_void_p, c_void_p),
    "py_engine_save": (c_bool, c_void_p, c_void_p, c_void_p, c_void_p),
    "py_engine_restore": (c_bool, c_void_p, c_void_p, c_char_p, c_size_t),
}


def _load() -> ctypes.CDLL:
    try:
        supply_what_is_missing()
        loaded = ctypes.CDLL(os.path.join(PACKAGE, "libengine.so"))
    except OSError as error:
        raise ImportError(
            f"tickrank cannot load its engine: {error}. On Debian or Ubuntu, run: apt-get install"
            " ocl-icd-libopencl1 libsqlite3-0 libyajl2 libxxhash0 libzmq5 zlib1g libarchive13"
        ) from error
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()
VERSION: str = library.py_version().decode()


@lru_cache(1 << 16)
def role_of(column: object) -> str:
    """What the engine takes a column of this name for, such as "close" or "symbol", or ""."""
    return library.py_role(str(column).encode(errors="replace")).decode()


def gpus() -> list[str]:
    bits = library.py_gpus()
    return [str(index) for index in range(bits.bit_length()) if bits >> index & 1]


def printable(text: str, most_bytes: int) -> bytes:
    """Other people's text, as one line that is safe on a terminal."""
    line = "".join(letter if letter.isprintable() else " " for letter in text).strip()
    return line.encode()[:most_bytes].decode(errors="ignore").encode()


def callback(*types: Any) -> Callable[[Callable[..., None]], Any]:
    """Makes a C function, whose last argument is a tr_error that gets any exception."""

    def wrap(function: Callable[..., None]) -> Any:
        def guarded(*arguments: Any) -> bool:
            try:
                function(*arguments[:-1])
            except BaseException as error:
                message = str(error) if isinstance(error, Error | OSError) else repr(error)
                return library.py_fail(
                    arguments[-1], isinstance(error, UsageError), printable(message, 900)
                )
            return True

        return ctypes.CFUNCTYPE(c_bool, *types, c_void_p)(guarded)

    return wrap
