"""A table of commands: the user's own event times, llama.cpp's kernel times, or `convert`'s."""

from dataclasses import replace

import polars as pl

from framecast.models.compute.commands import (
    COMMANDS_MARK,
    DIRECTIONS,
    GROUP,
    KERNEL,
    KINDS,
    US_PER_MS,
)
from framecast.models.notes import Note, note, warning
from framecast.models.text import from_spreadsheet
from framecast.parsers.compute.opencl import classified, counted, tidied
from framecast.parsers.io.delimited import Header, Table, key, read_table, table_format
from framecast.parsers.io.source import Parsed, Source

NAME = "commands CSV"
_TIMES = ("queued", "submitted", "start", "end", "duration")
# With no unit a column holds what clGetEventProfilingInfo returns.
_NS_PER = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "ms": 10**6, "s": 10**9, "": 1}
_LARGEST_COUNT = 2**62
# Other names for a column, the surest first.
_STEMS = {"submitted": ("submitted", "submit")}
_KIND = ("kind", "command_type", "type")
_NAME = ("name", "kernel_name", "kernel", "command")
_TRACED, _UNTRACED = ("true", "yes", "1"), ("false", "no", "0")
# A spreadsheet shows a number of 12 digits or more with 6, and saves what it shows.
_ROUNDED = r"^[0-9](?:[.,][0-9]{1,5})?E\+[1-9][0-9]$"
# A clock that has run this long by the first command did not start with the trace. Chosen.
_RUNNING_CLOCK_NS = 60 * _NS_PER["s"]
# In llama.cpp's `cl_profiling.csv`. Older builds write the second.
_LLAMA_DURATIONS = ("exec duration (ms)", "duration (ms)")


def _columns(header: Header, time: str) -> dict[int, str]:
    """The positions of the columns that give `time`, each with its unit."""
    forms = ("{}", "{}_time", "cl_profiling_command_{}")
    stems = [form.format(stem) for stem in _STEMS.get(time, (time,)) for form in forms]
    units = {key(stem + unit): unit for stem in stems for unit in _NS_PER}
    return {index: units[name] for index, name in enumerate(header.keys) if name in units}


def _accepts(header: Header) -> bool:
    queued, _, start, end, duration = (bool(_columns(header, time)) for time in _TIMES)
    if queued or header.has("kind"):
        return ((start and end) or duration) and not header.has("workload", "device")
    return start and (end or duration) and not header.has("workload")


def _named(header: Header, names: tuple[str, ...]) -> str:
    return next((name for name in names if header.has(name)), names[0])


def _read(source: Source, header: Header) -> Parsed:
    table = read_table(source, header)
    times, warnings = _times_us(source, table)
    counts = table.numbers(["bytes", "core", "slot"])
    for count in counts:
        wrong = (count < 0) | (count > _LARGEST_COUNT) | (count != count.floor())
        table.refuse(wrong, f"{count.name} must be a whole number from 0 up. Correct or clear it")
    traced = table.text("copies_traced").str.to_lowercase()
    table.refuse(~traced.is_in(_TRACED + _UNTRACED), "unknown copies_traced. Write true or false")
    names = table.text(_named(table.header, _NAME))
    kinds, notes = _kinds(table, names)
    commands = kinds.with_columns(
        *times,
        *(count.alias(key(count.name)) for count in counts),
        name=from_spreadsheet(pl.lit(names)),
        queue=from_spreadsheet(pl.lit(table.text("queue"))),
        copies_traced=traced.is_in(_TRACED),
    )
    parsed = tidied(source, NAME, commands, notes=[*table.warnings, *warnings])
    if (untimed := parsed.table["start_us"].null_count()) < len(parsed.table):
        notes += counted(untimed, "Commands with no start count in totals but in no span", "note")
    return replace(parsed, notes=(*parsed.notes, *notes))


def _kinds(table: Table, names: pl.Series) -> tuple[pl.DataFrame, list[Note]]:
    """Each row's kind and direction, and what that assumes."""
    column = _named(table.header, _KIND)
    if not table.header.has(column):
        calls = names.str.extract(r"^((?:clEnqueue|CL_COMMAND_)\w+)")
        said = "Commands taken as kernels for lack of a kind column"
        assumed = counted(calls.null_count(), said, "assumption")
        return classified(calls.to_frame("typed"), pl.col("typed"), KERNEL), assumed
    typed = table.required(column).str.to_lowercase()
    kinds = classified(typed.to_frame("typed"), pl.col("typed"), None).with_columns(
        kind=pl.when(pl.col("typed") == GROUP).then("typed").otherwise("kind"),
        direction=pl.coalesce(table.text("direction").str.to_lowercase(), "direction"),
    )
    choices = f"{', '.join(KINDS)}, read, write or an OpenCL command type"
    table.refuse(kinds["kind"].is_null(), f"unknown kind. Write {choices}")
    table.refuse(
        ~kinds["direction"].is_in(DIRECTIONS), f"unknown direction. Write {', '.join(DIRECTIONS)}"
    )
    return kinds, []


def _times_us(source: Source, table: Table) -> tuple[list[pl.Series], list[Note]]:
    texts, units = dict[str, pl.Series](), dict[str, str]()
    for time in _TIMES:
        for index, unit in _columns(table.header, time).items():
            if time in texts:
                raise source.error(f"two columns give {time}. Delete one", table.header.line)
            texts[time], units[time] = table.text(index), unit
    rename = "Add the unit to each time column's name, as in start_us or start_ms"
    if any(units.values()) and not all(units.values()):
        raise source.error(f"only some times have a unit. {rename}", table.header.line)

    # Nanoseconds since 1970 exceed a float's precision, so whole numbers lose their origin first.
    values = pl.DataFrame(texts).cast(pl.Int64, strict=False)
    if not (whole := values.null_count().equals(pl.DataFrame(texts).null_count())):
        problem = "was rounded to 6 digits by a spreadsheet. Give the original file"
        for text in texts.values():
            table.refuse(text.str.contains(_ROUNDED), f"{text.name} {problem}")
        values = pl.DataFrame(dict(zip(texts, table.numbers([*texts.values()]), strict=True)))
    stamps, start, warnings = pl.exclude("duration"), pl.col("start"), []
    if {"start", "end"} <= texts.keys():
        # A failed clGetEventProfilingInfo leaves 0, which on a running clock is no time.
        first = values.select(start.filter(pl.col("end") != 0).min()).item() or 0
        if first * _NS_PER[units["start"]] >= _RUNNING_CLOCK_NS:
            zeros = sum(values.select((stamps == 0).sum()).row(0))
            warnings = counted(zeros, "times of 0, far from all others, read as unknown")
            values = values.with_columns(stamps.replace(0, None))
    if not any(units.values()):
        for value in values:
            table.refuse(value != value.floor(), f"{texts[value.name].name} has no unit. {rename}")
        said = f"its times have no unit, so they are read as ns. {rename}"
        warnings.append(warning("no-time-unit", said))
    if whole and len({*units.values()}) == 1 and "start" in texts:
        values = values.with_columns(stamps.cast(pl.Int128) - start.min().fill_null(0))
    us_per = {time: _NS_PER[unit] / _NS_PER["us"] for time, unit in units.items()}
    return [(v.cast(pl.Float64) * us_per[v.name]).alias(f"{v.name}_us") for v in values], warnings


def _is_llama(header: Header) -> bool:
    return header.has("op name", "kernel name", _named(header, _LLAMA_DURATIONS))


def _read_llama(source: Source, header: Header) -> Parsed:
    table = read_table(source, header)
    (duration_ms,) = table.numbers([_named(header, _LLAMA_DURATIONS)])
    kernels = pl.select(
        name=table.text("kernel name"),
        duration_us=duration_ms * US_PER_MS,
        kind=pl.lit(KERNEL),
        copies_traced=False,
    )
    said = note("no-idle-time", "For idle time, give the cl_trace.json that llama.cpp writes too.")
    return tidied(source, "llama.cpp CSV", kernels, notes=[said, *table.warnings])


CONVERTED = table_format("converted commands", lambda header: header.has(COMMANDS_MARK), _read)
CSV = table_format("llama.cpp CSV", _is_llama, _read_llama), table_format(NAME, _accepts, _read)
