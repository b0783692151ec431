"""What real phones do that a tidy one does not. All of it is synthetic."""

import pytest
from pytest import approx

import framecast
import traces
from standin.recordings import BOOT_S, GAME, LAYER, files, log, polls, steady, zipped
from support import run


@pytest.fixture
def write(tmp_path):
    def write(members):
        (tmp_path / "run.zip").write_bytes(zipped(members))
        return tmp_path / "run.zip"

    return write


@pytest.fixture(scope="module")
def cases(shared):
    return shared / "cases/phones"


def figures(path, **options):
    table = framecast.analyze(path, **options)
    return dict(table["quantity", "value"].rows()) | table.row(0, named=True)


def test_the_same_cycles_at_a_pixels_lower_shader_clock_are_no_worse(cases):
    found = framecast.diff(cases / "pixel-603-471.zip", cases / "pixel-603-351.zip")
    assert found.filter(quantity="time_ms")["change_pct"].to_list() == approx([0], abs=1)


def test_late_polls_of_short_dumps_are_no_jank(cases):
    found = figures(cases / "ring64.zip")
    assert (found["jank"], found["missed_pct"], found["fps_mean"]) == approx((0, 0, 120))
    # 13 polls come 0.75 s after the one before, and reach 63 frames back.
    assert found["unobserved_s"] == approx(13 * (0.75 - 63 / 120), abs=0.05)
    assert found["verdict"] == "uneven"


def test_a_current_in_milliamps(cases):
    assert figures(cases / "battery-milliamps.zip")["power_w"] == approx(4.8)


def test_a_light_thermal_status_is_not_the_cause(cases):
    assert list(framecast.analyze(cases / "thermal-status1.zip", by="stretch")["cause"]) == ["gpu"]


def test_an_overwritten_trace_is_no_freeze(cases):
    found = figures(cases / "overwritten-midway.pftrace")
    assert (found["jank"], found["missed_pct"]) == (0, 0)
    assert found["unobserved_s"] == approx(2, abs=0.02)


def short_dumps(presents_s, times_s, layer=LAYER):
    """Android 16 at 120 Hz, while something else keeps the display busy."""
    for time_s in times_s:
        shown = [round((BOOT_S + s) * 1e9) for s in presents_s if time_s - 64 / 120 < s <= time_s]
        yield time_s, "8333333\n" + "".join(f"{ns}\t{ns}\t{ns}\n" for ns in shown) + "\n", layer


def trace_of(presents_s, *more, layer=LAYER):
    """On a phone that has slept, so that the trace's clock is far from the dumps'."""
    snapshot = traces.snapshot(0, asleep=traces.BOOT - BOOT_S * traces.SECOND)
    packets = [snapshot, *traces.fences([1000 * s for s in presents_s], layer), *more]
    return {"perfetto.pftrace": traces.Trace(packet=packets).SerializeToString()}


STALLED = [*steady(120, -1, 4), *steady(120, 4.2, 10)]
LATE = [*steady(5, 0, 3.6), *steady(5, 5.4, 10)]


def test_the_trace_fills_a_gap_and_shows_the_stall_in_it(write):
    polled = files(short_dumps(STALLED, LATE))
    alone, filled = figures(write(polled)), figures(write(polled | trace_of(STALLED)))
    assert (alone["jank"], alone["unobserved_s"]) == approx((0, 1.8 - 63 / 120), abs=0.01)
    assert (filled["jank"], filled["frame_ms_max"], filled["unobserved_s"]) == approx((1, 200, 0))
    assert filled["duration_s"] == approx(10, abs=0.02)


def test_what_the_trace_lost_too_stays_unobserved(write):
    resumed, *rest = traces.fences([1000 * s for s in steady(120, 4.5, 10)], LAYER)
    trace = trace_of(steady(120, -1, 4), resumed | {"previous_packet_dropped": True}, *rest)
    found = figures(write(files(short_dumps(steady(120, -1, 10), LATE)) | trace))
    assert (found["jank"], found["unobserved_s"]) == approx((0, 0.5))


@pytest.mark.parametrize("after", [steady(120, 7, 10), []], ids=["middle", "end"])
def test_a_freeze_that_empties_the_dumps_is_a_freeze(write, after):
    found = figures(write(files(short_dumps([*steady(120, -1, 4), *after], steady(5, 0, 10)))))
    assert (found["frame_ms_max"], found["unobserved_s"]) == approx((3000 if after else 6000, 0))


def test_a_game_that_never_drew_does_not_hide_behind_its_window(write):
    window = short_dumps(steady(120, -1, 10), steady(5, 0, 10), f"{GAME}/{GAME}.Main#3")
    assert figures(write(files([*window, *short_dumps([], [2, 4])])))["verdict"] != "smooth"


def test_time_without_a_surface_is_no_freeze_in_the_trace_either(write):
    before, after = steady(50, -1, 3), steady(50, 7, 10)
    seen = [*polls(before, 0, 3), *polls(after, 7.5, 10)]
    found = figures(write(files(seen) | trace_of([*before, *after])))
    assert (found["jank"], found["unobserved_s"]) == approx((0, 4))


def test_a_full_thread_on_two_half_busy_cores_is_the_cause(write):
    def threads(second):
        # It is half busy at 60 FPS, and full from 5 s on. Outputs arrive unevenly.
        ticks = {
            "Loader (1) x": 60 * min(second, 5),
            "UnityMain": 50 * (second + max(second - 5, 0)),
        }
        lines = (
            f"{id_} ({name}) R 1 1 0 0 -1 64 9 0 9 0 {used - used // 5} {used // 5} 0 0 20\n"
            for id_, (name, used) in enumerate(ticks.items(), 100)
        )
        return second + second % 2 / 5, f"{700 + second}.00 9.00\n{''.join(lines)}", "stat"

    cores = "cpu0 {0} 0 0 {0} 0 0 0 0\ncpu1 {0} 0 0 {0} 0 0 0 0\n"
    path = write(
        files(polls([*steady(60, -5, 5), *steady(40, 5.025, 10)]))
        | {"threads.jsonl": log(map(threads, range(11)))}
        | {"cpu.jsonl": log((t, cores.format(50 * t), "stat") for t in range(11))}
    )
    assert list(framecast.analyze(path, by="stretch")["cause"]) == ["cpu"]
    assert figures(path, start=6)["cpu_ms"] == approx(25)
    assert figures(path, end=4)["cpu_ms"] == approx(10)
    assert "UnityMain" in run("analyze", path).prose


def test_scenes_and_the_target_are_the_recordings_own(write):
    marks = [(0.2, "framecast-scene: Town\r\n"), (3, "--------- beginning of main\n")]
    marks += [(4, "framecast-scene:Boss, 2\n"), (8, "framecast-scene: Town\n")]
    frames = polls([*steady(50, -5, 4), *steady(25, 4.04, 8), *steady(50, 8.02, 10)])
    scenes = {"scenes.jsonl": log((*each, "") for each in marks)}
    path = write(files(frames, version=2, target_fps=50) | scenes)
    rows = framecast.analyze(path, by="scene").filter(quantity="fps_mean").drop_nulls("scene")
    assert dict(rows["scene", "value"].rows()) == approx({"Town": 50, "Boss, 2": 25}, rel=0.01)
    assert dict(rows["scene", "verdict"].rows()) == {"Town": "smooth", "Boss, 2": "misses"}
    assert [figures(path, target_fps=fps)["target_fps"] for fps in (None, 20)] == [50, 20]


def test_the_newest_androids_name_for_a_window_is_the_apps(write):
    window = f"VRI-{GAME}/{GAME}.Main#110"
    path = write(files(short_dumps(STALLED, LATE, window)) | trace_of(STALLED, layer=window))
    assert (figures(path)["jank"], figures(path)["unobserved_s"]) == (1, 0)


def test_a_faked_unplugging_does_not_turn_charging_into_drain(write):
    state = "  (UPDATES STOPPED -- use 'reset' to restart)\n  USB powered: false\n"
    state += "  voltage: 4000\n  temperature: 250\n"
    charging = [traces.packet(1000 * t, battery={"current_ua": 1_200_000}) for t in range(10)]
    battery = {"battery.jsonl": log((t, state, "") for t in range(0, 10, 2))}
    path = write(files() | battery | trace_of(steady(50, -1, 10), *charging))
    assert not {"power_w", "temperature_c"} & set(figures(path))
    assert "battery reset" in run("analyze", path).prose


@pytest.mark.parametrize(("is_pinned", "levels"), [("false", [0]), ("true", [])])
def test_a_pinned_thermal_status_is_no_reading(write, is_pinned, levels):
    state = f"IsStatusOverride: {is_pinned}\nThermal Status: 0\nHAL Ready: true\n"
    table = framecast.convert(write(files() | {"thermal.jsonl": log([(1, state, "")])}))
    assert list(table.filter(metric="throttle_level")["value"]) == levels


def test_the_warning_on_unobserved_time_allows_for_lost_data(cases):
    assert "data was lost" in run("analyze", cases / "overwritten-midway.pftrace").err


def test_without_polled_frames_the_uptime_ties_the_trace_to_the_scenes(write):
    # The trace began 3 s before the recording did.
    boot_s = traces.BOOT / traces.SECOND
    threads = log((t + 0.001, f"{boot_s + t:.2f} 9.00\n", "stat") for t in range(10))
    trace = trace_of([*steady(120, -3, 4), *steady(120, 4.2, 10)])
    frames = framecast.convert(write(files([]) | trace | {"threads.jsonl": threads}))
    assert frames.filter(metric="frame_ms").sort("value")["time_s"][-1] == approx(4.2, abs=0.01)
