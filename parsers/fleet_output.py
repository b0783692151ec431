"""The folder that `fleet` writes, and how to read it back as one consistent set.

`fleet.json` lists the files. A new set is complete in `.framecast/incoming` before any old file
is touched, and counts from that moment: each of its files is either still there or in place.
"""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
import polars as pl

from framecast.models.errors import InputError
from framecast.models.inputs import note_input
from framecast.models.schemas import Schema
from framecast.parsers.io.source import Source

FORMAT, FORMAT_VERSION = "framecast fleet", 1
MANIFEST = "fleet.json"
PRIVATE = ".framecast"
INCOMING = Path(PRIVATE, "incoming")
SUMMARY_FILE, RUNS_FILE, SERIES_FILE = "summary.parquet", "runs.parquet", "series.parquet"
PREDICTIONS_FILE, ERRORS_FILE = "predictions.parquet", "errors.parquet"
MESSAGES_FILE, SLOW_FILE, FAILURES_FILE = "messages.parquet", "slow.parquet", "failures.csv"
UNREAD_FILE = "unread.parquet"

FAILURE, WARNING, NOTE = "failure", "warning", "note"
MESSAGES: Schema = dict.fromkeys(("file", "level", "message", "code"), pl.String())
# The files that gave no run, with what their path, row or options say of them. Labels follow.
UNREAD: Schema = dict.fromkeys(("file", "device", "workload"), pl.String())
SERIES: Schema = {
    "run": pl.Int64(),
    "quantity": pl.String(),
    "time_s": pl.Float64(),
    "value": pl.Float64(),
}
# A read starts again when a writer overtakes it. A writer needs far longer than a reader.
_ATTEMPTS = 5
# The listed files get replaced, so none may lie outside the folder.
_FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]


class _Header(msgspec.Struct, kw_only=True):
    """What a manifest of any version holds."""

    format: str
    version: Any = None


class Manifest(_Header, kw_only=True):
    version: Annotated[int, msgspec.Meta(ge=1)]
    # Differs between any two writes.
    id: str
    # Stands for all that the files were made from.
    inputs: str
    # Each file's size and modification time when it was written.
    files: dict[_FileName, tuple[int, int]]


@dataclass(frozen=True)
class FleetOutput:
    """`run` joins `summary`, `runs` and `series`."""

    summary: pl.DataFrame
    runs: pl.DataFrame
    failures: pl.DataFrame
    series: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=SERIES))
    predictions: pl.DataFrame | None = None
    errors: pl.DataFrame | None = None
    messages: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=MESSAGES))
    # None where no model had enough phones to compare.
    slow: pl.DataFrame | None = None
    # None where every file was read.
    unread: pl.DataFrame | None = None


def is_fleet_output(path: Path | str) -> bool:
    """Whether `fleet` wrote the folder, in any version of the format."""
    return any(_header(each) for each in (Path(path) / INCOMING, Path(path)))


def read_output(folder: Path | str, *, series: bool = True) -> FleetOutput:
    """The tables of one run of `fleet`. `series` is by far the largest, and may be left empty."""
    folder = Path(folder)
    problem = f"{folder}: not an output of `framecast fleet`, which has a {MANIFEST}"
    for _ in range(_ATTEMPTS):
        if (manifest := current_manifest(folder)) is None:
            continue
        try:
            output = _read(folder, manifest, series)
        except InputError as error:
            problem = str(error)
            continue
        if current_manifest(folder) == manifest:
            return output
        problem = f"{folder}: it keeps changing. Wait for `framecast fleet` to finish"
    raise InputError(problem)


def failures_in(messages: pl.DataFrame) -> pl.DataFrame:
    return messages.filter(level=FAILURE).select("file", reason="message")


def current_manifest(folder: Path) -> Manifest | None:
    return read_manifest(folder / INCOMING) or read_manifest(folder)


def read_manifest(folder: Path) -> Manifest | None:
    if (found := _header(folder)) is None:
        return None
    header, data = found
    if isinstance(header.version, int) and header.version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: written by a newer framecast, in format version {header.version}; this "
            f"one knows up to {FORMAT_VERSION}. Upgrade framecast"
        )
    try:
        return msgspec.json.decode(data, type=Manifest)
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(
            f"{folder / MANIFEST}: damaged ({error}). Run `framecast fleet` into a new folder"
        ) from None


def _header(folder: Path) -> tuple[_Header, bytes] | None:
    """With the whole manifest. None where the folder has none, or another program's."""
    try:
        data = Source(folder / MANIFEST).text.encode()
        header = msgspec.json.decode(data, type=_Header)
    except (OSError, ValueError, msgspec.DecodeError, RecursionError):
        return None
    return (header, data) if header.format == FORMAT else None


def _read(folder: Path, manifest: Manifest, with_series: bool) -> FleetOutput:
    def optional(name: str) -> pl.DataFrame | None:
        return _table(folder, name) if name in manifest.files else None

    note_input(folder / SERIES_FILE)  # even where it is not read
    messages = _with_codes(_table(folder, MESSAGES_FILE))
    return FleetOutput(
        summary=_table(folder, SUMMARY_FILE),
        runs=_table(folder, RUNS_FILE),
        failures=failures_in(messages),
        series=_long(_table(folder, SERIES_FILE)) if with_series else pl.DataFrame(schema=SERIES),
        predictions=optional(PREDICTIONS_FILE),
        errors=optional(ERRORS_FILE),
        messages=messages,
        slow=optional(SLOW_FILE),
        unread=optional(UNREAD_FILE),
    )


def _with_codes(messages: pl.DataFrame) -> pl.DataFrame:
    """Release 0.1 stored no codes. Its only kinds that matter began with these words."""
    if "code" in messages.columns:
        return messages
    step = pl.col("message").str.extract(r"^not (predicted|validated): ")
    return messages.with_columns(code="not-" + step)


def _table(folder: Path, name: str) -> pl.DataFrame:
    note_input(folder / name)
    # Bytes, since on Windows a file that stays open or mapped cannot be replaced.
    try:
        try:
            data = (folder / INCOMING / name).read_bytes()
        except FileNotFoundError:
            data = (folder / name).read_bytes()
        return pl.read_parquet(io.BytesIO(data))
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(
            f"{folder / name}: missing or damaged. Run `framecast fleet` again to restore it"
        ) from None


def _long(wide: pl.DataFrame) -> pl.DataFrame:
    held = [column.name for column in wide if column.null_count() < len(column)]
    if len(held) <= len(("run", "time_s")):
        return pl.DataFrame(schema=SERIES)
    long = wide.select(held).unpivot(index=["run", "time_s"], variable_name="quantity")
    typed = (pl.col(name).cast(dtype) for name, dtype in SERIES.items())
    return long.drop_nulls("value").select(typed).sort("run", maintain_order=True)
