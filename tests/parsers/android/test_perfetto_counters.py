"""Perfetto's GPU counters, in synthetic traces."""

import pytest
from pytest import approx

from traces import (
    CLOCKS,
    described,
    descriptor,
    packet,
    sample,
    trace,
)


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
