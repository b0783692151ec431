"""What a rewrite must keep, and what its bounds must allow for. Times are worked out by hand."""

import json
import re

import pytest

from support import run

EXACT = {"barrier_us": 10, "persistent_kernel_factor": 1, "margin": 0}
PAIR = (("kernel", 0, 10, 110), ("kernel", 150, 160, 260))


def program(kernel_us, every):
    """A host that enqueues in 5 us and finishes the queue after `every` launches."""
    rows, host, free = [], 0, 0
    for launch in range(1, 25):
        start = max(host + 40, free + 3)
        free = start + kernel_us
        rows.append(("kernel", host, start, free))
        host = host + 5 if launch % every else free + 60
    return rows


@pytest.mark.parametrize("every", [1, 4, 24])
@pytest.mark.parametrize("speedup", [0.5, 4])
def test_a_speedup_predicts_another_run_of_the_program(ask, trace, every, speedup):
    other = program(400 / speedup, every)
    answers = ask(trace(*program(400, every)), kernel_speedup=speedup)
    assert answers.span_us == other[-1][3] - other[0][2]


@pytest.mark.parametrize(("first", "span_us"), [("kernel", 1110), ("write", None)])
def test_a_wait_for_another_queue_stays(ask, trace, first, span_us):
    path = trace(
        (first, 0, 10, 1010, 4096, "a"),
        ("kernel", 1, 20, 520, None, "b"),
        ("kernel", 1100, 1110, 1210, None, "b"),
    )
    answers = ask(path, what_if="persistent", costs=EXACT)
    assert answers.span["value"] is None if span_us is None else answers.span_us == span_us


def test_overlap_keeps_each_queue_in_order(ask, trace):
    path = trace(
        ("write", 0, 0, 100, 4096, "a"),
        ("kernel", 0, 50, 1150, None, "b"),
        ("kernel", 0, 100, 1100, None, "a"),
        ("kernel", 0, 1150, 1250, None, "a"),
    )
    alone = ask(path, what_if="overlap", costs={"event_us": 0}).span["value"]
    delayed = ask(path, what_if="overlap", costs={"event_us": 500}).span["value"]
    # The event delays queue a's first kernel to end at 1600, and its second must follow that.
    assert (alone, delayed) == (pytest.approx(1.25, abs=0.05), pytest.approx(1.7, abs=0.05))


def test_the_export_gives_copies_their_own_track(ask, trace, tmp_path):
    path = trace(("kernel", 0, 10, 110), ("read", 1, 110, 210, 4096), ("kernel", 2, 210, 310))
    ask(path, what_if="overlap", costs={"event_us": 0}, export=tmp_path / "out.json")
    events = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert sorted((tracks[e["tid"]], e["ts"]) for e in events if e["ph"] == "X") == [
        ("queue 0", 10),
        ("queue 0", 110),
        ("queue copies", 110),
    ]


def test_a_saving_is_largest_at_the_low_end(ask, trace):
    costs = EXACT | {"barrier_us": (0, 10, 20), "kernel_setup_us": (0, 10, 20)}
    span = ask(trace(*PAIR), what_if="persistent", costs=costs).span
    assert [span[key] for key in ("low", "value", "high")] == pytest.approx([0.18, 0.2, 0.22])


def paced(period_us):
    return [("kernel", n * period_us, n * period_us, n * period_us + 5000) for n in range(4)]


def test_a_camera_is_no_round_trip(ask, trace):
    span = ask(trace(*paced(33_000)), what_if="persistent").span
    assert span["value"] is None
    assert "too long" in span["basis"]


def test_the_high_end_keeps_doubtful_gaps(ask, trace):
    answers = ask(trace(*paced(8000)), what_if="persistent", costs=EXACT)
    assert (answers.span["value"], answers.span["high"]) == pytest.approx((20.03, 29))


def test_a_rewrite_with_nothing_to_change_leaves_the_rest(ask, trace):
    answers = ask(trace(*PAIR), what_if="svm,persistent", kernel_speedup=2, costs=EXACT)
    assert (answers.last, answers.span_us) == ("svm+persistent+kernels x2", 110)
    assert "leaves out svm" in answers.notes
    answers = ask(trace(PAIR[0]), what_if="persistent", kernel_speedup=2)
    assert answers.span_us == 50


def test_the_report_leads_with_the_part_that_has_an_answer(trace):
    unqueued = trace(("kernel", None, 0, 1000), ("kernel", None, 2000, 3000))
    prose = run("timeline", unqueued, "--what-if", "persistent", "--kernel-speedup", "2").prose
    assert re.search(r"persistent\+kernels x2.* kernels x2\D* 2 ms", prose)


def test_svm_says_what_it_takes_a_bare_copy_for(ask, trace):
    answers = ask(trace(PAIR[0], ("copy", 150, 160, 260, 4096)), what_if="svm")
    assert "no direction" in answers.notes


def test_balancing_alone_says_that_barriers_are_left_out(ask, corpus):
    assert "Barriers" in ask(corpus / "gem5-ray-tracing", what_if="persistent").notes
