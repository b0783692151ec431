"""Reads a table as its plan says: rows to columns of metrics, and those to streams over time."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.metrics import metrics
from framecast.models.notes import Note, warning
from framecast.models.runs import Floats, Series
from framecast.models.schemas import APP, SYSTEM
from framecast.parsers.io import times
from framecast.parsers.io.cells import Layout
from framecast.parsers.io.delimited import Table, check_header, key, no_rows, places_of, read_parts
from framecast.parsers.io.numbers import MISSING, check_units, settled_readings
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.io.text import Block
from framecast.parsers.samples import NO_ROWS, TIMES, Stream, from_streams, holds_numbers, keyed
from framecast.parsers.tables import frame_times
from framecast.parsers.tables.records import NUMBER, PROCESS, SCENE, TIME, Plan, absent, hints

# A frame of over a day is a slip of the pen, or a time of day.
_DAY_MS = 86_400_000
# Profilers sample from every 10 ms to every 10 s, so one unit at most gives such a period.
_LONGEST_PERIOD_S = 10
# With more names than this, a column holds remarks or readings.
_MOST_SCENES = 200
NO_SCENE = "(no scene)"
# Windows' compositor presents beside every game.
_COMPOSITOR = "dwm.exe"


@dataclass
class Log:
    """A table's columns by id. Metrics are in the catalogue's units, and TIME is as written."""

    plan: Plan
    columns: Series
    # SCENE and PROCESS.
    names: dict[str, pl.Series]
    # The seconds in a unit of TIME, where that is known.
    unit_s: Fraction | None
    notes: list[Note]
    # What the file says beside its rows, by the key of each name.
    details: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    scenes: Sequence[str] = ()


def read(source: Source, plan: Plan) -> Parsed:
    log = read_log(source, plan)
    return parsed(source, log, streams_of(source, log))


def read_log(source: Source, plan: Plan, tidy: Callable[[Block], Block] | None = None) -> Log:
    header, record = plan.header, plan.record
    check_header(source, header)
    places = {id_: tuple(each.units) for id_, each in plan.readings.items()}
    texts = [at for id_ in (TIME, NUMBER, SCENE, PROCESS) for at in places.pop(id_, ())]
    numbers = tuple({at for each in places.values() for at in each} - {*texts})
    texts += plan.others.values()
    used = [header.names[at] for at in (*numbers, *texts)]
    places_of(source, header, (name for name in used if header.names.count(name) > 1))
    # The first column is read anyway, and a row takes a byte for each.
    most_rows = min(source.limits.frames, source.limits.readings // len(used))
    if source.size_bytes > most_rows * len(header.names):
        source.check_rows(most_rows, "a log with these columns")
    layout = Layout(
        header.names, header.separator, numbers, (), False, record.ragged, tuple(texts), tidy
    )
    log = log_of(plan, read_parts(source, header, layout, partial(cells_of, plan)))
    if not any(each.size for each in log.columns.values()):
        raise no_rows(source)
    # Above the header, a row of names may stand over a row of the device's details.
    above = list(csv.reader(islice(source.top(), header.line - 1), delimiter=header.separator))
    for names, values in pairwise(above if record.details else ()):
        log.details |= zip(map(key, names), map(str.strip, values), strict=False)
    for name in absent(header, source.columns):
        log.notes.append(warning("no-column", f"--column names {name}, which is no header of it"))
    if not record.known_by and (options := " ".join(hints(plan))):
        log.notes.append(warning("unused-column", f"some columns look useful. Try {options}"))
    return log


# A block's columns by position, whether its stamps are times of day, and its warnings.
_Cells = tuple[pl.DataFrame, bool, tuple[Note, ...]]


def cells_of(plan: Plan, part: Table) -> _Cells:
    stamp, number = plan.place(TIME), plan.place(NUMBER)
    ids = {at: id_ for id_, each in plan.readings.items() for at in each.units}
    texts = [at for at, id_ in ids.items() if id_ in (SCENE, PROCESS)]
    places = [at for at, id_ in ids.items() if id_ not in (SCENE, PROCESS, TIME, NUMBER)]
    if plan.record.ragged and not plan.has_frames:
        part = part.filter(~_remarks(part, [stamp, *places], number))
    places += [at for at in plan.others.values() if holds_numbers(part.text(at))]
    cells = {at: settled_readings(ids.get(at, ""), part.text(at)) for at in places}
    # A column `frame` may hold names.
    if number is not None and not part.text(number).head(1).str.contains(r"\p{L}").any():
        cells[number] = part.text(number).str.replace_all(r"[.,](\d{3})\b", "$1")
    if stamp is None:
        numbers, stamps, is_of_day = part.numbers([*cells.values()]), None, False
    else:
        numbers, stamps, is_of_day = times.with_stamps(part, [*cells.values()], part.text(stamp))
    found = dict(zip(cells, numbers, strict=True))
    if plan.has_frames and (at := plan.place("frame_ms")) is not None:
        frame_ms = found[at] * float(_factor(plan, "frame_ms", at))
        part.refuse(frame_ms < 0, f"{frame_ms.name} is negative. Correct or delete the row")
        is_slip = (frame_ms > _DAY_MS) & (not plan.record.glitches)
        part.refuse(is_slip, f"{frame_ms.name} is over a day. Correct or delete the row")
    for at in texts:
        found[at] = part.text(at).cast(pl.Categorical)
    rows = pl.DataFrame({str(at): each for at, each in found.items()})
    if stamps is not None:
        rows = rows.with_columns(stamps.alias(str(stamp)))
        if stamps.has_nulls() and not plan.has_frames:
            is_data = rows.select(pl.any_horizontal(False, pl.col(pl.Float64).is_not_null()))
            part.filter(is_data.to_series()).filled(stamps.filter(is_data.to_series()))
            rows = rows.filter(is_data.to_series())
    return rows, is_of_day, part.warnings


def _remarks(part: Table, places: Iterable[int | None], number: int | None) -> pl.Series:
    """Rows with a word for their number, and those that stop short with words and one figure."""
    cells = pl.DataFrame({str(at): part.text(at) for at in places if at is not None})
    text = pl.col(pl.String).str.to_lowercase()
    is_word = ~text.str.contains(r"^[-+.,:\de]+$") & ~text.is_in(MISSING)
    words = pl.sum_horizontal(pl.lit(0), is_word)
    filled = pl.sum_horizontal(pl.all().is_not_null())
    found = cells.select((words > 0) & (filled < cells.width) & (filled - words <= 1)).to_series()
    if number is not None:
        found |= part.text(number).str.contains(r"^\p{L}").fill_null(False)
    return found


def _factor(plan: Plan, id_: str, place: int) -> Fraction:
    """From the unit that a column names to the catalogue's."""
    unit = plan.readings[id_].units[place]
    own = times.unit_size(metrics()[id_].unit) if id_ in metrics() else None
    return unit / own if unit and own and "/" not in metrics()[id_].unit else Fraction(1)


@np.errstate(all="ignore")
def log_of(plan: Plan, parts: list[_Cells]) -> Log:
    rows = pl.concat([pl.DataFrame(), *(each for each, _, _ in parts)], how="diagonal")
    log = Log(plan, {}, {}, None, [each for _, _, warnings in parts for each in warnings])
    for id_, reading in plan.readings.items():
        cells = {at: rows[str(at)] for at in reading.units if str(at) in rows.columns}
        if cells and id_ in (SCENE, PROCESS):
            log.names[id_] = pl.select(pl.concat_str(cells.values(), separator=" ")).to_series()
        elif cells:
            factors = (_factor(plan, id_, at) for at in cells)
            found = [
                each.to_numpy() * by.numerator / by.denominator
                for each, by in zip(cells.values(), factors, strict=True)
            ]
            if id_ in TIMES:  # Unity has logged 1.8e13 after a screenshot
                found = [np.where(each > _DAY_MS, np.nan, each) for each in found]
            log.columns[id_] = (
                abs(np.prod(found, 0)) if reading.is_product else np.fmax.reduce(found)
            )
            if id_ == "cpu_ms" and found[1:]:  # in the slowest frames, which make the verdict
                busiest = np.quantile(np.nan_to_num(found), 0.98, axis=1).argmax()
                log.labels["thread"] = plan.header.names[list(cells)[busiest]]
    for name, at in plan.others.items():
        if str(at) in rows.columns:
            log.columns[name] = rows[str(at)].to_numpy()
    if TIME in log.columns:
        is_of_day = any(each for _, each, _ in parts)
        log.unit_s = Fraction(1) if is_of_day else next(iter(plan.readings[TIME].units.values()))
    return log


def scene_codes(log: Log, names: pl.Series) -> Floats:
    """Each row's place in `log.scenes`, which this sets. A name may mark only its scene's start."""
    names = names.str.replace(r"^(\d+)[.,]0$", "$1")  # as a data frame saves whole numbers
    if not (names == names.shift()).any():
        names = names.forward_fill()
    if names.n_unique() > _MOST_SCENES:
        said = f"it names over {_MOST_SCENES} scenes, so none is used. Give --column scene=HEADER"
        log.notes.append(warning("no-scenes", said))
    if not names.count() or names.n_unique() > _MOST_SCENES:
        return np.full(len(names), np.nan)
    names = names.fill_null(NO_SCENE)
    log.scenes = names.unique(maintain_order=True).to_list()
    return names.cast(pl.Enum(log.scenes)).to_physical().cast(pl.Float64).to_numpy()


def streams_of(source: Source, log: Log) -> list[Stream]:
    plan, columns = log.plan, dict(log.columns)
    if plan.has_frames and not (columns["frame_ms"] > 0).any():
        name = plan.header.names[plan.place("frame_ms") or 0]
        raise source.error(f"{name} has no time above 0. Export it again")
    if plan.has_frames or not plan.record.known_by:
        check_units(source.name, columns)
    if SCENE in log.names and np.isfinite(codes := scene_codes(log, log.names[SCENE])).any():
        columns[SCENE] = codes
    found: list[Stream] = []
    for process, own in _by_process(columns, log.names.get(PROCESS)):
        notes = [] if found else log.notes  # the first is the one that is judged
        clock = plan.header.names[plan.place(TIME) or 0]
        if plan.has_frames:
            time_s, own = frame_times.placed(own, clock, log.unit_s, notes)
        elif TIME in own:
            time_s = times.in_seconds(clock, own[TIME], log.unit_s, _LONGEST_PERIOD_S, notes)
        else:
            count = max(each.size for each in own.values())
            time_s = np.arange(1, count + 1, dtype=np.float64) * (plan.record.period_s or np.nan)
        found += in_streams(log, time_s, own, process)
    return found


def _by_process(columns: Series, names: pl.Series | None) -> Iterator[tuple[str | None, Series]]:
    """Each swap chain's rows, that with the most GPU time or frames first, under its app's name."""
    if names is None:
        yield None, columns
        return
    weight = np.nan_to_num(columns.get("gpu_time_ms", np.zeros(len(names)))) + 1e-6
    rows = pl.DataFrame({"name": names.fill_null(""), "weight": weight}).with_row_index()
    groups = rows.group_by("name").agg("index", pl.sum("weight"))
    order = pl.col("name").str.starts_with(_COMPOSITOR), -pl.col("weight"), "name"
    taken = set()
    for name, index, _ in groups.sort(order).iter_rows():
        app = re.sub(r"( \d+)?( 0x\w+)?$", "", name)
        if (own := {id_: each[index] for id_, each in columns.items()})["frame_ms"].any():
            yield name if app in taken else app, own
            taken.add(app)


def in_streams(
    log: Log, time_s: Floats, columns: Series, process: str | None = None
) -> list[Stream]:
    record, found = log.plan.record, []
    process = process or next(iter(_details(log, PROCESS)), None)
    for name in sorted(
        columns.keys() - {TIME, NUMBER}, key=lambda n: (n != "frame_ms", n.casefold())
    ):
        is_of_app = (record.scope == APP) != (name in record.except_for)
        owner = (process, APP) if is_of_app else (None, SYSTEM)
        found.append(Stream(*owner, name, time_s, columns[name]))
    return found


def _details(log: Log, fact: str) -> list[str]:
    names = log.plan.record.details.get(fact, ())
    return list(filter(None, (log.details.get(key(name)) for name in names)))


def parsed(source: Source, log: Log, streams: list[Stream], **facts: Any) -> Parsed:
    if not any(np.isfinite(each.value).any() for each in streams if each.metric != SCENE):
        raise source.error("it logs no frame rate, load or counter. Tick FPS, and record again")
    devices = _details(log, "device")
    known = filter(lambda name: builtin_catalogue().find(name), devices)
    for name in log.plan.record.details.keys() - {"device", PROCESS}:
        log.labels.update(zip([name], _details(log, name), strict=False))
    return Parsed(
        "samples",
        log.plan.record.name,
        from_streams(streams) if source.whole else NO_ROWS,
        tuple(dict.fromkeys(log.notes)),
        device=next(known, next(iter(devices), None)),
        labels=dict(sorted(log.labels.items())),
        scenes=log.scenes,
        streams=None if source.whole else keyed(streams),
        **facts,
    )
