"""The report of `trend`."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from framecast.api.trend import Trend
from framecast.models.compare.changes import log_of
from framecast.models.compare.figures import Key
from framecast.models.compare.history import LEAST_HISTORY, Point
from framecast.models.compare.outcomes import BETTER, FAIL, MISSING, SAME, UNDECIDED, WORSE, shown
from framecast.models.compare.trend import Series
from framecast.models.text import counted
from framecast.reports import charts
from framecast.reports.changes import (
    AS_GATE,
    GATE_SAYS,
    INTERVAL,
    SUBJECTS,
    amount,
    capitalized,
    clause,
    interval,
    message,
    size,
    title,
    unread_cases,
)
from framecast.reports.report import (
    Case,
    Chart,
    Details,
    Headline,
    Notes,
    Paragraph,
    Part,
    Report,
    Table,
    Verdict,
    noted,
)

_MOST_BUILDS = 12
_MOST_CHARTED = 40
_MOST_PAST = 3


def build(found: Trend) -> Report:
    ranked = sorted(found.series, key=_worst_first)
    first, *others = ranked
    steps = [
        (f"{each.name}: " if others else "") + line
        for each in ranked
        for line in _steps(found, each)
    ]
    parts: list[Part] = [Headline(_of_all(found) if others else _headline(found, first))]
    if not others:
        parts += [Paragraph(line) for line in steps if line != _headline(found, first)]
    if (limit_pct := found.max_regression) is not None:
        gates = Counter(each.findings(limit_pct)[0].verdict for each in ranked)
        listed = ", ".join(f"{count} {shown(verdict)}" for verdict, count in gates.items())
        says = f": {listed}" if others else f" {GATE_SAYS[next(iter(gates))]}"
        gate = f"The {limit_pct:g}% gate on {found.label} {found.builds[-1]}{says}."
        parts.append(Paragraph(gate, strong=True))
    if others:
        parts += [_newest(ranked), Notes(steps, "Steps", brief=6)]
    else:
        parts.append(_builds(found, first))
    parts += [Details(lambda: _charts(found, ranked)), *noted(found.notes, *_remarks(found))]
    cases = gate_cases(found) if limit_pct is not None else (_case(found, s) for s in ranked)
    return Report("trend", parts, found.source, cases)


def gate_cases(found: Trend) -> Iterator[Case]:
    """What the exit code rests on: each series' gate, and those that the newest build lacks."""
    limit_pct, newest = found.max_regression, f"{found.label} {found.builds[-1]}"
    name = "change" if limit_pct is None else f"regression <= {limit_pct:g}%"
    yield from unread_cases(found.unseen if limit_pct is not None else (), name)
    for series in found.series:
        if not series.runs[found.builds[-1]]:
            yield Case(series.name, name, MISSING, f"{series.name}: no run of {newest}")
        elif limit_pct is not None:
            gated = series.findings(limit_pct)
            point = series.points.get(gated[0].change.key, [None])[-1]
            said = message(gated, limit_pct)
            if point and gated[0].verdict == UNDECIDED and not point.change.error:
                said = f"too short a history; it takes {LEAST_HISTORY} earlier builds"
            elif point and point.step and gated[0].verdict == FAIL:
                said += f", since {found.label} {point.step}"
            yield Case(series.name, name, gated[0].verdict, f"{series.name}, {newest}: {said}")


def _case(found: Trend, series: Series) -> Case:
    return Case(series.name, "change", AS_GATE[_leading(series).verdict], _headline(found, series))


def _leading(series: Series) -> Point:
    """The newest build's GPU time, unless only something else is worse."""
    newest = [series.points[key][-1] for key in (*series.gated, *series.points)]
    known = [each for each in newest if each.verdict != MISSING] or newest
    return next((each for each in known if each.verdict == WORSE), known[0])


def _worst_first(series: Series) -> tuple[int, float]:
    point = _leading(series)
    return list(AS_GATE).index(point.verdict), -point.change.loss_pct


def _sentence(found: Trend, point: Point) -> str:
    key, build = point.change.key, f"{found.label} {point.build}"
    subject = capitalized(SUBJECTS[key]) if key in SUBJECTS else key[0]
    if point.verdict == MISSING:
        return f"There is no figure for {build}."
    if not point.change.error:
        return f"Too short a history to judge {build}: it takes {LEAST_HISTORY} earlier builds."
    if point.verdict in (WORSE, BETTER):
        return (
            f"{subject} is {point.verdict} in {build}"
            + f", and has been since {point.step}" * (point.step != point.build)
            + ": "
            + f"{amount(point.pooled or point.change)}."
        )
    if point.verdict == SAME:
        return f"{subject} is the same in {build} as before it: {amount(point.change)}."
    return f"{subject} shows no sure step at {build}: {amount(point.change)}."


def _headline(found: Trend, series: Series) -> str:
    return _sentence(found, _leading(series))


def _of_all(found: Trend) -> str:
    counts = Counter(_leading(each).verdict for each in found.series)
    listed = ", ".join(f"{counts[each]} {each}" for each in AS_GATE if counts[each])
    return f"{capitalized(found.label)} {found.builds[-1]} in {len(found.series)} series: {listed}."


def _steps(found: Trend, series: Series) -> Iterator[str]:
    """The steps that last, a bad run among the newest, and then the steps that are over."""
    keys = dict.fromkeys([_leading(series).change.key, *series.gated])
    for key in keys:
        if series.points[key][-1].verdict in (WORSE, BETTER):
            yield _sentence(found, series.points[key][-1])
    others = [(k, each[-1]) for k, each in series.points.items() if k not in (*keys, *SUBJECTS)]
    if worse := [f"{key[0]} since {each.step}" for key, each in others if each.verdict == WORSE]:
        yield f"Also worse: {', '.join(worse)}."
    limit_pct = found.max_regression
    for each in () if limit_pct is None else series.findings(limit_pct):
        if limit_pct is not None and each.part and each.verdict == FAIL:
            yield f"{capitalized(clause(each, limit_pct))}."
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
            yield f"{capitalized(SUBJECTS[key])} {when}: {size(last.pooled or last.change)}."


def _builds(found: Trend, series: Series) -> Table:
    keys = list(dict.fromkeys([*series.gated[:2], _leading(series).change.key]))
    keys = [keys[0], keys[-1]] if keys[1:] else keys
    headers = [name for key in keys for name in (title(key), "change", "verdict")]
    rows = [
        [
            points[0].build,
            *(
                cell
                for p in points
                for cell in (p.change.after, size(p.change), Verdict(p.verdict))
            ),
        ]
        for points in zip(*(series.points[key] for key in keys), strict=True)
    ]
    last = f", the last {_MOST_BUILDS} of {len(rows)}" if rows[_MOST_BUILDS:] else ""
    return Table([found.label, *headers], rows[-_MOST_BUILDS:], title=series.name + last)


def _newest(ranked: list[Series]) -> Table:
    rows = [
        [series.name, title(point.change.key), *_figures(point), point.step]
        for series, point in zip(ranked, map(_leading, ranked), strict=True)
    ]
    headers = ["series", "", "baseline", "value", "change", "verdict", "since"]
    return Table(headers, rows, left=2, brief=20)


def _figures(point: Point) -> list[object]:
    return [point.change.before, point.change.after, size(point.change), Verdict(point.verdict)]


def _remarks(found: Trend) -> Iterator[str]:
    first, last = found.builds[0], found.builds[-1]
    yield f"{counted(len(found.builds), 'build')}, from {first} to {last}."
    yield "--format csv lists every quantity of every build."
    if any(p.change.error and p.verdict == UNDECIDED for p in map(_leading, found.series)):
        yield "More builds narrow the interval, as does one steady window for all of them."
    if any(_leading(each).verdict == WORSE for each in found.series):
        yield "To accept a step, start the history at its first build with --since."
    if len(found.series) > _MOST_CHARTED:
        yield f"A page charts the worst {_MOST_CHARTED} series."


def _charts(found: Trend, ranked: list[Series]) -> Iterator[Chart]:
    for series in ranked[:_MOST_CHARTED]:
        for key in dict.fromkeys([_leading(series).change.key, *series.gated[:2]]):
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
