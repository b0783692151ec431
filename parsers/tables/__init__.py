"""Tables with a row for each frame or each second. `data/tables.toml` has their formats."""

from functools import lru_cache, partial
from importlib import import_module

from framecast.models.metrics import metrics
from framecast.parsers import sheet
from framecast.parsers.io.delimited import Header, find_header, key
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.tables.records import RECORDS, Plan, Record, fits, hints, plan_for


def _accepts(source: Source, record: Record, header: Header) -> bool:
    """A run sheet has such columns too, but a log of frames may well name its device."""
    if header.has(*sheet.REQUIRED) or not fits(record, header, source.columns):
        return False
    if record.known_by or plan_for(record, header, source.columns).has_frames:
        return True
    return not sheet.is_header(header) and bool(header.names[1:] or source.columns)


@lru_cache
def _known_keys(*records: Record) -> set[str]:
    """A header that fits a record has one of these, which rules out a log's lines at once."""
    names = [(each.id, *each.names) for each in metrics().values()]
    own = (x for each in records for x in (*each.known_by, *each.columns.values()))
    return {key(name) for group in (*names, *own) for name in group}


def find_plan(source: Source) -> Plan | None:
    keys = _known_keys(*RECORDS.values())
    if not (source.columns or find_header(source, lambda h: bool(keys & {*h.keys}), lone=True)):
        return None
    for record in RECORDS.values():
        if header := find_header(source, partial(_accepts, source, record), lone=True):
            return plan_for(record, header, source.columns)
    return None


def advice(source: Source) -> str:
    """How to read a table that is not known."""
    header = find_header(source, lambda header: bool(hints(header)), lone=True)
    example = hints(header) if header else "--column frame_ms=HEADER"
    tried = ", ".join(name for _, name in source.columns)
    lead = f"--column finds no metric under {tried}" if tried else "Any other table can be read"
    return f"{lead}: say what its columns hold, as in {example}"


def _read(source: Source) -> Parsed:
    plan = find_plan(source)
    assert plan is not None
    parsed: Parsed = import_module(f"framecast.parsers.{plan.record.module}").read(source, plan)
    return parsed


FORMATS = (Format("table of frames or seconds", lambda source: bool(find_plan(source)), _read),)
