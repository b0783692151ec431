"""Analyzes a batch of jobs together. Threads, local workers and Dask workers all run this."""

import os
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl

from framecast.api.captures import as_streams, measure_all, parse_for, selections_in
from framecast.api.load import load_sheet
from framecast.api.sheets import ROW_CONDITIONS, measure_rows
from framecast.fleet.jobs import Job, Outcome, Setting, by_file
from framecast.models.errors import InputError
from framecast.models.measure.selection import Selection
from framecast.models.notes import warnings_in
from framecast.models.quantities import QUANTITIES
from framecast.models.runs import Conditions
from framecast.models.schemas import LOADS, SECONDS, SHEET, UNIT_RATES
from framecast.models.tables import RUN, Tables, chained
from framecast.models.text import as_text
from framecast.models.verdict import judge
from framecast.parsers.io.limits import MIB
from framecast.parsers.io.source import Parsed
from framecast.parsers.registry import parse_together

SERIES = (
    *("time_s", "fps", "time_ms", "cycles_per_frame", "busy", "gpu_share", "gpu_mhz"),
    *UNIT_RATES,
    *LOADS,
)
# As many as `diff` resamples, so that it loses little against the captures themselves.
_MOST_BLOCKS = 512
# Files are parsed together up to this size, which stays in the processor's cache.
_BLOCK_BYTES = 8 * MIB
# No verdict rests on these columns of `seconds`, so seven digits are enough.
_ROUGH = ("time_ms", "gpu_load", "cpu_ms", "cpu_load")

Failures = dict[int, BaseException]


def analyze_batch(jobs: Sequence[Job], setting: Setting) -> Outcome:
    """An outcome for each job, whatever is in its file."""
    tables, failures = _apart_if_need_be(jobs, list(range(len(jobs))), setting)
    seconds = tables.seconds.select(*SECONDS).cast(dict.fromkeys(_ROUGH, pl.Float32))
    stored = replace(tables, samples=_series(tables.samples), seconds=seconds)
    return Outcome(
        {name: t.write_ipc(None, compression="lz4").getvalue() for name, t in stored.each.items()},
        {at: _reason(error, jobs[at], setting) for at, error in failures.items()},
    )


def _apart_if_need_be(
    jobs: Sequence[Job], places: list[int], setting: Setting
) -> tuple[Tables, Failures]:
    """If the batch fails as a whole, each file is tried alone."""
    measure = _rows if setting.is_sheet else _files
    try:
        tables, failures = measure([jobs[at] for at in places], setting)
        tables = tables.with_columns(capture=pl.Series(places)[tables.runs["capture"]])
        return judge(tables), {places[at]: why for at, why in failures.items()}
    except (Exception, pl.exceptions.PanicException) as error:
        if len(files := by_file(jobs, places)) == 1:
            return Tables(), dict.fromkeys(places, error)
    parts, failed = zip(*(_apart_if_need_be(jobs, own, setting) for own in files), strict=True)
    return chained(parts), dict(ChainMap(*failed))


def _rows(jobs: Sequence[Job], setting: Setting) -> tuple[Tables, Failures]:
    schema = SHEET | {name: pl.String() for job in jobs for name in job.given.keys() - SHEET}
    rows = pl.DataFrame([job.given | {"file": job.file or None} for job in jobs], schema)
    folder = Path(setting.source).parent
    tables, failures = measure_rows(rows, folder, setting.conditions, setting.catalogue)
    return tables.where(pl.col("main")), dict(failures)


def _files(jobs: Sequence[Job], setting: Setting) -> tuple[Tables, Failures]:
    results, shared = list[Tables](), setting.conditions
    paths = [os.path.join(setting.source, job.file) for job in jobs]  # noqa: PTH118
    blocks = np.cumsum([job.size_bytes for job in jobs]) // _BLOCK_BYTES

    @lru_cache(1)
    def parsed_block(block: int) -> dict[str, Parsed]:
        own = list(compress(paths, blocks == block))
        return {} if shared.encoding or shared.columns else parse_together(own)

    def selections(at: int) -> list[Selection]:
        given, path = jobs[at].given, paths[at]
        conditions = replace(shared, **{k: v for k, v in given.items() if k in ROW_CONDITIONS})
        parsed = parsed_block(blocks[at]).pop(path, None) or parse_for(path, conditions)
        if parsed.kind == "sheet":
            own = _results(path, parsed, conditions, setting)
            results.append(own.with_columns(capture=pl.lit(at, pl.Int64)))
            return []
        named = {name: given[name] for name in ("workload", "scene") if name in given}
        found = selections_in({path: as_streams(parsed)}, conditions, setting.catalogue)
        return [replace(each, facts=each.facts | named) for each in found]

    tables, failures = measure_all({at: partial(selections, at) for at in range(len(jobs))})
    return chained([tables, *results]), dict(failures)


def _results(path: str, parsed: Parsed, conditions: Conditions, setting: Setting) -> Tables:
    """GFXBench results, or runs that were typed in."""
    if parsed.table["file"].count():
        raise InputError(
            "a run sheet that lists captures. Give it to fleet in place of the folder, or leave "
            "it out with --exclude"
        )
    loaded = load_sheet(path, parsed, conditions, setting.catalogue)
    tables = loaded.tables.where(pl.any_horizontal(pl.col(*QUANTITIES).is_not_null()))
    if tables.runs.is_empty():
        raise InputError("it holds no measurement")
    return tables.noting(
        (tables.runs["run"][0], replace(each, text=each.text.removeprefix(f"{as_text(path)}: ")))
        for each in warnings_in(loaded.own_notes)
    )


def _series(samples: pl.DataFrame) -> pl.DataFrame:
    """The medians of equal blocks of each run's samples."""
    values = pl.col(name for name in SERIES if name in samples.columns)
    series = samples.select("run", values.cast(pl.Float32))
    if samples.height and (series["run"].rle().struct["len"] > _MOST_BLOCKS).any():
        length = (pl.len() + _MOST_BLOCKS - 1) // _MOST_BLOCKS
        block = (pl.int_range(pl.len()) % length == 0).over("run").cum_sum().set_sorted()
        series = series.group_by(block=block, maintain_order=True).agg(RUN.first(), values.median())
    return series.select("run", values)


def _reason(error: BaseException, job: Job, setting: Setting) -> tuple[str, bool]:
    """The message without the file's path, which differs between machines, and whether it lasts."""
    if not isinstance(error, InputError):
        return as_text(f"framecast failed on it ({type(error).__name__}: {error})"), False
    folder = Path(setting.source).parent if setting.is_sheet else Path(setting.source)
    reason, path = as_text(str(error)), as_text(str(folder / job.file))
    if reason.startswith((f"{path}: ", f"{path}, ")):
        reason = reason[len(path) + 2 :]
    # It may be the disk or the network that failed, and not the content.
    cause: BaseException | None = error
    while cause is not None and not (isinstance(cause, OSError) and cause.errno):
        cause = cause.__context__
    return reason.removeprefix(f"{folder}{os.sep}"), cause is None
