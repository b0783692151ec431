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
    GAME,
    MS,
    SECOND,
    described,
    descriptor,
    fences,
    kernel,
    packet,
    sample,
    snapshot,
    timeline,
    trace,
)

CLOCKS = "Clocks / Second"
APP = "com.example.app/com.example.app.Main"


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


@pytest.mark.parametrize("whole", [int, float])
def test_counters_are_means_over_real_time_steps(parsed, values, whole):
    # In each 10 ms: 9 ms idle in three samples, then 1 ms at 500 MHz.
    steps = [(3, 0), (6, 0), (9, 0), (10, 500_000_000)]
    samples = [sample(t + ms, whole(hz)) for t in range(0, 2000, 10) for ms, hz in steps]
    found = parsed(trace(described(CLOCKS), sample(0, 0.0), *samples))
    assert values(found, "clocks", scope="system") == approx([50e6, 50e6], rel=0.01)
    assert values(found, "clocks", "time_s") == approx([1, 2])


def test_a_ratio_is_weighted_by_its_work(parsed, values):
    names = (CLOCKS, "% Shaders Busy", "% Shader ALU Capacity Utilized", "Vertices Shaded / Second")
    light, heavy = (1e8, 20.0, 10.0, 1e6, 10.0), (3e8, 60.0, 50.0, 9e6, 110.0)
    samples = [sample(n * 10, *(heavy if n % 2 else light)) for n in range(101)]
    found = parsed(trace(described(*names, "(?) ALU / Vertex"), *samples))
    assert values(found, "shaders_busy") == approx([(20 + 3 * 60) / 4])
    assert values(found, "alu_capacity") == approx([(20 * 10 + 180 * 50) / 200])
    assert values(found, "alu_per_vertex") == approx([100])


def test_malis_counts_become_rates(parsed, values):
    names = ("GPU active cycles", "Pixels", "Output external read bytes", "GPU utilization")
    samples = [sample(n * 50, 10**7, 6 * 10**6, 10**8, 40.0) for n in range(41)]
    found = parsed(trace(described(*names), *samples))
    rates = {"clocks": 2e8, "fragments": 1.2e8, "read_bytes": 2e9, "gpu_load": 40}
    for metric, rate in rates.items():
        assert values(found, metric) == approx([rate] * 2)
    assert "overdraw" in found.report


def test_units_and_direction(parsed, values):
    specs = (
        {"name": "GPU Frequency", "numerator_units": [15]},
        {"name": "Read Total (Bytes/sec)", "numerator_units": [7], "denominator_units": [21]},
        {"name": CLOCKS, "value_direction": 2},
    )
    samples = [sample(n * 1000, 585, 2, n + 1) for n in range(3)]
    found = parsed(trace(described(*specs), *samples))
    assert values(found, "gpu_hz") == approx([585e6] * 2)
    assert values(found, "read_bytes") == approx([2000] * 2)
    assert values(found, "clocks") == approx([1, 2])


@pytest.mark.parametrize("other", [1.0, None], ids=["values", "packets"])
def test_zeros_that_are_left_out(parsed, values, other):
    def at(ms):
        return 0.0 if ms in (0, 901) else 1e9 if 800 < ms <= 900 else None

    samples = [sample(ms, at(ms), other) for ms in range(1001) if other or at(ms) is not None]
    last = [] if other else [sample(1000, 0.0)]
    found = parsed(trace(described(CLOCKS, "Other"), *samples, *last))
    assert values(found, "clocks") == approx([1e8])


def test_counters_in_packets_of_their_own_and_out_of_order(parsed, values):
    samples = [sample(n * 5, *([None, 7.0] if n % 2 else [3.0])) for n in range(200, -1, -1)]
    found = parsed(trace(*samples, described(CLOCKS, "Other")))
    assert values(found, "clocks") + values(found, "Other") == approx([3, 7])


def test_interned_ids_belong_to_a_sequence_until_it_is_cleared(parsed, values):
    def interned(name, sequence):
        listed = [{"iid": 1, "counter_descriptor": descriptor(name)}]
        return packet(
            0, sequence, sequence_flags=1, interned_data={"gpu_counter_descriptors": listed}
        )

    def second(first_ms, value, sequence):
        times = range(first_ms, first_ms + 1001, 100)
        return [sample(ms, value, sequence=sequence, counter_descriptor_iid=1) for ms in times]

    found = parsed(
        trace(
            *(interned("A", 5), interned("B", 6), *second(0, 1.0, 5), *second(0, 2.0, 6)),
            *(interned("C", 5), *second(1000, 3.0, 5)),
            *(packet(0, 6, incremental_state_cleared=True), *second(1000, 4.0, 6)),
        )
    )
    assert [values(found, name) for name in "ABC"] == [approx([1]), approx([2]), approx([3])]
    assert found.warns("names")


def test_frames_of_the_timeline(parsed, values):
    packets = [
        *timeline([100, 116, 150], f"TX - {APP}#5"),
        *timeline([160], f"TX - {APP}#5", 10, present_type=4),
        *timeline([170], f"TX - {APP}#5", 11, is_buffer=False),
        *timeline([200], f"TX - {APP}#5", 12),
    ]
    found = parsed(trace(*reversed(packets)))
    assert values(found, "frame_ms", process=APP, scope="app") == approx([16, 34, 50])
    assert values(found, "frame_ms", "time_s") == approx([0.016, 0.05, 0.1])


def test_the_slow_game_is_chosen_before_faster_layers(parsed, values):
    data = trace(
        *fences(range(0, 3000, 8), "StatusBar#1"),
        *fences(range(0, 3000, 8), "com.android.launcher3/com.android.launcher3.Launcher#2"),
        *fences(range(0, 3000, 16), "com.example.game/com.example.game.Main#3"),
        *fences(range(0, 3000, 50)),
        *fences(range(1, 3000, 50), type_=2),
    )
    found = parsed(data)
    assert found.table["process"][0] == GAME
    assert values(found, "frame_ms", process=GAME) == approx([50] * 59)


def test_a_rebuilt_surface_is_one_layer_and_twins_are_two(parsed, values):
    rebuilt = parsed(trace(*fences([0, 20], f"c0cc179 {GAME}#1"), *fences([320, 340], f"{GAME}#2")))
    assert values(rebuilt, "frame_ms", process=GAME) == approx([20, 300, 20])
    twins = parsed(trace(*fences([0, 40, 80], f"{GAME}#1"), *fences([20, 60], f"{GAME}#2")))
    assert values(twins, "frame_ms") == approx([40] * 3)


def test_a_layer_in_both_sources_counts_once(parsed, values):
    found = parsed(trace(*timeline([50, 70, 90], f"TX - {APP}#5"), *fences([51, 71], f"{APP}#5")))
    assert values(found, "frame_ms") == approx([20, 20])


def test_a_game_that_the_timeline_omits(parsed):
    overlay = timeline([100, 116, 132], f"TX - {APP}#5")
    found = parsed(trace(*overlay, *timeline(range(200, 8000, 40), None, 10)))
    assert found.table.filter(process=found.table["process"][0])["value"].median() == approx(40)
    assert found.warns("android.surfaceflinger.frame")


def figures(found):
    table = framecast.analyze(found.path)
    return dict(table["quantity", "value"].rows()) | table.row(0, named=True)


@pytest.mark.parametrize(
    ("layer", "after", "last_ms"),
    [
        (GAME, [], 4980),
        (GAME, fences([3000, 3016], "com.android.launcher3/.Launcher"), 20),
        (APP, [], 20),
        (GAME, fences([3000, 3016], "com.example.game/.Main"), 4980),
    ],
    ids=["frozen", "closed", "at rest", "frozen under its own window"],
)
def test_silence_at_the_end(parsed, values, layer, after, last_ms):
    stop = packet(5000, 1, service_event={"tracing_disabled": True})
    found = parsed(trace(*fences([0, 20], layer), *after, stop))
    assert values(found, "frame_ms", process=layer)[-1] == approx(last_ms)
    assert figures(found)["unobserved_s"] == approx(4.98 * (last_ms == 20))


def test_a_frozen_game_does_not_hide_behind_smooth_frames(parsed):
    window = fences(range(0, 9001, 20), "com.example.game/.Main")
    froze = parsed(trace(*fences(range(0, 2001, 20)), *window))
    assert figures(froze)["frame_ms_max"] == approx(7000)
    late = parsed(trace(*fences(range(4000, 9001, 20)), *window))
    assert figures(late)["unobserved_s"] == approx(4)


DROPPED = {"previous_packet_dropped": True}


@pytest.mark.parametrize("frames", [fences, lambda times: timeline(times, APP, times[0] + 1)])
def test_lost_frames_are_unobserved_and_a_real_stall_stays(parsed, frames):
    first, *early = frames([*range(0, 1001, 20), *range(1200, 2001, 20)])
    resumed, *late = frames(range(4000, 6001, 20))
    found = figures(parsed(trace(first | DROPPED, *early, resumed | DROPPED, *late)))
    assert (found["jank"], found["frame_ms_max"], found["unobserved_s"]) == approx(
        (1, 200, 2), abs=0.03
    )


def test_another_writers_loss_hides_no_freeze(parsed):
    other = packet(0, 9, process_tree={}), packet(5000, 9, process_tree={}) | DROPPED
    found = parsed(trace(*fences([*range(0, 2001, 20), *range(4000, 6001, 20)]), *other))
    assert figures(found)["frame_ms_max"] == approx(2000)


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
