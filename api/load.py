"""The one way from paths and options to runs, with their notes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from framecast.api.captures import check_conditions, joined_paths, main_runs, runs_of, slowest
from framecast.api.devices import load_catalogue
from framecast.api.options import Capture
from framecast.api.sheets import prepare_sheet, sheet_runs
from framecast.models.devices.catalogue import Catalogue
from framecast.models.findings.table import judged, run_record
from framecast.models.notes import Note, remarks_in, warning, warnings_in
from framecast.models.quantities import QUANTITIES
from framecast.models.runs import Conditions, Run
from framecast.models.schemas import DRAWS, RUNS, SHEET, conform
from framecast.models.text import counted
from framecast.parsers.io.inputs import Input, is_path, name_of
from framecast.parsers.io.source import Parsed
from framecast.parsers.io.text import encoding_named
from framecast.parsers.registry import parse

# Rows often take windows of the same few captures in turn.
_CAPTURES_KEPT = 4
_TYPED = ("limited_by", "cpu_ms", "target_fps", "scene", "throttling", "duration_s")
SNAPSHOT_BYTES = warning(
    "snapshot-bytes",
    "a Snapshot is compared with a live capture; one user found a Snapshot's bytes to be "
    "1.6 to 2.5 times the Realtime figure",
)


@dataclass(frozen=True)
class LoadedCapture:
    """One recording: a run for each process, context and scope, the main one first."""

    name: str
    runs: list[Run]
    device_notes: Sequence[Note] = ()

    @cached_property
    def main_runs(self) -> list[Run]:
        """What stands for the recording: one run, or one for each of its takes."""
        return main_runs(self.runs)

    @cached_property
    def _slowest(self) -> Run:
        return slowest(self.main_runs)

    @property
    def notes(self) -> list[Note]:
        remarks = remarks_in(self._slowest.notes)
        return [*self.device_notes, *warnings_of(self.main_runs), *remarks]

    @cached_property
    def table(self) -> pl.DataFrame:
        """The main run as RUNS."""
        record = run_record(self._slowest) | {"role": "known", "limited_by": None}
        return pl.DataFrame([record | judged(record)], schema=RUNS)

    @cached_property
    def draws(self) -> pl.DataFrame | None:
        """A Snapshot's draws as RUNS."""
        shared = {"role": "known", "workload": self.table["workload"][0]}
        parts = [part for part in self.runs[0].parts if "draw" in part.labels]
        records = [run_record(draw) | shared | draw.labels for draw in parts]
        draws = pl.DataFrame(records, schema=RUNS | DRAWS).filter(pl.col("cycles_per_frame") > 0)
        return draws if parts else None


class LoadedSheet:
    """A run sheet or a file of results: a run for each row."""

    draws = None

    def __init__(self, name: str, parsed: Parsed, conditions: Conditions, catalogue: Catalogue):
        self.name, self.format, self._catalogue = name, parsed.format, catalogue
        self._target_fps = conditions.target_fps
        self.has_roles = parsed.table["role"].is_not_null().any()
        prepared = prepare_sheet(parsed, conditions, catalogue)
        self.rows, self.own_notes = prepared.table, prepared.notes
        self._runs = partial(
            sheet_runs,
            sheet=name,
            catalogue=catalogue,
            conditions=conditions,
            read=lru_cache(_CAPTURES_KEPT)(reader(conditions)),
        )
        with_files = self.rows.filter(pl.col("file").is_not_null()).iter_rows(named=True)
        # By line. Typed rows may be thousands, and a prediction needs no `Run` of them.
        self._takes = {row["line"]: self._runs(row) for row in with_files}
        self.measured = {line: takes[0] for line, takes in self._takes.items()}

    @cached_property
    def runs(self) -> list[Run]:
        rows = self.rows.iter_rows(named=True)
        runs = [self.measured.get(row["line"]) or self._runs(row)[0] for row in rows]
        for run in runs:
            run.format = run.format or self.format
            run.notes += remarks_in(self.own_notes)
        return runs

    @property
    def main_runs(self) -> list[Run]:
        """Each row's run, then the other takes of the captures that have several."""
        return [*self.runs, *(run for takes in self._takes.values() for run in takes[1:])]

    @property
    def notes(self) -> list[Note]:
        runs = list(self.measured.values())
        own = [*self.own_notes, *([SNAPSHOT_BYTES] if mixes_snapshots(runs) else [])]
        warned = [*(each.about(self.name) for each in warnings_in(own)), *warnings_of(runs)]
        warned += self._catalogue.notes
        return list(dict.fromkeys([*warned, *remarks_in(own), *self._remarks()]))

    def slips(self) -> Iterator[Note]:
        """A sheet may name any device, and have rows yet to be filled in. Either may be a slip."""
        empty = []
        for line, run in zip(self.rows["line"], self.runs, strict=True):
            where = f"{self.name}, line {line}"
            if run.metrics and run.device and not self._catalogue.find(run.device):
                why = self._catalogue.unknown(run.device)
                yield warning("unknown-device", f"{where} has no peaks: {why}")
            if not run.values.keys() & QUANTITIES.keys():
                empty.append(where)
        if empty:
            more = f", nor {counted(len(empty) - 1, 'later row')}" if empty[1:] else ""
            yield warning("empty-row", f"{empty[0]} has no file, fps or time_ms to show{more}")

    def _remarks(self) -> list[Note]:
        """One for each kind that the rows' captures have, naming a row unless it holds for all."""
        kinds: dict[str, dict[int, Note]] = {}
        for line, run in self.measured.items():
            for each in remarks_in(run.notes):
                kinds.setdefault(each.code, {}).setdefault(line, each)
        remarks = []
        for found in kinds.values():
            (line, first), *others = found.items()
            if len(found) < len(self.measured) or len(set(found.values())) > 1:
                more = f" (and {counted(len(others), 'other row')} like it)" if others else ""
                first = first.about(f"Line {line}, {Path(self.measured[line].file).name}{more}")
            remarks.append(first)
        return remarks

    @cached_property
    def table(self) -> pl.DataFrame:
        """The rows as RUNS, then their labels."""
        typed = [name for name in _TYPED if f"{name}_label" in self.rows]
        rows = self.rows.rename({f"{name}_label": name for name in typed})
        rows = rows.cast({name: RUNS[name] for name in typed}, strict=False)
        table = conform(rows, RUNS)[[*RUNS, *(n for n in rows.columns if n not in SHEET | RUNS)]]
        own = table.select(_TYPED).with_columns(
            pl.col("target_fps").fill_null(pl.lit(self._target_fps, pl.Float64))
        )
        if self.measured:
            records = [run_record(run) | {"line": line} for line, run in self.measured.items()]
            measured = pl.DataFrame(records, schema=RUNS).drop("workload", "role", "file")
            table = table.update(measured.drop("limited_by"), on="line")
        table = table.update(own).with_columns(pl.col("incomplete").fill_null(False))
        found = [judged(row) for row in table.iter_rows(named=True)]
        names = ("fps_cap", "cap_source", "target_fps", "verdict", "limited_by")
        return table.with_columns(pl.DataFrame(found, {name: RUNS[name] for name in names}))


Loaded = LoadedCapture | LoadedSheet


def setting_of(
    options: Mapping[str, Any], target_fps: float | None = None
) -> tuple[Conditions, Catalogue]:
    """What a function's capture options say. The runs are judged against `target_fps`."""
    # Only the fields that hold seconds are spelt otherwise: they carry their unit.
    names = {each.name.removesuffix("_s"): each.name for each in fields(Conditions)}
    given = {names[key]: options.get(key) for key in names.keys() & Capture.__optional_keys__}
    conditions = Conditions(**given, target_fps=target_fps)
    check_conditions(conditions)
    encoding_named(conditions.encoding)
    return conditions, load_catalogue(options.get("devices"))


def reader(conditions: Conditions) -> Callable[[Input], Parsed]:
    """Parses a file for analysis."""
    return partial(parse, encoding=conditions.encoding, whole=False)


def load(inputs: Sequence[Input], conditions: Conditions, catalogue: Catalogue) -> Loaded:
    """One sheet, or the files of one recording. `a;b` in a path joins two files as well."""
    each = [one for given in inputs for one in _separated(given)]
    files: dict[str, Parsed] = {}
    for number, given in enumerate(each, 1):
        is_taken = not is_path(given) and name_of(given) in files
        files[f"table {number}" if is_taken else name_of(given)] = reader(conditions)(given)
    name, first = next(iter(files.items()))
    if len(files) == 1 and first.kind == "sheet":
        return LoadedSheet(name, first, conditions, catalogue)
    return LoadedCapture(name, runs_of(files, conditions, catalogue), catalogue.notes)


def warnings_of(runs: Sequence[Run]) -> list[Note]:
    return [each.about(run.file) for run in runs for each in warnings_in(run.notes)]


def mixes_snapshots(runs: Sequence[Run]) -> bool:
    """Whether one workload has memory traffic both from a Snapshot and from samples."""
    snapshots = {run.workload for run in runs if "memory_read_per_frame" in run.values}
    return any(run.workload in snapshots and "memory_read" in run.series for run in runs)


def _separated(given: Input) -> Sequence[Input]:
    return joined_paths(str(given)) if is_path(given) else [given]
