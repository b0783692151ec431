"""Compute traces: where their time goes, and what a rewrite would change."""

import heapq
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import polars as pl

from framecast.api.files import replacing
from framecast.api.options import TextFiles, several
from framecast.api.results import Result, public
from framecast.models.compute import costs as charges
from framecast.models.compute import summary
from framecast.models.compute.commands import span_ms, timed_commands
from framecast.models.compute.summary import AGAINST, DEVICE, MEASURED, NOTE, TIMELINE, Row
from framecast.models.compute.trace import Scenario, Trace
from framecast.models.compute.what_if import Prediction, errors, predict, rank, scenarios
from framecast.models.errors import InputError
from framecast.models.notes import Note, remarks_in, warning, warnings_in
from framecast.parsers import registry
from framecast.parsers.compute import FORMATS, TRACES
from framecast.parsers.compute.device_costs import read_costs, read_peaks
from framecast.parsers.io.inputs import Input, is_path, name_of, source_of
from framecast.parsers.io.source import STDIN, Source

# The format's resolution; a smaller overlap is rounding.
_NANOSECOND_US = 1e-3


@dataclass(frozen=True, kw_only=True)
class Timeline(Result):
    """`simulated` is all of the `what_ifs` together, or else the best rewrite."""

    file: str
    trace: Trace
    what_ifs: Sequence[Prediction]
    simulated: Prediction


def run(
    path: Input,
    *,
    what_if: Sequence[str] | str = (),
    kernel: Sequence[str] | str = (),
    kernel_speedup: float | None = None,
    cost: Sequence[str] | str = (),
    costs: Path | str | Mapping[str, charges.Given] | None = None,
    clpeak: Path | str | None = None,
    against: Input | None = None,
    export: Path | str | None = None,
    top: int = 5,
    **options: Unpack[TextFiles],
) -> Timeline:
    """Splits a trace's time by cause, and predicts its span after each change and after all.

    With no change asked for, the rewrites are ranked. `costs` is a costs file, or costs by name,
    each a number or (low, value, high); `cost` overrides them as on the command line.
    """
    if top < 0:
        raise InputError(f"top: expected a number from 0 up, got {top}")
    inputs = (each for each in (path, against, clpeak, costs) if isinstance(each, str | Path))
    if [*map(str, inputs)].count(STDIN) > 1:
        raise InputError("standard input can be read only once. Name a file for the others")
    if str(export) == STDIN:
        raise InputError("--export needs a file's name")
    asked = scenarios(several(what_if), kernel_speedup, several(kernel))
    notes, encoding = list[Note](), options.get("encoding")
    measured = read_peaks(Source(clpeak, encoding=encoding)) if clpeak else [("", {})]
    (device, peaks), *others = measured
    if others:
        text = f"using {device}, of several devices. For another, run clpeak on it alone"
        notes.append(warning("several-devices", text).about(clpeak))
    charged = charges.costs_for(peaks)
    if isinstance(costs, Mapping):
        charged = charges.overridden(charged, costs)
    elif costs is not None:
        charged = read_costs(costs, charged, notes)
    charged = charges.overridden(charged, dict(map(_cost, several(cost))))
    notes += _unused(asked[-1], charged)

    trace, remarks = load_trace(path, notes, encoding)
    predictions = [predict(trace, scenario, charged) for scenario in asked]
    ranking, best = ([], predictions[-1]) if asked[1:] else rank(trace, asked[0].kernels, charged)
    rows = summary.totals(trace) + summary.costliest_kernels(trace, top)
    rows += [*summary.core_balance(trace), *(Row(MEASURED, NOTE, basis=n.text) for n in remarks)]
    units = charges.PEAK_UNITS
    rows += [Row(DEVICE, n, unit, peaks[n], name=device) for n, unit in units.items() if n in peaks]
    rows += [*ranking, *(row for each in predictions for row in each.rows)]
    if against is not None:
        rewrite, _ = load_trace(against, notes, encoding)
        if not (after_ms := span_ms(rewrite.timed)):
            raise InputError(f"{name_of(against)} has no span. Give a trace with time stamps")
        rows += summary.totals(rewrite, AGAINST)
        rows += errors(predictions[-1].rows[0], span_ms(trace.timed), after_ms)
    if export is not None:
        _export(predictions[-1], Path(export))
    return Timeline(
        table=pl.DataFrame([*map(tuple, rows)], TIMELINE, orient="row"),
        notes=notes,
        file=name_of(path),
        trace=trace,
        what_ifs=predictions[1:],
        simulated=best,
    )


timeline = public("timeline", run)


def _unused(asked: Scenario, costs: Mapping[str, charges.Cost]) -> Iterator[Note]:
    """The ranking uses every option."""
    needs = {
        f"cost {name}": it.rewrites for name, it in costs.items() if it.source == charges.GIVEN
    }
    for name, needed in (needs | {"--kernel": charges.BY_NAME * bool(asked.kernels)}).items():
        if needed and not asked.is_replay and not {*needed} & {*asked.rewrites}:
            text = f"{name} has no effect without the what-if {' or '.join(needed)}"
            yield warning("unused-option", text)


def _cost(text: str) -> tuple[str, charges.Given]:
    name, _, numbers = text.partition("=")
    try:
        low, value, high = map(float, numbers.split(":") if ":" in numbers else [numbers] * 3)
    except ValueError:
        expected = f"expected NAME=VALUE or NAME=LOW:VALUE:HIGH, got {text!r}"
        raise InputError(f"--cost: {expected}") from None
    return name, (low, value, high)


def is_timeline(path: Input) -> bool:
    """Whether `path` is a compute trace. A pipe is not: looking would use it up."""
    is_pipe = is_path(path) and not (Path(path).is_file() or Path(path).is_dir())
    if is_pipe or name_of(path) == STDIN:
        return False
    source = source_of(path)
    return any(each.recognises(source) for each in TRACES)


def load_trace(
    path: Input, warnings: list[Note], encoding: str | None = None
) -> tuple[Trace, list[Note]]:
    """The trace and its remarks. Its warnings are added to `warnings`."""
    parsed = registry.parse(path, FORMATS, encoding=encoding)
    warnings += [each.about(name_of(path)) for each in warnings_in(parsed.notes)]
    return Trace(parsed.table), remarks_in(parsed.notes)


def _tracks(timed: pl.DataFrame) -> Iterator[str]:
    """Slices of one track must not overlap, so commands that run at once take further lanes."""
    ends: dict[str, list[tuple[float, int]]] = {}
    for queue, start_us, end_us in timed["queue", "start_us", "end_us"].iter_rows():
        taken = ends.setdefault(queue, [])
        is_free = taken and taken[0][0] <= start_us + _NANOSECOND_US
        lane = heapq.heappop(taken)[1] if is_free else len(taken)
        heapq.heappush(taken, (end_us, lane))
        yield f"queue {queue or 0}" + (f" ({lane + 1})" if lane else "")


def _export(prediction: Prediction, path: Path) -> None:
    """A Chrome trace, a track for each queue. Perfetto wants their names apart, as metadata."""
    if prediction.commands is None:
        raise InputError(f"there is no timeline to export, because {prediction.rows[0].basis}")
    timed = timed_commands(prediction.commands)
    tracks = pl.Series(_tracks(timed), dtype=pl.String)
    names = [f"simulated: {prediction.rows[0].scenario}", *tracks.unique().sort()]
    metadata = (
        json.dumps({"ph": "M", "name": what, "pid": 1, "tid": tid, "args": {"name": name}})
        for tid, name in enumerate(names)
        for what in ["thread_name" if tid else "process_name"]
    )
    events = timed.select(
        pl.coalesce("name", "kind"),
        ph=pl.lit("X"),
        cat="kind",
        pid=1,
        tid=tracks.rank("dense"),
        ts="start_us",
        dur="duration_us",
        args=pl.struct("queued_us", "bytes"),
    )
    listed = ",\n".join([*metadata, *events.to_struct().struct.json_encode()])
    with replacing(path) as stream:
        stream.write(f'{{"traceEvents": [\n{listed}\n]}}\n'.encode())
