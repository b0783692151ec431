"""Whatever goes wrong, the phone is left as it was, and what was recorded is kept."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

import framecast
from reading import Read
from standin import phones
from standin.phone import GAME, GAME_PID, HOME, SWITCH
from standin.server import PATIENCE_S, until
from standin.wire import in_background
from support import COMMAND, refusal, run, warnings_of

TOGETHER = {}


def together(make, **settings):
    """These tests mostly wait, so they run side by side, each given its cable and its file."""

    def register(test):
        TOGETHER[test.__name__] = test, make, settings
        return lambda outcomes: outcomes[test.__name__].result()

    return register


@pytest.fixture(scope="module")
def outcomes(server, corpus, tmp_path_factory):
    def play(test, make, settings, out):
        phone = make(corpus, **settings)
        before = phone.state
        with server.plugged(phone) as cable:
            test(cable, out)
            # No file, process, loop or setting is left, even before the cable comes out.
            until(lambda: phone.state == before)

    with ThreadPoolExecutor(len(TOGETHER)) as pool:
        return {
            name: pool.submit(play, *each, tmp_path_factory.mktemp("fault") / "run.zip")
            for name, each in TOGETHER.items()
        }


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.zip"


def meanwhile(phone, event):
    in_background(lambda: (phone.after_polls(2), event()))


def frames_in(path):
    return Read(path).table.filter(metric="frame_ms")["value"]


def record(cable, out, **options):
    framecast.run_record(GAME, out, serial=cable.serial, **options)
    with zipfile.ZipFile(out) as archive:
        return json.loads(archive.read("framecast-recording.json"))


@contextmanager
def recorder(cable, out, **streams):
    command = [*COMMAND, "record", "-o", out, "--serial", cable.serial]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    own = {"env": os.environ | {"TERM": "xterm", "COLUMNS": "120"}, "start_new_session": True}
    with subprocess.Popen(command, text=True, **own, **pipes | streams) as process:
        try:
            yield process
        finally:
            process.kill()


@together(phones.android_15, trace="own")
def test_a_terminal_shows_the_run_marks_its_scenes_and_ends_it(cable, out):
    phone, (ours, theirs), shown = cable.phone, os.openpty(), ""

    def wait_for(pattern):
        nonlocal shown
        while not re.search(pattern, shown):
            shown += os.read(ours, 4096).decode(errors="replace")

    with recorder(cable, out, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        wait_for(r"\d s, 60 FPS, smooth at 60 so far, 22 °C \| .*frames gpu perfetto")
        assert phone.files[SWITCH] == b"1\n" and phone.pids("perfetto")
        assert not any("perfetto-traces" in path for path in phone.files)
        for mark in (
            lambda: os.write(ours, b"Town\n"),
            lambda: phone.log.put("framecast-scene: Boss fight"),
            lambda: os.write(ours, b"\n"),
        ):
            mark()
            time.sleep(0.2)
        # To the whole group, as a terminal sends it, and again while the phone is being tidied.
        phone.on_kill = lambda: os.killpg(process.pid, signal.SIGINT)
        phone.on_kill()
        with suppress(OSError):
            wait_for("never")
        assert process.wait() == 0, shown
    os.close(ours)
    assert re.search("(?s)No power.*Other apps.*recording:.*stopped.*60 FPS", shown)
    scenes = framecast.analyze(out, by="scene")["scene"].drop_nulls()
    assert {"Town", "Boss fight", "scene 2"} <= set(scenes)


@together(phones.android_15)
def test_a_killed_recorder_leaves_a_folder_that_reads(cable, out):
    with recorder(cable, out) as process:
        cable.phone.after_polls(3)
        process.kill()
    (folder,) = out.parent.iterdir()
    assert frames_in(folder).mean() == pytest.approx(1000 / 60, rel=0.01)
    assert any("recorder was killed" in text for text in warnings_of(Read(folder)))


@together(phones.android_15)
def test_sigterm_leaves_a_whole_recording_and_nothing_else(cable, out):
    with recorder(cable, out) as process:
        cable.phone.after_polls(2)
        while not out.exists() and process.poll() is None:  # also while it tidies and packs
            process.terminate()
            time.sleep(0.005)
        process.communicate(timeout=PATIENCE_S)
    assert list(out.parent.iterdir()) == [out] and frames_in(out).len() > 10


@together(phones.android_15)
def test_a_lost_cable_keeps_frames_and_counters(cable, out):
    with recorder(cable, out) as process:
        cable.phone.after_polls(3)
        until(lambda: any(each.stat().st_size > 10**5 for each in out.parent.glob("*/*.pftrace")))
        cable.unplug()
        _, said = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 3 and said.count("connection") == 1
    assert re.search(f'(?s)adb shell "kill 7002".*"killall .*"echo 0 > {SWITCH}"', said)
    assert frames_in(out).mean() == pytest.approx(1000 / 60, rel=0.01)
    assert "vertex_stall" in Read(out).table["metric"]


@together(phones.android_10)
def test_a_crash_of_the_app_ends_the_recording(cable, out):
    meanwhile(cable.phone, lambda: cable.phone.processes.pop(GAME_PID))
    assert record(cable, out, seconds=100, label="build=7")["ending"] == "app-ended"
    assert frames_in(out).len() and framecast.analyze(out)["build"][0] == "7"


@together(phones.android_10, lacks=("pidof",))
def test_without_pidof_the_apps_layers_show_a_crash(cable, out):
    meanwhile(cable.phone, lambda: cable.phone.processes.pop(GAME_PID))
    assert record(cable, out, seconds=100)["ending"] == "app-ended"


@together(phones.android_15, lacks=("read",))
def test_a_shell_that_does_not_wait_still_undoes_last(cable, out):
    with suppress(framecast.InputError):
        record(cable, out, seconds=0.1)
    assert cable.phone.files[SWITCH] == b"0\n"


@together(phones.android_10, breaks="thermalservice")
def test_a_source_that_does_not_answer_costs_the_others_nothing(cable, out):
    assert "thermal" in record(cable, out, seconds=1, fps_cap=30, target_fps=25)["missing"]
    row = framecast.analyze(out).row(0, named=True)
    assert (row["target_fps"], row["fps_cap"], row["cap_source"]) == (25, 30, "given")


@together(phones.android_10)
def test_a_recording_is_replaced_only_by_force(cable, out):
    out.write_bytes(b"earlier")
    with pytest.raises(framecast.InputError, match="--force"):
        record(cable, out)
    assert out.read_bytes() == b"earlier" and not cable.phone.asked
    record(cable, out, seconds=1, force=True)
    assert frames_in(out).len() > 10


@together(phones.android_10)
def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_recording(cable, out):
    cable.phone.on_loop = lambda _: out.write_bytes(b"another")
    with pytest.raises(framecast.InputError, match="is in the folder"):
        record(cable, out, seconds=1)
    assert out.read_bytes() == b"another"


def test_a_zip_that_cannot_be_written_leaves_the_folder(server, corpus, out, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "write", full)
    out.write_bytes(b"earlier")
    assert "--force" in refusal("record", "-o", out)
    with server.plugged(phones.android_10(corpus)):
        message = refusal("record", "-o", out, "--seconds", 0.1, "--force")
    (folder,) = set(out.parent.iterdir()) - {out}
    assert "No space left" in message and f"is in the folder {folder}" in message
    assert out.read_bytes() == b"earlier" and Read(folder).table.height


def test_a_wireless_serial_with_a_space(server, corpus, out, tmp_path_factory, monkeypatch):
    """Only mDNS gives such a name, so a script renames the stand-in."""
    serial, script = "adb-ABC (2)._adb-tls-connect._tcp", tmp_path_factory.mktemp("bin") / "adb"
    with server.plugged(phones.android_10(corpus)) as cable:
        adb = shutil.which("adb")
        script.write_text(
            f'#!/bin/sh\n[ "$2" = "{serial}" ] && shift 2 && exec {adb} -s {cable.serial} "$@"\n'
            f'{adb} devices -l | sed "s/{cable.serial} */{serial} /"\n'
        )
        script.chmod(0o755)
        monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)
        result = run("record", "-o", out, "--seconds", 0.3, "--serial", serial)
    assert result.code == 0 and result.out == run("analyze", out).out


def one_error(out, *args):
    message = refusal("record", *args, "-o", out)
    assert message.count("\n") == 1 and not any(out.parent.iterdir())
    return message


def test_no_adb(out, monkeypatch):
    monkeypatch.setenv("PATH", str(out.parent))
    assert "adb is not on the PATH. Install" in one_error(out)


def test_no_device(out):
    assert "turn on USB debugging" in one_error(out)


def test_an_unauthorised_device(server, corpus, out):
    with server.plugged(phones.android_10(corpus, authorised=False)):
        assert 'accept "Allow USB debugging?"' in one_error(out)


def test_two_devices(server, corpus, out, monkeypatch):
    with (
        server.plugged(phones.android_10(corpus)) as first,
        server.plugged(phones.quest(corpus)) as second,
    ):
        for message in (one_error(out), one_error(out, "--serial", "other")):
            assert "--serial" in message and f"{first.serial} (PCGM00)" in message
            assert f"{second.serial} (Quest_2)" in message
        monkeypatch.setenv("ANDROID_SERIAL", second.serial)
        assert f"not running on {second.serial}" in one_error(out, "com.example.other")


def test_an_app_that_is_not_running_or_is_no_app(server, corpus, out):
    phone = phones.android_15(corpus, front=HOME)
    with server.plugged(phone):
        assert "com.example.other is not running" in one_error(out, "com.example.other")
        assert "no app is in front" in one_error(out)
        assert "is not a package name" in one_error(out, f"{GAME}; reboot")
        with pytest.raises(framecast.InputError, match=r"cannot write .*No such file"):
            framecast.run_record(GAME, out.parent / "absent/run.zip")
    assert phone.config is None and not any("reboot" in str(words) for words in phone.asked)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--label", "build"], "NAME=VALUE"),
        (["--label", "a=1", "--label", "a=2"], "twice"),
        (["--seconds", "1e9"], "at most"),
        (["--target-fps", "0"], "0"),
    ],
)
def test_a_slip_in_the_options_is_found_before_recording(out, options, cause):
    assert cause in one_error(out, *options)


def test_only_a_zip_is_replaced(tmp_path):
    assert "such as run.zip" in one_error(tmp_path / "notes.csv")
