"""The report of `trend`."""

from collections.abc import Iterator

import numpy as np

from framecast.api.trend import Trend
from framecast.models.compare.changes import log_of
from framecast.models.compare.figures import Key
from framecast.models.compare.history import LEAST_HISTORY, Point
from framecast.models.compare.outcomes import BETTER, WORSE
from framecast.models.compare.trend import Series
from framecast.models.text import counted
from framecast.reports import changes as words
from framecast.reports import charts
from framecast.reports.changes import INTERVAL, capitalized, interval, size, title
from framecast.reports.changes import gate_cases as gate_cases
from framecast.reports.report import Chart, Details, Notes, Part, Report, Table, Verdict

_MOST_BUILDS, _MOST_CHARTED, _MOST_PAST = 12, 40, 3


def build(found: Trend) -> Report:
    ranked = words.ranked(found.groups)
    steps = [f"{each.name}: {line}" for each in ranked for line in _steps(found, each)]
    several: list[Part] = [_newest(ranked), Notes(steps, "Steps", brief=6)]
    body = several if ranked[1:] else [_builds(found, ranked[0])]
    body.append(Details(lambda: _charts(found, ranked)))

    def opening(series: Series) -> list[str]:
        return [_sentence(found, series, series.leading), *_steps(found, series)]

    return words.report(found, ("trend", found.source), opening, body, list(_remarks(found)))


def _sentence(found: Trend, series: Series, key: Key) -> str:
    point, where = series.points[key][-1], f" in {found.newest}"
    change = point.change
    if point.verdict in (WORSE, BETTER) and point.step != point.build:
        change, where = point.pooled or change, f"{where}, and has been since {point.step}"
    return words.sentence(series, change, where)


def _steps(found: Trend, series: Series) -> Iterator[str]:
    """The steps that last, and then those that are over."""
    for key in series.gated:
        if series.verdict(key) in (WORSE, BETTER):
            yield _sentence(found, series, key)
    others = {key[0]: each[-1] for key, each in series.points.items() if key not in series.gated}
    if worse := [f"{name} since {p.step}" for name, p in others.items() if p.verdict == WORSE]:
        yield f"Also worse: {', '.join(worse)}."
    for key in series.gated:
        points = series.points[key]
        past = {p.step: p for p in points if p.step and p.step != points[-1].step}
        for step, last in list(past.items())[-_MOST_PAST:]:
            way = WORSE if last.change.loss_pct > 0 else BETTER
            when = f"stood out as {way} in {found.label} {step}"
            if way == BETTER and sum(p.step == step for p in points) >= LEAST_HISTORY:
                when = f"became better at {found.label} {step}"
            elif step != last.build:
                when += f" to {last.build}"
            yield f"{capitalized(words.subject(key))} {when}: {size(last.pooled or last.change)}."


def _builds(found: Trend, series: Series) -> Table:
    """There is room for two quantities."""
    keys = list(dict.fromkeys([*series.gated[:1], series.leading, *series.gated]))[:2]
    headers, rows = [found.label], [list[object]([build]) for build in series.runs]
    for key in keys:
        headers += [title(key), "change", "verdict"]
        for row, point in zip(rows, series.points[key], strict=True):
            row += _figures(point)[1:]
    last = f", the last {_MOST_BUILDS} of {len(rows)}" if rows[_MOST_BUILDS:] else ""
    return Table(headers, rows[-_MOST_BUILDS:], title=series.name + last)


def _newest(ranked: list[Series]) -> Table:
    points = [(series, series.points[series.leading][-1]) for series in ranked]
    rows = [[series.name, title(series.leading), *_figures(p), p.step] for series, p in points]
    headers = ["series", "", "baseline", "value", "change", "verdict", "since"]
    return Table(headers, rows, left=2, brief=20)


def _figures(point: Point) -> list[object]:
    return [point.change.before, point.change.after, size(point.change), Verdict(point.verdict)]


def _remarks(found: Trend) -> Iterator[str]:
    yield f"{counted(len(found.builds), 'build')}, from {found.builds[0]} to {found.builds[-1]}."
    yield "--format csv lists every quantity of every build."
    if any(series.lead_verdict == WORSE for series in found.groups):
        yield "To accept a step, start the history at its first build with --since."
    if len(found.groups) > _MOST_CHARTED:
        yield f"A page charts the worst {_MOST_CHARTED} series."


def _charts(found: Trend, ranked: list[Series]) -> Iterator[Chart]:
    for series in ranked[:_MOST_CHARTED]:
        for key in dict.fromkeys([series.leading, *series.gated[:2]]):
            if any(point.change.after is not None for point in series.points[key]):
                yield _chart(found, series, key)


def _chart(found: Trend, series: Series, key: Key) -> Chart:
    points = series.points[key]
    x = np.arange(float(len(points)))
    values, baselines = (
        np.array([getattr(p.change, side) for p in points], float) for side in ("after", "before")
    )
    margins = np.array([p.change.error.margin if p.change.error else np.nan for p in points])
    # The band is even on the scale on which the builds are compared.
    sizes = np.exp([log_of(key, each) for each in np.nan_to_num(baselines)])
    low, high = (np.maximum(baselines + sizes * np.expm1(way * margins), 0) for way in (-1, 1))
    drawn = [charts.Series("baseline", x, baselines, "dashed", charts.GREY, low, high)]
    kinds = np.array([p.verdict if p.verdict in (WORSE, BETTER) else "build" for p in points])
    for kind in dict.fromkeys(map(str, kinds)):
        own = kinds == kind
        drawn.append(charts.Series(kind, x[own], values[own], "dots", charts.colour_of(kind)))
    steps = [charts.Level(at - 0.5, "step") for at, p in enumerate(points) if p.step == p.build]
    plot = charts.XY(drawn, found.label, title(key), x_names=list(series.runs), steps=steps)
    rows = [[p.build, *_figures(p)[:3], interval(p.change), Verdict(p.verdict)] for p in points]
    table = Table(
        [found.label, "baseline", "value", "change", INTERVAL, "verdict"], rows[-_MOST_BUILDS:]
    )
    caption = (
        "The band is where 95% of builds would fall if nothing had changed. A step within it rests "
        "on several builds together, or on the time that all runs cover."
    )
    return Chart(f"{series.name}: {title(key)}", plot, table, caption)
