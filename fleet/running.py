"""One run of `fleet`, from the listing to the published files."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Unpack

from framecast.api.captures import label_name
from framecast.api.fleet import FleetRun
from framecast.api.load import setting_of
from framecast.api.options import several
from framecast.api.results import public
from framecast.api.targets import CaptureAndTarget, targets_of
from framecast.fleet import cache, publishing
from framecast.fleet.discovery import Entry, folder_entries, sheet_entries
from framecast.fleet.jobs import Finished, Job, Setting, code_digest, digest
from framecast.fleet.local import run_locally
from framecast.fleet.writing import Wanted, write_output
from framecast.models.devices.catalogue import Catalogue
from framecast.models.devices.names import folded, folded_glob
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning
from framecast.models.runs import Conditions
from framecast.models.schemas import SHEET
from framecast.models.text import counted
from framecast.parsers import fleet_output as outputs
from framecast.parsers.io.inputs import Input, is_path, name_of
from framecast.reports.writers.html import chart_library

Executor = Callable[[Sequence[Job], Setting], Generator[Finished, None, None]]
# Files done, and files to do.
Progress = Callable[[int, int], None]
# Whom to tell how far a run is. The command line sets its progress bar here.
progress: ContextVar[Progress] = ContextVar("progress", default=lambda done, total: None)
FILES_FAILED = "files-failed"


@dataclass(frozen=True)
class Request:
    source: Input
    output: Path
    conditions: Conditions
    catalogue: Catalogue
    wanted: Wanted
    pattern: str | None
    exclude: Sequence[str]


def run(
    source: Input,
    output: Path | str,
    *,
    pattern: str | None = None,
    exclude: Sequence[str] | str = (),
    phone: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[CaptureAndTarget],
) -> FleetRun:
    """Analyzes a folder or a run sheet into the folder `output`, and returns its summary.

    Files that fail are listed in `failures.csv` there, and counted in a warning.
    """
    wanted = Wanted(targets_of(options), phone)
    conditions, catalogue = setting_of(options, wanted.targets.target_fps)
    request = Request(
        source, Path(output), conditions, catalogue, wanted, pattern, several(exclude)
    )
    execute = _executor(jobs, scheduler)
    entries, setting, notes = _entries(request)
    with publishing.owning(request.output):
        names = (outputs.SUMMARY_FILE, outputs.RUNS_FILE, *outputs.LONG_FILES.values())
        publishing.refuse_foreign(request.output, (*names, outputs.FAILURES_FILE))
        try:
            done = _update(request, entries, setting, execute)
        except cache.DamagedCacheError:
            text = f"{output}: its cache was damaged, so every file is read again"
            notes.append(warning("damaged-cache", text))
            done = _update(request, entries, setting, execute)
    if failed := done.output.failures["file"].n_unique():
        listed = request.output / outputs.FAILURES_FILE
        notes.append(warning(FILES_FAILED, f"{counted(failed, 'file')} failed; {listed} says why"))
    return replace(done, notes=notes)


run_fleet = public("run_fleet", run)


def _executor(jobs: int | None, scheduler: str | None) -> Executor:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs: expected 1 or more, got {jobs}")
    if scheduler is None:
        return partial(run_locally, workers=jobs)
    if jobs is not None:
        raise InputError("--jobs counts local workers, and --scheduler uses a cluster's. Drop one")
    from framecast.fleet.cluster import require_dask, run_on_cluster

    require_dask()
    return partial(run_on_cluster, address=scheduler)


def _entries(request: Request) -> tuple[list[Entry], Setting, list[Note]]:
    """Whatever is wrong with the options is refused here, before any work is done."""
    source, conditions = Path(name_of(request.source)), request.conditions
    catalogue, has_roles = request.catalogue, False
    is_folder = is_path(request.source) and source.is_dir()
    notes: list[Note] = []
    if conditions.device:
        catalogue.resolve(conditions.device)
    if is_folder:
        entries = folder_entries(
            source, request.output, conditions, request.pattern, request.exclude
        )
    elif is_path(request.source) and not source.exists() and str(source) != "-":
        raise InputError(f"{source}: no such folder or run sheet. Check the name")
    elif request.pattern:
        raise InputError("--pattern labels the files of a folder; a sheet has columns. Drop it")
    else:
        entries, has_roles, notes = sheet_entries(
            request.source, conditions, catalogue, request.exclude
        )
    # A sheet may define devices of its own.
    own = {folded(e.job.given.get("device", "")) for e in entries if e.line is not None}
    for target in request.wanted.targets.to:
        if not any(fnmatchcase(name, folded_glob(target)) for name in own):
            catalogue.select([target])
    labels = dict.fromkeys(name for entry in entries for name in entry.labels)
    if (phone := request.wanted.phone) and label_name(phone) not in labels:
        raise InputError(
            f'--phone: no label is named "{phone}". Labels come from --pattern or from the '
            f"sheet's columns; there are: {', '.join(labels) or 'none'}"
        )
    place = str(source.absolute())
    shared = Conditions(**{k: v for k, v in vars(conditions).items() if k not in SHEET})
    return entries, Setting(place, not is_folder, shared, catalogue, has_roles), notes


def _update(
    request: Request, entries: list[Entry], setting: Setting, execute: Executor
) -> FleetRun:
    catalogue, wanted = request.catalogue, request.wanted
    devices = repr((catalogue.rows, catalogue.index))
    common = digest(code_digest(), devices, setting.is_sheet, vars(setting.conditions))
    keys = [digest(common, entry.job, entry.stamps) for entry in entries]
    with cache.opened(request.output) as kept:
        stored = kept.failures()
        failures = stored | {k: e.failure for k, e in zip(keys, entries, strict=True) if e.failure}
        missing = {k: e.job for k, e in zip(keys, entries, strict=True) if k not in failures}
        if missing:
            failures |= _analyze(missing, setting, execute, kept)
        inputs = digest(
            [
                (k, failures[k], e.labels, e.role, e.line, e.short_name)
                for k, e in zip(keys, entries, strict=True)
            ],
            repr((wanted.targets, wanted.phone, catalogue.calibrations)),
            [Path(setting.source).name, setting.has_roles, bool(chart_library())],
        )
        if publishing.is_current(request.output, inputs):
            output = outputs.read_output(request.output)
        else:
            entries = [replace(e, failure=failures[k]) for k, e in zip(keys, entries, strict=True)]
            stored_batches = partial(kept.batches, [None if failures[k] else k for k in keys])
            output = write_output(request.output, inputs, entries, stored_batches, setting, wanted)
        # Where nothing was read, an option is likely wrong, and the next run will want the rest.
        if output.runs.height:
            kept.drop(stored.keys() - set(keys))
    read = _files(missing.values())
    usable = _files(entry.job for entry in entries if not entry.failure)
    return FleetRun(
        table=output.summary,
        output=output,
        folder=request.output,
        catalogue=catalogue,
        target_fps=wanted.targets.target_fps,
        read=len(read),
        reused=len(usable - read),
    )


def _analyze(
    jobs: dict[str, Job], setting: Setting, execute: Executor, kept: cache.Cache
) -> dict[str, str | None]:
    """Runs the jobs and keeps each outcome as it comes. Gives each key's failure, or None."""
    keys = list(jobs)
    failures: dict[str, str | None] = {}
    done: set[str] = set()
    total = len(_files(jobs.values()))
    show = progress.get()
    show(0, total)
    with closing(execute(list(jobs.values()), setting)) as arriving:
        for batch, outcome in arriving:
            own = [keys[index] for index in batch]
            kept.add(own, outcome)
            failures |= dict.fromkeys(own) | {
                own[at]: why for at, (why, _) in outcome.failures.items()
            }
            done |= _files(map(jobs.__getitem__, own))
            show(len(done), total)
    return failures


def _files(jobs: Iterable[Job]) -> set[str]:
    return {job.file for job in jobs if job.file}
