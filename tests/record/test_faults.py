"""Whatever goes wrong, the phone is left as it was, and what was recorded is kept."""

import os
import re
import shutil
import signal
import subprocess
import time
import zipfile
from contextlib import contextmanager

import pytest

import framecast
from framecast.record.adb import Adb, NoAnswerError
from reading import Read
from standin import phones
from standin.phone import GAME, GAME_PID, HOME, SWITCH
from standin.server import PATIENCE_S, until
from standin.wire import in_background
from support import COMMAND, refusal, run, warnings_of


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.zip"


@pytest.fixture
def phone(corpus):
    """The one on which most is changed."""
    phone = phones.android_15(corpus)
    before = phone.state
    yield phone
    until(lambda: phone.state == before)


def meanwhile(phone, event):
    def later():
        phone.after_polls(3)
        event()

    in_background(later)


def frames_in(path):
    return Read(path).table.filter(metric="frame_ms")["value"]


@contextmanager
def recorder(out):
    command = [*COMMAND, "record", "-o", out]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    own = {"env": os.environ | {"COLUMNS": "80"}, "start_new_session": True}
    with subprocess.Popen(command, **own, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_ctrl_c_ends_with_the_verdict(server, phone, out):
    with server.plugged(phone), recorder(out) as process:
        phone.after_polls(4)
        assert phone.files[SWITCH] == b"1\n" and phone.pids("perfetto")
        # To the whole group, as a terminal sends it, and again while the phone is being tidied.
        phone.on_kill = lambda: os.killpg(process.pid, signal.SIGINT)
        phone.on_kill()
        verdict, said = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, said
    assert "stopped" in said and "Other apps" in said
    assert "".join(verdict.split()) == "".join(run("analyze", out).out.split())
    assert frames_in(out).mean() == pytest.approx(1000 / 60, rel=0.01)


def test_a_killed_recorder_leaves_a_folder_that_reads(server, phone, out):
    with server.plugged(phone), recorder(out) as process:
        phone.after_polls(4)
        process.kill()
        until(lambda: phone.files[SWITCH] == b"0\n")
    (folder,) = out.parent.iterdir()
    assert frames_in(folder).mean() == pytest.approx(1000 / 60, rel=0.01)
    assert "killed" in warnings_of(Read(folder))[0]


def test_a_lost_cable_keeps_frames_and_counters(server, phone, out):
    with server.plugged(phone) as cable:
        meanwhile(phone, lambda: (until(lambda: copied(out.parent)), cable.unplug()))
        result = run("record", "-o", out)
    assert result.code == 3 and "connection" in result.err
    assert re.search(f'(?s)adb shell "kill 7002".*"rm .*"echo 0 > {SWITCH}"', result.err)
    assert frames_in(out).mean() == pytest.approx(1000 / 60, rel=0.01)
    assert "vertex_stall" in Read(out).table["metric"]


def copied(folder):
    return any(trace.stat().st_size for trace in folder.glob("*/perfetto.pftrace"))


@pytest.mark.parametrize("lacks", [(), ("pidof",)])
def test_a_killed_app_ends_the_recording_and_says_so(server, corpus, out, lacks):
    phone = phones.android_10(corpus, lacks=lacks)
    with server.plugged(phone):
        meanwhile(phone, lambda: phone.processes.pop(GAME_PID))
        result = run("record", GAME, "-o", out, "--seconds", 100, "--label", "build=7")
    assert result.code == 3 and result.err.count("app ended") == 1
    assert frames_in(out).len() > 10 and Read(out).first_row["build"] == "7"


def test_a_shell_that_does_not_wait_still_undoes_last(server, phone, out):
    phone.lacks = ("read",)
    with server.plugged(phone):
        framecast.run_record(GAME, out, seconds=0.1)
    assert phone.files[SWITCH] == b"0\n"


def test_a_source_that_hangs_costs_the_others_nothing(server, corpus, out, monkeypatch):
    def shell(self, script, answering=Adb.shell):
        if "thermalservice" in script:
            raise NoAnswerError("no answer")
        return answering(self, script)

    monkeypatch.setattr(Adb, "shell", shell)
    with server.plugged(phones.android_10(corpus)):
        result = run("record", "-o", out, "--seconds", 1, "--fps-cap", 30, "--target-fps", 25)
    assert result.code == 0 and "No thermal" in result.prose
    assert result.out == run("analyze", out).out
    row = Read(out).first_row
    assert (row["target_fps"], row["fps_cap"], row["cap_source"]) == (25, 30, "given")


def test_a_zip_that_cannot_be_written_leaves_the_folder(server, corpus, out, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "write", full)
    out.write_bytes(b"earlier")
    with server.plugged(phones.android_10(corpus)):
        message = refusal("record", "-o", out, "--seconds", 0.1, "--force")
    (folder,) = set(out.parent.iterdir()) - {out}
    assert "No space left" in message and f"is in the folder {folder}" in message
    assert out.read_bytes() == b"earlier" and Read(folder).table.height


def test_a_recording_is_replaced_only_by_force(server, corpus, out):
    out.write_bytes(b"earlier")
    with server.plugged(phone := phones.android_10(corpus)):
        assert "--force" in refusal("record", "-o", out)
        with pytest.raises(framecast.InputError, match="--force"):
            framecast.run_record(GAME, out)
        assert out.read_bytes() == b"earlier" and not phone.asked
        framecast.run_record(GAME, out, seconds=0.5, force=True)
    assert frames_in(out).len() > 10


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_recording(server, corpus, out):
    with server.plugged(phone := phones.android_10(corpus)):
        phone.on_loop = lambda _: out.write_bytes(b"another")
        assert "is in the folder" in refusal("record", "-o", out, "--seconds", 0.5)
    assert out.read_bytes() == b"another"


def test_sigterm_leaves_a_whole_recording_and_nothing_else(server, phone, out):
    with server.plugged(phone), recorder(out) as process:
        phone.after_polls(2)
        while not out.exists() and process.poll() is None:  # also while it tidies and packs
            process.terminate()
            time.sleep(0.005)
        process.communicate(timeout=PATIENCE_S)
    assert list(out.parent.iterdir()) == [out] and frames_in(out).len() > 10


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
        assert run("record", "-o", out, "--seconds", 0.5, "--serial", serial).code == 0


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
