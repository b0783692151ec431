"""144 FPS in real time, on each kind of device, over a connection that takes 0.15 s a call."""

import os
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from pytest import approx

import framecast
from standin import phones
from standin.phone import GAME
from support import COMMAND

FAST = {"fps": 144, "hz": 144, "call_s": 0.15}
PROFILES = {
    "android-11": phones.android_11,
    "android-14": phones.android_14,
    "android-16": phones.android_16,
    "pixel": phones.pixel,
    "samsung": phones.samsung,
    "android-16-no-trace": lambda *a, **k: phones.android_16(*a, **k, trace=None),
    "late-poll": lambda *a, **k: phones.android_16(*a, **k, late_s=0.8),
    "no-rows": lambda *a, **k: phones.android_16(*a, **k, rows=0),
    "quest": lambda *a, **k: phones.quest(*a, **k, is_live=True),
}
WITH_FRAMES = [name for name in PROFILES if name != "quest"]


def figures(path, **options):
    table = framecast.analyze(path, **options)
    return dict(table["quantity", "value"].rows()) | table.row(0, named=True)


@pytest.fixture(scope="module")
def runs(server, corpus, tmp_path_factory):
    """For each profile, a run that is flawless but for one stall, 0.75 to 2 s in."""
    folder = tmp_path_factory.mktemp("profiles")
    devices = {name: make(corpus, **FAST, stalls=True) for name, make in PROFILES.items()}
    with ExitStack() as stack, ThreadPoolExecutor(len(devices)) as pool:
        serials = {n: stack.enter_context(server.plugged(p)).serial for n, p in devices.items()}

        def record(name):
            path = folder / f"{name}.zip"
            return framecast.run_record(GAME, path, serial=serials[name], seconds=6)

        paths = list(pool.map(record, devices))
    return {name: (path, devices[name]) for name, path in zip(devices, paths, strict=True)}


@pytest.mark.parametrize("name", WITH_FRAMES)
def test_the_stall_is_found_and_every_other_frame_is_on_time(runs, name):
    path, _ = runs[name]
    *others, longest = framecast.convert(path).filter(metric="frame_ms")["value"].sort()
    assert longest == approx(200, abs=7) and others == approx([1000 / 144] * len(others), abs=0.01)
    found = figures(path)
    assert found["jank"] == 1 and found["verdict"] != "smooth" and found["target_fps"] == 144
    # A busy computer can hold up the stand-in, and only a trace mends that.
    assert found["unobserved_s"] <= (1 if name == "android-16-no-trace" else 0)


@pytest.mark.parametrize("name", [name for name in PROFILES if name != "android-16-no-trace"])
def test_the_flawless_part_is_smooth(runs, name):
    found = figures(runs[name][0], start=3.5)
    assert (found["verdict"], found.get("jank", 0), found["missed_pct"]) == ("smooth", 0, 0)
    assert found["fps_mean"] == approx(144)


def test_a_quest_counts_the_stall_in_its_second(runs):
    path, _ = runs["quest"]
    assert sorted(framecast.convert(path).filter(metric="fps")["value"])[:2] == [116, 144]
    assert figures(path)["verdict"] != "smooth"


@pytest.mark.parametrize("name", PROFILES)
def test_half_a_core_is_half_of_each_frame(runs, name):
    assert figures(runs[name][0])["cpu_ms"] == approx(500 / 144, rel=0.05)


@pytest.mark.parametrize("name", ["pixel", "samsung"])
def test_power_in_either_unit_and_sign(runs, name):
    # corpus/adb/battery/questpro.txt has 3.785 V.
    assert figures(runs[name][0])["power_w"] == approx(1.2 * 3.785)


def test_the_phone_reads_the_trace_once_for_all_polls(runs):
    path, phone = runs["android-16"]
    with zipfile.ZipFile(path) as archive:
        assert 0 < phone.bytes_read <= archive.getinfo("perfetto.pftrace").file_size


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_run_and_marks_its_scenes(server, corpus, tmp_path):
    phone, path, (ours, theirs) = phones.android_10(corpus), tmp_path / "run.zip", os.openpty()
    shown = ""

    def wait_for(pattern):
        nonlocal shown
        start = len(shown)
        while not re.search(pattern, shown[start:]):
            shown += os.read(ours, 4096).decode(errors="replace")

    command = [*COMMAND, "record", "-o", path, "--seconds", "60"]
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    own = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with server.plugged(phone), subprocess.Popen(command, env=own, **terminal) as process:
        os.close(theirs)
        wait_for(r"\d s, 30 FPS, smooth at 30 so far, 18 °C \| .*frames gpu")
        for mark in (
            lambda: os.write(ours, b"Town\n"),
            lambda: phone.log.put("framecast-scene: Boss fight"),
            lambda: os.write(ours, b"\n"),
        ):
            mark()
            phone.polled = type(phone.polled)(0)
            phone.after_polls(2)
        process.terminate()
        with suppress(OSError):
            wait_for("never")
    os.close(ours)
    before = shown.partition("recording:")[0]
    assert process.returncode == 0 and "No power" in before and "Wi-Fi" in before
    scenes = framecast.analyze(path, by="scene")["scene"].drop_nulls().unique(maintain_order=True)
    assert set(scenes) == {"start", "Town", "Boss fight", "scene 2"}
