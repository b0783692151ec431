"""Reads a table as its plan says, and puts its metrics and scenes on a time axis."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import islice, pairwise
from typing import Any

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.metrics import metrics
from framecast.models.notes import Note, assumption, warning
from framecast.models.runs import Floats, Series
from framecast.models.schemas import APP, SYSTEM
from framecast.models.verdict import MISS
from framecast.parsers import samples
from framecast.parsers.io import times
from framecast.parsers.io.cells import Layout
from framecast.parsers.io.columns import one_spelling
from framecast.parsers.io.delimited import Table, key, places_of, read_parts
from framecast.parsers.io.logs import DAY_S, year_day
from framecast.parsers.io.numbers import MISSING, check_units, settled_readings
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.io.text import Block
from framecast.parsers.samples import TIMES, Stream, holds_numbers, mark
from framecast.parsers.tables.frame_times import placed
from framecast.parsers.tables.records import NUMBER, PROCESS, SCENE, TIME, Plan, column_notes

# Profilers sample from every 10 ms to every 10 s, so one unit at most gives such a period.
_LONGEST_PERIOD_S = 10
# With more names than this, a column holds remarks or readings.
_MOST_SCENES = 200
# A tool may write this many rows while it stops.
_LATE_ROWS = 3
NO_SCENE = "(no scene)"
# Windows' compositor presents beside every game.
_COMPOSITOR = "dwm.exe"
# Further columns: the position of each frame's busiest thread, and the seconds in a unit of TIME.
THREAD, UNIT_S = "(thread)", "(unit)"
# A frame of over a day is a slip of the pen, or a time of day.
_DAY_MS = 1000 * DAY_S


@dataclass
class Log:
    """A table's `columns` of numbers and of `names`, by id. TIME is as written."""

    source: Source
    plan: Plan
    columns: Series
    names: dict[str, pl.Series]
    notes: list[Note]
    # What the file says beside its rows, by the key of each name.
    details: dict[str, str] = field(default_factory=dict)
    scenes: Sequence[str] = ()

    def said(self, fact: str) -> list[str]:
        names = self.plan.record.details.get(fact, ())
        return list(filter(None, (self.details.get(key(name)) for name in names)))


def read(source: Source, plan: Plan) -> Parsed:
    log = read_log(source, plan)
    return parsed(log, streams_of(log))


def read_log(source: Source, plan: Plan, tidy: Callable[[Block], Block] | None = None) -> Log:
    header, record = plan.header, plan.record
    if not source.whole and "fps" in plan.readings:  # they would take more memory than all else
        plan = replace(plan, others={})
    used = {*plan.others.values(), *(at for each in plan.readings.values() for at in each.units)}
    names_twice = (header.names[at] for at in used if header.names.count(header.names[at]) > 1)
    places_of(source, header, names_twice)  # which refuses them
    most_rows = min(source.limits.frames, source.limits.readings // len(used))
    if source.size_bytes > most_rows * len(header.names):  # a cell takes a byte at least
        source.check_rows(most_rows, "a log with these columns")
    numeric = (each for id_, each in plan.readings.items() if id_ not in (NUMBER, SCENE, PROCESS))
    numbers = {at for each in numeric for at in each.units}
    layout = Layout(numbers, texts=used, free_tail=record.ragged, tidy=tidy)
    rows, notes = read_parts(source, header, layout, lambda part: columns_of(plan, part))
    named = plan.readings.keys() & {SCENE, PROCESS}
    names = {id_: rows.drop_in_place(id_).cast(pl.String) for id_ in named}
    columns = {name: rows.drop_in_place(name).to_numpy() for name in rows.columns}
    for id_, reading in plan.metrics.items() if record.counters_may_be_off else ():
        is_optional = metrics()[id_].is_counter and (reading.product or not source.whole)
        if is_optional and not (columns[id_] > 0).any():
            del columns[id_]
    notes += [assumption(id_, text) for id_, text in record.assumes.items() if id_ in columns]
    log = Log(source, plan, columns, names, [*notes, *column_notes(plan, source.columns)])
    # Above the header, a row of names may stand over a row of the device's details.
    above = csv.reader(islice(source.top(), header.line - 1), delimiter=header.separator)
    for titles, values in pairwise(above):
        log.details |= zip(map(key, titles), map(str.strip, values), strict=False)
    return log


def scene_column(log: Log, names: pl.Series) -> Series:
    """Each row's place in `log.scenes`, which this sets. A name may mark only its scene's start."""
    names = one_spelling(names)
    if not (names == names.shift()).any():
        names = names.forward_fill()
    if names.n_unique() > _MOST_SCENES:
        said = f"it names over {_MOST_SCENES} scenes, so none is used. Give --column scene=HEADER"
        log.notes.append(warning("no-scenes", said))
    elif (names != "label1").any():  # PerfDog's label for a run that nobody labelled
        log.scenes = (names := names.fill_null(NO_SCENE)).unique(maintain_order=True).to_list()
        return {SCENE: names.cast(pl.Enum(log.scenes)).to_physical().cast(pl.Float64).to_numpy()}
    return {}


def streams_of(log: Log) -> list[Stream]:
    plan, columns, found = log.plan, dict(log.columns), list[Stream]()
    if plan.has_frames and not (columns["frame_ms"] > 0).any():
        raise log.source.error(f"{plan.name('frame_ms')} has no time above 0. Export it again")
    if plan.has_frames or not plan.record.known_by:
        check_units(log.source.name, columns)
    columns |= scene_column(log, log.names[SCENE]) if SCENE in log.names else {}
    unit_s = float(np.nanmax(columns.pop(UNIT_S, 0)))
    for process, own in _by_process(columns, log.names.get(PROCESS)):
        notes = [] if found else log.notes  # the first is the one that is judged
        is_read = own["frame_ms"] > 0 if plan.has_frames else own.get("fps", np.ones(1)) >= 0
        if plan.has_frames:
            time_s, own = placed(own, plan.name(TIME), unit_s, notes)
        elif TIME in own:
            time_s = times.in_seconds(plan.name(TIME), own[TIME], unit_s, _LONGEST_PERIOD_S, notes)
        else:
            time_s = np.full(max(map(len, own.values())), plan.record.period_s, float).cumsum()
        found += in_streams(log, time_s, own, process)
        # The log went on, and its frames did not.
        if is_read[::-1].argmax() > max(MISS * is_read.size, _LATE_ROWS):
            found.append(mark("ended_early", time_s[-1]))
    return found


def _by_process(columns: Series, names: pl.Series | None) -> Iterator[tuple[str | None, Series]]:
    """Each swap chain's rows, that with the most GPU time or frames first, under its app's name."""
    if names is None:
        yield None, columns
        return
    weight = np.nan_to_num(columns.get("gpu_time_ms", np.zeros(len(names)))) + 1e-6
    rows = pl.DataFrame({"name": names.fill_null(""), "weight": weight}).with_row_index()
    groups = rows.filter(columns["frame_ms"] > 0).group_by("name").agg("index", pl.sum("weight"))
    order = pl.col("name").str.starts_with(_COMPOSITOR), -pl.col("weight"), "name"
    app = pl.col("name").str.replace(r"( \d+)?( 0x\w+)?$", "")
    shown = pl.when(app.is_first_distinct()).then(app).otherwise("name")
    for name, index in groups.sort(order).select(shown, "index").iter_rows():
        yield name, {id_: each[index] for id_, each in columns.items()}


def in_streams(log: Log, time_s: Floats, columns: Series, app: str | None = None) -> list[Stream]:
    record, app = log.plan.record, app or next(iter(log.said(PROCESS)), None)
    names = sorted(columns.keys() - {TIME, NUMBER, THREAD, UNIT_S}, key=str.casefold)
    found = []
    for name in sorted(names, key=lambda name: name != "frame_ms"):
        is_of_app = (record.scope == APP) != (name in record.except_for)
        owner = (app, APP) if is_of_app else (None, SYSTEM)
        found.append(Stream(*owner, name, time_s, columns[name]))
    return found


def parsed(log: Log, streams: list[Stream], **facts: Any) -> Parsed:
    source, record, columns = log.source, log.plan.record, log.columns
    if not any(np.isfinite(each.value).any() for each in streams if each.metric != SCENE):
        raise source.error("it logs no frame rate, load or counter. Tick FPS, and record again")
    labels = {name: log.said(name)[0] for name in record.details if log.said(name)}
    known = (name for name in log.said("device") if builtin_catalogue().find(name))
    facts["device"] = next(known, labels.pop("device", None))
    labels.pop(PROCESS, None)
    if THREAD in columns and (cpu_ms := np.nan_to_num(columns["cpu_ms"])).any():
        busiest = columns[THREAD][cpu_ms >= np.quantile(cpu_ms, 0.95)]  # these make the verdict
        labels["thread"] = log.plan.header.names[np.bincount(busiest).argmax()]
    at = record.dated_by_name and re.search(record.dated_by_name, source.name)
    if at and TIME in columns:
        month, day, hour, minute, second = np.array(at.groups(), float)[:, None]
        named_s = year_day(month, day) * DAY_S + hour * 3600 + minute * 60 + second
        facts["started_s"] = float(named_s[0] + (columns[TIME] * columns[UNIT_S]).min())
    table = samples.from_streams(streams) if source.whole else samples.NO_ROWS
    facts["streams"] = None if source.whole else samples.keyed(streams)
    facts |= {"labels": labels, "scenes": log.scenes}
    return Parsed("samples", record.name, table, tuple(dict.fromkeys(log.notes)), **facts)


@np.errstate(all="ignore")
def columns_of(plan: Plan, part: Table) -> pl.DataFrame:
    ids = {at: id_ for id_, each in plan.metrics.items() for at in each.units}
    stamp, number = plan.place(TIME), plan.place(NUMBER)
    if plan.record.ragged and not plan.has_frames and pl.String in part.cells.dtypes:
        part = part.filter(~_remarks(part, [stamp, *ids], number))
    others = {at: name for name, at in plan.others.items() if holds_numbers(part.text(at))}
    cells = {at: settled_readings(id_, part.text(at)) for at, id_ in (others | ids).items()}
    # A column `frame` may hold names.
    if number is not None and not part.text(number).head(1).str.contains(r"\p{L}").any():
        cells[number] = part.text(number).str.replace_all(r"[.,](\d{3})\b", "$1")
        others[number] = NUMBER
    numbers, stamps, is_of_day = times.with_stamps(part, [*cells.values()], stamp)
    values = {at: each.to_numpy() for at, each in zip(cells, numbers, strict=True)}
    found = {name: values[at] for at, name in others.items()}
    for id_, (units, product) in plan.metrics.items():
        factors = {at: _factor(id_, unit) for at, unit in units.items()}
        each = np.array([values[at] * by.numerator / by.denominator for at, by in factors.items()])
        if id_ == "frame_ms" and plan.has_frames and not plan.record.glitches:
            problem = f"{plan.name(id_)} is negative, or over a day. Correct or delete the row"
            part.refuse(pl.Series((each[0] < 0) | (each[0] > _DAY_MS)), problem)
        if id_ in TIMES:  # Unity has logged 1.8e13 after a screenshot
            each[each > _DAY_MS] = np.nan
        found[id_] = abs(product * each.prod(axis=0)) if product else np.fmax.reduce(each)
        if id_ == "cpu_ms" and len(units) > 1:
            found[THREAD] = np.take(list(units), np.nan_to_num(each).argmax(axis=0))
    rows = pl.DataFrame(found | ({} if stamps is None else {TIME: stamps}), nan_to_null=True)
    for id_ in plan.readings.keys() & {SCENE, PROCESS}:
        names = pl.concat_str(map(part.identifier, plan.readings[id_].units), separator=" ")
        rows = rows.with_columns(names.cast(pl.Categorical).alias(id_))
    if stamps is None:
        return rows
    unit, *_ = [1] if is_of_day else plan.readings[TIME].units.values()
    rows = rows.with_columns(pl.lit(float(unit or 0)).alias(UNIT_S))
    if stamps.has_nulls() and not plan.has_frames:  # only a row with no reading may lack one
        is_data = rows.select(pl.any_horizontal(False, pl.col(found).is_not_null())).to_series()
        part.refuse(is_data & stamps.is_null(), f"{stamps.name} has no value. Fill it in")
        return rows.drop_nulls(TIME)
    return rows


def _remarks(part: Table, places: Iterable[int | None], number: int | None) -> pl.Series:
    """Rows with a word for their number, and those that stop short with words and one figure."""
    cells = pl.DataFrame({str(at): part.text(at) for at in places if at is not None})
    text = pl.col(pl.String).str.to_lowercase()
    words = pl.sum_horizontal(0, ~text.str.contains(r"^[-+.,:\de]+$") & ~text.is_in(MISSING))
    filled = pl.sum_horizontal(pl.all().is_not_null())
    found = cells.select((words > 0) & (filled < cells.width) & (filled - words <= 1)).to_series()
    if number is not None:
        found |= part.text(number).str.contains(r"^\p{L}").fill_null(False)
    return found


def _factor(id_: str, unit: Fraction | None) -> Fraction:
    """From the unit that a column names to the catalogue's."""
    own = times.unit_size(metrics()[id_].unit)
    return unit / own if unit and own else Fraction(1)
