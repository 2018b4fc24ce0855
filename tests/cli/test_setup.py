"""tools/setup.sh, with stand-ins for the system's package tools."""

import os
import subprocess

import pytest
from harness import ROOT


@pytest.fixture
def set_up(tmp_path):
    def attempt(installed, user=0, **env):
        stand_ins = {
            "dpkg-query": f"printf '%s\\n' {installed}",
            "apt-get": 'echo "apt-get $*"',
            "sudo": 'echo sudo; "$@"',
            "id": f"echo {user}",
        }
        for name, script in stand_ins.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return subprocess.run(
            ["sh", ROOT / "tools/setup.sh", "lint"],
            env={"PATH": f"{tmp_path}:{os.defpath}", **env},
            capture_output=True,
            text=True,
            check=True,
        )

    return attempt


@pytest.mark.parametrize("user", [0, 1000])
def test_missing_packages_are_named_and_installed(set_up, user):
    done = set_up("'installed clang-format' 'config-files clang-tidy'", user)
    assert "Missing packages: clang-tidy\n" in done.stderr
    assert done.stdout.endswith("install -y --no-install-recommends clang-tidy\n")
    assert ("sudo" in done.stdout) == (user != 0)


def test_opting_out_only_names_them(set_up):
    done = set_up("'installed clang-tidy-14'", SETUP="no")
    assert "apt-get install clang-format clang-tidy\n" in done.stderr
    assert done.stdout == ""


def test_nothing_is_said_when_nothing_is_missing(set_up):
    done = set_up("'installed clang-format' 'installed clang-tidy'")
    assert done.stdout == done.stderr == ""
