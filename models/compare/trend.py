"""Sorts runs into series over the builds, and gives their histories as the rows of `trend`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from framecast.models.compare.changes import TIMES, Change, middle, worst
from framecast.models.compare.diff import RESOLUTION, SCENE, SCOPE, phone_of, value_of
from framecast.models.compare.figures import (
    FPS,
    GPU_BOUND_BASIS,
    TIME,
    Figure,
    Figures,
    Key,
    comparable,
    joined,
    reported,
)
from framecast.models.compare.gate import Finding, findings, gaps, gated, in_rows
from framecast.models.compare.history import LEAST_HISTORY, MOST_HISTORY, Point, follow
from framecast.models.compare.outcomes import UNDECIDED, WORSE
from framecast.models.runs import median
from framecast.models.schemas import Schema
from framecast.models.tables import Row, Tables, run_name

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

_Pick = Callable[[Key, Sequence[Figure]], Figure]


@dataclass
class Series:
    """One workload on one device. `runs` has every build from its first on, oldest first."""

    labels: dict[str, str | None]
    runs: dict[str, list[Row]]
    points: dict[Key, list[Point]] = field(default_factory=dict)
    # What the newest build's own figure could hide: its worst run, or the step that it is part of.
    parts: list[tuple[str, Change]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return ", ".join(value for value in self.labels.values() if value)

    @property
    def gated(self) -> list[Key]:
        return gated(self.points)

    def findings(self, max_pct: float) -> list[Finding]:
        """Of the newest build. The first is the gate's verdict."""
        newest = [self.points[key][-1] for key in self.gated]
        steps = [
            (f"the builds from {each.step} on", each.pooled)
            for each in newest
            if each.step and each.pooled and each.change.loss_pct > max_pct
        ]
        # A first build has no baseline, but it lacks nothing.
        last = {key: each[-1].change for key, each in self.points.items()}
        whole = {
            k: replace(c, before=c.after if c.before is None else c.before) for k, c in last.items()
        }
        return findings(whole, [*steps, *self.parts], max_pct)

    @property
    def earlier(self) -> list[Row]:
        """The runs that the newest build is held against."""
        return [run for own in list(self.runs.values())[-MOST_HISTORY - 1 : -1] for run in own]


def series_of(runs: Sequence[Row], label: str, builds: Sequence[str]) -> list[Series]:
    """Not yet judged. Scopes, sizes and phones that builds hold side by side get a series each."""
    groups: dict[tuple[str | None, str | None], list[Row]] = {}
    for run, workload in zip(runs, _workloads(runs, label), strict=True):
        groups.setdefault((workload, run["device"]), []).append(run)
    found = []
    for (workload, device), own in groups.items():
        traits = [each for each in (phone_of(own), RESOLUTION) if _parts(own, label, each)]
        traits += [SCENE] * (label != SCENE and len({run[SCENE] for run in own}) > 1)
        traits += [SCOPE] * (len({run["scope"] for run in own} - {None}) > 1)
        kinds: dict[tuple[str | None, ...], dict[str | None, list[Row]]] = {}
        for run in own:
            kind = kinds.setdefault(tuple(value_of(run, each) for each in traits), {})
            kind.setdefault(value_of(run, label), []).append(run)
        for values, by_build in kinds.items():
            first = next(at for at, build in enumerate(builds) if build in by_build)
            labels = {"workload": workload, "device": device} | dict(
                zip(traits, values, strict=True)
            )
            found.append(Series(labels, {each: by_build.get(each, []) for each in builds[first:]}))
    return sorted(found, key=lambda each: each.name)


def _workloads(runs: Sequence[Row], label: str) -> list[str | None]:
    """A capture that names no app goes by its file's name, which may differ from build to build."""
    builds = [value_of(run, label) or "" for run in runs]
    seen = Counter(
        name for name, _ in {(r["workload"], b) for r, b in zip(runs, builds, strict=True)}
    )
    lone = {
        name: build
        for run, build in zip(runs, builds, strict=True)
        if (name := run["workload"]) and seen[name] == 1 and (run["file"] or "").endswith(name)
    }
    # The build's number may be in the name by chance too, as in 3-quest3.log.
    choices = [
        {name: "*".join(split(name, build, 1)) for name, build in lone.items()}
        for split in (str.split, str.rsplit)
    ]
    common = min(choices, key=lambda each: len(set(each.values())))
    if len(set(common.values())) == len(seen) == len(set(builds)) > 1:  # a file a build
        common = dict.fromkeys(lone, "*")
    return [common.get(run["workload"] or "", run["workload"]) for run in runs]


def _parts(runs: Sequence[Row], label: str, trait: str) -> bool:
    """Whether some build has several values of `trait`, and some value has several builds."""
    pairs = {(value_of(run, label), value_of(run, trait)) for run in runs}
    return trait != label and all(
        max(Counter(each).values()) > 1 for each in zip(*pairs, strict=True)
    )


def follow_series(
    series: Series, tables: Tables, figures: Figures, tolerance_pct: float, same_length: bool
) -> None:
    """Fills in `series` from its runs."""
    runs = [run for own in series.runs.values() for run in own]
    found = comparable(figures, runs)
    typed = [found[run["run"]] for run in runs if not run["scope"] and FPS in found[run["run"]]]
    if any(TIME not in each for each in typed):
        # 1000 / FPS is no GPU time at a cap, so only the FPS follows every build.
        for each in typed:
            for key in [key for key in each if GPU_BOUND_BASIS in (each[key].basis or "")]:
                del each[key]

    def points(key: Key, values: Figures, pick: _Pick = _together) -> list[Point]:
        held = {
            b: [values[r["run"]][key] for r in own if key in values[r["run"]]]
            for b, own in series.runs.items()
        }
        return follow(
            key, {b: pick(key, own) if own else None for b, own in held.items()}, tolerance_pct
        )

    keys = reported({key for each in found.values() for key in each})
    series.points = {key: points(key, found) for key in keys or [TIME]}
    *_, newest = series.runs.values()
    series.parts += gaps(series.earlier, newest, found, same_length)
    for key in series.gated if newest[1:] else ():
        last = points(key, found, worst)[-1].change
        names = [
            run_name(r) for r in newest if found[r["run"]].get(key, Figure(-1)).value == last.after
        ]
        series.parts += [
            (f"its worst run, {name}", last) for name in names[:1] if last.before is not None
        ]

    time = next((key for key in series.gated if key in TIMES), None)
    if time and (shared := _shared_seconds(time, runs, tables, found)):
        part, ratios = shared
        for own, other in zip(series.points[time], points(time, ratios), strict=True):
            if (own.verdict, other.verdict) == (UNDECIDED, WORSE):
                own.verdict, own.step, own.pooled = WORSE, other.step, other.pooled
                basis = joined([own.change.basis, f"worse in {part}"])
                own.change = replace(own.change, basis=basis)
        if other.verdict == WORSE:
            series.parts.append((part, other.change))


def _shared_seconds(
    key: Key, runs: Sequence[Row], tables: Tables, found: Figures
) -> tuple[str, Figures] | None:
    """Runs of unequal length hold other scenes, which scatters their medians.

    In the time that all of them cover, each run is its median ratio to the first, sample by sample.
    """
    sampled = [
        (time_s - time_s[0], samples)
        for run in runs
        if run["timed"] and (samples := found[run["run"]].get(key, Figure(0)).samples) is not None
        for time_s in [tables.of("samples", run)["time_s"].to_numpy()]
    ]
    if len(sampled) < len(runs):
        return None
    lengths_s = [time_s[-1] for time_s, _ in sampled]
    if not _LEAST_SHARED * max(lengths_s) < min(lengths_s) < _EQUAL_LENGTH * max(lengths_s):
        return None
    first_s, first = sampled[0]
    kept = (first_s <= min(lengths_s)) & (first > 0)
    ratios = [median(np.interp(first_s[kept], *each) / first[kept]) for each in sampled]
    part = f"the first {min(lengths_s):.0f} s, which all runs cover"
    return part, {
        r["run"]: {key: Figure(v)} if v > 0 else {} for r, v in zip(runs, ratios, strict=True)
    }


def _together(key: Key, runs: Sequence[Figure]) -> Figure:
    value, basis = middle(key, [each.value for each in runs]), joined([each.basis for each in runs])
    return Figure(value, None, basis, any(each.may_be_worse for each in runs))


def trend_table(found: Sequence[Series], label: str, max_pct: float | None) -> pl.DataFrame:
    """`gate` stands in the newest build's rows, as it does in `diff`."""
    column = f"{label}_label" if label in TREND else label
    rows = []
    for series in found:
        lead = next(iter(series.gated or series.points))
        gates = {} if max_pct is None else in_rows(series.findings(max_pct), lead)
        for at, (build, runs) in enumerate(series.runs.items()):
            for key, points in series.points.items():
                point, change = points[at], points[at].change
                is_short = change.after is not None and change.error is None
                short = f"too short a history: it takes {LEAST_HISTORY} earlier builds"
                rows.append(
                    series.labels
                    | change.columns
                    | (gates.get(key, {}) if point is points[-1] else {})
                    | {column: build, "value": change.after, "baseline": change.before}
                    | {"verdict": point.verdict, "step": point.step}
                    | {"basis": joined([short if is_short else None, change.basis])}
                    | {"runs": len(runs), "baseline_builds": point.earlier}
                )
    names = ("workload", "device", column, *TREND, *(name for s in found for name in s.labels))
    return pl.DataFrame(rows, schema={name: TREND.get(name, pl.String()) for name in names})
