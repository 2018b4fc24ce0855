"""Compressed files and zip archives are read whole, or refused with their name and the cause."""

import bz2
import gzip
import io
import lzma
import os
import random
import subprocess
import sys
import zipfile

import pyarrow
import pytest
from harness import tickrank
from test_file_layouts import AT, read
from test_file_reading import SCALAR, closes, refusal

COUNT = 20000
TEXT = "time,price\n" + "".join(f"{1710426600 + i},{i}\n" for i in range(COUNT))
DATA = TEXT.encode()
ROWS = [(AT + i * 10**9, "X", i) for i in range(COUNT)]
ONE_BAR = "date,close\n2024-03-14,12345\n"
PACKERS = {
    "gz": gzip.compress,
    "zst": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
    "xz": lzma.compress,
    "bz2": bz2.compress,
}


class Unseekable(io.BytesIO):
    """zipfile then writes each member's size and checksum after its data, as Java and macOS do."""

    def seek(self, *_):
        raise OSError


def zipped(members, method=zipfile.ZIP_DEFLATED, zip64=False, into=io.BytesIO):
    out = into()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in members.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(data if isinstance(data, bytes) else data.encode())
    return out.getvalue()


def saved(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return tmp_path / name


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at:][1:]


@pytest.mark.parametrize("extension", PACKERS)
def test_a_compressed_file_is_read_whole_or_refused(tmp_path, extension):
    first, second = PACKERS[extension](DATA[:999]), PACKERS[extension](DATA[999:])
    packed, name = first + second, f"X.csv.{extension}"
    path = saved(tmp_path, name, packed)
    assert read(path, fields=["close"]) == ROWS
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        piped = tickrank("run", "-", *SCALAR, "--symbol=X", stdin=cat.stdout)
    assert piped.stdout == tickrank("run", path, *SCALAR).stdout
    for length in [len(first) - 1, len(first) + 2, len(packed) // 2, len(packed) - 1]:
        said = refusal(saved(tmp_path, name, packed[:length]), "--skip-bad")
        assert name in said and "cut off" in said
    said = refusal(saved(tmp_path, name, first + flipped(second, 0)), "--skip-bad")
    assert name in said and "damaged" in said


@pytest.mark.parametrize(("extension", "at"), [("gz", -8), ("gz", -4), ("xz", -28), ("bz2", 10)])
def test_a_wrong_checksum_or_length_is_refused(tmp_path, extension, at):
    path = saved(tmp_path, f"X.csv.{extension}", flipped(PACKERS[extension](DATA), at))
    assert "damaged" in refusal(path, "--skip-bad")


def test_gzip_may_be_padded_with_zeros(tmp_path):
    packed = b"".join(gzip.compress(part) + bytes(700) for part in (DATA[:999], DATA[999:]))
    assert read(saved(tmp_path, "X.csv.gz", packed), fields=["close"]) == ROWS


@pytest.mark.parametrize("into", [io.BytesIO, Unseekable])
@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_is_read_whole_or_refused(tmp_path, method, zip64, into):
    noise = random.Random(1).randbytes(150000) + b"PK\3\4" + bytes(26)
    members = {"in/": "", "in/noise.bin": noise, "in/X.csv": DATA, "in/empty.csv": ""}
    packed = zipped(members, method, zip64, into)
    assert read(saved(tmp_path, "a.zip", packed), fields=["close"]) == ROWS
    assert "a.zip: the zip archive is cut off" in refusal(saved(tmp_path, "a.zip", packed[:-5]))


@pytest.mark.parametrize("into", [io.BytesIO, Unseekable])
def test_a_zip_member_is_checked(tmp_path, into):
    packed = zipped({"X.csv": ONE_BAR}, zipfile.ZIP_STORED, into=into)
    said = refusal(saved(tmp_path, "a.zip", packed.replace(b"12345", b"12346")))
    assert "a.zip/X.csv: " in said and "damaged" in said


def test_a_member_that_its_header_calls_empty_is_not_passed_over(tmp_path):
    packed = bytearray(zipped({"X.csv": ONE_BAR, "Y.csv": ONE_BAR}))
    packed[14:26] = bytes(12)
    assert "a.zip/X.csv: the zip archive is cut off" in refusal(saved(tmp_path, "a.zip", packed))


@pytest.mark.parametrize(("at", "value", "cause"), [(6, 1, "encrypted"), (8, 9, "method")])
def test_a_zip_that_cannot_be_unpacked_says_why(tmp_path, at, value, cause):
    packed = bytearray(zipped({"X.csv": ONE_BAR}))
    packed[at] = packed[packed.index(b"PK\1\2") + at + 2] = value
    said = refusal(saved(tmp_path, "a.zip", packed))
    assert "a.zip" in said and cause in said


def test_a_member_may_be_compressed_and_encoded(tmp_path):
    members = {"X.csv.gz": gzip.compress(TEXT.replace("\n", "\r").encode("utf-16"))}
    assert read(saved(tmp_path, "a.zip", zipped(members)), fields=["close"]) == ROWS


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_names_do_not_depend_on_the_locale(tmp_path, locale):
    """Python, unlike the command, takes up the locale of its environment."""
    names = ["Nestle\u0301", "Nestl\u00e9", "平安"]
    path = saved(tmp_path, "a.zip", zipped({f"{name}.csv": ONE_BAR for name in names}))
    assert [row[1] for row in read(path)] == names
    code = f"import tickrank; print(ascii(tickrank.run('{path}')['symbol'].to_pylist()))"
    said = subprocess.check_output(
        [sys.executable, "-c", code], env={**os.environ, "LC_ALL": locale}
    )
    assert said.decode().strip() == ascii(names)


def test_a_zip_of_thousands_of_members(tmp_path):
    members = {f"S{i:04}.csv": f"date,close\n2024-03-14,{i}\n" for i in range(3000)}
    assert closes(saved(tmp_path, "a.zip", zipped(members))) == list(range(3000))


def test_a_workbook_is_refused_alone_and_skipped_in_a_folder(tmp_path):
    saved(tmp_path, "X.csv", ONE_BAR.encode())
    book = saved(tmp_path, "b.xlsx", zipped({"Y.csv": ONE_BAR, "[Content_Types].xml": ""}))
    assert "save its table as CSV" in refusal(book)
    assert closes(tmp_path) == [12345]


def test_only_a_file_that_needs_libarchive_loads_it(tmp_path):
    def loads(name, data):
        path = saved(tmp_path, name, data)
        return "libarchive" in tickrank("run", path, *SCALAR, env={"LD_DEBUG": "files"}).stderr

    data = ONE_BAR.encode()
    assert not loads("X.csv", data) and not loads("X.gz", gzip.compress(data))
    assert loads("X.xz", lzma.compress(data))
