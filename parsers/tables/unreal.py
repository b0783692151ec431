"""Unreal's CSV profiler: a row a frame, then the whole header again, then a row of metadata.

A column is added at the right when its stat first appears, so only the closing header has them all.
"""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from framecast.models.notes import Note, assumption, warning
from framecast.models.verdict import MISS
from framecast.parsers.io.delimited import headers_in, key
from framecast.parsers.io.limits import MIB
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.io.text import Block, lines_of
from framecast.parsers.tables.reader import NO_SCENE, Log, parsed, read_log, streams_of
from framecast.parsers.tables.records import SCENE, Plan, plan_for

# A frame's events may pass 128 KiB, and a profile of textures has a column for each.
_LINE_BYTES, _COLUMNS, _TAIL_BYTES = 16 * MIB, 20_000, MIB
_METADATA = r"(?im)^[^\w\n]*\[(?:HasHeaderRowAtEnd|platform|config|commandline)\].*\n?"
# A capture from boot starts with a frame of seconds.
_BOOT_MS = 1000
# An event that names a map, a level or a scene, without its package's path.
_NAMES_SCENE = (
    r"(?i)^(?:\w+/)??(?:(?:load|open|enter|begin|start) ?(?:map|level|scene)|map|level|scene"
    r"|cmd: *(?:open|(?:server)?travel))[ :=/]+(?:\S*/)?([^?]+)"
)
_OF_ENGINE = r"(?i)^(?:gc\b|cmd:|csv|pso|fpschart)|garbage|hitch|flush|streaming|shader|thermal"
_ENDS = r"(?i)^(?:end|stop)[\W_]|[\W_](?:end|stop)$|(?-i:[a-z](?:End|Stop)$|^(?:End|Stop)[A-Z])"
_BEGINS = r"(?i)^(?:begin|start)[\W_]+|[\W_]+(?:begin|start)$"
# An event that comes more often than this marks moments, and no scene.
_MOST_VISITS = 5


def read(source: Source, plan: Plan) -> Parsed:
    source.limits = replace(source.limits, line_bytes=_LINE_BYTES, columns=_COLUMNS)
    header, tail = plan.header, source.tail_text(_TAIL_BYTES) if source.frame is None else ""
    for text in [line for line in lines_of(tail) if line.strip(" ,;\t")][-3:]:
        for each in headers_in(text[: 100 * _COLUMNS], header.line):
            if each.keys[: len(header.keys)] == header.keys:
                plan = plan_for(plan.record, each, source.columns)
    notes: list[Note] = []
    log = read_log(source, plan, partial(_frames_in, notes))
    log.notes += notes
    log.details = _metadata(tail, header.separator)
    if plan.header.keys[plan.place(SCENE) or 0] == "events" and SCENE in log.names:
        log.names[SCENE] = _scenes(log.names[SCENE])
    if (first_ms := log.columns["frame_ms"][0]) > _BOOT_MS and log.columns["frame_ms"].size > 1:
        log.columns["frame_ms"][0] = 0
        said = f"The first frame, of {first_ms / 1000:.1f} s, is taken for start-up and left out."
        log.notes.append(assumption("start-up", said))
    target_fps = _with_settings(log)
    facts = {"target_fps": target_fps, "captured_s": _number(log, "starttimestamp")}
    return parsed(source, log, streams_of(source, log), **facts)


def _frames_in(notes: list[Note], block: Block) -> Block:
    """Without the metadata, and the partial row in which a capture that was cut off ends."""
    data = block.data
    if b"]" in data:
        data = re.sub(_METADATA.encode(), lambda found: b"\n" * found[0].count(b"\n"), data)
    if b'"' in data:  # those within an event are not escaped
        data = re.sub(rb'(?m)^[^",;\t\n]+"[^,\n]*', lambda x: x[0].replace(b'"', b"'"), data)
    if data and not data.endswith(b"\n"):
        line = block.first_line + block.line_ends
        notes.append(
            warning("cut-off", f"line {line} is cut off, before the device and the target")
        )
        data = data[: data.rfind(b"\n") + 1]
    return block._replace(data=data)


def _metadata(tail: str, separator: str) -> dict[str, str]:
    """The `[key],value` pairs. Only those that are asked for by name reach an output."""
    row = "".join(re.findall(_METADATA, tail)[-1:]).replace('"', "")
    row = re.split(r"(?i)\[commandline\]", row)[0]  # it is last, and may hold anything
    _, *pairs = re.split(rf"(?:^|[{separator}]) *\[([\w. ]+)\] *[{separator}]", row)
    found = {
        key(n): v.strip(f"{separator} \r\n") for n, v in zip(pairs[::2], pairs[1::2], strict=True)
    }
    # On Android, `cpu` is maker|model|GPU.
    if len(parts := found.get("cpu", "").replace("&#44;", ",").split("|")) == 3:
        found |= {"model": parts[1], "chip": parts[2]}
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
    name = pl.col("name")
    rows = cells.to_frame("name").with_row_index().drop_nulls().with_columns(name.str.split(";"))
    events = rows.explode("name").with_columns(name.str.replace("##.*", "").str.strip_chars())
    marks = events.with_columns(name.str.extract(_NAMES_SCENE).str.strip_chars()).drop_nulls()
    if marks.is_empty():
        own = name != "", ~name.str.contains(_OF_ENGINE), pl.len().over(name) <= _MOST_VISITS
        opened = pl.when(name.str.contains(_ENDS)).then(pl.lit(NO_SCENE))
        marks = events.filter(own).with_columns(
            name=opened.otherwise(name.str.replace(_BEGINS, ""))
        )
    marks = marks.unique("index", keep="last").sort("index")
    return cells.clear(len(cells)).scatter(marks["index"], marks["name"]).forward_fill()
