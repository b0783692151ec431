"""A rerun reads what changed, and leaves the output as a first run would."""

import json
import os
import sqlite3
import sys
import tomllib
from contextlib import closing
from importlib import import_module
from shutil import copytree

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from framecast.fleet import jobs, running
from framecast.fleet.cache import CACHE_FILE
from framecast.models.errors import InputError
from framecast.parsers.fleet_output import is_fleet_output, read_output
from promises.surface import RELEASES
from support import ROOT, refusal

VERSION_1 = RELEASES["0.1.0"] / "fleet"


def fps(lab):
    return dict(read_output(lab.out).runs["file", "fps"].iter_rows())


def test_only_new_and_changed_files_are_read(lab, monkeypatch):
    for name in "abc":
        lab.add(f"{name}.csv")
    (lab.folder / "bad.csv").write_text("nonsense")
    assert "Read 4 files and reused 0." in lab.fleet(code=3).prose
    before = lab.visible()
    assert "Read 0 files and reused 4." in lab.fleet(code=3).prose
    assert lab.visible() == before

    lab.add("b.csv", fps=60)
    lab.add("bad.csv", fps=20)
    lab.add("d.csv", fps=70, **{"Vertices Shaded / Second": 1e6})
    (lab.folder / "c.csv").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_BATCH_BYTES", 1)
        assert "Read 3 files and reused 1." in lab.fleet().prose
    assert fps(lab) == {"a.csv": 50, "b.csv": 60, "bad.csv": 20, "d.csv": 70}
    with closing(sqlite3.connect(lab.out / CACHE_FILE)) as cache:
        assert cache.execute("SELECT count(*) FROM outcomes").fetchone() == (4,)

    running.run_fleet(lab.folder, lab.root / "fresh")
    updated, fresh = read_output(lab.out), read_output(lab.root / "fresh")
    assert_frame_equal(updated.summary, fresh.summary, check_exact=True)
    for name, table in fresh.tables.each.items():
        assert_frame_equal(getattr(updated.tables, name), table, check_exact=True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps no time of the last change")
def test_a_change_that_keeps_size_and_time_is_noticed(lab):
    status = lab.add("a.csv", fps=50).stat()
    lab.fleet()
    os.utime(lab.add("a.csv", fps=60), ns=(status.st_atime_ns, status.st_mtime_ns))
    lab.fleet()
    assert fps(lab) == {"a.csv": 60}


def test_options_device_files_and_versions_are_noticed(lab, monkeypatch):
    lab.add("a.csv", fps=50, clocks=4e8)
    devices = lab.root / "lab.toml"
    options = ["--device", "Board", "--devices", devices]

    def time_ms(mhz, *more):
        devices.write_text(f'version = 1\n[[device]]\nname = "Board"\nmax_mhz = {mhz}\n')
        assert "Read 1 file " in lab.fleet(*options, *more).prose
        return read_output(lab.out).runs["time_ms"].item()

    assert [time_ms(800), time_ms(400), time_ms(400, "--fps", 25)] == [10, 20, 40]
    assert time_ms(400, "--fps", 25, "--idle-pct", 0) == 40
    monkeypatch.setattr(running, "code_digest", lambda: "a later release")
    assert time_ms(400, "--fps", 25, "--idle-pct", 0) == 40


def test_the_cache_stands_for_every_folder_that_fleet_can_import(tmp_path, monkeypatch):
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    layers = contract["contracts"][0]["layers"]
    own = next(index for index, layer in enumerate(layers) if "fleet" in layer)
    seen = {jobs.code_digest()}
    for name in ("fleet", *layers[own + 1 :]):
        package, data = import_module(f"framecast.{name}"), tmp_path / name / "deep/data.csv"
        data.parent.mkdir(parents=True)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path / name)])
        data.write_text(name)
        assert jobs.code_digest() not in seen, name
        seen.add(jobs.code_digest())


def test_the_command_and_the_function_write_the_same_output(lab):
    lab.add("known/1.csv")
    lab.add("check/2.csv", fps=40)
    pattern = "{role}/{build}.csv"
    lab.fleet("--pattern", pattern, "--device", "Quest 2", "--to", "Quest 3")
    written = lab.visible()
    (lab.out / "summary.parquet").unlink()  # or nothing would be written again
    running.run_fleet(lab.folder, lab.out, pattern=pattern, device="Quest 2", to="Quest 3")
    assert {"report.html", "predictions.parquet", "errors.parquet"} <= written.keys()
    assert lab.visible() | {"fleet.json": b""} == written | {"fleet.json": b""}


def test_stale_results_go_and_the_users_files_stay(lab):
    lab.add("known.csv")
    lab.add("check.csv")
    lab.out.mkdir()
    (lab.out / "notes.txt").write_text("mine")
    lab.fleet("--device", "Quest 2", "--to", "Quest 3", "--pattern", "{role}.csv")
    assert {"predictions.parquet", "errors.parquet"} <= lab.visible().keys()
    assert "Read 0 files" in lab.fleet("--device", "Quest 2").prose
    assert not {"predictions.parquet", "errors.parquet"} & lab.visible().keys()

    (lab.out / "predictions.parquet").write_text("mine too")
    lab.fleet("--device", "Quest 3")
    before = lab.visible()
    assert "is in the way" in lab.fleet("--device", "Quest 3", "--to", "Quest 2", code=2).err
    assert lab.visible() == before
    assert (before["notes.txt"], before["predictions.parquet"]) == (b"mine", b"mine too")


def test_a_damaged_table_is_restored_from_the_cache(lab):
    lab.add("a.csv")
    lab.fleet()
    (lab.out / "summary.parquet").write_text("oops")
    with pytest.raises(InputError, match=r"summary\.parquet: missing or damaged"):
        read_output(lab.out)
    assert "Read 0 files" in lab.fleet().prose
    assert fps(lab) == {"a.csv": 50}


@pytest.mark.parametrize(
    "damage", [(b"SQLite format", b"nothing known"), (b"fps_mean", b"fps_moan")]
)
def test_a_damaged_cache_is_rebuilt(lab, damage):
    lab.add("a.csv", fps=50)
    lab.fleet()
    cache = lab.out / CACHE_FILE
    cache.write_bytes(cache.read_bytes().replace(*damage))
    lab.add("b.csv", fps=60)
    assert "cache was damaged" in lab.fleet().err
    assert fps(lab) == {"a.csv": 50, "b.csv": 60}


def test_another_folders_results_replace_a_stored_output(lab):
    copytree(VERSION_1, lab.out)
    lab.add("a.csv")
    lab.fleet()
    assert fps(lab) == {"a.csv": 50} and "errors.parquet" not in lab.visible()
    for table in lab.out.glob("*.parquet"):
        assert pl.read_parquet_metadata(table)["framecast_format_version"] == "1"


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"version": 2}, "newer framecast"),
        ({"files": {"../captures/a.csv": [1, 1]}}, "damaged"),
        ({"files": {"..": [1, 1]}}, "damaged"),
        ({"version": "1"}, "damaged"),
    ],
)
def test_a_newer_or_damaged_manifest_is_refused(lab, change, problem):
    lab.add("a.csv")
    copytree(VERSION_1, lab.out)
    manifest = lab.out / "fleet.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    before = lab.visible()
    assert is_fleet_output(lab.out) and not is_fleet_output(lab.folder)
    with pytest.raises(InputError, match=problem):
        read_output(lab.out)
    assert problem in refusal("fleet", lab.folder, "-o", lab.out)
    assert lab.visible() == before


def test_a_run_that_reads_nothing_keeps_the_cache(lab):
    lab.add("a.csv")
    lab.fleet()
    lab.fleet("--process", "typo", code=3)
    assert "Read 0 files and reused 1." in lab.fleet().prose
