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
from framecast.models.packages import app_of
from framecast.models.quantities import QUANTITIES
from framecast.models.schemas import COUNTERS, FRAMES, MEASURED, SECONDS, Schema, conform
from framecast.models.tables import BASIS, RUN, Tables, in_order
from framecast.models.verdict import GIVEN, MISS
from framecast.parsers.io.source import Source

FORMAT, FORMAT_VERSION = "framecast fleet", 1
MANIFEST = "fleet.json"
PRIVATE = ".framecast"
INCOMING = Path(PRIVATE, "incoming")
SUMMARY_FILE, RUNS_FILE, SERIES_FILE = "summary.parquet", "runs.parquet", "series.parquet"
MESSAGES_FILE, FAILURES_FILE = "messages.parquet", "failures.csv"
# The tables that gates judge again, by their names in `Tables`. They are written piece by piece.
LONG_FILES = {
    "samples": SERIES_FILE,
    **{n: f"{n}.parquet" for n in ("seconds", "frames", "counters")},
}

FAILURE, WARNING, NOTE = "failure", "warning", "note"
MESSAGES: Schema = dict.fromkeys(("file", "level", "message", "code"), pl.String())
Message = tuple[str, str, str, str]
# The files that gave no run, with what their path, row or options say of them. Labels follow.
UNREAD: Schema = dict.fromkeys(("file", "device", "workload"), pl.String())
# Tables that an output may lack. Each is a field of `FleetOutput`, and a Parquet file of its name.
OPTIONAL = ("predictions", "errors", "slow", "unread")
# The warnings by which an output from before 0.3 said that a run's frames stopped.
_ENDED_EARLY = ("frozen-at-end", "no-surface", "ended-early", "passed-over")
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
    """`run` joins `summary` and the tables."""

    summary: pl.DataFrame
    tables: Tables
    predictions: pl.DataFrame | None = None
    errors: pl.DataFrame | None = None
    messages: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=MESSAGES))
    # None where no model had enough phones to compare.
    slow: pl.DataFrame | None = None
    # None where every file was read.
    unread: pl.DataFrame | None = None

    @property
    def runs(self) -> pl.DataFrame:
        return self.tables.runs

    @property
    def failures(self) -> pl.DataFrame:
        return self.messages.filter(level=FAILURE).select("file", reason="message")


def failure_message(file: str, line: int | None, reason: str, code: str = "unread") -> Message:
    return file, FAILURE, reason + ("" if line is None else f" (line {line} of the sheet)"), code


def is_fleet_output(path: Path | str) -> bool:
    """Whether `fleet` wrote the folder, in any version of the format."""
    return any(_header(each) for each in (Path(path) / INCOMING, Path(path)))


def read_output(folder: Path | str) -> FleetOutput:
    """The tables of one run of `fleet`."""
    folder = Path(folder)
    problem = f"{folder}: not an output of `framecast fleet`, which has a {MANIFEST}"
    for _ in range(_ATTEMPTS):
        if (manifest := current_manifest(folder)) is None:
            continue
        try:
            output = _read(folder, manifest)
        except InputError as error:
            problem = str(error)
            continue
        if current_manifest(folder) == manifest:
            return output
        problem = f"{folder}: it keeps changing. Wait for `framecast fleet` to finish"
    raise InputError(problem)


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


def _read(folder: Path, manifest: Manifest) -> FleetOutput:
    def optional(name: str) -> pl.DataFrame | None:
        return _table(folder, name) if name in manifest.files else None

    summary, runs, messages = (_table(folder, n) for n in (SUMMARY_FILE, RUNS_FILE, MESSAGES_FILE))
    if "code" not in messages.columns:  # the only kinds that matter began with these words
        step = pl.col("message").str.extract(r"^not (predicted|validated): ")
        messages = messages.with_columns(code="not-" + step)
    long = {
        n: in_order(_widened(t))
        for n, file in LONG_FILES.items()
        if (t := optional(file)) is not None
    }
    if "capture" not in runs.columns:
        runs, long["seconds"] = _from_medians(runs, summary, messages)
    bases = summary.drop_nulls("basis").select(
        "run", code="quantity", level=pl.lit(BASIS), text="basis"
    )
    for name, schema in (("seconds", SECONDS), ("frames", FRAMES), ("counters", COUNTERS)):
        long[name] = conform(long.get(name, pl.DataFrame()), schema)
    optionals = {name: optional(f"{name}.parquet") for name in OPTIONAL}
    tables = Tables(conform(runs, MEASURED), notes=bases, **long)
    return FleetOutput(summary, tables, messages=messages, **optionals)


def _widened(table: pl.DataFrame) -> pl.DataFrame:
    """Without its empty columns. A load of 0.9 that was stored in 32 bits is 0.9 again."""
    held = table[[c.name for c in table if c.count() or c.name in ("run", "time_s")]]
    return held.with_columns(pl.col(pl.Float32).cast(pl.Float64).round_sig_figs(7))


def _from_medians(
    runs: pl.DataFrame, summary: pl.DataFrame, messages: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The runs and seconds of an output from before 0.3, which kept percentiles of the FPS at most.

    Its `runs` had rates as predictions take them; those in `summary` are as measured.
    """
    labels = runs.columns[runs.columns.index("run") + 1 :]
    runs = runs.rename(
        {name: f"{name}_label" for name in labels if name in MEASURED and name != "scene"}
    )
    values = summary.filter(pl.col("quantity").is_in(list(QUANTITIES))).pivot(
        "quantity", index="run", values="value"
    )
    own = summary.unique("run").select(
        "run", "context", "start_s", "end_s", "samples", "throttling", assumed_mhz="gpu_mhz"
    )
    runs = runs.drop(QUANTITIES.keys() & runs.columns).join(
        values, "run", "left", maintain_order="left"
    )
    runs = conform(
        runs.join(own, "run", "left", maintain_order="left"),
        MEASURED | {"unlogged_s": pl.Float64()},
    )
    stopped = messages.filter(pl.col("code").is_in(_ENDED_EARLY), level=WARNING)["file"].implode()
    apps = {name: app_of(name) for name in runs["process"].drop_nulls().unique()}
    app = pl.col("process").replace_strict(apps, default=None, return_dtype=pl.String)
    workload, take = pl.col("workload"), pl.struct("file", "line", *{"take"} & {*labels})
    runs = runs.with_columns(
        app=app,
        workload=pl.when(workload == pl.col("process"))
        .then(app.fill_null(pl.col("file")))
        .otherwise(workload),
        capture=pl.col("run")
        .min()
        .over("file", "line", pl.when(pl.col("scope").is_null()).then("run")),
        main=pl.col("scope").is_null() | take.is_first_distinct(),
        timed=pl.col("start_s").is_not_null(),
        duration_s=pl.col("end_s") - pl.col("start_s"),
        unobserved_s=pl.col("unlogged_s"),
        ended_early=pl.col("file").is_in(stopped),
        metrics=pl.when(pl.col("scope").is_not_null() & pl.col("fps").is_not_null()).then(["fps"]),
        cap_source=pl.when(pl.col("fps_cap") > 0).then(pl.lit(GIVEN)),
        target_source=pl.when(pl.col("target_fps").ne_missing(pl.col("fps_cap"))).then(
            pl.lit(GIVEN)
        ),
    ).drop("unlogged_s")
    return runs, _from_percentiles(runs.drop_nulls("fps_quantiles"))


def _from_percentiles(runs: pl.DataFrame) -> pl.DataFrame:
    """A second for each percentile of the FPS, such that the time missed and the mean stay."""
    fps, span_s, share = pl.col("fps"), pl.col("span_s"), pl.col("missed_pct") / 100
    missed = fps < pl.col("target_fps") * (1 - MISS)
    spread = pl.when(missed).then(share).otherwise(1 - share) / pl.len().over("run", missed)
    rest = (pl.col("fps_mean") - (fps * span_s).sum().over("run")) / span_s
    return (
        runs.with_columns(fps=pl.col("fps_quantiles").list.head(100))
        .explode("fps")
        .with_columns(span_s=spread.fill_null(0.01).clip(1e-9))
        .select(
            "run",
            "span_s",
            fps=fps + (rest * RUN.is_last_distinct()).fill_null(0),
            time_s=span_s.cum_sum().over("run"),
        )
    )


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
