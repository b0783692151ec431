"""`diff` on compute traces."""

import math
from statistics import mean

import pytest
from scipy import stats

from framecast import diff
from support import SAMPLES, refusal, run

BEFORE_US, SLOWER_US, SAME_US = [1000, 1020, 990, 1010], [1200, 1230, 1190], [1005, 995, 1015]


@pytest.fixture
def repeats(trace, tmp_path):
    def write(name, spans_us):
        (tmp_path / name).mkdir()
        for n, span_us in enumerate(spans_us):
            trace(("kernel", 0, 0, span_us), name=f"{name}/{n}.csv")
        return tmp_path / name

    return write


def test_repeats_give_students_interval(repeats):
    table = diff(repeats("a", BEFORE_US), repeats("b", SLOWER_US), max_regression=10)
    span = table.filter(quantity="span_ms").row(0, named=True)
    old, new = ([math.log(each) for each in side] for side in (BEFORE_US, SLOWER_US))
    low, high = stats.ttest_ind(new, old).confidence_interval()
    assert span["change_pct"] == pytest.approx(100 * math.expm1(mean(new) - mean(old)))
    assert span["low_pct"] == pytest.approx(100 * math.expm1(low), abs=0.1)
    assert span["high_pct"] == pytest.approx(100 * math.expm1(high), abs=0.1)
    assert (span["verdict"], span["gate"]) == ("worse", "fail")
    assert (span["before_runs"], span["after_runs"]) == (4, 3)


def test_the_gate_decides(repeats):
    before, gate = repeats("a", BEFORE_US), ("--max-regression", 5, "--fail-on", "undecided")
    slower = run("diff", before, repeats("b", SLOWER_US), *gate)
    assert slower.code == 1
    assert run("diff", before, repeats("c", SAME_US), *gate).code == 0


def test_one_trace_a_side_gives_a_change_but_no_verdict(repeats):
    table = diff(repeats("a", [64_000]) / "0.csv", repeats("b", [16_000]))
    span = table.filter(quantity="span_ms").row(0, named=True)
    assert (span["before"], span["after"], span["change_pct"]) == (64, 16, pytest.approx(-75))
    assert (span["low_pct"], span["high_pct"], span["verdict"]) == (None, None, "undecided")


def test_other_files_in_a_folder_are_named(repeats, tmp_path):
    before, after = repeats("a", BEFORE_US), repeats("b", SAME_US)
    (after / "notes.txt").write_text("the second build\n")
    assert "notes.txt: left out" in run("diff", before, after).err
    assert "no compute trace" in refusal("diff", before, repeats("empty", []))


def test_a_total_that_vanishes_falls_by_100_percent():
    sides = SAMPLES / "pocl-steps.log", SAMPLES / "pocl-persistent.log"
    assert diff(*sides).filter(quantity="idle_ms")["change_pct"].item() == -100
    assert "-100.0%" in run("diff", *sides).out
    assert run("diff", *sides, "--format", "html").code == 0
