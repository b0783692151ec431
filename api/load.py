"""The one way from paths and options to judged runs, with their notes."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from framecast.api.captures import (
    check_conditions,
    joined_paths,
    measure_all,
    parse_for,
    selections_in,
)
from framecast.api.devices import load_catalogue
from framecast.api.options import Capture, several
from framecast.api.sheets import measure_rows, prepare_sheet
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.measure.phases import MIXED_PHASES, mixes_phases
from framecast.models.metrics import metric_id
from framecast.models.notes import Note, remarks_in, warning, warnings_in
from framecast.models.quantities import QUANTITIES
from framecast.models.runs import Conditions, Window
from framecast.models.schemas import DRAWS, MEASURED, RUNS, conform
from framecast.models.tables import IS_WHOLE, RUN, WHOLE, Row, Tables, for_prediction, process_name
from framecast.models.text import as_text, counted, listed
from framecast.models.units import SPANS
from framecast.models.verdict import MISS, MISSES, UNEVEN, judge
from framecast.parsers.io.inputs import Input, is_path, name_of
from framecast.parsers.io.source import Parsed
from framecast.parsers.io.text import encoding_named

SNAPSHOT_BYTES = warning(
    "snapshot-bytes",
    "a Snapshot is compared with a live capture; one user found a Snapshot's bytes to be "
    "1.6 to 2.5 times the Realtime figure",
)
_FILLED = pl.coalesce("workload", "app", "process", "file"), pl.col("role").fill_null("known")
# A frame log's names for two metrics.
_COLUMN_IDS = {"gpu_ms": "gpu_time_ms", "time_s": "time_s", "scene": "scene"}


@dataclass(frozen=True)
class Loaded:
    """A recording's processes, a sheet's rows or a fleet's files, judged."""

    name: str
    kind: Literal["capture", "sheet", "fleet"]
    tables: Tables
    # What is said of the input as a whole.
    own_notes: Sequence[Note] = ()
    has_roles: bool = False
    # The files that a fleet could not read, with what is known of each.
    unread: Sequence[Row] = field(default_factory=list)

    @property
    def is_sheet(self) -> bool:
        return self.kind == "sheet"

    @cached_property
    def leading(self) -> Tables:
        """A run for each capture or row, which must not flatter the rest: its worst take."""
        verdict, rate = pl.col("verdict"), pl.col("fps_mean").round().fill_null(0)
        order = verdict.ne_missing(MISSES), verdict.ne_missing(UNEVEN), rate, -pl.col("time_ms")
        takes = self.tables.runs.filter("main", IS_WHOLE).sort(*order, "run", nulls_last=True)
        return self.tables.where(RUN.is_in(takes.unique("capture", keep="first")["run"].implode()))

    @cached_property
    def table(self) -> pl.DataFrame:
        """What predictions learn from, as RUNS: each capture's scenes, or else all of it.

        Which scene is the heaviest depends on the target, so none is chosen here.
        """
        duration_s = pl.col("duration_s")
        runs = self.tables.runs.filter(WHOLE.is_in(self.leading.runs["run"].implode()))
        runs = runs.with_columns(*_FILLED, pl.col("incomplete").max().over(WHOLE), run=WHOLE)
        is_covered = duration_s.filter(~IS_WHOLE).sum().over(RUN) > (1 - MISS) * duration_s
        runs = runs.remove(IS_WHOLE & is_covered).sort("capture", maintain_order=True)
        if self.kind == "fleet":
            return for_prediction(runs, "run")
        if not self.is_sheet:
            return for_prediction(runs[list(MEASURED)])
        as_typed = pl.col("file").str.strip_prefix(f"{Path(self.name).parent}{os.sep}")
        return for_prediction(runs.with_columns(as_typed))

    @cached_property
    def draws(self) -> pl.DataFrame | None:
        """A lone Snapshot's draws as RUNS."""
        draws = self.leading.slices.filter(kind="draw")
        if self.is_sheet or draws.is_empty():
            return None
        shared = self.table.select("role", "workload", "device", "file", "scope", "gpu_mhz")
        draws = draws.filter(pl.col("cycles_per_frame") > 0).join(shared, how="cross")
        return for_prediction(conform(draws, MEASURED))[[*RUNS, *DRAWS]]

    @cached_property
    def notes(self) -> list[Note]:
        """For a command that takes the leading runs: all that is said of them and their files."""
        found, remarks = list(self.own_notes), dict[str, list[tuple[dict[str, Any], Note]]]()
        # Typed rows may be thousands, and have no notes.
        read = self.tables.runs.filter(IS_WHOLE).drop_nulls("file")
        captures = read.rows_by_key("capture", named=True)
        for run in self.leading.runs.drop_nulls("file").to_dicts():
            said = list(self._said_of(run, captures[run["capture"]]))
            found += [each.about(run["file"]) for each in warnings_in(said)]
            for each in remarks_in(said):
                kind = each.code if self.is_sheet else each.text
                remarks.setdefault(kind, []).append((run, each))
        # One remark of each kind, which names a row unless it holds for all.
        for (run, first), *others in remarks.values():
            if len(others) + 1 < len(captures) or any(each != first for _, each in others):
                more = f" (and {counted(len(others), 'other row')} like it)" if others else ""
                first = first.about(f"Line {run['line']}, {Path(run['file']).name}{more}")
            found.append(first)
        return list(dict.fromkeys(found))

    def _said_of(self, run: Row, of_capture: Sequence[Row]) -> Iterator[Note]:
        """A leading run's notes, the warnings of its other takes, and what it was chosen from."""
        takes = [each for each in of_capture if each["main"]]
        if takes[1:]:
            text = f"it holds {len(takes)} takes. Where one run is needed, it is the worst"
            yield warning("slowest-take", f"{text}, take {run['take']}")
        yield from self.tables.notes_of(run)
        yield from warnings_in(note for take in takes for note in self.tables.notes_of(take))
        others = [
            process_name(each) + (f" ({each['fps_mean']:.0f} FPS)" if each["fps_mean"] else "")
            for each in of_capture
            if not each["main"]
            and all(each.get(n) == run.get(n) for n in ("file", "scope", "take"))
        ]
        if others:
            text = f"using {process_name(run)}; --process can choose {listed(others)}"
            yield warning("several-processes", text)
        has_scenes = run["run"] in self.tables.runs["parent"]
        if not has_scenes and mixes_phases(self.tables.of("samples", run)):
            yield MIXED_PHASES

    def slips(self, catalogue: Catalogue) -> Iterator[Note]:
        """A sheet may name any device, and have rows yet to be filled in. Either may be a slip."""
        runs = self.leading.runs
        for line, device in runs.drop_nulls(["metrics", "device"])["line", "device"].iter_rows():
            if self.is_sheet and not catalogue.find(device):
                text = f"{self.name}, line {line} has no peaks: {catalogue.unknown(device)}"
                yield warning("unknown-device", text)
        lines = runs.filter(pl.all_horizontal(pl.col(*QUANTITIES, "metrics").is_null()))["line"]
        if len(lines):
            more = f", nor {counted(len(lines) - 1, 'later row')}" if len(lines) > 1 else ""
            text = f"{self.name}, line {lines[0]} has no file, fps or time_ms to show{more}"
            yield warning("empty-row", text)


def setting_of(
    options: Mapping[str, Any], target_fps: float | None = None
) -> tuple[Conditions, Catalogue]:
    """What a function's capture options say. The runs are judged against `target_fps`."""
    # Only the fields that hold seconds are spelt otherwise: they carry their unit.
    names = {each.name.removesuffix("_s"): each.name for each in fields(Conditions)}
    given = {names[key]: options.get(key) for key in names.keys() & Capture.__optional_keys__}
    conditions = Conditions(
        **given,
        target_fps=target_fps,
        windows=tuple(map(window_of, _windows(options.get("window")))),
        scenes=several(options.get("scene")),
        skips=tuple(map(_skip, _windows(options.get("skip")))),
        columns=columns_given(options.get("column")),
    )
    check_conditions(conditions)
    encoding_named(conditions.encoding)
    return conditions, load_catalogue(options.get("devices"))


def _windows(given: Any) -> Sequence[Any]:
    is_pair = isinstance(given, tuple) and not any(isinstance(each, str | tuple) for each in given)
    return [given] if given and is_pair else several(given)


def window_of(given: str | tuple[float | None, float | None]) -> Window:
    """`START:END` in seconds, or the two as a pair. Either may be left open."""
    try:
        start, end = (
            [each.strip() or None for each in given.split(":")] if isinstance(given, str) else given
        )
        window = float(start or 0) or -math.inf, math.inf if end is None else float(end)
    except (TypeError, ValueError):
        window = math.nan, math.nan
    if not max(window[0], 0) < window[1] or -math.inf < window[0] < 0:
        raise InputError(
            f'a window is START:END in seconds, as in 10:25, 10: or :25; got "{given}"'
        )
    return window


def _skip(given: Any) -> Window | str:
    is_scene = isinstance(given, str) and (":" not in given or given.strip("0123456789.,:- "))
    return given if is_scene else window_of(given)


def columns_given(
    given: Mapping[str, str] | Sequence[str] | str | None,
) -> tuple[tuple[str, str], ...]:
    if isinstance(given, Mapping):
        given = [f"{name}={header}" for name, header in given.items()]
    found = []
    for pair in several(given):
        name, _, header = map(str.strip, pair.partition("="))
        if not (id_ := _COLUMN_IDS.get(name.casefold()) or metric_id(name)) or not header:
            raise InputError(
                f'--column: expected ID=HEADER, got "{pair}". An ID is frame_ms, gpu_ms, '
                "cpu_ms, time_s, scene, or a metric's, such as fps"
            )
        found.append((id_, header))
    return tuple(found)


def load(
    inputs: Sequence[Input], conditions: Conditions, catalogue: Catalogue, *, phases: bool = False
) -> Loaded:
    """One sheet, or the files of one recording. `a;b` in a path joins two files as well."""
    each = [
        one for given in inputs for one in (joined_paths(str(given)) if is_path(given) else [given])
    ]
    files: dict[str, Parsed] = {}
    for number, given in enumerate(each, 1):
        is_taken = not is_path(given) and name_of(given) in files
        files[f"table {number}" if is_taken else name_of(given)] = parse_for(given, conditions)
    name, first = next(iter(files.items()))
    if len(files) == 1 and first.kind == "sheet":
        return load_sheet(name, first, conditions, catalogue, phases=phases)
    selections = partial(selections_in, files, conditions, catalogue)
    tables, failures = measure_all({0: selections}, phases=phases)
    if failures:
        raise failures[0]
    slips = [
        warning("wrong-unit", span.doubt(option, value)).about(name)
        for option, span in SPANS.items()
        if (value := getattr(conditions, option, None)) and not span.least <= value <= span.most
    ]
    return Loaded(name, "capture", judge(tables), [*catalogue.notes, *slips])


def load_sheet(
    name: str, parsed: Parsed, conditions: Conditions, catalogue: Catalogue, *, phases: bool = False
) -> Loaded:
    sheet = prepare_sheet(parsed, conditions, catalogue)
    tables, failures = measure_rows(
        sheet.table, Path(name).parent, conditions, catalogue, phases=phases
    )
    for row, error in sorted(failures.items()):
        raise InputError(f"{name}, line {sheet.table['line'][row]}: {error}")
    tables = judge(tables.with_columns(pl.col("format").fill_null(parsed.format)))
    endless = tables.runs.filter(pl.any_horizontal(pl.col(*QUANTITIES, "gpu_share").is_infinite()))
    if endless.height:
        raise InputError(
            f"{name}, line {endless['line'][0]}: its figures give no finite rate. Correct them"
        )
    own = [*sheet.notes, SNAPSHOT_BYTES] if mixes_snapshots(tables.runs) else sheet.notes
    notes = [each.about(as_text(name)) for each in warnings_in(own)]
    notes += [*catalogue.notes, *remarks_in(own)]
    return Loaded(name, "sheet", tables, notes, parsed.table["role"].is_not_null().any())


def mixes_snapshots(runs: pl.DataFrame) -> bool:
    """Whether one workload has memory traffic both from a Snapshot and from samples."""
    is_counted = pl.col("memory_read_per_frame").is_not_null()
    is_sampled = pl.col("memory_read").is_not_null() & ~is_counted
    return bool(runs.select((is_counted & is_sampled.any().over("workload")).any()).item())
