"""`-o` never replaces a file that the command read."""

import io
import shutil

import polars as pl
import pytest

from framecast.cli.output import write
from support import SAMPLES, refusal, run

PHONE = ("--device", "Snapdragon 865")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(SAMPLES / "synthetic-capture.csv", tmp_path / "a.csv")
    shutil.copy(SAMPLES / "budget.toml", tmp_path)
    (tmp_path / "sheet.csv").write_text("workload,device,file\ngame,Snapdragon 865,a.csv\n")
    (tmp_path / "trace.csv").write_text("kind,start_us,end_us\nkernel,0,5\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("analyze", "a.csv"), "a.csv"),
        (("convert", "a.csv"), "a.csv"),
        (("diff", "a.csv", "a.csv"), "a.csv"),
        (("predict", "sheet.csv"), "sheet.csv"),
        (("predict", "sheet.csv"), "a.csv"),
        (("timeline", "trace.csv"), "trace.csv"),
        (("check", "a.csv", *PHONE, "--budget", "budget.toml", "--format", "csv"), "budget.toml"),
    ],
)
def test_an_input_is_kept(folder, command, name):
    before = (folder / name).read_bytes()
    assert "would replace an input" in refusal(*command, "-o", folder / name)
    assert (folder / name).read_bytes() == before


def test_a_file_that_another_command_read_is_replaced(folder):
    assert run("timeline", "trace.csv").code == 0
    assert run("analyze", "a.csv", "-o", "trace.csv").code == 0
    assert "cycles_per_frame" in (folder / "trace.csv").read_text()


@pytest.mark.parametrize("length", [0, 1, 10_001])
def test_a_long_table_is_written_as_one(length):
    table = pl.DataFrame({"row": pl.int_range(length, eager=True)})
    wholes = {
        "csv": table.write_csv(),
        "json": table.write_json() + "\n",
        "jsonl": table.write_ndjson(),
    }
    for format_, whole in wholes.items():
        write(table, format_, stream := io.BytesIO())
        assert stream.getvalue().decode() == whole
