"""Input that can be used but was probably not meant, and answers that could mislead."""

import polars as pl
import pytest
from models.predict.helpers import PHONE, one, predicted, validated, value, width, write

from support import refusal, rows, run

RUN = {"gpu_mhz": 587.0, "time_ms": 10.0}
CAPPED = {"gpu_mhz": 587.0, "fps": 59.5, "fps_cap": 60.0}
LOADS = {
    "util_alu": 0.7,
    "util_efu": 0.1,
    "util_texture": 0.3,
    "util_geometry": 0.1,
    "util_memory": 0.3,
}


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ({"mem_gbs": 440.0}, "GB/s"),
        ({"width": 1920.0}, "height"),
        ({"fps": 90.0, "fps_cap": 60.0}, "fps_cap"),
        ({"fps": 200.0}, "longer"),
        ({"fps": 30.0, "time_ms": None, "cycles_per_frame": 4e6}, "--gpu-mhz"),
    ],
)
def test_a_slip_is_named_with_its_line(slip, said, caplog):
    predicted(RUN | slip)
    validated(RUN | {"time_ms": 11.0}, RUN | slip | {"role": "check"})
    first, second = (message for message in caplog.messages if said in message)
    assert first.endswith("game (line 2)")
    assert second.endswith("game (line 3)")


@pytest.mark.parametrize(
    ("command", "column", "figure"),
    [("predict", "gpu_mhz", 0.587), ("validate", "gpu_mhz", 587e6), ("predict", "mem_gbs", 44000)],
)
def test_a_figure_in_the_wrong_unit_is_named_once(tmp_path, command, column, figure):
    text = f"workload,device,time_ms,{column}\ngame,{PHONE},10,{figure}\ngame,Quest 3,5,\n"
    warned = run(command, write(tmp_path, "a.csv", text)).err.splitlines()
    (line,) = (each for each in warned if column in each)
    assert "line 2" in line


def test_plausible_runs_get_no_warning(caplog):
    predicted(RUN | {"gpu_mhz": 150.0, "mem_gbs": 3.0, "fps": 61.0, "fps_cap": 60.0})
    predicted(RUN | {"device": "Lab phone"}, to_mhz=300)
    assert not caplog.messages


def test_a_misspelt_known_device_gets_a_suggestion(caplog):
    typo = RUN | {"device": "Snapdragn 865"}
    predicted(typo, to=("Adreno 740",))
    validated(typo, {"device": "Adreno 740", "time_ms": 5.0, "role": "check"})
    assert sum("Did you mean Snapdragon 865" in message for message in caplog.messages) == 2
    assert caplog.messages[-1].endswith("game (line 3)")


def test_an_unknown_device_for_gfxbench_results_is_refused(tmp_path):
    trex = write(tmp_path, "trex.txt", "1080p T-Rex Offscreen: 160 Fps\n")
    assert "Did you mean Adreno 320" in refusal(
        "predict", trex, "--device", "Adreno 3200", "--to", PHONE
    )
    both = write(tmp_path, "both.txt", trex.read_text() + "1080p Manhattan Offscreen: 61 Fps\n")
    found = pl.DataFrame(rows("predict", both, "--device", "My Mali", "--to", PHONE))
    assert value(found, "fps", workload="gl_trex_off") == pytest.approx(290, rel=0.1)


def test_a_checked_copy_of_a_known_run_is_pointed_out(caplog):
    validated(RUN, RUN | {"role": "check"}, RUN | {"role": "check", "time_ms": 10.1})
    assert [m for m in caplog.messages if "flatters" in m and m.endswith("game (line 3)")]


@pytest.mark.parametrize("kept", [(), ("util_alu",), ("util_memory",)])
def test_missing_counters_widen_the_range_on_another_gpu(kept):
    fewer = RUN | {name: LOADS[name] for name in kept}
    to = ("Adreno 530", "Adreno 640", "Adreno 740")
    wide, narrow = (predicted(each, to=to) for each in (fewer, RUN | LOADS))
    assert all(width(wide, device=each) > width(narrow, device=each) for each in to)


def test_a_missing_memory_load_widens_the_range_at_another_clock():
    fewer = RUN | LOADS | {"util_memory": None}
    assert width(predicted(fewer, to_mhz=300)) > width(predicted(RUN | LOADS, to_mhz=300))


def test_a_phone_seen_at_its_cap_holds_it_until_more_is_asked():
    def holds(**targets):
        return one(predicted(CAPPED, **{"target_fps": 60} | targets), "fps")["holds"]

    assert holds() == holds(pixel_scale=0.99) == "yes"
    assert holds(pixel_scale=1.01) == holds(to_mhz=580) == "undecided"
    assert holds(to_fps_cap=90, target_fps=90) == "undecided"


@pytest.mark.parametrize("options", ["--sweep", "--target-fps 60 --solve gpu-mhz"])
def test_a_device_with_no_known_clock_is_predicted_once(tmp_path, options):
    sheet = write(tmp_path, "s.csv", "workload,device,time_ms\ngame,Lab,5\n")
    assert value(pl.DataFrame(rows("predict", sheet, *options.split()))) == pytest.approx(5)
    assert "unknown" in run("predict", sheet, *options.split()).out
