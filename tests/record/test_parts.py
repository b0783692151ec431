"""What the stand-ins do not reach."""

import subprocess
from types import SimpleNamespace

import pytest
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

from framecast import InputError
from framecast.parsers.recording.manifest import Device
from framecast.record.adb import chosen_device, command
from framecast.record.collector import Undo
from framecast.record.perfetto import by_use, counter_request
from framecast.record.phone import is_quest, layers_on
from framecast.record.polled import layers_of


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


def test_only_the_apps_own_layers_are_asked_for(corpus):
    text = (corpus / "adb/surfaceflinger/list-android15.txt").read_text().replace("\n", "\r\n")
    listing = layers_on(SimpleNamespace(run=lambda *_: SimpleNamespace(text=text)))
    assert layers_of(listing, "com.example.app") == [
        "54dfae7 com.example.app/com.example.app.HomeActivity#28989",
        "com.example.app/com.example.app.HomeActivity#29149",
    ]
    assert layers_of(listing, "com.example") == layers_of(listing, "example.app") == []


def test_a_real_shell_takes_each_word_as_text():
    word = """it's "$(echo a)"; `echo b` * \\ > x"""
    done = subprocess.run(["sh", "-c", command("printf", "%s", word)], capture_output=True)
    assert done.stdout.decode() == word


def test_a_real_shell_undoes_a_change_when_it_is_hung_up_on():
    def begin(script):
        # The echo tells the test that the trap is set.
        script = script.replace("read", "echo ready; read")
        return subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    shells = []
    adb = SimpleNamespace(begin=lambda script: shells.append(begin(script)))
    Undo(SimpleNamespace(adb=adb), "echo undone")
    assert shells[0].stdout.readline() == b"ready\n"
    shells[0].send_signal(1)
    assert shells[0].communicate()[0] == b"undone\n"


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
