"""Sorts runs into series over the builds, and gives their histories as the rows of `trend`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter

import numpy as np
import polars as pl

from framecast.models.compare import figures
from framecast.models.compare.changes import middle, worst_run
from framecast.models.compare.figures import Figure, Figures, Key, held, joined
from framecast.models.compare.gate import Comparison, gaps_in
from framecast.models.compare.history import LEAST_HISTORY, Point, follow
from framecast.models.compare.matching import SCENE, SCOPE, grouped, kinds_in
from framecast.models.compare.outcomes import UNDECIDED, WORSE
from framecast.models.runs import median
from framecast.models.schemas import Schema
from framecast.models.tables import Row, run_name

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
        found = {build: _together(key, held(key, own, values)) for build, own in builds.items()}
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


def _together(key: Key, runs: Sequence[Figure]) -> Figure | None:
    if not runs:
        return None
    value, basis = middle(key, [each.value for each in runs]), joined(each.basis for each in runs)
    return Figure(value, basis=basis, may_be_worse=any(each.may_be_worse for each in runs))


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
