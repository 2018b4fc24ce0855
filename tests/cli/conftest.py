import os
import sys
import tempfile

import pytest
from harness import BINARY, DATA, DEVICES
from live_market import Market

# The package that `make python` lays out, for the tests and for the programs that they start.
PACKAGES = str(BINARY.parent / "python")
sys.path.insert(0, PACKAGES)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGES, os.environ.get("PYTHONPATH")]))


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="session")
def data():
    if not (DATA / "sp500").is_dir():
        pytest.skip(f"no market data at {DATA}; set TICKRANK_DATA")
    return DATA


@pytest.fixture
def market(tmp_path):
    # An ipc:// path must be short.
    with tempfile.TemporaryDirectory() as sockets:
        market = Market(tmp_path, sockets)
        yield market
        market.close()
