"""No name that a user's file or command line holds can steer the terminal."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest
from harness import BINARY

# An escape sequence, a bell, and the one-character form of ESC [ in UTF-8 and as a byte.
HOSTILE = os.fsdecode(b"\x1b]0;x\x07\xc2\x9b\x9b")
SOURCE = f"in{HOSTILE}.csv"
STORED = ["--db", f"out{HOSTILE}.db"]


def shown(folder, args):
    terminal, child_end = pty.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": child_end, "stderr": child_end}
    text = b""
    with subprocess.Popen([BINARY, *args], cwd=folder, **streams) as process:
        os.close(child_end)
        with open(terminal, "rb", buffering=0) as screen, suppress(OSError):
            while piece := screen.read(1 << 16):
                text += piece
    assert process.returncode in (0, 1, 2), (args, text)
    return text


def is_inert(text):
    return not any(control in text for control in [b"\x1b]", b"\x07", b"\x9b"])


@pytest.fixture
def folder(tmp_path):
    symbol = HOSTILE[:-1]
    lines = [f"date,symbol,close,high,low,x{symbol}\n"]
    for day in range(10, 20):
        price = day * 10 if day < 15 else day * 2
        lines += [f"2024-01-{day},{name},{price},1,2,3\n" for name in [symbol, "B", symbol]]
    (tmp_path / SOURCE).write_text("".join(lines))
    (tmp_path / f"bad{HOSTILE}.csv").write_text("".join(lines) + f"{symbol},A,1,1,1,1\n")
    (tmp_path / f"notes{HOSTILE}.txt").write_text(symbol)
    (tmp_path / "groups.csv").write_text(f"symbol,kind\nB,{symbol}\n")
    return tmp_path


@pytest.mark.parametrize(
    "args",
    [
        ["inspect", SOURCE],
        ["inspect", "."],
        ["run", "."],
        ["run", ".", "--skip-bad", *STORED],
        ["run", SOURCE, "--groups=g=groups.csv:kind", "-i", "r=rank(close, by=g)"],
        ["run", SOURCE, "-i", f"a=of(close,'{HOSTILE}')"],
        ["run", SOURCE, "-i", f"a=close+{HOSTILE}"],
        ["import", SOURCE, *STORED],
        ["profile", SOURCE, "--step=1"],
        ["backtest", SOURCE, "--score=close", "--top=1", *STORED, f"--report={HOSTILE}.html"],
        ["factor", SOURCE, "--score=close", "--quantiles=2", "--horizons=1", *STORED],
        ["merge", SOURCE, *STORED],
        ["keys", HOSTILE],
        [HOSTILE],
    ],
    ids=lambda args: ascii(args[0]),
)
def test_names_in_files(folder, args):
    text = shown(folder, args)
    assert b"\\x1b" in text and is_inert(text), text


COMMANDS = {
    "run": [SOURCE],
    "import": [SOURCE, "--db=history.db"],
    "backtest": [SOURCE, "--score=close", "--top=1"],
    "factor": [SOURCE, "--score=close"],
    "profile": [SOURCE, "--step=1"],
    "generate": ["--rows=1"],
    # These end at once, for want of a good endpoint.
    "live": ["--from=none"],
    "replay": [SOURCE, "--to=none"],
    "watch": ["none"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_value_of_each_option(folder, command):
    lines = shown(folder, [command, "--help"]).decode().splitlines()
    words = [word for line in lines for word in line.split()[:2] if word.startswith("--")]
    assert words
    for option in words:
        given = [arg for arg in COMMANDS[command] if not arg.startswith(f"{option}=")]
        for value in [HOSTILE, f"{HOSTILE}={HOSTILE}:{HOSTILE}", f"a={HOSTILE}"]:
            text = shown(folder, [command, *given, f"{option}={value}"])
            assert is_inert(text), (option, text)
