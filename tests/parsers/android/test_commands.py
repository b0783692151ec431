"""Single frames through the commands."""

import pytest
from pytest import approx

import framecast
from support import rows, run
from traces import GAME, MS, described, fences, kernel, packet, sample, trace

KNOWN = {
    "perfetto/pixel7pro-frametimeline.pftrace": {"fps_mean": 87.95, "frame_ms_p50": 8.332},
    "perfetto/adreno660-counters.pftrace": {"linear_filtered": 1.5906, "vertex_stall": 0.017773},
    "perfdog/iphonexr-chrome.json": {
        **{"fps_mean": 29.69, "frame_ms_p50": 16.67, "frame_ms_p99": 316.6, "fps_low1": 0.85},
        **{"jank": 27, "big_jank": 24},
    },
}


def analyzed(*args):
    return {row["quantity"]: row["value"] for row in rows("analyze", *args)}


@pytest.mark.parametrize("name", KNOWN)
def test_known_values(shared, name):
    found = analyzed(shared / "corpus" / name)
    assert {each: found[each] for each in KNOWN[name]} == approx(KNOWN[name], rel=0.01)


def test_a_real_traces_clock_and_gpu_rail(shared):
    said = run("analyze", shared / "corpus/perfetto/pixel6a-gpufreq-rails.pftrace").prose
    assert "Pixel 6a, 251 MHz" in said and "GPU 9.54" in said


def test_perfdogs_counters(exports):
    found = analyzed(exports.parent / "android/perfdog-counters.csv")
    assert (found["fps"], found["busy"], found["memory_read"]) == approx((60, 135e6, 870e6))


def test_another_layer_by_part_of_its_name(saved):
    path = saved(trace(*fences(range(0, 5000, 20)), *fences(range(0, 5000, 100), "StatusBar#7")))
    assert analyzed(path)["fps_mean"] == approx(50)
    assert analyzed(path, "--process", "statusbar")["fps_mean"] == approx(10)


def test_counters_and_frames_make_one_run(saved):
    # 200 of 400 million cycles a second, at 50 FPS.
    samples = [sample(ms, 400e6 * (ms % 20 == 0)) for ms in range(0, 12_001, 10)]
    clock = kernel((0, "gpu_frequency", {"state": 400_000}))
    frames = fences(range(0, 12_001, 20))
    found = analyzed(saved(trace(described("Clocks / Second"), clock, *samples, *frames)))
    assert (found["fps_mean"], found["busy"], found["time_ms"]) == approx((50, 200e6, 10))


def test_stages_give_gpu_time(saved):
    def stage(ms, length_ms, index):
        listed = {"stage": [{"name": "vertex"}, {"name": "fragment"}]}
        event = {"duration": length_ms * MS, "stage_id": index, "specifications": listed}
        return packet(ms, 7, gpu_render_stage_event=event)

    stages = [each for t in range(0, 3000, 20) for each in (stage(t, 3, 0), stage(t + 2, 6, 1))]
    found = analyzed(saved(trace(*stages, *fences(range(0, 3001, 20), GAME))))
    known = {"fps_mean": 50, "time_ms": 8, "binning_ms": 3, "render_ms": 6}
    assert {each: found[each] for each in known} == approx(known, rel=1e-3)


def test_a_freeze_at_the_end_survives_conversion(tmp_path):
    frozen, table = tmp_path / "a.trace", tmp_path / "a.parquet"
    stop = packet(30_000, 1, service_event={"tracing_disabled": True})
    frozen.write_bytes(trace(*fences(range(0, 15_001, 20)), stop))
    assert run("convert", frozen, "-o", table).code == 0
    assert analyzed(table)["fps_mean"] == approx(751 / 30)


def test_a_traces_workload_is_its_package(tmp_path):
    (tmp_path / "in").mkdir()
    (path := tmp_path / "in/a.pftrace").write_bytes(trace(*fences(range(0, 5000, 20))))
    fleet = framecast.run_fleet(path.parent, tmp_path / "out", jobs=1)
    predicted = framecast.predict(path, device="Pixel 6", to="Pixel 8")
    assert {*fleet["workload"], *predicted["workload"]} == {"com.example.game"}
