"""A sweep's shards as tasks of a Dask cluster. Dask does the scheduling, and the retrying."""

from __future__ import annotations

import ctypes
import os
import pickle
import sqlite3
import tempfile
import warnings
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import Error, Note, UsageError
from ._frames import Data
from ._library import gpus, library
from ._native import Call, Lent
from ._options import Settings, settings_of
from ._tables import Source

if TYPE_CHECKING:
    from distributed import Client

# Enough to even out unlike workers, and to lose little with one. Each shard reads the data anew.
SHARDS_PER_THREAD = 4
THREADS_TO_COME = 16  # a guess, for a cluster with no workers yet
MAX_SHARDS = 100_000


@dataclass(frozen=True)
class Parcel:
    """All that a worker needs, since it may share no folder with the client."""

    table: Source | None
    files: dict[str, bytes]


@dataclass(frozen=True)
class Shard:
    database: bytes
    device: str
    notes: list[Note]


def _split_path(name: str, value: str, has_table: bool) -> tuple[str, str, str]:
    """A setting's text before the path that it names, the path or "", and the text after it."""
    if name in ("splits", "benchmark") or (name == "input" and not has_table):
        return "", value, ""
    if name == "join" and not isinstance(value, Lent):
        return value[: value.find("=") + 1], value[value.find("=") + 1 :], ""
    if name != "groups" or isinstance(value, Lent):
        return value, "", ""
    grouping, equals, rest = value.partition("=")
    path, colon, column = rest.rpartition(":")
    return (grouping + equals, path, colon + column) if colon else (grouping + equals, rest, "")


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        # SQLite keeps a database's latest rows beside it.
        return [path, *filter(Path.is_file, [Path(f"{path}-wal")])]
    walk = os.walk(path, followlinks=True)
    return [Path(folder, name) for folder, _, names in walk for name in names]


def _pack(data: Data, settings: Settings) -> tuple[Parcel, Settings]:
    """Gives the settings with every path made absolute."""
    files: dict[str, bytes] = {}
    absolute = []
    for name, value in data.inputs + settings:
        before, path, after = _split_path(name, value, data.table is not None)
        if name == "benchmark" and not Path(path).is_file():
            path = ""  # a symbol
        if path:
            path = os.path.abspath(path)
            try:
                files |= {str(file): file.read_bytes() for file in _files_at(Path(path))}
            except OSError as error:
                raise Error(f"{error.filename}: {error.strerror}") from None
        absolute.append((name, before + path + after if path else value))
    return Parcel(data.table, files), absolute


def _unpack(parcel: Parcel, settings: Settings, root: str) -> Settings:
    for path, content in parcel.files.items():
        Path(root + path).parent.mkdir(parents=True, exist_ok=True)
        Path(root + path).write_bytes(content)
    moved = []
    for name, value in settings:
        before, path, after = _split_path(name, value, parcel.table is not None)
        if name == "benchmark" and path not in parcel.files:
            path = ""
        moved.append((name, before + root + path + after if path else value))
    return moved


def _own_device(asked: str) -> str:
    """The workers of one machine take its GPUs, or the listed devices, in turn."""
    from distributed import get_client, get_worker
    from distributed.comm import get_address_host

    devices = (gpus() or [asked]) if asked in ("auto", "gpu") else asked.split(",")
    if len(devices) == 1:
        return devices[0]
    own = get_worker().address
    host = get_address_host(own)
    earlier = [
        worker
        for worker in get_client().nthreads()
        if worker < own and get_address_host(worker) == host
    ]
    return devices[len(earlier) % len(devices)]


def run_shard(shard: str, command: str, parcel: Parcel, settings: Settings) -> Shard:
    from distributed import get_worker

    device = _own_device(dict(settings).get("device", "auto"))
    settings = [(name, value) for name, value in settings if name != "device"]
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as folder:
        root, db = f"{folder}/files", f"{folder}/shard.db"
        own = [("shard", shard), ("db", db), ("device", device)]
        call = Call(_unpack(parcel, settings, root) + own, parcel.table)
        # Messages and the record of the run should name the client's files, not these copies.
        try:
            call.study(command, "", keeps_views=False)
        except Error as error:
            raise type(error)(str(error).replace(root, "")) from None
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute("UPDATE tickrank_settings SET value = replace(value, ?, '')", [root])
        notes = [(cause, message.replace(root, "")) for cause, message in call.notes]
        return Shard(Path(db).read_bytes(), call.device, notes)


def _count_shards(client: Client, asked: int | None, command: str, settings: Settings) -> int:
    if "shard" in dict(settings):
        raise UsageError("give a client or a shard, not both")
    if asked is not None and not 1 <= asked <= MAX_SHARDS:
        raise UsageError(f"shards needs a number from 1 to {MAX_SHARDS}, not {asked}")
    sets = ctypes.c_size_t()
    check = library.py_check_search if command == "search" else library.py_check_sweep
    Call(settings).run(check, ctypes.byref(sets))
    wanted = asked or SHARDS_PER_THREAD * (sum(client.nthreads().values()) or THREADS_TO_COME)
    return min(wanted, sets.value, MAX_SHARDS)


def _send(client: Client, parcel: Parcel) -> Any:
    if client.nthreads():
        return client.scatter([parcel], broadcast=True, hash=False)[0]
    # An adaptive cluster starts workers only for tasks, so until then the scheduler holds the data.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(pickle.loads, pickle.dumps(parcel), pure=False)


def spread_sweep(
    client: Client,
    shards: int | None,
    data: Data,
    settings: Settings,
    title: str,
    command: str,
) -> tuple[Call, list[Note], list[str]]:
    """Gives the call that merged the shards, the warnings, and each shard's device."""
    from distributed import as_completed

    count = _count_shards(client, shards, command, settings)
    output = settings_of("merge", settings)
    # The merge finds each shard's run by its name.
    parcel, sent = _pack(data, [it for it in settings if it not in output or it[0] == "name"])
    copies = _send(client, parcel)
    parts = [f"{i}/{count}" for i in range(1, count + 1)]
    tasks = client.map(run_shard, parts, command=command, parcel=copies, settings=sent, pure=False)
    places = {task.key: place for place, task in enumerate(tasks)}
    devices, notes = [""] * count, []
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{place}.db" for place in range(count)]
        try:
            for task in as_completed(tasks):
                shard, place = task.result(), places[task.key]
                Path(paths[place]).write_bytes(shard.database)
                devices[place], notes = shard.device, shard.notes
                # Otherwise Dask would compute it again if its worker died.
                task.release()
        finally:
            client.cancel([*tasks, copies])
        if command == "search":
            # Its finalists are tested here, on the client's own data and device.
            own = [it for it in data.inputs + settings if it[0] != "device"]
            call = Call(own + [("part", path) for path in paths], data.table)
            call.study(command, title)
            return call, call.notes, devices
        call = Call([("input", path) for path in paths] + output)
        call.study("merge", title)
    # Every shard says the same of the data, and only the merge knows the best set.
    return call, [note for note in notes if note[0] != "forced_exits"] + call.notes, devices
