"""Damaged traces, all made here."""

import contextlib
import io
import random
import tracemalloc
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

from framecast import InputError
from framecast.parsers.android import perfetto as packets
from framecast.parsers.android.perfetto import Damage, is_trace, split
from framecast.parsers.io.source import Source
from traces import MS, described, fences, kernel, packet, sample, timeline, trace


def framed(body):
    length, rest = bytearray(), len(body)
    while rest > 127:
        length.append(rest & 127 | 128)
        rest >>= 7
    return b"\n" + length + bytes([rest]) + body


def pieces(data):
    damage = Damage()
    return [each for batch in split(io.BytesIO(data), damage) for each in batch], damage


@given(st.lists(st.binary(max_size=300), max_size=20), st.integers(1, 500), st.data())
def test_a_cut_keeps_the_whole_packets_before_it(bodies, batch_bytes, data):
    bodies = [body.replace(b"\n", b"x") for body in bodies]
    parts = list(map(framed, bodies))
    cut = data.draw(st.integers(0, sum(map(len, parts))))
    ends = [sum(map(len, parts[:n])) for n in range(len(parts) + 1)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packets, "BATCH_BYTES", batch_bytes)
        found, damage = pieces(b"".join(parts)[:cut])
    assert found == [body for body, end in zip(bodies, ends[1:], strict=True) if end <= cut]
    assert damage == Damage(cut_off=cut not in ends)


@given(st.lists(st.sampled_from(b"\n\n\0\1\2\x7f\x80\xff"), max_size=200).map(bytes))
def test_any_bytes_are_packets_or_damage(data):
    found, damage = pieces(data)
    assert sum(len(each) + 2 for each in found) + damage.skipped_bytes <= len(data)
    assert damage != Damage() or sum(len(each) + 6 for each in found) >= len(data)


def test_a_length_may_be_padded():
    assert pieces(b"\n\x83\x80\x80\x00abc") == ([b"abc"], Damage())


@pytest.mark.parametrize(
    "junk", [b"\0" * 5000, b"\n\xff\xff\xff\xff\x7f", b"\n" + b"\xff" * 12, b"\n\xff\xff\x7f"]
)
def test_reading_goes_on_after_damage(parsed, values, junk):
    found = parsed(trace(*fences([0, 10, 20])) + junk + trace(*fences([30, 40, 50])))
    assert values(found, "frame_ms") == [10] * 5 and found.warns("damaged")


@pytest.mark.parametrize("body", [b"\xca\x03\x7fshort", b"\xca\x03\x01\xff", b"\x92\x03\x02no"])
def test_a_bad_packet_costs_only_itself(parsed, values, body):
    found = parsed(trace(*fences([0, 10])) + framed(body) + trace(*fences(range(20, 90, 10))))
    assert values(found, "frame_ms") == [10] * 8 and found.warns("damaged")


def test_a_cut_off_trace(parsed, values):
    found = parsed(trace(*fences([0, 10, 20]))[:-9])
    assert values(found, "frame_ms") == [10] and found.warns("cut off")


def test_endless_damage_is_not_searched_to_its_end(parsed, values):
    found = parsed(trace(*fences([0, 10])) + b"\n" * 3_000_000)
    assert values(found, "frame_ms") == [10]
    assert found.warns("damaged")


def test_packets_that_unpack_past_the_limit(parsed, refused):
    huge = {"compressed_packets": zlib.compress(bytes(100_000_000), 1)}
    data = trace(huge, *fences([0, 10]))
    tracemalloc.start()
    assert parsed(data).warns("damaged")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 60_000_000
    inner = Trace(packet=[{"synchronization_marker": bytes(8_000_000)}]).SerializeToString()
    assert "once unpacked" in refused(trace(*[{"compressed_packets": zlib.compress(inner)}] * 9))


@pytest.mark.parametrize("text", ["\nframe_ms\n16\n", "\n\n\n\n", "\n\x1b[0m", "\nF\0P\0S\0" * 40])
def test_text_that_starts_with_an_empty_line_is_no_trace(text):
    assert not is_trace(Source("x", data=text.encode()))


def test_flipped_bytes_give_samples_or_a_message(parsed):
    stage = {"duration": MS, "stage_id": 0, "specifications": {"stage": [{"name": "Surface"}]}}
    energy = [{"index": 1, "timestamp_ms": 2 * 10**9 + n, "energy": n} for n in (0, 9)]
    sound = trace(
        described("Clocks / Second", "Pixels"),
        *(sample(ms, 1e8, 5) for ms in range(4)),
        *(*fences([0, 16, 32]), *timeline([30, 50], "a/b")),
        kernel((0, "gpu_frequency", {"state": 5}), (9, "thermal_temperature", {"temp": 9})),
        packet(1, gpu_render_stage_event=stage),
        packet(2, power_rails={"energy_data": energy}),
        packet(3, sys_stats={"cpufreq_khz": [1, 2], "cpu_stat": [{"user_ns": 4}]}),
        {"compressed_packets": zlib.compress(trace(*fences([48])))},
    )
    rng, read = random.Random(1), 0
    for _ in range(100):
        data = bytearray(sound)
        for _ in range(rng.choice([1, 3, 20])):
            data[rng.randrange(len(data))] = rng.choice([0, 10, 127, 255, rng.randrange(256)])
        with contextlib.suppress(InputError):
            table = parsed(bytes(data)).table
            assert table["time_s"].min() >= 0 and table["value"].is_finite().all()
            read += 1
    assert read > 85
