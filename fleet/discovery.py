"""Lists the work in a folder or a run sheet, without reading any capture."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from framecast.api.captures import joined_paths, label_name
from framecast.api.sheets import prepare_sheet
from framecast.fleet.jobs import Job
from framecast.fleet.patterns import Pattern
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.notes import Note
from framecast.models.runs import Conditions
from framecast.models.schemas import SHEET
from framecast.models.text import as_text
from framecast.parsers.fleet_output import MANIFEST, read_manifest
from framecast.parsers.gfxbench.scores import FILL_LABEL
from framecast.parsers.io.inputs import Input, name_of
from framecast.parsers.recording import is_unzipped
from framecast.parsers.registry import parse

# What file managers leave beside the captures. Hidden files and Office's locks are skipped too.
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
# Tells a changed file from the one that was read.
Stamp = tuple[int, ...] | None


@dataclass(slots=True)
class Entry:
    """A job, and what its rows get afterwards. With a `failure` there is nothing to run."""

    job: Job
    stamps: tuple[Stamp, ...] = ()
    labels: dict[str, str | None] = field(default_factory=dict)
    role: str = "known"
    line: int | None = None
    failure: str | None = None
    # Takes the place of the path as the workload of a capture that names no app.
    short_name: str | None = None


def folder_entries(
    folder: Path, output: Path, conditions: Conditions, pattern: str | None, exclude: Sequence[str]
) -> list[Entry]:
    """The path wins over the options, which fill in what it does not say."""
    if is_unzipped(folder):
        raise InputError(f"{folder} is one recording. Give fleet the folder that holds it")
    template = Pattern(pattern) if pattern else None
    options = {k: v for k, v in vars(conditions).items() if v is not None and k in SHEET}
    entries = []
    for file, status in _walk(folder, output, exclude):
        entry = Entry(Job(file, options))
        entries.append(entry)
        try:
            if isinstance(status, OSError):
                raise InputError(f"cannot be read: {status.strerror or status}")
            is_folder = stat.S_ISDIR(status.st_mode)  # an unzipped recording
            if not (is_folder or stat.S_ISREG(status.st_mode)):
                raise InputError("not a regular file")
            values = template.values(as_text(file)) if template else {}
        except InputError as error:
            entry.failure = str(error)
            continue
        if template and "workload" not in values:
            entry.short_name = template.remainder(as_text(file))
        entry.role = values.pop("role", entry.role)
        given, entry.labels = _given_and_labels(values)
        entry.stamps = tuple(_stamps(folder / file)) if is_folder else (_stamp(status),)
        entry.job = Job(file, options | given, _size_bytes(entry.stamps))
    if not entries:
        raise InputError(f"{folder}: no files to read. Check the folder, and any --exclude")
    if template and all(entry.failure for entry in entries):
        # A slip in the pattern must not replace the earlier results, and their cache, with nothing.
        raise InputError(
            f"--pattern {pattern} fits no file of {folder}. It is matched against the whole path "
            f"from there, such as {as_text(entries[0].job.file)}"
        )
    return entries


def sheet_entries(
    source: Input, conditions: Conditions, catalogue: Catalogue, exclude: Sequence[str]
) -> tuple[list[Entry], bool, list[Note]]:
    """An entry for each row, whether any row states its role, and the sheet's own notes."""
    sheet, parsed = Path(name_of(source)), parse(source, encoding=conditions.encoding)
    if parsed.kind != "sheet":
        raise InputError(
            f"{sheet} is one capture ({parsed.format}). fleet takes a folder or a run sheet; "
            "`framecast analyze` takes a capture"
        )
    entries = []
    prepared = prepare_sheet(parsed, conditions, catalogue)
    for row in prepared.table.iter_rows(named=True):
        file, role, line = row.pop("file") or "", row.pop("role"), row.pop("line")
        if file and _matches(file.replace("\\", "/"), exclude):
            continue
        given, labels = _given_and_labels(row)
        if row.get(FILL_LABEL):
            given[FILL_LABEL] = row[FILL_LABEL]
        paths = joined_paths(file, sheet.parent) if file else []
        stamps = tuple(stamp for path in paths for stamp in _stamps(Path(path)))
        entries.append(Entry(Job(file, given, _size_bytes(stamps)), stamps, labels, role, line))
    if not entries:
        raise InputError(f"{sheet}: --exclude leaves none of its rows")
    notes = [each.about(sheet) for each in prepared.notes]
    return entries, parsed.table["role"].is_not_null().any(), notes


def _given_and_labels(values: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str | None]]:
    given = {name: value for name, value in values.items() if name in SHEET and value is not None}
    return given, {label_name(k): value for k, value in values.items() if k not in SHEET}


def _size_bytes(stamps: Iterable[Stamp]) -> int:
    return sum(stamp[0] for stamp in stamps if stamp)


def _stamp(status: os.stat_result) -> Stamp:
    # Copying tools put back the modification time; outside Windows they cannot put back ctime.
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _stamps(path: Path) -> list[Stamp]:
    """A row may name a folder of GFXBench results."""
    try:
        paths = sorted(path.rglob("*")) if path.is_dir() else [path]
        return [_stamp(each.stat()) for each in paths]
    except (OSError, ValueError):
        return [None]


def _matches(file: str, globs: Sequence[str]) -> bool:
    """By its path from the top, or by its own name."""
    names = (file.lower(), file.lower().rpartition("/")[2])
    tidy = (glob.lower().replace("\\", "/").rstrip("/") for glob in globs)
    return any(fnmatchcase(name, glob) for glob in tidy for name in names)


def _walk(
    top: Path, output: Path, exclude: Sequence[str]
) -> Iterator[tuple[str, os.stat_result | OSError]]:
    """Each file's path from `top`, in order. A folder that links lead to twice is read once."""
    seen = {output.resolve(), top.resolve()}
    inside = top.resolve()

    def walk(folder: Path, prefix: str) -> Iterator[tuple[str, os.stat_result | OSError]]:
        with os.scandir(folder) as listing:
            found = {each.name: each for each in listing}
        for name in _results_in(folder) if MANIFEST in found else ():
            found.pop(name, None)
        for name, each in sorted(found.items()):
            file = prefix + name
            if _is_clutter(name) or (exclude and _matches(file, exclude)):
                continue
            try:
                if not each.is_dir() or is_unzipped(Path(each.path)):
                    # Not the listing's own figures, which on Windows can be out of date.
                    yield file, os.stat(each.path)  # noqa: PTH116
                    continue
                real = Path(each.path).resolve()
                if real not in seen and not (each.is_symlink() and real.is_relative_to(inside)):
                    seen.add(real)
                    yield from walk(Path(each.path), file + "/")
            except OSError as error:
                yield file, error

    try:
        yield from walk(top, "")
    except OSError as error:
        raise InputError(f"{top}: cannot be read: {error.strerror or error}") from None


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _results_in(folder: Path) -> list[str]:
    """What an earlier run of `fleet` wrote there is no input."""
    with suppress(InputError):
        if manifest := read_manifest(folder):
            return [MANIFEST, *manifest.files]
    return []
