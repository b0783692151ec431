"""Commands and public functions are one thing, whatever the route to a capture."""

import inspect
import pickle
import re
import subprocess
import sys

import polars as pl
import pytest
import typer

import framecast
from framecast.api.analyze import run as analysis
from framecast.api.predict import run as prediction
from framecast.cli.app import COMMANDS, app
from support import SAMPLES, rows, run

CAPTURE, SHEET = SAMPLES / "synthetic-capture.csv", SAMPLES / "gfxbench-trex.csv"
# These choose where the output goes, or the exit code.
EXEMPT = {"format", "output", "fail_on", "help"}


def function_of(command):
    return getattr(framecast, f"run_{command}" if command in ("fleet", "record") else command)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, framecast; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "framecast" in loaded.split() and not {"polars", "numpy"} & set(loaded.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_a_functions_keywords_are_its_commands_options(command):
    help_ = run(command, "--help").out
    assert not re.search(r"<(bool|list|str|path|float|int)", help_)
    params = typer.main.get_command(app).commands[command].params
    flags = {opt for param in params for opt in param.opts if opt.startswith("--")}
    options = {flag[2:].replace("-", "_") for flag in flags}
    keywords = inspect.signature(function_of(command)).parameters
    assert options - EXEMPT <= set(keywords)
    assert {name for name, each in keywords.items() if each.kind is each.KEYWORD_ONLY} <= options


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="gpu_mz"):
        framecast.analyze(CAPTURE, gpu_mz=500)


def test_a_public_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(framecast.analyze)) is framecast.analyze


@pytest.mark.parametrize(
    "kind", [lambda t: t, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas], ids=range(3)
)
def test_a_table_in_memory_gives_what_its_file_gives(kind, tmp_path):
    def same(function, path, **options):
        table = kind(framecast.convert(path))
        found, expected = (function(each, **options) for each in (table, path))
        assert found.drop("file", strict=False).equals(expected.drop("file", strict=False))

    same(framecast.analyze, CAPTURE, device="Snapdragon 865")
    same(framecast.predict, CAPTURE, device="Snapdragon 865", to="Galaxy S23")
    same(framecast.validate, SHEET)
    same(framecast.calibrate, SHEET)
    same(framecast.timeline, SAMPLES / "pocl-steps.log")
    typed = kind(pl.DataFrame({"workload": ["a"], "device": ["Quest 2"], "fps": [40]}))
    budget = tmp_path / "budget.toml"
    budget.write_text("version = 1\n[[limit]]\nmin_fps = 60\n")
    assert framecast.check(typed, budget=budget)["verdict"].to_list() == ["fail"]
    assert framecast.diff(typed, typed).filter(quantity="fps")["change_pct"].to_list() == [0]


def test_fleet_takes_a_table_and_writes_what_the_command_writes(tmp_path):
    sheet = pl.DataFrame({"workload": ["a"], "device": ["Quest 2"], "fps": [40]})
    sheet.write_csv(tmp_path / "sheet.csv")
    assert run("fleet", tmp_path / "sheet.csv", "-o", tmp_path / "out").code == 0
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    summary = framecast.run_fleet(sheet, tmp_path / "out", fps_cap=72)
    assert summary.filter(quantity="fps")["value"].to_list() == [40]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == written
    assert "report.html" in written


def test_what_is_no_table_is_refused():
    with pytest.raises(framecast.InputError, match="expected a path"):
        framecast.analyze(object())


def test_every_route_to_a_capture_gives_the_same_notes(shared, tmp_path):
    capture = shared / "corpus/snapdragon/mi10-msaa-1080p.csv"
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(f"workload,device,file\nscene,Mi 10,{capture}\n")
    direct = set(prediction(capture, device="Mi 10").notes)
    assert "phases" in {each.code for each in direct}
    own = set(analysis(capture, device="Mi 10").tables.notes_of({"run": 0}))
    assert own <= direct and own <= set(prediction(sheet).notes)
    framecast.run_fleet(sheet, tmp_path / "out")
    stored = pl.read_parquet(tmp_path / "out/messages.parquet")
    assert set(stored["code", "message"].rows()) == {(each.code, each.text) for each in own}


@pytest.mark.parametrize("other", ["com.game", "com.other"])
def test_a_process_is_named_in_one_of_the_joined_files(tmp_path, other):
    for name, process in (("a.csv", "com.game.beta"), ("b.csv", other)):
        text = CAPTURE.read_text().splitlines()
        lines = [text[0], *(f"{process},{line.partition(',')[2]}" for line in text[1:])]
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    found = rows(
        "analyze", tmp_path / "a.csv", tmp_path / "b.csv", "--join", "--process", "com.game.beta"
    )
    assert {row["process"] for row in found} == {"com.game.beta", other}
