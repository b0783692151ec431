"""What the stand-ins do not reach."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

from framecast import InputError
from framecast.parsers.recording.manifest import Device
from framecast.record.adb import chosen_device, command
from framecast.record.perfetto import by_use, counter_request
from framecast.record.phone import is_quest
from framecast.record.session import Session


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


@pytest.mark.parametrize("shell", [name for name in ("sh", "mksh") if shutil.which(name)])
def test_a_real_shells_loop_reads_only_what_is_new(tmp_path, shell):
    def start(_, script, errors):
        return subprocess.Popen([shell, "-c", script], stdout=subprocess.PIPE, stderr=errors)

    (trace := tmp_path / "trace").write_text("old")
    session = Session(SimpleNamespace(start=start), None, tmp_path, 1)
    polls = filter(None, session.polls("cat", 0.01, stdin=str(trace)))
    assert next(polls) == "old"
    with trace.open("a") as stream:
        stream.write("new\nlines")
    assert next(polls) == "new\nlines"
    session.end()
    assert not list(polls)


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
