"""ovrgpuprofiler's traces: a line for each surface (`-t`), or counters for each draw (`-t -x`).

Neither has a clock, so each is read as its mean frame.
"""

import re

import numpy as np
import polars as pl

from framecast.models.notes import Note, assumption, note
from framecast.models.schemas import APP, TRACE_SAMPLES, conform
from framecast.models.text import counted
from framecast.parsers.headsets.ovrgpuprofiler import entries_of
from framecast.parsers.io.cells import cut_off
from framecast.parsers.io.logs import number, read_log
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.snapdragon.snapshot import additive_metrics
from framecast.parsers.snapdragon.trace import surface_label

STAGES_NAME, DRAWS_NAME = "ovrgpuprofiler render stages", "ovrgpuprofiler draws"
_MS = r"([0-9]+(?:[.,][0-9]+)?)\s*ms"
_SURFACE = r"(?i)\b(Surface|Compute)\s+[0-9]+\s*\|"
_LENGTH = rf"(?i)\|\s*{_MS}"
_STAGE = rf"(?i)([a-z][a-z/]*)\s*:\s*{_MS}"
_DRAW = r"(?i)Frame\s+(?P<frame>[0-9]+)\s*:\s*Draw\s+(?P<draw>[0-9]+)(?:\s+Label\s+(?P<pass>\w+))?"
_NO_LABEL = "0xffffffff"
_LRZ = r"(?i)LRZ State\s*:\s*([^<]*[^<\s])"


def is_trace_line(text: str) -> bool:
    return bool(re.search(_DRAW, text) or _is_surface(text))


def _is_surface(text: str) -> bool:
    return re.search(f"{_SURFACE}.*{_MS}", text) is not None


def _surfaces(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    label = surface_label(
        text.str.extract(r"(?i)\|\s*([0-9]+\s*x\s*[0-9]+)\s*\|").str.replace_all(r"\s", ""),
        text.str.extract(r"(?i)MSAA\s*([0-9]+)"),
        text.str.extract(r"(?i)\|\s*([0-9]+)\s+[0-9x\s]+bins"),
        text.str.extract(r"(?i)Mode\s*:\s*[0-9]+\s*\((\w+)\)"),
    )
    return lines.filter(text.str.contains(_SURFACE)).select(
        "line",
        "is_whole",
        label=label.fill_null(text.str.extract(_SURFACE)),
        ms=number(text.str.extract(_LENGTH)),
        stage=text.str.extract_all(_STAGE),
    )


def _whole_frames(surfaces: pl.DataFrame) -> tuple[pl.DataFrame, int, Note]:
    """The surfaces of the frames that the trace holds whole, and their number.

    A frame draws the costliest surface once, unless another comes steadily after every few of it.
    """
    kinds = surfaces.with_row_index().group_by("label", maintain_order=True)
    found = kinds.agg("index", pl.col("ms").sum()).sort("ms", descending=True, maintain_order=True)
    places = {label: np.array(rows) for label, rows, _ in found.rows()}
    label, costliest = next(iter(places.items()))
    for other, rows in places.items():
        steps = np.diff([0, *costliest.searchsorted(rows), costliest.size])
        inner = steps[1:-1]
        if inner.size and steps.max() == inner.min() > 0 and rows.size < places[label].size:
            label = other
    first, last, frames = places[label][0], places[label][-1], places[label].size - 1
    labels = surfaces["label"].to_list()
    # One frame may draw two surfaces alike, as for two eyes, so a pair proves nothing by itself.
    repeats = last - first > 1 and labels[last - first :] == labels[: first - last]
    if frames < 2 and not repeats:
        text = "The trace marks no frames and does not repeat itself, so it is taken as one frame."
        return surfaces, 1, assumption("assumed-frames", text)
    text = (
        f"The trace marks no frames, so one is taken to run from each surface {label} to the next. "
        f"This is the mean of {counted(frames, 'frame')}."
    )
    return surfaces[int(first) : int(last)], frames, assumption("assumed-frames", text)


def _read_stages(source: Source) -> Parsed:
    surfaces, notes = read_log(source, _surfaces), []
    if len(surfaces) > 1 and surfaces["ms"][-1] is None and not surfaces["is_whole"][-1]:
        notes.append(cut_off(surfaces["line"][-1]))
        surfaces = surfaces.head(-1)
    for line in surfaces.filter(pl.col("ms").is_null())["line"]:
        raise source.error("the surface has no time in ms. Copy the whole line, or delete it", line)
    surfaces, frames, assumed = _whole_frames(surfaces)
    stages = (
        surfaces.explode("stage")
        .drop_nulls("stage")
        .select(
            "label",
            pl.col("stage").str.extract(_STAGE, 1),
            ms=number(pl.col("stage").str.extract(_STAGE, 2)) / frames,
        )
    )
    name = pl.col("stage").str.to_lowercase()
    own = {f"{each}_ms": pl.col("ms").filter(name == each).sum() for each in ("binning", "render")}
    frame = (
        surfaces.group_by("label", maintain_order=True)
        .agg(surface_ms=pl.col("ms").sum() / frames)
        .join(stages.group_by("label").agg(**own), "label", "left", maintain_order="left")
    )
    rest = stages.filter(~name.is_in(["binning", "render"])).group_by("stage").agg(pl.sum("ms"))
    listed = [f"{stage} {ms:.3g}" for stage, ms in rest.sort("ms", "stage", descending=True).rows()]
    if listed:
        preempt = " Preempt is the compositor's work." * ("Preempt" in rest["stage"])
        notes.append(note("other-stages", f"Other stages, in ms: {', '.join(listed)}.{preempt}"))
    return Parsed("samples", STAGES_NAME, _end_to_end(frame), (assumed, *notes))


def _end_to_end(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame's surfaces as blocks of a Trace, with its stated `gpu_time_ms`."""
    start_ms = pl.col("surface_ms").cum_sum() - pl.col("surface_ms")
    starts = {"surface_ms": start_ms, "binning_ms": start_ms}
    starts["render_ms"] = start_ms + pl.col("binning_ms")
    blocks = [
        frame.select(
            label=pl.when(metric == "surface_ms").then("label"),
            metric=pl.lit(metric),
            time_s=start / 1000,
            value=metric,
        ).filter(pl.col("value") > 0)
        for metric, start in starts.items()
    ]
    total = frame.select(metric=pl.lit("gpu_time_ms"), time_s=0.0, value=pl.sum("surface_ms"))
    rows = pl.concat([*blocks, total], how="diagonal").with_columns(scope=pl.lit(APP))
    return conform(rows, TRACE_SAMPLES)[list(TRACE_SAMPLES)]


def _draw_lines(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    heads = lines.select(text.str.extract_groups(_DRAW), name="LRZ " + text.str.extract(_LRZ))
    return entries_of(lines).hstack(heads.unnest("text"))


def _read_draws(source: Source) -> Parsed:
    is_head, draw, frame = pl.col("draw").is_not_null(), pl.col("draw"), pl.col("frame")
    lines = read_log(source, _draw_lines).with_columns(call=is_head.cum_sum())
    calls = lines.filter(is_head).select("call", "draw", "pass", frame.rle_id())
    # The numbers start again in each command buffer, so the second's are 2.1, 2.2 and so on.
    buffer = (draw.cast(pl.Float64).diff() <= 0).fill_null(True).cum_sum().over("frame")
    calls = calls.with_columns(
        draw=pl.when(buffer > 1).then(pl.format("{}.{}", buffer, draw)).otherwise(draw)
    )
    read = pl.col("metric").filter("is_read").unique().implode()
    is_counter = pl.col("metric").is_in(read)
    counters = (
        lines.drop_nulls("is_read")
        .filter(is_counter)
        .select("call", pl.col("metric").cast(pl.String), "value")
    )
    counters = counters.join(calls, "call", maintain_order="left")
    sizes = counters["frame"].rle().struct[0]
    if sizes.is_empty():
        raise source.error("the draws have no counters. Name some, as in -x=1,2,3")
    frames = len(sizes)
    is_cut = not (lines["is_whole"][-1] or lines["has_decimals"][-1])
    if frames > 1 and (sizes[-1] < sizes[-2] or is_cut):
        counters, frames = counters.head(-sizes[-1]), frames - 1  # the trace ended inside it
    value = pl.col("value").fill_nan(None)
    means = counters.group_by("draw", "metric", maintain_order=True).agg(
        pl.when(pl.first("metric").is_in(additive_metrics()))
        .then(value.mean() * pl.len() / frames)
        .otherwise(value.mean())
    )
    states = lines.drop_nulls("name").select("call", "name")
    names = calls.join(states, "call", "left", maintain_order="left").select(
        "draw", "name", pl.col("pass").str.to_lowercase().replace(_NO_LABEL, None)
    )
    table = names.unique("draw", keep="first", maintain_order=True).join(
        means.pivot("metric", index="draw"), "draw", maintain_order="left"
    )
    text = (
        f"Each draw is its mean over {counted(frames, 'frame')}. Timing draws one by one adds "
        "stalls, so compare them only with each other."
    )
    return Parsed("draws", DRAWS_NAME, table, (note("mean-frame", text),))


FORMATS = (
    Format(DRAWS_NAME, lambda source: bool(re.search(_DRAW, source.head_text)), _read_draws),
    Format(STAGES_NAME, lambda source: _is_surface(source.head_text), _read_stages),
)
