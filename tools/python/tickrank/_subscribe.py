"""A subscriber to `tickrank live --publish` that gives each message once, in order."""

from __future__ import annotations

import json
import struct
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import zmq

from ._errors import Error, UsageError
from ._native import SIGNAL_CHECK_S
from ._options import PathLike

if TYPE_CHECKING:
    from typing import Self

STATUS = "status|"
BLOCK = "block|"
BLOCK_HEADER = struct.Struct("<4s2HQq2I")
FETCH_PATIENCE_S = 10.0


class GapWarning(UserWarning):
    """Messages were missed, and the publisher no longer holds them."""

    __module__ = "tickrank"


@dataclass(frozen=True)
class Message:
    topic: str
    seq: int
    time_ns: int
    snapshot: bool
    """It was sent before the subscription began."""
    data: dict[str, Any]
    """The JSON object. For `block|`, "rows" is a pyarrow Table."""

    def __getitem__(self, name: str) -> Any:
        return self.data[name]


def _decode_block(body: bytes) -> Message:
    magic, version, flags, seq, time_ns, rows, count = BLOCK_HEADER.unpack_from(body)
    if (magic, version) != (b"\xffTRX", 1):
        raise ValueError("it is not a block of version 1")
    names, at = [], BLOCK_HEADER.size + 8 * rows * count
    while at < len(body):
        names.append(body[at + 1 : at + 1 + body[at]].decode(errors="replace"))
        at += 1 + body[at]
    if len(names) != count + rows:
        raise ValueError("it is cut short")
    buffers = [None, pa.py_buffer(body).slice(BLOCK_HEADER.size)]
    values = pa.Array.from_buffers(pa.float64(), rows * count, buffers)
    columns = [values.slice(i * rows, rows) for i in range(count)]
    table = pa.table([pa.array(names[count:], pa.string()), *columns], ["symbol", *names[:count]])
    return Message(BLOCK, seq, time_ns, bool(flags & 1), {"rows": table})


def _decode(topic: str, body: bytes) -> Message:
    try:
        if topic == BLOCK:
            return _decode_block(body)
        data = json.loads(body)
        return Message(topic, int(data["seq"]), int(data["time_ns"]), "snapshot" in data, data)
    except (ValueError, KeyError, TypeError, struct.error) as error:
        raise Error(f"a message of {topic!r} is not one of tickrank's: {error!r}") from error


def _receive(socket: zmq.Socket[bytes], deadline: float) -> tuple[str, bytes] | None:
    while not socket.poll(int(1000 * max(0, min(SIGNAL_CHECK_S, deadline - time.monotonic())))):
        if time.monotonic() >= deadline:
            return None
    frames = socket.recv_multipart()
    return frames[0].decode(errors="replace"), frames[-1]


class Subscription:
    """An iterator of messages, made by `subscribe`. Use it from one thread at a time."""

    def __init__(
        self,
        endpoint: str,
        topics: tuple[str, ...],
        timeout: float | None,
        keys: dict[int, bytes],
    ) -> None:
        self.lost = 0
        """How many messages were missed for good."""
        self._endpoint, self._topics, self._keys = endpoint, topics, keys
        self._timeout = float("inf") if timeout is None else timeout
        self._seen: dict[str, tuple[int, int | None]] = {}
        self._pending: Iterator[Message] = iter(())
        self._socket = self._connect(*topics, STATUS)

    def _connect(self, *topics: str) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        # With a limit on sending, ZeroMQ would drop subscriptions past the thousandth.
        options: dict[int, int | bytes] = {zmq.LINGER: 0, zmq.SNDHWM: 0, zmq.IPV6: 1, **self._keys}
        try:
            for option, value in options.items():
                socket.setsockopt(option, value)
            for topic in topics:
                socket.subscribe(topic)
            socket.connect(self._endpoint)
        except zmq.ZMQError as error:
            socket.close()
            raise UsageError(f"cannot connect to {self._endpoint!r}: {error}") from error
        return socket

    def _ask(self, topic: str, first: int, last: int) -> tuple[list[Message], int]:
        """One answer, and where to go on from. A socket of its own keeps it from the backlog."""
        request = f"fetch|{first}|{last}|{topic}"
        found: dict[int, Message] = {}
        with self._connect(request) as socket:
            while reply := _receive(socket, time.monotonic() + FETCH_PATIENCE_S):
                if reply[0] == request:
                    message = _decode(topic, reply[1])
                    found[message.seq] = message
                    continue
                # The end of another subscriber's like request may come before ours.
                end = json.loads(reply[1])
                if len(found) + end["lost"] >= end["next"] - first:
                    return [found[seq] for seq in sorted(found) if seq < end["next"]], end["next"]
        return [], first

    def _fetch(self, topic: str, last: int) -> Iterator[Message]:
        first = self._seen[topic][0] + 1
        while first <= last:
            messages, following = self._ask(topic, first, last)
            if following <= first:
                following = last + 1
            if lost := following - first - len(messages):
                self.lost += lost
                self._seen[topic] = first + lost - 1, None
                text = f"{topic}: lost {lost} of the messages from {first} to {following - 1}"
                warnings.warn(text, GapWarning, stacklevel=4)
            self._seen[topic] = following - 1, messages[-1].time_ns if messages else None
            yield from messages
            first = following

    def _follow(self, message: Message) -> Iterator[Message]:
        # Others' subscriptions bring the latest message again. Other numbers that go back are a
        # publisher that started afresh.
        if self._seen.get(message.topic) == (message.seq, message.time_ns):
            return
        if message.topic in self._seen:
            yield from self._fetch(message.topic, message.seq - 1)
        self._seen[message.topic] = message.seq, message.time_ns
        yield message

    def _check_status(self, status: Message) -> Iterator[Message]:
        """The heartbeat shows a gap that no later message has."""
        for topic, latest in status.data.get("latest", {}).items():
            if topic in self._seen:
                yield from self._fetch(topic, latest)
            elif topic.startswith(self._topics):
                self._seen[topic] = latest, None
        if STATUS.startswith(self._topics):
            yield status

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Message:
        deadline = time.monotonic() + self._timeout
        while not self._socket.closed:
            if message := next(self._pending, None):
                return message
            if not (received := _receive(self._socket, deadline)):
                raise TimeoutError(f"no message came from {self._endpoint} in {self._timeout} s")
            if received[0] == STATUS:
                self._pending = self._check_status(_decode(*received))
            elif not received[0].startswith("fetch|"):
                self._pending = self._follow(_decode(*received))
        raise StopIteration

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _load_keys(key: PathLike | None, server_key: PathLike | None) -> dict[int, bytes]:
    if key is None and server_key is None:
        return {}
    if key is None or server_key is None:
        raise UsageError("give both key and server_key")
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(key)
        server, _ = load_certificate(server_key)
    except (OSError, ValueError) as error:
        raise Error(str(error)) from error
    if secret is None:
        raise UsageError(f"{key} has no secret key: give the .key_secret file")
    return {zmq.CURVE_PUBLICKEY: public, zmq.CURVE_SECRETKEY: secret, zmq.CURVE_SERVERKEY: server}


def subscribe(
    endpoint: str,
    *topics: str,
    timeout: float | None = None,
    key: PathLike | None = None,
    server_key: PathLike | None = None,
) -> Subscription:
    """Follows the topics with these prefixes, or else `top|`, from their latest messages on.

    Repeated snapshots are dropped, and missed messages are fetched again. Those that are no longer
    held give a GapWarning. After `timeout` seconds with no message, iterating raises TimeoutError.
    """
    return Subscription(endpoint, topics or ("top|",), timeout, _load_keys(key, server_key))
