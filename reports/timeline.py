"""The report of `timeline`."""

from collections.abc import Iterator, Sequence

import polars as pl

from framecast.api.timeline import Timeline
from framecast.models.compute.commands import COPY, KERNEL, MAP, US_PER_MS, span_ms, timed_commands
from framecast.models.compute.costs import REWRITES
from framecast.models.compute.summary import AGAINST, DEVICE, MEASURED, NOTE, Row
from framecast.models.compute.what_if import COST, GAIN, Prediction
from framecast.reports.charts import BLUE, GREEN, GREY, ORANGE, Gantt, Mark, Ranges, Span
from framecast.reports.formatting import percent, unprefixed
from framecast.reports.ranking import Saving, ranking
from framecast.reports.report import Chart, Details, Headline, Paragraph, Part, Report, Table, noted

# A smaller gain is within what two runs of one program differ by.
_WORTH_PCT = 5
_IDLE = {
    "host_wait_ms": "waiting for the host",
    "launch_gap_ms": "launch gaps",
    "unexplained_ms": "unexplained",
}
_BUSY = {"kernel_ms": "kernels", "copy_ms": "copies", "other_ms": "maps, fills and markers"}
_COLOURS = {KERNEL: BLUE, COPY: ORANGE, MAP: GREEN}
# The most commands in the overview, and in the close-up in which each can be told apart.
_OVERVIEW, _CLOSE_UP = 50_000, 30
_MOST_LANES = 8
# A scenario's figures by quantity. An unknown is 0.
Figures = dict[str, float]


def build(result: Timeline) -> Report:
    def rows(**which: str) -> list[Row]:
        return [Row(*row) for row in result.table.filter(**which).iter_rows()]

    measured = {row.quantity: row.value or 0 for row in rows(scenario=MEASURED)}
    gains = [row for row in rows(quantity=GAIN) if row.value is not None]
    partly = [row.basis or "" for row in rows(quantity="commands_ranked")]
    answers = _forecasts(result) if result.what_ifs else _best(gains, measured, result)
    scores = [row.value for row in rows(unit="%") if row.quantity.endswith("error_pct")]
    scored = [_score(row, *scores) for row in rows(scenario=AGAINST, quantity="span_ms")]

    costs = {row.name: (row.name, row.basis, row.value, _range(row)) for row in rows(quantity=COST)}
    charged = Table(("Cost", "source", "value", "range"), [*costs.values()], left=2)
    kernels = zip(rows(quantity="top_kernel_ms"), rows(quantity="top_kernel_launches"), strict=True)
    top = [_part(row.name, count.value, row, measured["kernel_ms"]) for row, count in kernels]
    peaks = [(row.name, row.quantity, row.value) for row in rows(scenario=DEVICE)]
    tables = [
        ranking("rewrite", [*map(_saving, gains)]),
        Table(("What if", "span ms", "bounds", "change"), [*map(_span, result.what_ifs)]),
        Table(("Time", "count", "ms", "of span"), [*_times(rows(scenario=MEASURED), measured)]),
        Table(("Kernel", "launches", "ms", "of kernels"), top),
        Table(("By clpeak", "peak", "measured"), peaks, left=2),
        *[charged] * (not gains),
    ]
    remarks = [*_remarks(rows(scenario=MEASURED), measured), *_assumed(result, rows(quantity=GAIN))]
    parts: list[Part] = [
        Headline(_finding(measured)),
        *(Paragraph(answer, strong=True) for answer in (*partly, *answers, *scored)),
        *(table for table in tables if table.rows),
        Details(lambda: [*_charts(result, gains), *([charged] if gains else [])]),
        *noted(result.notes, *remarks),
    ]
    return Report("timeline", parts, subject=result.file)


def _saving(gain: Row) -> Saving:
    name, figures = gain.name or "", (gain.value, gain.low, gain.high)
    return Saving(name, REWRITES[name]["change"], gain.basis, gain.basis, "%", figures)


def _ms(value: float | None) -> str:
    return f"{unprefixed(value)} ms"


def _range(row: Row) -> str | None:
    return None if row.low == row.high else f"{unprefixed(row.low)} to {unprefixed(row.high)}"


def _finding(measured: Figures) -> str:
    kernels = f"Kernels take {_ms(measured['kernel_ms'])}"
    if not measured["span_ms"]:
        return f"{kernels}. The trace has no time stamps, so no idle time."
    cause = max(_IDLE, key=lambda quantity: measured[quantity])
    most = f"the largest part is {_IDLE[cause]} ({_ms(measured[cause])})"
    idle = f"idle for {_ms(measured['idle_ms'])}; {most}" if measured["idle_ms"] else "never idle"
    return f"{kernels} of a {_ms(measured['span_ms'])} span. The device is {idle}."


def _best(gains: Sequence[Row], measured: Figures, result: Timeline) -> Iterator[str]:
    unexplained = measured["unexplained_ms"] / (measured["span_ms"] or 1)
    blind = 100 * unexplained > _WORTH_PCT
    if not gains:
        yield "The trace has no evidence for any rewrite."
    elif ((best := gains[0]).value or 0) < _WORTH_PCT:
        high, name = max((each.high or 0, each.name or "") for each in gains)
        most = f"at best, {name} could save {high:.0f}%" if high >= 1 else "none could save 1%"
        yield f"No rewrite {'that the trace can judge ' * blind}is likely to gain much: {most}."
    else:
        risk = ", but could be slower" * ((best.low or 0) < 0)
        takes = f"That leaves {_ms(result.simulated.rows[0].value)}{risk}."
        yield f"{_saving(best).as_best('rewrite')} {takes}"
        if hz := result.paced_hz:
            yield f"The host resumes {hz} times a second. If it is paced, nothing is saved."
    if blind:
        yield f"Queued times could show a gain in the unexplained {unexplained:.0%} of the span."


def _forecasts(result: Timeline) -> Iterator[str]:
    """All changes together and, where that has no answer, the best one that has."""
    shown, whole = result.what_ifs[-1:], result.simulated.rows[0]
    if whole.value is None:
        yield f"No span is predicted for {whole.scenario}: {whole.basis}."
        answered = (each for each in result.what_ifs if each.rows[0].value is not None)
        shown = sorted(answered, key=lambda each: each.rows[0].value or 0)[:1]
    for each in shown:
        span, change = each.rows[0], each.row("change_pct")
        bounds = f" (bounds: {_range(span)})" if _range(span) else ""
        risk = ", and could be slower" * ((change.high or 0) > 0)
        risk = ", which is slower" if (change.value or 0) > 0 else risk
        yield f"With {span.scenario} it would take {_ms(span.value)}{bounds}{risk}."


def _score(span: Row, error_pct: float | None, unchanged_pct: float | None = None) -> str:
    error, unchanged = (percent(each, signed=True) for each in (error_pct, unchanged_pct))
    score = f"the prediction is off by {error}, and predicting no change by {unchanged}"
    score = "there is no prediction to score" if error_pct is None else score
    return f"The rewritten program took {_ms(span.value)}: {score}."


def _span(what_if: Prediction) -> tuple[object, ...]:
    span, change_pct = what_if.rows[0], what_if.row("change_pct").value
    return span.scenario, unprefixed(span.value), _range(span), percent(change_pct, signed=True)


def _part(name: str | None, count: float | None, time: Row, whole_ms: float) -> tuple[object, ...]:
    share = 100 * time.value / whole_ms if time.value is not None and whole_ms else None
    return name, f"{count:,.0f}" if count else "", unprefixed(time.value), percent(share)


def _times(rows: Sequence[Row], measured: Figures) -> Iterator[tuple[object, ...]]:
    idle = {quantity: f"idle: {cause}" for quantity, cause in _IDLE.items() if measured["span_ms"]}
    for row in rows:
        if (name := (_BUSY | idle).get(row.quantity)) and (row.value or row.quantity != "other_ms"):
            yield _part(name, measured.get(name), row, measured["span_ms"])


def _remarks(rows: Sequence[Row], measured: Figures) -> Iterator[str]:
    if imbalance := measured["imbalance"]:
        yield f"In a kernel, the busiest core works {imbalance:.2f} times as long as the mean core."
    if measured["concurrent_ms"]:
        yield f"Commands overlap by {_ms(measured['concurrent_ms'])}, so the shares pass 100%."
    if measured["copy_bytes"]:
        yield f"Copies move {measured['copy_bytes']:,.0f} bytes."
    for row in rows:
        if row.quantity == "host_wait_ms" and row.basis and measured["span_ms"]:
            yield f"Idle time has no cause, because {row.basis}."
    yield from (row.basis or "" for row in rows if row.quantity == NOTE)


def _assumed(result: Timeline, gains: Sequence[Row]) -> Iterator[str]:
    """Why a rewrite has no number, and what the answer rests on."""
    for why in dict.fromkeys(row.basis for row in gains if row.value is None):
        yield f"Not ranked: {', '.join(r.name or '' for r in gains if r.basis == why)}, as {why}."
    for each in result.what_ifs:
        if (span := each.rows[0]).basis:
            kernel_ms = each.row("kernel_ms").value
            total = f" Kernels would take {_ms(kernel_ms)}." if kernel_ms else ""
            yield f"{span.scenario}: {span.basis}.{total}"
    # The parts of a combination mostly repeat its assumptions, with other counts.
    shown = result.what_ifs if result.simulated.commands is None else [result.simulated]
    yield from (row.basis or "" for each in shown for row in each.rows if row.quantity == NOTE)
    if gains and gains[0].value is not None:
        yield "--what-if NAME lists a rewrite's costs, which are an Adreno's without --costs."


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
    if result.simulated.commands is not None:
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
