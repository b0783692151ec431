"""`analyze`: whether a run went well and why not, and what each GPU unit did."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Unpack

import polars as pl

from framecast.api.load import Loaded, load, setting_of
from framecast.api.options import Capture
from framecast.api.results import Result, public
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.findings.table import SLICE_NAMES, analysis_table, slice_runs, stretch_table
from framecast.models.notes import Note, warning, warnings_in
from framecast.models.schemas import APP, SYSTEM
from framecast.models.tables import IS_WHOLE, RUN, WHOLE, Tables, chained
from framecast.models.text import as_text
from framecast.parsers.io.inputs import Input, is_path

STRETCH, SCENE, PHASE = "stretch", "scene", "phase"
DEFAULT_TOP = 10
# The system's counters beside an app saw the very same frames, and need no verdict of their own.
_OF_AN_APP = (pl.col("scope") == APP).any().over("fps_mean", "duration_s")
REPEATS_VERDICT = _OF_AN_APP & pl.col("fps_mean").is_not_null() & pl.col("scope").eq_missing(SYSTEM)
_NEEDS = {
    STRETCH: "a frame rate over time (for a file with no time axis, give --period)",
    SCENE: "a log that names its scenes",
    PHASE: "samples over time",
    "surface": "a Trace export with surfaces",
    **dict.fromkeys(("pass", "draw"), "a Snapshot export"),
}


@dataclass(frozen=True, kw_only=True)
class Analysis(Result):
    """`tables` has the runs with their scenes or phases. `parts` are the slices asked for."""

    tables: Tables
    catalogue: Catalogue
    by: str | None = None
    parts: pl.DataFrame | None = None


def run(
    *paths: Input,
    join: bool = False,
    phases: bool = False,
    by: str | None = None,
    top: int | None = None,
    follow: bool = False,
    target_fps: float | None = None,
    **options: Unpack[Capture],
) -> Analysis:
    """A row for each quantity of each run, with its verdict, and each unit's share of its peak.

    With `by="stretch"`, a row for each stretch that missed the target instead.
    With `follow`, the rows of each sample of a live stream, once the stream has ended.
    """
    if follow:
        table = pl.concat(stream(*paths, phases=phases, by=by, target_fps=target_fps, **options))
        return Analysis(table=table, tables=Tables(), catalogue=setting_of(options)[1])
    if phases and by:
        raise InputError("give --phases or --by, not both")
    if by not in (None, STRETCH, SCENE, *SLICE_NAMES) or (top or 0) < 0:
        raise InputError(
            "--by takes stretch, scene, pass, draw or surface; --top a number from 0 up"
        )
    conditions, catalogue = setting_of(options, target_fps)
    if conditions.device:
        catalogue.resolve(conditions.device)
    by, notes, parts = PHASE if phases else by, list[Note](), None
    recordings = [paths] if join else [[path] for path in paths]
    inputs = [load(each, conditions, catalogue, phases=phases) for each in recordings]
    tables = _together(inputs, catalogue, notes)
    shown = tables.where(IS_WHOLE)
    if by in SLICE_NAMES:
        parts = slice_runs(shown, by, DEFAULT_TOP if top is None else top)
        _need(by, shown, parts["run"], notes)
        # The frame-time percentiles belong to no one surface.
        whole = shown.runs.filter(RUN.is_in(parts["run"].implode()) & (by == "surface"))
        shown = replace(shown, runs=pl.concat([parts, whole], how="diagonal"))
    elif by == STRETCH:
        able = shown.runs.filter("timed", pl.col("missed_pct").is_not_null())
        _need(by, shown, able["run"], notes)
        shown = shown.where(RUN.is_in(able.filter(~REPEATS_VERDICT)["run"].implode()))
    elif by:
        _need(by, shown, tables.runs["parent"], notes)
        shown = tables.where(~IS_WHOLE)
    more = [PHASE] if phases else []
    table = stretch_table(shown, top) if by == STRETCH else analysis_table(shown, catalogue, *more)
    notes = list(dict.fromkeys(notes))
    return Analysis(
        table=table, notes=notes, tables=tables, catalogue=catalogue, by=by, parts=parts
    )


analyze = public("analyze", run)


def stream(
    *paths: Input,
    phases: bool = False,
    by: str | None = None,
    target_fps: float | None = None,
    **options: Unpack[Capture],
) -> Iterator[pl.DataFrame]:
    """The rows of a live stream's samples, as they arrive."""
    from framecast.api.follow import follow_analysis

    if len(paths) != 1 or not is_path(path := paths[0]) or phases or by:
        raise InputError("--follow takes one stream, and no --phases or --by")
    return follow_analysis(path, *setting_of(options, target_fps))


def _together(inputs: list[Loaded], catalogue: Catalogue, notes: list[Note]) -> Tables:
    """Every process of a capture, and one run for each row of a sheet, in the order given."""
    parts, captures = [], 0
    for loaded in inputs:
        tables = loaded.tables
        if loaded.is_sheet:
            tables = tables.where(WHOLE.is_in(loaded.leading.runs["run"].implode()))
            tables = tables.with_columns(pl.col("file").fill_null(as_text(loaded.name)))
            notes += [*loaded.notes, *loaded.slips(catalogue)]
        else:
            notes += loaded.own_notes
            for run in tables.where(IS_WHOLE).rows:
                notes += [each.about(run["file"]) for each in warnings_in(tables.notes_of(run))]
        runs = tables.runs.with_columns(pl.col("capture") + captures).sort("capture", "run")
        parts.append(replace(tables, runs=runs))
        captures = max(runs["capture"], default=captures) + 1
    return chained(parts)


def _need(by: str, tables: Tables, having: pl.Series, notes: list[Note]) -> None:
    """It is an error if no file has what `by` lists, and a warning for each that lacks it."""
    has = RUN.is_in(having.implode()).any().over("file")
    lacking = tables.runs.filter(~has).unique("file", maintain_order=True)["file", "format"]
    option = "--phases" if by == PHASE else f"--by {by}"
    texts = [f"{option} needs {_NEEDS[by]}; {file} is {kind}" for file, kind in lacking.iter_rows()]
    if not having.count():
        raise InputError(texts[0])
    notes += [warning("no-parts", text) for text in texts]
