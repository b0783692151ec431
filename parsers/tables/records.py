"""The records of `data/tables.toml`, and which column of a header gives which metric."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

from framecast.models.metrics import metric_id, metrics
from framecast.models.notes import Note, warning
from framecast.models.schemas import APP
from framecast.parsers import format_data
from framecast.parsers.io.delimited import Header, key
from framecast.parsers.io.times import time_column, unit_size

# The ids that are no metric of the catalogue.
_NO_METRICS = TIME, NUMBER, SCENE, PROCESS = "time_s", "number", "scene", "process"
_COMMON = set(format_data("tables")["common"])
_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-z]+$)")

# Pairs of an id and the header that the user gave it.
Given = tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False)
class Record:
    """The data file says what each field means."""

    name: str
    known_by: Sequence[Sequence[str]] = ()
    unless: Sequence[str] = ()
    needs: Sequence[Sequence[str]] = ()
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    others: str | None = None
    scope: str = APP
    except_for: Sequence[str] = ()
    period_s: float | None = None
    ragged: bool = False
    glitches: bool = False
    counters_may_be_off: bool = False
    dated_by_name: str | None = None
    assumes: Mapping[str, str] = field(default_factory=dict)
    details: Mapping[str, Sequence[str]] = field(default_factory=dict)
    module: str = "tables.reader"


class Reading(NamedTuple):
    """The positions of the columns that give an id, each with the size of the unit it names."""

    units: Mapping[int, Fraction | None]
    # Of a product, the number that leads it, or 1. Otherwise the highest of the columns counts.
    product: float | None = None


@dataclass(frozen=True)
class Plan:
    """How to read one header. `others` are the columns that keep their own names."""

    record: Record
    header: Header
    readings: Mapping[str, Reading]
    others: Mapping[str, int]

    @cached_property
    def metrics(self) -> dict[str, Reading]:
        return {id_: each for id_, each in self.readings.items() if id_ not in _NO_METRICS}

    @cached_property
    def has_frames(self) -> bool:
        """A row of a profiler's counters is no frame, whatever else it holds."""
        known = self.metrics.keys() - {"fps", "fps_cap", "refresh_hz"}
        return "frame_ms" in known and not any(metrics()[x].unit.endswith("/s") for x in known)

    def place(self, id_: str) -> int | None:
        return next(iter(self.readings[id_].units)) if id_ in self.readings else None

    def name(self, id_: str) -> str:
        return self.header.names[self.place(id_) or 0]


RECORDS = {each["name"]: Record(**each) for each in format_data("tables")["table"]}


def fits(record: Record, header: Header, given: Given = ()) -> bool:
    if any(map(header.has, record.unless)) or (record.needs and _has_numbers(header)):
        return False
    if record.known_by:
        return any(all(_columns(header, name) for name in group) for group in record.known_by)
    plan = plan_for(record, header, given)
    has = {"frames": plan.has_frames, "counter": bool(plan.metrics.keys() - _COMMON)}
    has["given"] = any(id_ in plan.metrics and _column(header, name) for id_, name in given)
    return any(all(has.get(n, n in plan.readings) for n in group) for group in record.needs)


@lru_cache(maxsize=16)
def plan_for(record: Record, header: Header, given: Given = ()) -> Plan:
    """What the user gave wins, then the record, then the catalogue's own names."""
    readings: dict[str, Reading] = {}
    for id_, name in given:
        if units := _column(header, name):
            readings[id_] = Reading({**readings.get(id_, Reading({})).units, **units})
    taken = {place for each in readings.values() for place in each.units}
    columns = format_data("tables")["columns"] | dict(record.columns)
    for id_, choices in columns.items():
        for choice in choices if id_ not in readings else ():
            if found := _reading(header, choice, taken if id_ != "frame_ms" else set()):
                readings[id_] = found
                taken |= set() if re.search("[#*]", choice) else found.units.keys()
                break
    place, unit = time_column(header)
    if TIME not in readings and place is not None and place not in taken:
        readings[TIME] = Reading({place: unit})
        taken.add(place)
    others = {}
    for place, name in enumerate(header.names):
        kept = re.fullmatch(record.others, name) if record.others else None
        name = kept[1].strip() if kept else name
        metric = metric_id(name)
        if place not in taken and metric and metric not in readings and columns.get(metric) != []:
            readings[metric] = Reading({place: None})
        elif place not in taken and kept:
            others[name] = place
    return Plan(record, header, readings, others)


def _reading(header: Header, choice: str, taken: set[int]) -> Reading | None:
    names = re.split(r" [|*] ", choice)
    factor = float(names.pop(0)) if re.match(r"[\d.]+ \* ", choice) else 1
    parts = [_columns(header, name) for name in names]
    units = {at: unit for part in parts for at, unit in part.items()}
    if " * " in choice:
        return Reading(units, factor) if all(parts) else None
    return Reading(units) if units.keys() - taken else None


def _column(header: Header, name: str) -> dict[int, Fraction | None]:
    """The column of that name, if there is one. A unit may follow the name after a colon."""
    bare = name.rpartition(":")[0] if _unit(name) else ""
    for own in filter(key, (name, bare)):
        if own in header.names:
            return {header.names.index(own): _unit(name)}
        if header.has(own):
            return {header.keys.index(key(own)): _unit(name)}
    return {}


def _columns(header: Header, name: str) -> dict[int, Fraction | None]:
    if not re.search(r"#|\*$", name):
        return _column(header, name)
    digits = r"\d+".join(map(key, name.partition(":")[0].split("#")))
    pattern = re.compile(digits + ".*" * name.endswith("*"))
    return {at: _unit(name) for at, each in enumerate(header.keys) if pattern.fullmatch(each)}


@lru_cache(maxsize=1024)
def _unit(name: str) -> Fraction | None:
    """That of a header's last word, as in `GPU (ms)`, `gpu_us` and `TimeInSeconds`."""
    *words, last = ["", *filter(None, _WORDS.split(name))]
    return unit_size(last) if words[1:] else None


def column_notes(plan: Plan, given: Given) -> Iterator[Note]:
    for name in (name for _, name in given if not _column(plan.header, name)):
        yield warning("no-column", f"--column names {name}, which is no header of it")
    if not plan.record.known_by and (options := hints(plan.header, plan)):
        yield warning("unused-column", f"some columns look useful. Try {options}")


def hints(header: Header, plan: Plan | None = None) -> str:
    """The options that would read unused columns which look useful."""
    readings = dict(plan.readings) if plan else {}
    taken, options = {at for each in readings.values() for at in each.units}, []
    has = {"gpu_ms": "gpu_time_ms", "fps": "frame_ms" if "frame_ms" in readings else "fps"}
    for id_, pattern in format_data("tables")["hints"].items():
        places = {at for at, name in enumerate(header.keys) if re.fullmatch(pattern, name)} - taken
        if places and has.get(id_, id_) not in readings:
            options.append("--column " + shlex.quote(f"{id_}={header.names[min(places)]}"))
        taken |= places
    return "" if _has_numbers(header) else " ".join(options)


def _has_numbers(header: Header) -> bool:
    """A row of a long table may name a metric too, beside its numbers."""
    return any(map(str.isdigit, header.keys))
