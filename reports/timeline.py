"""The report of `timeline`."""

from collections.abc import Iterator, Sequence

import polars as pl

from framecast.api.timeline import Timeline
from framecast.models.compute.commands import US_PER_MS, timed_commands
from framecast.models.compute.costs import REWRITES
from framecast.models.compute.summary import AGAINST, DEVICE, MEASURED, NOTE, TIMELINE, Row
from framecast.models.compute.what_if import COST, GAIN
from framecast.reports.charts import Panel, Plot, Series
from framecast.reports.columns import Columns, Table
from framecast.reports.formatting import signed, unprefixed
from framecast.reports.ranking import Saving, ranking
from framecast.reports.report import Details, Headline, Paragraph, Part, Report, noted

# A smaller gain is within what two runs of one program differ by.
_WORTH_PCT = 5
_IDLE = {
    "host_wait_ms": "waiting for the host",
    "launch_gap_ms": "launch gaps",
    "unexplained_ms": "unexplained",
}
_BUSY = {"kernel_ms": "kernels", "copy_ms": "copies", "other_ms": "maps, fills and markers"}
_MOST_COMMANDS, _MOST_QUEUES = 50_000, 8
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

    ranked = ranking("rewrite", [*map(_saving, gains)])
    costs = result.table.filter(quantity=COST).unique("name", keep="last", maintain_order=True)
    named = {"Cost": "name", "source": "basis", "value": "value"}
    charged = Table(costs, {**named, "range": (_range, "low", "high")})
    peaks = {"By clpeak": "name", "peak": "quantity", "measured": "value"}
    remarks = [*_remarks(rows(scenario=MEASURED), measured), *_assumed(result, rows(quantity=GAIN))]
    parts: list[Part] = [
        Headline(_finding(measured)),
        *(Paragraph(answer, strong=True) for answer in (*partly, *answers, *scored)),
        Details(_timelines(result)),
        ranked,
        *_tables(result, measured),
        Table(result.table.filter(scenario=DEVICE), peaks),
        Details([charged]) if gains else charged,
        *noted(result.notes, *remarks),
    ]
    return Report("timeline", parts, subject=result.file)


def _saving(gain: Row) -> Saving:
    name, figures = gain.name or "", (gain.value, gain.low, gain.high)
    return Saving(name, REWRITES[name]["change"], gain.basis, gain.basis, "%", figures)


def _ms(value: float | None) -> str:
    return f"{unprefixed(value)} ms"


def _range(low: float | None, high: float | None) -> str | None:
    return None if low == high else f"{unprefixed(low)} to {unprefixed(high)}"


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
        if hz := result.trace.paced_hz:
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
        bounds = f" (bounds: {ends})" if (ends := _range(span.low, span.high)) else ""
        risk = ", and could be slower" * ((change.high or 0) > 0)
        risk = ", which is slower" if (change.value or 0) > 0 else risk
        yield f"With {span.scenario} it would take {_ms(span.value)}{bounds}{risk}."


def _score(span: Row, error_pct: float | None, unchanged_pct: float | None = None) -> str:
    error, unchanged = signed(error_pct), signed(unchanged_pct)
    score = f"the prediction is off by {error}, and predicting no change by {unchanged}"
    score = "there is no prediction to score" if error_pct is None else score
    return f"The rewritten program took {_ms(span.value)}: {score}."


def _tables(result: Timeline, measured: Figures) -> Iterator[Table]:
    """The span of each what-if, and the measured time by cause and by kernel."""
    spans = [(*each.rows[0], each.row("change_pct").value) for each in result.what_ifs]
    columns: Columns = {
        **{"What if": "scenario", "span ms": (unprefixed, "value")},
        **{"bounds": (_range, "low", "high"), "change": (signed, "change")},
    }
    yield Table(pl.DataFrame(spans, TIMELINE | {"change": pl.Float64()}, orient="row"), columns)
    idle = {quantity: f"idle: {cause}" for quantity, cause in _IDLE.items() if measured["span_ms"]}
    names = {q: name for q, name in (_BUSY | idle).items() if measured[q] or q != "other_ms"}
    times = result.table.filter(pl.col("quantity").is_in(list(names)), scenario=MEASURED)
    times = times.with_columns(name=pl.col("quantity").replace(names))
    counts = pl.Series(map(measured.get, times["name"]), dtype=pl.Float64)
    yield _shares(times, counts, measured["span_ms"], "Time", "count", "of span")
    top, launches = (result.table.filter(quantity=f"top_kernel_{n}") for n in ("ms", "launches"))
    yield _shares(top, launches["value"], measured["kernel_ms"], "Kernel", "launches", "of kernels")


def _shares(times: pl.DataFrame, counts: pl.Series, whole_ms: float, *headers: str) -> Table:
    rows = times.with_columns(count=counts, part_pct=100 * pl.col("value") / (whole_ms or None))
    name, count, part = headers
    shown = lambda each: f"{each:,.0f}" if each else "", "count"
    return Table(rows, {name: "name", count: shown, "ms": (unprefixed, "value"), part: "part_pct"})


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


def _timelines(result: Timeline) -> Iterator[Plot]:
    """The first commands as they ran, and what becomes of the same commands."""
    measured = result.trace.timed.head(_MOST_COMMANDS)
    shown, title = {MEASURED: measured}, "Measured"
    if result.simulated.commands is not None:
        same = result.simulated.commands.join(measured, on="row", how="semi")
        shown["simulated"] = timed_commands(same)
        title += f", and simulated with {result.simulated.rows[0].scenario}"
    caption = "The device is idle where nothing is drawn."
    if len(result.trace.timed) > _MOST_COMMANDS:
        caption += f" These are the first {_MOST_COMMANDS:,} commands."
    panels = [_lanes(name, timed) for name, timed in shown.items() if len(timed)]
    yield Plot(title, panels, "ms", caption, timed=True)


def _lanes(name: str, timed: pl.DataFrame) -> Panel:
    """A lane for each kind of command in each queue."""
    times_ms = (pl.col("start_us", "end_us") - pl.col("start_us").min()) / US_PER_MS
    queue = pl.col("queue").fill_null("0").cast(str)
    named = pl.when(queue.rank("dense") <= _MOST_QUEUES).then(", queue " + queue)
    lane = pl.concat_str("kind", pl.when(queue.n_unique() > 1).then(named), ignore_nulls=True)
    spans = timed.select(times_ms, lane=lane).sort("start_us")
    y = spans["lane"].rank("dense") - 1
    series = Series(name, spans["end_us"], y, "spans", low=spans["start_us"])
    return Panel("", [series], rows=sorted(spans["lane"].unique()))
