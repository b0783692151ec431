"""The records of `data/tables.toml`, and which column of a header gives which metric."""

import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from framecast.models.metrics import metric_id, metrics
from framecast.models.schemas import APP
from framecast.parsers.io.delimited import Header, key
from framecast.parsers.io.times import time_column, unit_size

# The ids that are no metric of the catalogue.
TIME, NUMBER, SCENE, PROCESS = "time_s", "number", "scene", "process"
# Tables that no profiler wrote have columns of these names too.
_COMMON = {
    *("fps", "fps_cap", "width", "height", "temperature", "frame_ms", "jank", "big_jank"),
    *("render_scale", "foveation", "power_w", "battery_pct", "swap_interval", "stale_frames"),
}
_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-z]+$)")

# Pairs of an id and the header that the user gave it.
Given = tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False)
class Record:
    """The data file says what each field means."""

    name: str
    known_by: Sequence[Sequence[str]] = ()
    unless: Sequence[str] = ()
    needs: Sequence[str] = ()
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    others: str | None = None
    scope: str = APP
    except_for: Sequence[str] = ()
    period_s: float | None = None
    ragged: bool = False
    glitches: bool = False
    details: Mapping[str, Sequence[str]] = field(default_factory=dict)
    module: str = "tables.reader"


@dataclass(frozen=True)
class Reading:
    """The positions of the columns that give an id, each with the size of the unit it names."""

    units: Mapping[int, Fraction | None]
    is_product: bool = False


@dataclass(frozen=True)
class Plan:
    """How to read one header. `others` are the columns that keep their own names."""

    record: Record
    header: Header
    readings: Mapping[str, Reading]
    others: Mapping[str, int]

    @property
    def has_frames(self) -> bool:
        """A row of a profiler's counters is no frame, whatever else it holds."""
        known = (self.readings.keys() & metrics()) - {"fps", "fps_cap", "refresh_hz"}
        return "frame_ms" in known and not any(metrics()[x].unit.endswith("/s") for x in known)

    def place(self, id_: str) -> int | None:
        return next(iter(self.readings[id_].units)) if id_ in self.readings else None


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads((files("framecast.parsers") / "data/tables.toml").read_text("utf-8"))


@cache
def records() -> dict[str, Record]:
    return {each["name"]: Record(**each) for each in _data()["table"]}


def fits(record: Record, header: Header, given: Given = ()) -> bool:
    # A row of a long table may name a metric too, beside its numbers.
    if any(map(header.has, record.unless)) or (record.needs and any(map(str.isdigit, header.keys))):
        return False
    if record.known_by:
        return any(all(_starts(header, name) for name in group) for group in record.known_by)
    plan = plan_for(record, header, given)
    is_named = any(id_ in metrics() and _column(header, name) for id_, name in given)
    has = {"frames": plan.has_frames, "counter": bool((plan.readings.keys() & metrics()) - _COMMON)}
    is_last = record is [*records().values()][-1]
    return (is_last and is_named) or all(has.get(n, n in plan.readings) for n in record.needs)


def _starts(header: Header, name: str) -> bool:
    """Here a final # stands for any ending."""
    if name.endswith("#"):
        return any(each.startswith(key(name)) for each in header.keys)
    return header.has(name)


@lru_cache(maxsize=16)
def plan_for(record: Record, header: Header, given: Given = ()) -> Plan:
    """What the user gave wins, then the record, then the catalogue's own names."""
    readings: dict[str, Reading] = {}
    for id_, name in given:
        if units := _column(header, name):
            readings[id_] = Reading({**readings.get(id_, Reading({})).units, **units})
    taken = {place for each in readings.values() for place in each.units}
    columns = _data()["columns"] | dict(record.columns)
    for id_, choices in columns.items():
        for choice in choices:
            parts = [_columns(header, name) for name in re.split(r" [|*] ", choice)]
            units = {at: unit for part in parts for at, unit in part.items() if at not in taken}
            if id_ not in readings and units and (all(parts) or " * " not in choice):
                readings[id_] = Reading(units, " * " in choice)
                taken |= set() if "#" in choice else units.keys()
    place, unit = time_column(header)
    if TIME not in readings and place is not None and place not in taken:
        readings[TIME] = Reading({place: unit})
        taken.add(place)
    others = {}
    for place, name in enumerate(header.names):
        found = re.fullmatch(record.others, name) if record.others else None
        name = found[1].strip() if found else name
        metric = metric_id(name)
        if place not in taken and metric and metric not in readings and columns.get(metric) != []:
            readings[metric] = Reading({place: None})
        elif place not in taken and found:
            others[name] = place
    return Plan(record, header, readings, others)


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
    if "#" not in name:
        return _column(header, name)
    pattern = re.compile(r"\d+".join(map(key, name.partition(":")[0].split("#"))))
    return {at: _unit(name) for at, each in enumerate(header.keys) if pattern.fullmatch(each)}


@lru_cache(maxsize=1024)
def _unit(name: str) -> Fraction | None:
    """That of a header's last word, as in `GPU (ms)`, `gpu_us` and `TimeInSeconds`."""
    *words, last = ["", *filter(None, _WORDS.split(name))]
    return unit_size(last) if words[1:] else None


def absent(header: Header, given: Given) -> list[str]:
    return [name for _, name in given if not _column(header, name)]


def hints(plan: Plan) -> Iterator[str]:
    """The options that would read unused columns which look useful."""
    taken = {place for each in plan.readings.values() for place in each.units}
    has = {"gpu_ms": "gpu_time_ms", "fps": "frame_ms" if plan.has_frames else "fps"}
    for id_, pattern in _data()["hints"].items():
        places = [n for n, name in enumerate(plan.header.keys) if re.fullmatch(pattern, name)]
        places = [place for place in places if place not in taken]
        taken.update(places)
        if places and has.get(id_, id_) not in plan.readings:
            yield "--column " + shlex.quote(f"{id_}={plan.header.names[places[0]]}")
