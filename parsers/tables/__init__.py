"""Tables with a row for each frame or each second. `data/tables.toml` has their formats."""

import re
from functools import partial
from importlib import import_module
from itertools import islice

from framecast.parsers import sheet
from framecast.parsers.io.delimited import TITLE_LINES, Header, find_header, header_of
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.tables.records import Plan, Record, fits, hints, plan_for, records


def _accepts(source: Source, record: Record, header: Header) -> bool:
    """A run sheet has such columns too, but a log of frames may well name its device."""
    if header.has(*sheet.REQUIRED) or not fits(record, header, source.columns):
        return False
    is_named = record.known_by or plan_for(record, header, source.columns).has_frames
    return bool(is_named) or not sheet.is_header(header)


def _lone_headers(source: Source) -> list[Header]:
    """A lone column shows no separator, and may have decimal commas."""
    lines = list(islice(filter(lambda n: n[1].strip(), enumerate(source.top(), 1)), TITLE_LINES))
    separator = ";" if re.search(r"(?m)^ *\d+,\d+\s", source.head_text + "\n") else ","
    return [header_of([text.strip('" ')], line, separator) for line, text in lines]


def find_plan(source: Source) -> Plan | None:
    for record in records().values():
        if header := find_header(source, partial(_accepts, source, record)):
            return plan_for(record, header, source.columns)
    return next(
        (
            plan_for(record, header, source.columns)
            for header in _lone_headers(source)
            for record in records().values()
            if record.needs and not record.others and fits(record, header, source.columns)
        ),
        None,
    )


def advice(source: Source) -> str:
    """How to read a table that is not known."""
    *_, record = records().values()

    def options(header: Header) -> list[str]:
        return [] if any(map(str.isdigit, header.keys)) else list(hints(plan_for(record, header)))

    if source.columns:
        names = " or ".join(name for _, name in source.columns)
        return f"--column found no header {names}, or names no metric"
    header = find_header(source, lambda header: bool(options(header)))
    example = " ".join(options(header)) if header else "--column frame_ms=HEADER"
    return f"To read another table, say what its columns hold, as in {example}"


def _read(source: Source) -> Parsed:
    plan = find_plan(source)
    assert plan is not None
    parsed: Parsed = import_module(f"framecast.parsers.{plan.record.module}").read(source, plan)
    return parsed


FORMATS = (Format("table of frames or seconds", lambda source: bool(find_plan(source)), _read),)
