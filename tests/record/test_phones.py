"""`record` on each kind of device, through the real adb client."""

import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import framecast
from framecast.parsers.recording.polled import READERS
from reading import Read
from standin import phones
from standin.phone import GAME, GAME_PID, OWN, Phone
from standin.server import PATIENCE_S, until
from standin.wire import in_background
from support import rows, run, warnings_of

SECONDS = 60
# Quotes, a substitution, a second command and a brace, as an app may put in a window's title.
HOSTILE = f"""SurfaceView[{GAME}/it's "$(reboot)"; `id` }} > x](BLAST)#7"""
# corpus/adb/kgsl/gpubusy.txt
LOAD = 116299 / 1004827
# Flawless but for one stall, 0.25 to 0.5 s in, over a connection that takes 0.15 s a call.
FAST = {"fps": 144, "hz": 144, "call_s": 0.15, "stalls": True}
PROFILES = {
    "android-11": (phones.android_11, {"game_pid": GAME_PID + 500}),
    "android-14": (phones.android_14, {}),
    "android-16": (phones.android_16, {}),
    "pixel": (phones.pixel, {}),
    "samsung": (phones.samsung, {}),
    "no-trace": (phones.android_16, {"trace": None}),
    "late-poll": (phones.android_16, {"late_s": 0.8}),
    "no-rows": (phones.android_16, {"rows": 0}),
    "live-quest": (phones.quest, {"is_live": True}),
}
# A log, a text in it, and how often.
AWAITED = {
    "quest": [("vrapi", "FPS=", 30), ("ovrgpuprofiler", "Read Total", 30)],
    "live-quest": [("vrapi", "FPS=", 3)],
    "rebuilt": [("surfaceflinger", "#57", 2)],
}


@dataclass
class Take:
    phone: Phone
    before: tuple
    path: Path

    @property
    def manifest(self):
        with zipfile.ZipFile(self.path) as archive:
            return json.loads(archive.read("framecast-recording.json"))

    @cached_property
    def read(self):
        return Read(self.path)

    def values(self, metric):
        return self.read.table.filter(metric=metric)["value"]

    @cached_property
    def analysis(self):
        return {row["quantity"]: row for row in reversed(rows("analyze", self.path))}


@pytest.fixture(scope="module")
def takes(server, corpus, tmp_path_factory):
    """All at once, since a recording takes real time."""
    folder = tmp_path_factory.mktemp("takes")
    hostile = f"RequestedLayerState{{{HOSTILE} parentId=6}}\n"
    devices = {
        "android-10": phones.android_10(corpus),
        "android-12": phones.android_12(corpus, prints_pid=False),
        "android-15": phones.android_15(corpus),
        "120-hz": phones.no_perfetto(corpus, fps=120, hz=120),
        "quest": phones.quest(corpus),
        "rebuilt": phones.no_perfetto(corpus, listing=hostile, trace=OWN),
        "sparse": phones.sparse(corpus),
        "silent": phones.sparse(corpus, complains=False),
    }
    devices |= {name: make(corpus, **FAST | own) for name, (make, own) in PROFILES.items()}
    takes = {name: Take(p, p.state, folder / f"{name}.zip") for name, p in devices.items()}

    def end_soon(session, take):
        """Later on a computer that is too busy to have logged enough in that time."""
        phone, seconds = take.phone, 2.2 if take.phone.stalls else 1.2
        until(lambda: phone.begun_s and phone.clock_s > phone.begun_s + seconds)
        polled = [("threads", "\n", seconds), ("cpu", "cpu0", 2), ("cpu", "2803200", 1)]
        polled = [] if phone.lacks else polled
        polled += [(name, "\n", 1) for name in READERS if name in session.manifest.sources]
        for name, text, count in [*polled, *AWAITED.get(take.path.stem, [])]:
            log = session.folder / f"{name}.jsonl"
            until(lambda f=log, t=text, n=count: f.exists() and f.read_text().count(t) >= n)
        session.limit_s = 0

    # The fast ones begin once nothing else keeps the computer busy.
    calm = threading.Barrier(len(takes), timeout=PATIENCE_S)

    def record(take):
        def started(session):
            if take.phone.stalls:
                calm.wait()
            in_background(end_soon, session, take)

        with server.plugged(take.phone) as cable:
            options = {"serial": cable.serial, "seconds": SECONDS, "label": {"build": 7}}
            package = GAME if take.phone.call_s else None
            assert framecast.run_record(package, take.path, started, **options) == take.path
            until(lambda: take.phone.state == take.before)
        if not take.phone.stalls:
            calm.wait()

    with ThreadPoolExecutor(len(takes)) as pool:
        running = pool.map(record, takes.values())
        devices["rebuilt"].after_polls(1)
        devices["rebuilt"].rebuild_surface()
        list(running)
    return takes


def test_each_phone_is_left_as_it_was_and_only_zips_are_written(takes):
    for take in takes.values():
        assert take.phone.state == take.before and take.manifest["ending"] == "time"
    assert {each.suffix for each in takes["quest"].path.parent.iterdir()} == {".zip"}


def test_the_manifest_names_device_chip_screen_labels_and_times(takes):
    manifest = takes["android-15"].manifest
    assert (manifest["version"], manifest["package"]) == (2, GAME)
    assert (manifest["device"]["model"], manifest["device"]["chip"]) == ("PJD110", "SM8650")
    assert manifest["device"]["gpu"] == "Adreno830v2"
    assert manifest["screen"] == {"width": 1080, "height": 2340}
    assert manifest["labels"] == {"build": "7"}
    assert manifest["seconds"] >= 1.2 and manifest["started"].endswith("Z")


@pytest.mark.parametrize(
    ("name", "fps", "gpu"),
    [
        ("android-10", 30, "Adreno 616"),
        ("android-12", 60, "Mali-G78"),
        ("android-15", 60, "Adreno 750"),
        ("120-hz", 120, "Adreno 750"),
        ("sparse", 60, "Adreno 750"),
        ("silent", 60, "Adreno 750"),
    ],
)
def test_the_frame_rate_and_the_device_need_no_typing(takes, name, fps, gpu):
    found = takes[name].analysis["fps_mean"]
    assert found["value"] == approx(fps, rel=0.01)
    assert (found["process"], found["build"]) == (GAME, "7")
    assert framecast.devices(found["device"])["gpu"][0].startswith(gpu)
    assert not warnings_of(takes[name].read)


@pytest.mark.parametrize(("name", "fps"), [("android-10", 30), ("120-hz", 120)])
def test_without_perfetto_gpu_time_follows_from_load_and_fps(takes, name, fps):
    take = takes[name]
    assert take.analysis["time_ms"]["value"] == approx(1000 * LOAD / fps, rel=0.05)
    assert "perfetto: inaccessible or not found" in take.manifest["missing"]["perfetto"]
    assert "No Perfetto trace" in run("analyze", take.path).prose
    assert len({row["device"] for row in rows("predict", take.path, "--to", "all")}) > 20


def test_android_12_gives_a_trace_and_names_what_it_lacks(takes):
    take = takes["android-12"]
    assert set(take.manifest["missing"]) == {"gpu", "gpu_clock", "gpu_counters", "power"}
    said = take.read.report
    assert "gpubusy: Permission denied" in said and "No GPU clock" not in said
    assert 251e6 <= take.values("gpu_hz").max() <= 434e6


@pytest.mark.parametrize("name", ["android-15", "sparse", "silent"])
def test_android_15_gives_gpu_counters_and_the_whole_trace(takes, corpus, name):
    take = takes[name]
    with zipfile.ZipFile(take.path) as archive:
        original = (corpus / "perfetto/adreno660-counters.pftrace").read_bytes()
        assert archive.read("perfetto.pftrace") == original
    assert take.values("vertex_stall").len() and "gpu_counters" not in take.manifest["missing"]
    assert set(take.values("gpu_hz")) == {578e6}


def test_the_makers_schema_reads_our_configuration(takes):
    config = takes["android-15"].phone.config
    sources = {each.config.name: each.config for each in config.data_sources}
    assert SECONDS < config.duration_ms / 1000 < 200 and config.write_into_file
    assert 100 * 2**20 < config.max_file_size_bytes < 230 * 2**20
    assert config.buffers[0].size_kb and config.file_write_period_ms == config.flush_period_ms > 0
    # ALU / Vertex and Fragment Instructions, which the driver leaves off, and Clocks / Second.
    counters = sources["gpu.counters"].gpu_counter_config
    assert {130, 124, 1} <= set(counters.counter_ids) and counters.counter_period_ns == 50e6
    assert "kgsl/gpu_frequency" in sources["linux.ftrace"].ftrace_config.ftrace_events
    assert sources["linux.process_stats"].process_stats_config.scan_all_processes_on_start
    power = sources["android.power"].android_power_config
    assert power.collect_power_rails and power.BATTERY_COUNTER_CURRENT in power.battery_counters
    assert "android.surfaceflinger.frame" in sources


def test_thermal_state_and_cpu_load_are_the_phones(takes):
    # The cached temperatures reach 84 °C. With no HAL, the battery's stands in.
    assert set(takes["120-hz"].values("temperature")) == {57.9}
    assert set(takes["android-10"].values("temperature")) == {18.0}
    assert set(takes["120-hz"].values("throttle_level")) == {0}
    assert takes["android-10"].values("throttle_level").is_empty()
    assert takes["120-hz"].values("busiest_core").mean() == approx(60)
    assert set(takes["120-hz"].values("cpu_hz")) == {2803.2e6}


def test_a_quest_gives_what_its_two_logs_give(takes, corpus, tmp_path):
    take, log = takes["quest"], tmp_path / "vrapi.log"
    lines = (corpus / "quest/quest2-moss.vrapi.log").read_text("utf-8").splitlines(keepends=True)
    log.write_text("".join([line for line in lines if "FPS=" in line][200:230]))
    alone = {row["quantity"]: row["value"] for row in reversed(rows("analyze", log))}
    found = take.analysis
    assert (found["fps"]["device"], found["fps"]["process"]) == ("Quest 2", GAME)
    assert [found[name]["value"] for name in ("fps", "time_ms")] == [alone["fps"], alone["time_ms"]]
    assert take.values("fragments")[0] == 1325751808 and take.values("read_bytes").len() == 30
    assert set(take.values("battery_pct")) == {70}


def test_only_the_apps_own_layers_are_asked_for_and_only_the_game_in_a_loop(takes):
    asked = [words[-1] for words in takes["android-12"].phone.asked if "--latency" in words]
    counts = sorted(map(asked.count, set(asked)))
    assert not any(word in name for name in asked for word in ("Background", "Bounds", "Record"))
    assert (
        "(BLAST)" in max(asked, key=asked.count)
        and counts[-2] <= 2 + takes["android-12"].manifest["seconds"]
    )


def test_a_rebuilt_surface_is_followed_and_its_name_stays_text(takes):
    take = takes["rebuilt"]
    layers = [words[-1] for words in take.phone.asked if "--latency" in words]
    assert list(dict.fromkeys(layers)) == [HOSTILE, HOSTILE.replace("#7", "#57")]
    *others, longest = take.values("frame_ms").sort()
    assert longest == approx(217, abs=18) and max(others) == approx(16.67, abs=0.01)
    assert len({row["process"] for row in rows("analyze", take.path)} - {None}) == 1


def give_up_if_held_up(phone):
    """Without a trace, nothing mends polls that are more than a dump apart."""
    waits_s = np.diff([time_s for time_s in phone.polls_s if time_s > phone.begun_s - 2])
    if not phone.trace and (waits_s > 62 / 144).any():
        assert any("sleep 0.148" in script for script in phone.shell.scripts)
        pytest.xfail("a busy computer held up the stand-in")


@pytest.mark.parametrize("name", [name for name in PROFILES if name != "live-quest"])
def test_the_stall_is_found_and_every_other_frame_is_on_time(takes, name):
    give_up_if_held_up(takes[name].phone)
    *others, longest = takes[name].values("frame_ms").sort()
    assert longest == approx(200, abs=7) and others == approx([1000 / 144] * len(others), abs=0.01)
    jank, unobserved = (takes[name].analysis[each] for each in ("jank", "unobserved_s"))
    assert (jank["value"], jank["target_fps"]) == (1, 144) and jank["verdict"] != "smooth"
    assert unobserved["value"] == 0


@pytest.mark.parametrize("name", PROFILES)
def test_the_flawless_part_is_smooth_and_half_a_core_is_half_of_each_frame(takes, name):
    give_up_if_held_up(takes[name].phone)
    table = takes[name].read.table
    stalled = table.filter(metric="frame_ms").sort("value")[-1:]
    stalled = stalled if stalled.height else table.filter(metric="fps").sort("value")[:1]
    table = framecast.analyze(takes[name].path, start=stalled["time_s"][0] + 0.6)
    found = dict(table["quantity", "value"].rows())
    assert (found.get("jank", 0), found["missed_pct"], found["fps_mean"]) == approx((0, 0, 144))
    assert table["verdict"][0] == "smooth"
    assert takes[name].values("cpu_ms").min() == approx(500 / 144, rel=0.05)


def test_a_quest_counts_the_stall_in_its_second(takes):
    take = takes["live-quest"]
    assert sorted(take.values("fps"))[:2] == [116, 144]
    assert take.analysis["fps"]["verdict"] != "smooth"


@pytest.mark.parametrize("name", ["pixel", "samsung"])
def test_power_in_either_unit_and_sign(takes, name):
    # corpus/adb/battery/questpro.txt has 3.785 V.
    assert takes[name].analysis["power_w"]["value"] == approx(1.2 * 3.785)
