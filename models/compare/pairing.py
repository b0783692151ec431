"""Lines up two replays of one input, so that what the scene does drops out of their ratio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from framecast.models.compare.figures import (
    BUSY,
    CYCLES,
    FPS,
    TIME,
    Figure,
    Figures,
    Key,
    per_second,
)
from framecast.models.compare.intervals import MIN_SAMPLES, MOST_RESAMPLED, ranks
from framecast.models.errors import InputError
from framecast.models.notes import Note, note
from framecast.models.runs import Floats, median
from framecast.models.schemas import UNIT_RATES
from framecast.models.tables import Row, run_name

# Replays are started by a script or by hand, so they are out of step by little.
_LONGEST_LAG_S, _LONGEST_LAG_SHARE = 30.0, 0.1
# The search tries at most this many lags each way, on at most this many samples.
_MOST_LAGS, _MOST_SAMPLES = 120, 2000
# Series that correlate less than this do not show the same scenes.
ALIKE = 0.5
# A lag must leave no more than this share of the mismatch, or chance may have found it.
_MISMATCH_LEFT = 0.6
# A sample stands for a time this many periods away, at most.
_REACH_PERIODS = 0.75

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Pairing:
    """Which samples belong together. The second replay runs `lag_s` late."""

    before: Indices
    after: Indices
    lag_s: float
    correlation: float

    def ratios(self, before: Floats, after: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return after[self.after] / before[self.before]


def pair(before_s: Floats, before: Floats, after_s: Floats, after: Floats) -> Pairing:
    """Each series counts from its own first sample."""
    before_s, after_s = before_s - before_s[0], after_s - after_s[0]
    period_s = median(np.diff(after_s))
    places = np.arange(after_s.size, dtype=np.float64)

    def at(lag_s: float, chosen: Indices) -> Pairing:
        wanted_s = before_s[chosen] + lag_s
        nearest = np.rint(np.interp(wanted_s, after_s, places)).astype(np.intp)
        near = np.abs(after_s[nearest] - wanted_s) <= _REACH_PERIODS * period_s
        first, second = chosen[near], nearest[near]
        return Pairing(first, second, lag_s, _correlation(before[first], after[second]))

    every = np.arange(before_s.size)
    longest_s = min(_LONGEST_LAG_S, _LONGEST_LAG_SHARE * min(before_s[-1], after_s[-1]))
    if not 0 < period_s <= longest_s:
        return at(0.0, every)
    step_s = max(period_s, longest_s / _MOST_LAGS)
    steps = int(longest_s / step_s)
    some = every[:: -(-every.size // _MOST_SAMPLES)]
    tried = [at(step * step_s, some) for step in range(-steps, steps + 1)]
    best, in_step = max(tried, key=lambda each: each.correlation), tried[steps]
    shown = 1 - best.correlation < min(1 - ALIKE, _MISMATCH_LEFT * (1 - in_step.correlation))
    return at(best.lag_s if shown else 0.0, every)


def pair_runs(
    before: Sequence[Row], after: Sequence[Row], by_run: Figures, notes: list[Note]
) -> list[tuple[dict[Key, Figure], dict[Key, Figure], Pairing]]:
    """The sides' runs in order, each pair lined up on the first quantity that both sampled."""
    if run := next((run for run in (*before, *after) if not run["timed"]), None):
        hint = "Give --period, or drop --paired" if run["samples"] else "Drop --paired"
        raise InputError(f"--paired needs a time axis, and {run_name(run)} has none. {hint}")
    pairs = []
    for first, second in zip(before[:MOST_RESAMPLED], after, strict=False):
        old, new = by_run[first["run"]], by_run[second["run"]]
        for key in (CYCLES, TIME, BUSY, *map(per_second, UNIT_RATES), FPS):
            if key in old and key in new and old[key].samples.size and new[key].samples.size:
                pairing = pair(old[key].time_s, old[key].samples, new[key].time_s, new[key].samples)
                pairs.append((old, new, pairing))
                notes.append(_note(pairing))
                break
    return pairs


def _note(pairing: Pairing) -> Note:
    lag = "in step"
    if pairing.lag_s:
        lag = f"after runs {abs(pairing.lag_s):.1f} s {'late' if pairing.lag_s > 0 else 'early'}"
    text = f"Paired {pairing.before.size} samples ({lag}; correlation {pairing.correlation:.2f})."
    if pairing.correlation < ALIKE:
        text += " That gains little. If they replay one input, start both windows at one event."
    return note("paired", text)


def _correlation(first: Floats, second: Floats) -> float:
    """Spearman's. It is 0 where either series is short or constant."""
    known = np.isfinite(first) & np.isfinite(second)
    first, second = ranks(first[known]), ranks(second[known])
    if first.size < MIN_SAMPLES or not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])
