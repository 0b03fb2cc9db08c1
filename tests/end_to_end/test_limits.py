"""Past each limit the refusal is clear, and fits in little memory and processor time."""

import gzip
import json
import sys
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from kinfold import limits
from tests.end_to_end.test_process import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

CAPS = (
    "import os, resource\n"
    "os.environ |= {'POLARS_MAX_THREADS': '2', 'OPENBLAS_NUM_THREADS': '1'}\n"  # each has its own buffers
    "resource.setrlimit(resource.RLIMIT_DATA, (2**30,) * 2)\n"
    "resource.setrlimit(resource.RLIMIT_CPU, (30,) * 2)"
)
ROWS = "a,b\n" + "1.5,2\n2.5,3\n" * 20
INSPECT, LOAD = ("inspect", "input"), ("rename", "input")


def text(make):
    return lambda path: path.write_bytes(gzip.compress(make().encode(), 1))


def archive(member, declared, content=b"", method=zipfile.ZIP_DEFLATED):
    """A zip whose directory declares a size. Nothing may be unpacked before that is checked."""

    def write(path):
        with zipfile.ZipFile(path, "w", method) as file:
            for name in {"model.json", member}:
                file.writestr(name, content)
            file.getinfo(member).file_size = declared

    return write


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["a", 1, 2])
        sheet.write("BZ1048576", "stray")


def unshared_keys():
    return "".join(json.dumps({f"key {row % 9000}": 1}) + "\n" for row in range(9000))


CASES = {
    "columns": (text(lambda: "1," * limits.MAX_COLUMNS + "1\n"), INSPECT, "the limit is 10,000"),
    "cell": (text(lambda: ROWS + "1," + "x" * (limits.MAX_CELL_CHARACTERS + 1)), INSPECT, "over 1,000,000"),
    "line": (text(lambda: "x" * (limits.MAX_LINE_CHARACTERS + 2**22)), INSPECT, "a line of over"),
    "long row": (text(lambda: ROWS + "1,2\n" * 20_000 + "," * 5000 + "x\n"), INSPECT, "Row 20,042 of"),
    "keys": (text(unshared_keys), INSPECT, "9,000 different keys"),
    "far cell": (far_cell, INSPECT, "reaches to BZ1048576"),
    "workbook": (archive("xl/x.xml", limits.MAX_UNPACKED_WORKBOOK_BYTES + 1), INSPECT, "unpacks to over"),
    "model": (archive("a/b.npy", limits.MAX_UNPACKED_MODEL_BYTES + 1), LOAD, "the limit is 1,024 MB"),
    "model's JSON": (archive("model.json", limits.MAX_MODEL_JSON_BYTES + 1), LOAD, "the limit is 128 MB"),
    "understated": (archive("model.json", 9, bytes(2**20), zipfile.ZIP_BZIP2), LOAD, "packed by a method"),
    "k": (text(lambda: ROWS), ("fit", "input", "-k", str(limits.MAX_TABLE_K + 1)), "from 1 to 1,000"),
}


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit_the_refusal_is_one_line(tmp_path, case):
    write, command, expected = CASES[case]
    write(tmp_path / "input")
    done = run(tmp_path, *command, setup=CAPS, text=True)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert expected in line


def test_a_category_of_endless_levels_stays_narrow_under_the_same_caps(tmp_path):
    (tmp_path / "input").write_text("a,code\n" + "".join(f"{row % 9}.5,c{row}\n" for row in range(100_000)))
    done = run(tmp_path, *INSPECT, "--type", "code=category", "--json", setup=CAPS)
    assert "one-hot on 48 levels" in json.loads(done.stdout)["columns"][1]["treatment"]


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            assert f"| {value >> 20:,} MiB" in page if "BYTES" in name else f"| {value:,} " in page, name
