"""Sorts runs into series, judges each build against those before it, and finds the steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from statistics import fmean

import numpy as np
import polars as pl

from framecast.models.compare import figures
from framecast.models.compare.changes import Change, log_of, middle, worst_run
from framecast.models.compare.figures import RATES, Figure, Figures, Key, held, joined
from framecast.models.compare.gate import Comparison, gaps_in
from framecast.models.compare.intervals import CHANCE, narrowest, of_next
from framecast.models.compare.matching import SCENE, SCOPE, grouped, kinds_in
from framecast.models.compare.outcomes import BETTER, UNDECIDED, WORSE
from framecast.models.runs import median
from framecast.models.schemas import Schema
from framecast.models.tables import Row, run_name

# With two builds, Student's t is 12.7 and their scatter says nothing.
LEAST_HISTORY = 3
# A shorter history needs every build that is not surely a step, to learn how builds differ.
_SETTLED_HISTORY = 5
# The baseline stops growing here. One that took in every build would follow a slow creep.
_MOST_HISTORY = 10
# A build that is this many median deviations from the rest, and beyond CHANCE, went wrong.
_OUTLYING = 5
_TOO_SHORT = f"too short a history: it takes {LEAST_HISTORY} earlier builds"
# The label that names the builds follows `device`, and any that part a series come last.
TREND: Schema = {
    **dict.fromkeys(("workload", "device", "quantity", "unit"), pl.String()),
    **dict.fromkeys(("value", "baseline", "change_pct"), pl.Float64()),
    "verdict": pl.String(),
    **dict.fromkeys(("low_pct", "high_pct"), pl.Float64()),
    **dict.fromkeys(("step", "gate", "basis"), pl.String()),
    **dict.fromkeys(("runs", "baseline_builds", "exit_code"), pl.Int64()),
}
# The shortest run's share of the longest: too little to speak for it, and as good as all of it.
_LEAST_SHARED, _EQUAL_LENGTH = 0.5, 0.9


@dataclass
class Point:
    """One build. `change` is from the baseline to its value."""

    build: str
    change: Change
    verdict: str
    # How many builds the baseline rests on.
    earlier: int
    # The first build of the step that it is part of, and that step's mean change so far.
    step: str | None = None
    pooled: Change | None = None


def follow(key: Key, values: Mapping[str, list[Figure]], tolerance_pct: float) -> list[Point]:
    """`values` are those of each build's runs, oldest first.

    Builds that stand apart are kept out of the baseline and pooled, until their mean is shown to
    be a step or a build falls back. A step for the better becomes the baseline. One within the
    first builds cannot be told from scatter, and builds that drift together count as a step.
    """
    points: list[Point] = []
    history: list[float] = []
    apart: list[Point] = []
    for build, runs in values.items():
        usual = _usual(key, history)
        own = [middle(key, [each.value for each in runs])] if runs else []
        change = _against(key, usual, own)
        basis = joined([_TOO_SHORT * bool(runs and not change.error), *(x.basis for x in runs)])
        change = replace(change, basis=basis, may_be_worse=any(x.may_be_worse for x in runs))
        points.append(point := Point(build, change, UNDECIDED, len(usual)))
        if change.error or not runs:
            point.verdict = _verdict(change, tolerance_pct)
        if not runs:
            continue
        if apart and not _stays_with(apart, point):
            history += [] if apart[0].step else _values(apart)
            apart = []
        if apart or _stands_apart(point, tolerance_pct):
            apart.append(point)
            if _pool(apart, usual, tolerance_pct) == BETTER and len(apart) >= LEAST_HISTORY:
                history, apart = _values(apart), []
        else:
            history += own
    return points


def _usual(key: Key, history: Sequence[float]) -> list[float]:
    """A frozen run among the first builds must not excuse every later one."""
    if len(history) < LEAST_HISTORY:
        return list(history)
    logs = np.array([log_of(key, value) for value in history[:_MOST_HISTORY]])
    gaps = abs(logs - median(logs))
    most = max(CHANCE.margin, _OUTLYING * median(gaps))
    return [value for value, gap in zip(history, gaps, strict=False) if gap <= most]


def _against(key: Key, usual: Sequence[float], values: Sequence[float]) -> Change:
    """The mean of `values`, with the prediction interval that the `usual` builds give it."""
    baseline, value = (middle(key, each) if each else None for each in (usual, values))
    if baseline is None or value is None:
        return Change(key, baseline, value)
    error = None
    if len(usual) >= LEAST_HISTORY:
        error = of_next([log_of(key, each) for each in usual], len(usual), len(values))
        error = narrowest(error, CHANCE if key in RATES else None)
    return Change(key, baseline, value, log_of(key, value) - log_of(key, baseline), error)


def _verdict(change: Change, tolerance_pct: float) -> str:
    """As in `diff`. But there are many builds to judge, so a step must clear the tolerance too."""
    verdict, (least, most) = change.verdict(tolerance_pct), change.loss_range_pct
    is_slight = least <= tolerance_pct and most >= -tolerance_pct
    return UNDECIDED if verdict in (WORSE, BETTER) and is_slight else verdict


def _stands_apart(point: Point, tolerance_pct: float) -> bool:
    """A step, or over the tolerance and at least halfway to being sure."""
    change = point.change
    if point.verdict in (WORSE, BETTER):
        return True
    is_halfway = bool(change.error and abs(change.log_ratio or 0) > change.error.margin / 2)
    return is_halfway and point.earlier >= _SETTLED_HISTORY and abs(change.loss_pct) > tolerance_pct


def _stays_with(apart: Sequence[Point], point: Point) -> bool:
    """Whether it is nearer their level than the baseline, or is itself a step that way."""
    level = fmean(each.change.log_ratio or 0 for each in apart)
    own = point.change.log_ratio or 0
    if point.verdict in (WORSE, BETTER):
        # A step that is sure by itself is not blamed on the doubtful builds before it.
        return own * level > 0 and (bool(apart[0].step) or abs(level) > abs(own) / 2)
    return abs(own - level) < abs(own)


def _pool(apart: list[Point], usual: Sequence[float], tolerance_pct: float) -> str:
    """Marks the builds as a step, once the newest or their mean is surely one."""
    newest = apart[-1]
    newest.pooled = _against(newest.change.key, usual, _values(apart))
    verdict = _verdict(newest.pooled, tolerance_pct)
    if verdict in (WORSE, BETTER) and not newest.change.may_be_worse:
        newest.verdict = verdict
    if newest.verdict in (WORSE, BETTER) or apart[0].step:
        for each in apart:
            each.step = apart[0].build
    return newest.verdict


def _values(points: Sequence[Point]) -> list[float]:
    return [each.change.after for each in points if each.change.after is not None]


@dataclass
class Series(Comparison):
    """One workload on one device. `runs` has every build from its first on, oldest first."""

    runs: dict[str, list[Row]] = field(default_factory=dict)
    points: dict[Key, list[Point]] = field(default_factory=dict)

    @property
    def every_run(self) -> list[Row]:
        return [run for own in self.runs.values() for run in own]

    def verdict(self, key: Key) -> str:
        return self.points[key][-1].verdict


def series_in(
    runs: Sequence[Row], label: str, builds: Sequence[str], max_pct: float | None
) -> Iterator[Series]:
    """Not yet followed. `before`, which sets the target and the length, is the first builds and
    the latest: a lasting rise in either then counts, and a lasting fall excuses nothing.
    """
    place = {build: at for at, build in enumerate(builds)}
    varied = [t for t in (SCENE, SCOPE) if t != label and len({r[t] for r in runs} - {None}) > 1]
    for labels, own in grouped(runs, ["workload", "device", *varied]).items():
        for kind, alike in kinds_in(own, itemgetter(label)).items():
            first = min(place[run[label]] for run in alike)
            by_build: dict[str, list[Row]] = {build: [] for build in builds[first:]}
            for run in alike:
                by_build[run[label]].append(run)
            *earlier, after = by_build.values()
            earlier = [each for each in earlier if each]
            del earlier[LEAST_HISTORY:-LEAST_HISTORY]
            before = [run for each in earlier for run in each]
            yield Series(dict(labels + kind), before, after, max_pct, runs=by_build)


def follow_series(series: Series, by_run: Figures, label: str) -> None:
    """Fills in `series` from its runs."""

    def history(key: Key, values: Figures, builds: dict[str, list[Row]]) -> list[Point]:
        found = {build: held(key, own, values) for build, own in builds.items()}
        return follow(key, found, series.tolerance_pct)

    runs = series.every_run
    figures.make_comparable(runs, by_run)
    series.gaps += gaps_in(series.before, series.after, by_run)
    keys = figures.reported(figures.keys_of(runs, by_run)) or [figures.TIME]
    series.points = {key: history(key, by_run, series.runs) for key in keys}
    time = next((key for key in keys if key in figures.TIMES), None)
    if time and (shared := _shared_seconds(time, runs, by_run)):
        part, ratios = shared
        for own, other in zip(series.points[time], history(time, ratios, series.runs), strict=True):
            if (own.verdict, other.verdict) == (UNDECIDED, WORSE):
                own.verdict, own.step, own.pooled = WORSE, other.step, other.pooled
                basis = joined([own.change.basis, f"worse in {part}"])
                own.change = replace(own.change, basis=basis)
        if other.verdict == WORSE:
            series.parts.append(replace(other.change, part=part))

    for key, (*_, newest) in series.points.items():
        series.changes[key] = replace(newest.change, since=newest.step and f"{label} {newest.step}")
    for key in series.gated:
        newest = series.points[key][-1]
        if newest.step and newest.pooled and newest.change.loss_pct > series.limit_pct:
            series.parts.append(replace(newest.pooled, part=f"the builds from {newest.step} on"))
        if len(held(key, series.after, by_run)) > 1:
            worst = {build: worst_run(key, own, by_run) for build, own in series.runs.items()}
            part = f"its worst run, {run_name(*worst[newest.build])}"
            series.parts.append(replace(history(key, by_run, worst)[-1].change, part=part))


def _shared_seconds(key: Key, runs: Sequence[Row], by_run: Figures) -> tuple[str, Figures] | None:
    """Runs of unequal length hold other scenes, which scatters their medians.

    In the time that all of them cover, each run is its median ratio to the first, sample by sample.
    That can fail a build but never pass it. The rule was chosen on six takes of one Moss replay.
    """
    sampled = [
        (each.time_s - each.time_s[0], each.samples)
        for each in held(key, (run for run in runs if run["timed"]), by_run)
        if each.samples.size
    ]
    if len(sampled) < len(runs):
        return None
    lengths_s = [time_s[-1] for time_s, _ in sampled]
    if not _LEAST_SHARED * max(lengths_s) < min(lengths_s) < _EQUAL_LENGTH * max(lengths_s):
        return None
    first_s, first = sampled[0]
    kept, ratios = (first_s <= min(lengths_s)) & (first > 0), {}
    for run, each in zip(runs, sampled, strict=True):
        ratio = median(np.interp(first_s[kept], *each) / first[kept])
        ratios[run["run"]] = {key: Figure(ratio)} if ratio > 0 else {}
    return f"the first {min(lengths_s):.0f} s, which all runs cover", ratios


def trend_table(found: Sequence[Series], label: str) -> pl.DataFrame:
    column = f"{label}_label" if label in TREND else label
    rows = []
    for series in found:
        for at, (build, runs) in enumerate(series.runs.items()):
            for key, points in series.points.items():
                point, change = points[at], points[at].change
                row = series.labels | change.columns | {column: build, "runs": len(runs)}
                row |= {"value": change.after, "baseline": change.before, "step": point.step}
                row |= {"verdict": point.verdict, "baseline_builds": point.earlier}
                rows.append(row | series.gate_columns(key) if point is points[-1] else row)
    labels = (name for series in found for name in series.labels)
    names = ("workload", "device", column, *TREND, *labels)
    return pl.DataFrame(rows, schema={name: TREND.get(name, pl.String()) for name in names})
