"""`framecast predict` as people run it."""

import pytest
from models.predict.helpers import PHONE, write
from pytest import approx

from support import SAMPLES, refusal, rows, run

CAPTURE = SAMPLES / "synthetic-capture.csv"
SWEEP = f"workload,device,gpu_mhz,time_ms{{}}\na,{PHONE},587,10{{}}\na,{PHONE},300,11{{}}\n"


@pytest.fixture
def sheet(tmp_path):
    return write(tmp_path, "s.csv", f"workload,device,time_ms,build\ngame,{PHONE},10,b7\n")


def time_row(*args, **kwargs):
    (row,) = (row for row in rows("predict", *args, **kwargs) if row["quantity"] == "time_ms")
    return row


def test_the_columns_and_labels(sheet):
    row = time_row(sheet, "--to", "adreno (tm) 740", "--pixel-scale", "2")
    assert list(row)[:16] == [
        *("file", "workload", "source_device", "device", "gpu_mhz", "mem_gbs", "pixel_scale"),
        *("model", "quantity", "unit", "predicted", "low", "high", "bottleneck", "holds", "basis"),
    ]
    names = ("source_device", "device", "gpu_mhz", "mem_gbs", "pixel_scale", "unit", "build")
    assert [row[name] for name in names] == [PHONE, "Adreno 740", 680, 67.2, 2, "ms", "b7"]


def test_a_sheet_without_roles_uses_every_run(tmp_path):
    every = write(tmp_path, "a.csv", SWEEP.format("", "", ""))
    first = write(tmp_path, "b.csv", SWEEP.format(",role", ",known", ",check"))
    assert time_row(every, "--to-mhz", "300")["predicted"] == approx(11, rel=0.04)
    assert time_row(first, "--to-mhz", "300")["predicted"] > 18


@pytest.mark.parametrize(
    ("encoding", "options"),
    [("ascii", []), ("utf-8", ["--model", "gflops"]), ("utf-8", ["--solve", "pixel-scale"])],
)
def test_which_phones_hold_60_fps(encoding, options):
    asked = ("predict", CAPTURE, "--device", PHONE, "--to", "all", "--target-fps", 60, *options)
    result = run(*asked, encoding=encoding)
    holding = sum(row["holds"] == "yes" and row["quantity"] == "fps" for row in rows(*asked))
    assert f"{holding} of " in result.out.split("\n\n")[0]
    assert max(map(len, result.out.splitlines())) <= 80
    assert "\\" not in result.out
    assert "…" not in result.out


def test_the_chart_shows_which_side_of_the_target_a_range_lies(sheet):
    asked = ("--to", "Adreno 750", "--to", "Adreno 610", "--target-fps", 60)
    lines = run("predict", sheet, *asked, encoding="ascii").out.splitlines()
    fast, slow = (next(x for x in lines if x.startswith(f"Adreno {n}")) for n in (750, 610))
    assert fast.index("o]") > fast.index("[       |")
    assert slow.index("o", 12) < slow.index("|       ]")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "100 FPS"),
        # (0.99 x 16.7 / 10) ** (1 / 0.65), where the chip sustains 0.99
        (["--target-fps", "60", "--solve", "pixel-scale"], "2.16"),
        (["--target-fps", "120", "--to", "Adreno 660"], "undecided"),
        (["--to", "Adreno 621"], "No prediction"),
        (["--sweep"], "clock"),
        (["--to", "all", "--target-fps", "60", "--fps-cap", "30"], "--to-fps-cap"),
    ],
)
def test_the_first_paragraph_answers(sheet, options, said):
    assert said in " ".join(run("predict", sheet, *options).out.split("\n\n")[0].split())


def test_a_capture_needs_a_device_only_for_another_one():
    assert time_row(CAPTURE, "--pixel-scale", "0.5")["predicted"] > 0
    assert "--device" in refusal("predict", CAPTURE, "--to", "Quest 3")


def test_a_capture_with_no_fps_names_the_option(shared):
    log = shared / "corpus" / "quest" / "quest2-beatsaber.counters.log"
    assert "--fps" in refusal("predict", log, "--device", "Quest 2")


def test_names_stay_text(tmp_path):
    sheet = write(tmp_path, "s.csv", "workload,device,fps\n[bold]x,\x1b[31mred,50\n")
    assert run("predict", sheet).prose.startswith("[bold]x on \\x1b[31mred")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--to", "Adreno 6500"], "Did you mean"),
        (["--scale", "shadows=2"], "texture"),
        (["--scale", "texture"], "texture=0.5"),
        (["--scale", "texture=0"], "--scale texture"),
        (["--scale", "texture=nan"], "--scale texture"),
        (["--fp16", "50"], "0 to 1"),
        (["--solve", "gpu-mhz"], "--target-fps"),
        (["--sweep", "--to-mhz", "300"], "--to-mhz"),
        (["--pixel-scale", "1e300"], "--pixel-scale"),
    ],
)
def test_bad_options_are_refused(sheet, options, said):
    assert said in refusal("predict", sheet, *options)
