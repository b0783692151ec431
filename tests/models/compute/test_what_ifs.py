"""Synthetic traces small enough to simulate on paper."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framecast import InputError
from framecast.models.compute import what_if as scenarios
from framecast.models.compute.commands import COMMANDS, span_ms
from framecast.models.compute.costs import DEFAULTS, REWRITES
from framecast.models.compute.rewrites import rewritten
from framecast.models.compute.trace import Scenario, Trace
from framecast.models.schemas import conform

# 100 us kernels. The host takes 30 us to queue the next, which takes 70 us to start.
BLOCKING = [("kernel", 200 * n, 200 * n + 70, 200 * n + 170) for n in range(4)]
# The same kernels, all queued ahead and 20 us apart.
STREAM = [("kernel", 5 * n, 120 * n + 70, 120 * n + 170) for n in range(4)]
FREE = {"map_us": 0, "map_us_per_mb": 0, "event_us": 0}


def frames(count, queued_ahead):
    """A 40 us write, a 100 us kernel and a 40 us read, back to back."""
    parts = (("write", 0, 40), ("kernel", 40, 140), ("read", 140, 180))
    return [
        (kind, 0 if queued_ahead else 180 * n + start, 180 * n + start, 180 * n + end, 10**6)
        for n in range(count)
        for kind, start, end in parts
    ]


def test_idle_time_is_split_by_cause(ask, trace):
    found = ask(trace(*BLOCKING[:2], ("read", 210, 375, 400), ("kernel", None, 450, 460)))
    expected_us = {"span": 390, "busy": 235, "kernel": 210, "copy": 25, "idle": 155}
    expected_us |= {"host_wait": 30, "launch_gap": 75, "unexplained": 50}
    assert {name: found[f"{name}_ms"] * 1000 for name in expected_us} == pytest.approx(expected_us)


def test_time_covered_by_another_queue_is_not_idle(ask, trace):
    short = [("read", 0, 10, 20, 1, "b"), ("read", 30, 50, 60, 1, "b")]
    found = ask(trace(("kernel", 0, 0, 100, None, "a"), *short))
    assert (found["idle_ms"], found["busy_ms"]) == (0, 0.1)
    assert found["concurrent_ms"] == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("rows", "options", "expected_us"),
    [
        (BLOCKING, {"kernel_speedup": 2}, 4 * 50 + 3 * 100),
        (BLOCKING, {"kernel_speedup": 0.5}, 4 * 200 + 3 * 100),
        (STREAM, {"kernel_speedup": 2}, 4 * 50 + 3 * 20),
        (BLOCKING, {"what_if": "device-enqueue"}, 400 + 3 * 15),
        (BLOCKING, {"what_if": "persistent"}, 400 + 3 * 2),
        (STREAM, {"what_if": "persistent"}, 400 + 3 * 2),
        (BLOCKING, {"what_if": "Persistent, device_enqueue", "kernel_speedup": 4}, 100 + 3 * 2),
        (frames(3, False), {"what_if": "svm"}, 300),
        (frames(3, False), {"what_if": ["svm", "persistent"]}, 300 + 2 * 2),
        (frames(3, True), {"what_if": "overlap"}, 40 + 300 + 40),
        # With 10 us kernels the copies fill their one engine.
        (frames(3, True), {"what_if": "overlap", "kernel_speedup": 10}, 6 * 40),
    ],
)
def test_predicted_spans(ask, trace, rows, options, expected_us):
    costs = FREE | {"barrier_us": 2, "device_launch_us": 15}
    assert ask(trace(*rows), costs=costs, **options).span_us == expected_us


def test_faster_kernels_cannot_outrun_the_host(ask, trace):
    rows = [("kernel", 30 * n, 100 * n, 100 * n + 100) for n in range(30)]
    assert ask(trace(*rows), kernel_speedup=10).span_us == 29 * 30 + 10


def test_a_host_that_waits_two_kernels_behind_keeps_up(ask, trace):
    rows = [("kernel", max(100 * (n - 1), 0) + n, 100 * n, 100 * n + 100) for n in range(10)]
    assert ask(trace(*rows), kernel_speedup=2).span_us == 500


def test_a_slight_overlap_from_clock_drift_is_still_a_wait(ask, trace):
    path = trace(*(("kernel", 0, 99 * n, 99 * n + 100) for n in range(5)))
    assert ask(path).span_us == 496
    assert ask(path, kernel_speedup=2).span_us == 5 * 50 - 4
    assert ask(path, what_if="persistent", costs={"barrier_us": 0}).span_us == 500


def test_a_wait_across_queues_is_kept(ask, trace):
    rows = [("kernel", 0, 0, 100, None, "a"), ("read", 1, 100, 140, 4096, "b")]
    assert ask(trace(*rows), kernel_speedup=0.5).span_us == 240


def test_overlap_makes_copies_non_blocking(ask, trace):
    def span_us(**waits):
        return ask(trace(*frames(3, False)), what_if="overlap", costs=FREE | waits).span_us

    assert span_us(copy_wait=1) == 540
    # The host still waits for each kernel before the next write, so only two reads are hidden.
    assert span_us() == 540 - 2 * 40
    assert span_us(kernel_wait=0) == 40 + 300 + 40


def test_overlaps_range_allows_for_no_gain(ask, trace):
    assert ask(trace(*frames(3, True)), what_if="overlap").span["high"] >= 0.54


def test_svm_can_be_a_slowdown(ask, trace):
    costs = {"map_us": 5, "map_us_per_mb": 10, "svm_kernel_factor": 2}
    found = ask(trace(*frames(1, False)), what_if="svm", costs=costs)
    assert found.span_us == 15 + 200 + 15
    assert found.row("change_pct", "svm")["value"] == pytest.approx(100 * 50 / 180)


def test_the_range_comes_from_the_costs_and_the_margin(ask, trace):
    def span(margin):
        costs = {"device_launch_us": (10, 20, 200), "margin": margin}
        found = ask(trace(*BLOCKING), what_if="device-enqueue", costs=costs).span
        return [found[end] * 1000 for end in ("low", "value", "high")]

    assert span(0) == pytest.approx([430, 460, 1000])
    assert span(0.1) == pytest.approx([430 * 460 / 484, 460, 1000 + 24])
    assert span(0.5) == pytest.approx([380, 460, 1000 + 120])  # the kernels alone take 400


def test_a_loop_flag_moves_to_the_device_but_data_does_not(ask, trace):
    def loop(size):
        rows = [("kernel", 0, 0, 100), ("read", 1, 110, 120, size), ("kernel", 150, 200, 300)]
        return ask(trace(*rows), what_if="device-enqueue", costs={"device_launch_us": 5})

    assert loop(4).span_us == 205
    assert "add svm" in loop(4096).span["basis"]


def test_device_enqueue_takes_over_kernels_that_were_queued_ahead(ask, trace):
    path = trace(*STREAM[:2], ("kernel", 320, 390, 490))
    assert ask(path, what_if="device-enqueue", costs={"device_launch_us": 5}).span_us == 310


def test_start_up_saves_only_part_of_a_short_kernel(ask, trace):
    def span_us(setup_us):
        costs = {"barrier_us": 0, "kernel_setup_us": setup_us, "least_kernel_share": 0.5}
        return ask(trace(*BLOCKING), what_if="persistent", costs=costs).span_us

    assert (span_us(20), span_us(90)) == (100 + 3 * 80, 100 + 3 * 50)


def test_noise_widens_both_ends(ask, trace):
    costs = {"device_launch_us": 20, "margin": 0, "noise": 0.25}
    span = ask(trace(*BLOCKING), what_if="device-enqueue", costs=costs).span
    assert (span["low"], span["high"]) == pytest.approx((0.46 / 1.25, 0.46 * 1.25))


def test_a_long_pause_is_the_hosts_own_work(ask, trace):
    rows = [*BLOCKING, ("kernel", 50_700, 50_770, 50_870)]
    found = ask(trace(*rows), what_if="persistent", costs={"barrier_us": 0})
    assert found.span_us == 500 + 50_000
    assert "host's own work: 1." in found.notes


def test_uneven_groups_are_taken_from_one_queue(ask, saved):
    groups = [(0, 0, 10), (0, 10, 20), (1, 0, 40), (1, 40, 80)]
    lines = [f"group,{core},{start},{end}\n" for core, start, end in groups]
    path = saved("".join(["kind,core,start_us,end_us\nkernel,,0,85\n", *lines]))
    found = ask(path, what_if="persistent", costs={"dequeue_us": 1})
    assert found["imbalance"] == pytest.approx(80 / 50)
    # One core takes 10, 10 and 40; the kernel's last 5 us stay.
    assert found.span_us == 63 + 5


@pytest.mark.parametrize(
    ("rows", "what_if", "reason"),
    [
        (BLOCKING, "svm", "no copies"),
        (BLOCKING, "overlap", "no copies"),
        (STREAM, "device-enqueue", "no round trip"),
        (BLOCKING[:1], "persistent", "no kernel directly follows"),
        ([(kind, None, *rest) for kind, _, *rest in BLOCKING], "persistent", "were queued"),
        ([(kind, None, *rest) for kind, _, *rest in frames(2, True)], "overlap", "were queued"),
    ],
)
def test_no_evidence_gives_a_reason_and_no_number(ask, trace, rows, what_if, reason):
    found = ask(trace(*rows), what_if=what_if)
    assert reason in found.span["basis"]
    assert found.table.filter(scenario=what_if)["value"].count() == 0


def test_a_cost_that_nothing_uses_is_reported(ask, trace, caplog):
    ask(trace(*BLOCKING), what_if="persistent", costs={"map_us": 1, "barrier_us": 1})
    assert ["map_us" in message for message in caplog.messages] == [True]


def test_the_rewrite_is_scored_but_never_seen(ask, trace):
    before, after = trace(*BLOCKING), trace(("kernel", 0, 0, 500), name="after.csv")
    options = {"what_if": "persistent", "costs": {"barrier_us": 0}}
    found = ask(before, against=after, **options)
    assert found.row("span_ms", "persistent") == ask(before, **options).span
    assert found.row("error_pct", "persistent")["value"] == pytest.approx(-20)
    assert found.row("no_change_error_pct", "persistent")["value"] == pytest.approx(40)


@pytest.mark.parametrize(
    "options",
    [
        {"what_if": "fusion"},
        {"kernel_speedup": 0},
        {"kernel_speedup": float("nan")},
        {"costs": {"launch": 1}},
        {"costs": {"map_us": -1}},
        {"costs": {"map_us": (3, 2, 1)}},
        {"costs": {"copy_wait": 2}},
        {"top": -1},
    ],
)
def test_bad_options(ask, trace, options):
    with pytest.raises(InputError, match=r"Choose from|expected"):
        ask(trace(*BLOCKING), **options)


@st.composite
def any_trace(draw):
    """Small whole times make ties, commands of no length and overlaps common."""
    small, rows = st.integers(0, 6), []
    for _ in range(draw(st.integers(1, 12))):
        queued = draw(st.integers(0, 30))
        start, duration = queued + draw(small), draw(small | st.integers(20, 24))
        kind, way = draw(
            st.sampled_from(
                [("kernel", None), ("map", None), ("copy", "to_host"), ("copy", "to_device")]
            )
        )
        rows.append(
            {"name": kind, "kind": kind, "direction": way, "queue": draw(st.sampled_from("ab"))}
            | {"queued_us": draw(st.sampled_from([queued] * 9 + [None])), "start_us": start}
            | {"end_us": start + duration, "duration_us": duration, "bytes": 4}
        )
    return Trace(conform(pl.DataFrame(rows).with_columns(copies_traced=True), COMMANDS))


@given(any_trace())
def test_replay_puts_every_command_back(measured):
    replay = rewritten(measured, Scenario(), {})
    shift = measured.timed["start_us"] - replay["start_us"]
    assert shift.max() == pytest.approx(shift.min())


@given(any_trace(), st.sets(st.sampled_from(list(REWRITES)), min_size=1))
def test_any_combination_gives_an_ordered_range_or_a_reason(measured, what_if):
    scenario = scenarios.scenarios(sorted(what_if), None, ("*",))[-1]
    span = scenarios.predict(measured, scenario, DEFAULTS).rows[0]
    assert span.basis or 0 <= span.low <= span.value <= span.high < 100  # ms


@given(any_trace())
def test_a_span_holds_its_longest_command(measured):
    faster = rewritten(measured, Scenario(speedup=3), {})
    assert span_ms(faster) * 1000 >= faster["duration_us"].max() - 1e-9


def test_no_span_is_much_shorter_than_its_kernels(ask, trace):
    path = trace(*(("kernel", at, at + 10, at + 1000) for at in range(0, 10_000, 1000)))
    assert ask(path, kernel_speedup=2).span["low"] == pytest.approx(0.95 * 10 * 0.99 / 2)


@pytest.mark.parametrize(("period_us", "paced"), [(33_333, True), (28_000, False)])
def test_a_host_at_a_camera_s_rate_may_gain_nothing(ask, trace, period_us, paced):
    frames = range(0, 10 * period_us, period_us)
    found = ask(trace(*(("kernel", at, at + 10, at + 10_000) for at in frames)), kernel_speedup=2)
    assert found.span["value"] == pytest.approx(found["span_ms"] - 10 * 9.99 / 2)
    assert (found.span["high"] == found["span_ms"]) == paced
    assert ("30 times a second" in found.notes) == paced
