import pytest
from harness import DATA, DEVICES


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="session")
def data():
    if not (DATA / "sp500").is_dir():
        pytest.skip(f"no market data at {DATA}; set TICKRANK_DATA")
    return DATA
