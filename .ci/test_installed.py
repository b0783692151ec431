"""The main commands as processes of another Python, whose command is in $FRAMECAST_PYTHON.

That is the one with the lowest allowed dependencies (.ci/run), or Windows' (.ci/windows).
"""

import json
import os
import shlex
import shutil
import subprocess

import pytest
import xlsxwriter

from support import ROOT, SAMPLES
from traces import fences, trace

PYTHON = shlex.split(os.environ["FRAMECAST_PYTHON"])
ON_WINDOWS = PYTHON[-1].endswith(".exe")
CAPTURE = ("capture.csv", "--device", "Snapdragon 865")


def python(*args, code=0, stdin=b""):
    done = subprocess.run([*PYTHON, *map(str, args)], input=stdin, capture_output=True, timeout=300)
    assert done.returncode == code, done.stderr.decode(errors="replace")
    assert b"Traceback" not in done.stderr and b"Warning" not in done.stderr
    return done.stdout


def framecast(*args, **how):
    return python("-m", "framecast.cli", *args, **how)


def rows(*args, **how):
    return json.loads(framecast(*args, "--format", "json", **how))


def values(quantity, *args, **how):
    return [row["value"] for row in rows("analyze", *args, **how) if row["quantity"] == quantity]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The samples, and a fleet of two captures with a picture among them."""
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "lab/Snapdragon 865").mkdir(parents=True)
    for name in ("capture.csv", "lab/Snapdragon 865/forêt.csv", "lab/Snapdragon 865/town.csv"):
        shutil.copy(SAMPLES / "synthetic-capture.csv", tmp_path / name)
    for name in ("shot.png", "lab/Snapdragon 865/other.png", "Adreno 7 notes.txt"):
        (tmp_path / name).write_bytes(b"\x89PNG")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_analyze_a_workbook_a_perfetto_trace_a_log_and_a_recording(folder):
    with xlsxwriter.Workbook(folder / "runs.xlsx") as book:
        page = book.add_worksheet()
        page.write_row("B2", ["workload", "device", "fps", "gpu_mhz", "util_alu"])
        page.write_row("B3", ["forêt", "Quest 2", 60])
        page.write_row("B4", ["town", "Quest 2", 45])
        page.merge_range("E3:E4", 400)
        page.write("F3", 0.45, book.add_format({"num_format": "0%"}))
    found = [(r["fps"], r["gpu_mhz"], r["util_alu"]) for r in rows("convert", "runs.xlsx")]
    assert found == [(60, 400, 0.45), (45, 400, None)]
    (folder / "frames.pftrace").write_bytes(trace(*fences(range(0, 12_000, 20))))
    shutil.copy(ROOT / "tests/parsers/recording/version1.zip", folder)
    fps = values("fps", "frames.pftrace", "runs.xlsx", "synthetic-headset.log", "version1.zip")
    assert fps[:3] == pytest.approx([50, 60, 45]) and len(fps) >= 5


def test_convert_and_read_again_from_a_pipe():
    table = framecast("convert", "capture.csv", "--format", "parquet")
    assert values("fps", "-", "--end", 10, stdin=table) == pytest.approx([60], rel=0.02)


def test_predict_for_a_pattern_that_a_file_matches_too():
    said = framecast("predict", *CAPTURE, "--to", "Adreno 7*", "--target-fps", 60)
    assert b"Adreno 730" in said and b"Adreno 750" in said


def test_validate_and_calibrate(folder):
    assert b"Mean error" in framecast("validate", "gfxbench-trex.csv", "--split", "leave-one-out")
    framecast("calibrate", "gfxbench-trex.csv", "-o", "fit.toml")
    assert rows("devices", "Galaxy S23", "--devices", "fit.toml")[0]["gpu"] == "Adreno 740"


def test_gates_set_the_exit_code(folder):
    framecast("check", *CAPTURE, "--fps-cap", 60, "--budget", "budget.toml", "-o", "junit.xml")
    assert "<testcase" in (folder / "junit.xml").read_text("utf-8")
    (folder / "hard.toml").write_text("version = 1\n[[limit]]\nmin_fps = 90\n")
    framecast("check", *CAPTURE, "--budget", "hard.toml", code=1)
    windows = ("--before-window", "0:10", "--after-window", "14:40")
    framecast("diff", "capture.csv", *CAPTURE, *windows, "--max-regression", 5, code=1)
    framecast("analyze", "absent.csv", code=2)


def test_a_page_with_charts(folder):
    framecast("analyze", *CAPTURE, "-o", "forêt.html")
    assert "plotly.js" in (folder / "forêt.html").read_text("utf-8")


def test_tiers_and_trend(folder):
    asked = ("--target-fps", 60, "--to-file", "players.csv", "--lookup", "tiers.json")
    framecast("tiers", "presets.csv", *asked)
    assert json.loads((folder / "tiers.json").read_bytes())
    assert len({row["build"] for row in rows("trend", "nightly.csv", "--by", "build")}) > 2


def test_timeline():
    assert rows("timeline", "pocl-steps.log")


def fleet(*more):
    pattern = ("--pattern", "{device}/{workload}.csv", "--exclude", "*.png")
    return rows("fleet", "lab", "-o", "out", *pattern, *more)


def test_fleet_with_two_workers_and_a_rerun(folder):
    assert {row["workload"] for row in fleet("--jobs", 2)} == {"forêt", "town"}
    (folder / "lab/Snapdragon 865/town.csv").unlink()
    assert {row["workload"] for row in fleet("--to", "Galaxy S23")} == {"forêt"}


@pytest.mark.skipif(ON_WINDOWS, reason="Dask is not installed there")
def test_fleet_on_a_dask_cluster():
    program = (
        "import distributed, framecast, polars\n"
        "with distributed.LocalCluster(n_workers=1, processes=False, protocol='tcp://',\n"
        "        host='127.0.0.1', dashboard_address='127.0.0.1:0') as cluster:\n"
        "    address = cluster.scheduler_address\n"
        "    framecast.run_fleet('lab', 'out', exclude='*.png', scheduler=address)\n"
        "print(polars.read_parquet('out/runs.parquet').height)"
    )
    assert python("-c", program).split() == [b"2"]


@pytest.mark.parametrize(
    ("args", "code"),
    [
        (("convert", "capture.csv", "--format", "jsonl"), 0),
        (("analyze", "synthetic-headset.log", "--follow"), 0),
        (("check", *CAPTURE, "--budget", "hard.toml"), 1),
    ],
)
def test_a_closed_pipe_ends_quietly(folder, args, code):
    (folder / "hard.toml").write_text("version = 1\n[[limit]]\nmin_fps = 90\n")
    program = (
        "import subprocess as s, sys\n"
        "command = [sys.executable, '-m', 'framecast.cli', *sys.argv[1:]]\n"
        "child = s.Popen(command, stdout=s.PIPE, stderr=s.PIPE)\n"
        "child.stdout.close()\n"
        "sys.stdout.buffer.write(child.stderr.read())\n"
        "sys.exit(child.wait())"
    )
    said = python("-c", program, *args, code=code).splitlines()
    assert all(line.startswith((b"warning:", b"failed:")) for line in said)


@pytest.mark.skipif(not ON_WINDOWS, reason="other shells expand wildcards themselves")
def test_wildcards_and_backslashes_in_cmd(folder):
    line = r'-m framecast.cli analyze "lab\Snapdragon 865\*.csv" --format json > found.json'
    (folder / "run.bat").write_text(f'@"%1" {line}\r\n')
    python(
        "-c",
        "import subprocess, sys; subprocess.check_call(['cmd', '/c', 'run.bat', sys.executable])",
    )
    files = {row["file"] for row in json.loads((folder / "found.json").read_bytes())}
    assert files == {rf"lab\Snapdragon 865\{name}.csv" for name in ("forêt", "town")}
