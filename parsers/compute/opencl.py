"""What every compute reader ends with: one vocabulary, one origin, and no impossible times."""

from collections.abc import Iterable

import polars as pl

from framecast.models.compute import commands
from framecast.models.compute.commands import COPY, KERNEL, OTHER, STAMPS, TO_DEVICE, TO_HOST
from framecast.models.notes import Level, Note, warning, warnings_in
from framecast.models.schemas import conform
from framecast.parsers.io.source import Parsed, Source

NS_PER_US = 1e3
# White space and colour codes, which differ once a log has passed a terminal or a web page.
SPACING = r"(?:\s|\x1b\[[0-9;]*m)+"
# A 64-bit count of nanoseconds ends here.
_LATEST_US = 2**64 / NS_PER_US
_OBJECT = "(buffer|image)?(rect)?$"
# OpenCL's command types as `command_type` spells them. The first to match wins.
_TYPES = (
    ("^(ndrange(kernel)?|task|(native|launch\\w*)?kernel|commandbuffer(khr)?)$", KERNEL, None),
    (f"^(write{_OBJECT}|h2d$|htod$)", COPY, TO_DEVICE),
    (f"^(read{_OBJECT}|d2h$|dtoh$)", COPY, TO_HOST),
    ("^(copy(buffer|image).*|d2d|dtod)$", COPY, commands.ON_DEVICE),
    ("^(copy|(svm)?memcpy(intel)?|memorycopy.*|(svm)?migratemem.*)$", COPY, None),
    (f"^(svm)?(un)?map(memobject)?{_OBJECT}", commands.MAP, None),
    (f"^(other$|marker|barrier|user$|svmfree|(svm)?mem(fill|set)|fill{_OBJECT})", OTHER, None),
)
# An OpenCL or Level Zero call that puts a command on a queue.
ENQUEUE = r"^((?:clEnqueue|zeCommandListAppend)\w+)"
# The ends of a copy, as in `(M2D)` or `( HtoD`. M and H are the host's memory.
_ENDS = {TO_DEVICE: "[MH](2|to)D", TO_HOST: "D(2|to)[MH]", commands.ON_DEVICE: "D(2|to)D"}


def command_type(name: pl.Expr) -> pl.Expr:
    """`clEnqueueReadBuffer`, `CL_COMMAND_READ_BUFFER` and `read_buffer` are all `readbuffer`."""
    letters = name.str.to_lowercase().str.replace_all("[^a-z0-9]", "")
    return letters.str.replace("^(clenqueue|clcommand|zecommandlistappend)", "")


def classified(table: pl.DataFrame, name: pl.Expr, otherwise: str | None) -> pl.DataFrame:
    """Adds the `kind` and `direction` of the command type in `name`."""
    table = table.with_columns(_type=name)
    spelled = command_type(pl.col("_type"))
    matches = [(spelled.str.contains(pattern), kind, way) for pattern, kind, way in _TYPES]
    types = table.select(pl.col("_type").unique()).with_columns(
        kind=pl.coalesce(
            *(pl.when(match).then(pl.lit(kind)) for match, kind, _ in matches),
            pl.lit(otherwise, pl.String),
        ),
        direction=pl.coalesce(pl.when(match).then(pl.lit(way)) for match, _, way in matches if way),
    )
    joined = table.join(types, on="_type", how="left", nulls_equal=True, maintain_order="left")
    return joined.drop("_type")


def counted(count: int, problem: str, level: Level = "warning") -> list[Note]:
    """A note, if there is anything to count."""
    return [Note("odd-commands", level, f"{problem}: {count:,}")] if count else []


def tidied(
    source: Source,
    format_: str,
    table: pl.DataFrame,
    *,
    notes: Iterable[Note] = (),
    may_be_empty: bool = False,
) -> Parsed:
    """`table` has some of the columns of COMMANDS; an end or a duration gives the other."""
    if "device" in table.columns and table["device"].n_unique() > 1:
        notes = [*notes, warning("several-devices", "it holds several devices, read as one")]
    table = conform(table, commands.COMMANDS).select(*commands.COMMANDS)
    times = pl.col(*STAMPS, "duration_us")
    if table.select(pl.any_horizontal((times.abs() > _LATEST_US).any())).item():
        raise source.error("a time is too large to be real. Check its unit, or record it again")

    queued, start, end = pl.col("queued_us"), pl.col("start_us"), pl.col("end_us")
    duration = pl.col("duration_us")
    table = table.with_columns(end_us=pl.coalesce(end, start + duration)).with_columns(
        duration_us=pl.coalesce(end - start, duration),
        copies_traced=pl.col("copies_traced").fill_null(True),
    )
    unfinished, backwards, late = table.select(
        unfinished=duration.null_count(),
        backwards=(duration < 0).sum(),
        late=((queued > start) & (duration >= 0)).sum(),
    ).row(0)
    found = [
        *notes,
        *counted(unfinished, "commands dropped for lack of a start or an end"),
        *counted(backwards, "commands dropped for ending before they start"),
        *counted(late, "commands queued after their start (clocks differ?), read as queued at it"),
    ]
    table = table.filter(duration >= 0)
    if table.is_empty() and not may_be_empty:
        why = "".join(f" ({each.text})" for each in warnings_in(found))
        raise source.error(f"no complete device commands{why}. Record the trace again")

    table = table.with_columns(queued_us=pl.when(queued > start).then(start).otherwise(queued))
    origin = pl.min_horizontal(pl.col(STAMPS).min())
    # Whole nanoseconds, so that rounding cannot make neighbouring commands overlap.
    table = table.with_columns((pl.col(STAMPS) - origin).round(3))
    table = table.with_columns(duration_us=pl.coalesce(end - start, duration))
    return Parsed("commands", format_, table, tuple(found))


def by_name(device: pl.DataFrame) -> pl.DataFrame:
    """Adds `kind`, `direction` and `bytes`, where all but kernels are named after their call."""
    name = pl.col("name")
    call = name.str.extract(ENQUEUE)
    ways = (pl.when(name.str.contains(rf"\( ?{e}\b")).then(pl.lit(w)) for w, e in _ENDS.items())
    size = pl.coalesce(name.str.extract(r"([0-9]+) bytes"), name.str.extract(r"\[([0-9]+)\]"))
    return classified(device, call, OTHER).with_columns(
        kind=pl.when(call.is_null()).then(pl.lit(KERNEL)).otherwise("kind"),
        direction=pl.coalesce("direction", pl.when(commands.IS_COPY).then(pl.coalesce(ways))),
        bytes=pl.when(call.is_not_null()).then(size.cast(pl.Int64, strict=False)),
    )
