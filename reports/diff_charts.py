"""Both sides of a comparison over time, for the page of `diff`."""

from collections.abc import Iterator

from framecast.models.compare.diff import Comparison
from framecast.models.compare.figures import BUSY, CYCLES, FPS, TIME, readings
from framecast.reports.changes import title
from framecast.reports.charts import SPIKES, Panel, Series, TimeChart
from framecast.reports.report import Chart, Table

_MOST_GROUPS = 3
_SIDES = ("before", "after")


def over_time(groups: list[Comparison]) -> Iterator[Chart]:
    for group in [each for each in groups if each.before and each.after][:_MOST_GROUPS]:
        yield from _both_sides(group, f": {group.name}" if groups[1:] else "")


def _both_sides(group: Comparison, suffix: str) -> Iterator[Chart]:
    runs = group.before[0], group.after[0]
    sampled = [
        {key: each.samples for key, each in readings(run).items() if each.samples is not None}
        for run in runs
    ]
    shared = [each.key for each in group.changes if all(each.key in side for side in sampled)]
    costs = [key for key in (CYCLES, TIME, BUSY) if key in shared][:1]
    keys = [*costs, *(key for key in shared if key == FPS or key[0].startswith("memory"))]
    if not keys or runs[0].timed != runs[1].timed:
        return
    timed, lone = runs[0].timed, len(group.before) == len(group.after) == 1
    lag_s = group.pairings[0].lag_s if group.pairings and lone else 0.0
    times_s = [
        run.time_s - run.time_s[0] - late_s + (not timed)
        for run, late_s in zip(runs, (0.0, lag_s), strict=True)
    ]
    panels = [
        Panel(title(key), [Series(_SIDES[at], times_s[at], sampled[at][key]) for at in (0, 1)])
        for key in keys
    ]
    rows = [
        [panel.title, line.label, *line.extremes(timed)]
        for panel in panels
        for line in panel.series
    ]
    caption = "Each side counts from its own first sample. "
    # Only a run that comes straight from its capture names its metrics.
    whole = all(run.metrics for run in runs)
    caption += SPIKES if whole else "A fleet output keeps medians of blocks, so not every spike."
    if lag_s:
        caption += f" After is moved by {-lag_s:+.1f} s, to line the replays up."
    if not lone:
        caption += " The first run of each side is drawn."
    at = "at s" if timed else "sample"
    yield Chart(
        f"Both sides over time{suffix}",
        TimeChart(panels, "seconds" if timed else "sample"),
        Table(["", "side", "lowest", at, "highest", at], rows, left=2),
        caption,
    )
