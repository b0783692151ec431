"""The one reader of tables: its records, `--column`, and what a table may be saved as."""

import json

import pandas as pd
import polars as pl
import pytest
from pytest import approx

from framecast.parsers.tables.records import RECORDS, Record
from support import refusal, rows, run

FRAMES = pl.DataFrame({"frame_ms": [10.0] * 200 + [20.0] * 100, "level": [1] * 200 + [2] * 100})


def csv(header, *lines):
    return "\n".join([header, *lines, ""])


@pytest.mark.parametrize(
    "how", ["csv", "json", "ndjson", "parquet", "ipc", "excel", "polars", "pandas"]
)
@pytest.mark.parametrize("column", [{}, {"frame_ms": "dt", "scene": "where"}])
def test_a_table_of_any_kind(tmp_path, by_scene, how, column):
    table = FRAMES.rename({"frame_ms": "dt", "level": "where"}) if column else FRAMES
    given = {"polars": table, "pandas": pd.DataFrame(table.to_dict(as_series=False))}.get(how)
    if given is None:
        getattr(table, f"write_{how}")(given := tmp_path / "frames.xlsx")
    assert by_scene(given, column=column) == approx({"1": 100, "2": 50})


def test_a_further_format_is_one_record(saved, figures, monkeypatch):
    columns = {"frame_ms": ["Tick (us)"], "cpu_ms": ["Worker#:us"], "power_w": ["I (mA) * U (V)"]}
    monkeypatch.setitem(RECORDS, "Engine", Record("Engine", [["Tick (us)"]], columns=columns))
    found = figures(
        saved(csv("Tick (us),Worker0,Worker1,I (mA),U (V)", *["20000,3000,7000,-500,4"] * 99))
    )
    assert [found[name] for name in ("fps_mean", "cpu_ms", "power_w")] == approx([50, 7, 2])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (csv("dt", *["20"] * 50), ["frame_ms=DT"]),
        (csv("n,dt", *["1,0.02"] * 50), ["frame_ms=dt:s"]),
        (csv("dt_us;gpu", *["20000;8,5"] * 50), ["frame_ms=dt_us", "gpu_ms=gpu"]),
        (csv("frame_ms,real", *["5,20"] * 50), ["frame_ms=real"]),
        (csv("at,Rate", *(f"{n}000,50" for n in range(50))), ["fps=rate", "time_s=at:ms"]),
        (csv("time,fps", *(f"{n},50" for n in range(50))), []),
    ],
    ids=range(6),
)
def test_columns_and_their_units(text, columns):
    options = [word for each in columns for word in ("--column", each)]
    converted = run("convert", "-", "--format", "arrow", *options, stdin=text.encode()).data
    for found in (
        rows("analyze", "-", *options, stdin=text.encode()),
        rows("analyze", "-", stdin=converted),
    ):
        assert [row["value"] for row in found if row["quantity"] == "fps_mean"] == approx([50])


def test_messages_show_the_option(saved):
    unknown = saved(csv("n,Delta Time,Map", *["1,20,a"] * 20))
    assert "--column 'frame_ms=Delta Time' --column scene=Map" in refusal("analyze", unknown)
    assert "detla" in refusal("analyze", unknown, "--column", "frame_ms=detla")
    known = saved(csv("frame_ms,GpuTime,main_thread_ms", *["20,8,9"] * 20))
    assert "--column gpu_ms=GpuTime --column cpu_ms=main_thread_ms" in run("analyze", known).err
    given = ("--column", "gpu_ms=GpuTime", "--column", "cpu_ms=main_thread_ms")
    assert not run("analyze", known, *given).err
    assert "gpu_tim" in run("analyze", known, *given, "--column", "gpu_ms=gpu_tim").err


def test_a_table_of_results_is_no_run_over_time(refused):
    assert "--column" in refused(csv("phone,fps", "a,60", "b,30"))


def test_unitys_timings_that_are_no_reading(saved, figures):
    lines = ["0,0,0", *["20,9,8"] * 50, "20,9,1.8e13", "1.8e13,9,8", *["20,9,0"] * 10]
    found = figures(saved(csv("cpuFrameTime,cpuMainThreadFrameTime,gpuFrameTime", *lines)))
    assert (found["frame_ms_max"], found["time_ms_p95"]) == (20, 8)


def test_presentmon_judges_the_game_among_its_processes(saved, figures):
    def presents(name, count, frame_ms, gpu_ms):
        return [
            (n * frame_ms, f"{name},0x1,{n * frame_ms / 1000},{frame_ms},{gpu_ms},NA")
            for n in range(count)
        ]

    mixed = presents("dwm.exe,4", 600, 10, 9) + presents("web.exe,9", 300, 20, 1)
    mixed += presents("game.exe,7", 150, 40, 30)
    header = "Application,ProcessID,SwapChainAddress,TimeInSeconds,msBetweenPresents,msGPUActive,x"
    path = saved(csv(header, *(line for _, line in sorted(mixed))))
    found = figures(path)
    assert (found["process"], found["fps_mean"], found["unobserved_s"]) == (
        "game.exe",
        approx(25),
        0,
    )
    assert figures(path, process="web")["fps_mean"] == approx(50)


def test_mangohuds_samples_do_not_flatter_the_run(saved, figures):
    lines = (f"{1000 / ms},{ms},{n * 10**8}" for n, ms in enumerate([5, 45] * 300))
    assert figures(saved(csv("fps,frametime,elapsed", *lines)))["fps_mean"] == approx(40, rel=0.02)


def test_scenes_clock_in_khz(saved, figures):
    header = "FPS,JANK,BigJANK,Max FrameTime(ms),GPU(%),GPU(KHz),UnityMain(%)"
    found = figures(saved(csv(header, *["30,0,0,40,99,587000,35"] * 20)))
    assert (found["gpu_mhz"], found["duration_s"], found["limited_by"]) == (587, 20, "gpu")


def perfdog(*labels):
    """Ten seconds at 60 FPS, with its frames' lengths cut to whole milliseconds."""
    frames = [{"time": round(n * 1000 / 60), "frameTime": 16} for n in range(1, 601)]
    seconds = [
        {"TimeStamp": str(1000 * (n + 1)), "AndroidFps": {"fps": 60}}
        | {"FrameTime": {"FrameTime": frames[60 * n : 60 * n + 60]}}
        for n in range(10)
    ]
    listed = [dict(zip(("Text", "StartTime", "EndTime"), each, strict=True)) for each in labels]
    return json.dumps({"DataList": seconds, "LabelList": listed})


def test_perfdogs_labels_are_scenes(saved, figures, by_scene):
    path = saved(perfdog(("menu", 0, 2500), ("fight", 2500, 10_000)))
    assert by_scene(path, "duration_s") == approx({"menu": 2.5, "fight": 7.5}, abs=0.03)
    assert figures(path)["fps_mean"] == approx(60, rel=0.002)
    assert "names its scenes" in refusal(
        "analyze", saved(perfdog(("label1", 0, 10_000))), "--by", "scene"
    )
    lines = (f"{n},{n}000,{'menu' if n < 5 else 'fight'},{60 if n < 5 else 30}" for n in range(12))
    assert by_scene(saved(csv("Num,time,label,FPS", *lines))) == {"menu": 60, "fight": 30}
