"""Unreal's CSV profiler. The captures are synthetic."""

import gzip

import pytest
from pytest import approx

import framecast
from framecast.parsers.io import cells, source
from support import run

FIRST = "EVENTS,Stat/A,FrameTime,GameThreadTime,RenderThreadTime"
LATE = ",GPUTime,AndroidCPU/CPUFreqMHzGroup0,AndroidCPU/CPUFreqMHzGroup1,AndroidCPU/ThermalStatus"
METADATA = (
    "[HasHeaderRowAtEnd],1,[platform],Android,[buildversion],CL-42,[loginid],SECRET1,"
    "[cpu],samsung|SM-S918B|Qualcomm Technologies, Inc SM8550,[targetframerate],60,"
    "[systemresolution.resx],1560,[systemresolution.resy],720,"
    '[commandline]," "C:\\Users\\SECRET2\\Game.uproject" -a="1,[buildversion],SECRET3"'
)


def rows(events=None, frame_ms=25):
    """400 frames, held up by the render thread. The late columns appear at the hundredth."""
    early, late = f",1,{frame_ms},9,{frame_ms - 1}", ",8,1800,2800,0"
    return "".join(f"{(events or {}).get(n, '')}{early}{late * (n >= 100)}\n" for n in range(400))


def capture(*args, **kwargs):
    return f"{FIRST}\n{rows(*args, **kwargs)}{FIRST}{LATE}\n{METADATA}"


@pytest.mark.parametrize(
    "saving",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: (text + "\n").replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(",", ";").encode(),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("block_bytes", [2000, 2**22])
def test_growing_rows_and_the_metadata(saved, figures, monkeypatch, caplog, saving, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(cells, "_SHORT_BYTES", 0)
    found = figures(saved(saving(capture())))
    expected = {"duration_s": 10, "time_ms": 8, "cpu_ms": 24, "cpu_mhz": 2800, "target_fps": 60}
    assert {name: found[name] for name in expected} == approx(expected)
    assert (found["build"], found["limited_by"], caplog.text) == ("CL-42", "cpu", "")
    assert "S23 Ultra" in found["device"] or "SM-S918" in found["device"]


def test_the_busiest_thread_and_the_size(saved):
    path = saved(capture())
    assert "RenderThreadTime" in run("analyze", path).prose
    assert set(framecast.convert(path).filter(metric="width")["value"]) == {1560}


@pytest.mark.parametrize("format_", ["table", "csv", "json", "html", "markdown"])
@pytest.mark.parametrize("command", ["analyze", "convert"])
def test_the_login_and_the_command_line_reach_no_output(saved, command, format_):
    result = run(command, saved(capture()), "--format", format_)
    assert result.code == 0 and "SECRET" not in result.out + result.err


@pytest.mark.parametrize(
    "text",
    [capture() + "\n" + capture(), f"{FIRST}\n{METADATA}", METADATA, capture()[:-20]],
    ids=range(4),
)
def test_nor_do_they_reach_a_message(saved, text):
    result = run("convert", saved(text), "--format", "csv")
    assert "SECRET" not in result.out + result.err


@pytest.mark.parametrize("end", [",1,2", FIRST[:12]])
def test_a_capture_that_was_cut_off(saved, figures, caplog, end):
    found = figures(saved(f"{FIRST}\n{rows()}{end}"))
    assert (found["duration_s"], found["cpu_ms"], found["device"]) == (approx(10), 24, None)
    assert "line 402 is cut off" in caplog.text


@pytest.mark.parametrize(("end", "code"), [("", 0), (",1,2", 3)])
def test_a_gate_does_not_pass_one_that_was_cut_off(saved, tmp_path, end, code):
    (budget := tmp_path / "budget.toml").write_text("version = 1\n[[limit]]\nmin_fps = 30\n")
    assert run("check", saved(f"{FIRST}\n{rows()}{end}"), "--budget", budget).code == code


def test_the_first_frame_of_a_boot_is_start_up(saved, figures):
    booted = capture().replace("\n,1,25,", "\n,1,4200,", 1)
    assert figures(saved(booted))["frame_ms_max"] == 25
    frozen = capture({7: "GC"}).replace("GC,1,25,", "GC,1,4200,")
    assert figures(saved(frozen))["frame_ms_max"] == 4200


def test_a_target_that_the_game_runs_above_is_no_cap(saved, figures):
    found = figures(saved(capture(frame_ms=10)))
    assert (found["target_fps"], found["fps_cap"], found["verdict"]) == (60, None, "smooth")


@pytest.mark.parametrize(
    ("events", "seconds"),
    [
        (
            {0: "LoadMap /Game/Maps/Town##0.1", 80: "Cmd: stat fps;GC", 200: "GC;LoadMap Boss?x=1"},
            None,
        ),
        ({0: "Level=Town", 50: "Explosion", 200: 'Cmd: say "hi;Cmd: open Boss'}, None),
        ({0: "Town", 200: "Boss/Start##5.0"} | dict.fromkeys(range(10, 100, 10), "Shot"), None),
        ({0: "Town", 100: "x" * 200_000 + " hitch", 200: "Boss"}, None),
        ({100: "Boss/Begin", 300: "Boss/End"}, {"(no scene)": 5, "Boss": 5}),
    ],
    ids=range(5),
)
def test_events_start_scenes(saved, by_scene, events, seconds):
    found = by_scene(saved(capture(events)), "duration_s")
    assert found == approx(seconds or {"Town": 5, "Boss": 5})


def test_moved_columns_keep_the_device_and_say_what_is_lost(saved, figures, caplog):
    lines = [line.split(",") for line in capture().replace("Inc ", "").splitlines()]
    moved = (",".join((cells + [""] * 24)[:24][::-1]) for cells in [lines[-2], *lines[1:]])
    found = figures(saved("\n".join(moved).encode()))
    assert "S23 Ultra" in found["device"] or "SM-S918" in found["device"]
    assert "--target-fps" in caplog.text and "SECRET" not in str(found)
