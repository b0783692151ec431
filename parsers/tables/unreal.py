"""Unreal's CSV profiler: a row a frame, then the whole header again, then a row of metadata.

A column is added at the right when its stat first appears, so only the closing header has them all.
"""

import re
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from framecast.models.notes import Note, assumption, warning
from framecast.models.verdict import MISS
from framecast.parsers import format_data
from framecast.parsers.io.delimited import header_of, key
from framecast.parsers.io.limits import MIB
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.io.text import Block
from framecast.parsers.samples import mark
from framecast.parsers.tables.reader import NO_SCENE, Log, parsed, read_log, streams_of
from framecast.parsers.tables.records import SCENE, Plan, plan_for

# A frame's events may pass 128 KiB, and a profile of textures has a column for each.
_LINE_BYTES, _COLUMNS, _TAIL_BYTES = 16 * MIB, 20_000, MIB
_KEY = r"\[(?i:HasHeaderRowAtEnd|platform|commandline|loginid)\]"
_METADATA = f"(?m)^.*{_KEY}.*"
# On Android, `cpu` is maker|model|GPU.
_PHONE = r"(?<![^,;\t]) *\w[\w .-]*\|(?P<model>[^|,;\t=]*)\|(?P<chip>[^|,;\t=]*)(?![^,;\t])"
# A capture from boot starts with a frame of seconds.
_BOOT_MS = 1000


def read(source: Source, plan: Plan) -> Parsed:
    source.limits = replace(source.limits, line_bytes=_LINE_BYTES, columns=_COLUMNS)
    header, tail = plan.header, source.tail_text(_TAIL_BYTES).replace("\r", "\n")
    for text in re.findall(rf'(?im)^[" ]*{re.escape(header.names[0])}[" ]*[,;\t].*', tail)[-1:]:
        closing = header_of(text.rstrip().replace('"', "").split(header.separator))
        if closing.keys[: len(header.keys)] == header.keys:
            whole = replace(header, names=closing.names, keys=closing.keys)
            plan = plan_for(plan.record, whole, source.columns)
    notes: list[Note] = []
    log = read_log(source, plan, partial(_frames_in, notes))
    log.details = _metadata(tail, header.separator, notes)
    log.notes += notes
    if SCENE in log.names and key(plan.name(SCENE)) == "events":
        log.names[SCENE] = _scenes(log.names[SCENE])
    if (first_ms := log.columns["frame_ms"][0]) > _BOOT_MS and log.columns["frame_ms"].size > 1:
        log.columns["frame_ms"] = np.append(0, log.columns["frame_ms"][1:])
        said = f"The first frame, of {first_ms / 1000:.1f} s, is taken for start-up and left out."
        log.notes.append(assumption("start-up", said))
    target_fps = _with_settings(log)
    facts = {"target_fps": target_fps, "captured_s": _number(log, "starttimestamp")}
    streams = streams_of(log)
    if not tail.endswith("\n") and not re.search(_KEY, tail):  # the game died, or the copy did
        streams.append(mark("ended_early", streams[0].time_s[-1]))
    return parsed(log, streams, **facts)


def _frames_in(notes: list[Note], block: Block) -> Block:
    """Without the metadata, and the partial row in which a capture that was cut off ends."""
    data = block.data
    if b"]" in data and (found := re.search(_KEY.encode(), data)):
        start = data.rfind(b"\n", 0, found.start()) + 1
        data = data[:start] + re.sub(_METADATA.encode(), b"", data[start:])
    if b'"' in data:  # those within an event are not escaped
        data = re.sub(rb'(?m)^[^",;\t\n]+"[^,\n]*', lambda x: x[0].replace(b'"', b"'"), data)
    if data and not data.endswith(b"\n"):
        line = block.first_line + block.line_ends
        notes.append(warning("cut-off", f"line {line} is cut off, so no device or target is known"))
        data = data[: data.rfind(b"\n") + 1]
    return block._replace(data=data)


def _metadata(tail: str, separator: str, notes: list[Note]) -> dict[str, str]:
    """The `[key],value` pairs. Only those that are asked for by name reach an output."""
    row = "".join(re.findall(_METADATA, tail)[-1:]).replace('"', "")
    own = re.split(r"(?i)\[commandline\]", row)[0]  # it is last, and may hold anything
    pairs = pairwise(cell.strip() for cell in own.split(separator))
    found = {key(name): value for name, value in pairs if name.startswith("[")}
    # A spreadsheet moves these cells with the columns, which parts the keys from their values.
    if row and (not re.match(r"\s*\[", own) or any(x.startswith("[") for x in found.values())):
        said = "its columns were moved, so its target and build are lost. Give --target-fps"
        notes.append(warning("cut-off", said))
        found, own = {}, row
    if phone := re.search(_PHONE, own):
        found |= phone.groupdict()
    return found


def _number(log: Log, name: str) -> float | None:
    text = log.details.get(key(name), "")
    return float(text) or None if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", text) else None


def _with_settings(log: Log) -> float | None:
    """Adds the size, and the target as a cap. A target that the game runs above is returned."""
    frame_ms, target_fps = log.columns["frame_ms"], _number(log, "targetframerate")
    is_cap = not target_fps or not np.nanmedian(frame_ms) * (1 + MISS) < 1000 / target_fps
    width, height = (_number(log, f"systemresolution.res{side}") for side in "xy")
    for name, value in {"fps_cap": is_cap and target_fps, "width": width, "height": height}.items():
        if value:
            log.columns.setdefault(name, np.full(frame_ms.size, value))
    return None if is_cap else target_fps


def _scenes(cells: pl.Series) -> pl.Series:
    """Each frame's scene: from the events that name one, else from the game's own rare events."""
    name, rules = pl.col("name"), format_data("tables")["events"]
    rows = cells.to_frame("name").with_row_index().drop_nulls().with_columns(name.str.split(";"))
    events = rows.explode("name").with_columns(name.str.replace("##.*", "").str.strip_chars())
    marks = events.with_columns(name.str.extract(rules["named"]).str.strip_chars()).drop_nulls()
    if marks.is_empty():
        is_rare = pl.len().over(name) <= rules["most_visits"]
        closed = pl.when(name.str.contains(rules["ends"])).then(pl.lit(NO_SCENE))
        marks = events.filter(is_rare, ~name.str.contains(rules["of_engine"])).with_columns(
            name=closed.otherwise(name.str.replace(rules["begins"], ""))
        )
    marks = marks.unique("index", keep="last").sort("index")
    return cells.clear(len(cells)).scatter(marks["index"], marks["name"]).forward_fill()
