"""A `tickrank live` process, with a feed to push ticks into and a subscriber to hear it."""

import json
import signal
import socket
import sqlite3
import subprocess
import time

import zmq
from harness import BINARY, query, tickrank

PATIENCE = 60
DAY = "2024-01-02"
SERIES = ["-i", "m=sma(close,5)", "-i", "e=ema(close,8)", "-i", "s=stddev(close,6)"]
RANKED = [*SERIES, "-i", "r=rank(-(m/e-1))"]


def wait_for(condition, what="a condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.005)
    return result


def free_endpoint():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def table(db, view="results"):
    """Every row, in an order that does not depend on how they were stored."""
    return query(db, f"select * from {view} order by time_ns, symbol")


class Market:
    def __init__(self, folder, socket_folder):
        self.folder = folder
        self.db = folder / "live.db"
        self.journal = folder / "live.db.journal"
        self.log = folder / "stderr.txt"
        self.output = folder / "stdout.txt"
        self.context = zmq.Context()
        self.feed = None
        self.replayed = free_endpoint()
        self.published = f"ipc://{socket_folder}/out"
        self.processes = []
        self.sockets = []
        self.live = None

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.context.destroy(linger=0)

    def spawn(self, *args, **options):
        self.processes.append(subprocess.Popen([BINARY, *map(str, args)], **options))
        return self.processes[-1]

    def open_socket(self, kind):
        self.sockets.append(self.context.socket(kind))
        self.sockets[-1].rcvtimeo = self.sockets[-1].sndtimeo = PATIENCE * 1000
        return self.sockets[-1]

    def command(self, *args, replay=False, db=True, device="scalar"):
        """Each gets a new PUSH feed, so that no tick goes to a process that has ended."""
        source = ["--from", self.replayed]
        if not replay:
            self.feed = self.open_socket(zmq.PUSH)
            port = self.feed.bind_to_random_port("tcp://127.0.0.1")
            source = ["--from", f"tcp://127.0.0.1:{port}", "--socket", "pull"]
        stored = ["--db", self.db] if db else []
        return ["live", *source, "--publish", self.published, "--device", device, *stored, *args]

    def start(self, *args, wait=True, before=None, **options):
        with self.log.open("w") as log, self.output.open("w") as output:
            command = self.command(*args, **options)
            self.live = self.spawn(*command, stderr=log, stdout=output, preexec_fn=before)
        if wait:
            wait_for(lambda: "Waiting for ticks" in self.said() or self.live.poll() is not None)
            assert "Waiting for ticks" in self.said(), self.said()

    def refusal(self, *args, status=1, **options):
        return tickrank(*self.command(*args, **options), status=status).stderr

    def said(self):
        return self.log.read_text()

    def finish(self, status=0):
        assert self.live.wait(PATIENCE) == status, self.said()
        return self.said()

    def stop(self, how=signal.SIGTERM):
        self.live.send_signal(how)
        return self.finish()

    def kill(self):
        self.live.kill()
        return self.finish(-signal.SIGKILL)

    def replay(self, path, *args, speed="max"):
        return self.spawn("replay", path, "--to", self.replayed, "--speed", speed, *args)

    def play(self, path, *args, reading=(), **options):
        """Runs `live` over a whole replay."""
        self.start("--until-end", *args, replay=True, **options)
        assert self.replay(path, *reading).wait(PATIENCE) == 0
        return self.finish()

    def batch(self, *args):
        """What `run` stores."""
        db = self.folder / "batch.db"
        tickrank("run", *args, "--db", db, "--replace", "--device", "scalar")
        return table(db)

    def send(self, *ticks):
        """Each is CSV, with a time of day."""
        for tick in ticks:
            self.feed.send_string(f"{DAY}T{tick}")

    def subscribe(self, *topics):
        """Returns once the engine knows of the subscriptions."""
        subscriber = self.open_socket(zmq.SUB)
        subscriber.rcvhwm = 0
        subscriber.reconnect_ivl = 2
        for topic in (*topics, "status|"):
            subscriber.subscribe(topic)
        subscriber.connect(self.published)
        next_message(subscriber, "status|")
        return subscriber

    def status(self, condition=lambda status: True):
        subscriber = self.open_socket(zmq.SUB)
        subscriber.subscribe("status|")
        subscriber.connect(self.published)
        deadline = time.monotonic() + PATIENCE
        while not condition(status := next_message(subscriber, "status|")):
            assert time.monotonic() < deadline, status
        return status

    def rows(self, sql):
        try:
            return query(self.db, sql)
        except sqlite3.OperationalError as error:
            raise AssertionError(f"a reader was turned away: {error}") from error

    def wait_for_rows(self, count, view="results"):
        wait_for(lambda: self.rows(f"select count(*) from {view}")[0][0] >= count, f"{count} rows")


def next_message(subscriber, topic):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        heard, body = subscriber.recv_multipart()
        if heard.decode().startswith(topic):
            return json.loads(body)
    raise AssertionError(f"no {topic} came")


def generate(folder, *args, name="ticks.csv"):
    (folder / name).write_text(tickrank("generate", *args).stdout)
    return folder / name


def part(path, begin, end, name):
    """Some rows of a CSV file, with its header."""
    header, *lines = path.read_text().splitlines(keepends=True)
    path.with_name(name).write_text(header + "".join(lines[begin:end]))
    return path.with_name(name)
