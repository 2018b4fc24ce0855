"""PoCL's cache of kernels. tests/unit/test_program_cache.c tests the one kept for other drivers."""

import os
import shutil

import pytest
from harness import DEVICES, tickrank

pytestmark = pytest.mark.skipif("cpu" not in DEVICES, reason="the cpu device is not being tested")


def average(folder, **options):
    return tickrank(
        *["run", "-", "-i", "a=sma(close,2)", "--device=cpu"],
        input="date,close\n2024-01-02,1\n2024-01-03,2\n",
        env={"HOME": os.devnull, "XDG_CACHE_HOME": "", "TMPDIR": str(folder)},
        **options,
    )


def test_an_unwritable_home_costs_nothing(tmp_path, monkeypatch):
    monkeypatch.delenv("POCL_CACHE_DIR", raising=False)
    assert average(tmp_path).stdout.endswith(",1.5\n")
    [cache] = tmp_path.iterdir()

    # Another user could have put code in a folder that all may write to.
    shutil.rmtree(cache)
    cache.mkdir()
    cache.chmod(0o777)
    assert "POCL_CACHE_DIR" in average(tmp_path, status=1).stderr
    assert not list(cache.iterdir())
