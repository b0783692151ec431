"""The report of `timeline`."""

from collections.abc import Iterator, Sequence

import polars as pl

from framecast.api.timeline import Timeline
from framecast.models.compute.commands import COPY, KERNEL, MAP, US_PER_MS, span_ms, timed_commands
from framecast.models.compute.summary import (
    AGAINST,
    DEVICE,
    GAIN,
    MEASURED,
    NOTE,
    RANKED,
    RANKING,
    REPLAY,
    Row,
)
from framecast.reports.charts import BLUE, GREEN, GREY, ORANGE, Gantt, Mark, Ranges, Span
from framecast.reports.formatting import percent, unprefixed
from framecast.reports.report import Chart, Details, Headline, Paragraph, Part, Report, Table, noted

# A smaller gain is within what two runs of one program differ by.
_WORTH_PCT = 5
_IDLE = {
    "host_wait_ms": "waiting for the host",
    "launch_gap_ms": "launch gaps",
    "unexplained_ms": "unexplained",
}
Scenario = dict[str, Row]
_COLOURS = {KERNEL: BLUE, COPY: ORANGE, MAP: GREEN}
# The most commands in the overview, and in the close-up in which each can be told apart.
_OVERVIEW, _CLOSE_UP = 50_000, 30
_MOST_LANES = 8


def build(result: Timeline) -> Report:
    rows = [Row(*row) for row in result.table.iter_rows()]
    scenarios: dict[str, Scenario] = {}
    for row in rows:
        if row.scenario not in (RANKING, DEVICE):
            scenarios.setdefault(row.scenario, {})[row.quantity] = row
    measured, against = scenarios.pop(MEASURED), scenarios.pop(AGAINST, None)
    last = list(scenarios.values())[-1]
    del scenarios[REPLAY]
    ranking = [row for row in rows if row.quantity == GAIN]
    gains = [row for row in ranking if row.value is not None]

    if scenarios:
        answers = list(_forecasts(scenarios))
    else:
        partly = [row.basis or "" for row in rows if row.quantity == RANKED]
        answers = [*partly, *_best(gains, measured, result.paced_hz, whole=not partly)]
    if against:
        answers.append(_score(last, against))
    peaks = [row for row in rows if row.scenario == DEVICE]
    costs = {row.name: row for row in rows if row.quantity == "cost"}
    charged = Table(
        ("Cost", "source", "value", "range"),
        [(name, row.basis, row.value, _range(row)) for name, row in costs.items()],
        left=2,
    )
    tables = [
        Table(("Rewrite", "evidence", "gain", "bounds"), [_ranked(row) for row in gains], left=2),
        Table(("What if", "span ms", "bounds", "change"), _spans(scenarios)),
        Table(("Time", "count", "ms", "of span"), _breakdown(measured)),
        Table(("Kernel", "launches", "ms", "of kernels"), _kernels(rows, measured)),
        *(
            Table((f"{first.name}, by clpeak", "measured"), [(r.quantity, r.value) for r in peaks])
            for first in peaks[:1]
        ),
        *([] if gains else [charged]),
    ]
    parts: list[Part] = [
        Headline(_finding(measured)),
        *(Paragraph(answer, strong=True) for answer in answers),
        *(table for table in tables if table.rows),
        Details(lambda: [*_charts(result, gains), *([charged] if gains else [])]),
        *noted(result.notes, *_remarks(rows, measured, scenarios), *_about_ranking(rows, ranking)),
    ]
    return Report("timeline", parts, subject=result.file)


def _best(
    gains: Sequence[Row], measured: Scenario, paced_hz: int | None, whole: bool
) -> Iterator[str]:
    span_ms, unexplained_ms = (measured[each].value or 0 for each in ("span_ms", "unexplained_ms"))
    blind = 100 * unexplained_ms > _WORTH_PCT * span_ms
    if not gains:
        yield "The trace has no evidence for any rewrite."
    elif (value := gains[0].value or 0) < _WORTH_PCT:
        hope = max(gains, key=lambda row: row.high or 0)
        most = f"at best, {hope.name} could save {hope.high:.0f}%"
        yield (
            f"No rewrite {'that the trace can judge ' if blind else ''}is likely to gain much: "
            f"{most if (hope.high or 0) >= 1 else 'none could save 1%'}."
        )
    else:
        low, high = gains[0].low or 0, gains[0].high or 0
        takes = f" and take {unprefixed(span_ms * (1 - value / 100))} ms" if whole else ""
        yield (
            f"The best rewrite is {gains[0].name}: it would save {value:.0f}% "
            f"({low:z.0f} to {high:.0f}%){takes}{', but could be slower' if low < 0 else ''}."
        )
        if paced_hz:
            yield (
                f"But the host resumes {paced_hz} times a second. "
                "If a camera or a display paces it, no rewrite shortens the span."
            )
    if blind:
        yield (
            f"The unexplained idle time, {unexplained_ms / span_ms:.0%} of the span, may hold a "
            "gain. A trace with queued times would show its cause."
        )


def _ranked(row: Row) -> tuple[object, ...]:
    return row.name, row.basis, percent(row.value), f"{row.low:z.0f} to {row.high:z.0f}%"


def _about_ranking(rows: Sequence[Row], ranking: Sequence[Row]) -> Iterator[str]:
    """The best rewrite's assumptions, and why others have no number."""
    unranked: dict[str | None, list[str]] = {}
    for row in ranking:
        if row.value is None:
            unranked.setdefault(row.basis, []).append(row.name or "")
    yield from (f"Not ranked: {', '.join(names)}, as {why}." for why, names in unranked.items())
    if ranking and (best := ranking[0]).value is not None:
        yield from (r.basis or "" for r in rows if (r.quantity, r.name) == (NOTE, best.name))
        yield (
            "--what-if NAME lists one rewrite's costs. "
            "They are an Adreno's unless --costs gives your device's."
        )


def _forecasts(scenarios: dict[str, Scenario]) -> Iterator[str]:
    """All changes together and, where that has no answer, the best one that has."""
    *_, last = scenarios.values()
    yield _forecast(last)
    answered = [rows for rows in scenarios.values() if rows["span_ms"].value is not None]
    if answered and last["span_ms"].value is None:
        yield _forecast(min(answered, key=lambda rows: rows["span_ms"].value or 0))


def _ms(row: Row) -> str:
    return f"{unprefixed(row.value)} ms"


def _count(row: Row) -> str | None:
    return None if row.value is None else f"{row.value:,.0f}"


def _share(part: Row, whole: Row) -> str | None:
    if part.value is None or not whole.value:
        return None
    return percent(100 * part.value / whole.value)


def _range(row: Row) -> str | None:
    return None if row.low == row.high else f"{unprefixed(row.low)} to {unprefixed(row.high)}"


def _finding(measured: Scenario) -> str:
    span, kernels, idle = measured["span_ms"], measured["kernel_ms"], measured["idle_ms"]
    if span.value is None:
        if not measured["kernels"].value:
            return "The trace has no kernels, and no time stamps."
        return f"Kernels take {_ms(kernels)}. The trace has no time stamps, so no idle time."
    finding = f"Kernels take {_ms(kernels)} of a {_ms(span)} span."
    if not idle.value:
        return f"{finding} The device is never idle."
    cause = max(_IDLE, key=lambda quantity: measured[quantity].value or 0)
    return (
        f"{finding} The device is idle for {_ms(idle)}; "
        f"the largest part is {_IDLE[cause]} ({_ms(measured[cause])})."
    )


def _forecast(scenario: Scenario) -> str:
    span = scenario["span_ms"]
    if span.value is None:
        return f"No span is predicted for {span.scenario}: {span.basis}."
    forecast = f"With {span.scenario} it would take {_ms(span)}"
    forecast += f" (bounds: {bounds})" if (bounds := _range(span)) else ""
    change = scenario.get("change_pct")
    if change and (change.value or 0) > 0:
        return f"{forecast}, which is slower."
    if change and (change.high or 0) > 0:
        return f"{forecast}, and could be slower."
    return f"{forecast}."


def _score(scenario: Scenario, against: Scenario) -> str:
    score, error = f"The rewritten program took {_ms(against['span_ms'])}", scenario["error_pct"]
    if error.value is None:
        return f"{score}; there is no prediction to score."
    off = percent(error.value, signed=True)
    if error.scenario == REPLAY:
        return f"{score}: predicting no change is off by {off}."
    unchanged = percent(scenario["no_change_error_pct"].value, signed=True)
    return f"{score}: the prediction is off by {off}, and predicting no change by {unchanged}."


def _breakdown(measured: Scenario) -> list[tuple[object, ...]]:
    parts = [
        ("kernels", _count(measured["kernels"]), "kernel_ms"),
        ("copies", _count(measured["copies"]), "copy_ms"),
    ]
    if measured["other_ms"].value:
        parts.append(("maps, fills and markers", None, "other_ms"))
    span = measured["span_ms"]
    if span.value is not None:
        parts += [(f"idle: {cause}", None, quantity) for quantity, cause in _IDLE.items()]
    return [
        (label, count or "", unprefixed(measured[quantity].value), _share(measured[quantity], span))
        for label, count, quantity in parts
    ]


def _kernels(rows: list[Row], measured: Scenario) -> list[tuple[object, ...]]:
    launches = {row.name: row for row in rows if row.quantity == "top_kernel_launches"}
    total = measured["kernel_ms"]
    return [
        (row.name, _count(launches[row.name]), unprefixed(row.value), _share(row, total))
        for row in rows
        if row.quantity == "top_kernel_ms"
    ]


def _spans(scenarios: dict[str, Scenario]) -> list[tuple[object, ...]]:
    return [
        (
            name,
            unprefixed(rows["span_ms"].value),
            _range(rows["span_ms"]),
            percent(rows["change_pct"].value, signed=True) if "change_pct" in rows else None,
        )
        for name, rows in scenarios.items()
    ]


def _remarks(rows: list[Row], measured: Scenario, scenarios: dict[str, Scenario]) -> list[str]:
    remarks = []
    if (imbalance := measured["imbalance"].value) is not None:
        cores = sum(row.quantity == "core_active_ms" for row in rows)
        remarks.append(
            f"In a kernel, the busiest of {cores} cores works {imbalance:.2f} times "
            "as long as the mean core."
        )
    if (concurrent := measured["concurrent_ms"]).value:
        remarks.append(f"Commands overlap by {_ms(concurrent)}, so the shares pass 100%.")
    if (size := measured["copy_bytes"]).value:
        remarks.append(f"Copies move {_count(size)} bytes.")
    if measured["span_ms"].value is not None and (why := measured["host_wait_ms"].basis):
        remarks.append(f"Idle time has no cause, because {why}.")
    remarks += [row.basis or "" for row in rows if (row.scenario, row.quantity) == (MEASURED, NOTE)]
    for name, scenario in scenarios.items():
        if why := scenario["span_ms"].basis:
            kernels = scenario.get("kernel_ms")
            total = f" Kernels would take {_ms(kernels)}." if kernels else ""
            remarks.append(f"{name}: {why}.{total}")
    # The parts of a combination mostly repeat its assumptions, with other counts.
    answered = [name for name, scenario in scenarios.items() if NOTE in scenario]
    shown = answered[-1:] if answered[-1:] == list(scenarios)[-1:] else answered
    return remarks + [
        row.basis or "" for row in rows if row.quantity == NOTE and row.scenario in shown
    ]


def _charts(result: Timeline, gains: Sequence[Row]) -> Iterator[Chart]:
    if gains:
        marks = [Mark(row.name or "", row.value, row.low, row.high) for row in gains]
        rows = [(m.name, *map(percent, (m.value, m.low, m.high))) for m in marks]
        yield Chart(
            "Gain of each rewrite",
            Ranges(marks, "share of the span saved", changes=True),
            Table(["rewrite", "likely", "low", "high"], rows),
            "A band is the bounds. Left of zero the rewrite is slower.",
        )
    count = len(result.measured)
    if count:
        yield _timelines(result, _OVERVIEW)
    if count > _CLOSE_UP:
        yield _timelines(result, _CLOSE_UP)


def _timelines(result: Timeline, most: int) -> Chart:
    """The first commands as they ran, and what becomes of the same commands."""
    measured = result.measured.head(most)
    shown = {MEASURED: measured}
    if result.simulated and result.simulated.commands is not None:
        same = result.simulated.commands.join(measured, on="row", how="semi")
        shown[f"simulated: {result.simulated.rows[0].scenario}"] = timed_commands(same)
    title = "Measured and simulated" if len(shown) > 1 else "Measured"
    rows = [(name, len(table), unprefixed(span_ms(table))) for name, table in shown.items()]
    return Chart(
        title + (f": the first {most:,} commands" if most < len(result.measured) else ""),
        Gantt({name: _lanes(table) for name, table in shown.items() if len(table)}, "ms"),
        Table(["timeline", "commands", "ms"], rows),
        "A lane for each queue. The device is idle where nothing is drawn.",
    )


def _lanes(timed: pl.DataFrame) -> dict[str, list[Span]]:
    times_ms = (pl.col("start_us", "end_us") - pl.col("start_us").min()) / US_PER_MS
    queue = pl.format("queue {}", pl.col("queue").fill_null("0"))
    lanes: dict[str, list[Span]] = {}
    for lane, kind, start, end in timed.select(queue, "kind", times_ms).iter_rows():
        named = lane if lane in lanes or len(lanes) < _MOST_LANES else "others"
        lanes.setdefault(named, []).append(Span(start, end, kind, _COLOURS.get(kind, GREY)))
    return lanes
