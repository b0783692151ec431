"""What the stand-ins do not reach."""

import base64
import os
import shutil
import signal
import subprocess
from types import SimpleNamespace

import psutil
import pytest
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

from framecast import InputError
from framecast.parsers.recording.manifest import Device
from framecast.record.adb import NoAnswerError, chosen_device, command
from framecast.record.perfetto import _COPY, by_use, counter_request
from framecast.record.phone import is_quest
from framecast.record.session import Session
from framecast.record.sources import _watch_app
from standin.server import until


def test_a_real_listing_gives_its_serial(corpus):
    listing = (corpus / "adb/quest/adb-devices.txt").read_text()
    assert chosen_device(listing.replace("\n", "\r\n"), None) == "SERIAL00000000"


@pytest.mark.parametrize(
    ("state", "advice"),
    [
        ("no permissions (user in plugdev group); see [the manual] usb:1-2", "udev rule"),
        ("offline transport_id:1", "plug it in again"),
        ("recovery", r"not ready \(recovery\)"),
    ],
)
def test_a_device_that_is_not_ready_gets_advice(state, advice):
    with pytest.raises(InputError, match=advice):
        chosen_device(f"List of devices attached\nA1   {state}\n\n", None)


def test_a_real_shell_takes_each_word_as_text():
    word = """it's "$(echo a)"; `echo b` * \\ > x"""
    done = subprocess.run(["sh", "-c", command("printf", "%s", word)], capture_output=True)
    assert done.stdout.decode() == word


@pytest.fixture
def start(tmp_path):
    """Starts a script as adbd does, under the shell and the programs that a phone has."""
    if not (shutil.which("mksh") and (toybox := shutil.which("toybox"))):
        pytest.skip("needs mksh and toybox")
    for name in ("base64", "cat", "rm", "sleep"):
        (tmp_path / name).symlink_to(toybox)
    started = []

    def start(_, script, errors=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        own = {"env": {"PATH": str(tmp_path)}, "start_new_session": True}
        started.append(subprocess.Popen([shutil.which("mksh"), "-c", script], **pipes, **own))
        return started[-1]

    start.started = started
    return start


@pytest.mark.parametrize("hangs_up", [False, True], ids=["recorder killed", "cable pulled"])
def test_a_real_shells_loop_ends_with_its_input_even_in_a_command(start, tmp_path, hangs_up):
    session = Session(SimpleNamespace(start=start), None, tmp_path, 1)
    polls = session.polls("echo -n 'one\\ntwo'", 100)
    assert next(polls) == "one\ntwo"
    (shell,) = start.started
    until(lambda: len(psutil.Process(shell.pid).children(recursive=True)) == 2)
    if hangs_up:
        os.kill(shell.pid, signal.SIGHUP)
    shell.stdin.close()
    assert not list(polls)  # its output ends only once the last of them has


def test_a_real_shell_ends_with_a_source_that_stops(start, tmp_path):
    session = Session(SimpleNamespace(start=start), None, tmp_path, 1)
    assert list(session.stream("echo last")) == ["last\n"]


def test_a_real_shell_copies_each_byte_of_a_trace_once_and_leaves_no_file(start, tmp_path):
    early, late, tracer = os.urandom(1000), os.urandom(1001), start("", "read line")
    with (tmp_path / "trace").open("wb", buffering=0) as trace, tracer:
        trace.write(early)
        copying = start("", _COPY.format(trace.name, tracer.pid).replace("sleep 1", "sleep 0.01"))
        lines = [copying.stdout.readline()]
        assert not (tmp_path / "trace").exists()
        trace.write(late)
    with copying:
        assert b"".join(map(base64.b64decode, [*lines, *copying.stdout])) == early + late


def test_a_phone_that_has_gone_silent_is_not_waited_for_at_each_step():
    def run(*_):
        raise NoAnswerError("no answer")

    adb, manifest = (
        SimpleNamespace(run=run, timeout_s=15),
        SimpleNamespace(package="", pids=[1]),
    )
    session = SimpleNamespace(adb=adb, manifest=manifest, ending=None, goes_on=bool)
    _watch_app(session)
    assert (session.ending, adb.timeout_s) == ("device-lost", 1)


def test_counters_are_chosen_by_name_within_the_drivers_limits():
    state = schema.TracingServiceState()
    offer = state.data_sources.add().ds_descriptor
    offer.name, counters = "gpu.counters.msm", offer.gpu_counter_descriptor
    for id_, name in enumerate(["Odd", "Rare", "% Time Compute", "Read Total (Bytes/sec)"]):
        counters.specs.add(counter_id=id_, name=name, select_by_default=name == "Odd")
    counters.blocks.add(block_capacity=1, counter_ids=[2, 3])
    counters.max_sampling_period_ns = 10_000_000
    assert counter_request(state.SerializeToString()) == {
        "name": "gpu.counters.msm",
        "gpu_counter_config": {"counter_period_ns": 10_000_000, "counter_ids": [3, 0]},
    }


def test_every_counter_that_a_trace_is_read_for_is_asked_for():
    names = ["GPU active cycles", "Tiles", "Output external read bytes", "(?) ALU / Vertex"]
    assert sorted(by_use(dict(enumerate(names)))) == [0, 2, 3]


def test_a_conquest_phone_is_no_headset():
    models = ("Quest", "Quest 3S", "CONQUEST S16")
    assert [is_quest(Device(serial="1", model=each)) for each in models] == [True, True, False]
