"""Matches like with like, so that a change in the mix of runs, or in the scene, is no change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import polars as pl
from numpy.typing import NDArray

from framecast.models.compare import figures
from framecast.models.compare.figures import BUSY, CYCLES, FPS, TIME, Figure, Figures, Key
from framecast.models.compare.intervals import MIN_SAMPLES, MOST_RESAMPLED, ranks
from framecast.models.errors import InputError
from framecast.models.findings.slow_phones import phone_label
from framecast.models.notes import Note, note, warning
from framecast.models.runs import Floats, median
from framecast.models.schemas import MEASURED, UNIT_RATES
from framecast.models.tables import Row, run_name

SCOPE, SCENE, RESOLUTION = "scope", "scene", "resolution"
# Clocks closer than this are one clock, rounded in two ways.
SAME_CLOCK = 0.01
# Settings with which a build can buy GPU time. They are logged to two decimals.
_QUALITY, _ROUNDED = {"render_scale": "render scale", "foveation": "foveation level"}, 0.005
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

# What some runs have in common: a value for each trait.
Kind = tuple[tuple[str, str | None], ...]
Indices = NDArray[np.intp]


def value_of(run: Row, trait: str) -> str | None:
    """One of a run's columns or labels, or its size in pixels."""
    if trait == RESOLUTION and run["width"] and run["height"]:
        return f"{run['width']:.0f}x{run['height']:.0f}"
    return None if run.get(trait) is None else str(run[trait])


def phone_of(runs: Sequence[Row]) -> str:
    """The label that tells the runs' phones apart."""
    return phone_label(runs[0].keys() - MEASURED) or "phone"


def grouped(runs: Sequence[Row], traits: Sequence[str]) -> dict[Kind, list[Row]]:
    found: dict[Kind, list[Row]] = {}
    for run in runs:
        found.setdefault(tuple((each, value_of(run, each)) for each in traits), []).append(run)
    return found


def kinds_in(runs: list[Row], build_of: Callable[[Row], object]) -> dict[Kind, list[Row]]:
    """A trait parts the runs if some build has several values of it, and some value several builds.

    Builds that share no phone, say, are then compared as they are, and `differences` says so.
    """
    for trait in ("device", "workload", SCENE, SCOPE, phone_of(runs), RESOLUTION):
        pairs = {(build_of(run), value_of(run, trait)) for run in runs}
        builds, values = map(set, zip(*pairs, strict=True))
        if len(pairs) > max(len(builds), len(values)):
            return {
                kind + rest: own
                for kind, alike in grouped(runs, [trait]).items()
                for rest, own in kinds_in(alike, build_of).items()
            }
    return {(): runs}


def common_names(runs: pl.DataFrame, label: str) -> dict[str, str]:
    """A capture that names no app goes by its file's name, which may differ from build to build."""
    named, workload = runs.unique(["workload", label]), pl.col("workload")
    lone = named.filter(workload.is_unique(), pl.col("file").str.ends_with(workload))
    pairs = lone["workload", label].rows()
    # The build's number may be in the name by chance too, as in 3-quest3.log.
    at_first = {name: "*".join(name.split(build, 1)) for name, build in pairs}
    at_last = {name: "*".join(name.rsplit(build, 1)) for name, build in pairs}
    common = min(at_first, at_last, key=lambda each: len(set(each.values())))
    is_one_a_build = len(set(common.values())) == named.height == named[label].n_unique() > 1
    return dict.fromkeys(common, "*") if is_one_a_build else common


def differences(before: Sequence[Row], after: Sequence[Row]) -> Iterator[Note]:
    """How the sides differ in what is not the build, where both say."""
    for name, trait in (("app", "app"), ("phone", phone_of(before)), (RESOLUTION, RESOLUTION)):
        old, new = ({value_of(run, trait) or "" for run in side} - {""} for side in (before, after))
        if old and new and old != new:
            text = f"the {name} went from {', '.join(sorted(old))} to {', '.join(sorted(new))}"
            yield warning("other-conditions", f"{text}, and the change includes that")
    for name, words in _QUALITY.items():
        was, now = mean_of(before, name), mean_of(after, name)
        if was is not None and now is not None and abs(now - was) > _ROUNDED:
            text = f"the {words} {'fell' if now < was else 'rose'} from {was:.3g} to {now:.3g}"
            yield warning("other-quality", f"{text}, so the picture is not the same")


def mean_of(runs: Sequence[Row], column: str) -> float | None:
    values = [run[column] for run in runs if run[column] is not None]
    return fmean(values) if values else None


@dataclass(frozen=True)
class Pairing:
    """Which samples belong together. The second replay runs `lag_s` late."""

    before: Indices
    after: Indices
    lag_s: float
    correlation: float

    @np.errstate(all="ignore")
    def ratios(self, before: Floats, after: Floats) -> Floats:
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
        for key in (CYCLES, TIME, BUSY, *map(figures.per_second, UNIT_RATES), FPS):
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
