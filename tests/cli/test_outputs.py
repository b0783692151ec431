"""An output destroys no input, and is written whole or not at all."""

import io
import os
import shutil
import signal
import subprocess
import sys

import polars as pl
import pytest

import framecast
from framecast.api.formats import write_rows as write
from support import COMMAND, SAMPLES, refusal, run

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
        (("convert", "sheet.csv"), "a.csv"),
        (("timeline", "trace.csv"), "trace.csv"),
        (("check", "a.csv", *PHONE, "--budget", "budget.toml", "--format", "csv"), "budget.toml"),
    ],
)
def test_an_input_is_kept(folder, command, name):
    before = (folder / name).read_bytes()
    assert "would replace an input" in refusal(*command, "-o", folder / name)
    assert (folder / name).read_bytes() == before


@pytest.mark.parametrize(("cell", "name"), [("a.csv;b.csv", "b.csv"), ("take", "take/gpu.jsonl")])
def test_convert_keeps_whatever_a_sheet_elsewhere_names(folder, cell, name):
    (folder / "lab/take").mkdir(parents=True)
    (folder / "lab" / name).write_text("kept")
    (folder / "lab/sheet.csv").write_text(f'workload,device,file\ngame,Quest 2,"{cell}"\n')
    refusal("convert", "lab/sheet.csv", "-o", f"lab/{name}")
    assert (folder / "lab" / name).read_text() == "kept"
    assert [run("convert", "lab/sheet.csv", "-o", "lab/new.csv").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "command", [("analyze", "-", "-o", "a.csv"), ("timeline", "-", "--export", "trace.csv")]
)
def test_a_file_behind_standard_input_is_kept(folder, command):
    before = (folder / command[-1]).read_bytes()
    with (folder / command[-1]).open("rb") as stream:
        done = subprocess.run([*COMMAND, *command], stdin=stream, capture_output=True)
    assert done.returncode == 2 and b"input" in done.stderr
    assert (folder / command[-1]).read_bytes() == before


def test_a_function_keeps_a_capture_that_its_sheet_names(folder):
    shutil.copy("a.csv", "a.json")
    (folder / "presets.csv").write_text("workload,preset,device,file\nw,low,Mi 10,a.json\n")
    with pytest.raises(framecast.InputError, match="input"):
        framecast.tiers("presets.csv", 30, to="Mi 10", lookup="a.json")
    assert (folder / "a.json").read_bytes() == (folder / "a.csv").read_bytes()


def test_a_gate_keeps_a_fleets_tables_and_may_write_beside_them():
    assert run("fleet", "sheet.csv", "-o", "out").code == 0
    check = ("check", "out", "--budget", "budget.toml", "-o")
    refusal(*check, "out/series.parquet")
    assert 2 not in [run(*check, "out/budget.xml").code for _ in range(2)]


def test_two_outputs_cannot_share_a_name(folder):
    refusal("timeline", "trace.csv", "--export", "new.json", "-o", folder / "new.json")
    assert not (folder / "new.json").exists()


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(folder, mode):
    (folder / "rows.json").touch()
    assert run("fleet", "sheet.csv", "-o", "out").code == 0
    paths = [folder / "rows.json", folder / "out/summary.parquet"]
    for path in paths:
        path.chmod(mode)
    before = [path.stat().st_ino for path in paths]
    assert run("analyze", "a.csv", "-o", "rows.json").code == 0
    assert run("fleet", "sheet.csv", "-o", "out", "--end", 10).code == 0
    assert not {path.stat().st_ino for path in paths} & set(before)
    assert [path.stat().st_mode & 0o777 for path in paths] == [mode, mode]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_old_file_and_nothing_else(folder, number):
    (folder / "rows.csv").write_text("old")
    before = sorted(folder.iterdir())
    program = (
        "import os, pathlib, signal, time; from framecast.api.files import replacing\n"
        f"signal.signal({number:d}, signal.SIG_DFL)\n"
        "with replacing(pathlib.Path('rows.csv')) as stream:\n"
        f"    stream.write(b'new'); os.kill(os.getpid(), {number:d}); time.sleep(60)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -number
    assert (sorted(folder.iterdir()), (folder / "rows.csv").read_text()) == (before, "old")


@pytest.mark.parametrize(
    ("format_", "unbuffered"), [("csv", "1"), ("markdown", "1"), ("parquet", "1"), ("table", "")]
)
def test_redirected_output_that_is_cut_off_is_an_error(folder, format_, unbuffered):
    """A limit on a file's size fails a write as a full disk does: after part of it is written."""
    limited = ("sh", "-c", 'ulimit -f 1; exec "$@" >cut', "sh")
    command = [*limited, *COMMAND, "devices", "Galaxy S2*", "--format", format_]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (folder / "cut").stat().st_size in (512, 1024)
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1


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
