import os
import subprocess
import sys
import tempfile

import pytest
from harness import BINARY, DATA, DEVICES, ROOT
from live_market import Market
from stocks import write_stocks

# The package that `make python` lays out, for the tests and for the programs that they start.
PACKAGES = str(BINARY.parent / "python")
sys.path.insert(0, PACKAGES)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGES, os.environ.get("PYTHONPATH")]))

HAS_DATA = (DATA / "sp500").is_dir()


@pytest.fixture(autouse=True)
def whole_list_of_drivers():
    """Some OpenCL loaders cut this list at its first colon, in the environment that children get.

    Python's copy is whole, and assigning it writes it back.
    """
    if "OCL_ICD_FILENAMES" in os.environ:
        os.environ["OCL_ICD_FILENAMES"] = os.environ["OCL_ICD_FILENAMES"]


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="session")
def data():
    if not HAS_DATA:
        pytest.skip(f"no market data at {DATA}; set TICKRANK_DATA")
    return DATA


@pytest.fixture(scope="session", params=["generated", "sp500"] if HAS_DATA else ["generated"])
def stocks(request, tmp_path_factory):
    """A folder of daily bars. A test that takes it also runs on real ones, if they are there."""
    if request.param == "sp500":
        return DATA / "sp500"
    return write_stocks(tmp_path_factory.mktemp("stocks"))


@pytest.fixture(scope="session")
def signal_at_write(tmp_path_factory):
    """Gives the environment in which a command gets a signal just before its nth database write."""
    library = tmp_path_factory.mktemp("faults") / "signal_at_write.so"
    source = ROOT / "tests/faults/signal_at_write.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return lambda number, write: {
        **os.environ,
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "TICKRANK_SIGNAL": str(int(number)),
        "TICKRANK_SIGNAL_AT_WRITE": str(write),
    }


@pytest.fixture
def market(tmp_path):
    # An ipc:// path must be short.
    with tempfile.TemporaryDirectory() as sockets:
        market = Market(tmp_path, sockets)
        yield market
        market.close()
