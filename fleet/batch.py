"""Analyzes a batch of jobs together. Threads, local workers and Dask workers all run this."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from framecast.api.captures import measure_all, selections_in
from framecast.api.load import load_sheet
from framecast.api.sheets import FILL_RATE, ROW_CONDITIONS, measure_rows
from framecast.fleet.jobs import Job, Outcome, Setting, by_file
from framecast.models.errors import InputError
from framecast.models.measure.selection import Selection
from framecast.models.notes import warnings_in
from framecast.models.quantities import QUANTITIES
from framecast.models.schemas import LOADS, SHEET, UNIT_RATES
from framecast.models.tables import RUN, Tables, concat
from framecast.models.text import as_text
from framecast.models.verdict import judge
from framecast.parsers.io.limits import MIB
from framecast.parsers.registry import parse, parse_together

SERIES = (
    "time_s",
    "fps",
    "time_ms",
    "cycles_per_frame",
    "busy",
    "gpu_share",
    "gpu_mhz",
    *UNIT_RATES,
    *LOADS,
)
# As many as `diff` resamples, so that it loses little against the captures themselves.
_MOST_BLOCKS = 512
# Files are parsed together up to this size, which stays in the processor's cache.
_BLOCK_BYTES = 8 * MIB
# A verdict rests on these. For the other columns of `seconds`, seven digits are enough.
_EXACT = ("fps", "span_s", "time_s", "fps_cap")

Failures = dict[int, BaseException]


def analyze_batch(jobs: Sequence[Job], setting: Setting) -> Outcome:
    """An outcome for each job, whatever is in its file."""
    tables, failures = _apart_if_need_be(jobs, list(range(len(jobs))), setting)
    seconds = tables.seconds.drop(
        "target_fps", "cap", "missed", "stretch", "dip_s", "allowed_ms", strict=False
    )
    seconds = seconds.with_columns(pl.col(pl.Float64).exclude(_EXACT).cast(pl.Float32))
    files = {}
    for name, table in replace(
        tables, samples=_series(tables.samples), seconds=seconds
    ).each.items():
        table.write_ipc(data := io.BytesIO(), compression="lz4")
        files[name] = data.getvalue()
    return Outcome(files, {at: _reason(error, jobs[at], setting) for at, error in failures.items()})


def _apart_if_need_be(
    jobs: Sequence[Job], places: list[int], setting: Setting
) -> tuple[Tables, Failures]:
    """If the batch fails as a whole, each file is tried alone."""
    try:
        tables, failures = (_rows if setting.is_sheet else _files)(
            [jobs[at] for at in places], setting
        )
        runs = tables.runs.with_columns(capture=pl.Series(places)[tables.runs["capture"]])
        return judge(replace(tables, runs=runs)), {places[at]: why for at, why in failures.items()}
    except (Exception, pl.exceptions.PanicException) as error:
        if len(files := by_file(jobs, places)) == 1:
            return Tables(), dict.fromkeys(places, error)
    parts = [_apart_if_need_be(jobs, own, setting) for own in files]
    return _in_turn([tables for tables, _ in parts]), {
        at: e for _, own in parts for at, e in own.items()
    }


def _in_turn(parts: list[Tables]) -> Tables:
    first = 0
    for at, part in enumerate(parts):
        parts[at] = (
            part.renumbered({run: first + run for run in part.runs["run"]}) if first else part
        )
        first += max(part.runs["run"], default=0) + 1
    return concat(parts)


def _rows(jobs: Sequence[Job], setting: Setting) -> tuple[Tables, Failures]:
    schema = SHEET | dict.fromkeys(
        [FILL_RATE] * any(FILL_RATE in j.given for j in jobs), pl.String()
    )
    rows = pl.DataFrame([job.given | {"file": job.file or None} for job in jobs], schema)
    tables, failures = measure_rows(
        rows, Path(setting.source).parent, setting.conditions, setting.catalogue
    )
    return tables.where(pl.col("main")), dict(failures)


def _files(jobs: Sequence[Job], setting: Setting) -> tuple[Tables, Failures]:
    failures, results, shared = Failures(), [], setting.conditions

    def captures() -> Iterator[tuple[int, list[Selection]]]:
        for places in _blocks(jobs):
            paths = {at: os.path.join(setting.source, jobs[at].file) for at in places}  # noqa: PTH118
            ready = (
                {} if shared.encoding or shared.columns else parse_together(list(paths.values()))
            )
            for at, path in paths.items():
                given = jobs[at].given
                conditions = replace(
                    shared, **{k: v for k, v in given.items() if k in ROW_CONDITIONS}
                )
                try:
                    parsed = ready.pop(path, None) or parse(
                        path, encoding=shared.encoding, whole=False, columns=shared.columns
                    )
                    if parsed.kind != "sheet":
                        found = selections_in({path: parsed}, conditions, setting.catalogue)
                        named = {
                            name: given[name] for name in ("workload", "scene") if name in given
                        }
                        yield at, [replace(each, facts=each.facts | named) for each in found]
                    elif parsed.table["file"].count():
                        raise InputError(
                            "a run sheet that lists captures. Give it to fleet in place of the "
                            "folder, or leave it out with --exclude"
                        )
                    else:  # GFXBench results, or runs that were typed in
                        loaded = load_sheet(path, parsed, conditions, setting.catalogue)
                        own = replace(
                            loaded.tables,
                            runs=loaded.tables.runs.with_columns(capture=pl.lit(at, pl.Int64)),
                        )
                        said = [
                            replace(n, text=n.text.removeprefix(f"{as_text(path)}: "))
                            for n in warnings_in(loaded.own_notes)
                        ]
                        own = own.noting(
                            (run, each) for run in own.runs["run"][:1] for each in said
                        )
                        results.append(
                            own.where(pl.any_horizontal(pl.col(*QUANTITIES).is_not_null()))
                        )
                        if results[-1].runs.is_empty():
                            raise InputError("it holds no measurement")
                except InputError as error:
                    failures[at] = error

    tables, empty = measure_all(captures())
    return _in_turn([tables, *results]), failures | {
        at: InputError(why) for at, why in empty.items()
    }


def _blocks(jobs: Sequence[Job]) -> Iterator[list[int]]:
    block, size_bytes = list[int](), 0
    for at, job in enumerate(jobs):
        block, size_bytes = [*block, at], size_bytes + job.size_bytes
        if size_bytes > _BLOCK_BYTES or at == len(jobs) - 1:
            yield block
            block, size_bytes = [], 0


def _series(samples: pl.DataFrame) -> pl.DataFrame:
    """The medians of equal blocks of each run's samples."""
    values = pl.col(name for name in SERIES if name in samples.columns)
    series = samples.select("run", values.cast(pl.Float32))
    if samples.height and (series["run"].rle().struct["len"] > _MOST_BLOCKS).any():
        length = (pl.len() + _MOST_BLOCKS - 1) // _MOST_BLOCKS
        first = pl.int_range(pl.len()) % length == 0
        series = series.group_by(
            first.over("run").cum_sum().alias("block").set_sorted(), maintain_order=True
        ).agg(RUN.first(), values.median())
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
