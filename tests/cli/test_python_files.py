"""The Python package's command, with Parquet and Feather; and streams, which are not held whole."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import tickrank as tr
from harness import tickrank
from live_market import generate
from python_rows import FORMULAS, assert_same, by_command, flags
from tickrank import _command, _parquet, _tables

pytestmark = pytest.mark.filterwarnings("ignore:jumps")
COMMAND = [sys.executable, "-m", "tickrank"]


def command(*arguments, status=0):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """A folder with the same bars in several forms."""
    folder = tmp_path_factory.mktemp("days")
    path = generate(folder, "--symbols", 6, "--rows", 1200, "--bar", "1d", name="days.csv")
    frame = pd.read_csv(path, parse_dates=[0])
    frame.to_parquet(folder / "by_time.parquet", row_group_size=100)
    frame.sort_values("symbol", kind="stable").to_parquet(
        folder / "by_symbol.parquet", row_group_size=200, index=False
    )
    pyarrow.feather.write_feather(frame, folder / "days.feather", chunksize=70)
    frame.to_parquet(folder / "hive", partition_cols=["symbol"])
    return folder


def test_the_command_reads_and_writes_tables(days, tmp_path):
    expected = by_command(tmp_path, days / "days.csv", *flags(FORMULAS))
    command("run", days / "hive", *flags(FORMULAS), "-o", tmp_path / "out.parquet")
    assert_same(pq.read_table(tmp_path / "out.parquet"), expected)
    command("run", days / "days.feather", *flags(FORMULAS), "-o", tmp_path / "out.feather")
    assert_same(pyarrow.feather.read_table(tmp_path / "out.feather"), expected)
    study = ["factor", "--score", "close", "--horizons", "1,2"]
    tickrank(*study, days / "days.csv", "-o", tmp_path / "factor.csv")
    command(*study, days / "by_symbol.parquet", "-o", tmp_path / "factor.parquet")
    printed = pd.read_csv(tmp_path / "factor.csv")
    assert_same(pd.read_parquet(tmp_path / "factor.parquet"), printed)
    assert "Arrow table" in command("inspect", days / "hive").stdout


def test_the_command_joins_and_warms_from_tables(days, tmp_path):
    frame = pd.read_parquet(days / "by_time.parquet")
    eps = frame.iloc[::35, :2].assign(eps=range(35))
    for name, part in {"past": frame[:600], "now": frame[600:], "eps": eps}.items():
        part.to_parquet(tmp_path / f"{name}.parquet", index=False)
        part.to_csv(tmp_path / f"{name}.csv", index=False)

    def job(form):
        sides = ["--warm", tmp_path / f"past.{form}", "--join", f"f={tmp_path}/eps.{form}"]
        return ["run", tmp_path / f"now.{form}", *sides, "-i", "x=sma(close,50)+f.eps"]

    assert command(*job("parquet")).stdout == tickrank(*job("csv")).stdout


def test_late_disorder_starts_a_file_again(tmp_path):
    times = np.r_[np.arange(1, 600_000), 0].astype("M8[s]")
    pq.write_table(pa.table({"time": times, "price": np.arange(600_000.0) + 1}), tmp_path / "A.pq")
    command("run", tmp_path / "A.pq", "-i", "a=close", "-i", "b=close", "-o", tmp_path / "out.pq")
    written = pq.ParquetFile(tmp_path / "out.pq")
    assert written.num_row_groups > 1
    assert np.array_equal(written.read()["a"], np.r_[600_000, 1:600_000])


def test_the_command_fails_as_the_plain_one_does(days, tmp_path):
    (tmp_path / "cut.parquet").write_bytes((days / "by_time.parquet").read_bytes()[:-9])
    said = command("run", tmp_path / "cut.parquet", "-o", tmp_path / "out.parquet", status=1).stderr
    assert said.startswith(f"tickrank: {tmp_path}/cut.parquet: ") and said.count("\n") == 1
    assert os.listdir(tmp_path) == ["cut.parquet"]
    assert command("runn", status=2).stderr == tickrank("runn", status=2).stderr
    for stop in (signal.SIGINT, signal.SIGPIPE):
        endless = [*COMMAND, "generate", "--rows", "1000000000"]
        with subprocess.Popen(endless, stdout=subprocess.PIPE) as process:
            process.stdout.read(1)
            process.send_signal(stop)
            assert process.wait(60) == -stop


def test_text_needs_no_pyarrow(days):
    timed = [sys.executable, "-X", "importtime", "-m", "tickrank", "run", days / "days.csv"]
    said = subprocess.run(timed, capture_output=True, text=True, check=True).stderr
    assert "ctypes" in said and "pyarrow" not in said


def test_a_command_in_python_gets_its_arguments(monkeypatch, capsys, tmp_path):
    text = "import tickrank\ndef main(words):\n    raise tickrank.UsageError('+'.join(words))\n"
    (tmp_path / "echo_command.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(_command.COMMANDS, "echo", ("echo_command", "Say it again."))
    monkeypatch.setattr(sys, "argv", ["tickrank", "echo", "a", "--b"])
    assert _command.main() == 2
    assert capsys.readouterr().err == "tickrank: a+--b\n"


@pytest.mark.parametrize(
    ("name", "options", "most_rows"),
    [
        ("by_time.parquet", {"start": "2024-02-01", "end": "2024-03-01"}, 300),
        ("by_symbol.parquet", {"symbols": ["AAB", "AAE"]}, 400),
        ("hive", {"symbols": "AAC", "end": "2024-03-01"}, 200),
        ("days.feather", {"symbols": "AAC", "end": "2024-03-01"}, 1200),
    ],
)
def test_choices_are_pushed_down(days, monkeypatch, name, options, most_rows):
    sources, open_files = [], _parquet.open_files
    monkeypatch.setattr(
        _parquet, "open_files", lambda *it: sources.append(open_files(*it)) or sources[0]
    )
    assert_same(
        tr.run(days / name, FORMULAS, **options), tr.run(days / "days.csv", FORMULAS, **options)
    )
    assert sources[0].row_count == most_rows


def test_nothing_chosen_is_an_empty_result_with_a_warning(days):
    with pytest.warns(tr.InputWarning, match="no rows"):
        assert len(tr.run(days / "hive", FORMULAS, symbols="NONE", frame="pandas")) == 0


def test_padded_and_suffixed_symbols_are_not_pruned(tmp_path):
    table = {"date": "2024-01-02", "symbol": ["BRK", " ZZ", "AB  "], "sym_suffix": ["B", "", ""]}
    pd.DataFrame(table).assign(close=1.5).to_parquet(tmp_path / "all.parquet", row_group_size=1)
    rows = tr.run(tmp_path / "all.parquet", {"x": "close"}, symbols="AB,BRK.B,ZZ")
    assert rows["symbol"].to_pylist() == ["AB", "BRK.B", "ZZ"]


def test_files_may_differ_in_types_and_columns(tmp_path):
    first = pd.DataFrame({"date": ["2024-01-02"], "symbol": pd.Categorical(["A"]), "close": [1]})
    first.to_parquet(tmp_path / "1.parquet")
    first.assign(symbol="B", close=2.5, volume=7).to_feather(tmp_path / "2.feather")
    (tmp_path / "3.csv").write_text("date,close\n2024-01-02,1\n")
    with pytest.warns(tr.InputWarning, match="text files skipped.*3.csv"):
        rows = tr.run(tmp_path, {"x": "close"}).select(["symbol", "x", "volume"])
    assert rows.to_pydict() == {"symbol": ["A", "B"], "x": [1, 2.5], "volume": [None, 7]}


def test_a_dataset_and_its_scanner_are_read(days):
    dataset = pyarrow.dataset.dataset(days / "hive", partitioning="hive")
    for data in (dataset, dataset.scanner()):
        assert_same(tr.run(data, FORMULAS), tr.run(days / "days.csv", FORMULAS))


def test_a_stream_is_not_held_whole(monkeypatch):
    monkeypatch.setattr(_tables, "MOST_BYTES_HELD", 100_000)
    schema = pa.schema(
        {"time": pa.timestamp("s"), "symbol": _parquet.CONSTANT, "price": pa.float64()}
    )
    before, held = pa.total_allocated_bytes(), []

    def batches():
        """Each has a dictionary of its own, and the last has the earliest times."""
        for part in [*range(1, 40), 0]:
            held.append(pa.total_allocated_bytes() - before)
            ticks = list(range(part * 2000, part * 2000 + 2000))
            yield pa.record_batch([ticks, [f"S{part}"] * 2000, [it + 1 for it in ticks]], schema)

    rows = tr.run(pa.RecordBatchReader.from_batches(schema, batches()), {"x": "close"})
    assert rows["x"].to_pylist() == list(range(1, 80_001))
    assert rows["symbol"].to_pylist() == [f"S{row // 2000}" for row in range(80_000)]
    assert max(held) < 300_000  # of 1,360,000


def test_epoch_times_as_text_are_not_pruned_as_dates(tmp_path):
    table = pa.table({"time": ["1710120100", "1710120101"], "close": [1.0, 1.0]})
    pq.write_table(table, tmp_path / "A.parquet", row_group_size=1)
    shown = command("inspect", tmp_path / "A.parquet", "--start", "2024-01-01").stdout
    assert "rows       2 " in shown


def test_a_folder_has_its_linked_parts_and_those_with_no_extension(tmp_path):
    table = pa.table({"date": ["2024-01-02"], "close": [1.0]})
    for name in ("lake/symbol=A/a.parquet", "lake/symbol=B/000000_0", "far/c.parquet"):
        (tmp_path / name).parent.mkdir(parents=True)
        pq.write_table(table, tmp_path / name)
    (tmp_path / "lake/symbol=C").symlink_to("../far")
    (tmp_path / "lake/again").symlink_to(".")
    assert tr.run(tmp_path / "lake")["symbol"].to_pylist() == ["A", "B", "C"]


@pytest.mark.parametrize(("name", "mode"), [("b", 0o000), ("b", 0o444), ("b/000000_0", 0o000)])
def test_an_unreadable_part_of_a_folder_is_an_error(tmp_path, monkeypatch, name, mode):
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o755)
    os.makedirs("lake/b")
    for part in ("lake/a.parquet", "lake/b/000000_0"):
        pq.write_table(pa.table({"date": ["2024-01-02"], "close": [1.0]}), part)
    assert len(tr.run("lake")) == 2
    os.chmod(f"lake/{name}", mode)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may read anything
    try:
        with pytest.raises(tr.Error, match=r"lake/b.*Permission denied"):
            tr.run("lake")
    finally:
        os.seteuid(user)
        os.chmod(f"lake/{name}", 0o755)
