"""A damaged recording gives a clear error or a warning, and never another figure."""

import random
import struct
import tracemalloc
import zipfile
from dataclasses import replace

import pytest

from framecast import InputError
from framecast.parsers.io.limits import LIMITS, MIB
from framecast.parsers.io.source import Source
from framecast.parsers.registry import parse_source
from standin.recordings import MANIFEST, files, log, polls, steady, zipped
from support import warnings_of

FRAMES = "surfaceflinger.jsonl"
FILES = files(polls(steady(10, -1, 2), 0, 2), files=[FRAMES, "gpu.jsonl", "gpu_clock.jsonl"])
# Offsets in a member's entry in the zip's directory.
PACKED_SIZE, SIZE, NAME = 20, 24, 46


def read(data, limits=LIMITS):
    return parse_source(Source("run.zip", limits, data=bytes(data)))


def claiming(data, name, offset, size):
    data = bytearray(data)
    struct.pack_into("<I", data, data.rindex(name.encode()) - NAME + offset, size)
    return data


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_cut_zip_says_so():
    data = zipped(FILES)
    for size in (60, len(data) // 2, len(data) - 1):
        with pytest.raises(InputError, match=r"run\.zip.*cut off"):
            read(data[:size])


def test_a_flipped_digit_costs_its_member_and_no_other():
    found = read(zipped(FILES, zipfile.ZIP_STORED).replace(b"400000 ", b"900000 ", 1))
    metrics = set(found.table["metric"])
    assert {"frame_ms", "fps_cap", "gpu_hz"} <= metrics and "gpu_load" not in metrics
    assert warnings_of(found)[0].startswith("gpu.jsonl is damaged")


def test_a_log_that_is_cut_is_read_up_to_there():
    found = read(zipped(FILES | {"gpu.jsonl": FILES["gpu.jsonl"][:-9]}))
    assert found.table.filter(metric="gpu_load").height == 10
    assert "line 11" in warnings_of(found)[0]


@pytest.mark.parametrize("name", [MANIFEST, FRAMES, "perfetto.pftrace"])
def test_a_member_that_unpacks_past_the_limit_is_never_unpacked(name):
    limits, data = replace(LIMITS, document_bytes=MIB), zipped(FILES | {name: bytes(16 * MIB)})

    def refused():
        with pytest.raises(InputError, match=f"1 MiB for {name}"):
            read(data, limits)

    read(zipped(FILES))  # imports
    assert peak_bytes(refused) < 2 * MIB


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_that_lies_about_its_size_is_never_unpacked(method):
    data = zipped({MANIFEST: bytes(16 * MIB)}, method)

    def refused():
        with pytest.raises(InputError, match="is damaged"):
            read(claiming(data, MANIFEST, SIZE, 100))

    read(zipped(FILES))
    assert peak_bytes(refused) < 2 * MIB


def test_absurd_lengths():
    with pytest.raises(InputError, match="256 MiB"):
        read(claiming(zipped(FILES), FRAMES, SIZE, 2**32 - 2))
    assert warnings_of(read(claiming(zipped(FILES), FRAMES, PACKED_SIZE, 3)))


def test_a_trace_that_is_none_costs_the_polls_nothing():
    found = read(zipped(FILES | {"perfetto.pftrace": b"\xff" * 99}))
    assert found.table.equals(read(zipped(FILES)).table)
    assert warnings_of(found)[0].startswith("perfetto.pftrace")


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        # Half of the changes go to the directory, where the lengths are.
        at = chance.randrange(chance.choice([0, max(len(data) - 250, 0)]), len(data))
        flipped = bytes([data[at] ^ 1 << chance.randrange(8)])
        new, old = chance.choice([(flipped, 1), (b"\xff" * 4, 4), (bytes(2), 2), (b"", 1)])
        data[at : at + old] = new
    return data


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_fuzzed_zips_give_the_same_table_or_say_why_not(method):
    chance, data = random.Random(method), zipped(FILES, method)
    whole = read(data).table
    for _ in range(100):
        try:
            found = read(damaged(data, chance))
        except InputError as error:
            assert str(error).startswith("run.zip")
        else:
            assert found.table.equals(whole) or warnings_of(found)


def test_fuzzed_contents_of_a_sound_zip_raise_nothing_else():
    chance = random.Random(1)
    battery = "  level: 5\n  scale: 9\n  Charge counter: {}\n  voltage: 4\n"
    members = FILES | {
        "battery.jsonl": log((t, battery.format(9 - t), "") for t in range(4)),
        "cpu.jsonl": log((t, f"cpu0 {t} 0 0 {t} 0 0 0 0\n", "stat") for t in range(4)),
    }
    outcomes = set()
    for _ in range(100):
        text = members[name := chance.choice(sorted(members))]
        for _ in range(3):
            at = chance.choice([index for index, each in enumerate(text) if each.isdigit()])
            text = text[:at] + chance.choice(["9" * 30, "0", "-", "e999", " ", ""]) + text[at + 1 :]
        try:
            assert read(zipped(members | {name: text})).table["value"].is_finite().all()
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
