"""Files that releases wrote must open and append for ever. tests/formats/make.sh makes them."""

import shutil

import pytest
from harness import ROOT, query, tickrank
from stored import rows

SAMPLES = sorted(path.parent for path in (ROOT / "tests" / "formats").glob("*/stored.db"))
RUNS = {
    "ticks": ("ticks.csv", []),
    "minutes": ("ticks.csv", ["-ir=rank(a)", "--bar=1m", "--fill=previous"]),
    "days": ("bars.csv", ["-ir=rank(a)"]),
}


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "sample")


def test_the_current_format_has_a_sample(tmp_path):
    tickrank("run", "-", "--db", tmp_path / "a.db", input="date,close\n2024-01-02,1\n")
    ((version,),) = query(tmp_path / "a.db", "pragma user_version")
    assert str(version) in [path.name for path in SAMPLES]


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_appends_to_the_bits_of_a_new_one(sample, name):
    source, options = RUNS[name]
    before = rows(sample / "stored.db", name)
    tickrank("run", source, "--db=stored.db", "--name", name, "--append", cwd=sample)
    tickrank("run", source, "--db=new.db", "-f", "formulas.tr", *options, cwd=sample)
    after = rows(sample / "stored.db", name)
    assert after == rows(sample / "new.db")
    assert 50 < len(before) < len(after) and before[:50] == after[:50]


def test_a_stored_history_is_read_and_added_to(sample):
    lines = (sample / "bars.csv").read_text().splitlines(keepends=True)
    expected = tickrank("run", sample / "bars.csv").stdout
    first = tickrank("run", sample / "stored.db").stdout
    assert first.count("\n") == 61 and expected.startswith(first)
    tickrank("import", "-", "--db", sample / "stored.db", input="".join([lines[0], *lines[61:]]))
    assert tickrank("run", sample / "stored.db").stdout == expected
