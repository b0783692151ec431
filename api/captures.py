"""From parsed files to the tables, a batch at a time. A bad capture costs only itself."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from framecast.api.joining import (
    in_time_of,
    lent_conditions,
    with_device_logs,
    with_snapshot_whole,
    with_verdicts_shared,
)
from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.errors import InputError
from framecast.models.findings.table import ANALYSIS
from framecast.models.measure.heat import CLOCK_STEP
from framecast.models.measure.phases import phase_windows
from framecast.models.measure.pipeline import measure
from framecast.models.measure.processes import named
from framecast.models.measure.selection import Selection, select
from framecast.models.measure.snapshot import select_frame
from framecast.models.measure.streams import streams_in, takes_in
from framecast.models.measure.windows import Spans
from framecast.models.notes import assumption, remarks_in, warnings_in
from framecast.models.packages import app_of
from framecast.models.runs import Conditions
from framecast.models.schemas import MEASURED
from framecast.models.tables import IS_WHOLE, WHOLE, Tables, concat
from framecast.models.text import as_text
from framecast.parsers.io.inputs import Input
from framecast.parsers.io.logs import DAY_S
from framecast.parsers.io.source import STDIN, STDIN_NAME, Parsed
from framecast.parsers.registry import parse
from framecast.parsers.samples import NO_ROWS

# Captures are measured together until they hold this many readings.
_BATCH_READINGS = 4_000_000
_YEAR_S = 366 * DAY_S
# A label with one of these names would clash with a column of some result, so it gets a suffix.
_RESERVED = frozenset(
    [
        *(MEASURED.keys() | ANALYSIS.keys()) - {"scene", "thread"},
        *("source_device", "source_line", "pixel_scale", "model", "predicted", "low", "high"),
        *("holds", "measured", "error_pct", "share", "surface"),
    ]
)


def label_name(name: str) -> str:
    return f"{name}_label" if name in _RESERVED else name


def joined_paths(text: str, folder: Path | None = None) -> list[str]:
    """The files that `text` names, which may be several with `;` or `|` between them."""
    if folder is not None:
        text = text.replace("\\", "/")  # a sheet written on Windows
    base = folder or Path()
    names = [text]
    if re.search("[;|]", text) and not (base / text).exists():
        names = [name.strip() for name in re.split("[;|]", text) if name.strip()] or names
    return names if folder is None else [str(base / name) for name in names]


def parse_for(given: Input, conditions: Conditions) -> Parsed:
    """As much of a file as an analysis needs."""
    parsed = parse(given, encoding=conditions.encoding, whole=False, columns=conditions.columns)
    return as_streams(parsed)


def as_streams(parsed: Parsed) -> Parsed:
    """Of a long table, only a Trace's surfaces stay, since their rows hold their names."""
    if parsed.kind != "samples" or parsed.streams is not None:
        return parsed
    streams = streams_in(parsed.table)
    has_surfaces = any(metric == "surface_ms" for *_, metric in streams)
    return replace(parsed, streams=streams, table=parsed.table if has_surfaces else NO_ROWS)


def check_conditions(conditions: Conditions) -> None:
    for name, value in vars(conditions).items():
        if isinstance(value, int | float) and not 0 < value < float("inf"):
            may_be_zero = name in ("fps_cap", "start_s", "end_s", "idle_pct")
            if value or not may_be_zero:
                least = "0 or more" if may_be_zero else "above 0"
                raise InputError(f"{name} must be {least}, not {value:g}")
    start_s, end_s = conditions.start_s, conditions.end_s
    if start_s is not None and end_s is not None and end_s <= start_s:
        raise InputError(
            f"no samples: the window ends ({end_s:g} s) before it starts ({start_s:g} s)"
        )


def selections_in(
    files: dict[str, Parsed], conditions: Conditions, catalogue: Catalogue
) -> list[Selection]:
    """What is to become the runs of one recording's files."""
    check_conditions(conditions)
    device = catalogue.resolve(conditions.device) if conditions.device else None
    own_device = next(filter(None, (parsed.device for parsed in files.values())), None)
    if own_device and not device:  # a phone that the catalogue lacks is analyzed with no peaks
        device = catalogue.find(own_device)
        conditions = replace(conditions, device=device.name if device else own_device)
    if device and conditions.mem_gbs:
        device = replace(device, mem_gbs=conditions.mem_gbs)
    if len(files) == 1:
        return _selections(*next(iter(files.items())), conditions, device)

    files = with_device_logs(with_snapshot_whole(files))
    # A process is named in one of the files at most; the others are read whole.
    asked = dict.fromkeys(files, conditions)
    if having := [name for name, parsed in files.items() if _has(parsed, conditions.process)]:
        asked |= dict.fromkeys(files.keys() - having, replace(conditions, process=None))
    lender = next((name for name, parsed in files.items() if parsed.scenes), None)
    if lender and (conditions.scenes or conditions.skips):
        kept = _selections(lender, files[lender], asked[lender], device)[0].kept
        for name in (name for name, parsed in files.items() if kept and not parsed.scenes):
            files[name], asked[name] = in_time_of(files[name], asked[name], files[lender], kept)
    mains = [_selections(name, files[name], asked[name], device)[0] for name in files]
    rows = measure(dict(enumerate(mains)))[0].rows if mains[1:] else []
    found = []
    for at, name in enumerate(files):
        lent, notes = lent_conditions(at, rows)
        own = _selections(name, files[name], replace(asked[name], **lent), device)
        found += [replace(each, notes=[*each.notes, *notes]) for each in own]
    return found


def _has(parsed: Parsed, process: str | None) -> bool:
    takes = takes_in(parsed.streams or {}, None)
    return process is not None and any(named(groups, process) for groups in takes)


def _selections(
    path: str, parsed: Parsed, conditions: Conditions, device: Device | None
) -> list[Selection]:
    # A parser's word on which layer is the app's holds only where the user chose none.
    notes = [n for n in parsed.notes if not (conditions.process and n.code == "no-app-layer")]
    own = {name: getattr(parsed, name) for name in ("process", "target_fps", "fps_cap")}
    if own := {k: v for k, v in own.items() if v is not None and getattr(conditions, k) is None}:
        conditions = replace(conditions, **own)
    try:
        if parsed.kind == "commands":
            raise InputError("a compute trace. `framecast timeline` reads those")
        if parsed.kind == "sheet":
            raise InputError(f"holds results ({parsed.format}), where a capture is needed")
        if parsed.kind == "draws":
            found = [select_frame(parsed.table, conditions, device)]
        else:
            found = select(parsed.streams or {}, conditions, device, parsed.scenes, parsed.table)
    except InputError as error:
        raise _located(path, error) from None

    facts: dict[str, Any] = {label_name(k): v for k, v in parsed.labels.items() if k != "workload"}
    facts |= {"file": as_text(path), "format": parsed.format}
    facts |= {"workload": parsed.labels.get("workload"), "captured_s": parsed.captured_s}
    with suppress(OSError, ValueError):
        facts["modified_s"] = Path(path).stat().st_mtime
        facts["captured_s"] = parsed.captured_s or _dated(parsed.started_s, facts["modified_s"])
    if device and device.note:
        notes.append(assumption("device", f"{device.note}."))
    for each in found:
        each.facts |= facts | {"app": app_of(each.facts.get("process"))}
        each.notes = [*warnings_in(notes), *each.notes, *remarks_in(notes)]
    return found


def _located(path: str, why: object) -> InputError:
    return InputError(f"{STDIN_NAME if path == STDIN else path}: {why}")


def _dated(started_s: float | None, modified_s: float) -> float | None:
    """A log's stamps have no year. It is the last that puts them before the file was written."""
    if started_s is None or started_s > _YEAR_S:
        return started_s
    year = datetime.fromtimestamp(modified_s).year
    at_s = (datetime(each, 1, 1).timestamp() + started_s for each in (year, year - 1))
    return next((each for each in at_s if each < modified_s + 2 * DAY_S), None)


def measure_all(
    captures: Mapping[int, Callable[[], list[Selection]]], *, phases: bool = False
) -> tuple[Tables, dict[int, InputError]]:
    """The runs of each numbered capture, then their scenes or phases; and why one has none.

    A capture is read when its batch's turn comes.
    """
    parts, failures, first = [], dict[int, InputError](), 0
    for batch in _batches(captures, failures):
        chosen = dict(enumerate(batch, first))
        tables, empty = measure(chosen)
        for run, why in sorted(empty.items()):
            facts = chosen[run].facts
            failures.setdefault(facts["capture"], _located(facts["file"], why))
        take = pl.struct("capture", *{"take"} & {*tables.labels})
        is_first_file = pl.col("file") == pl.col("file").first().over("capture")
        tables = tables.with_columns(main=take.is_first_distinct() & is_first_file)
        tables = with_verdicts_shared(tables)
        first += len(batch)
        if pieces := dict(enumerate(_pieces(tables, chosen, phases), first)):
            tables = _throttled_as_parents(concat([tables, measure(pieces)[0]]))
        first += len(pieces)
        parts.append(tables)
    tables = concat(parts)
    read = set(tables.runs["capture"]) if failures else ()
    return tables, {capture: why for capture, why in failures.items() if capture not in read}


def _batches(
    captures: Mapping[int, Callable[[], list[Selection]]], failures: dict[int, InputError]
) -> Iterator[list[Selection]]:
    batch, readings = list[Selection](), 0
    for capture, read in captures.items():
        try:
            for each in read():
                each.facts["capture"] = capture
                readings += sum(stream.value.size for stream in each.streams.values())
                batch.append(each)
        except InputError as error:
            failures[capture] = error
        if readings > _BATCH_READINGS:
            yield batch
            batch, readings = [], 0
    if batch:
        yield batch


def _pieces(tables: Tables, chosen: Mapping[int, Selection], phases: bool) -> Iterator[Selection]:
    for run in tables.runs["run", "main", "timed"].iter_rows(named=True):
        whole, facts = chosen[run["run"]], {"parent": run["run"], "main": run["main"]}
        if phases and whole.streams:
            windows = phase_windows(tables.of("samples", run), run["timed"])
            for number, window in enumerate(windows, 1):
                yield whole.part(Spans.of([window]), phase=number, **facts)
        else:
            for name, spans in whole.scenes.items():
                yield whole.part(spans, scene=name, **facts)


def _throttled_as_parents(tables: Tables) -> Tables:
    """A lowered clock shows only against the time before it."""

    def whole(name: str) -> pl.Expr:
        return pl.col(name).first().over(WHOLE)

    cost = whole("cool_mhz") / pl.col("gpu_mhz") - 1
    is_later = pl.mean_horizontal("start_s", "end_s") >= whole("throttle_start_s")
    is_slowed = ~IS_WHOLE & is_later & (cost > CLOCK_STEP)
    shared = {name: whole(name) for name in ("throttling", "throttle_start_s")}
    shared["throttle_cost_pct"] = 100 * cost
    return tables.with_columns(
        **{name: pl.when(is_slowed).then(value).otherwise(name) for name, value in shared.items()}
    )


def with_labels(runs: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
    """What is `given` for each capture wins. The takes within a file of take 3 are 3.1 and 3.2."""
    beside = runs.select("capture").join(given, "capture", "left", maintain_order="left")

    def merged(new: pl.Series) -> pl.Expr | pl.Series:
        if new.name not in runs.columns:
            return new
        if new.name == "take":
            return pl.concat_str(new, "take", separator=".", ignore_nulls=True).replace("", None)
        if new.name == "scene":  # a capture's own scenes keep their names
            return pl.coalesce("scene", new)
        return pl.coalesce(new, new.name)

    return runs.with_columns(
        merged(each) for each in beside if each.count() or each.name not in MEASURED
    )
