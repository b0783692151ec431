"""Finds a file's format from its content."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from framecast.models.errors import InputError
from framecast.models.notes import Note, log_warnings, note
from framecast.parsers import format_data
from framecast.parsers.io.delimited import column_names
from framecast.parsers.io.inputs import Input, source_of
from framecast.parsers.io.limits import MIB
from framecast.parsers.io.source import Format, Parsed, Source

if TYPE_CHECKING:
    import pyarrow

# Each module lists its formats in `FORMATS`, and is imported only when its turn comes. The first
# to recognise a file reads it, so the loosest come last.
_MODULES = (
    "recording",
    "snapdragon.realtime",
    "converted",
    "android",
    "tables.perfdog",
    "snapdragon.trace",
    "snapdragon.snapshot",
    "gfxbench.exports",
    "tables",
    "sheet",
    "headsets.vrapi",
    "headsets.gpu_traces",
    "headsets.ovrgpuprofiler",
    "compute",
    "gfxbench.scores",
)
# Beyond this, a block's fixed cost is too small a share to be worth saving.
_SMALL_BYTES = 2 * MIB
_ZIP_MAGIC = b"PK\x03\x04"


def known_formats() -> Iterator[Format]:
    for module in _MODULES:
        yield from import_module(f"framecast.parsers.{module}").FORMATS


def parse(
    path: Input,
    formats: Sequence[Format] | None = None,
    *,
    encoding: str | None = None,
    whole: bool = True,
    columns: Sequence[tuple[str, str]] = (),
) -> Parsed:
    """Reads a file, a folder or `-` with the first of `formats` (default: all) that knows it.

    Unless `whole` is set, metrics that no analysis uses may be left out.
    """
    return parse_source(source_of(path, encoding, whole=whole, columns=columns), formats)


def parse_together(paths: Sequence[str]) -> dict[str, Parsed]:
    """The untouched small exports among `paths`, each as `parse` gives it for an analysis.

    Those of a format are read as one block, which saves most of what each costs. If any row is
    out of the ordinary, none of them is given: read alone, its file says what is wrong.
    """
    from framecast.parsers.headsets import vrapi
    from framecast.parsers.snapdragon import realtime

    found: dict[str, Parsed] = {}
    contents = {}
    for path in paths:
        with suppress(OSError, ValueError):
            if Path(path).is_file() and Path(path).stat().st_size < _SMALL_BYTES:
                contents[path] = Path(path).read_bytes()
    for module in (realtime, vrapi):
        if own := {path: data for path, data in contents.items() if module.is_untouched(data)}:
            with suppress(InputError, pl.exceptions.PolarsError):
                found |= zip(own, module.read_together(own), strict=False)
    return found


def parse_source(source: Source, formats: Sequence[Format] | None = None) -> Parsed:
    if parsed := _recognised(source, formats):
        return parsed
    if source.start.startswith(_ZIP_MAGIC):
        from framecast.parsers.io.workbook import worksheets

        warnings: list[Note] = []
        for sheet in worksheets(source, warnings):
            if parsed := _recognised(sheet, formats):
                read = note("worksheet", f"Read {sheet.name}.")
                return replace(parsed, notes=(*warnings, read, *parsed.notes))
    raise _unknown(source, formats)


def _recognised(source: Source, formats: Sequence[Format] | None) -> Parsed | None:
    if source.start.startswith(_ZIP_MAGIC):  # a workbook's bytes may look like any text format
        formats = import_module("framecast.parsers.recording").FORMATS if formats is None else ()
    for format_ in known_formats() if formats is None else formats:
        if format_.recognises(source):
            return format_.read(source)
    return None


def read(path: Input, *, encoding: str | None = None) -> "pyarrow.Table":
    """Any export or run sheet as an Arrow table. Warnings go to the `framecast` logger."""
    source = source_of(path, encoding)
    parsed = parse_source(source)
    log_warnings(each.about(source.name) for each in parsed.notes)
    from framecast.parsers.converted import with_facts

    return with_facts(parsed).to_arrow()


def _unknown(source: Source, formats: Sequence[Format] | None) -> InputError:
    expected = (
        "a profiler export, GFXBench results or a run sheet (with columns workload and device)"
        if formats is None
        else "one of: " + ", ".join(format_.name for format_ in formats)
    )
    if source.is_folder:
        return source.error("a folder with no results that can be read as one. Name a file in it")
    if not source.head_text.strip() and source.frame is None:
        return source.error("the file is empty. Export or copy it again")
    if source.start.startswith(_ZIP_MAGIC):
        advice = "" if formats else ". --column ID=HEADER reads another table"
        return source.error(f"no worksheet has a known header. Expected {expected}{advice}")
    if "\0" in source.head_text and source.frame is None:
        return source.error(f"binary data in no known format. Expected {expected}, as UTF-8 text")
    for each in format_data("unreadable")["file"]:
        if re.search(each["sign"], source.head_text):
            return source.error(f"this is {each['is']}")
    # A broken limit or encoding says more than "unknown" does.
    if column_names(source) is None and re.match(r"\s*(\{|\[[{[\r\n])", source.head_text):
        source.load_json(source.text)
    elif source.frame is None:
        next(source.lines(), None)
    advice = "" if formats else f". {import_module('framecast.parsers.tables').advice(source)}"
    return source.error(f"not a known format. Expected {expected}{advice}")
