"""A Perfetto trace as a whole: its schema, clocks, packets and the system's readings."""

import subprocess
import sys
import zlib

import numpy as np
import pyarrow
import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket
from pytest import approx

import framecast
from framecast.parsers.android import perfetto as packets
from framecast.parsers.android.perfetto.reader import read_trace
from framecast.parsers.android.perfetto.schema import TRACE, fields_in
from framecast.parsers.io.source import Source
from reading import Read
from traces import (
    ASLEEP,
    BOOT,
    CLOCKS,
    DROPPED,
    GAME,
    MS,
    SECOND,
    described,
    fences,
    kernel,
    packet,
    sample,
    snapshot,
    trace,
)


def test_our_fields_are_the_makers():
    seen = set()

    def check(name, theirs):
        seen.add(name)
        for ours in fields_in(TRACE[name]):
            if ours.name == "zstd_compressed_packets":  # newer than the schema that PyPI has
                assert ours.number not in theirs.fields_by_number
                continue
            field = theirs.fields_by_name[ours.name]
            assert (ours.number, ours.repeats) == (field.number, field.is_repeated), field.full_name
            if ours.type in TRACE:
                check(ours.type, field.message_type)
            else:
                types = {"int64": "INT32 INT64 UINT32 UINT64 BOOL ENUM", "bytes": "BYTES STRING"}
                fitting = types.get(ours.type, ours.type.upper()).split()
                assert field.type in [getattr(field, f"TYPE_{x}") for x in fitting], field.full_name

    check("TracePacket", TracePacket.DESCRIPTOR)
    check("CounterValues", TracePacket().gpu_counter_event.DESCRIPTOR)
    assert seen == TRACE.keys()


def test_real_counters(shared, values):
    found = Read(shared / "corpus/perfetto/adreno660-counters.pftrace")
    assert np.mean(values(found, "linear_filtered")) == approx(1.5906, rel=1e-4)
    assert np.mean(values(found, "vertex_stall")) == approx(0.017773, rel=1e-4)
    assert found.table["time_s"].max() == approx(6.554, abs=1e-3)
    assert found.table.drop_nulls("value")["metric"].n_unique() == 2
    assert framecast.devices(found.first_row["device"])["gpu"][0] == "Adreno 660"


def test_real_frames(shared):
    found = Read(shared / "corpus/perfetto/pixel7pro-frametimeline.pftrace")
    layer = found.table["process"][0]
    frame_ms = found.table.filter(process=layer)["value"]
    assert layer.endswith("nowinandroid.MainActivity")
    assert len(frame_ms) + 1 == 739
    figures = frame_ms.sum(), frame_ms.median(), frame_ms.max()
    assert figures == approx((8391, 8.332, 566.6), rel=1e-4)


def test_real_clocks_and_rails(shared, values):
    found = Read(shared / "corpus/perfetto/pixel6a-gpufreq-rails.pftrace")
    assert values(found, "gpu_hz") + values(found, "GPU 0 Frequency (Hz)") == approx([251e6, 434e6])
    assert np.mean(values(found, "S2S_VDD_G3D (mW)")) == approx(9.54, rel=1e-3)


def test_protobuf_is_loaded_for_a_trace_only(exports):
    code = (
        "import sys, pathlib; from framecast.parsers import registry;"
        "list(registry.known_formats()); registry.parse(sys.argv[1]);"
        "assert 'google.protobuf' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, next(exports.glob("*vrapi*"))], check=True)


def test_lost_counters_and_kernel_events_are_no_idle_gpu(parsed, values):
    def second(ms, **bundle):
        times = {"start_time_ns": BOOT - ASLEEP + (ms - 1000) * MS}
        times |= {"end_time_ns": BOOT - ASLEEP + ms * MS, "total_active_duration_ns": 900 * MS}
        return kernel((ms, "gpu_work_period", times), **bundle)

    counts = [sample(ms, 10**7) | (DROPPED if ms == 4000 else {}) for ms in range(0, 6001, 100)]
    work = second(1000), second(2000), second(5000, lost_events=True), second(6000)
    found = parsed(trace(described("GPU active cycles"), *counts[:21], *counts[40:], *work))
    assert values(found, "clocks") == approx([1e8] * 4)
    assert values(found, "gpu_load") == approx([90] * 3)


@pytest.mark.parametrize("current", [-1_200_000, 1_200_000, -1200, 1200])
@pytest.mark.parametrize(("drained_uah", "power_w"), [(333, [4.8] * 4), (-333, [])])
def test_the_charge_settles_the_currents_unit_and_sign(
    parsed, values, current, drained_uah, power_w
):
    def battery(n):
        charge = {"charge_counter_uah": 4_000_000 - n * drained_uah}
        return packet(n * 1000, battery=charge | {"current_ua": current, "voltage_uv": 4_000_000})

    assert values(parsed(trace(*map(battery, range(5)))), "power_w") == approx(power_w)


def test_surfaces_that_overlap_count_no_time_twice(parsed, values):
    old, new = fences(range(0, 401, 40), f"{GAME}#1"), fences(range(220, 1000, 40), f"{GAME}#2")
    assert values(parsed(trace(*old, *new)), "frame_ms") == approx([40] * 10 + [20] + [40] * 14)


def test_clocks_go_through_the_latest_snapshot(parsed, values):
    def on_monotonic(ms, asleep):
        return fences([ms])[0] | {"timestamp": BOOT + ms * MS - asleep, "timestamp_clock_id": 3}

    longer = ASLEEP + 500 * MS
    data = trace(
        *(*fences([0]), snapshot(1000, longer)),
        *(on_monotonic(1100, longer), on_monotonic(30, ASLEEP)),
    )
    found = parsed(data)
    assert values(found, "frame_ms") == approx([30, 1070])
    assert read_trace(Source("x", data=data)).started_s == 1_700_000_000


def test_a_sequences_own_incremental_clock(parsed, values):
    own = {"clock_id": 64, "timestamp": 7, "is_incremental": True, "unit_multiplier_ns": MS}
    start = {
        "trusted_packet_sequence_id": 3,
        "sequence_flags": 1,
        "trace_packet_defaults": {"timestamp_clock_id": 64},
        "clock_snapshot": {"clocks": [own, {"clock_id": 3, "timestamp": BOOT - ASLEEP}]},
    }
    first, second, third = (each | {"timestamp": 10} for each in fences([0, 0, 0]))
    other = {"trusted_packet_sequence_id": 3, "timestamp": 5}
    plain = fences([100])[0] | {"trusted_packet_sequence_id": 9}
    found = parsed(trace(start, first, other, second, third, plain))
    assert values(found, "frame_ms") == approx([15, 10, 65])


def test_times_far_from_the_rest_are_left_out(parsed, values):
    unknown = fences([50])[0] | {"timestamp_clock_id": 200}
    found = parsed(trace(*fences([0, 16, 32, 10**10]), unknown))
    assert values(found, "frame_ms") == approx([16, 16])
    assert found.warns("left out")


def stage(ms, length_ms, **fields):
    return packet(ms, 7, gpu_render_stage_event={"duration": length_ms * MS} | fields)


def test_adrenos_stages_go_with_the_layer_that_they_draw(parsed):
    names = ["Surface", "Binning", "Render", "GMEM Store", "Dispatch"]
    interned = {
        "gpu_specifications": [{"iid": n, "name": name} for n, name in enumerate(names, 1)],
        "graphics_contexts": [{"iid": 1, "pid": 77}, {"iid": 2, "pid": 88}],
    }
    sizes = {"Surface Width": "1920", "Surface Height": "1080", "MSAA": "4", "numBins": "12"}
    extra = [{"name": name, "value": value} for name, value in sizes.items()]
    named = [{"pid": 77, "cmdline": ["com.example.game"]}, {"pid": 88, "cmdline": ["sf", "-x"]}]
    found = parsed(
        trace(
            packet(0, 7, sequence_flags=1, interned_data=interned),
            stage(1, 8, stage_iid=1, context=1, extra_data=extra),
            *(stage(1, 2, stage_iid=2, context=1), stage(3, 5, stage_iid=3, context=1)),
            *(stage(8, 1, stage_iid=4, context=1), stage(10, 3, stage_iid=5, context=1)),
            *(stage(14, 1, stage_iid=1, context=2), *fences([0, 16])),
            {"process_tree": {"processes": named}},
        )
    )
    assert set(found.table["process", "metric", "time_s", "value", "label"].rows()) == {
        (GAME, "frame_ms", 0.016, 16, None),
        (GAME, "surface_ms", 0.001, 8, "1920x1080, MSAA 4, 12 bins"),
        (GAME, "binning_ms", 0.001, 2, None),
        (GAME, "render_ms", 0.003, 5, None),
        (GAME, "surface_ms", 0.01, 3, "Dispatch"),
        (GAME, "swap_ms", 0, 0, None),
        (GAME, "swap_ms", 0.016, 0, None),
        ("sf", "surface_ms", 0.014, 1, "Surface"),
        (None, "recorded_s", 0.016, 0.016, None),
    }


def test_stages_of_an_older_driver_with_no_process(parsed, values):
    listed = {"stage": [{"name": "vertex"}, {"name": "fragment"}]}
    stages = stage(0, 2, stage_id=0, specifications=listed), stage(1, 6, stage_id=1)
    found = parsed(trace(*stages, *fences([0, 16])))
    assert [values(found, each, process=GAME) for each in ("binning_ms", "render_ms")] == [[2], [6]]
    assert "busiest" in found.report


def test_the_kernels_events(parsed, values):
    def work(ms, uid, active_ms):
        end = BOOT - ASLEEP + ms * MS
        times = {"start_time_ns": end - SECOND, "end_time_ns": end}
        fields = times | {"uid": uid, "total_active_duration_ns": active_ms * MS}
        return min(ms + 300, 2000), "gpu_work_period", fields

    found = parsed(
        trace(
            kernel(
                (0, "print", {"buf": "\x12\x02Z\x00"}),
                (0, "kgsl_gpu_frequency", {"gpu_freq": 300_000}),
                (250, "kgsl_gpu_frequency", {"gpu_freq": 0}),
                (500, "kgsl_gpu_frequency", {"gpu_freq": 600_000}),
                (0, "cpu_frequency", {"state": 1_000_000, "cpu_id": 0}),
                (0, "cpu_frequency", {"state": 2_400_000, "cpu_id": 7}),
                (0, "thermal_temperature", {"temp": 71_000, "thermal_zone": "cpu-1-0"}),
                (0, "thermal_temperature", {"temp": 55_500, "thermal_zone": "gpuss-0"}),
                *(work(1000, 1, 500), work(1000, 2, 100), work(2000, 1, 200)),
            )
        )
    )
    assert values(found, "gpu_hz") == approx([500e6, 600e6])
    assert values(found, "cpu_hz") == approx([2.4e9] * 2)
    assert values(found, "temperature") == approx([55.5] * 2)
    assert values(found, "Temperature of cpu-1-0 (°C)") == approx([71] * 2)
    assert values(found, "gpu_load") == approx([60, 20])


def test_the_kernel_on_another_clock(parsed, values):
    event = (-ASLEEP // MS, "gpu_frequency", {"state": 400_000})
    for clock in (
        {"ftrace_clock": 4},
        {"ftrace_clock": 2, "ftrace_timestamp": 5, "boot_timestamp": 5 + ASLEEP},
    ):
        found = parsed(trace(kernel(event, **clock), *fences([0, 1000])))
        assert values(found, "gpu_hz") == approx([400e6])


@pytest.mark.parametrize(("current_ua", "power_w"), [(-1_500_000, [6]), (200_000, []), (-1500, [])])
def test_polled_readings(parsed, values, current_ua, power_w):
    def polled(ms):
        stats = {
            "cpufreq_khz": [300_000, 2_000_000],
            "gpufreq_mhz": [680],
            "thermal_zone": [{"name": "thermal_zone3", "type": "skin-therm", "temp": 41}],
            "cpu_stat": [{"cpu_id": n, "user_ns": ms * MS * n // 4} for n in range(4)],
        }
        battery = {"capacity_percent": 80, "current_ua": current_ua, "voltage_uv": 4_000_000}
        return packet(ms, sys_stats=stats), packet(ms, battery=battery)

    found = parsed(trace(*polled(0), *polled(1000)))
    known = {"cpu_hz": 2e9, "gpu_hz": 680e6, "temperature": 41, "busiest_core": 75}
    assert {name: values(found, name)[0] for name in known} == approx(known)
    assert values(found, "battery_pct") == approx([80])
    assert values(found, "power_w") == approx(power_w)


@pytest.mark.parametrize(
    ("chip", "fingerprint", "device"),
    [
        ("SM8650", "samsung/e3q/e3q:14/UP1A/S928BXXU1AWM9:user/release-keys", "SM8650"),
        ("", "samsung/e3q/e3q:14/UP1A/S928BXXU1AWM9:user/release-keys", "SM-S928B"),
        ("", "google/husky/husky:14/UD1A/10754064:user/release-keys", "google husky"),
        ("", "", None),
    ],
)
def test_the_device(parsed, chip, fingerprint, device):
    info = {"android_soc_model": chip, "android_build_fingerprint": fingerprint}
    assert (
        read_trace(Source("x", data=trace({"system_info": info}, *fences([0, 16])))).device
        == device
    )


def test_a_full_buffer_is_no_freeze(parsed, values):
    stop = packet(5000, 1, service_event={"tracing_disabled": True})
    stats = {"trace_stats": {"buffer_stats": [{"chunks_discarded": 9}]}}
    found = parsed(trace(*fences([0, 20]), stop, stats))
    assert values(found, "frame_ms") == approx([20]) and found.warns("buffer")


def busy_trace():
    samples = [sample(n * 4, float(n % 7), n % 5) for n in range(750)]
    return trace(described(CLOCKS, "Pixels"), *samples, *fences(range(0, 3000, 16)))


def test_compressed_packets(parsed):
    inner = Trace.FromString(busy_trace()).packet
    first, second = (Trace(packet=part).SerializeToString() for part in (inner[:99], inner[99:-1]))
    zstd = pyarrow.compress(second, "zstd", asbytes=True)
    # Field 133, in place of the two bytes that are the tag of field 50.
    field = b"\xaa\x08" + TracePacket(compressed_packets=zstd).SerializeToString()[2:]
    packed = Trace(packet=[{"compressed_packets": zlib.compress(first)}])
    packed.packet.extend([TracePacket.FromString(field), inner[-1]])
    assert parsed(packed.SerializeToString()).table.equals(parsed(busy_trace()).table)


def test_the_size_of_a_batch_changes_nothing(parsed, monkeypatch):
    whole = parsed(busy_trace()).table
    monkeypatch.setattr(packets, "BATCH_BYTES", 3000)
    parts = parsed(busy_trace()).table
    assert parts.drop("value").equals(whole.drop("value"))
    assert parts["value"].to_list() == approx(whole["value"].to_list(), rel=0.01)


def test_a_trace_with_nothing_to_read(refused):
    assert "android.surfaceflinger.frame" in refused(trace(kernel((0, "print", {"buf": "x"}))))
