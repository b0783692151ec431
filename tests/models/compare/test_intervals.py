import math
import runpy

import numpy as np
import pytest

from framecast.models.compare.changes import Change, estimate
from framecast.models.compare.figures import CYCLES, FPS, Figure
from framecast.models.compare.gate import outcome
from framecast.models.compare.intervals import Error, median_error
from framecast.models.compare.matching import pair
from support import ROOT

simulation = runpy.run_path(str(ROOT / "benchmarks" / "gates.py"))
intervals, series = simulation["bounds"], simulation["series"]


@pytest.mark.parametrize(
    ("lengths", "kind", "paired"),
    [
        ((30, 30), (0.9, 1), False),
        ((60, 60), (0.95, 1), False),
        ((60, 60), (0.95, 0.5), False),
        ((60, 60), (0.9, 1), True),
    ],
)
def test_at_most_7_percent_of_unchanged_series_get_a_verdict(lengths, kind, paired):
    low, high = intervals(400, lengths, kind, paired)
    assert np.mean((low > 1) | (high < 1)) <= 0.07


def test_a_change_of_twice_the_noise_is_found():
    low, _ = intervals(100, (240, 240), (0.8, 1))
    assert np.mean(1.1 * low > 1) >= 0.95


@pytest.mark.parametrize("size", [500, 100_000])
def test_independent_samples_give_one_to_three_times_the_textbook_error(size):
    """More than once, since a faint drift that shifts the whole window cannot be ruled out."""
    random = np.random.default_rng(1)
    found = [median_error(np.exp(random.normal(0, 0.05, size))).variance for _ in range(20)]
    textbook = math.pi / 2 * 0.05**2 / size
    assert 1 < math.sqrt(np.median(found) / textbook) < 3


@pytest.mark.parametrize(("freedom", "student"), [(1, 12.706), (5, 2.571), (20, 2.086)])
def test_margins_follow_students_t(freedom, student):
    assert Error(4.0, freedom).margin == pytest.approx(2 * student, rel=0.005)


def test_several_runs_give_the_pooled_t_interval():
    before, after = ([Figure(math.exp(v)) for v in side] for side in ((0, 0.02), (0.1, 0.12)))
    # A deviation of 0.01414 in each side, with t = 4.303 at two degrees of freedom.
    expected = [100 * math.expm1(0.1 + sign * 4.303 * 0.014142) for sign in (-1, 1)]
    assert estimate(CYCLES, before, after).interval_pct == pytest.approx(expected, rel=1e-3)


def test_copies_of_one_run_are_not_perfectly_sure():
    samples = series(np.random.default_rng(2), 60, 0.8)
    side = [Figure(float(np.median(samples)), samples)]
    one, two = (estimate(CYCLES, side * count, side * count).error for count in (1, 2))
    assert two.variance == pytest.approx(one.variance / 2)
    assert two.variance > 0


@pytest.mark.parametrize(
    ("key", "low", "high", "verdict", "gate"),
    [
        (CYCLES, -1, 1.5, "same", "pass"),
        (CYCLES, 0.5, 1.5, "same", "pass"),
        (CYCLES, -1, 4, "undecided", "pass"),
        (CYCLES, -1, 9, "undecided", "undecided"),
        (CYCLES, 1, 7, "worse", "undecided"),
        (CYCLES, 3, 9, "worse", "unsettled"),
        (CYCLES, 6, 9, "worse", "fail"),
        (CYCLES, -9, -3, "better", "pass"),
        (FPS, 1, 4, "better", "pass"),
    ],
)
def test_verdicts_follow_from_the_interval(key, low, high, verdict, gate):
    low, high = math.log1p(low / 100), math.log1p(high / 100)
    error = Error(((high - low) / 2 / 1.96) ** 2, math.inf)
    change = Change(key, 1.0, 1.0, (low + high) / 2, error)
    assert (change.verdict(), outcome(change, 5)) == (verdict, gate)


def test_work_that_appears_from_nothing_has_no_ratio():
    change = estimate(CYCLES, [Figure(0.0)], [Figure(3.0)])
    assert (change.change_pct, change.verdict(), outcome(change, 5)) == (
        None,
        "undecided",
        "unsettled",
    )


@pytest.mark.parametrize("lag", [0, 7, -12])
def test_pairing_finds_the_lag(lag):
    random = np.random.default_rng(3)
    scene, time_s = series(random, 400, 0.8), np.arange(300) / 2
    before, after = (scene[at : at + 300] * random.normal(1, 0.01, 300) for at in (50, 50 - lag))
    assert pair(time_s, before, time_s + 1000, after).lag_s == lag / 2


def test_pairing_finds_no_lag_between_unrelated_series():
    random, time_s = np.random.default_rng(4), np.arange(300.0)
    assert pair(time_s, series(random, 300, 0.5), time_s, series(random, 300, 0.5)).lag_s == 0
