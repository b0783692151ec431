"""Traces beyond the plain case. Each has 30 frames of 20 ms, in which the scene takes 8 ms."""

import pytest

from support import rows, run
from synthetic import by_quantity

HEADER = "Process,Process ID,Context ID,Track,TimestampStart,TimestampEnd,Value, Extra Data\n"


def block(track, start_ms, end_ms, context=7, extra=""):
    return lambda at: (
        f"Process,42,{context},{track},{at + start_ms * 1000},{at + end_ms * 1000},,{extra}\n"
    )


def counter(name, value, context=""):
    return lambda at: f"Process,42,{context},{name},{at},,{value},\n"


def scene(context=7):
    return block("Surfaces", 0, 8, context, "MSAA: 4"), block("Binning", 0, 2, context)


def swap(context=7):
    return block("Flush Markers", 12, 12, context, "Flush Reason: Swap")


def trace(*each_frame, starts_us=range(0, 600_000, 20_000)):
    return (HEADER + "".join(row(at) for at in starts_us for row in each_frame)).encode()


def values(data, *options):
    return by_quantity(rows("analyze", "-", *options, stdin=data))


@pytest.mark.parametrize("swapper", [7, 8, ""])
def test_every_context_works_within_the_frames_of_its_process(swapper):
    data = trace(block("Render", 9, 10, context=8), *scene(), swap(swapper))
    found = rows("analyze", "-", stdin=data)
    times = [(row["context"], row["value"]) for row in found if row["quantity"] == "time_ms"]
    assert times == [("7", pytest.approx(8)), ("8", pytest.approx(1))]
    assert {row["limited_by"] for row in found} == {"cap"}


@pytest.mark.parametrize(("logged", "options"), [((), ("--fps", 50)), ((counter("FPS", 50),), ())])
def test_a_frame_rate_stands_in_for_swaps(logged, options):
    assert values(trace(*scene(), *logged), *options) == pytest.approx(
        {"fps": 50, "fps_uncapped": 125, "time_ms": 8, "time_ms_p95": 8, "binning_ms": 2}
        | (
            {"fps_mean": 50, "missed_pct": 0, "duration_s": 0.6, "unobserved_s": 0}
            if logged
            else {}
        )
    )


def test_without_swaps_or_a_frame_rate_it_is_one_frame_and_says_so():
    assert values(trace(*scene()))["time_ms"] == pytest.approx(240)
    assert "Give --fps" in run("analyze", "-", stdin=trace(*scene())).err


def test_the_whole_trace_is_no_frame_time_beside_counters():
    assert values(trace(*scene(), counter("Clocks / Second", 2e8))) == {"busy": 2e8}


def test_a_pause_of_years_is_not_cut_into_frames_one_by_one():
    data = trace(*scene(), starts_us=[0, 20_000, 10**15])
    assert "fps" in values(data, "--fps", 50)


@pytest.mark.parametrize(("of_blocks", "of_counters"), [(7, ""), ("", 7), (7, 7)])
def test_counters_and_blocks_of_one_process_are_one_run(of_blocks, of_counters):
    read = counter("Read Total (Bytes/sec)", 1e9, of_counters)
    found = values(trace(*scene(of_blocks), swap(of_blocks), read))
    assert [found[name] for name in ("time_ms", "binning_ms", "memory_read")] == pytest.approx(
        [8, 2, 1e9]
    )
