"""Compute traces: where their time goes, and what a rewrite would change."""

import heapq
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import polars as pl

from framecast.api.files import replacing
from framecast.api.options import TextFiles, several
from framecast.api.results import Result, public
from framecast.models.compute import summary
from framecast.models.compute.commands import span_ms, timed_commands
from framecast.models.compute.costs import (
    BY_NAME,
    GIVEN,
    PEAK_UNITS,
    Cost,
    Given,
    Peaks,
    costs_for,
    overridden,
)
from framecast.models.compute.summary import AGAINST, DEVICE, MEASURED, NOTE, Row, as_table
from framecast.models.compute.trace import Scenario, Trace
from framecast.models.compute.what_if import Prediction, errors, predict, rank, scenarios
from framecast.models.errors import InputError
from framecast.models.notes import Note, remarks_in, warning, warnings_in
from framecast.parsers import registry
from framecast.parsers.compute import FORMATS, TRACES
from framecast.parsers.compute.clpeak import read_peaks
from framecast.parsers.compute.costs_file import read_costs
from framecast.parsers.io.inputs import Input, is_path, name_of, source_of
from framecast.parsers.io.source import STDIN, Source

# The format's resolution; a smaller overlap is rounding.
_NANOSECOND_US = 1e-3


@dataclass(frozen=True, kw_only=True)
class Timeline(Result):
    """`simulated` is all that was asked for, or else the best rewrite, if that has a timeline."""

    file: str
    measured: pl.DataFrame
    simulated: Prediction | None
    paced_hz: int | None


def run(
    path: Input,
    *,
    what_if: Sequence[str] | str = (),
    kernel: Sequence[str] | str = (),
    kernel_speedup: float | None = None,
    cost: Sequence[str] | str = (),
    costs: Path | str | Mapping[str, Given] | None = None,
    clpeak: Path | str | None = None,
    against: Input | None = None,
    export: Path | str | None = None,
    top: int = 5,
    **options: Unpack[TextFiles],
) -> Timeline:
    """Splits a trace's time by cause, and predicts its span after each change and after all.

    `what_if` names rewrites: svm, fine-svm, device-enqueue, persistent, overlap, and for the
    kernels that match the globs in `kernel`, atomics and work-group. With no change asked for,
    the rewrites are ranked. `costs` is a costs file, or costs by name, each a number or
    (low, value, high); `cost` overrides them as on the command line. `against` is a trace of the
    rewritten program, and `export` a file for the simulated timeline; both apply to all changes
    together. A value that the trace cannot give is null, with the reason in `basis`.
    """
    if top < 0:
        raise InputError(f"top: expected a number from 0 up, got {top}")
    costs_file = None if costs is None or isinstance(costs, Mapping) else costs
    _check_files([each for each in (path, against, clpeak, costs_file) if each is not None], export)
    asked = scenarios(several(what_if), kernel_speedup, several(kernel))
    notes: list[Note] = []
    encoding = options.get("encoding")
    peaks = None if clpeak is None else _peaks(clpeak, notes, encoding)
    charged = costs_for(peaks)
    if isinstance(costs, Mapping):
        charged = overridden(charged, costs)
    elif costs is not None:
        charged = read_costs(costs, charged, notes)
    charged = overridden(charged, dict(map(_cost, several(cost))))
    notes += _unused(asked[-1], charged)

    trace, remarks = load_trace(path, notes, encoding)
    rows = summary.totals(trace) + summary.costliest_kernels(trace, top)
    rows += summary.core_balance(trace)
    rows += [Row(MEASURED, NOTE, basis=each.text) for each in remarks]
    if peaks:
        rows += [
            Row(DEVICE, name, unit, peaks.values[name], name=peaks.device)
            for name, unit in PEAK_UNITS.items()
            if name in peaks.values
        ]
    best = None
    if asked[-1].is_replay:
        ranking, best = rank(trace, asked[-1].kernels, charged)
        rows += ranking
    for scenario in asked:
        prediction = predict(trace, scenario, charged)
        rows += prediction.rows
    span = prediction.rows[0]

    if against is not None:
        rewrite, _ = load_trace(against, notes, encoding)
        after_ms = span_ms(rewrite.timed)
        if not after_ms:
            raise InputError(
                f"{name_of(against)}: it has no span to compare. Give a trace with time stamps"
            )
        rows += summary.totals(rewrite, AGAINST)
        rows += errors(span, span_ms(trace.timed), after_ms)
    if export is not None:
        if prediction.commands is None:
            raise InputError(
                f"{name_of(path)}: there is no timeline to export, because {span.basis}"
            )
        _export(prediction.commands, span.scenario, Path(export))
    return Timeline(
        table=as_table(rows),
        notes=notes,
        file=name_of(path),
        measured=trace.timed,
        simulated=best if asked[-1].is_replay else prediction,
        paced_hz=trace.paced_hz,
    )


timeline = public("timeline", run)


def _unused(asked: Scenario, costs: Mapping[str, Cost]) -> list[Note]:
    """The ranking uses every option."""
    needs = {f"cost {name}": each.rewrites for name, each in costs.items() if each.source == GIVEN}
    needs |= {"--kernel": BY_NAME} if asked.kernels else {}
    return [
        warning("unused-option", f"{name} has no effect without the what-if {' or '.join(needed)}")
        for name, needed in needs.items()
        if needed and not asked.is_replay and not {*needed} & {*asked.rewrites}
    ]


def _cost(text: str) -> tuple[str, Given]:
    name, _, numbers = text.partition("=")
    try:
        if ":" not in numbers:
            return name, float(numbers)
        low, value, high = map(float, numbers.split(":"))
    except ValueError:
        expected = f"expected NAME=VALUE or NAME=LOW:VALUE:HIGH, got {text!r}"
        raise InputError(f"--cost: {expected}") from None
    return name, (low, value, high)


def is_timeline(path: Input) -> bool:
    """Whether `path` is a compute trace. A pipe is not: looking would use it up."""
    if name_of(path) == STDIN or (
        is_path(path) and not (Path(path).is_file() or Path(path).is_dir())
    ):
        return False
    source = source_of(path)
    return any(each.recognises(source) for each in TRACES)


def _check_files(inputs: Sequence[Input], export: Path | str | None) -> None:
    if [name_of(each) for each in inputs].count(STDIN) > 1:
        raise InputError("standard input can be read only once. Name a file for the others")
    if export is None:
        return
    if str(export) == STDIN:
        raise InputError("the export needs a file: standard output carries the table")
    if Path(export).resolve() in [Path(name).resolve() for name in inputs if is_path(name)]:
        raise InputError(f"{export}: the export would replace an input. Choose another name")


def load_trace(
    path: Input, warnings: list[Note], encoding: str | None = None
) -> tuple[Trace, list[Note]]:
    """The trace and its remarks. Its warnings are added to `warnings`."""
    parsed = registry.parse(path, FORMATS, encoding=encoding)
    warnings += [each.about(name_of(path)) for each in warnings_in(parsed.notes)]
    return Trace(parsed.table), remarks_in(parsed.notes)


def _peaks(path: Path | str, warnings: list[Note], encoding: str | None) -> Peaks:
    first, *others = read_peaks(Source(path, encoding=encoding))
    if others:
        text = f"using {first.device}, of several devices. For another, run clpeak on it alone"
        warnings.append(warning("several-devices", text).about(path))
    return first


def _lanes(timed: pl.DataFrame) -> pl.Series:
    """Slices of one track must not overlap, so commands that run at once take further lanes."""
    lanes = [0] * timed.height
    ends: dict[str, list[tuple[float, int]]] = {}
    rows = timed["queue", "start_us", "duration_us"].with_row_index().sort("start_us", "index")
    for index, queue, start_us, duration_us in rows.iter_rows():
        taken = ends.setdefault(queue, [])
        free = taken and taken[0][0] <= start_us + _NANOSECOND_US
        lanes[index] = heapq.heappop(taken)[1] if free else len(taken)
        heapq.heappush(taken, (start_us + duration_us, lanes[index]))
    return pl.Series(lanes, dtype=pl.Int64)


def _export(commands: pl.DataFrame, scenario: str, path: Path) -> None:
    """A Chrome trace, a track for each queue. Perfetto wants their names apart, as metadata."""
    timed = timed_commands(commands).with_columns(pl.col("queue").fill_null("0"))
    timed = timed.with_columns(lane=_lanes(timed))
    timed = timed.with_columns(tid=pl.struct("queue", "lane").rank("dense"))
    tracks = timed["tid", "queue", "lane"].unique(maintain_order=True)
    names = [
        ("process_name", 0, f"simulated: {scenario}"),
        *(
            ("thread_name", tid, f"queue {queue}" + (f" ({lane + 1})" if lane else ""))
            for tid, queue, lane in tracks.iter_rows()
        ),
    ]
    metadata = (
        json.dumps({"ph": "M", "name": what, "pid": 1, "tid": tid, "args": {"name": name}})
        for what, tid, name in names
    )
    events = timed.select(
        pl.struct(
            ph=pl.lit("X"),
            name=pl.coalesce("name", "kind"),
            cat="kind",
            pid=1,
            tid="tid",
            ts="start_us",
            dur="duration_us",
            args=pl.struct("queued_us", "bytes"),
        ).struct.json_encode()
    )
    listed = ",\n".join([*metadata, *events.to_series()])
    with replacing(path) as stream:
        stream.write(f'{{"traceEvents": [\n{listed}\n]}}\n'.encode())
