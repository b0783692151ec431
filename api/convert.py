"""`convert`: any input as the table that the other commands work from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from framecast.api.captures import joined_paths
from framecast.api.joining import with_snapshot_whole
from framecast.api.load import columns_given
from framecast.api.options import TableFiles
from framecast.api.results import Result, public
from framecast.models.errors import InputError
from framecast.models.inputs import note_input
from framecast.models.notes import remarks_in, warnings_in
from framecast.parsers.converted import with_facts
from framecast.parsers.io.inputs import Input, is_path, source_of
from framecast.parsers.io.source import Parsed
from framecast.parsers.registry import parse_source


@dataclass(frozen=True, kw_only=True)
class Conversion(Result):
    parsed: Parsed


def run(path: Input, **options: Unpack[TableFiles]) -> Conversion:
    """The samples, draws, runs or commands in a file, a GFXBench results folder or `-`.

    Written in any output format, the table is valid input again. `a;b` joins a Snapshot's parts.
    """
    parts = joined_paths(str(path)) if is_path(path) else [path]
    columns = columns_given(options.get("column"))
    sources = [source_of(part, options.get("encoding"), columns=columns) for part in parts]
    (name, parsed), *others = with_snapshot_whole(
        {source.name: parse_source(source) for source in sources}
    ).items()
    if others:
        raise InputError(f"{path}: only a Snapshot's parts make one table. Convert each file")
    # A sheet's captures are its inputs too, though they are not read.
    for cell in parsed.table["file"].drop_nulls().unique() if parsed.kind == "sheet" else ():
        for capture in joined_paths(cell, Path(name).parent):
            note_input(capture, whole=True)
    warnings = [each.about(name) for each in warnings_in(parsed.notes)]
    notes = [*warnings, *remarks_in(parsed.notes)]
    return Conversion(table=with_facts(parsed), notes=notes, parsed=parsed)


convert = public("convert", run)
