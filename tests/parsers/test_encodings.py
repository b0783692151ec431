"""Code pages, UTF-16 settings files, and file names that are no text."""

import os
import shutil

import polars as pl
import pytest

import framecast
from framecast.api.commands import FORMATS
from support import SAMPLES, refusal, rows, run

SHEET = (
    "workload,device,gpu_mhz,time_ms,role\n{0},Quest 2,525,8,known\n{0},Quest 2,400,10.5,check\n"
)
BUDGET = "version = 1\n[[limit]]\nmin_fps = 60\n"
DEVICE = 'version = 1\n[[device]]\nname = "Café 1"\nsoc = "Snapdragon 865"\n'


@pytest.mark.parametrize(
    ("name", "encoding"), [("Forêt €", "cp1252"), ("森林", "gbk"), ("表ソ", "cp932")]
)
@pytest.mark.parametrize("command", ["analyze", "convert", "predict", "validate"])
def test_a_code_page_is_named_and_never_guessed(saved, command, name, encoding):
    path = saved(SHEET.format(name).encode(encoding))
    message = refusal(command, path)
    assert "line 2" in message and "--encoding" in message
    assert {row["workload"] for row in rows(command, path, "--encoding", encoding)} == {name}
    assert set(getattr(framecast, command)(path, encoding=encoding)["workload"]) == {name}


@pytest.mark.parametrize("unicode", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_wins(saved, unicode):
    path = saved(SHEET.format("森林").encode(unicode))
    assert rows("convert", path, "--encoding", "cp1252")[0]["workload"] == "森林"


def test_a_wrong_or_unknown_code_page_is_named(saved):
    path = saved(SHEET.format("é").encode("cp1252"))
    assert "not gbk text. Check --encoding" in refusal("analyze", path, "--encoding", "gbk")
    for name in ("klingon", "base64"):
        assert f"--encoding {name}: no such" in refusal("analyze", path, "--encoding", name)


def test_a_sheets_captures_and_a_fleets_workers_take_the_code_page(tmp_path):
    (folder := tmp_path / "lab").mkdir()
    capture = "Process,Metric,Timestamp,TimestampRaw,Value\nForêt,FPS,0,0,30\n"
    (folder / "a.csv").write_bytes(capture.encode("cp1252"))
    (sheet := tmp_path / "sheet.csv").write_text("workload,device,file\nw,Quest 2,lab/a.csv\n")
    assert set(framecast.analyze(sheet, encoding="cp1252")["process"]) == {"Forêt"}
    # The second run must not take the first one's result from the cache.
    for encoding, name in (("cp1252", "Forêt"), ("cp1251", "Forкt")):
        assert run("fleet", folder, "-o", tmp_path / "out", "--encoding", encoding).code == 0
        assert set(pl.read_parquet(tmp_path / "out/summary.parquet")["process"]) == {name}


def test_a_compute_trace_in_a_code_page(saved):
    path = saved("name,kind,start_ns,end_ns\nflouté,kernel,0,2000000\n".encode("cp1252"))
    assert "--encoding" in refusal("timeline", path)
    assert "flouté" in framecast.timeline(path, encoding="cp1252")["name"]
    assert rows("diff", path, path, "--encoding", "cp1252")[0]["change_pct"] == 0
    link = {"chip_w": 2, "up_kb": 1, "up_mbps": 5, "wait_ms": 40}
    inputs = framecast.offload(path, encoding="cp1252", **link)
    assert inputs.filter(quantity="chip_ms")["value"].to_list() == [2]


def test_budget_and_device_files_as_powershell_writes_them(tmp_path):
    budget, devices, sheet = (tmp_path / name for name in ("b.toml", "d.toml", "s.csv"))
    budget.write_text(BUDGET, encoding="utf-16", newline="\r\n")
    devices.write_text(DEVICE, encoding="utf-16", newline="\r\n")
    sheet.write_text("workload,device,fps\nw,Café 1,61\n", encoding="utf-8")
    (row,) = rows("check", sheet, "--budget", budget, "--devices", devices)
    assert (row["device"], row["verdict"]) == ("Café 1", "pass")


@pytest.mark.parametrize("option", ["--budget", "--devices"])
def test_a_huge_settings_file_is_refused_unread(tmp_path, option):
    (budget := tmp_path / "budget.toml").write_text(BUDGET)
    with (huge := tmp_path / "huge.toml").open("wb") as stream:
        stream.truncate(17 * 2**20)
    others = () if option == "--budget" else ("--budget", budget)
    message = refusal("check", SAMPLES / "gfxbench-trex.csv", *others, option, huge)
    assert "huge.toml: larger than the limit of 16 MiB" in message


@pytest.mark.parametrize("format_", [each for each in FORMATS if each != "junit"])
def test_a_file_name_that_is_not_utf8(tmp_path, monkeypatch, format_):
    monkeypatch.chdir(tmp_path)  # a long path would wrap
    path = shutil.copy(SAMPLES / "synthetic-capture.csv", os.fsdecode(b"caf\xe9.csv"))
    output = tmp_path / "output"
    assert run("analyze", path, "--format", format_, "-o", output).code == 0
    shown = pl.read_parquet(output)["file"][0] if format_ == "parquet" else output.read_bytes()
    assert r"caf\udce9.csv" in (
        shown if isinstance(shown, str) else shown.decode("latin-1")
    ).replace("\\\\", "\\")
