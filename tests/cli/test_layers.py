"""The shape of the project: who may use whom, and what the library may never do."""

import re
import subprocess

from harness import BINARY, ROOT

LAYERS = ["kernels", "engine", "feeds", "tools"]
PRINTS_OR_EXITS = {"stdout", "stderr", "printf", "puts", "putchar", "perror", "exit", "_exit"}
CHANGES_THE_PROCESS = {"setenv", "putenv", "setlocale", "signal", "sigaction", "chdir", "umask"}


def includes():
    for layer in LAYERS:
        for path in (ROOT / layer).rglob("*"):
            if path.suffix in (".c", ".h", ".cl"):
                for target in re.findall(r'^\s*#\s*include\s+"(.*)"', path.read_text(), re.M):
                    yield path.relative_to(ROOT).as_posix(), target


def library_symbols():
    """(object, name, nm's letter for its kind, section)"""
    listing = subprocess.check_output(
        ["nm", "-A", "--format=sysv", "libtickrank.a"], cwd=BINARY.parent, text=True
    )
    rows = [[cell.strip() for cell in line.split("|")] for line in listing.splitlines()]
    symbols = [(*row[0].split(":")[1:], row[2], row[6]) for row in rows if len(row) == 7]
    assert len(symbols) > 1000
    return symbols


def test_includes_point_down():
    def depth(path):
        return LAYERS.index(path.split("/")[0])

    pairs = list(includes())
    assert len(pairs) > 100
    assert [(user, used) for user, used in pairs if ".." in used or depth(used) > depth(user)] == []


def test_the_base_uses_nothing_above_it():
    used = {used for user, used in includes() if user.startswith("engine/base/")}
    assert {path for path in used if not path.startswith("engine/base/")} == {"engine/tickrank.h"}


def test_the_library_never_prints_exits_or_changes_the_process():
    calls = {(file, name) for file, name, kind, _ in library_symbols() if kind == "U"}
    banned = PRINTS_OR_EXITS | CHANGES_THE_PROCESS
    assert {(file, name) for file, name in calls if name in banned} == set()


def test_the_library_has_no_global_state():
    writable = {".data", ".data.rel", ".data.rel.local", ".bss", ".tdata", ".tbss"}
    variables = {(file, name) for file, name, _, place in library_symbols() if place in writable}
    variables.remove(("device.o", "driver_lock"))
    # Compound literals outside functions and the sanitizers' own data have reserved names.
    assert {(file, name) for file, name in variables if not name.startswith("__")} == set()
