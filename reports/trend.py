"""The report of `trend`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from framecast.api.trend import Trend
from framecast.models.compare.changes import log_of
from framecast.models.compare.figures import Key
from framecast.models.compare.outcomes import BETTER, FAIL, WORSE
from framecast.models.compare.trend import LEAST_HISTORY, Point, Series
from framecast.models.text import counted
from framecast.reports import changes as words
from framecast.reports import charts
from framecast.reports.changes import as_row, size, title
from framecast.reports.changes import gate_cases as gate_cases
from framecast.reports.columns import Columns, Table, linked, records
from framecast.reports.formatting import capitalized, label
from framecast.reports.report import Details, Notes, Part, Report

_MOST_BUILDS, _MOST_CHARTED, _MOST_PAST = 12, 40, 3


def build(found: Trend) -> Report:
    ranked = words.ranked(found.groups)
    body: list[Part] = [Details(_charts(found, ranked))]
    if ranked[1:]:
        steps = [f"{each.name}: {line}" for each in ranked for line in _steps(found, each)]
        body[:0] = _newest(ranked), Notes(steps, "Steps", brief=6)
    else:
        body.append(_builds(found, ranked[0]))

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
    others = (k for k in series.points if k not in series.gated and series.verdict(k) == WORSE)
    if worse := [f"{label(key[0])} since {series.points[key][-1].step}" for key in others]:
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
    cells: dict[str, list[Any]] = {found.label: list(series.runs)}
    for at, key in enumerate(keys, 1):
        shown = ((p.change.after, size(p.change), p.verdict) for p in series.points[key])
        headers = (header + " " * at for header in (title(key), "change", "verdict"))
        cells |= zip(headers, map(list, zip(*shown, strict=True)), strict=True)
    rows = pl.DataFrame(cells, strict=False)
    last = f", the last {_MOST_BUILDS} of {rows.height}" * (rows.height > _MOST_BUILDS)
    return Table(rows.tail(_MOST_BUILDS), {name: name for name in cells}, series.name + last)


def _newest(ranked: list[Series]) -> Table:
    rows = []
    for at, series in enumerate(ranked):
        point, link = series.points[series.leading][-1], f"series-{at}" * (at < _MOST_CHARTED)
        facts = {"name": series.name, "link": link, "of": title(series.leading)}
        rows.append(as_row(point.change) | facts | {"verdict": point.verdict, "since": point.step})
    columns: Columns = {
        **{"series": (linked, "name", "link"), "": "of", "baseline": "before", "value": "after"},
        **{name: name for name in ("change", "verdict", "since")},
    }
    return Table(records(rows), columns, heading="The newest build", brief=20)


def _remarks(found: Trend) -> Iterator[str]:
    yield f"{counted(len(found.builds), 'build')}, from {found.builds[0]} to {found.builds[-1]}."
    yield "--format csv lists every quantity of every build."
    if any(series.lead_verdict == WORSE for series in found.groups):
        yield "To accept a step, start the history at its first build with --since."
    if len(found.groups) > _MOST_CHARTED:
        yield f"A page charts the worst {_MOST_CHARTED} series."


def _charts(found: Trend, ranked: list[Series]) -> Iterator[Part]:
    caption = (
        "The band is where 95% of builds would fall if nothing had changed. A step within it rests "
        "on several builds together, or on the time that all runs cover."
    )
    for at, series in enumerate(ranked[:_MOST_CHARTED]):
        keys = dict.fromkeys([series.leading, *series.gated[:2]])
        panels = [_panel(series, key) for key in keys]
        firsts = (x for key in keys for x, p in enumerate(series.points[key]) if p.step == p.build)
        steps = [charts.Level(x - 0.5, "step") for x in set(firsts)]
        plot = charts.Plot(f"{series.name}, by {found.label}", panels, found.label, caption)
        yield replace(plot, x_names=list(series.runs), uprights=steps, anchor=f"series-{at}")
        if ranked[1:]:
            yield _builds(found, series)


def _panel(series: Series, key: Key) -> charts.Panel:
    def kind(point: Point) -> str:
        """With a gate, a build fails if it is worse by more than the limit."""
        is_over = point.verdict == WORSE and point.change.loss_pct > series.limit_pct
        if point is points[-1]:
            is_over = series.findings.get(key, [None])[0] == FAIL
        if is_over and series.max_pct is not None:
            return FAIL
        return point.verdict if point.verdict in (WORSE, BETTER) else "build"

    points = series.points[key]
    x, kinds = np.arange(float(len(points))), np.array(list(map(kind, points)))
    values, baselines = np.array([(p.change.after, p.change.before) for p in points], float).T
    margins = np.array([p.change.error.margin if p.change.error else np.nan for p in points])
    # The band is even on the scale on which the builds are compared.
    sizes = np.exp([log_of(key, each) for each in np.nan_to_num(baselines)])
    low, high = (np.maximum(baselines + sizes * np.expm1(way * margins), 0) for way in (-1, 1))
    drawn = [charts.Series("baseline", x, baselines, "line", charts.MUTED, low, high, dashed=True)]
    for name in dict.fromkeys(kinds.tolist()):
        own, tone = kinds == name, charts.TONES.get(name, "series0")
        drawn.append(charts.Series(name, x[own], values[own], "dots", tone))
    return charts.Panel(title(key), drawn)
